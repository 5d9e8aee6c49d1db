/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <string.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include "card/core/util.h"
#include "uverbs/core/flow.h"
#include "uverbs/mlx4/flow.h"

enum {
	LAST_PRIORITY = 0xfff,
	VLAN_ID_MASK = 0xfff,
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

/* The kernel silently ignores the source address and the EtherType. */
static bool
match_ethernet(struct rule *rule, const struct ib_uverbs_flow_eth_filter *value,
	       const struct ib_uverbs_flow_eth_filter *mask)
{
	if (mask->vlan_tag != 0) {
		if ((be16toh(mask->vlan_tag) & VLAN_ID_MASK) != VLAN_ID_MASK)
			return false;
		rule->mask.outer.vlan = htobe16(VLAN_ID_MASK);
		rule->value.outer.vlan = value->vlan_tag & rule->mask.outer.vlan;
		flow_match_flags(rule, MATCH_CUSTOMER_VLAN, MATCH_CUSTOMER_VLAN);
	}
	return match_field(rule->value.outer.destination_mac, rule->mask.outer.destination_mac,
			   value->dst_mac, mask->dst_mac, ETH_ALEN);
}

static bool
match_ipv4(struct rule *rule, const struct ib_uverbs_flow_ipv4_filter *value,
	   const struct ib_uverbs_flow_ipv4_filter *mask)
{
	flow_match_flags(rule, MATCH_IP_VERSION, 4 << MATCH_IP_VERSION_SHIFT);
	return (mask->proto | mask->tos | mask->ttl | mask->flags) == 0 &&
	       match_field(rule->value.outer.source_ip + MATCH_IPV4_AT,
			   rule->mask.outer.source_ip + MATCH_IPV4_AT, &value->src_ip,
			   &mask->src_ip, sizeof(__be32)) &&
	       match_field(rule->value.outer.destination_ip + MATCH_IPV4_AT,
			   rule->mask.outer.destination_ip + MATCH_IPV4_AT, &value->dst_ip,
			   &mask->dst_ip, sizeof(__be32));
}

static bool
match_ports(struct rule *rule, bool tcp, const struct ib_uverbs_flow_tcp_udp_filter *value,
	    const struct ib_uverbs_flow_tcp_udp_filter *mask)
{
	__be16 *values = tcp ? rule->value.outer.tcp_ports : rule->value.outer.udp_ports;
	__be16 *masks = tcp ? rule->mask.outer.tcp_ports : rule->mask.outer.udp_ports;

	rule->mask.outer.protocol = UINT8_MAX;
	rule->value.outer.protocol = tcp ? IPPROTO_TCP : IPPROTO_UDP;
	return match_field(values, masks, &value->src_port, &mask->src_port, sizeof(__be16)) &&
	       match_field(values + 1, masks + 1, &value->dst_port, &mask->dst_port,
			   sizeof(__be16));
}

/* Adds one specification to the rule. This card has none for IPv6, and no actions. */
static bool
read_spec(struct rule *rule, uint32_t type, const uint8_t *body, size_t size)
{
	union filter value, mask;

	if (!flow_split_filter(body, size, &value, &mask))
		return false;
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

static int
add_spec(void *rule, uint32_t type, const uint8_t *body, size_t size)
{
	return read_spec(rule, type, body, size) ? 0 : -EINVAL;
}

int
mlx4_make_flow_rules(const struct flow_request *request, struct rule *rules)
{
	const struct ib_uverbs_flow_attr *attr = request->attr;

	if (attr->priority > LAST_PRIORITY)
		return -EINVAL;
	/* This firmware has no sniffer rules, which the kernel needs for DONT_TRAP. */
	if (attr->flags != 0)
		return -EOPNOTSUPP;
	if (flow_read_specs(request, add_spec, &rules[0]) != 0)
		return -EINVAL;
	switch (attr->type) {
	case IBV_FLOW_ATTR_NORMAL:
		rules[0].tir = request->tir;
		/* There are more priorities than a table can have levels, so they share one table.
		 */
		rules[0].indexes = (1U << LOG_MAX_FLOW_TABLE) / (LAST_PRIORITY + 1);
		rules[0].first_index = attr->priority * rules[0].indexes;
		/* Only the default flows go without a destination address. */
		return all_zero(rules[0].mask.outer.destination_mac, ETH_ALEN) ? -EINVAL : 1;
	case IBV_FLOW_ATTR_ALL_DEFAULT:
	case IBV_FLOW_ATTR_MC_DEFAULT:
		return flow_default_rules(request, rules);
	default:
		return attr->type == IBV_FLOW_ATTR_SNIFFER ? -EOPNOTSUPP : -EINVAL;
	}
}
