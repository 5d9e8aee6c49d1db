/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of one MR, whatever owns it. */
#ifndef PINION_MR_REGION_H
#define PINION_MR_REGION_H

#include "mr/types.h"

const char *pinion_mr_owner_name(enum pinion_mr_owner owner);
/* Looks an lkey up outside a burst. Returns -ENOENT, unlogged, unless one MR covers the range. */
int pinion_mr_lookup(struct pinion_mr_cache *cache, uintptr_t start, size_t length, uint32_t *lkey);

/* Internal to mr/. These need no lock of their own. */

static inline void
pinion_mr_stat_add(uint64_t *statistic, uint64_t change)
{
	__atomic_fetch_add(statistic, change, __ATOMIC_RELAXED);
}

static inline uintptr_t
pinion_mr_region_end(const struct pinion_mr_region *region)
{
	return region->reg.params.start + region->reg.params.length;
}

static inline bool
pinion_mr_region_overlaps(const struct pinion_mr_region *region, uintptr_t start, size_t length)
{
	return region->reg.params.start < start + length && start < pinion_mr_region_end(region);
}

/* Returns the size of the pages at an address, as EAL knows it. */
size_t pinion_mr_page_size(uintptr_t address);
/* Returns the parameters of an MR with local write access, in the queues' PD. */
struct pinion_reg_params pinion_mr_default_params(const struct pinion_mr_cache *cache,
						  uintptr_t start, size_t length);

/* Internal to mr/. The caller holds the cache's mutex. */

struct pinion_mr_range pinion_mr_region_range(const struct pinion_mr_region *region);
void pinion_mr_region_info(const struct pinion_mr_region *region, struct pinion_mr_info *info);
/*
 * Creates an MR and, if the port's queues can use its lkey, adds it to the table. The donor is
 * NULL, or a region about to be retired, whose pinned pages the new MR may take over.
 */
int pinion_mr_region_create(struct pinion_mr_cache *cache, enum pinion_mr_owner owner,
			    const char *name, const struct pinion_reg_params *params,
			    struct pinion_mr_region *donor, struct pinion_mr_region **created);
/* Re-registers an MR that nothing uses. If this sets *broken, the MR can only be destroyed. */
int pinion_mr_region_modify(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
			    const struct pinion_reg_params *params, bool *broken);
/* Destroys an MR at once, so no WQE may carry its lkey. */
void pinion_mr_region_destroy(struct pinion_mr_cache *cache, struct pinion_mr_region *region);
/* Takes the lkey out of the table, and leaves the MR to pinion_mr_destroy_retired(). */
void pinion_mr_region_retire(struct pinion_mr_cache *cache, struct pinion_mr_region *region);
/* Destroys the retired MRs that no WQE needs. It waits about 50 ms for those newly retired. */
void pinion_mr_destroy_retired(struct pinion_mr_cache *cache);

#endif /* PINION_MR_REGION_H */
