/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_memcpy.h>

#include "mlx5/tx/send.h"
#include "mlx5/tx/wqe.h"
#include "queue/tx_packet.h"

#define BEFORE_TAG (2 * RTE_ETHER_ADDR_LEN)

_Static_assert(PINION_INLINE_OFFSET + PINION_TSO_MAX_HEADERS + RTE_VLAN_HLEN +
			       PINION_TX_MAX_CHAIN * PINION_SEGMENT <=
		       PINION_WQE_SEGMENTS * PINION_SEGMENT,
	       "the longest headers and the longest chain must fit a WQE");

/* Returns how many of the packet's own bytes go into the WQE. */
static uint32_t
bytes_to_inline(const struct pinion_mlx5_txq *txq, const struct pinion_tx_packet *packet)
{
	uint32_t frame = packet->length + packet->tag_length;
	uint32_t least = packet->tag_length != 0 ?
				 RTE_MAX((uint32_t)txq->min_inline, PINION_INLINE_HEADER) :
				 txq->min_inline;

	/* Under TSO the card repeats exactly the inline bytes before each segment. */
	if (packet->tso_headers != 0)
		return packet->tso_headers;
	if (frame <= txq->send_inline && frame >= PINION_INLINE_HEADER && !packet->external)
		return packet->length;
	return RTE_MIN(frame, least) - packet->tag_length;
}

static void
copy_inline(char *to, const struct pinion_tx_packet *packet, uint32_t length)
{
	const rte_be16_t tag[] = {RTE_BE16(RTE_ETHER_TYPE_VLAN),
				  rte_cpu_to_be_16(packet->head->vlan_tci)};
	char *next = to + packet->tag_length;

	for (const struct rte_mbuf *m = packet->head; length > 0; m = m->next) {
		uint32_t part = RTE_MIN(length, (uint32_t)m->data_len);

		rte_memcpy(next, rte_pktmbuf_mtod(m, const void *), part);
		next += part;
		length -= part;
	}
	if (packet->tag_length != 0) {
		memmove(to, to + sizeof(tag), BEFORE_TAG);
		memcpy(to + BEFORE_TAG, tag, sizeof(tag));
	}
}

/* Moves a WQE that was built on the stack into the SQ, around its end if need be. */
static bool
copy_into_ring(struct pinion_mlx5_txq *txq, const struct mlx5_wqe_data_seg *wqe, uint32_t segments)
{
	uint32_t straight =
		RTE_MIN(segments, tx_slots_before_wrap(&txq->base) * PINION_WQEBB_SEGMENTS);

	if (segments > tx_sq_room(&txq->base) * PINION_WQEBB_SEGMENTS)
		return false;
	memcpy(tx_wqe_at(txq, txq->base.wqe_head), wqe, straight * PINION_SEGMENT);
	memcpy(txq->wqes, wqe + straight, (segments - straight) * PINION_SEGMENT);
	return true;
}

uint32_t
pinion_tx_post_any(struct pinion_mlx5_txq *txq, struct rte_mbuf *head)
{
	struct mlx5_wqe_data_seg aside[PINION_WQE_SEGMENTS], *wqe = aside;
	struct pinion_tx_packet packet;
	enum pinion_tx_outcome outcome;
	uint32_t inlined;

	if (unlikely(pinion_tx_check_packet(&txq->base, head, &packet) == PINION_TX_DROPPED))
		return 1;
	if (unlikely(tx_sq_room(&txq->base) == 0))
		return 0;
	if (likely(tx_segments_before_wrap(txq) >= PINION_WQE_SEGMENTS))
		wqe = tx_wqe_at(txq, txq->base.wqe_head);
	inlined = bytes_to_inline(txq, &packet);
	packet.inlined = inlined == packet.length;
	packet.segments = wqe;
	packet.count = tx_segments_for(PINION_INLINE_OFFSET + inlined + packet.tag_length);
	packet.max_count = PINION_WQE_SEGMENTS;
	outcome = pinion_tx_gather(&txq->base, &packet, inlined);
	if (unlikely(outcome != PINION_TX_READY))
		return outcome == PINION_TX_DROPPED;

	copy_inline(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET), &packet, inlined);
	tx_write_wqe_header(txq, wqe, txq->base.wqe_head,
			    packet.tso_headers != 0 ? MLX5_OPCODE_TSO : MLX5_OPCODE_SEND,
			    packet.count, inlined + packet.tag_length);
	if (packet.tso_headers != 0) {
		struct pinion_tx_ethernet *ethernet =
			RTE_PTR_ADD(wqe, sizeof(struct mlx5_wqe_ctrl_seg));

		/* The card may read only 14 bits of the MSS. */
		ethernet->mss = rte_cpu_to_be_16(
			RTE_MIN((uint32_t)head->tso_segsz, packet.length - inlined));
	}
	if (unlikely(wqe == aside) && !copy_into_ring(txq, wqe, packet.count))
		return 0;
	pinion_tx_commit_packet(&txq->base, &packet, tx_wqebbs_for(packet.count));
	return 1;
}

void
pinion_tx_post_nop(struct pinion_txq *base, volatile uint64_t *uar)
{
	struct pinion_mlx5_txq *txq = pinion_mlx5_txq(base);
	void *wqe = tx_wqe_at(txq, base->wqe_head);

	/* A burst that fills the SQ signals, so there is room behind an unsignalled WQE. */
	tx_write_wqe_header(txq, wqe, base->wqe_head, MLX5_OPCODE_NOP, 1, 0);
	tx_commit(base, 1, 1, 0, 0);
	tx_signal_last(txq);
	__atomic_store_n(&txq->short_packets, 0, __ATOMIC_RELAXED);
	tx_ring_doorbell(txq, uar != NULL ? uar : txq->uar, wqe, 1);
}
