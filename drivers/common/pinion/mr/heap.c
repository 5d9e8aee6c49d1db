/* SPDX-License-Identifier: BSD-3-Clause */

/* Regions over DPDK's heaps: made after a burst missed them, ended when EAL frees the pages. */

#include <rte_cycles.h>
#include <rte_eal_memconfig.h>
#include <rte_errno.h>

#include "mr/private.h"

#define CALLBACK_NAME "net_pinion"
/* Smaller pages are registered in pieces of this size, to keep the number of keys down. */
#define MIN_PIECE ((size_t)RTE_PGSIZE_2M)
#define BACKOFFS_PER_SECOND 10

/* EAL calls this before it unmaps the pages, with the heap's lock and the hotplug lock held. */
static void
on_memory_event(enum rte_mem_event event, const void *address, size_t length, void *argument)
{
	struct pinion_mr_cache *cache = argument;
	struct pinion_mr_region *region, *following;

	if (event != RTE_MEM_EVENT_FREE)
		return;
	pthread_mutex_lock(&cache->mutex);
	pinion_mr_pools_lose_pages(cache, (uintptr_t)address, length);
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following) {
		if (!pinion_mr_overlaps(region, (uintptr_t)address, length))
			continue;
		/* A queue keeps each buffer until it is sent, so none is on a free page. */
		if (region->owner == PINION_MR_OWNER_HEAP)
			pinion_mr_region_destroy(cache, region);
		else if (region->owner == PINION_MR_OWNER_MAP)
			pinion_mr_map_drop(cache, region);
	}
	pinion_mr_settle(cache);
	pthread_mutex_unlock(&cache->mutex);
}

int
pinion_mr_heap_watch(struct pinion_mr_cache *cache)
{
	cache->sees_freed_pages =
		rte_mem_event_callback_register(CALLBACK_NAME, on_memory_event, cache) == 0;
	/* Legacy memory mode has no events, and never frees a page of its own. */
	return cache->sees_freed_pages || rte_errno == ENOTSUP ? 0 : -rte_errno;
}

void
pinion_mr_heap_unwatch(struct pinion_mr_cache *cache)
{
	if (cache->sees_freed_pages)
		rte_mem_event_callback_unregister(CALLBACK_NAME, cache);
}

bool
pinion_mr_miss_begin(struct pinion_mr_cache *cache, uint64_t backoff)
{
	if (rte_get_timer_cycles() < backoff)
		return false;
	cache->quiet = backoff != 0;
	return true;
}

void
pinion_mr_miss_end(struct pinion_mr_cache *cache, uint64_t *backoff, int result)
{
	cache->quiet = false;
	*backoff =
		result == 0 ? 0 : rte_get_timer_cycles() + rte_get_timer_hz() / BACKOFFS_PER_SECOND;
}

/* Does nothing unless the address is in a heap that we may register. Needs the hotplug lock. */
static void
serve_from_heap(struct pinion_mr_cache *cache, uintptr_t address)
{
	struct rte_memseg_list *list = rte_mem_virt2memseg_list((const void *)address);
	struct pinion_mr_region *region;
	struct pinion_reg_params params;
	uintptr_t base, piece, start, end;

	/* rte_extmem_unregister() raises no event, and in legacy mode nothing does. */
	if (list == NULL || (list->external && !(list->heap && cache->sees_freed_pages)))
		return;
	base = (uintptr_t)list->base_va;
	if (rte_fbarray_is_used(&list->memseg_arr, (address - base) / list->page_sz) != 1)
		return; /* freed since the burst saw it */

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
	if (pinion_mr_miss_begin(cache, cache->heap_backoff))
		pinion_mr_miss_end(cache, &cache->heap_backoff,
				   pinion_mr_region_create(cache, PINION_MR_OWNER_HEAP, "", &params,
							   NULL, &region));
	pthread_mutex_unlock(&cache->mutex);
}

static bool
has_key(struct pinion_mr_cache *cache, uintptr_t address)
{
	uint32_t key;

	return pinion_mr_lookup(cache, address, 1, &key) == 0;
}

bool
pinion_mr_serve_miss(struct pinion_mr_cache *cache, uintptr_t address,
		     const struct rte_mempool *hint)
{
	/* The pool comes first: its keys end with it, and those of a page may never. */
	if (hint != NULL && !has_key(cache, address))
		pinion_mr_pool_missed(cache, hint);
	if (has_key(cache, address))
		return true;
	/* Held until the key is in the table, so that the page's end cannot pass unseen. */
	rte_mcfg_mem_read_lock();
	serve_from_heap(cache, address);
	rte_mcfg_mem_read_unlock();
	return has_key(cache, address);
}

void
pinion_mr_release_heap(struct pinion_mr_cache *cache)
{
	struct pinion_mr_region *region, *following;

	pthread_mutex_lock(&cache->mutex);
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following)
		if (region->owner == PINION_MR_OWNER_HEAP)
			pinion_mr_region_retire(cache, region);
	pinion_mr_settle(cache);
	pthread_mutex_unlock(&cache->mutex);
}
