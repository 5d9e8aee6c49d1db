/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The body of the Rx burst. The file that includes it has defined, for its instruction set:
 *
 *   rx_sum_t, rx_sum_zero(), rx_sum_bytes()   a running total of packet lengths
 *   rx_fill_plain(), rx_fill_mini()           set an mbuf's fields, and add to that total
 *   rx_write_batch()                          descriptors for PINION_RX_REFILL ordinary mbufs
 */
#ifndef PINION_RX_BURST_H
#define PINION_RX_BURST_H

#include <rte_prefetch.h>

#include "queue/rxq.h"

/* Takes plain completions for as long as their last byte is that of the first. */
static __rte_always_inline uint32_t
rx_take_plain(struct pinion_rxq *rxq, uint8_t op_own, struct rte_mbuf **mbufs,
	      struct rte_mbuf **packets, uint32_t max, rx_sum_t *sum)
{
	const volatile struct mlx5_cqe64 *cqe = pinion_cq_at(&rxq->cq, rxq->cq.index);
	size_t count = 0;

	max = RTE_MIN(max, (uint32_t)(rxq->cq.cqes + rxq->cq.size - cqe));
	do {
		struct rte_mbuf *m = mbufs[count];

		/* The packet and its completion must be read after the byte that announced it. */
		rte_io_rmb();
		/* The card has just written these, so they are in no cache of this core. */
		rte_prefetch0(cqe + PINION_RX_AHEAD);
		rte_prefetch0(mbufs[count + PINION_RX_AHEAD]);
		rx_fill_plain(m, (const struct mlx5_cqe64 *)cqe, pinion_rx_fields_for(rxq, cqe),
			      sum);
		packets[count++] = m;
		cqe++;
	} while (count < max && cqe->op_own == op_own);
	rxq->cq.index += count;
	return count;
}

static __rte_always_inline const struct pinion_mini_cqe *
rx_group_minis(const struct pinion_rxq *rxq)
{
	return (const void *)pinion_cq_at(&rxq->cq,
					  rxq->cq.index + (rxq->block_done < PINION_RX_GROUP));
}

/* The usual case of rx_take_minis(), with every count a constant. */
static __rte_always_inline uint32_t
rx_take_groups(struct pinion_rxq *rxq, struct rte_mbuf **mbufs, struct rte_mbuf **packets,
	       uint32_t count, rx_sum_t *sum)
{
	volatile struct mlx5_cqe64 *slots = pinion_cq_at(&rxq->cq, rxq->cq.index);
	const struct pinion_mini_cqe *minis = rx_group_minis(rxq);
	const struct pinion_rx_fields fields = *rxq->block_fields;

	for (size_t done = 0; done < count; done += PINION_RX_GROUP) {
		rte_prefetch0(slots + PINION_RX_GROUP);
#pragma GCC unroll 8
		for (size_t i = 0; i < PINION_RX_GROUP; i++)
			rx_fill_mini(mbufs[done + i], &minis[i], &fields, sum);
		memcpy(&packets[done], &mbufs[done], PINION_RX_GROUP * sizeof(mbufs[0]));
		/* The last length ends in a byte that is about to be overwritten. */
		rte_compiler_barrier();
#pragma GCC unroll 8
		for (size_t i = 0; i < PINION_RX_GROUP; i++)
			slots[i].op_own = PINION_CQE_EMPTY;
		slots += PINION_RX_GROUP;
		minis = (const void *)slots;
	}
	rxq->cq.index += count;
	return count;
}

/* Takes packets from the current group of a compressed block. */
static __rte_always_inline uint32_t
rx_take_minis(struct pinion_rxq *rxq, struct rte_mbuf **mbufs, struct rte_mbuf **packets,
	      uint32_t max, rx_sum_t *sum)
{
	uint32_t first = rxq->block_done % PINION_RX_GROUP;
	uint32_t count = RTE_MIN(max, (uint32_t)PINION_RX_GROUP - first);
	const struct pinion_mini_cqe *minis = rx_group_minis(rxq) + first;
	const struct pinion_rx_fields fields = *rxq->block_fields;
	const struct pinion_cq cq = rxq->cq;

	for (size_t i = 0; i < count; i++) {
		rx_fill_mini(mbufs[i], &minis[i], &fields, sum);
		packets[i] = mbufs[i];
	}
	if (first + count == PINION_RX_GROUP || count == rxq->block_left) {
		rte_compiler_barrier();
		/* The card skipped these slots, so on the next lap their old parity would pass. */
		for (uint32_t index = cq.index; index != cq.index + first + count; index++)
			pinion_cq_at(&cq, index)->op_own = PINION_CQE_EMPTY;
		rxq->cq.index += first + count;
	}
	return count;
}

static __rte_always_inline uint32_t
rx_take_compressed(struct pinion_rxq *rxq, struct rte_mbuf **mbufs, struct rte_mbuf **packets,
		   uint32_t max, rx_sum_t *sum)
{
	uint32_t before_wrap = rxq->cq.size - (rxq->cq.index & (rxq->cq.size - 1));
	uint32_t count;

	max = RTE_MIN(max, rxq->block_left);
	count = RTE_MIN(max, before_wrap) / PINION_RX_GROUP * PINION_RX_GROUP;
	if (count > 0 && rxq->block_done % PINION_RX_GROUP == 0)
		count = rx_take_groups(rxq, mbufs, packets, count, sum);
	else
		count = rx_take_minis(rxq, mbufs, packets, max, sum);
	rxq->block_left -= count;
	rxq->block_done = rxq->block_left == 0 ? 0 : rxq->block_done + count;
	return count;
}

static __rte_always_inline void
rx_refill(struct pinion_rxq *rxq)
{
	/* A half-taken group still fills its slots, and each descriptor needs a free one. */
	uint32_t vacant = rxq->cq.size - (rxq->posted - rxq->taken) -
			  rxq->block_done % (uint32_t)PINION_RX_GROUP;

	if (vacant < rxq->batch)
		return;
	do {
		uint32_t slot = rxq->posted & (rxq->cq.size - 1);
		void **mbufs = (void **)&rxq->mbufs[slot];
		/* Batches end on multiples of their size, so that none wraps. */
		uint32_t count = rxq->batch - (slot & (rxq->batch - 1));

		if (likely(count == PINION_RX_REFILL && rxq->data_offset != 0)) {
			if (unlikely(rte_mempool_get_bulk(rxq->mp, mbufs, PINION_RX_REFILL) < 0))
				break;
			rx_write_batch(rxq, slot);
		} else if (!pinion_rx_refill_any(rxq, slot, count)) {
			break;
		}
		rxq->posted += count;
		vacant -= count;
	} while (vacant >= rxq->batch);
	if (unlikely(vacant >= rxq->batch))
		rxq->counters.total[PINION_NO_MBUF] += rxq->batch;
	pinion_rx_ring_doorbell(rxq);
}

static __rte_always_inline uint16_t
rx_receive(struct pinion_rxq *rxq, struct rte_mbuf **packets, uint16_t wanted, bool extras)
{
	rx_sum_t sum = rx_sum_zero();
	uint32_t received = 0;
	bool healthy = true;

	if (unlikely(!pinion_queue_is(&rxq->state, PINION_QUEUE_RUNNING)))
		return 0;
	while (received < wanted) {
		uint32_t slot = rxq->taken & (rxq->cq.size - 1);
		uint32_t max = RTE_MIN(wanted - received, rxq->cq.size - slot), count;

		if (rxq->block_left == 0) {
			const volatile struct mlx5_cqe64 *cqe =
				pinion_cq_at(&rxq->cq, rxq->cq.index);
			uint8_t op_own = cqe->op_own;

			if (!pinion_cq_has(&rxq->cq, rxq->cq.index, op_own))
				break;
			if ((op_own & PINION_CQE_FORMAT) == PINION_CQE_COMPRESSED) {
				rxq->block_left = rte_be_to_cpu_32(cqe->byte_cnt);
				rxq->block_end = rxq->cq.index + rxq->block_left;
				rxq->block_fields = pinion_rx_fields_for(rxq, cqe);
				if (extras)
					rxq->block_title = *(const struct mlx5_cqe64 *)cqe;
			} else if (likely(PINION_CQE_OPCODE(op_own) == MLX5_CQE_RESP_SEND)) {
				count = rx_take_plain(rxq, op_own, &rxq->mbufs[slot],
						      &packets[received], max, &sum);
				if (extras)
					pinion_rx_add_extras(rxq, &packets[received], count,
							     (const struct mlx5_cqe64 *)cqe, 1);
				goto taken;
			} else {
				/* The sum stays in a register if no call has to be outlived. */
				rxq->counters.total[PINION_BYTES] += rx_sum_bytes(sum);
				healthy = pinion_rx_take_error(rxq);
				sum = rx_sum_zero();
				if (!healthy)
					break;
				continue;
			}
		}
		count = rx_take_compressed(rxq, &rxq->mbufs[slot], &packets[received], max, &sum);
		if (extras)
			pinion_rx_add_extras(rxq, &packets[received], count, &rxq->block_title, 0);
	taken:
		rxq->taken += count;
		received += count;
	}
	rxq->counters.total[PINION_PACKETS] += received;
	rxq->counters.total[PINION_BYTES] += rx_sum_bytes(sum);
	if (likely(healthy))
		rx_refill(rxq);
	else
		pinion_queue_move(&rxq->state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILED);
	return received;
}

static __rte_noinline uint16_t
rx_receive_with_extras(struct pinion_rxq *rxq, struct rte_mbuf **packets, uint16_t wanted)
{
	return rx_receive(rxq, packets, wanted, true);
}

static __rte_always_inline uint16_t
rx_burst(struct pinion_rxq *rxq, struct rte_mbuf **packets, uint16_t wanted)
{
	if (unlikely(__atomic_load_n(&rxq->extras, __ATOMIC_RELAXED) != 0))
		return rx_receive_with_extras(rxq, packets, wanted);
	return rx_receive(rxq, packets, wanted, false);
}

#endif /* PINION_RX_BURST_H */
