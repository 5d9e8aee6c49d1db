/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdlib.h>

#include "device/log.h"
#include "mr/lend.h"
#include "mr/mempool.h"
#include "mr/region.h"

struct search {
	struct pinion_mr_cache *cache;
	const struct pinion_mr_region *recent;
	struct pinion_extents found;
	size_t most; /* no fewer than the mappings that were found */
};

static bool
holds(const struct pinion_mr_region *map, uintptr_t start, size_t length)
{
	return map != NULL && start >= map->reg.params.start &&
	       start + length <= pinion_mr_region_end(map);
}

static int
add_lender(uintptr_t start, size_t length, void *argument)
{
	struct search *search = argument;
	const struct pinion_mr_region *map;

	if (holds(search->recent, start, length))
		return 0;
	map = pinion_mr_find_map(search->cache, start, start + 1);
	if (!holds(map, start, length) || !pinion_mr_region_lends(map) || !map->in_table ||
	    map->changing || !(map->reg.params.access & IBV_ACCESS_LOCAL_WRITE))
		return -ENOENT;
	search->recent = map;
	search->most++;
	return pinion_extents_add(&search->found, map->reg.params.start, map->reg.params.length, 1);
}

int
pinion_mr_find_lenders(struct pinion_mr_cache *cache, struct rte_mempool *mp,
		       struct pinion_mr_region_list *lenders)
{
	struct search search = {.cache = cache};
	int ret =
		cache->lenders > 0 ? pinion_mempool_each_buffer(mp, add_lender, &search) : -ENOENT;

	if (ret == 0 && search.most > 0) {
		lenders->items = calloc(search.most, sizeof(lenders->items[0]));
		ret = lenders->items == NULL ? -ENOMEM : 0;
	}
	/* Merging sorts them, and an extent is then a row of mappings without a gap. */
	pinion_extents_merge(&search.found);
	for (size_t i = 0; ret == 0 && i < search.found.count; i++) {
		for (uintptr_t at = search.found.items[i].start; at < search.found.items[i].end;) {
			lenders->items[lenders->count] = pinion_mr_find_map(cache, at, at + 1);
			at = pinion_mr_region_end(lenders->items[lenders->count++]);
		}
	}
	free(search.found.items);
	return ret == -ENOENT ? 0 : ret;
}

int
pinion_mr_check_own_pages(struct pinion_mr_cache *cache, const char *pool,
			  const struct pinion_extents *pages, bool quiet)
{
	const struct pinion_mr_region *map = NULL;

	for (size_t i = 0; i < pages->count && map == NULL; i++)
		map = pinion_mr_find_dmabuf(cache, pages->items[i].start, pages->items[i].end);
	if (map == NULL)
		return 0;
	if (!quiet)
		PINION_LOG(ERR, cache->device->name,
			   "pool %s touches the dma-buf at %#" PRIxPTR
			   ", so each of its buffers must lie inside one such mapping, with local "
			   "write access in the port's PD",
			   pool, map->reg.params.start);
	return -EINVAL;
}
