/* SPDX-License-Identifier: BSD-3-Clause */

/* The direct Rx burst for scattered or split frames. Its completions are not compressed. */

#include "queue/rx_buffers.h"

static __rte_always_inline void
write_pointers(struct pinion_rxq *rxq, uint32_t descriptor, size_t count)
{
	struct mlx5_wqe_data_seg *wqe =
		&rxq->wqes[(size_t)(descriptor & (rxq->size - 1)) * rxq->segment_stride];
	struct rte_mbuf **mbufs = rx_mbufs_of(rxq, descriptor);

	for (size_t i = 0; i < count; i++) {
		uintptr_t address = rx_address(&rxq->segments[i], mbufs[i]);

		wqe[i].lkey = rx_key(&rxq->segments[i], address);
		wqe[i].addr = rte_cpu_to_be_64(address);
	}
}

void
pinion_rx_write_chains(struct pinion_rxq *rxq)
{
	for (size_t i = 0; i < (size_t)rxq->size * rxq->segment_stride; i++) {
		size_t segment = i % rxq->segment_stride;

		/* This key ends a list that is shorter than the descriptor. */
		rxq->wqes[i] = (struct mlx5_wqe_data_seg){.lkey = RTE_BE32(MLX5_INVALID_LKEY)};
		if (segment < rxq->segment_count)
			rxq->wqes[i].byte_count = rte_cpu_to_be_32(rxq->segments[segment].room);
	}
	for (uint32_t descriptor = 0; descriptor < rxq->posted; descriptor++)
		write_pointers(rxq, descriptor, rxq->segment_count);
}

static __rte_always_inline void
refill(struct pinion_rxq *rxq)
{
	uint32_t posted = rxq->posted;

	for (; rxq->posted - rxq->taken < rxq->size; rxq->posted++) {
		if (unlikely(!rx_restock_chain(rxq))) {
			rxq->counters.total[PINION_NO_MBUF]++;
			break;
		}
		write_pointers(rxq, rxq->posted, rxq->segment_count);
	}
	if (rxq->posted != posted)
		pinion_rx_ring_doorbell(rxq);
}

uint16_t
pinion_rx_burst_chains(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_rxq *rxq = queue;
	uint32_t received = 0, bytes = 0;
	bool healthy = true;

	if (unlikely(!pinion_queue_is(&rxq->state, PINION_QUEUE_RUNNING)))
		return 0;
	if (unlikely(rxq->segment_count == 1))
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
		m = rx_take_chain(rxq, pinion_rx_fields_for(rxq, cqe),
				  rte_be_to_cpu_32(cqe->byte_cnt));
		m->hash.rss = rte_be_to_cpu_32(
			*(const rte_be32_t *)RTE_PTR_ADD(cqe, PINION_CQE_HASH_OFFSET));
		bytes += m->pkt_len;
		packets[received] = m;
		if (__atomic_load_n(&rxq->extras, __ATOMIC_RELAXED) != 0)
			pinion_rx_add_extras(rxq, &packets[received], 1,
					     (const struct mlx5_cqe64 *)cqe, 0);
		received++;
		rxq->cq.index++;
	}
	rxq->counters.total[PINION_PACKETS] += received;
	rxq->counters.total[PINION_BYTES] += bytes;
	if (likely(healthy))
		refill(rxq);
	else
		pinion_queue_move(&rxq->state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILED);
	return received;
}
