/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of one MR, whatever owns it. */
#ifndef PINION_MR_REGION_H
#define PINION_MR_REGION_H

#include "mr/backend/progress.h"
#include "mr/types.h"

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

/* Whether pools take their lkeys from this mapping, and do not register its memory again. */
static inline bool
pinion_mr_region_lends(const struct pinion_mr_region *region)
{
	return region->owner == PINION_MR_OWNER_MAP && region->source != PINION_MR_SOURCE_PAGES;
}

/* Returns the size of the pages at an address, as EAL knows it. */
size_t pinion_mr_page_size(uintptr_t address);
/* Returns the parameters of an MR with local write access, in the queues' PD. */
struct pinion_reg_params pinion_mr_default_params(const struct pinion_mr_cache *cache,
						  uintptr_t start, size_t length);

/* Internal to mr/. The caller holds the cache's mutex. */

/* Ranges that overlap compare as equal, so a search finds any mapping that a range overlaps. */
int pinion_mr_compare_maps(const void *left, const void *right);
/* Returns a mapping that has some of these addresses, or NULL. */
struct pinion_mr_region *pinion_mr_find_map(struct pinion_mr_cache *cache, uintptr_t start,
					    uintptr_t end);
/* Returns a mapping of a dma-buf that has some of them, or NULL. */
struct pinion_mr_region *pinion_mr_find_dmabuf(struct pinion_mr_cache *cache, uintptr_t start,
					       uintptr_t end);

struct pinion_mr_range pinion_mr_region_range(const struct pinion_mr_region *region);
void pinion_mr_region_info(const struct pinion_mr_region *region, struct pinion_mr_info *info);
/*
 * Sets room aside for an MR, in the budget and the table, and pins nothing. The old region is NULL,
 * or one that the new one is to replace; in_place says that its MR is to be modified.
 */
struct pinion_mr_plan {
	enum pinion_mr_owner owner;
	const char *name;
	struct pinion_reg_params params;
	const struct ibv_mr *given; /* the application's MR, if none is to be made */
	enum pinion_mr_reach reach;
	const struct pinion_mr_region *old;
	bool in_place;
	bool quiet;
};

int pinion_mr_region_plan(struct pinion_mr_cache *cache, const struct pinion_mr_plan *plan,
			  struct pinion_mr_region **planned);
/* Gives a planned region up, and frees it. */
void pinion_mr_region_abandon(struct pinion_mr_cache *cache, struct pinion_mr_region *region);

/*
 * These three release the mutex while the back end works. They add the lkey to the table if the
 * port's queues can use it. On failure the planned region is gone; the result is -ECANCELED, and
 * nothing is logged, if it was cancelled meanwhile.
 */

/* The new MR may take over the pinned pages of the donor, which is the plan's old region. */
int pinion_mr_region_make(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
			  struct pinion_mr_region *donor, struct pinion_progress *progress);
/* Plans and makes a region. */
int pinion_mr_region_create(struct pinion_mr_cache *cache, const struct pinion_mr_plan *plan,
			    struct pinion_mr_region *donor, struct pinion_mr_region **created);
/*
 * Re-registers the MR of an old region that nothing uses, and passes it to the planned one. After
 * success, or a failure that sets *broken, the old region can only be retired.
 */
int pinion_mr_region_modify(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
			    struct pinion_mr_region *old, bool *broken);

/* Destroys the MR of such a broken region, and releases the mutex meanwhile. */
void pinion_mr_region_empty(struct pinion_mr_cache *cache, struct pinion_mr_region *region);
/* Takes the lkey out of the table. */
void pinion_mr_region_withdraw(struct pinion_mr_cache *cache, struct pinion_mr_region *region);
/* Does that, and leaves the MR for this thread's next pinion_mr_unlock() to destroy. */
void pinion_mr_region_retire(struct pinion_mr_cache *cache, struct pinion_mr_region *region);

enum pinion_mr_haste {
	/* Wait for the bursts under way, and about 50 ms for WQEs, before leaving an MR overdue. */
	PINION_MR_PATIENT,
	PINION_MR_AT_ONCE,
	PINION_MR_OVERDUE_TOO,
};

/* Destroys the MRs that this thread has retired, if nothing needs them. May release the mutex. */
void pinion_mr_destroy_retired(struct pinion_mr_cache *cache, enum pinion_mr_haste haste);
/* Does that patiently, and then unlocks the mutex. */
void pinion_mr_unlock(struct pinion_mr_cache *cache);

#endif /* PINION_MR_REGION_H */
