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

#include "device/log.h"
#include "mr/backend/devx.h"
#include "mr/map.h"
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

static int
insert_map(struct pinion_mr_cache *cache, struct pinion_mr_region *map)
{
	if (tsearch(map, &cache->maps_by_range, compare_maps) != NULL)
		return 0;
	pinion_mr_region_retire(cache, map);
	return -ENOMEM;
}

void
pinion_mr_map_drop(struct pinion_mr_cache *cache, struct pinion_mr_region *map)
{
	tdelete(map, &cache->maps_by_range, compare_maps);
	pinion_mr_region_retire(cache, map);
}

int
pinion_mr_map(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	struct pinion_reg_params params = pinion_mr_default_params(cache, start, length);
	struct pinion_mr_region *map;
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = check_range(cache, start, start + length, NULL);
	if (ret == 0)
		ret = pinion_mr_region_create(cache, PINION_MR_OWNER_MAP, "", &params, NULL, &map);
	if (ret == 0)
		ret = insert_map(cache, map);
	pthread_mutex_unlock(&cache->mutex);
	return ret;
}

static int
unmap(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	struct pinion_mr_region *map = find_map(cache, start);
	const char *pool;

	if (map == NULL)
		return -ENOENT;
	if (map->reg.params.length != length) {
		PINION_LOG(ERR, cache->device->name,
			   "cannot unmap %zu bytes at %#" PRIxPTR ": %zu are mapped there", length,
			   start, map->reg.params.length);
		return -EINVAL;
	}
	/* Success would tell the application that the card is done with this memory. */
	pool = pinion_mr_pools_prepare_unmap(cache, start, length);
	if (pool != NULL) {
		PINION_LOG(NOTICE, cache->device->name,
			   "cannot unmap %#" PRIxPTR " while pool %s receives there. Stop the port",
			   start, pool);
		return -EBUSY;
	}
	pinion_mr_map_drop(cache, map);
	pinion_mr_destroy_retired(cache);
	return 0;
}

int
pinion_mr_unmap(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = unmap(cache, start, length);
	pthread_mutex_unlock(&cache->mutex);
	return ret;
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

/* Creates the new MR before it retires the old one, so WQEs with the old lkey stay valid. */
static int
replace_mr(struct pinion_mr_cache *cache, struct pinion_mr_region **map,
	   const struct pinion_reg_params *params)
{
	struct pinion_mr_region *old = *map;
	int ret = pinion_mr_region_create(cache, PINION_MR_OWNER_MAP, "", params, old, map);

	if (ret == 0)
		pinion_mr_region_retire(cache, old);
	return ret;
}

/*
 * Re-registers the MR in place. If that breaks it, this sets *broken and creates a new MR, with the
 * new parameters or else the old ones. If both fail, *map becomes NULL.
 */
static int
modify_mr(struct pinion_mr_cache *cache, struct pinion_mr_region **map,
	  const struct pinion_reg_params *params, bool *broken)
{
	struct pinion_reg_params old = (*map)->reg.params;
	int ret = pinion_mr_region_modify(cache, *map, params, broken);

	if (!*broken)
		return ret;
	pinion_mr_region_destroy(cache, *map);
	*map = NULL;
	ret = pinion_mr_region_create(cache, PINION_MR_OWNER_MAP, "", params, NULL, map);
	if (ret < 0 && pinion_mr_region_create(cache, PINION_MR_OWNER_MAP, "", &old, NULL, map) < 0)
		PINION_LOG(ERR, cache->device->name,
			   "the mapping at %#" PRIxPTR " is lost. Map it again", old.start);
	return ret;
}

static int
reregister(struct pinion_mr_cache *cache, struct pinion_mr_region **map,
	   const struct pinion_mr_change *change, bool *lkey_kept)
{
	/* Re-registration disables the mkey for a moment, even if the lkey stays the same. */
	bool in_use = (*map)->in_table && !LIST_EMPTY(&cache->readers);
	uint32_t old_lkey = (*map)->reg.lkey;
	struct pinion_reg_params params;
	bool broken = false;
	int ret;

	*lkey_kept = true;
	ret = make_changed_params(cache, *map, change, &params);
	if (ret < 0 || same_params(&params, &(*map)->reg.params))
		return ret;

	tdelete(*map, &cache->maps_by_range, compare_maps);
	if (in_use || cache->config.backend->modify == NULL)
		ret = replace_mr(cache, map, &params);
	else
		ret = modify_mr(cache, map, &params, &broken);
	if (*map != NULL && insert_map(cache, *map) < 0) {
		*map = NULL;
		ret = -ENOMEM;
	}
	*lkey_kept = *map != NULL && !broken && (*map)->reg.lkey == old_lkey;
	pinion_mr_destroy_retired(cache);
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
	map = find_map(cache, start);
	if (map != NULL)
		ret = reregister(cache, &map, change, lkey_kept);
	if (map != NULL)
		pinion_mr_region_info(map, info);
	pthread_mutex_unlock(&cache->mutex);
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
