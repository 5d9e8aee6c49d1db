/* SPDX-License-Identifier: BSD-3-Clause */

/* Another thread may end a grant while it is made, so its regions are found by its number. */

#include <stdlib.h>

#include "device/log.h"
#include "mr/application/grant.h"
#include "mr/mempool.h"
#include "mr/messages.h"
#include "mr/region.h"

#define REMOTE_RIGHTS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

/* Which regions of grants to end: those of a pool with a number in a span, or else of a range. */
struct choice {
	const struct rte_mempool *mp;
	uint64_t first;
	uint64_t last;
	uintptr_t start;
	size_t length;
};

static bool
is_chosen(const struct pinion_mr_region *region, const struct choice *choice)
{
	if (region->owner != PINION_MR_OWNER_GRANT)
		return false;
	if (choice->mp == NULL)
		return pinion_mr_region_overlaps(region, choice->start, choice->length);
	return region->granted_pool == choice->mp && region->grant >= choice->first &&
	       region->grant <= choice->last;
}

static void
end_grants(struct pinion_mr_cache *cache, struct choice choice)
{
	struct pinion_mr_region *region, *following;

	if (cache->grants == 0)
		return;
	TAILQ_FOREACH(region, &cache->planned, next)
		region->cancelled |= is_chosen(region, &choice);
	RTE_TAILQ_FOREACH_SAFE(region, &cache->regions, next, following) {
		if (region->owner != PINION_MR_OWNER_GRANT)
			break;
		if (!is_chosen(region, &choice))
			continue;
		region->unused = true;
		pinion_mr_region_retire(cache, region);
	}
}

void
pinion_mr_revoke_pool(struct pinion_mr_cache *cache, const struct rte_mempool *mp)
{
	end_grants(cache, (struct choice){.mp = mp, .last = UINT64_MAX});
}

void
pinion_mr_revoke_range(struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	end_grants(cache, (struct choice){.start = start, .length = length});
}

/* Returns the parameters for the start of an extent, up to where it enters or leaves a dma-buf. */
static struct pinion_reg_params
first_piece(struct pinion_mr_cache *cache, uintptr_t start, uintptr_t end)
{
	struct pinion_reg_params params = pinion_mr_default_params(cache, start, 0);
	const struct pinion_mr_region *map;

	while ((map = pinion_mr_find_dmabuf(cache, start, end)) != NULL &&
	       map->reg.params.start > start)
		end = map->reg.params.start;
	if (map != NULL) {
		end = RTE_MIN(end, pinion_mr_region_end(map));
		params.dmabuf = map->reg.params.dmabuf;
		params.offset = map->reg.params.offset + (start - map->reg.params.start);
		params.page_size = map->reg.params.page_size;
	}
	params.length = end - start;
	return params;
}

static int
plan_grant(struct pinion_mr_cache *cache, struct rte_mempool *mp, uint32_t access, uint64_t grant,
	   struct pinion_progress *progress)
{
	struct pinion_mr_plan plan = {.owner = PINION_MR_OWNER_GRANT, .name = mp->name};
	struct pinion_extents extents = {0};
	struct pinion_mr_region *region;
	int ret = pinion_mempool_exact_extents(mp, &extents);

	if (ret == 0 && extents.count == 0) {
		PINION_LOG(ERR, cache->device->name,
			   "pool %s lists no memory. Populate it, or fill in its mem_list",
			   mp->name);
		ret = -EINVAL;
	}
	for (size_t i = 0; i < extents.count && ret == 0; i++) {
		for (uintptr_t at = extents.items[i].start; at < extents.items[i].end;
		     at += plan.params.length) {
			plan.params = first_piece(cache, at, extents.items[i].end);
			plan.params.access = access;
			ret = pinion_mr_region_plan(cache, &plan, &region);
			if (ret < 0)
				break;
			region->granted_pool = mp;
			region->grant = grant;
			progress->total += plan.params.length;
		}
	}
	free(extents.items);
	return ret;
}

static struct pinion_mr_region *
next_planned(struct pinion_mr_cache *cache, uint64_t grant)
{
	struct pinion_mr_region *region;

	TAILQ_FOREACH(region, &cache->planned, next)
		if (region->grant == grant)
			break;
	return region;
}

int
pinion_mr_grant(struct pinion_mr_cache *cache, struct rte_mempool *mp, uint32_t access)
{
	struct pinion_progress progress = {
		.device = cache->device->name, .owner = "grant", .name = mp->name};
	struct pinion_mr_region *region;
	int ret = pinion_mr_check_access(cache, access);
	uint64_t grant;

	if (ret < 0)
		return ret;
	pthread_mutex_lock(&cache->mutex);
	grant = ++cache->grants;
	if (access & REMOTE_RIGHTS)
		ret = plan_grant(cache, mp, access, grant, &progress);
	while ((region = next_planned(cache, grant)) != NULL) {
		if (ret == 0)
			ret = pinion_mr_region_make(cache, region, NULL, &progress);
		else
			pinion_mr_region_abandon(cache, region);
	}
	end_grants(cache, ret == 0 ? (struct choice){.mp = mp, .last = grant - 1} :
				     (struct choice){.mp = mp, .first = grant, .last = grant});
	pinion_mr_unlock(cache);
	return ret;
}
