/* SPDX-License-Identifier: BSD-3-Clause */

/* The actions that change a frame. What comes back must be the expected frame, byte for byte. */

#include <limits.h>

#include "round_trip.h"

#define L4_AT(version) (IP_AT + ((version) == 4 ? 20 : 40))
#define BIT_OF(byte) ((byte)*CHAR_BIT)

static const struct rte_flow_attr places[] = {
	{.ingress = 1}, {.ingress = 1, .group = 1}, {.egress = 1}, {.egress = 1, .group = 1}};

static struct rte_flow_item
item(enum rte_flow_item_type type)
{
	return (struct rte_flow_item){.type = type};
}

/* The rule takes only these frames, and gets a destination if it needs one. */
#define CHECK_CHANGE(attr, pattern, before, after, ...)                                            \
	check_change(__LINE__, attr, pattern, before, after,                                       \
		     ACTIONS(__VA_ARGS__, (attr).ingress ? (struct rte_flow_action)QUEUE(HIT) :    \
							   (struct rte_flow_action)DO(VOID)))
static void
check_change(int line, struct rte_flow_attr attr, const struct rte_flow_item *pattern,
	     struct packet before, struct packet after, const struct rte_flow_action *actions)
{
	struct rte_flow *flow = rule_at(__FILE__, line, attr, pattern, actions);
	struct outcome outcome = round_trip(before);
	const struct packet other = packet_of(frame_of(0, 0));

	printf("%s group %u, action %d\n", attr.ingress ? "ingress" : "egress", attr.group,
	       actions->type);
	check_equal(__FILE__, line, "the queue", outcome.queue, attr.ingress ? HIT : 0);
	check_same(__FILE__, line, &outcome.packet, &after);
	outcome = round_trip(other);
	check_same(__FILE__, line, &outcome.packet, &other);
	destroy(flow);
}

struct flow_kind {
	uint8_t version, protocol;
};

#define TCP4 ((struct flow_kind){4, IPPROTO_TCP})
#define UDP4 ((struct flow_kind){4, IPPROTO_UDP})
#define TCP6 ((struct flow_kind){6, IPPROTO_TCP})
#define UDP6 ((struct flow_kind){6, IPPROTO_UDP})
#define PATTERN_OF(kind)                                                                           \
	PATTERN(ANY(ETH),                                                                          \
		item((kind).version == 4 ? RTE_FLOW_ITEM_TYPE_IPV4 : RTE_FLOW_ITEM_TYPE_IPV6),     \
		item((kind).protocol == IPPROTO_TCP ? RTE_FLOW_ITEM_TYPE_TCP :                     \
						      RTE_FLOW_ITEM_TYPE_UDP))

static struct packet
sample(struct flow_kind kind)
{
	return packet_of(WITH(WITH(frame_of(kind.version, kind.protocol), traffic_class, 0x69),
			      sequence, 0xfffffff0));
}

static struct packet
changed(struct packet packet, unsigned int offset, unsigned int width, uint64_t value)
{
	put_bits(&packet, offset, width, value);
	mend_checksums(&packet, IP_AT);
	return packet;
}

#define CHECK_FIELD(attr, kind, offset, width, value, ...)                                         \
	CHECK_CHANGE(attr, PATTERN_OF(kind), sample(kind),                                         \
		     changed(sample(kind), offset, width, value), __VA_ARGS__)
#define WITH_CONF(TYPE, conf)                                                                      \
	{                                                                                          \
		RTE_FLOW_ACTION_TYPE_##TYPE, conf                                                  \
	}

static void
rewrite_addresses(struct rte_flow_attr at)
{
	/* A real card would send a frame for another address to the wire. */
	const bool may_readdress = at.ingress || !self_addressed;
	struct packet mac = sample(UDP4), ipv6 = sample(TCP6);

	put_bits(&mac, 40, 8, get_bits(&mac, 40, 8) ^ 0x54);
	if (may_readdress)
		CHECK_CHANGE(at, PATTERN_OF(UDP4), sample(UDP4), mac,
			     WITH_CONF(SET_MAC_DST, mac.bytes));
	mac = sample(UDP4);
	put_bits(&mac, 88, 8, get_bits(&mac, 88, 8) ^ 0x54);
	CHECK_CHANGE(at, PATTERN_OF(UDP4), sample(UDP4), mac,
		     WITH_CONF(SET_MAC_SRC, &mac.bytes[6]));
	CHECK_FIELD(at, UDP4, BIT_OF(IP_AT + 12), 32, 0x0a010203,
		    ACTION(SET_IPV4_SRC, set_ipv4, RTE_BE32(0x0a010203)));
	CHECK_FIELD(at, TCP4, BIT_OF(IP_AT + 16), 32, 0x0a040506,
		    ACTION(SET_IPV4_DST, set_ipv4, RTE_BE32(0x0a040506)));
	for (unsigned int i = 0; i < 32; i++)
		ipv6.bytes[IP_AT + 8 + i] = 0x21 + i;
	mend_checksums(&ipv6, IP_AT);
	CHECK_CHANGE(at, PATTERN_OF(TCP6), sample(TCP6), ipv6,
		     WITH_CONF(SET_IPV6_SRC, &ipv6.bytes[IP_AT + 8]),
		     WITH_CONF(SET_IPV6_DST, &ipv6.bytes[IP_AT + 24]));
}

SCENARIO(flow_rewrites, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	const rte_be32_t step = RTE_BE32(0x123);

	open_flow_port(0);
	for (size_t i = 0; i < RTE_DIM(places); i++) {
		const struct rte_flow_attr at = places[i];

		start_over_in(at);
		rewrite_addresses(at);
		CHECK_FIELD(at, UDP4, BIT_OF(IP_AT + 1), 6, 46,
			    ACTION(SET_IPV4_DSCP, set_dscp, 46));
		CHECK_FIELD(at, UDP6, BIT_OF(IP_AT) + 4, 6, 46,
			    ACTION(SET_IPV6_DSCP, set_dscp, 46));
		CHECK_FIELD(at, TCP4, BIT_OF(IP_AT + 8), 8, 9, ACTION(SET_TTL, set_ttl, 9));
		CHECK_FIELD(at, TCP6, BIT_OF(IP_AT + 7), 8, 9, ACTION(SET_TTL, set_ttl, 9));
		CHECK_FIELD(at, UDP4, BIT_OF(IP_AT + 8), 8, 63, DO(DEC_TTL));
		CHECK_FIELD(at, UDP6, BIT_OF(IP_AT + 7), 8, 63, DO(DEC_TTL));
		CHECK_FIELD(at, TCP4, BIT_OF(L4_AT(4)), 16, 81,
			    ACTION(SET_TP_SRC, set_tp, RTE_BE16(81)));
		CHECK_FIELD(at, UDP6, BIT_OF(L4_AT(6)), 16, 82,
			    ACTION(SET_TP_SRC, set_tp, RTE_BE16(82)));
		CHECK_FIELD(at, TCP6, BIT_OF(L4_AT(6) + 2), 16, 83,
			    ACTION(SET_TP_DST, set_tp, RTE_BE16(83)));
		CHECK_FIELD(at, UDP4, BIT_OF(L4_AT(4) + 2), 16, 84,
			    ACTION(SET_TP_DST, set_tp, RTE_BE16(84)));
		CHECK_FIELD(at, TCP4, BIT_OF(L4_AT(4) + 4), 32, 0x113,
			    WITH_CONF(INC_TCP_SEQ, &step));
		CHECK_FIELD(at, TCP6, BIT_OF(L4_AT(6) + 4), 32, 0xfffffecd,
			    WITH_CONF(DEC_TCP_SEQ, &step));
		CHECK_FIELD(at, TCP6, BIT_OF(L4_AT(6) + 8), 32, 0x123,
			    WITH_CONF(INC_TCP_ACK, &step));
		CHECK_FIELD(at, TCP4, BIT_OF(L4_AT(4) + 8), 32, 0xfffffedd,
			    WITH_CONF(DEC_TCP_ACK, &step));
	}
	port_close(&flow_port);
}

#define MODIFY(...) ACTION(MODIFY_FIELD, modify_field, __VA_ARGS__)
#define AT(ID, bit)                                                                                \
	{                                                                                          \
		.field = RTE_FLOW_FIELD_##ID, .offset = (bit)                                      \
	}
#define FROM(pointer)                                                                              \
	{                                                                                          \
		.field = RTE_FLOW_FIELD_POINTER, .pvalue = (pointer)                               \
	}

static void
set_each_field(struct rte_flow_attr at)
{
	const struct {
		enum rte_flow_field_id id;
		struct flow_kind kind;
		unsigned int offset, width;
	} fields[] = {
		{RTE_FLOW_FIELD_IPV4_DSCP, UDP4, BIT_OF(IP_AT + 1), 6},
		{RTE_FLOW_FIELD_IPV4_ECN, UDP4, BIT_OF(IP_AT + 1) + 6, 2},
		{RTE_FLOW_FIELD_IPV4_TTL, UDP4, BIT_OF(IP_AT + 8), 8},
		{RTE_FLOW_FIELD_IPV4_SRC, TCP4, BIT_OF(IP_AT + 12), 32},
		{RTE_FLOW_FIELD_IPV4_DST, UDP4, BIT_OF(IP_AT + 16), 32},
		{RTE_FLOW_FIELD_IPV6_DSCP, UDP6, BIT_OF(IP_AT) + 4, 6},
		{RTE_FLOW_FIELD_IPV6_ECN, UDP6, BIT_OF(IP_AT) + 10, 2},
		{RTE_FLOW_FIELD_IPV6_HOPLIMIT, UDP6, BIT_OF(IP_AT + 7), 8},
		{RTE_FLOW_FIELD_IPV6_SRC, UDP6, BIT_OF(IP_AT + 8), 128},
		{RTE_FLOW_FIELD_IPV6_DST, TCP6, BIT_OF(IP_AT + 24), 128},
		{RTE_FLOW_FIELD_TCP_PORT_SRC, TCP4, BIT_OF(L4_AT(4)), 16},
		{RTE_FLOW_FIELD_TCP_PORT_DST, TCP4, BIT_OF(L4_AT(4) + 2), 16},
		{RTE_FLOW_FIELD_TCP_SEQ_NUM, TCP4, BIT_OF(L4_AT(4) + 4), 32},
		{RTE_FLOW_FIELD_TCP_ACK_NUM, TCP6, BIT_OF(L4_AT(6) + 8), 32},
		{RTE_FLOW_FIELD_TCP_FLAGS, TCP4, BIT_OF(L4_AT(4) + 12) + 7, 9},
		{RTE_FLOW_FIELD_UDP_PORT_SRC, UDP6, BIT_OF(L4_AT(6)), 16},
		{RTE_FLOW_FIELD_UDP_PORT_DST, UDP4, BIT_OF(L4_AT(4) + 2), 16},
		{RTE_FLOW_FIELD_MAC_DST, UDP4, 0, 48},
		{RTE_FLOW_FIELD_MAC_SRC, UDP4, 48, 48},
	};

	/* The self-test tells its frames by their addresses, which come last. */
	for (size_t i = 0; i < RTE_DIM(fields) - 2 * self_addressed; i++) {
		const unsigned int width = fields[i].width,
				   padding = RTE_ALIGN_CEIL(width, 8) - width;

		/* A ConnectX-5's firmware cannot set ECN, and so in-tree mlx5 never does. */
		if (width == 2 && (!is_pinion || at.group == 0))
			continue;
		/* The whole field, and then all but its first bit and its last. */
		for (unsigned int margin = 0; margin <= (width > 2); margin++) {
			struct packet after = sample(fields[i].kind), value = {0};

			for (unsigned int bit = 0; bit < width; bit++) {
				put_bits(&value, padding + bit, 1,
					 !get_bits(&after, fields[i].offset + bit, 1) ^ (bit == 7));
				if (bit >= margin && bit < width - margin)
					put_bits(&after, fields[i].offset + bit, 1,
						 get_bits(&value, padding + bit, 1));
			}
			mend_checksums(&after, IP_AT);
			printf("field %d, margin %u\n", fields[i].id, margin);
			CHECK_CHANGE(at, PATTERN_OF(fields[i].kind), sample(fields[i].kind), after,
				     MODIFY(.dst = {.field = fields[i].id, .offset = margin},
					    .src = FROM(value.bytes), .width = width - 2 * margin));
		}
	}
}

static void
copy_and_add(struct rte_flow_attr at)
{
	struct packet swapped = sample(TCP4), shifted = sample(UDP6);
	uint8_t three = 3;

	/* By way of a tag, a rule can swap two fields. */
	put_bits(&swapped, BIT_OF(L4_AT(4)), 32, 2000 << 16 | 1000);
	mend_checksums(&swapped, IP_AT);
	CHECK_CHANGE(at, PATTERN_OF(TCP4), sample(TCP4), swapped,
		     MODIFY(.dst = AT(TAG, 3), .src = AT(TCP_PORT_SRC, 0), .width = 16),
		     MODIFY(.dst = AT(TCP_PORT_SRC, 0), .src = AT(TCP_PORT_DST, 0), .width = 16),
		     MODIFY(.dst = AT(TCP_PORT_DST, 0), .src = AT(TAG, 3), .width = 16));
	CHECK_FIELD(at, UDP4, BIT_OF(IP_AT + 8), 8, 67,
		    MODIFY(.operation = RTE_FLOW_MODIFY_ADD, .dst = AT(IPV4_TTL, 0),
			   .src = FROM(&three), .width = 8));
	if (!is_pinion)
		return;
	CHECK_FIELD(at, UDP6, BIT_OF(IP_AT + 7), 8, 61,
		    MODIFY(.operation = RTE_FLOW_MODIFY_SUB, .dst = AT(IPV6_HOPLIMIT, 0),
			   .src = {.field = RTE_FLOW_FIELD_VALUE, .value = {3}}, .width = 8));
	/* The card's 32-bit pieces end at other bits in the source than in the destination. */
	put_bits(&shifted, BIT_OF(IP_AT + 24) + 20, 60,
		 get_bits(&shifted, BIT_OF(IP_AT + 8) + 2, 60));
	mend_checksums(&shifted, IP_AT);
	CHECK_CHANGE(at, PATTERN_OF(UDP6), sample(UDP6), shifted,
		     MODIFY(.dst = AT(IPV6_DST, 20), .src = AT(IPV6_SRC, 2), .width = 60));
}

SCENARIO(flow_modify_field, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD)
{
	open_flow_port(0);
	for (size_t i = 0; i < RTE_DIM(places); i++) {
		/* In-tree mlx5 has it in no root table, where not every firmware can copy. */
		if (places[i].group == 0 && (!is_pinion || self_addressed))
			continue;
		start_over_in(places[i]);
		set_each_field(places[i]);
		copy_and_add(places[i]);
	}
	port_close(&flow_port);
}

/* The fields that not every frame has, or that are in no header. */
SCENARIO(flow_modify_vlan_type_and_meta, NEEDS_MARKS, .tags = "flow")
{
	const struct rte_flow_attr at = INGRESS(1, 0);
	rte_be16_t id = RTE_BE16(0x777), type = RTE_BE16(0x88b5);
	uint32_t meta = 0x12345678;
	struct packet udp;

	CHECK_OK(rte_flow_dynf_metadata_register());
	forgive_heap_leaks();
	open_flow_port(0);
	udp = sample(UDP4);
	start_over_in(at);
	CHECK_CHANGE(at, PATTERN(ANY(ETH), ANY(VLAN)), with_tag(udp, RTE_ETHER_TYPE_VLAN, 0xa123),
		     with_tag(udp, RTE_ETHER_TYPE_VLAN, 0xa777),
		     MODIFY(.dst = AT(VLAN_ID, 0), .src = FROM(&id), .width = 12));
	CHECK_CHANGE(at, PATTERN_OF(UDP4), udp, with_bits(udp, 96, 16, 0x88b5),
		     MODIFY(.dst = AT(MAC_TYPE, 0), .src = FROM(&type), .width = 16));
	RULE(at, PATTERN_OF(UDP4),
	     ACTIONS(MODIFY(.dst = AT(META, 0), .src = FROM(&meta), .width = 32),
		     MODIFY(.dst = AT(META, 0), .src = AT(UDP_PORT_DST, 0), .width = 16), JUMP(2)));
	RULE(INGRESS(2, 0), PATTERN(MATCH(META, meta, data, 0x12340000 | 2000, UINT32_MAX)),
	     ACTIONS(QUEUE(HIT)));
	CHECK_EQUAL(round_trip(udp).packet.meta, 0x12340000 | 2000);
	port_close(&flow_port);
}

#define PUSH(tpid) ACTION(OF_PUSH_VLAN, of_push_vlan, RTE_BE16(tpid))
#define SET_VID(id) ACTION(OF_SET_VLAN_VID, of_set_vlan_vid, RTE_BE16(id))
#define SET_PCP(priority) ACTION(OF_SET_VLAN_PCP, of_set_vlan_pcp, priority)

SCENARIO(flow_vlan_actions, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	const struct rte_flow_item *tagged = PATTERN(ANY(ETH), ANY(VLAN), ANY(IPV4));
	const struct rte_flow_attr in = INGRESS(1, 0), out = EGRESS(1, 0);
	struct packet udp, one, two;

	open_flow_port(0);
	udp = sample(UDP4);
	one = with_tag(udp, RTE_ETHER_TYPE_VLAN, 0xa123);
	two = with_tag(one, RTE_ETHER_TYPE_QINQ, 0x2456);
	start_over_in(in);
	CHECK_CHANGE(in, tagged, one, udp, DO(OF_POP_VLAN));
	CHECK_CHANGE(in, tagged, one, with_tag(udp, RTE_ETHER_TYPE_VLAN, 0xa777), SET_VID(0x777));
	CHECK_CHANGE(in, tagged, one, changed(udp, BIT_OF(IP_AT + 8), 8, 63), DO(OF_POP_VLAN),
		     DO(DEC_TTL));
	if (is_pinion)
		CHECK_CHANGE(in, PATTERN(ANY(ETH), ANY(VLAN), ANY(VLAN)), two, udp, DO(OF_POP_VLAN),
			     DO(OF_POP_VLAN));
	start_over_in(out);
	CHECK_CHANGE(out, PATTERN_OF(UDP4), udp, one, PUSH(RTE_ETHER_TYPE_VLAN), SET_VID(0x123),
		     SET_PCP(5));
	CHECK_CHANGE(out, tagged, one, two, PUSH(RTE_ETHER_TYPE_QINQ), SET_VID(0x456), SET_PCP(1));
	/* A pushed tag starts as a copy of the one that the pattern names. */
	CHECK_CHANGE(out,
		     PATTERN(ANY(ETH),
			     MATCH(VLAN, vlan, hdr.vlan_tci, RTE_BE16(0xa123), RTE_BE16(0xefff))),
		     one, with_tag(one, RTE_ETHER_TYPE_QINQ, 0xa123), PUSH(RTE_ETHER_TYPE_QINQ));
	if (is_pinion)
		CHECK_CHANGE(out, PATTERN_OF(UDP4), udp, two, PUSH(RTE_ETHER_TYPE_VLAN),
			     SET_VID(0x123), SET_PCP(5), PUSH(RTE_ETHER_TYPE_QINQ), SET_VID(0x456),
			     SET_PCP(1));
	port_close(&flow_port);
}

static struct packet
wrapped(enum tunnel_kind kind, uint8_t version)
{
	const struct frame inner =
		WITH(WITH(frame_of(4, IPPROTO_TCP), traffic_class, 0x69), sequence, 0xfffffff0);

	return packet_of(frame_around(&(struct tunnel){kind, 0x1234, .bare = true, .inner = inner},
				      version));
}

#define RAW_DECAP(bytes) ACTION(RAW_DECAP, raw_decap, .size = (bytes), .data = (uint8_t[128]){0})
#define RAW_ENCAP(from, count) ACTION(RAW_ENCAP, raw_encap, .data = (from), .size = (count))

SCENARIO(flow_decap, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	open_flow_port(0);
	for (uint32_t group = 0; group <= 1; group++) {
		const struct rte_flow_item *vxlan =
			PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP), ANY(VXLAN), ANY(ETH), ANY(IPV4));
		const struct rte_flow_item *gre = PATTERN(ANY(ETH), ANY(IPV6), ANY(GRE));
		const struct rte_flow_attr at = INGRESS(group, 0);
		struct packet inner = sample(TCP4),
			      tagged = with_tag(inner, RTE_ETHER_TYPE_VLAN, 7);

		start_over_in(at);
		CHECK_CHANGE(at, vxlan, wrapped(TUNNEL_VXLAN, 4), inner, DO(VXLAN_DECAP));
		CHECK_CHANGE(at, PATTERN(ANY(ETH), ANY(IPV6), ANY(NVGRE)), wrapped(TUNNEL_NVGRE, 6),
			     inner, DO(NVGRE_DECAP));
		CHECK_CHANGE(at, vxlan, wrapped(TUNNEL_VXLAN, 4), inner, RAW_DECAP(50));
		CHECK_CHANGE(at, gre, wrapped(TUNNEL_GRE, 6), inner, RAW_DECAP(62),
			     RAW_ENCAP(inner.bytes, 14));
		CHECK_CHANGE(at, gre, wrapped(TUNNEL_GRE, 6), tagged, RAW_DECAP(62),
			     RAW_ENCAP(tagged.bytes, 18));
		/* A later action changes what was the inner header. */
		CHECK_CHANGE(at, vxlan, wrapped(TUNNEL_VXLAN, 4),
			     changed(inner, BIT_OF(IP_AT + 8), 8, 63), DO(VXLAN_DECAP),
			     DO(DEC_TTL));
	}
	port_close(&flow_port);
}

/*
 * The card chooses a UDP source port, an NVGRE flow id and an IPv4 id, and fills in the lengths and
 * the IPv4 checksum. The rest must be as given.
 */
#define CHECK_ENCAP(attr, wanted, ...) check_encap(__LINE__, attr, wanted, ACTIONS(__VA_ARGS__))
static void
check_encap(int line, struct rte_flow_attr attr, struct packet wanted,
	    const struct rte_flow_action *actions)
{
	struct rte_flow *flow = rule_at(__FILE__, line, attr, PATTERN_OF(TCP4), actions);
	const struct packet got = round_trip(sample(TCP4)).packet;
	const bool ipv4 = wanted.bytes[IP_AT] >> 4 == 4;
	const unsigned int l4 = L4_AT(ipv4 ? 4 : 6);
	struct rte_ipv4_hdr *ip = (void *)&wanted.bytes[IP_AT];

	if (wanted.bytes[IP_AT + (ipv4 ? 9 : 6)] == IPPROTO_UDP)
		memcpy(&wanted.bytes[l4], &got.bytes[l4], 2);
	else if (get_bits(&wanted, BIT_OF(l4 + 2), 16) == RTE_ETHER_TYPE_TEB)
		wanted.bytes[l4 + 7] = got.bytes[l4 + 7];
	if (ipv4) {
		memcpy(&ip->packet_id, &got.bytes[IP_AT + 4], 2);
		ip->hdr_checksum = 0;
		ip->hdr_checksum = rte_ipv4_cksum(ip);
	} else {
		put_bits(&wanted, BIT_OF(IP_AT) + 12, 20, get_bits(&got, BIT_OF(IP_AT) + 12, 20));
	}
	check_same(__FILE__, line, &got, &wanted);
	CHECK_SAME(round_trip(sample(UDP4)).packet, sample(UDP4));
	destroy(flow);
}

/* As an application would give them: without lengths, and with a checksum that cannot be right. */
static struct packet template(struct packet packet)
{
	const bool ipv4 = packet.bytes[IP_AT] >> 4 == 4;

	put_bits(&packet, BIT_OF(IP_AT + (ipv4 ? 2 : 4)), 16, 0);
	if (ipv4)
		put_bits(&packet, BIT_OF(IP_AT + 10), 16, 0);
	if (packet.bytes[IP_AT + (ipv4 ? 9 : 6)] == IPPROTO_UDP)
		put_bits(&packet, BIT_OF(L4_AT(ipv4 ? 4 : 6) + 4), 32, 0x1234);
	return packet;
}

#define HEADER(TYPE, packet, at)                                                                   \
	{                                                                                          \
		.type = RTE_FLOW_ITEM_TYPE_##TYPE, .spec = &(packet).bytes[at]                     \
	}

SCENARIO(flow_encap, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	open_flow_port(0);
	for (uint32_t group = 0; group <= 1; group++) {
		const struct rte_flow_attr at = EGRESS(group, 0);
		struct packet vxlan = template(wrapped(TUNNEL_VXLAN, 4)), sparse = vxlan;
		struct packet nvgre = template(wrapped(TUNNEL_NVGRE, 6));
		struct packet gre = template(wrapped(TUNNEL_GRE, 4)),
			      aged = wrapped(TUNNEL_VXLAN, 4);
		struct rte_flow_item vxlan_items[] = {
			HEADER(ETH, sparse, 0), HEADER(IPV4, sparse, IP_AT),
			HEADER(UDP, sparse, L4_AT(4)), HEADER(VXLAN, sparse, L4_AT(4) + 8),
			ANY(END)};
		struct rte_flow_item nvgre_items[] = {HEADER(ETH, nvgre, 0),
						      HEADER(IPV6, nvgre, IP_AT),
						      HEADER(NVGRE, nvgre, L4_AT(6)), ANY(END)};

		/* What is left zero gets its usual value. */
		put_bits(&sparse, 96, 24, 0);
		put_bits(&sparse, BIT_OF(IP_AT + 8), 16, 0);
		put_bits(&sparse, BIT_OF(L4_AT(4) + 2), 16, 0);
		sparse.bytes[L4_AT(4) + 8] = 0;
		start_over_in(at);
		CHECK_ENCAP(at, wrapped(TUNNEL_VXLAN, 4),
			    ACTION(VXLAN_ENCAP, vxlan_encap, vxlan_items));
		/* In-tree mlx5 leaves the key out of this header. */
		if (is_pinion)
			CHECK_ENCAP(at, wrapped(TUNNEL_NVGRE, 6),
				    ACTION(NVGRE_ENCAP, nvgre_encap, nvgre_items));
		CHECK_ENCAP(at, wrapped(TUNNEL_NVGRE, 6), RAW_ENCAP(nvgre.bytes, 62));
		CHECK_ENCAP(at, wrapped(TUNNEL_VXLAN, 4), RAW_ENCAP(vxlan.bytes, 50));
		CHECK_ENCAP(at, wrapped(TUNNEL_GRE, 4), RAW_DECAP(14), RAW_ENCAP(gre.bytes, 42));
		/* An earlier action changes what becomes the inner header. */
		aged.bytes[50 + IP_AT + 8]--;
		mend_checksums(&aged, 50 + IP_AT);
		CHECK_ENCAP(at, aged, DO(DEC_TTL), RAW_ENCAP(vxlan.bytes, 50));
	}
	port_close(&flow_port);
}
