/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Registers the memory that the application maps with rte_dev_dma_map(), re-registers it, and
 * keeps the PDs that the application allocates for it.
 *
 * Invariant: mappings never overlap each other.
 */

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>

#include "device/log.h"
#include "mr/backend/devx.h"
#include "mr/map.h"
#include "mr/miss.h"
#include "mr/pool.h"
#include "mr/region.h"

struct pinion_mr_pd {
	TAILQ_ENTRY(pinion_mr_pd) next;
	struct pinion_pd pd;
};

/* Ranges that overlap compare as equal, so a search finds any mapping that a range overlaps. */
static int
compare_maps(const void *left, const void *right)
{
	const struct pinion_mr_region *a = left, *b = right;

	return (a->reg.params.start >= pinion_mr_region_end(b)) -
	       (pinion_mr_region_end(a) <= b->reg.params.start);
}

static struct pinion_mr_region *
find_overlap(struct pinion_mr_cache *cache, uintptr_t start, uintptr_t end)
{
	struct pinion_mr_region range = {.reg.params = {.start = start, .length = end - start}};
	struct pinion_mr_region **found;

	if (start >= end)
		return NULL;
	found = tfind(&range, &cache->maps_by_range, compare_maps);
	return found == NULL ? NULL : *found;
}

/* Whether a thread is making a mapping in the range. */
static bool
is_planned(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	const struct pinion_mr_region *region;

	TAILQ_FOREACH(region, &cache->planned, next)
		if (region->owner == PINION_MR_OWNER_MAP &&
		    pinion_mr_region_overlaps(region, start, length))
			return true;
	return false;
}

/* Waits until no thread is changing the mapping at an address, or making one in the range. */
static void
wait_for_others(struct pinion_mr_cache *cache, uintptr_t address, struct pinion_extent range)
{
	const struct pinion_mr_region *map;

	while (((map = find_overlap(cache, address, address + 1)) != NULL && map->changing) ||
	       is_planned(cache, range.start, range.end - range.start))
		pthread_cond_wait(&cache->settled, &cache->mutex);
}

static struct pinion_mr_region *
find_map(struct pinion_mr_cache *cache, uintptr_t start)
{
	struct pinion_mr_region *map = find_overlap(cache, start, start + 1);

	if (map != NULL && map->reg.params.start == start)
		return map;
	PINION_LOG(ERR, cache->device->name, "no mapping starts at %#" PRIxPTR, start);
	return NULL;
}

/* Checks the range of a new mapping, or the new range of the one that is moving. */
static int
check_range(struct pinion_mr_cache *cache, uintptr_t start, uintptr_t end,
	    const struct pinion_mr_region *moving)
{
	const struct pinion_mr_region *other;

	/* EAL passes an unmap on only for memory that it knows, so other MRs would never go. */
	if (end <= start || rte_mem_virt2memseg_list((const void *)start) == NULL) {
		PINION_LOG(ERR, cache->device->name,
			   "cannot map %" PRIuPTR " bytes at %#" PRIxPTR
			   ": that is no range of memory that EAL knows. See rte_extmem_register()",
			   end - start, start);
		return -EINVAL;
	}
	if (moving == NULL) {
		other = find_overlap(cache, start, end);
	} else {
		other = find_overlap(cache, start, RTE_MIN(end, moving->reg.params.start));
		if (other == NULL)
			other = find_overlap(cache, RTE_MAX(start, pinion_mr_region_end(moving)),
					     end);
	}
	if (other == NULL)
		return 0;
	PINION_LOG(ERR, cache->device->name,
		   "cannot map %" PRIuPTR " bytes at %#" PRIxPTR
		   ": they overlap the %zu mapped at %#" PRIxPTR,
		   end - start, start, other->reg.params.length, other->reg.params.start);
	return -EEXIST;
}

static struct pinion_extent
extent_of(const struct pinion_mr_region *map)
{
	return (struct pinion_extent){map->reg.params.start, pinion_mr_region_end(map)};
}

/* Lets bursts copy from a mapping that the port's queues can use, and from no other. */
static void
advise_bursts(struct pinion_mr_cache *cache, const struct pinion_mr_region *map)
{
	if (map->in_table)
		pinion_no_copy_remove(&cache->shared->no_copy, extent_of(map),
				      PINION_NO_COPY_UNMAPPED);
	else
		pinion_mr_forbid_copies(cache, extent_of(map));
}

static int
insert_map(struct pinion_mr_cache *cache, struct pinion_mr_region *map)
{
	struct pinion_extent range = extent_of(map);

	if (tsearch(map, &cache->maps_by_range, compare_maps) == NULL) {
		pinion_mr_region_retire(cache, map);
		return -ENOMEM;
	}
	pinion_mr_note_mapped(range.start, range.end);
	pinion_range_set_remove(&cache->freed_maps, range.start, range.end);
	advise_bursts(cache, map);
	return 0;
}

void
pinion_mr_map_drop(struct pinion_mr_cache *cache, struct pinion_mr_region *map)
{
	tdelete(map, &cache->maps_by_range, compare_maps);
	pinion_mr_region_retire(cache, map);
}

void
pinion_mr_map_lose(struct pinion_mr_cache *cache, struct pinion_mr_region *map)
{
	pinion_range_set_add(&cache->freed_maps, map->reg.params.start, pinion_mr_region_end(map),
			     rte_get_tsc_cycles());
	/* The thread that is changing the mapping works with its MR, and drops it afterwards. */
	map->cancelled = true;
	if (map->changing)
		pinion_mr_region_withdraw(cache, map);
	else
		pinion_mr_map_drop(cache, map);
}

static int
create_map(struct pinion_mr_cache *cache, const struct pinion_reg_params *params,
	   struct pinion_mr_region *old, struct pinion_mr_region **created)
{
	struct pinion_mr_plan plan = {.owner = PINION_MR_OWNER_MAP, .params = *params, .old = old};
	int ret = pinion_mr_region_create(cache, &plan, old, created);

	if (ret != -ECANCELED)
		return ret;
	PINION_LOG(ERR, cache->device->name,
		   "cannot map %zu bytes at %#" PRIxPTR ": they were freed meanwhile",
		   params->length, params->start);
	return -EFAULT;
}

int
pinion_mr_map(struct pinion_mr_cache *cache, uintptr_t start, size_t length, unsigned int ports)
{
	struct pinion_reg_params params = pinion_mr_default_params(cache, start, length);
	struct pinion_mr_region *map;
	int ret = 0;

	pthread_mutex_lock(&cache->mutex);
	pinion_mr_survey_areas(cache);
	wait_for_others(cache, start, (struct pinion_extent){start, start + length});
	map = find_overlap(cache, start, start + length);
	if (map != NULL && map->reg.params.start == start && map->reg.params.length == length &&
	    map->in_table && map->holds < ports) {
		map->users = ++map->holds;
	} else {
		ret = check_range(cache, start, start + length, NULL);
		if (ret == 0)
			ret = create_map(cache, &params, NULL, &map);
		if (ret == 0)
			ret = insert_map(cache, map);
	}
	pinion_mr_unlock(cache);
	return ret;
}

int
pinion_mr_map_remove(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	struct pinion_mr_region *map;
	const char *pool;

	wait_for_others(cache, start, (struct pinion_extent){0});
	/* The application's own callback for EAL's free event may run after ours. */
	if (find_overlap(cache, start, start + length) == NULL &&
	    pinion_range_set_latest(&cache->freed_maps, start, start + length) != 0)
		return 0;
	map = find_map(cache, start);
	if (map == NULL)
		return -ENOENT;
	if (map->reg.params.length != length) {
		PINION_LOG(ERR, cache->device->name,
			   "cannot unmap %zu bytes at %#" PRIxPTR ": %zu are mapped there", length,
			   start, map->reg.params.length);
		return -EINVAL;
	}
	if (map->holds > 1) {
		map->users = --map->holds;
		return 0;
	}
	/* Success would tell the application that the card is done with this memory. */
	pool = pinion_mr_pools_receiving(cache, start, length);
	if (pool != NULL) {
		PINION_LOG(NOTICE, cache->device->name,
			   "cannot unmap %#" PRIxPTR " while pool %s receives there. Stop the port",
			   start, pool);
		return -EBUSY;
	}
	pinion_mr_forbid_copies(cache, extent_of(map));
	pinion_mr_note_released(start, start + length);
	pinion_mr_pools_let_go(cache, start, length, true);
	pinion_mr_map_drop(cache, map);
	return 1;
}

static int
make_changed_params(struct pinion_mr_cache *cache, const struct pinion_mr_region *map,
		    const struct pinion_mr_change *change, struct pinion_reg_params *params)
{
	const uint32_t writes = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	const struct pinion_device *device = cache->device;

	*params = map->reg.params;
	if (change->access != NULL)
		params->access = *change->access;
	if ((params->access & ~PINION_ACCESS_RIGHTS) != 0 ||
	    (params->access & writes) == IBV_ACCESS_REMOTE_WRITE) {
		PINION_LOG(ERR, device->name,
			   "access rights %#x are refused: there are local write, remote read, and "
			   "remote write together with local write",
			   params->access);
		return -EINVAL;
	}
	if (change->pd != NULL)
		params->pd = *change->pd;
	if (params->pd.verbs != NULL ? params->pd.verbs->context != device->context :
				       cache->config.backend != &pinion_reg_devx) {
		PINION_LOG(ERR, device->name,
			   "PD %u is not a verbs PD of the port's context. A bare number needs "
			   "mr_backend=devx",
			   params->pd.number);
		return -EINVAL;
	}
	if (change->range == NULL)
		return 0;
	params->start = change->range->start;
	params->length = change->range->end - change->range->start;
	params->page_size = pinion_mr_page_size(params->start);
	return check_range(cache, change->range->start, change->range->end, map);
}

static bool
same_params(const struct pinion_reg_params *a, const struct pinion_reg_params *b)
{
	return a->start == b->start && a->length == b->length && a->access == b->access &&
	       a->pd.number == b->pd.number;
}

/*
 * Re-registers the MR in place. If that breaks it, this sets *broken and creates a new MR, with the
 * new parameters or else the old ones. If both fail, *map becomes NULL.
 */
static int
modify_mr(struct pinion_mr_cache *cache, struct pinion_mr_region **map,
	  const struct pinion_reg_params *params, bool *broken)
{
	struct pinion_mr_region *old = *map, *planned;
	struct pinion_mr_plan plan = {
		.owner = PINION_MR_OWNER_MAP, .params = *params, .old = old, .in_place = true};
	int ret = pinion_mr_region_plan(cache, &plan, &planned);

	if (ret == 0)
		ret = pinion_mr_region_modify(cache, planned, old, broken);
	if (ret == 0)
		*map = planned;
	if (!*broken)
		return ret;
	/* The old region keeps its range from other threads, but must give back its room. */
	pinion_mr_region_empty(cache, old);
	*map = NULL;
	while (is_planned(cache, params->start, params->length))
		pthread_cond_wait(&cache->settled, &cache->mutex);
	ret = ret == -ECANCELED ?
		      -EFAULT :
		      check_range(cache, params->start, params->start + params->length, old);
	if (ret == 0)
		ret = create_map(cache, params, NULL, map);
	if (ret < 0 && (old->cancelled || create_map(cache, &old->reg.params, NULL, map) < 0))
		PINION_LOG(ERR, cache->device->name,
			   "the mapping at %#" PRIxPTR " is lost. Map it again",
			   old->reg.params.start);
	return ret;
}

/* The application may release what a mapping has left behind, just as after an unmap. */
static void
leave_behind(struct pinion_mr_cache *cache, uintptr_t start, uintptr_t end)
{
	if (start >= end)
		return;
	pinion_mr_note_released(start, end);
	pinion_mr_pools_let_go(cache, start, end - start, false);
}

/* Puts a new region, or NULL, in the place of an old one. */
static int
swap_maps(struct pinion_mr_cache *cache, struct pinion_mr_region *old,
	  struct pinion_mr_region **map)
{
	struct pinion_extent before = extent_of(old), after = {before.end, before.end};
	int ret = 0;

	pinion_mr_map_drop(cache, old);
	if (*map != NULL) {
		(*map)->users = (*map)->holds = old->holds;
		ret = insert_map(cache, *map);
	}
	if (ret < 0)
		*map = NULL;
	if (*map != NULL)
		after = extent_of(*map);
	leave_behind(cache, before.start, RTE_MIN(before.end, after.start));
	leave_behind(cache, RTE_MAX(before.start, after.end), before.end);
	return ret;
}

static int
reregister(struct pinion_mr_cache *cache, struct pinion_mr_region **map,
	   const struct pinion_mr_change *change, bool *lkey_kept)
{
	struct pinion_mr_region *old = *map;
	/* Re-registration disables the mkey for a moment, even if the lkey stays the same. */
	bool in_use = old->in_table && !LIST_EMPTY(&cache->readers);
	struct pinion_reg_params params;
	bool broken = false;
	int ret;

	*lkey_kept = true;
	ret = make_changed_params(cache, old, change, &params);
	if (ret < 0 || same_params(&params, &old->reg.params))
		return ret;

	old->changing = true;
	pinion_mr_forbid_copies(cache, extent_of(old));
	/* A new MR is made before the old one is retired, so WQEs with the old lkey stay valid. */
	if (in_use || cache->config.backend->modify == NULL)
		ret = create_map(cache, &params, old, map);
	else
		ret = modify_mr(cache, map, &params, &broken);
	old->changing = false;
	pthread_cond_broadcast(&cache->settled);

	if (*map == old && old->cancelled)
		*map = NULL;
	if (*map == old)
		advise_bursts(cache, old);
	else if (swap_maps(cache, old, map) < 0)
		ret = -ENOMEM;
	*lkey_kept = *map != NULL && !broken && (*map)->reg.lkey == old->reg.lkey;
	return ret;
}

int
pinion_mr_reregister(struct pinion_mr_cache *cache, uintptr_t start,
		     const struct pinion_mr_change *change, struct pinion_mr_info *info,
		     bool *lkey_kept)
{
	struct pinion_mr_region *map;
	int ret = -ENOENT;

	memset(info, 0, sizeof(*info));
	*lkey_kept = false;
	pthread_mutex_lock(&cache->mutex);
	wait_for_others(cache, start,
			change->range != NULL ? *change->range : (struct pinion_extent){0});
	map = find_map(cache, start);
	if (map != NULL)
		ret = reregister(cache, &map, change, lkey_kept);
	if (map != NULL)
		pinion_mr_region_info(map, info);
	pinion_mr_unlock(cache);
	return ret;
}

int
pinion_mr_alloc_pd(struct pinion_mr_cache *cache, struct pinion_pd *pd)
{
	struct pinion_mr_pd *record = calloc(1, sizeof(*record));
	int ret;

	ret = record == NULL ? -ENOMEM :
			       cache->config.backend->alloc_pd(cache->device, &record->pd);
	if (ret < 0) {
		PINION_LOG(ERR, cache->device->name, "cannot allocate a protection domain: %s",
			   strerror(-ret));
		free(record);
		return ret;
	}
	*pd = record->pd;
	pthread_mutex_lock(&cache->mutex);
	TAILQ_INSERT_HEAD(&cache->pds, record, next);
	pthread_mutex_unlock(&cache->mutex);
	return 0;
}

static int
free_pd(struct pinion_mr_cache *cache, uint32_t number)
{
	const struct pinion_mr_region *region;
	struct pinion_mr_pd *record;
	int ret;

	TAILQ_FOREACH(record, &cache->pds, next)
		if (record->pd.number == number)
			break;
	if (record == NULL)
		return -ENOENT;
	TAILQ_FOREACH(region, &cache->regions, next)
		if (region->reg.params.pd.number == number)
			return -EBUSY;
	TAILQ_FOREACH(region, &cache->planned, next)
		if (region->reg.params.pd.number == number)
			return -EBUSY;
	ret = cache->config.backend->free_pd(&record->pd);
	if (ret == 0) {
		TAILQ_REMOVE(&cache->pds, record, next);
		free(record);
	}
	return ret;
}

int
pinion_mr_free_pd(struct pinion_mr_cache *cache, uint32_t number)
{
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = free_pd(cache, number);
	pthread_mutex_unlock(&cache->mutex);
	if (ret < 0)
		PINION_LOG(ERR, cache->device->name, "cannot free PD %u: %s", number,
			   ret == -ENOENT ? "this port did not allocate it" :
			   ret == -EBUSY  ? "a mapping or a queue is still in it" :
					    strerror(-ret));
	return ret;
}

void
pinion_mr_pds_clear(struct pinion_mr_cache *cache)
{
	struct pinion_mr_pd *record, *following;

	RTE_TAILQ_FOREACH_SAFE(record, &cache->pds, next, following) {
		cache->config.backend->free_pd(&record->pd);
		free(record);
	}
}
