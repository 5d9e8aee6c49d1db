/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stddef.h>
#include <string.h>

#include "net/frame.h"

enum {
	TCP_OFFSET_AT = 12,
	TCP_CWR = 0x80,
	IPV6_EXTENSION_UNIT = 8,
};

/*
 * Finds the TCP or UDP header. `start` and `end` are the IP payload's offsets from the IP header.
 */
static void
find_l4(struct frame *frame, uint32_t start, uint32_t end)
{
	uint32_t present = frame->bytes + frame->length - frame->ip;
	uint32_t header;

	frame->truncated = end > present || end < start;
	if (frame->fragment || start > present)
		return;
	frame->ip_payload = frame->ip + start;
	frame->ip_payload_length = (frame->truncated ? present : end) - start;
	if (frame->protocol == IPPROTO_TCP)
		header = sizeof(struct tcphdr);
	else if (frame->protocol == IPPROTO_UDP)
		header = sizeof(struct udphdr);
	else
		return;
	if (start + header > present)
		return;
	frame->l4 = frame->ip_payload;
	frame->l4_length = frame->ip_payload_length;
}

static void
parse_ipv4(struct frame *frame, uint8_t *ip, uint32_t present)
{
	uint32_t header = (ip[0] & 0xf) * 4;

	if (header < sizeof(struct ip) || header > present)
		return;
	frame->ip = ip;
	frame->ip_version = 4;
	frame->protocol = ip[offsetof(struct ip, ip_p)];
	frame->fragment = load_be16(ip + offsetof(struct ip, ip_off)) & (IP_MF | IP_OFFMASK);
	frame->ip_options = header > sizeof(struct ip);
	frame->addresses = ip + offsetof(struct ip, ip_src);
	frame->address_bytes = sizeof(struct in_addr);
	find_l4(frame, header, load_be16(ip + offsetof(struct ip, ip_len)));
}

static void
parse_ipv6(struct frame *frame, uint8_t *ip, uint32_t present)
{
	uint32_t header = sizeof(struct ip6_hdr);
	uint8_t next = ip[offsetof(struct ip6_hdr, ip6_nxt)];

	while (!frame->fragment && header + IPV6_EXTENSION_UNIT <= present &&
	       (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS ||
		next == IPPROTO_FRAGMENT)) {
		frame->fragment = next == IPPROTO_FRAGMENT;
		frame->fragment_header = frame->fragment ? ip + header : NULL;
		frame->ip_options = true;
		next = ip[header];
		header += IPV6_EXTENSION_UNIT * (frame->fragment ? 1 : ip[header + 1] + 1);
	}
	frame->ip = ip;
	frame->ip_version = 6;
	frame->protocol = next;
	frame->addresses = ip + offsetof(struct ip6_hdr, ip6_src);
	frame->address_bytes = sizeof(struct in6_addr);
	find_l4(frame, header,
		sizeof(struct ip6_hdr) + load_be16(ip + offsetof(struct ip6_hdr, ip6_plen)));
}

static void
parse_ip(struct frame *frame, uint32_t at, uint16_t type)
{
	uint32_t present = frame->length - at;
	uint8_t *ip = frame->bytes + at;

	frame->ether_type = type;
	if (type == ETH_P_IP && present >= sizeof(struct ip) && ip[0] >> 4 == 4)
		parse_ipv4(frame, ip, present);
	else if (type == ETH_P_IPV6 && present >= sizeof(struct ip6_hdr) && ip[0] >> 4 == 6)
		parse_ipv6(frame, ip, present);
}

/* Returns the type of the VLAN tag that ends the header at *at, and moves on behind it, or 0. */
static uint16_t
skip_tag(const struct frame *frame, uint32_t *at)
{
	uint16_t type = load_be16(frame->bytes + *at - 2);

	if ((type != ETH_P_8021Q && type != ETH_P_8021AD) || *at + VLAN_TAG_BYTES > frame->length)
		return 0;
	*at += VLAN_TAG_BYTES;
	return type;
}

void
frame_parse(struct frame *frame, uint8_t *bytes, uint32_t length)
{
	uint32_t at = ETH_HLEN;

	*frame = (struct frame){.bytes = bytes, .length = length, .ethernet = true};
	frame->tag_type = skip_tag(frame, &at);
	frame->second_tag_type = skip_tag(frame, &at);
	parse_ip(frame, at, load_be16(bytes + at - 2));
}

void
frame_parse_ip(struct frame *frame, uint8_t *bytes, uint32_t length, uint16_t ether_type)
{
	*frame = (struct frame){.bytes = bytes, .length = length};
	parse_ip(frame, 0, ether_type);
}

/* One's complement sums come out the same in either byte order. */
static uint64_t
add_bytes(uint64_t sum, const uint8_t *bytes, uint32_t length)
{
	uint8_t rest[sizeof(uint32_t)] = {0};
	uint32_t word;

	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		sum += word;
	}
	for (uint32_t i = 0; i < length; i++)
		rest[i] = bytes[i];
	memcpy(&word, rest, sizeof(word));
	return sum + word;
}

static uint16_t
complement(uint64_t sum)
{
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return ~sum;
}

static uint16_t
ipv4_residue(const struct frame *frame)
{
	return complement(add_bytes(0, frame->ip, (frame->ip[0] & 0xf) * 4));
}

static uint16_t
l4_residue(const struct frame *frame)
{
	uint64_t sum = htobe16(frame->protocol) + htobe16(frame->l4_length);

	sum = add_bytes(sum, frame->addresses, 2 * frame->address_bytes);
	return complement(add_bytes(sum, frame->l4, frame->l4_length));
}

static uint8_t *
l4_checksum_field(const struct frame *frame)
{
	return frame->l4 + (frame->protocol == IPPROTO_TCP ? offsetof(struct tcphdr, check) :
							     offsetof(struct udphdr, check));
}

bool
frame_l3_checksum_ok(const struct frame *frame)
{
	return frame->ip_version == 6 || (frame->ip_version == 4 && ipv4_residue(frame) == 0);
}

bool
frame_l4_checksum_ok(const struct frame *frame)
{
	if (frame->l4 == NULL || frame->truncated)
		return false;
	/* Only over IPv4 may UDP go without a checksum. */
	if (frame->protocol == IPPROTO_UDP && load_be16(l4_checksum_field(frame)) == 0)
		return frame->ip_version == 4;
	return l4_residue(frame) == 0;
}

static void
set_l3_checksum(const struct frame *frame)
{
	uint8_t *field;
	uint16_t sum;

	if (frame->ip_version != 4)
		return;
	field = frame->ip + offsetof(struct ip, ip_sum);
	memset(field, 0, sizeof(sum));
	sum = ipv4_residue(frame);
	memcpy(field, &sum, sizeof(sum));
}

static void
set_l4_checksum(const struct frame *frame)
{
	uint16_t sum;

	if (frame->l4 == NULL)
		return;
	memset(l4_checksum_field(frame), 0, sizeof(sum));
	sum = l4_residue(frame);
	if (sum == 0 && frame->protocol == IPPROTO_UDP)
		sum = UINT16_MAX;
	memcpy(l4_checksum_field(frame), &sum, sizeof(sum));
}

uint32_t
frame_tcp_payload_at(const struct frame *frame)
{
	if (frame->l4 == NULL || frame->protocol != IPPROTO_TCP)
		return 0;
	return frame->l4 - frame->bytes + (frame->l4[TCP_OFFSET_AT] >> 4) * 4;
}

void
frame_make_segment(const struct frame *whole, uint8_t *copy, const uint8_t *end, uint32_t nth,
		   uint32_t offset, bool last)
{
	uint8_t *ip = copy + (whole->ip - whole->bytes), *id = ip + offsetof(struct ip, ip_id), *l4;
	uint32_t sequence;

	if (whole->ip_version == 4) {
		store_be16(ip + offsetof(struct ip, ip_len), end - ip);
		store_be16(id, load_be16(id) + nth);
	} else {
		store_be16(ip + offsetof(struct ip6_hdr, ip6_plen),
			   end - ip - sizeof(struct ip6_hdr));
	}
	if (whole->l4 == NULL)
		return;
	l4 = copy + (whole->l4 - whole->bytes);
	if (whole->protocol == IPPROTO_UDP) {
		store_be16(l4 + offsetof(struct udphdr, len), end - l4);
		return;
	}
	memcpy(&sequence, l4 + offsetof(struct tcphdr, seq), sizeof(sequence));
	sequence = htobe32(be32toh(sequence) + offset);
	memcpy(l4 + offsetof(struct tcphdr, seq), &sequence, sizeof(sequence));
	if (nth != 0)
		l4[TCP_FLAGS_AT] &= ~TCP_CWR;
	if (!last)
		l4[TCP_FLAGS_AT] &= ~(TH_FIN | TH_PUSH);
}

uint32_t
frame_fcs(const struct frame *frame)
{
	const uint32_t polynomial = 0xedb88320;
	uint32_t crc = UINT32_MAX;

	for (uint32_t i = 0; i < frame->length; i++) {
		crc ^= frame->bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (-(crc & 1) & polynomial);
	}
	return ~crc;
}

void
toeplitz_init(struct toeplitz *toeplitz, const uint8_t key[RSS_KEY_BYTES])
{
	for (unsigned int position = 0; position < RSS_INPUT_BYTES; position++) {
		uint32_t *row = toeplitz->table[position];
		uint64_t window = 0;

		/* The input's nth bit selects the 32 bits of key that start at its nth. */
		for (unsigned int i = 0; i <= sizeof(uint32_t); i++)
			window = window << 8 | key[position + i];
		row[0] = 0;
		for (unsigned int value = 1; value < 256; value++)
			row[value] = row[value & (value - 1)] ^
				     (uint32_t)(window >> (__builtin_ctz(value) + 1));
	}
}

void
frame_set_checksums(const struct frame *frame, bool l3, bool l4)
{
	if (l3)
		set_l3_checksum(frame);
	if (l4)
		set_l4_checksum(frame);
}

uint16_t
frame_sum_from(const struct frame *frame, uint32_t offset)
{
	return ~complement(add_bytes(0, frame->bytes + offset, frame->length - offset));
}
