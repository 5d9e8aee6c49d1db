/* SPDX-License-Identifier: BSD-3-Clause */

/* The lookup types of steering entries, version 0. Each picks 16 bytes of a frame: its tag. */
#ifndef SIM_CARD_STEERING_LOOKUP_H
#define SIM_CARD_STEERING_LOOKUP_H

#include <stdbool.h>
#include <stdint.h>

#include <linux/types.h>

#include "card/steering/packet.h"

enum {
	TAG_WORDS = 4,
	TAG_BYTES = TAG_WORDS * sizeof(__be32),
};

/*
 * Each flexible parser samples one word. libmlx5 44 looks for ICMP's words in the half that has
 * those of ICMPv6, so all four lie in one.
 */
enum flex_parser {
	FLEX_ICMP_FIRST,
	FLEX_ICMP_SECOND,
	FLEX_ICMPV6_FIRST,
	FLEX_ICMPV6_SECOND,
	FLEX_MPLS_OVER_GRE,
	FLEX_MPLS_OVER_UDP,
	FLEX_GTP_THIRD_WORD,
	FLEX_GTP_EXTENSION,
};

/* Returns false if the card has no such lookup type. */
bool lookup_make_tag(struct packet *packet, uint8_t type, __be32 tag[TAG_WORDS]);
/* Hashes the bytes of a tag that have a bit in the mask, whose highest is for the first. */
uint32_t lookup_hash(const __be32 tag[TAG_WORDS], uint16_t byte_mask);

#endif /* SIM_CARD_STEERING_LOOKUP_H */
