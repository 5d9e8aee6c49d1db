/* SPDX-License-Identifier: BSD-3-Clause */

/* The Tx bursts for AVX2, which check and post four packets at a time. */
#ifndef PINION_MLX5_TX_AVX2_H
#define PINION_MLX5_TX_AVX2_H

#include "queue/txq.h"

uint16_t pinion_tx_burst_avx2(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_avx2_fast_free(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_avx2_offloads(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_avx2_with_uar(struct pinion_txq *txq, struct rte_mbuf **packets,
				       uint16_t count, volatile uint64_t *uar);

#endif /* PINION_MLX5_TX_AVX2_H */
