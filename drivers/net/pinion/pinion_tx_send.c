/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sends any one packet: a chain, a buffer that spans keys or has none, or one at the ring's end.
 * What cannot be sent is dropped and counted here, so that it never holds up its neighbours.
 */

#include <rte_errno.h>
#include <rte_memcpy.h>

#include "pinion_tx_ring.h"

/* The other Tx flags only describe the packet. */
#define OFFLOAD_REQUESTS                                                                           \
	(RTE_MBUF_F_TX_OFFLOAD_MASK &                                                              \
	 ~(RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IPV6 | RTE_MBUF_F_TX_OUTER_IPV4 |                    \
	   RTE_MBUF_F_TX_OUTER_IPV6 | RTE_MBUF_F_TX_TUNNEL_MASK))

enum outcome {
	POSTED,
	MUST_WAIT,
	NO_KEY
};

/* A SEND under construction. The queue changes only when it is complete. */
struct send {
	struct mlx5_wqe_data_seg *wqe;
	uint32_t segments;
	uint32_t bounce_head;
	bool missed;
};

/* Returns the packet's length, or 0 if no card can send it. */
static uint32_t
measure(const struct pinion_txq *txq, const struct rte_mbuf *packet, uint64_t *flags)
{
	const struct rte_mbuf *m = packet;
	uint32_t length = 0;

	if (packet->nb_segs > PINION_TX_MAX_CHAIN)
		return 0;
	for (uint32_t i = 0; i < packet->nb_segs; i++, m = m->next) {
		if (m == NULL)
			return 0;
		length += m->data_len;
		*flags |= m->ol_flags;
	}
	return tx_length_fits(txq, length) ? length : 0;
}

uint16_t
pinion_tx_prepare(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	for (uint16_t i = 0; i < count; i++) {
		uint64_t flags = 0;

		if (packets[i]->ol_flags & OFFLOAD_REQUESTS) {
			rte_errno = ENOTSUP;
			return i;
		}
		if (measure(queue, packets[i], &flags) == 0) {
			rte_errno = EINVAL;
			return i;
		}
	}
	return count;
}

/* The pool that owns an mbuf's data, or NULL. */
static const struct rte_mempool *
data_pool(struct rte_mbuf *m)
{
	const struct rte_mbuf *owner;

	if (!RTE_MBUF_HAS_EXTBUF(m))
		return RTE_MBUF_CLONED(m) ? rte_mbuf_from_indirect(m)->pool : m->pool;
	if (RTE_MBUF_HAS_PINNED_EXTBUF(m))
		return m->pool;
	/* A clone of a pinned buffer has its shared info inside the mbuf that owns it. */
	owner = m->shinfo->fcb_opaque;
	if ((uintptr_t)m->shinfo - (uintptr_t)owner - sizeof(*owner) <= UINT16_MAX &&
	    (uintptr_t)owner % RTE_CACHE_LINE_MIN_SIZE == 0 && owner->shinfo == m->shinfo &&
	    owner->buf_addr == m->buf_addr)
		return owner->pool;
	return NULL;
}

static void
report_miss(struct pinion_txq *txq, uintptr_t address, const struct rte_mempool *pool)
{
	uint32_t reported = txq->misses_reported;
	uint32_t waiting = reported - __atomic_load_n(&txq->misses_served, __ATOMIC_ACQUIRE);

	/* A miss that finds no room will happen again. One for each page is enough. */
	if (waiting == PINION_MISSES ||
	    (waiting > 0 &&
	     (txq->misses[(reported - 1) % PINION_MISSES].address ^ address) < RTE_PGSIZE_4K))
		return;
	txq->misses[reported % PINION_MISSES] = (struct pinion_tx_miss){address, pool};
	__atomic_store_n(&txq->misses_reported, reported + 1, __ATOMIC_RELEASE);
}

/* Points at a buffer, in as many pieces as it has keys. Returns how far it came. */
static uint32_t
point_at(const struct pinion_txq *txq, struct send *send, uintptr_t address, uint32_t length,
	 uint32_t max_segments)
{
	uint32_t done = 0;

	while (done < length && send->segments < max_segments) {
		const struct pinion_mr_window *window =
			pinion_mr_table_find(txq->keys, address + done, length - done);
		uint32_t piece = length - done;

		if (unlikely(window == NULL)) {
			window = pinion_mr_table_find(txq->keys, address + done, 1);
			if (window == NULL)
				break;
			piece = RTE_MIN((uintptr_t)piece, window->end - (address + done));
		}
		tx_set_pointer(&send->wqe[send->segments++], address + done, piece, window->key);
		done += piece;
	}
	return done;
}

static enum outcome
bounce(const struct pinion_txq *txq, struct send *send, const void *data, uint32_t length)
{
	uint32_t head = send->bounce_head,
		 before_wrap = PINION_BOUNCE_SIZE - head % PINION_BOUNCE_SIZE;
	char *copy;

	if (length > before_wrap)
		head += before_wrap;
	if (head + length - txq->bounce_done > PINION_BOUNCE_SIZE)
		return MUST_WAIT;
	copy = txq->bounce + head % PINION_BOUNCE_SIZE;
	rte_memcpy(copy, data, length);
	tx_set_pointer(&send->wqe[send->segments++], (uintptr_t)copy, length, txq->bounce_key);
	send->bounce_head = RTE_ALIGN_CEIL(head + length, RTE_CACHE_LINE_SIZE);
	return POSTED;
}

/* Adds an mbuf's data from an offset on, and leaves a segment for each mbuf that follows. */
static enum outcome
add_data(struct pinion_txq *txq, struct send *send, struct rte_mbuf *m, uint32_t offset,
	 uint32_t following)
{
	const struct rte_mempool *pool;
	uintptr_t address = rte_pktmbuf_mtod_offset(m, uintptr_t, offset);
	uint32_t length = m->data_len - offset, first = send->segments;
	uint32_t keyed = point_at(txq, send, address, length, PINION_WQE_SEGMENTS - following);
	bool out_of_keys = send->segments < PINION_WQE_SEGMENTS - following;

	/* That includes an empty mbuf, whose length the card would take for 2 GiB. */
	if (likely(keyed == length))
		return POSTED;
	send->segments = first;
	pool = data_pool(m);
	report_miss(txq, address + keyed, pool);
	/* A pinned pool is about to get its keys, and the processor may be unable to copy from it.
	 */
	if (pool != NULL && RTE_MBUF_HAS_EXTBUF(m) && out_of_keys &&
	    !tx_pool_was_refused(txq, pool))
		return MUST_WAIT;
	send->missed = true;
	return txq->bounce == NULL ? NO_KEY : bounce(txq, send, (const void *)address, length);
}

static enum outcome
build(struct pinion_txq *txq, struct send *send, struct rte_mbuf *packet, uint32_t inlined)
{
	char *inline_data = RTE_PTR_ADD(send->wqe, PINION_INLINE_OFFSET);
	struct rte_mbuf *m = packet;

	send->segments = tx_segments_for(PINION_INLINE_OFFSET + inlined);
	for (uint32_t left = packet->nb_segs; left > 0; left--, m = m->next) {
		uint32_t copied = RTE_MIN(inlined, (uint32_t)m->data_len);
		enum outcome outcome;

		if (copied > 0) {
			rte_memcpy(inline_data, rte_pktmbuf_mtod(m, const void *), copied);
			inline_data += copied;
			inlined -= copied;
		}
		outcome = add_data(txq, send, m, copied, left - 1);
		if (unlikely(outcome != POSTED))
			return outcome;
	}
	return POSTED;
}

/* Moves a descriptor that was built aside into the ring, around its end if need be. */
static bool
copy_into_ring(struct pinion_txq *txq, const struct send *send)
{
	uint32_t straight =
		RTE_MIN(send->segments, tx_blocks_before_wrap(txq) * PINION_BLOCK_SEGMENTS);

	if (send->segments > tx_free_blocks(txq) * PINION_BLOCK_SEGMENTS)
		return false;
	memcpy(tx_wqe_at(txq, txq->wqe_head), send->wqe, straight * PINION_SEGMENT);
	memcpy(txq->wqes, send->wqe + straight, (send->segments - straight) * PINION_SEGMENT);
	return true;
}

static uint32_t
drop(struct pinion_txq *txq, struct rte_mbuf *packet, enum pinion_counter reason)
{
	txq->counters.total[reason]++;
	*tx_mbufs_at(txq, txq->head++) = packet;
	tx_mark_mixed(txq);
	return 1;
}

uint32_t
pinion_tx_post_any(struct pinion_txq *txq, struct rte_mbuf *packet)
{
	struct mlx5_wqe_data_seg aside[PINION_WQE_SEGMENTS];
	struct send send = {.wqe = aside, .bounce_head = txq->bounce_head};
	uint64_t flags = 0;
	uint32_t length = measure(txq, packet, &flags);
	uint32_t inlined = RTE_MIN(length, (uint32_t)txq->min_inline);
	enum outcome outcome;

	if (unlikely(length == 0))
		return drop(txq, packet, PINION_BAD_PACKETS);
	if (unlikely(tx_free_blocks(txq) == 0))
		return 0;
	if (length <= txq->send_inline && length >= PINION_INLINE_HEADER &&
	    !(flags & RTE_MBUF_F_EXTERNAL))
		inlined = length;
	if (likely(tx_straight_segments(txq) >= PINION_WQE_SEGMENTS))
		send.wqe = tx_wqe_at(txq, txq->wqe_head);

	outcome = build(txq, &send, packet, inlined);
	if (unlikely(outcome == MUST_WAIT))
		return 0;
	if (unlikely(outcome == NO_KEY)) {
		txq->counters.total[PINION_KEY_MISSES]++;
		return drop(txq, packet, PINION_NO_KEY_PACKETS);
	}
	tx_write_header(txq, send.wqe, txq->wqe_head, MLX5_OPCODE_SEND, send.segments, inlined);
	if (unlikely(send.wqe == aside) && !copy_into_ring(txq, &send))
		return 0;
	if (unlikely(send.missed)) {
		txq->counters.total[PINION_KEY_MISSES]++;
		txq->counters.total[PINION_COPIED_PACKETS]++;
		txq->bounce_head = send.bounce_head;
	}
	*tx_mbufs_at(txq, txq->head) = packet;
	tx_commit(txq, send.segments, 1, length);
	tx_mark_mixed(txq);
	return 1;
}
