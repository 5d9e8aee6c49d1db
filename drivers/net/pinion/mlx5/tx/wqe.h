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
#define PINION_WQE_SEGMENTS 60u
/* A SEND's inline bytes begin in the last two of its Ethernet segment. */
#define PINION_INLINE_OFFSET (PINION_HEADER_SEGMENTS * PINION_SEGMENT - 2)
/* So many packets fit an eMPW WQE, and are a whole number of vectors. */
#define PINION_EMPW_PACKETS 56u

#define PINION_OPCODE_EMPW 0x29
/* In this completion mode a WQE gets no CQE, unless it is the first to fail. */
#define PINION_CQE_ON_FIRST_ERROR (1 << 2)

/* An eMPW WQE that is being filled, with one data segment for each packet. */
struct tx_run {
	struct rte_mbuf *const *packets;
	struct rte_mbuf **kept;
	struct mlx5_wqe_data_seg *segments;
	const struct pinion_mr_range *range; /* whose lkey the segments are given at first */
	size_t count;
	size_t done;
	uint32_t bytes;
	bool outside; /* some packet is not in the range */
	bool mixed;   /* some packet cannot be freed in bulk */
};

static __rte_always_inline struct mlx5_wqe_data_seg *
tx_wqe_at(const struct pinion_mlx5_txq *txq, uint32_t wqebb)
{
	return &txq->wqes[(size_t)(wqebb & txq->base.wqe_mask) * PINION_WQEBB_SEGMENTS];
}

static __rte_always_inline uint32_t
tx_wqebbs_before_wrap(const struct pinion_mlx5_txq *txq)
{
	return (~txq->base.wqe_head & txq->base.wqe_mask) + 1;
}

/* Returns how many segments the next WQE can have, in free WQEBBs before the SQ's end. */
static __rte_always_inline uint32_t
tx_segments_before_wrap(const struct pinion_mlx5_txq *txq)
{
	return RTE_MIN(tx_sq_room(&txq->base), tx_wqebbs_before_wrap(txq)) * PINION_WQEBB_SEGMENTS;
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
	struct mlx5_wqe_eth_seg *ethernet = RTE_PTR_ADD(wqe, sizeof(struct mlx5_wqe_ctrl_seg));
	rte_be64_t *control = wqe;

	/*
	 * WQE index, opcode, QP number and size go in one store, as the doorbell reads them back in
	 * one load.
	 */
	control[0] = txq->qp_number | rte_cpu_to_be_64((uint64_t)(uint16_t)wqebb << 40 |
						       (uint64_t)opcode << 32 | segments);
	control[1] = RTE_BE64((uint64_t)PINION_CQE_ON_FIRST_ERROR << 32);
	control[2] = txq->checksums;
	memset(&control[3], 0, inlined == 0 ? sizeof(control[3]) : sizeof(ethernet->rsvd2));
	if (inlined != 0)
		ethernet->inline_hdr_sz = rte_cpu_to_be_16(inlined);
}

#endif /* PINION_MLX5_TX_WQE_H */
