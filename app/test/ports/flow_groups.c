/* SPDX-License-Identifier: BSD-3-Clause */

/* Groups, duplicates and egress, and what travels with a frame from group to group. */

#include "round_trip.h"

#define MARK_FLAGS (RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID)
#define TO_ADDRESS(number)                                                                         \
	PATTERN(ANY(ETH), MATCH(IPV4, ipv4, hdr.dst_addr, rte_cpu_to_be_32(number), UINT32_MAX))

static struct packet
to_port(uint16_t port)
{
	return packet_of(udp_to(port));
}

static struct packet
to_address(uint32_t number)
{
	return with_bits(to_port(1), (IP_AT + 16) * 8, 32, number);
}

SCENARIO(flow_jump, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	struct rte_flow *first, *entrance;

	open_flow_port(0);
	/* A group gets no frame until a rule jumps there, and drops what none of its rules takes.
	 */
	RULE(INGRESS(7, 1000), PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP)), ACTIONS(QUEUE(1)));
	CHECK_EQUAL(QUEUE_OF(to_port(53)), 0);
	entrance = RULE(INGRESS(0, 0), PATTERN(ANY(ETH), ANY(IPV4)), ACTIONS(JUMP(7)));
	CHECK_EQUAL(QUEUE_OF(to_port(53)), 1);
	CHECK_EQUAL(QUEUE_OF(packet_of(frame_of(4, IPPROTO_TCP))), LOST);
	CHECK_EQUAL(QUEUE_OF(packet_of(frame_of(6, IPPROTO_UDP))), 0);

	/* A lower number wins, whichever rule is older or says more. */
	RULE(INGRESS(7, 2000), TO_UDP_PORT(53), ACTIONS(QUEUE(3)));
	first = RULE(INGRESS(7, 999), EVERYTHING, ACTIONS(JUMP(300)));
	CHECK_EQUAL(QUEUE_OF(to_port(53)), LOST);
	RULE(INGRESS(300, 0), TO_UDP_PORT(53), ACTIONS(QUEUE(HIT)));
	RULE(INGRESS(300, 0), TO_UDP_PORT(54), ACTIONS(DO(DROP)));
	RULE(INGRESS(300, 1), EVERYTHING, ACTIONS(QUEUE(3)));
	CHECK_EQUAL(QUEUE_OF(to_port(53)), HIT);
	CHECK_EQUAL(QUEUE_OF(to_port(54)), LOST);
	CHECK_EQUAL(QUEUE_OF(to_port(55)), 3);
	destroy(first);
	CHECK_EQUAL(QUEUE_OF(to_port(53)), 1);
	destroy(entrance);
	CHECK_EQUAL(QUEUE_OF(to_port(53)), 0);
	port_close(&flow_port);
}

SCENARIO(flow_egress, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	open_flow_port(0);
	for (uint32_t group = 0; group <= 1; group++) {
		struct rte_flow *flow;

		start_over_in(EGRESS(group, 0));
		flow = RULE(EGRESS(group, 1), TO_UDP_PORT(53), ACTIONS(DO(DROP)));
		CHECK_EQUAL(QUEUE_OF(to_port(53)), LOST);
		/* Here a miss is sent, in any group. */
		CHECK_EQUAL(QUEUE_OF(to_port(54)), 0);
		if (!self_addressed)
			CHECK_MISS(udp_to(53));
		destroy(flow);
		CHECK_EQUAL(QUEUE_OF(to_port(53)), 0);
	}
	port_close(&flow_port);
}

SCENARIO(flow_duplicates, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD,
	 .devargs = "allow_duplicate_pattern=1")
{
	open_flow_port(0);
	/* In-tree mlx5 has none in group 0. */
	for (uint32_t group = !is_pinion; group <= 1; group++) {
		struct rte_flow *flows[4];

		start_over_in(INGRESS(group, 0));
		for (uint16_t i = 0; i < 3; i++)
			flows[i] = RULE(INGRESS(group, 0), TO_UDP_PORT(53), ACTIONS(QUEUE(1 + i)));
		flows[3] = RULE(INGRESS(group, 0), TO_UDP_PORT(53), ACTIONS(DO(DROP)));
		/* The oldest is in effect, and the frame comes once. */
		CHECK_EQUAL(QUEUE_OF(to_port(53)), 1);
		destroy(flows[1]);
		CHECK_EQUAL(QUEUE_OF(to_port(53)), 1);
		destroy(flows[0]);
		if (is_pinion)
			port_restart(&flow_port);
		wait_for_plug(&flow_port);
		CHECK_EQUAL(QUEUE_OF(to_port(53)), 3);
		destroy(flows[2]);
		CHECK_EQUAL(QUEUE_OF(to_port(53)), LOST);
		destroy(flows[3]);
		CHECK_EQUAL(QUEUE_OF(to_port(53)), 0);
	}
	/* Their order must outlast the growth of the driver's index, up to the limit. */
	if (is_pinion) {
		struct rte_flow *flows[256];

		for (size_t i = 0; i < RTE_DIM(flows); i++)
			flows[i] = RULE(INGRESS(1, 0), TO_UDP_PORT(53), ACTIONS(QUEUE(1 + i % 3)));
		REFUSED(ENOSPC, "at most 256", INGRESS(1, 0), TO_UDP_PORT(53), ACTIONS(QUEUE(1)));
		for (size_t i = 0; i < RTE_DIM(flows); i++) {
			CHECK_EQUAL(QUEUE_OF(to_port(53)), 1 + i % 3);
			destroy(flows[i]);
		}
	}
	port_close(&flow_port);
}

/* A rule with RSS has a match for each kind of traffic, and only the widest has an elder. */
SCENARIO(flow_duplicates_with_rss, NEEDS_GROUPS, .tags = "flow",
	 .devargs = "allow_duplicate_pattern=1")
{
	const struct packet tcp = packet_of(frame_of(4, IPPROTO_TCP));

	open_flow_port(0);
	for (uint32_t group = 0; group <= 1; group++) {
		const struct rte_flow_attr at = INGRESS(group, 0);
		struct rte_flow *oldest, *second, *third;

		start_over_in(at);
		oldest = RULE(at, EVERYTHING, ACTIONS(QUEUE(1)));
		second = RULE(at, EVERYTHING,
			      ACTIONS(RSS(RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP, &all_queues[2], 1)));
		third = RULE(at, EVERYTHING, ACTIONS(RSS(RTE_ETH_RSS_IP, &all_queues[3], 1)));
		CHECK(QUEUE_OF(to_port(1)) == 1 && QUEUE_OF(tcp) == 1);
		port_restart(&flow_port);
		CHECK(QUEUE_OF(to_port(1)) == 1 && QUEUE_OF(tcp) == 1);
		destroy(oldest);
		CHECK(QUEUE_OF(to_port(1)) == 2 && QUEUE_OF(tcp) == 2);
		CHECK_EQUAL(QUEUE_OF(packet_of(frame_of(4, IPPROTO_IGMP))), 2);

		/* This one waits for a match of the third, which is not on the card itself. */
		RULE(at, PATTERN(ANY(IPV4)), ACTIONS(DO(DROP)));
		destroy(third);
		destroy(second);
		CHECK_EQUAL(QUEUE_OF(tcp), LOST);
	}
	port_close(&flow_port);
}

#define SET_TAG(number, value, bits)                                                               \
	ACTION(SET_TAG, set_tag, .index = (number), .data = (value), .mask = (bits))
#define SET_META(value, bits) ACTION(SET_META, set_meta, .data = (value), .mask = (bits))
#define HAS_TAG(number, value, bits)                                                               \
	{                                                                                          \
		RTE_FLOW_ITEM_TYPE_TAG,                                                            \
			&(struct rte_flow_item_tag){.index = (number), .data = (value)}, NULL,     \
			&(bits)                                                                    \
	}

/* In-tree mlx5 looks at a mask's padding too, which is zero only in static storage. */
static const struct rte_flow_item_tag whole_tag = {UINT32_MAX, UINT8_MAX},
				      top_of_tag = {0xff000000, UINT8_MAX};

SCENARIO(flow_tags, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD)
{
	open_flow_port(0);
	for (uint8_t index = 0, tags = is_pinion ? 4 : 3; index < tags; index++) {
		const uint8_t other = index == 0;

		start_over_in(INGRESS(1, 0));
		RULE(INGRESS(1, 0), TO_UDP_PORT(1),
		     ACTIONS(SET_TAG(index, 0x89abcdef, UINT32_MAX), JUMP(2)));
		RULE(INGRESS(1, 0), TO_UDP_PORT(2),
		     ACTIONS(SET_TAG(index, 0x89abcdee, UINT32_MAX), JUMP(2)));
		RULE(INGRESS(1, 0), TO_UDP_PORT(3),
		     ACTIONS(SET_TAG(other, 0x89abcdef, UINT32_MAX), JUMP(2)));
		/* A mask leaves the other bits as they are. */
		RULE(INGRESS(1, 0), TO_UDP_PORT(4),
		     ACTIONS(SET_TAG(index, 0x89ab00ef, UINT32_MAX),
			     SET_TAG(index, 0x1111cd11, 0xff00), JUMP(2)));
		RULE(INGRESS(2, 0), PATTERN(HAS_TAG(index, 0x89abcdef, whole_tag)),
		     ACTIONS(QUEUE(HIT)));
		RULE(INGRESS(2, 1), PATTERN(HAS_TAG(index, 0x89000000, top_of_tag)),
		     ACTIONS(QUEUE(3)));
		RULE(INGRESS(2, 2), EVERYTHING, ACTIONS(QUEUE(1)));
		CHECK_EQUAL(QUEUE_OF(to_port(1)), HIT);
		CHECK_EQUAL(QUEUE_OF(to_port(2)), 3);
		CHECK_EQUAL(QUEUE_OF(to_port(3)), 1);
		CHECK_EQUAL(QUEUE_OF(to_port(4)), HIT);
	}
	port_close(&flow_port);
}

static void
check_marked(uint16_t port, int queue, uint64_t flags, uint32_t mark)
{
	const struct outcome outcome = round_trip(to_port(port));

	CHECK_EQUAL(outcome.queue, queue);
	CHECK_EQUAL(outcome.flags & MARK_FLAGS, flags);
	CHECK(flags != MARK_FLAGS || outcome.mark == mark);
}

SCENARIO(flow_marks_across_groups, NEEDS_MARKS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	open_flow_port(0);
	RULE(INGRESS(0, 0), TO_UDP_PORT(1), ACTIONS(MARK(0x123456), JUMP(1)));
	RULE(INGRESS(0, 0), TO_UDP_PORT(2), ACTIONS(MARK(0x123457), JUMP(1)));
	RULE(INGRESS(0, 1), EVERYTHING, ACTIONS(JUMP(1)));
	RULE(INGRESS(1, 1), TO_UDP_PORT(3), ACTIONS(DO(FLAG), QUEUE(3)));
	RULE(INGRESS(1, 1), TO_UDP_PORT(4), ACTIONS(MARK(9), QUEUE(3)));
	RULE(INGRESS(1, 9), EVERYTHING, ACTIONS(QUEUE(1)));
	check_marked(1, 1, MARK_FLAGS, 0x123456);
	check_marked(2, 1, MARK_FLAGS, 0x123457);
	check_marked(3, 3, RTE_MBUF_F_RX_FDIR, 0);
	check_marked(4, 3, MARK_FLAGS, 9);
	check_marked(5, 1, 0, 0);
	/* In-tree mlx5 has the item only in switchdev mode. */
	if (is_pinion) {
		RULE(INGRESS(1, 0), PATTERN(MATCH(MARK, mark, id, 0x123456, 0xffffff)),
		     ACTIONS(QUEUE(HIT)));
		check_marked(1, HIT, MARK_FLAGS, 0x123456);
		check_marked(2, 1, MARK_FLAGS, 0x123457);
		/* The mark 0 is not the same as none. */
		RULE(INGRESS(0, 0), TO_UDP_PORT(6), ACTIONS(MARK(0), JUMP(1)));
		RULE(INGRESS(1, 0), PATTERN(MATCH(MARK, mark, id, 0, 0xffffff)),
		     ACTIONS(QUEUE(HIT)));
		check_marked(6, HIT, MARK_FLAGS, 0);
		check_marked(5, 1, 0, 0);
	}
	port_close(&flow_port);
}

static void
check_meta(uint16_t port, int queue, uint32_t meta)
{
	const struct outcome outcome = round_trip(to_port(port));

	CHECK_EQUAL(outcome.queue, queue);
	CHECK_EQUAL(outcome.packet.has_meta, meta != 0);
	CHECK_EQUAL(outcome.packet.meta, meta);
}

static struct packet
with_meta(struct packet packet, uint32_t meta)
{
	packet.has_meta = true;
	packet.meta = meta;
	return packet;
}

SCENARIO(flow_meta, NEEDS_MARKS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	const struct rte_flow_item *wanted =
		PATTERN(MATCH(META, meta, data, 0x89abcdef, UINT32_MAX));

	CHECK_OK(rte_flow_dynf_metadata_register());
	/* DPDK never takes a field's registration back. */
	forgive_heap_leaks();
	open_flow_port(0);
	RULE(INGRESS(0, 0), TO_UDP_PORT(1), ACTIONS(SET_META(0x01020304, UINT32_MAX), QUEUE(3)));
	RULE(INGRESS(0, 0), TO_UDP_PORT(2), ACTIONS(SET_META(0x89abcdef, UINT32_MAX), JUMP(1)));
	RULE(INGRESS(0, 0), TO_UDP_PORT(3), ACTIONS(SET_META(0x89abcdef, 0x00ffff00), JUMP(1)));
	/* In-tree mlx5 has the item on ingress only in switchdev mode. */
	if (is_pinion)
		RULE(INGRESS(1, 0), wanted, ACTIONS(QUEUE(HIT)));
	RULE(INGRESS(1, 1), EVERYTHING, ACTIONS(QUEUE(1)));
	check_meta(1, 3, 0x01020304);
	check_meta(2, is_pinion ? HIT : 1, 0x89abcdef);
	check_meta(3, 1, 0x00abcd00);
	check_meta(4, 0, 0);

	/* On egress it comes from the mbuf. */
	for (uint32_t group = 0; group <= 1; group++) {
		start_over_in(EGRESS(group, 0));
		RULE(EGRESS(group, 0), wanted, ACTIONS(DO(DROP)));
		CHECK_EQUAL(QUEUE_OF(with_meta(to_port(1), 0x89abcdef)), LOST);
		CHECK_EQUAL(QUEUE_OF(with_meta(to_port(1), 0x89abcdee)), 0);
		CHECK_EQUAL(QUEUE_OF(to_port(1)), 0);
	}
	RULE(EGRESS(1, 1), TO_UDP_PORT(7), ACTIONS(SET_META(0x89abcdef, UINT32_MAX), JUMP(2)));
	RULE(EGRESS(2, 0), wanted, ACTIONS(DO(DROP)));
	CHECK_EQUAL(QUEUE_OF(to_port(7)), LOST);
	port_close(&flow_port);
}

/* The stream's own rule has the same mask as the others, so it moves whenever their table grows. */
SCENARIO(flow_rules_change_under_traffic, NEEDS_GROUPS, .tags = "flow mlx5 races")
{
	enum {
		RULES = 1500
	};
	static struct rte_flow *flows[RULES];
	struct background traffic = {0};
	struct rte_mbuf *m;
	uint32_t address;

	flow_port = port_open((struct port_options){.queues = 2});
	traffic.stream = flow_port.stream;
	m = packet(traffic.stream, flow_port.pool, 100);
	address = rte_be_to_cpu_32(
		rte_pktmbuf_mtod_offset(m, struct rte_ipv4_hdr *, IP_AT)->dst_addr);
	RULE(INGRESS(1, 5), TO_ADDRESS(address), ACTIONS(QUEUE(0)));
	RULE(INGRESS(0, 1), EVERYTHING, ACTIONS(JUMP(1)));
	transmit_one(traffic.stream, m);
	background_start(&traffic);
	for (unsigned int round = 0; round < repeats(2, 40); round++) {
		for (uint32_t i = 0; i < RULES; i++) {
			/* Some bring a matcher in front of the stream's, or a rule of the root
			 * table. */
			const struct rte_flow_attr at =
				i % 300 == 0 ? INGRESS(0, 0) :
					       INGRESS(1, i % 100 == 1 ? i / 100 : 5);

			flows[i] = RULE(at, TO_ADDRESS(0x0a000000 + i * 7919),
					ACTIONS(DO(COUNT), QUEUE(1)));
			if (i % 50 == 0) {
				const uint64_t seen = account(0).rx_frames;

				WAIT_FOR(account(0).rx_frames != seen);
			}
		}
		for (uint32_t i = 0; i < RULES; i++)
			destroy(flows[i * 7 % RULES]);
	}
	background_stop(&traffic);
	port_close(&flow_port);
}

/*
 * The card goes on following a destroyed rule for a while. Whatever that rule names must still be
 * there meanwhile, or the card reports a violation.
 */
SCENARIO(flow_objects_outlive_their_rules, NEEDS_GROUPS, .tags = "flow")
{
	struct packet header = to_port(RTE_VXLAN_DEFAULT_PORT);
	struct rte_flow *flow;

	open_flow_port(0);
	start_over_in(INGRESS(1, 0));
	RULE(EGRESS(0, 0), EVERYTHING, ACTIONS(JUMP(1)));
	/* These keep the matchers and tables, whose removal would flush the writes. */
	RULE(INGRESS(1, 0), TO_UDP_PORT(9), ACTIONS(DO(DROP)));
	RULE(EGRESS(1, 0), TO_UDP_PORT(9), ACTIONS(DO(DROP)));
	for (int round = 0; round < 8; round++) {
		flow = RULE(INGRESS(1, 0), TO_UDP_PORT(1), ACTIONS(QUEUE(3)));
		WAIT_FOR(QUEUE_OF(to_port(1)) == 3);
		sim->set_quirks(0, &(struct sim_quirks){.late_steering = true});
		destroy(flow);
		CHECK_EQUAL(QUEUE_OF(to_port(1)), 0);
		sim->set_quirks(0, &(struct sim_quirks){0});

		flow = RULE(
			EGRESS(1, 0), TO_UDP_PORT(1),
			ACTIONS(ACTION(RAW_ENCAP, raw_encap, .data = header.bytes, .size = 50)));
		WAIT_FOR(round_trip(to_port(1)).packet.length == 250);
		sim->set_quirks(0, &(struct sim_quirks){.late_steering = true});
		destroy(flow);
		CHECK_SAME(round_trip(to_port(1)).packet, to_port(1));
		sim->set_quirks(0, &(struct sim_quirks){0});
	}
	port_close(&flow_port);
}

SCENARIO(flow_many_rules, NEEDS_GROUPS, .tags = "once mlx5", .slow = true)
{
	const uint32_t count = repeats(20000, 1000000);

	open_flow_port(0);
	start_over_in(INGRESS(1, 0));
	for (uint32_t i = 0; i < count; i++)
		RULE(INGRESS(1, 0), TO_ADDRESS(0x0a000000 + 2 * i), ACTIONS(QUEUE(1 + i % 3)));
	for (unsigned int probe = 0; probe < 500; probe++) {
		const uint32_t i = probe < 2 ? probe * (count - 1) : random_below(count);

		CHECK_EQUAL(QUEUE_OF(to_address(0x0a000000 + 2 * i)), 1 + i % 3);
		CHECK_EQUAL(QUEUE_OF(to_address(0x0a000001 + 2 * i)), 0);
	}
	port_close(&flow_port);
}

static void
add_rules_of_all_kinds(void)
{
	static const uint16_t upper[] = {2, 3};

	RULE(EGRESS(1, 0), TO_UDP_PORT(1), ACTIONS(DO(COUNT), DO(DROP)));
	RULE(EGRESS(0, 0), EVERYTHING, ACTIONS(JUMP(1)));
	RULE(INGRESS(1, 0), TO_UDP_PORT(2),
	     ACTIONS(ACTION(AGE, age, .timeout = 100), DO(DEC_TTL), QUEUE(1)));
	RULE(INGRESS(1, 1), EVERYTHING, ACTIONS(RSS(RTE_ETH_RSS_IP, upper, 2)));
	RULE(INGRESS(0, 0), PATTERN(ANY(ETH), ANY(IPV4)), ACTIONS(JUMP(1)));
}

static void
check_rules_of_all_kinds(void)
{
	CHECK_EQUAL(QUEUE_OF(to_port(1)), LOST);
	CHECK_EQUAL(QUEUE_OF(to_port(2)), 1);
	CHECK(QUEUE_OF(to_port(3)) >= 2);
}

SCENARIO(flow_groups_outlast_a_stop, NEEDS_GROUPS, .tags = "flow linux")
{
	open_flow_port(0);
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	add_rules_of_all_kinds();
	for (int round = 0; round < 2; round++) {
		CHECK_OK(port_configure(&flow_port) || port_set_up(&flow_port) ||
			 port_start(&flow_port));
		check_rules_of_all_kinds();
		CHECK_OK(rte_eth_dev_stop(flow_port.id));
	}
	/* Egress rules need no Rx queue. */
	flush();
	flow_port.options.no_rx = true;
	CHECK_OK(port_configure(&flow_port) || port_set_up(&flow_port) || port_start(&flow_port));
	RULE(EGRESS(0, 0), TO_UDP_PORT(1), ACTIONS(DO(DROP)));
	port_restart(&flow_port);
	flow_port.options.queues = 0;
	for (uint16_t port = 1; port <= 2; port++) {
		const uint64_t unwanted = account(0).rx_no_rule;

		round_trip(to_port(port));
		CHECK_EQUAL(account(0).rx_no_rule - unwanted, port - 1);
	}
	port_close(&flow_port);
}

/* A broken CQ means new RQs, and so new TIRs for every rule. */
SCENARIO(flow_groups_outlast_a_broken_cq, NEEDS_GROUPS, .tags = "flow recovery")
{
	open_flow_port(0);
	add_rules_of_all_kinds();
	CHECK(sim->fail_queue(0, SIM_RX, 1, SIM_CQ_ERROR));
	WAIT_FOR(QUEUE_OF(to_port(1)) == LOST && xstat(&flow_port, "rx_queue_recoveries") == 1);
	WAIT_FOR(QUEUE_OF(to_port(2)) == 1);
	check_rules_of_all_kinds();
	port_close(&flow_port);
}

static int
note_removal(uint16_t port __rte_unused, enum rte_eth_event_type event __rte_unused, void *removed,
	     void *unused __rte_unused)
{
	__atomic_store_n((bool *)removed, true, __ATOMIC_RELEASE);
	return 0;
}

/* libmlx5 waits for the card to take its writes, and a card that is gone takes none. */
SCENARIO(flow_groups_and_a_removal, NEEDS_GROUPS, .tags = "flow")
{
	static bool removed;

	open_flow_port(0);
	add_rules_of_all_kinds();
	for (uint32_t i = 0; i < 200; i++)
		RULE(INGRESS(1, 0), TO_ADDRESS(i), ACTIONS(DO(COUNT), QUEUE(1)));
	CHECK_OK(rte_eth_dev_callback_register(flow_port.id, RTE_ETH_EVENT_INTR_RMV, note_removal,
					       &removed));
	sim->remove(0);
	WAIT_FOR(__atomic_load_n(&removed, __ATOMIC_ACQUIRE));
	WAIT_FOR(rte_eth_dev_callback_unregister(flow_port.id, RTE_ETH_EVENT_INTR_RMV, note_removal,
						 &removed) == 0);
	port_close(&flow_port);
}

/* The card refuses each command of a rule in turn. The rule must be whole, or absent. */
SCENARIO(flow_groups_with_failing_commands, NEEDS_GROUPS, .tags = "flow", .slow = true)
{
	static const uint16_t upper[] = {2, 3};
	const struct rte_flow_action *actions[] = {
		ACTIONS(DO(COUNT), DO(DEC_TTL),
			ACTION(RSS, rss, .func = RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ,
			       .types = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP, .queue = upper,
			       .queue_num = 2)),
		ACTIONS(DO(DEC_TTL), SET_TAG(0, 1, 1), JUMP(2)),
	};
	unsigned int failures = 0;

	for (size_t i = 0; i < 2 * RTE_DIM(actions); i++) {
		const struct rte_flow_item *pattern = PATTERN(ANY(ETH), ANY(IPV4));
		const struct rte_flow_attr attr = INGRESS(i % 2, 0);
		bool spared = false;

		/* libmlx5 opens a domain with over a hundred commands, most of them alike. */
		for (unsigned int nth = 1; !spared;
		     nth += nth < 6 || nth > 100 ? 1 : repeats(16, 1)) {
			struct rte_flow_error error = {0};
			struct rte_flow *flow;

			open_flow_port(0);
			sim->fail_command(0, nth, ENOMEM);
			flow = rte_flow_create(flow_port.id, &attr, pattern, actions[i / 2],
					       &error);
			spared = sim->fail_command(0, 0, 0);
			if (flow == NULL) {
				CHECK(!spared && rte_errno != 0 && error.message != NULL);
				CHECK_EQUAL(QUEUE_OF(to_port(1)), 0);
				RULE(attr, pattern, actions[i / 2]);
				failures++;
			}
			if (flow == NULL && attr.group == 1)
				RULE(INGRESS(0, 0), EVERYTHING, ACTIONS(JUMP(1)));
			CHECK(flow != NULL || QUEUE_OF(to_port(1)) != 0);
			port_close(&flow_port);
			check_nothing_left();
		}
	}
	CHECK(failures > 50);
}

static char *
dump_of(struct rte_flow *flow)
{
	struct rte_flow_error error;
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	CHECK_OK(rte_flow_dev_dump(flow_port.id, flow, file, &error));
	CHECK_OK(fclose(file));
	printf("%s", text);
	return text;
}

SCENARIO(flow_dump, NEEDS_MARKS, .tags = "once real-card", ON_A_REAL_CARD)
{
	struct rte_flow *flow;
	char *text;

	open_flow_port(0);
	RULE(INGRESS(0, 2), EVERYTHING, ACTIONS(JUMP(3)));
	flow = RULE(INGRESS(3, 4),
		    PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP),
			    MATCH(VXLAN, vxlan, hdr.vx_vni, RTE_BE32(0x4200), RTE_BE32(0xffffff00)),
			    ANY(ETH), ANY(IPV6)),
		    ACTIONS(DO(COUNT), DO(VXLAN_DECAP), MARK(7), QUEUE(1)));
	text = dump_of(flow);
	CHECK_OK(strcmp(text, "rule ingress group 3, by mlx5dv_dr: count mark=7 decap queues=1\n"
			      "  priority 4.0: ip_version=4 ip_protocol=11/ff udp_dport=12b5/ffff "
			      "vxlan_vni=000042/ffffff inner_ip_version=6\n"));
	free(text);
	text = dump_of(NULL);
	CHECK(strstr(text, "rule ingress group 0, by mlx5dv_dr: jump=3\n  priority 2.2:\n") !=
	      NULL);
	CHECK(strstr(text, "\nfilter ingress group 0, by verbs: rss=") != NULL);
	/* This is how libmlx5's own dump starts. */
	CHECK(strstr(text, "\n3000,") != NULL);
	free(text);
	port_close(&flow_port);
}
