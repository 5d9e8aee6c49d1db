/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each field that an item can match, in the root table and in a group of software steering. The
 * item's value is a frame's own header, and a near miss differs in one bit.
 */

#include <limits.h>

#include "round_trip.h"

#define FIRST_GROUP_ONLY 1
/* In-tree mlx5 of DPDK 22.11 refuses it. */
#define NO_WITNESS 2
/* A frame that differs there leaves a real card by the wire. */
#define ADDRESS 4

struct field {
	const char *name;
	unsigned int offset, width; /* in bits, within the header */
	unsigned int traits;
};

#define EACH(...) ((const struct field[]){__VA_ARGS__, {0}})
#define F(name, offset, width)                                                                     \
	{                                                                                          \
		name, offset, width, 0                                                             \
	}

static uint32_t group;

/* A real card's firmware has one parser profile, so it always lacks some headers. */
static bool
lacks_parser(const struct rte_flow_item *pattern)
{
	struct rte_flow_error error = {0};

	if (!self_addressed ||
	    rte_flow_validate(flow_port.id, &INGRESS(group, 0), pattern, ACTIONS(QUEUE(HIT)),
			      &error) == 0 ||
	    strstr(error.message, "FLEX_PARSER_PROFILE_ENABLE") == NULL)
		return false;
	printf("left out: %s\n", error.message);
	return true;
}

static void
expect(const struct packet *packet, int queue, const struct field *field, const char *what)
{
	if (QUEUE_OF(*packet) != queue)
		FAIL("in group %u, a rule for %s %s %s", group, field->name,
		     queue == HIT ? "misses" : "does not just miss", what);
}

static void
expect_flipped(struct packet packet, unsigned int bit, int queue, const struct field *field,
	       const char *what)
{
	put_bits(&packet, bit, 1, !get_bits(&packet, bit, 1));
	expect(&packet, queue, field, what);
}

/* The header is so many bytes into the frame, and its item is the pattern's last. */
static void
try_fields(const struct rte_flow_item *bare, struct packet packet, unsigned int at,
	   const struct field *field)
{
	struct rte_flow_item pattern[16];
	size_t count = 0;

	for (; bare[count].type != RTE_FLOW_ITEM_TYPE_END; count++)
		pattern[count] = bare[count];
	pattern[count] = bare[count];
	for (; field->name != NULL; field++) {
		const unsigned int first = at * CHAR_BIT + field->offset,
				   last = first + field->width - 1;
		struct packet spec = {0}, mask = {0};
		struct rte_flow *flow;

		for (unsigned int bit = field->offset; bit < field->offset + field->width; bit++) {
			put_bits(&mask, bit, 1, 1);
			put_bits(&spec, bit, 1, get_bits(&packet, at * CHAR_BIT + bit, 1));
		}
		pattern[count - 1].spec = spec.bytes;
		pattern[count - 1].mask = mask.bytes;
		if (((field->traits & FIRST_GROUP_ONLY) && group != 0) ||
		    ((field->traits & NO_WITNESS) && !is_pinion) ||
		    ((field->traits & ADDRESS) && self_addressed) || lacks_parser(pattern))
			continue;
		flow = RULE(INGRESS(group, 0), pattern, ACTIONS(QUEUE(HIT)));
		expect(&packet, HIT, field, "its frame");
		expect_flipped(packet, last, 0, field, "a frame with another last bit");
		expect_flipped(packet, first, 0, field, "a frame with another first bit");
		expect_flipped(packet, packet.length * CHAR_BIT - 1, HIT, field, "another payload");
		destroy(flow);
	}
}

/* A pattern without values must still tell its frames from the others. */
#define TRY_PRESENCE(pattern, hit, ...)                                                            \
	try_presence(__LINE__, pattern, hit, (const struct packet[]){__VA_ARGS__, {.length = 0}})
static void
try_presence(int line, const struct rte_flow_item *pattern, struct packet hit,
	     const struct packet *misses)
{
	struct rte_flow *flow;

	if (lacks_parser(pattern))
		return;
	flow = rule_at(__FILE__, line, INGRESS(group, 0), pattern, ACTIONS(QUEUE(HIT)));
	if (QUEUE_OF(hit) != HIT)
		fail_at(__FILE__, line, "in group %u, the rule misses its frame", group);
	for (unsigned int i = 0; misses[i].length != 0; i++)
		if (QUEUE_OF(misses[i]) != 0)
			fail_at(__FILE__, line, "in group %u, frame %u is no miss", group, i);
	destroy(flow);
}

static void
in_both_groups(void (*try)(void))
{
	open_flow_port(0);
	for (group = 0; group <= 1; group++) {
		start_over_in(INGRESS(group, 0));
		try();
	}
	port_close(&flow_port);
}

static struct packet
plain(uint8_t version, uint8_t protocol)
{
	return packet_of(WITH(frame_of(version, protocol), traffic_class, 0x68));
}

#define IPV4_FIELDS                                                                                \
	EACH(F("ipv4 tos", 8, 8), F("ipv4 ttl", 64, 8), F("ipv4 protocol", 72, 8),                 \
	     F("ipv4 source", 96, 32), F("ipv4 destination", 128, 32))
#define IPV6_FIELDS                                                                                \
	EACH(F("ipv6 class", 4, 8), F("ipv6 label", 12, 20), F("ipv6 protocol", 48, 8),            \
	     F("ipv6 hops", 56, 8), F("ipv6 source", 64, 128), F("ipv6 destination", 192, 128))
#define TCP_FIELDS                                                                                 \
	EACH(F("tcp source", 0, 16), F("tcp destination", 16, 16), F("tcp flags", 104, 8),         \
	     {"tcp sequence", 32, 32, NO_WITNESS}, {"tcp acknowledgement", 64, 32, NO_WITNESS})
#define UDP_FIELDS EACH(F("udp source", 0, 16), F("udp destination", 16, 16))

static void
try_ip(void)
{
	const struct packet udp6 = with_bits(plain(6, IPPROTO_UDP), IP_AT * 8 + 12, 20, 0x5a5a5);

	try_fields(PATTERN(ANY(ETH)), plain(0, 0), 0,
		   EACH({"eth destination", 0, 48, ADDRESS}, {"eth source", 48, 48, ADDRESS},
			F("eth type", 96, 16)));
	try_fields(PATTERN(ANY(ETH), ANY(IPV4)), plain(4, IPPROTO_UDP), IP_AT, IPV4_FIELDS);
	try_fields(PATTERN(ANY(ETH), ANY(IPV6)), udp6, IP_AT, IPV6_FIELDS);
	/* In-tree mlx5 waits for a capability that the software card does not report. */
	if (is_pinion)
		TRY_PRESENCE(PATTERN(ANY(ETH), MATCH(IPV4, ipv4, hdr.version_ihl, 0x47, 0xff)),
			     packet_of(WITH(frame_of(4, IPPROTO_UDP), ip_options, 8)),
			     plain(4, IPPROTO_UDP),
			     packet_of(WITH(frame_of(4, IPPROTO_UDP), ip_options, 16)), udp6);
	TRY_PRESENCE(PATTERN(ANY(ETH),
			     MATCH(IPV6, ipv6, hdr.vtc_flow, RTE_BE32(0x6685a5a5), UINT32_MAX)),
		     udp6, plain(6, IPPROTO_UDP), plain(4, IPPROTO_UDP));
	try_fields(PATTERN(ANY(ETH), ANY(IPV4), ANY(TCP)), plain(4, IPPROTO_TCP), IP_AT + 20,
		   TCP_FIELDS);
	try_fields(PATTERN(ANY(ETH), ANY(IPV6), ANY(TCP)), plain(6, IPPROTO_TCP), IP_AT + 40,
		   TCP_FIELDS);
	try_fields(PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP)), plain(4, IPPROTO_UDP), IP_AT + 20,
		   UDP_FIELDS);
	try_fields(PATTERN(ANY(ETH), ANY(IPV6), ANY(UDP)), udp6, IP_AT + 40, UDP_FIELDS);
}

SCENARIO(flow_ip_fields, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	in_both_groups(try_ip);
}

static void
try_vlans(void)
{
	const struct packet udp = plain(4, IPPROTO_UDP),
			    one = with_tag(udp, RTE_ETHER_TYPE_VLAN, 0xa123);
	const struct packet two = with_tag(one, RTE_ETHER_TYPE_QINQ, 0x2456);
	const struct rte_flow_item qinq =
		MATCH(ETH, eth, hdr.ether_type, RTE_BE16(RTE_ETHER_TYPE_QINQ), UINT16_MAX);

	try_fields(PATTERN(ANY(ETH), ANY(VLAN)), one, IP_AT,
		   EACH(F("priority", 0, 3), F("vlan id", 4, 12), F("vlan's type", 16, 16)));
	TRY_PRESENCE(PATTERN(MATCH(ETH, eth, has_vlan, 1, 1)), one, udp);
	TRY_PRESENCE(PATTERN(ANY(ETH), MATCH(VLAN, vlan, has_more_vlan, 1, 1)), two, one, udp);
	TRY_PRESENCE(PATTERN(qinq), two, one, udp);
	/* In-tree mlx5 takes one vlan item, and ignores these two flags when they are clear. */
	if (!is_pinion)
		return;
	TRY_PRESENCE(PATTERN(MATCH(ETH, eth, has_vlan, 0, 1)), udp, one, two);
	TRY_PRESENCE(PATTERN(ANY(ETH), MATCH(VLAN, vlan, has_more_vlan, 0, 1)), one, udp,
		     with_tag(one, RTE_ETHER_TYPE_VLAN, 5));
	TRY_PRESENCE(PATTERN(ANY(ETH), ANY(VLAN), ANY(VLAN), ANY(IPV4)), two, one, udp);
	TRY_PRESENCE(PATTERN(ANY(ETH), ANY(VLAN), ANY(VLAN)), with_tag(one, RTE_ETHER_TYPE_VLAN, 5),
		     one);
	try_fields(PATTERN(qinq, ANY(VLAN)), two, IP_AT, EACH(F("outer vlan id", 4, 12)));
	try_fields(PATTERN(ANY(ETH), ANY(VLAN), ANY(VLAN)), two, IP_AT + RTE_VLAN_HLEN,
		   EACH(F("second priority", 0, 3), F("second vlan id", 4, 12),
			F("second vlan's type", 16, 16)));
}

SCENARIO(flow_two_vlans, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD)
{
	in_both_groups(try_vlans);
}

static void
try_fragments(void)
{
	const struct rte_flow_item_ipv4 all_bits = {.hdr.fragment_offset = RTE_BE16(0x3fff)};
	const struct rte_flow_item any_fragment = {
		RTE_FLOW_ITEM_TYPE_IPV4,
		&(struct rte_flow_item_ipv4){.hdr.fragment_offset = RTE_BE16(1)}, &all_bits,
		&all_bits};
	const struct rte_flow_item without_mask = {
		.type = RTE_FLOW_ITEM_TYPE_IPV6_FRAG_EXT,
		.spec = &(struct rte_flow_item_ipv6_frag_ext){.hdr.next_header = IPPROTO_UDP}};
	const struct packet piece4 = packet_of(WITH(frame_of(4, IPPROTO_UDP), fragment, true));
	const struct packet piece6 = packet_of(WITH(frame_of(6, IPPROTO_UDP), fragment, true));

	TRY_PRESENCE(PATTERN(ANY(ETH), any_fragment), piece4, plain(4, IPPROTO_UDP), piece6);
	TRY_PRESENCE(PATTERN(ANY(ETH), MATCH(IPV4, ipv4, hdr.fragment_offset, 0, RTE_BE16(0x3fff))),
		     plain(4, IPPROTO_UDP), piece4);
	TRY_PRESENCE(PATTERN(ANY(ETH), MATCH(IPV6, ipv6, has_frag_ext, 1, 1)), piece6,
		     plain(6, IPPROTO_UDP), piece4);
	TRY_PRESENCE(PATTERN(ANY(ETH), ANY(IPV6), ANY(IPV6_FRAG_EXT)), piece6,
		     plain(6, IPPROTO_UDP), piece4);
	TRY_PRESENCE(PATTERN(ANY(ETH), ANY(IPV6), without_mask), piece6, plain(6, IPPROTO_UDP),
		     packet_of(WITH(frame_of(6, IPPROTO_TCP), fragment, true)));
	try_fields(PATTERN(ANY(ETH), ANY(IPV6), ANY(IPV6_FRAG_EXT)), piece6, IP_AT + 40,
		   EACH(F("fragment's next header", 0, 8)));
}

SCENARIO(flow_fragments, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD)
{
	in_both_groups(try_fragments);
}

static void
try_icmp_and_esp(void)
{
	const struct packet icmp = with_bits(plain(4, IPPROTO_ICMP), (IP_AT + 20) * 8, 16, 0x0803);
	const struct packet icmp6 =
		with_bits(plain(6, IPPROTO_ICMPV6), (IP_AT + 40) * 8, 16, 0x8001);

	TRY_PRESENCE(PATTERN(ANY(ETH), ANY(IPV4), ANY(ICMP)), icmp, icmp6, plain(4, IPPROTO_UDP));
	TRY_PRESENCE(PATTERN(ANY(ETH), ANY(IPV6), ANY(ICMP6)), icmp6, icmp, plain(6, IPPROTO_UDP));
	TRY_PRESENCE(PATTERN(ANY(ETH), ANY(IPV4), ANY(ESP)), plain(4, IPPROTO_ESP), icmp);
	try_fields(PATTERN(ANY(ETH), ANY(IPV4), ANY(ICMP)), icmp, IP_AT + 20,
		   EACH(F("icmp type", 0, 8), F("icmp code", 8, 8), F("icmp id", 32, 16),
			F("icmp sequence", 48, 16)));
	try_fields(PATTERN(ANY(ETH), ANY(IPV6), ANY(ICMP6)), icmp6, IP_AT + 40,
		   EACH(F("icmp6 type", 0, 8), F("icmp6 code", 8, 8)));
	try_fields(PATTERN(ANY(ETH), ANY(IPV6), ANY(ESP)), plain(6, IPPROTO_ESP), IP_AT + 40,
		   EACH({"esp spi", 0, 32, FIRST_GROUP_ONLY}));
}

SCENARIO(flow_icmp_and_esp, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD)
{
	in_both_groups(try_icmp_and_esp);
}

#define UDP_TUNNEL_AT (IP_AT + 20 + 8)
#define GRE_AT (IP_AT + 20)
#define OVER_IP(...) PATTERN(ANY(ETH), ANY(IPV4), __VA_ARGS__)
#define OVER_UDP(...) OVER_IP(ANY(UDP), __VA_ARGS__)

static struct packet
around(enum tunnel_kind kind, uint32_t id, bool bare, struct frame inner)
{
	return packet_of(frame_around(&(struct tunnel){kind, id, .bare = bare, .inner = inner}, 4));
}

static struct packet
tunnel(enum tunnel_kind kind)
{
	return around(kind, 0x5a5a5, false, frame_of(4, IPPROTO_UDP));
}

static void
try_tunnels(void)
{
	const struct packet udp = plain(4, IPPROTO_UDP), vxlan = tunnel(TUNNEL_VXLAN);
	const struct packet gre = tunnel(TUNNEL_GRE), nvgre = tunnel(TUNNEL_NVGRE);
	const struct packet keyless = around(TUNNEL_GRE, 0, false, frame_of(4, IPPROTO_UDP));
	const struct packet geneve =
		packet_of(frame_around(&(struct tunnel){TUNNEL_GENEVE, 0x5a5a5, .options = 8,
							.inner = frame_of(4, IPPROTO_UDP)},
				       4));
	const struct rte_flow_item has_key =
		MATCH(GRE, gre, c_rsvd0_ver, RTE_BE16(0x2000), RTE_BE16(0x2000));

	TRY_PRESENCE(OVER_UDP(ANY(VXLAN)), vxlan, udp, geneve, gre);
	TRY_PRESENCE(OVER_UDP(ANY(VXLAN_GPE)), tunnel(TUNNEL_VXLAN_GPE), udp, vxlan);
	TRY_PRESENCE(OVER_UDP(ANY(GENEVE)), geneve, udp, vxlan);
	TRY_PRESENCE(OVER_UDP(ANY(GTP)), tunnel(TUNNEL_GTP_U), udp, vxlan);
	TRY_PRESENCE(OVER_UDP(ANY(MPLS)), tunnel(TUNNEL_MPLS_OVER_UDP), udp, vxlan);
	TRY_PRESENCE(OVER_IP(ANY(GRE), ANY(MPLS)), tunnel(TUNNEL_MPLS_OVER_GRE), gre);
	TRY_PRESENCE(OVER_IP(ANY(GRE)), keyless, udp, vxlan);
	TRY_PRESENCE(OVER_IP(has_key, ANY(GRE_KEY)), gre, keyless);
	TRY_PRESENCE(OVER_IP(ANY(NVGRE)), nvgre, keyless,
		     around(TUNNEL_GRE, 7, true, frame_of(4, IPPROTO_UDP)));

	try_fields(OVER_UDP(ANY(VXLAN)), vxlan, UDP_TUNNEL_AT, EACH(F("vxlan vni", 32, 24)));
	try_fields(OVER_UDP(ANY(VXLAN_GPE)), tunnel(TUNNEL_VXLAN_GPE), UDP_TUNNEL_AT,
		   EACH({"gpe flags", 0, 8, NO_WITNESS}, {"gpe protocol", 24, 8, NO_WITNESS},
			F("gpe vni", 32, 24)));
	try_fields(OVER_UDP(ANY(GENEVE)), geneve, UDP_TUNNEL_AT,
		   EACH(F("geneve options' length", 2, 6), F("geneve oam", 8, 1),
			F("geneve protocol", 16, 16), F("geneve vni", 32, 24)));
	try_fields(OVER_UDP(ANY(GTP)), tunnel(TUNNEL_GTP_U), UDP_TUNNEL_AT,
		   EACH(F("gtp flags", 5, 3), F("gtp type", 8, 8), F("gtp teid", 32, 32)));
	try_fields(OVER_UDP(ANY(MPLS)), tunnel(TUNNEL_MPLS_OVER_UDP), UDP_TUNNEL_AT,
		   EACH(F("mpls label over udp", 0, 20)));
	try_fields(OVER_IP(ANY(GRE), ANY(MPLS)), tunnel(TUNNEL_MPLS_OVER_GRE), GRE_AT + 4,
		   EACH(F("mpls label over gre", 0, 20), {"mpls class", 20, 3, NO_WITNESS},
			{"mpls ttl", 24, 8, NO_WITNESS}));
	try_fields(OVER_IP(ANY(GRE)), gre, GRE_AT,
		   EACH(F("gre c", 0, 1), F("gre k", 2, 1), F("gre s", 3, 1),
			F("gre protocol", 16, 16)));
	try_fields(OVER_IP(has_key, ANY(GRE_KEY)), gre, GRE_AT + 4, EACH(F("gre key", 0, 32)));
	try_fields(OVER_IP(ANY(NVGRE)), nvgre, GRE_AT,
		   EACH(F("nvgre tni", 32, 24), {"nvgre flow id", 56, 8, NO_WITNESS}));
}

SCENARIO(flow_tunnels, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD,
	 .mlx5_devargs = "l3_vxlan_en=1")
{
	in_both_groups(try_tunnels);
}

static void
try_inner_headers(void)
{
	const struct frame tcp4 = WITH(frame_of(4, IPPROTO_TCP), traffic_class, 0x68);
	const struct frame udp6 = WITH(frame_of(6, IPPROTO_UDP), traffic_class, 0x68);
	const struct packet vxlan4 = around(TUNNEL_VXLAN, 9, false, tcp4);
	const struct packet vxlan6 = around(TUNNEL_VXLAN, 9, false, udp6);
	const unsigned int ethernet = UDP_TUNNEL_AT + 8, ip = ethernet + IP_AT;
	const struct {
		const struct rte_flow_item *pattern;
		enum tunnel_kind kind;
		bool bare;
		unsigned int ip_at;
	} others[] = {
		{OVER_UDP(ANY(VXLAN_GPE), ANY(IPV4)), TUNNEL_VXLAN_GPE, true, ethernet},
		{OVER_UDP(ANY(GENEVE), ANY(ETH), ANY(IPV4)), TUNNEL_GENEVE, false, ip},
		{OVER_UDP(ANY(GTP), ANY(IPV4)), TUNNEL_GTP_U, true, ethernet},
		{OVER_UDP(ANY(MPLS), ANY(IPV4)), TUNNEL_MPLS_OVER_UDP, true, UDP_TUNNEL_AT + 4},
		{OVER_IP(ANY(GRE), ANY(IPV4)), TUNNEL_GRE, true, GRE_AT + 8},
		{OVER_IP(ANY(NVGRE), ANY(ETH), ANY(IPV4)), TUNNEL_NVGRE, false, GRE_AT + 8 + IP_AT},
		{OVER_IP(ANY(IPV4)), TUNNEL_IP_IN_IP, true, GRE_AT},
	};

	try_fields(OVER_UDP(ANY(VXLAN), ANY(ETH)), vxlan4, ethernet,
		   EACH(F("inner destination", 0, 48), F("inner source", 48, 48)));
	try_fields(OVER_UDP(ANY(VXLAN), ANY(ETH), ANY(VLAN)),
		   around(TUNNEL_VXLAN, 9, false, frame_with_tag(tcp4, 0x123)), ip,
		   EACH(F("inner vlan id", 4, 12)));
	try_fields(OVER_UDP(ANY(VXLAN), ANY(ETH), ANY(IPV4)), vxlan4, ip, IPV4_FIELDS);
	try_fields(OVER_UDP(ANY(VXLAN), ANY(ETH), ANY(IPV6)), vxlan6, ip, IPV6_FIELDS);
	try_fields(OVER_UDP(ANY(VXLAN), ANY(ETH), ANY(IPV4), ANY(TCP)), vxlan4, ip + 20,
		   TCP_FIELDS);
	try_fields(OVER_UDP(ANY(VXLAN), ANY(ETH), ANY(IPV6), ANY(UDP)), vxlan6, ip + 40,
		   UDP_FIELDS);
	/* In-tree mlx5 of DPDK 22.11.11 refuses IP in IP, however it is spelt. */
	for (size_t i = 0; i < RTE_DIM(others) - !is_pinion; i++) {
		const struct packet packet = around(others[i].kind, 9, others[i].bare, tcp4);

		TRY_PRESENCE(others[i].pattern, packet,
			     around(others[i].kind, 9, others[i].bare, udp6), vxlan4,
			     packet_of(tcp4));
		try_fields(others[i].pattern, packet, others[i].ip_at,
			   EACH(F("a tunnel's inner source", 96, 32)));
	}
	/* The header behind the tunnel's is part of the pattern. */
	TRY_PRESENCE(OVER_IP(ANY(GRE), ANY(IPV4)), around(TUNNEL_GRE, 9, true, tcp4),
		     around(TUNNEL_GRE, 9, false, tcp4));
}

SCENARIO(flow_inner_headers, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD,
	 .mlx5_devargs = "l3_vxlan_en=1")
{
	in_both_groups(try_inner_headers);
}
