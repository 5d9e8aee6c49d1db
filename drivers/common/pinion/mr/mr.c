/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Creates and destroys a cache, and passes DPDK's mempool and memory events on to it.
 *
 * Invariant: an lkey leaves the table before its owner's addresses can be used again. DPDK raises
 * both kinds of event before it frees the memory, and their handlers remove the lkeys at once.
 *
 * Lock order: EAL's tailq lock, a heap's lock, the hotplug lock, and last either the list of caches
 * or a cache's mutex. EAL calls us with the first three held, so nothing under the last two may
 * touch DPDK's heap, and the cache's records come from libc. We hold none across a registration.
 */

#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_malloc.h>

#include "device/log.h"
#include "mr/application/pools.h"
#include "mr/mr.h"

#define CALLBACK_NAME "net_pinion"

/*
 * One mempool callback serves every cache. DPDK does not wait for a running callback when it is
 * unregistered, so a cache that was passed as its argument could be freed while in use.
 */
static LIST_HEAD(, pinion_mr_cache) caches = LIST_HEAD_INITIALIZER(caches);
static pthread_mutex_t caches_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t visit_ended = PTHREAD_COND_INITIALIZER;
/* This is held around changes to the list, and may be held while EAL's tailq lock is taken. */
static pthread_mutex_t subscription_mutex = PTHREAD_MUTEX_INITIALIZER;

/* A visit may register a pool, so a count keeps its cache in the list, and not the list's mutex. */
static void
for_each_cache(void (*visit)(struct pinion_mr_cache *cache, void *argument), void *argument)
{
	struct pinion_mr_cache *cache;

	pthread_mutex_lock(&caches_mutex);
	LIST_FOREACH(cache, &caches, next) {
		if (cache->closing)
			continue;
		cache->visitors++;
		pthread_mutex_unlock(&caches_mutex);
		visit(cache, argument);
		pthread_mutex_lock(&caches_mutex);
		cache->visitors--;
		pthread_cond_broadcast(&visit_ended);
	}
	pthread_mutex_unlock(&caches_mutex);
}

static void
on_pool_event(enum rte_mempool_event event, struct rte_mempool *mp, void *argument __rte_unused)
{
	if (event == RTE_MEMPOOL_EVENT_READY)
		for_each_cache(pinion_mr_on_pool_ready, mp);
	else if (event == RTE_MEMPOOL_EVENT_DESTROY)
		for_each_cache(pinion_mr_on_pool_destroyed, mp);
}

static int
watch_pools(struct pinion_mr_cache *cache)
{
	int ret = 0;

	pthread_mutex_lock(&subscription_mutex);
	if (LIST_EMPTY(&caches))
		ret = rte_mempool_event_callback_register(on_pool_event, NULL);
	pthread_mutex_lock(&caches_mutex);
	if (ret == 0)
		LIST_INSERT_HEAD(&caches, cache, next);
	pthread_mutex_unlock(&caches_mutex);
	pthread_mutex_unlock(&subscription_mutex);
	return ret;
}

static void
unwatch_pools(struct pinion_mr_cache *cache)
{
	/* A visitor may be registering a pool, and other cards must not wait for that. */
	pthread_mutex_lock(&caches_mutex);
	cache->closing = true;
	while (cache->visitors > 0)
		pthread_cond_wait(&visit_ended, &caches_mutex);
	pthread_mutex_unlock(&caches_mutex);

	pthread_mutex_lock(&subscription_mutex);
	pthread_mutex_lock(&caches_mutex);
	LIST_REMOVE(cache, next);
	pthread_mutex_unlock(&caches_mutex);
	if (LIST_EMPTY(&caches))
		rte_mempool_event_callback_unregister(on_pool_event, NULL);
	pthread_mutex_unlock(&subscription_mutex);
}

/* EAL calls this before it unmaps the pages, with the heap's spinlock and the hotplug lock held. */
static void
on_memory_event(enum rte_mem_event event, const void *address, size_t length, void *argument)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list(address);
	struct pinion_mr_cache *cache = argument;
	struct pinion_mr_region *region, *following;
	uintptr_t start = (uintptr_t)address;

	if (event != RTE_MEM_EVENT_FREE)
		return;
	/* Whatever comes to the addresses of an external heap may go again without an event. */
	if (list != NULL && list->external)
		pinion_mr_note_released(start, start + length);
	pthread_mutex_lock(&cache->mutex);
	pinion_mr_pools_drop_pages(cache, start, length);
	pinion_mr_revoke_range(cache, start, length);
	TAILQ_FOREACH(region, &cache->planned, next)
		region->cancelled |= pinion_mr_region_overlaps(region, start, length);
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following) {
		if (!pinion_mr_region_overlaps(region, start, length))
			continue;
		/*
		 * A Tx queue keeps each mbuf until its WQE completes, so no WQE points into a freed
		 * heap page, and that page's MR needs no grace period.
		 */
		if (region->owner == PINION_MR_OWNER_HEAP) {
			region->unused = true;
			pinion_mr_region_retire(cache, region);
		} else if (region->owner == PINION_MR_OWNER_MAP) {
			pinion_mr_map_lose(cache, region);
		}
	}
	pinion_mr_destroy_retired(cache, PINION_MR_AT_ONCE);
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
	pthread_cond_destroy(&cache->settled);
	pinion_range_set_remove(&cache->freed_maps, 0, UINTPTR_MAX);
	rte_free(cache->shared);
	free(cache);
}

/* A card must not copy from an unreadable range that only other cards have mapped. */
static void
forbid_unless_mapped(struct pinion_mr_cache *cache, void *argument)
{
	const struct pinion_extent *range = argument;

	pthread_mutex_lock(&cache->mutex);
	if (pinion_mr_find_map(cache, range->start, range->end) == NULL)
		pinion_mr_forbid_copies(cache, *range, PINION_MR_UNREADABLE);
	pthread_mutex_unlock(&cache->mutex);
}

static void
add_unreadable_ranges(struct pinion_mr_cache *cache, void *extents)
{
	const struct pinion_mr_region *region;

	pthread_mutex_lock(&cache->mutex);
	TAILQ_FOREACH(region, &cache->regions, next)
		if (region->reach == PINION_MR_UNREADABLE)
			pinion_extents_add(extents, region->reg.params.start,
					   region->reg.params.length, 1);
	pthread_mutex_unlock(&cache->mutex);
}

static void
learn_unreadable_ranges(struct pinion_mr_cache *cache)
{
	struct pinion_extents extents = {0};

	for_each_cache(add_unreadable_ranges, &extents);
	for (size_t i = 0; i < extents.count; i++)
		forbid_unless_mapped(cache, &extents.items[i]);
	free(extents.items);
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
	pthread_cond_init(&cache->settled, NULL);
	TAILQ_INIT(&cache->planned);
	TAILQ_INIT(&cache->regions);
	TAILQ_INIT(&cache->retired);
	TAILQ_INIT(&cache->pools);
	TAILQ_INIT(&cache->pds);

	cache->shared =
		rte_zmalloc_socket("pinion_keys", sizeof(*cache->shared), 0, device->socket);
	if (cache->shared == NULL)
		cache->shared = rte_zmalloc("pinion_keys", sizeof(*cache->shared), 0);
	if (cache->shared == NULL) {
		PINION_LOG(ERR, device->name,
			   "DPDK's heap lacks %zu bytes for the key table. Give it more memory",
			   sizeof(*cache->shared));
		free_cache(cache);
		return -ENOMEM;
	}
	pinion_mr_table_init(&cache->shared->table);
	cache->shared->patience = rte_get_tsc_hz() * PINION_MR_PATIENCE_MS / MS_PER_S;

	ret = watch_heap(cache);
	if (ret == 0)
		ret = watch_pools(cache);
	if (ret < 0) {
		PINION_LOG(ERR, device->name, "cannot subscribe to memory events: %s",
			   strerror(-ret));
		free_cache(cache);
		return ret;
	}
	learn_unreadable_ranges(cache);
	*created = cache;
	return 0;
}

void
pinion_mr_cache_destroy(struct pinion_mr_cache *cache)
{
	struct pinion_mr_region *region, *following;
	struct pinion_mr_pool *pool, *next_pool;

	unwatch_pools(cache);
	pthread_mutex_lock(&cache->mutex);
	RTE_TAILQ_FOREACH_SAFE(pool, &cache->pools, next, next_pool)
		pinion_mr_pool_forget(cache, pool);
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following) {
		if (region->owner != PINION_MR_OWNER_MAP) {
			pinion_mr_region_retire(cache, region);
			continue;
		}
		pinion_mr_note_released(region->reg.params.start, pinion_mr_region_end(region));
		pinion_mr_map_drop(cache, region);
	}
	pinion_mr_destroy_retired(cache, PINION_MR_OVERDUE_TOO);
	pinion_mr_pds_clear(cache);
	pthread_mutex_unlock(&cache->mutex);
	free_cache(cache);
}

const struct pinion_mr_table *
pinion_mr_cache_table(const struct pinion_mr_cache *cache)
{
	return &cache->shared->table;
}

bool
pinion_mr_cache_poll(struct pinion_mr_cache *cache)
{
	bool busy;

	pthread_mutex_lock(&cache->mutex);
	busy = cache->pools_pending > 0 || !TAILQ_EMPTY(&cache->retired);
	pinion_mr_survey_areas(cache);
	pinion_mr_poll_pending_pools(cache);
	pinion_mr_destroy_retired(cache, PINION_MR_OVERDUE_TOO);
	pthread_mutex_unlock(&cache->mutex);
	return busy;
}

void
pinion_mr_add_sender(struct pinion_mr_cache *cache, bool ahead)
{
	pthread_mutex_lock(&cache->mutex);
	cache->senders++;
	cache->ahead |= ahead;
	pinion_mr_survey_areas(cache);
	pthread_mutex_unlock(&cache->mutex);
	if (ahead)
		pinion_mr_register_all_pools(cache);
}

void
pinion_mr_remove_sender(struct pinion_mr_cache *cache)
{
	pthread_mutex_lock(&cache->mutex);
	if (--cache->senders == 0) {
		cache->ahead = false;
		pinion_mr_release_cached(cache);
	}
	pinion_mr_unlock(cache);
}

void
pinion_mr_add_reader(struct pinion_mr_cache *cache, struct pinion_mr_reader *reader)
{
	pthread_mutex_lock(&cache->mutex);
	reader->awaited = 0;
	LIST_INSERT_HEAD(&cache->readers, reader, next);
	/* What was lacking for a pool may be there now. */
	pinion_verdicts_clear(&cache->shared->verdicts);
	pthread_mutex_unlock(&cache->mutex);
}

void
pinion_mr_remove_reader(struct pinion_mr_cache *cache, struct pinion_mr_reader *reader)
{
	pthread_mutex_lock(&cache->mutex);
	LIST_REMOVE(reader, next);
	pinion_mr_destroy_retired(cache, PINION_MR_OVERDUE_TOO);
	pthread_mutex_unlock(&cache->mutex);
}

static void
let_go_of_pinned_pools(struct pinion_mr_cache *cache, void *argument)
{
	const struct pinion_extent *range = argument;

	pthread_mutex_lock(&cache->mutex);
	pinion_mr_pools_let_go(cache, range->start, range->end - range->start, false);
	pinion_mr_unlock(cache);
}

int
pinion_mr_map_dmabuf(struct pinion_mr_cache *cache, uintptr_t start, size_t length, int fd,
		     uint64_t offset)
{
	int ret = pinion_mr_map_add_dmabuf(cache, start, length, fd, offset);

	if (ret == 0)
		for_each_cache(forbid_unless_mapped,
			       &(struct pinion_extent){start, start + length});
	return ret;
}

int
pinion_mr_attach(struct pinion_mr_cache *cache, const struct ibv_mr *mr, uintptr_t start,
		 uint32_t access)
{
	enum pinion_mr_reach reach;
	int ret = pinion_mr_map_add_given(cache, mr, start, access, &reach);

	if (ret == 0 && reach == PINION_MR_UNREADABLE)
		for_each_cache(forbid_unless_mapped,
			       &(struct pinion_extent){start, start + mr->length});
	return ret;
}

static bool
is_still_named(struct pinion_mr_cache *cache, uintptr_t start)
{
	const struct pinion_mr_region *region;

	pinion_mr_destroy_retired(cache, PINION_MR_PATIENT);
	pinion_mr_destroy_retired(cache, PINION_MR_OVERDUE_TOO);
	TAILQ_FOREACH(region, &cache->retired, next)
		if (region->source == PINION_MR_SOURCE_APPLICATION &&
		    region->reg.params.start == start)
			return true;
	return false;
}

int
pinion_mr_unmap(struct pinion_mr_cache *cache, uintptr_t start, size_t length,
		enum pinion_mr_source source)
{
	bool named = false;
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = pinion_mr_map_remove(cache, start, length, source);
	if (ret >= 0 && source == PINION_MR_SOURCE_APPLICATION)
		named = is_still_named(cache, start);
	/* The application will call again, and must not be told that nothing is mapped. */
	if (named)
		pinion_range_set_add(&cache->freed_maps, start, start + length,
				     rte_get_tsc_cycles());
	pinion_mr_unlock(cache);
	/* Other cards register pinned pools ahead of use too, without the application's knowledge.
	 */
	if (ret > 0)
		for_each_cache(let_go_of_pinned_pools,
			       &(struct pinion_extent){start, start + length});
	return named ? -EINPROGRESS : RTE_MIN(ret, 0);
}

static bool
serves(const struct pinion_mr_region *region, uintptr_t start, size_t length, uint32_t access)
{
	return region != NULL && start >= region->reg.params.start &&
	       start + length <= pinion_mr_region_end(region) &&
	       (access & ~region->reg.params.access) == 0;
}

int
pinion_mr_query(struct pinion_mr_cache *cache, uintptr_t start, size_t length, uint32_t access,
		struct pinion_mr_info *info)
{
	const struct pinion_mr_region *region;

	if (start + length <= start)
		return -EINVAL;
	pthread_mutex_lock(&cache->mutex);
	region = pinion_mr_find_map(cache, start, start + 1);
	if (!serves(region, start, length, access)) {
		pinion_mr_pools_count_users(cache);
		TAILQ_FOREACH(region, &cache->regions, next)
			if (serves(region, start, length, access))
				break;
	}
	if (region != NULL)
		pinion_mr_region_info(region, info);
	pthread_mutex_unlock(&cache->mutex);
	return region == NULL ? -ENOENT : 0;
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
	struct pinion_mr_plan plan = {
		.owner = PINION_MR_OWNER_QUEUE,
		.name = name,
		.params = pinion_mr_default_params(cache, (uintptr_t)start, length),
	};
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = pinion_mr_region_create(cache, &plan, NULL, region);
	if (ret == 0)
		*lkey = pinion_mr_region_range(*region).lkey;
	pinion_mr_unlock(cache);
	return ret;
}

void
pinion_mr_remove_buffer(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	pthread_mutex_lock(&cache->mutex);
	region->unused = true;
	pinion_mr_region_retire(cache, region);
	pinion_mr_unlock(cache);
}
