/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Creates and destroys a cache, and passes DPDK's mempool and memory events on to it.
 *
 * Invariant: an lkey leaves the table before its owner's addresses can be used again. DPDK raises
 * both kinds of event before it frees the memory, and their handlers remove the lkeys at once.
 *
 * Lock order: the list of caches, EAL's tailq lock, a heap's lock, the hotplug lock, and last
 * the cache's mutex. EAL calls us with the middle three held, so nothing under the mutex may
 * touch DPDK's heap, and the cache's records come from libc.
 */

#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>
#include <rte_malloc.h>

#include "device/log.h"
#include "mr/mr.h"

#define CALLBACK_NAME "net_pinion"

/*
 * One mempool callback serves every cache. DPDK does not wait for a running callback when it is
 * unregistered, so a cache that was passed as its argument could be freed while in use.
 */
static LIST_HEAD(, pinion_mr_cache) caches = LIST_HEAD_INITIALIZER(caches);
static pthread_mutex_t caches_mutex = PTHREAD_MUTEX_INITIALIZER;

static void
on_pool_event(enum rte_mempool_event event, struct rte_mempool *mp, void *argument __rte_unused)
{
	struct pinion_mr_cache *cache;

	pthread_mutex_lock(&caches_mutex);
	LIST_FOREACH(cache, &caches, next) {
		if (event == RTE_MEMPOOL_EVENT_READY)
			pinion_mr_on_pool_ready(mp, cache);
		else if (event == RTE_MEMPOOL_EVENT_DESTROY)
			pinion_mr_on_pool_destroyed(cache, mp);
	}
	pthread_mutex_unlock(&caches_mutex);
}

static int
watch_pools(struct pinion_mr_cache *cache)
{
	int ret = 0;

	pthread_mutex_lock(&caches_mutex);
	if (LIST_EMPTY(&caches))
		ret = rte_mempool_event_callback_register(on_pool_event, NULL);
	if (ret == 0)
		LIST_INSERT_HEAD(&caches, cache, next);
	pthread_mutex_unlock(&caches_mutex);
	return ret;
}

static void
unwatch_pools(struct pinion_mr_cache *cache)
{
	pthread_mutex_lock(&caches_mutex);
	LIST_REMOVE(cache, next);
	if (LIST_EMPTY(&caches))
		rte_mempool_event_callback_unregister(on_pool_event, NULL);
	pthread_mutex_unlock(&caches_mutex);
}

/* EAL calls this before it unmaps the pages, with the heap's lock and the hotplug lock held. */
static void
on_memory_event(enum rte_mem_event event, const void *address, size_t length, void *argument)
{
	struct pinion_mr_cache *cache = argument;
	struct pinion_mr_region *region, *following;

	if (event != RTE_MEM_EVENT_FREE)
		return;
	pthread_mutex_lock(&cache->mutex);
	pinion_mr_pools_drop_pages(cache, (uintptr_t)address, length);
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following) {
		if (!pinion_mr_region_overlaps(region, (uintptr_t)address, length))
			continue;
		/*
		 * A Tx queue keeps each mbuf until its WQE completes, so no WQE points into a freed
		 * heap page, and that page's MR needs no grace period.
		 */
		if (region->owner == PINION_MR_OWNER_HEAP)
			pinion_mr_region_destroy(cache, region);
		else if (region->owner == PINION_MR_OWNER_MAP)
			pinion_mr_map_drop(cache, region);
	}
	pinion_mr_destroy_retired(cache);
	pthread_mutex_unlock(&cache->mutex);
}

static int
watch_heap(struct pinion_mr_cache *cache)
{
	cache->sees_freed_pages =
		rte_mem_event_callback_register(CALLBACK_NAME, on_memory_event, cache) == 0;
	/* Legacy memory mode has no events, and never frees a page of its own. */
	return cache->sees_freed_pages || rte_errno == ENOTSUP ? 0 : -rte_errno;
}

static void
free_cache(struct pinion_mr_cache *cache)
{
	if (cache->sees_freed_pages)
		rte_mem_event_callback_unregister(CALLBACK_NAME, cache);
	pthread_mutex_destroy(&cache->mutex);
	rte_free(cache->table);
	free(cache);
}

int
pinion_mr_cache_create(struct pinion_device *device, const struct pinion_mr_config *config,
		       struct pinion_mr_cache **created)
{
	struct pinion_mr_cache *cache = calloc(1, sizeof(*cache));
	int ret;

	if (cache == NULL)
		return -ENOMEM;
	cache->device = device;
	cache->config = *config;
	pthread_mutex_init(&cache->mutex, NULL);
	TAILQ_INIT(&cache->regions);
	TAILQ_INIT(&cache->retired);
	TAILQ_INIT(&cache->pools);
	TAILQ_INIT(&cache->pds);

	cache->table = rte_zmalloc_socket("pinion_keys", sizeof(*cache->table), 0, device->socket);
	if (cache->table == NULL)
		cache->table = rte_zmalloc("pinion_keys", sizeof(*cache->table), 0);
	if (cache->table == NULL) {
		PINION_LOG(ERR, device->name,
			   "DPDK's heap lacks %zu bytes for the key table. Give it more memory",
			   sizeof(*cache->table));
		free_cache(cache);
		return -ENOMEM;
	}
	pinion_mr_table_init(cache->table);

	ret = watch_heap(cache);
	if (ret == 0)
		ret = watch_pools(cache);
	if (ret < 0) {
		PINION_LOG(ERR, device->name, "cannot subscribe to memory events: %s",
			   strerror(-ret));
		free_cache(cache);
		return ret;
	}
	*created = cache;
	return 0;
}

void
pinion_mr_cache_destroy(struct pinion_mr_cache *cache)
{
	struct pinion_mr_region *region, *following;

	unwatch_pools(cache);
	pthread_mutex_lock(&cache->mutex);
	pinion_mr_pools_clear(cache);
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following) {
		if (region->owner == PINION_MR_OWNER_MAP)
			pinion_mr_map_drop(cache, region);
		else
			pinion_mr_region_retire(cache, region);
	}
	pinion_mr_destroy_retired(cache);
	pinion_mr_pds_clear(cache);
	pthread_mutex_unlock(&cache->mutex);
	free_cache(cache);
}

const struct pinion_mr_table *
pinion_mr_cache_table(const struct pinion_mr_cache *cache)
{
	return cache->table;
}

bool
pinion_mr_cache_poll(struct pinion_mr_cache *cache)
{
	bool busy;

	/* A large registration holds the mutex for long, and the caller has queues to serve. */
	if (pthread_mutex_trylock(&cache->mutex) != 0)
		return true;
	busy = cache->pools_pending > 0 || !TAILQ_EMPTY(&cache->retired);
	pinion_mr_pools_poll(cache);
	pinion_mr_destroy_retired(cache);
	pthread_mutex_unlock(&cache->mutex);
	return busy;
}

void
pinion_mr_add_reader(struct pinion_mr_cache *cache, struct pinion_mr_reader *reader)
{
	pthread_mutex_lock(&cache->mutex);
	LIST_INSERT_HEAD(&cache->readers, reader, next);
	pthread_mutex_unlock(&cache->mutex);
}

void
pinion_mr_remove_reader(struct pinion_mr_cache *cache, struct pinion_mr_reader *reader)
{
	pthread_mutex_lock(&cache->mutex);
	LIST_REMOVE(reader, next);
	pinion_mr_destroy_retired(cache);
	pthread_mutex_unlock(&cache->mutex);
}

int
pinion_mr_list(struct pinion_mr_cache *cache, struct pinion_mr_info **infos)
{
	const struct pinion_mr_region *region;
	int count = 0;

	pthread_mutex_lock(&cache->mutex);
	*infos = calloc(cache->config.stats->regions + 1, sizeof(**infos));
	if (*infos != NULL) {
		pinion_mr_pools_count_users(cache);
		TAILQ_FOREACH(region, &cache->regions, next)
			pinion_mr_region_info(region, &(*infos)[count++]);
		TAILQ_FOREACH(region, &cache->retired, next)
			pinion_mr_region_info(region, &(*infos)[count++]);
	}
	pthread_mutex_unlock(&cache->mutex);
	return *infos == NULL ? -ENOMEM : count;
}

int
pinion_mr_add_buffer(struct pinion_mr_cache *cache, const char *name, void *start, size_t length,
		     struct pinion_mr_region **region, rte_be32_t *lkey)
{
	struct pinion_reg_params params = pinion_mr_default_params(cache, (uintptr_t)start, length);
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = pinion_mr_region_create(cache, PINION_MR_OWNER_QUEUE, name, &params, NULL, region);
	if (ret == 0)
		*lkey = pinion_mr_region_range(*region).lkey;
	pthread_mutex_unlock(&cache->mutex);
	return ret;
}

void
pinion_mr_remove_buffer(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	pthread_mutex_lock(&cache->mutex);
	pinion_mr_region_destroy(cache, region);
	pthread_mutex_unlock(&cache->mutex);
}
