/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's rte_flow rules. They outlast a stop, but are then off the card. */
#ifndef PINION_FLOW_FLOWS_H
#define PINION_FLOW_FLOWS_H

#include <rte_flow.h>

#include "flow/types.h"

/* Both make a rule, but only the second puts it onto the card of a started port. */
struct rte_flow *pinion_flow_prepare(struct pinion_steering *steering,
				     const struct rte_flow_attr *attr,
				     const struct rte_flow_item *pattern,
				     const struct rte_flow_action *actions,
				     struct rte_flow_error *error);
struct rte_flow *pinion_flow_create(struct pinion_steering *steering,
				    const struct rte_flow_attr *attr,
				    const struct rte_flow_item *pattern,
				    const struct rte_flow_action *actions,
				    struct rte_flow_error *error);
int pinion_flow_destroy(struct pinion_steering *steering, struct rte_flow *flow,
			struct rte_flow_error *error);
/* These install every rule, remove every rule from the card, and destroy every rule. */
int pinion_flows_start(struct pinion_steering *steering);
void pinion_flows_stop(struct pinion_steering *steering);
void pinion_flows_clear(struct pinion_steering *steering);

static inline int
pinion_flow_error(struct rte_flow_error *error, int code, const char *reason)
{
	return rte_flow_error_set(error, code, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL, reason);
}

#endif /* PINION_FLOW_FLOWS_H */
