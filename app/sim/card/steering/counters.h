/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow counters, which are made singly or in bulks with consecutive ids. */
#ifndef SIM_CARD_STEERING_COUNTERS_H
#define SIM_CARD_STEERING_COUNTERS_H

#include <stdint.h>

#include "card/core/device.h"
#include "card/core/object.h"

enum {
	/* A bulk has a power of two of such blocks. */
	COUNTER_BLOCK = 128,
	MAX_SINGLE_COUNTERS = 1 << 20,
	MAX_BULK_COUNTERS = 1 << 23,
};

struct flow_counter {
	uint64_t packets;
	uint64_t bytes;
};

struct flow_counters {
	struct object object;
	uint32_t first_id;
	uint32_t count;
	struct flow_counter values[];
};

/* Makes one counter or a bulk. Returns NULL if the card has no ids left for that. */
struct flow_counters *flow_counters_create(struct context *context, uint32_t count);
/* Returns the object that has the counter with this id, or NULL. */
struct flow_counters *flow_counters_find(const struct card *card, uint32_t id);

#endif /* SIM_CARD_STEERING_COUNTERS_H */
