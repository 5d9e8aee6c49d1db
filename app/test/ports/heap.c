/* SPDX-License-Identifier: BSD-3-Clause */

/* Buffers that belong to no pool: in DPDK's heaps, or unknown to it. */

#include "rig.h"

static unsigned int free_events;

static void
count_frees(enum rte_mem_event event, const void *start __rte_unused, size_t length __rte_unused,
	    void *unused __rte_unused)
{
	__atomic_fetch_add(&free_events, event == RTE_MEM_EVENT_FREE, __ATOMIC_RELAXED);
}

/* False if EAL has no memory events. An earlier scenario of this process may have started it. */
static bool
start_counting_frees(void)
{
	__atomic_store_n(&free_events, 0, __ATOMIC_RELAXED);
	return rte_mem_event_callback_register("counter", count_frees, NULL) == 0 ||
	       rte_errno == EEXIST;
}

/* Sends from the address, and returns whether that needed no copy. */
static bool
goes_uncopied(const struct port *port, char *data)
{
	uint64_t before = is_pinion ? xstat(port, "tx_copied_packets") : 0;

	send_at(port->stream, data, LONG_FRAME);
	return !is_pinion || xstat(port, "tx_copied_packets") == before;
}

SCENARIO(malloc_per_packet, .tags = "mr real-card real-devx soft-roce", .memory = "huge")
{
	struct port port = port_open((struct port_options){.queues = 2});
	struct background other = {.stream = &port.stream[1]};
	bool has_events = start_counting_frees();

	background_start(&other);
	for (unsigned int round = 0; round < repeats(40, 2000); round++) {
		for (int i = 0; i < 8; i++) {
			size_t size = 64 * KIB + random_below(3 * MIB);
			char *buffer = rte_malloc(NULL, size, 0);
			struct rte_mbuf *m = segment_at(port.pool, buffer, UINT16_MAX, rte_free);

			CHECK(buffer != NULL);
			m->data_off = random_below(UINT16_MAX - LONG_FRAME);
			m->pkt_len = m->data_len = LONG_FRAME;
			transmit_one(port.stream, fill(port.stream, m));
		}
		/* Sometimes long enough for the pages to be registered before they go. */
		usleep(random_below(2) * 3000);
		if (random_below(2))
			drain(port.stream);
	}
	drain(port.stream);
	background_stop(&other);
	CHECK(!has_events || free_events > 0);
	CHECK_EQUAL(port_stats(&port).oerrors, 0);
	port_close(&port);
}

SCENARIO(heap_pages_in_use, .tags = "mr each-memory races real-card soft-roce linux",
	 .memory = "huge")
{
	const size_t size = 8 * MIB;
	struct port port = port_open((struct port_options){0});
	bool has_events = start_counting_frees();

	for (unsigned int round = 0; round < repeats(5, 200); round++) {
		char *block = rte_malloc(NULL, size, 2 * MIB);

		/* Inside a page, and across two, each of which has a key of its own. */
		CHECK(block != NULL);
		WAIT_FOR(goes_uncopied(&port, block + 3 * MIB));
		WAIT_FOR(goes_uncopied(&port, block + 6 * MIB - 500));
		CHECK(goes_uncopied(&port, block + 4 * MIB - 1));
		rte_free(block);
		if (has_events)
			CHECK_EQUAL(keys_touching(block + 2 * MIB, 4 * MIB), 0);
	}
	port_close(&port);
}

SCENARIO(external_heap, .tags = "mr each-memory real-card soft-roce", .memory = "huge no-huge")
{
	const size_t size = 16 * MIB;
	struct port port = port_open((struct port_options){0});
	bool has_events = start_counting_frees();
	char *area = area_new(size);

	CHECK_OK(rte_malloc_heap_create("outside"));
	for (int round = 0; round < 3; round++) {
		int socket = rte_malloc_heap_get_socket("outside");
		struct rte_mempool *pool;
		char *buffer;

		CHECK_OK(rte_malloc_heap_memory_add("outside", area, size, NULL, 0, PAGE));
		pool = rte_pktmbuf_pool_create("outside", 256, 0, 0, 2176, socket);
		buffer = rte_malloc_socket(NULL, 4 * MIB, 0, socket);
		CHECK(pool != NULL && buffer != NULL);
		CHECK_OK(rte_eth_xstats_reset(port.id));
		send_whole_pool(port.stream, pool, LONG_FRAME);
		CHECK_XSTAT(&port, "tx_copied_packets", 0);
		/* Without events nothing would announce the end of these pages. */
		if (has_events)
			WAIT_FOR(goes_uncopied(&port, buffer + MIB));
		else
			CHECK(!goes_uncopied(&port, buffer + MIB));
		rte_free(buffer);
		pool_free(pool);
		CHECK_OK(rte_malloc_heap_memory_remove("outside", area, size));
		CHECK_EQUAL(keys_touching(area, size), 0);
		area_replace(area, size);
	}
	CHECK_OK(rte_malloc_heap_destroy("outside"));
	port_close(&port);
	area_free(area, size);
}

SCENARIO(extmem_without_map, .tags = "mr real-card soft-roce linux")
{
	struct port port = port_open((struct port_options){0});
	char *area = area_new(MIB);

	for (int round = 0; round < 5; round++) {
		CHECK_OK(rte_extmem_register(area, MIB, NULL, 0, PAGE));
		for (size_t i = 0; i < 200; i++) {
			transmit_one(port.stream,
				     packet_at(port.stream, area + i * PAGE, LONG_FRAME));
			usleep(i % 50 == 0 ? 3000 : 0);
		}
		drain(port.stream);
		CHECK_OK(rte_extmem_unregister(area, MIB));
		area_replace(area, MIB);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 1000);
	port_close(&port);
	area_free(area, MIB);
}

enum {
	IDLE,
	BLOCKING,
	RELEASED,
	GAVE_UP
};
static int blocker;

static void
block_in_event(enum rte_mem_event event __rte_unused, const void *start __rte_unused,
	       size_t length __rte_unused, void *unused __rte_unused)
{
	int expected = IDLE;

	if (!__atomic_compare_exchange_n(&blocker, &expected, BLOCKING, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST))
		return;
	for (int waited = 0; __atomic_load_n(&blocker, __ATOMIC_SEQ_CST) == BLOCKING; waited++) {
		if (waited == 10000)
			__atomic_store_n(&blocker, GAVE_UP, __ATOMIC_SEQ_CST);
		usleep(1000);
	}
}

static void *
grow_heap(void *unused __rte_unused)
{
	return rte_malloc(NULL, 32 * MIB, 0);
}

SCENARIO(hotplug_lock_held, .tags = "mr real-card soft-roce", .memory = "huge")
{
	struct port port = port_open((struct port_options){0});
	struct rte_mempool *unused_so_far = POOL(512);
	char *buffer = rte_malloc(NULL, 6 * MIB, 0);
	pthread_t thread;
	void *block;

	CHECK(buffer != NULL);
	CHECK_OK(rte_mem_event_callback_register("blocker", block_in_event, NULL));
	CHECK_OK(pthread_create(&thread, NULL, grow_heap, NULL));
	WAIT_FOR(__atomic_load_n(&blocker, __ATOMIC_SEQ_CST) == BLOCKING);
	send_whole_pool(port.stream, unused_so_far, LONG_FRAME);
	for (size_t i = 0; i < 100; i++)
		transmit_one(port.stream,
			     packet_at(port.stream, buffer + 3 * MIB + i * PAGE, LONG_FRAME));
	drain(port.stream);
	if (__atomic_exchange_n(&blocker, RELEASED, __ATOMIC_SEQ_CST) != BLOCKING)
		FAIL("a burst waited for the thread that holds the hotplug lock");
	CHECK_OK(pthread_join(thread, &block));
	rte_free(block);
	rte_free(buffer);
	port_close(&port);
	pool_free(unused_so_far);
}

/* With --match-allocations, whatever the driver frees can give a hugepage back. */
SCENARIO(own_frees_release_pages, .tags = "mr real-card", .memory = "match-allocations")
{
	struct rte_mempool *pool = POOL(20000);
	char *area = area_mappable(MIB);
	struct rte_eth_dev_info info;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.pool = pool}));
	CHECK_OK(rte_eth_dev_info_get(port.id, &info));
	port.options.descriptors = RTE_MIN(info.tx_desc_lim.nb_max, 16384);
	port.options.queues = 16384 / port.options.descriptors;
	CHECK_OK(port_configure(&port) || port_set_up(&port) || port_start(&port));
	CHECK(start_counting_frees());
	CHECK_OK(dma_map(&port, area, MIB));
	send_at(port.stream, area, LONG_FRAME);
	CHECK_OK(dma_unmap(&port, area, MIB));
	port_close(&port);
	CHECK(free_events > 0);
	pool_free(pool);
	area_free(area, MIB);
}

/* The argument is "drop" to ask for that, or empty. */
SCENARIO(unknown_memory_in_a_burst, .tags = "mr sample real-card soft-roce",
	 .arguments = {"", "drop"})
{
	bool drops = strcmp(argument, "drop") == 0;
	struct port port = port_open((struct port_options){
		.devargs = drops ? "mr_miss=drop" : NULL,
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	});
	char *area = area_mappable(10 * PAGE), *plain = malloc(2 * PAGE);
	/* Bytes that a card wants inside the descriptor need no key. */
	size_t inlined = sim->has(0, SIM_FEATURE_HEADER_BY_POINTER) ? 0 : 18;
	/* From malloc, one byte past a mapping, one byte before it, and the tail of a chain. */
	char *places[] = {plain, area + 9 * PAGE - LONG_FRAME + 1, area + PAGE - inlined - 1,
			  plain + PAGE};
	const unsigned int rounds = 16 * RTE_DIM(places);

	CHECK_OK(dma_map(&port, area + PAGE, 8 * PAGE));
	for (unsigned int round = 0; round < rounds; round++) {
		struct rte_mbuf *packets[16];

		for (unsigned int i = 0; i < RTE_DIM(packets); i++) {
			/* The neighbours are in a pool, or in the very mapping that is missed. */
			if (i != round % 16) {
				packets[i] = round / 16 % 3 == 0 ?
						     packet(port.stream, port.pool, LONG_FRAME) :
						     packet_at(port.stream,
							       area + 2 * PAGE + i * LONG_FRAME,
							       LONG_FRAME);
				continue;
			}
			packets[i] = segment_at(port.pool, places[round / 16], LONG_FRAME, NULL);
			if (round / 16 == 3)
				packets[i] = chain(segment(port.pool, 100), packets[i]);
			if (!drops)
				fill(port.stream, packets[i]);
		}
		transmit(port.stream, packets, RTE_DIM(packets));
		drain(port.stream);
	}
	CHECK_XSTAT(&port, "mr_misses", rounds);
	CHECK_XSTAT(&port, "tx_copied_packets", drops ? 0 : rounds);
	CHECK_XSTAT(&port, "tx_no_key_packets", drops ? rounds : 0);
	CHECK_EQUAL(port_stats(&port).oerrors, drops ? rounds : 0);
	CHECK_EQUAL(port_stats(&port).opackets, port.stream->received);
	port_close(&port);
	free(plain);
	area_free(area, 10 * PAGE);
}

/* More is copied than the bounce ring holds, while the card takes nothing. */
SCENARIO(bounce_ring_full, .tags = "mr")
{
	enum {
		FRAMES = 400
	};
	struct port port = port_open((struct port_options){0});
	char *area = area_new(FRAMES * PAGE);

	pause_card(true);
	for (int round = 0; round < 20; round++) {
		struct rte_mbuf *packets[FRAMES];
		uint16_t accepted;

		for (size_t i = 0; i < FRAMES; i++)
			packets[i] =
				packet_at(port.stream, area + i * PAGE, 1000 + random_below(515));
		accepted = rte_eth_tx_burst(port.id, 0, packets, FRAMES);
		CHECK(accepted >= 64 && accepted < FRAMES);
		port.stream->sent += accepted;
		transmit(port.stream, &packets[accepted], FRAMES - accepted);
		drain(port.stream);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 20 * FRAMES);
	port_close(&port);
	area_free(area, FRAMES * PAGE);
}
