/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The engine on rdma-core's software steering. In the root table libmlx5 passes a rule to the
 * kernel. In any other it writes the rule into the card's memory, with no firmware command.
 * Functions return 0 or a negative errno.
 */
#ifndef PINION_FLOW_DR_H
#define PINION_FLOW_DR_H

#include "flow/engine/types.h"

/* Opens the part's matcher, so that a mask that cannot be had is known before the port starts. */
int pinion_dr_prepare(const struct pinion_rule_part *part);
int pinion_dr_install(struct pinion_rule_part *part);
void pinion_dr_remove(struct pinion_rule_part *part);

#endif /* PINION_FLOW_DR_H */
