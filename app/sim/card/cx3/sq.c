/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * There is no doorbell record. A doorbell makes the card take every WQE whose owner bit is that
 * of the current lap. All the QPs of a context share one register, which is plain memory here, so
 * any doorbell counts for them all. A BlueFlame write counts as a doorbell, and its WQE is read
 * from the ring, as hardware may do.
 */

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "card/core/bus.h"
#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/cq.h"
#include "card/cx3/limits.h"
#include "card/cx3/sq.h"
#include "card/queue.h"
#include "card/ring.h"

/* Returns the place in the ring of the nth WQEBB of the WQE with this index. */
static uint32_t
wqebb_number(const struct cx3_sq *sq, uint16_t index, unsigned int wqebb)
{
	uint32_t per_stride = sq->stride / CX3_WQEBB_BYTES;

	return (index * per_stride + wqebb) & (sq->queue.ring.size * per_stride - 1);
}

static const struct mlx4_wqe_ctrl_seg *
wqebb_at(const struct cx3_sq *sq, uint32_t number)
{
	return ring_at(&sq->queue.ring, number * CX3_WQEBB_BYTES);
}

static uint32_t
first_word(const struct mlx4_wqe_ctrl_seg *wqebb)
{
	return be32toh(__atomic_load_n(&wqebb->owner_opcode, __ATOMIC_ACQUIRE));
}

bool
cx3_wqe_is_posted(const struct cx3_sq *sq, uint16_t index)
{
	bool owner = first_word(wqebb_at(sq, wqebb_number(sq, index, 0))) & CX3_OWNER_BIT;

	return owner == ((index & sq->queue.ring.size) != 0);
}

unsigned int
cx3_wqe_strides(const struct cx3_sq *sq, const volatile struct mlx4_wqe_ctrl_seg *control)
{
	return MAX(howmany((control->fence_size & CX3_SIZE_MASK) * SEGMENT_BYTES, sq->stride), 1);
}

static size_t
wqe_bytes(uint8_t fence_size)
{
	return roundup((fence_size & CX3_SIZE_MASK) * SEGMENT_BYTES, CX3_WQEBB_BYTES);
}

/* `pushed` is the length of the BlueFlame write that came in place of a doorbell, or 0. */
static void
take_posted_wqes(struct cx3_sq *sq, bool named, size_t pushed)
{
	struct queue *queue = &sq->queue;
	uint32_t room = queue->ring.size - MIN(CX3_PREFETCH_BYTES / sq->stride, queue->ring.size);
	size_t bytes = 0;

	if (queue->state == QUEUE_RESET || !queue->flush_in_error ||
	    (!named && ring_is_stale(&queue->ring)))
		return;
	if (!ring_check(&queue->ring, &queue->object)) {
		queue_halt(queue);
		return;
	}
	while (cx3_wqe_is_posted(sq, queue->producer)) {
		const struct mlx4_wqe_ctrl_seg *control =
			wqebb_at(sq, wqebb_number(sq, queue->producer, 0));

		bytes += wqe_bytes(control->fence_size);
		queue->producer += cx3_wqe_strides(sq, control);
		/* Only a CQE tells the driver that it may reuse a WQEBB. */
		if ((uint16_t)(queue->producer - queue->send.reported) <= room)
			continue;
		violation(&queue->object,
			  "ring overrun: posted up to %u, completed up to %u, in %u entries of "
			  "which %u must stay free",
			  queue->producer, queue->send.reported, queue->ring.size,
			  queue->ring.size - room);
		queue_halt(queue);
		return;
	}
	if (bytes != 0)
		bus_doorbell(queue->object.context->card, MAX(pushed, sizeof(__be32)));
	if (bytes != pushed)
		bus_read(queue->object.context->card, BUS_TX_WQE, bytes);
}

/* `number` is the QP's. `index` is that of the WQE in a BlueFlame write, or -1 for a doorbell. */
static void
handle_doorbell(struct context *context, uint32_t number, int index, size_t pushed)
{
	struct queue *queue, *named = NULL, *any = NULL;

	LIST_FOREACH(queue, &context->card->sqs, link) {
		if (queue->object.context != context)
			continue;
		any = queue;
		if (queue->user_index == number)
			named = queue;
		take_posted_wqes((struct cx3_sq *)queue, queue == named,
				 queue == named ? pushed : 0);
	}
	if (named == NULL && any != NULL)
		violation(&any->object, "a doorbell on its UAR names 0x%x, which is not there",
			  number);
	if (named != NULL && named->state == QUEUE_READY && index >= 0 &&
	    (int16_t)(named->producer - index) <= 0) {
		violation(&named->object,
			  "BlueFlame doorbell for descriptor %d, which is not posted", index);
		queue_halt(named);
	}
}

void
cx3_poll_doorbells(struct context *context)
{
	__be32 *doorbell = (__be32 *)(context->uar_page + MLX4_SEND_DOORBELL);

	if (__atomic_load_n(doorbell, __ATOMIC_RELAXED) != 0)
		handle_doorbell(context,
				be32toh(__atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE)) >> 8,
				-1, 0);
	for (size_t at = 0; at < CX3_BLUEFLAME_BYTES; at += CX3_BLUEFLAME_BYTES / 2) {
		__be64 *buffer = (__be64 *)(context->uar_page + CX3_BLUEFLAME_AT + at);
		uint64_t start;

		if (__atomic_load_n(buffer, __ATOMIC_RELAXED) == 0)
			continue;
		start = be64toh(__atomic_exchange_n(buffer, 0, __ATOMIC_ACQUIRE));
		handle_doorbell(context, (uint32_t)start >> 8, (uint16_t)(start >> 40),
				wqe_bytes(start));
	}
}

/*
 * WQEBBs that the card may have fetched ahead must not pass for new. One that starts a stride is
 * safe if its owner bit is the last lap's; any other needs a stamp.
 */
static void
check_stamps(const struct cx3_sq *sq)
{
	unsigned int per_stride = sq->stride / CX3_WQEBB_BYTES;

	for (unsigned int wqebb = 0; wqebb < CX3_PREFETCH_BYTES / CX3_WQEBB_BYTES; wqebb++) {
		uint32_t number = wqebb_number(sq, sq->queue.producer, wqebb);

		if (!sq->wqebbs[number].used ||
		    (first_word(wqebb_at(sq, number)) & CX3_STAMP) == CX3_STAMP ||
		    (wqebb % per_stride == 0 &&
		     !cx3_wqe_is_posted(sq, sq->queue.producer + wqebb / per_stride)))
			continue;
		violation(&sq->queue.object,
			  "block %u, which the card may fetch ahead, was not stamped", number);
		return;
	}
}

/* This runs when the SQ stops, as only then can the driver not be half way through a WQE. */
static void
check_idle_ring(struct cx3_sq *sq)
{
	struct queue *queue = &sq->queue;

	if (queue->state != QUEUE_READY || ring_is_stale(&queue->ring))
		return;
	if (cx3_wqe_is_posted(sq, queue->producer))
		violation(&queue->object, "doorbell never rung for descriptor %u", queue->producer);
	else
		check_stamps(sq);
}

void
cx3_sq_set_state(struct cx3_sq *sq, enum queue_state state)
{
	struct queue *queue = &sq->queue;

	cx3_poll_doorbells(queue->object.context);
	cq_catch_up(queue->cq, true);
	if (state != QUEUE_READY)
		check_idle_ring(sq);
	if (state == QUEUE_RESET) {
		queue->consumer = queue->producer = queue->send.reported = 0;
		queue->flush_in_error = true;
		queue->fatal = false;
		queue->send.segmented = 0;
		memset(sq->wqebbs, 0,
		       queue->ring.entries.length / CX3_WQEBB_BYTES * sizeof(*sq->wqebbs));
	}
	queue->state = state;
}

void
cx3_sq_fetch_ahead(struct cx3_sq *sq)
{
	struct queue *queue = &sq->queue;

	if (!queue->object.context->card->quirks.eager_fetch || queue->state != QUEUE_READY ||
	    ring_is_stale(&queue->ring))
		return;
	take_posted_wqes(sq, false, 0);
	for (unsigned int i = 0; i < CX3_PREFETCH_BYTES / CX3_WQEBB_BYTES; i++) {
		uint32_t number = wqebb_number(sq, queue->producer, i);
		struct cx3_wqebb *wqebb = &sq->wqebbs[number];
		bool stamped = (first_word(wqebb_at(sq, number)) & CX3_STAMP) == CX3_STAMP;

		if (!stamped && !wqebb->fetched)
			raw_copy(wqebb->copy, wqebb_at(sq, number), CX3_WQEBB_BYTES);
		/* No driver stamps a new ring's first blocks, so those are exempt. */
		wqebb->fetched = !stamped && wqebb->used;
	}
}

bool
cx3_fetch_wqebb(struct cx3_sq *sq, unsigned int nth, uint8_t *wqe)
{
	uint32_t number = wqebb_number(sq, sq->queue.consumer, nth);
	struct cx3_wqebb *wqebb = &sq->wqebbs[number];
	bool fetched = wqebb->fetched;

	raw_copy(wqe + nth * CX3_WQEBB_BYTES, wqebb_at(sq, number), CX3_WQEBB_BYTES);
	wqebb->used = true;
	wqebb->fetched = false;
	return !fetched || memcmp(wqebb->copy, wqe + nth * CX3_WQEBB_BYTES, CX3_WQEBB_BYTES) == 0;
}

void
cx3_sq_follow_rq_error(struct cx3_sq *sq)
{
	if (sq->rq->state != QUEUE_ERROR)
		return;
	sq->queue.state = QUEUE_ERROR;
	sq->queue.fatal |= sq->rq->fatal;
}

static void
release_sq(struct object *object)
{
	free(((struct cx3_sq *)object)->wqebbs);
}

struct cx3_sq *
cx3_sq_create(struct context *context, struct object *pd, struct cq *cq, uint32_t qpn)
{
	struct cx3_sq *sq = object_create(context, KIND_SQ, sizeof(*sq), release_sq);

	sq->queue.pd = pd;
	sq->queue.cq = cq;
	sq->queue.flush_in_error = true;
	sq->queue.user_index = sq->queue.object.label = qpn;
	object_hold(&sq->queue.object, cq);
	return sq;
}

void
cx3_sq_attach(struct cx3_sq *sq, struct queue *rq, const struct pin *entries, unsigned int stride)
{
	sq->queue.ring.entries = *entries;
	sq->queue.ring.dbrec = rq->ring.dbrec;
	sq->queue.ring.size = entries->length / stride;
	sq->rq = rq;
	sq->stride = stride;
	sq->wqebbs = allocate(entries->length / CX3_WQEBB_BYTES, sizeof(*sq->wqebbs));
	queue_attach(&sq->queue);
}

void
cx3_sq_detach(struct cx3_sq *sq)
{
	if (!sq->queue.linked)
		return;
	/* A closing context may have a thread that is between WQE and doorbell. */
	if (!sq->queue.object.context->closing)
		cx3_sq_set_state(sq, QUEUE_RESET);
	LIST_REMOVE(&sq->queue, link);
}
