/* SPDX-License-Identifier: BSD-3-Clause */

/* rte_pmd_pinion_dmabuf_map(). Whoever reads a packet in such memory dies of it here. */

#include <malloc.h>
#include <sys/mman.h>

#include <infiniband/verbs.h>

#include "device_memory.h"
#include "mr_hold.h"

#define BUFFER (2 * KIB)
#define BUFFERS 512
#define SIZE (BUFFERS * BUFFER)
#define HEADER 64
#define CHAINS RTE_ETH_TX_OFFLOAD_MULTI_SEGS

static int
map(const struct port *port, const struct device_memory *memory, size_t offset, size_t length)
{
	return rte_pmd_pinion_dmabuf_map(port->id, memory->area + offset, length, memory->fd,
					 offset);
}

static int
unmap(const struct port *port, const struct device_memory *memory, size_t offset, size_t length)
{
	return rte_pmd_pinion_dmabuf_unmap(port->id, memory->area + offset, length);
}

static struct rte_mbuf *
buffer_at(const struct port *port, const struct device_memory *memory, size_t offset,
	  uint16_t length)
{
	return segment_at(port->stream->pool, memory->area + offset, length, NULL);
}

/* Every card can send this one, as its header is in host memory. */
static struct rte_mbuf *
chain_to(const struct port *port, const struct device_memory *memory, size_t offset)
{
	return fill_through(memory, port->stream,
			    chain(segment(port->stream->pool, HEADER),
				  buffer_at(port, memory, offset, LONG_FRAME)));
}

/* The packet must be dropped and counted once, and its neighbour sent. */
static void
check_dropped(const struct port *port, struct rte_mbuf *m, const char *counter)
{
	uint64_t dropped = xstat(port, counter), errors = port_stats(port).oerrors;

	drain(port->stream);
	transmit_one(port->stream, m);
	write_off(port->stream);
	transmit_from(port->stream, port->pool, 1, LONG_FRAME);
	drain(port->stream);
	CHECK_XSTAT(port, counter, dropped + 1);
	CHECK_EQUAL(port_stats(port).oerrors, errors + 1);
}

/* The argument says which comes first. Frames go from the pool into the pool. */
SCENARIO(pinned_pool_in_a_dmabuf, .needs = "cx5 header-by-pointer", .tags = "mr linux",
	 .arguments = {"mapping", "pool"})
{
	struct device_memory memory = device_memory_new(SIZE);
	struct rte_mempool *pool = NULL;
	struct port port;

	if (strcmp(argument, "pool") == 0)
		pool = pool_pinned(memory.area, BUFFERS, BUFFER);
	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 128}));
	/* The pool lies in two mappings, and the descriptor goes before their first use. */
	CHECK_OK(map(&port, &memory, SIZE / 2, SIZE / 2) || map(&port, &memory, 0, SIZE / 2));
	CHECK_OK(close(memory.fd));
	memory.fd = -1;
	port.pool = port.options.pool = pool = pool ?: pool_pinned(memory.area, BUFFERS, BUFFER);
	CHECK_OK(port_configure(&port) || port_set_up(&port) || port_start(&port));

	for (unsigned int round = 0; round < 40; round++) {
		struct rte_mbuf *packets[32];
		const uint16_t count = 1 + round % RTE_DIM(packets);

		for (uint16_t i = 0; i < count; i++)
			packets[i] = fill_through(&memory, port.stream,
						  segment(pool, 60 + random_below(LONG_FRAME)));
		CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, packets, count), count);
		for (uint16_t i = 0; i < count; i++)
			rte_pktmbuf_free(receive_through(&memory, port.stream));
	}
	CHECK_EQUAL(regions_of(&port, RTE_PMD_PINION_MR_POOL, NULL), 0);
	CHECK_XSTAT(&port, "mr_misses", 0);
	CHECK_XSTAT(&port, "mr_failures", 0);
	CHECK_EQUAL(unmap(&port, &memory, 0, SIZE / 2), -EBUSY);

	/* A stopped queue lets go of the mapping, and cannot start without it. */
	CHECK_OK(rte_eth_dev_stop(port.id) || unmap(&port, &memory, 0, SIZE / 2));
	CHECK_EQUAL(keys_touching(memory.area, SIZE / 2), 0);
	CHECK_EQUAL(rte_eth_dev_start(port.id), -EINVAL);
	/* GPU applications unmap after they have closed the port. */
	CHECK_OK(rte_eth_dev_close(port.id) || unmap(&port, &memory, SIZE / 2, SIZE / 2));
	port_close(&port);
	pool_free(pool);
	device_memory_free(&memory);
}

SCENARIO(payloads_are_split_into_a_dmabuf, .needs = "cx5 direct", .tags = "mr tx linux")
{
	const uint64_t split = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER;
	union rte_eth_rxseg segments[2] = {0};
	struct device_memory memory;
	struct rte_mempool *payloads;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 128,
							 .rx_offloads = split,
							 .tx_offloads = CHAINS}));
	memory = device_memory_for(&port, SIZE);
	payloads = pool_pinned(memory.area, BUFFERS, BUFFER);
	CHECK_OK(port_configure(&port) || port_set_up(&port));
	segments[0].split = (struct rte_eth_rxseg_split){.mp = port.pool, .length = HEADER};
	segments[1].split = (struct rte_eth_rxseg_split){.mp = payloads};
	CHECK_OK(rte_eth_rx_queue_setup(
		port.id, 0, 128, SOCKET_ID_ANY,
		&(struct rte_eth_rxconf){.rx_seg = segments, .rx_nseg = 2, .offloads = split},
		NULL));
	CHECK_OK(port_start(&port));

	for (unsigned int i = 0; i < 150; i++) {
		struct rte_mbuf *m = packet(port.stream, port.pool, HEADER + 1 + i * 7);

		CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, &m, 1), 1);
		m = receive_through(&memory, port.stream);
		CHECK(m->nb_segs == 2 && m->next->pool == payloads);
		/* The same frame goes round again, now from the dma-buf. */
		port.stream->received--;
		CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, &m, 1), 1);
		rte_pktmbuf_free(receive_through(&memory, port.stream));
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(payloads);
	device_memory_free(&memory);
}

/* The argument is a devarg that makes the port inline, or not. Only a forced header costs packets.
 */
SCENARIO(a_dmabuf_is_never_inlined, .needs = "cx5", .tags = "mr tx sample",
	 .arguments = {"txq_mpw_en=1", "txqs_min_inline=0", "txq_inline_min=18",
		       "txq_inline_min=40"})
{
	/* A target's own choice of these stands. */
	bool chosen = strstr(common_devargs, "txq") != NULL;
	struct port port = port_open(
		(struct port_options){.devargs = chosen ? NULL : argument, .tx_offloads = CHAINS});
	struct device_memory memory = device_memory_for(&port, SIZE);
	bool reads_headers = !sim->has(0, SIM_FEATURE_HEADER_BY_POINTER) ||
			     (!chosen && strstr(argument, "inline_min") != NULL &&
			      strstr(common_devargs, "datapath=verbs") == NULL);

	for (unsigned int round = 0; round < 20; round++) {
		struct rte_mbuf *packets[12];

		/* Chains of host memory and the dma-buf, in which only the first mbuf may be read.
		 */
		for (size_t i = 0; i < RTE_DIM(packets); i++)
			packets[i] = chain_to(&port, &memory, i * BUFFER);
		transmit(port.stream, packets, RTE_DIM(packets));
		drain(port.stream);
		for (size_t i = 0; i < RTE_DIM(packets); i++) {
			struct rte_mbuf *m = buffer_at(&port, &memory, i * BUFFER, 60 + round * 20);

			packets[i] = round % 2 == 0 ? m : chain(m, segment(port.pool, 10));
			if (!reads_headers)
				fill_through(&memory, port.stream, packets[i]);
		}
		transmit(port.stream, packets, RTE_DIM(packets));
		if (reads_headers)
			write_off(port.stream);
		drain(port.stream);
	}
	CHECK_XSTAT(&port, "tx_unreadable_dropped", reads_headers ? 20 * 12 : 0);
	CHECK_EQUAL(port_stats(&port).oerrors, reads_headers ? 20 * 12 : 0);
	/* The header reaches from host memory into the dma-buf. */
	if (reads_headers)
		check_dropped(&port,
			      chain(segment(port.pool, 8), buffer_at(&port, &memory, 0, 100)),
			      "tx_unreadable_dropped");
	/* All of this one would be inline. */
	if (reads_headers)
		check_dropped(&port, buffer_at(&port, &memory, 0, 18), "tx_unreadable_dropped");
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	device_memory_free(&memory);
}

SCENARIO(offloads_read_no_dmabuf, .needs = "cx5 direct tso", .tags = "tx")
{
	struct port port =
		port_open((struct port_options){.tx_offloads = CHAINS | RTE_ETH_TX_OFFLOAD_TCP_TSO |
							       RTE_ETH_TX_OFFLOAD_VLAN_INSERT});
	struct device_memory memory = device_memory_for(&port, SIZE);

	for (int tso = 0; tso < 2; tso++) {
		struct rte_mbuf *m = buffer_at(&port, &memory, 0, LONG_FRAME);

		m->ol_flags |=
			tso ? RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_VLAN;
		m->tx_offload = rte_mbuf_tx_offload(14, 20, 20, 500, 0, 0, 0);
		check_dropped(&port, m, "tx_unreadable_dropped");
	}
	port_close(&port);
	device_memory_free(&memory);
}

SCENARIO(a_dmabuf_is_never_copied, .needs = "cx5", .tags = "mr")
{
	const struct port_options options = {.tx_offloads = CHAINS};
	struct port port = port_open(options), other;
	struct device_memory memory = device_memory_new(SIZE);

	CHECK_OK(map(&port, &memory, PAGE, PAGE));
	/* These run over either end of the mapping. */
	for (size_t edge = PAGE; edge <= 2 * PAGE; edge += PAGE)
		check_dropped(&port,
			      chain(segment(port.pool, HEADER),
				    buffer_at(&port, &memory, edge - 100, 200)),
			      "tx_unreadable_dropped");

	/* Another card has no key for it, whether it was there before the mapping or not. */
	other = port_open((struct port_options){.card = 1, .tx_offloads = CHAINS});
	CHECK_OK(map(&port, &memory, 4 * PAGE, PAGE));
	check_dropped(&other, buffer_at(&other, &memory, PAGE, 200), "tx_no_key_packets");
	check_dropped(&other, buffer_at(&other, &memory, 4 * PAGE, 200), "tx_no_key_packets");
	CHECK_OK(map(&other, &memory, PAGE, PAGE));
	transmit_one(other.stream, chain_to(&other, &memory, PAGE));
	drain(other.stream);
	port_close(&other);

	CHECK_OK(unmap(&port, &memory, PAGE, PAGE));
	for (int i = 0; i < 3; i++, usleep(5000))
		check_dropped(&port, buffer_at(&port, &memory, PAGE, 200), "tx_no_key_packets");
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	device_memory_free(&memory);
}

SCENARIO(a_dmabuf_is_listed_and_budgeted, .needs = "cx5", .tags = "mr linux")
{
	struct rte_pmd_pinion_mr_change change = {.flags = RTE_PMD_PINION_MR_CHANGE_ACCESS,
						  .access = IBV_ACCESS_LOCAL_WRITE |
							    IBV_ACCESS_REMOTE_WRITE};
	struct port port =
		port_open((struct port_options){.devargs = "mr_budget=32M", .tx_offloads = CHAINS});
	struct device_memory memory = device_memory_new(32 * MIB);
	const size_t before = xstat(&port, "mr_pinned_bytes"), offset = 3 * PAGE + 100;
	struct rte_pmd_pinion_mr region;
	uint32_t lkey;

	CHECK_EQUAL(map(&port, &memory, 0, 32 * MIB), -EDQUOT);
	CHECK_OK(map(&port, &memory, offset, 2 * PAGE));
	CHECK_XSTAT(&port, "mr_pinned_bytes", before + 3 * PAGE);
	CHECK_EQUAL(regions_of(&port, RTE_PMD_PINION_MR_DMABUF, &region), 1);
	CHECK(region.addr == memory.area + offset && region.length == 2 * PAGE);
	CHECK_OK(rte_pmd_pinion_mr_lookup(port.id, memory.area + offset + 1, PAGE, &lkey));
	CHECK(lkey == region.lkey && key_on_card(lkey).access == IBV_ACCESS_LOCAL_WRITE);

	/* New rights need a new MR, long after the application has closed the descriptor. */
	CHECK_OK(close(memory.fd));
	memory.fd = -1;
	CHECK_EQUAL(
		rte_pmd_pinion_mr_query(port.id, region.addr, 1, IBV_ACCESS_REMOTE_WRITE, &region),
		-ENOENT);
	CHECK_OK(rte_pmd_pinion_mr_reregister(port.id, memory.area + offset, &change, NULL, NULL));
	CHECK_OK(
		rte_pmd_pinion_mr_query(port.id, region.addr, 1, IBV_ACCESS_REMOTE_WRITE, &region));
	CHECK(region.owner == RTE_PMD_PINION_MR_DMABUF &&
	      key_on_card(region.rkey).access == change.access);
	transmit_one(port.stream, chain_to(&port, &memory, offset + PAGE - 50));
	drain(port.stream);
	change = (struct rte_pmd_pinion_mr_change){RTE_PMD_PINION_MR_CHANGE_RANGE, 0, memory.area,
						   PAGE, NULL};
	CHECK_EQUAL(rte_pmd_pinion_mr_reregister(port.id, region.addr, &change, NULL, NULL),
		    -ENOTSUP);

	CHECK_OK(unmap(&port, &memory, offset, 2 * PAGE));
	CHECK_XSTAT(&port, "mr_pinned_bytes", before);
	port_close(&port);
	device_memory_free(&memory);
}

/* It waits for a line on its input, so that a test can ask telemetry meanwhile. */
SCENARIO(hold_a_dmabuf, .unlisted = true)
{
	struct port port = port_open((struct port_options){0});
	struct device_memory memory = device_memory_for(&port, SIZE);

	printf("mapped at %p\n", memory.area);
	CHECK(getchar() != EOF);
	port_close(&port);
	device_memory_free(&memory);
}

static void
check_refused(int result, int expected, const char *words)
{
	CHECK_EQUAL(result, expected);
	if (!log_has(words))
		FAIL("no message says '%s'", words);
	release_log();
	capture_log();
}

SCENARIO(bad_dmabuf_calls, .needs = "cx5", .tags = "mr linux")
{
	struct port port = port_open((struct port_options){.tx_offloads = CHAINS});
	struct device_memory memory = device_memory_new(8 * PAGE);
	int plain = memfd_create("plain", 0), fd = memory.fd;
	char *area = memory.area, *heap = RTE_PTR_ALIGN(rte_malloc(NULL, 2 * PAGE, PAGE), PAGE);
	struct rte_mempool *astride = pool_pinned(area + PAGE, 4, PAGE);
	struct sim_account before;

	CHECK_OK(ftruncate(plain, 8 * PAGE) || rte_extmem_register(area, 8 * PAGE, NULL, 0, PAGE));
	CHECK_OK(map(&port, &memory, 2 * PAGE, 2 * PAGE));
	before = account(0);
	capture_log();

	check_refused(rte_pmd_pinion_dmabuf_map(port.id, area, PAGE, plain, 0), -EBADF,
		      "is no dma-buf");
	check_refused(rte_pmd_pinion_dmabuf_map(port.id, area, PAGE, -1, 0), -EBADF,
		      "is no dma-buf");
	check_refused(map(&port, &memory, 7 * PAGE, PAGE + 1), -ERANGE,
		      "past the dma-buf's 32768 bytes");
	check_refused(rte_pmd_pinion_dmabuf_map(port.id, area, PAGE, fd, -PAGE), -ERANGE,
		      "past the dma-buf's");
	check_refused(rte_pmd_pinion_dmabuf_map(port.id, area + 8, PAGE, fd, 16), -EINVAL,
		      "differ within a page");
	check_refused(map(&port, &memory, 0, 0), -EINVAL, "no range");
	check_refused(map(&port, &memory, PAGE, PAGE + 1), -EEXIST, "they overlap");
	check_refused(rte_pmd_pinion_dmabuf_map(port.id, heap, PAGE, fd, 0), -EADDRINUSE,
		      "DPDK's heap has");
	/* An older kernel does not know the command, and a newer one may find the card lacking. */
	for (int old = 0; old < 2; old++) {
		sim->fail_command(0, 1, old ? EPROTONOSUPPORT : EOPNOTSUPP);
		check_refused(map(&port, &memory, 0, PAGE), -ENOTSUP, "cannot register a dma-buf");
	}
	check_refused(unmap(&port, &memory, 0, PAGE), -ENOENT, "no mapping starts");
	check_refused(unmap(&port, &memory, 2 * PAGE, PAGE), -EINVAL, "8192 are mapped");
	check_refused(dma_map(&port, area + 2 * PAGE, 2 * PAGE), -EEXIST, "they overlap");
	check_refused(dma_unmap(&port, area + 2 * PAGE, 2 * PAGE), -EINVAL,
		      "only with rte_pmd_pinion_dmabuf_unmap");
	check_refused(rte_pmd_pinion_pool_register(port.id, astride), -EINVAL,
		      "touches the dma-buf");
	CHECK_EQUAL(rte_pmd_pinion_dmabuf_map(port.id + 1, area, PAGE, fd, 0), -ENODEV);
	release_log();

	CHECK(account(0).objects == before.objects &&
	      account(0).pinned_bytes == before.pinned_bytes);
	CHECK_EQUAL(regions_of(&port, RTE_PMD_PINION_MR_DMABUF, NULL), 1);
	transmit_one(port.stream, chain_to(&port, &memory, 2 * PAGE));
	drain(port.stream);
	port_close(&port);
	pool_free(astride);
	rte_free(heap);
	close(plain);
	device_memory_free(&memory);
}

SCENARIO(a_connectx3_takes_no_dmabuf, .needs = "cx3")
{
	struct port port = port_open((struct port_options){0});
	struct device_memory memory = device_memory_new(PAGE);
	uint64_t regions = xstat(&port, "mr_count");

	capture_log();
	check_refused(map(&port, &memory, 0, PAGE), -ENOTSUP, "takes a ConnectX-4 or later");
	release_log();
	CHECK_XSTAT(&port, "mr_count", regions);
	port_close(&port);
	device_memory_free(&memory);
}

/* Pages that a pool had at these addresses must not be sent in the dma-buf's place. */
SCENARIO(a_dmabuf_replaces_a_pools_pages, .needs = "cx5", .tags = "mr")
{
	struct device_memory memory = device_memory_new(SIZE);
	struct rte_mempool *pool;
	struct port port;

	area_replace(memory.area, SIZE);
	pool = pool_pinned(memory.area, BUFFERS, BUFFER);
	port = port_open((struct port_options){.descriptors = 64, .pool = pool});
	CHECK_EQUAL(map(&port, &memory, 0, SIZE), -EBUSY);
	CHECK_OK(rte_eth_dev_stop(port.id) || map(&port, &memory, 0, SIZE) ||
		 rte_eth_dev_start(port.id));
	CHECK_EQUAL(keys_touching(memory.area, SIZE), 1);
	inject(port.stream, LONG_FRAME);
	rte_pktmbuf_free(receive_through(&memory, port.stream));
	port_close(&port);
	pool_free(pool);
	device_memory_free(&memory);
}

struct churn {
	const struct port *port;
	const struct device_memory *memory;
	bool done;
};

static void *
map_and_unmap_in_turn(void *self)
{
	struct churn *churn = self;

	for (unsigned int round = 0; round < repeats(60, 3000); round++) {
		CHECK_OK(map(churn->port, churn->memory, 0, PAGE));
		usleep(round % 4 * 200);
		CHECK_OK(unmap(churn->port, churn->memory, 0, PAGE));
	}
	__atomic_store_n(&churn->done, true, __ATOMIC_RELEASE);
	return NULL;
}

/* A packet in the range that comes and goes is sent whole or counted, and no other one is lost. */
SCENARIO(dmabuf_unmapped_under_traffic, .needs = "cx5", .tags = "mr races linux")
{
	struct port port = port_open((struct port_options){.tx_offloads = CHAINS});
	struct device_memory memory = device_memory_new(2 * PAGE);
	struct churn churn = {&port, &memory, false};
	uint64_t offered = 0, objects;
	pthread_t thread;

	CHECK_OK(map(&port, &memory, 0, PAGE) || unmap(&port, &memory, 0, PAGE));
	CHECK_OK(map(&port, &memory, PAGE, PAGE));
	objects = account(0).objects;
	CHECK_OK(pthread_create(&thread, NULL, map_and_unmap_in_turn, &churn));
	for (; !__atomic_load_n(&churn.done, __ATOMIC_ACQUIRE); offered += 3) {
		uint64_t errors = port_stats(&port).oerrors;

		transmit_from(port.stream, port.pool, 1, LONG_FRAME);
		transmit_one(port.stream, chain_to(&port, &memory, PAGE));
		transmit_one(port.stream, chain_to(&port, &memory, 0));
		port.stream->made -= port_stats(&port).oerrors - errors;
		collect(port.stream);
	}
	CHECK_OK(pthread_join(thread, NULL));
	drain(port.stream);
	CHECK_EQUAL(port.stream->received + port_stats(&port).oerrors, offered);
	CHECK_EQUAL(account(0).error_completions, 0);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	WAIT_FOR(account(0).objects == objects);
	port_close(&port);
	device_memory_free(&memory);
}

SCENARIO(dmabuf_unmapped_with_packets_queued, .needs = "cx5", .tags = "mr")
{
	struct port port = port_open((struct port_options){.tx_offloads = CHAINS});
	struct device_memory memory = device_memory_for(&port, SIZE);

	pause_card(true);
	for (size_t i = 0; i < 32; i++)
		transmit_one(port.stream, chain_to(&port, &memory, i * BUFFER));
	CHECK_OK(unmap(&port, &memory, 0, SIZE));
	device_memory_free(&memory);
	collect(port.stream);
	WAIT_FOR(keys_touching(memory.area, SIZE) == 0);
	port_close(&port);
}

SCENARIO(each_dmabuf_command_fails, .needs = "cx5", .tags = "mr linux")
{
	const struct rte_pmd_pinion_mr_change change = {.flags = RTE_PMD_PINION_MR_CHANGE_ACCESS,
							.access = IBV_ACCESS_LOCAL_WRITE |
								  IBV_ACCESS_REMOTE_READ};
	struct port port = port_open((struct port_options){.tx_offloads = CHAINS});
	struct device_memory memory = device_memory_new(2 * PAGE);
	struct rte_mempool *pool;
	unsigned int failures = 0;

	CHECK_OK(map(&port, &memory, PAGE, PAGE));
	pool = pool_pinned(memory.area + PAGE, 2, BUFFER);
	for (int call = 0; call < 3; call++) {
		for (unsigned int nth = 1;; nth++, failures++) {
			uint64_t objects = account(0).objects,
				 pinned = xstat(&port, "mr_pinned_bytes");
			int ret;

			sim->fail_command(0, nth, ENOMEM);
			ret = call == 0 ? map(&port, &memory, 0, PAGE) :
			      call == 1 ? rte_pmd_pinion_mr_reregister(port.id, memory.area + PAGE,
								       &change, NULL, NULL) :
					  rte_pmd_pinion_pool_grant(port.id, pool,
								    IBV_ACCESS_REMOTE_READ);
			if (sim->fail_command(0, 0, 0)) {
				CHECK_OK(ret);
				break;
			}
			CHECK_EQUAL(ret, -ENOMEM);
			CHECK_EQUAL(account(0).objects, objects);
			CHECK_XSTAT(&port, "mr_pinned_bytes", pinned);
			transmit_one(port.stream, chain_to(&port, &memory, PAGE));
			drain(port.stream);
		}
	}
	CHECK(failures >= 3);
	CHECK_EQUAL(regions_of(&port, RTE_PMD_PINION_MR_GRANT, NULL), 1);
	/* A grant would keep the memory within reach of others. */
	CHECK_OK(unmap(&port, &memory, PAGE, PAGE));
	CHECK_EQUAL(keys_touching(memory.area + PAGE, PAGE), 0);
	port_close(&port);
	pool_free(pool);
	device_memory_free(&memory);
}

/* One small dma-buf is mapped again and again, at addresses that nothing else knows of. */
SCENARIO(a_terabyte_in_many_ranges, .needs = "cx5", .tags = "once", .slow = true)
{
	const size_t ranges = 100000, length = 11 * MIB, stride = length + 5 * PAGE;
	char *const first = (char *)((uintptr_t)1 << 44);
	struct port port = port_open((struct port_options){.tx_offloads = CHAINS});
	struct device_memory memory = device_memory_new(length), slice = memory;
	size_t heap[3] = {mallinfo2().uordblks};

	for (size_t i = 0; i < ranges; i++) {
		CHECK_OK(rte_pmd_pinion_dmabuf_map(port.id, first + i * stride, length, memory.fd,
						   0));
		if (i + 1 == ranges / 10 || i + 1 == ranges)
			heap[1 + (i + 1) / ranges] = mallinfo2().uordblks;
	}
	CHECK(xstat(&port, "mr_pinned_bytes") > (uint64_t)1 << 40);
	/* The software card's own records are in this too. */
	CHECK(heap[2] - heap[0] <= 11 * (heap[1] - heap[0]));
	for (size_t i = 0; i < ranges; i += 97) {
		slice.area = first + i * stride;
		transmit_one(port.stream,
			     chain_to(&port, &slice, i % 2 == 0 ? 0 : length - LONG_FRAME));
		collect(port.stream);
	}
	CHECK_XSTAT(&port, "mr_misses", 0);
	port_close(&port);
	device_memory_free(&memory);
}
