/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_errno.h>

#include "ethdev/flow_ops.h"
#include "flow/dump.h"
#include "flow/engine/counters.h"
#include "flow/flows.h"
#include "flow/indirect.h"
#include "flow/parse/parser.h"
#include "flow/steering.h"
#include "port/ageing.h"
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
check_handle(const struct rte_eth_dev *dev, const struct rte_flow_action_handle *handle,
	     struct rte_flow_error *error)
{
	int ret = check_port(dev, error);

	if (ret == 0 && (handle == NULL || handle->engine != &pinion_steering(dev)->engine))
		return pinion_flow_error(error, EINVAL,
					 "the indirect action is not one of this port's");
	return ret;
}

static int
validate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	 const struct rte_flow_item pattern[], const struct rte_flow_action actions[],
	 struct rte_flow_error *error)
{
	if (check_port(dev, error) < 0)
		return -rte_errno;
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_flow_validate(pinion_steering(dev), attr, pattern, actions, error);
}

static struct rte_flow *
create(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
       const struct rte_flow_item pattern[], const struct rte_flow_action actions[],
       struct rte_flow_error *error)
{
	struct rte_flow *flow;

	if (check_port(dev, error) < 0)
		return NULL;
	PINION_HOLD_STEERING(pinion_port(dev));
	flow = pinion_flow_create(pinion_steering(dev), attr, pattern, actions, error);
	if (flow != NULL)
		pinion_ageing_follow_rules(pinion_port(dev));
	return flow;
}

static int
destroy(struct rte_eth_dev *dev, struct rte_flow *flow, struct rte_flow_error *error)
{
	struct pinion_rule *rule;

	if (check_port(dev, error) < 0)
		return -rte_errno;
	PINION_HOLD_STEERING(pinion_port(dev));
	rule = pinion_flow_rule(pinion_steering(dev), flow, error);
	if (rule == NULL)
		return -rte_errno;
	pinion_flow_destroy(pinion_steering(dev), rule);
	return 0;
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
query(struct rte_eth_dev *dev, struct rte_flow *flow, const struct rte_flow_action *action,
      void *data, struct rte_flow_error *error)
{
	const struct pinion_rule *rule;

	if (check_port(dev, error) < 0)
		return -rte_errno;
	PINION_HOLD_STEERING(pinion_port(dev));
	rule = pinion_flow_rule(pinion_steering(dev), flow, error);
	if (rule == NULL)
		return -rte_errno;
	return pinion_query_counter(rule->counter,
				    action != NULL ? action->type : RTE_FLOW_ACTION_TYPE_END, data,
				    error);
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

static int
dump(struct rte_eth_dev *dev, struct rte_flow *flow, FILE *file, struct rte_flow_error *error)
{
	const struct pinion_rule *rule;

	if (check_port(dev, error) < 0)
		return -rte_errno;
	if (file == NULL)
		return pinion_flow_error(error, EINVAL, "the dump needs a file");
	PINION_HOLD_STEERING(pinion_port(dev));
	if (flow == NULL) {
		pinion_dump_steering(pinion_steering(dev), file);
		return 0;
	}
	rule = pinion_flow_rule(pinion_steering(dev), flow, error);
	if (rule == NULL)
		return -rte_errno;
	pinion_dump_rule(rule, "rule", file);
	return 0;
}

static int
get_aged_flows(struct rte_eth_dev *dev, void **contexts, uint32_t room,
	       struct rte_flow_error *error)
{
	if (check_port(dev, error) < 0)
		return -rte_errno;
	if (room > 0 && contexts == NULL)
		return pinion_flow_error(error, EINVAL, "the array for the contexts is missing");
	PINION_HOLD_STEERING(pinion_port(dev));
	return (int)pinion_ages_list(&pinion_steering(dev)->engine, contexts, room);
}

static struct rte_flow_action_handle *
create_indirect(struct rte_eth_dev *dev, const struct rte_flow_indir_action_conf *conf,
		const struct rte_flow_action *action, struct rte_flow_error *error)
{
	struct rte_flow_action_handle *handle;

	if (check_port(dev, error) < 0)
		return NULL;
	PINION_HOLD_STEERING(pinion_port(dev));
	handle = pinion_indirect_create(pinion_steering(dev), conf, action, error);
	if (handle != NULL)
		pinion_ageing_follow_rules(pinion_port(dev));
	return handle;
}

static int
destroy_indirect(struct rte_eth_dev *dev, struct rte_flow_action_handle *handle,
		 struct rte_flow_error *error)
{
	if (check_handle(dev, handle, error) < 0)
		return -rte_errno;
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_indirect_destroy(handle, error);
}

static int
update_indirect(struct rte_eth_dev *dev, struct rte_flow_action_handle *handle, const void *update,
		struct rte_flow_error *error)
{
	if (check_handle(dev, handle, error) < 0)
		return -rte_errno;
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_indirect_update(pinion_steering(dev), handle, update, error);
}

static int
query_indirect(struct rte_eth_dev *dev, const struct rte_flow_action_handle *handle, void *data,
	       struct rte_flow_error *error)
{
	if (check_handle(dev, handle, error) < 0)
		return -rte_errno;
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_query_counter(handle->counter, RTE_FLOW_ACTION_TYPE_INDIRECT, data, error);
}

int
pinion_flow_get_ops(struct rte_eth_dev *dev __rte_unused, const struct rte_flow_ops **ops)
{
	static const struct rte_flow_ops flow_ops = {
		.validate = validate,
		.create = create,
		.destroy = destroy,
		.flush = flush,
		.query = query,
		.isolate = isolate,
		.dev_dump = dump,
		.get_aged_flows = get_aged_flows,
		.action_handle_create = create_indirect,
		.action_handle_destroy = destroy_indirect,
		.action_handle_update = update_indirect,
		.action_handle_query = query_indirect,
	};

	*ops = &flow_ops;
	return 0;
}
