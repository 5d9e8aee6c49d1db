/* SPDX-License-Identifier: BSD-3-Clause */

/* The extended statistics, and their names. */
#ifndef PINION_ETHDEV_XSTATS_H
#define PINION_ETHDEV_XSTATS_H

#include <ethdev_driver.h>

int pinion_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size);
int pinion_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			    unsigned int size);

#endif /* PINION_ETHDEV_XSTATS_H */
