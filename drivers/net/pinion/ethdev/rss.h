/* SPDX-License-Identifier: BSD-3-Clause */

/* The ethdev operations on the port's RSS key, types and table. */
#ifndef PINION_ETHDEV_RSS_H
#define PINION_ETHDEV_RSS_H

#include "port/port.h"

/* Takes the RSS setting from what rte_eth_dev_configure() was given. */
int pinion_rss_configure(struct pinion_port *port);
int pinion_rss_get_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int pinion_rss_update_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int pinion_rss_get_table(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *groups,
			 uint16_t size);
int pinion_rss_update_table(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *groups,
			    uint16_t size);

#endif /* PINION_ETHDEV_RSS_H */
