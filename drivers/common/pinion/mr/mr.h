/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The MR cache: it registers all memory that one card may read or write, and gives bursts the
 * lkey for an address. This is the header that the net driver includes.
 *
 *   table.h   where a burst looks an lkey up: pinion_mr_table_lookup()
 *   pool.h    where a mempool is registered: register_pool() in pool.c
 *   ahead.h   which pools are registered before they are used
 *   map.h     memory that the application maps, its re-registration, and PDs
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
#include "mr/backend/devx.h"
#include "mr/backend/verbs.h"
#include "mr/map.h"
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

/* Undoes pinion_mr_map(). */
int pinion_mr_unmap(struct pinion_mr_cache *cache, uintptr_t start, size_t length);

/* Returns the number of regions, described in an array that the caller frees. */
int pinion_mr_list(struct pinion_mr_cache *cache, struct pinion_mr_info **infos);

/* Registers a queue's own buffer. The queue keeps the lkey, which stays out of the table. */
int pinion_mr_add_buffer(struct pinion_mr_cache *cache, const char *name, void *start,
			 size_t length, struct pinion_mr_region **region, rte_be32_t *lkey);
void pinion_mr_remove_buffer(struct pinion_mr_cache *cache, struct pinion_mr_region *region);

#endif /* PINION_MR_H */
