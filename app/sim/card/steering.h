/* SPDX-License-Identifier: BSD-3-Clause */

/* The card's flow tables, which find the TIRs for a received frame. */
#ifndef SIM_CARD_STEERING_H
#define SIM_CARD_STEERING_H

#include <net/ethernet.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <linux/types.h>

#include "card/core/device.h"
#include "card/rss.h"
#include "net/frame.h"

enum {
	MAX_PRIORITY = 15,
	/* The kernel has two tables for each priority, and then one for multicast. */
	MULTICAST_TABLE = 2 * (MAX_PRIORITY + 1),
	LEFTOVERS_TABLE = 1 << 12, /* past a ConnectX-3's priorities too */
	MAX_DESTINATIONS = 32,
	MAX_FLOW_TAG = (1 << 24) - 1,
	/* These are the bits of match.flags. */
	MATCH_CUSTOMER_VLAN = 1 << 15,
	MATCH_SERVICE_VLAN = 1 << 14,
	MATCH_FRAGMENT = 1 << 13,
	MATCH_IP_VERSION_SHIFT = 9,
	MATCH_IP_VERSION = 0xf << MATCH_IP_VERSION_SHIFT,
	MATCH_OUTER_BYTES = 64,
	MATCH_FLOW_LABEL = (1 << 20) - 1,
	/* An IPv4 address lies at the end of its field. */
	MATCH_IPV4_AT = 12,
};

/* The outer headers, as the firmware lays them out (fte_match_set_lyr_2_4). */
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
		__be32 flow_label; /* from the firmware's miscellaneous parameters */
	};
	uint64_t words[9];
};

struct rule {
	struct rule_group *group; /* NULL until it is inserted */
	struct rule *next_equal;
	union match mask;
	union match value;
	unsigned int table;
	struct tir *tir; /* NULL to drop */
	uint32_t tag;
	bool tagged;
	bool passes_on; /* the frame goes on to the next table as well */
};

/* Returns 0 if the card can match what the rule asks for. */
int steering_check(const struct rule *rule);
/* Inserts a rule that steering_check() has passed. */
int steering_add(struct card *card, struct rule *rule);
void steering_remove(struct card *card, struct rule *rule);
/* Finds the rules that take a frame, no two with the same TIR, and returns their count. */
unsigned int steering_match(const struct card *card, const struct frame *frame,
			    const struct rule *found[MAX_DESTINATIONS]);

#endif /* SIM_CARD_STEERING_H */
