/* SPDX-License-Identifier: BSD-3-Clause */

/* The MRs of mempools, and the references that keep a pool registered. */
#ifndef PINION_MR_POOL_H
#define PINION_MR_POOL_H

#include "mr/lend.h"
#include "mr/types.h"

struct pinion_mr_pool;

/*
 * Registers an Rx queue's pool, and takes the queue's reference to it. If the mempool is freed,
 * the handle loses its MRs but stays valid until it is released.
 */
int pinion_mr_pool_acquire(struct pinion_mr_cache *cache, struct rte_mempool *mp,
			   struct pinion_mr_pool **pool);
/* Takes one more such reference. */
void pinion_mr_pool_hold(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
void pinion_mr_pool_release(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/*
 * Returns the number of the pool's ranges, sorted in an array that the caller frees. Their lkeys
 * stay valid until pinion_mr_pool_stop().
 */
int pinion_mr_pool_start(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
			 struct pinion_mr_range **ranges);
void pinion_mr_pool_stop(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/* Registers what the pool has gained, also if its buffers have moved. */
int pinion_mr_pool_look_again(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/* These take and drop the application's references to a pool. */
int pinion_mr_pool_register(struct pinion_mr_cache *cache, struct rte_mempool *mp);
int pinion_mr_pool_unregister(struct pinion_mr_cache *cache, struct rte_mempool *mp);

/* Internal to mr/. */

/* The regions of a pool, and the pool as it was when they were planned, to detect a change. */
struct pinion_mr_cover {
	struct pinion_mr_region_list regions;
	uint32_t chunks;
	bool pinned;
};

/* Times are in TSC cycles. */
struct pinion_mr_pool {
	struct rte_mempool *mp; /* NULL once freed; it comes first, as the tree's sort key */
	TAILQ_ENTRY(pinion_mr_pool) next;
	char name[RTE_MEMPOOL_NAMESIZE];

	/* The references to the pool's MRs, which are retired with the last one. */
	unsigned int queues;
	unsigned int application;
	bool cached; /* registered ahead of use, or after a miss */

	/* Each of these keeps the record too. */
	unsigned int waiters;	/* threads that come back to it after releasing the mutex */
	uint64_t pending_until; /* 0 unless its buffers are awaited */
	uint64_t retry_at;	/* 0 unless a miss has failed to register it */
	bool suspect;		/* its mbufs looked finished before DPDK had set them up */

	uint64_t announced; /* 0 if it was not seen being made */
	unsigned int running_queues;
	struct pinion_mr_cover cover;
	struct pinion_mr_region_list outdated; /* replaced, but running Rx queues have the lkeys */
	struct pinion_mr_cover plan;	       /* has regions while a thread is registering them */
	bool cancelled;			       /* that thread is to give up */
};

/*
 * The application may release memory that it has unmapped, with no further notice. These two keep
 * that fact for every cache of the process, and beyond the life of any.
 */
void pinion_mr_note_released(uintptr_t start, uintptr_t end);
void pinion_mr_note_mapped(uintptr_t start, uintptr_t end);

/* Internal to mr/. The caller holds the cache's mutex. */

struct pinion_mr_pool *pinion_mr_pool_find(struct pinion_mr_cache *cache,
					   const struct rte_mempool *mp);
/* Returns NULL without memory. pinion_mr_pool_tidy() must follow. */
struct pinion_mr_pool *pinion_mr_pool_get(struct pinion_mr_cache *cache, struct rte_mempool *mp);
/* Retires the MRs of a pool without references, and frees its record if nothing keeps it. */
void pinion_mr_pool_tidy(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
void pinion_mr_pool_set_pending(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
				uint64_t until);
bool pinion_mr_pool_is_up_to_date(const struct pinion_mr_pool *pool);

static inline bool
pinion_mr_pool_is_busy(const struct pinion_mr_pool *pool)
{
	return pool->plan.regions.items != NULL;
}

/*
 * Finds the pages under a pool that is not busy, and plans their regions. The pool's memory is
 * known to have been in use at the time alive_at; pinned buffers that were released later give
 * -ESTALE. After success, pinion_mr_pool_carry_out() must follow, though the mutex may be released
 * first.
 */
int pinion_mr_pool_plan(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool,
			uint64_t alive_at, bool quiet);
/* Makes the MRs, and releases the mutex meanwhile. On failure the pool keeps its old ones. */
int pinion_mr_pool_carry_out(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/* Retires the pool's MRs, and cancels any that are being made. */
void pinion_mr_pool_drop_regions(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);
/* Does that for a freed mempool, and drops all references but those that Rx queues must release. */
void pinion_mr_pool_forget(struct pinion_mr_cache *cache, struct pinion_mr_pool *pool);

/* Brings the users and the name of each pool's regions up to date. */
void pinion_mr_pools_count_users(struct pinion_mr_cache *cache);

#endif /* PINION_MR_POOL_H */
