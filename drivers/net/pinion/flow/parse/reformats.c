/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <string.h>

#include <rte_net.h>
#include <rte_udp.h>

#include "flow/parse/headers.h"
#include "flow/parse/reformats.h"
#include "flow/parse/rewrites.h"

#define VID_BITS RTE_BE32(0x0fff)
#define PCP_SHIFT 13
#define MAX_PCP 7
#define TAGGED_ETHERNET (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)
#define SHORTEST_TUNNEL (RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr))
#define DEFAULT_TTL 64

static int
refuse_order(const struct pinion_parser *parser)
{
	return pinion_refuse(
		parser, ENOTSUP,
		"it comes too late. The card decapsulates, pops, changes fields, pushes "
		"and encapsulates, in that order");
}

static int
check_vlan_direction(const struct pinion_parser *parser, enum pinion_direction usual)
{
	if (parser->spec->direction == usual || pinion_parser_caps(parser)->vlan_actions_both_ways)
		return 0;
	return pinion_refuse(parser, ENOTSUP, "on %s it needs a ConnectX-6 Dx or later",
			     usual == PINION_RX ? "egress" : "ingress");
}

int
pinion_parse_pop_vlan(struct pinion_parser *parser)
{
	struct pinion_changes *changes = &parser->spec->changes;

	if (check_vlan_direction(parser, PINION_RX) < 0)
		return -ENOTSUP;
	if (changes->pushes > 0 || changes->encapsulates || parser->vid_rewritten)
		return refuse_order(parser);
	if (pinion_match_tags(&parser->spec->match, pinion_parser_level(parser)) <= changes->pops)
		return pinion_refuse(parser, EINVAL, "the pattern needs a vlan item for each pop");
	changes->pops++;
	parser->frame_used = true;
	return 0;
}

int
pinion_parse_push_vlan(struct pinion_parser *parser)
{
	const struct rte_flow_action_of_push_vlan *push = parser->action->conf;
	const uint16_t tpid = rte_be_to_cpu_16(push->ethertype);
	struct pinion_changes *changes = &parser->spec->changes;
	/* As in OpenFlow, the new tag starts as a copy of the outer one, as far as we know it. */
	const uint16_t tci = changes->pushes > 0 ?
				     rte_be_to_cpu_32(changes->pushed[0]) :
				     pinion_field_get(parser->spec->match.value, PINION_FIRST_TCI,
						      pinion_parser_level(parser));

	if (check_vlan_direction(parser, PINION_TX) < 0)
		return -ENOTSUP;
	if (changes->encapsulates)
		return refuse_order(parser);
	if (changes->pushes == PINION_MAX_TAGS ||
	    (changes->pops > 0 && parser->spec->direction == PINION_RX))
		return pinion_refuse(parser, ENOTSUP,
				     "a rule can push two tags, and on ingress none if it pops");
	if (tpid != RTE_ETHER_TYPE_VLAN && tpid != RTE_ETHER_TYPE_QINQ)
		return pinion_refuse(parser, EINVAL, "its ethertype must be 0x8100 or 0x88a8");
	changes->pushed[changes->pushes++] = rte_cpu_to_be_32((uint32_t)tpid << 16 | tci);
	parser->frame_used = true;
	return 0;
}

int
pinion_parse_set_vlan(struct pinion_parser *parser)
{
	const bool is_vid = parser->action->type == RTE_FLOW_ACTION_TYPE_OF_SET_VLAN_VID;
	const struct rte_flow_action_of_set_vlan_vid *vid = parser->action->conf;
	const struct rte_flow_action_of_set_vlan_pcp *pcp = parser->action->conf;
	struct pinion_changes *changes = &parser->spec->changes;
	rte_be32_t *tag;

	if (is_vid ? rte_be_to_cpu_16(vid->vlan_vid) > RTE_ETHER_MAX_VLAN_ID :
		     pcp->vlan_pcp > MAX_PCP)
		return pinion_refuse(parser, EINVAL, "its value must be at most %d",
				     is_vid ? RTE_ETHER_MAX_VLAN_ID : MAX_PCP);
	if (changes->encapsulates)
		return refuse_order(parser);
	if (changes->pushes == 0)
		return is_vid ?
			       pinion_parse_rewrite(parser) :
			       pinion_refuse(parser, ENOTSUP,
					     "the card sets it only in a tag that the rule pushes");
	tag = &changes->pushed[changes->pushes - 1];
	if (is_vid)
		*tag = (*tag & ~VID_BITS) | rte_cpu_to_be_32(rte_be_to_cpu_16(vid->vlan_vid));
	else
		*tag = (*tag & ~RTE_BE32(MAX_PCP << PCP_SHIFT)) |
		       rte_cpu_to_be_32(pcp->vlan_pcp << PCP_SHIFT);
	return 0;
}

static int
decapsulate(struct pinion_parser *parser)
{
	if (parser->frame_used)
		return refuse_order(parser);
	if (pinion_parser_caps(parser)->crc_excludes_decap &&
	    (parser->engine->config->rx_offloads & RTE_ETH_RX_OFFLOAD_KEEP_CRC))
		return pinion_refuse(parser, ENOTSUP,
				     "this card cannot do it while the port keeps the CRC");
	parser->spec->changes.decapsulates = parser->frame_used = true;
	return 0;
}

int
pinion_parse_decap(struct pinion_parser *parser)
{
	/* In another group, the rule that jumps there may have matched the tunnel. */
	if (!parser->tunnel && parser->spec->group == PINION_ROOT_GROUP)
		return pinion_refuse(parser, EINVAL, "the pattern needs an item for the tunnel");
	return decapsulate(parser);
}

/* The card fills in the lengths and the IPv4 checksum, but not UDP's, which must say "none". */
static int
encapsulate(struct pinion_parser *parser)
{
	struct pinion_changes *changes = &parser->spec->changes;
	const struct rte_mbuf headers = {.buf_addr = changes->header,
					 .data_len = changes->header_size,
					 .pkt_len = changes->header_size};
	struct rte_net_hdr_lens lengths = {0};
	const uint32_t type = rte_net_get_ptype(
		&headers, &lengths, RTE_PTYPE_L2_MASK | RTE_PTYPE_L3_MASK | RTE_PTYPE_L4_MASK);
	const size_t l4_offset = lengths.l2_len + lengths.l3_len;
	const bool udp = (type & RTE_PTYPE_L4_MASK) == RTE_PTYPE_L4_UDP;

	if (changes->encapsulates)
		return pinion_refuse(parser, ENOTSUP, "a rule can encapsulate once");
	if (!(type & RTE_PTYPE_L3_MASK) ||
	    l4_offset + udp * sizeof(struct rte_udp_hdr) > changes->header_size)
		return pinion_refuse(
			parser, EINVAL,
			"its data must be whole headers, and start with Ethernet and IP");
	if (udp)
		memset(&changes->header[l4_offset + offsetof(struct rte_udp_hdr, dgram_cksum)], 0,
		       sizeof(rte_be16_t));
	changes->encapsulates = parser->frame_used = true;
	return 0;
}

/* Gives a field of one or two bytes this value, unless the application has given it one. */
static void
by_default(uint8_t *field, size_t size, uint16_t value)
{
	const rte_be16_t bytes = rte_cpu_to_be_16(value);

	if (field[0] == 0 && field[size - 1] == 0)
		memcpy(field, (const uint8_t *)&bytes + sizeof(bytes) - size, size);
}

#define DEFAULT(header, type, member, value)                                                       \
	by_default((header) + offsetof(struct type, member), sizeof((struct type){0}.member), value)

static void
fill_in_defaults(uint8_t *at, enum pinion_header_kind kind, const struct pinion_header *next)
{
	switch (kind) {
	case PINION_ETH:
		DEFAULT(at, rte_ether_hdr, ether_type, next->ether_type);
		break;
	case PINION_VLAN:
		DEFAULT(at, rte_vlan_hdr, eth_proto, next->ether_type);
		break;
	case PINION_IPV4:
		by_default(at, 1, RTE_IPV4_VHL_DEF);
		DEFAULT(at, rte_ipv4_hdr, time_to_live, DEFAULT_TTL);
		DEFAULT(at, rte_ipv4_hdr, next_proto_id, next->ip_protocol);
		break;
	case PINION_IPV6:
		at[0] = (at[0] & 0x0f) | 6 << 4;
		DEFAULT(at, rte_ipv6_hdr, hop_limits, DEFAULT_TTL);
		DEFAULT(at, rte_ipv6_hdr, proto, next->ip_protocol);
		break;
	case PINION_UDP:
		DEFAULT(at, rte_udp_hdr, dst_port, next->udp_port);
		break;
	case PINION_VXLAN:
		/* The VNI is valid. */
		by_default(at, 1, 0x08);
		break;
	case PINION_NVGRE:
		/* There is a key. */
		DEFAULT(at, rte_flow_item_nvgre, c_k_s_rsvd0_ver, 0x2000);
		DEFAULT(at, rte_flow_item_nvgre, protocol, RTE_ETHER_TYPE_TEB);
		break;
	default:
		break;
	}
}

static size_t
size_on_the_wire(const struct pinion_header *header)
{
	size_t bits = 0;

	for (const struct pinion_header_field *field = header->fields; field->name != NULL; field++)
		bits += field->width;
	return bits / CHAR_BIT;
}

int
pinion_parse_encap(struct pinion_parser *parser)
{
	const bool vxlan = parser->action->type == RTE_FLOW_ACTION_TYPE_VXLAN_ENCAP;
	const enum pinion_header_kind last = vxlan ? PINION_VXLAN : PINION_NVGRE;
	/* NVGRE's configuration is the same. */
	const struct rte_flow_action_vxlan_encap *conf = parser->action->conf;
	const struct rte_flow_item *item = conf->definition;
	struct pinion_changes *changes = &parser->spec->changes;
	enum pinion_header_kind before = PINION_START;
	uint8_t *previous = NULL, *at = changes->header;

	for (; item != NULL && item->type != RTE_FLOW_ITEM_TYPE_END; item++) {
		const enum pinion_header_kind kind = pinion_header_kind_of(item->type);
		const struct pinion_header *header = &pinion_headers[kind];

		if (item->type == RTE_FLOW_ITEM_TYPE_VOID)
			continue;
		if (!(header->follows & RTE_BIT32(before)) || item->spec == NULL ||
		    pinion_headers[before].tunnel ||
		    (before == PINION_START) != (kind == PINION_ETH) ||
		    at + size_on_the_wire(header) > changes->header + PINION_MAX_ENCAP)
			break;
		fill_in_defaults(previous, before, header);
		previous = memcpy(at, item->spec, size_on_the_wire(header));
		at += size_on_the_wire(header);
		before = kind;
	}
	if (before != last || item->type != RTE_FLOW_ITEM_TYPE_END)
		return pinion_refuse(
			parser, EINVAL,
			"its definition must be eth, any vlan, ipv4 or ipv6, and %s, each "
			"with a value",
			vxlan ? "udp and vxlan" : "nvgre");
	fill_in_defaults(previous, last, &pinion_headers[PINION_START]);
	changes->header_size = at - changes->header;
	return encapsulate(parser);
}

static int
take_raw_header(struct pinion_parser *parser)
{
	const struct rte_flow_action_raw_encap *encap = parser->action->conf;
	struct pinion_changes *changes = &parser->spec->changes;

	if (encap == NULL || encap->data == NULL || encap->size > PINION_MAX_ENCAP)
		return pinion_refuse(parser, EINVAL, "it needs data, of at most %d bytes",
				     PINION_MAX_ENCAP);
	memcpy(changes->header, encap->data, encap->size);
	changes->header_size = encap->size;
	return 0;
}

int
pinion_parse_raw_encap(struct pinion_parser *parser)
{
	int ret;

	if (parser->spec->direction == PINION_RX)
		return pinion_refuse(
			parser, ENOTSUP,
			"on ingress it can only give an Ethernet header to a packet that "
			"raw_decap has just taken out of its tunnel");
	ret = take_raw_header(parser);
	return ret < 0 ? ret : encapsulate(parser);
}

int
pinion_parse_raw_decap(struct pinion_parser *parser)
{
	const struct rte_flow_action_raw_decap *decap = parser->action->conf;
	/* The card finds the end of the headers by itself, so the size only tells which are meant.
	 */
	const bool only_ethernet =
		decap != NULL && decap->size != 0 && decap->size < SHORTEST_TUNNEL;
	const struct rte_flow_action *next = parser->action + 1;
	struct pinion_changes *changes = &parser->spec->changes;
	int ret;

	while (next->type == RTE_FLOW_ACTION_TYPE_VOID)
		next++;
	changes->l3_tunnel = next->type == RTE_FLOW_ACTION_TYPE_RAW_ENCAP;
	if (parser->spec->direction == PINION_TX) {
		if (!only_ethernet || !changes->l3_tunnel || changes->pushes > 0)
			return pinion_refuse(
				parser, ENOTSUP,
				"on egress it can only remove the frame's own Ethernet "
				"header, right before a raw_encap");
		parser->action = next;
		return pinion_parse_raw_encap(parser);
	}
	if (only_ethernet)
		return pinion_refuse(parser, ENOTSUP,
				     "on ingress it must remove all the headers of a tunnel");
	ret = decapsulate(parser);
	if (ret < 0 || !changes->l3_tunnel)
		return ret;
	parser->action = next;
	ret = take_raw_header(parser);
	if (ret == 0 && changes->header_size != RTE_ETHER_HDR_LEN &&
	    changes->header_size != TAGGED_ETHERNET)
		return pinion_refuse(
			parser, ENOTSUP,
			"on ingress its data must be an Ethernet header, with one tag or none");
	return ret;
}
