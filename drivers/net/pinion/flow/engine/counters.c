/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include <rte_cycles.h>

#include "device/log.h"
#include "device/prm.h"
#include "flow/engine/counters.h"
#include "flow/engine/tables.h"

/*
 * A query takes its bulk's last reading unless that is older than this. The age grows with the
 * number of bulks, so that a walk over all rules, in any order, reads each bulk about once.
 */
#define READING_LASTS_US 100000
#define AND_FOR_EACH_BULK_US 500
/* Whoever asks twice about one counter wants news, and gets a reading no older than this. */
#define SECOND_QUERY_US 1000
/* Retired counters are made free, by reading all bulks, once they are this share of all. */
#define RECYCLED_SHARE 8

struct traffic {
	rte_be64_t packets;
	rte_be64_t octets;
};

struct pinion_counter_bulk {
	LIST_ENTRY(pinion_counter_bulk) next;
	struct pinion_engine *engine;
	struct mlx5dv_devx_obj *object;
	uint32_t first_id;
	uint32_t size;
	uint32_t ageing_count;
	uint64_t read_at;
	/* The reply to QUERY_FLOW_COUNTER. Its head is as large as one of the entries behind it. */
	struct traffic *reply;
	/* What each counter had at its last reset. NULL while that is zero for all. */
	struct traffic *baseline;
	struct pinion_flow_counter counters[];
};

static int
read_bulk(struct pinion_counter_bulk *bulk)
{
	uint32_t in[DEVX_ST_SZ_DW(query_flow_counter_in)] = {0};
	int ret;

	DEVX_SET(query_flow_counter_in, in, head.opcode, PINION_CMD_QUERY_FLOW_COUNTER);
	DEVX_SET(query_flow_counter_in, in, flow_counter_id, bulk->first_id);
	DEVX_SET(query_flow_counter_in, in, num_of_counters, bulk->size > 1 ? bulk->size : 0);
	ret = -mlx5dv_devx_obj_query(bulk->object, in, sizeof(in), bulk->reply,
				     (1 + bulk->size) * sizeof(bulk->reply[0]));
	/* The reply may be spoilt now, so the next query must ask again. */
	bulk->read_at = ret == 0 ? rte_get_timer_cycles() : 0;
	for (uint32_t i = 0; i < bulk->size; i++)
		bulk->counters[i].queried = false;
	return ret;
}

static struct pinion_counter_bulk *
bulk_of(const struct pinion_flow_counter *counter)
{
	return RTE_PTR_SUB(counter - counter->index,
			   offsetof(struct pinion_counter_bulk, counters));
}

static const struct traffic *
reading_of(const struct pinion_flow_counter *counter)
{
	return &bulk_of(counter)->reply[1 + counter->index];
}

static struct traffic
baseline_of(const struct pinion_flow_counter *counter)
{
	const struct traffic *baseline = bulk_of(counter)->baseline;

	return baseline != NULL ? baseline[counter->index] : (struct traffic){0};
}

static int
reset(const struct pinion_flow_counter *counter)
{
	struct pinion_counter_bulk *bulk = bulk_of(counter);

	if (reading_of(counter)->packets == baseline_of(counter).packets)
		return 0;
	if (bulk->baseline == NULL)
		bulk->baseline = calloc(bulk->size, sizeof(bulk->baseline[0]));
	if (bulk->baseline == NULL)
		return -ENOMEM;
	bulk->baseline[counter->index] = *reading_of(counter);
	return 0;
}

static void
free_bulk(struct pinion_counter_bulk *bulk)
{
	for (uint32_t i = 0; i < bulk->size; i++)
		if (bulk->counters[i].action != NULL)
			mlx5dv_dr_action_destroy(bulk->counters[i].action);
	if (bulk->object != NULL)
		mlx5dv_devx_obj_destroy(bulk->object);
	free(bulk->baseline);
	free(bulk->reply);
	free(bulk);
}

static int
allocate_on_card(const struct pinion_device *device, struct pinion_counter_bulk *bulk)
{
	uint32_t in[DEVX_ST_SZ_DW(alloc_flow_counter_in)] = {0};
	uint32_t out[DEVX_ST_SZ_DW(alloc_flow_counter_out)] = {0};

	DEVX_SET(alloc_flow_counter_in, in, opcode, PINION_CMD_ALLOC_FLOW_COUNTER);
	DEVX_SET(alloc_flow_counter_in, in, flow_counter_bulk,
		 bulk->size / PINION_COUNTER_BULK_UNIT);
	bulk->object = mlx5dv_devx_obj_create(device->context, in, sizeof(in), out, sizeof(out));
	if (bulk->object == NULL)
		return pinion_errno();
	bulk->first_id = DEVX_GET(alloc_flow_counter_out, out, flow_counter_id);
	/* Nothing promises that a counter starts at zero. */
	return read_bulk(bulk);
}

static int
add_bulk(struct pinion_engine *engine)
{
	const struct pinion_device *device = engine->config->device;
	const uint32_t size = device->caps.flow_counter_bulk;
	struct pinion_flow_counters *all = &engine->counters;
	struct pinion_counter_bulk *bulk;
	int ret;

	if ((all->bulk_count + UINT64_C(1)) * size > device->caps.max_flow_counters)
		return -ENOSPC;
	bulk = calloc(1, sizeof(*bulk) + size * sizeof(bulk->counters[0]));
	if (bulk == NULL)
		return -ENOMEM;
	bulk->engine = engine;
	bulk->size = size;
	bulk->reply = calloc(1 + size, sizeof(bulk->reply[0]));
	ret = bulk->reply == NULL ? -ENOMEM : allocate_on_card(device, bulk);
	for (uint32_t i = 0; i < size && ret == 0; i++) {
		bulk->counters[i].index = i;
		ret = reset(&bulk->counters[i]);
	}
	if (ret < 0) {
		free_bulk(bulk);
		return ret;
	}
	for (uint32_t i = size; i-- > 0;)
		SLIST_INSERT_HEAD(&all->free, &bulk->counters[i], next);
	LIST_INSERT_HEAD(&all->bulks, bulk, next);
	all->bulk_count++;
	return 0;
}

static int
recycle(struct pinion_engine *engine)
{
	struct pinion_flow_counters *all = &engine->counters;
	uint64_t settled_at;
	int ret = pinion_domain_settle(&engine->domains[PINION_RX]);

	if (ret == 0)
		ret = pinion_domain_settle(&engine->domains[PINION_TX]);
	settled_at = rte_get_timer_cycles();
	while (ret == 0 && !SLIST_EMPTY(&all->retired)) {
		struct pinion_flow_counter *counter = SLIST_FIRST(&all->retired);

		ret = bulk_of(counter)->read_at > settled_at ? 0 : read_bulk(bulk_of(counter));
		if (ret == 0)
			ret = reset(counter);
		if (ret < 0)
			break;
		SLIST_REMOVE_HEAD(&all->retired, next);
		all->retired_count--;
		SLIST_INSERT_HEAD(&all->free, counter, next);
	}
	return ret;
}

static int
replenish(struct pinion_engine *engine)
{
	const struct pinion_flow_counters *all = &engine->counters;
	const uint32_t total = all->bulk_count * engine->config->device->caps.flow_counter_bulk;
	int ret;

	if (all->retired_count > total / RECYCLED_SHARE)
		return recycle(engine);
	ret = add_bulk(engine);
	return ret < 0 && all->retired_count > 0 ? recycle(engine) : ret;
}

static int
start_ageing(struct pinion_flow_counter *counter, uint32_t timeout, void *context)
{
	counter->age = malloc(sizeof(*counter->age));
	if (counter->age == NULL)
		return -ENOMEM;
	*counter->age = (struct pinion_age){.context = context,
					    .hits = rte_be_to_cpu_64(baseline_of(counter).packets),
					    .last_hit = rte_get_timer_cycles(),
					    .timeout = timeout};
	bulk_of(counter)->ageing_count++;
	bulk_of(counter)->engine->counters.ageing_count++;
	return 0;
}

int
pinion_flow_counter_get(struct pinion_engine *engine, bool counts, uint32_t timeout, void *context,
			struct pinion_flow_counter **taken)
{
	struct pinion_flow_counters *all = &engine->counters;
	struct pinion_flow_counter *counter;
	int ret = SLIST_EMPTY(&all->free) ? replenish(engine) : 0;

	if (ret < 0)
		return ret;
	counter = SLIST_FIRST(&all->free);
	if (counter->action == NULL)
		counter->action = mlx5dv_dr_action_create_flow_counter(bulk_of(counter)->object,
								       counter->index);
	if (counter->action == NULL)
		return pinion_errno();
	SLIST_REMOVE_HEAD(&all->free, next);
	counter->age = NULL;
	ret = timeout != 0 ? start_ageing(counter, timeout, context) : 0;
	if (ret < 0) {
		SLIST_INSERT_HEAD(&all->free, counter, next);
		return ret;
	}
	counter->users = 1;
	counter->counts = counts;
	/* The reading is from before the rule, so it is no answer to a query. */
	counter->queried = true;
	*taken = counter;
	return 0;
}

static void
set_aged(struct pinion_flow_counter *counter, bool aged)
{
	struct pinion_flow_counters *all = &bulk_of(counter)->engine->counters;

	if (counter->age->aged == aged)
		return;
	counter->age->aged = aged;
	if (aged)
		TAILQ_INSERT_TAIL(&all->aged, counter->age, next);
	else
		TAILQ_REMOVE(&all->aged, counter->age, next);
	all->aged_count += aged ? 1 : -1;
	all->newly_aged |= aged;
}

void
pinion_flow_counter_put(struct pinion_flow_counter *counter)
{
	struct pinion_flow_counters *all;

	if (counter == NULL || --counter->users > 0)
		return;
	all = &bulk_of(counter)->engine->counters;
	if (counter->age != NULL) {
		set_aged(counter, false);
		free(counter->age);
		bulk_of(counter)->ageing_count--;
		all->ageing_count--;
	}
	SLIST_INSERT_HEAD(&all->retired, counter, next);
	all->retired_count++;
}

void
pinion_flow_counters_close(struct pinion_engine *engine)
{
	struct pinion_counter_bulk *bulk = LIST_FIRST(&engine->counters.bulks), *following;

	for (; bulk != NULL; bulk = following) {
		following = LIST_NEXT(bulk, next);
		free_bulk(bulk);
	}
}

static int
freshen(struct pinion_counter_bulk *bulk, bool wants_news)
{
	const uint64_t lasts_us =
		wants_news ? SECOND_QUERY_US :
			     READING_LASTS_US + (uint64_t)AND_FOR_EACH_BULK_US *
							bulk->engine->counters.bulk_count;
	const uint64_t age = rte_get_timer_cycles() - bulk->read_at;

	return bulk->read_at == 0 || age > rte_get_timer_hz() / US_PER_S * lasts_us ?
		       read_bulk(bulk) :
		       0;
}

int
pinion_flow_counter_query(struct pinion_flow_counter *counter, struct rte_flow_query_count *query)
{
	int ret = freshen(bulk_of(counter), counter->queried);

	if (ret < 0)
		return ret;
	counter->queried = true;
	query->hits_set = query->bytes_set = 1;
	query->hits = rte_be_to_cpu_64(reading_of(counter)->packets) -
		      rte_be_to_cpu_64(baseline_of(counter).packets);
	query->bytes = rte_be_to_cpu_64(reading_of(counter)->octets) -
		       rte_be_to_cpu_64(baseline_of(counter).octets);
	return query->reset ? reset(counter) : 0;
}

/* Goes by the bulk's reading. A hit counts from when we see it, so no rule ages early. */
static void
observe(struct pinion_flow_counter *counter)
{
	const uint64_t hits = rte_be_to_cpu_64(reading_of(counter)->packets);
	struct pinion_age *age = counter->age;

	if (hits != age->hits) {
		age->hits = hits;
		age->last_hit = RTE_MAX(age->last_hit, bulk_of(counter)->read_at);
	} else if (bulk_of(counter)->read_at >= age->last_hit + age->timeout * rte_get_timer_hz()) {
		set_aged(counter, true);
	}
}

int
pinion_age_query(struct pinion_flow_counter *counter, struct rte_flow_query_age *query)
{
	const struct pinion_age *age = counter->age;
	/* An age is in seconds, so asking for it beside the count calls for no new reading. */
	int ret = freshen(bulk_of(counter), false);

	if (ret < 0)
		return ret;
	observe(counter);
	*query = (struct rte_flow_query_age){
		.aged = age->aged,
		.sec_since_last_hit_valid = 1,
		.sec_since_last_hit = (rte_get_timer_cycles() - age->last_hit) / rte_get_timer_hz(),
	};
	return 0;
}

void
pinion_age_update(struct pinion_flow_counter *counter, const struct rte_flow_update_age *update)
{
	struct pinion_age *age = counter->age;

	if (update->timeout_valid)
		age->timeout = update->timeout;
	if (update->touch)
		age->last_hit = rte_get_timer_cycles();
	if (rte_get_timer_cycles() < age->last_hit + age->timeout * rte_get_timer_hz())
		set_aged(counter, false);
}

bool
pinion_ages_check(struct pinion_engine *engine)
{
	struct pinion_flow_counters *all = &engine->counters;
	/* New bulks come first in the list, so counting down gives each a fixed turn. */
	uint32_t index = all->bulk_count;
	struct pinion_counter_bulk *bulk;

	all->ageing_turn = (all->ageing_turn + 1) % PINION_AGEING_TURNS;
	LIST_FOREACH(bulk, &all->bulks, next) {
		if (index-- % PINION_AGEING_TURNS != all->ageing_turn || bulk->ageing_count == 0 ||
		    read_bulk(bulk) < 0)
			continue;
		for (uint32_t i = 0; i < bulk->size; i++)
			if (bulk->counters[i].users > 0 && bulk->counters[i].age != NULL)
				observe(&bulk->counters[i]);
	}
	if (!all->newly_aged || all->aged_count == 0 || all->event_outstanding)
		return false;
	all->newly_aged = false;
	all->event_outstanding = true;
	return true;
}

uint32_t
pinion_ages_list(struct pinion_engine *engine, void **contexts, uint32_t room)
{
	struct pinion_flow_counters *all = &engine->counters;
	const struct pinion_age *age = TAILQ_FIRST(&all->aged);
	uint32_t count = 0;

	all->event_outstanding = false;
	for (; age != NULL && count < room; age = TAILQ_NEXT(age, next))
		contexts[count++] = age->context;
	return room == 0 ? all->aged_count : count;
}
