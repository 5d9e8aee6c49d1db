/* SPDX-License-Identifier: BSD-3-Clause */

/* A single counter's id is its object's number. The ids of bulks fill the upper half of 24 bits. */

#include "card/steering/counters.h"
#include "card/core/util.h"

enum {
	FIRST_BULK_ID = MAX_BULK_COUNTERS,
	BLOCKS = MAX_BULK_COUNTERS / COUNTER_BLOCK,
};

static void
assign_blocks(const struct flow_counters *bulk, struct flow_counters *owner)
{
	struct flow_counters **blocks = bulk->object.context->card->counters.blocks;

	for (uint32_t i = 0; i < bulk->count; i += COUNTER_BLOCK)
		blocks[(bulk->first_id - FIRST_BULK_ID + i) / COUNTER_BLOCK] = owner;
}

static void
release_bulk(struct object *object)
{
	assign_blocks((struct flow_counters *)object, NULL);
}

/* Returns the first of so many free blocks, or BLOCKS. It is slow to reuse one. */
static uint32_t
find_room(struct card *card, uint32_t wanted)
{
	uint32_t first = (card->counters.cursor + wanted - 1) & -wanted;

	if (card->counters.blocks == NULL)
		card->counters.blocks = allocate(BLOCKS, sizeof(*card->counters.blocks));
	for (uint32_t tried = 0; tried < BLOCKS; tried += wanted, first += wanted) {
		first %= BLOCKS;
		if (all_zero(card->counters.blocks + first,
			     wanted * sizeof(*card->counters.blocks))) {
			card->counters.cursor = first + wanted;
			return first;
		}
	}
	return BLOCKS;
}

struct flow_counters *
flow_counters_create(struct context *context, uint32_t count)
{
	uint32_t block = count > 1 ? find_room(context->card, count / COUNTER_BLOCK) : 0;
	struct flow_counters *counters;

	if (count > 1 ? block == BLOCKS :
			context->card->numbers[KIND_FLOW_COUNTER].used >= MAX_SINGLE_COUNTERS)
		return NULL;
	counters = object_create(context, KIND_FLOW_COUNTER,
				 sizeof(*counters) + count * sizeof(counters->values[0]),
				 count > 1 ? release_bulk : NULL);
	counters->count = count;
	counters->first_id =
		count > 1 ? FIRST_BULK_ID + block * COUNTER_BLOCK : counters->object.number;
	if (count > 1)
		assign_blocks(counters, counters);
	return counters;
}

struct flow_counters *
flow_counters_find(const struct card *card, uint32_t id)
{
	struct flow_counters *single;

	if (id >= FIRST_BULK_ID)
		return card->counters.blocks != NULL && id - FIRST_BULK_ID < MAX_BULK_COUNTERS ?
			       card->counters.blocks[(id - FIRST_BULK_ID) / COUNTER_BLOCK] :
			       NULL;
	single = object_on_card(card, KIND_FLOW_COUNTER, id);
	return single != NULL && single->count == 1 ? single : NULL;
}
