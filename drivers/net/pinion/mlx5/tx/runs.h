/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Writes the WQEs for runs of packets that do not go as eMPW without inlining. Each function posts
 * packets for as long as they suit it, and returns how many.
 */
#ifndef PINION_MLX5_TX_RUNS_H
#define PINION_MLX5_TX_RUNS_H

#include "mlx5/tx/txq.h"

uint32_t pinion_tx_post_sends(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets,
			      uint32_t count);
uint32_t pinion_tx_post_inline_sends(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets,
				     uint32_t count);
uint32_t pinion_tx_post_chains(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets,
			       uint32_t count);
uint32_t pinion_tx_post_inline_empw(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets,
				    uint32_t count);

#endif /* PINION_MLX5_TX_RUNS_H */
