/* SPDX-License-Identifier: BSD-3-Clause */

/* Rx interrupts: EAL polls each queue's completion channel, and leaves the reading to us. */
#ifndef PINION_QUEUE_RX_INTERRUPTS_H
#define PINION_QUEUE_RX_INTERRUPTS_H

#include <ethdev_driver.h>

/* Opening needs the queues open. Closing is harmless without it. */
int pinion_rx_interrupts_open(struct rte_eth_dev *dev);
void pinion_rx_interrupts_close(struct rte_eth_dev *dev);
int pinion_rx_interrupt_enable(struct rte_eth_dev *dev, uint16_t index);
int pinion_rx_interrupt_disable(struct rte_eth_dev *dev, uint16_t index);

#endif /* PINION_QUEUE_RX_INTERRUPTS_H */
