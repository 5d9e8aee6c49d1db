/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include <rte_geneve.h>
#include <rte_gtp.h>
#include <rte_vxlan.h>

#include "flow/parse/headers.h"

#define MPLS_UDP_PORT 6635

/* clang-format off */
#define ITEM(TYPE, type) \
	RTE_FLOW_ITEM_TYPE_##TYPE, sizeof(struct rte_flow_item_##type), &rte_flow_item_##type##_mask
#define FIELDS(...) (const struct pinion_header_field[]){__VA_ARGS__, {NULL, 0, PINION_NO_FIELD}}
#define MATCHED(name, width, target) {name, width, PINION_##target}
#define OTHER(name, width) {name, width, PINION_NO_FIELD}

#define AFTER(kind) RTE_BIT32(PINION_##kind)
#define AFTER_IP (AFTER(IPV4) | AFTER(IPV6))
#define AFTER_GRE (AFTER(GRE) | AFTER(GRE_WITH_KEY))
#define AFTER_L2_TUNNEL \
	(AFTER_GRE | AFTER(NVGRE) | AFTER(VXLAN) | AFTER(VXLAN_GPE) | AFTER(GENEVE))
/* A pattern may leave an Ethernet header out, whether it is the outer or the inner one. */
#define BEFORE_IP (AFTER(START) | AFTER(ETH) | AFTER(VLAN) | AFTER_IP | AFTER_L2_TUNNEL | \
		   AFTER(GTP) | AFTER(MPLS))

const struct pinion_header pinion_headers[PINION_HEADER_KINDS] = {
	[PINION_ETH] = {ITEM(ETH, eth),
		FIELDS(MATCHED("dst", 48, DMAC), MATCHED("src", 48, SMAC),
		       MATCHED("type", 16, ETHER_TYPE)),
		AFTER(START) | AFTER_L2_TUNNEL,
		.ether_type = RTE_ETHER_TYPE_TEB, .gpe_protocol = RTE_VXLAN_GPE_TYPE_ETH},
	[PINION_VLAN] = {ITEM(VLAN, vlan),
		FIELDS(MATCHED("tci", 16, FIRST_TCI), MATCHED("inner_type", 16, ETHER_TYPE)),
		AFTER(START) | AFTER(ETH) | AFTER(VLAN),
		.ether_type = RTE_ETHER_TYPE_VLAN},
	[PINION_IPV4] = {ITEM(IPV4, ipv4),
		FIELDS(MATCHED("version", 4, IP_VERSION), MATCHED("ihl", 4, IPV4_IHL),
		       MATCHED("type_of_service", 8, TRAFFIC_CLASS),
		       OTHER("total_length", 16), OTHER("packet_id", 16),
		       MATCHED("fragment_offset", 16, FRAGMENT), MATCHED("time_to_live", 8, TTL),
		       MATCHED("next_proto_id", 8, IP_PROTOCOL), OTHER("hdr_checksum", 16),
		       MATCHED("src_addr", 32, SRC_IPV4), MATCHED("dst_addr", 32, DST_IPV4)),
		BEFORE_IP,
		.ether_type = RTE_ETHER_TYPE_IPV4, .ip_protocol = IPPROTO_IPIP,
		.gpe_protocol = RTE_VXLAN_GPE_TYPE_IPV4},
	[PINION_IPV6] = {ITEM(IPV6, ipv6),
		FIELDS(MATCHED("version", 4, IP_VERSION),
		       MATCHED("traffic class", 8, TRAFFIC_CLASS),
		       MATCHED("flow label", 20, FLOW_LABEL), OTHER("payload_len", 16),
		       MATCHED("proto", 8, IP_PROTOCOL), MATCHED("hop_limits", 8, TTL),
		       MATCHED("src_addr", 128, SRC_IPV6), MATCHED("dst_addr", 128, DST_IPV6)),
		BEFORE_IP,
		.ether_type = RTE_ETHER_TYPE_IPV6, .ip_protocol = IPPROTO_IPV6,
		.gpe_protocol = RTE_VXLAN_GPE_TYPE_IPV6},
	[PINION_IPV6_FRAG] = {RTE_FLOW_ITEM_TYPE_IPV6_FRAG_EXT,
		sizeof(struct rte_flow_item_ipv6_frag_ext),
		&(const struct rte_flow_item_ipv6_frag_ext){.hdr.next_header = UINT8_MAX},
		FIELDS(MATCHED("next_header", 8, IP_PROTOCOL), OTHER("reserved", 8),
		       MATCHED("frag_data", 16, FRAGMENT), OTHER("id", 32)),
		AFTER(IPV6), .tunnel = false},
	[PINION_TCP] = {ITEM(TCP, tcp),
		FIELDS(MATCHED("src_port", 16, TCP_SPORT), MATCHED("dst_port", 16, TCP_DPORT),
		       MATCHED("sent_seq", 32, TCP_SEQ), MATCHED("recv_ack", 32, TCP_ACK),
		       OTHER("data_off", 7), MATCHED("tcp_flags", 9, TCP_FLAGS),
		       OTHER("rx_win", 16), OTHER("cksum", 16), OTHER("tcp_urp", 16)),
		AFTER_IP | AFTER(IPV6_FRAG), .ip_protocol = IPPROTO_TCP},
	[PINION_UDP] = {ITEM(UDP, udp),
		FIELDS(MATCHED("src_port", 16, UDP_SPORT), MATCHED("dst_port", 16, UDP_DPORT),
		       OTHER("dgram_len", 16), OTHER("dgram_cksum", 16)),
		AFTER_IP | AFTER(IPV6_FRAG), .ip_protocol = IPPROTO_UDP},
	[PINION_ICMP] = {ITEM(ICMP, icmp),
		FIELDS(MATCHED("icmp_type", 8, ICMP_TYPE), MATCHED("icmp_code", 8, ICMP_CODE),
		       OTHER("icmp_cksum", 16), MATCHED("icmp_ident", 16, ICMP_ID),
		       MATCHED("icmp_seq_nb", 16, ICMP_SEQUENCE)),
		AFTER(IPV4), .ip_protocol = IPPROTO_ICMP},
	[PINION_ICMPV6] = {ITEM(ICMP6, icmp6),
		FIELDS(MATCHED("type", 8, ICMPV6_TYPE), MATCHED("code", 8, ICMPV6_CODE),
		       OTHER("checksum", 16)),
		AFTER(IPV6) | AFTER(IPV6_FRAG), .ip_protocol = IPPROTO_ICMPV6},
	[PINION_ESP] = {ITEM(ESP, esp),
		FIELDS(MATCHED("spi", 32, ESP_SPI), OTHER("seq", 32)),
		AFTER_IP, .ip_protocol = IPPROTO_ESP},
	[PINION_GRE] = {ITEM(GRE, gre),
		FIELDS(MATCHED("c_bit", 1, GRE_C), OTHER("routing bit", 1),
		       MATCHED("k_bit", 1, GRE_K), MATCHED("s_bit", 1, GRE_S), OTHER("rsvd0", 9),
		       OTHER("version", 3), MATCHED("protocol", 16, GRE_PROTOCOL)),
		AFTER_IP, .tunnel = true, .ip_protocol = IPPROTO_GRE},
	[PINION_GRE_WITH_KEY] = {RTE_FLOW_ITEM_TYPE_GRE_KEY, sizeof(rte_be32_t),
		&(const rte_be32_t){UINT32_MAX},
		FIELDS(MATCHED("key", 32, GRE_KEY)),
		AFTER(GRE), .tunnel = true},
	[PINION_NVGRE] = {ITEM(NVGRE, nvgre),
		FIELDS(MATCHED("c_bit", 1, GRE_C), OTHER("routing bit", 1),
		       MATCHED("k_bit", 1, GRE_K), MATCHED("s_bit", 1, GRE_S), OTHER("rsvd0", 9),
		       OTHER("version", 3), MATCHED("protocol", 16, GRE_PROTOCOL),
		       MATCHED("tni and flow_id", 32, GRE_KEY)),
		AFTER_IP, .tunnel = true, .ip_protocol = IPPROTO_GRE},
	[PINION_VXLAN] = {ITEM(VXLAN, vxlan),
		FIELDS(OTHER("flags", 8), OTHER("rsvd0", 24), MATCHED("vni", 24, VXLAN_VNI),
		       OTHER("rsvd1", 8)),
		AFTER(UDP), .tunnel = true, .udp_port = RTE_VXLAN_DEFAULT_PORT},
	[PINION_VXLAN_GPE] = {ITEM(VXLAN_GPE, vxlan_gpe),
		FIELDS(MATCHED("flags", 8, GPE_FLAGS), OTHER("rsvd0", 16),
		       MATCHED("protocol", 8, GPE_PROTOCOL), MATCHED("vni", 24, GPE_VNI),
		       OTHER("rsvd1", 8)),
		AFTER(UDP), .tunnel = true, .udp_port = RTE_VXLAN_GPE_DEFAULT_PORT},
	[PINION_GENEVE] = {ITEM(GENEVE, geneve),
		FIELDS(OTHER("version", 2), MATCHED("optlen", 6, GENEVE_OPT_LEN),
		       MATCHED("oam", 1, GENEVE_OAM), OTHER("critical bit", 1), OTHER("rsvd0", 6),
		       MATCHED("protocol", 16, GENEVE_PROTOCOL), MATCHED("vni", 24, GENEVE_VNI),
		       OTHER("rsvd1", 8)),
		AFTER(UDP), .tunnel = true, .udp_port = RTE_GENEVE_DEFAULT_PORT},
	[PINION_GTP] = {ITEM(GTP, gtp),
		FIELDS(MATCHED("v_pt_rsv_flags", 8, GTP_FLAGS), MATCHED("msg_type", 8, GTP_TYPE),
		       OTHER("msg_len", 16), MATCHED("teid", 32, GTP_TEID)),
		AFTER(UDP), .tunnel = true, .udp_port = RTE_GTPU_UDP_PORT},
	[PINION_MPLS] = {ITEM(MPLS, mpls),
		FIELDS(MATCHED("label", 32, MPLS_OVER_UDP)),
		AFTER(UDP) | AFTER_GRE, .tunnel = true,
		.ether_type = RTE_ETHER_TYPE_MPLS, .udp_port = MPLS_UDP_PORT},
};
/* clang-format on */

enum pinion_header_kind
pinion_header_kind_of(enum rte_flow_item_type type)
{
	enum pinion_header_kind kind = PINION_HEADER_KINDS - 1;

	/* The card parses no other GTP, and the two items have one structure. */
	if (type == RTE_FLOW_ITEM_TYPE_GTPU)
		return PINION_GTP;
	while (kind > PINION_START && pinion_headers[kind].type != type)
		kind--;
	return kind;
}
