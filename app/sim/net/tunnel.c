/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stddef.h>

#include "net/frame.h"
#include "net/tunnel.h"

enum {
	GTP_U_PORT = 2152,
	VXLAN_GPE_PORT = 4790,
	GENEVE_PORT = 6081,
	MPLS_PORT = 6635,
	/* VXLAN, VXLAN-GPE, Geneve and GTP-U all start with this much. */
	BASE_HEADER_BYTES = 8,
	WORD_BYTES = 4,
	GPE_IPV4 = 1,
	GPE_IPV6 = 2,
	GPE_ETHERNET = 3,
	GENEVE_OPTION_WORDS = 0x3f,
	GTP_HAS_EXTENSION = 1 << 2,
	GTP_HAS_FOURTH_WORD = 7,
	GTP_USER_DATA = 0xff,
	MPLS_BOTTOM_OF_STACK = 1,
};

/* A tunnel's header, whose length is beyond `present` if it is cut short. */
struct header {
	enum tunnel kind;
	uint8_t *bytes;
	uint32_t present;
	uint32_t length;
	uint8_t *mpls;
	uint16_t carries;
};

/* MPLS and GTP-U do not name what they carry, so the IP version tells. */
static void
guess_payload(struct header *header)
{
	uint8_t version = header->length < header->present ? header->bytes[header->length] >> 4 : 0;

	header->carries = version == 4 ? ETH_P_IP : version == 6 ? ETH_P_IPV6 : 0;
}

static void
skip_labels(struct header *header, enum tunnel kind)
{
	header->kind = kind;
	header->mpls = header->bytes + header->length;
	do
		header->length += WORD_BYTES;
	while (header->length <= header->present &&
	       !(header->bytes[header->length - 2] & MPLS_BOTTOM_OF_STACK));
	guess_payload(header);
}

static void
read_gre(struct header *header)
{
	uint16_t flags = load_be16(header->bytes);
	uint16_t options = flags & (GRE_HAS_CHECKSUM | GRE_HAS_KEY | GRE_HAS_SEQUENCE);

	header->length = WORD_BYTES * (1 + __builtin_popcount(options));
	header->carries = load_be16(header->bytes + 2);
	header->kind =
		flags == GRE_HAS_KEY && header->carries == ETH_P_TEB ? TUNNEL_NVGRE : TUNNEL_GRE;
	if (header->carries == ETH_P_MPLS_UC)
		skip_labels(header, TUNNEL_MPLS_OVER_GRE);
}

static void
read_gtp(struct header *header)
{
	const uint8_t *bytes = header->bytes;

	header->kind = TUNNEL_GTP_U;
	if (bytes[0] & GTP_HAS_FOURTH_WORD)
		header->length += WORD_BYTES;
	/* An extension starts with its length in words, and ends with the type of the next. */
	while ((bytes[0] & GTP_HAS_EXTENSION) && header->length < header->present &&
	       bytes[header->length - 1] != 0 && bytes[header->length] != 0)
		header->length += WORD_BYTES * bytes[header->length];
	if (bytes[1] == GTP_USER_DATA)
		guess_payload(header);
}

static bool
is_vxlan_port(const struct parser *parser, uint16_t port)
{
	for (unsigned int i = 0; i < MAX_VXLAN_PORTS - 1; i++) {
		if (port != 0 && parser->vxlan_ports[i] == port)
			return true;
	}
	return port == VXLAN_PORT;
}

static void
read_udp_payload(struct header *header, const struct parser *parser, uint16_t port)
{
	static const uint16_t gpe_payloads[UINT8_MAX + 1] = {
		[GPE_IPV4] = ETH_P_IP, [GPE_IPV6] = ETH_P_IPV6, [GPE_ETHERNET] = ETH_P_TEB};

	if (port == MPLS_PORT && !is_vxlan_port(parser, port)) {
		skip_labels(header, TUNNEL_MPLS_OVER_UDP);
		return;
	}
	header->length = BASE_HEADER_BYTES;
	if (header->present < BASE_HEADER_BYTES)
		return;
	if (is_vxlan_port(parser, port)) {
		header->kind = TUNNEL_VXLAN;
		header->carries = ETH_P_TEB;
	} else if (port == VXLAN_GPE_PORT) {
		header->kind = TUNNEL_VXLAN_GPE;
		header->carries = gpe_payloads[header->bytes[3]];
	} else if (port == GENEVE_PORT) {
		header->kind = TUNNEL_GENEVE;
		header->length += WORD_BYTES * (header->bytes[0] & GENEVE_OPTION_WORDS);
		header->carries = load_be16(header->bytes + 2);
	} else if (port == GTP_U_PORT) {
		read_gtp(header);
	}
}

static struct header
read_header(const struct frame *frame, const struct parser *parser)
{
	struct header header = {.bytes = frame->ip_payload, .present = frame->ip_payload_length};

	if (frame->ether_type == ETH_P_MPLS_UC) {
		uint32_t at = ETH_HLEN + VLAN_TAG_BYTES * ((frame->tag_type != 0) +
							   (frame->second_tag_type != 0));

		header = (struct header){.bytes = frame->bytes + at, .present = frame->length - at};
		skip_labels(&header, TUNNEL_MPLS);
	} else if (frame_header_of(frame, IPPROTO_UDP, sizeof(struct udphdr)) != NULL) {
		header.bytes += sizeof(struct udphdr);
		header.present -= sizeof(struct udphdr);
		read_udp_payload(&header, parser,
				 load_be16(frame->ip_payload + offsetof(struct udphdr, dest)));
	} else if (frame_header_of(frame, IPPROTO_GRE, WORD_BYTES) != NULL) {
		read_gre(&header);
	} else if (frame->ip_payload != NULL &&
		   (frame->protocol == IPPROTO_IPIP || frame->protocol == IPPROTO_IPV6)) {
		header.kind = TUNNEL_IP_IN_IP;
		header.carries = frame->protocol == IPPROTO_IPIP ? ETH_P_IP : ETH_P_IPV6;
	}
	return header;
}

void
tunnel_find(struct frame *frame, const struct parser *parser)
{
	struct header header = read_header(frame, parser);

	if (header.kind == TUNNEL_NONE || header.length > header.present ||
	    (parser->unknown_tunnels & 1u << header.kind))
		return;
	frame->tunnel = header.kind;
	frame->tunnel_header = header.length != 0 ? header.bytes : NULL;
	frame->mpls = header.mpls;
	if (header.carries == ETH_P_IP || header.carries == ETH_P_IPV6 ||
	    (header.carries == ETH_P_TEB && header.present - header.length >= ETH_HLEN)) {
		frame->inner = header.bytes + header.length;
		frame->inner_type = header.carries;
	}
}

bool
tunnel_parse_inner(const struct frame *outer, struct frame *inner)
{
	/* Padding may follow the outer packet. */
	const uint8_t *end = outer->ip_payload != NULL ?
				     outer->ip_payload + outer->ip_payload_length :
				     outer->bytes + outer->length;

	if (outer->inner == NULL)
		*inner = (struct frame){0};
	else if (outer->inner_type == ETH_P_TEB)
		frame_parse(inner, outer->inner, end - outer->inner);
	else
		frame_parse_ip(inner, outer->inner, end - outer->inner, outer->inner_type);
	return outer->inner != NULL;
}

uint8_t *
tunnel_gre_key(const struct frame *frame)
{
	uint8_t *gre = frame->protocol == IPPROTO_GRE ? frame->tunnel_header : NULL;

	if (gre == NULL || !(load_be16(gre) & GRE_HAS_KEY))
		return NULL;
	return gre + WORD_BYTES * (load_be16(gre) & GRE_HAS_CHECKSUM ? 2 : 1);
}
