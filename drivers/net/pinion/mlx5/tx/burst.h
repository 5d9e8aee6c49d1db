/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The body of the Tx burst: it takes the CQEs that have come, writes WQEs, rings the doorbell, and
 * frees what has been sent. Start reading at tx_burst(), at the end.
 *
 * The file that includes it has defined tx_write_data_segs_vector() for its instruction set. That
 * may do the start of what tx_write_data_segs() does, several packets at a time.
 */
#ifndef PINION_MLX5_TX_BURST_H
#define PINION_MLX5_TX_BURST_H

#include "mlx5/tx/runs.h"
#include "mlx5/tx/send.h"
#include "mlx5/tx/wqe.h"
#include "mr/epoch.h"

/* Writes a data segment for each packet, for as long as they have one mbuf and a good length. */
static __rte_always_inline void
tx_write_data_segs(const struct pinion_mlx5_txq *txq, struct tx_run *run, bool fast_free)
{
	const struct pinion_mr_range *range = run->range;

	for (; run->done < run->count; run->done++) {
		struct rte_mbuf *m = run->packets[run->done];
		uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
		uint32_t length = m->data_len;

		if (unlikely(m->nb_segs != 1 || !tx_length_fits(&txq->base, length)))
			break;
		if (unlikely(address < range->start || address + length > range->end))
			run->outside = true;
		if (unlikely(!fast_free && !tx_is_simple(m, txq->base.bulk_pool)))
			run->mixed = true;
		tx_set_data_seg(&run->segments[run->done], address, length, range->lkey);
		run->kept[run->done] = m;
		run->bytes += length;
	}
}

/*
 * Looks up the lkey of each data segment. Returns how many have one, before the first that has
 * none.
 */
static __rte_noinline size_t
tx_lookup_lkeys(const struct pinion_mr_table *table, const struct pinion_mr_range *like,
		struct mlx5_wqe_data_seg *segments, size_t count)
{
	/*
	 * The ranges of a burst tend to be of one size, so the search starts with that size of
	 * cell.
	 */
	unsigned int cell_bits = pinion_mr_cell_bits(like);
	struct mlx5_wqe_data_seg *segment = segments;

	/*
	 * Small ranges come in numbers that do not fit the processor's cache, which stalls the
	 * search.
	 */
	for (size_t i = 0; cell_bits != PINION_MR_CELL_LARGE && i < count; i++)
		pinion_mr_table_prefetch(table, cell_bits, rte_be_to_cpu_64(segments[i].addr));
	for (; segment < segments + count; segment++) {
		uintptr_t start = rte_be_to_cpu_64(segment->addr);
		uintptr_t end = start + rte_be_to_cpu_32(segment->byte_count);
		const struct pinion_mr_range *range =
			pinion_mr_table_search(table, cell_bits, start, end);

		if (unlikely(range == NULL)) {
			range = pinion_mr_table_lookup(table, start, end - start);
			if (range == NULL)
				break;
		}
		segment->lkey = range->lkey;
	}
	return segment - segments;
}

/* Writes one eMPW WQE, without inlining. Returns 0 if the first packet does not suit. */
static __rte_always_inline uint32_t
tx_post_empw(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count, bool fast_free)
{
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->base.wqe_head);
	uint32_t room = tx_segments_before_wrap(txq);
	struct tx_run run = {
		.packets = packets,
		.kept = tx_mbufs_at(&txq->base, txq->base.head),
		.segments = wqe + PINION_HEADER_SEGMENTS,
		/*
		 * Most bursts come from one pool, so the first packet's range is likely to hold
		 * them all.
		 */
		.range = pinion_mr_table_lookup(txq->base.mr_table,
						rte_pktmbuf_mtod(packets[0], uintptr_t), 1),
	};

	if (unlikely(room == 0 || run.range == NULL))
		return 0;
	run.count = RTE_MIN(RTE_MIN(count, PINION_EMPW_PACKETS), room - PINION_HEADER_SEGMENTS);
	tx_expect_pool(&txq->base, packets[0]->pool);
	tx_write_data_segs_vector(txq, &run, fast_free);
	tx_write_data_segs(txq, &run, fast_free);
	if (unlikely(run.outside)) {
		size_t with_lkey =
			tx_lookup_lkeys(txq->base.mr_table, run.range, run.segments, run.done);

		while (unlikely(run.done > with_lkey))
			run.bytes -= packets[--run.done]->data_len;
	}
	if (unlikely(run.done == 0))
		return 0;

	/* For one packet the two opcodes have the same layout, and SEND costs the card less. */
	tx_write_wqe_header(txq, wqe, txq->base.wqe_head,
			    run.done == 1 ? MLX5_OPCODE_SEND : PINION_OPCODE_EMPW,
			    PINION_HEADER_SEGMENTS + run.done, 0);
	tx_commit(&txq->base, tx_wqebbs_for(PINION_HEADER_SEGMENTS + run.done), run.done,
		  run.bytes);
	if (unlikely(run.mixed))
		tx_mark_mixed(&txq->base);
	return run.done;
}

/*
 * Writes a SEND WQE for a lone packet, without the set-up of a run. Returns 0 if it does not suit.
 */
static __rte_always_inline uint32_t
tx_post_single(struct pinion_mlx5_txq *txq, struct rte_mbuf *m, bool fast_free)
{
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->base.wqe_head);
	uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
	uint32_t length = m->data_len;
	const struct pinion_mr_range *range;

	if (unlikely(tx_sq_room(&txq->base) == 0 || m->nb_segs != 1 ||
		     !tx_length_fits(&txq->base, length)))
		return 0;
	range = pinion_mr_table_lookup(txq->base.mr_table, address, length);
	if (unlikely(range == NULL))
		return 0;
	tx_expect_pool(&txq->base, m->pool);
	tx_write_wqe_header(txq, wqe, txq->base.wqe_head, MLX5_OPCODE_SEND,
			    PINION_HEADER_SEGMENTS + 1, 0);
	tx_set_data_seg(&wqe[PINION_HEADER_SEGMENTS], address, length, range->lkey);
	*tx_mbufs_at(&txq->base, txq->base.head) = m;
	tx_commit(&txq->base, 1, 1, length);
	if (unlikely(!fast_free && !tx_is_simple(m, m->pool)))
		tx_mark_mixed(&txq->base);
	return 1;
}

/* Posts as many packets as one way of posting takes. Returns 0 only if the first has to wait. */
static __rte_always_inline uint32_t
tx_post_run(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count, bool fast_free)
{
	uint32_t posted;

	if (unlikely(packets[0]->nb_segs != 1))
		posted = pinion_tx_post_chains(txq, packets, count);
	else if (likely(txq->style == PINION_TX_EMPW))
		posted = tx_post_empw(txq, packets, count, fast_free);
	else if (txq->style == PINION_TX_EMPW_INLINE)
		posted = pinion_tx_post_inline_empw(txq, packets, count);
	else if (txq->style == PINION_TX_SEND_INLINE)
		posted = pinion_tx_post_inline_sends(txq, packets, count);
	else
		posted = pinion_tx_post_sends(txq, packets, count);
	return likely(posted > 0) ? posted : pinion_tx_post_any(txq, packets[0]);
}

static __rte_always_inline void
tx_ring_doorbell(struct pinion_mlx5_txq *txq, volatile uint64_t *uar)
{
	struct mlx5_wqe_ctrl_seg *last = (void *)tx_wqe_at(txq, txq->base.wqe_last);
	uint64_t first_bytes;

	last->fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE;
	memcpy(&first_bytes, last, sizeof(first_bytes));
	/* The card may fetch WQEs as soon as the doorbell record names them. */
	rte_io_wmb();
	*txq->db_record = rte_cpu_to_be_32(txq->base.wqe_head & UINT16_MAX);
	/* The UAR is write-combining, so nothing else orders the doorbell behind its record. */
	rte_wmb();
	*uar = first_bytes;
	/*
	 * Without a flush, the doorbell could sit in the core's buffer for as long as the queue is
	 * idle.
	 */
	rte_wmb();
}

static __rte_always_inline uint32_t
tx_post(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count, bool fast_free)
{
	uint32_t accepted = 0;

	if (count == 1 && txq->style < PINION_TX_EMPW_INLINE)
		accepted = tx_post_single(txq, packets[0], fast_free);
	while (accepted < count) {
		uint32_t straight =
			RTE_MIN(count - accepted, tx_mbufs_before_wrap(&txq->base, txq->base.head));
		uint32_t posted = tx_post_run(txq, &packets[accepted], straight, fast_free);

		if (unlikely(posted == 0))
			break;
		accepted += posted;
	}
	return accepted;
}

static __rte_always_inline uint64_t
tx_checksums_for(uint64_t requests)
{
	union {
		struct mlx5_wqe_eth_seg ethernet;
		uint64_t start;
	} segment = {.start = 0};

	segment.ethernet.cs_flags =
		(requests & (RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_SEG) ?
			 MLX5_ETH_WQE_L3_CSUM :
			 0) |
		(requests & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG) ? MLX5_ETH_WQE_L4_CSUM :
									      0);
	return segment.start;
}

/* The packets of a WQE share its checksum flags, so they go in runs that ask for the same. */
static __rte_always_inline uint32_t
tx_post_with_offloads(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	const uint64_t mask = txq->base.offload_flags;
	size_t accepted = 0, end = 0;

	while (accepted == end && end < count) {
		uint64_t requests = packets[end++]->ol_flags & mask;

		txq->checksums = tx_checksums_for(requests);
		if (requests & (RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_VLAN)) {
			accepted += pinion_tx_post_any(txq, packets[accepted]);
			continue;
		}
		while (end < count && (packets[end]->ol_flags & mask) == requests)
			end++;
		accepted += tx_post(txq, &packets[accepted], end - accepted, false);
	}
	return accepted;
}

static __rte_always_inline void
tx_prefetch_rings(const struct pinion_mlx5_txq *txq)
{
	const char *wqe = (const char *)tx_wqe_at(txq, txq->base.wqe_head);
	const char *kept = (const char *)tx_mbufs_at(&txq->base, txq->base.head);

	__builtin_prefetch(tx_wqe_info_at(&txq->base, txq->base.wqe_last));
	__builtin_prefetch(tx_wqe_info_at(&txq->base, txq->base.wqe_head));
	for (size_t line = 0; line < 4; line++) {
		__builtin_prefetch(wqe + line * RTE_CACHE_LINE_SIZE);
		__builtin_prefetch(kept + line * RTE_CACHE_LINE_SIZE);
	}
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
	uint32_t accepted = 0, finished = 0;

	pinion_epoch_enter(&txq->base.epoch);
	if (likely(pinion_queue_is(&txq->base.state, PINION_QUEUE_RUNNING) && !txq->base.freeing)) {
		/*
		 * The rings were last touched a lap ago, and the doorbell waits for the stores to
		 * them.
		 */
		if (count > 1)
			tx_prefetch_rings(txq);
		if (likely(tx_poll_cq(txq))) {
			uint32_t room = RTE_MIN((uint32_t)count,
						txq->base.size - (txq->base.head - txq->base.done));
			uint32_t first_wqebb = txq->base.wqe_head;

			accepted = variant == TX_OFFLOADS ?
					   tx_post_with_offloads(txq, packets, room) :
					   tx_post(txq, packets, room, variant == TX_FAST_FREE);
			tx_end_burst(&txq->base);
			if (likely(txq->base.wqe_head != first_wqebb))
				tx_ring_doorbell(txq, uar != NULL ? uar : txq->uar);
		}
		finished = txq->base.done - txq->base.freed;
	}
	pinion_epoch_leave(&txq->base.epoch);
	/*
	 * Freeing comes last, so that the card starts early, and outside the epoch, as it may run
	 * callbacks.
	 */
	if (finished > 0)
		tx_free(&txq->base, finished);
	return accepted;
}

#endif /* PINION_MLX5_TX_BURST_H */
