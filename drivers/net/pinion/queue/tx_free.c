/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_cycles.h>
#include <rte_pause.h>

#include "device/mempool_cache.h"
#include "queue/tx_free.h"

#define CHAIN_BATCH 128
/* A NOP takes a card about 2 microseconds, and writing one takes a thread far less. */
#define NOP_WAIT_US 50
#define POSTING_SPINS 1000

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

	while (next < end && tx_is_whole_and_simple(*next, pool))
		next++;
	if (next == first)
		free_slowly(*next++);
	else
		tx_put(pool, first, next - first);
	return next;
}

static __rte_noinline void
free_chain(struct rte_mbuf *m, size_t lcore)
{
	while (m != NULL && tx_is_simple(m, m->pool)) {
		struct rte_mbuf *next = m->next;

		m->next = NULL;
		m->nb_segs = 1;
		pinion_mempool_put(m->pool, m, lcore);
		m = next;
	}
	if (unlikely(m != NULL))
		free_slowly(m);
}

/* Frees the first chain, with those that follow it, in one put. Returns the next packet's place. */
static __rte_noinline struct rte_mbuf **
free_chains(struct rte_mbuf **chain, struct rte_mbuf **end, size_t lcore)
{
	struct rte_mempool *pool = (*chain)->pool;
	struct rte_mbuf *batch[CHAIN_BATCH];
	size_t count = 0;

	do {
		for (struct rte_mbuf *m = *chain, *next; m != NULL; m = next) {
			next = m->next;
			if (unlikely(!tx_is_simple(m, pool) || count == CHAIN_BATCH)) {
				free_chain(m, lcore);
				break;
			}
			m->next = NULL;
			/* This sets refcnt and nb_segs, without the slow 16-bit immediate. */
			memcpy(&m->refcnt, &(uint32_t){0x00010001}, sizeof(uint32_t));
			batch[count++] = m;
		}
	} while (++chain < end && (*chain)->nb_segs > 1 && count < CHAIN_BATCH * 3 / 4);
	if (count > 0)
		tx_put(pool, batch, count);
	return chain;
}

static void
free_mixed(struct rte_mbuf **mbufs, uint32_t count)
{
	struct rte_mbuf **end = mbufs + count;
	size_t lcore = rte_lcore_id();

	if (!pinion_mempool_cache_usable(lcore)) {
		while (mbufs < end)
			mbufs = free_without_cache(mbufs, end);
		return;
	}
	while (mbufs < end) {
		struct rte_mbuf *m = *mbufs;

		if (unlikely(!tx_is_whole_and_simple(m, m->pool)))
			mbufs = m->nb_segs > 1 ? free_chains(mbufs, end, lcore) :
						 free_without_cache(mbufs, end);
		else if (likely(pinion_mempool_cache_put(m->pool, m, lcore)))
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

bool
pinion_tx_take_request(struct pinion_txq *txq)
{
	for (unsigned int i = 0; i < POSTING_SPINS; i++) {
		uint8_t seen = PINION_TX_REQUESTED;

		if (__atomic_compare_exchange_n(&txq->request, &seen, PINION_TX_NO_REQUEST, false,
						__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
		    seen == PINION_TX_NO_REQUEST) {
			tx_hurry(txq);
			return true;
		}
		rte_pause();
	}
	return false;
}

/*
 * Takes every CQE that has come. Returns how many packets can be freed, or -1 if the queue cannot
 * be used now. The application expects all that the card has sent, so if some of that was
 * unsignalled, this asks for its CQE and gives the card a moment to answer.
 */
static int
poll_queue(struct pinion_txq *txq, const struct pinion_txq_ops *ops, volatile uint64_t *uar)
{
	int finished = -1;

	if (tx_enter(txq)) {
		tx_hurry(txq);
		ops->poll(txq);
		if (tx_has_unsignalled(txq)) {
			bool card_is_behind = txq->wqe_done != txq->signalled_wqe_head;
			uint64_t end = rte_rdtsc() + rte_get_tsc_hz() / US_PER_S * NOP_WAIT_US;

			ops->signal(txq, uar);
			while (!card_is_behind && txq->wqe_done != txq->wqe_head &&
			       rte_rdtsc() < end)
				ops->poll(txq);
		}
		finished = (int)(txq->done - txq->freed);
	}
	pinion_epoch_leave(&txq->epoch);
	return finished;
}

int
pinion_tx_done_cleanup(struct pinion_txq *txq, const struct pinion_txq_ops *ops,
		       volatile uint64_t *uar, uint32_t limit)
{
	int finished = poll_queue(txq, ops, uar);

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
			    volatile uint64_t *uar, uint16_t offset)
{
	int finished;

	if (offset >= txq->size)
		return -EINVAL;
	finished = poll_queue(txq, ops, uar);
	if (finished < 0)
		return RTE_ETH_TX_DESC_UNAVAIL;
	/* Programs that were written for in-tree mlx5 poll this call to get their mbufs back. */
	pinion_tx_free_any(txq, finished);
	return offset < txq->size - (txq->head - txq->done) ? RTE_ETH_TX_DESC_DONE :
							      RTE_ETH_TX_DESC_FULL;
}
