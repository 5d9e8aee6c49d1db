/* SPDX-License-Identifier: BSD-3-Clause */

/* The Rx burst for AVX2: one shuffle and one 32-byte store for each mbuf. */
#ifndef PINION_MLX5_RX_AVX2_H
#define PINION_MLX5_RX_AVX2_H

#include <rte_mbuf.h>

uint16_t pinion_rx_burst_avx2(void *queue, struct rte_mbuf **packets, uint16_t count);

#endif /* PINION_MLX5_RX_AVX2_H */
