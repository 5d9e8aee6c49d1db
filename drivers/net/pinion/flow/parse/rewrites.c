/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <netinet/in.h>

#include "flow/parse/metadata.h"
#include "flow/parse/rewrites.h"
#include "pinion_compat.h"

#define PIECE_BITS 32u

enum header {
	ANY,
	VLAN,
	IPV4,
	IPV6,
	TCP,
	UDP
};

/*
 * To the card, a field of more than 32 bits is several pieces. Their numbers follow each other,
 * from the most significant piece on. They are Linux's MLX5_ACTION_IN_FIELD_*.
 */
struct field {
	const char *name;
	uint16_t first_piece;
	uint8_t width;
	enum header header;
	bool can_add;
};

/* clang-format off */
#define FIELD(ID, ...) [RTE_FLOW_FIELD_##ID] = {__VA_ARGS__}
static const struct field fields[] = {
	FIELD(MAC_SRC,       "mac_src",       0x01, 48,  ANY,  false),
	FIELD(MAC_TYPE,      "mac_type",      0x03, 16,  ANY,  false),
	FIELD(MAC_DST,       "mac_dst",       0x04, 48,  ANY,  false),
	FIELD(VLAN_ID,       "vlan_id",       0x17, 12,  VLAN, false),
	FIELD(IPV4_DSCP,     "ipv4_dscp",     0x06, 6,   IPV4, false),
	FIELD(IPV4_ECN,      "ipv4_ecn",      0x73, 2,   IPV4, false),
	FIELD(IPV4_TTL,      "ipv4_ttl",      0x0a, 8,   IPV4, true),
	FIELD(IPV4_SRC,      "ipv4_src",      0x15, 32,  IPV4, false),
	FIELD(IPV4_DST,      "ipv4_dst",      0x16, 32,  IPV4, false),
	FIELD(IPV6_DSCP,     "ipv6_dscp",     0x06, 6,   IPV6, false),
	FIELD(IPV6_ECN,      "ipv6_ecn",      0x73, 2,   IPV6, false),
	FIELD(IPV6_HOPLIMIT, "ipv6_hoplimit", 0x47, 8,   IPV6, true),
	FIELD(IPV6_SRC,      "ipv6_src",      0x0d, 128, IPV6, false),
	FIELD(IPV6_DST,      "ipv6_dst",      0x11, 128, IPV6, false),
	FIELD(TCP_FLAGS,     "tcp_flags",     0x07, 9,   TCP,  false),
	FIELD(TCP_PORT_SRC,  "tcp_port_src",  0x08, 16,  TCP,  false),
	FIELD(TCP_PORT_DST,  "tcp_port_dst",  0x09, 16,  TCP,  false),
	FIELD(TCP_SEQ_NUM,   "tcp_seq_num",   0x59, 32,  TCP,  true),
	FIELD(TCP_ACK_NUM,   "tcp_ack_num",   0x5b, 32,  TCP,  true),
	FIELD(UDP_PORT_SRC,  "udp_port_src",  0x0b, 16,  UDP,  false),
	FIELD(UDP_PORT_DST,  "udp_port_dst",  0x0c, 16,  UDP,  false),
};

/* The configuration of each is the value, as the header has it. The pattern picks the field. */
#define OLDER(TYPE, OPERATION, FIELD, OTHER_FIELD) \
	{RTE_FLOW_ACTION_TYPE_##TYPE, RTE_FLOW_MODIFY_##OPERATION, \
	 {RTE_FLOW_FIELD_##FIELD, RTE_FLOW_FIELD_##OTHER_FIELD}}
static const struct older_action {
	enum rte_flow_action_type type;
	enum rte_flow_modify_op operation;
	enum rte_flow_field_id fields[2];
} older_actions[] = {
	OLDER(SET_MAC_SRC,     SET, MAC_SRC,      MAC_SRC),
	OLDER(SET_MAC_DST,     SET, MAC_DST,      MAC_DST),
	OLDER(OF_SET_VLAN_VID, SET, VLAN_ID,      VLAN_ID),
	OLDER(SET_IPV4_SRC,    SET, IPV4_SRC,     IPV4_SRC),
	OLDER(SET_IPV4_DST,    SET, IPV4_DST,     IPV4_DST),
	OLDER(SET_IPV4_DSCP,   SET, IPV4_DSCP,    IPV4_DSCP),
	OLDER(SET_IPV6_SRC,    SET, IPV6_SRC,     IPV6_SRC),
	OLDER(SET_IPV6_DST,    SET, IPV6_DST,     IPV6_DST),
	OLDER(SET_IPV6_DSCP,   SET, IPV6_DSCP,    IPV6_DSCP),
	OLDER(SET_TTL,         SET, IPV4_TTL,     IPV6_HOPLIMIT),
	OLDER(DEC_TTL,         SUB, IPV4_TTL,     IPV6_HOPLIMIT),
	OLDER(SET_TP_SRC,      SET, TCP_PORT_SRC, UDP_PORT_SRC),
	OLDER(SET_TP_DST,      SET, TCP_PORT_DST, UDP_PORT_DST),
	OLDER(INC_TCP_SEQ,     ADD, TCP_SEQ_NUM,  TCP_SEQ_NUM),
	OLDER(DEC_TCP_SEQ,     SUB, TCP_SEQ_NUM,  TCP_SEQ_NUM),
	OLDER(INC_TCP_ACK,     ADD, TCP_ACK_NUM,  TCP_ACK_NUM),
	OLDER(DEC_TCP_ACK,     SUB, TCP_ACK_NUM,  TCP_ACK_NUM),
};
/* clang-format on */

static const char *const header_names[] = {
	[VLAN] = "vlan", [IPV4] = "ipv4", [IPV6] = "ipv6", [TCP] = "tcp", [UDP] = "udp"};

/* Some bits of a field, from so many below its most significant one. */
struct place {
	struct field field;
	unsigned int start;
	bool is_register;
};

static bool
pattern_has(const struct pinion_parser *parser, enum header header)
{
	const struct pinion_match *match = &parser->spec->match;
	const enum pinion_level level = pinion_parser_level(parser);

	switch (header) {
	case VLAN:
		return pinion_match_tags(match, level) > parser->spec->changes.pops;
	case IPV4:
	case IPV6:
		return pinion_match_is(match, PINION_IP_VERSION, level, header == IPV4 ? 4 : 6);
	case TCP:
	case UDP:
		return pinion_match_is(match, PINION_IP_PROTOCOL, level,
				       header == TCP ? IPPROTO_TCP : IPPROTO_UDP);
	default:
		return true;
	}
}

/* The card would change the bytes at the field's usual place, whatever they are. */
static int
check_header(struct pinion_parser *parser, const struct field *field)
{
	const struct pinion_changes *changes = &parser->spec->changes;

	if (changes->encapsulates || (field->header == VLAN && changes->pushes > 0))
		return pinion_refuse(
			parser, ENOTSUP,
			"the card cannot change a header that the rule itself adds. Put "
			"this action first, or the value into that header");
	if (!pattern_has(parser, field->header))
		return pinion_refuse(parser, EINVAL, "the field %s needs %s %s item in the pattern",
				     field->name, changes->decapsulates ? "an inner" : "its",
				     header_names[field->header]);
	parser->frame_used = true;
	parser->vid_rewritten |= field->header == VLAN;
	return 0;
}

/* How many of so many bits, from this one on, lie in one piece. */
static unsigned int
in_one_piece(unsigned int start, unsigned int width)
{
	return RTE_MIN(width, PIECE_BITS - start % PIECE_BITS);
}

/* The card counts a piece's bits from the least significant one. */
static unsigned int
offset_in_piece(const struct field *field, unsigned int start, unsigned int length)
{
	return RTE_MIN(RTE_ALIGN_CEIL(start + 1, PIECE_BITS), (unsigned int)field->width) - start -
	       length;
}

/* The value is that of the whole field, in whole bytes, the most significant one first. */
static uint32_t
bits_of_value(const struct field *field, const void *value, unsigned int start, unsigned int length)
{
	const unsigned int padding = RTE_ALIGN_CEIL(field->width, CHAR_BIT) - field->width;

	return pinion_read_bits(value, padding + start, length);
}

static int
add(struct pinion_parser *parser, const struct place *to, unsigned int width, const void *value,
    bool subtracts)
{
	uint32_t addend;

	if (!to->field.can_add || width != to->field.width)
		return pinion_refuse(
			parser, ENOTSUP,
			"the card adds only to a whole TTL, hop limit, or TCP sequence or "
			"acknowledgement number");
	addend = bits_of_value(&to->field, value, 0, width);
	return pinion_add_rewrite(parser,
				  (struct pinion_rewrite){.operation = PINION_REWRITE_ADD,
							  .field = to->field.first_piece,
							  .value = (subtracts ? -addend : addend) &
								   (RTE_BIT64(width) - 1)});
}

/* Takes the bits from the value or, if there is none, from the other place. */
static int
set(struct pinion_parser *parser, const struct place *to, unsigned int width, const void *value,
    const struct place *from)
{
	int ret = 0;

	for (unsigned int done = 0, length; done < width && ret == 0; done += length) {
		const unsigned int start = to->start + done, source = from->start + done;
		struct pinion_rewrite rewrite = {.field = to->field.first_piece +
							  start / PIECE_BITS};

		length = in_one_piece(start, width - done);
		if (value != NULL) {
			rewrite.operation = PINION_REWRITE_SET;
			rewrite.value = bits_of_value(&to->field, value, start, length);
		} else {
			length = in_one_piece(source, length);
			rewrite.operation = PINION_REWRITE_COPY;
			rewrite.source_field = from->field.first_piece + source / PIECE_BITS;
			rewrite.source_offset = offset_in_piece(&from->field, source, length);
		}
		rewrite.length = length;
		rewrite.offset = offset_in_piece(&to->field, start, length);
		ret = pinion_add_rewrite(parser, rewrite);
	}
	return ret;
}

static int
apply_value(struct pinion_parser *parser, enum rte_flow_modify_op operation, const struct place *to,
	    unsigned int width, const void *value)
{
	return operation == RTE_FLOW_MODIFY_SET ?
		       set(parser, to, width, value, to) :
		       add(parser, to, width, value, operation == RTE_FLOW_MODIFY_SUB);
}

/* As with in-tree mlx5, an offset counts from a header field's first bit, and a register's last. */
static int
find_place(struct pinion_parser *parser, const pinion_field_data_t *data, const char *role,
	   uint32_t width, struct place *place)
{
	int ret;

	*place = (struct place){.is_register = data->field == RTE_FLOW_FIELD_META ||
					       data->field == RTE_FLOW_FIELD_TAG};
	if (place->is_register) {
		ret = data->field == RTE_FLOW_FIELD_META ?
			      pinion_meta_register(parser) :
			      pinion_tag_register(parser, PINION_TAG_INDEX(data));
		place->field = (struct field){.first_piece = ret, .width = PIECE_BITS};
	} else if (data->field >= RTE_DIM(fields) || fields[data->field].name == NULL) {
		return pinion_refuse(
			parser, ENOTSUP,
			"its %s must be a field of Ethernet, IP, TCP or UDP, the VLAN id, "
			"meta or a tag",
			role);
	} else if (data->level > 1) {
		return pinion_refuse(parser, ENOTSUP, "its %s cannot be an inner header", role);
	} else {
		place->field = fields[data->field];
		ret = check_header(parser, &place->field);
	}
	if (ret < 0)
		return ret;
	if (width == 0 || (uint64_t)data->offset + width > place->field.width)
		return pinion_refuse(
			parser, EINVAL,
			"its width must be above 0, and from the offset on lie within the "
			"%u bits of its %s",
			place->field.width, role);
	place->start = place->is_register ? PIECE_BITS - data->offset - width : data->offset;
	return 0;
}

int
pinion_parse_modify_field(struct pinion_parser *parser)
{
	const struct rte_flow_action_modify_field *conf = parser->action->conf;
	const void *value =
		conf->src.field == RTE_FLOW_FIELD_POINTER ? conf->src.pvalue : conf->src.value;
	struct place to, from;
	rte_be32_t swapped;
	int ret = find_place(parser, &conf->dst, "destination", conf->width, &to);

	if (ret < 0)
		return ret;
	if (conf->operation > RTE_FLOW_MODIFY_SUB)
		return pinion_refuse(parser, EINVAL, "its operation is unknown");
	if (conf->src.field != RTE_FLOW_FIELD_VALUE && conf->src.field != RTE_FLOW_FIELD_POINTER) {
		if (conf->operation != RTE_FLOW_MODIFY_SET)
			return pinion_refuse(parser, ENOTSUP,
					     "the card cannot add one field to another");
		ret = find_place(parser, &conf->src, "source", conf->width, &from);
		return ret < 0 ? ret : set(parser, &to, conf->width, NULL, &from);
	}
	if (value == NULL)
		return pinion_refuse(parser, EINVAL, "its source is a null pointer");
	if (to.is_register) {
		swapped = rte_cpu_to_be_32(*(const unaligned_uint32_t *)value);
		value = &swapped;
	}
	return apply_value(parser, conf->operation, &to, conf->width, value);
}

static const struct older_action *
find_older_action(enum rte_flow_action_type type)
{
	for (size_t i = 0; i < RTE_DIM(older_actions); i++)
		if (older_actions[i].type == type)
			return &older_actions[i];
	return NULL;
}

bool
pinion_is_rewrite(enum rte_flow_action_type type)
{
	return find_older_action(type) != NULL;
}

int
pinion_parse_rewrite(struct pinion_parser *parser)
{
	static const uint8_t one = 1;
	const struct older_action *action = find_older_action(parser->action->type);
	const bool other = pattern_has(parser, fields[action->fields[1]].header);
	const struct place to = {.field = fields[action->fields[other]]};
	int ret = check_header(parser, &to.field);

	return ret < 0 ? ret :
			 apply_value(parser, action->operation, &to, to.field.width,
				     action->type == RTE_FLOW_ACTION_TYPE_DEC_TTL ?
					     &one :
					     parser->action->conf);
}
