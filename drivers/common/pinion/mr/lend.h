/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finds the mappings that lend a pool their MRs. A dma-buf has no pages that a pool could register,
 * and the application attaches its own MR so that none is pinned twice. Internal to mr/.
 */
#ifndef PINION_MR_LEND_H
#define PINION_MR_LEND_H

#include "mr/sets/extent.h"
#include "mr/types.h"

struct pinion_mr_region_list {
	struct pinion_mr_region **items;
	size_t count;
};

/*
 * If each of the pool's buffers lies in a mapping that lends, and that the port may receive into,
 * this lists those mappings in their order. Otherwise the list stays empty. Returns 0 or -ENOMEM.
 * The caller holds the cache's mutex.
 */
int pinion_mr_find_lenders(struct pinion_mr_cache *cache, struct rte_mempool *mp,
			   struct pinion_mr_region_list *lenders);
/* Returns -EINVAL if a pool that has no lenders would register the addresses of a dma-buf. */
int pinion_mr_check_own_pages(struct pinion_mr_cache *cache, const char *pool,
			      const struct pinion_extents *pages, bool quiet);

#endif /* PINION_MR_LEND_H */
