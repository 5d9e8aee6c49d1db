/* SPDX-License-Identifier: BSD-3-Clause */

/* What a secondary process may do with a port: read it, send, receive, probe and close. */

#include <infiniband/mlx5dv.h>
#include <rte_cycles.h>
#include <rte_dev.h>
#include <rte_flow.h>

#include "frames.h"
#include "shared_port.h"

#define CARD "0000:f0:00.0"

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
see_the_dropped(void)
{
	WAIT_FOR(xstat(PORT, "rx_rule_dropped") == (uint64_t)shared()->result);
}

static void
drop_one(void)
{
	const struct frame frame = frame_of(4, IPPROTO_UDP);

	inject_frame(&frame);
	sim->step();
	shared()->result++;
}

/* The primary never reads its statistics here, until the end. */
SCENARIO(secondary_sees_what_rules_drop, .needs = "pinion flow-rules devx promiscuous",
	 .tags = "once secondary", .memory = "huge")
{
	const struct rte_flow_item all[] = {{.type = RTE_FLOW_ITEM_TYPE_ETH}, {0}};
	const struct rte_flow_action drop[] = {{.type = RTE_FLOW_ACTION_TYPE_DROP}, {0}};
	struct rte_flow_error error;

	begin_with_secondary((struct port_options){0});
	CHECK(rte_flow_create(PORT->id, &(struct rte_flow_attr){.ingress = 1}, all, drop, &error));
	pause_card(true);
	drop_one();
	in_secondary(see_the_dropped);
	drop_one();
	CHECK_OK(rte_eth_dev_stop(PORT->id));
	in_secondary(see_the_dropped);
	CHECK_OK(rte_eth_dev_start(PORT->id));
	/* A secondary does not wait for ever, so a busy host may need another try. */
	WAIT_FOR((drop_one(), in_secondary(reset_statistics), xstat(PORT, "rx_rule_dropped") == 0));
	pause_card(false);
	end_with_secondary();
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
	shared_free();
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

SCENARIO(secondary_forwards, .needs = "direct", .tags = "secondary mlx5 linux", .memory = "huge")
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

SCENARIO(secondary_uses_offloads, .needs = "direct vlan-strip", .tags = "secondary mlx5",
	 .memory = "huge")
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
probe_first_port(void)
{
	CHECK_OK(rte_dev_probe(CARD ",port=0"));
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
	shared_create();
	secondary_start(false);
	for (unsigned int round = 0; round < repeats(2, 50); round++) {
		in_secondary(check_no_port);
		open_shared_port((struct port_options){0});
		in_secondary(exchange);
		port_close(PORT);
		check_card_is_clean();
	}
	in_secondary(is_connectx3 ? probe_first_port : probe_card);
	CHECK(rte_eth_dev_count_avail() == 1 && account(0).contexts > 0);
	in_secondary(remove_card);
	check_no_port();
	in_secondary(check_no_port);
	secondary_exit();
	shared_free();
}
