/* SPDX-License-Identifier: BSD-3-Clause */

/* ethdev's dumps of a port and its descriptors. Any thread of any process may ask, under traffic.
 */
#ifndef PINION_ETHDEV_DUMPS_H
#define PINION_ETHDEV_DUMPS_H

#include <ethdev_driver.h>

int pinion_dump_port(struct rte_eth_dev *dev, FILE *file);
int pinion_dump_rx_descriptors(const struct rte_eth_dev *dev, uint16_t index, uint16_t offset,
			       uint16_t count, FILE *file);
int pinion_dump_tx_descriptors(const struct rte_eth_dev *dev, uint16_t index, uint16_t offset,
			       uint16_t count, FILE *file);

#endif /* PINION_ETHDEV_DUMPS_H */
