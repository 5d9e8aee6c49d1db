/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_errno.h>

#include "ethdev/flow_ops.h"
#include "flow/flows.h"
#include "flow/steering.h"
#include "port/port.h"

static int
check_port(const struct rte_eth_dev *dev, struct rte_flow_error *error)
{
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return pinion_flow_error(error, ENOTSUP,
					 "only the primary process can manage flow rules");
	if (!pinion_port(dev)->config.device->caps.flow_tables)
		return pinion_flow_error(error, ENOTSUP, "flow rules need a ConnectX-4 or later");
	return 0;
}

static int
validate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	 const struct rte_flow_item pattern[], const struct rte_flow_action actions[],
	 struct rte_flow_error *error)
{
	struct rte_flow *flow;

	if (check_port(dev, error) < 0)
		return -rte_errno;
	PINION_HOLD_STEERING(pinion_port(dev));
	flow = pinion_flow_prepare(pinion_steering(dev), attr, pattern, actions, error);
	return flow == NULL ? -rte_errno : pinion_flow_destroy(pinion_steering(dev), flow, error);
}

static struct rte_flow *
create(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
       const struct rte_flow_item pattern[], const struct rte_flow_action actions[],
       struct rte_flow_error *error)
{
	if (check_port(dev, error) < 0)
		return NULL;
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_flow_create(pinion_steering(dev), attr, pattern, actions, error);
}

static int
destroy(struct rte_eth_dev *dev, struct rte_flow *flow, struct rte_flow_error *error)
{
	int ret = check_port(dev, error);

	if (ret < 0)
		return ret;
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_flow_destroy(pinion_steering(dev), flow, error);
}

static int
flush(struct rte_eth_dev *dev, struct rte_flow_error *error)
{
	/* A card that can have no rule has none left, so only a secondary process is refused. */
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return check_port(dev, error);
	PINION_HOLD_STEERING(pinion_port(dev));
	pinion_flows_clear(pinion_steering(dev));
	return 0;
}

static int
isolate(struct rte_eth_dev *dev, int on, struct rte_flow_error *error)
{
	int ret = check_port(dev, error);

	if (ret < 0)
		return ret;
	PINION_HOLD_STEERING(pinion_port(dev));
	ret = pinion_steering_isolate(pinion_steering(dev), on != 0);
	return ret < 0 ? pinion_flow_error(error, -ret,
					   "the kernel or the card refuses the port's filters") :
			 0;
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
