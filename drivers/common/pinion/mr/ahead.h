/* SPDX-License-Identifier: BSD-3-Clause */

/* Follows the making and freeing of mempools, and registers them ahead of their use. */
#ifndef PINION_MR_AHEAD_H
#define PINION_MR_AHEAD_H

#include "mr/types.h"

/* Tells the primary that a secondary made or freed a pool. The pool may be gone by now. */
void pinion_mr_report_pool(struct pinion_mr_cache *cache, const struct rte_mempool *hint,
			   bool made);

/* Internal to mr/. These take the mutex themselves. The first two handle DPDK's events. */

void pinion_mr_on_pool_ready(struct pinion_mr_cache *cache, void *mp);
void pinion_mr_on_pool_destroyed(struct pinion_mr_cache *cache, void *mp);
void pinion_mr_register_all_pools(struct pinion_mr_cache *cache);

/* Internal to mr/. The caller holds the cache's mutex, which this may release meanwhile. */

/* Registers the pinned pools that have got their buffers since they were announced. */
void pinion_mr_poll_pending_pools(struct pinion_mr_cache *cache);

#endif /* PINION_MR_AHEAD_H */
