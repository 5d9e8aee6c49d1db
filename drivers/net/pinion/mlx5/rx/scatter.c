/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/rx/scatter.h"
#include "mlx5/rx/offloads.h"
#include "mlx5/rx/scalar.h"
#include "mlx5/rx/slow.h"

static __rte_always_inline void
write_data_segs(struct pinion_mlx5_rxq *rxq, uint32_t index, size_t count)
{
	struct mlx5_wqe_data_seg *wqe =
		&rxq->wqes[(size_t)(index & (rxq->base.size - 1)) * rxq->base.segment_stride];
	struct rte_mbuf **mbufs = rx_mbufs_of(&rxq->base, index);

	for (size_t i = 0; i < count; i++) {
		uintptr_t address = rx_address(&rxq->base.segments[i], mbufs[i]);

		wqe[i].lkey = rx_lookup_lkey(&rxq->base.segments[i], address);
		wqe[i].addr = rte_cpu_to_be_64(address);
	}
}

void
pinion_rx_write_scatter_wqes(struct pinion_mlx5_rxq *rxq)
{
	for (size_t i = 0; i < (size_t)rxq->base.size * rxq->base.segment_stride; i++) {
		size_t segment = i % rxq->base.segment_stride;

		/* This lkey ends a list of data segments that is shorter than the WQE. */
		rxq->wqes[i] = (struct mlx5_wqe_data_seg){.lkey = RTE_BE32(MLX5_INVALID_LKEY)};
		if (segment < rxq->base.segment_count)
			rxq->wqes[i].byte_count =
				rte_cpu_to_be_32(rxq->base.segments[segment].room);
	}
	for (uint32_t index = 0; index < rxq->base.posted; index++)
		write_data_segs(rxq, index, rxq->base.segment_count);
}

static __rte_always_inline void
refill(struct pinion_mlx5_rxq *rxq)
{
	uint32_t posted = rxq->base.posted;

	for (; rxq->base.posted - rxq->base.taken < rxq->base.size; rxq->base.posted++) {
		if (unlikely(!rx_restock_chain(&rxq->base))) {
			rxq->base.counters.total[PINION_NO_MBUF]++;
			break;
		}
		write_data_segs(rxq, rxq->base.posted, rxq->base.segment_count);
	}
	if (rxq->base.posted != posted)
		pinion_rx_ring_doorbell(rxq);
}

uint16_t
pinion_rx_burst_scatter(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_mlx5_rxq *rxq = queue;
	uint32_t received = 0, bytes = 0;
	bool healthy = true;

	if (unlikely(!pinion_queue_is(&rxq->base.state, PINION_QUEUE_RUNNING)))
		return rx_decline(&rxq->base);
	if (unlikely(rxq->base.segment_count == 1))
		return pinion_rx_burst_scalar(queue, packets, count);
	while (received < count && healthy) {
		const volatile struct mlx5_cqe64 *cqe = pinion_cq_at(&rxq->cq, rxq->cq.index);
		uint8_t op_own = cqe->op_own;
		struct rte_mbuf *m;

		if (!pinion_cq_has(&rxq->cq, rxq->cq.index, op_own))
			break;
		if (unlikely(PINION_CQE_OPCODE(op_own) != MLX5_CQE_RESP_SEND)) {
			healthy = pinion_rx_take_error(rxq);
			continue;
		}
		rte_prefetch0(cqe + PINION_RX_AHEAD);
		m = rx_take_chain(&rxq->base, pinion_rx_fields_for(rxq, cqe),
				  rte_be_to_cpu_32(cqe->byte_cnt));
		m->hash.rss = rte_be_to_cpu_32(
			*(const rte_be32_t *)RTE_PTR_ADD(cqe, PINION_CQE_HASH_OFFSET));
		bytes += m->pkt_len;
		packets[received] = m;
		if (__atomic_load_n(&rxq->base.extras, __ATOMIC_RELAXED) != 0)
			pinion_rx_add_extras(rxq, &packets[received], 1,
					     (const struct mlx5_cqe64 *)cqe, 0);
		received++;
		rxq->cq.index++;
	}
	rxq->base.counters.total[PINION_PACKETS] += received;
	rxq->base.counters.total[PINION_BYTES] += bytes;
	if (likely(healthy))
		refill(rxq);
	else
		pinion_queue_fail(&rxq->base.state);
	return received;
}
