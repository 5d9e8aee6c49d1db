/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A match: a value and a mask over the fields that steering can see. Both are laid out as mlx5dv's
 * match parameters (fte_match_param in Linux), so a matcher takes them as they are.
 */
#ifndef PINION_FLOW_MATCH_H
#define PINION_FLOW_MATCH_H

#include <stdbool.h>
#include <stdio.h>

#include <infiniband/mlx5dv.h>

#include <rte_byteorder.h>

#include "device/caps.h"

/* The outer headers, the miscellaneous fields, the inner headers, and two more such sections. */
#define PINION_MATCH_SECTIONS 5
#define PINION_MATCH_SECTION_WORDS 16
#define PINION_MATCH_WORDS (PINION_MATCH_SECTIONS * PINION_MATCH_SECTION_WORDS)

enum pinion_level {
	PINION_OUTER,
	PINION_INNER,
	PINION_LEVELS
};

enum pinion_field {
	PINION_NO_FIELD,
	PINION_SMAC,
	PINION_DMAC,
	PINION_ETHER_TYPE, /* behind the VLAN tags. IP is named by PINION_IP_VERSION instead */
	PINION_FIRST_TCI,
	PINION_FIRST_CVLAN,
	PINION_FIRST_SVLAN,
	PINION_SECOND_TCI,
	PINION_SECOND_CVLAN,
	PINION_SECOND_SVLAN,
	PINION_IP_VERSION, /* its mask equals its value, as software steering demands */
	PINION_IPV4_IHL,
	PINION_IP_PROTOCOL,
	PINION_TRAFFIC_CLASS,
	PINION_FLOW_LABEL,
	PINION_FRAGMENT,
	PINION_TTL,
	PINION_SRC_IPV4,
	PINION_DST_IPV4,
	PINION_SRC_IPV6,
	PINION_DST_IPV6,
	PINION_TCP_SPORT,
	PINION_TCP_DPORT,
	PINION_TCP_FLAGS,
	PINION_TCP_SEQ,
	PINION_TCP_ACK,
	PINION_UDP_SPORT,
	PINION_UDP_DPORT,
	PINION_ESP_SPI,
	PINION_ICMP_TYPE,
	PINION_ICMP_CODE,
	PINION_ICMP_ID,
	PINION_ICMP_SEQUENCE,
	PINION_ICMPV6_TYPE,
	PINION_ICMPV6_CODE,
	PINION_GRE_C,
	PINION_GRE_K,
	PINION_GRE_S,
	PINION_GRE_PROTOCOL,
	PINION_GRE_KEY,
	PINION_VXLAN_VNI,
	PINION_GPE_FLAGS,
	PINION_GPE_PROTOCOL,
	PINION_GPE_VNI,
	PINION_GENEVE_OPT_LEN,
	PINION_GENEVE_OAM,
	PINION_GENEVE_PROTOCOL,
	PINION_GENEVE_VNI,
	PINION_GTP_FLAGS,
	PINION_GTP_TYPE,
	PINION_GTP_TEID,
	PINION_MPLS_OVER_GRE,
	PINION_MPLS_OVER_UDP,
	PINION_SOURCE_VPORT,
	PINION_REG_A,
	PINION_REG_C0,
	PINION_REG_C1,
	PINION_REG_C2,
	PINION_REG_C3,
	PINION_REG_C4,
	PINION_REG_C5,
	PINION_FIELDS
};

/* The value has no bit outside the mask. */
struct pinion_match {
	rte_be32_t value[PINION_MATCH_WORDS];
	rte_be32_t mask[PINION_MATCH_WORDS];
};

/* What libmlx5 takes for a mask or a value. */
union pinion_match_parameters {
	struct mlx5dv_flow_match_parameters dv;
	uint8_t room[sizeof(struct mlx5dv_flow_match_parameters) +
		     PINION_MATCH_WORDS * sizeof(rte_be32_t)];
};

/* Reads up to 32 bits, which are numbered as on the wire. */
uint32_t pinion_read_bits(const void *bytes, unsigned int offset, unsigned int width);

bool pinion_field_exists(enum pinion_field field, enum pinion_level level);
/* These read a field of a value or a mask: as a number of up to 32 bits, or where it lies. */
uint32_t pinion_field_get(const rte_be32_t *words, enum pinion_field field,
			  enum pinion_level level);
const void *pinion_field_address(const rte_be32_t *words, enum pinion_field field,
				 enum pinion_level level);
/* Whether the match names this one value for the field. */
bool pinion_match_is(const struct pinion_match *match, enum pinion_field field,
		     enum pinion_level level, uint32_t value);
/* How many VLAN tags every matching frame has. */
unsigned int pinion_match_tags(const struct pinion_match *match, enum pinion_level level);

/* These narrow the match, and return false if it already rules the value out. */
bool pinion_match_masked(struct pinion_match *match, enum pinion_field field,
			 enum pinion_level level, uint32_t value, uint32_t mask);
bool pinion_match_exactly(struct pinion_match *match, enum pinion_field field,
			  enum pinion_level level, uint32_t value);
/* Takes a field of any width from so many bits into a header and its mask. */
bool pinion_match_from_header(struct pinion_match *match, enum pinion_field field,
			      enum pinion_level level, const void *header, const void *mask,
			      unsigned int offset);
bool pinion_match_ether_type(struct pinion_match *match, enum pinion_level level,
			     uint16_t ether_type);
void pinion_match_forget(struct pinion_match *match, enum pinion_field field,
			 enum pinion_level level);

/* Whether the kernel would put a matcher's rule for it behind all other rules. */
bool pinion_match_is_multicast(const struct pinion_match *match);
/* Spells the match as the kernel's tables want it, and confines it to the wire's frames. */
void pinion_match_adapt_to_root(struct pinion_match *match, const struct pinion_caps *caps,
				bool ingress);
void pinion_match_export(const rte_be32_t *words, union pinion_match_parameters *parameters);
/* Returns a bit for each section that the mask reaches into. */
uint8_t pinion_match_sections(const struct pinion_match *match);
void pinion_match_print(const struct pinion_match *match, FILE *file);

#endif /* PINION_FLOW_MATCH_H */
