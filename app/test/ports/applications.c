/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The calls that Suricata, TRex and VPP make of a port that they take for in-tree mlx5's.
 * doc/applications.md names the versions.
 */

#include "round_trip.h"

#define FRAME_BYTES 200
#define L4_TYPES                                                                                   \
	(RTE_ETH_RSS_NONFRAG_IPV4_TCP | RTE_ETH_RSS_NONFRAG_IPV4_UDP |                             \
	 RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_NONFRAG_IPV6_UDP)
#define RETA_GROUPS (RTE_ETH_RSS_RETA_SIZE_512 / RTE_ETH_RETA_GROUP_SIZE)
#define SOURCE_IS(a, b, c, d, mask)                                                                \
	MATCH(IPV4, ipv4, hdr.src_addr, RTE_BE32(RTE_IPV4((uint32_t)(a), b, c, d)), RTE_BE32(mask))

static struct rte_flow_error error;

/* Leaves the port configured, with the card paused. Each program drops the offloads that it lacks.
 */
static void
configure_as(const char *name, uint16_t queues, struct rte_eth_conf conf)
{
	char devargs[64];
	const struct port_options options = {
		.devargs = is_pinion ? devargs : NULL, .queues = queues, .descriptors = 256};
	struct rte_eth_dev_info info;

	snprintf(devargs, sizeof(devargs), "driver_name=%s", name);
	pause_card(true);
	CHECK_OK(port_probe(&flow_port, options));
	info = port_info(&flow_port);
	CHECK(strcmp(info.driver_name, is_pinion ? name : "mlx5_pci") == 0);
	conf.rxmode.offloads &= info.rx_offload_capa;
	conf.txmode.offloads &= info.tx_offload_capa;
	flow_port.options.rx_offloads = conf.rxmode.offloads;
	CHECK_OK(rte_eth_dev_configure(flow_port.id, queues, queues, &conf));
}

static void
start(void)
{
	CHECK_OK(port_set_up(&flow_port));
	CHECK_OK(port_start(&flow_port));
}

static int
queue_for(struct frame frame)
{
	return queue_of(&flow_port, frame);
}

static struct frame
reply_to(struct frame frame)
{
	struct frame reply = frame;

	memcpy(reply.source, frame.destination, sizeof(reply.source));
	memcpy(reply.destination, frame.source, sizeof(reply.destination));
	reply.source_port = frame.destination_port;
	reply.destination_port = frame.source_port;
	return reply;
}

static struct frame
tunnelled(enum tunnel_kind kind, uint32_t id, uint8_t outer_version, struct frame inner)
{
	static struct tunnel tunnel;

	tunnel = (struct tunnel){kind, id, .inner = inner};
	return frame_around(&tunnel, outer_version);
}

/* Suricata */

/* It passes a number where the action has a structure. */
#define COUNT_AND_DROP ACTIONS({RTE_FLOW_ACTION_TYPE_COUNT, &(uint32_t){1}}, DO(DROP))

static void
open_for_suricata(void)
{
	struct rte_eth_conf conf = {
		.rxmode = {.mq_mode = RTE_ETH_MQ_RX_RSS, .offloads = RX_CHECKSUMS},
		.rx_adv_conf.rss_conf = {.rss_key = (uint8_t *)(uintptr_t)symmetric_key,
					 .rss_key_len = RSS_KEY_BYTES,
					 .rss_hf = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_IPV6},
	};

	configure_as("mlx5_pci", QUEUES, conf);
	CHECK_OK(rte_eth_allmulticast_enable(flow_port.id));
	CHECK_OK(rte_eth_dev_set_mtu(flow_port.id, RTE_ETHER_MTU));
	start();
}

static void
add_suricatas_rss(struct rte_flow_attr attr)
{
	RULE(attr, EVERYTHING,
	     ACTIONS(ACTION(RSS, rss, .func = RTE_ETH_HASH_FUNCTION_TOEPLITZ,
			    .types = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_IPV6, .key = symmetric_key,
			    .key_len = RSS_KEY_BYTES, .queue = all_queues, .queue_num = QUEUES)));
}

/* One thread must see all that two hosts say to each other. */
static void
check_conversations_stay_together(void)
{
	unsigned int used = 0;

	for (int i = 0; i < 64; i++) {
		struct frame frame = frame_of(i % 2 ? 4 : 6, IPPROTO_TCP);
		int queue;

		randomize_flow(&frame);
		queue = (int)(frame_hash(&frame, symmetric_key, false) % QUEUES);
		CHECK_EQUAL(queue_for(frame), queue);
		CHECK_EQUAL(queue_for(reply_to(frame)), queue);
		CHECK_EQUAL(queue_for(WITH(frame, fragment, true)), queue);
		CHECK_EQUAL(queue_for(frame_with_tag(WITH(frame, protocol, IPPROTO_UDP), 7)),
			    queue);
		used |= 1u << queue;
	}
	CHECK_EQUAL(used, (1u << QUEUES) - 1);
	CHECK(queue_for(frame_of(0, 0)) != LOST);
}

static struct rte_flow_query_count
count_of(struct rte_flow *flow, bool reset)
{
	struct rte_flow_query_count count = {.reset = reset};

	CHECK_OK(rte_flow_query(flow_port.id, flow, ACTIONS(DO(COUNT)), &count, &error));
	return count;
}

static void
close_like_suricata(void)
{
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	flush();
	port_close(&flow_port);
}

SCENARIO(suricata_rss, .needs = "flow-rules promiscuous", .tags = "flow mlx5")
{
	open_for_suricata();
	add_suricatas_rss(INGRESS(0, 0));
	check_conversations_stay_together();
	close_like_suricata();
}

SCENARIO(suricata_drop_filter, .needs = "flow-rules promiscuous devx", .tags = "flow mlx5")
{
	const struct frame tcp = frame_of(4, IPPROTO_TCP), udp = frame_of(4, IPPROTO_UDP);
	struct rte_flow *flows[5];

	open_for_suricata();
	add_suricatas_rss(INGRESS(0, 1));
	flows[0] = RULE(INGRESS(0, 0),
			PATTERN(ANY(ETH), SOURCE_IS(192, 0, 2, 0, 0xffffff00), ANY(TCP)),
			COUNT_AND_DROP);
	flows[1] = RULE(INGRESS(0, 0), PATTERN(ANY(ETH), SOURCE_IS(203, 0, 113, 9, UINT32_MAX)),
			COUNT_AND_DROP);
	flows[2] = RULE(INGRESS(0, 0), PATTERN(ANY(ETH), ANY(IPV4), ANY(ICMP)), COUNT_AND_DROP);
	flows[3] = RULE(INGRESS(0, 0), PATTERN(ANY(ETH), ANY(IPV4), ANY(GRE)), COUNT_AND_DROP);
	flows[4] = RULE(INGRESS(0, 0), PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP), ANY(VXLAN)),
			COUNT_AND_DROP);

	CHECK_EQUAL(queue_for(frame_between(tcp, "192.0.2.77", "198.18.0.2")), LOST);
	CHECK_EQUAL(queue_for(frame_between(udp, "203.0.113.9", "198.18.0.2")), LOST);
	CHECK_EQUAL(queue_for(frame_of(4, IPPROTO_ICMP)), LOST);
	CHECK_EQUAL(queue_for(tunnelled(TUNNEL_GRE, 0, 4, udp)), LOST);
	CHECK_EQUAL(queue_for(tunnelled(TUNNEL_VXLAN, 5, 4, udp)), LOST);
	CHECK(queue_for(frame_between(udp, "192.0.2.77", "198.18.0.2")) != LOST);
	check_conversations_stay_together();
	for (size_t i = 0; i < RTE_DIM(flows); i++) {
		WAIT_FOR(count_of(flows[i], false).hits > 0);
		CHECK_EQUAL(count_of(flows[i], false).hits, 1);
	}
	close_like_suricata();
}

static struct rte_flow *
bypass(struct frame frame)
{
	struct rte_flow_item_ipv4 ipv4 = {0};
	struct rte_flow_item_ipv6 ipv6 = {0};
	/* TCP's item is the longer one, and both begin with the ports. */
	const struct rte_flow_item_tcp ports = {
		.hdr = {.src_port = rte_cpu_to_be_16(frame.source_port),
			.dst_port = rte_cpu_to_be_16(frame.destination_port)}};
	const struct rte_flow_item ip4 = {RTE_FLOW_ITEM_TYPE_IPV4, &ipv4, NULL,
					  &rte_flow_item_ipv4_mask};
	const struct rte_flow_item ip6 = {RTE_FLOW_ITEM_TYPE_IPV6, &ipv6, NULL,
					  &rte_flow_item_ipv6_mask};
	const struct rte_flow_item l4 = {frame.protocol == IPPROTO_TCP ? RTE_FLOW_ITEM_TYPE_TCP :
									 RTE_FLOW_ITEM_TYPE_UDP,
					 &ports, NULL, &rte_flow_item_tcp_mask};

	memcpy(&ipv4.hdr.src_addr, frame.source, sizeof(ipv4.hdr.src_addr));
	memcpy(&ipv4.hdr.dst_addr, frame.destination, sizeof(ipv4.hdr.dst_addr));
	memcpy(&ipv6.hdr.src_addr, frame.source, sizeof(ipv6.hdr.src_addr));
	memcpy(&ipv6.hdr.dst_addr, frame.destination, sizeof(ipv6.hdr.dst_addr));
	return RULE(INGRESS(1, 0), PATTERN(ANY(ETH), frame.ip_version == 4 ? ip4 : ip6, l4),
		    COUNT_AND_DROP);
}

SCENARIO(suricata_bypass, .needs = "flow-rules promiscuous devx software-steering",
	 .tags = "flow mlx5")
{
	open_for_suricata();
	RULE(INGRESS(0, 0), &(struct rte_flow_item)ANY(END), ACTIONS(JUMP(1)));
	add_suricatas_rss(INGRESS(1, 1));
	for (int i = 0; i < 4; i++) {
		const struct frame frame =
			frame_of(i & 1 ? 4 : 6, i & 2 ? IPPROTO_TCP : IPPROTO_UDP);
		struct rte_flow *out = bypass(frame), *back = bypass(reply_to(frame));

		WAIT_FOR(queue_for(reply_to(frame)) == LOST);
		CHECK_EQUAL(queue_for(frame), LOST);
		CHECK_EQUAL(queue_for(frame_with_tag(frame, 7)), LOST);
		CHECK(queue_for(WITH(frame, source_port, 1)) != LOST);
		/* A flow ends when a reading, which also resets, finds no new frames. */
		WAIT_FOR(count_of(out, false).hits == 2);
		CHECK(count_of(out, true).bytes >= 2 * (uint64_t)FRAME_BYTES);
		CHECK_EQUAL(count_of(out, true).hits, 0);
		CHECK_EQUAL(count_of(back, true).hits, 1);
		destroy(out);
		destroy(back);
		WAIT_FOR(queue_for(frame) != LOST);
	}
	check_conversations_stay_together();
	close_like_suricata();
}

/* TRex */

#define DROP_QUEUE 0
#define LATENCY_QUEUE 1
#define EMPTY_ETHERNET MATCH(ETH, eth, hdr.ether_type, 0, 0)

static void
open_for_trex(uint16_t queues, struct rte_eth_conf conf)
{
	struct rte_ether_addr address = {{0, 0, 0, 1, 0, 0}};

	conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
	conf.txmode.offloads |= TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	configure_as("net_mlx5", queues, conf);
	CHECK_OK(rte_eth_stats_reset(flow_port.id));
	start();
	CHECK_OK(rte_eth_dev_mac_addr_add(flow_port.id, &address, 0));
}

/* It marks the packets whose latency it measures with the lowest bit of the traffic class. */
static void
add_latency_rules(struct rte_flow *flows[2])
{
	flows[0] = RULE(INGRESS(0, 0),
			PATTERN(EMPTY_ETHERNET, MATCH(IPV4, ipv4, hdr.type_of_service, 1, 1)),
			ACTIONS(QUEUE(LATENCY_QUEUE)));
	flows[1] = RULE(INGRESS(0, 0),
			PATTERN(EMPTY_ETHERNET, MATCH(IPV6, ipv6, hdr.vtc_flow, RTE_BE32(1 << 20),
						      RTE_BE32(1 << 20))),
			ACTIONS(QUEUE(LATENCY_QUEUE)));
}

static void
check_queues(int of_marked, int of_others)
{
	for (uint8_t version = 4; version <= 6; version += 2) {
		const struct frame frame = frame_of(version, IPPROTO_UDP);

		CHECK_EQUAL(queue_for(WITH(frame, traffic_class, 0x01)), of_marked);
		CHECK_EQUAL(queue_for(frame_with_tag(WITH(frame, traffic_class, 0xb9), 7)),
			    of_marked);
		CHECK_EQUAL(queue_for(WITH(frame, traffic_class, 0xfe)), of_others);
	}
	CHECK_EQUAL(queue_for(frame_of(0, 0)), of_others);
}

/* All its rules have one priority, so the one that names more must win. */
SCENARIO(trex_stateless_filters, .needs = "flow-rules promiscuous", .tags = "flow mlx5")
{
	struct rte_flow *flows[3];

	open_for_trex(2, (struct rte_eth_conf){0});
	check_queues(DROP_QUEUE, DROP_QUEUE);
	for (int round = 0; round < 2; round++) {
		/* This is service mode, in which it resolves addresses and captures. */
		flows[0] =
			RULE(INGRESS(0, 0), PATTERN(EMPTY_ETHERNET), ACTIONS(QUEUE(LATENCY_QUEUE)));
		check_queues(LATENCY_QUEUE, LATENCY_QUEUE);
		destroy(flows[0]);

		add_latency_rules(flows);
		flows[2] = RULE(INGRESS(0, 0), PATTERN(EMPTY_ETHERNET), ACTIONS(DO(DROP)));
		/* TRex ignores the result, and in-tree mlx5 may refuse. */
		if (round == 0 && is_pinion)
			CHECK_OK(rte_eth_dev_rx_queue_stop(flow_port.id, DROP_QUEUE));
		check_queues(LATENCY_QUEUE, LOST);
		for (size_t i = 0; i < RTE_DIM(flows); i++)
			destroy(flows[i]);
	}
	port_close(&flow_port);
}

/* A client picks its source ports so that replies reach its own queue. It knows the hash's low
 * byte. */
SCENARIO(trex_stateful_rss, .needs = "flow-rules promiscuous", .tags = "flow mlx5")
{
	static const uint16_t data_queues[] = {0, 2, 3};
	static uint8_t key[RSS_KEY_BYTES] __rte_aligned(4) = {[14] = 1, [38] = 1};
	struct rte_eth_rss_reta_entry64 table[RETA_GROUPS];
	struct rte_flow *flows[2];

	open_for_trex(QUEUES, (struct rte_eth_conf){
				      .rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
				      .txmode.offloads = RTE_ETH_TX_OFFLOAD_TCP_TSO |
							 RTE_ETH_TX_OFFLOAD_VLAN_INSERT,
				      .rx_adv_conf.rss_conf = {.rss_key = key,
							       .rss_key_len = sizeof(key),
							       .rss_hf = L4_TYPES},
			      });
	/* TRex patches in-tree mlx5 to keep this size. */
	CHECK(!is_pinion || port_info(&flow_port).reta_size == RTE_ETH_RSS_RETA_SIZE_512);
	for (size_t i = 0; i < RTE_ETH_RSS_RETA_SIZE_512; i++) {
		table[i / RTE_ETH_RETA_GROUP_SIZE].mask = UINT64_MAX;
		table[i / RTE_ETH_RETA_GROUP_SIZE].reta[i % RTE_ETH_RETA_GROUP_SIZE] =
			data_queues[i % RTE_DIM(data_queues)];
	}
	CHECK_OK(rte_eth_dev_rss_reta_update(flow_port.id, table, RTE_ETH_RSS_RETA_SIZE_512));
	add_latency_rules(flows);
	for (int i = 0; i < 64; i++) {
		struct frame frame = frame_of(i % 2 ? 4 : 6, IPPROTO_TCP);
		uint32_t entry;

		randomize_flow(&frame);
		entry = frame_hash(&frame, key, true) % RTE_ETH_RSS_RETA_SIZE_512;
		CHECK_EQUAL(queue_for(frame), data_queues[entry % RTE_DIM(data_queues)]);
		CHECK_EQUAL(queue_for(WITH(frame, traffic_class, 1)), LATENCY_QUEUE);
	}
	port_close(&flow_port);
}

/* Of unicast, multicast and broadcast frames. */
static uint64_t
sum_of_kinds(const char *direction, const char *unit)
{
	static const char *const kinds[] = {"unicast", "multicast", "broadcast"};
	char name[RTE_ETH_XSTATS_NAME_SIZE];
	uint64_t sum = 0;

	for (size_t i = 0; i < RTE_DIM(kinds); i++) {
		snprintf(name, sizeof(name), "%s_%s_%s", direction, kinds[i], unit);
		sum += xstat(&flow_port, name);
	}
	return sum;
}

/* It counts what its rule drops by the card's counters, and adds each frame's FCS by itself. */
SCENARIO(trex_statistics, .needs = "flow-rules promiscuous", .tags = "flow")
{
	static const char *const errors[] = {
		"rx_missed_errors",	"rx_mbuf_allocation_errors",
		"rx_out_of_buffer",	"rx_wqe_errors",
		"rx_phy_crc_errors",	"rx_phy_in_range_len_errors",
		"rx_phy_symbol_errors", "tx_phy_errors",
	};
	struct frame frame = frame_of(4, IPPROTO_UDP);
	struct rte_mbuf *m;
	int count;

	open_for_trex(2, (struct rte_eth_conf){0});
	/* It asks for their number and their places only once. */
	count = rte_eth_xstats_get(flow_port.id, NULL, 0);
	RULE(INGRESS(0, 0), PATTERN(EMPTY_ETHERNET), ACTIONS(DO(DROP)));
	CHECK_OK(rte_eth_dev_rx_queue_stop(flow_port.id, DROP_QUEUE));
	CHECK_EQUAL(queue_for(frame), LOST);
	frame.destination_mac.addr_bytes[0] = RTE_ETHER_GROUP_ADDR;
	CHECK_EQUAL(queue_for(frame), LOST);
	memset(&frame.destination_mac, 0xff, sizeof(frame.destination_mac));
	CHECK_EQUAL(queue_for(frame), LOST);
	/* The wire brings this one back. */
	m = packet(flow_port.stream, flow_port.pool, FRAME_BYTES);
	CHECK_EQUAL(rte_eth_tx_burst(flow_port.id, 0, &m, 1), 1);
	WAIT_FOR(sum_of_kinds("rx", "packets") == 4);

	CHECK_EQUAL(sum_of_kinds("rx", "bytes"), 4 * FRAME_BYTES);
	CHECK_EQUAL(sum_of_kinds("tx", "packets"), 1);
	CHECK_EQUAL(sum_of_kinds("tx", "bytes"), FRAME_BYTES);
	for (size_t i = 0; i < RTE_DIM(errors); i++)
		CHECK_EQUAL(xstat(&flow_port, errors[i]), 0);
	CHECK_EQUAL(rte_eth_xstats_get(flow_port.id, NULL, 0), count);
	port_close(&flow_port);
}

/*
 * TRex's fork of DPDK has mbufs that are never freed, although their refcnt is 1. A test builds the
 * driver with such an rte_mbuf.h, in which this word marks them.
 */
SCENARIO(trex_constant_mbufs, .unlisted = true)
{
	struct port port =
		port_open((struct port_options){.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct rte_mempool *pool = POOL(64);
	struct rte_mbuf *constants[32], *burst[RTE_DIM(constants)];

	for (size_t i = 0; i < RTE_DIM(constants); i++) {
		constants[i] = segment(pool, 200);
		constants[i]->dynfield1[RTE_DIM(constants[i]->dynfield1) - 1] = 1;
	}
	for (size_t count = 1; count <= RTE_DIM(constants); count++)
		for (int chained = 0; chained < 2; chained++) {
			for (size_t i = 0; i < count; i++)
				burst[i] = fill(port.stream,
						chained ? chain(segment(pool, 64), constants[i]) :
							  constants[i]);
			transmit(port.stream, burst, count);
			drain(port.stream);
			CHECK_EQUAL(rte_mempool_in_use_count(pool), RTE_DIM(constants));
		}
	rte_pktmbuf_free_bulk(constants, RTE_DIM(constants));
	port_close(&port);
	pool_free(pool);
}

/* VPP */

#define VPP_MTU 9000

static void
open_for_vpp(void)
{
	const struct rte_eth_conf conf = {
		.rxmode = {.mq_mode = RTE_ETH_MQ_RX_RSS,
			   .mtu = VPP_MTU,
			   .offloads = RX_CHECKSUMS | RTE_ETH_RX_OFFLOAD_SCATTER},
		.txmode.offloads = TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
		.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP,
	};
	struct rte_eth_rss_reta_entry64 table[RETA_GROUPS];

	configure_as("mlx5_pci", QUEUES, conf);
	CHECK_OK(rte_eth_dev_set_mtu(flow_port.id, VPP_MTU));
	start();
	CHECK_OK(rte_eth_allmulticast_enable(flow_port.id));
	/* As "set interface rss queues" does. What no flow takes then goes to queue 0. */
	for (size_t i = 0; i < RTE_DIM(table); i++)
		table[i] = (struct rte_eth_rss_reta_entry64){.mask = UINT64_MAX};
	CHECK_OK(rte_eth_dev_rss_reta_update(flow_port.id, table, port_info(&flow_port).reta_size));
}

/* After any other answer than ENOTSUP to either call, VPP gives up flow offload on the port. */
SCENARIO(vpp_set_up, .needs = "flow-rules promiscuous", .tags = "flow")
{
	const struct rte_flow_queue_attr queue = {.size = 1024}, *queues[] = {&queue};
	struct rte_flow_queue_info queue_info;
	struct rte_flow_port_info flow_info;
	struct frame jumbo = frame_of(4, IPPROTO_UDP);
	struct rte_eth_dev_info info;
	int statistics;

	open_for_vpp();
	info = port_info(&flow_port);
	CHECK_EQUAL(info.max_rx_pktlen - info.max_mtu, RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN);
	/* With a switch domain, it would take the port for a representor. */
	CHECK_EQUAL(info.switch_info.domain_id, RTE_ETH_DEV_SWITCH_DOMAIN_ID_INVALID);
	/* It starts its statistics over whenever their number changes. */
	statistics = rte_eth_xstats_get_names(flow_port.id, NULL, 0);

	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	CHECK_EQUAL(rte_flow_info_get(flow_port.id, &flow_info, &queue_info, &error), -ENOTSUP);
	CHECK_EQUAL(rte_flow_configure(flow_port.id, &(struct rte_flow_port_attr){0}, 1, queues,
				       &error),
		    -ENOTSUP);
	CHECK_OK(rte_eth_dev_start(flow_port.id));
	CHECK_OK(rte_eth_dev_default_mac_addr_set(flow_port.id, &jumbo.destination_mac));
	CHECK_OK(rte_eth_promiscuous_disable(flow_port.id));
	resize_frame(&jumbo, VPP_MTU + RTE_ETHER_HDR_LEN);
	CHECK_EQUAL(queue_for(jumbo), 0);
	CHECK_EQUAL(rte_eth_xstats_get(flow_port.id, NULL, 0), statistics);
	port_close(&flow_port);
}

#define PROTOCOL_IS(number) MATCH(IPV4, ipv4, hdr.next_proto_id, number, UINT8_MAX)
#define PROTO6_IS(number) MATCH(IPV6, ipv6, hdr.proto, number, UINT8_MAX)

/* The frame must be redirected with a mark, then dropped, and then be left alone. */
static void
try_flow(const struct rte_flow_item *pattern, struct frame frame, struct frame other)
{
	struct rte_flow *flow;

	if (has_metadata(&flow_port)) {
		struct arrival arrival;

		flow = RULE(INGRESS(0, 0), pattern, ACTIONS(QUEUE(HIT), MARK(1)));
		arrival = offer(&flow_port, frame);
		CHECK(arrival.copies == 1 && arrival.queue == HIT);
		CHECK((arrival.flags & RTE_MBUF_F_RX_FDIR) && arrival.mark == 1);
		arrival = offer(&flow_port, other);
		CHECK(arrival.copies == 1 && !(arrival.flags & RTE_MBUF_F_RX_FDIR));
		destroy(flow);
	}
	flow = RULE(INGRESS(0, 0), pattern, ACTIONS(DO(DROP)));
	CHECK_EQUAL(queue_for(frame), LOST);
	CHECK_MISS(other);
	destroy(flow);
	CHECK_MISS(frame);
}

/* The RSS action has no key, and has queues and types only if the user names some. */
static void
try_rss(const struct rte_flow_action *actions, unsigned int expected, bool symmetric)
{
	struct rte_flow *flow =
		RULE(INGRESS(0, 0), PATTERN(ANY(ETH), PROTOCOL_IS(IPPROTO_UDP), ANY(UDP)), actions);
	unsigned int used = 0;

	for (int i = 0; i < 64; i++) {
		struct frame frame = frame_of(4, IPPROTO_UDP);
		int queue;

		randomize_flow(&frame);
		queue = queue_for(frame);
		CHECK(queue != LOST && (!symmetric || queue_for(reply_to(frame)) == queue));
		used |= 1u << queue;
	}
	CHECK_EQUAL(used, expected);
	destroy(flow);
}

SCENARIO(vpp_flows, .needs = "flow-rules promiscuous", .tags = "flow mlx5")
{
	const struct frame udp = udp_to(53), tcp6 = frame_of(6, IPPROTO_TCP);

	open_for_vpp();
	try_flow(PATTERN(MATCH(ETH, eth, hdr.ether_type, RTE_BE16(RTE_ETHER_TYPE_ARP), UINT16_MAX)),
		 frame_of(0, 0), udp);
	try_flow(PATTERN(ANY(ETH), SOURCE_IS(198, 18, 0, 0, 0xffff0000)), udp,
		 frame_between(udp, "198.19.0.1", "198.18.0.2"));
	try_flow(PATTERN(ANY(ETH), ANY(IPV6)), tcp6, udp);
	try_flow(PATTERN(ANY(ETH), PROTOCOL_IS(IPPROTO_UDP), UDP_PORT(53)), udp, udp_to(54));
	try_flow(PATTERN(ANY(ETH), PROTO6_IS(IPPROTO_TCP),
			 MATCH(TCP, tcp, hdr.src_port, RTE_BE16(1000), UINT16_MAX)),
		 tcp6, WITH(tcp6, source_port, 1001));
	try_rss(ACTIONS(ACTION(RSS, rss, .types = L4_TYPES, .queue = all_queues + 2,
			       .queue_num = 2)),
		0xc, false);
	/* In-tree mlx5 refuses an action without queues. */
	if (is_pinion)
		try_rss(ACTIONS(ACTION(RSS, rss, .types = 0)), 0xf, false);
	port_close(&flow_port);
}

SCENARIO(vpp_tunnel_flows, .needs = "flow-rules promiscuous devx", .tags = "flow")
{
	static struct tunnel wanted, other;

	open_for_vpp();
	for (int i = 0; i < 4; i++) {
		const uint8_t outer = i & 1 ? 4 : 6, inner = i & 2 ? 4 : 6;
		const uint8_t protocol = inner == 4 ? IPPROTO_IPIP : IPPROTO_IPV6;
		const struct rte_flow_item ip4 = PROTOCOL_IS(protocol), ip6 = PROTO6_IS(protocol);

		wanted = (struct tunnel){TUNNEL_IP_IN_IP, .inner = frame_of(inner, IPPROTO_UDP)};
		other = wanted;
		other.inner.destination_port++;
		try_flow(PATTERN(ANY(ETH), outer == 4 ? ip4 : ip6,
				 {.type = inner == 4 ? RTE_FLOW_ITEM_TYPE_IPV4 :
						       RTE_FLOW_ITEM_TYPE_IPV6},
				 UDP_PORT(2000)),
			 frame_around(&wanted, outer), frame_around(&other, outer));
	}
	wanted = other = (struct tunnel){TUNNEL_GTP_U, 42, .inner = udp_to(53)};
	other.id++;
	try_flow(PATTERN(ANY(ETH), PROTOCOL_IS(IPPROTO_UDP), ANY(UDP),
			 MATCH(GTPU, gtp, teid, RTE_BE32(42), UINT32_MAX)),
		 frame_around(&wanted, 4), frame_around(&other, 4));
	RULE(INGRESS(0, 0),
	     PATTERN(ANY(ETH), PROTOCOL_IS(IPPROTO_ESP),
		     MATCH(ESP, esp, hdr.spi, RTE_BE32(42), UINT32_MAX)),
	     ACTIONS(QUEUE(HIT)));
	try_rss(ACTIONS(ACTION(RSS, rss, .func = RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ,
			       .types = L4_TYPES)),
		0xf, true);
	port_close(&flow_port);
}

#define NOT_FOR_VPP(words, pattern, ...)                                                           \
	REFUSED(ENOTSUP, words, INGRESS(0, 0), pattern, ACTIONS(__VA_ARGS__))

SCENARIO(vpp_flows_that_the_card_lacks, .needs = "flow-rules promiscuous", .tags = "flow")
{
	const struct rte_flow_item raw = ITEM(RAW, raw, {.relative = 1}, {0});

	open_for_vpp();
	/* This is any flow that has no queue, RSS or drop. */
	NOT_FOR_VPP("action passthru", TO_UDP_PORT(53), DO(PASSTHRU), MARK(1));
	/* These two are its generic flow, and that for VXLAN. */
	NOT_FOR_VPP("item raw", PATTERN(raw), QUEUE(1));
	NOT_FOR_VPP("item raw", PATTERN(ANY(ETH), ANY(IPV4), UDP_PORT(4789), raw), QUEUE(1));
	NOT_FOR_VPP("item gtpc", PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP), ANY(GTPC)), QUEUE(1));
	NOT_FOR_VPP("item l2tpv3oip", PATTERN(ANY(ETH), ANY(IPV4), ANY(L2TPV3OIP)), QUEUE(1));
	NOT_FOR_VPP("item ah", PATTERN(ANY(ETH), ANY(IPV4), ANY(AH)), QUEUE(1));
	NOT_FOR_VPP("its types", PATTERN(ANY(ETH), ANY(IPV4), ANY(ESP)),
		    ACTION(RSS, rss, .types = RTE_ETH_RSS_ESP));
	NOT_FOR_VPP("its func", TO_UDP_PORT(53),
		    ACTION(RSS, rss, .func = RTE_ETH_HASH_FUNCTION_SIMPLE_XOR));
	CHECK_MISS(udp_to(53));
	port_close(&flow_port);
}
