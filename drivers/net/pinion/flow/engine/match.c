/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <string.h>

#include <rte_ether.h>

#include "flow/engine/match.h"

/* Where the sections start, in bits. */
#define MISC 0x200
#define INNER 0x400
#define MISC2 0x600
#define MISC3 0x800

#define WORD_BITS 32u

/* clang-format off */
#define HEADER(name, offset, width) {name, {offset, INNER + (offset)}, width}

/* Positions are those of Linux's mlx5_ifc.h. A field that has no inner position has 0 there. */
static const struct {
	const char *name;
	uint16_t offset[PINION_LEVELS];
	uint8_t width;
} fields[PINION_FIELDS] = {
	[PINION_SMAC] =            HEADER("smac", 0x0, 48),
	[PINION_ETHER_TYPE] =      HEADER("ethertype", 0x30, 16),
	[PINION_DMAC] =            HEADER("dmac", 0x40, 48),
	[PINION_FIRST_TCI] =       HEADER("first_tci", 0x70, 16),
	[PINION_IP_PROTOCOL] =     HEADER("ip_protocol", 0x80, 8),
	[PINION_TRAFFIC_CLASS] =   HEADER("traffic_class", 0x88, 8),
	[PINION_FIRST_CVLAN] =     HEADER("cvlan_tag", 0x90, 1),
	[PINION_FIRST_SVLAN] =     HEADER("svlan_tag", 0x91, 1),
	[PINION_FRAGMENT] =        HEADER("frag", 0x92, 1),
	[PINION_IP_VERSION] =      HEADER("ip_version", 0x93, 4),
	[PINION_TCP_FLAGS] =       HEADER("tcp_flags", 0x97, 9),
	[PINION_TCP_SPORT] =       HEADER("tcp_sport", 0xa0, 16),
	[PINION_TCP_DPORT] =       HEADER("tcp_dport", 0xb0, 16),
	[PINION_IPV4_IHL] =        HEADER("ipv4_ihl", 0xd0, 4),
	[PINION_TTL] =             HEADER("ttl", 0xd8, 8),
	[PINION_UDP_SPORT] =       HEADER("udp_sport", 0xe0, 16),
	[PINION_UDP_DPORT] =       HEADER("udp_dport", 0xf0, 16),
	[PINION_SRC_IPV6] =        HEADER("src_ipv6", 0x100, 128),
	[PINION_SRC_IPV4] =        HEADER("src_ipv4", 0x160, 32),
	[PINION_DST_IPV6] =        HEADER("dst_ipv6", 0x180, 128),
	[PINION_DST_IPV4] =        HEADER("dst_ipv4", 0x1e0, 32),

	[PINION_GRE_C] =           {"gre_c_present", {MISC + 0x0}, 1},
	[PINION_GRE_K] =           {"gre_k_present", {MISC + 0x2}, 1},
	[PINION_GRE_S] =           {"gre_s_present", {MISC + 0x3}, 1},
	[PINION_SOURCE_VPORT] =    {"source_port", {MISC + 0x30}, 16},
	[PINION_SECOND_TCI] =      {"second_tci", {MISC + 0x40, MISC + 0x50}, 16},
	[PINION_SECOND_CVLAN] =    {"second_cvlan_tag", {MISC + 0x60, MISC + 0x61}, 1},
	[PINION_SECOND_SVLAN] =    {"second_svlan_tag", {MISC + 0x62, MISC + 0x63}, 1},
	[PINION_GRE_PROTOCOL] =    {"gre_protocol", {MISC + 0x70}, 16},
	[PINION_GRE_KEY] =         {"gre_key", {MISC + 0x80}, 32},
	[PINION_VXLAN_VNI] =       {"vxlan_vni", {MISC + 0xa0}, 24},
	[PINION_GENEVE_VNI] =      {"geneve_vni", {MISC + 0xc0}, 24},
	[PINION_GENEVE_OAM] =      {"geneve_oam", {MISC + 0xdf}, 1},
	[PINION_FLOW_LABEL] =      {"ipv6_flow_label", {MISC + 0xec, MISC + 0x10c}, 20},
	[PINION_GENEVE_OPT_LEN] =  {"geneve_opt_len", {MISC + 0x12a}, 6},
	[PINION_GENEVE_PROTOCOL] = {"geneve_protocol_type", {MISC + 0x130}, 16},
	[PINION_ESP_SPI] =         {"esp_spi", {MISC + 0x180, MISC + 0x160}, 32},

	[PINION_MPLS_OVER_GRE] =   {"mpls_over_gre", {MISC2 + 0x40}, 32},
	[PINION_MPLS_OVER_UDP] =   {"mpls_over_udp", {MISC2 + 0x60}, 32},
	[PINION_REG_C5] =          {"reg_c_5", {MISC2 + 0xc0}, 32},
	[PINION_REG_C4] =          {"reg_c_4", {MISC2 + 0xe0}, 32},
	[PINION_REG_C3] =          {"reg_c_3", {MISC2 + 0x100}, 32},
	[PINION_REG_C2] =          {"reg_c_2", {MISC2 + 0x120}, 32},
	[PINION_REG_C1] =          {"reg_c_1", {MISC2 + 0x140}, 32},
	[PINION_REG_C0] =          {"reg_c_0", {MISC2 + 0x160}, 32},
	[PINION_REG_A] =           {"reg_a", {MISC2 + 0x180}, 32},

	[PINION_TCP_SEQ] =         {"tcp_seq_num", {MISC3 + 0x20, MISC3 + 0x0}, 32},
	[PINION_TCP_ACK] =         {"tcp_ack_num", {MISC3 + 0x60, MISC3 + 0x40}, 32},
	[PINION_GPE_VNI] =         {"vxlan_gpe_vni", {MISC3 + 0x88}, 24},
	[PINION_GPE_PROTOCOL] =    {"vxlan_gpe_next_protocol", {MISC3 + 0xa0}, 8},
	[PINION_GPE_FLAGS] =       {"vxlan_gpe_flags", {MISC3 + 0xa8}, 8},
	[PINION_ICMP_ID] =         {"icmp_id", {MISC3 + 0xc0}, 16},
	[PINION_ICMP_SEQUENCE] =   {"icmp_sequence", {MISC3 + 0xd0}, 16},
	[PINION_ICMP_TYPE] =       {"icmp_type", {MISC3 + 0x100}, 8},
	[PINION_ICMP_CODE] =       {"icmp_code", {MISC3 + 0x108}, 8},
	[PINION_ICMPV6_TYPE] =     {"icmpv6_type", {MISC3 + 0x110}, 8},
	[PINION_ICMPV6_CODE] =     {"icmpv6_code", {MISC3 + 0x118}, 8},
	[PINION_GTP_TEID] =        {"gtpu_teid", {MISC3 + 0x140}, 32},
	[PINION_GTP_TYPE] =        {"gtpu_msg_type", {MISC3 + 0x160}, 8},
	[PINION_GTP_FLAGS] =       {"gtpu_msg_flags", {MISC3 + 0x168}, 8},
};
/* clang-format on */

static uint32_t
ones(unsigned int width)
{
	return RTE_BIT64(width) - 1;
}

uint32_t
pinion_read_bits(const void *bytes, unsigned int offset, unsigned int width)
{
	const unsigned int end = offset + width;
	uint64_t bits = 0;

	for (unsigned int i = offset / CHAR_BIT; i * CHAR_BIT < end; i++)
		bits = bits << CHAR_BIT | ((const uint8_t *)bytes)[i];
	return bits >> -end % CHAR_BIT & ones(width);
}

/* No field of up to 32 bits crosses a word's end, and the wider ones start with a word. */
static rte_be32_t
in_word(unsigned int offset, unsigned int width, uint32_t bits)
{
	return rte_cpu_to_be_32((bits & ones(width)) << (WORD_BITS - offset % WORD_BITS - width));
}

static bool
narrow(struct pinion_match *match, unsigned int offset, unsigned int width, uint32_t value,
       uint32_t mask)
{
	const unsigned int word = offset / WORD_BITS;
	const rte_be32_t new_mask = in_word(offset, width, mask);
	const rte_be32_t new_value = in_word(offset, width, value & mask);

	if ((match->value[word] ^ new_value) & match->mask[word] & new_mask)
		return false;
	match->value[word] |= new_value;
	match->mask[word] |= new_mask;
	return true;
}

bool
pinion_field_exists(enum pinion_field field, enum pinion_level level)
{
	return field != PINION_NO_FIELD && (level == PINION_OUTER || fields[field].offset[level]);
}

uint32_t
pinion_field_get(const rte_be32_t *words, enum pinion_field field, enum pinion_level level)
{
	return pinion_read_bits(words, fields[field].offset[level], fields[field].width);
}

const void *
pinion_field_address(const rte_be32_t *words, enum pinion_field field, enum pinion_level level)
{
	return (const uint8_t *)words + fields[field].offset[level] / CHAR_BIT;
}

bool
pinion_match_is(const struct pinion_match *match, enum pinion_field field, enum pinion_level level,
		uint32_t value)
{
	return pinion_field_get(match->value, field, level) == value &&
	       (field == PINION_IP_VERSION ||
		pinion_field_get(match->mask, field, level) == ones(fields[field].width));
}

unsigned int
pinion_match_tags(const struct pinion_match *match, enum pinion_level level)
{
	if (pinion_match_is(match, PINION_SECOND_CVLAN, level, 1) ||
	    pinion_match_is(match, PINION_SECOND_SVLAN, level, 1))
		return 2;
	return pinion_match_is(match, PINION_FIRST_CVLAN, level, 1) ||
	       pinion_match_is(match, PINION_FIRST_SVLAN, level, 1);
}

bool
pinion_match_masked(struct pinion_match *match, enum pinion_field field, enum pinion_level level,
		    uint32_t value, uint32_t mask)
{
	return narrow(match, fields[field].offset[level], fields[field].width, value, mask);
}

bool
pinion_match_exactly(struct pinion_match *match, enum pinion_field field, enum pinion_level level,
		     uint32_t value)
{
	return pinion_match_masked(match, field, level, value, UINT32_MAX);
}

bool
pinion_match_from_header(struct pinion_match *match, enum pinion_field field,
			 enum pinion_level level, const void *header, const void *mask,
			 unsigned int offset)
{
	for (unsigned int done = 0; done < fields[field].width; done += WORD_BITS) {
		const unsigned int width = RTE_MIN(fields[field].width - done, WORD_BITS);

		if (!narrow(match, fields[field].offset[level] + done, width,
			    pinion_read_bits(header, offset + done, width),
			    pinion_read_bits(mask, offset + done, width)))
			return false;
	}
	return true;
}

void
pinion_match_forget(struct pinion_match *match, enum pinion_field field, enum pinion_level level)
{
	const unsigned int offset = fields[field].offset[level];
	const rte_be32_t others = ~in_word(offset, fields[field].width, UINT32_MAX);

	match->value[offset / WORD_BITS] &= others;
	match->mask[offset / WORD_BITS] &= others;
}

bool
pinion_match_ether_type(struct pinion_match *match, enum pinion_level level, uint16_t ether_type)
{
	const uint32_t present = pinion_field_get(match->value, PINION_IP_VERSION, level);
	const uint32_t version = ether_type == RTE_ETHER_TYPE_IPV4 ? 4 :
				 ether_type == RTE_ETHER_TYPE_IPV6 ? 6 :
								     0;

	if (present != 0)
		return present == version;
	if (!pinion_match_exactly(match, PINION_ETHER_TYPE, level, ether_type))
		return false;
	if (version != 0)
		pinion_match_forget(match, PINION_ETHER_TYPE, level);
	return pinion_match_masked(match, PINION_IP_VERSION, level, version, version);
}

bool
pinion_match_is_multicast(const struct pinion_match *match)
{
	/* The kernel asks of an IPv4 mask, too, whether it looks like a multicast address. */
	return rte_is_multicast_ether_addr(
		       pinion_field_address(match->value, PINION_DMAC, PINION_OUTER)) ||
	       (pinion_field_get(match->value, PINION_DST_IPV4, PINION_OUTER) >> 28 == 0xe &&
		pinion_field_get(match->mask, PINION_DST_IPV4, PINION_OUTER) >> 28 == 0xe);
}

void
pinion_match_adapt_to_root(struct pinion_match *match, const struct pinion_caps *caps, bool ingress)
{
	const uint32_t outer = pinion_field_get(match->value, PINION_IP_VERSION, PINION_OUTER);
	const uint32_t inner = pinion_field_get(match->value, PINION_IP_VERSION, PINION_INNER);

	/* Every firmware matches the EtherType, but a tunnel of IP packets has no inner one. */
	pinion_match_forget(match, PINION_IP_VERSION, PINION_OUTER);
	if (outer != 0)
		pinion_match_exactly(match, PINION_ETHER_TYPE, PINION_OUTER,
				     outer == 4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);
	if (inner != 0)
		pinion_match_exactly(match, PINION_IP_VERSION, PINION_INNER, inner);

	/*
	 * In switchdev mode the kernel confines a verbs flow to its port, but not a matcher's,
	 * which would take frames from the representors too.
	 */
	if (!ingress || !caps->switchdev)
		return;
	if (caps->uplink_mark.mask != 0)
		pinion_match_masked(match, PINION_REG_C0, PINION_OUTER, caps->uplink_mark.value,
				    caps->uplink_mark.mask);
	else
		pinion_match_exactly(match, PINION_SOURCE_VPORT, PINION_OUTER, PINION_UPLINK_VPORT);
}

void
pinion_match_export(const rte_be32_t *words, union pinion_match_parameters *parameters)
{
	parameters->dv.match_sz = PINION_MATCH_WORDS * sizeof(words[0]);
	memcpy(&parameters->room[sizeof(parameters->dv)], words, parameters->dv.match_sz);
}

uint8_t
pinion_match_sections(const struct pinion_match *match)
{
	uint8_t sections = 0;

	for (unsigned int i = 0; i < PINION_MATCH_WORDS; i++)
		sections |= (match->mask[i] != 0) << i / PINION_MATCH_SECTION_WORDS;
	return sections;
}

static void
print_field(const rte_be32_t *words, enum pinion_field field, enum pinion_level level, FILE *file)
{
	for (unsigned int done = 0; done < fields[field].width; done += WORD_BITS) {
		const unsigned int width = RTE_MIN(fields[field].width - done, WORD_BITS);

		fprintf(file, "%0*x", (int)(width + 3) / 4,
			pinion_read_bits(words, fields[field].offset[level] + done, width));
	}
}

static bool
is_matched(const struct pinion_match *match, enum pinion_field field, enum pinion_level level)
{
	const bool ipv6 = pinion_match_is(match, PINION_IP_VERSION, level, 6);
	uint32_t mask = 0;

	/* An IPv4 address shares its room with an IPv6 one. */
	if (!pinion_field_exists(field, level) ||
	    (ipv6 ? field == PINION_SRC_IPV4 || field == PINION_DST_IPV4 :
		    field == PINION_SRC_IPV6 || field == PINION_DST_IPV6))
		return false;
	for (unsigned int done = 0; done < fields[field].width; done += WORD_BITS)
		mask |= pinion_read_bits(match->mask, fields[field].offset[level] + done,
					 RTE_MIN(fields[field].width - done, WORD_BITS));
	return mask != 0;
}

void
pinion_match_print(const struct pinion_match *match, FILE *file)
{
	for (enum pinion_level level = 0; level < PINION_LEVELS; level++) {
		for (enum pinion_field field = 0; field < PINION_FIELDS; field++) {
			if (!is_matched(match, field, level))
				continue;
			fprintf(file, " %s%s=", level == PINION_INNER ? "inner_" : "",
				fields[field].name);
			print_field(match->value, field, level, file);
			if (field == PINION_IP_VERSION || fields[field].width == 1)
				continue;
			fputc('/', file);
			print_field(match->mask, field, level, file);
		}
	}
}
