/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <string.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/rss.h"
#include "sim_control.h"
#include "uverbs/core/flow.h"
#include "uverbs/mlx5/counters.h"
#include "uverbs/mlx5/flow.h"

/* A rule while its specifications are read. */
struct draft {
	struct call *call;
	struct object *counters;
	struct rule rule;
	unsigned int specs;
	bool multicast;
	uint32_t last_type;
};

static struct match_headers *
headers_of(union match *match, enum level level)
{
	return level == INNER ? &match->inner : &match->outer;
}

static int
set_protocol(struct rule *rule, enum level level, uint8_t mask, uint8_t value)
{
	struct match_headers *masks = headers_of(&rule->mask, level);
	struct match_headers *values = headers_of(&rule->value, level);

	if (mask == 0)
		return 0;
	if (masks->protocol != 0 && (masks->protocol != mask || values->protocol != value))
		return -EINVAL;
	masks->protocol = mask;
	values->protocol = value;
	return 0;
}

static void
set_flags(struct rule *rule, enum level level, uint16_t mask, uint16_t value)
{
	headers_of(&rule->mask, level)->flags |= htobe16(mask);
	headers_of(&rule->value, level)->flags |= htobe16(value);
}

/* The specification before a label says where that is. */
static __be32 *
label_of(union match *match, enum level level, uint32_t last_type)
{
	if (last_type == IBV_FLOW_SPEC_UDP)
		return &match->mpls_over_udp;
	return last_type == IBV_FLOW_SPEC_GRE ? &match->mpls_over_gre : &match->mpls[level];
}

static void
copy_filter(const struct draft *draft, union match *match, uint32_t type, enum level level,
	    const union filter *from)
{
	struct match_headers *to = headers_of(match, level);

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
		match->flow_label[level] = from->ipv6.flow_label;
	} else if (type == IBV_FLOW_SPEC_VXLAN_TUNNEL) {
		match->vxlan_vni = htobe32(be32toh(from->vxlan.tunnel_id) << 8);
	} else if (type == IBV_FLOW_SPEC_GRE) {
		match->gre_protocol = from->gre.protocol;
		match->gre_key = from->gre.key;
	} else if (type == IBV_FLOW_SPEC_MPLS) {
		*label_of(match, level, draft->last_type) = from->mpls.label;
	} else {
		__be16 *ports = type == IBV_FLOW_SPEC_TCP ? to->tcp_ports : to->udp_ports;

		ports[0] = from->ports.src_port;
		ports[1] = from->ports.dst_port;
	}
}

static int
read_filter(struct draft *draft, uint32_t type, enum level level, const uint8_t *body, size_t size)
{
	struct rule *rule = &draft->rule;
	union filter value, mask;

	if (!flow_split_filter(body, size, &value, &mask))
		return -EINVAL;
	if (type == IBV_FLOW_SPEC_ETH && mask.ethernet.vlan_tag == 0)
		value.ethernet.vlan_tag = 0;
	copy_filter(draft, &rule->value, type, level, &value);
	copy_filter(draft, &rule->mask, type, level, &mask);
	switch (type) {
	case IBV_FLOW_SPEC_ETH:
		if (mask.ethernet.vlan_tag != 0)
			set_flags(rule, level, MATCH_CUSTOMER_VLAN, MATCH_CUSTOMER_VLAN);
		return 0;
	case IBV_FLOW_SPEC_IPV4:
		if (mask.ipv4.ttl != 0 || mask.ipv4.flags != 0)
			return -EOPNOTSUPP;
		set_flags(rule, level, MATCH_IP_VERSION, 4 << MATCH_IP_VERSION_SHIFT);
		return set_protocol(rule, level, mask.ipv4.proto, value.ipv4.proto);
	case IBV_FLOW_SPEC_IPV6:
		if (be32toh(mask.ipv6.flow_label | value.ipv6.flow_label) > MATCH_FLOW_LABEL)
			return -EINVAL;
		if (mask.ipv6.hop_limit != 0)
			return -EOPNOTSUPP;
		set_flags(rule, level, MATCH_IP_VERSION, 6 << MATCH_IP_VERSION_SHIFT);
		return set_protocol(rule, level, mask.ipv6.next_hdr, value.ipv6.next_hdr);
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
		return level == INNER ||
				       be32toh(mask.vxlan.tunnel_id | value.vxlan.tunnel_id) >> 24 ?
			       -EINVAL :
			       0;
	case IBV_FLOW_SPEC_GRE:
		return mask.gre.c_ks_res0_ver != 0 ?
			       -EOPNOTSUPP :
			       set_protocol(rule, level, UINT8_MAX, IPPROTO_GRE);
	case IBV_FLOW_SPEC_MPLS:
		return (rule->mask.mpls_over_gre | rule->mask.mpls_over_udp) != 0 &&
				       !card_has(draft->call->card, SIM_FEATURE_MPLS) ?
			       -EOPNOTSUPP :
			       0;
	default:
		return set_protocol(rule, level, UINT8_MAX,
				    type == IBV_FLOW_SPEC_TCP ? IPPROTO_TCP : IPPROTO_UDP);
	}
}

static int
read_counters(struct draft *draft, const uint8_t *body, size_t size)
{
	uint32_t handle;

	if (size < sizeof(handle) || draft->counters != NULL)
		return -EINVAL;
	memcpy(&handle, body, sizeof(handle));
	draft->counters = call_handle(draft->call, handle, KIND_VERBS_COUNTERS);
	return draft->counters == NULL ? -EINVAL : 0;
}

static int
read_spec(struct draft *draft, uint32_t type, const uint8_t *body, size_t size)
{
	switch (type < IBV_FLOW_SPEC_ACTION_TAG ? type & ~IBV_FLOW_SPEC_INNER : type) {
	case IBV_FLOW_SPEC_ETH:
	case IBV_FLOW_SPEC_IPV4:
	case IBV_FLOW_SPEC_IPV6:
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
	case IBV_FLOW_SPEC_VXLAN_TUNNEL:
	case IBV_FLOW_SPEC_GRE:
	case IBV_FLOW_SPEC_MPLS:
		return read_filter(draft, type & ~IBV_FLOW_SPEC_INNER,
				   type & IBV_FLOW_SPEC_INNER ? INNER : OUTER, body, size);
	case IBV_FLOW_SPEC_ACTION_TAG:
		if (size < sizeof(draft->rule.tag))
			return -EINVAL;
		memcpy(&draft->rule.tag, body, sizeof(draft->rule.tag));
		draft->rule.tagged = true;
		return draft->rule.tag > MAX_FLOW_TAG ? -EINVAL : 0;
	case IBV_FLOW_SPEC_ACTION_DROP:
		draft->rule.drops = true;
		return 0;
	case IBV_FLOW_SPEC_ACTION_COUNT:
		return read_counters(draft, body, size);
	default:
		return -EINVAL;
	}
}

static bool
ether_type_agrees(const struct match_headers *mask, const struct match_headers *value)
{
	unsigned int version = (be16toh(value->flags) & MATCH_IP_VERSION) >> MATCH_IP_VERSION_SHIFT;

	if (version == 0 || mask->ether_type == 0)
		return true;
	return mask->ether_type == UINT16_MAX &&
	       be16toh(value->ether_type) == (version == 4 ? ETH_P_IP : ETH_P_IPV6);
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
	draft->last_type = type;
	return error;
}

int
mlx5_make_flow_rules(const struct flow_request *request, struct rule *rules)
{
	const struct ib_uverbs_flow_attr *attr = request->attr;
	bool passes_on = attr->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	bool egress = attr->flags & IBV_FLOW_ATTR_FLAGS_EGRESS;
	struct draft draft = {
		.call = request->call,
		.rule = {.indexes = MLX5_TABLE_ENTRIES, .egress = egress, .passes_on = passes_on}};
	int error;

	if ((attr->flags & ~(IBV_FLOW_ATTR_FLAGS_DONT_TRAP | IBV_FLOW_ATTR_FLAGS_EGRESS)) ||
	    (egress && attr->type != IBV_FLOW_ATTR_NORMAL))
		return -EINVAL;
	if (egress && passes_on)
		return -EOPNOTSUPP;
	if (attr->priority > MAX_PRIORITY)
		return -ENOMEM;
	error = flow_read_specs(request, add_spec, &draft);
	if (error != 0)
		return error;
	if (!ether_type_agrees(&draft.rule.mask.outer, &draft.rule.value.outer) ||
	    !ether_type_agrees(&draft.rule.mask.inner, &draft.rule.value.inner))
		return -EINVAL;
	if (draft.counters != NULL)
		error = mlx5_bind_counters(request->call, draft.counters, &draft.rule.counter_id);
	if (error != 0)
		return error;
	*request->counters = draft.counters;
	switch (attr->type) {
	case IBV_FLOW_ATTR_NORMAL:
		rules[0] = draft.rule;
		rules[0].tir = draft.rule.drops || egress ? NULL : request->tir;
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
