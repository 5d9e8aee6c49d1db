/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/param.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/rss.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/flow.h"
#include "uverbs/core/qp.h"
#include "uverbs/mlx5/flow.h"

enum {
	MATCH_OUTER_HEADERS = 1 << 0,
	MATCH_MISCELLANEOUS = 1 << 1,
};

struct matcher {
	struct object object;
	union match mask;
	uint16_t priority;
	bool modelled; /* it looks only at the outer headers of received frames */
};

/* A rule while its specifications are read. */
struct draft {
	struct rule rule;
	unsigned int specs;
	bool multicast;
	bool drop;
};

static bool
is_multicast_mac(const struct rule *rule)
{
	return rule->mask.destination_mac[0] & rule->value.destination_mac[0] & 1;
}

static bool
is_multicast_ipv4(const union match *match)
{
	return match->destination_ip[MATCH_IPV4_AT] >> 4 == 0xe;
}

static int
set_protocol(struct rule *rule, uint8_t mask, uint8_t value)
{
	if (mask == 0)
		return 0;
	if (rule->mask.protocol != 0 &&
	    (rule->mask.protocol != mask || rule->value.protocol != value))
		return -EINVAL;
	rule->mask.protocol = mask;
	rule->value.protocol = value;
	return 0;
}

static void
copy_filter(union match *to, uint32_t type, const union filter *from)
{
	if (type == IBV_FLOW_SPEC_ETH) {
		memcpy(to->destination_mac, from->ethernet.dst_mac, ETH_ALEN);
		memcpy(to->source_mac, from->ethernet.src_mac, ETH_ALEN);
		to->ether_type = from->ethernet.ether_type;
		to->vlan = from->ethernet.vlan_tag;
	} else if (type == IBV_FLOW_SPEC_IPV4) {
		memcpy(to->source_ip + MATCH_IPV4_AT, &from->ipv4.src_ip, sizeof(__be32));
		memcpy(to->destination_ip + MATCH_IPV4_AT, &from->ipv4.dst_ip, sizeof(__be32));
		to->traffic_class = from->ipv4.tos;
	} else if (type == IBV_FLOW_SPEC_IPV6) {
		memcpy(to->source_ip, from->ipv6.src_ip, sizeof(to->source_ip));
		memcpy(to->destination_ip, from->ipv6.dst_ip, sizeof(to->destination_ip));
		to->traffic_class = from->ipv6.traffic_class;
		to->flow_label = from->ipv6.flow_label;
	} else {
		__be16 *ports = type == IBV_FLOW_SPEC_TCP ? to->tcp_ports : to->udp_ports;

		ports[0] = from->ports.src_port;
		ports[1] = from->ports.dst_port;
	}
}

static int
read_filter(struct rule *rule, uint32_t type, const uint8_t *body, size_t size)
{
	union filter value, mask;

	if (!flow_split_filter(body, size, &value, &mask))
		return -EINVAL;
	if (type == IBV_FLOW_SPEC_ETH && mask.ethernet.vlan_tag == 0)
		value.ethernet.vlan_tag = 0;
	copy_filter(&rule->value, type, &value);
	copy_filter(&rule->mask, type, &mask);
	switch (type) {
	case IBV_FLOW_SPEC_ETH:
		if (mask.ethernet.vlan_tag != 0)
			flow_match_flags(rule, MATCH_CUSTOMER_VLAN, MATCH_CUSTOMER_VLAN);
		return 0;
	case IBV_FLOW_SPEC_IPV4:
		if (mask.ipv4.ttl != 0 || mask.ipv4.flags != 0)
			return -EOPNOTSUPP;
		flow_match_flags(rule, MATCH_IP_VERSION, 4 << MATCH_IP_VERSION_SHIFT);
		return set_protocol(rule, mask.ipv4.proto, value.ipv4.proto);
	case IBV_FLOW_SPEC_IPV6:
		if (be32toh(mask.ipv6.flow_label | value.ipv6.flow_label) > MATCH_FLOW_LABEL)
			return -EINVAL;
		if (mask.ipv6.hop_limit != 0)
			return -EOPNOTSUPP;
		flow_match_flags(rule, MATCH_IP_VERSION, 6 << MATCH_IP_VERSION_SHIFT);
		return set_protocol(rule, mask.ipv6.next_hdr, value.ipv6.next_hdr);
	default:
		return set_protocol(rule, UINT8_MAX,
				    type == IBV_FLOW_SPEC_TCP ? IPPROTO_TCP : IPPROTO_UDP);
	}
}

static int
read_spec(struct draft *draft, uint32_t type, const uint8_t *body, size_t size)
{
	switch (type) {
	case IBV_FLOW_SPEC_ETH:
	case IBV_FLOW_SPEC_IPV4:
	case IBV_FLOW_SPEC_IPV6:
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
		return read_filter(&draft->rule, type, body, size);
	case IBV_FLOW_SPEC_ACTION_TAG:
		if (size < sizeof(draft->rule.tag))
			return -EINVAL;
		memcpy(&draft->rule.tag, body, sizeof(draft->rule.tag));
		draft->rule.tagged = true;
		return draft->rule.tag > MAX_FLOW_TAG ? -EINVAL : 0;
	case IBV_FLOW_SPEC_ACTION_DROP:
		draft->drop = true;
		return 0;
	default:
		return -EINVAL;
	}
}

static bool
ether_type_agrees(const struct rule *rule)
{
	unsigned int version =
		(be16toh(rule->value.flags) & MATCH_IP_VERSION) >> MATCH_IP_VERSION_SHIFT;

	if (version == 0 || rule->mask.ether_type == 0)
		return true;
	return rule->mask.ether_type == UINT16_MAX &&
	       be16toh(rule->value.ether_type) == (version == 4 ? ETH_P_IP : ETH_P_IPV6);
}

static int
add_spec(void *state, uint32_t type, const uint8_t *body, size_t size)
{
	struct draft *draft = state;
	int error = read_spec(draft, type, body, size);

	/* The kernel judges whether a flow is for multicast by its first specification alone. */
	if (draft->specs++ == 0)
		draft->multicast =
			is_multicast_mac(&draft->rule) ||
			(type == IBV_FLOW_SPEC_IPV4 && is_multicast_ipv4(&draft->rule.value));
	return error;
}

int
mlx5_make_flow_rules(const struct flow_request *request, struct rule *rules)
{
	const struct ib_uverbs_flow_attr *attr = request->attr;
	bool passes_on = attr->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	struct draft draft = {.rule.passes_on = passes_on};
	int error;

	if (attr->flags & ~IBV_FLOW_ATTR_FLAGS_DONT_TRAP)
		return attr->flags & IBV_FLOW_ATTR_FLAGS_EGRESS ? -EOPNOTSUPP : -EINVAL;
	if (attr->priority > MAX_PRIORITY)
		return -ENOMEM;
	error = flow_read_specs(request, add_spec, &draft);
	if (error != 0)
		return error;
	if (!ether_type_agrees(&draft.rule))
		return -EINVAL;
	switch (attr->type) {
	case IBV_FLOW_ATTR_NORMAL:
		rules[0] = draft.rule;
		rules[0].tir = draft.drop ? NULL : request->tir;
		rules[0].table = draft.multicast && !passes_on ? MULTICAST_TABLE :
								 2U * attr->priority + !passes_on;
		return 1;
	case IBV_FLOW_ATTR_ALL_DEFAULT:
	case IBV_FLOW_ATTR_MC_DEFAULT:
		return passes_on ? -EINVAL : flow_default_rules(request, rules);
	default:
		return -EOPNOTSUPP;
	}
}

/* Returns whether the outer headers and the flow label are all that the parameters mention. */
static bool
read_match(struct call *call, uint16_t id, union match *match)
{
	size_t length;
	const uint8_t *bytes = call_bytes(call, id, 1, &length);

	*match = (union match){.words = {0}};
	if (bytes == NULL)
		return false;
	memcpy(match, bytes, MIN(length, sizeof(*match)));
	return match_is_modelled(match);
}

int
mlx5_create_matcher(struct call *call)
{
	union match mask;
	bool outer_only = read_match(call, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_MASK, &mask);
	uint64_t egress = call_optional_number(call, MLX5_IB_ATTR_FLOW_MATCHER_FT_TYPE) |
			  call_optional_number(call, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_FLAGS);
	struct matcher *matcher;
	uint16_t priority;
	uint8_t criteria;

	call_struct(call, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_TYPE, &priority, sizeof(priority),
		    sizeof(priority));
	call_struct(call, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_CRITERIA, &criteria, sizeof(criteria),
		    sizeof(criteria));
	if (call->error != 0)
		return call->error;
	matcher = object_create(call->context, KIND_MATCHER, sizeof(*matcher), NULL);
	matcher->mask = mask;
	matcher->priority = priority;
	matcher->modelled =
		outer_only && egress == 0 &&
		((criteria & MATCH_OUTER_HEADERS) || all_zero(&mask, MATCH_PART_BYTES)) &&
		((criteria & MATCH_MISCELLANEOUS) || mask.flow_label == 0);
	call_reply_object(call, MLX5_IB_ATTR_FLOW_MATCHER_CREATE_HANDLE, &matcher->object);
	return 0;
}

/* Finds the flow's TIR. Returns the object that the flow is to hold, or NULL if it names none. */
static struct object *
read_destination(struct call *call, struct tir **tir)
{
	struct object *object;

	if (call_find(call, MLX5_IB_ATTR_CREATE_FLOW_DEST_QP) != NULL) {
		object = call_object(call, MLX5_IB_ATTR_CREATE_FLOW_DEST_QP, KIND_QP);
		*tir = object != NULL ? ((struct verbs_qp *)object)->tir : NULL;
	} else if (call_find(call, MLX5_IB_ATTR_CREATE_FLOW_DEST_DEVX) != NULL) {
		object = call_any_object(call, MLX5_IB_ATTR_CREATE_FLOW_DEST_DEVX);
		*tir = object != NULL && object->kind == KIND_TIR ? (struct tir *)object : NULL;
	} else {
		return NULL;
	}
	if (*tir == NULL)
		call->error = -EINVAL;
	return object;
}

int
mlx5_create_matcher_flow(struct call *call)
{
	struct matcher *matcher = call_object(call, MLX5_IB_ATTR_CREATE_FLOW_MATCHER, KIND_MATCHER);
	uint64_t flags = call_optional_number(call, MLX5_IB_ATTR_CREATE_FLOW_FLAGS);
	struct rule rule = {.tag = call_optional_number(call, MLX5_IB_ATTR_CREATE_FLOW_TAG)};
	bool outer_only = read_match(call, MLX5_IB_ATTR_CREATE_FLOW_MATCH_VALUE, &rule.value);
	struct object *destination = read_destination(call, &rule.tir);
	struct flow *flow;
	int error;

	if (!card_has(call->card, SIM_FEATURE_NET_RAW))
		return -EPERM;
	if (call->error != 0)
		return call->error;
	if ((destination == NULL) == (flags == 0) || rule.tag > MAX_FLOW_TAG)
		return -EINVAL;
	if (matcher->priority > MAX_PRIORITY)
		return -ENOMEM;
	if (!matcher->modelled || !outer_only || (flags & ~MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP) ||
	    call_find(call, MLX5_IB_ATTR_CREATE_FLOW_ARR_FLOW_ACTIONS) != NULL ||
	    call_find(call, MLX5_IB_ATTR_CREATE_FLOW_ARR_COUNTERS_DEVX) != NULL)
		return -EOPNOTSUPP;
	rule.mask = matcher->mask;
	rule.tagged = call_find(call, MLX5_IB_ATTR_CREATE_FLOW_TAG) != NULL;
	rule.table = 2U * matcher->priority + 1;
	if (is_multicast_mac(&rule) ||
	    (is_multicast_ipv4(&rule.mask) && is_multicast_ipv4(&rule.value)))
		rule.table = MULTICAST_TABLE;
	error = flow_install(call->context, call->card, &rule, 1, &flow);
	if (error != 0)
		return error;
	object_hold(&flow->object, matcher);
	if (destination != NULL)
		object_hold(&flow->object, destination);
	call_reply_object(call, MLX5_IB_ATTR_CREATE_FLOW_HANDLE, &flow->object);
	return 0;
}
