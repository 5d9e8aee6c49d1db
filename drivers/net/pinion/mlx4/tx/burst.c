/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The Tx burst: it takes the CQEs that have come, writes WQEs, rings the doorbell, and frees what
 * has been sent. Start reading at pinion_mlx4_tx_with_uar(), and see wqe.h for the card's rules.
 */

#include "mlx4/tx/burst.h"
#include "mlx4/tx/send.h"
#include "mlx4/tx/wqe.h"
#include "queue/burst/tx_run.h"

static __rte_always_inline void
tx_write_controls(union pinion_mlx4_wqebb *wqes, struct rte_mbuf *const *packets, size_t count,
		  uint64_t offload_flags)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		tx_write_control(&wqes[i].control, 2,
				 tx_flags_for(packets[i]->ol_flags & offload_flags),
				 (const uint8_t *)be64toh(wqes[i].segments[1].addr));
}

/*
 * Writes a SEND of one WQEBB for each ordinary packet, up to the end of either ring. Returns how
 * many it has taken.
 */
static __rte_always_inline uint32_t
tx_post_run(struct pinion_mlx4_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	struct pinion_txq *base = &txq->base;
	union pinion_mlx4_wqebb *wqes = tx_wqebb_at(txq, base->wqe_head);
	struct tx_run run;
	rte_be32_t word;

	count = RTE_MIN(count, tx_mbufs_before_wrap(base, base->head));
	count = RTE_MIN(count, RTE_MIN(tx_free_wqebbs(txq), tx_slots_before_wrap(base)));
	for (uint32_t i = 0; (base->offload_flags & RTE_MBUF_F_TX_TCP_SEG) && i < count; i++)
		if (packets[i]->ol_flags & RTE_MBUF_F_TX_TCP_SEG)
			count = i;
	if (unlikely(count == 0))
		return 0;
	tx_stamp_ahead(txq, count);
	run = tx_write_run(base, packets, count, &wqes->segments[1],
			   (struct tx_shape){.stride = PINION_WQEBB_SEGMENTS});
	if (unlikely(run.done == 0))
		return 0;
	/* A constant takes the checksums out of the loop. */
	if (base->offload_flags == 0)
		tx_write_controls(wqes, packets, run.done, 0);
	else
		tx_write_controls(wqes, packets, run.done, base->offload_flags);

	word = tx_owned_word(txq, base->wqe_head, MLX4_OPCODE_SEND);
	tx_release_last(txq);
#pragma GCC unroll 8
	for (size_t i = 0; i < run.done - 1; i++)
		tx_set_first_word(&wqes[i], word);
	tx_hold_last(txq, word);
	tx_commit(base, run.done, 1, run.done, run.bytes);
	return run.done;
}

static __rte_always_inline uint32_t
tx_post(struct pinion_mlx4_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	uint32_t done = 0, posted = 1;

	for (; done < count && likely(posted > 0); done += posted) {
		posted = likely(packets[done]->nb_segs == 1) ?
				 tx_post_run(txq, &packets[done], count - done) :
				 0;
		if (unlikely(posted == 0))
			posted = pinion_mlx4_post_any(txq, packets[done]);
	}
	return done;
}

/* A secondary passes its own mapping of the UAR. */
__rte_noinline uint16_t
PINION_BURST(pinion_mlx4_tx_with_uar)(struct pinion_txq *base, struct rte_mbuf **packets,
				      uint16_t count, volatile uint64_t *uar)
{
	struct pinion_mlx4_txq *txq = pinion_mlx4_txq(base);
	/* The ring of mbufs has room for so many before any is freed. */
	const uint32_t most = RTE_MIN((uint32_t)count, base->size);
	uint32_t accepted = 0;
	bool patient;

	if (!tx_enter(base)) {
		pinion_epoch_leave(&base->epoch);
		return 0;
	}
	/* An empty burst can only be a call for the mbufs. */
	if (unlikely(count == 0))
		tx_hurry(base);
	patient = tx_is_patient(base);
	while (likely(tx_poll_cq(txq, patient))) {
		/* A patient queue reads this CQE at its next signal, and finds it in the cache. */
		rte_prefetch0(cq_at(&txq->cq, txq->cq.index));
		accepted += tx_post(txq, &packets[accepted],
				    RTE_MIN(most - accepted, tx_mbuf_room(base)));
		if (likely(accepted == most) || !patient)
			break;
		/* Patience must cost no packet, and the unread CQE may make room for the rest. */
		tx_hurry(base);
		patient = false;
	}
	if (likely(txq->holds_last)) {
		if (base->head - base->signalled_head >= PINION_TX_SIGNAL_PACKETS ||
		    !tx_is_patient(base) ||
		    base->wqe_head - base->signalled_wqe_head > base->wqe_mask / 8)
			tx_signal_last(txq);
		tx_ring_doorbell(txq, uar);
	} else if (tx_has_unsignalled(base)) {
		pinion_mlx4_post_nop(base, uar);
	}
	tx_leave_and_free(base);
	return accepted;
}

uint16_t
PINION_BURST(pinion_mlx4_tx)(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_mlx4_txq *txq = queue;

	return PINION_BURST(pinion_mlx4_tx_with_uar)(&txq->base, packets, count, txq->uar);
}
