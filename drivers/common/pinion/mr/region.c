/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The life of one MR: it is planned within the limits, made by the back end, added to the lkey
 * table, retired from the table, and destroyed. The back end may take minutes, so it runs without
 * the mutex, and whoever frees the memory meanwhile cancels the plan instead of waiting.
 *
 * Invariants:
 * 1. An MR in the table is in the queues' PD, and never changes while there are readers.
 * 2. An MR is destroyed only once no burst can still have its lkey, and no uncompleted WQE
 *    carries it. So MRs may overlap, and a burst may take whichever lkey it finds first.
 */

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_pause.h>
#include <rte_string_fns.h>

#include "device/cpu.h"
#include "device/log.h"
#include "device/trace/points.h"
#include "mr/epoch.h"
#include "mr/messages.h"
#include "mr/region.h"

/* A burst ends, and a card completes its WQEs, in microseconds, unless one of them is stalled. */
#define BURST_SPINS 200
#define BURST_NAPS 5000
#define WQE_NAPS 500
#define NAP_US 100

size_t
pinion_mr_page_size(uintptr_t address)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list((const void *)address);

	return RTE_MAX(list == NULL ? 0 : (size_t)list->page_sz, pinion_base_page_size());
}

struct pinion_reg_params
pinion_mr_default_params(const struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	return (struct pinion_reg_params){
		.start = start,
		.length = length,
		.page_size = pinion_mr_page_size(start),
		.access = IBV_ACCESS_LOCAL_WRITE,
		.pd = cache->device->pd,
	};
}

int
pinion_mr_compare_maps(const void *left, const void *right)
{
	const struct pinion_mr_region *a = left, *b = right;

	return (a->reg.params.start >= pinion_mr_region_end(b)) -
	       (pinion_mr_region_end(a) <= b->reg.params.start);
}

struct pinion_mr_region *
pinion_mr_find_map(struct pinion_mr_cache *cache, uintptr_t start, uintptr_t end)
{
	struct pinion_mr_region range = {.reg.params = {.start = start, .length = end - start}};
	struct pinion_mr_region **found;

	if (start >= end)
		return NULL;
	found = tfind(&range, &cache->maps_by_range, pinion_mr_compare_maps);
	return found == NULL ? NULL : *found;
}

/* A search finds the mapping nearest to the tree's root, so this recurses by the tree's depth. */
struct pinion_mr_region * /* NOLINTNEXTLINE(misc-no-recursion) */
pinion_mr_find_dmabuf(struct pinion_mr_cache *cache, uintptr_t start, uintptr_t end)
{
	struct pinion_mr_region *map =
		cache->lenders > 0 ? pinion_mr_find_map(cache, start, end) : NULL;

	if (map == NULL || map->source == PINION_MR_SOURCE_DMABUF)
		return map;
	return pinion_mr_find_dmabuf(cache, start, map->reg.params.start) ?:
		       pinion_mr_find_dmabuf(cache, pinion_mr_region_end(map), end);
}

struct pinion_mr_range
pinion_mr_region_range(const struct pinion_mr_region *region)
{
	return (struct pinion_mr_range){
		.start = region->reg.params.start,
		.end = pinion_mr_region_end(region),
		.lkey = rte_cpu_to_be_32(region->reg.lkey),
	};
}

void
pinion_mr_region_info(const struct pinion_mr_region *region, struct pinion_mr_info *info)
{
	*info = (struct pinion_mr_info){
		.params = region->reg.params,
		.lkey = region->reg.lkey,
		.rkey = region->reg.rkey,
		.owner = region->owner,
		.source = region->source,
		.users = region->users,
	};
	rte_strscpy(info->name, region->name, sizeof(info->name));
}

/* The kernel counts base pages, and counts them again for each overlapping registration. */
static size_t
bytes_to_pin(const struct pinion_mr_region *region)
{
	const struct pinion_reg_params *params = &region->reg.params;
	size_t page_size = pinion_base_page_size();

	if (region->source == PINION_MR_SOURCE_APPLICATION)
		return 0;
	return RTE_ALIGN_CEIL(params->start % page_size + params->length, page_size);
}

/*
 * Returns whether every burst that may have seen a withdrawn lkey has ended, and if so lets the
 * table reuse its entries. Asking again needs no new fence, which would interrupt every core.
 */
static bool
grace_period_is_over(struct pinion_mr_cache *cache)
{
	struct pinion_mr_reader *reader;
	unsigned int spins = 0;

	if (!cache->fenced && !LIST_EMPTY(&cache->readers)) {
		pinion_epoch_fence();
		LIST_FOREACH(reader, &cache->readers, next)
			reader->awaited = __atomic_load_n(reader->epoch, __ATOMIC_ACQUIRE);
	}
	cache->fenced = true;
	LIST_FOREACH(reader, &cache->readers, next) {
		while (reader->awaited % 2 != 0 &&
		       __atomic_load_n(reader->epoch, __ATOMIC_ACQUIRE) == reader->awaited) {
			if (spins++ == BURST_SPINS)
				return false;
			rte_pause();
		}
		reader->awaited = 0;
	}
	pinion_mr_table_recycle(&cache->shared->table);
	return true;
}

/* A queue's buffer and a grant need no lookup, and our queues cannot use another PD's lkey. */
static bool
belongs_in_table(const struct pinion_mr_cache *cache, const struct pinion_mr_region *region)
{
	return region->owner != PINION_MR_OWNER_QUEUE && region->owner != PINION_MR_OWNER_GRANT &&
	       region->reg.params.pd.number == cache->device->pd.number;
}

static int
add_to_table(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	struct pinion_mr_range range = pinion_mr_region_range(region);

	for (unsigned int naps = 0; !region->cancelled; naps++) {
		if (!belongs_in_table(cache, region))
			return 0;
		region->in_table = pinion_mr_table_insert(
					   &cache->shared->table, &range, region->reach,
					   cache->reserved_entries - region->reserved_entries) == 0;
		if (region->in_table)
			return 0;
		if (naps == BURST_NAPS)
			return -ENOSPC;
		if (!grace_period_is_over(cache)) {
			pthread_mutex_unlock(&cache->mutex);
			usleep(NAP_US);
			pthread_mutex_lock(&cache->mutex);
		}
	}
	return -ECANCELED;
}

void
pinion_mr_region_withdraw(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	struct pinion_mr_range range = pinion_mr_region_range(region);

	if (!region->in_table)
		return;
	pinion_mr_table_remove(&cache->shared->table, &range);
	region->in_table = false;
	cache->fenced = false;
}

static void
set_pinned_bytes(struct pinion_mr_cache *cache, struct pinion_mr_region *region, size_t bytes)
{
	pinion_mr_stat_add(&cache->config.stats->pinned_bytes, bytes - region->pinned_bytes);
	region->pinned_bytes = bytes;
}

static bool
can_share(const struct pinion_mr_cache *cache, const struct pinion_mr_region *donor,
	  const struct pinion_reg_params *params)
{
	return donor != NULL && cache->config.backend->can_share != NULL &&
	       cache->config.backend->can_share(&donor->reg, params);
}

static int
reserve(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
	const struct pinion_mr_plan *plan)
{
	size_t bytes = bytes_to_pin(region), room = pinion_mr_table_room(&cache->shared->table);
	size_t entries = belongs_in_table(cache, region);

	if (plan->in_place || can_share(cache, plan->old, &plan->params))
		bytes -= RTE_MIN(bytes, plan->old->pinned_bytes);
	room += plan->in_place && plan->old->in_table;
	if (bytes >
	    cache->config.budget - cache->config.stats->pinned_bytes - cache->reserved_bytes)
		return -EDQUOT;
	if (entries + cache->reserved_entries > room)
		return -ENOSPC;
	region->reserved_bytes = bytes;
	region->reserved_entries = entries;
	cache->reserved_bytes += bytes;
	cache->reserved_entries += entries;
	return 0;
}

static void
free_region(struct pinion_mr_region *region)
{
	pinion_dmabuf_put(region->reg.params.dmabuf);
	free(region);
}

int
pinion_mr_region_plan(struct pinion_mr_cache *cache, const struct pinion_mr_plan *plan,
		      struct pinion_mr_region **planned)
{
	struct pinion_mr_region *region = malloc(sizeof(*region));
	int ret;

	if (region == NULL)
		return -ENOMEM;
	*region = (struct pinion_mr_region){
		.reg.params = plan->params,
		.owner = plan->owner,
		.reach = plan->reach,
		.planned = true,
		.quiet = plan->quiet,
		.holds = 1,
		.users = 1,
	};
	if (plan->params.dmabuf != NULL) {
		region->source = PINION_MR_SOURCE_DMABUF;
		region->reach = PINION_MR_UNREADABLE;
	} else if (plan->given != NULL) {
		region->source = PINION_MR_SOURCE_APPLICATION;
		region->reg.lkey = plan->given->lkey;
		region->reg.rkey = plan->given->rkey;
		region->hollow = true;
	}
	pinion_dmabuf_hold(plan->params.dmabuf);
	rte_strscpy(region->name, plan->name == NULL ? "" : plan->name, sizeof(region->name));
	ret = reserve(cache, region, plan);
	if (ret < 0) {
		pinion_mr_report_failure(cache, region, ret);
		free_region(region);
		return ret;
	}
	TAILQ_INSERT_TAIL(&cache->planned, region, next);
	*planned = region;
	return 0;
}

static void
end_plan(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	cache->reserved_bytes -= region->reserved_bytes;
	cache->reserved_entries -= region->reserved_entries;
	region->reserved_entries = 0;
	region->planned = false;
	TAILQ_REMOVE(&cache->planned, region, next);
	pthread_cond_broadcast(&cache->settled);
}

void
pinion_mr_region_abandon(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	end_plan(cache, region);
	free_region(region);
}

static void
announce(const struct pinion_mr_cache *cache, const struct pinion_mr_region *region)
{
	const struct pinion_reg *reg = &region->reg;
	const char *owner = pinion_mr_owner_name(region->owner, region->source);

	PINION_LOG(DEBUG, cache->device->name,
		   "key %#x covers %zu bytes at %#" PRIxPTR ", for %s%s%s", reg->lkey,
		   reg->params.length, reg->params.start, owner, region->name[0] != '\0' ? " " : "",
		   region->name);
	if (PINION_TRACE_NEEDS_NO_HEAP)
		pinion_trace_mr_register(cache->device->name, reg->lkey, reg->params.start,
					 reg->params.length, owner);
}

/* Gives a planned region its MR. The donor is NULL, or no longer answers for the pinned pages. */
static int
commission(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
	   const struct pinion_reg *reg, struct pinion_mr_region *donor)
{
	int ret;

	region->reg = *reg;
	announce(cache, region);
	ret = add_to_table(cache, region);
	end_plan(cache, region);
	if (donor != NULL && (ret == 0 || donor->hollow))
		set_pinned_bytes(cache, donor, 0);
	if (donor == NULL || donor->pinned_bytes == 0)
		set_pinned_bytes(cache, region, bytes_to_pin(region));
	pinion_mr_stat_add(&cache->config.stats->regions, 1);
	if (region->owner == PINION_MR_OWNER_GRANT)
		TAILQ_INSERT_HEAD(&cache->regions, region, next);
	else
		TAILQ_INSERT_TAIL(&cache->regions, region, next);
	if (ret == 0)
		return 0;
	if (ret != -ECANCELED)
		pinion_mr_report_failure(cache, region, ret);
	region->unused = true;
	pinion_mr_region_retire(cache, region);
	return ret;
}

static struct pinion_progress
progress_of(const struct pinion_mr_cache *cache, const struct pinion_mr_region *region)
{
	return (struct pinion_progress){.device = cache->device->name,
					.owner =
						pinion_mr_owner_name(region->owner, region->source),
					.name = region->name,
					.total = region->reg.params.length};
}

int
pinion_mr_region_make(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
		      struct pinion_mr_region *donor, struct pinion_progress *progress)
{
	struct pinion_progress alone = progress_of(cache, region);
	struct pinion_reg reg = region->reg;
	int ret;

	if (region->source == PINION_MR_SOURCE_APPLICATION)
		return commission(cache, region, &reg, NULL);
	if (!can_share(cache, donor, &reg.params))
		donor = NULL;
	if (progress == NULL)
		progress = &alone;
	pthread_mutex_unlock(&cache->mutex);
	pinion_progress_enter(progress, reg.params.length);
	ret = cache->config.backend->create(cache->device, &reg,
					    donor == NULL ? NULL : &donor->reg);
	pinion_progress_leave(progress, reg.params.length);
	pthread_mutex_lock(&cache->mutex);

	if (ret == 0)
		return commission(cache, region, &reg, donor);
	ret = region->cancelled ? -ECANCELED : pinion_mr_report_failure(cache, region, ret);
	pinion_mr_region_abandon(cache, region);
	return ret;
}

int
pinion_mr_region_create(struct pinion_mr_cache *cache, const struct pinion_mr_plan *plan,
			struct pinion_mr_region *donor, struct pinion_mr_region **created)
{
	struct pinion_mr_region *region;
	int ret = pinion_mr_region_plan(cache, plan, &region);

	if (ret == 0)
		ret = pinion_mr_region_make(cache, region, donor, NULL);
	if (ret == 0)
		*created = region;
	return ret;
}

int
pinion_mr_region_modify(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
			struct pinion_mr_region *old, bool *broken)
{
	const struct pinion_reg_params params = region->reg.params;
	struct pinion_progress progress = progress_of(cache, region);
	struct pinion_reg reg = old->reg;
	int ret;

	pinion_mr_region_withdraw(cache, old);
	pthread_mutex_unlock(&cache->mutex);
	pinion_progress_enter(&progress, params.length);
	ret = cache->config.backend->modify(cache->device, &reg, &params, broken);
	pinion_progress_leave(&progress, params.length);
	pthread_mutex_lock(&cache->mutex);

	if (ret == 0) {
		old->hollow = old->unused = true;
		ret = commission(cache, region, &reg, old);
		*broken = ret < 0;
		return ret;
	}
	/* The caller replaces a broken MR, and that attempt reports its own failure. */
	if (!*broken)
		pinion_mr_report_failure(cache, region, ret);
	pinion_mr_region_abandon(cache, region);
	old->unused = *broken = *broken || add_to_table(cache, old) < 0;
	return ret;
}

void
pinion_mr_region_retire(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	pinion_mr_region_withdraw(cache, region);
	region->owner = PINION_MR_OWNER_NONE;
	region->users = 0;
	region->retirer = pthread_self();
	TAILQ_REMOVE(&cache->regions, region, next);
	TAILQ_INSERT_TAIL(&cache->retired, region, next);
}

/* Whether a burst may still have the lkey of a retired region, or an uncompleted WQE carry it. */
static bool
is_needed(struct pinion_mr_cache *cache, struct pinion_mr_region *region, bool *burst_is_stuck)
{
	const struct pinion_mr_reader *reader;

	if (region->unused)
		return false;
	if (!region->graced) {
		*burst_is_stuck = *burst_is_stuck || !grace_period_is_over(cache);
		if (*burst_is_stuck)
			return true;
		region->graced = true;
	}
	LIST_FOREACH(reader, &cache->readers, next)
		if (reader->holds(reader, rte_cpu_to_be_32(region->reg.lkey)))
			return true;
	return false;
}

/* Moves the regions that can be destroyed to a list. Returns whether others are worth a wait. */
static bool
collect(struct pinion_mr_cache *cache, enum pinion_mr_haste haste, unsigned int naps,
	struct pinion_mr_regions *collected)
{
	struct pinion_mr_region *region, *following;
	bool waiting = false, burst_is_stuck = false;

	RTE_TAILQ_FOREACH_SAFE(region, &cache->retired, next, following) {
		if (region->overdue ? haste != PINION_MR_OVERDUE_TOO :
				      !pthread_equal(region->retirer, pthread_self()))
			continue;
		if (!is_needed(cache, region, &burst_is_stuck)) {
			TAILQ_REMOVE(&cache->retired, region, next);
			TAILQ_INSERT_TAIL(collected, region, next);
		} else if (haste == PINION_MR_PATIENT &&
			   naps < (region->graced ? WQE_NAPS : BURST_NAPS)) {
			waiting = true;
		} else {
			region->overdue = true;
		}
	}
	return waiting;
}

static void
destroy_mr(const struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	int ret = region->hollow ? 0 : cache->config.backend->destroy(&region->reg);

	if (!region->hollow) {
		PINION_LOG(DEBUG, cache->device->name, "key %#x is released", region->reg.lkey);
		if (PINION_TRACE_NEEDS_NO_HEAP)
			pinion_trace_mr_release(cache->device->name, region->reg.lkey);
	}
	/* EIO means that the card was removed, and its MRs went with it. */
	if (ret < 0 && ret != -EIO)
		PINION_LOG(
			WARNING, cache->device->name,
			"cannot destroy key %#x: %s. Its pages stay pinned until the port closes",
			region->reg.lkey, strerror(-ret));
}

void
pinion_mr_region_empty(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	pthread_mutex_unlock(&cache->mutex);
	destroy_mr(cache, region);
	pthread_mutex_lock(&cache->mutex);
	region->hollow = true;
	set_pinned_bytes(cache, region, 0);
}

void
pinion_mr_destroy_retired(struct pinion_mr_cache *cache, enum pinion_mr_haste haste)
{
	bool waiting = true;

	for (unsigned int naps = 0; waiting; naps++) {
		struct pinion_mr_regions collected = TAILQ_HEAD_INITIALIZER(collected);
		struct pinion_mr_region *region, *following;

		waiting = collect(cache, haste, naps, &collected);
		if (!waiting && TAILQ_EMPTY(&collected))
			return;
		pthread_mutex_unlock(&cache->mutex);
		TAILQ_FOREACH(region, &collected, next)
			destroy_mr(cache, region);
		if (waiting)
			usleep(NAP_US);
		pthread_mutex_lock(&cache->mutex);
		RTE_TAILQ_FOREACH_SAFE(region, &collected, next, following) {
			set_pinned_bytes(cache, region, 0);
			pinion_mr_stat_add(&cache->config.stats->regions, -1);
			free_region(region);
		}
	}
}

void
pinion_mr_unlock(struct pinion_mr_cache *cache)
{
	pinion_mr_destroy_retired(cache, PINION_MR_PATIENT);
	pthread_mutex_unlock(&cache->mutex);
}

int
pinion_mr_lookup(struct pinion_mr_cache *cache, uintptr_t start, size_t length, uint32_t *lkey)
{
	const struct pinion_mr_range *range;

	if (start + length <= start)
		return -EINVAL;
	pthread_mutex_lock(&cache->mutex);
	range = pinion_mr_table_find(&cache->shared->table, start, length, PINION_MR_UNREADABLE);
	if (range != NULL)
		*lkey = rte_be_to_cpu_32(range->lkey);
	pthread_mutex_unlock(&cache->mutex);
	return range == NULL ? -ENOENT : 0;
}
