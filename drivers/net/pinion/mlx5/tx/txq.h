/* SPDX-License-Identifier: BSD-3-Clause */

/* A Tx queue of the mlx5 path: an SQ and its CQ, which the bursts write and read themselves. */
#ifndef PINION_MLX5_TX_TXQ_H
#define PINION_MLX5_TX_TXQ_H

#include "mlx5/cq.h"
#include "queue/txq.h"

#define PINION_TX_MAX_CHAIN 40

/* How runs of ordinary packets are posted. */
enum pinion_tx_style {
	PINION_TX_EMPW,
	PINION_TX_SEND,
	PINION_TX_SEND_HEADER, /* with just the Ethernet header inline, as a ConnectX-4 needs */
	PINION_TX_EMPW_INLINE,
	PINION_TX_SEND_INLINE,
};

/* A WQE's Ethernet segment. The software parser's offsets count pairs of bytes. */
struct pinion_tx_ethernet {
	uint8_t swp_outer_l4;
	uint8_t swp_outer_l3;
	uint8_t swp_inner_l4;
	uint8_t swp_inner_l3;
	uint8_t checksums;
	uint8_t swp_flags;
	rte_be16_t mss;
	rte_be32_t metadata;
	rte_be16_t inline_length;
	uint8_t inline_start[2];
};

struct pinion_mlx5_txq {
	struct pinion_txq base;

	struct pinion_cq cq __rte_cache_aligned;
	struct mlx5_wqe_data_seg *wqes;
	volatile rte_be32_t *db_record;
	volatile uint64_t *uar; /* the doorbell register in the primary's mapping of the UAR */
	rte_be64_t qp_number;	/* placed as in the first 8 bytes of a control segment */
	struct pinion_tx_ethernet ethernet; /* for the current run */

	/* So many more packets, with these flags, may take the short way of tx_burst_short(). */
	uint64_t short_flags;
	uint32_t short_packets;
	/* A doorbell is flushed if its burst's size has any of these bits; see flush_mask() in
	 * sq.c. */
	uint32_t flush_mask;

	uint8_t style;	      /* enum pinion_tx_style */
	uint16_t min_inline;  /* the leading bytes of a packet that every WQE must hold */
	uint16_t send_inline; /* packets up to this length are copied into a SEND */
	uint16_t empw_inline;
};

static __rte_always_inline struct pinion_mlx5_txq *
pinion_mlx5_txq(struct pinion_txq *base)
{
	return container_of(base, struct pinion_mlx5_txq, base);
}

/*
 * Takes the CQEs that have come, except for the latest `unread` that were asked for. Returns false
 * if the next one is an error CQE.
 */
static __rte_always_inline bool
tx_poll_cq(struct pinion_mlx5_txq *txq, uint32_t unread)
{
	const uint32_t end = txq->base.signals - unread;
	uint32_t index = txq->cq.index;
	bool healthy = true;

	for (; (int32_t)(end - index) > 0; index++) {
		uint8_t op_own = pinion_cq_at(&txq->cq, index)->op_own;

		if (!pinion_cq_has(&txq->cq, index, op_own))
			break;
		/* An error CQE stays in the CQ, for the control thread to find. */
		if (unlikely(PINION_CQE_OPCODE(op_own) != MLX5_CQE_REQ)) {
			healthy = false;
			break;
		}
	}
	if (index != txq->cq.index) {
		tx_complete(&txq->base, tx_mark_at(&txq->base, index - 1));
		/* A thread that sees the new index in pinion_tx_progress() must see the rest. */
		__atomic_store_n(&txq->cq.index, index, __ATOMIC_RELEASE);
		pinion_cq_release(&txq->cq);
	}
	return healthy;
}

#endif /* PINION_MLX5_TX_TXQ_H */
