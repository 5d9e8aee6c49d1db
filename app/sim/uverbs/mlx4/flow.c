/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-3's device-managed steering: the flows that mlx4_ib and the firmware accept. */

#include <netinet/in.h>

#include "card/cx3/qp.h"
#include "card/steering.h"

enum {
	LAST_PRIORITY = 0xfff,
	MAX_SPECS = 10,
	VLAN_ID_MASK = 0xfff,
};

_Static_assert((int)LAST_PRIORITY < (int)LEFTOVERS_TABLE, "each priority is a table");

struct flow {
	struct object object;
	struct card *port;
	/* The default flow for all traffic is one rule for multicast and one for unicast. */
	struct rule rules[2];
};

union filter {
	struct ib_uverbs_flow_eth_filter ethernet;
	struct ib_uverbs_flow_ipv4_filter ipv4;
	struct ib_uverbs_flow_tcp_udp_filter ports;
};

/* The firmware matches a field as a whole or not at all. */
static bool
match_field(void *to_value, void *to_mask, const void *value, const void *mask, size_t size)
{
	static const uint8_t ones[ETH_ALEN] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

	if (all_zero(mask, size))
		return true;
	memcpy(to_value, value, size);
	memcpy(to_mask, mask, size);
	return memcmp(mask, ones, size) == 0;
}

static void
match_flags(struct rule *rule, uint16_t mask, uint16_t value)
{
	rule->mask.flags |= htobe16(mask);
	rule->value.flags |= htobe16(value);
}

/* The kernel drops the source address and the EtherType without a word. */
static bool
match_ethernet(struct rule *rule, const struct ib_uverbs_flow_eth_filter *value,
	       const struct ib_uverbs_flow_eth_filter *mask)
{
	if (mask->vlan_tag != 0) {
		if ((be16toh(mask->vlan_tag) & VLAN_ID_MASK) != VLAN_ID_MASK)
			return false;
		rule->mask.vlan = htobe16(VLAN_ID_MASK);
		rule->value.vlan = value->vlan_tag & rule->mask.vlan;
		match_flags(rule, MATCH_CUSTOMER_VLAN, MATCH_CUSTOMER_VLAN);
	}
	return match_field(rule->value.destination_mac, rule->mask.destination_mac, value->dst_mac,
			   mask->dst_mac, ETH_ALEN);
}

static bool
match_ipv4(struct rule *rule, const struct ib_uverbs_flow_ipv4_filter *value,
	   const struct ib_uverbs_flow_ipv4_filter *mask)
{
	match_flags(rule, MATCH_IP_VERSION, 4 << MATCH_IP_VERSION_SHIFT);
	return (mask->proto | mask->tos | mask->ttl | mask->flags) == 0 &&
	       match_field(rule->value.source_ip + MATCH_IPV4_AT,
			   rule->mask.source_ip + MATCH_IPV4_AT, &value->src_ip, &mask->src_ip,
			   sizeof(__be32)) &&
	       match_field(rule->value.destination_ip + MATCH_IPV4_AT,
			   rule->mask.destination_ip + MATCH_IPV4_AT, &value->dst_ip, &mask->dst_ip,
			   sizeof(__be32));
}

static bool
match_ports(struct rule *rule, bool tcp, const struct ib_uverbs_flow_tcp_udp_filter *value,
	    const struct ib_uverbs_flow_tcp_udp_filter *mask)
{
	__be16 *values = tcp ? rule->value.tcp_ports : rule->value.udp_ports;
	__be16 *masks = tcp ? rule->mask.tcp_ports : rule->mask.udp_ports;

	rule->mask.protocol = UINT8_MAX;
	rule->value.protocol = tcp ? IPPROTO_TCP : IPPROTO_UDP;
	return match_field(values, masks, &value->src_port, &mask->src_port, sizeof(__be16)) &&
	       match_field(values + 1, masks + 1, &value->dst_port, &mask->dst_port,
			   sizeof(__be16));
}

/* The body is a value and then a mask. There is no IPv6, and no action. */
static bool
read_spec(struct rule *rule, uint32_t type, const uint8_t *body, size_t size)
{
	union filter value, mask;

	size /= 2;
	if (size == 0 || size % 4 != 0 || size > sizeof(value))
		return false;
	memset(&value, 0, sizeof(value));
	memset(&mask, 0, sizeof(mask));
	memcpy(&value, body, size);
	memcpy(&mask, body + size, size);
	switch (type) {
	case IBV_FLOW_SPEC_ETH:
		return match_ethernet(rule, &value.ethernet, &mask.ethernet);
	case IBV_FLOW_SPEC_IPV4:
		return match_ipv4(rule, &value.ipv4, &mask.ipv4);
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
		return match_ports(rule, type == IBV_FLOW_SPEC_TCP, &value.ports, &mask.ports);
	default:
		return false;
	}
}

static bool
read_specs(struct rule *rule, const uint8_t *specs, size_t size, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct ib_uverbs_flow_spec_hdr header;

		if (size < sizeof(header))
			return false;
		memcpy(&header, specs, sizeof(header));
		if (header.size < sizeof(header) || header.size > size || header.reserved != 0 ||
		    !read_spec(rule, header.type, specs + sizeof(header),
			       header.size - sizeof(header)))
			return false;
		specs += header.size;
		size -= header.size;
	}
	return size == 0;
}

/* Takes the specifications' rule in the first place, and returns how many rules there are. */
static int
make_rules(struct rule rules[2], const struct ib_uverbs_flow_attr *attr)
{
	const struct rule unicast = {
		.table = LEFTOVERS_TABLE, .tir = rules[0].tir, .mask.destination_mac = {1}};

	switch (attr->type) {
	case IBV_FLOW_ATTR_NORMAL:
		rules[0].table = attr->priority;
		/* Only the default flows go without a destination address. */
		return all_zero(rules[0].mask.destination_mac, ETH_ALEN) ? -EINVAL : 1;
	case IBV_FLOW_ATTR_ALL_DEFAULT:
	case IBV_FLOW_ATTR_MC_DEFAULT:
		rules[0] = rules[1] = unicast;
		rules[0].value.destination_mac[0] = 1;
		return attr->type == IBV_FLOW_ATTR_ALL_DEFAULT ? 2 : 1;
	default:
		return attr->type == IBV_FLOW_ATTR_SNIFFER ? -EOPNOTSUPP : -EINVAL;
	}
}

static void
release_flow(struct object *object)
{
	struct flow *flow = (struct flow *)object;

	for (size_t i = 0; i < ARRAY_SIZE(flow->rules); i++)
		steering_remove(flow->port, &flow->rules[i]);
}

int
mlx4_create_flow(struct call *call)
{
	struct ib_uverbs_create_flow_resp response = {0};
	struct ib_uverbs_create_flow request;
	const struct ib_uverbs_flow_attr *attr = &request.flow_attr;
	struct mlx4_queue_pair *qp;
	struct flow *flow;
	struct card *port;
	size_t length;
	const uint8_t *bytes = call_bytes(call, UVERBS_ATTR_CORE_IN, sizeof(request), &length);
	int count = -EINVAL, error;

	if (bytes == NULL)
		return call->error;
	if (!card_has(call->card, SIM_FEATURE_FLOW_STEERING))
		return -EOPNOTSUPP;
	if (!card_has(call->card, SIM_FEATURE_NET_RAW))
		return -EPERM;
	memcpy(&request, bytes, sizeof(request));
	qp = call_handle(call, request.qp_handle, KIND_QP);
	port = mlx4_port(call->card, attr->port);
	if (qp == NULL || port == NULL || request.comp_mask != 0 ||
	    attr->num_of_specs > MAX_SPECS || attr->size > length - sizeof(request) ||
	    attr->priority > LAST_PRIORITY)
		return -EINVAL;
	/* This firmware has no sniffer rules, which the kernel needs for DONT_TRAP. */
	if (attr->flags != 0)
		return -EOPNOTSUPP;
	flow = object_create(call->context, KIND_FLOW, sizeof(*flow), release_flow);
	flow->port = port;
	flow->rules[0].tir = qp->tir;
	if (read_specs(&flow->rules[0], bytes + sizeof(request), attr->size, attr->num_of_specs))
		count = make_rules(flow->rules, attr);
	error = MIN(count, 0);
	for (int i = 0; i < count && error == 0; i++)
		error = steering_add(port, &flow->rules[i]);
	if (error != 0) {
		object_destroy(&flow->object);
		return error;
	}
	object_hold(&flow->object, qp);
	object_publish(&flow->object);
	response.flow_handle = flow->object.handle;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}
