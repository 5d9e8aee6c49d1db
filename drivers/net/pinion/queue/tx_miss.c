/* SPDX-License-Identifier: BSD-3-Clause */

#include <sched.h>

#include <rte_cycles.h>
#include <rte_lcore.h>

#include "device/log.h"
#include "queue/gate.h"
#include "queue/tx_miss.h"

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
	txq->misses[reported % PINION_MISSES] = (struct pinion_mr_miss){
		address, pool, rte_get_tsc_cycles(), runs_in_secondary(txq)};
	__atomic_store_n(&txq->misses_reported, reported + 1, __ATOMIC_RELEASE);
}

enum pinion_verdict
pinion_tx_verdict(const struct pinion_txq *txq, const struct rte_mempool *pool)
{
	const struct pinion_mr_shared *shared = pinion_mr_shared_of(txq->mr_table);
	enum pinion_verdict verdict = pinion_verdict_get(&shared->verdicts, pool);
	uint32_t oldest = __atomic_load_n(&txq->misses_served, __ATOMIC_ACQUIRE);

	if (verdict != PINION_VERDICT_WAIT || oldest == txq->misses_reported)
		return verdict;
	/* Only the control thread can find out whether a copy is safe, and it is not running. */
	if (rte_get_tsc_cycles() > txq->misses[oldest % PINION_MISSES].time + shared->patience)
		return PINION_VERDICT_DROP;
	return PINION_VERDICT_WAIT;
}

bool
pinion_tx_serve_misses(struct pinion_txq *txq)
{
	uint32_t reported = __atomic_load_n(&txq->misses_reported, __ATOMIC_ACQUIRE);
	bool any = reported != txq->misses_served;

	for (uint32_t next = txq->misses_served; next != reported; next++) {
		pinion_mr_serve_miss(txq->config->cache, &txq->misses[next % PINION_MISSES]);
		__atomic_store_n(&txq->misses_served, next + 1, __ATOMIC_RELEASE);
	}
	return any;
}

void
pinion_tx_warn_of_starvation(const char *name, pthread_t control_thread)
{
	int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
	cpu_set_t spare;
	unsigned int lcore;

	if ((policy != SCHED_FIFO && policy != SCHED_RR) ||
	    pthread_getaffinity_np(control_thread, sizeof(spare), &spare) != 0)
		return;
	RTE_LCORE_FOREACH(lcore)
	{
		rte_cpuset_t polling = rte_lcore_cpuset(lcore);

		CPU_AND(&polling, &polling, &spare);
		CPU_XOR(&spare, &spare, &polling);
	}
	if (CPU_COUNT(&spare) == 0)
		PINION_LOG(
			WARNING, name,
			"the control thread has no core but those of real-time lcores, so it may "
			"never run. Leave the process a core that does not poll");
}
