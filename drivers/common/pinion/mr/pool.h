/* SPDX-License-Identifier: BSD-3-Clause */

/* The MRs of mempools, and the references that keep a pool registered. */
#ifndef PINION_MR_POOL_H
#define PINION_MR_POOL_H

#include "mr/types.h"

struct pinion_mr_pool;

/*
 * Registers an Rx queue's pool, and takes the queue's reference to it. If the mempool is freed,
 * the handle loses its MRs but stays valid until it is released.
 */
int pinion_mr_pool_acquire(struct pinion_mr_cache *cache, struct rte_mempool *mp,
			   struct pinion_mr_pool **pool);
void pinion_mr_pool_release(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/*
 * Keeps the pool's lkeys from changing until pinion_mr_pool_stop(). Returns the number of its
 * ranges, sorted in an array that the caller frees.
 */
int pinion_mr_pool_start(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
			 struct pinion_mr_range **ranges);
void pinion_mr_pool_stop(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/* These take and drop the application's references to a pool. */
int pinion_mr_pool_register(struct pinion_mr_cache *cache, struct rte_mempool *mp);
int pinion_mr_pool_unregister(struct pinion_mr_cache *cache, struct rte_mempool *mp);
/* Tells the primary that a secondary made or freed a pool. The pool may be gone by now. */
void pinion_mr_report_pool(struct pinion_mr_cache *cache, const struct rte_mempool *hint,
			   bool made);
/* While this is on, the cache holds a reference to every packet pool that it can register. */
void pinion_mr_register_ahead(struct pinion_mr_cache *cache, bool on);

/* Internal to mr/. These two handle DPDK's mempool events, and take the mutex themselves. */

void pinion_mr_on_pool_ready(struct rte_mempool *mp, void *argument);
void pinion_mr_on_pool_destroyed(struct pinion_mr_cache *cache, const struct rte_mempool *mp);

/* Internal to mr/. The caller holds the cache's mutex. */

/* Registers a pool, and gives the cache itself a reference to it. */
int pinion_mr_pool_register_cached(struct pinion_mr_cache *cache, struct rte_mempool *mp);
/* Registers the pinned pools that have got their buffers since they were announced. */
void pinion_mr_pools_poll(struct pinion_mr_cache *cache);
/* Retires the MRs of each pool on these pages, which EAL is about to free. */
void pinion_mr_pools_drop_pages(struct pinion_mr_cache *cache, uintptr_t start, size_t length);
/* Brings the users and the name of each pool's regions up to date. */
void pinion_mr_pools_count_users(struct pinion_mr_cache *cache);
/*
 * Prepares for an unmap by retiring the MRs of the pinned pools in the range, and returns NULL.
 * If a running Rx queue has buffers there, it changes nothing and returns that pool's name.
 */
const char *pinion_mr_pools_prepare_unmap(struct pinion_mr_cache *cache, uintptr_t start,
					  size_t length);
void pinion_mr_pools_clear(struct pinion_mr_cache *cache);

/* The argument of a pinion_mempool_walk() that looks for a pool which may have been freed. */
struct pinion_mr_pool_hint {
	struct pinion_mr_cache *cache;
	const struct rte_mempool *hint; /* compared with the live pools, never dereferenced */
	bool exists;
};

#endif /* PINION_MR_POOL_H */
