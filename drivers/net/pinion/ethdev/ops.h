/* SPDX-License-Identifier: BSD-3-Clause */

/* The tables of ethdev operations, and those that describe and configure a port. */
#ifndef PINION_ETHDEV_OPS_H
#define PINION_ETHDEV_OPS_H

#include <ethdev_driver.h>

extern const struct eth_dev_ops pinion_dev_ops;
extern const struct eth_dev_ops pinion_secondary_ops;

#endif /* PINION_ETHDEV_OPS_H */
