/* SPDX-License-Identifier: BSD-3-Clause */

/* The devices that Pinion takes. The build also reads these tables, for dpdk-pmdinfo.py. */
#ifndef PINION_ETHDEV_PCI_IDS_H
#define PINION_ETHDEV_PCI_IDS_H

#include <bus_pci_driver.h>

#define PINION_PCI_VENDOR 0x15b3
/* The ids below this one are of the cards that in-tree mlx4 drives. */
#define PINION_FIRST_MLX5_DEVICE 0x1013

extern const struct rte_pci_id pinion_pci_ids[];
extern const char pinion_kernel_modules[];

#endif /* PINION_ETHDEV_PCI_IDS_H */
