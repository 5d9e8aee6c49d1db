/* SPDX-License-Identifier: BSD-3-Clause */

/* What a CQE says of its packet, as mbuf fields: type, checksums, hash, VLAN tag, mark and time. */
#ifndef PINION_MLX5_RX_OFFLOADS_H
#define PINION_MLX5_RX_OFFLOADS_H

#include "mlx5/rx/rxq.h"

/* Fills in the table of mbuf fields. It may be called again while the queue runs. */
void pinion_rx_prepare_fields(struct pinion_rxq *base);
/* Adds tags, marks and timestamps. The packets' CQEs are `step` apart: 0 for a title CQE, or 1. */
void pinion_rx_add_extras(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint32_t count,
			  const struct mlx5_cqe64 *cqe, size_t step);

#endif /* PINION_MLX5_RX_OFFLOADS_H */
