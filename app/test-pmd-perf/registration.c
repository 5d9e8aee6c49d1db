/* SPDX-License-Identifier: BSD-3-Clause */

/* The time that it takes to make memory ready for a card, through DPDK's ordinary calls. */

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_malloc.h>
#include <rte_mbuf_pool_ops.h>

#include "modes.h"
#include "percentile.h"
#include "regions.h"
#include "report.h"

enum {
	SMALL_POOL_MBUFS = 8,
	MBUF_PAGE_BYTES = 4096, /* has room for one */
};

static float
milliseconds_since(uint64_t start)
{
	return (float)(rte_get_timer_cycles() - start) * MS_PER_S / (float)rte_get_timer_hz();
}

static void
free_pages(struct rte_mempool_memhdr *chunk __rte_unused, void *pages)
{
	rte_free(pages);
}

/*
 * Drivers register a pool when it becomes complete, so only the call that adds its last mbuf is
 * timed. The earlier ones search all of DPDK's memzones, which would hide the driver's part.
 */
static struct rte_mempool *
complete_pool(unsigned int index, float *time)
{
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = RTE_MBUF_DEFAULT_BUF_SIZE};
	char *pages = rte_malloc(NULL, SMALL_POOL_MBUFS * MBUF_PAGE_BYTES, MBUF_PAGE_BYTES);
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "perf_small_%u", index);
	pool = rte_mempool_create_empty(name, SMALL_POOL_MBUFS,
					sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE, 0,
					sizeof(layout), (int)rte_socket_id(), 0);
	if (pages == NULL || pool == NULL)
		fail("cannot create pool number %u: EAL is out of memory or memzones", index + 1);
	rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), NULL);
	rte_pktmbuf_pool_init(pool, &layout);
	for (unsigned int i = 0; i < SMALL_POOL_MBUFS; i++) {
		char *page = pages + i * MBUF_PAGE_BYTES;
		rte_iova_t iova = rte_mem_virt2iova(page);
		uint64_t start = rte_get_timer_cycles();

		if (rte_mempool_populate_iova(pool, page, iova, MBUF_PAGE_BYTES,
					      i == 0 ? free_pages : NULL, pages) != 1)
			fail("cannot fill pool number %u: EAL is out of memory or memzones",
			     index + 1);
		if (pool->populated_size == pool->size)
			*time += milliseconds_since(start);
	}
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

static float
time_pools(struct port *port, unsigned int count)
{
	struct rte_mempool **pools = allocate(count, sizeof(*pools));
	float time = 0;

	port_start(port);
	for (unsigned int i = 0; i < count; i++)
		pools[i] = complete_pool(i, &time);
	while (count > 0)
		rte_mempool_free(pools[--count]);
	free(pools);
	port_stop(port);
	return time;
}

static float
time_maps(struct port *port, unsigned int count)
{
	struct regions regions = regions_create(count, SMALLEST_REGION);
	uint64_t start;
	float time;

	port_start(port);
	start = rte_get_timer_cycles();
	regions_map(&regions, port);
	time = milliseconds_since(start);
	regions_unmap(&regions, port);
	regions_destroy(&regions);
	port_stop(port);
	return time;
}

/* Drivers may register at any of the three steps, so all are timed. */
static float
time_pinned(struct port *port, unsigned int count)
{
	struct regions regions = regions_create(1, (size_t)count * PINNED_BUFFER_BYTES);
	struct rte_pktmbuf_extmem memory = {
		.buf_ptr = regions.base,
		.buf_iova = (uintptr_t)regions.base,
		.buf_len = regions.bytes,
		.elt_size = PINNED_BUFFER_BYTES,
	};
	uint64_t start = rte_get_timer_cycles();
	struct rte_mempool *pool = rte_pktmbuf_pool_create_extbuf(
		"perf_pinned", count, 0, 0, PINNED_BUFFER_BYTES, (int)rte_socket_id(), &memory, 1);
	float time;

	if (pool == NULL)
		fail("cannot create a pool of %u pinned buffers: %s", count,
		     rte_strerror(rte_errno));
	port_set_up_rx(port, pool);
	port_start(port);
	time = milliseconds_since(start);
	port_stop(port);
	/* The queues must let go of the pool before it is freed. */
	port_set_up_rx(port, port->rx_pool);
	rte_mempool_free(pool);
	regions_destroy(&regions);
	return time;
}

static void
check_setting(void)
{
	unsigned int to_fill_rings = options.queues * options.descriptors;

	if (port_count > 1)
		fail("--mode register takes one port, as every port's driver would react to new "
		     "memory. EAL found %u",
		     port_count);
	for (unsigned int i = 0; i < options.counts.length; i++)
		if (options.memory == MEMORY_PINNED && options.counts.items[i] < to_fill_rings)
			fail("--count %u is too few pinned buffers to fill %u Rx descriptors",
			     options.counts.items[i], to_fill_rings);
}

void
measure_registration(void)
{
	static float (*const timers[])(struct port *, unsigned int) = {
		[MEMORY_POOLS] = time_pools,
		[MEMORY_MAPS] = time_maps,
		[MEMORY_PINNED] = time_pinned,
	};
	const struct list *counts = &options.counts;
	size_t rounds = options.rounds;
	float *times = allocate(counts->length * rounds, sizeof(*times));
	struct port *port = &ports[0];

	check_setting();
	port_configure(port);
	port_set_up_rx(port, port->rx_pool);
	for (unsigned int round = 0; round < rounds; round++) {
		for (unsigned int i = 0; i < counts->length; i++)
			times[i * rounds + round] = timers[options.memory](port, counts->items[i]);
		report_progress("Timing rounds", round + 1, rounds);
	}
	report_note("Times are the median of %zu rounds, and include DPDK's and the kernel's part.",
		    rounds);
	for (unsigned int i = 0; i < counts->length; i++) {
		float *own = &times[i * rounds];

		sort_samples(own, rounds);
		port_report(port);
		report_text("memory", "Memory", options_memory_name());
		report_number("count", "Count", 0, counts->items[i]);
		report_number("ms", "ms", 3, percentile(own, rounds, 50));
		report_number("ms_min", "Least", 3, own[0]);
		report_number("ms_max", "Most", 3, own[rounds - 1]);
	}
	free(times);
}
