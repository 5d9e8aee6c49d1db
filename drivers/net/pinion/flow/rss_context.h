/* SPDX-License-Identifier: BSD-3-Clause */

/* How frames are spread over Rx queues, for the port and for each flow rule. */
#ifndef PINION_RSS_H
#define PINION_RSS_H

#include <sys/queue.h>

#include <infiniband/mlx5dv.h>

#include <rte_ethdev.h>

#define PINION_RSS_KEY_LENGTH 40
#define PINION_RSS_TABLE_SIZE 512
#define PINION_RSS_IPV4 (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER)
#define PINION_RSS_IPV6                                                                            \
	(RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER |               \
	 RTE_ETH_RSS_IPV6_EX)
#define PINION_RSS_TYPES (PINION_RSS_IPV4 | PINION_RSS_IPV6 | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)

#define PINION_HASH_IPV4 (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define PINION_HASH_IPV6 (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define PINION_HASH_TCP (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define PINION_HASH_UDP (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

/* TCP, UDP and other, each over IPv4 and IPv6, and everything else. */
#define PINION_TRAFFIC_CLASSES 7

struct pinion_port;

struct pinion_rss {
	uint64_t types;
	uint8_t key[PINION_RSS_KEY_LENGTH];
	uint32_t size; /* a power of two */
	uint16_t table[PINION_RSS_TABLE_SIZE];
};

/* The card's objects for one such setting. They are made as rules need them. */
struct pinion_spread {
	LIST_ENTRY(pinion_spread) next;
	struct pinion_port *port;
	unsigned int users;
	struct pinion_rss rss;
	/* The kernel lets a QP that hashes nothing have one entry only. */
	struct ibv_rwq_ind_table *table;
	struct ibv_rwq_ind_table *first_entry;
	struct {
		uint64_t hashed;
		struct ibv_qp *qp;
	} targets[PINION_TRAFFIC_CLASSES];
};

/* Without a key, sets the default one. */
void pinion_rss_set_key(struct pinion_rss *rss, const uint8_t *key);
/* Deals the table out to the listed queues or, without a list, to the first so many. */
void pinion_rss_set_table(struct pinion_rss *rss, const struct pinion_port *port,
			  const uint16_t *queues, uint32_t count);
/* Lists the fields of each class that these types hash, narrowest first. The last has none. */
unsigned int pinion_rss_classes(uint64_t types, uint64_t classes[PINION_TRAFFIC_CLASSES]);
/* Whether packets of this type come with a hash. */
bool pinion_rss_hashes(uint64_t types, uint32_t packet_type);

/* Equal settings share a spread. NULL if memory is short. */
struct pinion_spread *pinion_spread_get(struct pinion_port *port, const struct pinion_rss *rss);
/* Sends all to one queue, without a hash. */
struct pinion_spread *pinion_spread_get_queue(struct pinion_port *port, uint16_t queue);
void pinion_spread_put(struct pinion_spread *spread);
/* The Rx queues must be open. */
int pinion_spread_target(struct pinion_spread *spread, uint64_t hashed, struct ibv_qp **qp);
/* Gives the card's objects back, once no rule is installed on them. */
void pinion_spread_stop(struct pinion_spread *spread);

#endif /* PINION_RSS_H */
