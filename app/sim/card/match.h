/* SPDX-License-Identifier: BSD-3-Clause */

/* The fields of a frame that steering can match, as the firmware lays them out. */
#ifndef SIM_CARD_MATCH_H
#define SIM_CARD_MATCH_H

#include <net/ethernet.h>
#include <stdbool.h>
#include <stdint.h>

#include <linux/types.h>

#include "net/frame.h"

enum {
	/* A match has parts of this size: outer headers, miscellaneous fields, and six more. */
	MATCH_PART_BYTES = 64,
	MATCH_WORDS = 64,
	/* These are the bits of match.flags. */
	MATCH_CUSTOMER_VLAN = 1 << 15,
	MATCH_SERVICE_VLAN = 1 << 14,
	MATCH_FRAGMENT = 1 << 13,
	MATCH_IP_VERSION_SHIFT = 9,
	MATCH_IP_VERSION = 0xf << MATCH_IP_VERSION_SHIFT,
	MATCH_FLOW_LABEL = (1 << 20) - 1,
	/* An IPv4 address lies at the end of its field. */
	MATCH_IPV4_AT = 12,
	UPLINK_VPORT = 0xffff,
};

/* This is fte_match_param. A new field needs a name here, and a line in each function below. */
union match {
	struct {
		uint8_t source_mac[ETH_ALEN];
		__be16 ether_type;
		uint8_t destination_mac[ETH_ALEN];
		__be16 vlan;
		uint8_t protocol;
		uint8_t traffic_class;
		__be16 flags;
		__be16 tcp_ports[2];
		__be16 not_modelled;
		uint8_t ipv4_header_words; /* in the high half */
		uint8_t hop_limit;
		__be16 udp_ports[2];
		uint8_t source_ip[16];
		uint8_t destination_ip[16];
		/* The miscellaneous fields start here. */
		uint8_t before_source_vport[6];
		__be16 source_vport;
		uint8_t before_flow_label[20];
		__be32 flow_label;
		uint8_t before_register[140];
		__be32 register_c0; /* which the switch may set, and match_extract() leaves 0 */
	};
	uint64_t words[MATCH_WORDS];
};

void match_extract(union match *headers, const struct frame *frame);
/* Returns whether match_extract() fills in every field of a mask. */
bool match_is_modelled(const union match *mask);
/* Returns whether a value has no bit outside its mask. */
bool match_fits_mask(const union match *value, const union match *mask);

#endif /* SIM_CARD_MATCH_H */
