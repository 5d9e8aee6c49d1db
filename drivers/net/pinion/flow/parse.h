/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns an rte_flow description into a rule, or says why it cannot be one. */
#ifndef PINION_FLOW_PARSE_H
#define PINION_FLOW_PARSE_H

#include <rte_flow.h>

#include "flow/rule.h"

/* On success the caller must put the RSS context in params. */
int pinion_flow_parse(struct pinion_steering *steering, const struct rte_flow_attr *attr,
		      const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		      struct pinion_rule_params *params, struct rte_flow_error *error);

#endif /* PINION_FLOW_PARSE_H */
