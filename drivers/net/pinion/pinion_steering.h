/* SPDX-License-Identifier: BSD-3-Clause */

/* Which frames reach the port, and which queue gets each. */
#ifndef PINION_STEERING_H
#define PINION_STEERING_H

#include <rte_ethdev.h>

#include "pinion_device.h"
#include "pinion_netdev.h"

#define PINION_MAX_MACS 128
#define PINION_RSS_KEY_LENGTH 40
#define PINION_RSS_TABLE_SIZE 512
#define PINION_RSS_IPV4 (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER)
#define PINION_RSS_IPV6                                                                            \
	(RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER |               \
	 RTE_ETH_RSS_IPV6_EX)
#define PINION_RSS_TYPES (PINION_RSS_IPV4 | PINION_RSS_IPV6 | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)

/* TCP, UDP and other, each over IPv4 and IPv6, and everything else. */
#define PINION_TRAFFIC_CLASSES 7

/* Filters below PINION_MAX_MACS are the port's addresses, by index. */
enum {
	PINION_FILTER_BROADCAST = PINION_MAX_MACS,
	PINION_FILTER_IPV6_MULTICAST,
	PINION_FILTER_ALL_MULTICAST,
	PINION_FILTER_PROMISCUOUS,
	PINION_FILTERS,
};

struct pinion_filter {
	struct rte_ether_addr address;
	bool wanted;
	bool listening;
	struct ibv_flow *flows[PINION_TRAFFIC_CLASSES];
};

struct pinion_steering {
	struct pinion_device *device;
	const struct pinion_netdev *netdev;
	uint64_t rss_types;
	uint8_t rss_key[PINION_RSS_KEY_LENGTH];
	bool loopback;
	/* NULL while stopped. The kernel lets a QP that hashes nothing have one entry only. */
	struct ibv_rwq_ind_table *table;
	struct ibv_rwq_ind_table *first_queue;
	struct ibv_qp *targets[PINION_TRAFFIC_CLASSES];
	struct pinion_filter filters[PINION_FILTERS];
};

void pinion_steering_init(struct pinion_steering *steering, struct pinion_device *device,
			  const struct pinion_netdev *netdev, const struct rte_ether_addr *mac);
int pinion_steering_configure(struct pinion_steering *steering, const struct rte_eth_conf *conf);
/* Whether packets of this type come with an RSS hash. */
bool pinion_steering_hashes(const struct pinion_steering *steering, uint32_t packet_type);
/* Entry i of the RSS table is queue i modulo their number. */
uint32_t pinion_steering_table_size(const struct pinion_steering *steering, uint16_t queues);
/* Leaves nothing behind if it fails. */
int pinion_steering_start(struct pinion_steering *steering, struct ibv_wq *const *queues,
			  uint16_t count);
void pinion_steering_stop(struct pinion_steering *steering);
/* Turns a filter on or off without disturbing the others. Only the addresses need an address. */
int pinion_steering_set(struct pinion_steering *steering, unsigned int filter, bool wanted,
			const struct rte_ether_addr *address);

#endif /* PINION_STEERING_H */
