/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A TIR hashes one fixed set of fields, so a rule has a part for each
 * class of traffic that is hashed. Parts are verbs flows, which every card has. Only those that
 * verbs cannot express go through a matcher of libmlx5.
 */

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "device/log.h"
#include "flow/rule.h"
#include "queue/queue.h"

/* The parts of the card's match that a matcher can name. */
#define MATCH_OUTER_HEADERS (1 << 0)
#define MATCH_MISCELLANEOUS (1 << 1)
#define MATCH_REGISTERS (1 << 3)

/* The start of fte_match_param. The kernel fills the rest with zeros. */
struct matcher_bits {
	struct pinion_headers outer;
	uint8_t before_vport[6];
	rte_be16_t source_vport;
	uint8_t before_register[164];
	rte_be32_t register_c0;
};

_Static_assert(offsetof(struct matcher_bits, register_c0) == 0xec,
	       "the register must lie where the card has it");
_Static_assert(sizeof(struct pinion_headers) == 64 &&
		       offsetof(struct pinion_headers, hop_limit) == 27,
	       "the headers must be laid out as the card's");

bool
pinion_match_ether_type(struct pinion_match *match, uint16_t ether_type)
{
	if ((rte_cpu_to_be_16(ether_type) & match->mask.ether_type) != match->value.ether_type)
		return false;
	match->value.ether_type = rte_cpu_to_be_16(ether_type);
	match->mask.ether_type = RTE_BE16(UINT16_MAX);
	return true;
}

bool
pinion_match_protocol(struct pinion_match *match, uint8_t protocol)
{
	if ((protocol & match->mask.protocol) != match->value.protocol)
		return false;
	match->value.protocol = protocol;
	match->mask.protocol = UINT8_MAX;
	return true;
}

static bool
has_ether_type(const struct pinion_match *match, uint16_t ether_type)
{
	return match->mask.ether_type == RTE_BE16(UINT16_MAX) &&
	       match->value.ether_type == rte_cpu_to_be_16(ether_type);
}

static bool
has_protocol(const struct pinion_match *match, uint8_t protocol)
{
	return match->mask.protocol == UINT8_MAX && match->value.protocol == protocol;
}

static bool
fits_verbs(const struct pinion_match *match)
{
	/* Verbs asks for a tag exactly if some bit of it is masked. */
	rte_be16_t flags = match->mask.tci != 0 ? PINION_MATCH_CVLAN : 0;

	return match->mask.flags == flags && match->value.flags == flags &&
	       match->mask.hop_limit == 0;
}

bool
pinion_match_keeps_its_priority(const struct pinion_match *match)
{
	const uint8_t *value = &match->value.destination_ip[PINION_MATCH_IPV4_OFFSET];
	const uint8_t *mask = &match->mask.destination_ip[PINION_MATCH_IPV4_OFFSET];

	/* The kernel asks of an IPv4 mask, too, whether it looks like a multicast address. */
	return fits_verbs(match) || !(rte_is_multicast_ether_addr(&match->value.destination) ||
				      (*value >> 4 == 0xe && *mask >> 4 == 0xe));
}

/* A verbs flow is its attributes followed by its specifications, without padding. */
struct verbs_flow {
	struct ibv_flow_attr attr;
	uint8_t specs[sizeof(struct ibv_flow_spec) * 5];
};

static void *
add_spec(struct verbs_flow *flow, enum ibv_flow_spec_type type, uint16_t size)
{
	struct ibv_flow_spec_action_drop *header = RTE_PTR_ADD(flow, flow->attr.size);

	header->type = type;
	header->size = size;
	flow->attr.size += size;
	flow->attr.num_of_specs++;
	return header;
}

static void
copy_ethernet(struct ibv_flow_eth_filter *filter, const struct pinion_headers *headers)
{
	memcpy(filter->dst_mac, &headers->destination, sizeof(filter->dst_mac));
	memcpy(filter->src_mac, &headers->source, sizeof(filter->src_mac));
	filter->ether_type = headers->ether_type;
	filter->vlan_tag = headers->tci;
}

static void
copy_ipv4(struct ibv_flow_ipv4_ext_filter *filter, const struct pinion_headers *headers)
{
	memcpy(&filter->src_ip, &headers->source_ip[PINION_MATCH_IPV4_OFFSET],
	       sizeof(filter->src_ip));
	memcpy(&filter->dst_ip, &headers->destination_ip[PINION_MATCH_IPV4_OFFSET],
	       sizeof(filter->dst_ip));
	filter->proto = headers->protocol;
	filter->tos = headers->traffic_class;
}

static void
copy_ipv6(struct ibv_flow_ipv6_filter *filter, const struct pinion_headers *headers)
{
	memcpy(filter->src_ip, headers->source_ip, sizeof(filter->src_ip));
	memcpy(filter->dst_ip, headers->destination_ip, sizeof(filter->dst_ip));
	filter->next_hdr = headers->protocol;
	filter->traffic_class = headers->traffic_class;
}

static void
add_ports(struct verbs_flow *flow, enum ibv_flow_spec_type type, const rte_be16_t value[2],
	  const rte_be16_t mask[2])
{
	struct ibv_flow_spec_tcp_udp *spec = add_spec(flow, type, sizeof(*spec));

	spec->val = (struct ibv_flow_tcp_udp_filter){.src_port = value[0], .dst_port = value[1]};
	spec->mask = (struct ibv_flow_tcp_udp_filter){.src_port = mask[0], .dst_port = mask[1]};
}

static void
add_match(struct verbs_flow *flow, const struct pinion_match *match)
{
	struct ibv_flow_spec_eth *ethernet = add_spec(flow, IBV_FLOW_SPEC_ETH, sizeof(*ethernet));

	copy_ethernet(&ethernet->val, &match->value);
	copy_ethernet(&ethernet->mask, &match->mask);
	if (has_ether_type(match, RTE_ETHER_TYPE_IPV4)) {
		struct ibv_flow_spec_ipv4_ext *ip =
			add_spec(flow, IBV_FLOW_SPEC_IPV4_EXT, sizeof(*ip));

		copy_ipv4(&ip->val, &match->value);
		copy_ipv4(&ip->mask, &match->mask);
	} else if (has_ether_type(match, RTE_ETHER_TYPE_IPV6)) {
		struct ibv_flow_spec_ipv6 *ip = add_spec(flow, IBV_FLOW_SPEC_IPV6, sizeof(*ip));

		copy_ipv6(&ip->val, &match->value);
		copy_ipv6(&ip->mask, &match->mask);
	}
	if (has_protocol(match, IPPROTO_TCP))
		add_ports(flow, IBV_FLOW_SPEC_TCP, match->value.tcp_ports, match->mask.tcp_ports);
	else if (has_protocol(match, IPPROTO_UDP))
		add_ports(flow, IBV_FLOW_SPEC_UDP, match->value.udp_ports, match->mask.udp_ports);
}

static struct ibv_flow *
create_with_verbs(const struct pinion_rule_params *params, const struct pinion_rule_part *part,
		  struct ibv_qp *tir)
{
	const struct pinion_config *config = params->rss_context->config;
	struct verbs_flow flow = {
		.attr = {.type = params->type,
			 .size = sizeof(flow.attr),
			 .port = config->verbs_port},
	};

	if (params->type != IBV_FLOW_ATTR_NORMAL)
		return ibv_create_flow(tir, &flow.attr);
	flow.attr.priority = part->priority;
	/*
	 * If the first specification has a multicast address, mlx5_ib ignores the priority and puts
	 * the flow behind all others. So the first is an empty one, which the second overwrites.
	 */
	if (config->device->caps.flow_tables &&
	    rte_is_multicast_ether_addr(&part->match.value.destination))
		add_spec(&flow, IBV_FLOW_SPEC_ETH, sizeof(struct ibv_flow_spec_eth));
	add_match(&flow, &part->match);
	if (params->drop) {
		add_spec(&flow, IBV_FLOW_SPEC_ACTION_DROP,
			 sizeof(struct ibv_flow_spec_action_drop));
	} else if (params->tag != 0) {
		struct ibv_flow_spec_action_tag *tag =
			add_spec(&flow, IBV_FLOW_SPEC_ACTION_TAG, sizeof(*tag));

		tag->tag_id = params->tag;
	}
	return ibv_create_flow(tir, &flow.attr);
}

/*
 * In switchdev mode the kernel confines a verbs flow to its port, but not a matcher's, which would
 * take frames from the representors too. Returns the part of the match that it has used.
 */
static uint8_t
match_uplink(const struct pinion_caps *caps, struct matcher_bits *mask, struct matcher_bits *value)
{
	if (!caps->switchdev)
		return 0;
	if (caps->uplink_mark.mask != 0) {
		mask->register_c0 = rte_cpu_to_be_32(caps->uplink_mark.mask);
		value->register_c0 = rte_cpu_to_be_32(caps->uplink_mark.value);
		return MATCH_REGISTERS;
	}
	mask->source_vport = RTE_BE16(UINT16_MAX);
	value->source_vport = RTE_BE16(PINION_UPLINK_VPORT);
	return MATCH_MISCELLANEOUS;
}

static struct ibv_flow *
create_with_matcher(const struct pinion_rule_params *params, struct pinion_rule_part *part,
		    struct ibv_qp *tir)
{
	union {
		struct mlx5dv_flow_match_parameters match;
		uint8_t room[sizeof(struct mlx5dv_flow_match_parameters) +
			     sizeof(struct matcher_bits)];
	} bits = {.room = {0}};
	struct matcher_bits mask = {.outer = part->match.mask},
			    value = {.outer = part->match.value};
	uint8_t uplink = match_uplink(&params->rss_context->config->device->caps, &mask, &value);
	struct mlx5dv_flow_matcher_attr attr = {
		.type = IBV_FLOW_ATTR_NORMAL,
		.priority = part->priority,
		.match_criteria_enable = MATCH_OUTER_HEADERS | uplink,
		.match_mask = &bits.match,
	};
	struct mlx5dv_flow_action_attr actions[] = {
		{.type = params->drop ? MLX5DV_FLOW_ACTION_DROP : MLX5DV_FLOW_ACTION_DEST_IBV_QP,
		 .qp = tir},
		{.type = MLX5DV_FLOW_ACTION_TAG, .tag_value = params->tag},
	};
	void *headers = &bits.room[sizeof(bits.match)];

	bits.match.match_sz = sizeof(struct matcher_bits);
	memcpy(headers, &mask, sizeof(mask));
	part->matcher = mlx5dv_create_flow_matcher(tir->context, &attr);
	if (part->matcher == NULL)
		return NULL;
	memcpy(headers, &value, sizeof(value));
	return mlx5dv_create_flow(part->matcher, &bits.match,
				  params->tag != 0 && !params->drop ? 2 : 1, actions);
}

/* Narrows the rule's match to a class of traffic. Returns false if none of that class matches. */
static bool
narrow(const struct pinion_rule_params *params, uint64_t hashed, struct pinion_rule_part *part)
{
	struct pinion_match *match = &part->match;

	*part = (struct pinion_rule_part){.match = params->match, .hashed = hashed};
	if (((hashed & PINION_HASH_IPV4) && !pinion_match_ether_type(match, RTE_ETHER_TYPE_IPV4)) ||
	    ((hashed & PINION_HASH_IPV6) && !pinion_match_ether_type(match, RTE_ETHER_TYPE_IPV6)) ||
	    ((hashed & PINION_HASH_TCP) && !pinion_match_protocol(match, IPPROTO_TCP)) ||
	    ((hashed & PINION_HASH_UDP) && !pinion_match_protocol(match, IPPROTO_UDP)))
		return false;
	part->priority = params->priority + (match->mask.protocol != UINT8_MAX) +
			 (match->mask.ether_type != RTE_BE16(UINT16_MAX));
	return true;
}

static unsigned int
split(const struct pinion_rule_params *params,
      struct pinion_rule_part parts[PINION_TRAFFIC_CLASSES])
{
	const struct pinion_rss_context *rss_context = params->rss_context;
	uint64_t classes[PINION_TRAFFIC_CLASSES];
	unsigned int class_count = pinion_rss_classes(rss_context->rss.types, classes), count = 0;

	if (rss_context->config->device->caps.one_qp_hashes_all) {
		parts[0] = (struct pinion_rule_part){.match = params->match,
						     .priority = params->priority};
		while (class_count-- > 0)
			parts[0].hashed |= classes[class_count];
		return 1;
	}
	for (unsigned int i = 0; i < class_count; i++) {
		if (!narrow(params, classes[i], &parts[count]))
			continue;
		/* This class takes all that the rule matches. */
		if (memcmp(&parts[count++].match, &params->match, sizeof(params->match)) == 0)
			break;
	}
	return count;
}

struct pinion_rule *
pinion_rule_create(const struct pinion_rule_params *params)
{
	struct pinion_rule_part parts[PINION_TRAFFIC_CLASSES];
	unsigned int count = split(params, parts);
	struct pinion_rule *rule = malloc(sizeof(*rule) + count * sizeof(parts[0]));

	if (rule == NULL)
		return NULL;
	rule->params = *params;
	rule->part_count = count;
	memcpy(rule->parts, parts, count * sizeof(parts[0]));
	params->rss_context->users++;
	return rule;
}

void
pinion_rule_destroy(struct pinion_rule *rule)
{
	if (rule == NULL)
		return;
	pinion_rule_remove(rule);
	pinion_rss_context_put(rule->params.rss_context);
	free(rule);
}

int
pinion_rule_install(struct pinion_rule *rule)
{
	int ret = 0;

	for (unsigned int i = 0; i < rule->part_count && ret == 0; i++) {
		struct pinion_rule_part *part = &rule->parts[i];
		struct ibv_qp *tir;

		ret = pinion_rss_context_get_tir(rule->params.rss_context, part->hashed, &tir);
		if (ret < 0)
			break;
		part->flow = fits_verbs(&part->match) ?
				     create_with_verbs(&rule->params, part, tir) :
				     create_with_matcher(&rule->params, part, tir);
		if (part->flow == NULL)
			ret = pinion_errno();
	}
	if (ret < 0)
		pinion_rule_remove(rule);
	return ret;
}

void
pinion_rule_remove(struct pinion_rule *rule)
{
	for (unsigned int i = 0; i < rule->part_count; i++) {
		struct pinion_rule_part *part = &rule->parts[i];

		if (part->flow != NULL)
			ibv_destroy_flow(part->flow);
		if (part->matcher != NULL)
			mlx5dv_destroy_flow_matcher(part->matcher);
		part->flow = NULL;
		part->matcher = NULL;
	}
}

int
pinion_rule_add(const struct pinion_rule_params *params, struct pinion_rule **added)
{
	struct pinion_rule *rule = pinion_rule_create(params);
	int ret = rule == NULL ? -ENOMEM : pinion_rule_install(rule);

	if (ret == 0) {
		*added = rule;
		return 0;
	}
	pinion_rule_destroy(rule);
	return pinion_log_create_failure(params->rss_context->config->device, "a steering rule",
					 ret);
}
