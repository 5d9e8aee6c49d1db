/* SPDX-License-Identifier: BSD-3-Clause */

/* Random rules come and go, and each random frame must end where a plain search of them says. */

#include "round_trip.h"

#define GROUPS 4
#define RULES 64

enum field {
	VLAN_ID,
	TOS,
	SOURCE, /* the last 32 bits of an address */
	DESTINATION,
	SOURCE_PORT,
	DESTINATION_PORT,
	VNI,
	INNER_SOURCE,
	FIELDS_IN_ALL
};

/* A frame, or with masks a pattern. Zero stands for "none" in one, and for "any" in the other. */
struct shape {
	uint8_t tagged, version, protocol, vxlan;
	uint32_t value[FIELDS_IN_ALL], mask[FIELDS_IN_ALL];
};

static struct model {
	struct rte_flow *flow;
	uint32_t group, priority;
	struct shape pattern;
	uint32_t next_group; /* or 0 */
	int queue;	     /* or LOST */
} rules[RULES];

static const uint32_t widths[FIELDS_IN_ALL] = {12, 8, 32, 32, 16, 16, 24, 32};

/* Each field has four values, which differ in a high bit and in a low one. */
static uint32_t
random_value(enum field field)
{
	return 0x10 | random_below(2) << (widths[field] - 2) | random_below(2);
}

static bool
has_field(const struct shape *shape, enum field field)
{
	return field == VLAN_ID		 ? shape->tagged :
	       field <= DESTINATION	 ? shape->version != 0 :
	       field <= DESTINATION_PORT ? shape->protocol != 0 :
					   shape->vxlan;
}

static struct shape
random_shape(bool is_frame)
{
	struct shape shape = {.tagged = random_below(4) == 0};

	if (random_below(is_frame ? 20 : 6) != 0)
		shape.version = random_below(2) ? 4 : 6;
	if (shape.version != 0 && random_below(is_frame ? 10 : 3) != 0)
		shape.protocol = random_below(3) ? IPPROTO_UDP : IPPROTO_TCP;
	shape.vxlan = shape.protocol == IPPROTO_UDP && random_below(2);
	for (enum field field = 0; field < FIELDS_IN_ALL; field++) {
		const uint32_t all = RTE_BIT64(widths[field]) - 1;
		const uint32_t masks[] = {all, all & ~0xfu, 0xf};

		if (has_field(&shape, field) && (is_frame || random_below(4) == 0))
			shape.mask[field] = is_frame ? all : masks[random_below(RTE_DIM(masks))];
		shape.value[field] = random_value(field) & shape.mask[field];
	}
	if (shape.vxlan) {
		shape.value[DESTINATION_PORT] = RTE_VXLAN_DEFAULT_PORT;
		shape.mask[DESTINATION_PORT] = UINT16_MAX;
	}
	return shape;
}

static bool
matches(const struct shape *pattern, const struct shape *frame)
{
	for (enum field field = 0; field < FIELDS_IN_ALL; field++)
		if ((frame->value[field] & pattern->mask[field]) != pattern->value[field])
			return false;
	return pattern->tagged <= frame->tagged && pattern->vxlan <= frame->vxlan &&
	       (pattern->version == 0 || pattern->version == frame->version) &&
	       (pattern->protocol == 0 || pattern->protocol == frame->protocol);
}

/* Among matching rules of one priority, rte_flow lets any win. */
static bool
may_end_so(uint32_t group, const struct shape *frame, int queue, int mark)
{
	uint32_t best = UINT32_MAX;

	for (const struct model *rule = rules; rule < rules + RULES; rule++)
		if (rule->flow != NULL && rule->group == group && matches(&rule->pattern, frame))
			best = RTE_MIN(best, rule->priority);
	if (best == UINT32_MAX)
		return queue == (group == 0 ? 0 : LOST) && mark < 0;
	for (const struct model *rule = rules; rule < rules + RULES; rule++) {
		if (rule->flow == NULL || rule->group != group || rule->priority != best ||
		    !matches(&rule->pattern, frame))
			continue;
		if (rule->next_group != 0 ?
			    may_end_so(rule->next_group, frame, queue, mark) :
			    queue == rule->queue && (queue == LOST || mark == rule - rules))
			return true;
	}
	return false;
}

static void
put_address(void *address, size_t size, uint32_t last_bits)
{
	const rte_be32_t bytes = rte_cpu_to_be_32(last_bits);

	memcpy((uint8_t *)address + size - sizeof(bytes), &bytes, sizeof(bytes));
}

static struct packet
packet_like(const struct shape *shape)
{
	struct tunnel tunnel = {TUNNEL_VXLAN, shape->value[VNI], .inner = frame_of(4, IPPROTO_TCP)};
	const size_t size = shape->version == 6 ? 16 : 4;
	struct frame frame = shape->vxlan ?
				     frame_around(&tunnel, shape->version) :
				     frame_of(shape->version, shape->protocol ?: IPPROTO_IGMP);

	put_address(tunnel.inner.source, 4, shape->value[INNER_SOURCE]);
	put_address(frame.source, size, shape->value[SOURCE]);
	put_address(frame.destination, size, shape->value[DESTINATION]);
	frame.tagged = shape->tagged;
	frame.tci = shape->value[VLAN_ID];
	frame.traffic_class = shape->value[TOS];
	frame.source_port = shape->value[SOURCE_PORT];
	frame.destination_port = shape->value[DESTINATION_PORT];
	return packet_of(frame);
}

struct items {
	struct rte_flow_item_vlan vlan;
	struct rte_flow_item_ipv4 ipv4, inner;
	struct rte_flow_item_ipv6 ipv6;
	struct rte_flow_item_tcp ports; /* UDP's come first too */
	struct rte_flow_item_vxlan vxlan;
};

static struct items
items_of(const uint32_t *fields)
{
	struct items items = {
		.vlan.hdr.vlan_tci = rte_cpu_to_be_16(fields[VLAN_ID]),
		.ipv4.hdr = {.type_of_service = fields[TOS],
			     .src_addr = rte_cpu_to_be_32(fields[SOURCE]),
			     .dst_addr = rte_cpu_to_be_32(fields[DESTINATION])},
		.ipv6.hdr.vtc_flow = rte_cpu_to_be_32(fields[TOS] << RTE_IPV6_HDR_TC_SHIFT),
		.ports.hdr = {.src_port = rte_cpu_to_be_16(fields[SOURCE_PORT]),
			      .dst_port = rte_cpu_to_be_16(fields[DESTINATION_PORT])},
		.vxlan.hdr.vx_vni = rte_cpu_to_be_32(fields[VNI] << 8),
		.inner.hdr.src_addr = rte_cpu_to_be_32(fields[INNER_SOURCE]),
	};

	put_address(&items.ipv6.hdr.src_addr, 16, fields[SOURCE]);
	put_address(&items.ipv6.hdr.dst_addr, 16, fields[DESTINATION]);
	return items;
}

static struct rte_flow *
create(const struct model *rule)
{
	const struct shape *shape = &rule->pattern;
	const struct items value = items_of(shape->value), mask = items_of(shape->mask);

#define IF(condition, TYPE, member)                                                                \
	{                                                                                          \
		(condition) ? RTE_FLOW_ITEM_TYPE_##TYPE : RTE_FLOW_ITEM_TYPE_VOID, &value.member,  \
			NULL, &mask.member                                                         \
	}
	const struct rte_flow_item *pattern = PATTERN(
		ANY(ETH), IF(shape->tagged, VLAN, vlan), IF(shape->version == 4, IPV4, ipv4),
		IF(shape->version == 6, IPV6, ipv6), IF(shape->protocol == IPPROTO_TCP, TCP, ports),
		IF(shape->protocol == IPPROTO_UDP, UDP, ports), IF(shape->vxlan, VXLAN, vxlan),
		{.type = shape->vxlan ? RTE_FLOW_ITEM_TYPE_ETH : RTE_FLOW_ITEM_TYPE_VOID},
		IF(shape->vxlan, IPV4, inner));

	return RULE(INGRESS(rule->group, rule->priority), pattern,
		    rule->next_group != 0 ? ACTIONS(JUMP(rule->next_group)) :
		    rule->queue == LOST	  ? ACTIONS(DO(DROP)) :
					    ACTIONS(MARK(rule - rules), QUEUE(rule->queue)));
}

static void
replace(struct model *rule)
{
	const uint32_t group = random_below(GROUPS);

	if (rule->flow != NULL)
		destroy(rule->flow);
	*rule = (struct model){.group = group,
			       .priority = random_below(group == 0 ? 4 : 12),
			       .pattern = random_shape(false),
			       .queue = random_below(8) == 0 ? LOST : (int)random_below(QUEUES)};
	if (group + 1 < GROUPS && random_below(group == 0 ? 4 : 12) < 3)
		rule->next_group = group + 1 + random_below(GROUPS - 1 - group);
	for (const struct model *other = rules; other < rules + RULES; other++)
		if (other->flow != NULL && other->group == group &&
		    other->priority == rule->priority &&
		    memcmp(&other->pattern, &rule->pattern, sizeof(rule->pattern)) == 0)
			return;
	rule->flow = create(rule);
}

SCENARIO(flow_random_rules, NEEDS_MARKS, .tags = "flow mlx5")
{
	unsigned int taken_by[GROUPS] = {0};

	open_flow_port(0);
	for (struct model *rule = rules; rule < rules + RULES; rule++)
		replace(rule);
	for (unsigned int round = 0; round < repeats(300, 20000); round++) {
		replace(&rules[random_below(RULES)]);
		for (int i = 0; i < 10; i++) {
			const struct shape frame = random_shape(true);
			const struct outcome outcome = round_trip(packet_like(&frame));
			const int mark =
				outcome.flags & RTE_MBUF_F_RX_FDIR_ID ? (int)outcome.mark : -1;

			if (!may_end_so(0, &frame, outcome.queue, mark))
				FAIL("in round %u a frame reaches queue %d with mark %d", round,
				     outcome.queue, mark);
			if (mark >= 0)
				taken_by[rules[mark].group]++;
		}
	}
	for (unsigned int group = 0; group < GROUPS; group++)
		CHECK(taken_by[group] >= 20);
	port_close(&flow_port);
}
