/* SPDX-License-Identifier: BSD-3-Clause */

/* A rule as the parser and the port's filters describe it. It holds nothing on the card. */
#ifndef PINION_FLOW_SPEC_H
#define PINION_FLOW_SPEC_H

#include "base/rss.h"
#include "flow/engine/match.h"

/* Group 0 is the root table, which the kernel keeps. The others are software steering's. */
#define PINION_ROOT_GROUP 0
#define PINION_MAX_GROUP UINT16_MAX
/*
 * The lowest priority wins. A rule takes three: one for its TCP and UDP packets, one for its other
 * IP packets, and one for the rest.
 */
#define PINION_RULE_PRIORITIES 3
/* The root table has 16 priorities, of which the port's filters need four. */
#define PINION_ROOT_PRIORITIES 4
#define PINION_GROUP_PRIORITIES (UINT16_MAX / PINION_RULE_PRIORITIES)
/* The VLAN filter's rules name no protocol, so they take the last of the three. */
#define PINION_PRIORITY_VLAN_FILTER ((PINION_ROOT_PRIORITIES - 1) * PINION_RULE_PRIORITIES)
/* The address filters use this and the next, so that new ones can come before the old ones go. */
#define PINION_PRIORITY_FILTERS (PINION_ROOT_PRIORITIES * PINION_RULE_PRIORITIES)

#define PINION_MAX_REWRITES 32
#define PINION_MAX_ENCAP 256
#define PINION_MAX_TAGS 2

enum pinion_fate {
	PINION_FATE_SEND, /* on egress */
	PINION_FATE_RECEIVE,
	PINION_FATE_DROP,
	PINION_FATE_JUMP,
};

/* What to do if another rule has the same match at the same place. */
enum pinion_duplicates {
	PINION_DUPLICATES_UNCHECKED,
	PINION_DUPLICATES_REFUSED,
	PINION_DUPLICATES_WAIT,
};

/* The numbers are the card's. */
enum pinion_rewrite_operation {
	PINION_REWRITE_SET = 1,
	PINION_REWRITE_ADD,
	PINION_REWRITE_COPY,
};
#define PINION_REWRITE_REG_A 0x49
#define PINION_REWRITE_REG_B 0x50
#define PINION_REWRITE_REG_C0 0x51

/* One step of a modify-header list. Offsets count from a field's least significant bit. */
struct pinion_rewrite {
	uint8_t operation;
	uint8_t length; /* an addition has none, and no offset */
	uint8_t offset;
	uint8_t source_offset;
	uint16_t field;
	uint16_t source_field;
	uint32_t value;
};

/* Changes to a frame. The card makes them in this order, and has one reformat at either end. */
struct pinion_changes {
	bool decapsulates;
	uint8_t pops;
	uint8_t rewrite_count;
	uint8_t pushes;
	bool encapsulates;
	/* The tunnel carries IP packets, so the frame's Ethernet header comes or goes with it. */
	bool l3_tunnel;
	uint16_t header_size;
	struct pinion_rewrite rewrites[PINION_MAX_REWRITES];
	rte_be32_t pushed[PINION_MAX_TAGS]; /* TPID and TCI */
	uint8_t header[PINION_MAX_ENCAP];   /* that the reformat adds */
};

struct pinion_rule_spec {
	enum pinion_direction direction;
	uint16_t group;
	uint16_t priority;
	enum pinion_duplicates duplicates;
	/* A card without masks has flow types for promiscuous and all-multicast mode. */
	enum ibv_flow_attr_type flow_type;
	struct pinion_match match;

	struct pinion_changes changes;
	uint32_t tag;
	enum pinion_fate fate;
	uint16_t next_group;
	/* The headers of the match that the RSS setting will hash. */
	enum pinion_level hashed_level;
	struct pinion_rss rss;

	bool filters_vlan; /* what it drops counts as the VLAN filter's */
	bool counts;
	uint32_t age_timeout; /* in seconds, or 0 */
	void *age_context;
	/* Indirect actions stand in for the RSS setting, and for counting or ageing. */
	struct pinion_rss_context *shared_rss;
	struct pinion_flow_counter *shared_counter;
};

#endif /* PINION_FLOW_SPEC_H */
