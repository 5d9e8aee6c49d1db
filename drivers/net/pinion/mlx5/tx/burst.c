/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The Tx burst: it takes the CQEs that have come, writes WQEs, rings the doorbell, and frees what
 * has been sent. Start reading at tx_burst(). The WQEs are written in runs.h and send.c.
 * queue/txq.h explains "signalled" and "patient".
 *
 * The entry points are at the end. tx_dispatch() gives a few packets for which no CQE is due to
 * tx_burst_short(), the "short way", and all else to tx_burst().
 */

#include "mlx5/tx/burst.h"
#include "mlx5/tx/offloads.h"
#include "mlx5/tx/runs.h"
#include "mlx5/tx/send.h"

/* Beyond so many packets, vectors save more than tx_burst_short() does. */
#define SHORT_BURST 8

/* Posts as many packets as one way of posting takes. Returns 0 only if the first has to wait. */
static __rte_always_inline uint32_t
tx_post_run(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	uint32_t posted;

	if (unlikely(packets[0]->nb_segs != 1))
		posted = tx_post_chains(txq, packets, count);
	else if (likely(txq->style == PINION_TX_EMPW))
		posted = tx_post_empw(txq, packets, count, false, PINION_MR_UNREADABLE);
	else if (txq->style == PINION_TX_EMPW_INLINE)
		posted = tx_post_inline_empw(txq, packets, count);
	else if (txq->style == PINION_TX_SEND_INLINE)
		posted = tx_post_inline_sends(txq, packets, count);
	else
		posted = tx_post_sends(txq, packets, count);
	if (unlikely(posted == 0))
		posted = tx_post_untiled(txq, packets, count);
	return likely(posted > 0) ? posted : pinion_tx_post_any(txq, packets[0]);
}

static __rte_noinline uint32_t
tx_post_runs(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	uint32_t left = count, posted = 1;

	for (; left > 0 && likely(posted > 0); left -= posted, packets += posted)
		posted = tx_post_run(
			txq, packets,
			RTE_MIN(left, tx_mbufs_before_wrap(&txq->base, txq->base.head)));
	return count - left;
}

/* Most bursts are one eMPW WQE, which is tried first, and without a loop around it. */
static __rte_always_inline uint32_t
tx_post(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count, bool fast_free)
{
	uint32_t posted = 0;

	if (likely(txq->style == PINION_TX_EMPW && count > 0 && packets[0]->nb_segs == 1))
		posted = tx_post_empw(
			txq, packets,
			RTE_MIN(count, tx_mbufs_before_wrap(&txq->base, txq->base.head)), fast_free,
			PINION_MR_TILED);
	return likely(posted == count) ?
		       count :
		       posted + tx_post_runs(txq, packets + posted, count - posted);
}

/* The packets of a WQE share its Ethernet segment, so they go in runs that ask for the same. */
static __rte_always_inline uint32_t
tx_post_with_offloads(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	const uint64_t mask = txq->base.offload_flags;
	size_t accepted = 0, end = 0;

	while (accepted == end && end < count) {
		uint64_t requests = packets[end]->ol_flags & mask;

		if (likely(!(requests & ~PINION_TX_PLAIN_REQUESTS))) {
			txq->ethernet = (struct pinion_tx_ethernet){
				.checksums = tx_checksums_for(requests)};
			txq->short_flags = requests;
			end += tx_count_alike(&packets[end], count - end, mask);
		} else {
			end += pinion_tx_begin_run(txq, &packets[end], count - end);
			if (end == accepted) {
				accepted += pinion_tx_post_any(txq, packets[end++]);
				continue;
			}
		}
		accepted += tx_post(txq, &packets[accepted], end - accepted, false);
	}
	return accepted;
}

/*
 * Signals the burst, unless the queue is patient and no signal is due. After a short burst, it also
 * settles how many packets may follow by the short way.
 */
static __rte_always_inline void
tx_signal_if_due(struct pinion_mlx5_txq *txq, uint32_t accepted)
{
	struct pinion_txq *base = &txq->base;
	bool patient;
	uint32_t most;

	if (likely(accepted >= PINION_TX_SIGNAL_PACKETS &&
		   base->head - base->signalled_head >= PINION_TX_SIGNAL_PACKETS)) {
		tx_signal_last(txq);
		return;
	}
	/* Inlined packets hold no mbuf, and only the SQ's room makes a signal due for them. */
	patient = tx_is_patient(base) && tx_sq_room(base) > 0;
	if (!patient || base->head - base->signalled_head >= PINION_TX_SIGNAL_PACKETS ||
	    base->wqe_head - base->signalled_wqe_head > base->wqe_mask / 8)
		tx_signal_last(txq);
	if (accepted > SHORT_BURST || !patient || txq->style != PINION_TX_EMPW)
		return;
	/* No packet takes more than one WQEBB there, and one is kept for a NOP. */
	most = RTE_MIN(PINION_TX_SIGNAL_PACKETS - 1 - (base->head - base->signalled_head),
		       tx_mbuf_room(base));
	most = RTE_MIN(most, tx_mbufs_before_wrap(base, base->head));
	txq->short_packets =
		RTE_MIN(most, RTE_MIN(tx_sq_room(base) - 1, tx_slots_before_wrap(base)));
}

enum tx_variant {
	TX_PLAIN,
	TX_FAST_FREE,
	TX_OFFLOADS,
};

/* A secondary passes its own mapping of the UAR, and the primary passes NULL. */
static __rte_always_inline uint16_t
tx_burst(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint16_t count,
	 enum tx_variant variant, volatile uint64_t *uar)
{
	struct pinion_txq *base = &txq->base;
	uint32_t accepted = 0, first_wqebb;
	bool patient;

	if (!tx_enter(base)) {
		pinion_epoch_leave(&base->epoch);
		return 0;
	}
	txq->short_packets = 0;
	/* An empty burst can only be a call for the mbufs. */
	if (unlikely(count == 0))
		tx_hurry(base);
	patient = tx_is_patient(base);
	first_wqebb = base->wqe_head;
	tx_prefetch_rings(base, tx_wqe_at(txq, first_wqebb));
	if (likely(tx_poll_cq(txq, patient))) {
		uint32_t room = RTE_MIN((uint32_t)count, tx_mbuf_room(base));

		/* A patient queue reads this CQE at its next signal, and finds it in the cache. */
		rte_prefetch0(pinion_cq_at(&txq->cq, txq->cq.index));
		accepted = variant == TX_OFFLOADS ?
				   tx_post_with_offloads(txq, packets, room) :
				   tx_post(txq, packets, room, variant == TX_FAST_FREE);
		if (likely(base->wqe_head != first_wqebb)) {
			tx_signal_if_due(txq, accepted);
			tx_ring_doorbell(txq, uar != NULL ? uar : txq->uar,
					 tx_wqe_at(txq, base->wqe_last), accepted);
		} else if (tx_has_unsignalled(base)) {
			pinion_tx_post_nop(base, uar);
		}
	}
	if (likely(accepted == count || !patient)) {
		tx_leave_and_free(base);
		return accepted;
	}
	/* Patience must cost no packet, and the unread CQE may make room for the rest. */
	tx_hurry(base);
	tx_leave_and_free(base);
	return accepted + PINION_BURST(pinion_mlx5_tx_with_uar)(base, packets + accepted,
								count - accepted, uar);
}

/* NOLINTBEGIN(misc-no-recursion): a queue that is no longer patient does not call itself again. */
__rte_noinline uint16_t
PINION_BURST(pinion_mlx5_tx_with_uar)(struct pinion_txq *txq, struct rte_mbuf **packets,
				      uint16_t count, volatile uint64_t *uar)
{
	return tx_burst(pinion_mlx5_txq(txq), packets, count, TX_OFFLOADS, uar);
}
/* NOLINTEND(misc-no-recursion) */

static __rte_noinline uint16_t
tx_burst_plain(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst(txq, packets, count, TX_PLAIN, NULL);
}

/*
 * The short way for a patient queue's short burst of ordinary packets: one unsignalled WQE, with no
 * polling and no freeing. Anything else is left to the whole burst, which finds nothing changed.
 */
static __rte_always_inline uint16_t
tx_burst_short(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, size_t count)
{
	struct pinion_txq *base = &txq->base;
	const struct pinion_mr_range *range = NULL;
	struct mlx5_wqe_data_seg *wqe;
	struct rte_mbuf **kept;
	uint32_t bytes = 0, wqebbs = tx_wqebbs_for(PINION_HEADER_SEGMENTS + count);
	uint64_t flags = base->offload_flags | RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL;

	pinion_epoch_enter(&base->epoch);
	if (unlikely(!pinion_queue_is(&base->state, PINION_QUEUE_RUNNING) ||
		     __atomic_load_n(&base->request, __ATOMIC_ACQUIRE) != PINION_TX_NO_REQUEST ||
		     count > txq->short_packets))
		goto whole;
	wqe = tx_wqe_at(txq, base->wqe_head);
	kept = tx_mbufs_at(base, base->head);
	for (size_t i = 0; i < count; i++) {
		struct rte_mbuf *m = packets[i];
		uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
		uint32_t length = m->data_len;

		if (unlikely(!tx_is_whole_and_own(m, base->bulk_pool) ||
			     (m->ol_flags & flags) != txq->short_flags ||
			     !tx_length_fits(base, length)))
			goto whole;
		if (i == 0)
			range = pinion_mr_table_find(base->mr_table, address, length,
						     PINION_MR_TILED);
		if (unlikely(i == 0 ? range == NULL :
				      address < range->start || address + length > range->end))
			goto whole;
		tx_set_data_seg(&wqe[PINION_HEADER_SEGMENTS + i], address, length, range->lkey);
		kept[i] = m;
		bytes += length;
	}
	tx_write_wqe_header(txq, wqe, base->wqe_head,
			    count == 1 ? MLX5_OPCODE_SEND : PINION_OPCODE_EMPW,
			    PINION_HEADER_SEGMENTS + count, 0);
	tx_commit(base, wqebbs, wqebbs, count, bytes);
	base->head += count;
	txq->short_packets -= count;
	tx_ring_doorbell(txq, txq->uar, wqe, count);
	pinion_epoch_leave(&base->epoch);
	return count;
whole:
	if (base->offload_flags != 0)
		return PINION_BURST(pinion_mlx5_tx_with_uar)(base, packets, count, NULL);
	return tx_burst_plain(txq, packets, count);
}

static __rte_noinline uint16_t
tx_burst_few(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst_short(txq, packets, count);
}

static __rte_noinline uint16_t
tx_burst_one(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets)
{
	return tx_burst_short(txq, packets, 1);
}

static __rte_noinline uint16_t
tx_burst_fast_free(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst(txq, packets, count, TX_FAST_FREE, NULL);
}

static __rte_always_inline uint16_t
tx_dispatch(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint16_t count,
	    enum tx_variant variant)
{
	/* Outside the epoch this is only a hint, which the short way checks again. */
	if (count - 1u < __atomic_load_n(&txq->short_packets, __ATOMIC_RELAXED) &&
	    count <= SHORT_BURST)
		return count == 1 ? tx_burst_one(txq, packets) : tx_burst_few(txq, packets, count);
	if (variant == TX_OFFLOADS)
		return PINION_BURST(pinion_mlx5_tx_with_uar)(&txq->base, packets, count, NULL);
	return (variant == TX_PLAIN ? tx_burst_plain : tx_burst_fast_free)(txq, packets, count);
}

uint16_t
PINION_BURST(pinion_mlx5_tx)(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_dispatch(queue, packets, count, TX_PLAIN);
}

uint16_t
PINION_BURST(pinion_mlx5_tx_fast_free)(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_dispatch(queue, packets, count, TX_FAST_FREE);
}

uint16_t
PINION_BURST(pinion_mlx5_tx_offloads)(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_dispatch(queue, packets, count, TX_OFFLOADS);
}
