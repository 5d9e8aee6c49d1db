/* SPDX-License-Identifier: BSD-3-Clause */

/* Counting and ageing, by a rule's own actions and by indirect ones. */

#include <rte_cycles.h>

#include "round_trip.h"

#define AGE(seconds, what) ACTION(AGE, age, .timeout = (seconds), .context = (what))
#define INDIRECT(handle)                                                                           \
	{                                                                                          \
		RTE_FLOW_ACTION_TYPE_INDIRECT, handle                                              \
	}
#define FRAME_BYTES 200

static struct rte_flow_error error;

static struct rte_flow_query_count
count_of(struct rte_flow *flow, bool reset)
{
	struct rte_flow_query_count count = {.reset = reset};

	CHECK_OK(rte_flow_query(flow_port.id, flow, ACTIONS(DO(COUNT)), &count, &error));
	CHECK(count.hits_set && count.bytes_set);
	return count;
}

static struct rte_flow_query_age
age_of(struct rte_flow *flow)
{
	struct rte_flow_query_age age = {0};

	CHECK_OK(rte_flow_query(flow_port.id, flow, ACTIONS(DO(AGE)), &age, &error));
	return age;
}

static void
send_to(uint16_t port, unsigned int count)
{
	while (count-- > 0)
		round_trip(packet_of(udp_to(port)));
}

/* Either driver may answer from a reading that is a moment old. A card may count the FCS too. */
#define CHECK_COUNT(flow, frames)                                                                  \
	do {                                                                                       \
		WAIT_FOR(count_of(flow, false).hits >= (frames));                                  \
		CHECK_EQUAL(count_of(flow, false).hits, frames);                                   \
		CHECK(count_of(flow, false).bytes == (frames) * (uint64_t)FRAME_BYTES ||           \
		      count_of(flow, false).bytes == (frames) * (FRAME_BYTES + UINT64_C(4)));      \
	} while (0)

SCENARIO(flow_count, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD,
	 .arguments = {"0", "1"})
{
	const uint32_t group = argument[0] - '0';
	struct rte_flow *received, *dropped, *sent, *spread;

	open_flow_port(0);
	start_over_in(INGRESS(group, 0));
	if (group != 0)
		RULE(EGRESS(0, 0), EVERYTHING, ACTIONS(JUMP(group)));
	received = RULE(INGRESS(group, 0), TO_UDP_PORT(1), ACTIONS(DO(COUNT), QUEUE(1)));
	dropped = RULE(INGRESS(group, 0), TO_UDP_PORT(2), ACTIONS(DO(DROP), DO(COUNT)));
	sent = RULE(EGRESS(group, 0), TO_UDP_PORT(1), ACTIONS(DO(COUNT)));
	/* This rule has a part for each protocol, and they share its counter. */
	spread = RULE(INGRESS(group, 1),
		      PATTERN(ANY(ETH), MATCH(IPV4, ipv4, hdr.dst_addr,
					      RTE_BE32(RTE_IPV4(198u, 18, 0, 2)), UINT32_MAX)),
		      ACTIONS(DO(COUNT), RSS(RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP,
					     all_queues, QUEUES)));
	CHECK_EQUAL(count_of(received, false).hits, 0);
	send_to(1, 3);
	send_to(2, 2);
	send_to(3, 4);
	round_trip(packet_of(frame_of(4, IPPROTO_TCP)));
	CHECK_COUNT(received, 3);
	CHECK_COUNT(dropped, 2);
	CHECK_COUNT(sent, 3);
	CHECK_COUNT(spread, 5);
	CHECK_EQUAL(count_of(received, true).hits, 3);
	CHECK_EQUAL(count_of(received, false).hits, 0);
	send_to(1, 1);
	CHECK_COUNT(received, 1);
	CHECK_COUNT(sent, 4);
	if (is_pinion) {
		port_restart(&flow_port);
		wait_for_plug(&flow_port);
		send_to(1, 1);
		CHECK_COUNT(received, 2);
	}
	port_close(&flow_port);
}

/* A rule that gets another's counter must not get its counts, even those that nobody has read. */
SCENARIO(flow_counters_are_reused, NEEDS_GROUPS, .tags = "flow", .arguments = {"bulk", "single"})
{
	uint64_t objects = 0;

	if (strcmp(argument, "single") == 0)
		sim->withhold(0, SIM_FEATURE_BULK_COUNTERS);
	open_flow_port(0);
	start_over_in(INGRESS(1, 0));
	for (unsigned int i = 0; i < 1200; i++) {
		struct rte_flow *flow =
			RULE(INGRESS(1, 0), TO_UDP_PORT(1), ACTIONS(DO(COUNT), QUEUE(0)));

		if (i % 50 == 49) {
			send_to(1, 2);
			CHECK_COUNT(flow, 2);
		}
		send_to(1, 1);
		destroy(flow);
		if (i == 10)
			objects = account(0).objects;
	}
	CHECK(account(0).objects <= objects + 1);
	port_close(&flow_port);
}

SCENARIO(flow_queries_share_commands, NEEDS_GROUPS, .tags = "once")
{
	enum {
		RULES = 4000
	};
	static struct rte_flow *flows[RULES];
	uint64_t commands;

	open_flow_port(0);
	start_over_in(INGRESS(1, 0));
	commands = account(0).commands;
	for (unsigned int i = 0; i < RULES; i++)
		flows[i] =
			RULE(INGRESS(1, 0), TO_UDP_PORT(10000 + i), ACTIONS(DO(COUNT), QUEUE(0)));
	for (unsigned int i = 0; i < RULES; i += 100)
		send_to(10000 + i, 1);
	/* So old a reading is not used any more. */
	rte_delay_us_sleep(150000);
	for (unsigned int i = 0; i < RULES; i++)
		CHECK_EQUAL(count_of(flows[i * 1231 % RULES], false).hits,
			    i * 1231 % RULES % 100 == 0);
	/* Nor does making the rules cost one for each. */
	CHECK(account(0).commands - commands < RULES / 20);
	port_close(&flow_port);
}

/* A walk in a hash table's order comes back to a bulk only after a while, as this one does. */
SCENARIO(flow_ages_share_commands, NEEDS_GROUPS, .tags = "once")
{
	struct rte_flow *flows[100];
	uint64_t commands, start, tenths;

	open_flow_port(0);
	for (size_t i = 0; i < RTE_DIM(flows); i++)
		flows[i] = RULE(INGRESS(1, 0), TO_UDP_PORT(i),
				ACTIONS(DO(COUNT), AGE(1000, NULL), QUEUE(0)));
	commands = account(0).commands;
	start = rte_get_timer_cycles();
	for (size_t i = 0; i < RTE_DIM(flows); i++) {
		CHECK_EQUAL(count_of(flows[i], false).hits, 0);
		rte_delay_us_block(1100);
		CHECK(!age_of(flows[i]).aged);
	}
	commands = account(0).commands - commands;
	tenths = (rte_get_timer_cycles() - start) * 10 / rte_get_timer_hz();
	CHECK(commands <= 4 + 2 * tenths);
	port_close(&flow_port);
}

static unsigned int events;

static int
count_event(uint16_t port __rte_unused, enum rte_eth_event_type event __rte_unused,
	    void *argument_ __rte_unused, void *unused __rte_unused)
{
	__atomic_fetch_add(&events, 1, __ATOMIC_RELEASE);
	return 0;
}

/* Keeps one rule in use, and gives the events so far. */
static unsigned int
events_while_sending_to(uint16_t port)
{
	send_to(port, 1);
	rte_delay_us_sleep(20000);
	return __atomic_load_n(&events, __ATOMIC_ACQUIRE);
}

SCENARIO(flow_age, NEEDS_GROUPS, .tags = "once mlx5 real-card races", ON_A_REAL_CARD, .slow = true)
{
	static int idle_context, busy_context;
	struct rte_flow *idle, *busy, *nameless;
	const uint64_t start = rte_get_timer_cycles();
	void *contexts[4];

	open_flow_port(0);
	CHECK_OK(rte_eth_dev_callback_register(flow_port.id, RTE_ETH_EVENT_FLOW_AGED, count_event,
					       NULL));
	start_over_in(INGRESS(1, 0));
	busy = RULE(INGRESS(1, 0), TO_UDP_PORT(1),
		    ACTIONS(AGE(2, &busy_context), DO(COUNT), QUEUE(1)));
	idle = RULE(INGRESS(1, 0), TO_UDP_PORT(2), ACTIONS(AGE(2, &idle_context), QUEUE(1)));
	CHECK_OK(rte_flow_get_aged_flows(flow_port.id, NULL, 0, &error));
	WAIT_FOR(events_while_sending_to(1) == 1);
	CHECK(rte_get_timer_cycles() - start >= 2 * rte_get_timer_hz());
	CHECK(age_of(idle).aged && !age_of(busy).aged);
	CHECK(age_of(busy).sec_since_last_hit_valid && age_of(busy).sec_since_last_hit < 2);
	CHECK(count_of(busy, true).hits > 0);
	CHECK_EQUAL(rte_flow_get_aged_flows(flow_port.id, NULL, 0, &error), 1);
	CHECK_EQUAL(rte_flow_get_aged_flows(flow_port.id, contexts, RTE_DIM(contexts), &error), 1);
	CHECK(contexts[0] == &idle_context);
	/* An aged rule works until it is destroyed. */
	CHECK_EQUAL(QUEUE_OF(packet_of(udp_to(2))), 1);
	destroy(idle);
	CHECK_OK(rte_flow_get_aged_flows(flow_port.id, NULL, 0, &error));

	nameless = RULE(INGRESS(is_pinion ? 0 : 1, 1), TO_UDP_PORT(3),
			ACTIONS(AGE(1, NULL), QUEUE(1)));
	destroy(busy);
	WAIT_FOR(events_while_sending_to(1) == 2);
	CHECK_EQUAL(rte_flow_get_aged_flows(flow_port.id, contexts, 1, &error), 1);
	CHECK(contexts[0] == nameless);
	WAIT_FOR(rte_eth_dev_callback_unregister(flow_port.id, RTE_ETH_EVENT_FLOW_AGED, count_event,
						 NULL) == 0);
	port_close(&flow_port);
}

static bool restarts_are_over;

static int
change_rules(uint16_t port, enum rte_eth_event_type event, void *argument_, void *unused)
{
	count_event(port, event, argument_, unused);
	while (!__atomic_load_n(&restarts_are_over, __ATOMIC_ACQUIRE)) {
		struct rte_flow *flows[8];

		for (size_t i = 0; i < RTE_DIM(flows); i++)
			flows[i] = RULE(INGRESS(0, 0), TO_UDP_PORT(100 + i),
					ACTIONS(QUEUE(i % QUEUES)));
		for (size_t i = 0; i < RTE_DIM(flows); i++)
			destroy(flows[i]);
		rte_delay_us_sleep(50);
	}
	return 0;
}

/* The driver picks the event's moment, so the application cannot keep it apart from a stop. */
SCENARIO(flow_aged_event_meets_a_restart, NEEDS_GROUPS, .tags = "once races", .slow = true)
{
	open_flow_port(0);
	CHECK_OK(rte_eth_dev_callback_register(flow_port.id, RTE_ETH_EVENT_FLOW_AGED, change_rules,
					       NULL));
	RULE(INGRESS(0, 0), TO_UDP_PORT(1), ACTIONS(AGE(1, NULL), QUEUE(1)));
	WAIT_FOR(events_while_sending_to(2) == 1);
	for (unsigned int i = 0; i < repeats(100, 2000); i++)
		CHECK_OK(rte_eth_dev_stop(flow_port.id) || rte_eth_dev_start(flow_port.id));
	__atomic_store_n(&restarts_are_over, true, __ATOMIC_RELEASE);
	WAIT_FOR(rte_eth_dev_callback_unregister(flow_port.id, RTE_ETH_EVENT_FLOW_AGED,
						 change_rules, NULL) == 0);
	CHECK_EQUAL(QUEUE_OF(packet_of(udp_to(1))), 1);
	CHECK_EQUAL(QUEUE_OF(packet_of(udp_to(101))), 0);
	port_close(&flow_port);
}

static struct rte_flow_action_handle *
indirect(struct rte_flow_action action)
{
	struct rte_flow_action_handle *handle = rte_flow_action_handle_create(
		flow_port.id, &(struct rte_flow_indir_action_conf){.ingress = 1}, &action, &error);

	if (handle == NULL)
		FAIL("the indirect action is refused: %s", error.message);
	return handle;
}

static uint64_t
hits_of(const struct rte_flow_action_handle *handle)
{
	struct rte_flow_query_count count = {0};

	CHECK_OK(rte_flow_action_handle_query(flow_port.id, handle, &count, &error));
	return count.hits;
}

SCENARIO(flow_indirect_count, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD)
{
	struct rte_flow_action_handle *counter;
	struct rte_flow *first, *second;

	open_flow_port(0);
	start_over_in(INGRESS(1, 0));
	counter = indirect((struct rte_flow_action)ACTION(COUNT, count, 0));
	first = RULE(INGRESS(1, 0), TO_UDP_PORT(1), ACTIONS(INDIRECT(counter), QUEUE(1)));
	second = RULE(INGRESS(1, 0), TO_UDP_PORT(2), ACTIONS(INDIRECT(counter), DO(DROP)));
	send_to(1, 2);
	send_to(2, 3);
	send_to(3, 1);
	WAIT_FOR(hits_of(counter) >= 5);
	destroy(first);
	CHECK_EQUAL(rte_flow_action_handle_destroy(flow_port.id, counter, &error), -EBUSY);
	destroy(second);
	CHECK_EQUAL(hits_of(counter), 5);
	CHECK_OK(rte_flow_action_handle_destroy(flow_port.id, counter, &error));
	/* Closing takes those that the application has left. */
	if (is_pinion)
		RULE(INGRESS(1, 0), TO_UDP_PORT(1),
		     ACTIONS(INDIRECT(indirect((struct rte_flow_action)DO(COUNT))), QUEUE(1)));
	port_close(&flow_port);
}

static int
close_port(uint16_t port, enum rte_eth_event_type event, void *argument_, void *unused)
{
	CHECK_OK(rte_eth_dev_stop(port) || rte_eth_dev_close(port));
	return count_event(port, event, argument_, unused);
}

/* In-tree mlx5 has this only on a ConnectX-6 Dx. */
SCENARIO(flow_indirect_age, NEEDS_GROUPS, .tags = "flow real-card", ON_A_REAL_CARD)
{
	struct rte_flow_action_handle *shared, *unused;
	struct rte_flow_query_age age;
	void *context;

	open_flow_port(0);
	CHECK_OK(rte_eth_dev_callback_register(flow_port.id, RTE_ETH_EVENT_FLOW_AGED, count_event,
					       NULL));
	shared = indirect((struct rte_flow_action)AGE(1, NULL));
	unused = indirect((struct rte_flow_action)AGE(2, NULL));
	RULE(INGRESS(0, 0), TO_UDP_PORT(1), ACTIONS(INDIRECT(shared), QUEUE(1)));
	RULE(INGRESS(0, 0), TO_UDP_PORT(2), ACTIONS(INDIRECT(shared), QUEUE(1)));
	/* Either rule keeps it young. */
	WAIT_FOR(events_while_sending_to(2) == 1);
	CHECK_EQUAL(rte_flow_get_aged_flows(flow_port.id, &context, 1, &error), 1);
	CHECK(context == unused);
	CHECK_OK(rte_flow_action_handle_query(flow_port.id, unused, &age, &error));
	CHECK(age.aged && age.sec_since_last_hit >= 2);
	CHECK_OK(rte_flow_action_handle_update(
		flow_port.id, unused,
		&(struct rte_flow_update_age){.timeout_valid = 1, .timeout = 1000}, &error));
	CHECK_OK(rte_flow_get_aged_flows(flow_port.id, NULL, 0, &error));
	WAIT_FOR(rte_eth_dev_callback_unregister(flow_port.id, RTE_ETH_EVENT_FLOW_AGED, count_event,
						 NULL) == 0);

	/* The event's callback may do anything. */
	CHECK_OK(rte_eth_dev_callback_register(flow_port.id, RTE_ETH_EVENT_FLOW_AGED, close_port,
					       NULL));
	WAIT_FOR(__atomic_load_n(&events, __ATOMIC_ACQUIRE) == 2);
	port_close(&flow_port);
	/* ethdev has no way to take back the callback of a closed port. */
	forgive_heap_leaks();
}
