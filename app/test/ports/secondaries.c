/* SPDX-License-Identifier: BSD-3-Clause */

/* Secondary processes. The card runs in the primary, so only that one upsets it or reads it. */

#include <signal.h>
#include <sys/mman.h>

#include <infiniband/mlx5dv.h>
#include <rte_cycles.h>
#include <rte_dev.h>
#include <rte_flow.h>

#include "frames.h"
#include "secondary.h"

#define ZONE "scenario"
#define CARD "0000:f0:00.0"
#define QUEUES 2
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

struct shared {
	struct port port; /* its device and streams are the primary's */
	struct stream streams[QUEUES];
	struct rte_mempool *pool;
	struct rte_mempool *second_pool;
	struct rte_eth_stats stats;
	char *area;
	bool stop;
	uint64_t polls;
	uint64_t accepted[QUEUES];
	int result;
};

static struct shared *
shared(void)
{
	static struct shared *found;

	/* A secondary never outlives the zone. */
	if (found == NULL || rte_eal_process_type() == RTE_PROC_PRIMARY)
		found = rte_memzone_lookup(ZONE)->addr;
	CHECK(found != NULL);
	return found;
}

#define PORT (&shared()->port)
#define STREAM (&shared()->streams[0])

/* The pool has no caches, so either process can count its mbufs. */
static void
begin(void)
{
	const struct rte_memzone *zone =
		rte_memzone_reserve(ZONE, sizeof(struct shared), SOCKET_ID_ANY, 0);

	CHECK(zone != NULL);
	memset(zone->addr, 0, sizeof(struct shared));
	shared()->pool = POOL(4096);
}

static void
aim_streams(void)
{
	for (uint16_t queue = 0; queue < PORT->options.queues; queue++)
		stream_init(&shared()->streams[queue], PORT, queue);
}

static void
open_port(struct port_options options)
{
	options.queues = QUEUES;
	options.descriptors = 256;
	options.pool = shared()->pool;
	*PORT = port_open(options);
	aim_streams();
}

static void
end(void)
{
	pool_free(shared()->pool);
	CHECK_OK(rte_memzone_free(rte_memzone_lookup(ZONE)));
}

static void
begin_with_secondary(struct port_options options)
{
	begin();
	open_port(options);
	secondary_start(true);
}

static void
end_with_secondary(void)
{
	secondary_exit();
	port_close(PORT);
	end();
}

static void
exchange(void)
{
	for (uint16_t queue = 0; queue < PORT->options.queues; queue++) {
		transmit_from(&shared()->streams[queue], shared()->pool, 600, LONG_FRAME);
		collect(&shared()->streams[queue]);
	}
}

static void
read_everything(void)
{
	struct rte_eth_stats stats = port_stats(PORT);
	struct rte_eth_rss_conf rss = {0};
	struct rte_eth_burst_mode mode;
	struct rte_eth_rxq_info rx;
	struct rte_eth_txq_info tx;
	struct rte_ether_addr mac;
	struct rte_eth_link link;
	char version[64];

	CHECK(stats.ipackets > 0 && memcmp(&stats, &shared()->stats, sizeof(stats)) == 0);
	CHECK_EQUAL(xstat(PORT, "tx_q0_packets") + xstat(PORT, "tx_q1_packets"), stats.opackets);
	CHECK(!is_pinion || xstat(PORT, "mr_pinned_bytes") > 4096 * 2 * KIB);
	CHECK_EQUAL(port_info(PORT).nb_rx_queues, QUEUES);
	CHECK_OK(rte_eth_macaddr_get(PORT->id, &mac));
	CHECK(memcmp(&mac, "\2pin\0\0", sizeof(mac)) == 0);
	CHECK_OK(rte_eth_rx_queue_info_get(PORT->id, 1, &rx));
	CHECK_OK(rte_eth_tx_queue_info_get(PORT->id, 1, &tx));
	CHECK(rx.mp == shared()->pool && rx.nb_desc == 256 && tx.nb_desc == 256);
	CHECK_OK(rte_eth_rx_burst_mode_get(PORT->id, 0, &mode));
	CHECK_OK(rte_eth_tx_burst_mode_get(PORT->id, 0, &mode));
	CHECK_OK(rte_eth_dev_fw_version_get(PORT->id, version, sizeof(version)));
	/* In-tree mlx5 tells a secondary no more. */
	if (!is_pinion)
		return;
	CHECK_OK(rte_eth_link_get_nowait(PORT->id, &link));
	CHECK(link.link_status && link.link_speed == RTE_ETH_SPEED_NUM_10G);
	CHECK_OK(rte_eth_dev_rss_hash_conf_get(PORT->id, &rss));
	CHECK(rss.rss_hf & RTE_ETH_RSS_NONFRAG_IPV4_UDP);
}

static void
reset_statistics(void)
{
	CHECK_OK(rte_eth_stats_reset(PORT->id));
}

static void
close_port(void)
{
	/* In-tree mlx5 has no such call here. */
	CHECK_EQUAL(rte_eth_dev_close(PORT->id), is_pinion ? 0 : -ENOTSUP);
	CHECK(!is_pinion || !rte_eth_dev_is_valid_port(PORT->id));
}

/* As dpdk-proc-info does. */
SCENARIO(secondary_reads_and_closes, .tags = "secondary mlx5", .memory = "huge")
{
	struct background traffic = {0};

	begin_with_secondary((struct port_options){0});
	for (int round = 0; round < 2; round++) {
		exchange();
		shared()->stats = port_stats(PORT);
		in_secondary(read_everything);
	}
	in_secondary(reset_statistics);
	CHECK_EQUAL(port_stats(PORT).ipackets, 0);

	traffic.stream = STREAM;
	background_start(&traffic);
	in_secondary(close_port);
	secondary_exit();
	background_stop(&traffic);
	/* Nothing may wait for the secondary that has left. */
	port_restart(PORT);
	exchange();
	port_close(PORT);
	end();
}

static struct frame
tagged_frame(void)
{
	return frame_with_tag(frame_of(0, 0), 77);
}

static void
insert_and_strip_a_tag(void)
{
	struct frame plain = frame_of(0, 0), tagged = tagged_frame();
	struct rte_mbuf *packets[8] = {segment(shared()->pool, 200)};

	frame_bytes(&plain, rte_pktmbuf_mtod(packets[0], uint8_t *));
	packets[0]->ol_flags = RTE_MBUF_F_TX_VLAN;
	packets[0]->vlan_tci = tagged.tci;
	CHECK_EQUAL(rte_eth_tx_prepare(PORT->id, 0, packets, 1), 1);
	CHECK_EQUAL(rte_eth_tx_burst(PORT->id, 0, packets, 1), 1);
	WAIT_FOR(rte_eth_rx_burst(PORT->id, 0, packets, RTE_DIM(packets)) == 1);
	check_frame(packets[0], &tagged, PORT->options.rx_offloads);
	rte_pktmbuf_free(packets[0]);
}

SCENARIO(secondary_forwards, .needs = "direct", .tags = "secondary mlx5", .memory = "huge")
{
	struct background traffic = {0};

	begin_with_secondary((struct port_options){0});
	/* The queues change hands. */
	in_secondary(exchange);
	exchange();
	in_secondary(exchange);
	CHECK(port_stats(PORT).ipackets == 3600 && port_stats(PORT).opackets == 3600);
	CHECK_XSTAT(PORT, "tx_copied_packets", 0);

	/* Each process has a queue, and both work at once. */
	PORT->options.queues = 1;
	traffic.stream = &shared()->streams[1];
	background_start(&traffic);
	in_secondary(exchange);
	background_stop(&traffic);
	end_with_secondary();
}

static void
forward_a_chain(void)
{
	struct frame frame = frame_of(4, IPPROTO_UDP);
	struct rte_mbuf *packets[8];

	resize_frame(&frame, 9000);
	for (int lap = 0; lap < 100; lap++) {
		WAIT_FOR(rte_eth_rx_burst(PORT->id, shared()->result, packets, 8) == 1);
		check_frame(packets[0], &frame, 0);
		if (lap < 99)
			CHECK_EQUAL(rte_eth_tx_burst(PORT->id, 0, packets, 1), 1);
	}
	rte_pktmbuf_free(packets[0]);
}

SCENARIO(secondary_forwards_jumbo_frames, .needs = "direct", .tags = "secondary mlx5",
	 .memory = "huge")
{
	struct frame frame = frame_of(4, IPPROTO_UDP);

	begin_with_secondary((struct port_options){
		.mtu = 9000,
		.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER,
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	});
	CHECK_OK(rte_eth_dev_set_mtu(PORT->id, 9000));
	resize_frame(&frame, 9000);
	shared()->result = frame_hash(&frame, rss_key, true) % QUEUES;
	inject_frame(&frame);
	in_secondary(forward_a_chain);
	CHECK_OK(rte_eth_dev_set_mtu(PORT->id, RTE_ETHER_MTU));
	end_with_secondary();
}

SCENARIO(secondary_uses_offloads, .needs = "direct tso", .tags = "secondary mlx5", .memory = "huge")
{
	begin_with_secondary((struct port_options){
		.rx_offloads = RTE_ETH_RX_OFFLOAD_VLAN_STRIP,
		.tx_offloads = RTE_ETH_TX_OFFLOAD_VLAN_INSERT,
	});
	in_secondary(insert_and_strip_a_tag);
	end_with_secondary();
}

static bool
has_recovered(const char *counter)
{
	struct rte_mbuf *packets[32];

	rte_pktmbuf_free_bulk(packets, rte_eth_rx_burst(PORT->id, 0, packets, RTE_DIM(packets)));
	rte_eth_tx_done_cleanup(PORT->id, 0, 0);
	return xstat(PORT, counter) == 1;
}

static void
suffer_an_error(const char *counter)
{
	transmit_from(STREAM, shared()->pool, 1, LONG_FRAME);
	WAIT_FOR(has_recovered(counter));
	write_off(STREAM);
	receive(STREAM);
	exchange();
}

static void
suffer_a_tx_error(void)
{
	suffer_an_error("tx_queue_recoveries");
}

static void
suffer_an_rx_error(void)
{
	suffer_an_error("rx_queue_recoveries");
}

SCENARIO(secondary_queue_errors, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	sim->fail_descriptor(0, SIM_TX, 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	in_secondary(suffer_a_tx_error);
	sim->fail_descriptor(0, SIM_RX, 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	in_secondary(suffer_an_rx_error);
	CHECK(port_stats(PORT).oerrors == 1 && port_stats(PORT).ierrors == 1);
	end_with_secondary();
}

static bool
is_back(struct rte_mempool *pool)
{
	/* In-tree mlx5 gives mbufs back only as later packets complete. */
	if (rte_eth_tx_done_cleanup(PORT->id, 0, 0) == -ENOTSUP) {
		transmit_from(STREAM, shared()->pool, 32, 64);
		collect(STREAM);
	}
	return rte_mempool_full(pool);
}

static bool
sends_without_copying(struct rte_mempool *pool)
{
	uint64_t copied = is_pinion ? xstat(PORT, "tx_copied_packets") : 0;
	struct rte_mbuf *packets[4096];

	CHECK(pool->size <= RTE_DIM(packets));
	for (unsigned int i = 0; i < pool->size; i++)
		packets[i] = packet(STREAM, pool, LONG_FRAME);
	transmit(STREAM, packets, pool->size);
	collect(STREAM);
	WAIT_FOR(is_back(pool));
	return !is_pinion || xstat(PORT, "tx_copied_packets") == copied;
}

/* Large enough for hugepages to come and go with it. */
static void
use_a_pool_and_free_it(void)
{
	struct rte_mempool *pool = POOL(3000);
	char *address = STAILQ_FIRST(&pool->mem_list)->addr;

	shared()->result += address == shared()->area;
	shared()->area = address;
	WAIT_FOR(sends_without_copying(pool));
	CHECK(sends_without_copying(pool));
	pool_free(pool);
}

static void
send_from_private_memory(void)
{
	char *area = area_new(PAGE);

	for (int round = 0; round < 3; round++) {
		transmit_one(STREAM, packet_at(STREAM, area, LONG_FRAME));
		collect(STREAM);
		area_replace(area, PAGE);
	}
	/* The mbufs have this process's free callback. */
	WAIT_FOR((rte_eth_tx_done_cleanup(PORT->id, 0, 0),
		  rte_eth_tx_descriptor_status(PORT->id, 0, 255) == RTE_ETH_TX_DESC_DONE &&
			  rte_eth_tx_descriptor_status(PORT->id, 0, 0) == RTE_ETH_TX_DESC_DONE));
	area_free(area, PAGE);
}

SCENARIO(secondary_pools, .needs = "direct", .tags = "secondary mlx5", .memory = "huge")
{
	uint64_t pinned;

	begin_with_secondary((struct port_options){0});
	exchange();
	pinned = account(0).pinned_bytes;
	for (unsigned int round = 0; round < repeats(5, 200); round++)
		in_secondary(use_a_pool_and_free_it);
	/* That many pools were at the address of the one before. */
	CHECK(shared()->result >= 3);
	WAIT_FOR(!is_pinion || account(0).pinned_bytes <= pinned + 2 * MIB);
	if (is_pinion)
		in_secondary(send_from_private_memory);
	CHECK_EQUAL(port_stats(PORT).oerrors, 0);
	end_with_secondary();
}

static void
make_a_pool(void)
{
	shared()->second_pool = POOL(3000);
}

/* Neither kind of buffer has been sent from, and only this process can read the second. */
static void
send_from_new_memory(void)
{
	const uint64_t began = rte_get_timer_cycles();
	char *area = area_new(PAGE);

	transmit_from(STREAM, shared()->second_pool, 1, LONG_FRAME);
	/* A request to the primary gives up after 5 seconds. */
	if (rte_get_timer_cycles() - began > 4 * rte_get_timer_hz())
		FAIL("a burst waited for the primary");
	transmit_from(STREAM, shared()->second_pool, 1000, LONG_FRAME);
	send_at(STREAM, area, LONG_FRAME);
	exchange();
	WAIT_FOR(is_back(shared()->second_pool));
	area_free(area, PAGE);
}

static void
free_that_pool(void)
{
	pool_free(shared()->second_pool);
}

SCENARIO(secondary_never_waits, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	in_secondary(make_a_pool);
	CHECK(sim->freeze(true));
	in_secondary(send_from_new_memory);
	CHECK(sim->freeze(false));
	in_secondary(free_that_pool);
	CHECK_EQUAL(port_stats(PORT).oerrors, 0);
	end_with_secondary();
}

static void
try_bursts(void)
{
	struct rte_mbuf *packets[32] = {segment(shared()->pool, LONG_FRAME)};

	CHECK_EQUAL(rte_eth_tx_burst(PORT->id, 0, packets, 1), 0);
	rte_pktmbuf_free(packets[0]);
	CHECK_EQUAL(rte_eth_rx_burst(PORT->id, 0, packets, RTE_DIM(packets)), 0);
	CHECK(rte_eth_tx_done_cleanup(PORT->id, 0, 0) <= 0);
}

/* The verbs path's queues are in the primary's own memory. Frames that wait stay for that one. */
SCENARIO(secondary_gets_no_packets, .needs = "verbs", .tags = "secondary", .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	pause_card(true);
	transmit_from(STREAM, shared()->pool, 50, LONG_FRAME);
	sim->step();
	in_secondary(try_bursts);
	collect(STREAM);
	end_with_secondary();
}

static void
die(int signal __rte_unused)
{
	raise(SIGKILL);
}

/* A burst that goes past this many entries is killed there and then. */
static struct rte_mbuf **
array_before_a_cliff(unsigned int entries)
{
	char *pages = area_new(2 * PAGE);

	CHECK_OK(mprotect(pages + PAGE, PAGE, PROT_NONE));
	CHECK(signal(SIGSEGV, die) != SIG_ERR);
	return (struct rte_mbuf **)(void *)(pages + PAGE) - entries;
}

static void
die_sending(void)
{
	struct rte_mbuf **packets = array_before_a_cliff(20);

	exchange();
	for (int i = 0; i < 20; i++)
		packets[i] = packet(STREAM, shared()->pool, LONG_FRAME);
	rte_eth_tx_burst(PORT->id, 0, packets, 32);
}

static void
die_receiving(void)
{
	exchange();
	transmit_from(STREAM, shared()->pool, 64, LONG_FRAME);
	WAIT_FOR(rte_eth_rx_descriptor_status(PORT->id, 0, 32) == RTE_ETH_RX_DESC_DONE);
	rte_eth_rx_burst(PORT->id, 0, array_before_a_cliff(20), 32);
}

static void
await_own_restart(const char *counter)
{
	struct rte_mbuf *packets[64];

	WAIT_FOR(xstat(PORT, counter) == 1);
	/* Some of what the dead one sent may have got through. */
	sim->step();
	rte_pktmbuf_free_bulk(packets, rte_eth_rx_burst(PORT->id, 0, packets, RTE_DIM(packets)));
	write_off(STREAM);
	exchange();
}

static void *
keep_looking(void *stop)
{
	struct shared *state = shared();

	while (!LOAD(*(bool *)stop))
		CHECK(rte_eth_rx_queue_count(state->port.id, 0) >= 0);
	return NULL;
}

static void
exchange_while_watched(void)
{
	struct rte_mbuf *packets[32];
	bool stop = false;
	pthread_t thread;

	CHECK_OK(pthread_create(&thread, NULL, keep_looking, &stop));
	for (unsigned int i = 0; i < 3000000; i++)
		CHECK_EQUAL(rte_eth_rx_burst(PORT->id, 0, packets, RTE_DIM(packets)), 0);
	STORE(stop, true);
	CHECK_OK(pthread_join(thread, NULL));
	exchange();
}

/* As testpmd's prompt does, beside its forwarding cores. */
SCENARIO(secondary_looks_from_another_thread, .needs = "direct", .tags = "secondary",
	 .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	in_secondary(exchange_while_watched);
	end_with_secondary();
}

static void
die_looking(void)
{
	rte_eth_tx_prepare(PORT->id, 0, array_before_a_cliff(0), 1);
}

/* As dpdk-proc-info may be, while the primary uses the queue. */
SCENARIO(secondary_killed_while_looking, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	secondary_dies_in(die_looking);
	/* Many rounds of the control thread. */
	rte_delay_us_sleep(100000);
	exchange();
	CHECK_XSTAT(PORT, "tx_queue_recoveries", 0);
	port_close(PORT);
	end();
	forgive_heap_leaks();
}

SCENARIO(secondary_killed, .needs = "direct", .tags = "secondary mlx5", .memory = "huge")
{
	void (*const deaths[])(void) = {die_sending, die_receiving};
	char *area = area_mappable(PAGE);

	begin();
	open_port((struct port_options){0});
	for (size_t i = 0; i < RTE_DIM(deaths); i++) {
		CHECK_OK(dma_map(PORT, area, PAGE));
		send_at(STREAM, area, LONG_FRAME);
		secondary_start(true);
		secondary_dies_in(deaths[i]);
		/* The other queue carries on. This one comes back by itself or with the port. */
		transmit_from(&shared()->streams[1], shared()->pool, 600, LONG_FRAME);
		collect(&shared()->streams[1]);
		CHECK_OK(dma_unmap(PORT, area, PAGE));
		CHECK(!is_pinion || keys_touching(area, PAGE) == 0);
		if (is_pinion)
			await_own_restart(i == 0 ? "tx_queue_recoveries" : "rx_queue_recoveries");
		CHECK_OK(rte_eth_dev_stop(PORT->id));
		sim->step();
		write_off(STREAM);
		CHECK_OK(rte_eth_dev_start(PORT->id));
		exchange();
	}
	secondary_start(true);
	secondary_dies_in(die_sending);
	port_close(PORT);
	area_free(area, PAGE);
	/* The mbufs that the dead had in hand are lost. */
	CHECK(rte_mempool_in_use_count(shared()->pool) <= 3 * 64);
	rte_mempool_free(shared()->pool);
	CHECK_OK(rte_memzone_free(rte_memzone_lookup(ZONE)));
	forgive_heap_leaks();
}

#define CHECK_REFUSED(call) CHECK(is_refusal(call))
static bool
is_refusal(int result)
{
	return result == -EPERM || result == -ENOTSUP || result == -E_RTE_SECONDARY;
}

static void
try_control_calls(void)
{
	const struct rte_flow_item pattern[] = {{.type = RTE_FLOW_ITEM_TYPE_ETH}, {0}};
	const struct rte_flow_action actions[] = {{.type = RTE_FLOW_ACTION_TYPE_DROP}, {0}};
	struct rte_eth_rss_conf rss = {.rss_hf = RTE_ETH_RSS_IPV6};
	struct rte_ether_addr mac = {{2, 0, 0, 0, 0, 9}};
	struct rte_flow_error error = {0};
	char *area = area_mappable(PAGE);

	CHECK_REFUSED(rte_eth_dev_rx_queue_stop(PORT->id, 0));
	CHECK_REFUSED(rte_eth_dev_tx_queue_stop(PORT->id, 0));
	CHECK_REFUSED(rte_eth_dev_set_mtu(PORT->id, 1000));
	CHECK_REFUSED(rte_eth_dev_mac_addr_add(PORT->id, &mac, 0));
	CHECK_REFUSED(rte_eth_dev_rss_hash_update(PORT->id, &rss));
	CHECK(rte_flow_create(PORT->id, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
			      &error) == NULL);
	CHECK(is_refusal(-rte_errno) && error.message != NULL);
	CHECK(rte_dev_dma_map(port_info(PORT).device, area, (uintptr_t)area, PAGE) != 0);
	CHECK_REFUSED(-rte_errno);
	area_free(area, PAGE);
	exchange();
	/* Last, as ethdev takes this process's bursts away before it asks the driver. */
	CHECK_REFUSED(rte_eth_dev_stop(PORT->id));
}

static void
try_to_start(void)
{
	CHECK_REFUSED(rte_eth_dev_start(PORT->id));
}

static void
leave_promiscuous_mode(void)
{
	shared()->result = rte_eth_promiscuous_disable(PORT->id);
}

SCENARIO(secondary_control_calls, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	in_secondary(try_control_calls);
	exchange();
	CHECK_OK(rte_eth_dev_stop(PORT->id));
	in_secondary(try_to_start);
	CHECK_OK(rte_eth_dev_start(PORT->id));
	exchange();

	/* dpdk-dumpcap changes this mode. It must either take effect or be refused. */
	in_secondary(leave_promiscuous_mode);
	CHECK(shared()->result == 0 || is_refusal(shared()->result));
	pause_card(true);
	CHECK_EQUAL(queue_of(PORT, frame_of(4, IPPROTO_UDP)) == LOST, shared()->result == 0);
	CHECK_EQUAL(rte_eth_promiscuous_get(PORT->id), shared()->result != 0);
	end_with_secondary();
}

/* It knows nothing of what the primary does, so it polls queues that are stopped or gone. */
static void
poll_blindly(void)
{
	struct shared *state = shared();
	const uint16_t port_id = state->port.id;

	while (!LOAD(state->stop)) {
		for (uint16_t queue = 0; queue < QUEUES; queue++) {
			struct rte_mbuf *m = segment(state->pool, LONG_FRAME);
			uint16_t taken = rte_eth_tx_burst(port_id, queue, &m, 1);

			rte_pktmbuf_free_bulk(&m, 1 - taken);
			STORE(state->accepted[queue], state->accepted[queue] + taken);
			receive(&state->streams[queue]);
		}
		STORE(state->polls, state->polls + 1);
		sched_yield();
	}
}

static void
await_polls(void)
{
	uint64_t polls = LOAD(shared()->polls);

	WAIT_FOR(LOAD(shared()->polls) > polls + 2);
}

/* The secondary works this many queues, and the others take nothing from it. */
static void
check_polling(uint16_t queues)
{
	await_polls();
	for (uint16_t queue = 0; queue < QUEUES; queue++) {
		struct stream *stream = &shared()->streams[queue];
		uint64_t accepted = LOAD(shared()->accepted[queue]);
		uint64_t sent = account(0).tx_frames;

		if (queue >= queues) {
			await_polls();
			CHECK_EQUAL(LOAD(shared()->accepted[queue]), accepted);
			continue;
		}
		for (int i = 0; i < 50; i++)
			inject(stream, LONG_FRAME);
		WAIT_FOR(LOAD(stream->received) == stream->made);
		WAIT_FOR(LOAD(shared()->accepted[queue]) > accepted && account(0).tx_frames > sent);
	}
}

static void
begin_polling(void)
{
	begin_with_secondary((struct port_options){0});
	sim->unplug(0, true);
	secondary_begin(poll_blindly);
	check_polling(QUEUES);
}

static void
end_polling(void)
{
	STORE(shared()->stop, true);
	secondary_finish();
	sim->unplug(0, false);
}

SCENARIO(secondary_polls_through_changes, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_polling();
	for (unsigned int round = 0; round < repeats(2, 50); round++) {
		for (uint16_t queues = 1; queues <= QUEUES; queues++) {
			CHECK_OK(rte_eth_dev_stop(PORT->id));
			check_polling(0);
			PORT->options.queues = queues;
			CHECK_OK(port_configure(PORT) || port_set_up(PORT));
			check_polling(0);
			CHECK_OK(port_start(PORT));
			aim_streams();
			check_polling(queues);
		}
		port_close(PORT);
		check_polling(0);
		open_port((struct port_options){0});
		check_polling(QUEUES);
	}
	end_polling();
	end_with_secondary();
}

/* The card never comes back, so this must be the last scenario of its process. */
SCENARIO(secondary_polls_through_removal, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_polling();
	sim->remove(0);
	WAIT_FOR(rte_eth_dev_is_removed(PORT->id));
	for (uint64_t accepted = UINT64_MAX; accepted != LOAD(shared()->accepted[0]);) {
		accepted = LOAD(shared()->accepted[0]);
		await_polls();
	}
	port_close(PORT);
	check_polling(0);
	end_polling();
	secondary_exit();
	end();
}

static void
check_no_port(void)
{
	CHECK_EQUAL(rte_eth_dev_count_avail(), 0);
}

/* For a ConnectX-3, whose ports share one device file. */
SCENARIO(secondary_closes_one_of_two_ports, .needs = "two-ports", .tags = "secondary",
	 .memory = "huge", .devargs = "port=0,port=1")
{
	uint16_t other;

	begin_with_secondary((struct port_options){0});
	other = rte_eth_find_next(PORT->id + 1);
	CHECK_EQUAL(rte_eth_dev_count_avail(), 2);
	in_secondary(close_port);
	/* The secondary must still be told of this. */
	CHECK_OK(rte_eth_dev_close(other));
	in_secondary(check_no_port);
	end_with_secondary();
}

static void
probe_card(void)
{
	CHECK_OK(rte_dev_probe(CARD));
	CHECK_EQUAL(rte_eth_dev_count_avail(), 1);
}

static void
remove_card(void)
{
	CHECK_OK(rte_eal_hotplug_remove("pci", CARD));
}

/* EAL repeats each probe and removal in the other process, whichever of them asks. */
SCENARIO(secondary_hotplug, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin();
	secondary_start(false);
	for (unsigned int round = 0; round < repeats(2, 50); round++) {
		in_secondary(check_no_port);
		open_port((struct port_options){0});
		in_secondary(exchange);
		port_close(PORT);
		check_card_is_clean();
	}
	in_secondary(probe_card);
	CHECK(rte_eth_dev_count_avail() == 1 && account(0).contexts > 0);
	in_secondary(remove_card);
	check_no_port();
	in_secondary(check_no_port);
	secondary_exit();
	end();
}
