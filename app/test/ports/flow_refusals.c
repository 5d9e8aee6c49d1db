/* SPDX-License-Identifier: BSD-3-Clause */

/* A rule that cannot be had is refused alike by validation and creation, with a reason. */

#include "rules.h"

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
