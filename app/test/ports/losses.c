/* SPDX-License-Identifier: BSD-3-Clause */

/* Provokes each kind of loss. What was offered must be delivered or counted, and under one name. */

#include <fnmatch.h>

#include "round_trip.h"

#define MAX_XSTATS 256
#define RING 64
#define SMALL_ROOM 1024
#define SMALL_MTU 1000
#define PROTECTION_ERROR 0x04

static struct port port;
static uint64_t offered, delivered;

/* ethdev's own names are sums of the others, or count no frames. */
static bool
names_a_loss(const char *name)
{
	return fnmatch("*_dropped", name, 0) == 0 ||
	       (fnmatch("*_errors", name, 0) == 0 && fnmatch("?x_errors", name, 0) != 0 &&
		fnmatch("rx_q*_errors", name, 0) != 0 &&
		strcmp(name, "rx_mbuf_allocation_errors") != 0);
}

static void
take(uint16_t limit)
{
	struct rte_mbuf *packets[32];
	uint16_t count;

	do {
		count = rte_eth_rx_burst(port.id, 0, packets, RTE_MIN(limit, RTE_DIM(packets)));
		rte_pktmbuf_free_bulk(packets, count);
		delivered += count;
		limit -= count;
	} while (count > 0 && limit > 0);
}

static bool
all_are_counted(const char *name)
{
	take(UINT16_MAX);
	return delivered + xstat(&port, name) >= offered;
}

#define CHECK_LOST(...) check_lost(__LINE__, __VA_ARGS__)
/* So many must have been lost under this name, or some if that is 0, and none under another. */
static void
check_lost(int line, const char *name, uint64_t expected)
{
	static struct rte_eth_xstat_name names[MAX_XSTATS];
	static struct rte_eth_xstat values[MAX_XSTATS];
	int count;

	printf("line %d: %s\n", line, name);
	WAIT_FOR(all_are_counted(name));
	count = rte_eth_xstats_get(port.id, values, MAX_XSTATS);
	CHECK(count <= MAX_XSTATS && names_a_loss(name) && offered > delivered);
	CHECK_EQUAL(rte_eth_xstats_get_names(port.id, names, MAX_XSTATS), count);
	CHECK(expected == 0 || offered - delivered == expected);
	for (int i = 0; i < count; i++)
		if (names_a_loss(names[i].name))
			check_equal(__FILE__, line, names[i].name, (int64_t)values[i].value,
				    strcmp(names[i].name, name) == 0 ?
					    (int64_t)(offered - delivered) :
					    0);
	CHECK_OK(rte_eth_xstats_reset(port.id));
	offered = delivered = 0;
}

static void
arrive(struct frame frame, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		inject_frame(&frame);
	sim->step();
	offered += count;
}

static void
send_one(struct rte_mbuf *m)
{
	CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, &m, 1), 1);
	sim->step();
	offered++;
}

static void
depart(struct frame frame, unsigned int count)
{
	while (count-- > 0) {
		struct packet packet = packet_of(frame);
		struct rte_mbuf *m = segment(port.pool, packet.length);

		memcpy(rte_pktmbuf_mtod(m, void *), packet.bytes, packet.length);
		send_one(m);
	}
}

static struct frame
of_length(uint16_t length)
{
	struct frame frame = udp_to(1);

	resize_frame(&frame, length);
	return frame;
}

static void
recover(const char *recoveries)
{
	WAIT_FOR((take(UINT16_MAX), xstat(&port, recoveries) == 1));
	/* The count moves just before the queue runs. */
	WAIT_FOR(rte_eth_rx_descriptor_status(port.id, 0, 0) != RTE_ETH_RX_DESC_UNAVAIL);
}

SCENARIO(losses_in_rx_queues, .needs = "pinion", .tags = "rx recovery linux")
{
	struct rte_mempool *pool = pool_new(2048, RTE_PKTMBUF_HEADROOM + SMALL_ROOM, 0);

	port = port_open_paused(
		(struct port_options){.descriptors = RING, .mtu = SMALL_MTU, .pool = pool});
	arrive(udp_to(1), 3);
	arrive(of_length(SMALL_ROOM + 1), 2);
	arrive(udp_to(1), 3);
	take(UINT16_MAX);
	CHECK_EQUAL(port_stats(&port).ierrors, 2);
	CHECK_LOST("rx_too_long_dropped", 2);

	sim->fail_descriptor(0, SIM_RX, 6, PROTECTION_ERROR);
	arrive(udp_to(1), 6);
	recover("rx_queue_recoveries");
	CHECK_LOST("rx_failed_dropped", 1);

	/* The first burst ends inside a compression session. */
	arrive(udp_to(1), 20);
	arrive(frame_of(6, IPPROTO_TCP), 1);
	arrive(udp_to(1), 9);
	take(4);
	CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 0));
	CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0));
	CHECK_LOST("rx_unread_dropped", 26);
	arrive(udp_to(1), 20);
	take(8);
	port_restart(&port);
	CHECK_LOST("rx_unread_dropped", 12);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(losses_for_want_of_descriptors, .needs = "pinion cx5", .tags = "rx linux")
{
	port = port_open_paused((struct port_options){.descriptors = RING, .deferred = true});
	arrive(udp_to(1), 5);
	CHECK_LOST("rx_missed_errors", 5);
	CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0));
	for (int i = 0; i < 8; i++)
		arrive(udp_to(1), RING);
	CHECK_LOST("rx_missed_errors", 0);
	CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 0));
	arrive(udp_to(1), 7);
	CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0));
	arrive(udp_to(1), 2);
	CHECK_LOST("rx_missed_errors", 7);
	port_close(&port);
}

SCENARIO(losses_in_tx_queues, .needs = "pinion", .tags = "tx recovery linux")
{
	char *area = area_mappable(PAGE);

	port = port_open_paused((struct port_options){0});
	depart(udp_to(1), 2);
	send_one(segment(port.pool, RTE_ETHER_HDR_LEN - 1));
	send_one(segment(port.pool, RTE_MBUF_DEFAULT_DATAROOM));
	CHECK_LOST("tx_invalid_dropped", 2);

	CHECK_OK(dma_map(&port, area, PAGE) || dma_unmap(&port, area, PAGE));
	send_one(segment_at(port.pool, area, LONG_FRAME, NULL));
	depart(udp_to(1), 2);
	CHECK_LOST("tx_no_key_dropped", 1);

	depart(udp_to(1), 2);
	sim->fail_descriptor(0, SIM_TX, 1, PROTECTION_ERROR);
	depart(udp_to(1), 1);
	WAIT_FOR(xstat(&port, "tx_queue_recoveries") == 1);
	CHECK_LOST("tx_failed_dropped", 1);
	port_close(&port);
	area_free(area, PAGE);
}

SCENARIO(losses_at_the_port, .needs = "pinion", .tags = "port linux")
{
	static const struct {
		enum sim_port_loss loss;
		const char *name;
		bool on_connectx3;
	} kinds[] = {
		{SIM_LOSS_BAD_FCS, "rx_phy_crc_errors", true},
		{SIM_LOSS_CONGESTION, "rx_phy_discard_dropped", true},
		{SIM_LOSS_BAD_LENGTH_FIELD, "rx_phy_in_range_len_errors", true},
		{SIM_LOSS_UNDERSIZE, "rx_phy_undersize_dropped", false},
		{SIM_LOSS_FRAGMENT, "rx_phy_fragment_dropped", false},
		{SIM_LOSS_SMALL_BUFFER, "rx_small_buffer_dropped", false},
		{SIM_LOSS_TX_ERROR, "tx_phy_errors", false},
	};
	struct rte_mempool *pool = pool_new(2048, RTE_PKTMBUF_HEADROOM + SMALL_ROOM, 0);

	port = port_open_paused((struct port_options){.mtu = SMALL_MTU, .pool = pool});
	arrive(of_length(2000), 3);
	arrive(udp_to(1), 2);
	CHECK_LOST("rx_phy_oversize_dropped", 3);
	for (size_t i = 0; i < RTE_DIM(kinds); i++) {
		if (is_connectx3 && !kinds[i].on_connectx3)
			continue;
		sim->set_quirks(0, &(struct sim_quirks){.loss = kinds[i].loss});
		if (kinds[i].loss == SIM_LOSS_TX_ERROR)
			depart(udp_to(1), 3);
		else
			arrive(of_length(SMALL_ROOM + 1), 3);
		sim->set_quirks(0, &(struct sim_quirks){0});
		depart(udp_to(1), 2);
		CHECK_LOST(kinds[i].name, 3);
	}
	if (!is_connectx3) {
		sim->set_cable(0, false);
		WAIT_FOR(!link_of(port.id).link_status);
		depart(udp_to(1), 3);
		sim->set_cable(0, true);
		CHECK_LOST("tx_phy_discard_dropped", 3);
	} else {
		/* This clears the card's counters, of which the one below stood at 3. */
		CHECK_OK(rte_eth_dev_set_link_down(port.id) || rte_eth_dev_set_link_up(port.id));
		WAIT_FOR(link_of(port.id).link_status);
		arrive(of_length(2000), 2);
		depart(udp_to(1), 1);
		CHECK_XSTAT(&port, "tx_phy_packets", 1);
		CHECK_LOST("rx_phy_oversize_dropped", 2);
	}
	port_close(&port);
	pool_free(pool);
}

SCENARIO(losses_by_steering, .needs = "pinion flow-rules devx software-steering promiscuous",
	 .tags = "flow linux")
{
	struct frame stranger = udp_to(1), own = udp_to(1);
	struct rte_flow_error error;

	open_flow_port(RTE_ETH_RX_OFFLOAD_VLAN_FILTER);
	port = flow_port;
	CHECK_OK(rte_eth_promiscuous_disable(port.id) ||
		 rte_eth_dev_mac_addr_add(port.id, &stranger.destination_mac, 0));
	stranger.destination_mac.addr_bytes[5] ^= 0x80;
	arrive(stranger, 4);
	arrive(udp_to(1), 2);
	CHECK_LOST("rx_no_rule_dropped", 4);

	/* In isolated mode the kernel takes the port's own address, which is no loss. */
	CHECK_OK(rte_eth_macaddr_get(port.id, &own.destination_mac));
	CHECK_OK(rte_flow_isolate(port.id, true, &error));
	inject_frame(&own);
	arrive(stranger, 3);
	CHECK_LOST("rx_no_rule_dropped", 3);
	CHECK_OK(rte_flow_isolate(port.id, false, &error));

	CHECK_OK(rte_eth_dev_vlan_filter(port.id, 5, 1));
	arrive(frame_with_tag(udp_to(1), 5), 2);
	arrive(frame_with_tag(udp_to(1), 6), 3);
	arrive(frame_with_tag(udp_to(1), 4000), 1);
	take(UINT16_MAX);
	/* The count outlasts the rules that made it. */
	CHECK_OK(rte_eth_dev_vlan_filter(port.id, 5, 0));
	CHECK_LOST("rx_vlan_dropped", 4);

	RULE(INGRESS(0, 0), TO_UDP_PORT(2), ACTIONS(DO(DROP)));
	RULE(INGRESS(0, 1), EVERYTHING, ACTIONS(JUMP(1)));
	RULE(INGRESS(1, 0), TO_UDP_PORT(3), ACTIONS(DO(DROP)));
	RULE(INGRESS(1, 21844), TO_UDP_PORT(1), ACTIONS(QUEUE(0)));
	RULE(EGRESS(0, 0), TO_UDP_PORT(5), ACTIONS(DO(DROP)));
	for (uint16_t udp_port = 1; udp_port <= 3; udp_port++)
		arrive(udp_to(udp_port), udp_port);
	CHECK_LOST("rx_rule_dropped", 5);
	arrive(udp_to(4), 6);
	arrive(udp_to(1), 1);
	CHECK_LOST("rx_group_miss_dropped", 6);
	depart(udp_to(5), 2);
	depart(udp_to(1), 1);
	CHECK_LOST("tx_rule_dropped", 2);
	port_close(&port);
}

/* These rules are plain verbs flows, which cannot have a counter of DevX. */
SCENARIO(losses_by_plain_flows, .needs = "pinion cx5 vlan-filter promiscuous", .tags = "flow linux")
{
	struct frame group = udp_to(1);

	group.destination_mac.addr_bytes[0] |= 1;
	open_flow_port(RTE_ETH_RX_OFFLOAD_VLAN_FILTER);
	port = flow_port;
	for (int round = 0; round < 2; round++) {
		RULE(INGRESS(0, 0), PATTERN(MATCH(ETH, eth, hdr.dst_addr.addr_bytes[0], 1, 1)),
		     ACTIONS(DO(DROP)));
		RULE(INGRESS(0, 1), TO_UDP_PORT(2), ACTIONS(DO(DROP)));
		arrive(group, 3);
		arrive(udp_to(2), 2);
		arrive(udp_to(1), 1);
		CHECK_LOST("rx_rule_dropped", 5);
		/* The count outlasts the rules that made it. */
		arrive(group, 4);
		flush();
		arrive(group, 1);
		CHECK_LOST("rx_rule_dropped", 4);
	}
	CHECK_OK(rte_eth_promiscuous_disable(port.id) || rte_eth_dev_vlan_filter(port.id, 5, 1));
	arrive(frame_with_tag(udp_to(1), 6), 3);
	CHECK_LOST("rx_vlan_dropped", 3);
	port_close(&port);
}

static void
check_traffic(const char *kind, uint64_t sent, uint64_t received)
{
	const uint16_t length = packet_of(udp_to(1)).length;
	const uint64_t each = length + (strcmp(kind, "phy") == 0 ? RTE_ETHER_CRC_LEN : 0);
	char name[RTE_ETH_XSTATS_NAME_SIZE];

	for (int tx = 0; tx < 2; tx++) {
		for (int bytes = 0; bytes < 2; bytes++) {
			snprintf(name, sizeof(name), "%s_%s_%s", tx ? "tx" : "rx", kind,
				 bytes ? "bytes" : "packets");
			check_equal(__FILE__, __LINE__, name, (int64_t)xstat(&port, name),
				    (int64_t)((tx ? sent : received) * (bytes ? each : 1)));
		}
	}
}

SCENARIO(card_counters, .needs = "cx5 promiscuous", .tags = "once smoke mlx5 linux")
{
	struct frame unicast = udp_to(1), multicast = unicast, broadcast = unicast;

	multicast.destination_mac.addr_bytes[0] |= 1;
	memset(&broadcast.destination_mac, 0xff, sizeof(broadcast.destination_mac));
	port = port_open_paused((struct port_options){.descriptors = RING});
	/* In-tree mlx5 lists its statistics only once it has read them. */
	CHECK(rte_eth_xstats_get(port.id, NULL, 0) > 0);
	CHECK_OK(rte_eth_xstats_reset(port.id));
	depart(unicast, 1);
	depart(multicast, 2);
	depart(broadcast, 3);
	arrive(unicast, 10);
	arrive(multicast, 20);
	sim->set_quirks(0, &(struct sim_quirks){.loss = SIM_LOSS_BAD_FCS});
	arrive(unicast, 4);
	sim->set_quirks(0, &(struct sim_quirks){.loss = SIM_LOSS_CONGESTION});
	arrive(unicast, 5);
	sim->set_quirks(0, &(struct sim_quirks){0});
	check_traffic("unicast", 1, 11);
	check_traffic("multicast", 2, 22);
	check_traffic("broadcast", 3, 3);
	check_traffic("phy", 6, 36);
	CHECK_EQUAL(xstat(&port, "rx_phy_crc_errors"), 4);
	CHECK_EQUAL(xstat(&port, "rx_phy_discard_packets"), 5);
	CHECK_EQUAL(xstat(&port, "rx_wqe_errors") + xstat(&port, "rx_phy_symbol_errors") +
			    xstat(&port, "rx_phy_in_range_len_errors") +
			    xstat(&port, "tx_phy_errors") + xstat(&port, "tx_phy_discard_packets") +
			    xstat(&port, "rx_out_of_buffer"),
		    0);
	for (int i = 0; i < 8; i++)
		arrive(unicast, RING);
	take(UINT16_MAX);
	WAIT_FOR(xstat(&port, "rx_out_of_buffer") == offered - 4 - 5 - delivered);
	CHECK(port_stats(&port).imissed > 0);
	CHECK_OK(rte_eth_xstats_reset(port.id));
	check_traffic("unicast", 0, 0);
	CHECK_EQUAL(xstat(&port, "rx_out_of_buffer"), 0);
	port_close(&port);
}
