/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The layout of a ConnectX-3's Tx WQE, and the rules for handing one to the card.
 *
 * A WQE is a control segment and 16-byte data segments, rounded up to 64-byte WQEBBs. The SQ has no
 * doorbell record. The card fetches up to 2 KiB ahead, in any order, and goes by each WQEBB's first
 * word. So:
 *
 * - A free WQEBB gets a stamp in that word before the card can reach it. Otherwise a copy that was
 *   fetched early could pass for a new WQE, or for the rest of one.
 * - The first word is written behind a barrier, after the rest of its WQEBB. That of a WQE's first
 *   WQEBB, with the owner bit and the opcode, comes last of all. The card may then run it at once.
 * - The latest WQE's first word is held back until the next WQE or the doorbell, as only then is it
 *   known whether that WQE must ask for a CQE.
 */
#ifndef PINION_MLX4_TX_WQE_H
#define PINION_MLX4_TX_WQE_H

#include <rte_io.h>

#include "mlx4/tx/txq.h"
#include "queue/tx_free.h"

#define PINION_SEGMENT sizeof(struct mlx4_wqe_data_seg)
#define PINION_WQEBB_SEGMENTS 4u
/* TSO's headers follow the control segment and a word with their length and the MSS. */
#define PINION_INLINE_OFFSET (PINION_SEGMENT + sizeof(rte_be32_t))
/* The longest WQE has the longest headers and the longest chain. */
#define PINION_MAX_WQEBBS 13u

#define PINION_OWNER_BIT (1u << 31)
#define PINION_STAMP (PINION_OWNER_BIT - 1)
/* With this in its opcode, the card fetches a WQE anew, as TSO's headers could look like a stamp.
 */
#define PINION_REREAD (1u << 6)

/* The card may have fetched so many WQEBBs from the head on. */
#define PINION_FETCHED_AHEAD (2048u / sizeof(union pinion_mlx4_wqebb) + 1)
#define PINION_STAMP_BATCH 8u
/* These WQEBBs stay free: for those, for rounding them up to a batch, and for a NOP. */
#define PINION_SQ_SPARE (PINION_FETCHED_AHEAD + PINION_STAMP_BATCH)

static __rte_always_inline union pinion_mlx4_wqebb *
tx_wqebb_at(const struct pinion_mlx4_txq *txq, uint32_t index)
{
	return &txq->wqebbs[index & txq->base.wqe_mask];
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

/* Returns how many WQEBBs packets may take. */
static __rte_always_inline uint32_t
tx_free_wqebbs(const struct pinion_mlx4_txq *txq)
{
	return RTE_MAX(tx_sq_room(&txq->base), (uint32_t)PINION_SQ_SPARE) - PINION_SQ_SPARE;
}

/* Returns the first word that makes a WQE at this index the card's. The bit flips with each lap. */
static __rte_always_inline rte_be32_t
tx_owned_word(const struct pinion_mlx4_txq *txq, uint32_t index, uint32_t opcode)
{
	return htobe32(opcode) |
	       (index & (txq->base.wqe_mask + 1) ? RTE_BE32(PINION_OWNER_BIT) : 0);
}

static __rte_always_inline void
tx_set_first_word(union pinion_mlx4_wqebb *wqebb, rte_be32_t word)
{
	*(volatile rte_be32_t *)&wqebb->first_word = word;
}

/*
 * Stamps all that the card may fetch once so many more WQEBBs are posted. Doing that now, and not
 * when WQEs complete, brings in the cache lines that the next burst will write.
 */
static __rte_always_inline void
tx_stamp_ahead(struct pinion_mlx4_txq *txq, uint32_t wqebbs)
{
	const uint32_t end = txq->base.wqe_head + wqebbs + PINION_FETCHED_AHEAD;
	uint32_t index = txq->stamped;

	for (; (int32_t)(end - index) > 0; index += PINION_STAMP_BATCH) {
		union pinion_mlx4_wqebb *batch = tx_wqebb_at(txq, index);
		rte_be32_t stamp =
			tx_owned_word(txq, index, PINION_STAMP) ^ RTE_BE32(PINION_OWNER_BIT);

#pragma GCC unroll 8
		for (size_t i = 0; i < PINION_STAMP_BATCH; i++)
			batch[i].first_word = stamp;
	}
	txq->stamped = index;
}

/* Returns a control segment's flags. For Ethernet, SOLICIT means that the frame gets no ICRC. */
static __rte_always_inline uint8_t
tx_flags_for(uint64_t requests)
{
	return MLX4_WQE_CTRL_SOLICIT |
	       (requests & RTE_MBUF_F_TX_IP_CKSUM ? MLX4_WQE_CTRL_IP_HDR_CSUM : 0) |
	       (requests & RTE_MBUF_F_TX_TCP_CKSUM ? MLX4_WQE_CTRL_TCP_UDP_CSUM : 0);
}

/*
 * Writes a control segment but for its first word. With SR-IOV, the card switches a frame to
 * another function by the copy of its destination address that stands around the flags.
 */
static __rte_always_inline void
tx_write_control(struct mlx4_wqe_ctrl_seg *control, uint32_t segments, uint8_t flags,
		 const uint8_t *frame)
{
	const rte_be64_t size_and_flags = htobe64((uint64_t)segments << 32 | flags);

	memcpy(&control->bf_qpn, &size_and_flags, sizeof(size_and_flags));
	memcpy(&control->srcrb_flags16[0], frame, sizeof(rte_be16_t));
	memcpy(&control->imm, frame + sizeof(rte_be16_t), sizeof(control->imm));
}

/* Orders what has been written before the first words that follow, and lets go of the held one. */
static __rte_always_inline void
tx_release_last(struct pinion_mlx4_txq *txq)
{
	rte_io_wmb();
	if (txq->holds_last)
		tx_set_first_word(tx_wqebb_at(txq, txq->base.wqe_last), txq->last_word);
}

static __rte_always_inline void
tx_hold_last(struct pinion_mlx4_txq *txq, rte_be32_t word)
{
	txq->last_word = word;
	txq->holds_last = true;
}

/* Has the latest WQE, which must still be held, ask for a CQE. */
static __rte_always_inline void
tx_signal_last(struct pinion_mlx4_txq *txq)
{
	tx_wqebb_at(txq, txq->base.wqe_last)->control.srcrb_flags |=
		RTE_BE32(MLX4_WQE_CTRL_CQ_UPDATE);
	tx_note_signal(&txq->base);
}

static __rte_always_inline void
tx_ring_doorbell(struct pinion_mlx4_txq *txq, volatile void *uar)
{
	tx_release_last(txq);
	txq->holds_last = false;
	/* This call orders the doorbell behind the WQEs. The UAR is uncached, so needs no flush. */
	rte_write32(txq->doorbell, uar);
}

#endif /* PINION_MLX4_TX_WQE_H */
