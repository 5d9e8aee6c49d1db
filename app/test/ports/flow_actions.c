/* SPDX-License-Identifier: BSD-3-Clause */

/* What rte_flow rules do with the frames that they match, alone and together. */

#include "round_trip.h"

#define MARK_FLAGS (RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID)

SCENARIO(flow_drop, .needs = "flow-rules", .tags = "flow mlx5")
{
	struct rte_flow *flow;

	open_flow_port(0);
	flow = add_rule(0, TO_UDP_PORT(53), ACTIONS(DO(VOID), DO(DROP)));
	CHECK_EQUAL(queue_of(&flow_port, udp_to(53)), LOST);
	CHECK_MISS(udp_to(54));
	CHECK(port_stats(&flow_port).ipackets == 1 && port_stats(&flow_port).imissed == 0);
	destroy(flow);
	CHECK_MISS(udp_to(53));
	port_close(&flow_port);
}

/* Ports 100 to 102 are marked, 103 is flagged, and 104 is only steered. */
static void
check_mark(uint64_t flags, uint32_t mark, uint16_t udp_port)
{
	static const uint32_t marks[] = {0, 0x1234, LARGEST_MARK};

	CHECK_EQUAL(flags & MARK_FLAGS, udp_port < 103	? MARK_FLAGS :
					udp_port == 103 ? RTE_MBUF_F_RX_FDIR :
							  0);
	if (udp_port < 103)
		CHECK_EQUAL(mark, marks[udp_port - 100]);
}

static void
check_marks_in_bursts(uint16_t queue)
{
	for (unsigned int round = 0; round < repeats(40, 1000); round++) {
		struct frame frames[40];
		struct rte_mbuf *packets[64];
		uint16_t count = 1 + random_below(RTE_DIM(frames)), taken = 0;

		for (uint16_t i = 0; i < count; i++) {
			frames[i] = i == 0 || random_below(round % 2 ? 10 : 1) == 0 ?
					    udp_to(100 + random_below(5)) :
					    frames[i - 1];
			frames[i].source_port = random_below(65536);
			inject_frame(&frames[i]);
		}
		WAIT_FOR((taken += rte_eth_rx_burst(flow_port.id, queue, &packets[taken],
						    1 + random_below(24))) == count);
		for (uint16_t i = 0; i < count; i++) {
			check_frame(packets[i], &frames[i], flow_port.options.rx_offloads);
			check_mark(packets[i]->ol_flags, packets[i]->hash.fdir.hi,
				   frames[i].destination_port);
		}
		rte_pktmbuf_free_bulk(packets, count);
	}
}

static void
add_marking_rules(void)
{
	add_rule(0, TO_UDP_PORT(100), ACTIONS(MARK(0), QUEUE(1)));
	add_rule(0, TO_UDP_PORT(101), ACTIONS(MARK(0x1234), QUEUE(1)));
	add_rule(0, TO_UDP_PORT(102), ACTIONS(QUEUE(1), MARK(LARGEST_MARK)));
	add_rule(0, TO_UDP_PORT(103), ACTIONS(DO(FLAG), QUEUE(1)));
	add_rule(0, TO_UDP_PORT(104), ACTIONS(QUEUE(1)));
}

SCENARIO(flow_mark, .needs = "direct flow-rules", .tags = "rx mlx5 sample linux")
{
	open_flow_port(0);
	add_marking_rules();
	check_marks_in_bursts(1);
	flush();
	CHECK_EQUAL(offer(&flow_port, udp_to(101)).flags & MARK_FLAGS, 0);
	port_close(&flow_port);
}

SCENARIO(flow_mark_with_offloads, .needs = "direct flow-rules checksum", .tags = "rx mlx5")
{
	open_flow_port(RX_CHECKSUMS | RTE_ETH_RX_OFFLOAD_VLAN_STRIP);
	add_marking_rules();
	check_marks_in_bursts(1);
	port_close(&flow_port);
}

/* Each frame is like the model, but of another flow. */
static void
check_spread(struct frame model, const uint8_t *key, bool with_ports, const uint16_t *queues,
	     unsigned int count)
{
	uint32_t reached = 0, wanted = 0;

	for (int i = 0; i < 48; i++) {
		struct arrival arrival;
		uint32_t hash;

		randomize_flow(&model);
		hash = frame_hash(&model, key, with_ports);
		arrival = offer(&flow_port, model);
		check_hash(&flow_port, arrival, hash);
		if (rte_is_power_of_2(count))
			CHECK_EQUAL(arrival.queue, queues[hash % count]);
		reached |= 1u << arrival.queue;
	}
	while (count-- > 0)
		wanted |= 1u << queues[count];
	CHECK_EQUAL(reached, wanted);
}

SCENARIO(flow_rss, .needs = "flow-rules", .tags = "flow mlx5")
{
	static const uint16_t two[] = {3, 1}, three[] = {1, 2, 3};

	open_flow_port(RTE_ETH_RX_OFFLOAD_RSS_HASH);
	add_rule(0, PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP)), ACTIONS(RSS(RTE_ETH_RSS_UDP, two, 2)));
	add_rule(0, PATTERN(ANY(ETH), ANY(IPV6), ANY(TCP)), ACTIONS(RSS(RTE_ETH_RSS_IP, three, 3)));
	check_spread(frame_of(4, IPPROTO_UDP), rss_key, true, two, 2);
	check_spread(frame_of(6, IPPROTO_TCP), rss_key, false, three, 3);
	CHECK_MISS(frame_of(4, IPPROTO_TCP));

	/* A pattern that ends below the hashed headers takes each kind of traffic. */
	flush();
	add_rule(0, PATTERN(ANY(ETH)),
		 ACTIONS(RSS(RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP, two, 2)));
	for (uint8_t version = 4; version <= 6; version += 2) {
		check_spread(frame_of(version, IPPROTO_TCP), rss_key, true, two, 2);
		check_spread(frame_of(version, IPPROTO_UDP), rss_key, true, two, 2);
		check_spread(frame_of(version, IPPROTO_IGMP), rss_key, false, two, 2);
	}
	CHECK_EQUAL(queue_of(&flow_port, frame_of(0, 0)), two[0]);
	port_close(&flow_port);
}

/* A lower number wins, whichever rule is older or says more. */
SCENARIO(flow_priorities, .needs = "flow-rules", .tags = "flow mlx5")
{
	struct rte_flow *first, *second;

	open_flow_port(0);
	for (int round = 0; round < 2; round++) {
		if (round == 0)
			add_rule(2, TO_UDP_PORT(53), ACTIONS(QUEUE(3)));
		second = add_rule(1, PATTERN(ANY(ETH), ANY(IPV4)), ACTIONS(QUEUE(2)));
		first = add_rule(0, PATTERN(ANY(ETH)), ACTIONS(QUEUE(1)));
		if (round == 1)
			add_rule(2, TO_UDP_PORT(53), ACTIONS(QUEUE(3)));
		CHECK_EQUAL(queue_of(&flow_port, udp_to(53)), 1);
		destroy(first);
		CHECK_EQUAL(queue_of(&flow_port, udp_to(53)), 2);
		destroy(second);
		CHECK_EQUAL(queue_of(&flow_port, udp_to(53)), 3);
		CHECK_MISS(udp_to(54));
		flush();
		CHECK_MISS(udp_to(53));
	}
	/* An exception to a rule that drops. */
	add_rule(1, PATTERN(ANY(ETH), ANY(IPV4)), ACTIONS(DO(DROP)));
	add_rule(0, TO_UDP_PORT(53), ACTIONS(QUEUE(2)));
	CHECK_HIT(udp_to(53));
	CHECK_EQUAL(queue_of(&flow_port, udp_to(54)), LOST);
	port_close(&flow_port);
}

/* The kernel files rules for these addresses apart from the others, whatever their priority. */
SCENARIO(flow_multicast, .needs = "flow-rules", .tags = "flow linux")
{
	struct frame broadcast = frame_of(0, 0), group = broadcast;

	memset(&broadcast.destination_mac, 0xff, RTE_ETHER_ADDR_LEN);
	group.destination_mac = (struct rte_ether_addr){{1, 0, 0x5e, 0, 0, 9}};
	open_flow_port(0);
	for (int promiscuous = 1; promiscuous >= 0; promiscuous--) {
		SELECT(ITEM(ETH, eth, {.hdr.dst_addr = broadcast.destination_mac},
			    {.hdr.dst_addr = broadcast.destination_mac}));
		CHECK_HIT(broadcast);
		SELECT(ITEM(ETH, eth, {.hdr.dst_addr = group.destination_mac},
			    {.hdr.dst_addr = broadcast.destination_mac}));
		CHECK_HIT(group);
		CHECK_MISS(broadcast);
		CHECK_OK(rte_eth_promiscuous_disable(flow_port.id));
		CHECK_OK(rte_eth_allmulticast_enable(flow_port.id));
	}
	port_close(&flow_port);
}

SCENARIO(flow_life_cycle, .needs = "flow-rules", .tags = "flow mlx5")
{
	const struct rte_flow_attr attr = {.ingress = 1};
	const struct rte_flow_action *actions = ACTIONS(MARK(7), QUEUE(2));
	struct rte_flow *flows[200];
	struct rte_flow_error error;
	uint64_t objects;

	open_flow_port(0);
	CHECK_OK(
		rte_flow_validate(flow_port.id, &attr, TO_UDP_PORT(53), ACTIONS(QUEUE(2)), &error));
	CHECK_MISS(udp_to(53));

	objects = account(0).objects;
	for (size_t i = 0; i < RTE_DIM(flows); i++)
		flows[i] = add_rule(0, TO_UDP_PORT(i + 1), ACTIONS(QUEUE(1 + i % 3)));
	for (size_t i = 0; i < RTE_DIM(flows); i += 2)
		destroy(flows[i]);
	/* Changes to the port's own filters leave rules alone. */
	CHECK_OK(rte_eth_promiscuous_disable(flow_port.id));
	CHECK_OK(rte_eth_promiscuous_enable(flow_port.id));
	for (size_t i = 0; i < RTE_DIM(flows); i++)
		CHECK_EQUAL(queue_of(&flow_port, udp_to(i + 1)), i % 2 == 0 ? 0 : 1 + i % 3);
	flush();
	CHECK_MISS(udp_to(2));
	CHECK(!is_pinion || account(0).objects == objects);

	if (!has_metadata(&flow_port))
		actions++;
	/* ethdev lets a driver keep rules over a restart, or forget them, and say which. */
	add_rule(0, TO_UDP_PORT(53), actions);
	port_restart(&flow_port);
	if (!(port_info(&flow_port).dev_capa & RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP)) {
		CHECK_MISS(udp_to(53));
		add_rule(0, TO_UDP_PORT(53), actions);
	}
	CHECK_HIT(udp_to(53));
	CHECK(!has_metadata(&flow_port) || offer(&flow_port, udp_to(53)).mark == 7);
	port_close(&flow_port);
}

/* The rule's queue ceases to exist. Some step may refuse, but after a flush all must work. */
SCENARIO(flow_outlives_its_queue, .needs = "flow-rules", .tags = "flow mlx5")
{
	open_flow_port(0);
	add_rule(0, TO_UDP_PORT(53), ACTIONS(QUEUE(3)));
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	flow_port.options.queues = 1;
	if (port_configure(&flow_port) == 0 && port_set_up(&flow_port) == 0 &&
	    port_start(&flow_port) == 0)
		CHECK(queue_of(&flow_port, udp_to(53)) <= 0);
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	flush();
	CHECK_OK(port_configure(&flow_port) || port_set_up(&flow_port) || port_start(&flow_port));
	CHECK_MISS(udp_to(53));
	port_close(&flow_port);
}

/* The card refuses each command of a rule in turn, and no part of the rule may stay. */
SCENARIO(flow_with_failing_commands, .needs = "flow-rules", .tags = "flow")
{
	const struct rte_flow_attr attr = {.ingress = 1};
	struct rte_flow *flow = NULL;
	unsigned int nth = 1;
	uint64_t objects;

	open_flow_port(0);
	objects = account(0).objects;
	for (; flow == NULL; nth++) {
		struct rte_flow_error error = {0};

		sim->fail_command(0, nth, ENOMEM);
		flow = rte_flow_create(
			flow_port.id, &attr, PATTERN(ANY(ETH)),
			ACTIONS(RSS(RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP, all_queues + 2, 2)), &error);
		CHECK_EQUAL(sim->fail_command(0, 0, 0), flow != NULL);
		if (flow == NULL) {
			CHECK(rte_errno == ENOMEM && error.message != NULL);
			CHECK_EQUAL(account(0).objects, objects);
			CHECK_MISS(udp_to(53));
		}
	}
	CHECK(nth > 3 && queue_of(&flow_port, udp_to(53)) >= 2);
	port_close(&flow_port);
}

SCENARIO(flow_isolation, .needs = "flow-rules", .tags = "flow mlx5")
{
	struct frame own = udp_to(54), broadcast = own;
	struct rte_flow_error error;

	pause_card(true);
	CHECK_OK(
		port_probe(&flow_port, (struct port_options){.queues = QUEUES, .descriptors = 64}));
	CHECK_OK(rte_flow_isolate(flow_port.id, true, &error));
	CHECK_OK(port_configure(&flow_port) || port_set_up(&flow_port));
	CHECK_OK(rte_eth_macaddr_get(flow_port.id, &own.destination_mac));
	memset(&broadcast.destination_mac, 0xff, RTE_ETHER_ADDR_LEN);
	for (int restarts = 0; restarts < 2; restarts++) {
		CHECK_OK(rte_eth_dev_start(flow_port.id));
		CHECK_EQUAL(queue_of(&flow_port, udp_to(53)), LOST);
		add_rule(0, TO_UDP_PORT(53), ACTIONS(QUEUE(2)));
		/* These may be refused or ignored. */
		if (restarts == 1) {
			rte_eth_promiscuous_enable(flow_port.id);
			rte_eth_allmulticast_enable(flow_port.id);
		}
		CHECK_HIT(udp_to(53));
		CHECK_EQUAL(queue_of(&flow_port, own), LOST);
		CHECK_EQUAL(queue_of(&flow_port, broadcast), LOST);
		CHECK_EQUAL(queue_of(&flow_port, udp_to(54)), LOST);
		flush();
		CHECK_OK(rte_eth_dev_stop(flow_port.id));
	}
	CHECK_OK(rte_flow_isolate(flow_port.id, false, &error));
	CHECK_OK(rte_eth_dev_start(flow_port.id));
	CHECK(queue_of(&flow_port, own) != LOST && queue_of(&flow_port, broadcast) != LOST);
	port_close(&flow_port);
}

/* Both directions of a connection must reach one queue. */
SCENARIO(flow_of_suricata, .needs = "flow-rules", .tags = "flow mlx5")
{
	open_flow_port(RTE_ETH_RX_OFFLOAD_RSS_HASH);
	add_rule(0, PATTERN(ANY(ETH)),
		 ACTIONS(ACTION(RSS, rss, .func = RTE_ETH_HASH_FUNCTION_TOEPLITZ,
				.types = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_IPV6, .key = symmetric_key,
				.key_len = RSS_KEY_BYTES, .queue = all_queues,
				.queue_num = QUEUES)));
	check_spread(frame_of(4, IPPROTO_TCP), symmetric_key, false, all_queues, QUEUES);
	check_spread(frame_of(6, IPPROTO_UDP), symmetric_key, false, all_queues, QUEUES);
	check_spread(frame_with_tag(WITH(udp_to(1), fragment, true), 5), symmetric_key, false,
		     all_queues, QUEUES);
	CHECK_MISS(frame_of(0, 0));
	port_close(&flow_port);
}

static void
check_ovs_mark(struct frame frame, uint32_t mark)
{
	struct arrival arrival = offer(&flow_port, frame);

	CHECK_EQUAL(arrival.copies, 1);
	CHECK_EQUAL(arrival.flags & RTE_MBUF_F_RX_FDIR_ID ? arrival.mark : 0, mark);
	CHECK(arrival.flags & RTE_MBUF_F_RX_RSS_HASH);
}

/* Its rx-steering of LACP, and its partial offload, whose matches always exclude fragments. */
SCENARIO(flow_of_open_vswitch, .needs = "direct flow-rules", .tags = "flow mlx5")
{
	const struct rte_flow_action spread =
		ACTION(RSS, rss, .types = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP,
		       .queue = all_queues, .queue_num = QUEUES);
	const struct rte_flow_item whole_ipv4 =
		MATCH(IPV4, ipv4, hdr.fragment_offset, 0,
		      RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK | RTE_IPV4_HDR_MF_FLAG));
	const struct frame tcp = frame_of(4, IPPROTO_TCP);
	struct frame lacp = WITH(frame_of(0, 0), ether_type, RTE_ETHER_TYPE_SLOW);

	lacp.destination_mac = (struct rte_ether_addr){{1, 0x80, 0xc2, 0, 0, 2}};
	open_flow_port(RTE_ETH_RX_OFFLOAD_RSS_HASH);
	SELECT(MATCH(ETH, eth, hdr.ether_type, RTE_BE16(RTE_ETHER_TYPE_SLOW), UINT16_MAX));
	CHECK_HIT(lacp);
	CHECK_MISS(tcp);

	add_rule(0,
		 PATTERN(ITEM(ETH, eth, {.hdr.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4)},
			      FIELDS(.hdr.ether_type = UINT16_MAX, .has_vlan = 1)),
			 whole_ipv4),
		 ACTIONS(MARK(1), spread));
	add_rule(
		0,
		PATTERN(ITEM(ETH, eth,
			     FIELDS(.hdr.ether_type = RTE_BE16(RTE_ETHER_TYPE_VLAN), .has_vlan = 1),
			     FIELDS(.hdr.ether_type = UINT16_MAX, .has_vlan = 1)),
			ITEM(VLAN, vlan,
			     FIELDS(.hdr = {RTE_BE16(10), RTE_BE16(RTE_ETHER_TYPE_IPV4)}),
			     FIELDS(.hdr = {RTE_BE16(0xefff), UINT16_MAX})),
			whole_ipv4, MATCH(TCP, tcp, hdr.dst_port, RTE_BE16(2000), UINT16_MAX)),
		ACTIONS(MARK(2), spread));
	add_rule(0, PATTERN(ANY(ETH), MATCH(IPV6, ipv6, has_frag_ext, 0, 1)),
		 ACTIONS(MARK(3), spread));
	check_ovs_mark(tcp, 1);
	check_ovs_mark(frame_of(4, IPPROTO_IGMP), 1);
	check_ovs_mark(WITH(tcp, fragment, true), 0);
	check_ovs_mark(frame_with_tag(tcp, 10), 2);
	check_ovs_mark(frame_with_tag(tcp, 11), 0);
	check_ovs_mark(frame_of(6, IPPROTO_UDP), 3);
	check_ovs_mark(WITH(frame_of(6, IPPROTO_UDP), fragment, true), 0);
	port_close(&flow_port);
}

/* Frames that come together share a compressed CQE or a buffer, and each must keep its own values.
 */
SCENARIO(flow_values_in_a_burst, NEEDS_MARKS, .tags = "flow")
{
	enum {
		BURST = 32
	};
	const struct tunnel tunnel = {TUNNEL_VXLAN, 9, .inner = udp_to(9)};
	const struct frame frames[] = {udp_to(9), udp_to(1), udp_to(2), frame_around(&tunnel, 4)};
	/* The second and third differ only in their meta, and the last two only in their marks. */
	const uint32_t marks[] = {0, 5, 5, 6}, metas[] = {0, 0x11, 0x22000000, 0x22000000};
	const struct rte_flow_item *patterns[] = {NULL, TO_UDP_PORT(1), TO_UDP_PORT(2),
						  PATTERN(ANY(IPV4), ANY(UDP), ANY(VXLAN))};

	CHECK_OK(rte_flow_dynf_metadata_register());
	forgive_heap_leaks();
	flow_port = port_open_paused((struct port_options){.queues = 1});
	start_over_in(INGRESS(1, 0));
	for (size_t i = 1; i < RTE_DIM(frames); i++)
		RULE(INGRESS(1, 0), patterns[i],
		     ACTIONS({.type = i == 3 ? RTE_FLOW_ACTION_TYPE_VXLAN_DECAP :
					       RTE_FLOW_ACTION_TYPE_VOID},
			     MARK(marks[i]), ACTION(SET_META, set_meta, metas[i], UINT32_MAX),
			     QUEUE(0)));
	for (unsigned int run = 1; run <= 9; run++) {
		struct rte_mbuf *packets[BURST];

		for (unsigned int i = 0; i < BURST; i++)
			inject_frame(&frames[i / run % RTE_DIM(frames)]);
		sim->step();
		CHECK_EQUAL(rte_eth_rx_burst(flow_port.id, 0, packets, BURST), BURST);
		for (unsigned int i = 0; i < BURST; i++) {
			const size_t kind = i / run % RTE_DIM(frames);
			const struct packet wanted = packet_of(frames[kind % 3]);
			struct rte_mbuf *m = packets[i];

			CHECK_EQUAL(m->data_len, wanted.length);
			CHECK_OK(memcmp(rte_pktmbuf_mtod(m, void *), wanted.bytes, wanted.length));
			CHECK_EQUAL(m->ol_flags & RTE_MBUF_F_RX_FDIR_ID ? m->hash.fdir.hi : 0,
				    marks[kind]);
			CHECK_EQUAL(m->ol_flags & RTE_MBUF_DYNFLAG_RX_METADATA ?
					    *RTE_FLOW_DYNF_METADATA(m) :
					    0,
				    metas[kind]);
		}
		rte_pktmbuf_free_bulk(packets, BURST);
	}
	CHECK(account(0).rx_compressed_frames > 0);
	port_close(&flow_port);
}
