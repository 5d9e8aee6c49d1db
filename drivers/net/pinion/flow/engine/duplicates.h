/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finds the parts that have the same match at the same place. The kernel would merge two such, and
 * deliver each frame twice, so only the oldest is installed.
 */
#ifndef PINION_FLOW_DUPLICATES_H
#define PINION_FLOW_DUPLICATES_H

#include "flow/engine/types.h"

/* Equal parts share a chain of the hash table, which each new one walks. */
#define PINION_MAX_DUPLICATES 256

/* Fails with -EEXIST if the part may not have equals, and with -EMLINK if it has too many. */
int pinion_part_list(struct pinion_rule_part *part, enum pinion_duplicates duplicates);
/* Returns the part that has been waiting for this one to go, or NULL. */
struct pinion_rule_part *pinion_part_unlist(struct pinion_rule_part *part);

#endif /* PINION_FLOW_DUPLICATES_H */
