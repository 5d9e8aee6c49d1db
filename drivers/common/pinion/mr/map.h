/* SPDX-License-Identifier: BSD-3-Clause */

/* The MRs of memory that the application maps, and the PDs that it may move them to. */
#ifndef PINION_MR_MAP_H
#define PINION_MR_MAP_H

#include "mr/sets/extent.h"
#include "mr/types.h"

/* What to change in a mapping. NULL leaves that part alone. */
struct pinion_mr_change {
	const struct pinion_extent *range;
	const uint32_t *access;
	const struct pinion_pd *pd;
};

/* The same range may be mapped once for each of the device's ports, and is unmapped as often. */
int pinion_mr_map(struct pinion_mr_cache *cache, uintptr_t start, size_t length,
		  unsigned int ports);
/* Fills info with the mapping as it stands afterwards, also on failure: length 0 if it is gone. */
int pinion_mr_reregister(struct pinion_mr_cache *cache, uintptr_t start,
			 const struct pinion_mr_change *change, struct pinion_mr_info *info,
			 bool *lkey_kept);
int pinion_mr_alloc_pd(struct pinion_mr_cache *cache, struct pinion_pd *pd);
int pinion_mr_free_pd(struct pinion_mr_cache *cache, uint32_t number);

/* Internal to mr/. The caller holds the cache's mutex. */

/* Returns 1 if the mapping has ended, 0 if nothing else changes, or a negative errno. */
int pinion_mr_map_remove(struct pinion_mr_cache *cache, uintptr_t start, size_t length);
/* Forgets a mapping, and retires its MR. */
void pinion_mr_map_drop(struct pinion_mr_cache *cache, struct pinion_mr_region *map);
/* Does that because EAL frees its pages. The application may still unmap it. */
void pinion_mr_map_lose(struct pinion_mr_cache *cache, struct pinion_mr_region *map);
/* Frees the PDs that the application allocated and left behind. */
void pinion_mr_pds_clear(struct pinion_mr_cache *cache);

#endif /* PINION_MR_MAP_H */
