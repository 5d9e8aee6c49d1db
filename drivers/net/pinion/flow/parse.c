/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <string.h>

#include "flow/parse.h"
#include "queue/rxq.h"

/* A flow tag has 24 bits. In-tree mlx5 keeps the last 16 values for itself, and so do we. */
#define MAX_MARK 0xffffef

enum layer {
	LAYER_NONE,
	LAYER_ETHERNET,
	LAYER_VLAN,
	LAYER_IP,
	LAYER_TRANSPORT,
};

union item_fields {
	struct rte_flow_item_eth eth;
	struct rte_flow_item_vlan vlan;
	struct rte_flow_item_ipv4 ipv4;
	struct rte_flow_item_ipv6 ipv6;
	struct rte_flow_item_tcp tcp;
	struct rte_flow_item_udp udp;
};

/* Each field that goes into the match is wiped from the mask, so what is left is unsupported. */
struct item {
	union item_fields spec;
	union item_fields mask;
	struct pinion_match *match;
};

static void
take(void *value, void *value_mask, const void *spec, void *spec_mask, size_t size)
{
	memcpy(value, spec, size);
	memcpy(value_mask, spec_mask, size);
	memset(spec_mask, 0, size);
}

#define TAKE(item, ours, theirs)                                                                   \
	take(&(item)->match->value.ours, &(item)->match->mask.ours, &(item)->spec.theirs,          \
	     &(item)->mask.theirs, sizeof((item)->spec.theirs))

/* The take_ functions return false if the item contradicts those before it. */
static bool
take_flag(struct pinion_match *match, rte_be16_t flag, bool set)
{
	rte_be16_t value = set ? flag : 0;

	if ((match->value.flags ^ value) & match->mask.flags & flag)
		return false;
	match->value.flags |= value;
	match->mask.flags |= flag;
	return true;
}

static bool
take_ethernet(struct item *item)
{
	struct pinion_match *match = item->match;
	bool consistent = true;

	TAKE(item, destination, eth.hdr.dst_addr);
	TAKE(item, source, eth.hdr.src_addr);
	TAKE(item, ether_type, eth.hdr.ether_type);
	/* The card shows a tag as a flag, and the type behind it. */
	if (match->mask.ether_type == RTE_BE16(UINT16_MAX) &&
	    (match->value.ether_type == RTE_BE16(RTE_ETHER_TYPE_VLAN) ||
	     match->value.ether_type == RTE_BE16(RTE_ETHER_TYPE_QINQ))) {
		take_flag(match,
			  match->value.ether_type == RTE_BE16(RTE_ETHER_TYPE_VLAN) ?
				  PINION_MATCH_CVLAN :
				  PINION_MATCH_SVLAN,
			  true);
		match->value.ether_type = match->mask.ether_type = 0;
	}
	if (item->mask.eth.has_vlan && !item->spec.eth.has_vlan)
		consistent = take_flag(match, PINION_MATCH_CVLAN | PINION_MATCH_SVLAN, false);
	else if (item->mask.eth.has_vlan && match->value.flags == 0)
		take_flag(match, PINION_MATCH_CVLAN, true);
	item->mask.eth.has_vlan = 0;
	return consistent;
}

static bool
take_vlan(struct item *item)
{
	struct pinion_match *match = item->match;

	if (!pinion_match_ether_type(match, RTE_ETHER_TYPE_VLAN))
		return false;
	TAKE(item, tci, vlan.hdr.vlan_tci);
	TAKE(item, ether_type, vlan.hdr.eth_proto);
	return (match->value.flags & PINION_MATCH_SVLAN) ||
	       take_flag(match, PINION_MATCH_CVLAN, true);
}

static bool
take_ipv4(struct item *item)
{
	const rte_be16_t fragment = RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK | RTE_IPV4_HDR_MF_FLAG);

	TAKE(item, source_ip[PINION_MATCH_IPV4_OFFSET], ipv4.hdr.src_addr);
	TAKE(item, destination_ip[PINION_MATCH_IPV4_OFFSET], ipv4.hdr.dst_addr);
	TAKE(item, protocol, ipv4.hdr.next_proto_id);
	TAKE(item, traffic_class, ipv4.hdr.type_of_service);
	TAKE(item, hop_limit, ipv4.hdr.time_to_live);
	/* The card knows only whether a packet is a fragment. */
	if (item->mask.ipv4.hdr.fragment_offset == fragment &&
	    item->spec.ipv4.hdr.fragment_offset == 0) {
		take_flag(item->match, PINION_MATCH_FRAGMENT, false);
		item->mask.ipv4.hdr.fragment_offset = 0;
	}
	return pinion_match_ether_type(item->match, RTE_ETHER_TYPE_IPV4);
}

static bool
take_ipv6(struct item *item)
{
	struct pinion_match *match = item->match;

	TAKE(item, source_ip, ipv6.hdr.src_addr);
	TAKE(item, destination_ip, ipv6.hdr.dst_addr);
	TAKE(item, protocol, ipv6.hdr.proto);
	TAKE(item, hop_limit, ipv6.hdr.hop_limits);
	match->value.traffic_class =
		rte_be_to_cpu_32(item->spec.ipv6.hdr.vtc_flow) >> RTE_IPV6_HDR_TC_SHIFT;
	match->mask.traffic_class =
		rte_be_to_cpu_32(item->mask.ipv6.hdr.vtc_flow) >> RTE_IPV6_HDR_TC_SHIFT;
	item->mask.ipv6.hdr.vtc_flow &= ~RTE_BE32(RTE_IPV6_HDR_TC_MASK);
	if (item->mask.ipv6.has_frag_ext)
		take_flag(match, PINION_MATCH_FRAGMENT, item->spec.ipv6.has_frag_ext);
	item->mask.ipv6.has_frag_ext = 0;
	return pinion_match_ether_type(match, RTE_ETHER_TYPE_IPV6);
}

static bool
take_tcp(struct item *item)
{
	TAKE(item, tcp_ports[0], tcp.hdr.src_port);
	TAKE(item, tcp_ports[1], tcp.hdr.dst_port);
	item->match->value.flags |= rte_cpu_to_be_16(item->spec.tcp.hdr.tcp_flags);
	item->match->mask.flags |= rte_cpu_to_be_16(item->mask.tcp.hdr.tcp_flags);
	item->mask.tcp.hdr.tcp_flags = 0;
	return pinion_match_protocol(item->match, IPPROTO_TCP);
}

static bool
take_udp(struct item *item)
{
	TAKE(item, udp_ports[0], udp.hdr.src_port);
	TAKE(item, udp_ports[1], udp.hdr.dst_port);
	return pinion_match_protocol(item->match, IPPROTO_UDP);
}

#define KIND(NAME, name, layer, take)                                                              \
	{                                                                                          \
		RTE_FLOW_ITEM_TYPE_##NAME, layer, sizeof(struct rte_flow_item_##name),             \
			&rte_flow_item_##name##_mask, take                                         \
	}

static const struct item_kind {
	enum rte_flow_item_type type;
	enum layer layer;
	size_t size;
	const void *default_mask;
	bool (*take)(struct item *item);
} kinds[] = {
	KIND(ETH, eth, LAYER_ETHERNET, take_ethernet), KIND(VLAN, vlan, LAYER_VLAN, take_vlan),
	KIND(IPV4, ipv4, LAYER_IP, take_ipv4),	       KIND(IPV6, ipv6, LAYER_IP, take_ipv6),
	KIND(TCP, tcp, LAYER_TRANSPORT, take_tcp),     KIND(UDP, udp, LAYER_TRANSPORT, take_udp),
};

static int
refuse_item(struct rte_flow_error *error, int code, const struct rte_flow_item *item,
	    const char *reason)
{
	return rte_flow_error_set(error, code, RTE_FLOW_ERROR_TYPE_ITEM, item, reason);
}

static int
parse_item(const struct item_kind *kind, const struct rte_flow_item *given,
	   struct pinion_match *match, struct rte_flow_error *error)
{
	const uint8_t *spec = given->spec, *last = given->last;
	const uint8_t *mask = given->mask != NULL ? given->mask : kind->default_mask;
	struct item item;

	memset(&item, 0, sizeof(item));
	item.match = match;
	if (spec == NULL && (given->mask != NULL || last != NULL))
		return refuse_item(error, EINVAL, given,
				   "the item has a mask or a range, but no value");
	for (size_t i = 0; spec != NULL && i < kind->size; i++) {
		/* To rte_flow, an upper bound of zero is none. */
		if (last != NULL && (last[i] & mask[i]) != 0 &&
		    ((last[i] ^ spec[i]) & mask[i]) != 0)
			return refuse_item(error, ENOTSUP, given,
					   "ranges are not supported. Use a mask");
		((uint8_t *)&item.spec)[i] = spec[i] & mask[i];
		((uint8_t *)&item.mask)[i] = mask[i];
	}
	if (!kind->take(&item))
		return refuse_item(
			error, EINVAL, given,
			"the item contradicts the type or protocol that the pattern has named");
	for (size_t i = 0; i < kind->size; i++)
		if (((const uint8_t *)&item.mask)[i] != 0)
			return refuse_item(error, ENOTSUP, given,
					   "the mask covers a field that cannot be matched");
	return 0;
}

static int
parse_pattern(const struct rte_flow_item *item, struct pinion_match *match,
	      struct rte_flow_error *error)
{
	enum layer reached = LAYER_NONE;
	int ret = 0;

	for (; item->type != RTE_FLOW_ITEM_TYPE_END && ret == 0; item++) {
		const struct item_kind *kind = kinds;

		if (item->type == RTE_FLOW_ITEM_TYPE_VOID)
			continue;
		while (kind < kinds + RTE_DIM(kinds) && kind->type != item->type)
			kind++;
		if (kind == kinds + RTE_DIM(kinds))
			return refuse_item(
				error, ENOTSUP, item,
				"only eth, vlan, ipv4, ipv6, tcp and udp items are supported");
		if (kind->layer <= reached)
			return refuse_item(error, ENOTSUP, item,
					   "each layer may come once, and in order. Tunnels and "
					   "stacked VLANs are not supported");
		if (kind->layer == LAYER_TRANSPORT && reached != LAYER_IP)
			return refuse_item(
				error, EINVAL, item,
				"a tcp or udp item needs an ipv4 or ipv6 item before it");
		reached = kind->layer;
		ret = parse_item(kind, item, match, error);
	}
	if (ret == 0 && !pinion_match_keeps_its_priority(match))
		return refuse_item(error, ENOTSUP, item,
				   "a multicast destination cannot go with a match on fragments, "
				   "TTL, TCP flags or the mere presence of a tag");
	return ret;
}

static int
refuse_action(struct rte_flow_error *error, int code, const struct rte_flow_action *action,
	      const char *reason)
{
	return rte_flow_error_set(error, code, RTE_FLOW_ERROR_TYPE_ACTION, action, reason);
}

static int
parse_rss(const struct pinion_steering *steering, const struct rte_flow_action *action,
	  struct pinion_rss *rss, struct rte_flow_error *error)
{
	const struct rte_flow_action_rss *conf = action->conf;

	if (conf->func != RTE_ETH_HASH_FUNCTION_DEFAULT &&
	    conf->func != RTE_ETH_HASH_FUNCTION_TOEPLITZ)
		return refuse_action(error, ENOTSUP, action, "the only hash function is Toeplitz");
	if (conf->level > 1)
		return refuse_action(error, ENOTSUP, action,
				     "only the outer headers can be hashed");
	if (conf->types & ~PINION_RSS_TYPES)
		return refuse_action(error, ENOTSUP, action,
				     "only the IP, TCP and UDP types can be hashed");
	if (conf->key_len != 0 && (conf->key == NULL || conf->key_len != PINION_RSS_KEY_LENGTH))
		return refuse_action(error, ENOTSUP, action, "the RSS key must have 40 bytes");
	if (conf->queue == NULL || conf->queue_num == 0 ||
	    conf->queue_num > steering->config->limits.rx_queues)
		return refuse_action(error, EINVAL, action,
				     "the list of queues is empty, or longer than the RSS table");
	rss->types = conf->types != 0 ? conf->types : RTE_ETH_RSS_IP;
	pinion_rss_set_key(rss, conf->key_len != 0 ? conf->key : NULL);
	pinion_rss_set_table(rss, steering->config, conf->queue, conf->queue_num);
	return 0;
}

/* Reads a queue, rss or drop action into the RSS setting, which a drop leaves as it is. */
static int
parse_fate(const struct pinion_steering *steering, const struct rte_flow_action *action,
	   struct pinion_rss *rss, struct rte_flow_error *error)
{
	int ret = 0;

	if (action->type == RTE_FLOW_ACTION_TYPE_DROP)
		return 0;
	if (action->conf == NULL)
		return refuse_action(error, EINVAL, action, "the action has no configuration");
	if (action->type == RTE_FLOW_ACTION_TYPE_RSS)
		ret = parse_rss(steering, action, rss, error);
	else
		rss->table[0] = ((const struct rte_flow_action_queue *)action->conf)->index;
	for (uint32_t i = 0; i < rss->size && ret == 0; i++)
		if (rss->table[i] >= steering->config->nb_rx_queues)
			ret = refuse_action(error, EINVAL, action, "the port has no such Rx queue");
	return ret;
}

static int
parse_tag(const struct pinion_steering *steering, const struct rte_flow_action *action,
	  uint32_t *tag, struct rte_flow_error *error)
{
	const struct rte_flow_action_mark *mark = action->conf;

	if (!steering->config->limits.rx_metadata)
		return refuse_action(error, ENOTSUP, action, "datapath=verbs cannot deliver marks");
	if (*tag != 0)
		return refuse_action(error, EINVAL, action,
				     "a rule may have one mark or flag action");
	if (action->type == RTE_FLOW_ACTION_TYPE_MARK && (mark == NULL || mark->id > MAX_MARK))
		return refuse_action(error, EINVAL, action,
				     "a mark must be given, and be at most 0xffffef");
	*tag = action->type == RTE_FLOW_ACTION_TYPE_MARK ? mark->id + 1 : PINION_TAG_FLAG;
	return 0;
}

static int
parse_actions(struct pinion_steering *steering, const struct rte_flow_action *action,
	      struct pinion_rule_params *params, struct rte_flow_error *error)
{
	struct pinion_rss rss = {.size = 1};
	unsigned int fates = 0;
	int ret = 0;

	for (; action->type != RTE_FLOW_ACTION_TYPE_END && ret == 0; action++) {
		if (action->type == RTE_FLOW_ACTION_TYPE_MARK ||
		    action->type == RTE_FLOW_ACTION_TYPE_FLAG) {
			ret = parse_tag(steering, action, &params->tag, error);
		} else if (action->type == RTE_FLOW_ACTION_TYPE_QUEUE ||
			   action->type == RTE_FLOW_ACTION_TYPE_RSS ||
			   action->type == RTE_FLOW_ACTION_TYPE_DROP) {
			params->drop = action->type == RTE_FLOW_ACTION_TYPE_DROP;
			fates++;
			ret = parse_fate(steering, action, &rss, error);
		} else if (action->type != RTE_FLOW_ACTION_TYPE_VOID) {
			ret = refuse_action(
				error, ENOTSUP, action,
				"only queue, rss, drop, mark and flag actions are supported");
		}
	}
	if (ret < 0)
		return ret;
	if (fates != 1)
		return refuse_action(error, EINVAL, action,
				     "a rule needs exactly one queue, rss or drop action");
	params->rss_context = pinion_rss_context_get(steering, &rss);
	return params->rss_context == NULL ?
		       refuse_action(error, ENOMEM, action, "no memory for the rule") :
		       0;
}

int
pinion_flow_parse(struct pinion_steering *steering, const struct rte_flow_attr *attr,
		  const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		  struct pinion_rule_params *params, struct rte_flow_error *error)
{
	int ret;

	if (attr == NULL || pattern == NULL || actions == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
					  "a rule needs attributes, a pattern and actions");
	if (attr->transfer)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_TRANSFER, attr,
					  "transfer rules are not supported");
	if (attr->egress || !attr->ingress)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_INGRESS, attr,
					  "only ingress rules are supported");
	if (attr->group != 0)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_GROUP, attr,
					  "only group 0 is supported");
	if (attr->priority >= PINION_FLOW_PRIORITIES)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_PRIORITY, attr,
					  "the priority must be 0 to 3");
	*params = (struct pinion_rule_params){.priority = attr->priority * PINION_RULE_PRIORITIES};
	ret = parse_pattern(pattern, &params->match, error);
	return ret < 0 ? ret : parse_actions(steering, actions, params, error);
}
