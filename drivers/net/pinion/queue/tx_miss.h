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
/* Whether the pool could not be registered, so that waiting for its lkey is in vain. */
bool pinion_tx_pool_is_refused(const struct pinion_txq *txq, const struct rte_mempool *pool);

/* For the control thread: registers the memory that the bursts have reported, if any. */
bool pinion_tx_serve_misses(struct pinion_txq *txq);
void pinion_tx_forget_refusals(struct pinion_txq *txq);

#endif /* PINION_QUEUE_TX_MISS_H */
