/* SPDX-License-Identifier: BSD-3-Clause */

/* The general way to post one packet on a ConnectX-3, and the NOP. */
#ifndef PINION_MLX4_TX_SEND_H
#define PINION_MLX4_TX_SEND_H

#include "mlx4/tx/txq.h"

/* Posts or drops any packet. Returns 1, or 0 if it has to wait. */
uint32_t pinion_mlx4_post_any(struct pinion_mlx4_txq *txq, struct rte_mbuf *head);
/* This is the queue's `signal` operation. */
void pinion_mlx4_post_nop(struct pinion_txq *base, volatile uint64_t *uar);

#endif /* PINION_MLX4_TX_SEND_H */
