/* SPDX-License-Identifier: BSD-3-Clause */

/* The time that it takes to make memory ready for a card, through DPDK's ordinary calls. */

#include <rte_cycles.h>
#include <rte_errno.h>

#include "modes.h"
#include "percentile.h"
#include "regions.h"
#include "report.h"

enum {
	SMALL_POOL_MBUFS = 15,
	PINNED_BUFFER_BYTES = 2048,
};

static float
milliseconds_since(uint64_t start)
{
	return (float)(rte_get_timer_cycles() - start) * MS_PER_S / (float)rte_get_timer_hz();
}

/* A running port learns of each new pool, and registers it ahead of use. */
static float
time_pools(struct port *port, unsigned int count)
{
	struct rte_mempool **pools = allocate(count, sizeof(*pools));
	uint64_t start;
	float time;

	port_start(port);
	start = rte_get_timer_cycles();
	for (unsigned int i = 0; i < count; i++)
		pools[i] = pool_create(SMALL_POOL_MBUFS, 0, RTE_MBUF_DEFAULT_DATAROOM);
	time = milliseconds_since(start);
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
