/* SPDX-License-Identifier: BSD-3-Clause */

/* Frees the mbufs that the card has sent. */
#ifndef PINION_QUEUE_TX_FREE_H
#define PINION_QUEUE_TX_FREE_H

#include "queue/txq.h"

/* Frees the oldest packets, in any mix of pools and kinds. */
void pinion_tx_free_any(struct pinion_txq *txq, uint32_t count);
/* These are ethdev's two calls. They take the operations, as a secondary cannot use the queue's. */
int pinion_tx_done_cleanup(struct pinion_txq *txq, const struct pinion_txq_ops *ops,
			   uint32_t limit);
int pinion_tx_descriptor_status(struct pinion_txq *txq, const struct pinion_txq_ops *ops,
				uint16_t offset);

/*
 * Starts a run of packets that will go back to this pool unread, unless they are marked as mixed.
 */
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

#endif /* PINION_QUEUE_TX_FREE_H */
