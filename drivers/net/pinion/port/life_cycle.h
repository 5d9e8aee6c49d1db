/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a port and its queues. The card's queues exist only between start and stop. */
#ifndef PINION_PORT_LIFE_CYCLE_H
#define PINION_PORT_LIFE_CYCLE_H

#include "port/port.h"
#include "queue/rxq.h"
#include "queue/txq.h"

int pinion_port_open(struct rte_eth_dev *dev, struct pinion_adapter *adapter, uint8_t verbs_port);
int pinion_port_start(struct rte_eth_dev *dev);
int pinion_port_stop(struct rte_eth_dev *dev);
int pinion_port_close(struct rte_eth_dev *dev);
int pinion_port_start_rxq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_start_txq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_stop_rxq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_stop_txq(struct rte_eth_dev *dev, uint16_t index);
/* These make a new queue ethdev's, also while the port runs. A failure destroys the queue. */
int pinion_port_adopt_rxq(struct pinion_port *port, struct pinion_rxq *rxq);
void pinion_port_adopt_txq(struct pinion_port *port, struct pinion_txq *txq);
void pinion_port_release_rxq(struct rte_eth_dev *dev, uint16_t index);
void pinion_port_release_txq(struct rte_eth_dev *dev, uint16_t index);

#endif /* PINION_PORT_LIFE_CYCLE_H */
