/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's rte_flow rules. They outlast a stop, but are then off the card. */
#ifndef PINION_FLOW_FLOWS_H
#define PINION_FLOW_FLOWS_H

#include <rte_flow.h>

#include "flow/types.h"

#define PINION_MAX_FLOWS (1u << 21)

/* Does all that creating the rule would, short of putting it onto the card. */
int pinion_flow_validate(struct pinion_steering *steering, const struct rte_flow_attr *attr,
			 const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
			 struct rte_flow_error *error);
struct rte_flow *pinion_flow_create(struct pinion_steering *steering,
				    const struct rte_flow_attr *attr,
				    const struct rte_flow_item *pattern,
				    const struct rte_flow_action *actions,
				    struct rte_flow_error *error);
/* Returns NULL, with the error set, unless the handle is of a rule of this port. */
struct pinion_rule *pinion_flow_rule(const struct pinion_steering *steering, struct rte_flow *flow,
				     struct rte_flow_error *error);
void pinion_flow_destroy(struct pinion_steering *steering, struct pinion_rule *rule);
/* These install every rule of a direction, remove every one from the card, and destroy all. */
int pinion_flows_start(struct pinion_steering *steering, enum pinion_direction direction);
void pinion_flows_stop(struct pinion_steering *steering, enum pinion_direction direction);
void pinion_flows_clear(struct pinion_steering *steering);
/* Whether any ingress rule removes a tunnel. */
bool pinion_flows_decapsulate(const struct pinion_steering *steering);
/* Tells these Rx queues that rules may now mark their packets, and hash them in other ways. */
int pinion_flows_reach_queues(const struct pinion_config *config, const struct pinion_rss *rss);

#endif /* PINION_FLOW_FLOWS_H */
