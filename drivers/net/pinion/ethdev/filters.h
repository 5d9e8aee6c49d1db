/* SPDX-License-Identifier: BSD-3-Clause */

/* The ethdev operations on the port's addresses and VLANs. */
#ifndef PINION_ETHDEV_FILTERS_H
#define PINION_ETHDEV_FILTERS_H

#include <ethdev_driver.h>

int pinion_promiscuous_enable(struct rte_eth_dev *dev);
int pinion_promiscuous_disable(struct rte_eth_dev *dev);
int pinion_all_multicast_enable(struct rte_eth_dev *dev);
int pinion_all_multicast_disable(struct rte_eth_dev *dev);
int pinion_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *address);
int pinion_mac_add(struct rte_eth_dev *dev, struct rte_ether_addr *address, uint32_t index,
		   uint32_t pool);
void pinion_mac_remove(struct rte_eth_dev *dev, uint32_t index);
int pinion_multicast_set(struct rte_eth_dev *dev, struct rte_ether_addr *groups, uint32_t count);
int pinion_vlan_set(struct rte_eth_dev *dev, uint16_t id, int on);
int pinion_vlan_offload_set(struct rte_eth_dev *dev, int changed);
void pinion_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t index, int on);

#endif /* PINION_ETHDEV_FILTERS_H */
