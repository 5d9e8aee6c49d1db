/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The Rx burst for scattered or split frames, whose WQEs have several data segments. Its CQEs are
 * not compressed.
 */
#ifndef PINION_MLX5_RX_SCATTER_H
#define PINION_MLX5_RX_SCATTER_H

#include "mlx5/rx/rxq.h"

/* Writes all posted WQEs of such a queue. */
void pinion_rx_write_scatter_wqes(struct pinion_mlx5_rxq *rxq);
/* Hands a queue with one segment on to the scalar burst. */
uint16_t pinion_rx_burst_scatter(void *queue, struct rte_mbuf **packets, uint16_t count);

#endif /* PINION_MLX5_RX_SCATTER_H */
