/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's steering: all that decides what becomes of the frames that it receives and sends. */
#ifndef PINION_FLOW_TYPES_H
#define PINION_FLOW_TYPES_H

#include "flow/engine/types.h"

#define PINION_MAX_MACS 128
#define PINION_MAX_GROUPS 128
/* The VLAN filter has room for a rule at each node of a binary tree over the ids. */
#define PINION_VLAN_RULES (2 * (RTE_ETHER_MAX_VLAN_ID + 1u))

/* The filters below PINION_MAX_MACS are the port's addresses, by ethdev's index. */
enum {
	/* There is room for two multicast lists, as the new one comes before the old one goes. */
	PINION_FILTER_GROUPS = PINION_MAX_MACS,
	PINION_FILTER_BROADCAST = PINION_FILTER_GROUPS + 2 * PINION_MAX_GROUPS,
	PINION_FILTER_IPV6_MULTICAST,
	PINION_FILTER_ALL_MULTICAST,
	PINION_FILTER_PROMISCUOUS,
	PINION_FILTERS,
};

struct pinion_filter {
	struct rte_ether_addr address;
	bool wanted;
	struct pinion_rule *rule; /* while it is in effect */
};

/* The application's rules of one direction. */
struct pinion_flows {
	TAILQ_HEAD(pinion_rule_list, pinion_rule) rules;
	bool installed;
};

struct pinion_steering {
	const struct pinion_config *config;
	/* Has the port's netdev take or drop a PACKET_MR_* membership. */
	int (*listen)(struct pinion_steering *steering, int type,
		      const struct rte_ether_addr *address, bool on);
	struct pinion_rss rss;
	uint16_t queues; /* that the RSS table was made for */
	bool started;	 /* with Rx queues to steer to */
	bool isolated;
	bool metadata_told; /* to the Rx queues */
	uint16_t filter_priority;
	struct pinion_filter filters[PINION_FILTERS];
	uint64_t vlans[(RTE_ETHER_MAX_VLAN_ID + 1) / 64];
	struct pinion_rule **vlan_rules;
	struct pinion_flows flows[PINION_DIRECTIONS];
	uint32_t flow_count;
	LIST_HEAD(, rte_flow_action_handle) indirect_actions;
	struct pinion_engine engine;
};

#endif /* PINION_FLOW_TYPES_H */
