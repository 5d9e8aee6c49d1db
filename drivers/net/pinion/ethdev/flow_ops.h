/* SPDX-License-Identifier: BSD-3-Clause */

/* The rte_flow operations. */
#ifndef PINION_ETHDEV_FLOW_OPS_H
#define PINION_ETHDEV_FLOW_OPS_H

#include <rte_flow_driver.h>

int pinion_flow_get_ops(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);

#endif /* PINION_ETHDEV_FLOW_OPS_H */
