/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keeps an Rx ring stocked with mbufs, for any pool and any number of segments. mlx4 and mlx5 have
 * the same Rx WQE, a list of data segments. The verbs path passes NULL for the WQEs.
 */
#ifndef PINION_QUEUE_BURST_RX_RING_H
#define PINION_QUEUE_BURST_RX_RING_H

#include "queue/rxq.h"

/* Writes every WQE of a ring that is about to start. */
void pinion_rx_write_ring(const struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *wqes);
/*
 * Gives mbufs to as many whole batches as the vacant WQEs make, and advances `posted`. `received`
 * says whether the burst took any packet.
 */
void pinion_rx_refill(struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *wqes, uint32_t vacant,
		      bool received);
/* Makes chains of the packets that came in the WQEs just before `taken`, where they need it. */
void pinion_rx_link_chains(struct pinion_rxq *rxq, struct rte_mbuf **packets, uint32_t count);
/*
 * Takes the CRC out of the lengths of whole packets, and returns how many bytes that was. It stays
 * behind the data, so the last mbuf of a chain may be empty, and have only the CRC or its end.
 */
uint32_t pinion_rx_hide_crc(struct rte_mbuf **packets, uint32_t count);

#endif /* PINION_QUEUE_BURST_RX_RING_H */
