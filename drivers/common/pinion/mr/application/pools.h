/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What becomes of the pools in a range that the application maps, unmaps or frees. The caller holds
 * the cache's mutex.
 */
#ifndef PINION_MR_APPLICATION_POOLS_H
#define PINION_MR_APPLICATION_POOLS_H

#include "mr/types.h"

/* Retires the MRs of each pool on these pages, which are about to go or to be replaced. */
void pinion_mr_pools_drop_pages(struct pinion_mr_cache *cache, uintptr_t start, size_t length);
/*
 * Returns the name of a pool that has a running Rx queue, and buffers in the range, or NULL. With
 * `pages`, it is enough that one of its MRs reaches into the range.
 */
const char *pinion_mr_pools_receiving(struct pinion_mr_cache *cache, uintptr_t start, size_t length,
				      bool pages);
/* Takes its regions from each pool that a mapping has lent its MR to. */
void pinion_mr_pools_give_back(struct pinion_mr_cache *cache, const struct pinion_mr_region *map);
/* Retires the MRs that only Tx or stopped queues have for the pools in a range that now lends. */
void pinion_mr_pools_make_way(struct pinion_mr_cache *cache, uintptr_t start, size_t length);
/*
 * Retires the MRs of the pinned pools in a range that is no longer mapped. It spares those of
 * running Rx queues, and unless `all`, those that the application has registered.
 */
void pinion_mr_pools_let_go(struct pinion_mr_cache *cache, uintptr_t start, size_t length,
			    bool all);

#endif /* PINION_MR_APPLICATION_POOLS_H */
