/* SPDX-License-Identifier: BSD-3-Clause */

/* What becomes of packets in memory that cannot get a key, or that the processor cannot read. */

#include <sched.h>
#include <sys/mman.h>

#include "mr_hold.h"
#include "rte_pmd_pinion.h"

#define MBUFS 16
#define SIZE (MBUFS * PAGE)

/* The packet must be dropped and counted, and its neighbour sent. */
static void
check_dropped(const struct port *port, struct rte_mbuf *m)
{
	uint64_t dropped = xstat(port, "tx_no_key_packets"), errors = port_stats(port).oerrors;

	transmit_one(port->stream, m);
	write_off(port->stream);
	transmit_from(port->stream, port->pool, 1, LONG_FRAME);
	drain(port->stream);
	CHECK_XSTAT(port, "tx_no_key_packets", dropped + 1);
	CHECK_EQUAL(port_stats(port).oerrors, errors + 1);
}

/* The argument says how the memory comes to have no key. */
SCENARIO(unreadable_memory_is_not_copied, .tags = "mr",
	 .arguments = {"unmapped", "handed-over", "never-mapped", "pinned"})
{
	struct rte_pmd_pinion_pd pd;
	struct rte_pmd_pinion_mr_change change = {.flags = RTE_PMD_PINION_MR_CHANGE_PD, .pd = &pd};
	bool pinned = strcmp(argument, "pinned") == 0;
	char *area = pinned ? area_new(SIZE) : area_mappable(SIZE);
	struct rte_mempool *pool = pinned ? pool_pinned(area, MBUFS, PAGE) : NULL;
	struct port port;

	if (pinned || strcmp(argument, "never-mapped") == 0)
		CHECK_OK(mprotect(area, SIZE, PROT_NONE));
	port = port_open((struct port_options){.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	if (strcmp(argument, "unmapped") == 0) {
		CHECK_OK(dma_map(&port, area, SIZE) || dma_unmap(&port, area, SIZE));
	} else if (strcmp(argument, "handed-over") == 0) {
		CHECK_OK(dma_map(&port, area, SIZE) || rte_pmd_pinion_pd_alloc(port.id, &pd));
		CHECK_OK(rte_pmd_pinion_mr_reregister(port.id, area, &change, NULL, NULL));
	}
	CHECK_OK(mprotect(area, SIZE, PROT_NONE));

	for (int chained = 0; chained < 2; chained++) {
		struct rte_mbuf *m = pinned ? segment(pool, LONG_FRAME) :
					      segment_at(port.pool, area + PAGE, LONG_FRAME, NULL);

		check_dropped(&port, chained ? chain(segment(port.pool, 64), m) : m);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	if (pinned)
		pool_free(pool);
	area_free(area, SIZE);
}

static bool
is_copied(const struct port *port, char *data)
{
	uint64_t before = xstat(port, "tx_copied_packets");

	transmit_one(port->stream, packet_at(port->stream, data, LONG_FRAME));
	if (xstat(port, "tx_copied_packets") == before)
		write_off(port->stream);
	drain(port->stream);
	return xstat(port, "tx_copied_packets") > before;
}

SCENARIO(unmapped_addresses_are_used_again, .tags = "mr")
{
	const size_t size = 1200 * PAGE;
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(size);

	/* These are more ranges than the driver can list one by one. */
	for (char *page = area; page < area + size; page += 4 * PAGE) {
		CHECK_OK(dma_map(&port, page, PAGE) || dma_unmap(&port, page, PAGE));
		if (page == area)
			CHECK(!is_copied(&port, page) && is_copied(&port, page + PAGE));
	}
	for (char *page = area; page < area + size; page += 40 * PAGE)
		CHECK(!is_copied(&port, page));
	CHECK_OK(rte_extmem_unregister(area, size));
	WAIT_FOR(is_copied(&port, area));
	port_close(&port);
	area_free(area, size);
}

SCENARIO(wait_for_a_key_is_bounded, .needs = "verbs-mr", .tags = "once", .slow = true)
{
	struct port port = port_open((struct port_options){0});
	char *area = area_new(SIZE), *block = hold_control_thread(&port);
	struct rte_mempool *pool = pool_pinned(area, MBUFS, PAGE);

	check_dropped(&port, segment(pool, LONG_FRAME));
	let_registration_go();
	WAIT_FOR(keys_covering(area, SIZE) == 1);
	send_whole_pool(port.stream, pool, LONG_FRAME);
	port_close(&port);
	pool_free(pool);
	rte_free(block);
	area_free(area, SIZE);
}

static int scheduler = SCHED_OTHER;

/* This stands in front of libc's, as a real-time thread could stall the whole machine. */
int
sched_getscheduler(pid_t thread __rte_unused)
{
	return scheduler;
}

/* The scenario's one lcore has every core of the process. */
SCENARIO(real_time_polling_gets_a_warning, .tags = "once")
{
	struct port port;

	capture_log();
	port = port_open((struct port_options){0});
	CHECK(!log_has("real-time"));
	scheduler = SCHED_FIFO;
	CHECK_OK(rte_eth_dev_stop(port.id) || rte_eth_dev_start(port.id));
	scheduler = SCHED_OTHER;
	CHECK(log_has("real-time"));
	release_log();
	port_close(&port);
}

SCENARIO(many_pinned_pools_past_the_budget, .tags = "mr")
{
	struct port port = port_open((struct port_options){.devargs = "mr_budget=32M"});
	size_t rest = 32 * MIB - xstat(&port, "mr_pinned_bytes");
	struct rte_mempool *pools[40];
	char *filler = area_mappable(rest), *area = area_new(RTE_DIM(pools) * SIZE);

	CHECK_OK(dma_map(&port, filler, rest));
	for (size_t i = 0; i < RTE_DIM(pools); i++)
		pools[i] = pool_pinned(area + i * SIZE, MBUFS, PAGE);
	for (size_t i = 0; i < RTE_DIM(pools); i++)
		send_whole_pool(port.stream, pools[i], LONG_FRAME);
	/* From now on no packet waits, whatever other pools come and go. */
	for (size_t i = 0; i < 3 * RTE_DIM(pools); i++) {
		struct rte_mbuf *m = packet(port.stream, pools[i % RTE_DIM(pools)], LONG_FRAME);

		CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, &m, 1), 1);
		port.stream->sent++;
		drain(port.stream);
		if (i == 2 * RTE_DIM(pools))
			pool_free(POOL(1));
	}
	CHECK_XSTAT(&port, "tx_copied_packets", RTE_DIM(pools) * (MBUFS + 3));
	port_close(&port);
	for (size_t i = 0; i < RTE_DIM(pools); i++)
		pool_free(pools[i]);
	area_free(filler, rest);
	area_free(area, RTE_DIM(pools) * SIZE);
}

/* Each buffer is a range of its own. The argument is the limit that they exceed together. */
SCENARIO(limits_come_before_pinning, .tags = "once", .arguments = {"table", "budget"})
{
	const bool table = strcmp(argument, "table") == 0;
	const size_t count = table ? 132000 : 4000, stride = 2 * PAGE;
	struct rte_pktmbuf_extmem memory = {area_new(count * stride), RTE_BAD_IOVA, count * stride,
					    stride};
	struct rte_mempool *pool = rte_pktmbuf_pool_create_extbuf(
		"scattered", count, 0, 0, stride - PAGE, SOCKET_ID_ANY, &memory, 1);
	struct port port;

	CHECK_OK(
		port_probe(&port, (struct port_options){.devargs = table ? NULL : "mr_budget=8M"}));
	CHECK_EQUAL(rte_pmd_pinion_pool_register(port.id, pool), table ? -ENOSPC : -EDQUOT);
	CHECK_EQUAL(account(0).verbs_registrations, 0);
	port_close(&port);
	pool_free(pool);
	area_free(memory.buf_ptr, memory.buf_len);
}

static unsigned int attempts;

static void
take_long(void *start __rte_unused, size_t length __rte_unused)
{
	__atomic_fetch_add(&attempts, 1, __ATOMIC_SEQ_CST);
	usleep(40000);
}

SCENARIO(retries_back_off_by_their_cost, .needs = "verbs-mr", .tags = "once")
{
	struct port port = port_open((struct port_options){.devargs = "mr_mempool_reg_en=0"});
	char *area = area_new(SIZE);
	struct rte_mempool *pool = pool_pinned(area, MBUFS, PAGE);
	uint64_t began = rte_get_timer_cycles();

	sim->set_lock_limit(account(0).pinned_bytes);
	__atomic_store_n(&before_registration, take_long, __ATOMIC_SEQ_CST);
	for (int round = 0; round < 40; round++) {
		send_whole_pool(port.stream, pool, LONG_FRAME);
		usleep(10000);
	}
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK(attempts >= 1 &&
	      attempts <= 1 + (rte_get_timer_cycles() - began) / rte_get_timer_hz());
	before_registration = NULL;
	sim->set_lock_limit(UINT64_MAX);
	port_close(&port);
	pool_free(pool);
	area_free(area, SIZE);
}

/* Returns whether a frame arrived, or else was lost to the queue's restart. */
static bool
arrives(const struct port *port)
{
	struct rte_eth_stats before = port_stats(port);
	bool received = false;

	inject(port->stream, LONG_FRAME);
	for (int polls = 0; polls < 200 && !received; polls++) {
		sim->step();
		received = receive(port->stream) > 0;
		if (!received && port_stats(port).ierrors != before.ierrors)
			break;
	}
	write_off(port->stream);
	if (!received)
		usleep(2000);
	return received;
}

/* The argument says whether the chunk that the pool gains can be registered. */
SCENARIO(rx_pool_grows, .tags = "mr", .arguments = {"registered", "refused"})
{
	const size_t first = pool_size(256), second = pool_size(8);
	char *area = area_new(first + MIB + second), *chunk = area + first + MIB;
	struct rte_mempool *pool = pool_begin(256 + 8, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	bool refused = strcmp(argument, "refused") == 0;
	unsigned int in_a_row = 0;
	struct port port;

	pool_add_chunk(pool, area, first);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	port = port_open((struct port_options){.descriptors = 64, .pool = pool});
	pause_card(true);
	if (refused)
		sim->set_lock_limit(account(0).pinned_bytes);
	pool_add_chunk(pool, chunk, second);
	pool_finish(pool);

	/* This many frames take every mbuf through the ring twice. */
	WAIT_FOR(({
		while (in_a_row < 2 * pool->size && arrives(&port))
			in_a_row++;
		in_a_row = in_a_row == 2 * pool->size ? in_a_row : 0;
	}));
	CHECK(port_stats(&port).ierrors <= (refused ? 8 : 1));
	CHECK_EQUAL(keys_covering(chunk, second), !refused);
	sim->set_lock_limit(UINT64_MAX);
	port_close(&port);
	pool_free(pool);
	area_free(area, first + MIB + second);
}

/* EAL has one interrupt thread for all ports, which must not wait for that registration. */
SCENARIO(events_arrive_while_an_rx_pool_grows, .needs = "verbs-mr", .tags = "once races",
	 .devargs = "mr_mempool_reg_en=0")
{
	const size_t first = pool_size(256), second = pool_size(8);
	char *area = area_new(first + MIB + second), *chunk = area + first + MIB;
	struct rte_mempool *pool = pool_begin(256 + 8, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	struct port port;

	pool_add_chunk(pool, area, first);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	port = port_open((struct port_options){.descriptors = 64, .pool = pool});
	pause_card(true);
	hold_registration_of(chunk);
	pool_add_chunk(pool, chunk, second);
	pool_finish(pool);
	WAIT_FOR(({
		for (int frames = 0; frames < 300 && arrives(&port); frames++)
			continue;
		registration_is_held();
	}));
	capture_log();
	CHECK(sim->fail_queue(0, SIM_TX, 0, SIM_CQ_ERROR));
	WAIT_FOR(log_has("Tx queue 0 restarts after a fatal event"));
	let_registration_go();
	WAIT_FOR(arrives(&port));
	CHECK_EQUAL(keys_covering(chunk, second), 1);
	port_close(&port);
	release_log();
	pool_free(pool);
	area_free(area, first + MIB + second);
}
