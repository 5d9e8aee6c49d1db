/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include <rte_tailq.h>

#include "device/log.h"
#include "flow/flows.h"
#include "flow/parse.h"
#include "queue/rxq.h"

struct rte_flow {
	TAILQ_ENTRY(rte_flow) next;
	struct pinion_rule *rule;
	unsigned int parts_listed;
};

static int
compare_parts(const void *left, const void *right)
{
	const struct pinion_rule_part *a = left, *b = right;

	return a->priority != b->priority ? a->priority - b->priority :
					    memcmp(&a->match, &b->match, sizeof(a->match));
}

static void
free_flow(struct pinion_steering *steering, struct rte_flow *flow)
{
	while (flow->parts_listed > 0)
		tdelete(&flow->rule->parts[--flow->parts_listed], &steering->flow_parts,
			compare_parts);
	pinion_rule_destroy(flow->rule);
	TAILQ_REMOVE(&steering->flows, flow, next);
	free(flow);
}

/* The kernel would merge two equal parts, and deliver each frame twice. */
static int
list_parts(struct pinion_steering *steering, struct rte_flow *flow)
{
	for (; flow->parts_listed < flow->rule->part_count; flow->parts_listed++) {
		struct pinion_rule_part *part = &flow->rule->parts[flow->parts_listed];
		struct pinion_rule_part **found =
			tsearch(part, &steering->flow_parts, compare_parts);

		if (found == NULL || *found != part)
			return found == NULL ? -ENOMEM : -EEXIST;
	}
	return 0;
}

struct rte_flow *
pinion_flow_prepare(struct pinion_steering *steering, const struct rte_flow_attr *attr,
		    const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		    struct rte_flow_error *error)
{
	struct pinion_rule_params params;
	struct rte_flow *flow;
	int ret = -ENOMEM;

	if (pinion_flow_parse(steering, attr, pattern, actions, &params, error) < 0)
		return NULL;
	flow = calloc(1, sizeof(*flow));
	if (flow != NULL) {
		TAILQ_INSERT_TAIL(&steering->flows, flow, next);
		flow->rule = pinion_rule_create(&params);
		if (flow->rule != NULL)
			ret = list_parts(steering, flow);
		if (ret < 0)
			free_flow(steering, flow);
	}
	pinion_rss_context_put(params.rss_context);
	if (ret == 0)
		return flow;
	pinion_flow_error(
		error, -ret,
		ret == -EEXIST ?
			"another rule of this priority has the same pattern, or hashes that "
			"kind of traffic" :
			"no memory for the rule");
	return NULL;
}

static int
install(struct pinion_steering *steering, const struct rte_flow *flow)
{
	const struct pinion_rule_params *params = &flow->rule->params;
	const struct pinion_rss *rss = &params->rss_context->rss;

	for (uint32_t i = 0; i < rss->size; i++) {
		if (rss->table[i] >= steering->config->nb_rx_queues) {
			PINION_LOG(ERR, steering->config->name,
				   "a flow rule names Rx queue %u, which is gone. Destroy the rule",
				   rss->table[i]);
			return -EINVAL;
		}
		if (!params->drop)
			pinion_rxq_want_extras(steering->config->rx_queues[rss->table[i]],
					       PINION_RX_FLOW);
	}
	return pinion_rule_install(flow->rule);
}

struct rte_flow *
pinion_flow_create(struct pinion_steering *steering, const struct rte_flow_attr *attr,
		   const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		   struct rte_flow_error *error)
{
	struct rte_flow *flow = pinion_flow_prepare(steering, attr, pattern, actions, error);
	int ret = flow != NULL && steering->started ? install(steering, flow) : 0;

	if (ret == 0)
		return flow;
	free_flow(steering, flow);
	pinion_flow_error(error, -ret, "the kernel or the card refuses the rule");
	return NULL;
}

int
pinion_flow_destroy(struct pinion_steering *steering, struct rte_flow *flow,
		    struct rte_flow_error *error)
{
	if (flow == NULL || flow->rule->params.rss_context->config != steering->config)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_HANDLE, flow,
					  "the rule is not one of this port's");
	free_flow(steering, flow);
	return 0;
}

int
pinion_flows_start(struct pinion_steering *steering)
{
	const struct rte_flow *flow;

	TAILQ_FOREACH(flow, &steering->flows, next) {
		int ret = install(steering, flow);

		if (ret < 0)
			return pinion_log_create_failure(steering->config->device, "a flow rule",
							 ret);
	}
	return 0;
}

void
pinion_flows_stop(struct pinion_steering *steering)
{
	const struct rte_flow *flow;

	TAILQ_FOREACH(flow, &steering->flows, next)
		pinion_rule_remove(flow->rule);
}

void
pinion_flows_clear(struct pinion_steering *steering)
{
	struct rte_flow *flow, *following;

	RTE_TAILQ_FOREACH_SAFE(flow, &steering->flows, next, following)
		free_flow(steering, flow);
}
