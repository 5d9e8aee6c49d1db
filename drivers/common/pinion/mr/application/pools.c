/* SPDX-License-Identifier: BSD-3-Clause */

#include "mr/application/pools.h"
#include "mr/mempool.h"
#include "mr/pool.h"
#include "mr/region.h"

static bool
list_overlaps(const struct pinion_mr_region_list *list, uintptr_t start, size_t length)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] != NULL &&
		    pinion_mr_region_overlaps(list->items[i], start, length))
			return true;
	return false;
}

static bool
has_pages_in(const struct pinion_mr_pool *pool, uintptr_t start, size_t length)
{
	return list_overlaps(&pool->cover.regions, start, length) ||
	       list_overlaps(&pool->outdated, start, length) ||
	       list_overlaps(&pool->plan.regions, start, length);
}

/* A live pool can lose pages, because pinned external buffers may be freed before their pool. */
void
pinion_mr_pools_drop_pages(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	struct pinion_mr_pool *pool;

	TAILQ_FOREACH(pool, &cache->pools, next)
		if (has_pages_in(pool, start, length))
			pinion_mr_pool_drop_regions(cache, pool);
}

static bool
has_buffers_in(const struct pinion_mr_pool *pool, uintptr_t start, size_t length)
{
	return pool->mp != NULL && has_pages_in(pool, start, length) &&
	       pinion_mempool_overlaps(pool->mp, start, length);
}

const char *
pinion_mr_pools_receiving(struct pinion_mr_cache *cache, uintptr_t start, size_t length, bool pages)
{
	const struct pinion_mr_pool *pool;

	TAILQ_FOREACH(pool, &cache->pools, next)
		if (pool->running_queues > 0 &&
		    (pages ? has_pages_in : has_buffers_in)(pool, start, length))
			return pool->name;
	return NULL;
}

void
pinion_mr_pools_let_go(struct pinion_mr_cache *cache, uintptr_t start, size_t length, bool all)
{
	struct pinion_mr_pool *pool;

	TAILQ_FOREACH(pool, &cache->pools, next)
		if ((pool->cover.pinned || pool->plan.pinned) && pool->running_queues == 0 &&
		    (all || pool->application == 0) && has_buffers_in(pool, start, length))
			pinion_mr_pool_drop_regions(cache, pool);
}

static bool
list_has(const struct pinion_mr_region_list *list, const struct pinion_mr_region *region)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == region)
			return true;
	return false;
}

void
pinion_mr_pools_give_back(struct pinion_mr_cache *cache, const struct pinion_mr_region *map)
{
	struct pinion_mr_pool *pool;

	TAILQ_FOREACH(pool, &cache->pools, next)
		if (list_has(&pool->cover.regions, map) || list_has(&pool->outdated, map) ||
		    list_has(&pool->plan.regions, map))
			pinion_mr_pool_drop_regions(cache, pool);
}

void
pinion_mr_pools_make_way(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	struct pinion_mr_pool *pool;

	TAILQ_FOREACH(pool, &cache->pools, next)
		if (pool->running_queues == 0 && pool->application == 0 &&
		    has_buffers_in(pool, start, length))
			pinion_mr_pool_drop_regions(cache, pool);
}
