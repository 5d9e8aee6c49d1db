/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/core/model.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cq.h"
#include "card/queue.h"
#include "card/ring.h"

static void
forget_first_posting(struct queue *queue)
{
	struct posting *first = STAILQ_FIRST(&queue->postings);

	STAILQ_REMOVE_HEAD(&queue->postings, link);
	free(first);
}

static void
forget_postings(struct queue *queue)
{
	while (!STAILQ_EMPTY(&queue->postings))
		forget_first_posting(queue);
}

static bool
is_ahead(const struct queue *queue, uint16_t index)
{
	return (uint16_t)(index - queue->consumer - 1) < queue->ring.size;
}

uint64_t
queue_posted_before(struct queue *queue)
{
	while (!STAILQ_EMPTY(&queue->postings)) {
		if (is_ahead(queue, STAILQ_FIRST(&queue->postings)->producer))
			return STAILQ_FIRST(&queue->postings)->reissue;
		forget_first_posting(queue);
	}
	return UINT64_MAX;
}

void
queue_note_reissue(struct queue *queue, uint64_t reissue)
{
	bool sends = queue->object.kind == KIND_SQ;
	struct posting *posting;
	uint16_t producer;

	if (queue->state != QUEUE_READY || ring_is_stale(&queue->ring))
		return;
	producer = ring_read_dbrec(&queue->ring, sends ? MLX5_SND_DBR : MLX5_RCV_DBR);
	/* An SQ's record may still be that from before its reset. */
	if (sends && producer == queue->send.dbrec_seen)
		producer = queue->producer;
	if (!is_ahead(queue, producer) ||
	    (queue_posted_before(queue) != UINT64_MAX && producer == queue->last_posting))
		return;
	posting = allocate(1, sizeof(*posting));
	posting->reissue = reissue;
	posting->producer = queue->last_posting = producer;
	STAILQ_INSERT_TAIL(&queue->postings, posting, link);
}

static void
release_queue(struct object *object)
{
	struct queue *queue = (struct queue *)object;

	if (queue->linked) {
		/* A closing context may have a thread between doorbell record and doorbell. */
		if (!object->context->closing)
			queue_set_state(queue, QUEUE_RESET);
		LIST_REMOVE(queue, link);
	}
	forget_postings(queue);
	ring_release(&queue->ring);
}

struct queue *
queue_create(struct context *context, enum kind kind, struct object *pd, struct cq *cq,
	     uint32_t size)
{
	struct queue *queue = object_create(context, kind, sizeof(*queue), release_queue);

	queue->pd = pd;
	queue->cq = cq;
	queue->ring.size = size;
	queue->flush_in_error = true;
	STAILQ_INIT(&queue->postings);
	/* The kernel ties the RQs of verbs to the port's counter. */
	queue->receive.counter = PORT_COUNTER;
	object_hold(&queue->object, pd);
	object_hold(&queue->object, cq);
	return queue;
}

void
queue_attach(struct queue *queue)
{
	struct card *card = queue->object.context->card;
	static uint64_t serial;

	queue->serial = ++serial;
	if (queue->object.kind == KIND_SQ)
		LIST_INSERT_HEAD(&card->sqs, queue, link);
	else
		LIST_INSERT_HEAD(&card->rqs, queue, link);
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

	if (sends && queue->state != QUEUE_RESET && state != QUEUE_READY &&
	    sim.model->check_stopping_sq != NULL)
		sim.model->check_stopping_sq(queue);
	/* A command ends only after the CQEs before it have reached memory. */
	cq_catch_up(queue->cq, true);
	if (queue->state == QUEUE_RESET) {
		forget_postings(queue);
		queue->consumer = 0;
		queue->producer = 0;
		if (queue->object.kind == KIND_RQ)
			queue->receive.was_filled = false;
		queue->send.reported = 0;
		queue->send.segmented = 0;
		queue->receive.next_stride = 0;
		queue->receive.late_turns = 0;
		queue->receive.starved = true;
		/* DPDK leaves the old index in the doorbell record until its next doorbell. */
		if (sends && !ring_is_stale(&queue->ring))
			queue->send.dbrec_seen = ring_read_dbrec(&queue->ring, MLX5_SND_DBR);
	}
	queue->commanded_state = state;
	queue->fatal &= state != QUEUE_RESET;
	/* Only a reset ends an error. */
	if (queue->state != QUEUE_ERROR || state == QUEUE_RESET)
		queue->state = state;
}

void
queue_halt(struct queue *sq)
{
	sq->state = QUEUE_ERROR;
	sq->flush_in_error = false;
	sq->producer = sq->consumer;
}

bool
queue_lags(struct queue *sq)
{
	if (sq->send.lag_producer != sq->producer) {
		sq->send.lag_producer = sq->producer;
		sq->send.lag_tick = sim.tick;
	}
	return sq->send.lag_tick == sim.tick &&
	       (uint16_t)(sq->producer - sq->consumer) <= sq->object.context->card->quirks.tx_lag;
}

static bool
is_working(struct queue *queue)
{
	if (queue->state != QUEUE_READY || queue->pd->physical || ring_is_stale(&queue->ring))
		return false;
	/* A drop queue, and the RQ of a ConnectX-3's sending QP, never get a WQE. */
	return queue->object.kind == KIND_SQ || queue->consumer != 0 ||
	       ring_read_dbrec(&queue->ring, MLX5_RCV_DBR) != 0;
}

struct queue *
queue_find_working(const struct card *card, enum kind kind, unsigned int nth)
{
	struct queue *first = kind == KIND_SQ ? LIST_FIRST(&card->sqs) : LIST_FIRST(&card->rqs);
	struct queue *found;
	uint64_t after = 0;

	do {
		found = NULL;
		for (struct queue *queue = first; queue != NULL; queue = LIST_NEXT(queue, link)) {
			if (queue->serial > after && is_working(queue) &&
			    (found == NULL || queue->serial < found->serial))
				found = queue;
		}
		after = found != NULL ? found->serial : 0;
	} while (found != NULL && nth-- != 0);
	return found;
}

void
queue_complete_in_error(struct queue *queue, uint16_t index, uint8_t opcode, uint8_t syndrome)
{
	if (queue->fatal)
		return;
	queue->object.context->card->account.error_completions++;
	sim.model->write_error_cqe(queue, index, opcode, syndrome);
	queue->cq->after_error = queue->cq->producer + queue->cq->pending;
}
