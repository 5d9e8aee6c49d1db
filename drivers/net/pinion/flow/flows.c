/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_errno.h>

#include "device/log.h"
#include "flow/engine/actions.h"
#include "flow/engine/duplicates.h"
#include "flow/engine/rss_context.h"
#include "flow/engine/rule.h"
#include "flow/engine/tables.h"
#include "flow/flows.h"
#include "flow/parse/parse.h"
#include "queue/rx_control.h"

static int
explain(struct rte_flow_error *error, int code, const char *culprit)
{
	const char *remedy = "";

	if (code == EEXIST)
		return pinion_flow_error(
			error, code,
			"another rule of this group and priority has the same pattern, "
			"or hashes that kind of traffic. See allow_duplicate_pattern");
	if (code == EMLINK)
		return pinion_flow_error(error, ENOSPC,
					 "at most %d rules can have the same pattern",
					 PINION_MAX_DUPLICATES);
	if (code == E2BIG)
		return pinion_flow_error(
			error, ENOSPC, "a group can have at most %d pairs of a mask and a priority",
			PINION_MAX_MATCHERS);
	if (code == EOPNOTSUPP && strstr(culprit, "group") != NULL)
		remedy = ". Groups above 0 need software steering: a ConnectX-5 or later, whose "
			 "firmware and rdma-core offer it";
	else if (code == EPERM)
		remedy = ". Rules need CAP_NET_RAW, and groups above 0 CAP_SYS_RAWIO too";
	else if (code == ENOMEM)
		remedy = ". Check RLIMIT_MEMLOCK (ulimit -l), and the number of rules";
	return pinion_flow_error(error, code, "the kernel or the card refuses %s: %s%s", culprit,
				 strerror(code), remedy);
}

static struct pinion_rule *
prepare(struct pinion_steering *steering, const struct rte_flow_attr *attr,
	const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	struct rte_flow_error *error)
{
	struct pinion_rule_spec spec;
	struct pinion_rule *rule = NULL;
	const char *culprit;
	int ret;

	if (pinion_flow_parse(&steering->engine, attr, pattern, actions, &spec, error) < 0)
		return NULL;
	if (steering->flow_count == PINION_MAX_FLOWS) {
		pinion_flow_error(error, ENOSPC, "a port can have at most %u rules",
				  PINION_MAX_FLOWS);
		return NULL;
	}
	ret = pinion_rule_create(&steering->engine, &spec, &rule, &culprit);
	if (ret < 0)
		explain(error, -ret, culprit);
	return rule;
}

int
pinion_flow_validate(struct pinion_steering *steering, const struct rte_flow_attr *attr,
		     const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		     struct rte_flow_error *error)
{
	struct pinion_rule *rule = prepare(steering, attr, pattern, actions, error);

	if (rule == NULL)
		return -rte_errno;
	pinion_rule_destroy(rule);
	return 0;
}

int
pinion_flows_reach_queues(const struct pinion_config *config, const struct pinion_rss *rss)
{
	for (uint32_t i = 0; i < rss->size; i++) {
		if (rss->table[i] >= config->nb_rx_queues) {
			PINION_LOG(ERR, config->name,
				   "a flow rule names Rx queue %u, which is gone. Destroy the rule",
				   rss->table[i]);
			return -EINVAL;
		}
		pinion_rxq_want_extras(config->rx_queues[rss->table[i]], PINION_RX_FLOW);
		if (rss->reports_tunnels)
			pinion_rxq_expect_tunnel(config->rx_queues[rss->table[i]],
						 rss->tunnel_type);
	}
	return 0;
}

static int
install(struct pinion_steering *steering, struct pinion_rule *rule)
{
	/* A queue that opens from now on sees for itself that the field is registered. */
	if (steering->started && !steering->metadata_told && rte_flow_dynf_metadata_avail()) {
		for (uint16_t i = 0; i < steering->config->nb_rx_queues; i++)
			pinion_rxq_expect_metadata(steering->config->rx_queues[i]);
		steering->metadata_told = true;
	}
	if (rule->fate == PINION_FATE_RECEIVE && !rule->rss_context->queues_told) {
		int ret = pinion_flows_reach_queues(steering->config, &rule->rss_context->rss);

		if (ret < 0)
			return ret;
		rule->rss_context->queues_told = true;
	}
	return pinion_rule_install(rule);
}

static struct pinion_flows *
flows_of(struct pinion_steering *steering, const struct pinion_rule *rule)
{
	return &steering->flows[pinion_rule_table(rule)->domain->direction];
}

struct rte_flow *
pinion_flow_create(struct pinion_steering *steering, const struct rte_flow_attr *attr,
		   const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		   struct rte_flow_error *error)
{
	struct pinion_rule *rule = prepare(steering, attr, pattern, actions, error);
	struct pinion_flows *flows;
	int ret;

	if (rule == NULL)
		return NULL;
	flows = flows_of(steering, rule);
	ret = flows->installed ? install(steering, rule) : 0;
	if (ret < 0) {
		pinion_rule_destroy(rule);
		explain(error, -ret, "the rule");
		return NULL;
	}
	/*
	 * A frame that misses in another group is dropped. So the root's rules, which lead there,
	 * stand at the end: they are installed last and removed first.
	 */
	if (attr->group == PINION_ROOT_GROUP)
		TAILQ_INSERT_TAIL(&flows->rules, rule, next);
	else
		TAILQ_INSERT_HEAD(&flows->rules, rule, next);
	steering->flow_count++;
	return (struct rte_flow *)rule;
}

struct pinion_rule *
pinion_flow_rule(const struct pinion_steering *steering, struct rte_flow *flow,
		 struct rte_flow_error *error)
{
	struct pinion_rule *rule = (struct pinion_rule *)flow;

	if (rule != NULL && pinion_rule_table(rule)->domain->engine == &steering->engine)
		return rule;
	rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_HANDLE, flow,
			   "the rule is not one of this port's");
	return NULL;
}

void
pinion_flow_destroy(struct pinion_steering *steering, struct pinion_rule *rule)
{
	TAILQ_REMOVE(&flows_of(steering, rule)->rules, rule, next);
	steering->flow_count--;
	pinion_rule_destroy(rule);
}

int
pinion_flows_start(struct pinion_steering *steering, enum pinion_direction direction)
{
	struct pinion_rule *rule;

	steering->flows[direction].installed = true;
	TAILQ_FOREACH(rule, &steering->flows[direction].rules, next) {
		int ret = install(steering, rule);

		if (ret < 0)
			return pinion_log_create_failure(steering->config->device, "a flow rule",
							 ret);
	}
	return 0;
}

bool
pinion_flows_decapsulate(const struct pinion_steering *steering)
{
	const struct pinion_rule *rule;

	TAILQ_FOREACH(rule, &steering->flows[PINION_RX].rules, next)
		if (pinion_rule_decapsulates(rule))
			return true;
	return false;
}

static void
remove_all(const struct pinion_flows *flows)
{
	struct pinion_rule *rule;

	TAILQ_FOREACH_REVERSE(rule, &flows->rules, pinion_rule_list, next)
		pinion_rule_remove(rule);
}

void
pinion_flows_stop(struct pinion_steering *steering, enum pinion_direction direction)
{
	steering->flows[direction].installed = false;
	remove_all(&steering->flows[direction]);
}

void
pinion_flows_clear(struct pinion_steering *steering)
{
	for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS; direction++) {
		struct pinion_flows *flows = &steering->flows[direction];

		/* This comes first, or each duplicate would be installed as its elder goes. */
		remove_all(flows);
		while (!TAILQ_EMPTY(&flows->rules))
			pinion_flow_destroy(steering, TAILQ_FIRST(&flows->rules));
	}
}
