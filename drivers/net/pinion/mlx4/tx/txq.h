/* SPDX-License-Identifier: BSD-3-Clause */

/* A Tx queue of the mlx4 path: an SQ and its CQ, which the bursts write and read themselves. */
#ifndef PINION_MLX4_TX_TXQ_H
#define PINION_MLX4_TX_TXQ_H

#include "mlx4/cq.h"
#include "queue/txq.h"

#define PINION_MLX4_MAX_DATA_SEGS 32u

/* The SQ's unit. A WQE begins with a control segment, and may go on in further WQEBBs. */
union pinion_mlx4_wqebb {
	rte_be32_t first_word;
	struct mlx4_wqe_ctrl_seg control;
	struct mlx5_wqe_data_seg segments[4]; /* both generations have this format */
};

struct pinion_mlx4_txq {
	struct pinion_txq base;

	struct pinion_mlx4_cq cq __rte_cache_aligned;
	union pinion_mlx4_wqebb *wqebbs;
	volatile void *uar; /* the doorbell register in the primary's mapping of the UAR */
	rte_be32_t doorbell;
	uint32_t stamped; /* the WQEBBs from the head up to this one have their stamps */
	/* The latest WQE's first word, and whether the card has yet to get it. See wqe.h. */
	rte_be32_t last_word;
	bool holds_last;
};

static __rte_always_inline struct pinion_mlx4_txq *
pinion_mlx4_txq(struct pinion_txq *base)
{
	return container_of(base, struct pinion_mlx4_txq, base);
}

/*
 * Takes the CQEs that have come, except for the latest `unread` that were asked for. Returns false
 * if the next one is an error CQE, which stays in the CQ for the control thread to find.
 */
static __rte_always_inline bool
tx_poll_cq(struct pinion_mlx4_txq *txq, uint32_t unread)
{
	const volatile struct mlx4_cqe *cqe;
	uint32_t index = txq->cq.index;
	bool healthy = true;

	while (txq->base.signals - index > unread && (cqe = cq_peek(&txq->cq, index)) != NULL &&
	       likely(healthy = !cqe_is_error(cqe)))
		index++;
	if (index != txq->cq.index) {
		tx_complete(&txq->base, tx_mark_at(&txq->base, index - 1));
		/* A thread that sees the new index in watch.c must see the rest. */
		__atomic_store_n(&txq->cq.index, index, __ATOMIC_RELEASE);
		cq_release(&txq->cq);
	}
	return healthy;
}

#endif /* PINION_MLX4_TX_TXQ_H */
