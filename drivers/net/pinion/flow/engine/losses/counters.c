/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>
#include <string.h>

#include <rte_eal.h>

#include "device/log.h"
#include "device/prm.h"
#include "flow/engine/losses/counters.h"

#define LAST_PRIORITY UINT16_MAX

/*
 * Held to read a counter of verbs, and to create or destroy a flow that may have one. A reading
 * makes mlx5_ib follow a null pointer while the counter's first flow comes, or its last one goes.
 */
static pthread_mutex_t verbs_mutex = PTHREAD_MUTEX_INITIALIZER;

static void
log_refusal(struct pinion_engine *engine, int error)
{
	if (!engine->loss_refusal_logged)
		PINION_LOG(NOTICE, engine->config->name,
			   "some frames that rules drop go uncounted, as the card refuses a "
			   "counter: %s",
			   strerror(-error));
	engine->loss_refusal_logged = true;
}

static int
query(struct mlx5dv_devx_obj *object, uint32_t id, uint64_t *packets)
{
	uint32_t in[DEVX_ST_SZ_DW(query_flow_counter_in)] = {0};
	struct {
		rte_be64_t head[2], packets, octets;
	} out = {0};
	int ret;

	DEVX_SET(query_flow_counter_in, in, head.opcode, PINION_CMD_QUERY_FLOW_COUNTER);
	DEVX_SET(query_flow_counter_in, in, flow_counter_id, id);
	ret = -mlx5dv_devx_obj_query(object, in, sizeof(in), &out, sizeof(out));
	*packets = rte_be_to_cpu_64(out.packets);
	return ret;
}

static int
create(const struct pinion_device *device, struct pinion_loss_counter *counter)
{
	uint32_t in[DEVX_ST_SZ_DW(alloc_flow_counter_in)] = {0};
	uint32_t out[DEVX_ST_SZ_DW(alloc_flow_counter_out)] = {0};
	struct mlx5dv_devx_obj *object;
	int ret;

	DEVX_SET(alloc_flow_counter_in, in, opcode, PINION_CMD_ALLOC_FLOW_COUNTER);
	object = mlx5dv_devx_obj_create(device->context, in, sizeof(in), out, sizeof(out));
	if (object == NULL)
		return pinion_errno();
	counter->id = DEVX_GET(alloc_flow_counter_out, out, flow_counter_id);
	ret = query(object, counter->id, &counter->first_reading);
	counter->action = ret == 0 ? mlx5dv_dr_action_create_flow_counter(object, 0) : NULL;
	if (counter->action == NULL) {
		ret = ret < 0 ? ret : pinion_errno();
		mlx5dv_devx_obj_destroy(object);
		return ret;
	}
	__atomic_store_n(&counter->object, object, __ATOMIC_RELEASE);
	return 0;
}

static const struct pinion_loss_counter *
get(struct pinion_engine *engine, enum pinion_rule_loss cause)
{
	struct pinion_loss_counter *counter = &engine->losses[cause];
	int ret;

	if (engine->config->device->caps.max_flow_counters == 0)
		return NULL;
	ret = counter->object != NULL ? 0 : create(engine->config->device, counter);
	if (ret < 0)
		log_refusal(engine, ret);
	return ret < 0 ? NULL : counter;
}

static struct pinion_engine *
engine_of(const struct pinion_rule_part *part)
{
	return part->matcher->table->domain->engine;
}

/* Returns PINION_RULE_LOSSES for a rule whose frames are not counted here. */
static enum pinion_rule_loss
cause_of(const struct pinion_rule_part *part)
{
	const struct pinion_rule *rule = pinion_part_rule(part);

	if (rule->fate != PINION_FATE_DROP || rule->counter != NULL)
		return PINION_RULE_LOSSES;
	if (rule->filters_vlan)
		return PINION_LOSS_VLAN;
	return part->matcher->table->domain->direction == PINION_RX ? PINION_LOSS_RX_RULE :
								      PINION_LOSS_TX_RULE;
}

const struct pinion_loss_counter *
pinion_loss_counter_for(const struct pinion_rule_part *part)
{
	return cause_of(part) == PINION_RULE_LOSSES ? NULL : get(engine_of(part), cause_of(part));
}

static int
create_of_verbs(const struct pinion_device *device, struct pinion_loss_counter *counter)
{
	struct ibv_counters *made =
		ibv_create_counters(device->context, &(struct ibv_counters_init_attr){0});
	int ret;

	if (made == NULL)
		return pinion_errno();
	ret = -ibv_attach_counters_point_flow(
		made, &(struct ibv_counter_attach_attr){.counter_desc = IBV_COUNTER_PACKETS}, NULL);
	if (ret < 0)
		ibv_destroy_counters(made);
	else
		__atomic_store_n(&counter->of_verbs, made, __ATOMIC_RELEASE);
	return ret;
}

/* The kernel refuses while no flow has the counter, but keeps its value for the next. */
static void
read_of_verbs(struct pinion_loss_counter *counter)
{
	uint64_t reading = 0;

	if (ibv_read_counters(counter->of_verbs, &reading, 1, 0) == 0)
		__atomic_store_n(&counter->verbs_packets, reading, __ATOMIC_RELAXED);
}

struct ibv_flow *
pinion_losses_create_flow(const struct pinion_rule_part *part, pinion_flow_creator *create_flow,
			  void *argument)
{
	struct pinion_engine *engine = engine_of(part);
	struct pinion_loss_counter *counter;
	struct ibv_flow *flow = NULL;
	int ret;

	if (cause_of(part) == PINION_RULE_LOSSES || !engine->config->device->caps.flow_tables)
		return create_flow(argument, NULL);
	counter = &engine->losses[cause_of(part)];
	ret = counter->of_verbs != NULL ? 0 : create_of_verbs(engine->config->device, counter);
	if (ret == 0) {
		pthread_mutex_lock(&verbs_mutex);
		flow = create_flow(argument, counter->of_verbs);
		ret = flow == NULL ? pinion_errno() : 0;
		pthread_mutex_unlock(&verbs_mutex);
	}
	if (flow != NULL)
		return flow;
	flow = create_flow(argument, NULL);
	if (flow != NULL)
		log_refusal(engine, ret);
	return flow;
}

void
pinion_losses_destroy_flow(const struct pinion_rule_part *part)
{
	const enum pinion_rule_loss cause = cause_of(part);

	if (cause == PINION_RULE_LOSSES || engine_of(part)->losses[cause].of_verbs == NULL) {
		ibv_destroy_flow(part->flow);
		return;
	}
	pthread_mutex_lock(&verbs_mutex);
	read_of_verbs(&engine_of(part)->losses[cause]);
	ibv_destroy_flow(part->flow);
	pthread_mutex_unlock(&verbs_mutex);
}

void
pinion_losses_watch_table(struct pinion_table *table)
{
	const struct pinion_match everything = {0};
	const struct pinion_loss_counter *counter;
	union pinion_match_parameters bits;

	if (table->group == PINION_ROOT_GROUP || table->domain->direction != PINION_RX)
		return;
	counter = get(table->domain->engine, PINION_LOSS_GROUP_MISS);
	if (counter == NULL)
		return;
	pinion_match_export(everything.mask, &bits);
	table->miss.drop = mlx5dv_dr_action_create_drop();
	if (table->miss.drop != NULL)
		table->miss.matcher = mlx5dv_dr_matcher_create(
			table->dr, LAST_PRIORITY, pinion_match_sections(&everything), &bits.dv);
	if (table->miss.matcher != NULL)
		table->miss.rule = mlx5dv_dr_rule_create(
			table->miss.matcher, &bits.dv, 2,
			(struct mlx5dv_dr_action *[]){counter->action, table->miss.drop});
	if (table->miss.rule == NULL)
		log_refusal(table->domain->engine, pinion_errno());
}

void
pinion_losses_forget_table(struct pinion_table *table)
{
	if (table->miss.rule != NULL) {
		mlx5dv_dr_rule_destroy(table->miss.rule);
		table->domain->unsettled = true;
	}
	if (table->miss.matcher != NULL)
		mlx5dv_dr_matcher_destroy(table->miss.matcher);
	if (table->miss.drop != NULL)
		mlx5dv_dr_action_destroy(table->miss.drop);
}

bool
pinion_losses_in_use(const struct pinion_engine *engine)
{
	for (size_t i = 0; i < RTE_DIM(engine->losses); i++)
		if (__atomic_load_n(&engine->losses[i].object, __ATOMIC_RELAXED) != NULL ||
		    __atomic_load_n(&engine->losses[i].of_verbs, __ATOMIC_RELAXED) != NULL)
			return true;
	return false;
}

uint64_t
pinion_losses_read(struct pinion_engine *engine, enum pinion_rule_loss cause)
{
	struct pinion_loss_counter *counter = &engine->losses[cause];
	struct mlx5dv_devx_obj *object = __atomic_load_n(&counter->object, __ATOMIC_ACQUIRE);
	const bool primary = rte_eal_process_type() == RTE_PROC_PRIMARY;
	uint64_t reading;

	if (primary && object != NULL && query(object, counter->id, &reading) == 0)
		__atomic_store_n(&counter->packets, reading - counter->first_reading,
				 __ATOMIC_RELAXED);
	if (primary && __atomic_load_n(&counter->of_verbs, __ATOMIC_ACQUIRE) != NULL) {
		pthread_mutex_lock(&verbs_mutex);
		read_of_verbs(counter);
		pthread_mutex_unlock(&verbs_mutex);
	}
	return __atomic_load_n(&counter->packets, __ATOMIC_RELAXED) +
	       __atomic_load_n(&counter->verbs_packets, __ATOMIC_RELAXED);
}

void
pinion_losses_close(struct pinion_engine *engine)
{
	for (size_t i = 0; i < RTE_DIM(engine->losses); i++) {
		if (engine->losses[i].of_verbs != NULL)
			ibv_destroy_counters(engine->losses[i].of_verbs);
		engine->losses[i].of_verbs = NULL;
		if (engine->losses[i].object == NULL)
			continue;
		mlx5dv_dr_action_destroy(engine->losses[i].action);
		mlx5dv_devx_obj_destroy(engine->losses[i].object);
		engine->losses[i].object = NULL;
	}
}
