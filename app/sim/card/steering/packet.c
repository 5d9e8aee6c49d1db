/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stddef.h>
#include <string.h>

#include "card/steering/packet.h"
#include "net/tunnel.h"
#include "net/wire.h"

enum {
	/* RFC 7348 asks for a source port in this range. */
	FIRST_ENTROPY_PORT = 0xc000,
	ENTROPY_MULTIPLIER = 16777619,
};

struct copy {
	struct frame frame;
	uint8_t bytes[MAX_FRAME];
};

/* Each destination may get the frame in another form. */
static struct copy copies[MAX_DESTINATIONS + 1];
static unsigned int copies_used;

void
packet_init(struct packet *packet, const struct card *card, const struct frame *frame, bool egress)
{
	memset(packet, 0, offsetof(struct packet, inner));
	packet->card = card;
	packet->frame = frame;
	packet->egress = egress;
	copies_used = 0;
}

const union match *
packet_headers(struct packet *packet)
{
	union match *headers = &packet->headers;

	if (packet->described)
		return headers;
	if (tunnel_parse_inner(packet->frame, &packet->inner) &&
	    packet->inner.ether_type == ETH_P_MPLS_UC)
		tunnel_find(&packet->inner, &packet->card->parser);
	match_extract(headers, packet->card, packet->frame, &packet->inner);
	headers->gre_flags_and_sqn |= htobe32(packet->sqn);
	for (unsigned int i = 0; i < C_REGISTERS; i++)
		headers->c_registers[C_REGISTERS - 1 - i] = packet->registers[i];
	headers->register_a = packet->registers[REGISTER_A];
	packet->described = true;
	return headers;
}

static void
parse_copy(struct packet *packet, uint32_t length)
{
	struct copy *copy = packet->copy;

	frame_parse(&copy->frame, copy->bytes, length);
	tunnel_find(&copy->frame, &packet->card->parser);
	packet->frame = &copy->frame;
	packet->described = false;
}

bool
packet_begin_edit(struct packet *packet)
{
	if (packet->copy != NULL)
		return true;
	if (copies_used == MAX_DESTINATIONS + 1)
		return false;
	packet->copy = &copies[copies_used++];
	memcpy(packet->copy->bytes, packet->frame->bytes, packet->frame->length);
	parse_copy(packet, packet->frame->length);
	return true;
}

void
packet_end_edit(struct packet *packet)
{
	parse_copy(packet, packet->frame->length);
}

/* Makes the frame a header from elsewhere, followed by `length` of its own bytes from `from` on. */
static bool
rebuild(struct packet *packet, const uint8_t *header, uint32_t header_length, uint32_t from,
	uint32_t length)
{
	if (header_length + length > MAX_FRAME || !packet_begin_edit(packet))
		return false;
	memmove(packet->copy->bytes + header_length, packet->copy->bytes + from, length);
	if (header_length != 0)
		memcpy(packet->copy->bytes, header, header_length);
	parse_copy(packet, header_length + length);
	return true;
}

bool
packet_push_vlan(struct packet *packet, uint32_t tag)
{
	uint8_t header[VLAN_TAG_AT + VLAN_TAG_BYTES];

	memcpy(header, packet->frame->bytes, VLAN_TAG_AT);
	store_be16(header + VLAN_TAG_AT, tag >> 16);
	store_be16(header + ETH_HLEN, tag);
	return rebuild(packet, header, sizeof(header), VLAN_TAG_AT,
		       packet->frame->length - VLAN_TAG_AT);
}

bool
packet_pop_vlan(struct packet *packet)
{
	const uint32_t behind = VLAN_TAG_AT + VLAN_TAG_BYTES;
	uint8_t addresses[VLAN_TAG_AT];

	if (packet->frame->tag_type == 0)
		return true;
	memcpy(addresses, packet->frame->bytes, sizeof(addresses));
	return rebuild(packet, addresses, sizeof(addresses), behind,
		       packet->frame->length - behind);
}

bool
packet_decap_l2(struct packet *packet)
{
	const struct frame *inner = &packet->inner;

	packet_headers(packet);
	return inner->ethernet &&
	       rebuild(packet, NULL, 0, inner->bytes - packet->frame->bytes, inner->length);
}

bool
packet_decap_l3(struct packet *packet, const uint8_t *header, uint32_t length)
{
	const struct frame *inner = &packet->inner;

	packet_headers(packet);
	return inner->ip != NULL &&
	       rebuild(packet, header, length, inner->ip - packet->frame->bytes,
		       inner->bytes + inner->length - inner->ip);
}

static uint32_t
mix(uint32_t hash, const uint8_t *bytes, uint32_t length)
{
	for (uint32_t i = 0; i < length; i++)
		hash = (hash ^ bytes[i]) * ENTROPY_MULTIPLIER;
	return hash;
}

/* The card's own hash is not public. This one too is the same for all the frames of a flow. */
static uint16_t
entropy_port(const struct frame *frame)
{
	uint32_t hash = frame->ip != NULL ?
				mix(frame->protocol, frame->addresses, 2 * frame->address_bytes) :
				mix(0, frame->bytes, 2 * ETH_ALEN);

	if (frame->l4 != NULL)
		hash = mix(hash, frame->l4, 2 * sizeof(__be16));
	return FIRST_ENTROPY_PORT | (hash ^ hash >> 16);
}

/* The card makes no UDP checksum for the outer header, but leaves what the action has there. */
static void
complete_outer_headers(struct packet *packet, uint16_t source_port)
{
	const struct frame *frame = packet->frame;
	const uint8_t *end = frame->bytes + frame->length;

	if (frame->ip_version == 4)
		store_be16(frame->ip + offsetof(struct ip, ip_len), end - frame->ip);
	else if (frame->ip_version == 6)
		store_be16(frame->ip + offsetof(struct ip6_hdr, ip6_plen),
			   end - frame->ip - sizeof(struct ip6_hdr));
	if (frame->l4 != NULL && frame->protocol == IPPROTO_UDP) {
		store_be16(frame->l4 + offsetof(struct udphdr, source), source_port);
		store_be16(frame->l4 + offsetof(struct udphdr, len), end - frame->l4);
	}
	frame_set_checksums(frame, true, false);
	packet_end_edit(packet);
}

bool
packet_reformat(struct packet *packet, const struct reformat *reformat)
{
	const struct frame *frame = packet->frame;
	uint16_t source_port = entropy_port(frame);
	uint32_t from = 0;

	if (reformat->type == REFORMAT_L3_TUNNEL_TO_L2)
		return packet_decap_l3(packet, reformat->bytes, reformat->length);
	if (reformat->type == REFORMAT_L2_TO_L3_TUNNEL)
		from = ETH_HLEN +
		       VLAN_TAG_BYTES * ((frame->tag_type != 0) + (frame->second_tag_type != 0));
	if (!rebuild(packet, reformat->bytes, reformat->length, from, frame->length - from))
		return false;
	complete_outer_headers(packet, source_port);
	return true;
}
