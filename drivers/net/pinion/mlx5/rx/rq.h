/* SPDX-License-Identifier: BSD-3-Clause */

/* Creates, starts and resets the RQ of an mlx5 Rx queue, and arms its CQ. */
#ifndef PINION_MLX5_RX_RQ_H
#define PINION_MLX5_RX_RQ_H

#include "queue/rxq.h"

extern const struct pinion_rxq_ops pinion_mlx5_rxq_ops;

#endif /* PINION_MLX5_RX_RQ_H */
