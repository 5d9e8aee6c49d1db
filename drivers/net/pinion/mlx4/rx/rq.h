/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a ConnectX-3's RQ, and the calls that look into its CQ. */
#ifndef PINION_MLX4_RX_RQ_H
#define PINION_MLX4_RX_RQ_H

#include "queue/rxq.h"

extern const struct pinion_rxq_ops pinion_mlx4_rxq_ops;

#endif /* PINION_MLX4_RX_RQ_H */
