/* SPDX-License-Identifier: BSD-3-Clause */

/* Areas and pools of every kind. */

#include <sys/mman.h>

#include "rig.h"

#define ELEMENT (sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE)

static char *
map_pages(void *start, size_t size, int flags)
{
	char *area = mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			  -1, 0);

	CHECK(area != MAP_FAILED);
	return area;
}

char *
area_new(size_t size)
{
	return map_pages(NULL, size, 0);
}

char *
area_mappable(size_t size)
{
	char *area = area_new(size);

	CHECK_OK(rte_extmem_register(area, RTE_ALIGN(size, PAGE), NULL, 0, PAGE));
	return area;
}

void
area_replace(void *start, size_t size)
{
	map_pages(start, size, MAP_FIXED);
}

void
area_free(void *start, size_t size)
{
	if (rte_mem_virt2memseg_list(start) != NULL)
		CHECK_OK(rte_extmem_unregister(start, RTE_ALIGN(size, PAGE)));
	CHECK_OK(munmap(start, size));
}

static const char *
new_name(void)
{
	static __thread char name[RTE_MEMPOOL_NAMESIZE];
	static unsigned int count;

	snprintf(name, sizeof(name), "test%x_%u", getpid(),
		 __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED));
	return name;
}

static struct rte_mempool *
created(struct rte_mempool *pool)
{
	if (pool == NULL)
		FAIL("cannot create a pool: %s", rte_strerror(rte_errno));
	return pool;
}

struct rte_mempool *
pool_new(unsigned int count, uint16_t data_room, unsigned int cache)
{
	return created(
		rte_pktmbuf_pool_create(new_name(), count, cache, 0, data_room, SOCKET_ID_ANY));
}

struct rte_mempool *
pool_begin(unsigned int count, unsigned int flags)
{
	struct rte_mempool *pool = created(rte_mempool_create_empty(
		new_name(), count, ELEMENT, 0, sizeof(struct rte_pktmbuf_pool_private),
		SOCKET_ID_ANY, flags | RTE_MEMPOOL_F_NO_SPREAD));

	rte_pktmbuf_pool_init(pool, NULL);
	return pool;
}

size_t
pool_size(unsigned int count)
{
	return (size_t)count * rte_mempool_calc_obj_size(ELEMENT, RTE_MEMPOOL_F_NO_SPREAD, NULL);
}

void
pool_add_chunk(struct rte_mempool *pool, void *start, size_t length)
{
	bool has_iova = !(pool->flags & RTE_MEMPOOL_F_NO_IOVA_CONTIG);

	CHECK(rte_mempool_populate_iova(pool, start, has_iova ? (uintptr_t)start : RTE_BAD_IOVA,
					length, NULL, NULL) > 0);
}

struct rte_mempool *
pool_finish(struct rte_mempool *pool)
{
	CHECK_EQUAL(pool->populated_size, pool->size);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

struct rte_mempool *
pool_on(void *start, unsigned int count)
{
	/* With this flag DPDK lets mbufs cross pages, so they fill the memory exactly. */
	struct rte_mempool *pool = pool_begin(count, RTE_MEMPOOL_F_NO_IOVA_CONTIG);

	/* In-tree mlx5 would otherwise pass the pool over, which has a scenario of its own. */
	pool->flags &= ~RTE_MEMPOOL_F_NON_IO;
	pool_add_chunk(pool, start, pool_size(count));
	return pool_finish(pool);
}

struct rte_mempool *
pool_pinned(void *start, unsigned int count, uint16_t stride)
{
	struct rte_pktmbuf_extmem memory = {start, RTE_BAD_IOVA, (size_t)count * stride, stride};

	return created(rte_pktmbuf_pool_create_extbuf(new_name(), count, 0, 0, stride,
						      SOCKET_ID_ANY, &memory, 1));
}

static int
compare_pointers(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(void *));
}

void
pool_free(struct rte_mempool *pool)
{
	struct rte_mbuf **mbufs = calloc(pool->size, sizeof(*mbufs));

	CHECK(mbufs != NULL);
	CHECK_EQUAL(rte_mempool_in_use_count(pool), 0);
	if (pool->cache_size > 0)
		rte_mempool_cache_flush(NULL, pool);
	/* A double free can make up for a leak in the count. */
	CHECK_OK(rte_mempool_generic_get(pool, (void **)mbufs, pool->size, NULL));
	CHECK_EQUAL(rte_mempool_get_ops(pool->ops_index)->get_count(pool), 0);
	qsort(mbufs, pool->size, sizeof(*mbufs), compare_pointers);
	for (unsigned int i = 0; i < pool->size; i++) {
		CHECK(mbufs[i]->pool == pool && (i == 0 || mbufs[i] != mbufs[i - 1]));
		CHECK(mbufs[i]->next == NULL && mbufs[i]->nb_segs == 1);
		CHECK(rte_mbuf_refcnt_read(mbufs[i]) == 1 && !RTE_MBUF_CLONED(mbufs[i]));
	}
	rte_mempool_generic_put(pool, (void **)mbufs, pool->size, NULL);
	free(mbufs);
	rte_mempool_free(pool);
}

/* The blocks themselves form the list. */
void *
exhaust_heap(void)
{
	void *list = NULL, **block;

	for (size_t size = 256 * MIB; size >= sizeof(void *); size /= 2)
		for (; (block = rte_malloc(NULL, size, 0)) != NULL; list = block)
			*block = list;
	return list;
}

void
free_hoard(void **list)
{
	while (list != NULL) {
		void **next = *list;

		rte_free(list);
		list = next;
	}
}
