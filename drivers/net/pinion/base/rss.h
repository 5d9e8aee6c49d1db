/* SPDX-License-Identifier: BSD-3-Clause */

/* An RSS setting: which fields are hashed, with which key, and the table that picks a queue. */
#ifndef PINION_BASE_RSS_H
#define PINION_BASE_RSS_H

#include <infiniband/verbs.h>

#include <rte_ethdev.h>

#include "base/config.h"

#define PINION_RSS_KEY_LENGTH 40
#define PINION_RSS_TABLE_SIZE 512
#define PINION_RSS_IPV4 (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER)
#define PINION_RSS_IPV6                                                                            \
	(RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER |               \
	 RTE_ETH_RSS_IPV6_EX)
#define PINION_RSS_TYPES (PINION_RSS_IPV4 | PINION_RSS_IPV6 | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)
/* These narrow the others to a packet's source or its destination. */
#define PINION_RSS_SIDES                                                                           \
	(RTE_ETH_RSS_L3_SRC_ONLY | RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY |             \
	 RTE_ETH_RSS_L4_DST_ONLY)

#define PINION_HASH_IPV4 (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define PINION_HASH_IPV6 (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define PINION_HASH_TCP (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define PINION_HASH_UDP (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

/* TCP, UDP and other, each over IPv4 and IPv6, and everything else. */
#define PINION_TRAFFIC_CLASSES 7

struct pinion_rss {
	uint64_t types;
	uint8_t key[PINION_RSS_KEY_LENGTH];
	bool inner;	      /* the headers inside a tunnel are hashed */
	bool symmetric;	      /* both directions of a connection get one hash */
	bool reports_tunnels; /* CQEs describe the headers inside a tunnel */
	uint32_t tunnel_type; /* RTE_PTYPE_TUNNEL_*, if they can be of that kind only */
	uint32_t size;	      /* a power of two */
	uint16_t table[PINION_RSS_TABLE_SIZE];
};

/* Without a key, sets the default one. */
void pinion_rss_set_key(struct pinion_rss *rss, const uint8_t *key);
/* Fills the table with the listed queues in turn or, without a list, with the first so many. */
void pinion_rss_set_table(struct pinion_rss *rss, const struct pinion_config *config,
			  const uint16_t *queues, uint32_t count);
/*
 * Lists the fields that these types hash in each class of traffic, narrowest class first. The last
 * class has none.
 */
unsigned int pinion_rss_classes(uint64_t types, uint64_t classes[PINION_TRAFFIC_CLASSES]);
/* Whether packets of this type come with a hash. */
bool pinion_rss_hashes(uint64_t types, uint32_t packet_type);

#endif /* PINION_BASE_RSS_H */
