/* SPDX-License-Identifier: BSD-3-Clause */

/* Pools of every shape get keys, for receiving and for sending, and take them along when freed. */

#include <sys/mman.h>

#include "rig.h"

#define FULL_FRAME 1514

/* Every mbuf of the pool goes through the Rx ring, and is sent from once. */
static void
use_for_both(struct rte_mempool *pool)
{
	struct rte_mempool *tx_pool = POOL(1024);
	struct port port = port_open((struct port_options){.descriptors = 64, .pool = pool});

	port.stream->pool = tx_pool;
	transmit_from(port.stream, tx_pool, 3 * pool->size, FULL_FRAME);
	drain(port.stream);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(tx_pool);

	port = port_open((struct port_options){0});
	send_whole_pool(port.stream, pool, FULL_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
}

SCENARIO(rx_setup_registers, .tags = "mr each-memory soft-roce")
{
	struct rte_mempool *pool = POOL(2048), *other = POOL(2048);
	const struct rte_mempool_memhdr *chunk;
	struct sim_key key;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.queues = 2, .pool = pool}));
	CHECK_OK(port_configure(&port));
	CHECK_EQUAL(sim->keys(0, NULL, 0), 0);
	CHECK_OK(rte_eth_rx_queue_setup(port.id, 0, 256, SOCKET_ID_ANY, NULL, pool));
	STAILQ_FOREACH(chunk, &pool->mem_list, next)
		CHECK_EQUAL(keys_covering(chunk->addr, chunk->len), 1);

	/* Its chunks are neighbours, so one key has them all, out to the edges of their pages. */
	CHECK_EQUAL(sim->keys(0, &key, 1), 1);
	CHECK_EQUAL((key.start | key.length) %
			    rte_mem_virt2memseg_list(STAILQ_FIRST(&pool->mem_list)->addr)->page_sz,
		    0);
	CHECK_EQUAL(key.access, 1 /* local write */);
	CHECK_EQUAL(xstat(&port, "mr_pinned_bytes"), key.length);
	CHECK_EQUAL(account(0).pinned_bytes, key.length);

	/* The second queue shares the key, and it goes with the last of them. */
	CHECK_OK(rte_eth_rx_queue_setup(port.id, 1, 256, SOCKET_ID_ANY, NULL, pool));
	CHECK_EQUAL(xstat(&port, "mr_count"), 1);
	CHECK_OK(rte_eth_rx_queue_setup(port.id, 0, 256, SOCKET_ID_ANY, NULL, other));
	CHECK_EQUAL(keys_covering((void *)key.start, key.length), 1);
	CHECK_OK(rte_eth_rx_queue_setup(port.id, 1, 256, SOCKET_ID_ANY, NULL, other));
	CHECK_EQUAL(keys_covering((void *)key.start, key.length), 0);
	CHECK_EQUAL(xstat(&port, "mr_count"), 1);
	port_close(&port);
	pool_free(pool);
	pool_free(other);
}

/* Prints what the keys allow on cards with each combination of the two capabilities. */
SCENARIO(relaxed_ordering, .tags = "once")
{
	for (unsigned int lacks = 0; lacks < 4; lacks++) {
		struct sim_key key;
		struct port port;

		sim->withhold(0, (lacks & 1 ? SIM_FEATURE_RELAXED_READ : 0) |
					 (lacks & 2 ? SIM_FEATURE_RELAXED_WRITE : 0));
		port = port_open((struct port_options){0});
		CHECK(sim->keys(0, &key, 1) > 0);
		printf("card read=%d write=%d, key read=%d write=%d\n", !(lacks & 1), !(lacks & 2),
		       key.relaxed_read, key.relaxed_write);
		port_close(&port);
	}
}

SCENARIO(pool_address_reuse, .tags = "mr each-memory real-card soft-roce", .memory = "huge")
{
	struct port port = port_open((struct port_options){0});
	uint64_t pinned = account(0).pinned_bytes;
	char *area = area_new(pool_size(64));

	/* In DPDK's heap, whose hugepages come and go, and in memory that is replaced by hand. */
	for (unsigned int round = 0; round < repeats(30, 1000); round++) {
		struct rte_mempool *in_heap = POOL(2048), *outside = pool_on(area, 64);

		transmit_from(port.stream, in_heap, 2048, LONG_FRAME);
		send_whole_pool(port.stream, outside, LONG_FRAME);
		pool_free(in_heap);
		pool_free(outside);
		CHECK_EQUAL(keys_touching(area, pool_size(64)), 0);
		CHECK_EQUAL(account(0).pinned_bytes, pinned);
		area_replace(area, pool_size(64));
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, pool_size(64));
}

SCENARIO(many_pools, .tags = "mr real-card soft-roce")
{
	enum {
		MOST = 600,
		MBUFS = 8
	};
	static const unsigned int counts[] = {9, 300, MOST};
	const size_t stride = RTE_ALIGN(pool_size(MBUFS), PAGE) + PAGE;
	struct port port = port_open((struct port_options){0});
	char *area = area_new(MOST * stride);
	struct rte_mempool *pools[MOST];
	unsigned int made = 0;

	pause_card(true);
	for (size_t step = 0; step < RTE_DIM(counts); step++) {
		struct rte_mbuf *packets[4 * MOST];

		for (; made < counts[step]; made++)
			pools[made] = pool_on(area + made * stride, MBUFS);
		for (unsigned int i = 0; i < 4 * made; i++)
			packets[i] = packet(port.stream, pools[i % made], LONG_FRAME);
		transmit(port.stream, packets, 4 * made);
		drain(port.stream);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	while (made > 0)
		pool_free(pools[--made]);
	area_free(area, MOST * stride);
}

SCENARIO(scattered_chunks, .tags = "mr each-memory real-card soft-roce",
	 .memory = "no-huge legacy-physical", .slow = true)
{
	/* A page holds one mbuf. Each island is two chunks of four pages, and a hole follows it. */
	enum {
		ISLANDS = 32,
		CHUNKS = 2 * ISLANDS
	};
	const size_t chunk = 4 * PAGE, island = 3 * chunk;
	char *area = area_new(ISLANDS * island);
	struct rte_mempool *pool;

	for (size_t i = 0; i < ISLANDS; i++)
		CHECK_OK(mprotect(area + i * island + 2 * chunk, chunk, PROT_NONE));
	/* Ascending, descending and shuffled. */
	for (size_t step = 1; step < CHUNKS; step = step == 1  ? CHUNKS - 1 :
						    step == 27 ? CHUNKS :
								 27) {
		pool = pool_begin(4 * CHUNKS, 0);
		for (size_t i = 0; pool->populated_size < pool->size; i++) {
			size_t place = i * step % CHUNKS;

			pool_add_chunk(pool, area + place / 2 * island + place % 2 * chunk, chunk);
		}
		use_for_both(pool_finish(pool));
		if (is_pinion) {
			struct port port = port_open((struct port_options){0});

			CHECK(keys_touching(area, ISLANDS * island) <= ISLANDS);
			port_close(&port);
		}
		pool_free(pool);
	}
	area_free(area, ISLANDS * island);

	/* With physical addresses DPDK itself makes a chunk of each run of pages. */
	pool = POOL(4096);
	use_for_both(pool);
	pool_free(pool);
}

SCENARIO(unaligned_pools, .tags = "mr real-card real-devx soft-roce")
{
	const size_t size = 2 * pool_size(100) + 4 * PAGE;
	const uint16_t whole = RTE_MBUF_DEFAULT_BUF_SIZE;
	struct rte_mempool *rx_pool = pool_new(4096, 4096, 0);
	char *area = area_new(size);

	/* Two pools meet inside a page, and then exactly at the edge of one. */
	for (int on_edge = 0; on_edge < 2; on_edge++) {
		char *seam = RTE_PTR_ALIGN_CEIL(area + pool_size(100), PAGE) + (on_edge ? 0 : 1984);
		struct rte_mempool *low = pool_on(seam - pool_size(100), 100);
		struct rte_mempool *high = pool_on(seam, 100);
		struct port port;

		use_for_both(low);
		use_for_both(high);
		port = port_open((struct port_options){.pool = rx_pool});
		CHECK_OK(rte_eth_dev_set_mtu(port.id, 3000));
		wait_for_plug(&port);
		send_whole_pool(port.stream, low, whole);
		send_whole_pool(port.stream, high, whole);

		/* One dies while the other's packets wait in the ring, with whichever key. */
		pause_card(true);
		transmit_from(port.stream, high, 100, whole);
		pool_free(low);
		drain(port.stream);
		send_whole_pool(port.stream, high, whole);
		pause_card(false);
		CHECK_XSTAT(&port, "tx_copied_packets", 0);
		CHECK_OK(rte_eth_dev_set_mtu(port.id, RTE_ETHER_MTU));
		port_close(&port);
		pool_free(high);
	}
	area_free(area, size);
	pool_free(rx_pool);
}

/* An application's own allocator, as VPP has one. */
static struct {
	void *objects[256];
	unsigned int count;
} stack;

static int
stack_alloc(struct rte_mempool *pool __rte_unused)
{
	return 0;
}

static int
stack_put(struct rte_mempool *pool __rte_unused, void *const *objects, unsigned int count)
{
	CHECK(stack.count + count <= RTE_DIM(stack.objects));
	memcpy(&stack.objects[stack.count], objects, count * sizeof(*objects));
	stack.count += count;
	return 0;
}

static int
stack_get(struct rte_mempool *pool __rte_unused, void **objects, unsigned int count)
{
	if (count > stack.count)
		return -ENOBUFS;
	stack.count -= count;
	memcpy(objects, &stack.objects[stack.count], count * sizeof(*objects));
	return 0;
}

static unsigned int
stack_count(const struct rte_mempool *pool __rte_unused)
{
	return stack.count;
}

static struct rte_mempool_ops stack_ops = {
	.name = "by_hand",
	.alloc = stack_alloc,
	.enqueue = stack_put,
	.dequeue = stack_get,
	.get_count = stack_count,
};

RTE_MEMPOOL_REGISTER_OPS(stack_ops);

/* No populate call, and so no event. The list of chunks is left empty. */
static struct rte_mempool *
assemble_by_hand(char *area)
{
	struct rte_mempool *pool = pool_begin(RTE_DIM(stack.objects), 0);

	CHECK_OK(rte_mempool_set_ops_byname(pool, "by_hand", NULL));
	pool->flags &= ~RTE_MEMPOOL_F_NON_IO;
	for (unsigned int i = 0; i < pool->size; i++) {
		void *object = area + pool_size(i) + pool->header_size;
		struct rte_mempool_objhdr *header = rte_mempool_get_header(object);

		header->mp = pool;
		STAILQ_INSERT_TAIL(&pool->elt_list, header, next);
		pool->populated_size++;
		stack_put(pool, &object, 1);
	}
	return pool_finish(pool);
}

static void
list_chunk(struct rte_mempool *pool, char *area)
{
	struct rte_mempool_memhdr *chunk = rte_zmalloc(NULL, sizeof(*chunk), 0);

	CHECK(chunk != NULL);
	*chunk =
		(struct rte_mempool_memhdr){.mp = pool, .addr = area, .len = pool_size(pool->size)};
	STAILQ_INSERT_TAIL(&pool->mem_list, chunk, next);
	pool->nb_mem_chunks++;
}

SCENARIO(hand_built_pools, .tags = "mr real-card soft-roce")
{
	const size_t size = pool_size(RTE_DIM(stack.objects));
	char *area = area_new(size);
	struct rte_mempool *pool = pool_begin(256, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	struct port port;

	CHECK(rte_mempool_populate_anon(pool) > 0 && (pool->flags & RTE_MEMPOOL_F_NON_IO));
	use_for_both(pool_finish(pool));
	pool_free(pool);

	pool = assemble_by_hand(area);
	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 64, .pool = pool}));
	CHECK_OK(port_configure(&port));
	CHECK_EQUAL(port_set_up(&port), -EINVAL);
	port_close(&port);
	list_chunk(pool, area);
	use_for_both(pool);
	pool_free(pool);

	/* One that appears unannounced on a running port is copied from until it is registered. */
	port = port_open((struct port_options){0});
	pool = assemble_by_hand(area);
	list_chunk(pool, area);
	send_whole_pool(port.stream, pool, LONG_FRAME);
	WAIT_FOR(keys_covering(area, size) == 1);
	CHECK_OK(rte_eth_xstats_reset(port.id));
	send_whole_pool(port.stream, pool, LONG_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	pool_free(pool);
	CHECK_EQUAL(keys_touching(area, size), 0);
	port_close(&port);
	area_free(area, size);
}

SCENARIO(clones_and_mixed_chains, .tags = "mr real-card real-devx soft-roce")
{
	enum {
		ROUNDS = 100
	};
	struct rte_mempool *data = POOL(1024), *headers = pool_new(1024, 256, 0);
	struct rte_mempool *clones = pool_new(1024, 0, 0);
	struct port port =
		port_open((struct port_options){.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct rte_mbuf *kept[ROUNDS];
	char *area = area_mappable(ROUNDS * KIB);

	CHECK_OK(dma_map(&port, area, ROUNDS * KIB));
	for (size_t i = 0; i < ROUNDS; i++) {
		struct rte_mbuf *original = packet(port.stream, data, LONG_FRAME);
		struct rte_mbuf *middle = segment(data, 500), *packets[8];
		struct rte_mbuf *mixed =
			chain(segment(headers, 64), rte_pktmbuf_clone(middle, clones));

		packets[0] = rte_pktmbuf_clone(original, clones);
		packets[1] = fill(port.stream,
				  chain(mixed, segment_at(port.pool, area + i * KIB, 700, NULL)));
		for (size_t j = 2; j < RTE_DIM(packets); j++)
			packets[j] = packet(port.stream, data, LONG_FRAME);
		/* The application keeps one among ordinary ones, at each place in a vector. */
		kept[i] = packets[2 + i % 6];
		rte_mbuf_refcnt_update(kept[i], 1);
		rte_pktmbuf_free(original);
		rte_pktmbuf_free(middle);
		transmit(port.stream, packets, RTE_DIM(packets));
	}
	drain(port.stream);
	CHECK_EQUAL(rte_mempool_in_use_count(data), ROUNDS);
	rte_pktmbuf_free_bulk(kept, ROUNDS);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(data);
	pool_free(headers);
	pool_free(clones);
	area_free(area, ROUNDS * KIB);
}

/* In bursts that are otherwise alike, one mbuf differs in one way, at each place in turn. */
SCENARIO(odd_one_out, .tags = "mr each-burst real-card soft-roce")
{
	enum {
		BURST = 13,
		WAYS = 6
	};
	struct rte_mempool *pool = POOL(256), *far = POOL(4096);
	struct port port = port_open((struct port_options){0});
	char *area = area_new(2 * pool_size(64));
	/* A pool on the same pages as another has the same key, so only its mbufs' pool differs. */
	struct rte_mempool *left = pool_on(area, 1), *right = pool_on(area + pool_size(1), 60);

	for (unsigned int round = 0; round < BURST * WAYS; round++) {
		unsigned int way = round / BURST;
		struct rte_mempool *usual = way == 0 ? right : pool;
		struct rte_mbuf *packets[BURST], *kept = NULL, *lender = NULL;

		for (unsigned int i = 0; i < BURST; i++) {
			struct rte_mbuf *m = segment(usual, LONG_FRAME);

			if (i == round % BURST && way <= 1) {
				rte_pktmbuf_free(m);
				m = segment(way == 0 ? left : far, LONG_FRAME);
			} else if (i == round % BURST && way == 2) {
				rte_mbuf_refcnt_update(kept = m, 1);
			} else if (i == round % BURST && way == 3) {
				m = rte_pktmbuf_clone(kept = m, pool);
			} else if (i == round % BURST && way == 4) {
				lender = m;
				m = segment_at(pool, lender->buf_addr, LONG_FRAME, NULL);
			} else if (i == round % BURST) {
				m = chain(m, segment(pool, 100));
			}
			packets[i] = fill(port.stream, m);
		}
		transmit(port.stream, packets, BURST);
		drain(port.stream);
		CHECK_EQUAL(rte_mempool_in_use_count(pool), kept != NULL || lender != NULL);
		CHECK(kept == NULL || rte_mbuf_refcnt_read(kept) == 1);
		rte_pktmbuf_free(kept);
		rte_pktmbuf_free(lender);
		CHECK(rte_mempool_full(left) && rte_mempool_full(right) && rte_mempool_full(far));
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(pool);
	pool_free(far);
	pool_free(left);
	pool_free(right);
	area_free(area, 2 * pool_size(64));
}

SCENARIO(pinned_pools, .needs = "header-by-pointer", .tags = "mr")
{
	/* Longer than a page, so that some pages hold only the middle of a buffer. */
	enum {
		MBUFS = 256,
		STRIDE = 9000
	};
	const size_t size = (size_t)MBUFS * STRIDE + 2 * PAGE;
	char *area = area_new(size), *start = area + 1000;
	struct rte_mempool *pool = pool_pinned(start, MBUFS, STRIDE);
	struct rte_mbuf *packets[MBUFS];
	struct port port;

	use_for_both(pool);
	port = port_open((struct port_options){.descriptors = 64, .pool = pool});
	inject(port.stream, LONG_FRAME);
	WAIT_FOR(rte_eth_rx_burst(port.id, 0, packets, 32) == 1);
	check_packet(port.stream, packets[0]);
	CHECK(packets[0]->ol_flags & RTE_MBUF_F_EXTERNAL);
	rte_pktmbuf_free(packets[0]);
	port_close(&port);
	pool_free(pool);

	/* Created after the start, and sent from at once. */
	port = port_open((struct port_options){.devargs = "txqs_min_inline=0"});
	for (int round = 0; round < 10; round++) {
		area_replace(area, size);
		pool = pool_pinned(start, MBUFS, STRIDE);
		send_whole_pool(port.stream, pool, LONG_FRAME);
		if (round < 9)
			pool_free(pool);
	}

	/* Frames short enough to be inlined, in memory that only the card can read. */
	for (int i = 0; i < MBUFS; i++)
		packets[i] = packet(port.stream, pool, 128);
	/* libmlx4 reads the address of every frame. */
	CHECK_OK(mprotect(area, size, is_connectx3 ? PROT_READ : PROT_NONE));
	transmit(port.stream, packets, MBUFS);
	drain(port.stream);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(pool);
	area_free(area, size);
}

/* How long this takes is for the benchmark. The card's work must not grow with the pool. */
SCENARIO(large_pinned_pools, .tags = "mr", .slow = true)
{
	for (unsigned int count = 2000; count <= 200000; count *= 10) {
		const uint16_t stride = 1664;
		char *area = area_new((size_t)count * stride);
		struct rte_mempool *pool = pool_pinned(area, count, stride), *tx_pool = POOL(2048);
		struct port port = port_open((struct port_options){.pool = pool});

		CHECK_EQUAL(keys_touching(area, (size_t)count * stride), 1);
		CHECK_EQUAL(keys_covering(area, (size_t)count * stride), 1);
		transmit_from(port.stream, tx_pool, count + 1024, LONG_FRAME);
		collect(port.stream);
		port_close(&port);
		pool_free(pool);
		pool_free(tx_pool);
		area_free(area, (size_t)count * stride);
	}
}

/* The buffers of a pinned pool are the application's, and may go before the pool does. */
SCENARIO(pinned_memory_freed_first, .tags = "mr real-card soft-roce", .memory = "huge")
{
	const size_t size = 8 * MIB;
	struct port port = port_open((struct port_options){0});
	char *block = rte_malloc(NULL, size, 2 * MIB);
	struct rte_mempool *pool = pool_pinned(block, size / (4 * KIB), 4 * KIB);

	send_whole_pool(port.stream, pool, LONG_FRAME);
	CHECK_EQUAL(keys_covering(block, size), 1);
	rte_free(block);
	CHECK_EQUAL(keys_touching(block + 2 * MIB, 4 * MIB), 0);
	pool_free(pool);
	port_close(&port);
}

/* As a GPU application may: unmap, release the memory, and only then free the pool. */
SCENARIO(pinned_memory_unmapped_first, .tags = "mr real-card soft-roce")
{
	const size_t size = 64 * PAGE;
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(size);
	struct rte_mempool *pools[2];

	for (size_t i = 0; i < RTE_DIM(pools); i++) {
		CHECK_OK(dma_map(&port, area, size));
		pools[i] = pool_pinned(area, 64, PAGE);
		WAIT_FOR(!is_pinion || keys_covering(area, size) == 2);
		send_whole_pool(port.stream, pools[i], LONG_FRAME);
		CHECK_OK(dma_unmap(&port, area, size));
		CHECK_EQUAL(keys_touching(area, size), 0);
		area_replace(area, size);
	}
	pool_free(pools[0]);
	pool_free(pools[1]);
	port_close(&port);
	area_free(area, size);
}

/* Nothing is registered ahead here. Pinned buffers and their clones wait for their keys. */
SCENARIO(pools_on_use, .tags = "mr real-card soft-roce")
{
	struct port port = port_open((struct port_options){
		.descriptors = 64, .devargs = "mr_mempool_reg_en=0,mr_budget=24M"});
	uint64_t pinned = xstat(&port, "mr_pinned_bytes");
	char *area = area_new(32 * MIB), *block = rte_malloc(NULL, 8 * MIB, 0);
	struct rte_mempool *pool;

	for (int cloned = 0; cloned < 2; cloned++) {
		struct rte_mbuf *m;

		pool = pool_pinned(area, 8, PAGE);
		m = packet(port.stream, pool, LONG_FRAME);
		transmit_one(port.stream, cloned ? rte_pktmbuf_clone(m, port.pool) : m);
		drain(port.stream);
		rte_pktmbuf_free(cloned ? m : NULL);
		CHECK_XSTAT(&port, "tx_copied_packets", 0);
		pool_free(pool);
	}

	/* The keys of a pool in the heap go with it, even where pages are never freed. */
	pool = POOL(2048);
	send_whole_pool(port.stream, pool, LONG_FRAME);
	WAIT_FOR(xstat(&port, "mr_pinned_bytes") > pinned);
	pool_free(pool);
	CHECK_XSTAT(&port, "mr_pinned_bytes", pinned);

	/* One that can get no key is not waited for without end. */
	pool = pool_pinned(area, 32 * MIB / PAGE, PAGE);
	CHECK_OK(rte_eth_xstats_reset(port.id));
	transmit_from(port.stream, pool, 100, LONG_FRAME);
	drain(port.stream);
	CHECK_XSTAT(&port, "tx_copied_packets", 100);
	pool_free(pool);

	/* The misses of those packets may still leave no room to report this one. */
	WAIT_FOR((send_at(port.stream, block + 4 * MIB, LONG_FRAME),
		  xstat(&port, "mr_pinned_bytes") > pinned));
	CHECK_OK(rte_eth_dev_stop(port.id));
	/* A multi-packet queue's own buffers go at the stop too. */
	if (strstr(common_devargs, "mprq_en=1") != NULL)
		CHECK(xstat(&port, "mr_pinned_bytes") < pinned);
	else
		CHECK_XSTAT(&port, "mr_pinned_bytes", pinned);
	port_close(&port);
	rte_free(block);
	area_free(area, 32 * MIB);
}
