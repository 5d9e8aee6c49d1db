/* SPDX-License-Identifier: BSD-3-Clause */

/* Serves misses, and tells the bursts what to do with memory that has no lkey. */
#ifndef PINION_MR_MISS_H
#define PINION_MR_MISS_H

#include "mr/types.h"

/* If a miss has not been served after this time, bursts stop waiting for lkeys. */
#define PINION_MR_PATIENCE_MS 1000

/* Tries to register the memory at the address. */
void pinion_mr_serve_miss(struct pinion_mr_cache *cache, const struct pinion_mr_miss *miss);

/* Internal to mr/. The kernel reads for us, so nothing faults. If it may not, this says no. */
bool pinion_mr_is_unreadable(uintptr_t address);

/* Internal to mr/. The caller holds the cache's mutex. */

/* Retires the MRs that were made for Tx alone: those of heap pages, and of cached pools. */
void pinion_mr_release_cached(struct pinion_mr_cache *cache);
/* Keeps bursts from reading a range without a mapping, if it is unreadable or external. */
void pinion_mr_forbid_copies(struct pinion_mr_cache *cache, struct pinion_extent range,
			     enum pinion_mr_reach reach);
/* Keeps bursts from reading those of EAL's external areas that are a device's memory. */
void pinion_mr_survey_areas(struct pinion_mr_cache *cache);

#endif /* PINION_MR_MISS_H */
