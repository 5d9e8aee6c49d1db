/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Flow counters, and the ageing that rests on them. The card hands counters out in bulks, and one
 * firmware command reads a whole bulk. Functions return 0 or a negative errno.
 */
#ifndef PINION_FLOW_COUNTERS_H
#define PINION_FLOW_COUNTERS_H

#include <rte_flow.h>

#include "flow/engine/types.h"

/* pinion_ages_check() covers every counter in so many calls, which should take a second. */
#define PINION_AGEING_TURNS 10

struct pinion_age {
	TAILQ_ENTRY(pinion_age) next; /* while it is aged */
	void *context;
	uint64_t hits;
	uint64_t last_hit; /* when we saw them change, in timer cycles */
	uint32_t timeout;
	bool aged;
};

struct pinion_flow_counter {
	union {
		struct pinion_age *age;		       /* or NULL, while it is in use */
		SLIST_ENTRY(pinion_flow_counter) next; /* while it is not */
	};
	struct mlx5dv_dr_action *action;
	uint32_t users;
	uint16_t index; /* in its bulk */
	bool counts;	/* for the application, and not only for ageing */
	bool queried;	/* since its bulk was read */
};

/* Without a timeout the counter does not age. Fails with -ENOSPC if the card has no more. */
int pinion_flow_counter_get(struct pinion_engine *engine, bool counts, uint32_t timeout,
			    void *context, struct pinion_flow_counter **counter);
void pinion_flow_counter_put(struct pinion_flow_counter *counter);
/* No counter may be in use. */
void pinion_flow_counters_close(struct pinion_engine *engine);
int pinion_flow_counter_query(struct pinion_flow_counter *counter,
			      struct rte_flow_query_count *query);

int pinion_age_query(struct pinion_flow_counter *counter, struct rte_flow_query_age *query);
void pinion_age_update(struct pinion_flow_counter *counter,
		       const struct rte_flow_update_age *update);
/* Returns whether the application is due an event. */
bool pinion_ages_check(struct pinion_engine *engine);
/* As rte_flow_get_aged_flows(). */
uint32_t pinion_ages_list(struct pinion_engine *engine, void **contexts, uint32_t room);

#endif /* PINION_FLOW_COUNTERS_H */
