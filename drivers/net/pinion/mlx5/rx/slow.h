/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The rarer parts of the Rx bursts: pools with several lkeys or external buffers, error CQEs, and
 * looking at CQEs without taking them.
 */
#ifndef PINION_MLX5_RX_SLOW_H
#define PINION_MLX5_RX_SLOW_H

#include "mlx5/rx/rxq.h"

/* Writes the WQEs for mbufs that are in the ring already. */
void pinion_rx_write_wqes(struct pinion_mlx5_rxq *rxq, uint32_t slot, uint32_t count);
/* Takes mbufs from the pool and writes their WQEs. Returns false if the pool has too few. */
bool pinion_rx_refill_any(struct pinion_mlx5_rxq *rxq, uint32_t slot, uint32_t count);
/* Takes a CQE that has no good packet. Returns whether the burst may go on. */
bool pinion_rx_take_error(struct pinion_mlx5_rxq *rxq);
pinion_rx_count_t pinion_rx_count_ready(void *queue);
int pinion_rx_descriptor_status(void *queue, uint16_t offset);

#endif /* PINION_MLX5_RX_SLOW_H */
