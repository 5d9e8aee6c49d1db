/* SPDX-License-Identifier: BSD-3-Clause */

/* The card's packet parser, and the checksums, TSO segments and RSS hashes that build on it. */
#ifndef SIM_NET_FRAME_H
#define SIM_NET_FRAME_H

#include <stdbool.h>
#include <stdint.h>

enum {
	VLAN_TAG_AT = 12,
	VLAN_TAG_BYTES = 4,
	TCP_FLAGS_AT = 13,
	RSS_KEY_BYTES = 40,
	RSS_INPUT_BYTES = 36, /* two IPv6 addresses and two ports */
};

enum tunnel {
	TUNNEL_NONE,
	TUNNEL_VXLAN,
	TUNNEL_VXLAN_GPE,
	TUNNEL_GENEVE,
	TUNNEL_GTP_U,
	TUNNEL_GRE,
	TUNNEL_NVGRE, /* GRE with a key, around Ethernet */
	TUNNEL_IP_IN_IP,
	TUNNEL_MPLS, /* directly behind the Ethernet header */
	TUNNEL_MPLS_OVER_GRE,
	TUNNEL_MPLS_OVER_UDP,
};

/* One level of headers: those of a frame, or those of the packet in its tunnel. */
struct frame {
	uint8_t *bytes;
	uint32_t length;
	bool ethernet;		  /* false inside a tunnel that carries bare IP */
	uint16_t ether_type;	  /* behind any VLAN tags */
	uint16_t tag_type;	  /* of the outer VLAN tag, or 0 */
	uint16_t second_tag_type; /* of the tag behind it, or 0 */
	uint8_t ip_version;	  /* 0 when there is no whole IP header */
	uint8_t protocol;
	bool fragment;
	bool ip_options; /* or IPv6 extension headers */
	uint8_t *ip;
	uint8_t *addresses; /* source, then destination */
	uint8_t address_bytes;
	uint8_t *fragment_header; /* of IPv6, or NULL */
	uint8_t *ip_payload;	  /* outside a fragment, or NULL */
	uint32_t ip_payload_length;
	uint8_t *l4; /* the same if it starts with a whole TCP or UDP header, or NULL */
	uint32_t l4_length;
	bool truncated; /* shorter than its IP header claims */
	/* Only tunnel_find() sets the rest. */
	enum tunnel tunnel;
	uint8_t *tunnel_header; /* behind UDP if that carries it; IP-in-IP has none */
	uint8_t *mpls;		/* the first label, or NULL */
	uint8_t *inner;		/* NULL if the tunnel carries neither Ethernet nor IP */
	uint16_t inner_type;	/* ETH_P_TEB, ETH_P_IP or ETH_P_IPV6 */
};

/* A Toeplitz key, expanded into the hash of each value of each input byte. */
struct toeplitz {
	uint32_t table[RSS_INPUT_BYTES][256];
};

static inline uint16_t
load_be16(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static inline void
store_be16(uint8_t *bytes, uint16_t value)
{
	bytes[0] = value >> 8;
	bytes[1] = value;
}

/* Hashes bytes that stand at *position in the hash's input, and advances the position. */
static inline uint32_t
toeplitz_part(const struct toeplitz *toeplitz, unsigned int *position, const uint8_t *bytes,
	      unsigned int length)
{
	uint32_t hash = 0;

	for (unsigned int i = 0; i < length; i++)
		hash ^= toeplitz->table[*position + i][bytes[i]];
	*position += length;
	return hash;
}

/* Returns the header of this IP protocol, such as ICMP or ESP, if that many bytes of it are there.
 */
static inline uint8_t *
frame_header_of(const struct frame *frame, uint8_t protocol, uint32_t bytes)
{
	return frame->protocol == protocol && frame->ip_payload_length >= bytes ?
		       frame->ip_payload :
		       NULL;
}

/* Finds the headers of a frame, which must have an Ethernet header. It looks for no tunnel. */
void frame_parse(struct frame *frame, uint8_t *bytes, uint32_t length);
/* The same for a packet that starts with an IP header of this EtherType. */
void frame_parse_ip(struct frame *frame, uint8_t *bytes, uint32_t length, uint16_t ether_type);
bool frame_l3_checksum_ok(const struct frame *frame);
bool frame_l4_checksum_ok(const struct frame *frame);
/* Returns the offset at which the TCP header ends, or 0 if there is none. */
uint32_t frame_tcp_payload_at(const struct frame *frame);
/*
 * Turns the IP and the TCP or UDP header of a large packet into those of its nth segment, in a copy
 * that ends at `end` and whose payload starts `offset` bytes into the whole. `copy` stands for
 * whole->bytes. Checksums are left alone.
 */
void frame_make_segment(const struct frame *whole, uint8_t *copy, const uint8_t *end, uint32_t nth,
			uint32_t offset, bool last);
/* Returns the one's complement sum of the bytes from this offset on, in network order. */
uint16_t frame_sum_from(const struct frame *frame, uint32_t offset);
/* Computes the frame check sequence, whose low byte is sent first. */
uint32_t frame_fcs(const struct frame *frame);
void toeplitz_init(struct toeplitz *toeplitz, const uint8_t key[RSS_KEY_BYTES]);
/* Fills in the IPv4 header checksum, the TCP or UDP checksum, or both. */
void frame_set_checksums(const struct frame *frame, bool l3, bool l4);

#endif /* SIM_NET_FRAME_H */
