/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keeps what the application maps, and re-registers it: its own pages with rte_dev_dma_map(), a
 * dma-buf, or an MR that it has made itself.
 *
 * Invariant: mappings never overlap each other.
 */

#include <inttypes.h>
#include <search.h>
#include <string.h>

#include <rte_cycles.h>

#include "device/log.h"
#include "mr/application/grant.h"
#include "mr/application/map.h"
#include "mr/application/pools.h"
#include "mr/backend/devx.h"
#include "mr/messages.h"
#include "mr/miss.h"
#include "mr/pool.h"
#include "mr/region.h"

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

	while (((map = pinion_mr_find_map(cache, address, address + 1)) != NULL && map->changing) ||
	       is_planned(cache, range.start, range.end - range.start))
		pthread_cond_wait(&cache->settled, &cache->mutex);
}

static struct pinion_mr_region *
find_map(struct pinion_mr_cache *cache, uintptr_t start)
{
	struct pinion_mr_region *map = pinion_mr_find_map(cache, start, start + 1);

	if (map != NULL && map->reg.params.start == start)
		return map;
	PINION_LOG(ERR, cache->device->name, "no mapping starts at %#" PRIxPTR, start);
	return NULL;
}

/* Checks the range of a new mapping, or the new range of the one that is moving. */
static int
check_overlap(struct pinion_mr_cache *cache, uintptr_t start, uintptr_t end,
	      const struct pinion_mr_region *moving)
{
	const struct pinion_mr_region *other;

	if (moving == NULL) {
		other = pinion_mr_find_map(cache, start, end);
	} else {
		other = pinion_mr_find_map(cache, start, RTE_MIN(end, moving->reg.params.start));
		if (other == NULL)
			other = pinion_mr_find_map(
				cache, RTE_MAX(start, pinion_mr_region_end(moving)), end);
	}
	if (other == NULL)
		return 0;
	PINION_LOG(ERR, cache->device->name,
		   "cannot map %" PRIuPTR " bytes at %#" PRIxPTR
		   ": they overlap the %zu mapped at %#" PRIxPTR,
		   end - start, start, other->reg.params.length, other->reg.params.start);
	return -EEXIST;
}

/* Does that for a mapping of the process's own pages. */
static int
check_range(struct pinion_mr_cache *cache, uintptr_t start, uintptr_t end,
	    const struct pinion_mr_region *moving)
{
	/* EAL passes an unmap on only for memory that it knows, so other MRs would never go. */
	if (end <= start || rte_mem_virt2memseg_list((const void *)start) == NULL) {
		PINION_LOG(ERR, cache->device->name,
			   "cannot map %" PRIuPTR " bytes at %#" PRIxPTR
			   ": that is no range of memory that EAL knows. See rte_extmem_register()",
			   end - start, start);
		return -EINVAL;
	}
	return check_overlap(cache, start, end, moving);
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
		pinion_mr_forbid_copies(cache, extent_of(map), map->reach);
}

static int
insert_map(struct pinion_mr_cache *cache, struct pinion_mr_region *map)
{
	struct pinion_extent range = extent_of(map);

	if (tsearch(map, &cache->maps_by_range, pinion_mr_compare_maps) == NULL) {
		pinion_mr_region_retire(cache, map);
		return -ENOMEM;
	}
	cache->lenders += pinion_mr_region_lends(map);
	pinion_mr_note_mapped(range.start, range.end);
	pinion_range_set_remove(&cache->freed_maps, range.start, range.end);
	advise_bursts(cache, map);
	return 0;
}

void
pinion_mr_map_drop(struct pinion_mr_cache *cache, struct pinion_mr_region *map)
{
	if (pinion_mr_region_lends(map)) {
		pinion_mr_pools_give_back(cache, map);
		cache->lenders--;
	}
	tdelete(map, &cache->maps_by_range, pinion_mr_compare_maps);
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
	map = pinion_mr_find_map(cache, start, start + length);
	if (map != NULL && map->reg.params.start == start && map->reg.params.length == length &&
	    map->in_table && map->holds < ports && !pinion_mr_region_lends(map)) {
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

/* Success would tell the application that the card is done with what was at these addresses. */
static int
check_not_receiving(struct pinion_mr_cache *cache, const char *verb, uintptr_t start, size_t length,
		    bool pages)
{
	const char *pool = pinion_mr_pools_receiving(cache, start, length, pages);

	if (pool == NULL)
		return 0;
	PINION_LOG(NOTICE, cache->device->name,
		   "cannot %s %#" PRIxPTR " while pool %s receives there. Stop the port", verb,
		   start, pool);
	return -EBUSY;
}

/* An unreadable range must not hide behind an MR that a pool has made of the same addresses. */
static int
clear_way(struct pinion_mr_cache *cache, const struct pinion_mr_region *map)
{
	const struct pinion_reg_params *params = &map->reg.params;

	if (map->source != PINION_MR_SOURCE_DMABUF) {
		pinion_mr_pools_make_way(cache, params->start, params->length);
		return 0;
	}
	if (check_not_receiving(cache, "map", params->start, params->length, true) < 0)
		return -EBUSY;
	pinion_mr_pools_drop_pages(cache, params->start, params->length);
	pinion_mr_revoke_range(cache, params->start, params->length);
	return 0;
}

static int
add_lender(struct pinion_mr_cache *cache, const struct pinion_mr_plan *plan)
{
	const uintptr_t start = plan->params.start, end = start + plan->params.length;
	struct pinion_mr_region *map;
	int ret;

	pthread_mutex_lock(&cache->mutex);
	wait_for_others(cache, start, (struct pinion_extent){start, end});
	ret = check_overlap(cache, start, end, NULL);
	if (ret == 0 && plan->params.dmabuf != NULL)
		ret = check_not_receiving(cache, "map", start, end - start, true);
	if (ret == 0)
		ret = pinion_mr_region_create(cache, plan, NULL, &map);
	if (ret == 0 && (ret = clear_way(cache, map)) < 0)
		pinion_mr_region_retire(cache, map);
	if (ret == 0)
		ret = insert_map(cache, map);
	pinion_mr_unlock(cache);
	return ret;
}

static int
refuse_map(const struct pinion_mr_cache *cache, const struct pinion_reg_params *params, int error,
	   const char *reason)
{
	PINION_LOG(ERR, cache->device->name, "cannot map %zu bytes at %#" PRIxPTR ": %s",
		   params->length, params->start, reason);
	return error;
}

static bool
is_in_heap(uintptr_t address)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list((const void *)address);

	return list != NULL && (!list->external || list->heap);
}

static int
check_dmabuf(const struct pinion_mr_cache *cache, const struct pinion_reg_params *params)
{
	char reason[128];

	if (params->start + params->length <= params->start)
		return refuse_map(cache, params, -EINVAL, "that is no range of addresses");
	if (params->offset > params->dmabuf->size ||
	    params->length > params->dmabuf->size - params->offset) {
		snprintf(reason, sizeof(reason),
			 "from offset %" PRIu64 " they end past the dma-buf's %" PRIu64 " bytes",
			 params->offset, params->dmabuf->size);
		return refuse_map(cache, params, -ERANGE, reason);
	}
	if ((params->start ^ params->offset) % pinion_base_page_size() != 0) {
		snprintf(reason, sizeof(reason),
			 "the address and offset %#" PRIx64 " differ within a page of %zu bytes",
			 params->offset, pinion_base_page_size());
		return refuse_map(cache, params, -EINVAL, reason);
	}
	if (is_in_heap(params->start) || is_in_heap(params->start + params->length - 1))
		return refuse_map(cache, params, -EADDRINUSE,
				  "DPDK's heap has these addresses. Reserve others with mmap()");
	return 0;
}

int
pinion_mr_map_add_dmabuf(struct pinion_mr_cache *cache, uintptr_t start, size_t length, int fd,
			 uint64_t offset)
{
	struct pinion_mr_plan plan = {.owner = PINION_MR_OWNER_MAP,
				      .params = pinion_mr_default_params(cache, start, length)};
	int ret = pinion_dmabuf_open(fd, &plan.params.dmabuf);

	if (ret < 0)
		return refuse_map(cache, &plan.params, ret,
				  ret == -EBADF ? "the descriptor is no dma-buf" : strerror(-ret));
	plan.params.offset = offset;
	/* What EAL was told of these addresses says nothing about the exporter's pages. */
	plan.params.page_size = pinion_base_page_size();
	ret = check_dmabuf(cache, &plan.params);
	if (ret == 0)
		ret = add_lender(cache, &plan);
	pinion_dmabuf_put(plan.params.dmabuf);
	return ret;
}

/* After an import, the application's PD and ours are two records of one PD on the card. */
static bool
is_own_pd(const struct pinion_device *device, struct ibv_pd *verbs)
{
	struct pinion_pd pd;

	return (verbs->context == device->context ||
		(device->imported && verbs->context->device == device->context->device)) &&
	       pinion_pd_from_verbs(verbs, &pd) == 0 && pd.number == device->pd.number;
}

int
pinion_mr_map_add_given(struct pinion_mr_cache *cache, const struct ibv_mr *mr, uintptr_t start,
			uint32_t access, enum pinion_mr_reach *reach)
{
	struct pinion_mr_plan plan = {.owner = PINION_MR_OWNER_MAP,
				      .params = pinion_mr_default_params(cache, start, mr->length),
				      .given = mr};

	plan.params.access = access & PINION_ACCESS_RIGHTS;
	if (!is_own_pd(cache->device, mr->pd))
		return refuse_map(cache, &plan.params, -EINVAL,
				  "the MR is not in the port's PD. See rte_pmd_pinion_pd_get()");
	if (start + mr->length <= start)
		return refuse_map(cache, &plan.params, -EINVAL, "that is no range of addresses");
	/* In the MR of a dma-buf, verbs leaves the offset where the address would be. */
	if ((uintptr_t)mr->addr != start || pinion_mr_is_unreadable(start))
		plan.reach = PINION_MR_UNREADABLE;
	*reach = plan.reach;
	return add_lender(cache, &plan);
}

static int
check_source(const struct pinion_mr_cache *cache, const struct pinion_mr_region *map,
	     enum pinion_mr_source source)
{
	static const char *const calls[] = {
		[PINION_MR_SOURCE_PAGES] = "rte_dev_dma_unmap",
		[PINION_MR_SOURCE_DMABUF] = "rte_pmd_pinion_dmabuf_unmap",
		[PINION_MR_SOURCE_APPLICATION] = "rte_pmd_pinion_mr_detach",
	};

	if (map->source == source)
		return 0;
	PINION_LOG(ERR, cache->device->name, "the mapping at %#" PRIxPTR " ends only with %s()",
		   map->reg.params.start, calls[map->source]);
	return -EINVAL;
}

int
pinion_mr_map_remove(struct pinion_mr_cache *cache, uintptr_t start, size_t length,
		     enum pinion_mr_source source)
{
	struct pinion_mr_region *map;

	wait_for_others(cache, start, (struct pinion_extent){0});
	/* The application's own callback for EAL's free event may run after ours. */
	if (pinion_mr_find_map(cache, start, start + length) == NULL &&
	    pinion_range_set_latest(&cache->freed_maps, start, start + length) != 0)
		return 0;
	map = find_map(cache, start);
	if (map == NULL)
		return -ENOENT;
	if (check_source(cache, map, source) < 0)
		return -EINVAL;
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
	if (check_not_receiving(cache, "unmap", start, length, false) < 0)
		return -EBUSY;
	pinion_mr_forbid_copies(cache, extent_of(map), map->reach);
	pinion_mr_note_released(start, start + length);
	pinion_mr_pools_let_go(cache, start, length, true);
	pinion_mr_revoke_range(cache, start, length);
	pinion_mr_map_drop(cache, map);
	return 1;
}

static int
make_changed_params(struct pinion_mr_cache *cache, const struct pinion_mr_region *map,
		    const struct pinion_mr_change *change, struct pinion_reg_params *params)
{
	const struct pinion_device *device = cache->device;

	*params = map->reg.params;
	if (change->access != NULL)
		params->access = *change->access;
	if (pinion_mr_check_access(cache, params->access) < 0)
		return -EINVAL;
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
	if (map->source == PINION_MR_SOURCE_APPLICATION ?
		    change->range != NULL || change->access != NULL || change->pd != NULL :
		    map->source == PINION_MR_SOURCE_DMABUF && change->range != NULL) {
		PINION_LOG(ERR, device->name,
			   "the mapping at %#" PRIxPTR
			   " cannot be changed in that way. End it, and "
			   "make another",
			   params->start);
		return -ENOTSUP;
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
	pinion_mr_revoke_range(cache, start, end - start);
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
	if (pinion_mr_region_lends(old)) {
		if (check_not_receiving(cache, "change", params.start, params.length, false) < 0)
			return -EBUSY;
		/* No pool borrows from a mapping that is changing. */
		pinion_mr_pools_give_back(cache, old);
	}

	old->changing = true;
	pinion_mr_forbid_copies(cache, extent_of(old), old->reach);
	/* A new MR is made before the old one is retired, so WQEs with the old lkey stay valid. */
	if (in_use || cache->config.backend->modify == NULL || params.dmabuf != NULL)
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
