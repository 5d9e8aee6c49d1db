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
#include "mr/sets/no_copy.h"
#include "mr/sets/range_set.h"
#include "mr/sets/verdicts.h"
#include "mr/table.h"

/* Any process may read these, and clear the failures, with atomic accesses. */
struct pinion_mr_stats {
	uint64_t regions;
	uint64_t pinned_bytes;
	uint64_t failures;
};

/* All that a burst sees of the cache. It lies in DPDK's heap, for the sake of secondaries. */
struct pinion_mr_shared {
	struct pinion_mr_table table;
	struct pinion_no_copy no_copy;
	struct pinion_verdicts verdicts;
	uint64_t patience; /* for how many TSC cycles a burst waits for the control thread */
};

static inline const struct pinion_mr_shared *
pinion_mr_shared_of(const struct pinion_mr_table *table)
{
	return container_of(table, const struct pinion_mr_shared, table);
}

/* An address for which a Tx burst found no lkey. */
struct pinion_mr_miss {
	uintptr_t address;
	const struct rte_mempool *pool; /* that owned the buffer: NULL, or perhaps freed by now */
	uint64_t time;			/* in TSC cycles */
	bool foreign;			/* the address is a secondary process's */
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
	uint32_t awaited;      /* the epoch at the latest fence, if it has yet to move on */
	/* Whether a WQE that the card has yet to complete may carry the lkey. */
	bool (*holds)(const struct pinion_mr_reader *reader, rte_be32_t lkey);
};

enum pinion_mr_owner {
	PINION_MR_OWNER_POOL,
	PINION_MR_OWNER_MAP,
	PINION_MR_OWNER_HEAP,
	PINION_MR_OWNER_QUEUE,
	PINION_MR_OWNER_GRANT, /* a pool's MR for remote access, which the port does not use */
	PINION_MR_OWNER_NONE,  /* retired: the MR stays until no WQE carries its lkey */
};

/* Where a region's memory, and its MR, come from. Only mappings have the last kind. */
enum pinion_mr_source {
	PINION_MR_SOURCE_PAGES,
	PINION_MR_SOURCE_DMABUF,
	PINION_MR_SOURCE_APPLICATION, /* the application has made the MR, and will destroy it */
};

/* A copy of a region's details, for the public API and telemetry. */
struct pinion_mr_info {
	struct pinion_reg_params params;
	uint32_t lkey;
	uint32_t rkey;
	enum pinion_mr_owner owner;
	enum pinion_mr_source source;
	unsigned int users;
	char name[RTE_MEMPOOL_NAMESIZE];
};

/* Our record of one MR. */
struct pinion_mr_region {
	TAILQ_ENTRY(pinion_mr_region) next;
	struct pinion_reg reg;
	enum pinion_mr_owner owner;
	enum pinion_mr_source source;
	enum pinion_mr_reach reach;
	char name[RTE_MEMPOOL_NAMESIZE];
	size_t pinned_bytes;
	bool in_table;

	/* These are for a grant: its pool, and the number of the call that made it. */
	const struct rte_mempool *granted_pool;
	uint64_t grant;

	/* These are for a region whose MR has yet to be made. */
	bool planned;
	bool cancelled; /* its memory is going, so its lkey must never enter the table */
	bool quiet;	/* a failure would only repeat the last message */
	size_t reserved_bytes;
	size_t reserved_entries;

	/* These are for a retired region. */
	pthread_t retirer; /* the thread that is to destroy it, unless it is overdue */
	bool overdue;	   /* it has outlasted the wait, and is left to the control thread */
	bool graced;	   /* every burst that may have had its lkey has ended */
	bool unused;	   /* no burst or WQE can have its lkey */
	bool hollow;	   /* its MR is the application's, or has passed to another region */

	bool changing;	    /* a mapping that a thread is re-registering */
	unsigned int holds; /* how many pools share it, or how often it was mapped */
	unsigned int users; /* brought up to date only by pinion_mr_list() */
};

TAILQ_HEAD(pinion_mr_regions, pinion_mr_region);

struct pinion_mr_cache {
	LIST_ENTRY(pinion_mr_cache) next;
	unsigned int visitors; /* the list's mutex guards this; see for_each_cache() */
	bool closing;	       /* and this: no visit may begin */
	struct pinion_device *device;
	struct pinion_mr_config config;
	struct pinion_mr_shared *shared;
	bool sees_freed_pages; /* false in legacy memory mode, which has no memory events */

	/*
	 * Guards the fields below, and changes to what is shared. It is never held across a call to
	 * the back end, or a sleep. mr.c gives the lock order.
	 */
	pthread_mutex_t mutex;
	pthread_cond_t settled; /* a registration has ended */

	struct pinion_mr_regions planned;
	struct pinion_mr_regions regions; /* grants come first, as each unmap searches them */
	struct pinion_mr_regions retired;
	/* What the planned regions will take of the budget and of the table. */
	size_t reserved_bytes;
	size_t reserved_entries;
	LIST_HEAD(, pinion_mr_reader) readers;
	bool fenced; /* no lkey has left the table since the latest fence */

	TAILQ_HEAD(, pinion_mr_pool) pools;
	TAILQ_HEAD(, pinion_mr_pd) pds;
	/* Search trees, for tsearch(). */
	void *pools_by_address;
	void *pool_regions_by_range;
	void *maps_by_range;
	unsigned int lenders;		    /* mappings whose MRs serve the pools in them */
	uint64_t grants;		    /* made so far */
	struct pinion_range_set freed_maps; /* mappings that ended because EAL freed their pages */
	/* EAL's external areas, as they were last seen. */
	struct pinion_extent areas[RTE_MAX_MEMSEG_LISTS];

	unsigned int senders;	    /* running ports that have Tx queues */
	bool ahead;		    /* whether pools are registered ahead of use */
	unsigned int pools_pending; /* pinned pools that are waiting for their buffers */
	/* Times, in TSC cycles. */
	uint64_t pools_changed; /* when a pool was last made or freed */
	uint64_t pool_backoff;	/* until then, misses try no pool a second time */
	uint64_t heap_backoff;	/* until then, misses register no heap page */
};

#endif /* PINION_MR_TYPES_H */
