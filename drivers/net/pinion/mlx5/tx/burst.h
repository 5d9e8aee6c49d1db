/* SPDX-License-Identifier: BSD-3-Clause */

/* The Tx bursts of the mlx5 path, for each instruction set. */
#ifndef PINION_MLX5_TX_BURST_H
#define PINION_MLX5_TX_BURST_H

#include "queue/datapath.h"

pinion_burst_fn pinion_mlx5_tx_scalar, pinion_mlx5_tx_vector;
pinion_burst_fn pinion_mlx5_tx_fast_free_scalar, pinion_mlx5_tx_fast_free_vector;
pinion_burst_fn pinion_mlx5_tx_offloads_scalar, pinion_mlx5_tx_offloads_vector;
pinion_burst_with_uar_fn pinion_mlx5_tx_with_uar_scalar, pinion_mlx5_tx_with_uar_vector;

#endif /* PINION_MLX5_TX_BURST_H */
