/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps that every way of sending shares. */
#ifndef PINION_TX_RING_H
#define PINION_TX_RING_H

#include "queue/txq.h"

/* An eMPW descriptor being filled with one pointer for each packet. */
struct tx_run {
	struct rte_mbuf *const *packets;
	struct rte_mbuf **kept;
	struct mlx5_wqe_data_seg *segments;
	const struct pinion_mr_range *window; /* whose key the segments are given at first */
	size_t count;
	size_t done;
	uint32_t bytes;
	bool outside; /* some packet is not in the window */
	bool mixed;   /* some packet cannot be freed in bulk */
};

static __rte_always_inline struct rte_mbuf **
tx_mbufs_at(const struct pinion_txq *txq, uint32_t index)
{
	return &txq->mbufs[index & txq->mbuf_mask];
}

static __rte_always_inline uint32_t
tx_mbufs_before_wrap(const struct pinion_txq *txq, uint32_t index)
{
	return (~index & txq->mbuf_mask) + 1;
}

static __rte_always_inline struct mlx5_wqe_data_seg *
tx_wqe_at(const struct pinion_txq *txq, uint32_t block)
{
	return &txq->wqes[(size_t)(block & txq->wqe_mask) * PINION_BLOCK_SEGMENTS];
}

static __rte_always_inline struct pinion_tx_mark *
tx_mark_at(const struct pinion_txq *txq, uint32_t block)
{
	return &txq->marks[block & txq->wqe_mask];
}

static __rte_always_inline uint32_t
tx_free_blocks(const struct pinion_txq *txq)
{
	return txq->wqe_mask + 1 - (txq->wqe_head - txq->wqe_done);
}

static __rte_always_inline uint32_t
tx_blocks_before_wrap(const struct pinion_txq *txq)
{
	return (~txq->wqe_head & txq->wqe_mask) + 1;
}

/* The segments that the next descriptor can have without wrapping. */
static __rte_always_inline uint32_t
tx_straight_segments(const struct pinion_txq *txq)
{
	return RTE_MIN(tx_free_blocks(txq), tx_blocks_before_wrap(txq)) * PINION_BLOCK_SEGMENTS;
}

static __rte_always_inline uint32_t
tx_segments_for(uint32_t bytes)
{
	return (bytes + PINION_SEGMENT - 1) / PINION_SEGMENT;
}

static __rte_always_inline bool
tx_length_fits(const struct pinion_txq *txq, uint32_t length)
{
	return length - txq->min_length <= txq->length_span;
}

static __rte_always_inline void
tx_set_pointer(struct mlx5_wqe_data_seg *segment, uintptr_t address, uint32_t length,
	       rte_be32_t key)
{
	segment->byte_count = rte_cpu_to_be_32(length);
	segment->lkey = key;
	segment->addr = rte_cpu_to_be_64(address);
}

/* Writes the control and Ethernet segments of a descriptor, up to its inline bytes. */
static __rte_always_inline void
tx_write_header(const struct pinion_txq *txq, void *wqe, uint32_t block, uint8_t opcode,
		uint32_t segments, uint16_t inlined)
{
	struct mlx5_wqe_eth_seg *ethernet = RTE_PTR_ADD(wqe, sizeof(struct mlx5_wqe_ctrl_seg));
	rte_be64_t *control = wqe;

	/* Index, opcode, queue and size, in one store: the doorbell reads them back in one load. */
	control[0] = txq->number | rte_cpu_to_be_64((uint64_t)(uint16_t)block << 40 |
						    (uint64_t)opcode << 32 | segments);
	control[1] = RTE_BE64((uint64_t)PINION_CQE_ON_FIRST_ERROR << 32);
	control[2] = txq->checksums;
	memset(&control[3], 0, inlined == 0 ? sizeof(control[3]) : sizeof(ethernet->rsvd2));
	if (inlined != 0)
		ethernet->inline_hdr_sz = rte_cpu_to_be_16(inlined);
}

static __rte_always_inline uint32_t
tx_blocks_for(uint32_t segments)
{
	return (segments + PINION_BLOCK_SEGMENTS - 1) / PINION_BLOCK_SEGMENTS;
}

/* Accounts for the descriptor just written, whose mbufs are in the ring. */
static __rte_always_inline void
tx_commit(struct pinion_txq *txq, uint32_t blocks, uint32_t packets, uint32_t bytes)
{
	struct pinion_tx_mark *mark = tx_mark_at(txq, txq->wqe_head);
	uint64_t *total = txq->counters.total;

	mark->packets = total[PINION_PACKETS];
	mark->bytes = total[PINION_BYTES];
	total[PINION_PACKETS] += packets;
	total[PINION_BYTES] += bytes;
	txq->head += packets;
	txq->wqe_last = txq->wqe_head;
	txq->wqe_head += blocks;
}

/* Notes what the completion of the burst's last descriptor will mean. */
static __rte_always_inline void
tx_end_burst(struct pinion_txq *txq)
{
	struct pinion_tx_mark *mark = tx_mark_at(txq, txq->wqe_last);

	/* Dropped packets have no descriptor, and are freed with the one before them, if any. */
	if (unlikely(txq->wqe_head == txq->wqe_done)) {
		txq->done = txq->head;
		return;
	}
	mark->wqe_head = txq->wqe_head;
	mark->head = txq->head;
	mark->bounce_head = txq->bounce_head;
}

static __rte_always_inline void
tx_complete(struct pinion_txq *txq, const struct pinion_tx_mark *mark)
{
	txq->wqe_done = mark->wqe_head;
	txq->done = mark->head;
	txq->bounce_done = mark->bounce_head;
}

/* Has every packet so far looked at before it is freed. */
static __rte_always_inline void
tx_mark_mixed(struct pinion_txq *txq)
{
	txq->mixed = txq->head - txq->freed;
}

/* Starts a run of packets that will go back to this pool unexamined, unless marked as mixed. */
static __rte_always_inline void
tx_expect_pool(struct pinion_txq *txq, struct rte_mempool *pool)
{
	if (unlikely(pool != txq->bulk_pool)) {
		tx_mark_mixed(txq);
		txq->bulk_pool = pool;
	}
}

/* Whether freeing the one-segment packet comes down to putting it into the pool. */
static __rte_always_inline bool
tx_is_simple(const struct rte_mbuf *m, const struct rte_mempool *pool)
{
	return m->pool == pool && rte_mbuf_refcnt_read(m) == 1 && RTE_MBUF_DIRECT(m);
}

static __rte_always_inline void
tx_put(struct rte_mempool *pool, struct rte_mbuf *const *mbufs, uint32_t count)
{
	/* With a constant count the copy is a single store. */
	if (count == 1)
		rte_mempool_put(pool, mbufs[0]);
	else
		rte_mempool_put_bulk(pool, (void *const *)mbufs, count);
}

static __rte_always_inline void
tx_free(struct pinion_txq *txq, uint32_t count)
{
	uint32_t first = txq->freed;

	if (unlikely(txq->mixed > 0 || count > tx_mbufs_before_wrap(txq, first))) {
		pinion_tx_free_any(txq, count);
		return;
	}
	txq->freed += count;
	tx_put(txq->bulk_pool, tx_mbufs_at(txq, first), count);
}

/* Tries the window of the packet before, which is mostly right. */
static __rte_always_inline const struct pinion_mr_range *
tx_find_window(const struct pinion_txq *txq, const struct pinion_mr_range *recent,
	       uintptr_t address, uint32_t length)
{
	if (likely(address >= recent->start && address + length <= recent->end))
		return recent;
	return pinion_mr_table_lookup(txq->keys, address, length);
}

static inline bool
tx_pool_was_refused(const struct pinion_txq *txq, const struct rte_mempool *pool)
{
	for (uint32_t i = 0; i < PINION_REFUSED_POOLS; i++)
		if (__atomic_load_n(&txq->refused_pools[i], __ATOMIC_RELAXED) == pool)
			return true;
	return false;
}

/* Takes the completions that have come. Returns false if the next one is an error. */
static __rte_always_inline bool
tx_poll(struct pinion_txq *txq)
{
	const struct pinion_tx_mark *mark = NULL;
	uint32_t index = txq->cq.index;
	bool healthy = true;

	/* Once all is done, the next completion's cache line is left to the card. */
	for (uint32_t done = txq->wqe_done; done != txq->wqe_head; done = mark->wqe_head, index++) {
		const volatile struct mlx5_cqe64 *cqe = pinion_cq_at(&txq->cq, index);
		uint8_t op_own = cqe->op_own;

		if (!pinion_cq_has(&txq->cq, index, op_own))
			break;
		/* It stays where it is, for the control thread to find. */
		if (unlikely(PINION_CQE_OPCODE(op_own) != MLX5_CQE_REQ)) {
			healthy = false;
			break;
		}
		mark = tx_mark_at(txq, rte_be_to_cpu_16(cqe->wqe_counter));
	}
	if (mark != NULL) {
		tx_complete(txq, mark);
		/* A watcher that sees the new index must see the rest. */
		__atomic_store_n(&txq->cq.index, index, __ATOMIC_RELEASE);
		pinion_cq_release(&txq->cq);
	}
	return healthy;
}

#endif /* PINION_TX_RING_H */
