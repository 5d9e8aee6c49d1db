/* SPDX-License-Identifier: BSD-3-Clause */

/* What the PCI and the virtual bus both ask of the driver: ports for a device, and DMA mappings. */
#ifndef PINION_ETHDEV_PROBE_H
#define PINION_ETHDEV_PROBE_H

#include <ethdev_driver.h>

#include "base/devargs.h"

/* The callback sets what the bus knows of each new ethdev, and may be NULL. */
int pinion_probe(struct rte_device *bus_device, const struct pinion_devargs *devargs,
		 void (*copy_bus_info)(struct rte_eth_dev *dev));
int pinion_remove(struct rte_device *bus_device);
/* Maps or unmaps. The card translates virtual addresses, so it needs no IOVA. */
int pinion_dma_map(const struct rte_device *bus_device, void *start, size_t length, bool map);

#endif /* PINION_ETHDEV_PROBE_H */
