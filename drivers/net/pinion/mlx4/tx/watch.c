/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx4/tx/watch.h"
#include "mlx4/tx/wqe.h"

PINION_BESIDE_BURSTS struct pinion_tx_progress
pinion_mlx4_tx_progress(struct pinion_txq *base)
{
	const struct pinion_mlx4_txq *txq = pinion_mlx4_txq(base);
	uint32_t head = __atomic_load_n(&base->wqe_head, __ATOMIC_ACQUIRE);
	uint32_t index = __atomic_load_n(&txq->cq.index, __ATOMIC_ACQUIRE);
	struct pinion_tx_progress progress = {
		.first = __atomic_load_n(&base->wqe_done, __ATOMIC_ACQUIRE),
	};

	for (uint32_t end = index + txq->cq.size; index != end; index++) {
		const volatile struct mlx4_cqe *cqe = cq_peek(&txq->cq, index);
		const volatile struct mlx4_err_cqe *error = (const volatile void *)cqe;
		uint32_t after;
		uint16_t wqebb;

		if (cqe == NULL)
			break;
		wqebb = rte_be_to_cpu_16(cqe->wqe_index);
		if (cqe_is_error(cqe)) {
			progress.first += (uint16_t)(wqebb - progress.first);
			progress.failed = true;
			progress.syndrome = error->syndrome;
			progress.vendor_syndrome = error->vendor_err;
			break;
		}
		after = __atomic_load_n(&tx_mark_at(base, index)->wqe_head, __ATOMIC_RELAXED);
		/* The owner has taken this CQE, and used its mark again a lap later. */
		if ((uint16_t)(after - wqebb) > PINION_MAX_WQEBBS)
			break;
		progress.first = after;
	}
	/* The card may have passed the head that we saw. */
	if ((int32_t)(head - progress.first) > 0)
		progress.unfinished = RTE_MIN(head - progress.first, base->wqe_mask + 1);
	progress.first = head - progress.unfinished;
	return progress;
}

PINION_BESIDE_BURSTS bool
pinion_mlx4_tx_holds_lkey(const struct pinion_mr_reader *reader, rte_be32_t lkey)
{
	struct pinion_txq *base = container_of(reader, struct pinion_txq, reader);
	struct pinion_tx_progress progress = pinion_mlx4_tx_progress(base);

	/* Headers may look like the lkey, which only delays its deregistration. */
	for (uint32_t i = 0; i < progress.unfinished; i++) {
		const volatile union pinion_mlx4_wqebb *wqebb =
			tx_wqebb_at(pinion_mlx4_txq(base), progress.first + i);

		for (uint32_t segment = 0; segment < PINION_WQEBB_SEGMENTS; segment++)
			if (wqebb->segments[segment].lkey == lkey)
				return true;
	}
	return false;
}

/* Adds what the statistics have counted for this WQE, and returns its length in WQEBBs. */
static uint32_t
count_wqe(const struct pinion_mlx4_txq *txq, uint32_t index, struct pinion_tx_amount *amount)
{
	const union pinion_mlx4_wqebb *wqe = tx_wqebb_at(txq, index);
	/* A process that was killed in a burst may have left the latest first word held. */
	uint8_t opcode = be32toh(index == txq->base.wqe_last ? txq->last_word : wqe->first_word);
	uint32_t size = wqe->control.fence_size, sizes = be32toh(wqe->segments[1].byte_count);
	uint32_t segment = 1, header = 0, mss = 0, data = 0, frames;

	if (opcode == MLX4_OPCODE_NOP)
		return 1;
	if (opcode == (MLX4_OPCODE_LSO | PINION_REREAD)) {
		mss = sizes >> 16;
		header = sizes & UINT16_MAX;
		segment = tx_segments_for(PINION_INLINE_OFFSET + header);
	} else if (sizes & MLX4_INLINE_SEG) {
		data = ((const uint8_t *)wqe)[PINION_INLINE_OFFSET + PINION_MLX4_MIN_FRAME];
		segment = size;
	}
	for (; segment < size; segment++)
		data += be32toh(tx_wqebb_at(txq, index + segment / PINION_WQEBB_SEGMENTS)
					->segments[segment % PINION_WQEBB_SEGMENTS]
					.byte_count);
	frames = mss == 0 ? 1 : (data - 1) / mss + 1;
	amount->packets += frames;
	amount->bytes += data + frames * header;
	return RTE_MAX(tx_wqebbs_for(size), 1u);
}

struct pinion_tx_amount
pinion_mlx4_tx_count_from(const struct pinion_txq *base, uint32_t wqebb)
{
	struct pinion_tx_amount amount = {0};

	while ((int32_t)(base->wqe_head - wqebb) > 0)
		wqebb += count_wqe(container_of(base, const struct pinion_mlx4_txq, base), wqebb,
				   &amount);
	return amount;
}
