/* SPDX-License-Identifier: BSD-3-Clause */

/* The Rx burst for any processor. */
#ifndef PINION_MLX5_RX_SCALAR_H
#define PINION_MLX5_RX_SCALAR_H

#include <rte_mbuf.h>

uint16_t pinion_rx_burst_scalar(void *queue, struct rte_mbuf **packets, uint16_t count);

#endif /* PINION_MLX5_RX_SCALAR_H */
