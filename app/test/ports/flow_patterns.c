/* SPDX-License-Identifier: BSD-3-Clause */

/* Each rte_flow item is tried with frames that must match, and with near misses. */

#include "rules.h"

SCENARIO(flow_ethernet, .needs = "flow-rules", .tags = "flow mlx5")
{
	const struct frame udp = frame_of(4, IPPROTO_UDP), arp = frame_of(0, 0);

	open_flow_port(0);
	SELECT(ANY(ETH));
	CHECK_HIT(udp);
	CHECK_HIT(arp);
	CHECK_HIT(frame_with_tag(arp, 7));
	SELECT(MATCH(ETH, eth, hdr.dst_addr.addr_bytes, "\2\0\0\0\0\13",
		     "\377\377\377\377\377\377"));
	CHECK_HIT(udp);
	CHECK_MISS(WITH(udp, destination_mac.addr_bytes[5], 0xa));
	/* Bits of the value outside the mask do not count. */
	SELECT(MATCH(ETH, eth, hdr.src_addr.addr_bytes, "\2\0\0\7\7\7", "\377\377\377\0\0\0"));
	CHECK_HIT(WITH(udp, source_mac.addr_bytes[4], 9));
	CHECK_MISS(WITH(udp, source_mac.addr_bytes[2], 9));
	SELECT(ANY(VOID), MATCH(ETH, eth, hdr.ether_type, RTE_BE16(RTE_ETHER_TYPE_ARP), UINT16_MAX),
	       ANY(VOID));
	CHECK_HIT(arp);
	CHECK_MISS(udp);
	/* The default mask covers both addresses. */
	SELECT({.type = RTE_FLOW_ITEM_TYPE_ETH,
		.spec = &(struct rte_flow_item_eth){.hdr = {udp.destination_mac, udp.source_mac,
							    RTE_BE16(RTE_ETHER_TYPE_IPV4)}}});
	CHECK_HIT(udp);
	CHECK_MISS(WITH(udp, source_mac.addr_bytes[5], 9));
	CHECK_MISS(WITH(udp, destination_mac.addr_bytes[5], 9));
	port_close(&flow_port);
}

SCENARIO(flow_vlan, .needs = "flow-rules", .tags = "flow mlx5")
{
	const struct frame udp = frame_of(4, IPPROTO_UDP), arp = frame_of(0, 0);

	open_flow_port(0);
	SELECT(ANY(ETH), MATCH(VLAN, vlan, hdr.vlan_tci, RTE_BE16(100), RTE_BE16(0xfff)));
	CHECK_HIT(frame_with_tag(udp, 100));
	CHECK_HIT(frame_with_tag(arp, 0xa000 | 100));
	CHECK_MISS(frame_with_tag(udp, 101));
	CHECK_MISS(udp);
	SELECT(ANY(ETH), MATCH(VLAN, vlan, hdr.vlan_tci, RTE_BE16(0xa000), RTE_BE16(0xe000)));
	CHECK_HIT(frame_with_tag(udp, 0xa000 | 7));
	CHECK_MISS(frame_with_tag(udp, 0x2000 | 7));
	SELECT(ANY(ETH), MATCH(VLAN, vlan, hdr.vlan_tci, 0, RTE_BE16(0xfff)));
	CHECK_HIT(frame_with_tag(udp, 0));
	CHECK_MISS(udp);
	SELECT(ANY(ETH), ANY(VLAN));
	CHECK_HIT(frame_with_tag(udp, 9));
	CHECK_MISS(udp);
	SELECT(ANY(ETH),
	       MATCH(VLAN, vlan, hdr.eth_proto, RTE_BE16(RTE_ETHER_TYPE_ARP), UINT16_MAX));
	CHECK_HIT(frame_with_tag(arp, 9));
	CHECK_MISS(frame_with_tag(udp, 9));
	CHECK_MISS(arp);
	SELECT(ANY(ETH), MATCH(VLAN, vlan, hdr.vlan_tci, RTE_BE16(100), RTE_BE16(0xfff)), ANY(IPV4),
	       UDP_PORT(2000));
	CHECK_HIT(frame_with_tag(udp, 100));
	CHECK_MISS(frame_with_tag(udp_to(2001), 100));
	CHECK_MISS(frame_with_tag(udp, 101));
	port_close(&flow_port);
}

SCENARIO(flow_ipv4, .needs = "flow-rules", .tags = "flow mlx5")
{
	const struct frame udp = frame_of(4, IPPROTO_UDP), tcp = frame_of(4, IPPROTO_TCP);

	open_flow_port(0);
	SELECT(ANY(ETH), ANY(IPV4));
	CHECK_HIT(udp);
	CHECK_HIT(WITH(tcp, fragment, true));
	CHECK_MISS(frame_of(6, IPPROTO_UDP));
	CHECK_MISS(frame_of(0, 0));
	SELECT(ANY(ETH), MATCH(IPV4, ipv4, hdr.src_addr, RTE_BE32(RTE_IPV4(10, 1, 16, 9)),
			       RTE_BE32(0xfffff000)));
	CHECK_HIT(frame_between(udp, "10.1.31.255", "10.9.9.9"));
	CHECK_MISS(frame_between(udp, "10.1.32.0", "10.1.16.9"));
	SELECT(ANY(ETH),
	       MATCH(IPV4, ipv4, hdr.dst_addr, RTE_BE32(RTE_IPV4(10, 1, 2, 3)), UINT32_MAX));
	CHECK_HIT(frame_between(tcp, "10.9.9.9", "10.1.2.3"));
	CHECK_MISS(frame_between(tcp, "10.1.2.3", "10.1.2.2"));
	SELECT(ANY(ETH), MATCH(IPV4, ipv4, hdr.next_proto_id, IPPROTO_IGMP, UINT8_MAX));
	CHECK_HIT(frame_of(4, IPPROTO_IGMP));
	CHECK_MISS(frame_of(6, IPPROTO_IGMP));
	CHECK_MISS(udp);
	SELECT(ANY(ETH), MATCH(IPV4, ipv4, hdr.type_of_service, 0xb8, 0xfc));
	CHECK_HIT(WITH(udp, traffic_class, 0xb9));
	CHECK_MISS(WITH(udp, traffic_class, 0xbc));
	SELECT(ANY(ETH), MATCH(IPV4, ipv4, hdr.time_to_live, 64, UINT8_MAX));
	CHECK_HIT(udp);
	SELECT(ANY(ETH), MATCH(IPV4, ipv4, hdr.time_to_live, 63, UINT8_MAX));
	CHECK_MISS(udp);
	/* A pattern may start above Ethernet. */
	SELECT(ANY(IPV4));
	CHECK_HIT(udp);
	CHECK_MISS(frame_of(6, IPPROTO_UDP));
	port_close(&flow_port);
}

static struct rte_flow_item_ipv6
ipv6_fields(const char *source, const char *destination)
{
	struct frame frame = frame_between(frame_of(6, 0), source, destination);
	struct rte_flow_item_ipv6 item = {0};

	memcpy(&item.hdr.src_addr, frame.source, sizeof(frame.source));
	memcpy(&item.hdr.dst_addr, frame.destination, sizeof(frame.destination));
	return item;
}

SCENARIO(flow_ipv6, .needs = "flow-rules", .tags = "flow mlx5")
{
	const struct frame udp = frame_of(6, IPPROTO_UDP);
	const struct rte_flow_item_ipv6 value = ipv6_fields("2001:db8:a::", "2001:db8::1:2");
	const struct rte_flow_item_ipv6 mask =
		ipv6_fields("ffff:ffff:ffff::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff");

	open_flow_port(0);
	SELECT(ANY(ETH), ANY(IPV6));
	CHECK_HIT(udp);
	CHECK_MISS(frame_of(4, IPPROTO_UDP));
	SELECT(ANY(ETH), {RTE_FLOW_ITEM_TYPE_IPV6, &value, NULL, &mask});
	CHECK_HIT(frame_between(udp, "2001:db8:a:7::7", "2001:db8::1:2"));
	CHECK_MISS(frame_between(udp, "2001:db8:b:7::7", "2001:db8::1:2"));
	CHECK_MISS(frame_between(udp, "2001:db8:a:7::7", "2001:db8::1:3"));
	SELECT(ANY(ETH), MATCH(IPV6, ipv6, hdr.proto, IPPROTO_TCP, UINT8_MAX));
	CHECK_HIT(frame_of(6, IPPROTO_TCP));
	CHECK_MISS(udp);
	SELECT(ANY(ETH), MATCH(IPV6, ipv6, hdr.vtc_flow, RTE_BE32(0xb8 << RTE_IPV6_HDR_TC_SHIFT),
			       RTE_BE32(RTE_IPV6_HDR_DSCP_MASK)));
	CHECK_HIT(WITH(udp, traffic_class, 0xb9));
	CHECK_MISS(WITH(udp, traffic_class, 0x38));
	port_close(&flow_port);
}

SCENARIO(flow_tcp_and_udp, .needs = "flow-rules", .tags = "flow mlx5")
{
	open_flow_port(0);
	for (uint8_t version = 4; version <= 6; version += 2) {
		const struct rte_flow_item ip = {.type = version == 4 ? RTE_FLOW_ITEM_TYPE_IPV4 :
									RTE_FLOW_ITEM_TYPE_IPV6};
		const struct frame udp = frame_of(version, IPPROTO_UDP);
		const struct frame tcp = frame_of(version, IPPROTO_TCP);

		SELECT(ANY(ETH), ip, ANY(TCP));
		CHECK_HIT(tcp);
		CHECK_MISS(udp);
		CHECK_MISS(frame_of(version == 4 ? 6 : 4, IPPROTO_TCP));
		SELECT(ANY(ETH), ip, MATCH(TCP, tcp, hdr.dst_port, RTE_BE16(2000), UINT16_MAX));
		CHECK_HIT(tcp);
		CHECK_HIT(WITH(tcp, ip_options, 8));
		CHECK_MISS(WITH(tcp, destination_port, 2001));
		CHECK_MISS(udp);
		SELECT(ANY(ETH), ip, MATCH(TCP, tcp, hdr.src_port, RTE_BE16(1000), UINT16_MAX));
		CHECK_HIT(tcp);
		CHECK_MISS(WITH(tcp, source_port, 2000));
		SELECT(ANY(ETH), ip,
		       MATCH(TCP, tcp, hdr.tcp_flags, RTE_TCP_SYN_FLAG,
			     RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG));
		CHECK_HIT(WITH(tcp, tcp_flags, RTE_TCP_SYN_FLAG | RTE_TCP_PSH_FLAG));
		CHECK_MISS(WITH(tcp, tcp_flags, RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG));
		CHECK_MISS(udp);
		SELECT(ANY(ETH), ip,
		       MATCH(UDP, udp, hdr.src_port, RTE_BE16(0x1234), RTE_BE16(0xff00)));
		CHECK_HIT(WITH(udp, source_port, 0x12ff));
		CHECK_MISS(WITH(udp, source_port, 0x1334));
		CHECK_MISS(WITH(tcp, source_port, 0x1234));
		SELECT(ANY(ETH), ip, UDP_PORT(2000));
		CHECK_HIT(udp);
		CHECK_MISS(WITH(udp, destination_port, 1000));
		CHECK_MISS(WITH(udp, fragment, true));
	}
	port_close(&flow_port);
}
