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

struct frame {
	uint8_t *bytes;
	uint32_t length;
	uint16_t ether_type; /* behind any VLAN tags */
	uint16_t tag_type;   /* of the outer VLAN tag, or 0 */
	uint8_t ip_version;  /* 0 when there is no whole IP header */
	uint8_t protocol;
	bool fragment;
	bool ip_options; /* or IPv6 extension headers */
	uint8_t *ip;
	uint8_t *addresses; /* source, then destination */
	uint8_t address_bytes;
	uint8_t *l4; /* a whole TCP or UDP header outside a fragment, or NULL */
	uint32_t l4_length;
	bool truncated; /* shorter than its IP header claims */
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

/* Finds the headers of a frame, which must have at least Ethernet's minimum of 60 bytes. */
void frame_parse(struct frame *frame, uint8_t *bytes, uint32_t length);
bool frame_l3_checksum_ok(const struct frame *frame);
bool frame_l4_checksum_ok(const struct frame *frame);
/* Returns the offset at which the TCP header ends, or 0 if there is none. */
uint32_t frame_tcp_payload_at(const struct frame *frame);
/*
 * Turns a copy of a large TCP packet's headers into those of its nth segment, which has `length`
 * bytes in all and starts `offset` bytes into the payload. Checksums are left alone.
 */
void frame_make_segment(const struct frame *whole, uint8_t *copy, uint32_t length, uint32_t nth,
			uint32_t offset, bool last);
/* Returns the one's complement sum of all behind the Ethernet header, in network order. */
uint16_t frame_raw_checksum(const struct frame *frame, bool without_tag);
/* Computes the frame check sequence, whose low byte is sent first. */
uint32_t frame_fcs(const struct frame *frame);
void toeplitz_init(struct toeplitz *toeplitz, const uint8_t key[RSS_KEY_BYTES]);
/* Fills in the IPv4 header checksum, the TCP or UDP checksum, or both. */
void frame_set_checksums(uint8_t *bytes, uint32_t length, bool l3, bool l4);

#endif /* SIM_NET_FRAME_H */
