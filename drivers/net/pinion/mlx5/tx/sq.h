/* SPDX-License-Identifier: BSD-3-Clause */

/* Chooses the form of an mlx5 Tx queue's WQEs, and creates its SQ. */
#ifndef PINION_MLX5_TX_SQ_H
#define PINION_MLX5_TX_SQ_H

#include "queue/txq.h"

extern const struct pinion_txq_ops pinion_mlx5_txq_ops;

#endif /* PINION_MLX5_TX_SQ_H */
