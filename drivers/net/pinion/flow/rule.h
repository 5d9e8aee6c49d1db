/* SPDX-License-Identifier: BSD-3-Clause */

/* A steering rule: a match, a priority and a fate, and how they get onto the card. */
#ifndef PINION_FLOW_RULE_H
#define PINION_FLOW_RULE_H

#include <infiniband/mlx5dv.h>

#include <rte_ether.h>

#include "flow/rss_context.h"

/*
 * The kernel has 16 priorities, and the lowest number wins. A rule takes three of them: one for its
 * TCP and UDP packets, one for its other IP packets, and one for the rest.
 */
#define PINION_RULE_PRIORITIES 3
#define PINION_FLOW_PRIORITIES 4
/* The VLAN filter's rules name no protocol, so they take the last of the three. */
#define PINION_PRIORITY_VLAN_FILTER ((PINION_FLOW_PRIORITIES - 1) * PINION_RULE_PRIORITIES)
/* The address filters use this and the next, so that new ones can come before the old ones go. */
#define PINION_PRIORITY_FILTERS (PINION_FLOW_PRIORITIES * PINION_RULE_PRIORITIES)

#define PINION_MATCH_CVLAN RTE_BE16(0x8000)
#define PINION_MATCH_SVLAN RTE_BE16(0x4000)
#define PINION_MATCH_FRAGMENT RTE_BE16(0x2000)
/* Where an IPv4 address stands in the room for an IPv6 one. */
#define PINION_MATCH_IPV4_OFFSET 12

/* The outer headers of a match, as the card has them (fte_match_set_lyr_2_4 in Linux). */
struct pinion_headers {
	struct rte_ether_addr source;
	rte_be16_t ether_type; /* behind the VLAN tag, if there is one */
	struct rte_ether_addr destination;
	rte_be16_t tci;
	uint8_t protocol;
	uint8_t traffic_class;
	rte_be16_t flags;	 /* PINION_MATCH_*, with TCP's flags in the low byte */
	rte_be16_t tcp_ports[2]; /* source, destination */
	uint8_t reserved[3];
	uint8_t hop_limit;
	rte_be16_t udp_ports[2];
	uint8_t source_ip[16];
	uint8_t destination_ip[16];
};

/* The value has no bit outside the mask. */
struct pinion_match {
	struct pinion_headers value;
	struct pinion_headers mask;
};

struct pinion_rule_params {
	struct pinion_match match;
	enum ibv_flow_attr_type type;
	uint16_t priority;
	bool drop;
	uint32_t tag;
	/* A rule that drops has one too, as verbs attaches every flow to a QP. */
	struct pinion_rss_context *rss_context;
};

/* The verbs flow that stands for the rule in one class of traffic. */
struct pinion_rule_part {
	struct pinion_match match;
	uint16_t priority;
	uint64_t hashed; /* IBV_RX_HASH_* */
	struct ibv_flow *flow;
	struct mlx5dv_flow_matcher *matcher;
};

struct pinion_rule {
	struct pinion_rule_params params;
	unsigned int part_count;
	struct pinion_rule_part parts[];
};

/* Each returns false if the match already rules that value out. */
bool pinion_match_ether_type(struct pinion_match *match, uint16_t ether_type);
bool pinion_match_protocol(struct pinion_match *match, uint8_t protocol);
/* False for the few matches that the kernel would put behind all other rules. */
bool pinion_match_keeps_its_priority(const struct pinion_match *match);

/* Takes a reference to the RSS context, and installs nothing. Returns NULL if memory is short. */
struct pinion_rule *pinion_rule_create(const struct pinion_rule_params *params);
/* The rule may be NULL, or still installed. */
void pinion_rule_destroy(struct pinion_rule *rule);
/* Leaves nothing behind if it fails, and logs nothing. */
int pinion_rule_install(struct pinion_rule *rule);
void pinion_rule_remove(struct pinion_rule *rule);
/* Creates and installs. Logs a failure. */
int pinion_rule_add(const struct pinion_rule_params *params, struct pinion_rule **added);

#endif /* PINION_FLOW_RULE_H */
