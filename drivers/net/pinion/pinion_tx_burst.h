/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The body of the Tx burst. The file that includes it has defined, for its instruction set,
 * tx_post_vectors(): it may do the start of what tx_post_simple() does, several packets at a time.
 */
#ifndef PINION_TX_BURST_H
#define PINION_TX_BURST_H

#include "pinion_epoch.h"
#include "pinion_tx_ring.h"

/* Posts packets while they are in the window and can be freed in bulk. */
static __rte_always_inline void
tx_post_simple(const struct pinion_txq *txq, struct tx_run *run,
	       const struct pinion_mr_window window, bool fast_free)
{
	const uint32_t min = txq->min_length, span = txq->max_length - min;
	const struct rte_mempool *pool = txq->bulk_pool;

	for (; run->done < run->count; run->done++) {
		struct rte_mbuf *m = run->packets[run->done];
		uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
		uint32_t length = m->data_len;

		if (unlikely(m->nb_segs != 1 || length - min > span || address < window.start ||
			     address + length > window.end ||
			     !(fast_free || tx_is_simple(m, pool))))
			break;
		tx_set_pointer(&run->segments[run->done], address, length, window.key);
		run->kept[run->done] = m;
		run->bytes += length;
	}
}

/* Posts packets while they have one segment and one key. */
static __rte_always_inline void
tx_post_keyed(const struct pinion_txq *txq, struct tx_run *run)
{
	const uint32_t min = txq->min_length, span = txq->max_length - min;
	const struct pinion_mr_table *table = &txq->keys->table;

	for (; run->done < run->count; run->done++) {
		struct rte_mbuf *m = run->packets[run->done];
		uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
		uint32_t length = m->data_len;
		const struct pinion_mr_window *window;

		if (unlikely(m->nb_segs != 1 || length - min > span))
			break;
		window = pinion_mr_table_find(table, address, length);
		if (unlikely(window == NULL))
			break;
		tx_set_pointer(&run->segments[run->done], address, length, window->key);
		run->kept[run->done] = m;
		run->bytes += length;
	}
}

/* Writes one eMPW descriptor of pointers. Returns 0 if the first packet does not suit. */
static __rte_always_inline uint32_t
tx_post_empw(struct pinion_txq *txq, struct rte_mbuf **packets, uint32_t count, bool fast_free)
{
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->wqe_head);
	uint32_t room = tx_straight_segments(txq), simple;
	/* Most bursts come from one pool, so the first packet's window is tried on the rest. */
	const struct pinion_mr_window *window =
		pinion_mr_table_find(&txq->keys->table, rte_pktmbuf_mtod(packets[0], uintptr_t), 1);
	struct tx_run run = {
		.packets = packets,
		.kept = tx_mbufs_at(txq, txq->head),
		.segments = wqe + PINION_HEADER_SEGMENTS,
	};

	if (unlikely(room == 0 || window == NULL))
		return 0;
	run.count = RTE_MIN(RTE_MIN(count, PINION_EMPW_PACKETS), room - PINION_HEADER_SEGMENTS);
	tx_expect_pool(txq, packets[0]->pool);
	tx_post_vectors(txq, &run, window, fast_free);
	if (run.done < run.count)
		tx_post_simple(txq, &run, tx_copy_window(window), fast_free);
	simple = run.done;
	if (run.done < run.count)
		tx_post_keyed(txq, &run);
	if (unlikely(run.done == 0))
		return 0;

	/* For one packet the two opcodes have the same layout, and SEND costs the card less. */
	tx_write_header(txq, wqe, run.done == 1 ? MLX5_OPCODE_SEND : PINION_OPCODE_EMPW,
			PINION_HEADER_SEGMENTS + run.done, 0);
	tx_commit(txq, PINION_HEADER_SEGMENTS + run.done, run.done, run.bytes);
	if (!fast_free && simple != run.done)
		tx_mark_mixed(txq);
	return run.done;
}

static __rte_always_inline void
tx_ring_doorbell(struct pinion_txq *txq)
{
	struct mlx5_wqe_ctrl_seg *last = (void *)tx_wqe_at(txq, txq->wqe_last);
	uint64_t first_bytes;

	last->fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE;
	memcpy(&first_bytes, last, sizeof(first_bytes));
	/* The card may fetch descriptors as soon as the record names them. */
	rte_io_wmb();
	*txq->record = rte_cpu_to_be_32(txq->wqe_head & UINT16_MAX);
	/* The register is write-combining: nothing else orders it behind the record. */
	rte_wmb();
	*txq->doorbell = first_bytes;
	/* Without a flush it could sit in the core's buffer for as long as the queue is idle. */
	rte_wmb();
}

static __rte_always_inline uint32_t
tx_post(struct pinion_txq *txq, struct rte_mbuf **packets, uint32_t count, bool fast_free)
{
	uint32_t first_block = txq->wqe_head, accepted = 0;
	struct pinion_tx_mark *mark;

	count = RTE_MIN(count, txq->size - (txq->head - txq->done));
	while (accepted < count) {
		uint32_t straight = RTE_MIN(count - accepted, tx_mbufs_before_wrap(txq, txq->head));
		uint32_t posted =
			likely(txq->post_run == NULL) ?
				tx_post_empw(txq, &packets[accepted], straight, fast_free) :
				txq->post_run(txq, &packets[accepted], straight);

		if (unlikely(posted == 0)) {
			posted = pinion_tx_post_any(txq, packets[accepted]);
			if (posted == 0)
				break;
		}
		accepted += posted;
	}

	/* Dropped packets have no descriptor, and are freed with the one before them, if any. */
	if (unlikely(txq->wqe_head == txq->wqe_done)) {
		txq->done = txq->head;
		return accepted;
	}
	mark = tx_mark_at(txq, txq->wqe_last);
	mark->wqe_head = txq->wqe_head;
	mark->head = txq->head;
	mark->bounce_head = txq->bounce_head;
	if (likely(txq->wqe_head != first_block))
		tx_ring_doorbell(txq);
	return accepted;
}

static __rte_always_inline void
tx_free(struct pinion_txq *txq, uint32_t count)
{
	uint32_t first = txq->freed;

	if (unlikely(txq->mixed > 0 || count > tx_mbufs_before_wrap(txq, first))) {
		pinion_tx_free_any(txq, count);
		return;
	}
	txq->freed += count;
	tx_put(txq->bulk_pool, tx_mbufs_at(txq, first), count);
}

static __rte_always_inline uint16_t
tx_burst(struct pinion_txq *txq, struct rte_mbuf **packets, uint16_t count, bool fast_free)
{
	uint32_t accepted = 0, finished = 0;

	pinion_epoch_enter(&txq->epoch);
	if (likely(pinion_queue_is(&txq->state, PINION_QUEUE_RUNNING))) {
		if (likely(tx_poll(txq)))
			accepted = tx_post(txq, packets, count, fast_free);
		finished = txq->done - txq->freed;
	}
	pinion_epoch_leave(&txq->epoch);
	/* Last, so that the card starts early, and outside the epoch, as it may run callbacks. */
	if (finished > 0)
		tx_free(txq, finished);
	return accepted;
}

#endif /* PINION_TX_BURST_H */
