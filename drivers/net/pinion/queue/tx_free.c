/* SPDX-License-Identifier: BSD-3-Clause */

#include "queue/tx_free.h"
#include "mr/epoch.h"

static __rte_always_inline bool
is_whole_and_simple(const struct rte_mbuf *m, const struct rte_mempool *pool)
{
	uint32_t counts;

	/* refcnt and nb_segs are neighbours. A count of 1 is ours alone, so none can race. */
	memcpy(&counts, &m->refcnt, sizeof(counts));
	return counts == 0x00010001 && m->pool == pool && RTE_MBUF_DIRECT(m);
}

/* Does what rte_mempool_put() does when the lcore's cache has room, at half the instructions. */
static __rte_always_inline bool
put_in_cache(struct rte_mbuf *m, size_t lcore)
{
#if defined(RTE_LIBRTE_MEMPOOL_DEBUG) || defined(RTE_LIBRTE_MEMPOOL_STATS)
	RTE_SET_USED(m);
	RTE_SET_USED(lcore);
#else
	struct rte_mempool_cache *cache = &m->pool->local_cache[lcore];

	if (likely(m->pool->cache_size > 0 && cache->len < cache->flushthresh)) {
		cache->objs[cache->len++] = m;
		return true;
	}
#endif
	return false;
}

/* This is out of line, to leave the loops their registers. */
static __rte_noinline void
free_slowly(struct rte_mbuf *m)
{
	rte_pktmbuf_free(m);
}

/* Frees the first packet, with any that can go along in one put. Returns the next one's place. */
static __rte_noinline struct rte_mbuf **
free_without_cache(struct rte_mbuf **first, struct rte_mbuf **end)
{
	struct rte_mempool *pool = (*first)->pool;
	struct rte_mbuf **next = first;

	while (next < end && is_whole_and_simple(*next, pool))
		next++;
	if (next == first)
		free_slowly(*next++);
	else
		tx_put(pool, first, next - first);
	return next;
}

static __rte_always_inline void
free_chain(struct rte_mbuf *m, size_t lcore)
{
	while (m != NULL && tx_is_simple(m, m->pool)) {
		struct rte_mbuf *next = m->next;

		m->next = NULL;
		m->nb_segs = 1;
		if (unlikely(!put_in_cache(m, lcore)))
			free_slowly(m);
		m = next;
	}
	if (unlikely(m != NULL))
		free_slowly(m);
}

static void
free_mixed(struct rte_mbuf **mbufs, uint32_t count)
{
	struct rte_mbuf **end = mbufs + count;
	size_t lcore = rte_lcore_id();

	if (unlikely(lcore >= RTE_MAX_LCORE)) {
		while (mbufs < end)
			mbufs = free_without_cache(mbufs, end);
		return;
	}
	while (mbufs < end) {
		struct rte_mbuf *m = *mbufs;

		if (unlikely(!is_whole_and_simple(m, m->pool)))
			free_chain(*mbufs++, lcore);
		else if (likely(put_in_cache(m, lcore)))
			mbufs++;
		else
			mbufs = free_without_cache(mbufs, end);
	}
}

void
pinion_tx_free_any(struct pinion_txq *txq, uint32_t count)
{
	txq->freeing = true;
	while (count > 0) {
		struct rte_mbuf **mbufs = tx_mbufs_at(txq, txq->freed);
		uint32_t run = RTE_MIN(count, tx_mbufs_before_wrap(txq, txq->freed));

		if (txq->mixed > 0)
			run = RTE_MIN(run, txq->mixed);
		/*
		 * The index moves first, so that a process killed here loses mbufs, and frees none
		 * twice.
		 */
		txq->freed += run;
		if (txq->mixed > 0) {
			txq->mixed -= run;
			free_mixed(mbufs, run);
		} else {
			tx_put(txq->bulk_pool, mbufs, run);
		}
		count -= run;
	}
	txq->freeing = false;
}

/*
 * Takes the CQEs that have come. Returns how many packets can be freed, or -1 if the queue does not
 * run.
 */
static int
poll_queue(struct pinion_txq *txq, const struct pinion_txq_ops *ops)
{
	int finished = -1;

	pinion_epoch_enter(&txq->epoch);
	if (pinion_queue_is(&txq->state, PINION_QUEUE_RUNNING)) {
		ops->poll(txq);
		finished = (int)(txq->done - txq->freed);
	}
	pinion_epoch_leave(&txq->epoch);
	return finished;
}

int
pinion_tx_done_cleanup(struct pinion_txq *txq, const struct pinion_txq_ops *ops, uint32_t limit)
{
	int finished = txq->freeing ? 0 : poll_queue(txq, ops);

	if (finished <= 0)
		return 0;
	if (limit > 0 && limit < (uint32_t)finished)
		finished = (int)limit;
	pinion_tx_free_any(txq, finished);
	return finished;
}

/* To ethdev a descriptor is a packet, and the offset counts from the place of the next one. */
int
pinion_tx_descriptor_status(struct pinion_txq *txq, const struct pinion_txq_ops *ops,
			    uint16_t offset)
{
	if (offset >= txq->size)
		return -EINVAL;
	if (poll_queue(txq, ops) < 0)
		return RTE_ETH_TX_DESC_UNAVAIL;
	return offset < txq->size - (txq->head - txq->done) ? RTE_ETH_TX_DESC_DONE :
							      RTE_ETH_TX_DESC_FULL;
}
