/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's rte_flow rules. They outlast a stop, but are then off the card. */

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>
#include <rte_tailq.h>

#include "device/log.h"
#include "port/port.h"
#include "queue/rxq.h"

struct rte_flow {
	TAILQ_ENTRY(rte_flow) next;
	struct pinion_rule *rule;
	unsigned int parts_listed;
};

static int
fail(struct rte_flow_error *error, int code, const char *reason)
{
	return rte_flow_error_set(error, code, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL, reason);
}

static int
check_port(const struct pinion_port *port, struct rte_flow_error *error)
{
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return fail(error, ENOTSUP, "only the primary process can manage flow rules");
	if (port->device->caps.kind != PINION_DEVICE_MLX5)
		return fail(error, ENOTSUP, "flow rules need a ConnectX-4 or later");
	return 0;
}

static int
compare_parts(const void *left, const void *right)
{
	const struct pinion_rule_part *a = left, *b = right;

	return a->level != b->level ? a->level - b->level :
				      memcmp(&a->match, &b->match, sizeof(a->match));
}

static void
free_flow(struct pinion_port *port, struct rte_flow *flow)
{
	while (flow->parts_listed > 0)
		tdelete(&flow->rule->parts[--flow->parts_listed], &port->steering.flow_parts,
			compare_parts);
	pinion_rule_destroy(flow->rule);
	TAILQ_REMOVE(&port->steering.flows, flow, next);
	free(flow);
}

/* The kernel would merge two equal parts, and deliver each frame twice. */
static int
list_parts(struct pinion_port *port, struct rte_flow *flow)
{
	for (; flow->parts_listed < flow->rule->part_count; flow->parts_listed++) {
		struct pinion_rule_part *part = &flow->rule->parts[flow->parts_listed];
		struct pinion_rule_part **found =
			tsearch(part, &port->steering.flow_parts, compare_parts);

		if (found == NULL || *found != part)
			return found == NULL ? -ENOMEM : -EEXIST;
	}
	return 0;
}

/* Makes a flow that is not yet on the card. */
static struct rte_flow *
prepare(struct pinion_port *port, const struct rte_flow_attr *attr,
	const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	struct rte_flow_error *error)
{
	struct pinion_rule_params params;
	struct rte_flow *flow;
	int ret = -ENOMEM;

	if (check_port(port, error) < 0 ||
	    pinion_flow_parse(port, attr, pattern, actions, &params, error) < 0)
		return NULL;
	flow = calloc(1, sizeof(*flow));
	if (flow != NULL) {
		TAILQ_INSERT_TAIL(&port->steering.flows, flow, next);
		flow->rule = pinion_rule_create(&params);
		if (flow->rule != NULL)
			ret = list_parts(port, flow);
		if (ret < 0)
			free_flow(port, flow);
	}
	pinion_spread_put(params.spread);
	if (ret == 0)
		return flow;
	fail(error, -ret,
	     ret == -EEXIST ? "another rule of this priority has the same pattern, or hashes that "
			      "kind of traffic" :
			      "no memory for the rule");
	return NULL;
}

static int
install(struct pinion_port *port, const struct rte_flow *flow)
{
	const struct pinion_rule_params *params = &flow->rule->params;
	const struct pinion_rss *rss = &params->spread->rss;

	for (uint32_t i = 0; i < rss->size; i++) {
		if (rss->table[i] >= port->data->nb_rx_queues) {
			PINION_LOG(ERR, port->data->name,
				   "a flow rule names Rx queue %u, which is gone. Destroy the rule",
				   rss->table[i]);
			return -EINVAL;
		}
		if (!params->drop)
			pinion_rx_want_extras(port->data->rx_queues[rss->table[i]], PINION_RX_FLOW);
	}
	return pinion_rule_install(flow->rule);
}

static int
validate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	 const struct rte_flow_item pattern[], const struct rte_flow_action actions[],
	 struct rte_flow_error *error)
{
	struct rte_flow *flow = prepare(dev->data->dev_private, attr, pattern, actions, error);

	if (flow == NULL)
		return -rte_errno;
	free_flow(dev->data->dev_private, flow);
	return 0;
}

static struct rte_flow *
create(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
       const struct rte_flow_item pattern[], const struct rte_flow_action actions[],
       struct rte_flow_error *error)
{
	struct pinion_port *port = dev->data->dev_private;
	struct rte_flow *flow = prepare(port, attr, pattern, actions, error);
	int ret = flow != NULL && port->steering.started ? install(port, flow) : 0;

	if (ret == 0)
		return flow;
	free_flow(port, flow);
	fail(error, -ret, "the kernel or the card refuses the rule");
	return NULL;
}

static int
destroy(struct rte_eth_dev *dev, struct rte_flow *flow, struct rte_flow_error *error)
{
	struct pinion_port *port = dev->data->dev_private;
	int ret = check_port(port, error);

	if (ret < 0)
		return ret;
	if (flow == NULL || flow->rule->params.spread->port != port)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_HANDLE, flow,
					  "the rule is not one of this port's");
	free_flow(port, flow);
	return 0;
}

static int
flush(struct rte_eth_dev *dev, struct rte_flow_error *error)
{
	/* Where there can be no rule, there is none left. */
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return check_port(dev->data->dev_private, error);
	pinion_flows_clear(dev->data->dev_private);
	return 0;
}

static int
isolate(struct rte_eth_dev *dev, int on, struct rte_flow_error *error)
{
	int ret = check_port(dev->data->dev_private, error);

	if (ret < 0)
		return ret;
	ret = pinion_steering_isolate(dev->data->dev_private, on != 0);
	return ret < 0 ? fail(error, -ret, "the kernel or the card refuses the port's filters") : 0;
}

int
pinion_flow_get_ops(struct rte_eth_dev *dev __rte_unused, const struct rte_flow_ops **ops)
{
	static const struct rte_flow_ops flow_ops = {
		.validate = validate,
		.create = create,
		.destroy = destroy,
		.flush = flush,
		.isolate = isolate,
	};

	*ops = &flow_ops;
	return 0;
}

int
pinion_flows_start(struct pinion_port *port)
{
	const struct rte_flow *flow;

	TAILQ_FOREACH(flow, &port->steering.flows, next) {
		int ret = install(port, flow);

		if (ret < 0)
			return pinion_queue_refused(port->device, "a flow rule", ret);
	}
	return 0;
}

void
pinion_flows_stop(struct pinion_port *port)
{
	const struct rte_flow *flow;

	TAILQ_FOREACH(flow, &port->steering.flows, next)
		pinion_rule_remove(flow->rule);
}

void
pinion_flows_clear(struct pinion_port *port)
{
	struct rte_flow *flow, *following;

	RTE_TAILQ_FOREACH_SAFE(flow, &port->steering.flows, next, following)
		free_flow(port, flow);
}
