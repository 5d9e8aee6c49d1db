/* SPDX-License-Identifier: BSD-3-Clause */

/* The Tx burst of a ConnectX-3, for each instruction set. */
#ifndef PINION_MLX4_TX_BURST_H
#define PINION_MLX4_TX_BURST_H

#include "queue/datapath.h"

pinion_burst_fn pinion_mlx4_tx_scalar, pinion_mlx4_tx_vector;
pinion_burst_with_uar_fn pinion_mlx4_tx_with_uar_scalar, pinion_mlx4_tx_with_uar_vector;

#endif /* PINION_MLX4_TX_BURST_H */
