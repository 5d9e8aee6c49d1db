/* SPDX-License-Identifier: BSD-3-Clause */

/* The PDs that the application allocates, to move mappings to. */
#ifndef PINION_MR_PD_H
#define PINION_MR_PD_H

#include "mr/types.h"

int pinion_mr_alloc_pd(struct pinion_mr_cache *cache, struct pinion_pd *pd);
int pinion_mr_free_pd(struct pinion_mr_cache *cache, uint32_t number);

/* Internal to mr/. The caller holds the cache's mutex. */

/* Frees the PDs that the application allocated and left behind. */
void pinion_mr_pds_clear(struct pinion_mr_cache *cache);

#endif /* PINION_MR_PD_H */
