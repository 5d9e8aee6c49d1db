/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <stdlib.h>
#include <sys/param.h>

#include "card/core/bus.h"
#include "card/core/device.h"
#include "card/core/util.h"
#include "card/cq.h"
#include "card/cx5/cq.h"
#include "card/queue.h"
#include "card/ring.h"

enum {
	FORMAT_COMPRESSED = 3 << 2,
	MINI_CQES_PER_SLOT = 8,
	EARLY_END_ODDS = 8,
	MAX_STRIDES_IN_CQE = (1 << 14) - 1,
};

_Static_assert(sizeof(union cqe) == 64, "a CQE has 64 bytes");

static struct card *
card_of(const struct cx5_cq *cq)
{
	return cq->base.object.context->card;
}

bool
cx5_offers_format(const struct card *card, unsigned int format)
{
	if (format == MINI_FLOW_TAG_STRIDE || format == MINI_HEADER_TYPES_STRIDE)
		return card_has(card, SIM_FEATURE_MINI_CQE_TAGS | SIM_FEATURE_MINI_CQE_STRIDES);
	return format <= MINI_CHECKSUM ||
	       (format == MINI_CHECKSUM_STRIDE && card_has(card, SIM_FEATURE_MINI_CQE_STRIDES));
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
store_cqe(struct cx5_cq *cq, enum bus_kind kind, uint32_t index, const union cqe *cqe)
{
	size_t slot = index & (cq->base.ring.size - 1);

	cq_store_cqe(&cq->base, kind, (cq->wide ? 2 * slot + 1 : slot) * sizeof(*cqe), cqe->words,
		     ARRAY_SIZE(cqe->words));
}

static void
publish_cqe(struct cx5_cq *cq, enum bus_kind kind, union cqe *cqe, unsigned int slots)
{
	cqe->plain.op_own |= (cq->base.producer & cq->base.ring.size) != 0;
	store_cqe(cq, kind, cq->base.producer, cqe);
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
			store_cqe(cq, BUS_RX_CQE, cq->base.producer + MAX(first, 1), &array);
		}
		cq->title.plain.byte_cnt = htobe32(count);
		cq->title.plain.op_own |= FORMAT_COMPRESSED;
		card_of(cq)->account.rx_compressed_frames += count;
	}
	publish_cqe(cq, BUS_RX_CQE, &cq->title, count);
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
reserve_cqe(struct cx5_cq *cq, bool for_sq)
{
	if (cq->base.broken || !ring_check(&cq->base.ring, &cq->base.object)) {
		cq->base.broken = true;
		return false;
	}
	if (cq->ignore_overrun || !is_full(cq))
		return true;
	cq_read_consumer(&cq->base, for_sq);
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

static bool
is_filler(const union cqe *cqe)
{
	return be32toh(cqe->plain.byte_cnt) & CQE_FILLER;
}

static unsigned int
strides_of(const union cqe *cqe)
{
	return be32toh(cqe->plain.byte_cnt) >> CQE_STRIDES_SHIFT & MAX_STRIDES_IN_CQE;
}

/* Returns whether a mini-CQE can say all that sets this CQE apart. */
static bool
is_compressible(const struct cx5_cq *cq, const union cqe *cqe)
{
	if (!cq->compress)
		return false;
	if (is_filler(cqe))
		return cq->base.pending != 0 && cq->format >= MINI_CHECKSUM_STRIDE &&
		       card_of(cq)->quirks.compress_fillers;
	return cq->format >= MINI_FLOW_TAG_STRIDE || strides_of(cqe) <= 1;
}

/* Returns whether a CQE differs from the title CQE only in what the session holds or forgets. */
static bool
fits_session(const struct cx5_cq *cq, const union cqe *cqe)
{
	union cqe expected = cq->title;
	uint64_t difference = 0;

	if (is_filler(cqe))
		return true;
	expected.rss.hash = cqe->rss.hash;
	expected.rss.checksum = cqe->rss.checksum;
	expected.plain.byte_cnt = cqe->plain.byte_cnt;
	expected.plain.wqe_counter = htobe16(cq->next_counter);
	/* An error CQE has its syndrome in the timestamp's place. */
	if (!is_error(cqe))
		expected.plain.timestamp = cqe->plain.timestamp;
	if (cq->format != MINI_HASH)
		expected.rss.hash_type = cqe->rss.hash_type;
	if (cq->format == MINI_FLOW_TAG_STRIDE)
		expected.plain.sop_drop_qpn = cqe->plain.sop_drop_qpn;
	if (cq->format == MINI_HEADER_TYPES_STRIDE)
		expected.plain.l4_hdr_type_etc = cqe->plain.l4_hdr_type_etc;
	for (size_t i = 0; i < ARRAY_SIZE(expected.words); i++)
		difference |= expected.words[i] ^ cqe->words[i];
	return difference == 0;
}

static struct mini_cqe
make_mini_cqe(enum mini_format format, const union cqe *cqe)
{
	struct mini_cqe mini = {.stride = cqe->plain.wqe_counter, .length = cqe->plain.byte_cnt};
	uint32_t tag = be32toh(cqe->plain.sop_drop_qpn);

	switch (format) {
	case MINI_HASH:
		mini.hash = cqe->rss.hash;
		break;
	case MINI_CHECKSUM:
		mini.stride = 0;
		mini.detail = cqe->rss.checksum;
		break;
	case MINI_CHECKSUM_STRIDE:
		mini.detail = cqe->rss.checksum;
		break;
	case MINI_FLOW_TAG_STRIDE:
		mini.detail = htobe16(tag);
		mini.length = htobe32((be32toh(mini.length) & 0xffffff) | tag >> 16 << 24);
		break;
	case MINI_HEADER_TYPES_STRIDE:
		mini.detail = htobe16(cqe->plain.l4_hdr_type_etc);
		break;
	}
	return mini;
}

static bool
session_is_over(const struct cx5_cq *cq)
{
	struct card *card = card_of(cq);
	uint32_t end = (cq->base.producer + cq->base.pending) & (cq->base.ring.size - 1);

	if (card->quirks.session_seed != 0 && rand_r(&card->session_state) % EARLY_END_ODDS == 0)
		return true;
	return cq->base.pending >= MIN(card->max_mini_cqes, cq->base.ring.size) ||
	       (end == 0 && !card->compression_wraps);
}

void
cx5_add_rx_cqe(struct queue *rq, const union cqe *cqe)
{
	struct cx5_cq *cq = (struct cx5_cq *)rq->cq;
	bool compressible;

	if (!reserve_cqe(cq, false)) {
		rq->state = QUEUE_ERROR;
		return;
	}
	compressible = is_compressible(cq, cqe);
	if (cq->base.pending != 0 &&
	    (!compressible || cq->pending_rq != rq || !fits_session(cq, cqe)))
		close_session(cq);
	if (cq->base.pending == 0) {
		cq->title = *cqe;
		if (!is_error(cqe))
			cq->title.plain.timestamp = htobe64(clock_update(cq->base.object.context));
		cq->pending_rq = rq;
	}
	cq->minis[cq->base.pending++] = make_mini_cqe(cq->format, cqe);
	cq->next_counter = be16toh(cqe->plain.wqe_counter) + MAX(strides_of(cqe), 1);
	if (!compressible || is_filler(cqe) || session_is_over(cq))
		close_session(cq);
}

static void
write_plain_cqe(struct queue *queue, union cqe *cqe, uint16_t index, uint8_t opcode)
{
	struct cx5_cq *cq = (struct cx5_cq *)queue->cq;

	cqe->plain.srqn_uidx = htobe32(queue->user_index);
	cqe->plain.sop_drop_qpn = htobe32((uint32_t)opcode << 24 | queue->object.number);
	cqe->plain.wqe_counter = htobe16(index);
	if (is_error(cqe) && cq->compress && queue->receive.strides == 0 &&
	    card_of(cq)->quirks.compress_errors) {
		cqe->plain.byte_cnt = htobe32(queue->receive.failed_length);
		cx5_add_rx_cqe(queue, cqe);
		return;
	}
	close_session(cq);
	if (reserve_cqe(cq, queue->object.kind == KIND_SQ))
		publish_cqe(cq, queue->object.kind == KIND_SQ ? BUS_TX_CQE : BUS_RX_CQE, cqe, 1);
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
	uint8_t kind = queue->object.kind == KIND_RQ ? MLX5_CQE_RESP_ERR : MLX5_CQE_REQ_ERR;
	union cqe cqe = {.error = {.syndrome = syndrome, .op_own = kind << 4}};

	write_plain_cqe(queue, &cqe, index, opcode);
}
