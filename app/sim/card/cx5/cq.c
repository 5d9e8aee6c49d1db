/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <sys/param.h>

#include "card/core/device.h"
#include "card/core/util.h"
#include "card/cq.h"
#include "card/cx5/cq.h"
#include "card/queue.h"
#include "card/ring.h"

enum {
	FORMAT_COMPRESSED = 3 << 2,
	MINI_CQES_PER_SLOT = 8,
};

_Static_assert(sizeof(union cqe) == 64, "a CQE has 64 bytes");

static struct card *
card_of(const struct cx5_cq *cq)
{
	return cq->base.object.context->card;
}

struct cx5_cq *
cx5_cq_create(struct context *context, uint32_t entries, bool wide)
{
	struct cx5_cq *cq = cq_create(context, sizeof(*cq), entries);

	cq->wide = wide;
	context->card->account.wide_cqs += wide;
	return cq;
}

static void
store_cqe(const struct cx5_cq *cq, uint32_t index, const union cqe *cqe)
{
	size_t slot = index & (cq->base.ring.size - 1);

	cq_store_cqe(&cq->base, (cq->wide ? 2 * slot + 1 : slot) * sizeof(*cqe), cqe->words,
		     ARRAY_SIZE(cqe->words));
}

static void
publish_cqe(struct cx5_cq *cq, union cqe *cqe, unsigned int slots)
{
	cqe->plain.op_own |= (cq->base.producer & cq->base.ring.size) != 0;
	store_cqe(cq, cq->base.producer, cqe);
	cq->base.producer += slots;
}

/*
 * Writes out a compression session. One of n frames takes n slots: the title CQE is in the first,
 * and the arrays of mini-CQEs are in slots 1, 8, 16 and so on. The other slots are not written. A
 * session of one frame is a plain CQE.
 */
static void
close_session(struct cx5_cq *cq)
{
	unsigned int count = cq->base.pending;

	if (count == 0)
		return;
	cq->base.pending = 0;
	if (count > 1) {
		for (unsigned int first = 0; first < count; first += MINI_CQES_PER_SLOT) {
			union cqe array = {.words = {0}};

			for (unsigned int i = 0; i < MIN(count - first, MINI_CQES_PER_SLOT); i++)
				array.minis[i] = cq->minis[first + i];
			store_cqe(cq, cq->base.producer + MAX(first, 1), &array);
		}
		cq->title.plain.byte_cnt = htobe32(count);
		cq->title.plain.op_own |= FORMAT_COMPRESSED;
		card_of(cq)->account.rx_compressed_frames += count;
	}
	publish_cqe(cq, &cq->title, count);
}

/* Indexes are compared modulo twice the size, as DPDK's consumer index wraps at 16 bits, not 24. */
static bool
is_full(const struct cx5_cq *cq)
{
	return ((cq->base.producer + cq->base.pending - cq->base.consumer) &
		(2 * cq->base.ring.size - 1)) >= cq->base.ring.size;
}

/* Returns whether one more CQE can be written. An overrun is a violation. */
static bool
reserve_cqe(struct cx5_cq *cq)
{
	if (cq->base.broken || !ring_check(&cq->base.ring, &cq->base.object)) {
		cq->base.broken = true;
		return false;
	}
	if (cq->ignore_overrun || !is_full(cq))
		return true;
	cq->base.consumer = ring_read_dbrec(&cq->base.ring, 0);
	if (!is_full(cq))
		return true;
	cq_report_overrun(&cq->base, cq->base.producer + cq->base.pending);
	close_session(cq);
	cq->base.broken = true;
	return false;
}

static bool
is_error(const union cqe *cqe)
{
	return cqe->plain.op_own >> 4 == MLX5_CQE_RESP_ERR;
}

/* Returns whether a CQE differs from the title CQE only in its hash, length and timestamp. */
static bool
fits_session(const struct cx5_cq *cq, const union cqe *cqe)
{
	union cqe expected = cq->title;
	uint64_t difference = 0;

	expected.rss.hash = cqe->rss.hash;
	expected.plain.byte_cnt = cqe->plain.byte_cnt;
	/* An error CQE has its syndrome in the timestamp's place. */
	if (!is_error(cqe))
		expected.plain.timestamp = cqe->plain.timestamp;
	expected.plain.wqe_counter =
		htobe16(be16toh(expected.plain.wqe_counter) + cq->base.pending);
	for (size_t i = 0; i < ARRAY_SIZE(expected.words); i++)
		difference |= expected.words[i] ^ cqe->words[i];
	return difference == 0;
}

void
cx5_add_rx_cqe(struct queue *rq, const union cqe *cqe)
{
	struct cx5_cq *cq = (struct cx5_cq *)rq->cq;
	const struct card *card = card_of(cq);

	if (!reserve_cqe(cq)) {
		rq->state = QUEUE_ERROR;
		return;
	}
	if (cq->base.pending != 0 && (cq->pending_rq != rq || !fits_session(cq, cqe)))
		close_session(cq);
	if (cq->base.pending == 0) {
		cq->title = *cqe;
		if (!is_error(cqe))
			cq->title.plain.timestamp = htobe64(clock_update(cq->base.object.context));
		cq->pending_rq = rq;
	}
	cq->minis[cq->base.pending++] = (struct mini_cqe){cqe->rss.hash, cqe->plain.byte_cnt};
	if (!cq->compress || cq->base.pending >= MIN(card->max_mini_cqes, cq->base.ring.size) ||
	    (!card->compression_wraps &&
	     ((cq->base.producer + cq->base.pending) & (cq->base.ring.size - 1)) == 0))
		close_session(cq);
}

static void
write_plain_cqe(struct queue *queue, union cqe *cqe, uint16_t index, uint8_t opcode)
{
	struct cx5_cq *cq = (struct cx5_cq *)queue->cq;

	cqe->plain.srqn_uidx = htobe32(queue->user_index);
	cqe->plain.sop_drop_qpn = htobe32((uint32_t)opcode << 24 | queue->object.number);
	cqe->plain.wqe_counter = htobe16(index);
	if (is_error(cqe) && cq->compress && card_of(cq)->quirks.compress_errors) {
		cqe->plain.byte_cnt = htobe32(queue->receive.failed_length);
		cx5_add_rx_cqe(queue, cqe);
		return;
	}
	close_session(cq);
	if (reserve_cqe(cq))
		publish_cqe(cq, cqe, 1);
	else
		queue->state = QUEUE_ERROR;
}

void
cx5_write_tx_cqe(struct queue *sq, uint16_t index, uint8_t opcode)
{
	union cqe cqe = {.plain.op_own = MLX5_CQE_REQ << 4};

	cqe.plain.timestamp = htobe64(clock_update(sq->object.context));
	write_plain_cqe(sq, &cqe, index, opcode);
}

void
cx5_flush_cq(struct cq *cq)
{
	close_session((struct cx5_cq *)cq);
}

void
cx5_write_error_cqe(struct queue *queue, uint16_t index, uint8_t opcode, uint8_t syndrome)
{
	uint8_t kind = queue->object.kind == KIND_SQ ? MLX5_CQE_REQ_ERR : MLX5_CQE_RESP_ERR;
	union cqe cqe = {.error = {.syndrome = syndrome, .op_own = kind << 4}};

	write_plain_cqe(queue, &cqe, index, opcode);
}
