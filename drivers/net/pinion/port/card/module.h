/* SPDX-License-Identifier: BSD-3-Clause */

/* ethdev's operations on the EEPROM of the port's cable or optical module. */
#ifndef PINION_PORT_CARD_MODULE_H
#define PINION_PORT_CARD_MODULE_H

#include "port/port.h"

int pinion_module_get_info(struct rte_eth_dev *dev, struct rte_eth_dev_module_info *info);
int pinion_module_get_eeprom(struct rte_eth_dev *dev, struct rte_dev_eeprom_info *info);

#endif /* PINION_PORT_CARD_MODULE_H */
