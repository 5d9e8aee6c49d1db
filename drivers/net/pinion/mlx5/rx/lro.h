/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Large receive offload. The card puts the payload of several TCP segments behind the first one's
 * headers, which it leaves as they came. The CQE has what it takes to make them fit the whole.
 */
#ifndef PINION_MLX5_RX_LRO_H
#define PINION_MLX5_RX_LRO_H

#include "mlx5/rx/rxq.h"

/* The packets have one CQE each, as LRO turns compression off. */
void pinion_rx_finish_lro(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint32_t count,
			  const struct mlx5_cqe64 *cqes);

#endif /* PINION_MLX5_RX_LRO_H */
