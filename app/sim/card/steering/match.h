/* SPDX-License-Identifier: BSD-3-Clause */

/* The fields of a frame that steering can match, as the firmware lays them out. */
#ifndef SIM_CARD_STEERING_MATCH_H
#define SIM_CARD_STEERING_MATCH_H

#include <net/ethernet.h>
#include <stdbool.h>
#include <stdint.h>

#include <linux/types.h>

#include "card/core/device.h"
#include "net/frame.h"

enum {
	/* A match has eight parts of this size, each with a bit in the match criteria. */
	MATCH_PART_BYTES = 64,
	MATCH_WORDS = 64,
	/* These are the bits of match_headers.flags. */
	MATCH_CUSTOMER_VLAN = 1 << 15,
	MATCH_SERVICE_VLAN = 1 << 14,
	MATCH_FRAGMENT = 1 << 13,
	MATCH_IP_VERSION_SHIFT = 9,
	MATCH_IP_VERSION = 0xf << MATCH_IP_VERSION_SHIFT,
	MATCH_TCP_FLAGS = (1 << MATCH_IP_VERSION_SHIFT) - 1,
	MATCH_FLOW_LABEL = (1 << 20) - 1,
	/* An IPv4 address lies at the end of its field. */
	MATCH_IPV4_AT = 12,
	UPLINK_VPORT = 0xffff,
	C_REGISTERS = 8,
};

/* A pair of fields is indexed so, unless its comment says otherwise. */
enum level {
	OUTER,
	INNER,
};

struct match_headers {
	uint8_t source_mac[ETH_ALEN];
	__be16 ether_type;
	uint8_t destination_mac[ETH_ALEN];
	__be16 vlan;
	uint8_t protocol;
	uint8_t traffic_class;
	__be16 flags;
	__be16 tcp_ports[2]; /* source, then destination */
	__be16 unused;
	uint8_t ipv4_header_words; /* in the high half */
	uint8_t hop_limit;
	__be16 udp_ports[2];
	uint8_t source_ip[16];
	uint8_t destination_ip[16];
};

/* This is fte_match_param. A new field needs a name here, and a line in each half of match.c. */
union match {
	struct {
		struct match_headers outer;

		__be32 gre_flags_and_sqn; /* in 4 and 24 bits */
		__be16 unused_in_misc;
		__be16 source_vport;
		__be16 second_vlan[2];
		__be16 second_tags; /* from the top: two bits for customer tags, two for service */
		__be16 gre_protocol;
		__be32 gre_key;
		__be32 vxlan_vni;	   /* in the high 24 bits */
		__be32 geneve_vni_and_oam; /* the same, and the lowest bit */
		__be32 flow_label[2];
		__be16 geneve_option_words;
		__be16 geneve_protocol;
		__be32 unused_before_spi;
		__be32 esp_spi[2]; /* the inner one first */
		__be32 rest_of_misc[3];

		struct match_headers inner;

		__be32 mpls[2];
		__be32 mpls_over_gre;
		__be32 mpls_over_udp;
		__be32 c_registers[C_REGISTERS]; /* C7 first */
		__be32 register_a;
		__be32 rest_of_misc2[3];

		__be32 tcp_sequence[2]; /* the inner one first, in both */
		__be32 tcp_acknowledgement[2];
		__be32 gpe_vni; /* in the low 24 bits */
		uint8_t gpe_protocol;
		uint8_t gpe_flags;
		__be16 unused_before_icmp;
		__be32 icmp_data[2]; /* ICMP, then ICMPv6, in both */
		__be16 icmp_type_and_code[2];
		__be32 unused_before_gtp;
		__be32 gtp_teid;
		uint8_t gtp_type;
		uint8_t gtp_flags;
		__be16 unused_in_gtp;
		__be32 gtp_third_word;
		__be32 gtp_extension; /* the first word of the first */
	};
	uint64_t words[MATCH_WORDS];
};

/* Fills in all but the registers and the SQ's number. `inner` is empty if there is none. */
void match_extract(union match *headers, const struct card *card, const struct frame *outer,
		   const struct frame *inner);
/* Returns whether the firmware's tables of this direction can match every field of a mask. */
bool match_is_offered(const struct card *card, const union match *mask, bool egress);
/* Clears the parts that have no bit in the criteria. */
void match_keep_parts(union match *match, unsigned int criteria);
/* Returns whether a value has no bit outside its mask. */
bool match_fits_mask(const union match *value, const union match *mask);

#endif /* SIM_CARD_STEERING_MATCH_H */
