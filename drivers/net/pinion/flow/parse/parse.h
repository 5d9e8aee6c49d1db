/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns an rte_flow description into a rule's specification, or says why it cannot be one. */
#ifndef PINION_FLOW_PARSE_H
#define PINION_FLOW_PARSE_H

#include "flow/parse/parser.h"

int pinion_flow_parse(struct pinion_engine *engine, const struct rte_flow_attr *attr,
		      const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		      struct pinion_rule_spec *spec, struct rte_flow_error *error);
/* Reads the count, age or rss that is to be an indirect action. */
int pinion_flow_parse_indirect(struct pinion_engine *engine, const struct rte_flow_action *action,
			       struct pinion_rule_spec *spec, struct rte_flow_error *error);

#endif /* PINION_FLOW_PARSE_H */
