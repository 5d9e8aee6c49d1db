/* SPDX-License-Identifier: BSD-3-Clause */

/* Frees sent packets that do not all go back to one pool as they are. */

#include "pinion_epoch.h"
#include "pinion_tx_ring.h"

static __rte_always_inline bool
is_whole_and_simple(const struct rte_mbuf *m, const struct rte_mempool *pool)
{
	return m->nb_segs == 1 && tx_is_simple(m, pool);
}

static void
free_mixed(struct rte_mbuf **mbufs, uint32_t count)
{
	struct rte_mbuf **end = mbufs + count;
	unsigned int lcore = rte_lcore_id();

	while (mbufs < end) {
		struct rte_mbuf **run = mbufs++;
		struct rte_mempool *pool = (*run)->pool;

		if (unlikely(!is_whole_and_simple(*run, pool))) {
			rte_pktmbuf_free(*run);
		} else if (mbufs == end || (*mbufs)->pool != pool) {
			rte_mempool_generic_put(pool, (void *const *)run, 1,
						rte_mempool_default_cache(pool, lcore));
		} else {
			while (mbufs < end && is_whole_and_simple(*mbufs, pool))
				mbufs++;
			tx_put(pool, run, mbufs - run);
		}
	}
}

void
pinion_tx_free_any(struct pinion_txq *txq, uint32_t count)
{
	while (count > 0) {
		struct rte_mbuf **mbufs = tx_mbufs_at(txq, txq->freed);
		uint32_t run = RTE_MIN(count, tx_mbufs_before_wrap(txq, txq->freed));

		if (txq->mixed > 0) {
			run = RTE_MIN(run, txq->mixed);
			txq->mixed -= run;
			free_mixed(mbufs, run);
		} else {
			tx_put(txq->bulk_pool, mbufs, run);
		}
		txq->freed += run;
		count -= run;
	}
}

int
pinion_tx_done_cleanup(void *queue, uint32_t limit)
{
	struct pinion_txq *txq = queue;
	uint32_t finished = 0;

	if (txq == NULL)
		return -ENODEV;
	pinion_epoch_enter(&txq->epoch);
	if (pinion_queue_is(&txq->state, PINION_QUEUE_RUNNING)) {
		tx_poll(txq);
		finished = txq->done - txq->freed;
	}
	pinion_epoch_leave(&txq->epoch);
	if (limit > 0)
		finished = RTE_MIN(finished, limit);
	pinion_tx_free_any(txq, finished);
	return (int)finished;
}
