/* SPDX-License-Identifier: BSD-3-Clause */

/* The usual case of refilling an Rx ring, inline in the burst. */
#ifndef PINION_QUEUE_BURST_RX_REFILL_H
#define PINION_QUEUE_BURST_RX_REFILL_H

#include "queue/burst/rx_ring.h"
#include "queue/burst/simd.h"

/* Does what pinion_rx_refill() does. There must be at least a batch of vacant WQEs. */
static __rte_always_inline void
rx_refill_ring(struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *wqes, uint32_t vacant,
	       bool received)
{
	do {
		uint32_t slot = rxq->posted & (rxq->size - 1);

		if (unlikely(slot % PINION_RX_REFILL != 0 || rxq->data_offset == 0 ||
			     rte_mempool_get_bulk(rxq->mp, (void **)&rxq->mbufs[slot],
						  PINION_RX_REFILL) < 0)) {
			pinion_rx_refill(rxq, wqes, vacant, received);
			return;
		}
		rx_write_batch(rxq, wqes, slot);
		rxq->posted += PINION_RX_REFILL;
		vacant -= PINION_RX_REFILL;
	} while (vacant >= PINION_RX_REFILL);
}

#endif /* PINION_QUEUE_BURST_RX_REFILL_H */
