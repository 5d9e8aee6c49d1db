/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * DPDK's inline put is tried on a pool that does not exist, so in this file it gets a table of
 * mempool drivers of its own. Registering a driver would shift the indices that processes share.
 */
#define rte_mempool_ops_table pinion_trial_mempool_ops

#include <string.h>

#include "device/mempool_cache.h"

size_t pinion_mempool_cache_lcores;

static int
discard(struct rte_mempool *pool __rte_unused, void *const *objects __rte_unused,
	unsigned int count __rte_unused)
{
	return 0;
}

struct rte_mempool_ops_table pinion_trial_mempool_ops = {.ops[0].enqueue = discard};

/* Each of our puts must leave the cache exactly as DPDK's does, until ours finds it full. */
static bool
puts_agree(struct rte_mempool_cache *ours, struct rte_mempool_cache *theirs)
{
	struct rte_mempool pool = {.cache_size = ours->size, .local_cache = ours};
	uintptr_t count = 0;

	if (rte_mempool_default_cache(&pool, 1) != &ours[1])
		return false;
	while (count < RTE_DIM(ours->objs) && pinion_mempool_cache_put(&pool, (void *)count, 0)) {
		void *object = (void *)count++;

		rte_mempool_generic_put(&pool, &object, 1, theirs);
		if (ours->len != theirs->len ||
		    memcmp(ours->objs, theirs->objs, sizeof(ours->objs)) != 0)
			return false;
	}
	return count >= pool.cache_size;
}

bool
pinion_mempool_cache_check(void)
{
	struct rte_mempool_cache *ours, *theirs;
	bool agree = true;

	if (!PINION_MEMPOOL_CACHE_IS_PLAIN || pinion_mempool_cache_lcores != 0)
		return true;
	ours = rte_mempool_cache_create(32, SOCKET_ID_ANY);
	theirs = rte_mempool_cache_create(32, SOCKET_ID_ANY);
	if (ours != NULL && theirs != NULL) {
		agree = puts_agree(ours, theirs);
		pinion_mempool_cache_lcores = agree ? RTE_MAX_LCORE : 0;
	}
	rte_mempool_cache_free(ours);
	rte_mempool_cache_free(theirs);
	return agree;
}
