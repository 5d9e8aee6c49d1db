/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The Tx burst: it takes the CQEs that have come, writes WQEs, rings the doorbell, and frees what
 * has been sent. Start reading at tx_burst(), and see wqe.h for the card's rules.
 */

#include "mlx4/tx/burst.h"
#include "mlx4/tx/send.h"
#include "mlx4/tx/wqe.h"
#include "queue/burst/tx_run.h"

static __rte_always_inline bool
tx_asks_for_tso(const struct pinion_txq *txq, const struct rte_mbuf *m)
{
	return m->ol_flags & txq->offload_flags & RTE_MBUF_F_TX_TCP_SEG;
}

/* Whether a burst that posts so many more packets, of one WQEBB each, must ask for a CQE. */
static __rte_always_inline bool
tx_signal_is_due(const struct pinion_txq *txq, uint32_t more)
{
	return txq->head + more - txq->signalled_head >= PINION_TX_SIGNAL_PACKETS ||
	       !tx_is_patient(txq) ||
	       txq->wqe_head + more - txq->signalled_wqe_head > txq->wqe_mask / 8;
}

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

/* Writes a chain's WQE in place. Returns false unless every mbuf has bytes and an lkey. */
static __rte_always_inline bool
tx_post_chain(struct pinion_mlx4_txq *txq, struct rte_mbuf *head, uint32_t wqebbs,
	      const struct pinion_mr_range **range)
{
	struct pinion_txq *base = &txq->base;
	union pinion_mlx4_wqebb *wqe = tx_wqebb_at(txq, base->wqe_head);
	rte_be32_t first_words[PINION_MAX_WQEBBS] = {0};
	const size_t count = head->nb_segs;
	const struct rte_mbuf *m = head;
	uint64_t flags = 0;
	uint32_t length = 0;

	tx_stamp_ahead(txq, wqebbs);
	for (size_t i = 1; i <= count; i++, m = m->next) {
		struct mlx5_wqe_data_seg *segment = RTE_PTR_ADD(wqe, i * PINION_SEGMENT);
		uintptr_t address;

		if (unlikely(m == NULL || m->data_len == 0))
			return false;
		address = rte_pktmbuf_mtod(m, uintptr_t);
		*range = tx_lookup_range(base, *range, address, m->data_len, PINION_MR_TILED);
		if (unlikely(*range == NULL))
			return false;
		if (i % PINION_WQEBB_SEGMENTS == 0)
			first_words[i / PINION_WQEBB_SEGMENTS] = htobe32(m->data_len);
		else
			segment->byte_count = htobe32(m->data_len);
		segment->lkey = (*range)->lkey;
		segment->addr = htobe64(address);
		flags |= m->ol_flags;
		length += m->data_len;
	}
	if (unlikely(!tx_length_fits(base, length)))
		return false;
	tx_write_control(&wqe->control, 1 + count,
			 tx_flags_for(head->ol_flags & base->offload_flags),
			 rte_pktmbuf_mtod(head, const uint8_t *));
	tx_release_last(txq);
	for (size_t i = 1; i <= count / PINION_WQEBB_SEGMENTS; i++)
		tx_set_first_word(&wqe[i], first_words[i]);
	tx_hold_last(txq, tx_owned_word(txq, base->wqe_head, MLX4_OPCODE_SEND));
	tx_commit(base, wqebbs, wqebbs, 1, length);
	*tx_mbufs_at(base, base->head++) = head;
	tx_mark_mixed(base);
	if (unlikely((flags & (RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL)) ||
		     rte_mbuf_refcnt_read(head) != 1))
		tx_hurry(base);
	return true;
}

/* Posts ordinary chains, up to the SQ's end. Returns how many. */
static __rte_noinline uint32_t
tx_post_chains(struct pinion_mlx4_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	static const struct pinion_mr_range no_range;
	const struct pinion_mr_range *range = &no_range;
	struct pinion_txq *base = &txq->base;
	uint32_t room = RTE_MIN(tx_free_wqebbs(txq), tx_slots_before_wrap(base)), done;

	tx_expect_pool(base, packets[0]->pool);
	for (done = 0; done < count; done++) {
		struct rte_mbuf *head = packets[done];
		uint32_t wqebbs = tx_wqebbs_for(1 + head->nb_segs);

		if (head->nb_segs < 2 || head->nb_segs > base->max_chain || wqebbs > room ||
		    head->data_len < RTE_ETHER_ADDR_LEN || tx_asks_for_tso(base, head) ||
		    !tx_post_chain(txq, head, wqebbs, &range))
			break;
		room -= wqebbs;
	}
	return done;
}

static __rte_always_inline uint32_t
tx_post(struct pinion_mlx4_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	uint32_t done = 0, posted = 1;

	for (; done < count && likely(posted > 0); done += posted) {
		posted = likely(packets[done]->nb_segs == 1) ?
				 tx_post_run(txq, &packets[done], count - done) :
				 tx_post_chains(txq, &packets[done], count - done);
		if (unlikely(posted == 0))
			posted = pinion_mlx4_post_any(txq, packets[done]);
	}
	return done;
}

static __rte_noinline uint16_t
tx_burst(struct pinion_mlx4_txq *txq, struct rte_mbuf **packets, uint16_t count, volatile void *uar)
{
	struct pinion_txq *base = &txq->base;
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
		if (tx_signal_is_due(base, 0))
			tx_signal_last(txq);
		tx_ring_doorbell(txq, uar);
	} else if (tx_has_unsignalled(base)) {
		pinion_mlx4_post_nop(base, uar);
	}
	tx_leave_and_free(base);
	return accepted;
}

/*
 * The short way for one ordinary packet with no CQE due: no polling, and no freeing. Anything else
 * is left to the whole burst, which finds nothing changed.
 */
static __rte_noinline uint16_t
tx_burst_one(struct pinion_mlx4_txq *txq, struct rte_mbuf **packets, volatile void *uar)
{
	struct pinion_txq *base = &txq->base;
	struct rte_mbuf *m = packets[0];
	const uint8_t *frame = rte_pktmbuf_mtod(m, const uint8_t *);
	const struct pinion_mr_range *range;
	union pinion_mlx4_wqebb *wqe;

	pinion_epoch_enter(&base->epoch);
	if (unlikely(!pinion_queue_is(&base->state, PINION_QUEUE_RUNNING) || base->freeing ||
		     __atomic_load_n(&base->request, __ATOMIC_ACQUIRE) != PINION_TX_NO_REQUEST ||
		     tx_signal_is_due(base, 1) || tx_mbuf_room(base) == 0 ||
		     tx_free_wqebbs(txq) == 0 || !tx_is_whole_and_simple(m, base->bulk_pool) ||
		     tx_asks_for_tso(base, m) || !tx_length_fits(base, m->data_len)))
		return tx_burst(txq, packets, 1, uar);
	range = pinion_mr_table_find(base->mr_table, (uintptr_t)frame, m->data_len,
				     PINION_MR_TILED);
	if (unlikely(range == NULL))
		return tx_burst(txq, packets, 1, uar);
	wqe = tx_wqebb_at(txq, base->wqe_head);
	tx_stamp_ahead(txq, 1);
	tx_set_data_seg(&wqe->segments[1], (uintptr_t)frame, m->data_len, range->lkey);
	tx_write_control(&wqe->control, 2, tx_flags_for(m->ol_flags & base->offload_flags), frame);
	tx_hold_last(txq, tx_owned_word(txq, base->wqe_head, MLX4_OPCODE_SEND));
	tx_commit(base, 1, 1, 1, m->data_len);
	*tx_mbufs_at(base, base->head++) = m;
	tx_ring_doorbell(txq, uar);
	pinion_epoch_leave(&base->epoch);
	return 1;
}

/* A secondary passes its own mapping of the UAR. */
uint16_t
PINION_BURST(pinion_mlx4_tx_with_uar)(struct pinion_txq *base, struct rte_mbuf **packets,
				      uint16_t count, volatile uint64_t *uar)
{
	struct pinion_mlx4_txq *txq = pinion_mlx4_txq(base);

	return count == 1 ? tx_burst_one(txq, packets, uar) : tx_burst(txq, packets, count, uar);
}

uint16_t
PINION_BURST(pinion_mlx4_tx)(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_mlx4_txq *txq = queue;

	return PINION_BURST(pinion_mlx4_tx_with_uar)(&txq->base, packets, count, txq->uar);
}
