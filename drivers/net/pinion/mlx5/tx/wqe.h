/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The layout of a Tx WQE, and the steps of writing one that every way of sending shares.
 *
 * A WQE is a run of 16-byte segments, rounded up to 64-byte WQEBBs: a control segment, an Ethernet
 * segment, and data segments. Under the SEND opcode the data is one packet. Under eMPW (enhanced
 * multi-packet write) each data segment is a packet of its own.
 */
#ifndef PINION_MLX5_TX_WQE_H
#define PINION_MLX5_TX_WQE_H

#include "mlx5/tx/txq.h"
#include "queue/tx_free.h"

#define PINION_SEGMENT sizeof(struct mlx5_wqe_data_seg)
#define PINION_WQEBB_SEGMENTS 4u
/* These are the control segment and the Ethernet segment. */
#define PINION_HEADER_SEGMENTS 2u
/* The largest WQE: the last whole WQEBB that the control segment's 6-bit count can name. */
#define PINION_WQE_SEGMENTS 60u
/* A SEND's inline bytes begin in the last two of its Ethernet segment. */
#define PINION_INLINE_OFFSET (PINION_HEADER_SEGMENTS * PINION_SEGMENT - 2)
/* So many packets fit an eMPW WQE, and are a whole number of vectors. */
#define PINION_EMPW_PACKETS 56u

/* Packets are copied into an eMPW WQE in pieces of this size, so none may be shorter. */
#define PINION_EMPW_MIN_INLINE 32u

#define PINION_OPCODE_EMPW 0x29
/* In this completion mode a WQE gets no CQE, unless it is the first to fail. */
#define PINION_CQE_ON_FIRST_ERROR (1 << 2)

static __rte_always_inline struct mlx5_wqe_data_seg *
tx_wqe_at(const struct pinion_mlx5_txq *txq, uint32_t wqebb)
{
	return &txq->wqes[(size_t)(wqebb & txq->base.wqe_mask) * PINION_WQEBB_SEGMENTS];
}

/* Returns how many segments the next WQE can have, in free WQEBBs before the SQ's end. */
static __rte_always_inline uint32_t
tx_segments_before_wrap(const struct pinion_mlx5_txq *txq)
{
	return RTE_MIN(tx_sq_room(&txq->base), tx_slots_before_wrap(&txq->base)) *
	       PINION_WQEBB_SEGMENTS;
}

static __rte_always_inline uint32_t
tx_segments_for(uint32_t bytes)
{
	return (bytes + PINION_SEGMENT - 1) / PINION_SEGMENT;
}

static __rte_always_inline uint32_t
tx_wqebbs_for(uint32_t segments)
{
	return (segments + PINION_WQEBB_SEGMENTS - 1) / PINION_WQEBB_SEGMENTS;
}

/* Writes the control and Ethernet segments of a WQE, up to its inline bytes. */
static __rte_always_inline void
tx_write_wqe_header(const struct pinion_mlx5_txq *txq, void *wqe, uint32_t wqebb, uint8_t opcode,
		    uint32_t segments, uint16_t inlined)
{
	struct pinion_tx_ethernet *ethernet = RTE_PTR_ADD(wqe, sizeof(struct mlx5_wqe_ctrl_seg));
	rte_be64_t *control = wqe;

	/*
	 * WQE index, opcode, QP number and size go in one store, as the doorbell reads them back in
	 * one load.
	 */
	control[0] = txq->qp_number | rte_cpu_to_be_64((uint64_t)(uint16_t)wqebb << 40 |
						       (uint64_t)opcode << 32 | segments);
	/* This half has the signature, fm_ce_se and the immediate. */
	control[1] = RTE_BE64((uint64_t)PINION_CQE_ON_FIRST_ERROR << 32);
	if (inlined == 0) {
		memcpy(ethernet, &txq->ethernet, sizeof(*ethernet));
	} else {
		memcpy(ethernet, &txq->ethernet,
		       offsetof(struct pinion_tx_ethernet, inline_length));
		ethernet->inline_length = rte_cpu_to_be_16(inlined);
	}
}

/* Has the latest WQE ask for a CQE. */
static __rte_always_inline void
tx_signal_last(struct pinion_mlx5_txq *txq)
{
	((struct mlx5_wqe_ctrl_seg *)tx_wqe_at(txq, txq->base.wqe_last))->fm_ce_se =
		MLX5_WQE_CTRL_CQ_UPDATE;
	tx_note_signal(&txq->base);
}

/* Tells the card of the WQEs up to `last`, which hold so many packets. */
static __rte_always_inline void
tx_ring_doorbell(struct pinion_mlx5_txq *txq, volatile uint64_t *uar, const void *last,
		 uint32_t packets)
{
	uint64_t first_bytes;

	memcpy(&first_bytes, last, sizeof(first_bytes));
	/* The card may fetch WQEs as soon as the doorbell record names them. */
	rte_io_wmb();
	*txq->db_record = htobe32(txq->base.wqe_head & UINT16_MAX);
	/* The UAR may be write-combining, so nothing else orders the doorbell behind its record. */
	rte_wmb();
	*uar = first_bytes;
	/* Without a flush, the doorbell could sit in the core's buffer while the queue is idle. */
	if (likely(packets & txq->flush_mask))
		rte_wmb();
}

#endif /* PINION_MLX5_TX_WQE_H */
