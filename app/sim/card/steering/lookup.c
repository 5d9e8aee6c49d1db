/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <stddef.h>
#include <string.h>

#include "card/steering/lookup.h"
#include "net/tunnel.h"

#define CRC32_POLYNOMIAL UINT32_C(0xedb88320)

enum {
	TAG_KIND_SERVICE = 1,
	TAG_KIND_CUSTOMER = 2,
	L3_IPV4 = 1,
	L3_IPV6 = 2,
	VLAN_ID = 0xfff,
	TUNNEL_HEADER_BYTES = 8,
};

/* One level of a packet's headers, and the tag that is being made of them. */
struct view {
	const union match *all;
	const struct match_headers *headers;
	const struct frame *frame;
	const struct frame *outer;
	enum level level;
	__be32 *tag;
};

/* Returns a VLAN tag in the low 20 bits of a word. */
static uint32_t
vlan_bits(uint16_t type, __be16 tag)
{
	uint32_t kind = type == 0 ? 0 : type == ETH_P_8021Q ? TAG_KIND_CUSTOMER : TAG_KIND_SERVICE;

	return (uint32_t)(be16toh(tag) >> 12) << 16 | kind << 14 | (be16toh(tag) & VLAN_ID);
}

static uint32_t
first_vlan_bits(const struct view *view)
{
	return vlan_bits(view->frame->tag_type, view->headers->vlan);
}

static uint32_t
l3_type_bits(const struct view *view)
{
	uint8_t version = view->frame->ip_version;

	return (version == 4 ? L3_IPV4 : version == 6 ? L3_IPV6 : 0) << 26;
}

static uint32_t
fragment_bit(const struct view *view)
{
	return (uint32_t)view->frame->fragment << 31;
}

/* Returns the ECN and the TCP flags in the high half of a word. */
static uint32_t
flag_bits(const struct view *view)
{
	return (uint32_t)(view->headers->traffic_class & 3) << 25 |
	       (uint32_t)(be16toh(view->headers->flags) & MATCH_TCP_FLAGS) << 16;
}

/* TCP and UDP share these fields. */
static uint32_t
port(const struct view *view, unsigned int which)
{
	return be16toh(view->headers->tcp_ports[which] | view->headers->udp_ports[which]);
}

static void
put_address_and_type(const struct view *view, const uint8_t *address)
{
	memcpy(view->tag, address, ETH_ALEN);
	store_be16((uint8_t *)view->tag + ETH_ALEN, view->frame->ether_type);
}

static void
put_ethernet(const struct view *view, const uint8_t *address)
{
	put_address_and_type(view, address);
	view->tag[2] = htobe32(first_vlan_bits(view));
	view->tag[3] = htobe32(
		fragment_bit(view) | l3_type_bits(view) |
		vlan_bits(view->frame->second_tag_type, view->all->second_vlan[view->level]));
}

static void
destination_mac(const struct view *view)
{
	put_ethernet(view, view->headers->destination_mac);
}

static void
source_mac(const struct view *view)
{
	put_ethernet(view, view->headers->source_mac);
}

static void
both_macs(const struct view *view)
{
	memcpy(view->tag, view->headers->destination_mac, ETH_ALEN);
	memcpy((uint8_t *)view->tag + ETH_ALEN, view->headers->source_mac, ETH_ALEN);
	view->tag[3] = htobe32(l3_type_bits(view) | first_vlan_bits(view));
}

/* The network's id is a VXLAN's VNI, or else a GRE key. */
static void
tunnelled_ethernet(const struct view *view)
{
	uint32_t vlan = first_vlan_bits(view);

	put_address_and_type(view, view->headers->destination_mac);
	view->tag[2] = view->all->vxlan_vni | view->all->gre_key;
	view->tag[3] = htobe32(fragment_bit(view) | l3_type_bits(view) | vlan >> 16 << 20 |
			       (vlan & UINT16_MAX));
}

static void
ipv6_destination(const struct view *view)
{
	memcpy(view->tag, view->headers->destination_ip, TAG_BYTES);
}

static void
ipv6_source(const struct view *view)
{
	memcpy(view->tag, view->headers->source_ip, TAG_BYTES);
}

static void
ipv4_tuple(const struct view *view)
{
	memcpy(&view->tag[0], view->headers->destination_ip + MATCH_IPV4_AT, sizeof(__be32));
	memcpy(&view->tag[1], view->headers->source_ip + MATCH_IPV4_AT, sizeof(__be32));
	view->tag[2] = htobe32(port(view, 0) << 16 | port(view, 1));
	view->tag[3] = htobe32(fragment_bit(view) | flag_bits(view) |
			       view->headers->traffic_class >> 2 << 10 | view->headers->protocol);
}

static void
ipv4_header(const struct view *view)
{
	if (view->frame->ip_version == 4)
		memcpy(view->tag, view->frame->ip, offsetof(struct ip, ip_src));
}

static void
ipv6_and_ports(const struct view *view)
{
	view->tag[0] = htobe32(fragment_bit(view) | view->headers->protocol << 16 | port(view, 1));
	view->tag[1] = htobe32(flag_bits(view) | port(view, 0));
	view->tag[2] = htobe32(view->headers->hop_limit << 8 | (view->headers->traffic_class & ~3));
	view->tag[3] = view->all->flow_label[view->level];
}

static void
tcp_numbers(const struct view *view)
{
	view->tag[1] = view->all->tcp_sequence[!view->level];
	view->tag[2] = view->all->tcp_acknowledgement[!view->level];
}

static void
first_label(const struct view *view)
{
	view->tag[0] = view->all->mpls[view->level];
}

static void
gre_header(const struct view *view)
{
	const uint8_t *gre = frame_header_of(view->outer, IPPROTO_GRE, sizeof(__be32));

	if (gre != NULL)
		memcpy(view->tag, gre, sizeof(__be32));
	view->tag[2] = view->all->gre_key;
}

/* The three tunnels share these bytes, so a rule must tell them apart by their UDP port. */
static void
flexible_tunnel_header(const struct view *view)
{
	enum tunnel tunnel = view->outer->tunnel;

	if (tunnel == TUNNEL_VXLAN_GPE || tunnel == TUNNEL_GENEVE || tunnel == TUNNEL_GTP_U)
		memcpy(view->tag, view->outer->tunnel_header, TUNNEL_HEADER_BYTES);
}

/* A ConnectX-5 has these bytes of VXLAN only at its usual port. */
static void
tunnel_header(const struct view *view)
{
	const struct frame *outer = view->outer;
	const uint8_t *gre = frame_header_of(outer, IPPROTO_GRE, TUNNEL_HEADER_BYTES);

	if (gre != NULL)
		memcpy(view->tag, gre, TUNNEL_HEADER_BYTES);
	else if (outer->tunnel == TUNNEL_VXLAN && port(view, 1) == VXLAN_PORT)
		memcpy(view->tag, outer->tunnel_header, TUNNEL_HEADER_BYTES);
}

static void
put_sample(const struct view *view, enum flex_parser parser, __be32 word)
{
	view->tag[TAG_WORDS - 1 - parser % TAG_WORDS] = word;
}

static void
low_parsers(const struct view *view)
{
	const __be16 *types = view->all->icmp_type_and_code;

	put_sample(view, FLEX_ICMP_FIRST, htobe32((uint32_t)be16toh(types[0]) << 16));
	put_sample(view, FLEX_ICMP_SECOND, view->all->icmp_data[0]);
	put_sample(view, FLEX_ICMPV6_FIRST, htobe32((uint32_t)be16toh(types[1]) << 16));
	put_sample(view, FLEX_ICMPV6_SECOND, view->all->icmp_data[1]);
}

static void
high_parsers(const struct view *view)
{
	put_sample(view, FLEX_MPLS_OVER_GRE, view->all->mpls_over_gre);
	put_sample(view, FLEX_MPLS_OVER_UDP, view->all->mpls_over_udp);
	put_sample(view, FLEX_GTP_THIRD_WORD, view->all->gtp_third_word);
	put_sample(view, FLEX_GTP_EXTENSION, view->all->gtp_extension);
}

static void
register_a(const struct view *view)
{
	view->tag[0] = view->all->register_a;
}

static void
put_registers(const struct view *view, unsigned int first)
{
	for (unsigned int i = 0; i < TAG_WORDS; i++)
		view->tag[i] = view->all->c_registers[C_REGISTERS - 1 - first - i];
}

static void
low_registers(const struct view *view)
{
	put_registers(view, 0);
}

static void
high_registers(const struct view *view)
{
	put_registers(view, TAG_WORDS);
}

static void
nothing(const struct view *view __attribute__((unused)))
{
}

/* A header has three types: outer on sending, inner, and outer on receiving. */
#define HEADER(sent, inner, received, make)                                                        \
	[sent] = {make, OUTER}, [inner] = {make, INNER}, [received] = {make, OUTER}

static const struct {
	void (*make)(const struct view *view);
	enum level level;
} lookups[UINT8_MAX + 1] = {
	HEADER(0x06, 0x07, 0x1b, destination_mac),
	HEADER(0x08, 0x09, 0x1c, source_mac),
	HEADER(0x36, 0x37, 0x38, both_macs),
	HEADER(0x0d, 0x0e, 0x1e, ipv6_destination),
	HEADER(0x0f, 0x10, 0x1f, ipv6_source),
	HEADER(0x11, 0x12, 0x20, ipv4_tuple),
	HEADER(0x29, 0x2a, 0x2b, ipv4_header),
	HEADER(0x13, 0x14, 0x21, ipv6_and_ports),
	HEADER(0x2c, 0x2d, 0x2e, tcp_numbers),
	HEADER(0x15, 0x24, 0x25, first_label),
	[0x0a] = {tunnelled_ethernet, INNER},
	[0x16] = {gre_header, OUTER},
	[0x19] = {flexible_tunnel_header, OUTER},
	[0x34] = {tunnel_header, OUTER},
	[0x22] = {low_parsers, OUTER},
	[0x23] = {high_parsers, OUTER},
	[0x18] = {register_a, OUTER},
	[0x2f] = {low_registers, OUTER},
	[0x30] = {high_registers, OUTER},
	/* The sending function and queue, which a frame from the wire has none of. */
	[0x05] = {nothing, OUTER},
};

bool
lookup_make_tag(struct packet *packet, uint8_t type, __be32 tag[TAG_WORDS])
{
	const union match *all = packet_headers(packet);
	bool inner = lookups[type].level == INNER;

	if (lookups[type].make == NULL)
		return false;
	memset(tag, 0, TAG_BYTES);
	lookups[type].make(&(struct view){all, inner ? &all->inner : &all->outer,
					  inner ? &packet->inner : packet->frame, packet->frame,
					  lookups[type].level, tag});
	return true;
}

/* This is Ethernet's CRC without its two inversions, and with its bytes in reverse. */
uint32_t
lookup_hash(const __be32 tag[TAG_WORDS], uint16_t byte_mask)
{
	static uint32_t remainders[UINT8_MAX + 1];
	uint32_t crc = 0;

	for (unsigned int byte = 0; remainders[UINT8_MAX] == 0; byte++) {
		uint32_t remainder = byte;

		for (unsigned int bit = 0; bit < 8; bit++)
			remainder = remainder >> 1 ^ (remainder & 1 ? CRC32_POLYNOMIAL : 0);
		remainders[byte] = remainder;
	}
	for (unsigned int i = 0; i < TAG_BYTES; i++) {
		uint8_t byte = byte_mask >> (TAG_BYTES - 1 - i) & 1 ? ((const uint8_t *)tag)[i] : 0;

		crc = crc >> 8 ^ remainders[(uint8_t)crc ^ byte];
	}
	return __builtin_bswap32(crc);
}
