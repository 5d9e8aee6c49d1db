/* SPDX-License-Identifier: BSD-3-Clause */

/* The choices of the rss action: inner headers, one side only, symmetry, and indirect actions. */

#include <rte_thash.h>

#include "round_trip.h"

#define ALL_TYPES (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)
#define SPREAD(...) ACTION(RSS, rss, .key = rss_key, .key_len = RSS_KEY_BYTES, __VA_ARGS__)
#define OVER_ALL(...) SPREAD(.queue = all_queues, .queue_num = QUEUES, __VA_ARGS__)
#define FLOWS 16

static struct frame
another_flow(uint8_t version, uint8_t protocol)
{
	struct frame frame = frame_of(version, protocol);

	randomize_flow(&frame);
	return frame;
}

static void
check_hashed(struct frame frame, uint32_t hash)
{
	const struct outcome outcome = round_trip(packet_of(frame));

	CHECK_EQUAL(outcome.queue, hash % QUEUES);
	if (has_metadata(&flow_port))
		CHECK_EQUAL(outcome.hash, hash);
}

static void
check_inner(enum tunnel_kind kind, bool bare)
{
	for (int i = 0; i < FLOWS; i++) {
		const struct tunnel tunnel = {
			kind, 9, .bare = bare,
			.inner = another_flow(i % 2 ? 4 : 6, i % 3 == 0 ? IPPROTO_TCP :
							     i % 3 == 1 ? IPPROTO_UDP :
									  IPPROTO_IGMP)};

		check_hashed(frame_around(&tunnel, 4), frame_hash(&tunnel.inner, rss_key, true));
	}
}

SCENARIO(flow_inner_rss, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	const struct rte_flow_item *vxlan = PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP), ANY(VXLAN));

	open_flow_port(RTE_ETH_RX_OFFLOAD_RSS_HASH);
	for (uint32_t group = 0; group <= 1; group++) {
		const struct tunnel tunnel = {TUNNEL_VXLAN, 9,
					      .inner = another_flow(6, IPPROTO_TCP)};
		const struct frame outer = frame_around(&tunnel, 4);
		struct rte_flow *flow;

		start_over_in(INGRESS(group, 0));
		flow = RULE(INGRESS(group, 0), vxlan,
			    ACTIONS(OVER_ALL(.level = 2, .types = ALL_TYPES)));
		RULE(INGRESS(group, 0), PATTERN(ANY(ETH), ANY(IPV4), ANY(GRE)),
		     ACTIONS(OVER_ALL(.level = 2, .types = ALL_TYPES)));
		check_inner(TUNNEL_VXLAN, false);
		check_inner(TUNNEL_GRE, true);
		destroy(flow);
		flow = RULE(INGRESS(group, 0), vxlan,
			    ACTIONS(OVER_ALL(.level = 1, .types = ALL_TYPES)));
		check_hashed(outer, frame_hash(&outer, rss_key, true));
		destroy(flow);
		/* In-tree mlx5 would pick the fields by the headers that are gone. */
		if (is_pinion) {
			RULE(INGRESS(group, 0), vxlan,
			     ACTIONS(DO(VXLAN_DECAP), OVER_ALL(.types = ALL_TYPES)));
			check_inner(TUNNEL_VXLAN, false);
		}
	}
	port_close(&flow_port);
}

/* The card hashes the chosen fields one behind the other. */
static uint32_t
hash_of_sides(const struct frame *frame, uint64_t sides)
{
	const unsigned int size = frame->ip_version == 6 ? 16 : 4;
	struct packet input = {0};
	uint32_t tuple[9] = {0};

	for (unsigned int side = 0; side < 2; side++) {
		if (sides & (side == 0 ? RTE_ETH_RSS_L3_DST_ONLY : RTE_ETH_RSS_L3_SRC_ONLY))
			continue;
		memcpy(&input.bytes[input.length], side == 0 ? frame->source : frame->destination,
		       size);
		input.length += size;
	}
	for (unsigned int side = 0; side < 2; side++) {
		if (sides & (side == 0 ? RTE_ETH_RSS_L4_DST_ONLY : RTE_ETH_RSS_L4_SRC_ONLY))
			continue;
		put_bits(&input, input.length * 8, 16,
			 side == 0 ? frame->source_port : frame->destination_port);
		input.length += 2;
	}
	for (size_t i = 0; i < RTE_DIM(tuple); i++)
		tuple[i] = get_bits(&input, 32 * i, 32);
	return rte_softrss(tuple, RTE_DIM(tuple), rss_key);
}

static void
check_sides(uint64_t sides)
{
	for (int i = 0; i < 4; i++) {
		const struct frame frame =
			another_flow(i % 2 ? 4 : 6, i / 2 ? IPPROTO_TCP : IPPROTO_UDP);

		check_hashed(frame, hash_of_sides(&frame, sides));
	}
}

SCENARIO(flow_rss_of_one_side, NEEDS_GROUPS, .tags = "flow mlx5 real-card", ON_A_REAL_CARD)
{
	static const uint64_t choices[] = {
		RTE_ETH_RSS_L3_SRC_ONLY,
		RTE_ETH_RSS_L3_DST_ONLY,
		RTE_ETH_RSS_L4_SRC_ONLY,
		RTE_ETH_RSS_L3_SRC_ONLY | RTE_ETH_RSS_L4_DST_ONLY,
	};
	struct rte_eth_rss_conf conf = {.rss_hf = ALL_TYPES | choices[3]};

	open_flow_port(RTE_ETH_RX_OFFLOAD_RSS_HASH);
	for (size_t i = 0; i < RTE_DIM(choices); i++) {
		start_over_in(INGRESS(i % 2, 0));
		RULE(INGRESS(i % 2, 0), EVERYTHING,
		     ACTIONS(OVER_ALL(.types = ALL_TYPES | choices[i])));
		check_sides(choices[i]);
	}
	port_close(&flow_port);

	/* The port's own setting has them too. */
	flow_port = port_open_paused((struct port_options){
		.queues = QUEUES, .rx_offloads = RTE_ETH_RX_OFFLOAD_RSS_HASH});
	CHECK_OK(rte_eth_dev_rss_hash_update(flow_port.id, &conf));
	port_restart(&flow_port);
	wait_for_plug(&flow_port);
	check_sides(choices[3]);
	port_close(&flow_port);
}

/* In-tree mlx5 of DPDK 22.11 has neither. */
SCENARIO(flow_symmetric_rss_over_all_queues, NEEDS_GROUPS, .tags = "flow real-card linux",
	 ON_A_REAL_CARD)
{
	open_flow_port(0);
	for (uint32_t group = 0; group <= 1; group++) {
		uint32_t reached = 0;

		start_over_in(INGRESS(group, 0));
		RULE(INGRESS(group, 0), EVERYTHING,
		     ACTIONS(SPREAD(.func = RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ,
				    .types = ALL_TYPES)));
		for (int i = 0; i < 4 * FLOWS; i++) {
			const struct frame there =
				another_flow(i % 2 ? 4 : 6, i / 2 % 2 ? IPPROTO_TCP : IPPROTO_UDP);
			struct frame back = WITH(WITH(there, source_port, there.destination_port),
						 destination_port, there.source_port);
			struct outcome first, second;

			memcpy(back.source, there.destination, sizeof(back.source));
			memcpy(back.destination, there.source, sizeof(back.source));
			first = round_trip(packet_of(there));
			second = round_trip(packet_of(back));
			CHECK(first.queue != LOST && first.queue == second.queue);
			CHECK(!has_metadata(&flow_port) || first.hash == second.hash);
			reached |= 1u << first.queue;
		}
		CHECK_EQUAL(reached, (1u << QUEUES) - 1);
	}
	port_close(&flow_port);
}

static uint32_t
queues_reached(uint8_t version)
{
	uint32_t reached = 0;

	for (int i = 0; i < 2 * FLOWS; i++) {
		const int queue = QUEUE_OF(packet_of(another_flow(version, IPPROTO_UDP)));

		CHECK(queue != LOST);
		reached |= 1u << queue;
	}
	return reached;
}

SCENARIO(flow_indirect_rss, NEEDS_GROUPS, .tags = "flow mlx5 real-card linux", ON_A_REAL_CARD)
{
	static const uint16_t few[] = {1, 2}, more[] = {3, 0, 2};
	const struct rte_flow_action before =
		SPREAD(.types = ALL_TYPES, .queue = few, .queue_num = 2);
	const struct rte_flow_action after =
		SPREAD(.types = ALL_TYPES, .queue = more, .queue_num = is_pinion ? 3 : 2);
	const uint32_t later = is_pinion ? 0xd : 0x9;
	struct rte_flow_action_handle *handle;
	struct rte_flow_error error;

	open_flow_port(0);
	handle = rte_flow_action_handle_create(
		flow_port.id, &(struct rte_flow_indir_action_conf){.ingress = 1}, &before, &error);
	CHECK(handle != NULL);
	RULE(INGRESS(0, 0), PATTERN(ANY(ETH), ANY(IPV4)),
	     ACTIONS({RTE_FLOW_ACTION_TYPE_INDIRECT, handle}));
	RULE(INGRESS(1, 0), PATTERN(ANY(ETH), ANY(IPV6)),
	     ACTIONS({RTE_FLOW_ACTION_TYPE_INDIRECT, handle}));
	RULE(INGRESS(0, 0), PATTERN(ANY(ETH), ANY(IPV6)), ACTIONS(JUMP(1)));
	CHECK(queues_reached(4) == 0x6 && queues_reached(6) == 0x6);
	CHECK_OK(rte_flow_action_handle_update(flow_port.id, handle, &after, &error));
	CHECK(queues_reached(4) == later && queues_reached(6) == later);
	CHECK_EQUAL(rte_flow_action_handle_destroy(flow_port.id, handle, &error), -EBUSY);
	if (is_pinion) {
		CHECK_EQUAL(rte_flow_action_handle_update(
				    flow_port.id, handle,
				    &(struct rte_flow_action)SPREAD(.types = RTE_ETH_RSS_IP,
								    .queue = few, .queue_num = 2),
				    &error),
			    -ENOTSUP);
		port_restart(&flow_port);
		wait_for_plug(&flow_port);
		CHECK(queues_reached(4) == later && queues_reached(6) == later);
	}
	flush();
	CHECK_OK(rte_flow_action_handle_destroy(flow_port.id, handle, &error));
	port_close(&flow_port);
}

static struct rte_flow_action_handle *
indirect_to(uint16_t queue, uint32_t level)
{
	struct rte_flow_error error;
	struct rte_flow_action_handle *handle = rte_flow_action_handle_create(
		flow_port.id, &(struct rte_flow_indir_action_conf){.ingress = 1},
		&(struct rte_flow_action)SPREAD(.level = level, .queue = &queue, .queue_num = 1),
		&error);

	CHECK(handle != NULL);
	return handle;
}

static void
move_to(struct rte_flow_action_handle *handle, uint16_t queue)
{
	struct rte_flow_error error;

	CHECK_OK(rte_flow_action_handle_update(
		flow_port.id, handle,
		&(struct rte_flow_action)SPREAD(.queue = &queue, .queue_num = 1), &error));
}

/* The card reports the inner headers, so a queue that expects no tunnel takes them for outer ones.
 */
SCENARIO(flow_inner_rss_moves_to_other_queues, NEEDS_MARKS, .tags = "flow")
{
	const struct tunnel tunnel = {TUNNEL_VXLAN, 9, .inner = frame_of(6, IPPROTO_TCP)};
	struct rte_flow_action_handle *handle;
	struct outcome before, after;

	open_flow_port(0);
	handle = indirect_to(1, 2);
	RULE(INGRESS(0, 0), PATTERN(ANY(IPV4), ANY(UDP), ANY(VXLAN)),
	     ACTIONS({RTE_FLOW_ACTION_TYPE_INDIRECT, handle}));
	before = round_trip(packet_of(frame_around(&tunnel, 4)));
	move_to(handle, 3);
	after = round_trip(packet_of(frame_around(&tunnel, 4)));
	CHECK(before.queue == 1 && after.queue == 3);
	CHECK_EQUAL(before.packet_type & RTE_PTYPE_INNER_L4_MASK, RTE_PTYPE_INNER_L4_TCP);
	CHECK_EQUAL(after.packet_type, before.packet_type);
	port_close(&flow_port);
}

SCENARIO(flow_indirect_rss_outlasts_its_queue, NEEDS_GROUPS, .tags = "flow")
{
	struct rte_flow_action shared = {.type = RTE_FLOW_ACTION_TYPE_INDIRECT};
	struct rte_flow_action_handle *handle;

	open_flow_port(0);
	shared.conf = handle = indirect_to(3, 0);
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	flow_port.options.queues = 2;
	CHECK_OK(port_configure(&flow_port) || port_set_up(&flow_port));
	REFUSED(EINVAL, "an Rx queue that is gone", INGRESS(0, 0), EVERYTHING, ACTIONS(shared));
	CHECK_OK(port_start(&flow_port));
	REFUSED(EINVAL, "an Rx queue that is gone", INGRESS(0, 0), EVERYTHING, ACTIONS(shared));
	move_to(handle, 1);
	RULE(INGRESS(0, 0), EVERYTHING, ACTIONS(shared));
	CHECK_EQUAL(QUEUE_OF(packet_of(udp_to(1))), 1);
	port_close(&flow_port);
}
