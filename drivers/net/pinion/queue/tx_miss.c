/* SPDX-License-Identifier: BSD-3-Clause */

#include "queue/tx_miss.h"
#include "queue/gate.h"

/* The gate tells which process runs this burst. Asking EAL would be a call out of the driver. */
static bool
runs_in_secondary(const struct pinion_txq *txq)
{
	const struct pinion_gate *gate = &txq->config->gates->at[PINION_TX][txq->index];

	return __atomic_load_n(&gate->tickets[PINION_ROLE_BURST], __ATOMIC_RELAXED) != 0;
}

void
pinion_tx_report_miss(struct pinion_txq *txq, uintptr_t address, const struct rte_mempool *pool)
{
	uint32_t reported = txq->misses_reported;
	uint32_t waiting = reported - __atomic_load_n(&txq->misses_served, __ATOMIC_ACQUIRE);

	/* A miss that finds no room will happen again. One for each page is enough. */
	if (waiting == PINION_MISSES ||
	    (waiting > 0 &&
	     (txq->misses[(reported - 1) % PINION_MISSES].address ^ address) < RTE_PGSIZE_4K))
		return;
	txq->misses[reported % PINION_MISSES] =
		(struct pinion_tx_miss){address, pool, runs_in_secondary(txq)};
	__atomic_store_n(&txq->misses_reported, reported + 1, __ATOMIC_RELEASE);
}

static bool
is_listed_as_refused(const struct pinion_txq *txq, const struct rte_mempool *pool)
{
	for (uint32_t i = 0; i < PINION_REFUSED_POOLS; i++)
		if (__atomic_load_n(&txq->refused_pools[i], __ATOMIC_RELAXED) == pool)
			return true;
	return false;
}

/* Once any pool has been freed, a new one may stand where the refused one did. */
bool
pinion_tx_pool_is_refused(const struct pinion_txq *txq, const struct rte_mempool *pool)
{
	const uint64_t *pools_freed = &txq->config->mr_stats->pools_freed;

	return __atomic_load_n(&txq->pools_freed, __ATOMIC_ACQUIRE) ==
		       __atomic_load_n(pools_freed, __ATOMIC_RELAXED) &&
	       is_listed_as_refused(txq, pool);
}

/* A new pool may stand where a refused one did, and what was lacking may be there now. */
void
pinion_tx_forget_refusals(struct pinion_txq *txq)
{
	for (size_t i = 0; i < RTE_DIM(txq->refused_pools); i++)
		__atomic_store_n(&txq->refused_pools[i], NULL, __ATOMIC_RELAXED);
}

static bool
serve(struct pinion_txq *txq, const struct pinion_tx_miss *miss)
{
	/* Outside EAL's memory, another process's address means nothing here. */
	if (miss->foreign && rte_mem_virt2memseg_list((const void *)miss->address) == NULL)
		return false;
	return pinion_mr_serve_miss(txq->config->cache, miss->address, miss->pool);
}

bool
pinion_tx_serve_misses(struct pinion_txq *txq)
{
	uint64_t pools_freed =
		__atomic_load_n(&txq->config->mr_stats->pools_freed, __ATOMIC_ACQUIRE);
	uint32_t reported = __atomic_load_n(&txq->misses_reported, __ATOMIC_ACQUIRE);
	/*
	 * If a pool was freed meanwhile, a miss may name one that is gone. One that is still there
	 * will miss again.
	 */
	bool same_pools = pools_freed == txq->pools_freed;
	bool any = reported != txq->misses_served;

	if (!same_pools)
		pinion_tx_forget_refusals(txq);
	__atomic_store_n(&txq->pools_freed, pools_freed, __ATOMIC_RELEASE);
	for (uint32_t next = txq->misses_served; next != reported; next++) {
		const struct pinion_tx_miss *miss = &txq->misses[next % PINION_MISSES];

		if (!serve(txq, miss) && miss->pool != NULL && same_pools &&
		    !is_listed_as_refused(txq, miss->pool))
			__atomic_store_n(
				&txq->refused_pools[txq->refusals++ % PINION_REFUSED_POOLS],
				miss->pool, __ATOMIC_RELAXED);
		__atomic_store_n(&txq->misses_served, next + 1, __ATOMIC_RELEASE);
	}
	return any;
}
