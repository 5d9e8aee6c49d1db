/* SPDX-License-Identifier: BSD-3-Clause */

/* The list of data paths: which one a port has, and which of its bursts run. */
#ifndef PINION_PORT_DATAPATHS_H
#define PINION_PORT_DATAPATHS_H

#include "port/port.h"
#include "queue/datapath.h"

/* Chooses the port's data path, and sets the limits that come from the card. */
int pinion_datapath_select(struct pinion_port *port);
const struct pinion_datapath *pinion_datapath(const struct pinion_port *port);
/* Returns the best burst for these conditions and for what this process's CPU can do. */
const struct pinion_burst *pinion_datapath_burst(const struct pinion_port *port,
						 enum pinion_direction direction,
						 unsigned int conditions);
/* Gives ethdev the fast-path functions for the port's queues and offloads. */
void pinion_datapath_install_bursts(struct rte_eth_dev *dev);
int pinion_datapath_rx_mode(struct rte_eth_dev *dev, uint16_t index,
			    struct rte_eth_burst_mode *mode);
int pinion_datapath_tx_mode(struct rte_eth_dev *dev, uint16_t index,
			    struct rte_eth_burst_mode *mode);

#endif /* PINION_PORT_DATAPATHS_H */
