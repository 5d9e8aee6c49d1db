/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reads how far the card has come with a send queue, from a thread that does not own it.
 *
 * The owner may be in a burst meanwhile. What it writes over has been completed, so a stale
 * reading can only make finished work look unfinished. These reads race on purpose.
 */

#include "mlx5/tx/wqe.h"

#define RACES_WITH_BURST __attribute__((no_sanitize("thread")))

RACES_WITH_BURST struct pinion_tx_progress
pinion_tx_progress(const struct pinion_txq *txq)
{
	uint32_t head = __atomic_load_n(&txq->wqe_head, __ATOMIC_ACQUIRE);
	uint32_t index = __atomic_load_n(&txq->cq.index, __ATOMIC_ACQUIRE);
	struct pinion_tx_progress progress = {
		.first = __atomic_load_n(&txq->wqe_done, __ATOMIC_ACQUIRE),
	};

	for (uint32_t end = index + txq->cq.size; index != end && !progress.failed; index++) {
		const volatile struct mlx5_err_cqe *cqe =
			(const volatile void *)pinion_cq_at(&txq->cq, index);
		uint8_t op_own = cqe->op_own;
		uint16_t block;

		if (!pinion_cq_has(&txq->cq, index, op_own))
			break;
		block = rte_be_to_cpu_16(cqe->wqe_counter);
		if (PINION_CQE_OPCODE(op_own) == MLX5_CQE_REQ) {
			uint32_t after = __atomic_load_n(&tx_mark_at(txq, block)->wqe_head,
							 __ATOMIC_RELAXED);

			/* The owner has taken this one, and used the mark again a lap later. */
			if ((uint16_t)(after - block) > tx_blocks_for(PINION_WQE_SEGMENTS))
				break;
			progress.first = after;
			continue;
		}
		progress.first += (uint16_t)(block - progress.first);
		progress.failed = true;
		progress.syndrome = cqe->syndrome;
		progress.vendor_syndrome = cqe->vendor_err_synd;
	}
	/* The card may have passed the head that we saw. */
	if ((int32_t)(head - progress.first) > 0)
		progress.unfinished = RTE_MIN(head - progress.first, txq->wqe_mask + 1);
	progress.first = head - progress.unfinished;
	return progress;
}

RACES_WITH_BURST bool
pinion_tx_holds_key(const struct pinion_mr_reader *reader, rte_be32_t key)
{
	const struct pinion_txq *txq = container_of(reader, const struct pinion_txq, reader);
	struct pinion_tx_progress progress = pinion_tx_progress(txq);

	/* Headers and inline bytes may look like the key, which only delays its end. */
	for (uint32_t block = 0; block < progress.unfinished; block++) {
		const volatile struct mlx5_wqe_data_seg *segments =
			tx_wqe_at(txq, progress.first + block);

		for (uint32_t i = 0; i < PINION_BLOCK_SEGMENTS; i++)
			if (segments[i].lkey == key)
				return true;
	}
	return false;
}
