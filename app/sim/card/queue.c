/* SPDX-License-Identifier: BSD-3-Clause */

/* Rings, queues and their states: what verbs and DevX queues have in common. */

#include <errno.h>
#include <stdlib.h>

#include "uverbs/core/events.h"

/* The kernel pins a page of doorbell records once for all the queues of a context. */
struct record_page {
	LIST_ENTRY(record_page) link;
	struct pin pin;
	unsigned int users;
};

static int
pin_record(struct ring *ring, struct context *context, uint64_t record)
{
	uintptr_t start = record - record % PAGE_BYTES;
	/* A ConnectX-3's receive queue has a record of one word. */
	size_t alignment = sim.connectx3 ? sizeof(__be32) : RECORD_BYTES;
	struct record_page *page;

	if (record % alignment != 0)
		return -EINVAL;
	LIST_FOREACH(page, &context->record_pages, link) {
		if (page->pin.start == start)
			break;
	}
	if (page == NULL) {
		struct pin pin;
		int error = pin_pages(&pin, &context->card->account.pinned_bytes, start, PAGE_BYTES,
				      false);

		if (error != 0)
			return error;
		page = allocate(1, sizeof(*page));
		page->pin = pin;
		LIST_INSERT_HEAD(&context->record_pages, page, link);
	}
	page->users++;
	ring->record_page = page;
	pin_view(&ring->record, &page->pin, record - start,
		 MIN(RECORD_BYTES, start + PAGE_BYTES - record));
	return 0;
}

/* After a failure, releasing the ring's owner undoes what was done. */
int
ring_pin(struct ring *ring, struct context *context, uint64_t entries, size_t bytes,
	 uint64_t record)
{
	int error;

	/* Contexts give a ring's offset in its page in units of 64 bytes. */
	if (entries % 64 != 0)
		return -EINVAL;
	error = pin_pages(&ring->entries, &context->card->account.pinned_bytes, entries, bytes,
			  true);
	return error != 0 ? error : pin_record(ring, context, record);
}

static void
ring_release(struct ring *ring)
{
	struct record_page *page = ring->record_page;

	unpin_pages(&ring->entries);
	if (page != NULL && --page->users == 0) {
		unpin_pages(&page->pin);
		LIST_REMOVE(page, link);
		free(page);
	}
}

bool
ring_is_stale(struct ring *ring)
{
	if (ring->checked_at != pages_epoch) {
		ring->checked_at = pages_epoch;
		ring->stale = pin_is_stale(&ring->entries) || pin_is_stale(&ring->record);
	}
	return ring->stale;
}

bool
ring_check(struct ring *ring, const struct object *owner)
{
	if (!ring_is_stale(ring))
		return true;
	violation(owner, "stale ring: the pages under its entries or its doorbell record were "
			 "replaced while it was in use");
	return false;
}

uint32_t
ring_record(const struct ring *ring, unsigned int word)
{
	return be32toh(__atomic_load_n((__be32 *)ring->record.start + word, __ATOMIC_ACQUIRE));
}

static void
release_cq(struct object *object)
{
	events_withdraw(object);
	ring_release(&((struct completion_queue *)object)->ring);
}

struct completion_queue *
cq_create(struct context *context, uint32_t size)
{
	struct completion_queue *cq = object_create(context, KIND_CQ, sizeof(*cq), release_cq);

	cq->ring.size = size;
	return cq;
}

static void
release_queue(struct object *object)
{
	struct queue *queue = (struct queue *)object;

	if (queue->linked) {
		/* A context may be closed under a thread that is between record and doorbell. */
		if (!object->context->closing)
			queue_set_state(queue, QUEUE_RESET);
		LIST_REMOVE(queue, link);
	}
	ring_release(&queue->ring);
}

struct queue *
queue_create(struct context *context, enum kind kind, struct object *pd,
	     struct completion_queue *cq, uint32_t size)
{
	struct queue *queue = object_create(context, kind, sizeof(*queue), release_queue);

	queue->pd = pd;
	queue->cq = cq;
	queue->ring.size = size;
	queue->flush_in_error = true;
	object_hold(&queue->object, pd);
	object_hold(&queue->object, cq);
	return queue;
}

void
queue_attach(struct queue *queue)
{
	struct card *card = queue->object.context->card;

	if (queue->object.kind == KIND_SQ)
		LIST_INSERT_HEAD(&card->send_queues, queue, link);
	else
		LIST_INSERT_HEAD(&card->receive_queues, queue, link);
	queue->linked = true;
}

bool
queue_change_is_legal(enum queue_state from, enum queue_state to)
{
	return to == QUEUE_RESET || (to == QUEUE_READY && from != QUEUE_ERROR) ||
	       (to == QUEUE_ERROR && from == QUEUE_READY);
}

void
queue_set_state(struct queue *queue, enum queue_state state)
{
	bool sends = queue->object.kind == KIND_SQ;

	if (sends && queue->state != QUEUE_RESET && state != QUEUE_READY)
		transmit_check_doorbell(queue);
	if (queue->state == QUEUE_RESET) {
		queue->consumer = 0;
		queue->producer = 0;
		queue->send.reported = 0;
		queue->send.segmented = 0;
		queue->receive.starved = true;
		/* DPDK leaves the old index in the record until its next doorbell. */
		if (sends && !ring_is_stale(&queue->ring))
			queue->send.record_seen = ring_record(&queue->ring, MLX5_SND_DBR);
	}
	queue->commanded_state = state;
	/* Only a reset ends an error. */
	if (queue->state != QUEUE_ERROR || state == QUEUE_RESET)
		queue->state = state;
}

static void
release_table(struct object *object)
{
	free(((struct indirection_table *)object)->queues);
}

struct indirection_table *
table_create(struct context *context, uint32_t capacity)
{
	struct indirection_table *table =
		object_create(context, KIND_RQT, sizeof(*table), release_table);

	table->capacity = capacity;
	table->queues = allocate(capacity, sizeof(*table->queues));
	return table;
}

void
table_fill(struct indirection_table *table, struct queue *const *queues, uint32_t size)
{
	for (uint32_t i = 0; i < table->size; i++)
		object_drop(&table->object, table->queues[i]);
	table->size = size;
	for (uint32_t i = 0; i < size; i++) {
		table->queues[i] = queues[i];
		object_hold(&table->object, queues[i]);
	}
}
