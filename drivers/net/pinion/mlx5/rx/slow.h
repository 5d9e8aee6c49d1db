/* SPDX-License-Identifier: BSD-3-Clause */

/* The rarer parts of the Rx burst: error CQEs, and looking at CQEs without taking them. */
#ifndef PINION_MLX5_RX_SLOW_H
#define PINION_MLX5_RX_SLOW_H

#include "mlx5/rx/rxq.h"

/* Takes an error CQE, or a whole session under one. Returns whether the burst may go on. */
bool pinion_rx_take_error(struct pinion_mlx5_rxq *rxq);
void pinion_rx_discard(struct pinion_rxq *base);
pinion_rx_count_t pinion_rx_count_ready(void *queue);
int pinion_rx_descriptor_status(void *queue, uint16_t offset);

#endif /* PINION_MLX5_RX_SLOW_H */
