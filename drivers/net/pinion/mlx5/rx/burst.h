/* SPDX-License-Identifier: BSD-3-Clause */

/* The Rx burst of the mlx5 path, for each instruction set. */
#ifndef PINION_MLX5_RX_BURST_H
#define PINION_MLX5_RX_BURST_H

#include "queue/datapath.h"

pinion_burst_fn pinion_mlx5_rx_scalar, pinion_mlx5_rx_vector;

#endif /* PINION_MLX5_RX_BURST_H */
