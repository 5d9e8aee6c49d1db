/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Registers mempools. A pool gets one MR for each extent of pages under its buffers, and pools that
 * have the same extent share that MR. A pool in mappings that lend (lend.h) lists theirs instead.
 *
 * It takes two steps: pinion_mr_pool_plan() finds the extents and checks the limits, and
 * pinion_mr_pool_carry_out() makes the MRs. register_pool() leads there for a pool that the
 * application names, and ahead.c and miss.c for the others.
 *
 * Invariant: the MRs whose lkeys a running Rx queue has copied stay until it stops, even if the
 * pool grows and gets new ones.
 */

#include <search.h>
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include "device/log.h"
#include "mr/mempool.h"
#include "mr/pool.h"
#include "mr/region.h"

static struct pinion_range_set released;
static pthread_mutex_t released_mutex = PTHREAD_MUTEX_INITIALIZER;

void
pinion_mr_note_released(uintptr_t start, uintptr_t end)
{
	pthread_mutex_lock(&released_mutex);
	pinion_range_set_add(&released, start, end, rte_get_tsc_cycles());
	pthread_mutex_unlock(&released_mutex);
}

void
pinion_mr_note_mapped(uintptr_t start, uintptr_t end)
{
	pthread_mutex_lock(&released_mutex);
	pinion_range_set_remove(&released, start, end);
	pthread_mutex_unlock(&released_mutex);
}

static bool
released_since(const struct pinion_extents *extents, uint64_t time)
{
	bool found = false;

	pthread_mutex_lock(&released_mutex);
	for (size_t i = 0; i < extents->count && !found; i++)
		found = pinion_range_set_latest(&released, extents->items[i].start,
						extents->items[i].end) > time;
	pthread_mutex_unlock(&released_mutex);
	return found;
}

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

struct pinion_mr_pool *
pinion_mr_pool_find(struct pinion_mr_cache *cache, const struct rte_mempool *mp)
{
	struct pinion_mr_pool **found = tfind(&mp, &cache->pools_by_address, compare_pools);

	return found == NULL ? NULL : *found;
}

struct pinion_mr_pool *
pinion_mr_pool_get(struct pinion_mr_cache *cache, struct rte_mempool *mp)
{
	struct pinion_mr_pool *pool = pinion_mr_pool_find(cache, mp);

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

/* Takes a reference to the region that another pool has over the same extent, if one has. */
static struct pinion_mr_region *
share_region(struct pinion_mr_cache *cache, const struct pinion_reg_params *params)
{
	struct pinion_mr_region wanted = {.reg.params = *params};
	struct pinion_mr_region **same =
		tfind(&wanted, &cache->pool_regions_by_range, compare_ranges);

	if (same == NULL)
		return NULL;
	(*same)->holds++;
	return *same;
}

static void
put_region(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	if (pinion_mr_region_lends(region))
		return;
	if (region->planned) {
		pinion_mr_region_abandon(cache, region);
	} else if (--region->holds == 0) {
		tdelete(region, &cache->pool_regions_by_range, compare_ranges);
		pinion_mr_region_retire(cache, region);
	}
}

static void
put_regions(struct pinion_mr_cache *cache, struct pinion_mr_region_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] != NULL)
			put_region(cache, list->items[i]);
	free(list->items);
	*list = (struct pinion_mr_region_list){0};
}

void
pinion_mr_pool_drop_regions(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	put_regions(cache, &pool->cover.regions);
	put_regions(cache, &pool->outdated);
	/* The planned regions belong to the thread that is making them. */
	pool->cancelled = true;
	for (size_t i = 0; i < pool->plan.regions.count; i++) {
		struct pinion_mr_region **region = &pool->plan.regions.items[i];

		if (*region != NULL && (*region)->planned) {
			(*region)->cancelled = true;
		} else if (*region != NULL) {
			put_region(cache, *region);
			*region = NULL;
		}
	}
}

static int
plan_regions(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
	     const struct pinion_extents *extents, bool quiet)
{
	struct pinion_mr_plan plan = {
		.owner = PINION_MR_OWNER_POOL, .name = pool->name, .quiet = quiet};
	struct pinion_mr_region_list *list = &pool->plan.regions;
	int ret = 0;

	list->items = calloc(extents->count, sizeof(list->items[0]));
	if (list->items == NULL)
		return -ENOMEM;
	for (list->count = 0; list->count < extents->count && ret == 0; list->count++) {
		const struct pinion_extent *extent = &extents->items[list->count];

		plan.params =
			pinion_mr_default_params(cache, extent->start, extent->end - extent->start);
		list->items[list->count] = share_region(cache, &plan.params);
		if (list->items[list->count] == NULL)
			ret = pinion_mr_region_plan(cache, &plan, &list->items[list->count]);
	}
	if (ret < 0)
		put_regions(cache, list);
	return ret;
}

int
pinion_mr_pool_plan(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool, uint64_t alive_at,
		    bool quiet)
{
	struct pinion_extents extents = {0};
	int ret;

	pool->cancelled = false;
	pool->plan.chunks = pool->mp->nb_mem_chunks;
	pool->plan.pinned = pinion_mempool_is_pinned(pool->mp);
	ret = pinion_mr_find_lenders(cache, pool->mp, &pool->plan.regions);
	if (ret < 0 || pool->plan.regions.count > 0)
		return ret;
	ret = pinion_mempool_extents(pool->mp, pinion_mr_page_size, &extents);
	if (ret == 0 && extents.count == 0) {
		if (!quiet)
			PINION_LOG(ERR, cache->device->name,
				   "pool %s lists no memory. Populate it, or fill in its mem_list",
				   pool->name);
		ret = -EINVAL;
	}
	if (ret == 0 && pool->plan.pinned && released_since(&extents, alive_at))
		ret = -ESTALE;
	if (ret == 0)
		ret = pinion_mr_check_own_pages(cache, pool->name, &extents, quiet);
	if (ret == 0)
		ret = plan_regions(cache, pool, &extents, quiet);
	free(extents.items);
	return ret;
}

/* Another pool may get a region over the same extent before or while this one is made. */
static int
make_region(struct pinion_mr_cache *cache, struct pinion_mr_region **slot,
	    struct pinion_progress *progress)
{
	struct pinion_mr_region *region = *slot, *same = share_region(cache, &region->reg.params);
	int ret;

	if (same != NULL) {
		pinion_mr_region_abandon(cache, region);
		*slot = same;
		return 0;
	}
	ret = pinion_mr_region_make(cache, region, NULL, progress);
	*slot = ret < 0 ? NULL : share_region(cache, &region->reg.params);
	if (ret < 0)
		return ret;
	if (*slot == NULL && tsearch(region, &cache->pool_regions_by_range, compare_ranges) != NULL)
		*slot = region;
	else
		pinion_mr_region_retire(cache, region);
	return *slot == NULL ? -ENOMEM : 0;
}

/* Sets aside those of the pool's regions that only its running Rx queues still need. */
static int
keep_for_running_queues(struct pinion_mr_pool *pool)
{
	struct pinion_mr_region_list *old = &pool->cover.regions, *kept = &pool->outdated;
	const struct pinion_mr_region_list *fresh = &pool->plan.regions;
	struct pinion_mr_region **items;

	if (pool->running_queues == 0 || old->count == 0)
		return 0;
	items = realloc(kept->items, (kept->count + old->count) * sizeof(items[0]));
	if (items == NULL)
		return -ENOMEM;
	kept->items = items;
	/* Both lists are sorted. */
	for (size_t i = 0, j = 0; i < old->count; i++) {
		while (j + 1 < fresh->count && compare_ranges(fresh->items[j], old->items[i]) < 0)
			j++;
		if (fresh->items[j] == old->items[i])
			continue;
		kept->items[kept->count++] = old->items[i];
		old->items[i] = NULL;
	}
	return 0;
}

int
pinion_mr_pool_carry_out(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	struct pinion_mr_region_list *list = &pool->plan.regions;
	struct pinion_progress progress = {
		.device = cache->device->name, .owner = "pool", .name = pool->name};
	int ret = 0;

	for (size_t i = 0; i < list->count && !pool->cancelled; i++)
		progress.total += list->items[i]->planned ? list->items[i]->reg.params.length : 0;
	for (size_t i = 0; i < list->count && ret == 0 && !pool->cancelled; i++)
		if (list->items[i]->planned)
			ret = make_region(cache, &list->items[i], &progress);
	if (ret == 0)
		ret = pool->cancelled ? -ECANCELED : keep_for_running_queues(pool);
	if (ret == 0) {
		put_regions(cache, &pool->cover.regions);
		pool->cover = pool->plan;
		*list = (struct pinion_mr_region_list){0};
		pinion_verdict_set(&cache->shared->verdicts, pool->mp, PINION_VERDICT_WAIT);
	} else {
		put_regions(cache, list);
	}
	pthread_cond_broadcast(&cache->settled);
	return ret;
}

bool
pinion_mr_pool_is_up_to_date(const struct pinion_mr_pool *pool)
{
	return pool->cover.regions.count > 0 && pool->cover.chunks == pool->mp->nb_mem_chunks &&
	       pool->cover.pinned == pinion_mempool_is_pinned(pool->mp);
}

/* Gives the pool its regions, or new ones if it has changed, for a caller that vouches for it. */
static int
update_regions(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool, bool look_again)
{
	int ret;

	pool->waiters++;
	do {
		while (pinion_mr_pool_is_busy(pool))
			pthread_cond_wait(&cache->settled, &cache->mutex);
		if (pool->mp == NULL) {
			PINION_LOG(ERR, cache->device->name,
				   "pool %s was freed. Set its Rx queues up again, with another",
				   pool->name);
			ret = -EINVAL;
		} else if (!look_again && pinion_mr_pool_is_up_to_date(pool)) {
			ret = 0;
		} else {
			pool->suspect = false;
			ret = pinion_mr_pool_plan(cache, pool, UINT64_MAX, false);
			if (ret == 0)
				ret = pinion_mr_pool_carry_out(cache, pool);
		}
	} while (ret == -ECANCELED);
	pool->waiters--;
	return ret;
}

void
pinion_mr_pool_set_pending(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
			   uint64_t until)
{
	cache->pools_pending += (until != 0) - (pool->pending_until != 0);
	pool->pending_until = until;
}

static unsigned int
count_references(const struct pinion_mr_pool *pool)
{
	return pool->queues + pool->application + pool->cached;
}

void
pinion_mr_pool_tidy(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	if (count_references(pool) > 0 || pool->waiters > 0 || pinion_mr_pool_is_busy(pool))
		return;
	pinion_mr_pool_drop_regions(cache, pool);
	if (pool->pending_until != 0 || pool->retry_at != 0 || pool->suspect)
		return;
	if (pool->mp != NULL)
		tdelete(pool, &cache->pools_by_address, compare_pools);
	TAILQ_REMOVE(&cache->pools, pool, next);
	free(pool);
}

void
pinion_mr_pool_forget(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	if (pool->mp != NULL)
		tdelete(pool, &cache->pools_by_address, compare_pools);
	pool->mp = NULL;
	pool->application = 0;
	pool->cached = pool->suspect = false;
	pool->retry_at = 0;
	pinion_mr_pool_set_pending(cache, pool, 0);
	pinion_mr_pool_drop_regions(cache, pool);
	pinion_mr_pool_tidy(cache, pool);
}

/* Registers a pool that the application names. With a result, the reference is an Rx queue's. */
static int
register_pool(struct pinion_mr_cache *cache, struct rte_mempool *mp, struct pinion_mr_pool **result)
{
	struct pinion_mr_pool *pool;
	int ret;

	pthread_mutex_lock(&cache->mutex);
	pool = pinion_mr_pool_get(cache, mp);
	ret = pool == NULL ? -ENOMEM : update_regions(cache, pool, false);
	if (ret == 0 && result != NULL) {
		pool->queues++;
		*result = pool;
	} else if (ret == 0) {
		pool->application++;
	} else if (pool != NULL) {
		pinion_mr_pool_tidy(cache, pool);
	}
	pinion_mr_unlock(cache);
	return ret;
}

int
pinion_mr_pool_acquire(struct pinion_mr_cache *cache, struct rte_mempool *mp,
		       struct pinion_mr_pool **pool)
{
	return register_pool(cache, mp, pool);
}

void
pinion_mr_pool_hold(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	pthread_mutex_lock(&cache->mutex);
	pool->queues++;
	pinion_mr_unlock(cache);
}

void
pinion_mr_pool_release(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	pthread_mutex_lock(&cache->mutex);
	pool->queues--;
	pinion_mr_pool_tidy(cache, pool);
	pinion_mr_unlock(cache);
}

int
pinion_mr_pool_start(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
		     struct pinion_mr_range **ranges)
{
	const struct pinion_mr_region_list *list = &pool->cover.regions;
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = update_regions(cache, pool, false);
	if (ret == 0) {
		*ranges = calloc(list->count, sizeof(**ranges));
		ret = *ranges == NULL ? -ENOMEM : (int)list->count;
	}
	for (int i = 0; i < ret; i++)
		(*ranges)[i] = pinion_mr_region_range(list->items[i]);
	pool->running_queues += ret > 0;
	pinion_mr_unlock(cache);
	return ret;
}

void
pinion_mr_pool_stop(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	pthread_mutex_lock(&cache->mutex);
	if (--pool->running_queues == 0)
		put_regions(cache, &pool->outdated);
	pinion_mr_unlock(cache);
}

int
pinion_mr_pool_look_again(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool)
{
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = update_regions(cache, pool, true);
	pinion_mr_unlock(cache);
	return ret;
}

int
pinion_mr_pool_register(struct pinion_mr_cache *cache, struct rte_mempool *mp)
{
	return register_pool(cache, mp, NULL);
}

int
pinion_mr_pool_unregister(struct pinion_mr_cache *cache, struct rte_mempool *mp)
{
	struct pinion_mr_pool *pool;
	int ret = -ENOENT;

	pthread_mutex_lock(&cache->mutex);
	pool = pinion_mr_pool_find(cache, mp);
	if (pool != NULL && pool->application > 0) {
		pool->application--;
		pinion_mr_pool_tidy(cache, pool);
		ret = 0;
	}
	pinion_mr_unlock(cache);
	return ret;
}

static void
add_users(const struct pinion_mr_pool *pool, const struct pinion_mr_region_list *list,
	  unsigned int users)
{
	for (size_t i = 0; i < list->count; i++) {
		if (pinion_mr_region_lends(list->items[i]))
			continue;
		list->items[i]->users += users;
		/* A shared region may still bear the name of a pool that is gone. */
		rte_strscpy(list->items[i]->name, pool->name, sizeof(pool->name));
	}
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
		add_users(pool, &pool->cover.regions, count_references(pool));
		add_users(pool, &pool->outdated, pool->running_queues);
	}
}
