/* SPDX-License-Identifier: BSD-3-Clause */

/* Indirect actions, which several rules share, and the queries that they have in common with rules.
 */
#ifndef PINION_FLOW_INDIRECT_H
#define PINION_FLOW_INDIRECT_H

#include <rte_flow.h>

#include "flow/types.h"

struct rte_flow_action_handle *pinion_indirect_create(struct pinion_steering *steering,
						      const struct rte_flow_indir_action_conf *conf,
						      const struct rte_flow_action *action,
						      struct rte_flow_error *error);
/* The handle must be one of this port's. */
int pinion_indirect_destroy(struct rte_flow_action_handle *handle, struct rte_flow_error *error);
int pinion_indirect_update(const struct pinion_steering *steering,
			   struct rte_flow_action_handle *handle, const void *update,
			   struct rte_flow_error *error);
/* No rule may be left. */
void pinion_indirect_clear(struct pinion_steering *steering);

/*
 * Answers for a count or an age. For an indirect action it is whichever of them that is. The
 * counter may be NULL.
 */
int pinion_query_counter(struct pinion_flow_counter *counter, enum rte_flow_action_type type,
			 void *data, struct rte_flow_error *error);

#endif /* PINION_FLOW_INDIRECT_H */
