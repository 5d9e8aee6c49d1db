/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The plain types that the files of the MR cache share. Code outside mr/ treats a cache and a
 * region as opaque handles.
 */
#ifndef PINION_MR_TYPES_H
#define PINION_MR_TYPES_H

#include <pthread.h>
#include <sys/queue.h>

#include <rte_byteorder.h>
#include <rte_mempool.h>
#include <rte_tailq.h>

#include "mr/backend/reg.h"
#include "mr/table.h"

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

/* A running Tx queue, whose bursts look lkeys up in the table. */
struct pinion_mr_reader {
	LIST_ENTRY(pinion_mr_reader) next;
	const uint32_t *epoch; /* see epoch.h */
	/* Whether a WQE that the card has yet to complete may carry the lkey. */
	bool (*holds)(const struct pinion_mr_reader *reader, rte_be32_t lkey);
};

enum pinion_mr_owner {
	PINION_MR_OWNER_POOL,
	PINION_MR_OWNER_MAP,
	PINION_MR_OWNER_HEAP,
	PINION_MR_OWNER_QUEUE,
	PINION_MR_OWNER_NONE, /* retired: the MR stays until no WQE carries its lkey */
};

/* A copy of a region's details, for the public API and telemetry. */
struct pinion_mr_info {
	struct pinion_reg_params params;
	uint32_t lkey;
	uint32_t rkey;
	enum pinion_mr_owner owner;
	unsigned int users;
	char name[RTE_MEMPOOL_NAMESIZE];
};

/* Our record of one MR. */
struct pinion_mr_region {
	TAILQ_ENTRY(pinion_mr_region) next;
	struct pinion_reg reg;
	enum pinion_mr_owner owner;
	char name[RTE_MEMPOOL_NAMESIZE];
	size_t pinned_bytes;
	bool in_table;
	bool overdue;	    /* retired, and its WQEs have already outlasted one wait */
	unsigned int pools; /* how many pools share it */
	unsigned int users; /* brought up to date only by pinion_mr_list() */
};

TAILQ_HEAD(pinion_mr_regions, pinion_mr_region);

struct pinion_mr_cache {
	LIST_ENTRY(pinion_mr_cache) next;
	struct pinion_device *device;
	struct pinion_mr_config config;
	struct pinion_mr_table *table;
	bool sees_freed_pages; /* false in legacy memory mode, which has no memory events */

	/* Guards the fields below, and changes to the table. mr.c gives the lock order. */
	pthread_mutex_t mutex;

	struct pinion_mr_regions regions;
	struct pinion_mr_regions retired;
	LIST_HEAD(, pinion_mr_reader) readers;
	TAILQ_HEAD(, pinion_mr_pool) pools;
	TAILQ_HEAD(, pinion_mr_pd) pds;
	/* Search trees, for tsearch(). */
	void *pools_by_address;
	void *pool_regions_by_range;
	void *maps_by_range;

	bool ahead;		    /* see pinion_mr_register_ahead() */
	unsigned int pools_pending; /* pinned pools that are waiting for their buffers */
	bool quiet;		    /* set while a failure would only repeat the last message */
	/* After a failure, the timer cycle until which misses register no pool, or no heap page. */
	uint64_t pool_backoff;
	uint64_t heap_backoff;
	const struct rte_mempool *failed_pools[8]; /* the latest that a miss failed to register */
	unsigned int pool_failures;
};

#endif /* PINION_MR_TYPES_H */
