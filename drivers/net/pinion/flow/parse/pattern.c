/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <netinet/in.h>
#include <string.h>

#include "flow/parse/headers.h"
#include "flow/parse/metadata.h"
#include "flow/parse/pattern.h"

#define IPV4_FRAGMENT_BITS RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK | RTE_IPV4_HDR_MF_FLAG)
#define IPV6_FRAGMENT_BITS RTE_BE16(RTE_IPV6_FRAG_USED_MASK)

union item {
	struct rte_flow_item_eth eth;
	struct rte_flow_item_vlan vlan;
	struct rte_flow_item_ipv4 ipv4;
	struct rte_flow_item_ipv6 ipv6; /* the largest */
	struct rte_flow_item_ipv6_frag_ext frag;
	uint8_t bytes[sizeof(struct rte_flow_item_ipv6)];
};

struct pattern {
	struct pinion_parser *parser;
	struct pinion_match *match;
	enum pinion_level level;
	enum pinion_header_kind before, kind;
	unsigned int vlan_items;
	unsigned int tags[PINION_LEVELS]; /* that a frame must have */
	/* The item in hand. Its bounds have no bit outside the mask. */
	union item spec, last, mask;
};

static int
unless_consistent(const struct pattern *pattern, bool consistent)
{
	return consistent ? 0 :
			    pinion_refuse(pattern->parser, EINVAL,
					  "it contradicts what the items before it say");
}

static bool
exactly(const struct pattern *pattern, enum pinion_field field, uint32_t value)
{
	return pinion_match_exactly(pattern->match, field, pattern->level, value);
}

/* Some headers are known only to a parser profile of the firmware, which has one at a time. */
static int
check_profile(const struct pattern *pattern)
{
	static const struct {
		uint32_t parser;
		const char *profiles;
	} needs[PINION_HEADER_KINDS] = {
		[PINION_ICMP] = {PINION_PARSER_ICMP, "2"},
		[PINION_ICMPV6] = {PINION_PARSER_ICMPV6, "2"},
		[PINION_VXLAN_GPE] = {PINION_PARSER_VXLAN_GPE, "0 or 2"},
		[PINION_GENEVE] = {PINION_PARSER_GENEVE, "0 or 1"},
		[PINION_GTP] = {PINION_PARSER_GTP, "3"},
		[PINION_MPLS] = {PINION_PARSER_MPLS_OVER_UDP, "1"},
	};
	const struct pinion_caps *caps = pinion_parser_caps(pattern->parser);
	const uint32_t parser = pattern->kind == PINION_MPLS && pattern->before != PINION_UDP ?
					PINION_PARSER_MPLS_OVER_GRE :
					needs[pattern->kind].parser;

	if ((caps->parsers & parser) == parser)
		return 0;
	if (!caps->devx)
		return pinion_refuse(pattern->parser, ENOTSUP, PINION_NEEDS_DEVX);
	return pinion_refuse(pattern->parser, ENOTSUP,
			     "the firmware does not parse this header. Set "
			     "FLEX_PARSER_PROFILE_ENABLE to %s with mlxconfig, and reset the card",
			     needs[pattern->kind].profiles);
}

/* Makes the header before this one name it, so that "udp / vxlan" needs no port to be given. */
static bool
link_headers(struct pattern *pattern)
{
	const struct pinion_header *header = &pinion_headers[pattern->kind];

	switch (pattern->before) {
	case PINION_IPV4:
	case PINION_IPV6:
	case PINION_IPV6_FRAG:
		return pattern->kind == PINION_IPV6_FRAG ?
			       exactly(pattern, PINION_FRAGMENT, 1) :
			       exactly(pattern, PINION_IP_PROTOCOL, header->ip_protocol);
	case PINION_UDP:
		return pinion_field_get(pattern->match->mask, PINION_UDP_DPORT, PINION_OUTER) !=
			       0 ||
		       exactly(pattern, PINION_UDP_DPORT, header->udp_port);
	case PINION_GRE:
	case PINION_GRE_WITH_KEY:
		return pattern->kind == PINION_GRE_WITH_KEY ?
			       exactly(pattern, PINION_GRE_K, 1) :
			       exactly(pattern, PINION_GRE_PROTOCOL, header->ether_type);
	case PINION_GENEVE:
		return exactly(pattern, PINION_GENEVE_PROTOCOL, header->ether_type);
	case PINION_VXLAN_GPE:
		return exactly(pattern, PINION_GPE_PROTOCOL, header->gpe_protocol);
	default:
		return true;
	}
}

static uint32_t
tunnel_type(const struct pattern *pattern)
{
	static const uint32_t types[PINION_HEADER_KINDS] = {
		[PINION_IPV4] = RTE_PTYPE_TUNNEL_IP,
		[PINION_IPV6] = RTE_PTYPE_TUNNEL_IP,
		[PINION_GRE] = RTE_PTYPE_TUNNEL_GRE,
		[PINION_GRE_WITH_KEY] = RTE_PTYPE_TUNNEL_GRE,
		[PINION_NVGRE] = RTE_PTYPE_TUNNEL_NVGRE,
		[PINION_VXLAN] = RTE_PTYPE_TUNNEL_VXLAN,
		[PINION_VXLAN_GPE] = RTE_PTYPE_TUNNEL_VXLAN_GPE,
		[PINION_GENEVE] = RTE_PTYPE_TUNNEL_GENEVE,
		[PINION_GTP] = RTE_PTYPE_TUNNEL_GTPU,
		[PINION_MPLS] = RTE_PTYPE_TUNNEL_MPLS_IN_GRE,
	};

	return pattern->kind == PINION_MPLS && pattern->before == PINION_UDP ?
		       RTE_PTYPE_TUNNEL_MPLS_IN_UDP :
		       types[pattern->kind];
}

static int
enter_header(struct pattern *pattern)
{
	const struct pinion_header *header = &pinion_headers[pattern->kind];
	const bool is_ip = pattern->kind == PINION_IPV4 || pattern->kind == PINION_IPV6;
	const bool ip_in_ip =
		is_ip && (pattern->before == PINION_IPV4 || pattern->before == PINION_IPV6);
	bool consistent;

	if (!(header->follows & RTE_BIT32(pattern->before)))
		return pinion_refuse(
			pattern->parser, header->ip_protocol != 0 && !is_ip ? EINVAL : ENOTSUP,
			"it cannot follow the item before it. Give the headers in the order of the "
			"frame, from the IP header on without a gap");
	if (pattern->level == PINION_INNER && (header->tunnel || ip_in_ip))
		return pinion_refuse(pattern->parser, ENOTSUP,
				     "the card looks into one tunnel only");
	consistent = link_headers(pattern);
	if (ip_in_ip || (pinion_headers[pattern->before].tunnel && !header->tunnel)) {
		pattern->level = PINION_INNER;
		pattern->vlan_items = 0;
	}
	if (header->tunnel || ip_in_ip) {
		pattern->parser->tunnel = true;
		pattern->parser->tunnel_type = tunnel_type(pattern);
	}
	if (is_ip)
		consistent &=
			pinion_match_ether_type(pattern->match, pattern->level, header->ether_type);
	if (!consistent)
		return unless_consistent(pattern, false);
	return header->tunnel ? check_profile(pattern) : 0;
}

/*
 * The take_ functions deal with what the card does not match bit for bit. Each wipes from the mask
 * what it has taken.
 */

/* The card shows a VLAN tag as a flag, and the type behind all tags. */
static int
take_ether_type(struct pattern *pattern, rte_be16_t type, bool exact)
{
	const bool first = pattern->vlan_items == 0;

	if (!exact)
		return 0;
	if (type != RTE_BE16(RTE_ETHER_TYPE_VLAN) && type != RTE_BE16(RTE_ETHER_TYPE_QINQ))
		return unless_consistent(pattern,
					 pinion_match_ether_type(pattern->match, pattern->level,
								 rte_be_to_cpu_16(type)));
	if (pattern->vlan_items == PINION_MAX_TAGS)
		return pinion_refuse(pattern->parser, ENOTSUP, "the card sees two tags at most");
	if (type == RTE_BE16(RTE_ETHER_TYPE_VLAN))
		return unless_consistent(
			pattern,
			exactly(pattern, first ? PINION_FIRST_CVLAN : PINION_SECOND_CVLAN, 1));
	return unless_consistent(
		pattern, exactly(pattern, first ? PINION_FIRST_SVLAN : PINION_SECOND_SVLAN, 1));
}

static int
take_next_tag(struct pattern *pattern, bool present)
{
	const bool first = pattern->vlan_items == 0;
	const enum pinion_field cvlan = first ? PINION_FIRST_CVLAN : PINION_SECOND_CVLAN;
	const enum pinion_field svlan = first ? PINION_FIRST_SVLAN : PINION_SECOND_SVLAN;

	if (pattern->vlan_items == PINION_MAX_TAGS)
		return pinion_refuse(pattern->parser, ENOTSUP, "the card sees two tags at most");
	if (!present)
		return unless_consistent(pattern,
					 exactly(pattern, cvlan, 0) && exactly(pattern, svlan, 0));
	pattern->tags[pattern->level] = pattern->vlan_items + 1;
	return unless_consistent(pattern,
				 !pinion_match_is(pattern->match, cvlan, pattern->level, 0));
}

static int
take_ethernet(struct pattern *pattern)
{
	struct rte_flow_item_eth *mask = &pattern->mask.eth;
	const bool exact = mask->hdr.ether_type == RTE_BE16(UINT16_MAX);
	int ret = take_ether_type(pattern, pattern->spec.eth.hdr.ether_type, exact);

	if (exact)
		mask->hdr.ether_type = 0;
	return ret == 0 && mask->has_vlan ? take_next_tag(pattern, pattern->spec.eth.has_vlan) :
					    ret;
}

static int
take_vlan(struct pattern *pattern)
{
	struct rte_flow_item_vlan *mask = &pattern->mask.vlan;
	const bool exact = mask->hdr.eth_proto == RTE_BE16(UINT16_MAX);
	int ret = take_next_tag(pattern, true);

	/* The type that the header before has asked for was this tag's. */
	if (ret == 0)
		ret = unless_consistent(pattern,
					pinion_match_ether_type(pattern->match, pattern->level,
								RTE_ETHER_TYPE_VLAN));
	pinion_match_forget(pattern->match, PINION_ETHER_TYPE, pattern->level);
	pattern->vlan_items++;
	if (ret == 0)
		ret = take_ether_type(pattern, pattern->spec.vlan.hdr.eth_proto, exact);
	if (exact)
		mask->hdr.eth_proto = 0;
	return ret == 0 && mask->has_more_vlan ?
		       take_next_tag(pattern, pattern->spec.vlan.has_more_vlan) :
		       ret;
}

/* The card knows only whether a packet is a fragment, which rte_flow spells as a range. */
static int
take_fragment(struct pattern *pattern, rte_be16_t spec, rte_be16_t last, rte_be16_t mask,
	      rte_be16_t bits)
{
	if (mask == 0)
		return 0;
	if (mask == bits && (last == 0 ? spec == 0 : spec == RTE_BE16(1) && last == bits))
		return unless_consistent(pattern, exactly(pattern, PINION_FRAGMENT, last != 0));
	return pinion_refuse(pattern->parser, ENOTSUP,
			     "the card tells only whether a packet is a fragment. With the mask "
			     "%#x, give 0 for none, or the range from 1 to the mask for any",
			     rte_be_to_cpu_16(bits));
}

static int
take_ipv6(struct pattern *pattern)
{
	const struct rte_flow_item_ipv6 *spec = &pattern->spec.ipv6;
	struct rte_flow_item_ipv6 *mask = &pattern->mask.ipv6;
	bool consistent =
		!mask->has_frag_ext || exactly(pattern, PINION_FRAGMENT, spec->has_frag_ext);

	if (mask->has_hop_ext || mask->has_route_ext || mask->has_auth_ext || mask->has_esp_ext ||
	    mask->has_dest_ext || mask->has_mobil_ext || mask->has_hip_ext || mask->has_shim6_ext)
		return pinion_refuse(pattern->parser, ENOTSUP,
				     "of the extension headers, only has_frag_ext can be matched");
	/* The card shows the protocol behind all extension headers. */
	if (mask->hdr.proto == UINT8_MAX && spec->hdr.proto == IPPROTO_FRAGMENT) {
		consistent &= exactly(pattern, PINION_FRAGMENT, 1);
		mask->hdr.proto = 0;
	}
	return unless_consistent(pattern, consistent);
}

static int
take_peculiar(struct pattern *pattern)
{
	const union item *spec = &pattern->spec, *last = &pattern->last, *mask = &pattern->mask;

	switch (pattern->kind) {
	case PINION_ETH:
		return take_ethernet(pattern);
	case PINION_VLAN:
		return take_vlan(pattern);
	case PINION_IPV4:
		return take_fragment(pattern, spec->ipv4.hdr.fragment_offset,
				     last->ipv4.hdr.fragment_offset, mask->ipv4.hdr.fragment_offset,
				     IPV4_FRAGMENT_BITS);
	case PINION_IPV6:
		return take_ipv6(pattern);
	case PINION_IPV6_FRAG:
		return take_fragment(pattern, spec->frag.hdr.frag_data, last->frag.hdr.frag_data,
				     mask->frag.hdr.frag_data, IPV6_FRAGMENT_BITS);
	case PINION_NVGRE:
		return unless_consistent(
			pattern, exactly(pattern, PINION_GRE_C, 0) &&
					 exactly(pattern, PINION_GRE_K, 1) &&
					 exactly(pattern, PINION_GRE_S, 0) &&
					 exactly(pattern, PINION_GRE_PROTOCOL, RTE_ETHER_TYPE_TEB));
	default:
		return 0;
	}
}

/* Whether the two differ anywhere in the field. */
static bool
differ(const union item *a, const union item *b, unsigned int offset, unsigned int width)
{
	for (unsigned int done = 0; done < width; done += 32)
		if (pinion_read_bits(a, offset + done, RTE_MIN(width - done, 32u)) !=
		    pinion_read_bits(b, offset + done, RTE_MIN(width - done, 32u)))
			return true;
	return false;
}

static const union item nothing;

static int
refuse_ranges(const struct pattern *pattern)
{
	const struct pinion_header_field *field = pinion_headers[pattern->kind].fields;

	/* To rte_flow, an upper bound of zero is none. */
	for (unsigned int at = 0; field->name != NULL; at += field++->width)
		if (field->target != PINION_FRAGMENT &&
		    differ(&pattern->last, &nothing, at, field->width) &&
		    differ(&pattern->last, &pattern->spec, at, field->width))
			return pinion_refuse(pattern->parser, ENOTSUP,
					     "the field %s cannot have a range. Use a mask",
					     field->name);
	return 0;
}

/* The item's type has matched the version already, so its field can only agree. */
static bool
has_own_version(const struct pattern *pattern)
{
	const uint32_t version = pattern->kind == PINION_IPV4 ? 4 : 6;

	return ((pinion_read_bits(&pattern->spec, 0, 4) ^ version) &
		pinion_read_bits(&pattern->mask, 0, 4)) == 0;
}

static int
take_field(const struct pattern *pattern, const struct pinion_header_field *field,
	   unsigned int offset)
{
	enum pinion_field target = field->target;
	int ret;

	if (target == PINION_FIRST_TCI && pattern->vlan_items == PINION_MAX_TAGS)
		target = PINION_SECOND_TCI;
	if (target == PINION_MPLS_OVER_UDP && pattern->before != PINION_UDP)
		target = PINION_MPLS_OVER_GRE;
	if (!pinion_field_exists(target, pattern->level))
		return pinion_refuse(pattern->parser, ENOTSUP, "the field %s cannot be matched%s",
				     field->name,
				     target == PINION_NO_FIELD ? "" : " inside a tunnel");
	if (target == PINION_ESP_SPI && pattern->parser->spec->group != PINION_ROOT_GROUP)
		return pinion_refuse(pattern->parser, ENOTSUP,
				     "the field spi can be matched only in group 0");
	ret = check_profile(pattern);
	if (ret < 0)
		return ret;
	if (target == PINION_IP_VERSION ?
		    has_own_version(pattern) :
		    pinion_match_from_header(pattern->match, target, pattern->level, &pattern->spec,
					     &pattern->mask, offset))
		return 0;
	return pinion_refuse(pattern->parser, EINVAL, "the field %s contradicts the pattern",
			     field->name);
}

static int
take_fields(struct pattern *pattern, const struct rte_flow_item *item)
{
	const struct pinion_header *header = &pinion_headers[pattern->kind];
	const struct pinion_header_field *field = header->fields;
	const uint8_t *mask = item->mask != NULL ? item->mask : header->default_mask;
	const uint8_t *spec = item->spec, *last = item->last;
	int ret;

	pattern->spec = pattern->last = pattern->mask = nothing;
	for (size_t i = 0; spec != NULL && i < header->item_size; i++) {
		pattern->spec.bytes[i] = spec[i] & mask[i];
		pattern->last.bytes[i] = last != NULL ? last[i] & mask[i] : 0;
		pattern->mask.bytes[i] = mask[i];
	}
	ret = last != NULL ? refuse_ranges(pattern) : 0;
	if (ret == 0)
		ret = take_peculiar(pattern);
	for (unsigned int at = 0; ret == 0 && spec != NULL && field->name != NULL;
	     at += field++->width)
		if (field->target != PINION_FRAGMENT &&
		    differ(&pattern->mask, &nothing, at, field->width))
			ret = take_field(pattern, field, at);
	return ret;
}

static int
take_item(struct pattern *pattern, const struct rte_flow_item *item)
{
	int ret;

	if (item->type == RTE_FLOW_ITEM_TYPE_VOID)
		return 0;
	if (item->spec == NULL && (item->mask != NULL || item->last != NULL))
		return pinion_refuse(pattern->parser, EINVAL,
				     "it has a mask or a range, but no value");
	if (item->type == RTE_FLOW_ITEM_TYPE_MARK || item->type == RTE_FLOW_ITEM_TYPE_META ||
	    item->type == RTE_FLOW_ITEM_TYPE_TAG)
		return pinion_parse_metadata_item(pattern->parser);
	pattern->before = pattern->kind;
	pattern->kind = pinion_header_kind_of(item->type);
	if (pattern->kind == PINION_START)
		return pinion_refuse(pattern->parser, ENOTSUP, "it is not supported");
	ret = enter_header(pattern);
	return ret < 0 ? ret : take_fields(pattern, item);
}

int
pinion_parse_pattern(struct pinion_parser *parser, const struct rte_flow_item *items)
{
	struct pattern pattern = {.parser = parser, .match = &parser->spec->match};

	for (parser->item = items; parser->item->type != RTE_FLOW_ITEM_TYPE_END; parser->item++) {
		int ret = take_item(&pattern, parser->item);

		if (ret < 0)
			return ret;
	}
	/* Unless a type says otherwise, the last tag is of 802.1Q. One before it may be of any
	 * kind. */
	for (enum pinion_level level = 0; level < PINION_LEVELS; level++)
		if (pinion_match_tags(pattern.match, level) < pattern.tags[level])
			pinion_match_exactly(pattern.match,
					     pattern.tags[level] == 1 ? PINION_FIRST_CVLAN :
									PINION_SECOND_CVLAN,
					     level, 1);
	return 0;
}
