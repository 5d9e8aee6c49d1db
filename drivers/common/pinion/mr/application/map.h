/* SPDX-License-Identifier: BSD-3-Clause */

/* The MRs of memory that the application maps. */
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

/* Internal to mr/. These take the cache's mutex. */

int pinion_mr_map_add_dmabuf(struct pinion_mr_cache *cache, uintptr_t start, size_t length, int fd,
			     uint64_t offset);
/* Maps the application's own MR, and says whether the processor may read its memory. */
int pinion_mr_map_add_given(struct pinion_mr_cache *cache, const struct ibv_mr *mr, uintptr_t start,
			    uint32_t access, enum pinion_mr_reach *reach);

/* Internal to mr/. The caller holds the cache's mutex. */

/* Returns 1 if the mapping has ended, 0 if nothing else changes, or a negative errno. */
int pinion_mr_map_remove(struct pinion_mr_cache *cache, uintptr_t start, size_t length,
			 enum pinion_mr_source source);
/* Forgets a mapping, and retires its MR. */
void pinion_mr_map_drop(struct pinion_mr_cache *cache, struct pinion_mr_region *map);
/* Does that because EAL frees its pages. The application may still unmap it. */
void pinion_mr_map_lose(struct pinion_mr_cache *cache, struct pinion_mr_region *map);

#endif /* PINION_MR_MAP_H */
