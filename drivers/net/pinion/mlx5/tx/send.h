/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Writes the WQE for any one packet: also with TSO, with a VLAN tag, without an lkey, or around the
 * SQ's end.
 */
#ifndef PINION_MLX5_TX_SEND_H
#define PINION_MLX5_TX_SEND_H

#include "mlx5/tx/txq.h"

/* Returns 1 once the packet is posted or dropped, or 0 if it has to wait. */
uint32_t pinion_tx_post_any(struct pinion_mlx5_txq *txq, struct rte_mbuf *head);
/* Posts a NOP that asks for a CQE. Without a UAR, it rings the primary's. */
void pinion_tx_post_nop(struct pinion_txq *base, volatile uint64_t *uar);

#endif /* PINION_MLX5_TX_SEND_H */
