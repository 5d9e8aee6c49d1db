/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The link, which is the netdev's. Asking the kernel can wait seconds for its RTNL lock, so the
 * port keeps a copy, and renews it when the kernel announces a change.
 */
#ifndef PINION_PORT_LINK_H
#define PINION_PORT_LINK_H

#include "port/port.h"

int pinion_link_open(struct pinion_port *port);
void pinion_link_close(struct pinion_port *port);
/* Asks the kernel, which may block. Returns whether the link is up. */
bool pinion_link_refresh(struct pinion_port *port);
int pinion_link_update(struct rte_eth_dev *dev, int wait);
int pinion_link_set_up(struct rte_eth_dev *dev);
int pinion_link_set_down(struct rte_eth_dev *dev);
int pinion_link_get_pause(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf);
int pinion_link_set_pause(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf);

#endif /* PINION_PORT_LINK_H */
