/* SPDX-License-Identifier: BSD-3-Clause */

/* Frees the mbufs that the card has sent. */
#ifndef PINION_QUEUE_TX_FREE_H
#define PINION_QUEUE_TX_FREE_H

#include "mr/epoch.h"
#include "pinion_compat.h"
#include "queue/txq.h"

/* Frees the oldest packets, in any mix of pools and kinds. */
void pinion_tx_free_any(struct pinion_txq *txq, uint32_t count);
/*
 * These are ethdev's two calls. A secondary passes its own operations and its own mapping of the
 * UAR, and the primary passes NULL for the UAR.
 */
int pinion_tx_done_cleanup(struct pinion_txq *txq, const struct pinion_txq_ops *ops,
			   volatile uint64_t *uar, uint32_t limit);
int pinion_tx_descriptor_status(struct pinion_txq *txq, const struct pinion_txq_ops *ops,
				volatile uint64_t *uar, uint16_t offset);
/* For the owner, in its epoch: takes over a request for a CQE. Returns false if it must keep out.
 */
bool pinion_tx_take_request(struct pinion_txq *txq);

/* Begins the owner's turn, which pinion_epoch_leave() ends. Returns whether it may use the queue.
 */
static __rte_always_inline bool
tx_enter(struct pinion_txq *txq)
{
	pinion_epoch_enter(&txq->epoch);
	return likely(pinion_queue_is(&txq->state, PINION_QUEUE_RUNNING) && !txq->freeing) &&
	       (likely(__atomic_load_n(&txq->request, __ATOMIC_ACQUIRE) == PINION_TX_NO_REQUEST) ||
		pinion_tx_take_request(txq));
}

/*
 * Starts a run of packets that will go back to this pool unread, unless they are marked as mixed.
 */
static __rte_always_inline void
tx_expect_pool(struct pinion_txq *txq, struct rte_mempool *pool)
{
	if (unlikely(pool != txq->bulk_pool)) {
		tx_mark_mixed(txq);
		txq->bulk_pool = pool;
		txq->large_pool = pool->size >= txq->large_pool_size;
	}
}

/* For an mbuf whose refcnt is 1. */
static __rte_always_inline bool
tx_refcnt_is_true(const struct rte_mbuf *m)
{
	return PINION_REFCNT_IS_PLAIN || rte_mbuf_refcnt_read(m) == 1;
}

/* Whether freeing the one-segment packet comes down to putting it into the pool. */
static __rte_always_inline bool
tx_is_simple(const struct rte_mbuf *m, const struct rte_mempool *pool)
{
	const uint8_t *top_flags = RTE_PTR_ADD(&m->ol_flags, sizeof(m->ol_flags) - 1);

	/* Each of these tests is one instruction. A count of 1 is ours alone, so none can race. */
	return m->pool == pool && *(const uint16_t *)&m->refcnt == 1 && tx_refcnt_is_true(m) &&
	       !(*top_flags & (RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL) >> 56);
}

/* The same for any packet, with its flags left to the caller. */
static __rte_always_inline bool
tx_is_whole_and_own(const struct rte_mbuf *m, const struct rte_mempool *pool)
{
	uint32_t counts;

	/* refcnt and nb_segs are neighbours. A count of 1 is ours alone, so none can race. */
	memcpy(&counts, &m->refcnt, sizeof(counts));
	return counts == 0x00010001 && m->pool == pool && tx_refcnt_is_true(m);
}

static __rte_always_inline bool
tx_is_whole_and_simple(const struct rte_mbuf *m, const struct rte_mempool *pool)
{
	return tx_is_whole_and_own(m, pool) && RTE_MBUF_DIRECT(m);
}

/*
 * Notes that packets just posted are clones, external, shared or of another pool. They are freed
 * one by one, and soon, as the application may have few such buffers.
 */
static __rte_always_inline void
tx_mark_unusual(struct pinion_txq *txq)
{
	tx_mark_mixed(txq);
	tx_hurry(txq);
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

/* Ends the owner's turn, and then frees what is done, as that may run the application's callbacks.
 */
static __rte_always_inline void
tx_leave_and_free(struct pinion_txq *txq)
{
	uint32_t finished = txq->done - txq->freed;

	pinion_epoch_leave(&txq->epoch);
	if (finished > 0)
		tx_free(txq, finished);
}

#endif /* PINION_QUEUE_TX_FREE_H */
