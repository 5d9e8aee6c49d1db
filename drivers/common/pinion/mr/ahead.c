/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Registers packet pools before they are used. A failure here only costs speed, as such a pool's
 * packets are treated as misses. So whenever there is doubt about a pool's buffers, it is left to
 * a miss, which proves that the pool is finished and that its memory is there.
 */

#include <stdlib.h>

#include <rte_cycles.h>

#include "mr/ahead.h"
#include "mr/application/grant.h"
#include "mr/mempool.h"
#include "mr/pool.h"
#include "mr/region.h"

/* How long a pinned pool may take to get its buffers before we leave it to a miss. */
#define PENDING_SECONDS 10

/* A pool is planned while it cannot be freed, and registered once EAL's tailq lock is released. */
struct attempt {
	struct pinion_mr_cache *cache;
	struct pinion_mr_pool *planned;
};

static void
plan_ahead(struct attempt *attempt, struct rte_mempool *mp)
{
	struct pinion_mr_cache *cache = attempt->cache;
	struct pinion_mr_pool *pool;

	/* A pool that is still being populated will raise its own event when it is ready. */
	if (!cache->ahead || mp->populated_size < mp->size || STAILQ_EMPTY(&mp->mem_list) ||
	    !pinion_mempool_holds_packets(mp))
		return;
	pool = pinion_mr_pool_get(cache, mp);
	if (pool == NULL || pool->suspect || pinion_mr_pool_is_busy(pool))
		return;
	if (!pinion_mempool_has_buffers(mp))
		pinion_mr_pool_set_pending(
			cache, pool, rte_get_tsc_cycles() + PENDING_SECONDS * rte_get_tsc_hz());
	else if (pinion_mr_pool_is_up_to_date(pool))
		pool->cached = true;
	else if (pinion_mr_pool_plan(cache, pool, pool->announced, false) == 0)
		attempt->planned = pool;
	pinion_mr_pool_tidy(cache, pool);
}

static void
finish_and_unlock(const struct attempt *attempt)
{
	struct pinion_mr_cache *cache = attempt->cache;

	if (attempt->planned != NULL) {
		if (pinion_mr_pool_carry_out(cache, attempt->planned) == 0)
			attempt->planned->cached = cache->senders > 0;
		pinion_mr_pool_tidy(cache, attempt->planned);
	}
	pinion_mr_unlock(cache);
}

static void
lock_and_plan(struct rte_mempool *mp, void *argument)
{
	struct attempt *attempt = argument;

	pthread_mutex_lock(&attempt->cache->mutex);
	plan_ahead(attempt, mp);
	pthread_mutex_unlock(&attempt->cache->mutex);
}

static void
register_if_alive(struct pinion_mr_cache *cache, const struct rte_mempool *hint,
		  void (*plan)(struct rte_mempool *mp, void *argument))
{
	struct attempt attempt = {.cache = cache};

	pinion_mempool_visit(hint, plan, &attempt);
	pthread_mutex_lock(&cache->mutex);
	finish_and_unlock(&attempt);
}

/* What was known of an earlier pool at this address says nothing about the next one. */
static void
note_change(struct pinion_mr_cache *cache, const struct rte_mempool *mp)
{
	cache->pools_changed = rte_get_tsc_cycles();
	pinion_verdict_set(&cache->shared->verdicts, mp, PINION_VERDICT_WAIT);
}

void
pinion_mr_on_pool_ready(struct pinion_mr_cache *cache, void *mp)
{
	struct attempt attempt = {.cache = cache};
	struct pinion_mr_pool *pool;

	pthread_mutex_lock(&cache->mutex);
	note_change(cache, mp);
	/*
	 * DPDK raises this event before it sets the mbufs up. If they seem to have buffers, their
	 * memory was never cleared, and nothing in it will tell when the pool is finished.
	 */
	pool = pinion_mempool_is_pinned(mp) ? pinion_mr_pool_get(cache, mp) : NULL;
	if (pool != NULL) {
		pool->announced = cache->pools_changed;
		pool->suspect = pinion_mempool_has_buffers(mp);
		/* A port that was starting may have been taken in by them already. */
		if (pool->queues + pool->application == 0)
			pinion_mr_pool_drop_regions(cache, pool);
	}
	plan_ahead(&attempt, mp);
	pool = pinion_mr_pool_find(cache, mp);
	if (pool != NULL)
		pinion_mr_pool_tidy(cache, pool);
	finish_and_unlock(&attempt);
}

void
pinion_mr_on_pool_destroyed(struct pinion_mr_cache *cache, void *mp)
{
	struct pinion_mr_pool *pool;

	pthread_mutex_lock(&cache->mutex);
	note_change(cache, mp);
	pinion_mr_revoke_pool(cache, mp);
	pool = pinion_mr_pool_find(cache, mp);
	if (pool != NULL)
		pinion_mr_pool_forget(cache, pool);
	pinion_mr_unlock(cache);
}

struct hints {
	const struct rte_mempool **items;
	size_t count;
};

static void
add_hint(struct rte_mempool *mp, void *argument)
{
	struct hints *hints = argument;
	const struct rte_mempool **items =
		realloc(hints->items, (hints->count + 1) * sizeof(items[0]));

	if (items == NULL)
		return;
	items[hints->count++] = mp;
	hints->items = items;
}

static void
register_each(struct pinion_mr_cache *cache, struct hints *hints,
	      void (*plan)(struct rte_mempool *mp, void *argument))
{
	for (size_t i = 0; i < hints->count; i++)
		register_if_alive(cache, hints->items[i], plan);
	free(hints->items);
}

void
pinion_mr_register_all_pools(struct pinion_mr_cache *cache)
{
	struct hints hints = {0};

	pinion_mempool_walk(add_hint, &hints);
	register_each(cache, &hints, lock_and_plan);
}

/* The record stays pending until it is planned, since it holds the time of the announcement. */
static void
plan_pending(struct rte_mempool *mp, void *argument)
{
	struct attempt *attempt = argument;
	struct pinion_mr_cache *cache = attempt->cache;
	struct pinion_mr_pool *pool;

	pthread_mutex_lock(&cache->mutex);
	pool = pinion_mr_pool_find(cache, mp);
	if (pool != NULL && pool->pending_until != 0 && pinion_mempool_has_buffers(mp)) {
		plan_ahead(attempt, mp);
		pinion_mr_pool_set_pending(cache, pool, 0);
		pinion_mr_pool_tidy(cache, pool);
	}
	pthread_mutex_unlock(&cache->mutex);
}

void
pinion_mr_poll_pending_pools(struct pinion_mr_cache *cache)
{
	struct pinion_mr_pool *pool, *following;
	struct hints hints = {0};

	if (cache->pools_pending == 0)
		return;
	RTE_TAILQ_FOREACH_SAFE(pool, &cache->pools, next, following) {
		if (pool->pending_until > rte_get_tsc_cycles()) {
			add_hint(pool->mp, &hints);
		} else if (pool->pending_until != 0) {
			pinion_mr_pool_set_pending(cache, pool, 0);
			pinion_mr_pool_tidy(cache, pool);
		}
	}
	pthread_mutex_unlock(&cache->mutex);
	register_each(cache, &hints, plan_pending);
	pthread_mutex_lock(&cache->mutex);
}

static void
plan_if_shared(struct rte_mempool *mp, void *argument)
{
	struct attempt *attempt = argument;

	pthread_mutex_lock(&attempt->cache->mutex);
	note_change(attempt->cache, mp);
	/* Pinned buffers may be private to the secondary, so such a pool waits for a miss. */
	if (pinion_mempool_is_shared(mp) && !pinion_mempool_is_pinned(mp))
		plan_ahead(attempt, mp);
	pthread_mutex_unlock(&attempt->cache->mutex);
}

struct freed_pool {
	struct pinion_mr_cache *cache;
	bool used_by_rx;
};

static void
check_used_by_rx(struct rte_mempool *mp, void *argument)
{
	struct freed_pool *freed = argument;
	const struct pinion_mr_pool *pool;

	pthread_mutex_lock(&freed->cache->mutex);
	pool = pinion_mr_pool_find(freed->cache, mp);
	freed->used_by_rx = pool != NULL && pool->queues > 0;
	pthread_mutex_unlock(&freed->cache->mutex);
}

void
pinion_mr_report_pool(struct pinion_mr_cache *cache, const struct rte_mempool *hint, bool made)
{
	struct freed_pool freed = {.cache = cache};

	if (made) {
		register_if_alive(cache, hint, plan_if_shared);
		return;
	}
	/*
	 * While the secondary's message was under way, an Rx queue may have been set up with a new
	 * pool at the freed one's address. That pool must keep its MRs.
	 */
	pinion_mempool_visit(hint, check_used_by_rx, &freed);
	if (!freed.used_by_rx)
		pinion_mr_on_pool_destroyed(cache, (void *)(uintptr_t)hint);
}
