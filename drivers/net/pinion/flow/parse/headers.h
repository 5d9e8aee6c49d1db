/* SPDX-License-Identifier: BSD-3-Clause */

/* The protocol headers that rte_flow's items stand for: their fields, and what may carry each. */
#ifndef PINION_FLOW_HEADERS_H
#define PINION_FLOW_HEADERS_H

#include <rte_flow.h>

#include "flow/engine/match.h"

enum pinion_header_kind {
	PINION_START, /* of a pattern */
	PINION_ETH,
	PINION_VLAN,
	PINION_IPV4,
	PINION_IPV6,
	PINION_IPV6_FRAG,
	PINION_TCP,
	PINION_UDP,
	PINION_ICMP,
	PINION_ICMPV6,
	PINION_ESP,
	PINION_GRE,
	PINION_GRE_WITH_KEY,
	PINION_NVGRE,
	PINION_VXLAN,
	PINION_VXLAN_GPE,
	PINION_GENEVE,
	PINION_GTP,
	PINION_MPLS,
	PINION_HEADER_KINDS
};

/* A header lists all its fields, in the order of the wire, and ends with one that has no name. */
struct pinion_header_field {
	const char *name;
	uint8_t width;
	enum pinion_field target; /* PINION_NO_FIELD if the card cannot match it */
};

struct pinion_header {
	enum rte_flow_item_type type;
	size_t item_size;
	const void *default_mask;
	const struct pinion_header_field *fields;
	uint32_t follows; /* a bit for each kind */
	bool tunnel;	  /* inner headers follow it */
	/* How the header before it names it, or 0. */
	uint16_t ether_type;
	uint8_t ip_protocol;
	uint16_t udp_port;
	uint8_t gpe_protocol;
};

extern const struct pinion_header pinion_headers[PINION_HEADER_KINDS];

/* Returns PINION_START if the item is no header that we know. */
enum pinion_header_kind pinion_header_kind_of(enum rte_flow_item_type type);

#endif /* PINION_FLOW_HEADERS_H */
