/* SPDX-License-Identifier: BSD-3-Clause */

/* Writes rules out as the card has them, for rte_flow_dev_dump(). */
#ifndef PINION_FLOW_DUMP_H
#define PINION_FLOW_DUMP_H

#include "flow/types.h"

void pinion_dump_rule(const struct pinion_rule *rule, const char *owner, FILE *file);
/* The application's rules, the port's own, and then libmlx5's dump of its steering memory. */
void pinion_dump_steering(const struct pinion_steering *steering, FILE *file);

#endif /* PINION_FLOW_DUMP_H */
