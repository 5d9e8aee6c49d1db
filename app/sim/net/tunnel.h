/* SPDX-License-Identifier: BSD-3-Clause */

/* The part of the card's parser that finds a frame's tunnel, and the packet inside it. */
#ifndef SIM_NET_TUNNEL_H
#define SIM_NET_TUNNEL_H

#include <stdbool.h>
#include <stdint.h>

#include "net/frame.h"

enum {
	VXLAN_PORT = 4789,
	MAX_VXLAN_PORTS = 4, /* with that one, which a card always knows */
	/* These are in the first 16 bits of a GRE header. */
	GRE_HAS_CHECKSUM = 1 << 15,
	GRE_HAS_KEY = 1 << 13,
	GRE_HAS_SEQUENCE = 1 << 12,
};

/* The settings of a port's parser. With all zero it knows every tunnel at its usual port. */
struct parser {
	uint16_t vxlan_ports[MAX_VXLAN_PORTS - 1]; /* an unused entry is 0 */
	unsigned int unknown_tunnels;		   /* a bit for each enum tunnel */
};

/* Adds the tunnel to a parsed frame, if the parser knows it and its header is whole. */
void tunnel_find(struct frame *frame, const struct parser *parser);
/* Parses what a frame's tunnel carries. If that is nothing, it clears `inner` and returns false. */
bool tunnel_parse_inner(const struct frame *outer, struct frame *inner);
/* Returns the key of a frame's GRE header, or NULL if it has none. */
uint8_t *tunnel_gre_key(const struct frame *frame);

#endif /* SIM_NET_TUNNEL_H */
