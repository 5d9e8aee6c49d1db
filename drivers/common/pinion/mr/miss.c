/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Serves misses on the control thread. It registers the buffer's pool or, failing that, the page
 * of DPDK's heap that the buffer lies on.
 *
 * Invariant: memory is registered only if we will be told before it is freed. Pools, mappings,
 * queues and heap pages all give that notice. An MR over other memory could outlive its pages,
 * and the card would then send stale bytes without any error, so a miss there registers nothing.
 */

#include <sys/mman.h>
#include <sys/uio.h>

#include <rte_cycles.h>
#include <rte_eal_memconfig.h>

#include "mr/mempool.h"
#include "mr/miss.h"
#include "mr/pool.h"
#include "mr/region.h"

/* Smaller pages are registered in pieces of this size, to keep the number of MRs down. */
#define MIN_PIECE ((size_t)RTE_PGSIZE_2M)
#define BACKOFFS_PER_SECOND 10
/* The pause after a failure is at least this many times as long as the attempt was. */
#define BACKOFF_FACTOR 50

/* Returns how long to pause after an attempt that began at this time, and has failed. */
static uint64_t
pause_after(uint64_t began)
{
	uint64_t cost = rte_get_tsc_cycles() - began;

	return RTE_MAX(cost * BACKOFF_FACTOR, rte_get_tsc_hz() / BACKOFFS_PER_SECOND);
}

bool
pinion_mr_is_unreadable(uintptr_t address)
{
	char byte;
	struct iovec to = {&byte, 1}, from = {(void *)address, 1};

	return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

/* Whether there is memory at the address that the processor cannot read, and not just a hole. */
static bool
is_device_memory(uintptr_t address)
{
	void *page = (void *)RTE_ALIGN_FLOOR(address, pinion_base_page_size());

	return pinion_mr_is_unreadable(address) && msync(page, 1, MS_ASYNC) == 0;
}

/* DPDK keeps its own records among the blocks of a heap, so those pages are always readable. */
static bool
is_plain_external(const struct rte_memseg_list *list)
{
	return list != NULL && list->external && !list->heap;
}

static struct pinion_extent
area_of(const struct rte_memseg_list *list)
{
	return (struct pinion_extent){(uintptr_t)list->base_va,
				      (uintptr_t)list->base_va + list->len};
}

void
pinion_mr_forbid_copies(struct pinion_mr_cache *cache, struct pinion_extent range,
			enum pinion_mr_reach reach)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list((const void *)range.start);

	if (is_plain_external(list))
		pinion_no_copy_add(&cache->shared->no_copy, range, area_of(list),
				   PINION_NO_COPY_UNMAPPED);
	else if (reach == PINION_MR_UNREADABLE)
		pinion_no_copy_add(&cache->shared->no_copy, range, range, PINION_NO_COPY_UNMAPPED);
}

static int
add_area(const struct rte_memseg_list *list, void *argument)
{
	struct pinion_extent **next = argument;

	if (is_plain_external(list) && list->len > 0)
		*(*next)++ = area_of(list);
	return 0;
}

/* An empty extent ends the array of areas, unless it is full. */
static bool
has_area(const struct pinion_extent *areas, struct pinion_extent area)
{
	for (size_t i = 0; i < RTE_MAX_MEMSEG_LISTS && areas[i].end != 0; i++)
		if (areas[i].start == area.start && areas[i].end == area.end)
			return true;
	return false;
}

/* EAL raises no event for these areas, and gpudev keeps no list, so we look for changes. */
void
pinion_mr_survey_areas(struct pinion_mr_cache *cache)
{
	struct pinion_extent areas[RTE_MAX_MEMSEG_LISTS] = {0}, *next = areas;

	/* The hotplug lock must not be taken here. A torn reading is put right the next time. */
	rte_memseg_list_walk_thread_unsafe(add_area, &next);
	if (memcmp(areas, cache->areas, sizeof(areas)) == 0)
		return;
	for (size_t i = 0; i < RTE_DIM(areas) && cache->areas[i].end != 0; i++)
		if (!has_area(areas, cache->areas[i]) && !is_device_memory(cache->areas[i].start))
			pinion_no_copy_remove(&cache->shared->no_copy, cache->areas[i],
					      PINION_NO_COPY_UNMAPPED | PINION_NO_COPY_UNREADABLE);
	for (const struct pinion_extent *area = areas; area < next; area++)
		if (!has_area(cache->areas, *area) && pinion_mr_is_unreadable(area->start) &&
		    pinion_mr_is_unreadable(area->start + (area->end - area->start) / 2) &&
		    pinion_mr_is_unreadable(area->end - 1))
			pinion_no_copy_add(&cache->shared->no_copy, *area, *area,
					   PINION_NO_COPY_UNREADABLE);
	memcpy(cache->areas, areas, sizeof(areas));
}

/* Lets bursts copy again from an address that has become ordinary memory. */
static void
review_no_copy(struct pinion_mr_cache *cache, uintptr_t address)
{
	struct pinion_no_copy *set = &cache->shared->no_copy;
	unsigned int reasons = pinion_no_copy_reasons(set, address, 1);

	if (is_plain_external(rte_mem_virt2memseg_list((const void *)address)))
		reasons &= ~PINION_NO_COPY_UNMAPPED;
	if (reasons == 0 || pinion_mr_is_unreadable(address))
		return;
	for (uint32_t i = set->count; i-- > 0;) {
		struct pinion_no_copy_range range = set->ranges[i];

		if ((range.reason & reasons) && range.start <= address && address < range.end)
			pinion_no_copy_remove(set, (struct pinion_extent){range.start, range.end},
					      range.reason);
	}
}

struct attempt {
	struct pinion_mr_cache *cache;
	const struct pinion_mr_miss *miss;
	uint64_t began;
	struct pinion_mr_pool *planned;
};

/* Outside EAL's memory, another process's address means nothing here. */
static bool
is_private(const struct pinion_mr_miss *miss)
{
	return miss->foreign && rte_mem_virt2memseg_list((const void *)miss->address) == NULL;
}

/* Tells the bursts that waiting for the pool's lkey is in vain. */
static void
refuse(struct pinion_mr_cache *cache, const struct pinion_mr_miss *miss)
{
	bool drops = !is_private(miss) && pinion_mr_is_unreadable(miss->address);

	pinion_verdict_set(&cache->shared->verdicts, miss->pool,
			   drops ? PINION_VERDICT_DROP : PINION_VERDICT_COPY);
}

static bool
has_lkey(const struct pinion_mr_cache *cache, uintptr_t address)
{
	return pinion_mr_table_find(&cache->shared->table, address, 1, PINION_MR_UNREADABLE) !=
	       NULL;
}

static void
end_attempt(const struct attempt *attempt, struct pinion_mr_pool *pool, int result)
{
	struct pinion_mr_cache *cache = attempt->cache;

	if (result == 0)
		pool->cached = cache->senders > 0;
	if (result == 0 && has_lkey(cache, attempt->miss->address)) {
		cache->pool_backoff = pool->retry_at = 0;
	} else if (result != -ECANCELED && result != -ESTALE && pool->mp != NULL) {
		uint64_t pause = pause_after(attempt->began);

		/* The pool's own pause is longer, so that other pools get their turn. */
		cache->pool_backoff = rte_get_tsc_cycles() + pause;
		pool->retry_at = cache->pool_backoff + pause;
		refuse(cache, attempt->miss);
	}
	pinion_mr_pool_tidy(cache, pool);
}

static void
plan_pool(struct attempt *attempt, struct rte_mempool *mp)
{
	const struct pinion_mr_miss *miss = attempt->miss;
	struct pinion_mr_cache *cache = attempt->cache;
	struct pinion_mr_pool *pool = pinion_mr_pool_find(cache, mp);
	int ret;

	/* By now another pool, half built, may stand at that address. */
	if (pool != NULL && (miss->time < pool->announced || pinion_mr_pool_is_busy(pool)))
		return;
	if (!pinion_mempool_is_finished(mp) || (pool = pinion_mr_pool_get(cache, mp)) == NULL) {
		if (miss->time > cache->pools_changed)
			refuse(cache, miss);
		return;
	}
	/* A pool that has MRs is looked at again, since the miss shows that they are not enough. */
	pool->suspect = false;
	ret = pinion_mr_pool_plan(cache, pool, miss->time, cache->pool_backoff != 0);
	if (ret == 0)
		attempt->planned = pool;
	else
		end_attempt(attempt, pool, ret);
}

static void
lock_and_plan_pool(struct rte_mempool *mp, void *argument)
{
	struct attempt *attempt = argument;

	pthread_mutex_lock(&attempt->cache->mutex);
	attempt->began = rte_get_tsc_cycles();
	plan_pool(attempt, mp);
	pthread_mutex_unlock(&attempt->cache->mutex);
}

/* Releases the mutex meanwhile. */
static void
register_missed_pool(struct pinion_mr_cache *cache, const struct pinion_mr_miss *miss)
{
	const struct pinion_mr_pool *pool = pinion_mr_pool_find(cache, miss->pool);
	struct attempt attempt = {.cache = cache, .miss = miss};
	bool found = false;

	if (pool != NULL && pool->retry_at != 0 &&
	    rte_get_tsc_cycles() < RTE_MAX(pool->retry_at, cache->pool_backoff)) {
		if (pinion_verdict_get(&cache->shared->verdicts, pool->mp) == PINION_VERDICT_WAIT)
			refuse(cache, miss);
		return;
	}
	if (!is_private(miss)) {
		pthread_mutex_unlock(&cache->mutex);
		found = pinion_mempool_visit(miss->pool, lock_and_plan_pool, &attempt);
		pthread_mutex_lock(&cache->mutex);
	}
	if (attempt.planned != NULL)
		end_attempt(&attempt, attempt.planned,
			    pinion_mr_pool_carry_out(cache, attempt.planned));
	else if (!found && miss->time > cache->pools_changed)
		refuse(cache, miss);
}

/* Finds the piece of a heap to register for an address, if there is one. Needs the hotplug lock. */
static bool
find_heap_piece(const struct pinion_mr_cache *cache, uintptr_t address,
		struct pinion_reg_params *params)
{
	struct rte_memseg_list *list = rte_mem_virt2memseg_list((const void *)address);
	uintptr_t base, piece, start, end;

	/*
	 * External memory can be freed without notice: rte_extmem_unregister() raises no event,
	 * and in legacy memory mode neither does the removal of memory from an external heap.
	 */
	if (list == NULL || (list->external && !(list->heap && cache->sees_freed_pages)))
		return false;
	base = (uintptr_t)list->base_va;
	if (rte_fbarray_is_used(&list->memseg_arr, (address - base) / list->page_sz) != 1)
		return false; /* The page was freed after the burst saw it. */

	piece = RTE_MAX((size_t)list->page_sz, MIN_PIECE);
	start = RTE_MAX(RTE_ALIGN_FLOOR(address, piece), base);
	end = RTE_MIN(RTE_ALIGN_FLOOR(address, piece) + piece, base + list->len);
	/* EAL frees its own hugepages one by one, however small they are. */
	if (!list->external && cache->sees_freed_pages) {
		start = RTE_ALIGN_FLOOR(address, list->page_sz);
		end = start + list->page_sz;
	}
	*params = pinion_mr_default_params(cache, start, end - start);
	return true;
}

/* Releases the mutex meanwhile. */
static void
register_heap_page(struct pinion_mr_cache *cache, uintptr_t address)
{
	struct pinion_mr_plan plan = {.owner = PINION_MR_OWNER_HEAP,
				      .quiet = cache->heap_backoff != 0};
	struct pinion_mr_region *region;
	uint64_t began;
	bool found;
	int ret = -ECANCELED;

	if (rte_get_tsc_cycles() < cache->heap_backoff)
		return;
	/* The hotplug lock keeps the page until there is a plan, which EAL's free event cancels. */
	pthread_mutex_unlock(&cache->mutex);
	rte_mcfg_mem_read_lock();
	found = find_heap_piece(cache, address, &plan.params);
	pthread_mutex_lock(&cache->mutex);
	began = rte_get_tsc_cycles();
	if (found && cache->senders > 0)
		ret = pinion_mr_region_plan(cache, &plan, &region);
	rte_mcfg_mem_read_unlock();

	if (ret == 0)
		ret = pinion_mr_region_make(cache, region, NULL, NULL);
	if (ret != -ECANCELED)
		cache->heap_backoff = ret == 0 ? 0 : rte_get_tsc_cycles() + pause_after(began);
}

void
pinion_mr_serve_miss(struct pinion_mr_cache *cache, const struct pinion_mr_miss *miss)
{
	pthread_mutex_lock(&cache->mutex);
	if (!is_private(miss))
		review_no_copy(cache, miss->address);
	/*
	 * The pool is tried first, because its MRs are destroyed when it is freed. A heap page's MR
	 * stays for as long as EAL keeps the page, which may be until the port stops.
	 */
	if (miss->pool != NULL && !has_lkey(cache, miss->address))
		register_missed_pool(cache, miss);
	if (!is_private(miss) && !has_lkey(cache, miss->address))
		register_heap_page(cache, miss->address);
	pinion_mr_unlock(cache);
}

void
pinion_mr_release_cached(struct pinion_mr_cache *cache)
{
	struct pinion_mr_region *region, *following;
	struct pinion_mr_pool *pool, *next_pool;

	RTE_TAILQ_FOREACH_SAFE(pool, &cache->pools, next, next_pool) {
		pool->cached = false;
		pool->retry_at = 0;
		pinion_mr_pool_set_pending(cache, pool, 0);
		pinion_mr_pool_tidy(cache, pool);
	}
	TAILQ_FOREACH(region, &cache->planned, next)
		region->cancelled |= region->owner == PINION_MR_OWNER_HEAP;
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following)
		if (region->owner == PINION_MR_OWNER_HEAP)
			pinion_mr_region_retire(cache, region);
}
