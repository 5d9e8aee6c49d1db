/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The MR cache: all memory that one device may read or write. Any thread may call these
 * functions, but no burst. They return 0 or a negative errno, and log the cause.
 */
#ifndef PINION_MR_H
#define PINION_MR_H

#include <sys/queue.h>

#include <rte_byteorder.h>
#include <rte_mempool.h>

#include "mr/backend/reg.h"
#include "mr/extent.h"
#include "mr/table.h"

struct pinion_mr_cache;
struct pinion_mr_pool;
struct pinion_mr_region;

/* Any process may read these, and clear the failures, with atomic accesses. */
struct pinion_mr_stats {
	uint64_t regions;
	uint64_t pinned_bytes;
	uint64_t failures;
	uint64_t pools_freed;
};

struct pinion_mr_config {
	const struct pinion_reg_backend *backend;
	uint64_t budget;	       /* the most bytes to pin */
	struct pinion_mr_stats *stats; /* zeroed, and kept up to date by the cache */
};

/* A running queue that takes keys from the table. No key is broken while a reader needs it. */
struct pinion_mr_reader {
	LIST_ENTRY(pinion_mr_reader) next;
	const uint32_t *epoch; /* see pinion_epoch.h */
	/* Whether a descriptor that the card has yet to finish may name the key. */
	bool (*holds)(const struct pinion_mr_reader *reader, rte_be32_t key);
};

enum pinion_mr_owner {
	PINION_MR_OWNER_POOL,
	PINION_MR_OWNER_MAP,
	PINION_MR_OWNER_HEAP,
	PINION_MR_OWNER_QUEUE,
	PINION_MR_OWNER_NONE, /* waiting for descriptors that name it */
};

struct pinion_mr_info {
	struct pinion_reg_params params;
	uint32_t lkey;
	uint32_t rkey;
	enum pinion_mr_owner owner;
	unsigned int users;
	char name[RTE_MEMPOOL_NAMESIZE];
};

int pinion_mr_cache_create(struct pinion_device *device, const struct pinion_mr_config *config,
			   struct pinion_mr_cache **created);
/* Every queue must have given back what it took. */
void pinion_mr_cache_destroy(struct pinion_mr_cache *cache);
/* All that a burst sees of the cache. */
const struct pinion_mr_table *pinion_mr_cache_table(const struct pinion_mr_cache *cache);
/* Finishes what had to wait. To be called every few milliseconds while there are readers. */
void pinion_mr_cache_poll(struct pinion_mr_cache *cache);
void pinion_mr_add_reader(struct pinion_mr_cache *cache, struct pinion_mr_reader *reader);
/* The reader's queue must be gone from the card. */
void pinion_mr_remove_reader(struct pinion_mr_cache *cache, struct pinion_mr_reader *reader);

/* Returns the number of regions, described in an array that the caller frees. */
int pinion_mr_list(struct pinion_mr_cache *cache, struct pinion_mr_info **infos);
const char *pinion_mr_owner_name(enum pinion_mr_owner owner);
/* Returns -ENOENT, without a log, unless one key covers the range. */
int pinion_mr_lookup(struct pinion_mr_cache *cache, uintptr_t start, size_t length, uint32_t *lkey);

/* A queue's own buffer. Its key is in no table. */
int pinion_mr_add_buffer(struct pinion_mr_cache *cache, const char *name, void *start,
			 size_t length, struct pinion_mr_region **region, rte_be32_t *key);
void pinion_mr_remove_buffer(struct pinion_mr_cache *cache, struct pinion_mr_region *region);

/* An Rx queue's reference to its pool. The handle outlives the pool, and only loses its keys. */
int pinion_mr_pool_acquire(struct pinion_mr_cache *cache, struct rte_mempool *mp,
			   struct pinion_mr_pool **pool);
void pinion_mr_pool_release(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/*
 * Fixes the pool's keys until pinion_mr_pool_stop(). Returns the number of its windows, sorted
 * in an array that the caller frees.
 */
int pinion_mr_pool_start(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
			 struct pinion_mr_range **windows);
void pinion_mr_pool_stop(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/* The application's references to a pool. */
int pinion_mr_pool_register(struct pinion_mr_cache *cache, struct rte_mempool *mp);
int pinion_mr_pool_unregister(struct pinion_mr_cache *cache, struct rte_mempool *mp);
/* A pool event of another process. It comes late, so the pool is only a hint. */
void pinion_mr_report_pool(struct pinion_mr_cache *cache, const struct rte_mempool *hint,
			   bool made);
/* While this is on, the cache holds a reference to every packet pool that it can register. */
void pinion_mr_register_ahead(struct pinion_mr_cache *cache, bool on);
/*
 * Registers the memory at an address that had no key, if its end will be announced. The pool
 * that owned the buffer is a hint: it may be NULL, or freed by now. Returns whether it has one now.
 */
bool pinion_mr_serve_miss(struct pinion_mr_cache *cache, uintptr_t address,
			  const struct rte_mempool *hint);
/* Ends the regions of all heap pages. */
void pinion_mr_release_heap(struct pinion_mr_cache *cache);

/* What to change in a mapping. NULL leaves that part alone. */
struct pinion_mr_change {
	const struct pinion_extent *range;
	const uint32_t *access;
	const struct pinion_pd *pd;
};

int pinion_mr_map(struct pinion_mr_cache *cache, uintptr_t start, size_t length);
int pinion_mr_unmap(struct pinion_mr_cache *cache, uintptr_t start, size_t length);
/* Describes the mapping as it stands afterwards, also on failure: length 0 if there is none. */
int pinion_mr_reregister(struct pinion_mr_cache *cache, uintptr_t start,
			 const struct pinion_mr_change *change, struct pinion_mr_info *info,
			 bool *key_kept);
int pinion_mr_alloc_pd(struct pinion_mr_cache *cache, struct pinion_pd *pd);
int pinion_mr_free_pd(struct pinion_mr_cache *cache, uint32_t number);

#endif /* PINION_MR_H */
