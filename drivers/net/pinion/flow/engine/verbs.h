/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The engine that every card has, with or without DevX. It takes ingress rules of the root table
 * that only mark, drop or deliver. Functions return 0 or a negative errno.
 */
#ifndef PINION_FLOW_VERBS_H
#define PINION_FLOW_VERBS_H

#include "flow/engine/types.h"

bool pinion_verbs_can_install(const struct pinion_rule_spec *spec);
/* Whether a plain verbs flow can express the match. Others go through a matcher of libmlx5. */
bool pinion_verbs_can_express(const struct pinion_match *match);
int pinion_verbs_install(struct pinion_rule_part *part);

#endif /* PINION_FLOW_VERBS_H */
