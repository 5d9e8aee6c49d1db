/* SPDX-License-Identifier: BSD-3-Clause */

/* Serves misses: addresses for which a Tx burst found no lkey. */
#ifndef PINION_MR_MISS_H
#define PINION_MR_MISS_H

#include "mr/types.h"

/*
 * Tries to register the memory at the address, and returns whether it has an lkey now. The hint
 * is the pool that owned the buffer: it may be NULL, or freed by now.
 */
bool pinion_mr_serve_miss(struct pinion_mr_cache *cache, uintptr_t address,
			  const struct rte_mempool *hint);
/* Retires the MRs of all the heap pages that misses have registered. */
void pinion_mr_release_heap(struct pinion_mr_cache *cache);

#endif /* PINION_MR_MISS_H */
