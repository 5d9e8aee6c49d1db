/* SPDX-License-Identifier: BSD-3-Clause */

/* What Pinion needs to know about DPDK's mempools. */
#ifndef PINION_MEMPOOL_H
#define PINION_MEMPOOL_H

#include <stdbool.h>

#include <rte_mempool.h>

#include "mr/sets/extent.h"

/* Whether the pool may hold packet data. Errs towards yes: it may not be initialised yet. */
bool pinion_mempool_holds_packets(struct rte_mempool *mp);
/* Whether the pool's mbufs have pinned external buffers. */
bool pinion_mempool_is_pinned(struct rte_mempool *mp);
/*
 * Returns false for a pinned pool whose mbufs have yet to get their external buffers, unless they
 * lie in memory that an earlier pool has left uncleared.
 */
bool pinion_mempool_has_buffers(struct rte_mempool *mp);
/* Whether the pool is populated, and has its buffers. */
bool pinion_mempool_is_finished(struct rte_mempool *mp);
/* Visits each pinned buffer, or else each chunk, until a visit returns other than 0. Returns that.
 */
int pinion_mempool_each_buffer(struct rte_mempool *mp,
			       int (*visit)(uintptr_t start, size_t length, void *argument),
			       void *argument);
/* Finds the pages under the pool's data buffers. Returns 0 or -ENOMEM. */
int pinion_mempool_extents(struct rte_mempool *mp, size_t (*page_size)(uintptr_t address),
			   struct pinion_extents *extents);
/* Finds the buffers themselves, to the byte. */
int pinion_mempool_exact_extents(struct rte_mempool *mp, struct pinion_extents *extents);
/* Whether any byte of the range is among the pool's data buffers, or its chunks. */
bool pinion_mempool_overlaps(struct rte_mempool *mp, uintptr_t start, size_t length);
/* As rte_mempool_walk(), but no pool can be freed meanwhile. Holds EAL's tailq lock. */
void pinion_mempool_walk(void (*visit)(struct rte_mempool *mp, void *argument), void *argument);
/* Visits a pool in that way if it still exists, and returns whether it does. */
bool pinion_mempool_visit(const struct rte_mempool *hint,
			  void (*visit)(struct rte_mempool *mp, void *argument), void *argument);

/* Whether the pool lies in memory that EAL knows, which the primary and secondaries share. */
bool pinion_mempool_is_shared(const struct rte_mempool *mp);

#endif /* PINION_MEMPOOL_H */
