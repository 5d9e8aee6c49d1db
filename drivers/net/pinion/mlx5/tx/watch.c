/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/tx/watch.h"
#include "mlx5/tx/wqe.h"

PINION_BESIDE_BURSTS struct pinion_tx_progress
pinion_tx_progress(struct pinion_txq *base)
{
	const struct pinion_mlx5_txq *txq = pinion_mlx5_txq(base);
	uint32_t head = __atomic_load_n(&base->wqe_head, __ATOMIC_ACQUIRE);
	uint32_t index = __atomic_load_n(&txq->cq.index, __ATOMIC_ACQUIRE);
	struct pinion_tx_progress progress = {
		.first = __atomic_load_n(&base->wqe_done, __ATOMIC_ACQUIRE),
	};

	for (uint32_t end = index + txq->cq.size; index != end && !progress.failed; index++) {
		const volatile struct mlx5_err_cqe *cqe =
			(const volatile void *)pinion_cq_at(&txq->cq, index);
		uint8_t op_own = cqe->op_own;
		uint16_t wqebb;

		if (!pinion_cq_has(&txq->cq, index, op_own))
			break;
		wqebb = rte_be_to_cpu_16(cqe->wqe_counter);
		if (PINION_CQE_OPCODE(op_own) == MLX5_CQE_REQ) {
			uint32_t after = __atomic_load_n(&tx_mark_at(base, index)->wqe_head,
							 __ATOMIC_RELAXED);

			/* The owner has taken this CQE, and used its mark again a lap later. */
			if ((uint16_t)(after - wqebb) > tx_wqebbs_for(PINION_WQE_SEGMENTS))
				break;
			progress.first = after;
			continue;
		}
		progress.first += (uint16_t)(wqebb - progress.first);
		progress.failed = true;
		progress.syndrome = cqe->syndrome;
		progress.vendor_syndrome = cqe->vendor_err_synd;
	}
	/* The card may have passed the head that we saw. */
	if ((int32_t)(head - progress.first) > 0)
		progress.unfinished = RTE_MIN(head - progress.first, base->wqe_mask + 1);
	progress.first = head - progress.unfinished;
	return progress;
}

PINION_BESIDE_BURSTS bool
pinion_tx_holds_lkey(const struct pinion_mr_reader *reader, rte_be32_t lkey)
{
	struct pinion_txq *base = container_of(reader, struct pinion_txq, reader);
	struct pinion_tx_progress progress = pinion_tx_progress(base);

	/* Headers and inline bytes may look like the lkey, which only delays its deregistration. */
	for (uint32_t wqebb = 0; wqebb < progress.unfinished; wqebb++) {
		const volatile struct mlx5_wqe_data_seg *segments =
			tx_wqe_at(pinion_mlx5_txq(base), progress.first + wqebb);

		for (uint32_t i = 0; i < PINION_WQEBB_SEGMENTS; i++)
			if (segments[i].lkey == lkey)
				return true;
	}
	return false;
}

/* The SQ wraps inside a WQE, so each segment is found by itself. */
static const struct mlx5_wqe_data_seg *
segment_at(const struct pinion_mlx5_txq *txq, uint32_t wqebb, uint32_t segment)
{
	return tx_wqe_at(txq, wqebb + segment / PINION_WQEBB_SEGMENTS) +
	       segment % PINION_WQEBB_SEGMENTS;
}

/* Adds what the card would send for this WQE, and returns its length in WQEBBs. */
static uint32_t
count_wqe(const struct pinion_mlx5_txq *txq, uint32_t wqebb, struct pinion_tx_amount *amount)
{
	const struct mlx5_wqe_ctrl_seg *control = (const void *)tx_wqe_at(txq, wqebb);
	const struct mlx5_wqe_eth_seg *ethernet = (const void *)(control + 1);
	uint8_t opcode = rte_be_to_cpu_32(control->opmod_idx_opcode);
	uint32_t size = rte_be_to_cpu_32(control->qpn_ds) % 64;
	uint32_t header = rte_be_to_cpu_16(ethernet->inline_hdr_sz), data = 0, data_segs = 0,
		 frames = 1;

	if (opcode == MLX5_OPCODE_NOP)
		return 1;
	for (uint32_t i = tx_segments_for(PINION_INLINE_OFFSET + header); i < size; data_segs++) {
		uint32_t count = rte_be_to_cpu_32(segment_at(txq, wqebb, i)->byte_count);
		uint32_t length = count & ~MLX5_INLINE_SEG;

		data += length;
		i += count & MLX5_INLINE_SEG ? tx_segments_for(sizeof(rte_be32_t) + length) : 1;
	}
	if (opcode == MLX5_OPCODE_TSO)
		frames = (data - 1) / rte_be_to_cpu_16(ethernet->mss) + 1;
	amount->packets += opcode == PINION_OPCODE_EMPW ? data_segs : frames;
	amount->bytes += data + frames * header;
	return tx_wqebbs_for(size);
}

struct pinion_tx_amount
pinion_tx_count_from(const struct pinion_txq *base, uint32_t wqebb)
{
	struct pinion_tx_amount amount = {0};

	while ((int32_t)(base->wqe_head - wqebb) > 0)
		wqebb += count_wqe(container_of(base, const struct pinion_mlx5_txq, base), wqebb,
				   &amount);
	return amount;
}
