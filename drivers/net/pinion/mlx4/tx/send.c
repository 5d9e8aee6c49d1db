/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx4/tx/send.h"
#include "mlx4/tx/wqe.h"
#include "queue/tx_packet.h"

_Static_assert(PINION_INLINE_OFFSET + PINION_TSO_MAX_HEADERS +
			       PINION_MLX4_MAX_DATA_SEGS * PINION_SEGMENT <=
		       PINION_MAX_WQEBBS * sizeof(union pinion_mlx4_wqebb),
	       "the longest headers and the longest chain must fit a WQE");

static void
copy_front(uint8_t *to, const struct rte_mbuf *m, uint32_t length)
{
	for (; length > 0; m = m->next) {
		uint32_t part = RTE_MIN(length, (uint32_t)m->data_len);

		memcpy(to, rte_pktmbuf_mtod(m, const void *), part);
		to += part;
		length -= part;
	}
}

/* Moves a WQE into the SQ, around its end if need be, and holds its first word back. */
static void
copy_into_ring(struct pinion_mlx4_txq *txq, const union pinion_mlx4_wqebb *wqe, uint32_t wqebbs,
	       uint32_t opcode)
{
	const uint32_t head = txq->base.wqe_head;
	const size_t word = sizeof(wqe->first_word);

	tx_stamp_ahead(txq, wqebbs);
	for (uint32_t i = 0; i < wqebbs; i++)
		memcpy(RTE_PTR_ADD(tx_wqebb_at(txq, head + i), word), RTE_PTR_ADD(&wqe[i], word),
		       sizeof(wqe[i]) - word);
	tx_release_last(txq);
	for (uint32_t i = 1; i < wqebbs; i++)
		tx_set_first_word(tx_wqebb_at(txq, head + i), wqe[i].first_word);
	tx_hold_last(txq, tx_owned_word(txq, head, opcode));
}

uint32_t
pinion_mlx4_post_any(struct pinion_mlx4_txq *txq, struct rte_mbuf *head)
{
	union pinion_mlx4_wqebb wqe[PINION_MAX_WQEBBS];
	rte_be32_t *sizes = &wqe->segments[1].byte_count;
	uint8_t *front = RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET), address[RTE_ETHER_ADDR_LEN];
	uint64_t requests = head->ol_flags & txq->base.offload_flags;
	struct pinion_tx_packet packet;
	enum pinion_tx_outcome outcome;
	uint32_t inlined, wqebbs;

	if (unlikely(pinion_tx_check_packet(&txq->base, head, &packet) == PINION_TX_DROPPED))
		return 1;
	packet.inlined = packet.length < PINION_MLX4_MIN_FRAME;
	inlined = packet.inlined ? packet.length : packet.tso_headers;
	packet.segments = (void *)wqe;
	packet.count = inlined == 0 ? 1 : tx_segments_for(PINION_INLINE_OFFSET + inlined);
	packet.max_count = packet.count + txq->base.max_chain;
	outcome = pinion_tx_gather(&txq->base, &packet, inlined);
	if (unlikely(outcome != PINION_TX_READY))
		return outcome == PINION_TX_DROPPED;
	wqebbs = tx_wqebbs_for(packet.count);
	if (unlikely(wqebbs > tx_free_wqebbs(txq)))
		return 0;

	if (unlikely(packet.inlined)) {
		*sizes = RTE_BE32(MLX4_INLINE_SEG | PINION_MLX4_MIN_FRAME);
		memset(front, 0, PINION_MLX4_MIN_FRAME);
		/* The card ignores the byte behind the frame, and watch.c needs the true length. */
		front[PINION_MLX4_MIN_FRAME] = inlined;
	} else if (packet.tso_headers != 0) {
		*sizes = htobe32(RTE_MIN((uint32_t)head->tso_segsz, packet.length - inlined) << 16 |
				 inlined);
	}
	copy_front(front, head, inlined);
	copy_front(address, head, sizeof(address));
	if (requests & RTE_MBUF_F_TX_TCP_SEG)
		requests |= RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_CKSUM;
	tx_write_control(&wqe->control, packet.count, tx_flags_for(requests), address);
	copy_into_ring(txq, wqe, wqebbs,
		       packet.tso_headers != 0 ? MLX4_OPCODE_LSO | PINION_REREAD :
						 MLX4_OPCODE_SEND);
	pinion_tx_commit_packet(&txq->base, &packet, wqebbs);
	return 1;
}

/* A NOP follows only a packet, and packets leave a WQEBB free for it. */
void
pinion_mlx4_post_nop(struct pinion_txq *base, volatile uint64_t *uar)
{
	struct pinion_mlx4_txq *txq = pinion_mlx4_txq(base);
	const union pinion_mlx4_wqebb nop = {
		.control = {.fence_size = 1, .srcrb_flags = RTE_BE32(MLX4_WQE_CTRL_SOLICIT)},
	};

	copy_into_ring(txq, &nop, 1, MLX4_OPCODE_NOP);
	tx_commit(base, 1, 1, 0, 0);
	tx_signal_last(txq);
	tx_ring_doorbell(txq, uar != NULL ? uar : txq->uar);
}
