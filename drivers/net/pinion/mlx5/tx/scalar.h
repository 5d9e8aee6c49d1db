/* SPDX-License-Identifier: BSD-3-Clause */

/* The Tx bursts for any processor. */
#ifndef PINION_MLX5_TX_SCALAR_H
#define PINION_MLX5_TX_SCALAR_H

#include "queue/txq.h"

uint16_t pinion_tx_burst_scalar(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_scalar_fast_free(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_scalar_offloads(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_scalar_with_uar(struct pinion_txq *txq, struct rte_mbuf **packets,
					 uint16_t count, volatile uint64_t *uar);

#endif /* PINION_MLX5_TX_SCALAR_H */
