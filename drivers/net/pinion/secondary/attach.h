/* SPDX-License-Identifier: BSD-3-Clause */

/* Attaches a secondary process to the primary's ports, and keeps it up to date. */
#ifndef PINION_SECONDARY_ATTACH_H
#define PINION_SECONDARY_ATTACH_H

#include <ethdev_driver.h>

/* Returns -ENOENT, without a log, if the primary has no port of this name. */
int pinion_secondary_attach(struct rte_device *bus_device, const char *name,
			    const struct eth_dev_ops *ops);
void pinion_secondary_remove(const struct rte_device *bus_device);
int pinion_secondary_close(struct rte_eth_dev *dev);

#endif /* PINION_SECONDARY_ATTACH_H */
