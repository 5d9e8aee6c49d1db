/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs of one-segment packets for queues that do not use eMPW with pointers alone. */

#include <rte_memcpy.h>

#include "pinion_tx_ring.h"

/* The processor may be unable to read an external buffer, such as one on a GPU. */
static __rte_always_inline bool
may_inline(const struct rte_mbuf *m, uint16_t limit)
{
	return m->data_len <= limit && m->data_len >= PINION_INLINE_HEADER &&
	       !RTE_MBUF_HAS_EXTBUF(m);
}

/* Tries the window of the packet before, which is mostly right. */
static __rte_always_inline const struct pinion_mr_window *
find_window(const struct pinion_txq *txq, const struct pinion_mr_window *recent, uintptr_t address,
	    uint32_t length)
{
	if (likely(address >= recent->start && address + length <= recent->end))
		return recent;
	return pinion_mr_table_find(&txq->keys->table, address, length);
}

static const struct pinion_mr_window no_window;

/* One SEND for each packet: the whole packet inline, or a pointer behind what must be. */
uint32_t
pinion_tx_post_sends(struct pinion_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	const struct pinion_mr_window *window = &no_window;
	struct rte_mbuf **kept = tx_mbufs_at(txq, txq->head);
	bool simple = true;
	uint32_t done;

	tx_expect_pool(txq, packets[0]->pool);
	for (done = 0; done < count; done++) {
		struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->wqe_head);
		struct rte_mbuf *m = packets[done];
		const char *data = rte_pktmbuf_mtod(m, const char *);
		uint32_t length = m->data_len, inlined = txq->min_inline, segments;

		if (unlikely(m->nb_segs != 1 || !tx_length_fits(txq, length)))
			break;
		if (length <= inlined || may_inline(m, txq->send_inline))
			inlined = length;
		segments = tx_segments_for(PINION_INLINE_OFFSET + inlined) + (inlined < length);
		if (unlikely(segments > tx_straight_segments(txq)))
			break;
		if (inlined < length) {
			window = find_window(txq, window, (uintptr_t)data, length);
			if (unlikely(window == NULL))
				break;
			tx_set_pointer(&wqe[segments - 1], (uintptr_t)data + inlined,
				       length - inlined, window->key);
		}
		tx_write_header(txq, wqe, MLX5_OPCODE_SEND, segments, inlined);
		if (inlined == PINION_INLINE_HEADER)
			memcpy(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET), data, PINION_INLINE_HEADER);
		else if (inlined > 0)
			rte_memcpy(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET), data, inlined);
		kept[done] = m;
		simple &= txq->fast_free || tx_is_simple(m, txq->bulk_pool);
		tx_commit(txq, segments, 1, length);
	}
	if (!simple)
		tx_mark_mixed(txq);
	return done;
}

/* One eMPW descriptor, with short packets copied in, which saves the card a read for each. */
uint32_t
pinion_tx_post_inline(struct pinion_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	const struct pinion_mr_window *window = &no_window;
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->wqe_head);
	struct rte_mbuf **kept = tx_mbufs_at(txq, txq->head);
	uint32_t room = RTE_MIN(tx_straight_segments(txq), PINION_WQE_SEGMENTS);
	uint32_t segments = PINION_HEADER_SEGMENTS, bytes = 0, done;
	bool simple = true;

	tx_expect_pool(txq, packets[0]->pool);
	for (done = 0; done < count && segments < room; done++) {
		struct mlx5_wqe_data_seg *segment = &wqe[segments];
		struct rte_mbuf *m = packets[done];
		const char *data = rte_pktmbuf_mtod(m, const char *);
		uint32_t length = m->data_len;

		if (unlikely(m->nb_segs != 1 || !tx_length_fits(txq, length)))
			break;
		if (done + 1 < count)
			rte_prefetch0(rte_pktmbuf_mtod(packets[done + 1], const void *));
		if (may_inline(m, txq->empw_inline)) {
			uint32_t needed = tx_segments_for(sizeof(segment->byte_count) + length);

			if (segments + needed > room)
				break;
			segment->byte_count = rte_cpu_to_be_32(MLX5_INLINE_SEG | length);
			rte_memcpy(RTE_PTR_ADD(segment, sizeof(segment->byte_count)), data, length);
			segments += needed;
		} else {
			window = find_window(txq, window, (uintptr_t)data, length);
			if (unlikely(window == NULL))
				break;
			tx_set_pointer(segment, (uintptr_t)data, length, window->key);
			segments++;
		}
		kept[done] = m;
		simple &= txq->fast_free || tx_is_simple(m, txq->bulk_pool);
		bytes += length;
	}
	if (done == 0)
		return 0;
	tx_write_header(txq, wqe, PINION_OPCODE_EMPW, segments, 0);
	tx_commit(txq, segments, done, bytes);
	if (!simple)
		tx_mark_mixed(txq);
	return done;
}
