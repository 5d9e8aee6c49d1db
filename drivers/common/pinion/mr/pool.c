/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Registers mempools; see register_pool(). A pool gets one MR for each extent of pages under its
 * buffers, and pools that have the same extent share that MR.
 *
 * Invariant: a pool's MRs are not replaced while an Rx queue runs on it, because the queue works
 * from its own copy of the lkeys.
 */

#include <search.h>
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include "device/log.h"
#include "mr/mempool.h"
#include "mr/pool.h"
#include "mr/region.h"

/* How long a pinned pool may take to get its buffers before we leave it to a miss. */
#define PENDING_SECONDS 10

struct pinion_mr_pool {
	struct rte_mempool *mp; /* NULL once freed; it comes first, as the tree's sort key */
	TAILQ_ENTRY(pinion_mr_pool) next;
	char name[RTE_MEMPOOL_NAMESIZE];

	/* The references to this record, which is freed with the last one. */
	unsigned int queues;
	unsigned int application;
	bool cached;		/* registered ahead of use, or after a miss */
	uint64_t pending_until; /* in timer cycles; 0 unless its buffers are awaited */

	unsigned int running_queues;
	/* These record the pool as it was when its regions were made, to detect a change. */
	uint32_t chunks;
	bool pinned;
	struct pinion_mr_region **regions;
	size_t region_count;
};

static int
compare_numbers(uintptr_t a, uintptr_t b)
{
	return (a > b) - (a < b);
}

static int
compare_pools(const void *a, const void *b)
{
	return compare_numbers((uintptr_t) * (struct rte_mempool *const *)a,
			       (uintptr_t) * (struct rte_mempool *const *)b);
}

static int
compare_ranges(const void *left, const void *right)
{
	const struct pinion_mr_region *a = left, *b = right;
	int order = compare_numbers(a->reg.params.start, b->reg.params.start);

	return order != 0 ? order :
			    compare_numbers(pinion_mr_region_end(a), pinion_mr_region_end(b));
}

static struct pinion_mr_pool *
find_pool(struct pinion_mr_cache *cache, const struct rte_mempool *mp)
{
	struct pinion_mr_pool **found = tfind(&mp, &cache->pools_by_address, compare_pools);

	return found == NULL ? NULL : *found;
}

static struct pinion_mr_pool *
find_or_add_pool(struct pinion_mr_cache *cache, struct rte_mempool *mp)
{
	struct pinion_mr_pool *pool = find_pool(cache, mp);

	if (pool != NULL)
		return pool;
	pool = calloc(1, sizeof(*pool));
	if (pool == NULL)
		return NULL;
	pool->mp = mp;
	rte_strscpy(pool->name, mp->name, sizeof(pool->name));
	if (tsearch(pool, &cache->pools_by_address, compare_pools) == NULL) {
		free(pool);
		return NULL;
	}
	TAILQ_INSERT_HEAD(&cache->pools, pool, next);
	return pool;
}

/* Takes a reference to the region over an extent, and creates it if no other pool has. */
static int
get_region(struct pinion_mr_cache *cache, const char *name, const struct pinion_extent *extent,
	   struct pinion_mr_region **region)
{
	struct pinion_mr_region wanted = {
		.reg.params =
			pinion_mr_default_params(cache, extent->start, extent->end - extent->start),
	};
	struct pinion_mr_region **same =
		tfind(&wanted, &cache->pool_regions_by_range, compare_ranges);
	int ret;

	if (same != NULL) {
		*region = *same;
	} else {
		ret = pinion_mr_region_create(cache, PINION_MR_OWNER_POOL, name, &wanted.reg.params,
					      NULL, region);
		if (ret < 0)
			return ret;
		if (tsearch(*region, &cache->pool_regions_by_range, compare_ranges) == NULL) {
			pinion_mr_region_retire(cache, *region);
			return -ENOMEM;
		}
	}
	(*region)->pools++;
	return 0;
}

static void
put_regions(struct pinion_mr_cache *cache, struct pinion_mr_region **regions, size_t count)
{
	while (count-- > 0) {
		if (--regions[count]->pools > 0)
			continue;
		tdelete(regions[count], &cache->pool_regions_by_range, compare_ranges);
		pinion_mr_region_retire(cache, regions[count]);
	}
	free(regions);
	pinion_mr_destroy_retired(cache);
}

static void
drop_regions(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	put_regions(cache, pool->regions, pool->region_count);
	pool->regions = NULL;
	pool->region_count = 0;
}

/* Gives the pool a region for each extent. On failure it keeps its old regions. */
static int
replace_regions(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
		const struct pinion_extents *extents)
{
	struct pinion_mr_region **regions = calloc(extents->count, sizeof(*regions));

	if (regions == NULL)
		return -ENOMEM;
	for (size_t i = 0; i < extents->count; i++) {
		int ret = get_region(cache, pool->name, &extents->items[i], &regions[i]);

		if (ret < 0) {
			put_regions(cache, regions, i);
			return ret;
		}
	}
	drop_regions(cache, pool);
	pool->regions = regions;
	pool->region_count = extents->count;
	return 0;
}

/* Gives the pool its regions, or new ones if it has gained memory since they were made. */
static int
update_regions(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	struct pinion_extents extents = {0};
	uint32_t chunks = pool->mp->nb_mem_chunks;
	bool pinned = pinion_mempool_is_pinned(pool->mp);
	int ret;

	if (pool->region_count > 0 &&
	    (pool->running_queues > 0 || (pool->chunks == chunks && pool->pinned == pinned)))
		return 0;
	ret = pinion_mempool_extents(pool->mp, pinion_mr_page_size, &extents);
	if (ret == 0 && extents.count == 0) {
		if (!cache->quiet)
			PINION_LOG(ERR, cache->device->name,
				   "pool %s lists no memory. Populate it, or fill in its mem_list",
				   pool->name);
		ret = -EINVAL;
	}
	if (ret == 0)
		ret = replace_regions(cache, pool, &extents);
	if (ret == 0) {
		pool->chunks = chunks;
		pool->pinned = pinned;
	}
	free(extents.items);
	return ret;
}

static void
set_pending(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool, uint64_t until)
{
	cache->pools_pending += (until != 0) - (pool->pending_until != 0);
	pool->pending_until = until;
}

/* Retires the pool's MRs, and drops all references but those that Rx queues must release. */
static void
detach_mempool(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	if (pool->mp != NULL)
		tdelete(pool, &cache->pools_by_address, compare_pools);
	pool->mp = NULL;
	pool->application = 0;
	pool->cached = false;
	set_pending(cache, pool, 0);
	drop_regions(cache, pool);
}

static unsigned int
count_references(const struct pinion_mr_pool *pool)
{
	return pool->queues + pool->application + pool->cached;
}

static void
free_if_unused(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	if (count_references(pool) > 0 || pool->pending_until != 0)
		return;
	detach_mempool(cache, pool);
	TAILQ_REMOVE(&cache->pools, pool, next);
	free(pool);
}

/* Every registration of a pool starts here. On success the caller must add a reference. */
static int
register_pool(struct pinion_mr_cache *cache, struct rte_mempool *mp, struct pinion_mr_pool **result)
{
	struct pinion_mr_pool *pool = find_or_add_pool(cache, mp);
	int ret;

	if (pool == NULL)
		return -ENOMEM;
	ret = update_regions(cache, pool);
	if (ret < 0)
		free_if_unused(cache, pool);
	else
		*result = pool;
	return ret;
}

int
pinion_mr_pool_acquire(struct pinion_mr_cache *cache, struct rte_mempool *mp,
		       struct pinion_mr_pool **pool)
{
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = register_pool(cache, mp, pool);
	if (ret == 0)
		(*pool)->queues++;
	pthread_mutex_unlock(&cache->mutex);
	return ret;
}

void
pinion_mr_pool_release(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	pthread_mutex_lock(&cache->mutex);
	pool->queues--;
	free_if_unused(cache, pool);
	pthread_mutex_unlock(&cache->mutex);
}

static int
start_pool(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
	   struct pinion_mr_range **ranges)
{
	int ret;

	if (pool->mp == NULL) {
		PINION_LOG(ERR, cache->device->name,
			   "pool %s was freed. Set its Rx queues up again, with another",
			   pool->name);
		return -EINVAL;
	}
	ret = update_regions(cache, pool);
	if (ret < 0)
		return ret;
	*ranges = calloc(pool->region_count, sizeof(**ranges));
	if (*ranges == NULL)
		return -ENOMEM;
	for (size_t i = 0; i < pool->region_count; i++)
		(*ranges)[i] = pinion_mr_region_range(pool->regions[i]);
	pool->running_queues++;
	return (int)pool->region_count;
}

int
pinion_mr_pool_start(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
		     struct pinion_mr_range **ranges)
{
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = start_pool(cache, pool, ranges);
	pthread_mutex_unlock(&cache->mutex);
	return ret;
}

void
pinion_mr_pool_stop(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	pthread_mutex_lock(&cache->mutex);
	pool->running_queues--;
	pthread_mutex_unlock(&cache->mutex);
}

int
pinion_mr_pool_register(struct pinion_mr_cache *cache, struct rte_mempool *mp)
{
	struct pinion_mr_pool *pool;
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = register_pool(cache, mp, &pool);
	if (ret == 0)
		pool->application++;
	pthread_mutex_unlock(&cache->mutex);
	return ret;
}

int
pinion_mr_pool_unregister(struct pinion_mr_cache *cache, struct rte_mempool *mp)
{
	struct pinion_mr_pool *pool;
	int ret = -ENOENT;

	pthread_mutex_lock(&cache->mutex);
	pool = find_pool(cache, mp);
	if (pool != NULL && pool->application > 0) {
		pool->application--;
		free_if_unused(cache, pool);
		ret = 0;
	}
	pthread_mutex_unlock(&cache->mutex);
	return ret;
}

int
pinion_mr_pool_register_cached(struct pinion_mr_cache *cache, struct rte_mempool *mp)
{
	struct pinion_mr_pool *pool;
	int ret = register_pool(cache, mp, &pool);

	if (ret == 0)
		pool->cached = true;
	return ret;
}

/* A failure here only costs speed: such a pool's packets are treated as misses. */
void
pinion_mr_on_pool_ready(struct rte_mempool *mp, void *argument)
{
	struct pinion_mr_cache *cache = argument;
	struct pinion_mr_pool *pool;

	/* A pool that is still being populated will raise its own event when it is ready. */
	if (mp->populated_size < mp->size || STAILQ_EMPTY(&mp->mem_list) ||
	    !pinion_mempool_holds_packets(mp))
		return;
	pthread_mutex_lock(&cache->mutex);
	if (cache->ahead && pinion_mempool_has_buffers(mp)) {
		pinion_mr_pool_register_cached(cache, mp);
	} else if (cache->ahead) {
		pool = find_or_add_pool(cache, mp);
		if (pool != NULL)
			set_pending(cache, pool,
				    rte_get_timer_cycles() + PENDING_SECONDS * rte_get_timer_hz());
	}
	pthread_mutex_unlock(&cache->mutex);
}

void
pinion_mr_register_ahead(struct pinion_mr_cache *cache, bool on)
{
	struct pinion_mr_pool *pool, *following;

	pthread_mutex_lock(&cache->mutex);
	cache->ahead = on;
	RTE_TAILQ_FOREACH_SAFE(pool, &cache->pools, next, following) {
		if (on)
			break;
		pool->cached = false;
		set_pending(cache, pool, 0);
		free_if_unused(cache, pool);
	}
	pthread_mutex_unlock(&cache->mutex);
	if (on)
		pinion_mempool_walk(pinion_mr_on_pool_ready, cache);
}

void
pinion_mr_pools_poll(struct pinion_mr_cache *cache)
{
	struct pinion_mr_pool *pool, *following;

	if (cache->pools_pending == 0)
		return;
	RTE_TAILQ_FOREACH_SAFE(pool, &cache->pools, next, following) {
		if (pool->pending_until == 0)
			continue;
		if (pinion_mempool_has_buffers(pool->mp))
			pool->cached = update_regions(cache, pool) == 0;
		else if (rte_get_timer_cycles() < pool->pending_until)
			continue;
		set_pending(cache, pool, 0);
		free_if_unused(cache, pool);
	}
}

void
pinion_mr_on_pool_destroyed(struct pinion_mr_cache *cache, const struct rte_mempool *mp)
{
	struct pinion_mr_pool *pool;

	pinion_mr_stat_add(&cache->config.stats->pools_freed, 1);
	pthread_mutex_lock(&cache->mutex);
	for (size_t i = 0; i < RTE_DIM(cache->failed_pools); i++)
		if (cache->failed_pools[i] == mp)
			cache->failed_pools[i] = NULL;
	pool = find_pool(cache, mp);
	if (pool != NULL) {
		detach_mempool(cache, pool);
		free_if_unused(cache, pool);
	}
	pthread_mutex_unlock(&cache->mutex);
}

static void
register_if_shared(struct rte_mempool *mp, void *argument)
{
	const struct pinion_mr_pool_hint *made = argument;

	/* Pinned buffers may be private to the secondary, so such a pool waits for a miss. */
	if (mp == made->hint && pinion_mempool_is_shared(mp) && !pinion_mempool_is_pinned(mp))
		pinion_mr_on_pool_ready(mp, made->cache);
}

static void
check_used_by_rx(struct rte_mempool *mp, void *argument)
{
	struct pinion_mr_pool_hint *freed = argument;
	const struct pinion_mr_pool *pool;

	if (mp != freed->hint)
		return;
	pthread_mutex_lock(&freed->cache->mutex);
	pool = find_pool(freed->cache, mp);
	freed->exists = pool != NULL && pool->queues > 0;
	pthread_mutex_unlock(&freed->cache->mutex);
}

void
pinion_mr_report_pool(struct pinion_mr_cache *cache, const struct rte_mempool *hint, bool made)
{
	struct pinion_mr_pool_hint reported = {cache, hint, false};

	/*
	 * While the secondary's message was under way, an Rx queue may have been set up with a new
	 * pool at the freed one's address. That pool must keep its MRs.
	 */
	pinion_mempool_walk(made ? register_if_shared : check_used_by_rx, &reported);
	if (!made && !reported.exists)
		pinion_mr_on_pool_destroyed(cache, hint);
}

static bool
has_pages_in(const struct pinion_mr_pool *pool, uintptr_t start, size_t length)
{
	for (size_t i = 0; i < pool->region_count; i++)
		if (pinion_mr_region_overlaps(pool->regions[i], start, length))
			return true;
	return false;
}

/* A live pool can lose pages, because pinned external buffers may be freed before their pool. */
void
pinion_mr_pools_drop_pages(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	struct pinion_mr_pool *pool;

	TAILQ_FOREACH(pool, &cache->pools, next)
		if (has_pages_in(pool, start, length))
			drop_regions(cache, pool);
}

static bool
has_buffers_in(const struct pinion_mr_pool *pool, uintptr_t start, size_t length)
{
	return has_pages_in(pool, start, length) &&
	       pinion_mempool_overlaps(pool->mp, start, length);
}

const char *
pinion_mr_pools_prepare_unmap(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	struct pinion_mr_pool *pool;

	TAILQ_FOREACH(pool, &cache->pools, next)
		if (pool->running_queues > 0 && has_buffers_in(pool, start, length))
			return pool->name;
	/* After the unmap the application may free pinned buffers, with no further notice. */
	TAILQ_FOREACH(pool, &cache->pools, next)
		if (pool->pinned && has_buffers_in(pool, start, length))
			drop_regions(cache, pool);
	return NULL;
}

void
pinion_mr_pools_count_users(struct pinion_mr_cache *cache)
{
	const struct pinion_mr_pool *pool;
	struct pinion_mr_region *region;

	TAILQ_FOREACH(region, &cache->regions, next)
		if (region->owner == PINION_MR_OWNER_POOL)
			region->users = 0;
	TAILQ_FOREACH(pool, &cache->pools, next) {
		for (size_t i = 0; i < pool->region_count; i++) {
			region = pool->regions[i];
			region->users += count_references(pool);
			/* A shared region may still bear the name of a pool that is gone. */
			rte_strscpy(region->name, pool->name, sizeof(region->name));
		}
	}
}

void
pinion_mr_pools_clear(struct pinion_mr_cache *cache)
{
	struct pinion_mr_pool *pool, *following;

	RTE_TAILQ_FOREACH_SAFE(pool, &cache->pools, next, following) {
		detach_mempool(cache, pool);
		free_if_unused(cache, pool);
	}
}
