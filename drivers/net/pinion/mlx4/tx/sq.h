/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a ConnectX-3's SQ. */
#ifndef PINION_MLX4_TX_SQ_H
#define PINION_MLX4_TX_SQ_H

#include "queue/txq.h"

extern const struct pinion_txq_ops pinion_mlx4_txq_ops;

#endif /* PINION_MLX4_TX_SQ_H */
