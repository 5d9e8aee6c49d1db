/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The MR cache: it registers all memory that one card may read or write, and gives bursts the
 * lkey for an address. This is the header that the net driver includes.
 *
 *   table.h   where a burst looks an lkey up: pinion_mr_table_find()
 *   pool.h    where a mempool is registered: register_pool() in pool.c
 *   ahead.h   which pools are registered before they are used
 *   application/  what the application asks for: mappings, PDs, and remote rights on a pool
 *   miss.h    what is registered after a burst found no lkey
 *   region.h  the life of one MR, whatever owns it
 *   backend/  the calls to verbs or DevX that make an MR
 *
 * Any thread may call the cache's functions, but a burst may only read the table. They take the
 * cache's mutex themselves, except for those that a header sets apart as internal. They return 0
 * or a negative errno, and log the cause.
 */
#ifndef PINION_MR_H
#define PINION_MR_H

#include "mr/ahead.h"
#include "mr/application/grant.h"
#include "mr/application/map.h"
#include "mr/application/pd.h"
#include "mr/backend/devx.h"
#include "mr/backend/verbs.h"
#include "mr/messages.h"
#include "mr/miss.h"
#include "mr/pool.h"
#include "mr/region.h"
#include "mr/table.h"
#include "mr/types.h"

int pinion_mr_cache_create(struct pinion_device *device, const struct pinion_mr_config *config,
			   struct pinion_mr_cache **created);
/* Every queue must have released its pool, its buffer and its reader. */
void pinion_mr_cache_destroy(struct pinion_mr_cache *cache);
/* Returns the lkey table. pinion_mr_shared_of() leads to the rest of what a burst sees. */
const struct pinion_mr_table *pinion_mr_cache_table(const struct pinion_mr_cache *cache);
/*
 * Registers the pinned pools that now have their buffers, and destroys the retired MRs whose WQEs
 * have completed. Call it while there are readers, and again within milliseconds if it returns
 * true, which means that it found work.
 */
bool pinion_mr_cache_poll(struct pinion_mr_cache *cache);
/*
 * A sender is a running port with Tx queues. Pools and heap pages are registered for Tx only while
 * there is one, and with `ahead` every packet pool is.
 */
void pinion_mr_add_sender(struct pinion_mr_cache *cache, bool ahead);
void pinion_mr_remove_sender(struct pinion_mr_cache *cache);
void pinion_mr_add_reader(struct pinion_mr_cache *cache, struct pinion_mr_reader *reader);
/* The card must have stopped reading the queue's WQEs, since their MRs may now be destroyed. */
void pinion_mr_remove_reader(struct pinion_mr_cache *cache, struct pinion_mr_reader *reader);

/* Makes a range of a dma-buf packet memory at these addresses. */
int pinion_mr_map_dmabuf(struct pinion_mr_cache *cache, uintptr_t start, size_t length, int fd,
			 uint64_t offset);
/* Does that with an MR of the application's, which WQEs reach at `start`. */
int pinion_mr_attach(struct pinion_mr_cache *cache, const struct ibv_mr *mr, uintptr_t start,
		     uint32_t access);
/*
 * Undoes pinion_mr_map() or one of these two. The application is about to destroy an MR of its own,
 * so for one that a WQE still names, the result is -EINPROGRESS until a later call.
 */
int pinion_mr_unmap(struct pinion_mr_cache *cache, uintptr_t start, size_t length,
		    enum pinion_mr_source source);

/* Describes a region that has all of a range and these rights. Returns -ENOENT, unlogged, or 0. */
int pinion_mr_query(struct pinion_mr_cache *cache, uintptr_t start, size_t length, uint32_t access,
		    struct pinion_mr_info *info);
/* Returns the number of regions, described in an array that the caller frees. */
int pinion_mr_list(struct pinion_mr_cache *cache, struct pinion_mr_info **infos);

/* Registers a queue's own buffer. The queue keeps the lkey, which stays out of the table. */
int pinion_mr_add_buffer(struct pinion_mr_cache *cache, const char *name, void *start,
			 size_t length, struct pinion_mr_region **region, rte_be32_t *lkey);
void pinion_mr_remove_buffer(struct pinion_mr_cache *cache, struct pinion_mr_region *region);

#endif /* PINION_MR_H */
