/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/rx/slow.h"
#include "mlx5/rx/mprq.h"

bool
pinion_rx_take_error(struct pinion_mlx5_rxq *rxq)
{
	const volatile struct mlx5_err_cqe *cqe =
		(const volatile void *)pinion_cq_at(&rxq->cq, rxq->cq.index);
	const volatile struct mlx5_cqe64 *title = (const volatile void *)cqe;
	uint32_t count = (title->op_own & PINION_CQE_FORMAT) == PINION_CQE_COMPRESSED ?
				 rte_be_to_cpu_32(title->byte_cnt) :
				 1;
	uint8_t syndrome = cqe->syndrome;

	/* A flushed WQE had no frame. */
	rxq->base.counters.total[PINION_BAD_PACKETS] +=
		syndrome == MLX5_CQE_SYNDROME_WR_FLUSH_ERR ? 1 : count;
	/*
	 * These syndromes stop the RQ. After any other, such as that of an overlong frame, the card
	 * goes on. But an error CQE does not tell which strides it has used.
	 */
	if (rxq->mprq.buffers != NULL || syndrome == MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR ||
	    syndrome == MLX5_CQE_SYNDROME_LOCAL_PROT_ERR ||
	    syndrome == MLX5_CQE_SYNDROME_WR_FLUSH_ERR) {
		rxq->base.syndrome = syndrome;
		return false;
	}
	pinion_rxq_lose_to(&rxq->base, syndrome, count);
	__atomic_store_n(&rxq->base.frame_syndrome, syndrome, __ATOMIC_RELAXED);
	while (count-- > 0) {
		rx_skip(&rxq->base);
		pinion_cq_at(&rxq->cq, rxq->cq.index++)->op_own = PINION_CQE_EMPTY;
	}
	return true;
}

static void
count_discarded(struct pinion_mlx5_rxq *rxq, uint32_t index)
{
	uint32_t unread = 0;

	while (index - rxq->cq.index < rxq->cq.size) {
		const volatile struct mlx5_cqe64 *cqe = pinion_cq_at(&rxq->cq, index);
		const uint8_t op_own = cqe->op_own;
		uint32_t frames = 1;

		if (!pinion_cq_has(&rxq->cq, index, op_own))
			break;
		rte_io_rmb();
		if ((op_own & PINION_CQE_FORMAT) == PINION_CQE_COMPRESSED)
			frames = rte_be_to_cpu_32(cqe->byte_cnt);
		index += RTE_MAX(frames, 1u);
		if (op_own >> 4 == MLX5_CQE_RESP_ERR || op_own >> 4 == MLX5_CQE_REQ_ERR)
			pinion_rxq_lose_to(&rxq->base,
					   ((const volatile struct mlx5_err_cqe *)cqe)->syndrome,
					   frames);
		else if (!(rte_be_to_cpu_32(cqe->byte_cnt) & PINION_MPRQ_FILLER))
			unread += frames;
	}
	pinion_rxq_lose(&rxq->base, PINION_UNREAD_FRAMES, unread);
}

void
pinion_rx_discard(struct pinion_rxq *base)
{
	struct pinion_mlx5_rxq *rxq = pinion_mlx5_rxq(base);
	uint32_t rest_of_session = rxq->session_end - rxq->cq.index;

	/* A process that was killed in a burst leaves session_left at any value. */
	if (rxq->session_left == 0 || rest_of_session > base->size)
		rest_of_session = 0;
	pinion_rxq_lose(base, PINION_UNREAD_FRAMES, RTE_MIN(rxq->session_left, rest_of_session));
	count_discarded(rxq, rxq->cq.index + rest_of_session);
	pinion_cq_discard(&rxq->cq, rest_of_session);
	rxq->session_left = rxq->session_done = rxq->excess_bytes = 0;
}

/* Counts the packets that have arrived, but stops once it has passed the limit. */
PINION_BESIDE_BURSTS static uint32_t
count_ready(const struct pinion_mlx5_rxq *rxq, uint32_t limit)
{
	uint32_t count = rxq->session_left;
	uint32_t index = count > 0 ? rxq->session_end : rxq->cq.index;

	while (count <= limit && count < rxq->base.posted - rxq->base.taken) {
		const volatile struct mlx5_cqe64 *cqe = pinion_cq_at(&rxq->cq, index);
		uint8_t op_own = cqe->op_own;
		uint32_t packets = 1;

		if (!pinion_cq_has(&rxq->cq, index, op_own))
			break;
		if ((op_own & PINION_CQE_FORMAT) == PINION_CQE_COMPRESSED)
			packets = rte_be_to_cpu_32(cqe->byte_cnt);
		index += packets;
		count += packets;
	}
	return count;
}

/* To ethdev, a WQE with several data segments is so many descriptors. */
static uint32_t
ethdev_descriptors(const struct pinion_mlx5_rxq *rxq)
{
	return rxq->base.mbufs_asked / rxq->base.size;
}

pinion_rx_count_t
pinion_rx_count_ready(void *queue)
{
	const struct pinion_mlx5_rxq *rxq = queue;

	if (!pinion_queue_is(&rxq->base.state, PINION_QUEUE_RUNNING))
		return 0;
	return (pinion_rx_count_t)(count_ready(rxq, rxq->base.size) * ethdev_descriptors(rxq));
}

int
pinion_rx_descriptor_status(void *queue, uint16_t offset)
{
	const struct pinion_mlx5_rxq *rxq = queue;

	if (offset >= rxq->base.mbufs_asked)
		return -EINVAL;
	if (!pinion_queue_is(&rxq->base.state, PINION_QUEUE_RUNNING))
		return RTE_ETH_RX_DESC_UNAVAIL;
	offset /= ethdev_descriptors(rxq);
	if (offset >= rxq->base.posted - rxq->base.taken)
		return RTE_ETH_RX_DESC_UNAVAIL;
	return offset < count_ready(rxq, offset) ? RTE_ETH_RX_DESC_DONE : RTE_ETH_RX_DESC_AVAIL;
}
