/* SPDX-License-Identifier: BSD-3-Clause */

/* A rule that cannot be had is refused alike by validation and creation, with a reason. */

#include "round_trip.h"

#define check_refusal(...) check_refusal_at(__LINE__, __VA_ARGS__)
static void
check_refusal_at(int line, struct rte_flow_attr attr, const struct rte_flow_item *pattern,
		 const struct rte_flow_action *actions)
{
	struct rte_flow_error validating = {0}, creating = {0};
	int ret = rte_flow_validate(flow_port.id, &attr, pattern, actions, &validating);

	if (ret != -ENOTSUP && ret != -EINVAL)
		fail_at(__FILE__, line, "validation gives %d", ret);
	if (rte_flow_create(flow_port.id, &attr, pattern, actions, &creating) != NULL ||
	    rte_errno != -ret)
		fail_at(__FILE__, line, "creation does not fail as validation does");
	if (validating.type == RTE_FLOW_ERROR_TYPE_NONE || validating.message == NULL ||
	    creating.message == NULL || strcmp(validating.message, creating.message) != 0)
		fail_at(__FILE__, line, "no reason is given");
	printf("refused: %s\n", validating.message);
}

static const struct rte_flow_attr ingress = {.ingress = 1};
#define REFUSE_PATTERN(...) check_refusal(ingress, PATTERN(__VA_ARGS__), ACTIONS(QUEUE(1)))
#define REFUSE_ACTIONS(...) check_refusal(ingress, TO_UDP_PORT(53), ACTIONS(__VA_ARGS__))
#define REFUSE_ATTRIBUTES(...)                                                                     \
	check_refusal((struct rte_flow_attr){__VA_ARGS__}, TO_UDP_PORT(53), ACTIONS(QUEUE(1)))

/* Rules that make no sense for any driver of these cards. */
SCENARIO(flow_mistakes, .needs = "flow-rules", .tags = "flow mlx5")
{
	static const uint16_t missing[] = {0, QUEUES};

	open_flow_port(0);
	REFUSE_ATTRIBUTES(0);
	REFUSE_ATTRIBUTES(.egress = 1);
	REFUSE_ATTRIBUTES(.ingress = 1, .priority = 1000);
	REFUSE_PATTERN(ANY(ETH), ANY(IPV4), ANY(ETH));
	REFUSE_PATTERN(ANY(ETH), ANY(IPV4), ANY(VLAN));
	REFUSE_PATTERN(ANY(ETH), ANY(IPV4), ANY(TCP), ANY(UDP));
	REFUSE_PATTERN(ANY(ETH), MATCH(IPV4, ipv4, hdr.next_proto_id, IPPROTO_TCP, UINT8_MAX),
		       ANY(UDP));
	REFUSE_PATTERN(MATCH(ETH, eth, hdr.ether_type, RTE_BE16(RTE_ETHER_TYPE_ARP), UINT16_MAX),
		       ANY(IPV4));
	REFUSE_PATTERN(ANY(ETH), MATCH(IPV4, ipv4, hdr.packet_id, 1, UINT16_MAX));
	REFUSE_PATTERN(ANY(ETH), ANY(IPV4), MATCH(TCP, tcp, hdr.rx_win, 1, UINT16_MAX));
	REFUSE_PATTERN(ANY(ETH), ANY(IPV4), MATCH(UDP, udp, hdr.dgram_len, 1, UINT16_MAX));
	/* A range. */
	REFUSE_PATTERN(ANY(ETH), ANY(IPV4),
		       {RTE_FLOW_ITEM_TYPE_UDP, &(struct rte_flow_item_udp){.hdr.dst_port = 0x100},
			&(struct rte_flow_item_udp){.hdr.dst_port = 0x500}, NULL});
	REFUSE_ACTIONS(DO(VOID));
	REFUSE_ACTIONS(QUEUE(QUEUES));
	REFUSE_ACTIONS(QUEUE(1), QUEUE(2));
	REFUSE_ACTIONS(QUEUE(1), DO(DROP));
	REFUSE_ACTIONS(MARK(1), MARK(2), QUEUE(1));
	REFUSE_ACTIONS(MARK(1u << 24), QUEUE(1));
	REFUSE_ACTIONS(RSS(RTE_ETH_RSS_IP, missing, 2));
	REFUSE_ACTIONS(RSS(RTE_ETH_RSS_GTPU, all_queues, 2));
	REFUSE_ACTIONS(ACTION(RSS, rss, .key = rss_key, .key_len = 20, .queue = all_queues,
			      .queue_num = 2));
	REFUSE_ACTIONS(ACTION(RSS, rss, .func = RTE_ETH_HASH_FUNCTION_SIMPLE_XOR,
			      .queue = all_queues, .queue_num = 2));
	CHECK_MISS(udp_to(53));
	port_close(&flow_port);
}

/* Prints the name unless the rule is refused for want of it. A test compares with the matrix. */
static void
report(enum rte_flow_conv_op name_of, uintptr_t type, const struct rte_flow_item *pattern,
       const struct rte_flow_action *actions)
{
	struct rte_flow_error error = {0};
	const char *name;

	if (rte_flow_validate(flow_port.id, &ingress, pattern, actions, &error) != 0 &&
	    (strstr(error.message, ": it is not supported") ||
	     strstr(error.message, "datapath=verbs"))) {
		check_refusal(ingress, pattern, actions);
		return;
	}
	CHECK(rte_flow_conv(name_of, &name, sizeof(name), (void *)type, NULL) > 0);
	printf("takes %s: %s\n", name_of == RTE_FLOW_CONV_OP_ITEM_NAME_PTR ? "item" : "action",
	       name);
}

/* Every item and action that there is. */
SCENARIO(flow_refusals, .needs = "flow-rules", .tags = "flow")
{
	static const uint64_t zeros[64];

	open_flow_port(0);
	REFUSE_ATTRIBUTES(.transfer = 1);
	REFUSE_ATTRIBUTES(.ingress = 1, .egress = 1);
	REFUSE_ACTIONS(DO(QUEUE));
	REFUSE_ACTIONS(DO(RSS));
	REFUSE_ACTIONS(DO(MARK), QUEUE(1));
	for (uintptr_t type = RTE_FLOW_ITEM_TYPE_INVERT; type < 128; type++)
		report(RTE_FLOW_CONV_OP_ITEM_NAME_PTR, type, PATTERN({.type = type, .spec = zeros}),
		       ACTIONS(QUEUE(1)));
	for (uintptr_t type = RTE_FLOW_ACTION_TYPE_PASSTHRU; type < 128; type++)
		if (type != RTE_FLOW_ACTION_TYPE_INDIRECT)
			report(RTE_FLOW_CONV_OP_ACTION_NAME_PTR, type, TO_UDP_PORT(53),
			       ACTIONS({type, zeros}, QUEUE(1)));
	CHECK_MISS(udp_to(53));
	port_close(&flow_port);
}

#define OVER_UDP(...) PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP), __VA_ARGS__)
#define ICMP_TYPE PATTERN(ANY(IPV4), MATCH(ICMP, icmp, hdr.icmp_type, 8, UINT8_MAX))
#define HAS_MARK PATTERN(MATCH(MARK, mark, id, 1, 1))
#define PUSH ACTION(OF_PUSH_VLAN, of_push_vlan, RTE_BE16(RTE_ETHER_TYPE_VLAN))
#define SET_TAG(number) ACTION(SET_TAG, set_tag, .index = (number), .mask = UINT32_MAX)
#define MODIFY(id, ...)                                                                            \
	ACTION(MODIFY_FIELD, modify_field, .src.field = RTE_FLOW_FIELD_VALUE,                      \
	       .dst.field = RTE_FLOW_FIELD_##id, __VA_ARGS__)
#define BAD_PATTERN(error, words, pattern)                                                         \
	REFUSED(error, words, INGRESS(1, 0), pattern, ACTIONS(QUEUE(1)))
#define BAD_ACTIONS(error, words, attr, ...)                                                       \
	REFUSED(error, words, attr, OVER_UDP(ANY(VXLAN)), ACTIONS(__VA_ARGS__))

static void
check_reasons_of_patterns(void)
{
	const struct rte_flow_item broadcast =
		MATCH(ETH, eth, hdr.dst_addr.addr_bytes, "\377\377\377\377\377\377",
		      "\377\377\377\377\377\377");

	BAD_PATTERN(ENOTSUP, "item sctp: it is not supported", PATTERN(ANY(IPV4), ANY(SCTP)));
	BAD_PATTERN(EINVAL, "item ipv4: the field version contradicts",
		    PATTERN(MATCH(IPV4, ipv4, hdr.version_ihl, 0x65, 0xff)));
	BAD_PATTERN(ENOTSUP, "item ipv4: the field packet_id cannot be matched",
		    PATTERN(MATCH(IPV4, ipv4, hdr.packet_id, 1, 1)));
	BAD_PATTERN(ENOTSUP, "item ipv4: the card tells only whether",
		    PATTERN(MATCH(IPV4, ipv4, hdr.fragment_offset, 0, RTE_BE16(0x1fff))));
	BAD_PATTERN(ENOTSUP, "item ipv6: of the extension headers",
		    PATTERN(MATCH(IPV6, ipv6, has_hop_ext, 1, 1)));
	BAD_PATTERN(ENOTSUP, "item vlan: the card sees two tags",
		    PATTERN(ANY(VLAN), ANY(VLAN), ANY(VLAN)));
	BAD_PATTERN(EINVAL, "item vlan: it contradicts",
		    PATTERN(MATCH(ETH, eth, has_vlan, 0, 1), ANY(VLAN)));
	BAD_PATTERN(EINVAL, "item ipv6: it contradicts",
		    PATTERN(ANY(IPV4),
			    MATCH(GRE, gre, protocol, RTE_BE16(RTE_ETHER_TYPE_IPV4), UINT16_MAX),
			    ANY(IPV6)));
	BAD_PATTERN(ENOTSUP, "item vxlan: it cannot follow", PATTERN(ANY(IPV4), ANY(VXLAN)));
	BAD_PATTERN(ENOTSUP, "item gre: the card looks into one tunnel",
		    OVER_UDP(ANY(VXLAN), ANY(IPV4), ANY(GRE)));
	BAD_PATTERN(
		ENOTSUP, "item icmp: the field icmp_type cannot be matched inside a tunnel",
		OVER_UDP(ANY(VXLAN), ANY(IPV4), MATCH(ICMP, icmp, hdr.icmp_type, 8, UINT8_MAX)));
	BAD_PATTERN(ENOTSUP, "item esp: the field spi can be matched only in group 0",
		    PATTERN(ANY(IPV4), MATCH(ESP, esp, hdr.spi, 1, 1)));
	REFUSED(ENOTSUP, "item mark: no rule can have set it", INGRESS(0, 0), HAS_MARK,
		ACTIONS(QUEUE(1)));
	REFUSED(ENOTSUP, "multicast destination", INGRESS(0, 0), PATTERN(broadcast),
		ACTIONS(DO(COUNT), QUEUE(1)));
	/* What the last refusal advises. */
	start_over_in(INGRESS(1, 0));
	RULE(INGRESS(1, 0), PATTERN(broadcast), ACTIONS(DO(COUNT), QUEUE(HIT)));
	CHECK_EQUAL(QUEUE_OF(with_bits(packet_of(udp_to(1)), 0, 48, UINT64_MAX)), HIT);
	flush();
}

static void
check_reasons_of_actions(void)
{
	const struct rte_flow_attr in = INGRESS(1, 0), out = EGRESS(1, 0);
	struct packet header = packet_of(udp_to(RTE_VXLAN_DEFAULT_PORT));
	const struct rte_flow_action encap =
		ACTION(RAW_ENCAP, raw_encap, .data = header.bytes, .size = 50);
	struct rte_flow_action many[40] = {QUEUE(1)};

	BAD_ACTIONS(ENOTSUP, "action meter: it is not supported", in, DO(METER), QUEUE(1));
	BAD_ACTIONS(EINVAL, "needs a queue, rss, drop or jump", in, DO(COUNT));
	BAD_ACTIONS(ENOTSUP, "action queue: it is only for ingress", out, QUEUE(1));
	BAD_ACTIONS(EINVAL, "action jump: its group must be above", in, JUMP(1));
	BAD_ACTIONS(EINVAL, "action jump: its group must be above", in, JUMP(65536));
	BAD_ACTIONS(EINVAL, "action age: its timeout", in, ACTION(AGE, age, 0), QUEUE(1));
	BAD_ACTIONS(ENOTSUP, "action count: a rule has one counter", in, DO(COUNT), DO(COUNT),
		    QUEUE(1));
	BAD_ACTIONS(EINVAL, "action set_tag: the tag's index must be 0 to 3", in, SET_TAG(4),
		    QUEUE(1));
	BAD_ACTIONS(ENOTSUP, "action of_push_vlan: on ingress it needs a ConnectX-6 Dx", in, PUSH,
		    QUEUE(1));
	BAD_ACTIONS(ENOTSUP, "action of_pop_vlan: on egress it needs a ConnectX-6 Dx", out,
		    DO(OF_POP_VLAN));
	BAD_ACTIONS(ENOTSUP, "action of_push_vlan: group 0 has no VLAN actions", EGRESS(0, 0),
		    PUSH);
	BAD_ACTIONS(EINVAL, "action of_pop_vlan: the pattern needs a vlan item", in,
		    DO(OF_POP_VLAN), QUEUE(1));
	BAD_ACTIONS(ENOTSUP, "action of_set_vlan_pcp: the card sets it only", out,
		    ACTION(OF_SET_VLAN_PCP, of_set_vlan_pcp, 1));
	BAD_ACTIONS(ENOTSUP, "action raw_encap: on ingress it can only", in, encap, QUEUE(1));
	BAD_ACTIONS(EINVAL, "action raw_encap: its data must be whole headers", out,
		    ACTION(RAW_ENCAP, raw_encap, .data = header.bytes, .size = 38));
	BAD_ACTIONS(EINVAL, "action vxlan_encap: its definition must be", out,
		    ACTION(VXLAN_ENCAP, vxlan_encap, (struct rte_flow_item[]){ANY(ETH), ANY(END)}));
	BAD_ACTIONS(ENOTSUP, "action vxlan_decap: it is only for ingress", out, DO(VXLAN_DECAP));
	BAD_ACTIONS(ENOTSUP, "action vxlan_decap: it comes too late", in, DO(DEC_TTL),
		    DO(VXLAN_DECAP), QUEUE(1));
	BAD_ACTIONS(ENOTSUP,
		    "action dec_ttl: the card cannot change a header that the rule itself adds",
		    out, encap, DO(DEC_TTL));
	BAD_ACTIONS(EINVAL, "action dec_ttl: the field ipv4_ttl needs an inner ipv4 item", in,
		    DO(VXLAN_DECAP), DO(DEC_TTL), QUEUE(1));
	BAD_ACTIONS(EINVAL, "action modify_field: the field ipv6_src needs its ipv6 item", out,
		    MODIFY(IPV6_SRC, .width = 8));
	BAD_ACTIONS(EINVAL, "within the 8 bits of its destination", out,
		    MODIFY(IPV4_TTL, .width = 9));
	BAD_ACTIONS(ENOTSUP, "its destination must be a field of", out,
		    MODIFY(VXLAN_VNI, .width = 8));
	BAD_ACTIONS(ENOTSUP, "the card adds only to", out,
		    MODIFY(IPV4_SRC, .width = 32, .operation = RTE_FLOW_MODIFY_ADD));
	BAD_ACTIONS(EINVAL, "action rss: level 2 needs a tunnel", in, DO(VXLAN_DECAP),
		    ACTION(RSS, rss, .level = 2));
	for (size_t i = 1; i <= 33; i++)
		many[i] = (struct rte_flow_action)DO(DEC_TTL);
	REFUSED(E2BIG, "action dec_ttl: a rule can change at most 32", in, OVER_UDP(ANY(VXLAN)),
		many);
}

SCENARIO(flow_reasons, NEEDS_MARKS, .tags = "flow")
{
	open_flow_port(0);
	check_reasons_of_patterns();
	check_reasons_of_actions();
	RULE(INGRESS(1, 0), TO_UDP_PORT(53), ACTIONS(QUEUE(1)));
	REFUSED(EEXIST, "allow_duplicate_pattern", INGRESS(1, 0), TO_UDP_PORT(53),
		ACTIONS(QUEUE(2)));
	RULE(INGRESS(1, 0), OVER_UDP(ANY(VXLAN)), ACTIONS(DO(VXLAN_DECAP), QUEUE(1)));
	BAD_ACTIONS(EEXIST, "allow_duplicate_pattern", INGRESS(1, 0), DO(DROP));
	CHECK_MISS(udp_to(53));
	port_close(&flow_port);
}

static void
open_without(uint64_t features)
{
	sim->withhold(0, features);
	open_flow_port(0);
}

/* The rules that need nothing of it must go on working. */
static void
close_after_a_plain_rule(void)
{
	RULE(INGRESS(0, 0), PATTERN(ANY(IPV4), ANY(ICMP)), ACTIONS(QUEUE(HIT)));
	CHECK_HIT(frame_of(4, IPPROTO_ICMP));
	CHECK_MISS(udp_to(53));
	port_close(&flow_port);
}

SCENARIO(flow_on_lesser_cards, NEEDS_MARKS, .tags = "once")
{
	const struct rte_flow_attr root = INGRESS(0, 0);

	open_without(SIM_FEATURE_MPLS | SIM_FEATURE_ICMP | SIM_FEATURE_GTP | SIM_FEATURE_GENEVE |
		     SIM_FEATURE_VXLAN_GPE);
	BAD_PATTERN(ENOTSUP,
		    "item mpls: the firmware does not parse this header. Set "
		    "FLEX_PARSER_PROFILE_ENABLE to 1",
		    OVER_UDP(ANY(MPLS)));
	BAD_PATTERN(ENOTSUP, "FLEX_PARSER_PROFILE_ENABLE to 1",
		    PATTERN(ANY(IPV4), ANY(GRE), ANY(MPLS)));
	BAD_PATTERN(ENOTSUP, "FLEX_PARSER_PROFILE_ENABLE to 2", ICMP_TYPE);
	BAD_PATTERN(ENOTSUP, "FLEX_PARSER_PROFILE_ENABLE to 3", OVER_UDP(ANY(GTP)));
	BAD_PATTERN(ENOTSUP, "FLEX_PARSER_PROFILE_ENABLE to 0 or 1", OVER_UDP(ANY(GENEVE)));
	BAD_PATTERN(ENOTSUP, "FLEX_PARSER_PROFILE_ENABLE to 0 or 2", OVER_UDP(ANY(VXLAN_GPE)));
	close_after_a_plain_rule();

	open_without(SIM_FEATURE_C_REGISTERS);
	BAD_PATTERN(ENOTSUP, "item mark: the firmware does not let rules use", HAS_MARK);
	BAD_ACTIONS(ENOTSUP, "action set_tag: the firmware does not let rules use", root,
		    SET_TAG(0), QUEUE(1));
	RULE(INGRESS(1, 0), EVERYTHING, ACTIONS(QUEUE(1)));
	RULE(root, TO_UDP_PORT(7), ACTIONS(MARK(5), JUMP(1)));
	CHECK_EQUAL(round_trip(packet_of(udp_to(7))).mark, 5);
	close_after_a_plain_rule();

	open_without(SIM_FEATURE_SYS_RAWIO);
	BAD_ACTIONS(EPERM, "CAP_SYS_RAWIO", root, JUMP(1));
	close_after_a_plain_rule();

	open_without(SIM_FEATURE_SOFTWARE_STEERING);
	BAD_PATTERN(EOPNOTSUPP, "need software steering", EVERYTHING);
	BAD_ACTIONS(EOPNOTSUPP, "need software steering", root, JUMP(1));
	RULE(root, TO_UDP_PORT(7), ACTIONS(DO(COUNT), DO(DEC_TTL), QUEUE(HIT)));
	CHECK_EQUAL(round_trip(packet_of(udp_to(7))).packet.bytes[IP_AT + 8], 63);
	close_after_a_plain_rule();

	open_without(SIM_FEATURE_DEVX);
	BAD_PATTERN(ENOTSUP, "attribute group: above 0 it needs DevX", EVERYTHING);
	BAD_ACTIONS(ENOTSUP, "attribute egress: it needs DevX", EGRESS(0, 0), DO(DROP));
	BAD_ACTIONS(ENOTSUP, "action count: it needs DevX", root, DO(COUNT), QUEUE(1));
	BAD_ACTIONS(ENOTSUP, "action dec_ttl: it needs DevX", root, DO(DEC_TTL), QUEUE(1));
	REFUSED(ENOTSUP, "item icmp: it needs DevX", root, ICMP_TYPE, ACTIONS(QUEUE(1)));
	close_after_a_plain_rule();
}

/* A stopped port puts no rule onto the card, which keeps this quick. */
SCENARIO(flow_large_limits, NEEDS_GROUPS, .tags = "once", .slow = true)
{
	const uint32_t rules = 1u << 21, matchers = 4096;
	struct rte_flow_error error;
	uint32_t count = 0;

	open_flow_port(0);
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	REFUSED(ENOTSUP, "attribute group", INGRESS(65536, 0), EVERYTHING, ACTIONS(QUEUE(1)));
	REFUSED(ENOTSUP, "attribute priority", INGRESS(1, 21845), EVERYTHING, ACTIONS(QUEUE(1)));
	for (; count < matchers; count++)
		RULE(INGRESS(65535, 21844 - count), EVERYTHING, ACTIONS(QUEUE(1)));
	REFUSED(ENOSPC, "at most 4096", INGRESS(65535, 0), EVERYTHING, ACTIONS(QUEUE(1)));
	for (; count < rules; count++)
		CHECK(rte_flow_create(flow_port.id, &INGRESS(1, 0),
				      PATTERN(MATCH(IPV4, ipv4, hdr.dst_addr,
						    rte_cpu_to_be_32(count), UINT32_MAX)),
				      ACTIONS(QUEUE(1)), &error) != NULL);
	REFUSED(ENOSPC, "at most 2097152 rules", INGRESS(1, 0), EVERYTHING, ACTIONS(QUEUE(1)));
	port_close(&flow_port);
}

SCENARIO(flow_limits, .needs = "flow-rules", .tags = "flow")
{
	const struct rte_flow_attr last = {.ingress = 1, .priority = 3};
	struct rte_flow_error error = {0};
	struct rte_flow *flow;

	open_flow_port(0);
	REFUSE_ATTRIBUTES(.ingress = 1, .priority = 4);
	REFUSE_ACTIONS(MARK(LARGEST_MARK + 1), QUEUE(1));
	/* The last priority still comes before the port's own filters, and outlasts a stop. */
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	flow = add_rule(last.priority, PATTERN(ANY(ETH)), ACTIONS(QUEUE(2)));
	CHECK_OK(rte_eth_dev_start(flow_port.id));
	CHECK(port_info(&flow_port).dev_capa & RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP);
	CHECK_HIT(udp_to(53));

	/* The card would deliver a copy for each of two such rules. */
	CHECK(rte_flow_create(flow_port.id, &last, PATTERN(ANY(ETH)), ACTIONS(QUEUE(3)), &error) ==
	      NULL);
	CHECK(rte_errno == EEXIST && error.message != NULL);
	CHECK_HIT(udp_to(53));
	destroy(flow);
	add_rule(last.priority, PATTERN(ANY(ETH)), ACTIONS(QUEUE(3)));
	CHECK_EQUAL(queue_of(&flow_port, udp_to(53)), 3);
	port_close(&flow_port);
}
