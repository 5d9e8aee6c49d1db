/* SPDX-License-Identifier: BSD-3-Clause */

/* Ways to a key that outlives its pages, with which a card would send old bytes in silence. */

#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "mr_hold.h"
#include "rte_pmd_pinion.h"

#define MBUFS 16
#define SIZE (MBUFS * PAGE)

/* The argument says how the mapping ends. */
SCENARIO(unmapped_pool_is_not_registered_ahead, .tags = "mr",
	 .arguments = {"running", "stopped", "moved", "closed"})
{
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(2 * SIZE);
	struct rte_pmd_pinion_mr_change move = {
		.flags = RTE_PMD_PINION_MR_CHANGE_RANGE, .addr = area + SIZE, .length = SIZE};
	struct rte_mempool *pool;

	CHECK_OK(dma_map(&port, area, SIZE));
	pool = pool_pinned(area, MBUFS, PAGE);
	WAIT_FOR(keys_covering(area, SIZE) == 2);
	if (strcmp(argument, "closed") == 0) {
		port_close(&port);
		port = port_open((struct port_options){0});
	} else if (strcmp(argument, "moved") == 0) {
		CHECK_OK(rte_pmd_pinion_mr_reregister(port.id, area, &move, NULL, NULL));
	} else {
		if (strcmp(argument, "stopped") == 0)
			CHECK_OK(rte_eth_dev_stop(port.id));
		CHECK_OK(dma_unmap(&port, area, SIZE));
	}
	CHECK_OK(rte_eth_dev_stop(port.id) || rte_eth_dev_start(port.id));
	CHECK_EQUAL(keys_touching(area, SIZE), 0);

	area_replace(area, SIZE);
	CHECK_OK(dma_map(&port, area, SIZE));
	send_at(port.stream, area, LONG_FRAME);
	/* Mapping it again lifts the bar, and so does using it. */
	CHECK_OK(rte_eth_dev_stop(port.id) || rte_eth_dev_start(port.id));
	CHECK_EQUAL(keys_covering(area, SIZE), 2);
	CHECK_OK(dma_unmap(&port, area, SIZE));
	send_whole_pool(port.stream, pool, LONG_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(pool);
	area_free(area, 2 * SIZE);
}

SCENARIO(unmap_reaches_other_cards, .tags = "mr")
{
	struct port port = port_open((struct port_options){0});
	struct port other = port_open((struct port_options){.card = 1});
	char *area = area_mappable(SIZE);
	struct rte_mempool *pool;
	uint32_t key;

	CHECK_OK(dma_map(&port, area, SIZE));
	pool = pool_pinned(area, MBUFS, PAGE);
	WAIT_FOR(rte_pmd_pinion_mr_lookup(other.id, area, SIZE, &key) == 0);
	CHECK_OK(dma_unmap(&port, area, SIZE));
	CHECK_EQUAL(rte_pmd_pinion_mr_lookup(other.id, area, SIZE, &key), -ENOENT);
	port_close(&other);
	port_close(&port);
	pool_free(pool);
	area_free(area, SIZE);
}

SCENARIO(miss_from_before_an_unmap, .needs = "verbs-mr", .tags = "mr")
{
	struct port port = port_open((struct port_options){.devargs = "mr_mempool_reg_en=0"});
	char *area = area_mappable(SIZE), *block = hold_control_thread(&port);
	struct rte_mempool *pool = pool_pinned(area, MBUFS, PAGE);
	struct rte_mbuf *m = segment(pool, LONG_FRAME);

	CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, &m, 1), 0);
	rte_pktmbuf_free(m);
	CHECK_OK(dma_map(&port, area, SIZE) || dma_unmap(&port, area, SIZE));
	let_registration_go();
	/* Misses are served in order. */
	send_at(port.stream, block + 6 * MIB, LONG_FRAME);
	WAIT_FOR(keys_touching(block + 6 * MIB, 1) > 0);
	CHECK_EQUAL(keys_touching(area, SIZE), 0);
	port_close(&port);
	pool_free(pool);
	rte_free(block);
	area_free(area, SIZE);
}

static void
return_to_pool(void *buffer __rte_unused, void *m)
{
	rte_mbuf_ext_refcnt_set(((struct rte_mbuf *)m)->shinfo, 1);
	rte_mbuf_raw_free(m);
}

static void
give_buffer(struct rte_mempool *pool, void *buffers, void *object, unsigned int index)
{
	struct rte_mbuf *m = object;

	rte_pktmbuf_init(pool, NULL, m, index);
	m->buf_addr = RTE_PTR_ADD(buffers, index * PAGE);
	m->ol_flags = RTE_MBUF_F_EXTERNAL;
	m->shinfo = (void *)(m + 1);
	*m->shinfo = (struct rte_mbuf_ext_shared_info){return_to_pool, m, 1};
}

/* With --huge-unlink=never, a new pool lies on the mbufs of an old one until DPDK sets it up. */
SCENARIO(pinned_pool_in_uncleared_memory, .tags = "mr")
{
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = PAGE,
						  .flags = RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF};
	struct port port = port_open((struct port_options){0});
	char *mbufs = area_new(pool_size(MBUFS)), *area = area_new(6 * SIZE);
	struct rte_mempool *pool = pool_begin(MBUFS, RTE_MEMPOOL_F_NO_IOVA_CONTIG);

	rte_pktmbuf_pool_init(pool, &layout);
	for (unsigned int i = 0; i < MBUFS; i++)
		give_buffer(pool, area, mbufs + pool_size(i) + pool->header_size, i);
	pool_add_chunk(pool, mbufs, pool_size(MBUFS));
	CHECK_OK(rte_eth_dev_stop(port.id) || rte_eth_dev_start(port.id));
	CHECK_EQUAL(keys_touching(area, SIZE), 0);

	/* The second round shows that a miss in a pool that has keys leads to another look. */
	for (char *buffers = area + 2 * SIZE; buffers < area + 6 * SIZE; buffers += 2 * SIZE) {
		rte_mempool_obj_iter(pool, give_buffer, buffers);
		send_whole_pool(port.stream, pool, LONG_FRAME);
		CHECK_XSTAT(&port, "tx_copied_packets", 0);
		WAIT_FOR(keys_touching(area, 6 * SIZE) == 1);
	}
	port_close(&port);
	pool_free(pool);
	area_free(mbufs, pool_size(MBUFS));
	area_free(area, 6 * SIZE);
}

static unsigned int fences;

/* This stands in front of libc's, to count the barriers that interrupt every polling core. */
long
syscall(long number, ...)
{
	static typeof(syscall) *next;
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	for (size_t i = 0; i < RTE_DIM(words); i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_membarrier)
		__atomic_fetch_add(&fences, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&next, __ATOMIC_RELAXED) == NULL)
		__atomic_store_n(&next, dlsym(RTLD_NEXT, "syscall"), __ATOMIC_RELAXED);
	return __atomic_load_n(&next, __ATOMIC_RELAXED)(number, words[0], words[1], words[2],
							words[3], words[4], words[5]);
}

static unsigned int
take_fences(void)
{
	return __atomic_exchange_n(&fences, 0, __ATOMIC_SEQ_CST);
}

/* The first fence of a process takes further calls, so this gets it out of the way. */
static void
map_and_count_fences(const struct port *port, char *area)
{
	CHECK_OK(dma_map(port, area, PAGE) || dma_unmap(port, area, PAGE));
	CHECK_OK(dma_map(port, area, PAGE));
	take_fences();
}

SCENARIO(one_fence_for_a_stalled_key, .tags = "mr")
{
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(PAGE);

	map_and_count_fences(&port, area);
	pause_card(true);
	transmit_one(port.stream, packet_at(port.stream, area, LONG_FRAME));
	CHECK_OK(dma_unmap(&port, area, PAGE));
	usleep(50000);
	CHECK_EQUAL(keys_covering(area, PAGE), 1);
	collect(port.stream);
	WAIT_FOR(keys_touching(area, PAGE) == 0);
	CHECK_EQUAL(take_fences(), 1);
	port_close(&port);
	area_free(area, PAGE);
}

static struct {
	const struct port *port;
	char *mapped;
	char *guarded;
	bool stopped;
	bool resume;
} held;

static void
wait_in_burst(int signal __rte_unused)
{
	__atomic_store_n(&held.stopped, true, __ATOMIC_SEQ_CST);
	while (!__atomic_load_n(&held.resume, __ATOMIC_SEQ_CST))
		usleep(1000);
}

static void *
unmap_under_burst(void *unused __rte_unused)
{
	WAIT_FOR(__atomic_load_n(&held.stopped, __ATOMIC_SEQ_CST));
	CHECK_OK(dma_unmap(held.port, held.mapped, PAGE));
	CHECK_EQUAL(keys_covering(held.mapped, PAGE), 1);
	CHECK_OK(mprotect(held.guarded, PAGE, PROT_READ | PROT_WRITE));
	__atomic_store_n(&held.resume, true, __ATOMIC_SEQ_CST);
	return NULL;
}

/*
 * The burst has the first mbuf's key, and no WQE yet, when its copy of the second one faults.
 * A card that needs the header inline gets no packet from a range that is unmapped by then.
 */
SCENARIO(unmap_between_lookup_and_post, .needs = "header-by-pointer", .tags = "mr")
{
	struct port port =
		port_open((struct port_options){.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct sigaction former;
	struct rte_mbuf *m;
	pthread_t thread;

	held = (typeof(held)){&port, area_mappable(PAGE), area_new(PAGE), false, false};
	map_and_count_fences(&port, held.mapped);
	m = fill(port.stream, chain(segment_at(port.pool, held.mapped, 700, NULL),
				    segment_at(port.pool, held.guarded, 700, NULL)));
	CHECK_OK(mprotect(held.guarded, PAGE, PROT_NONE));
	CHECK_OK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = wait_in_burst}, &former));
	CHECK_OK(pthread_create(&thread, NULL, unmap_under_burst, NULL));
	transmit_one(port.stream, m);
	CHECK_OK(pthread_join(thread, NULL) || sigaction(SIGSEGV, &former, NULL));
	drain(port.stream);
	WAIT_FOR(keys_touching(held.mapped, PAGE) == 0);
	CHECK_EQUAL(take_fences(), 1);
	CHECK_EQUAL(account(0).error_completions, 0);
	port_close(&port);
	area_free(held.mapped, PAGE);
	area_free(held.guarded, PAGE);
}
