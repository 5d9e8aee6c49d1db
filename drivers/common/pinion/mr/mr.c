/* SPDX-License-Identifier: BSD-3-Clause */

/* Creates and destroys a cache, feeds it pool events, and answers questions about it. */

#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>
#include <rte_malloc.h>

#include "device/log.h"
#include "mr/private.h"

/*
 * One subscription serves every cache. DPDK does not wait for a running pool callback when it
 * is unregistered, so a cache as its argument could be freed under it.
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
			pinion_mr_pool_ready(cache, mp);
		else if (event == RTE_MEMPOOL_EVENT_DESTROY)
			pinion_mr_pool_destroyed(cache, mp);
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

static void
free_cache(struct pinion_mr_cache *cache)
{
	pinion_mr_heap_unwatch(cache);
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

	ret = pinion_mr_heap_watch(cache);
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
	pinion_mr_settle(cache);
	pinion_mr_pds_clear(cache);
	pthread_mutex_unlock(&cache->mutex);
	free_cache(cache);
}

const struct pinion_mr_table *
pinion_mr_cache_table(const struct pinion_mr_cache *cache)
{
	return cache->table;
}

void
pinion_mr_cache_poll(struct pinion_mr_cache *cache)
{
	/* The caller has queues to look after, and a large registration takes long. */
	if (pthread_mutex_trylock(&cache->mutex) != 0)
		return;
	pinion_mr_pools_poll(cache);
	pinion_mr_settle(cache);
	pthread_mutex_unlock(&cache->mutex);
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
	pinion_mr_settle(cache);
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
			pinion_mr_describe(region, &(*infos)[count++]);
		TAILQ_FOREACH(region, &cache->retired, next)
			pinion_mr_describe(region, &(*infos)[count++]);
	}
	pthread_mutex_unlock(&cache->mutex);
	return *infos == NULL ? -ENOMEM : count;
}

int
pinion_mr_lookup(struct pinion_mr_cache *cache, uintptr_t start, size_t length, uint32_t *lkey)
{
	const struct pinion_mr_range *window;

	if (start + length <= start)
		return -EINVAL;
	pthread_mutex_lock(&cache->mutex);
	window = pinion_mr_table_lookup(cache->table, start, length);
	if (window != NULL)
		*lkey = rte_be_to_cpu_32(window->lkey);
	pthread_mutex_unlock(&cache->mutex);
	return window == NULL ? -ENOENT : 0;
}

int
pinion_mr_add_buffer(struct pinion_mr_cache *cache, const char *name, void *start, size_t length,
		     struct pinion_mr_region **region, rte_be32_t *key)
{
	struct pinion_reg_params params = pinion_mr_default_params(cache, (uintptr_t)start, length);
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = pinion_mr_region_create(cache, PINION_MR_OWNER_QUEUE, name, &params, NULL, region);
	if (ret == 0)
		*key = pinion_mr_range(*region).lkey;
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
