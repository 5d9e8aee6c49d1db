/* SPDX-License-Identifier: BSD-3-Clause */

/* The UDP ports at which the card is to find VXLAN, besides the usual one. */
#ifndef PINION_PORT_CARD_VXLAN_H
#define PINION_PORT_CARD_VXLAN_H

#include "port/port.h"

/* These two are ethdev's. */
int pinion_tunnel_port_add(struct rte_eth_dev *dev, struct rte_eth_udp_tunnel *tunnel);
int pinion_tunnel_port_delete(struct rte_eth_dev *dev, struct rte_eth_udp_tunnel *tunnel);
void pinion_tunnel_ports_clear(struct pinion_port *port);

#endif /* PINION_PORT_CARD_VXLAN_H */
