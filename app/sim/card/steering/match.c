/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>

#include "card/core/util.h"
#include "card/steering/match.h"
#include "net/tunnel.h"

#define AT_PART(field, part)                                                                       \
	_Static_assert(offsetof(union match, field) == (part)*MATCH_PART_BYTES, "a part's start")
AT_PART(gre_flags_and_sqn, 1);
AT_PART(inner, 2);
AT_PART(mpls, 3);
AT_PART(tcp_sequence, 4);

#define VNI_MASK UINT32_C(0xffffff00)

enum {
	WORD_BYTES = 4,
	ICMP_BYTES = 8,
	GRE_FLAGS = GRE_HAS_CHECKSUM | GRE_HAS_KEY | GRE_HAS_SEQUENCE,
	GENEVE_OPTION_WORDS = 0x3f,
	GTP_HAS_EXTENSION = 1 << 2,
	GTP_HAS_THIRD_WORD = 7,
	SQN_MASK = (1 << 24) - 1,
};

static __be32
word_at(const uint8_t *bytes)
{
	__be32 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static uint16_t
tag_flag(uint16_t type)
{
	return type == 0 ? 0 : type == ETH_P_8021Q ? MATCH_CUSTOMER_VLAN : MATCH_SERVICE_VLAN;
}

static void
extract_ethernet(union match *all, struct match_headers *headers, const struct frame *frame,
		 enum level level)
{
	memcpy(headers->destination_mac, frame->bytes, ETH_ALEN);
	memcpy(headers->source_mac, frame->bytes + ETH_ALEN, ETH_ALEN);
	if (frame->tag_type != 0)
		headers->vlan = htobe16(load_be16(frame->bytes + ETH_HLEN));
	if (frame->second_tag_type == 0)
		return;
	all->second_vlan[level] = htobe16(load_be16(frame->bytes + ETH_HLEN + VLAN_TAG_BYTES));
	all->second_tags |= htobe16(MATCH_CUSTOMER_VLAN >> level >>
				    (frame->second_tag_type == ETH_P_8021Q ? 0 : 2));
}

static void
extract_ip(union match *all, struct match_headers *headers, const struct frame *frame,
	   enum level level)
{
	headers->protocol = frame->protocol;
	if (frame->ip_version == 4) {
		headers->traffic_class = frame->ip[1];
		headers->ipv4_header_words = frame->ip[0] << 4;
		headers->hop_limit = frame->ip[offsetof(struct ip, ip_ttl)];
		memcpy(headers->source_ip + MATCH_IPV4_AT, frame->addresses, 4);
		memcpy(headers->destination_ip + MATCH_IPV4_AT, frame->addresses + 4, 4);
	} else if (frame->ip_version == 6) {
		headers->traffic_class = load_be16(frame->ip) >> 4;
		headers->hop_limit = frame->ip[offsetof(struct ip6_hdr, ip6_hlim)];
		all->flow_label[level] = word_at(frame->ip) & htobe32(MATCH_FLOW_LABEL);
		memcpy(headers->source_ip, frame->addresses, 16);
		memcpy(headers->destination_ip, frame->addresses + 16, 16);
	}
}

/* ICMP has one set of fields, for whichever level has it. */
static void
extract_transport(union match *all, const struct card *card, const struct frame *frame,
		  enum level level)
{
	bool six = frame->ip_version == 6;
	const uint8_t *icmp =
		frame_header_of(frame, six ? IPPROTO_ICMPV6 : IPPROTO_ICMP, ICMP_BYTES);
	const uint8_t *esp = frame_header_of(frame, IPPROTO_ESP, WORD_BYTES);

	if (icmp != NULL && card_has(card, SIM_FEATURE_ICMP)) {
		all->icmp_type_and_code[six] = htobe16(load_be16(icmp));
		all->icmp_data[six] = word_at(icmp + WORD_BYTES);
	}
	if (esp != NULL)
		all->esp_spi[!level] = word_at(esp);
	if (frame->l4 != NULL && frame->protocol == IPPROTO_TCP) {
		all->tcp_sequence[!level] = word_at(frame->l4 + offsetof(struct tcphdr, seq));
		all->tcp_acknowledgement[!level] =
			word_at(frame->l4 + offsetof(struct tcphdr, ack_seq));
	}
}

static void
extract_level(union match *all, const struct card *card, const struct frame *frame,
	      enum level level)
{
	struct match_headers *headers = level == INNER ? &all->inner : &all->outer;
	uint16_t flags = frame->ip_version << MATCH_IP_VERSION_SHIFT | tag_flag(frame->tag_type) |
			 (frame->fragment ? MATCH_FRAGMENT : 0);

	headers->ether_type = htobe16(frame->ether_type);
	if (frame->ethernet)
		extract_ethernet(all, headers, frame, level);
	if (frame->tunnel == TUNNEL_MPLS)
		all->mpls[level] = word_at(frame->mpls);
	extract_ip(all, headers, frame, level);
	extract_transport(all, card, frame, level);
	if (frame_tcp_payload_at(frame) != 0)
		flags |= load_be16(frame->l4 + TCP_FLAGS_AT - 1) & MATCH_TCP_FLAGS;
	headers->flags = htobe16(flags);
	if (frame->l4 != NULL)
		memcpy(frame->protocol == IPPROTO_TCP ? headers->tcp_ports : headers->udp_ports,
		       frame->l4, sizeof(headers->tcp_ports));
}

/* These fields are there even if the card does not know what GRE carries. */
static void
extract_gre(union match *headers, const struct frame *frame)
{
	const uint8_t *gre = frame_header_of(frame, IPPROTO_GRE, WORD_BYTES);
	uint32_t key_at;

	if (gre == NULL)
		return;
	headers->gre_flags_and_sqn = htobe32((uint32_t)(load_be16(gre) & GRE_FLAGS) << 16);
	headers->gre_protocol = htobe16(load_be16(gre + 2));
	key_at = load_be16(gre) & GRE_HAS_CHECKSUM ? 2 * WORD_BYTES : WORD_BYTES;
	if ((load_be16(gre) & GRE_HAS_KEY) && key_at + WORD_BYTES <= frame->ip_payload_length)
		headers->gre_key = word_at(gre + key_at);
}

static void
extract_gtp(union match *headers, const struct frame *frame)
{
	const uint8_t *gtp = frame->tunnel_header, *extension = gtp + 3 * WORD_BYTES;

	headers->gtp_flags = gtp[0];
	headers->gtp_type = gtp[1];
	headers->gtp_teid = word_at(gtp + WORD_BYTES);
	if (gtp[0] & GTP_HAS_THIRD_WORD)
		headers->gtp_third_word = word_at(gtp + 2 * WORD_BYTES);
	if ((gtp[0] & GTP_HAS_EXTENSION) && extension[-1] != 0 &&
	    extension + WORD_BYTES <= frame->ip_payload + frame->ip_payload_length)
		headers->gtp_extension = word_at(extension);
}

static void
extract_tunnel(union match *headers, const struct frame *frame)
{
	const uint8_t *tunnel = frame->tunnel_header;

	switch (frame->tunnel) {
	case TUNNEL_VXLAN:
		headers->vxlan_vni = word_at(tunnel + WORD_BYTES) & htobe32(VNI_MASK);
		break;
	case TUNNEL_VXLAN_GPE:
		headers->gpe_flags = tunnel[0];
		headers->gpe_protocol = tunnel[3];
		headers->gpe_vni = htobe32(be32toh(word_at(tunnel + WORD_BYTES)) >> 8);
		break;
	case TUNNEL_GENEVE:
		headers->geneve_option_words = htobe16(tunnel[0] & GENEVE_OPTION_WORDS);
		headers->geneve_protocol = htobe16(load_be16(tunnel + 2));
		headers->geneve_vni_and_oam = (word_at(tunnel + WORD_BYTES) & htobe32(VNI_MASK)) |
					      htobe32(tunnel[1] >> 7);
		break;
	case TUNNEL_GTP_U:
		extract_gtp(headers, frame);
		break;
	case TUNNEL_MPLS_OVER_GRE:
		headers->mpls_over_gre = word_at(frame->mpls);
		break;
	case TUNNEL_MPLS_OVER_UDP:
		headers->mpls_over_udp = word_at(frame->mpls);
		break;
	default:
		break;
	}
}

void
match_extract(union match *headers, const struct card *card, const struct frame *outer,
	      const struct frame *inner)
{
	*headers = (union match){.words = {0}};
	headers->source_vport = htobe16(UPLINK_VPORT);
	extract_level(headers, card, outer, OUTER);
	extract_gre(headers, outer);
	extract_tunnel(headers, outer);
	if (inner->bytes != NULL)
		extract_level(headers, card, inner, INNER);
}

#define OFFER(field) memset(&offered->field, 0xff, sizeof(offered->field))

static void
offer_profiles(union match *offered, const struct card *card)
{
	if (card_has(card, SIM_FEATURE_GENEVE)) {
		offered->geneve_vni_and_oam = htobe32(VNI_MASK | 1);
		offered->geneve_option_words = htobe16(GENEVE_OPTION_WORDS);
		OFFER(geneve_protocol);
	}
	if (card_has(card, SIM_FEATURE_MPLS)) {
		OFFER(mpls_over_gre);
		OFFER(mpls_over_udp);
	}
	if (card_has(card, SIM_FEATURE_VXLAN_GPE)) {
		offered->gpe_vni = htobe32(VNI_MASK >> 8);
		OFFER(gpe_protocol);
		OFFER(gpe_flags);
	}
	if (card_has(card, SIM_FEATURE_ICMP)) {
		OFFER(icmp_data);
		OFFER(icmp_type_and_code);
	}
	if (card_has(card, SIM_FEATURE_GTP)) {
		OFFER(gtp_teid);
		OFFER(gtp_type);
		OFFER(gtp_flags);
		OFFER(gtp_third_word);
		OFFER(gtp_extension);
	}
}

static void
offer_fields(union match *offered, const struct card *card, bool egress)
{
	OFFER(outer);
	offered->outer.unused = 0;
	offered->outer.ipv4_header_words = 0xf0;
	offered->inner = offered->outer;
	offered->gre_flags_and_sqn = htobe32((uint32_t)GRE_FLAGS << 16 | (egress ? SQN_MASK : 0));
	OFFER(source_vport);
	OFFER(second_vlan);
	offered->second_tags = htobe16(0xf000);
	OFFER(gre_protocol);
	OFFER(gre_key);
	offered->vxlan_vni = htobe32(VNI_MASK);
	offered->flow_label[OUTER] = offered->flow_label[INNER] = htobe32(MATCH_FLOW_LABEL);
	OFFER(esp_spi);
	OFFER(mpls);
	/* C0 is the embedded switch's, and so is always there. */
	OFFER(c_registers[C_REGISTERS - 1]);
	if (card_has(card, SIM_FEATURE_C_REGISTERS))
		OFFER(c_registers);
	if (egress)
		OFFER(register_a);
	OFFER(tcp_sequence);
	OFFER(tcp_acknowledgement);
	offer_profiles(offered, card);
}

bool
match_is_offered(const struct card *card, const union match *mask, bool egress)
{
	union match offered = {.words = {0}};

	offer_fields(&offered, card, egress);
	return match_fits_mask(mask, &offered);
}

void
match_keep_parts(union match *match, unsigned int criteria)
{
	for (size_t part = 0; part < sizeof(*match) / MATCH_PART_BYTES; part++) {
		if (!(criteria >> part & 1))
			memset((uint8_t *)match + part * MATCH_PART_BYTES, 0, MATCH_PART_BYTES);
	}
}

bool
match_fits_mask(const union match *value, const union match *mask)
{
	for (size_t i = 0; i < MATCH_WORDS; i++) {
		if (value->words[i] & ~mask->words[i])
			return false;
	}
	return true;
}
