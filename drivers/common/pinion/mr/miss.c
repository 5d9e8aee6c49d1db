/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Serves misses on the control thread. It registers the buffer's pool or, failing that, the page
 * of DPDK's heap that the buffer lies on.
 *
 * Invariant: memory is registered only if we will be told before it is freed. Pools, mappings,
 * queues and heap pages all give that notice. An MR over other memory could outlive its pages,
 * and the card would then send stale bytes without any error, so a miss there registers nothing.
 */

#include <rte_cycles.h>
#include <rte_eal_memconfig.h>

#include "mr/mempool.h"
#include "mr/miss.h"
#include "mr/pool.h"
#include "mr/region.h"

/* Smaller pages are registered in pieces of this size, to keep the number of MRs down. */
#define MIN_PIECE ((size_t)RTE_PGSIZE_2M)
#define BACKOFFS_PER_SECOND 10

/*
 * After a failure, misses register nothing for a tenth of a second, and further failures are not
 * logged. Returns false during that pause. Otherwise end_attempt() must follow.
 */
static bool
begin_attempt(struct pinion_mr_cache *cache, uint64_t backoff)
{
	if (rte_get_timer_cycles() < backoff)
		return false;
	cache->quiet = backoff != 0;
	return true;
}

static void
end_attempt(struct pinion_mr_cache *cache, uint64_t *backoff, int result)
{
	cache->quiet = false;
	*backoff =
		result == 0 ? 0 : rte_get_timer_cycles() + rte_get_timer_hz() / BACKOFFS_PER_SECOND;
}

/*
 * A burst copies from a pool that has no lkey, but the processor may be unable to read pinned
 * external buffers. So a pinned pool backs off only after a failure of its own.
 */
static uint64_t
get_pool_backoff(struct pinion_mr_cache *cache, struct rte_mempool *mp)
{
	if (cache->pool_backoff == 0 || !pinion_mempool_is_pinned(mp))
		return cache->pool_backoff;
	for (size_t i = 0; i < RTE_DIM(cache->failed_pools); i++)
		if (cache->failed_pools[i] == mp)
			return cache->pool_backoff;
	return 0;
}

static void
register_missed_pool(struct rte_mempool *mp, void *argument)
{
	const struct pinion_mr_pool_hint *missed = argument;
	struct pinion_mr_cache *cache = missed->cache;
	uint64_t backoff;

	/* By now another pool, half built, may stand at the hinted address. */
	if (mp != missed->hint || mp->populated_size < mp->size || !pinion_mempool_has_buffers(mp))
		return;
	pthread_mutex_lock(&cache->mutex);
	backoff = get_pool_backoff(cache, mp);
	if (begin_attempt(cache, backoff)) {
		int ret = pinion_mr_pool_register_cached(cache, mp);

		end_attempt(cache, &cache->pool_backoff, ret);
		if (ret < 0 && backoff == 0)
			cache->failed_pools[cache->pool_failures++ % RTE_DIM(cache->failed_pools)] =
				mp;
	}
	pthread_mutex_unlock(&cache->mutex);
}

/* Does nothing unless the address is in a heap that we may register. Needs the hotplug lock. */
static void
register_heap_page(struct pinion_mr_cache *cache, uintptr_t address)
{
	struct rte_memseg_list *list = rte_mem_virt2memseg_list((const void *)address);
	struct pinion_mr_region *region;
	struct pinion_reg_params params;
	uintptr_t base, piece, start, end;

	/*
	 * External memory can be freed without notice: rte_extmem_unregister() raises no event,
	 * and in legacy memory mode neither does the removal of memory from an external heap.
	 */
	if (list == NULL || (list->external && !(list->heap && cache->sees_freed_pages)))
		return;
	base = (uintptr_t)list->base_va;
	if (rte_fbarray_is_used(&list->memseg_arr, (address - base) / list->page_sz) != 1)
		return; /* The page was freed after the burst saw it. */

	piece = RTE_MAX((size_t)list->page_sz, MIN_PIECE);
	start = RTE_MAX(RTE_ALIGN_FLOOR(address, piece), base);
	end = RTE_MIN(RTE_ALIGN_FLOOR(address, piece) + piece, base + list->len);
	/* EAL frees its own hugepages one by one, however small they are. */
	if (!list->external && cache->sees_freed_pages) {
		start = RTE_ALIGN_FLOOR(address, list->page_sz);
		end = start + list->page_sz;
	}
	params = pinion_mr_default_params(cache, start, end - start);

	pthread_mutex_lock(&cache->mutex);
	if (begin_attempt(cache, cache->heap_backoff))
		end_attempt(cache, &cache->heap_backoff,
			    pinion_mr_region_create(cache, PINION_MR_OWNER_HEAP, "", &params, NULL,
						    &region));
	pthread_mutex_unlock(&cache->mutex);
}

static bool
has_lkey(struct pinion_mr_cache *cache, uintptr_t address)
{
	return pinion_mr_lookup(cache, address, 1, &(uint32_t){0}) == 0;
}

bool
pinion_mr_serve_miss(struct pinion_mr_cache *cache, uintptr_t address,
		     const struct rte_mempool *hint)
{
	struct pinion_mr_pool_hint missed = {.cache = cache, .hint = hint};

	/*
	 * The pool is tried first, because its MRs are destroyed when it is freed. A heap page's MR
	 * stays for as long as EAL keeps the page, which may be until the port stops.
	 */
	if (hint != NULL && !has_lkey(cache, address))
		pinion_mempool_walk(register_missed_pool, &missed);
	if (has_lkey(cache, address))
		return true;
	/* The hotplug lock keeps EAL from freeing the page before its lkey is in the table. */
	rte_mcfg_mem_read_lock();
	register_heap_page(cache, address);
	rte_mcfg_mem_read_unlock();
	return has_lkey(cache, address);
}

void
pinion_mr_release_heap(struct pinion_mr_cache *cache)
{
	struct pinion_mr_region *region, *following;

	pthread_mutex_lock(&cache->mutex);
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following)
		if (region->owner == PINION_MR_OWNER_HEAP)
			pinion_mr_region_retire(cache, region);
	pinion_mr_destroy_retired(cache);
	pthread_mutex_unlock(&cache->mutex);
}
