/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What happens when a Tx burst finds no lkey. A burst may not register memory, so it leaves the
 * address in a small ring, and the control thread has the MR cache register it.
 */
#ifndef PINION_QUEUE_TX_MISS_H
#define PINION_QUEUE_TX_MISS_H

#include "queue/txq.h"

/* These two are for the burst. The pool is the one that owns the buffer, or NULL. */
void pinion_tx_report_miss(struct pinion_txq *txq, uintptr_t address,
			   const struct rte_mempool *pool);
/* Whether to wait for the lkey of a pinned pool whose miss has been reported, and what else to do.
 */
enum pinion_verdict pinion_tx_verdict(const struct pinion_txq *txq, const struct rte_mempool *pool);

/* For the control thread: registers the memory that the bursts have reported, if any. */
bool pinion_tx_serve_misses(struct pinion_txq *txq);
/* For a port's start: warns if real-time polling may leave the control thread no time for that. */
void pinion_tx_warn_of_starvation(const char *name, pthread_t control_thread);

#endif /* PINION_QUEUE_TX_MISS_H */
