/* SPDX-License-Identifier: BSD-3-Clause */

/* The Rx burst of a ConnectX-3, for each instruction set. */
#ifndef PINION_MLX4_RX_BURST_H
#define PINION_MLX4_RX_BURST_H

#include "queue/datapath.h"

pinion_burst_fn pinion_mlx4_rx_scalar, pinion_mlx4_rx_vector;

#endif /* PINION_MLX4_RX_BURST_H */
