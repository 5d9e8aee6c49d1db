/* SPDX-License-Identifier: BSD-3-Clause */

/* Flows of verbs, and the firmware's matchers. test_in_tree_flows.py vouches for their fields. */

#include <stdlib.h>

#include "frames.h"

static struct ibv_qp *
another_qp(void)
{
	struct ibv_qp *qp = make_qp(rig.send_cq, ibv_create_cq(rig.context, DEPTH, NULL, NULL, 0));

	start_qp(qp);
	post_slots(qp, DEPTH);
	return qp;
}

static void
check_steered(const uint8_t *frame, struct ibv_qp *a, unsigned int to_a, struct ibv_qp *b,
	      unsigned int to_b)
{
	CHECK(card->inject(0, frame, FRAME));
	CHECK_EQUAL(count_completions(a->recv_cq), to_a);
	CHECK_EQUAL(count_completions(b->recv_cq), to_b);
}

SCENARIO(rules_rank_as_in_the_kernel, .tags = "linux")
{
	struct ibv_flow_spec_eth mac = {IBV_FLOW_SPEC_ETH, sizeof(mac), .val.dst_mac = {2},
					.mask.dst_mac = {0xff}};
	struct ibv_flow_spec_ipv6 ipv6 = {.type = IBV_FLOW_SPEC_IPV6, .size = sizeof(ipv6)};
	struct {
		struct ibv_flow_spec_ipv4 ip;
		struct ibv_flow_spec_tcp_udp udp;
	} udp = {
		{IBV_FLOW_SPEC_IPV4, sizeof(udp.ip), .val.src_ip = inet_addr(vectors[0].source),
		 .mask.src_ip = UINT32_MAX},
		{IBV_FLOW_SPEC_UDP, sizeof(udp.udp), .val.dst_port = htons(1766),
		 .mask.dst_port = UINT16_MAX},
	};
	struct ibv_qp *a, *b;
	uint8_t *frame;

	rig_up();
	a = another_qp();
	b = another_qp();
	CHECK(make_flow(a, IBV_FLOW_ATTR_NORMAL, 2, &mac, sizeof(mac)) != NULL);
	CHECK(make_flow(b, IBV_FLOW_ATTR_NORMAL, 1, &udp, sizeof(udp)) != NULL);
	check_steered(build(&vectors[0], IPPROTO_UDP), a, 0, b, 1);
	check_steered(build(&vectors[0], IPPROTO_TCP), a, 1, b, 0);
	check_steered(build(&vectors[1], IPPROTO_UDP), a, 1, b, 0);
	/* At one priority the older mask wins, and equal rules both deliver. */
	CHECK(make_flow(b, IBV_FLOW_ATTR_NORMAL, 2, &ipv6, sizeof(ipv6)) != NULL);
	frame = build(&vectors[5], IPPROTO_UDP);
	check_steered(frame, a, 1, b, 0);
	CHECK(make_flow(b, IBV_FLOW_ATTR_NORMAL, 2, &mac, sizeof(mac)) != NULL);
	check_steered(frame, a, 1, b, 1);
	/* A rule for multicast alone comes after every priority. */
	frame[0] = mac.val.dst_mac[0] = 1;
	CHECK(make_flow(a, IBV_FLOW_ATTR_NORMAL, 0, &mac, sizeof(mac)) != NULL);
	check_steered(frame, a, 0, b, 1);
	CHECK_REFUSED(make_flow(a, IBV_FLOW_ATTR_NORMAL, 16, NULL, 0), ENOMEM);
	mac.val.dst_mac[1] = 1;
	CHECK_REFUSED(make_flow(a, IBV_FLOW_ATTR_NORMAL, 0, &mac, sizeof(mac)), EINVAL);
}

SCENARIO(default_rules_get_what_nothing_else_takes)
{
	struct ibv_qp *all, *multicast;
	uint8_t *frame;

	rig_up();
	all = another_qp();
	multicast = another_qp();
	frame = build(&vectors[0], IPPROTO_UDP);
	CHECK(make_flow(all, IBV_FLOW_ATTR_ALL_DEFAULT, 0, NULL, 0) != NULL);
	CHECK(make_flow(multicast, IBV_FLOW_ATTR_MC_DEFAULT, 0, NULL, 0) != NULL);
	check_steered(frame, all, 0, multicast, 0);
	CHECK_EQUAL(ibv_destroy_flow(rig.flow), 0);
	check_steered(frame, all, 1, multicast, 0);
	frame[0] = 1;
	check_steered(frame, all, 1, multicast, 1);
	memset(frame, 0xff, 6); /* the netdev takes broadcasts */
	check_steered(frame, all, 0, multicast, 0);
	CHECK_EQUAL(account().rx_no_rule, 1);
}

/* A lane whose rule has the lowest priority and no tag, and a QP for more rules that lead to it. */
static struct lane lane;
static struct ibv_qp *to_lane;

static void
tagging_rig(void)
{
	rig_up();
	CHECK_EQUAL(ibv_destroy_flow(rig.flow), 0);
	lane = make_lane(false, 0);
	to_lane = make_hash_qp(&lane, 0, 0);
	CHECK(make_flow(to_lane, IBV_FLOW_ATTR_NORMAL, 15, NULL, 0) != NULL);
}

static uint32_t
tag_of(const uint8_t *frame)
{
	return be32toh(receive(&lane, frame)->sop_drop_qpn);
}

static void
check_dropped(const uint8_t *frame)
{
	uint64_t before = account().rx_frames;

	CHECK(card->inject(0, frame, FRAME));
	card->step();
	CHECK_EQUAL(account().rx_frames, before);
}

/* A tag of 0 stands for a drop. */
static struct ibv_flow *
add_spec(const void *spec, uint32_t tag)
{
	struct ibv_flow_spec_action_tag mark = {IBV_FLOW_SPEC_ACTION_TAG, sizeof(mark), tag};
	struct ibv_flow_spec_action_drop drop = {IBV_FLOW_SPEC_ACTION_DROP, sizeof(drop)};
	size_t size = ((const struct ibv_flow_spec *)spec)->hdr.size;
	size_t action = tag != 0 ? sizeof(mark) : sizeof(drop);
	uint8_t specs[256];

	memcpy(specs, spec, size);
	memcpy(specs + size, tag != 0 ? (void *)&mark : (void *)&drop, action);
	return make_flow(to_lane, IBV_FLOW_ATTR_NORMAL, 1, specs, size + action);
}

SCENARIO(specifications_tag_and_drop, .tags = "linux")
{
	const struct vector *four = &vectors[0], *six = &vectors[FIRST_IPV6_VECTOR];
	struct ibv_flow_spec_eth vlan = {IBV_FLOW_SPEC_ETH, sizeof(vlan), .val.vlan_tag = htons(7),
					 .mask.vlan_tag = htons(0xfff)};
	struct ibv_flow_spec_ipv4_ext icmp = {IBV_FLOW_SPEC_IPV4_EXT, sizeof(icmp),
					      .val = {.proto = IPPROTO_ICMP, .tos = 0xb8},
					      .mask = {.proto = 0xff, .tos = 0xfc}};
	struct ibv_flow_spec_ipv6 label = {IBV_FLOW_SPEC_IPV6, sizeof(label),
					   .val.flow_label = htonl(0x1234),
					   .mask.flow_label = htonl(0xfffff)};
	struct ibv_flow_spec_tcp_udp tcp = {IBV_FLOW_SPEC_TCP, sizeof(tcp),
					    .val.src_port = htons(four->source_port),
					    .mask.src_port = UINT16_MAX};
	uint8_t *frame;

	tagging_rig();
	CHECK(add_spec(&vlan, 1) && add_spec(&icmp, 2) && add_spec(&label, 0xffffff));
	CHECK(add_spec(&tcp, 0) != NULL);
	CHECK_EQUAL(tag_of(add_tag(build(four, IPPROTO_UDP), 0x8100, 0xa007)), 1);
	CHECK_EQUAL(tag_of(add_tag(build(four, IPPROTO_UDP), 0x8100, 8)), 0);
	CHECK_EQUAL(tag_of(add_tag(build(four, IPPROTO_UDP), 0x88a8, 7)), 0);
	frame = build(four, IPPROTO_ICMP);
	CHECK_EQUAL(tag_of(frame), 0);
	frame[IP_AT + 1] = 0xb9;
	CHECK_EQUAL(tag_of(frame), 2);
	frame = build(six, IPPROTO_UDP);
	CHECK_EQUAL(tag_of(frame), 0);
	put16(frame + IP_AT + 2, 0x1234);
	CHECK_EQUAL(tag_of(frame), 0xffffff);
	check_dropped(build(four, IPPROTO_TCP));
	check_dropped(build(six, IPPROTO_TCP));
	CHECK_EQUAL(tag_of(build(&vectors[1], IPPROTO_TCP)), 0);

	/* Equal rules share one entry, which has one fate and one tag. */
	CHECK_REFUSED(add_spec(&vlan, 3), EEXIST);
	CHECK_REFUSED(add_spec(&vlan, 0), EEXIST);
	CHECK_REFUSED(add_spec(&tcp, 1 << 24), EINVAL);
	icmp.mask.ttl = 0xff;
	CHECK_REFUSED(add_spec(&icmp, 4), EOPNOTSUPP);
	label.mask.hop_limit = 0xff;
	CHECK_REFUSED(add_spec(&label, 4), EOPNOTSUPP);
}

/* The outer headers, with one byte set. They last until the next call. */
static struct mlx5dv_flow_match_parameters *
parameters(unsigned int at, uint8_t byte)
{
	static struct mlx5dv_flow_match_parameters *made;

	free(made);
	made = calloc(1, sizeof(*made) + 64);
	CHECK(made != NULL);
	made->match_sz = 64;
	((uint8_t *)made->match_buf)[at] = byte;
	return made;
}

static struct mlx5dv_flow_matcher *
make_matcher(uint16_t priority, unsigned int at, uint8_t mask)
{
	struct mlx5dv_flow_matcher_attr attr = {.priority = priority,
						.match_criteria_enable = 1,
						.match_mask = parameters(at, mask)};
	struct mlx5dv_flow_matcher *matcher = mlx5dv_create_flow_matcher(rig.context, &attr);

	CHECK(matcher != NULL);
	return matcher;
}

static struct ibv_flow *
add_match(struct mlx5dv_flow_matcher *matcher, unsigned int at, uint8_t value, uint32_t tag)
{
	struct mlx5dv_flow_action_attr drop = {.type = MLX5DV_FLOW_ACTION_DROP};
	struct mlx5dv_flow_action_attr mark[] = {
		{.type = MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = to_lane},
		{.type = MLX5DV_FLOW_ACTION_TAG, .tag_value = tag},
	};

	return mlx5dv_create_flow(matcher, parameters(at, value), tag != 0 ? 2 : 1,
				  tag != 0 ? mark : &drop);
}

SCENARIO(matchers_lead_to_a_qp_or_drop, .tags = "linux")
{
	enum {
		DESTINATION_MAC = 8,
		TIME_TO_LIVE = 27
	};
	struct mlx5dv_flow_matcher *ttl, *multicast;
	struct ibv_flow *flow;
	uint8_t *frame;

	tagging_rig();
	ttl = make_matcher(3, TIME_TO_LIVE, 0x7f);
	multicast = make_matcher(0, DESTINATION_MAC, 1);
	flow = add_match(ttl, TIME_TO_LIVE, 9, 77);
	CHECK(flow != NULL && add_match(ttl, TIME_TO_LIVE, 1, 0) != NULL);
	CHECK(add_match(multicast, DESTINATION_MAC, 1, 5) != NULL);
	frame = build(&vectors[0], IPPROTO_UDP);
	CHECK_EQUAL(tag_of(frame), 0);
	frame[IP_AT + 8] = 1;
	check_dropped(frame);
	frame[IP_AT + 8] = 9;
	CHECK_EQUAL(tag_of(frame), 77);
	frame[0] = 1; /* the multicast table comes last, whatever the priority */
	CHECK_EQUAL(tag_of(frame), 77);
	CHECK_EQUAL(ibv_destroy_flow(flow), 0);
	CHECK_EQUAL(tag_of(frame), 0);

	CHECK_EQUAL(mlx5dv_destroy_flow_matcher(ttl), EBUSY);
	CHECK_REFUSED(add_match(ttl, TIME_TO_LIVE, 0x80, 1), EINVAL);
	CHECK_REFUSED(add_match(ttl, TIME_TO_LIVE, 1, 1), EEXIST);
	CHECK_REFUSED(add_match(make_matcher(16, 0, 0), 0, 0, 1), ENOMEM);
}
