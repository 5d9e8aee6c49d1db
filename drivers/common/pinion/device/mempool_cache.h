/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The one place that writes into a mempool's per-lcore cache. rte_mempool_put() takes twice the
 * instructions, which counts when the mbufs of a burst go back to many pools.
 */
#ifndef PINION_MEMPOOL_CACHE_H
#define PINION_MEMPOOL_CACHE_H

#include <stdbool.h>

#include <rte_mempool.h>

#include "pinion_compat.h"

/* RTE_MAX_LCORE once pinion_mempool_cache_check() has passed in this process, and until then 0. */
extern __attribute__((visibility("hidden"))) size_t pinion_mempool_cache_lcores;

/*
 * Tries our put against DPDK's own, and allows it if the two agree. Returns false if they do not.
 * It needs DPDK's heap.
 */
bool pinion_mempool_cache_check(void);

/* Whether this lcore, or LCORE_ID_ANY, may call the put below. Once for a burst is enough. */
static __rte_always_inline bool
pinion_mempool_cache_usable(size_t lcore)
{
	return likely(lcore < pinion_mempool_cache_lcores);
}

/* Returns false, and does nothing, if the pool has no cache or the cache is full. */
static __rte_always_inline bool
pinion_mempool_cache_put(struct rte_mempool *pool, void *object, size_t lcore)
{
	struct rte_mempool_cache *cache = &pool->local_cache[lcore];

	if (unlikely(pool->cache_size == 0 || cache->len >= PINION_MEMPOOL_CACHE_LIMIT(cache)))
		return false;
	cache->objs[cache->len++] = object;
	return true;
}

/* Does what rte_mempool_put() does, on any thread and release. `lcore` is rte_lcore_id(). */
static __rte_always_inline void
pinion_mempool_put(struct rte_mempool *pool, void *object, size_t lcore)
{
	if (!pinion_mempool_cache_usable(lcore) || !pinion_mempool_cache_put(pool, object, lcore))
		rte_mempool_put(pool, object);
}

#endif /* PINION_MEMPOOL_CACHE_H */
