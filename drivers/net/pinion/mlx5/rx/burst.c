/* SPDX-License-Identifier: BSD-3-Clause */

/* The Rx burst. Start reading at rx_receive(). */

#include <rte_prefetch.h>

#include "mlx5/rx/burst.h"
#include "mlx5/rx/mprq_pass.h"
#include "mlx5/rx/offloads.h"
#include "mlx5/rx/slow.h"
#include "mlx5/rx/tunnels.h"
#include "queue/burst/rx_refill.h"

enum rx_variant {
	RX_PLAIN,
	RX_FLOW, /* PINION_RX_FLOW is the only extra that needs the CQE, and takes no second pass */
	RX_EXTRAS,
};

/* Takes uncompressed CQEs for as long as their op_own is that of the first. */
static __rte_always_inline uint32_t
rx_take_plain(struct pinion_mlx5_rxq *rxq, uint8_t op_own, struct rte_mbuf **mbufs,
	      struct rte_mbuf **packets, uint32_t max, rx_sum_t *sum, bool flow)
{
	const volatile struct mlx5_cqe64 *cqe = pinion_cq_at(&rxq->cq, rxq->cq.index);
	size_t count = 0;

	max = RTE_MIN(max, (uint32_t)(rxq->cq.cqes + rxq->cq.size - cqe));
	do {
		struct rte_mbuf *m = mbufs[count];

		/* The packet and the rest of its CQE must be read after op_own. */
		rte_io_rmb();
		/* The card has just written the CQEs, so they are in no cache of this core. */
		rte_prefetch0(cqe + PINION_RX_AHEAD);
		rte_prefetch0(mbufs[count + PINION_RX_AHEAD]);
		rx_fill_apart(m, RTE_PTR_ADD(cqe, PINION_CQE_HASH_OFFSET),
			      (const rte_be32_t *)&cqe->byte_cnt, pinion_rx_fields_for(rxq, cqe),
			      sum);
		if (flow)
			rx_add_flow(rxq, m, (const struct mlx5_cqe64 *)cqe);
		packets[count++] = m;
		cqe++;
	} while (count < max && cqe->op_own == op_own);
	rxq->cq.index += count;
	return count;
}

static __rte_always_inline const struct pinion_mini_cqe *
rx_mini_cqe_array(const struct pinion_mlx5_rxq *rxq)
{
	return (const void *)pinion_cq_at(&rxq->cq,
					  rxq->cq.index + (rxq->session_done < PINION_MINI_CQES));
}

/* This is the usual case of rx_take_minis(), with every count a constant. */
static __rte_always_inline uint32_t
rx_take_whole_arrays(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **mbufs,
		     struct rte_mbuf **packets, uint32_t count, rx_sum_t *sum)
{
	volatile struct mlx5_cqe64 *slots = pinion_cq_at(&rxq->cq, rxq->cq.index);
	const struct pinion_mini_cqe *minis = rx_mini_cqe_array(rxq);
	const struct pinion_rx_fields fields = *rxq->session_fields;

	for (size_t done = 0; done < count; done += PINION_MINI_CQES) {
		rte_prefetch0(slots + PINION_MINI_CQES);
#pragma GCC unroll 8
		for (size_t i = 0; i < PINION_MINI_CQES; i++)
			rx_fill_adjacent(mbufs[done + i], &minis[i], &fields, sum);
		memcpy(&packets[done], &mbufs[done], PINION_MINI_CQES * sizeof(mbufs[0]));
		/* The last mini-CQE's length ends in op_own, which is about to be overwritten. */
		rte_compiler_barrier();
#pragma GCC unroll 8
		for (size_t i = 0; i < PINION_MINI_CQES; i++)
			slots[i].op_own = PINION_CQE_EMPTY;
		slots += PINION_MINI_CQES;
		minis = (const void *)slots;
	}
	rxq->cq.index += count;
	return count;
}

/* Takes packets from the current array of mini-CQEs. */
static __rte_always_inline uint32_t
rx_take_minis(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **mbufs, struct rte_mbuf **packets,
	      uint32_t max, rx_sum_t *sum)
{
	uint32_t first = rxq->session_done % PINION_MINI_CQES;
	uint32_t count = RTE_MIN(max, (uint32_t)PINION_MINI_CQES - first);
	const struct pinion_mini_cqe *minis = rx_mini_cqe_array(rxq) + first;
	const struct pinion_rx_fields fields = *rxq->session_fields;
	const struct pinion_cq cq = rxq->cq;

	for (size_t i = 0; i < count; i++) {
		rx_fill_adjacent(mbufs[i], &minis[i], &fields, sum);
		packets[i] = mbufs[i];
	}
	if (first + count == PINION_MINI_CQES || count == rxq->session_left) {
		rte_compiler_barrier();
		/*
		 * The card skipped these slots, so on the next lap their old owner bit would pass.
		 */
		for (uint32_t index = cq.index; index != cq.index + first + count; index++)
			pinion_cq_at(&cq, index)->op_own = PINION_CQE_EMPTY;
		rxq->cq.index += first + count;
	}
	return count;
}

static __rte_always_inline uint32_t
rx_take_compressed(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **mbufs, struct rte_mbuf **packets,
		   uint32_t max, rx_sum_t *sum)
{
	uint32_t before_wrap = rxq->cq.size - (rxq->cq.index & (rxq->cq.size - 1));
	uint32_t count;

	max = RTE_MIN(max, rxq->session_left);
	count = RTE_MIN(max, before_wrap) / PINION_MINI_CQES * PINION_MINI_CQES;
	if (count > 0 && rxq->session_done % PINION_MINI_CQES == 0)
		count = rx_take_whole_arrays(rxq, mbufs, packets, count, sum);
	else
		count = rx_take_minis(rxq, mbufs, packets, max, sum);
	rxq->session_left -= count;
	rxq->session_done = rxq->session_left == 0 ? 0 : rxq->session_done + count;
	return count;
}

static __rte_always_inline void
rx_refill(struct pinion_mlx5_rxq *rxq, bool received)
{
	/*
	 * A half-taken array of mini-CQEs still fills its slots of the CQ, and each WQE needs a
	 * free one.
	 */
	uint32_t vacant = rxq->cq.size - (rxq->base.posted - rxq->base.taken) -
			  rxq->session_done % (uint32_t)PINION_MINI_CQES;

	if (vacant < rxq->base.batch)
		return;
	rx_refill_ring(&rxq->base, rxq->wqes, vacant, received);
	pinion_rx_ring_doorbell(rxq, rxq->base.posted);
}

/* The ring of mbufs and the RQ move apart here. A WQE returns once its CQEs have left the CQ. */
static __rte_always_inline void
rx_refill_strided(struct pinion_mlx5_rxq *rxq, bool received)
{
	const struct pinion_mprq *mprq = &rxq->mprq;
	uint32_t vacant = rxq->cq.size - (rxq->base.posted - rxq->base.taken);
	uint32_t released = mprq->taken - rxq->session_done % (uint32_t)PINION_MINI_CQES;

	if (received)
		pinion_rx_ring_doorbell(rxq, (released >> mprq->log_strides) + mprq->wqes);
	if (vacant >= rxq->base.batch)
		pinion_rx_refill(&rxq->base, NULL, vacant, received);
}

static __rte_always_inline void
rx_count_bytes(struct pinion_mlx5_rxq *rxq, rx_sum_t sum, bool extras)
{
	rxq->base.counters.total[PINION_BYTES] +=
		rx_sum_bytes(sum) - (extras ? rxq->excess_bytes : 0);
	if (extras)
		rxq->excess_bytes = 0;
}

static __rte_always_inline uint16_t
rx_receive(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint16_t wanted,
	   enum rx_variant variant)
{
	const bool extras = variant == RX_EXTRAS;
	const bool strided = extras && rxq->mprq.buffers != NULL;
	rx_sum_t sum = rx_sum_zero();
	uint32_t received = 0;
	bool healthy = true, any;

	if (unlikely(!pinion_queue_is(&rxq->base.state, PINION_QUEUE_RUNNING)))
		return rx_decline(&rxq->base);
	if (strided)
		wanted = RTE_MIN((uint32_t)wanted, rxq->base.posted - rxq->base.taken);
	while (received < wanted) {
		uint32_t slot = rxq->base.taken & (rxq->cq.size - 1);
		uint32_t max = RTE_MIN(wanted - received, rxq->cq.size - slot), count;

		if (rxq->session_left == 0) {
			const volatile struct mlx5_cqe64 *cqe =
				pinion_cq_at(&rxq->cq, rxq->cq.index);
			uint8_t op_own = cqe->op_own;

			if (!pinion_cq_has(&rxq->cq, rxq->cq.index, op_own))
				break;
			/* This comes first, as a session's title may be an error too. */
			if (unlikely(PINION_CQE_OPCODE(op_own) != MLX5_CQE_RESP_SEND)) {
				/* The sum stays in a register if no call has to be outlived. */
				if (!strided)
					rx_count_bytes(rxq, sum, extras);
				healthy = pinion_rx_take_error(rxq);
				sum = rx_sum_zero();
				if (!healthy)
					break;
				continue;
			}
			if ((op_own & PINION_CQE_FORMAT) != PINION_CQE_COMPRESSED) {
				count = rx_take_plain(rxq, op_own, &rxq->base.mbufs[slot],
						      &packets[received], max, &sum,
						      variant == RX_FLOW);
				rxq->base.taken += count;
				if (extras)
					pinion_rx_add_extras(rxq, &packets[received], count,
							     (const struct mlx5_cqe64 *)cqe, 1);
				received += count;
				continue;
			}
			rxq->session_left = rte_be_to_cpu_32(cqe->byte_cnt);
			rxq->session_end = rxq->cq.index + rxq->session_left;
			rxq->session_fields = pinion_rx_fields_for(rxq, cqe);
			if (variant != RX_PLAIN)
				rxq->title_cqe = *(const struct mlx5_cqe64 *)cqe;
			if (variant == RX_FLOW)
				rx_begin_marked_session(rxq);
		}
		count = rx_take_compressed(rxq, &rxq->base.mbufs[slot], &packets[received], max,
					   &sum);
		rxq->base.taken += count;
		if (extras)
			pinion_rx_add_extras(rxq, &packets[received], count, &rxq->title_cqe, 0);
		else if (variant == RX_FLOW)
			rx_mark_session(rxq, &packets[received], count);
		received += count;
	}
	any = received > 0;
	if (!strided)
		rx_count_bytes(rxq, sum, extras);
	else if (any)
		received = mprq_take_frames(rxq, packets, received);
	rxq->base.counters.total[PINION_PACKETS] += received;
	if (unlikely(!healthy))
		pinion_queue_fail(&rxq->base.state);
	else if (strided)
		rx_refill_strided(rxq, any);
	else
		rx_refill(rxq, any);
	return received;
}

static __rte_noinline uint16_t
rx_receive_with_extras(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint16_t wanted)
{
	return rx_receive(rxq, packets, wanted, RX_EXTRAS);
}

static __rte_noinline uint16_t
rx_receive_with_flow(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint16_t wanted)
{
	return rx_receive(rxq, packets, wanted, RX_FLOW);
}

static __rte_noinline uint16_t
rx_receive_and_inspect(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint16_t wanted,
		       unsigned int extras)
{
	uint16_t received = extras == (PINION_RX_FLOW | PINION_RX_TUNNELS) ?
				    rx_receive_with_flow(rxq, packets, wanted) :
				    rx_receive_with_extras(rxq, packets, wanted);

	pinion_rx_inspect_tunnels(&rxq->base, packets, received);
	return received;
}

static __rte_noinline uint16_t
rx_dispatch(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint16_t wanted)
{
	const unsigned int extras = __atomic_load_n(&rxq->base.extras, __ATOMIC_ACQUIRE);

	if (extras == PINION_RX_FLOW)
		return rx_receive_with_flow(rxq, packets, wanted);
	if (extras & PINION_RX_TUNNELS)
		return rx_receive_and_inspect(rxq, packets, wanted, extras);
	return rx_receive_with_extras(rxq, packets, wanted);
}

uint16_t
PINION_BURST(pinion_mlx5_rx)(void *queue, struct rte_mbuf **packets, uint16_t wanted)
{
	struct pinion_mlx5_rxq *rxq = queue;

	if (unlikely(__atomic_load_n(&rxq->base.extras, __ATOMIC_RELAXED) != 0))
		return rx_dispatch(rxq, packets, wanted);
	return rx_receive(rxq, packets, wanted, RX_PLAIN);
}
