/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The inside of the MR cache.
 *
 * Invariants:
 * 1. A region has an owner whose end is announced: pools, a mapping, a heap page or a queue.
 *    Other memory is never registered, as its key could outlive its pages.
 * 2. A region in the table is in the queues' PD, and never changes while there are readers.
 * 3. A key leaves the table before its owner's addresses can be used again.
 * 4. A key is broken only once no burst can have it in hand and no unfinished descriptor names
 *    it. So regions may overlap, and a burst may take whichever key it finds first.
 *
 * Lock order: the list of caches, EAL's tailq lock, a heap's lock, the hotplug lock, and last
 * the cache's mutex. EAL calls us with the middle three held, so nothing under the mutex may
 * touch DPDK's heap: records come from libc. Functions here need the mutex unless they say so.
 */
#ifndef PINION_MR_PRIVATE_H
#define PINION_MR_PRIVATE_H

#include <pthread.h>

#include <rte_tailq.h>

#include "mr/mr.h"

struct pinion_mr_region {
	TAILQ_ENTRY(pinion_mr_region) next;
	struct pinion_reg reg;
	enum pinion_mr_owner owner;
	char name[RTE_MEMPOOL_NAMESIZE];
	size_t pinned_bytes;
	bool in_table;
	bool overdue;	    /* retired, and not worth waiting for any more */
	unsigned int pools; /* that share it */
	unsigned int users; /* up to date only for pinion_mr_describe() */
};

TAILQ_HEAD(pinion_mr_regions, pinion_mr_region);

struct pinion_mr_cache {
	LIST_ENTRY(pinion_mr_cache) next;
	struct pinion_device *device;
	struct pinion_mr_config config;
	struct pinion_mr_table *table;
	bool sees_freed_pages; /* false in legacy memory mode */

	pthread_mutex_t mutex;

	struct pinion_mr_regions regions;
	struct pinion_mr_regions retired;
	LIST_HEAD(, pinion_mr_reader) readers;
	LIST_HEAD(, pinion_mr_pool) pools;
	LIST_HEAD(, pinion_mr_pd) pds;
	/* Search trees, for tsearch(). */
	void *pools_by_address;
	void *pool_regions_by_range;
	void *maps_by_range;

	bool ahead;
	unsigned int pools_pending; /* pinned pools that are waiting for their buffers */
	bool quiet;		    /* a failure would only repeat the last one's message */
	/* After a failure, the timer cycle until which misses are not served from that source. */
	uint64_t pool_backoff;
	uint64_t heap_backoff;
	const struct rte_mempool *failed_pools[8]; /* the latest to get no key after a miss */
	unsigned int pool_failures;
};

static inline void
pinion_mr_count(uint64_t *statistic, uint64_t change)
{
	__atomic_fetch_add(statistic, change, __ATOMIC_RELAXED);
}

static inline uintptr_t
pinion_mr_end(const struct pinion_mr_region *region)
{
	return region->reg.params.start + region->reg.params.length;
}

static inline bool
pinion_mr_overlaps(const struct pinion_mr_region *region, uintptr_t start, size_t length)
{
	return region->reg.params.start < start + length && start < pinion_mr_end(region);
}

/* pinion_mr_region.c */

/* The size of the pages at an address, as EAL knows it. Needs no lock. */
size_t pinion_mr_page_size(uintptr_t address);
/* Local write, in the queues' PD. */
struct pinion_reg_params pinion_mr_default_params(const struct pinion_mr_cache *cache,
						  uintptr_t start, size_t length);
struct pinion_mr_range pinion_mr_range(const struct pinion_mr_region *region);
void pinion_mr_describe(const struct pinion_mr_region *region, struct pinion_mr_info *info);
/* Registers and, if the port's queues can use the key, enters it in the table. */
int pinion_mr_region_create(struct pinion_mr_cache *cache, enum pinion_mr_owner owner,
			    const char *name, const struct pinion_reg_params *params,
			    struct pinion_mr_region *donor, struct pinion_mr_region **created);
/* Changes a region that nothing uses. If that sets *broken, it can only be destroyed. */
int pinion_mr_region_modify(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
			    const struct pinion_reg_params *params, bool *broken);
/* Only for a key that no descriptor can name. */
void pinion_mr_region_destroy(struct pinion_mr_cache *cache, struct pinion_mr_region *region);
/* Takes the key out of the table, and leaves the rest to pinion_mr_settle(). */
void pinion_mr_region_retire(struct pinion_mr_cache *cache, struct pinion_mr_region *region);
/* Destroys the retired regions that nobody needs, waiting a moment for those newly retired. */
void pinion_mr_settle(struct pinion_mr_cache *cache);

/* pinion_mr_pool.c */

/* These three take the mutex themselves. */
void pinion_mr_pool_ready(struct pinion_mr_cache *cache, struct rte_mempool *mp);
void pinion_mr_pool_destroyed(struct pinion_mr_cache *cache, const struct rte_mempool *mp);
void pinion_mr_pool_missed(struct pinion_mr_cache *cache, const struct rte_mempool *hint);
void pinion_mr_pools_poll(struct pinion_mr_cache *cache);
void pinion_mr_pools_lose_pages(struct pinion_mr_cache *cache, uintptr_t start, size_t length);
void pinion_mr_pools_count_users(struct pinion_mr_cache *cache);
/* Prepares for an unmap, or returns the name of a pool there that a running Rx queue fills. */
const char *pinion_mr_pools_unmap(struct pinion_mr_cache *cache, uintptr_t start, size_t length);
void pinion_mr_pools_clear(struct pinion_mr_cache *cache);

/* pinion_mr_map.c */

void pinion_mr_map_drop(struct pinion_mr_cache *cache, struct pinion_mr_region *map);
void pinion_mr_pds_clear(struct pinion_mr_cache *cache);

/* pinion_mr_heap.c */

/* These two need no mutex. */
int pinion_mr_heap_watch(struct pinion_mr_cache *cache);
void pinion_mr_heap_unwatch(struct pinion_mr_cache *cache);
/* Bracket a registration that a miss caused. Begin returns false if it should not be tried. */
bool pinion_mr_miss_begin(struct pinion_mr_cache *cache, uint64_t backoff);
void pinion_mr_miss_end(struct pinion_mr_cache *cache, uint64_t *backoff, int result);

#endif /* PINION_MR_PRIVATE_H */
