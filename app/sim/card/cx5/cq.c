/* SPDX-License-Identifier: BSD-3-Clause */

/* Writing completions, plain and compressed. */

#include "uverbs/core/events.h"

enum {
	FORMAT_COMPRESSED = 3 << 2,
	MINIS_PER_SLOT = 8,
};

_Static_assert(sizeof(union cqe) == 64, "a completion has 64 bytes");

static struct card *
card_of(const struct completion_queue *cq)
{
	return cq->object.context->card;
}

static volatile union cqe *
slot(const struct completion_queue *cq, uint32_t index)
{
	index &= cq->ring.size - 1;
	return (union cqe *)cq->ring.entries.start + (cq->wide ? 2 * index + 1 : index);
}

/* The last word holds the owner bit, so it goes after everything else. */
static void
store(volatile union cqe *to, const union cqe *from)
{
	const size_t last = ARRAY_SIZE(from->words) - 1;

	for (size_t i = 0; i < last; i++)
		to->words[i] = from->words[i];
	__atomic_store_n(&to->words[last], from->words[last], __ATOMIC_RELEASE);
}

static void
publish(struct completion_queue *cq, union cqe *cqe, unsigned int slots)
{
	cqe->plain.op_own |= (cq->producer & cq->ring.size) != 0;
	store(slot(cq, cq->producer), cqe);
	cq->producer += slots;
}

/* Modulo twice the size, as DPDK's consumer index wraps at 16 bits and not at 24. */
static bool
is_full(const struct completion_queue *cq)
{
	return ((cq->producer + cq->pending - cq->consumer) & (2 * cq->ring.size - 1)) >=
	       cq->ring.size;
}

/* Whether one more completion can be written. */
static bool
reserve(struct completion_queue *cq)
{
	if (cq->broken || !ring_check(&cq->ring, &cq->object)) {
		cq->broken = true;
		return false;
	}
	if (cq->ignore_overrun || !is_full(cq))
		return true;
	cq->consumer = ring_record(&cq->ring, 0);
	if (!is_full(cq))
		return true;
	violation(&cq->object,
		  "overrun: completion %u has no room in %u entries; the doorbell record says %u",
		  cq->producer + cq->pending, cq->ring.size, cq->consumer);
	complete_pending(cq);
	cq->broken = true;
	return false;
}

/*
 * A block of n frames takes n slots. The first holds the title, and the arrays of
 * small entries lie at 1, 8, 16 and so on. The other slots are not written.
 */
void
complete_pending(struct completion_queue *cq)
{
	unsigned int count = cq->pending;

	if (count == 0)
		return;
	cq->pending = 0;
	if (count > 1) {
		for (unsigned int first = 0; first < count; first += MINIS_PER_SLOT) {
			union cqe array = {.words = {0}};

			for (unsigned int i = 0; i < MIN(count - first, MINIS_PER_SLOT); i++)
				array.minis[i] = cq->minis[first + i];
			store(slot(cq, cq->producer + MAX(first, 1)), &array);
		}
		cq->title.plain.byte_cnt = htobe32(count);
		cq->title.plain.op_own |= FORMAT_COMPRESSED;
		card_of(cq)->account.rx_compressed_frames += count;
	}
	publish(cq, &cq->title, count);
}

/* Whether the title can speak for this frame too, apart from its hash, length and time. */
static bool
continues_block(const struct completion_queue *cq, const union cqe *cqe)
{
	union cqe expected = cq->title;
	uint64_t difference = 0;

	expected.rss.hash = cqe->rss.hash;
	expected.plain.byte_cnt = cqe->plain.byte_cnt;
	expected.plain.timestamp = cqe->plain.timestamp;
	expected.plain.wqe_counter = htobe16(be16toh(expected.plain.wqe_counter) + cq->pending);
	for (size_t i = 0; i < ARRAY_SIZE(expected.words); i++)
		difference |= expected.words[i] ^ cqe->words[i];
	return difference == 0;
}

void
complete_receive(struct queue *rq, const union cqe *cqe)
{
	struct completion_queue *cq = rq->cq;
	const struct card *card = card_of(cq);

	if (!reserve(cq))
		return;
	if (cq->pending != 0 && (cq->pending_queue != rq || !continues_block(cq, cqe)))
		complete_pending(cq);
	if (cq->pending == 0) {
		cq->title = *cqe;
		cq->title.plain.timestamp = htobe64(clock_tick(cq->object.context));
		cq->pending_queue = rq;
	}
	cq->minis[cq->pending++] = (struct mini_cqe){cqe->rss.hash, cqe->plain.byte_cnt};
	if (!cq->compress || cq->pending >= MIN(card->max_compressed, cq->ring.size) ||
	    (!card->compression_wraps && ((cq->producer + cq->pending) & (cq->ring.size - 1)) == 0))
		complete_pending(cq);
}

static void
complete(struct queue *queue, union cqe *cqe, uint16_t index, uint8_t opcode)
{
	cqe->plain.srqn_uidx = htobe32(queue->user_index);
	cqe->plain.sop_drop_qpn = htobe32((uint32_t)opcode << 24 | queue->object.number);
	cqe->plain.wqe_counter = htobe16(index);
	complete_pending(queue->cq);
	if (reserve(queue->cq))
		publish(queue->cq, cqe, 1);
}

void
complete_send(struct queue *sq, uint16_t index, uint8_t opcode)
{
	union cqe cqe = {.plain.op_own = MLX5_CQE_REQ << 4};

	cqe.plain.timestamp = htobe64(clock_tick(sq->object.context));
	complete(sq, &cqe, index, opcode);
}

void
complete_in_error(struct queue *queue, uint16_t index, uint8_t opcode, uint8_t syndrome)
{
	uint8_t kind = queue->object.kind == KIND_SQ ? MLX5_CQE_REQ_ERR : MLX5_CQE_RESP_ERR;
	union cqe cqe = {.error = {.syndrome = syndrome, .op_own = kind << 4}};

	card_of(queue->cq)->account.error_completions++;
	if (sim.connectx3)
		mlx4_complete_in_error(queue, index, syndrome);
	else
		complete(queue, &cqe, index, opcode);
	queue->cq->after_error = queue->cq->producer;
}
