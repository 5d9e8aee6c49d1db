/* SPDX-License-Identifier: BSD-3-Clause */

/* The Rx burst. Start reading at the last function. */

#include <rte_prefetch.h>

#include "mlx4/rx/burst.h"
#include "mlx4/rx/rxq.h"
#include "queue/burst/rx_refill.h"

static __rte_noinline void
rx_add_extras(struct pinion_rxq *rxq, struct rte_mbuf **packets, uint32_t count, uint32_t bytes)
{
	if (rxq->extras & PINION_RX_SCATTER)
		pinion_rx_link_chains(rxq, packets, count);
	if (rxq->extras & PINION_RX_CRC)
		bytes -= pinion_rx_hide_crc(packets, count);
	rxq->counters.total[PINION_BYTES] += bytes;
}

/* Takes CQEs for as long as their last byte is that of the first, and neither ring wraps. */
static __rte_always_inline uint32_t
rx_take(struct pinion_mlx4_rxq *rxq, const volatile struct mlx4_cqe *cqe, struct rte_mbuf **packets,
	uint32_t max)
{
	const uint32_t slot = rxq->base.taken & (rxq->base.size - 1);
	const uint8_t owner_and_opcode = cqe->owner_sr_opcode;
	const size_t stride = rxq->cq.stride;
	struct rte_mbuf *const *mbufs = &rxq->base.mbufs[slot];
	rx_sum_t sum = rx_sum_zero();
	size_t count = 0;

	max = RTE_MIN(max, rxq->base.size - slot);
	max = RTE_MIN(max, rxq->cq.size - (rxq->cq.index & (rxq->cq.size - 1)));
	do {
		const struct mlx4_cqe *read = (const struct mlx4_cqe *)cqe;
		struct rte_mbuf *m = mbufs[count];

		/* The packet and the rest of its CQE must be read after the owner bit. */
		rte_io_rmb();
		/* The card has just written the CQEs, so they are in no cache of this core. */
		rte_prefetch0(RTE_PTR_ADD(read, PINION_RX_AHEAD * RTE_CACHE_LINE_MIN_SIZE));
		rte_prefetch0(mbufs[count + PINION_RX_AHEAD]);
		rx_fill_apart(m, &read->immed_rss_invalid, &read->byte_cnt,
			      &rxq->fields[rx_kind_of(be32toh(read->status))], &sum);
		packets[count++] = m;
		cqe = RTE_PTR_ADD(cqe, stride);
	} while (count < max && cqe->owner_sr_opcode == owner_and_opcode);
	rxq->cq.index += count;
	rxq->base.taken += count;
	rxq->base.counters.total[PINION_PACKETS] += count;
	if (unlikely(rxq->base.extras != 0))
		rx_add_extras(&rxq->base, packets, count, rx_sum_bytes(sum));
	else
		rxq->base.counters.total[PINION_BYTES] += rx_sum_bytes(sum);
	return count;
}

/* Takes an error CQE. Returns whether the burst may go on. */
static __rte_noinline __rte_cold bool
rx_take_error(struct pinion_mlx4_rxq *rxq, const volatile struct mlx4_cqe *cqe)
{
	uint8_t syndrome = ((const volatile struct mlx4_err_cqe *)cqe)->syndrome;

	rxq->base.counters.total[PINION_BAD_PACKETS]++;
	/* The card goes on after an overlong frame. If it does not, the next WQE is flushed. */
	if (syndrome != MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR) {
		rxq->base.syndrome = syndrome;
		pinion_queue_fail(&rxq->base.state);
		return false;
	}
	pinion_rxq_lose_to(&rxq->base, syndrome, 1);
	__atomic_store_n(&rxq->base.frame_syndrome, syndrome, __ATOMIC_RELAXED);
	rx_skip(&rxq->base);
	rxq->cq.index++;
	return true;
}

uint16_t
PINION_BURST(pinion_mlx4_rx)(void *queue, struct rte_mbuf **packets, uint16_t wanted)
{
	struct pinion_mlx4_rxq *rxq = queue;
	struct pinion_rxq *base = &rxq->base;
	const volatile struct mlx4_cqe *cqe;
	uint32_t received = 0, vacant;

	if (unlikely(!pinion_queue_is(&base->state, PINION_QUEUE_RUNNING)))
		return rx_decline(base);
	while (received < wanted && (cqe = cq_peek(&rxq->cq, rxq->cq.index)) != NULL) {
		if (unlikely(cqe_is_error(cqe))) {
			if (!rx_take_error(rxq, cqe))
				return received;
			continue;
		}
		received += rx_take(rxq, cqe, &packets[received], wanted - received);
	}
	vacant = base->size - (base->posted - base->taken);
	if (vacant >= base->batch) {
		rx_refill_ring(base, rxq->wqes, vacant, received > 0);
		rx_ring_doorbell(rxq);
	}
	return received;
}
