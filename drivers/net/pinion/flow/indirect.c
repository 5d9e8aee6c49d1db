/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "flow/engine/counters.h"
#include "flow/engine/rss_context.h"
#include "flow/flows.h"
#include "flow/indirect.h"
#include "flow/parse/parse.h"

static int
fill(struct rte_flow_action_handle *handle, const struct pinion_rule_spec *spec)
{
	if (spec->fate != PINION_FATE_RECEIVE)
		return pinion_flow_counter_get(
			handle->engine, spec->counts, spec->age_timeout,
			spec->age_context != NULL ? spec->age_context : handle, &handle->counter);
	handle->rss_context = pinion_rss_context_create_indirect(handle->engine, &spec->rss);
	return handle->rss_context == NULL ? -ENOMEM : 0;
}

struct rte_flow_action_handle *
pinion_indirect_create(struct pinion_steering *steering,
		       const struct rte_flow_indir_action_conf *conf,
		       const struct rte_flow_action *action, struct rte_flow_error *error)
{
	struct rte_flow_action_handle *handle;
	struct pinion_rule_spec spec;
	int ret = -ENOMEM;

	if (action == NULL || (conf != NULL && conf->transfer)) {
		pinion_flow_error(error, action == NULL ? EINVAL : ENOTSUP,
				  "an indirect action needs an action, and cannot be for transfer");
		return NULL;
	}
	if (pinion_flow_parse_indirect(&steering->engine, action, &spec, error) < 0)
		return NULL;
	handle = calloc(1, sizeof(*handle));
	if (handle != NULL) {
		handle->engine = &steering->engine;
		ret = fill(handle, &spec);
	}
	if (ret < 0) {
		free(handle);
		pinion_flow_error(error, -ret, "there is no room for the indirect action: %s",
				  strerror(-ret));
		return NULL;
	}
	LIST_INSERT_HEAD(&steering->indirect_actions, handle, next);
	return handle;
}

int
pinion_indirect_destroy(struct rte_flow_action_handle *handle, struct rte_flow_error *error)
{
	if ((handle->counter != NULL ? handle->counter->users : handle->rss_context->users) > 1)
		return pinion_flow_error(error, EBUSY, "a rule still uses the indirect action");
	pinion_flow_counter_put(handle->counter);
	pinion_rss_context_put(handle->rss_context);
	LIST_REMOVE(handle, next);
	free(handle);
	return 0;
}

void
pinion_indirect_clear(struct pinion_steering *steering)
{
	struct rte_flow_action_handle *handle = LIST_FIRST(&steering->indirect_actions), *following;

	for (; handle != NULL; handle = following) {
		following = LIST_NEXT(handle, next);
		pinion_indirect_destroy(handle, NULL);
	}
}

/* The rules stay as they are, and the RQT changes under them. So the hash cannot change. */
static int
update_rss(const struct pinion_steering *steering, struct pinion_rss_context *context,
	   const struct rte_flow_action *action, struct rte_flow_error *error)
{
	const struct rte_flow_action_rss *conf = action->conf;
	const struct pinion_rss *old = &context->rss;
	struct pinion_rule_spec spec;
	int ret;

	if (action->type != RTE_FLOW_ACTION_TYPE_RSS)
		return pinion_flow_error(error, EINVAL, "the update must be an rss action");
	ret = pinion_flow_parse_indirect(context->engine, action, &spec, error);
	if (ret < 0)
		return ret;
	if ((conf->types != 0 && spec.rss.types != old->types) ||
	    (conf->key_len != 0 && memcmp(spec.rss.key, old->key, sizeof(old->key)) != 0) ||
	    (conf->level != 0 && spec.rss.inner != old->inner) ||
	    (conf->func != RTE_ETH_HASH_FUNCTION_DEFAULT && spec.rss.symmetric != old->symmetric))
		return pinion_flow_error(error, ENOTSUP,
					 "action rss: an update can change its queues, and not its "
					 "types, key, level or func");
	/* The hash stays, even if the update leaves its level out. */
	spec.rss.reports_tunnels = old->reports_tunnels;
	if (steering->flows[PINION_RX].installed)
		ret = pinion_flows_reach_queues(steering->config, &spec.rss);
	if (ret == 0)
		ret = pinion_rss_context_set_table(context, &spec.rss);
	return ret < 0 ? pinion_flow_error(error, -ret,
					   "the kernel or the card refuses the new queues: %s",
					   strerror(-ret)) :
			 0;
}

int
pinion_indirect_update(const struct pinion_steering *steering,
		       struct rte_flow_action_handle *handle, const void *update,
		       struct rte_flow_error *error)
{
	const struct rte_flow_update_age *age = update;

	if (update == NULL)
		return pinion_flow_error(error, EINVAL, "the update is missing");
	if (handle->rss_context != NULL)
		return update_rss(steering, handle->rss_context, update, error);
	if (handle->counter->age == NULL)
		return pinion_flow_error(
			error, ENOTSUP,
			"action count: it has nothing to update. A query resets it");
	if (age->timeout_valid && age->timeout == 0)
		return pinion_flow_error(error, EINVAL,
					 "action age: its timeout must be a second or more");
	pinion_age_update(handle->counter, age);
	return 0;
}

int
pinion_query_counter(struct pinion_flow_counter *counter, enum rte_flow_action_type type,
		     void *data, struct rte_flow_error *error)
{
	const bool any = type == RTE_FLOW_ACTION_TYPE_INDIRECT;
	int ret;

	if (data == NULL)
		return pinion_flow_error(error, EINVAL, "the query has no room for its answer");
	if (counter != NULL && counter->counts && (any || type == RTE_FLOW_ACTION_TYPE_COUNT))
		ret = pinion_flow_counter_query(counter, data);
	else if (counter != NULL && counter->age != NULL &&
		 (any || type == RTE_FLOW_ACTION_TYPE_AGE))
		ret = pinion_age_query(counter, data);
	else
		return pinion_flow_error(error, ENOTSUP,
					 "only a count or an age that the rule has can be queried");
	return ret < 0 ? pinion_flow_error(error, -ret, "the card does not give its counters: %s",
					   strerror(-ret)) :
			 0;
}
