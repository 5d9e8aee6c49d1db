/* SPDX-License-Identifier: BSD-3-Clause */

/* rte_dev_dma_map() and rte_dev_dma_unmap(), and the limits on pinning. */

#include <sys/mman.h>

#include <infiniband/verbs.h>

#include "rig.h"

SCENARIO(many_maps, .tags = "mr real-card soft-roce fills-heap", .slow = true)
{
	enum {
		SLICES = 2000
	};
	const size_t slice = 2 * PAGE;
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(SLICES * slice);

	for (int exhausted = 0; exhausted < 2; exhausted++) {
		void *hoard = exhausted ? exhaust_heap() : NULL;
		size_t mapped = 0;

		while (mapped < SLICES && dma_map(&port, area + mapped * slice, slice) == 0)
			mapped++;
		CHECK(mapped == SLICES || (exhausted && !is_pinion));
		for (size_t i = mapped; i-- > 0;)
			transmit_one(port.stream,
				     packet_at(port.stream, area + i * slice, LONG_FRAME));
		drain(port.stream);
		for (size_t i = 0; i < mapped; i++)
			CHECK_OK(dma_unmap(&port, area + i * slice, slice));
		free_hoard(hoard);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, SLICES * slice);
}

/* Mappings share pages, a frame fills one exactly, and another spans several. */
SCENARIO(unaligned_maps, .tags = "mr real-card real-devx soft-roce")
{
	enum {
		MAPS = 30
	};
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(16 * PAGE), *first = area + 77;

	for (size_t i = 0; i < MAPS; i++)
		CHECK_OK(dma_map(&port, first + i * 1001, 1001));
	for (size_t i = 0; i < MAPS; i++) {
		send_at(port.stream, first + i * 1001, 1001);
		if (i + 3 <= MAPS)
			send_at(port.stream, first + i * 1001 + 1000, 1514);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, 16 * PAGE);
}

SCENARIO(map_and_unmap, .tags = "mr real-card real-devx soft-roce linux")
{
	struct port port = port_open((struct port_options){0});
	uint64_t pinned = account(0).pinned_bytes;
	char *area = area_mappable(16 * PAGE);

	for (unsigned int round = 0; round < repeats(300, 10000); round++) {
		CHECK_OK(dma_map(&port, area, 16 * PAGE));
		send_at(port.stream, area + round % 15 * PAGE, LONG_FRAME);
		CHECK_OK(dma_unmap(&port, area, 16 * PAGE));
		CHECK_EQUAL(account(0).pinned_bytes, pinned);
		area_replace(area, 16 * PAGE);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, 16 * PAGE);
}

/* The application should have waited. Its packets still go, and then the key does. */
SCENARIO(unmap_with_packets_queued, .tags = "mr")
{
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(32 * PAGE), *idle = area_mappable(PAGE);

	pause_card(true);
	CHECK_OK(dma_map(&port, area, 32 * PAGE));
	CHECK_OK(dma_map(&port, idle, PAGE));
	for (size_t i = 0; i < 32; i++)
		transmit_one(port.stream, packet_at(port.stream, area + i * PAGE, LONG_FRAME));
	CHECK_OK(dma_unmap(&port, area, 32 * PAGE));
	CHECK_EQUAL(keys_covering(area, 32 * PAGE), 1);
	/* A stalled queue holds up no key that it does not name. */
	CHECK_OK(dma_unmap(&port, idle, PAGE));
	CHECK_EQUAL(keys_touching(idle, PAGE), 0);
	collect(port.stream);
	WAIT_FOR(keys_touching(area, 32 * PAGE) == 0);
	CHECK_EQUAL(account(0).error_completions, 0);
	port_close(&port);
	area_free(area, 32 * PAGE);
	area_free(idle, PAGE);
}

/* ThreadSanitizer cannot see EAL's locks, so only one thread at a time uses its heap and lists. */
struct churner {
	pthread_t thread;
	const struct port *port;
	char *area;
	bool makes_pools;
};

static void *
churn(void *self)
{
	const struct churner *churner = self;

	for (unsigned int round = 0; round < repeats(100, 3000); round++) {
		CHECK_OK(dma_map(churner->port, churner->area, 16 * PAGE));
		CHECK_OK(dma_unmap(churner->port, churner->area, 16 * PAGE));
		if (churner->makes_pools && round % 5 == 0)
			pool_free(pool_on(churner->area, 16));
		area_replace(churner->area, 16 * PAGE);
	}
	return NULL;
}

SCENARIO(maps_under_traffic, .tags = "mr races real-card soft-roce")
{
	/* ThreadSanitizer cannot see a pool's ring, so the two threads do not share one. */
	struct port port = port_open((struct port_options){.queues = 2, .second_pool = POOL(4096)});
	struct background from_pool = {.stream = &port.stream[0]};
	struct background from_map = {
		.stream = &port.stream[1], .area = area_mappable(MIB), .area_size = MIB};
	struct churner churners[] = {
		{.port = &port, .area = area_mappable(16 * PAGE), .makes_pools = true},
		{.port = &port, .area = area_mappable(16 * PAGE)},
	};

	CHECK_OK(dma_map(&port, from_map.area, MIB));
	background_start(&from_pool);
	background_start(&from_map);
	for (size_t i = 0; i < RTE_DIM(churners); i++)
		CHECK_OK(pthread_create(&churners[i].thread, NULL, churn, &churners[i]));
	for (size_t i = 0; i < RTE_DIM(churners); i++)
		CHECK_OK(pthread_join(churners[i].thread, NULL));
	background_stop(&from_pool);
	background_stop(&from_map);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(port.options.second_pool);
	area_free(from_map.area, MIB);
	for (size_t i = 0; i < RTE_DIM(churners); i++)
		area_free(churners[i].area, 16 * PAGE);
}

SCENARIO(bad_map_calls, .tags = "mr real-card soft-roce")
{
	const size_t pool_bytes = pool_size(512);
	char *area = area_mappable(8 * PAGE), *map = area + 2 * PAGE,
	     *rx_area = area_mappable(pool_bytes);
	struct rte_mempool *rx_pool = pool_on(rx_area, 512), *tx_pool = POOL(1024);
	struct sim_account before;
	struct port port;

	/* Mapping works before the port is configured. */
	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 128, .pool = rx_pool}));
	CHECK_OK(dma_map(&port, map, 4 * PAGE));
	CHECK_OK(dma_map(&port, rx_area, pool_bytes));
	CHECK_OK(port_configure(&port) || port_set_up(&port) || port_start(&port));
	port.stream->pool = tx_pool;
	CHECK_OK(mprotect(area + 7 * PAGE, PAGE, PROT_NONE));
	before = account(0);

	CHECK_EQUAL(dma_map(&port, map, 4 * PAGE), -EEXIST);
	CHECK_EQUAL(dma_map(&port, map + PAGE, PAGE), -EEXIST);
	CHECK_EQUAL(dma_map(&port, area, 2 * PAGE + 1), -EEXIST);
	CHECK_EQUAL(dma_map(&port, map + 4 * PAGE - 1, PAGE), -EEXIST);
	CHECK_EQUAL(dma_map(&port, area, 7 * PAGE), -EEXIST);
	CHECK_EQUAL(dma_map(&port, area, SIZE_MAX), -EINVAL);
	CHECK_EQUAL(dma_map(&port, area + 6 * PAGE, 2 * PAGE), -EFAULT);
	CHECK_EQUAL(dma_unmap(&port, area, PAGE), -ENOENT);
	CHECK_EQUAL(dma_unmap(&port, map + PAGE, 3 * PAGE), -ENOENT);
	CHECK_EQUAL(dma_unmap(&port, map, 3 * PAGE), -EINVAL);
	CHECK_EQUAL(dma_unmap(&port, rx_area, pool_bytes), -EBUSY);

	CHECK(account(0).objects == before.objects &&
	      account(0).pinned_bytes == before.pinned_bytes);
	send_at(port.stream, map + 3 * PAGE, LONG_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_OK(dma_unmap(&port, rx_area, pool_bytes));

	/* GPU applications unmap after they have closed the port. */
	CHECK_OK(rte_eth_dev_close(port.id));
	CHECK_OK(dma_unmap(&port, map, 4 * PAGE));
	CHECK_EQUAL(dma_map(&port, map, 4 * PAGE), -ENODEV);
	port_close(&port);
	pool_free(rx_pool);
	pool_free(tx_pool);
	area_free(area, 8 * PAGE);
	area_free(rx_area, pool_bytes);
}

/* A mapping in DPDK's heap ends with its pages. */
SCENARIO(map_in_heap, .tags = "mr real-card soft-roce", .memory = "huge")
{
	struct port port = port_open((struct port_options){0});
	char *block = rte_malloc(NULL, 8 * MIB, 2 * MIB);

	CHECK(block != NULL);
	CHECK_OK(dma_map(&port, block, 8 * MIB));
	send_at(port.stream, block + 4 * MIB - 100, LONG_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	rte_free(block);
	CHECK_EQUAL(keys_touching(block + 2 * MIB, 4 * MIB), 0);
	port_close(&port);
}

SCENARIO(lock_limit, .tags = "mr soft-roce linux")
{
	const size_t chunk = 256 * PAGE;
	char *area = area_mappable(3 * chunk);
	struct rte_mempool *pool = pool_begin(512, 0), *tx_pool = POOL(1024);
	struct port port;
	uint64_t pinned;

	pool_add_chunk(pool, area, chunk);
	pool_add_chunk(pool, area + 2 * chunk, chunk);
	pool_finish(pool);
	printf("pool: %s\n", pool->name);
	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 64, .pool = pool}));
	CHECK_OK(port_configure(&port));
	pinned = account(0).pinned_bytes;
	sim->set_lock_limit(pinned + chunk + chunk / 2);
	CHECK_EQUAL(port_set_up(&port), -ENOMEM);
	CHECK_EQUAL(account(0).pinned_bytes, pinned);
	CHECK_XSTAT(&port, "mr_failures", 1);

	sim->set_lock_limit(UINT64_MAX);
	CHECK_OK(port_set_up(&port) || port_start(&port));
	transmit_from(port.stream, tx_pool, 1000, LONG_FRAME);
	collect(port.stream);
	port_close(&port);
	pool_free(pool);
	pool_free(tx_pool);
	area_free(area, 3 * chunk);
}

/* The argument is the devarg that keeps the pinning down. */
SCENARIO(bounded_pinning, .tags = "mr soft-roce",
	 .arguments = {"mr_mempool_reg_en=0", "mr_budget=16M"})
{
	struct rte_mempool *idle[] = {POOL(20000), POOL(20000)}, *small = POOL(64);
	char *hoard = rte_malloc(NULL, 64 * MIB, 0);
	struct port port = port_open((struct port_options){.descriptors = 64, .devargs = argument});
	uint64_t rings =
		account(0).pinned_bytes - (is_pinion ? xstat(&port, "mr_pinned_bytes") : 0);

	CHECK(hoard != NULL);
	send_whole_pool(port.stream, small, LONG_FRAME);
	WAIT_FOR(keys_touching(STAILQ_FIRST(&small->mem_list)->addr, 1) > 0);
	CHECK(account(0).pinned_bytes < 24 * MIB);
	/* The control thread may be between a registration and counting it. */
	WAIT_FOR(!is_pinion || xstat(&port, "mr_pinned_bytes") == account(0).pinned_bytes - rings);
	port_close(&port);
	rte_free(hoard);
	pool_free(small);
	pool_free(idle[0]);
	pool_free(idle[1]);
}

/* Past the budget, setting up and mapping fail, and sending copies. */
SCENARIO(budget_used_up, .tags = "mr real-card soft-roce linux")
{
	const size_t size = 8 * MIB;
	char *area = area_mappable(size);
	struct rte_mempool *rx_pool = pool_on(area, 400), *large = POOL(4096);
	struct port port;

	printf("pool: %s\n", large->name);
	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 64,
							 .pool = large,
							 .devargs = "mr_budget=1536K"}));
	CHECK_OK(port_configure(&port));
	CHECK_EQUAL(port_set_up(&port), -EDQUOT);
	port.pool = port.options.pool = rx_pool;
	CHECK_OK(port_set_up(&port) || port_start(&port));
	CHECK_EQUAL(dma_map(&port, area + 4 * MIB, MIB), -EDQUOT);
	CHECK_OK(dma_map(&port, area + 4 * MIB, 1536 * KIB - xstat(&port, "mr_pinned_bytes")));
	CHECK_EQUAL(dma_map(&port, area + 7 * MIB, 1), -EDQUOT);

	for (int i = 0; i < 20; i++) {
		transmit_from(port.stream, large, 100, LONG_FRAME);
		usleep(1000);
	}
	drain(port.stream);
	CHECK_XSTAT(&port, "tx_copied_packets", 2000);
	CHECK_XSTAT(&port, "mr_pinned_bytes", 1536 * KIB);
	port_close(&port);
	pool_free(rx_pool);
	pool_free(large);
	area_free(area, size);
}

SCENARIO(map_beside_an_rx_pool, .tags = "mr real-card soft-roce")
{
	const size_t size = RTE_ALIGN(pool_size(200), PAGE) + PAGE;
	char *area = area_mappable(size);
	struct rte_mempool *pool = pool_on(area + 2 * KIB, 200);
	struct port port = port_open((struct port_options){.descriptors = 64, .pool = pool});

	for (int round = 0; round < 2; round++) {
		CHECK_OK(dma_map(&port, area, 2 * KIB));
		send_at(port.stream, area, LONG_FRAME);
		CHECK_OK(dma_unmap(&port, area, 2 * KIB));
	}
	port_close(&port);
	pool_free(pool);
	area_free(area, size);
}

/* Each of them would otherwise add two lines to the file that rdma-core reads for the next. */
SCENARIO(maps_leave_the_address_space_alone, .tags = "once")
{
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(400 * PAGE), line[512];
	unsigned int mappings = 0;
	FILE *file;

	for (size_t i = 0; i < 200; i++)
		CHECK_OK(dma_map(&port, area + 2 * i * PAGE, PAGE));
	file = fopen("/proc/self/maps", "r");
	CHECK(file != NULL);
	while (fgets(line, sizeof(line), file) != NULL)
		mappings += strtoull(line, NULL, 16) - (uintptr_t)area < 400 * PAGE;
	fclose(file);
	CHECK(mappings <= 1);
	printf("fork protection: %s\n", ibv_fork_init() == 0 ? "on" : "off");
	port_close(&port);
	area_free(area, 400 * PAGE);
}
