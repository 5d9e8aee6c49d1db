/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_memcpy.h>

#include "mlx5/tx/runs.h"
#include "mlx5/tx/wqe.h"

/* The processor may be unable to read an external buffer, such as one on a GPU. */
static __rte_always_inline bool
may_inline(const struct rte_mbuf *m, uint16_t limit)
{
	return m->data_len <= limit && m->data_len >= PINION_INLINE_HEADER &&
	       !RTE_MBUF_HAS_EXTBUF(m);
}

static const struct pinion_mr_range no_range;

/*
 * A run of SEND WQEs that stops short of the SQ's end. Its counts are kept here, where they can
 * stay in registers, and go into the queue at the end.
 */
struct sends {
	struct mlx5_wqe_data_seg *wqe;
	struct mlx5_wqe_data_seg *end;
	struct pinion_tx_wqe_info *info;
	uint32_t wqebb;
	uint32_t last_wqebbs;
	uint32_t packets;
	uint32_t bytes;
};

static __rte_always_inline struct sends
begin_sends(const struct pinion_mlx5_txq *txq)
{
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->base.wqe_head);

	return (struct sends){
		.wqe = wqe,
		.end = wqe + tx_segments_before_wrap(txq),
		.info = tx_wqe_info_at(&txq->base, txq->base.wqe_head),
		.wqebb = txq->base.wqe_head,
		.packets = txq->base.counters.total[PINION_PACKETS],
		.bytes = txq->base.counters.total[PINION_BYTES],
	};
}

static __rte_always_inline void
add_send(const struct pinion_mlx5_txq *txq, struct sends *sends, uint32_t segments,
	 uint32_t inlined, uint32_t length)
{
	uint32_t wqebbs = tx_wqebbs_for(segments);

	tx_write_wqe_header(txq, sends->wqe, sends->wqebb, MLX5_OPCODE_SEND, segments, inlined);
	sends->info->packets = sends->packets++;
	sends->info->bytes = sends->bytes;
	sends->bytes += length;
	sends->wqe += (size_t)wqebbs * PINION_WQEBB_SEGMENTS;
	sends->info += wqebbs;
	sends->wqebb += wqebbs;
	sends->last_wqebbs = wqebbs;
}

static __rte_always_inline uint32_t
end_sends(struct pinion_mlx5_txq *txq, const struct sends *sends, uint32_t count, bool mixed)
{
	uint64_t *total = txq->base.counters.total;

	if (unlikely(count == 0))
		return 0;
	total[PINION_PACKETS] += count;
	total[PINION_BYTES] += sends->bytes - (uint32_t)total[PINION_BYTES];
	txq->base.head += count;
	txq->base.wqe_head = sends->wqebb;
	txq->base.wqe_last = sends->wqebb - sends->last_wqebbs;
	if (mixed)
		tx_mark_mixed(&txq->base);
	return count;
}

static __rte_always_inline void
copy_inline(struct mlx5_wqe_data_seg *wqe, const void *data, uint32_t length)
{
	if (length == PINION_INLINE_HEADER)
		memcpy(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET), data, PINION_INLINE_HEADER);
	else if (length > 0)
		rte_memcpy(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET), data, length);
}

/*
 * Writes a SEND for each packet: all of it inline, or a data segment behind the bytes that must be.
 */
static __rte_always_inline uint32_t
post_sends(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, size_t count, bool inlines)
{
	const struct pinion_mr_range *range = &no_range;
	struct rte_mbuf **kept = tx_mbufs_at(&txq->base, txq->base.head);
	struct sends sends = begin_sends(txq);
	bool mixed = false;
	size_t done;

	tx_expect_pool(&txq->base, packets[0]->pool);
	for (done = 0; done < count; done++) {
		struct rte_mbuf *m = packets[done];
		const char *data = rte_pktmbuf_mtod(m, const char *);
		uint32_t length = m->data_len, inlined = inlines ? txq->min_inline : 0, segments;
		bool whole = inlines && (length <= inlined || may_inline(m, txq->send_inline));

		inlined = whole ? length : inlined;
		segments = tx_segments_for(PINION_INLINE_OFFSET + inlined) + !whole;
		if (unlikely(m->nb_segs != 1 || !tx_length_fits(&txq->base, length) ||
			     sends.wqe + segments > sends.end))
			break;
		if (!whole) {
			range = tx_lookup_range(&txq->base, range, (uintptr_t)data, length);
			if (unlikely(range == NULL))
				break;
			tx_set_data_seg(&sends.wqe[segments - 1], (uintptr_t)data + inlined,
					length - inlined, range->lkey);
		}
		if (inlines && done + 1 < count)
			rte_prefetch0(rte_pktmbuf_mtod(packets[done + 1], const void *));
		copy_inline(sends.wqe, data, inlined);
		add_send(txq, &sends, segments, inlined, length);
		kept[done] = m;
		if (unlikely(!tx_is_simple(m, txq->base.bulk_pool)))
			mixed = !txq->base.fast_free;
	}
	return end_sends(txq, &sends, done, mixed);
}

uint32_t
pinion_tx_post_sends(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	return post_sends(txq, packets, count, false);
}

uint32_t
pinion_tx_post_inline_sends(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	return post_sends(txq, packets, count, true);
}

/*
 * Writes a data segment for each mbuf, less the bytes to skip in the first. Returns the packet's
 * length, or 0 if an mbuf is empty or has no lkey.
 */
static __rte_always_inline uint32_t
write_chain_segs(const struct pinion_mlx5_txq *txq, const struct rte_mbuf *m, uint32_t skip,
		 struct mlx5_wqe_data_seg *segment, const struct pinion_mr_range **range)
{
	const struct mlx5_wqe_data_seg *end = segment + m->nb_segs;
	uint32_t total = 0;

	for (; segment < end; segment++, m = m->next, skip = 0) {
		uintptr_t address;
		uint32_t length;

		if (unlikely(m == NULL || m->data_len <= skip))
			return 0;
		address = rte_pktmbuf_mtod(m, uintptr_t);
		length = m->data_len;
		*range = tx_lookup_range(&txq->base, *range, address, length);
		if (unlikely(*range == NULL))
			return 0;
		tx_set_data_seg(segment, address + skip, length - skip, (*range)->lkey);
		total += length;
	}
	return total;
}

/* Writes a SEND for each chain, for as long as every mbuf has bytes and an lkey. */
static __rte_always_inline uint32_t
post_chains(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count,
	    uint32_t inlined)
{
	const uint32_t header = tx_segments_for(PINION_INLINE_OFFSET + inlined);
	const struct pinion_mr_range *range = &no_range;
	struct rte_mbuf **kept = tx_mbufs_at(&txq->base, txq->base.head);
	struct sends sends = begin_sends(txq);
	size_t done;

	for (done = 0; done < count; done++) {
		struct rte_mbuf *m = packets[done];
		uint32_t segments = header + m->nb_segs, length;

		/* Short chains are better inlined whole, which the general path does. */
		if (m->nb_segs == 1 || m->nb_segs > PINION_TX_MAX_CHAIN ||
		    m->pkt_len <= txq->send_inline || sends.wqe + segments > sends.end)
			break;
		length = write_chain_segs(txq, m, inlined, sends.wqe + header, &range);
		if (unlikely(length == 0 || !tx_length_fits(&txq->base, length)))
			break;
		copy_inline(sends.wqe, rte_pktmbuf_mtod(m, const void *), inlined);
		add_send(txq, &sends, segments, inlined, length);
		kept[done] = m;
	}
	return end_sends(txq, &sends, done, true);
}

uint32_t
pinion_tx_post_chains(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	/* A constant takes the inlining out of the loop. */
	return txq->min_inline == 0 ? post_chains(txq, packets, count, 0) :
				      post_chains(txq, packets, count, txq->min_inline);
}

/* Writes one eMPW WQE with short packets inline, which saves the card a PCIe read for each. */
uint32_t
pinion_tx_post_inline_empw(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	const struct pinion_mr_range *range = &no_range;
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->base.wqe_head);
	struct rte_mbuf **kept = tx_mbufs_at(&txq->base, txq->base.head);
	uint32_t room = RTE_MIN(tx_segments_before_wrap(txq), PINION_WQE_SEGMENTS);
	uint32_t segments = PINION_HEADER_SEGMENTS, bytes = 0, done;
	bool mixed = false;

	tx_expect_pool(&txq->base, packets[0]->pool);
	for (done = 0; done < count && segments < room; done++) {
		struct mlx5_wqe_data_seg *segment = &wqe[segments];
		struct rte_mbuf *m = packets[done];
		const char *data = rte_pktmbuf_mtod(m, const char *);
		uint32_t length = m->data_len;

		if (unlikely(m->nb_segs != 1 || !tx_length_fits(&txq->base, length)))
			break;
		__builtin_prefetch(segment + 8 * PINION_WQEBB_SEGMENTS);
		if (done + 2 < count)
			__builtin_prefetch(rte_pktmbuf_mtod(packets[done + 2], const void *));
		if (may_inline(m, txq->empw_inline)) {
			uint32_t needed = tx_segments_for(sizeof(segment->byte_count) + length);

			if (segments + needed > room)
				break;
			segment->byte_count = rte_cpu_to_be_32(MLX5_INLINE_SEG | length);
			rte_memcpy(RTE_PTR_ADD(segment, sizeof(segment->byte_count)), data, length);
			segments += needed;
		} else {
			range = tx_lookup_range(&txq->base, range, (uintptr_t)data, length);
			if (unlikely(range == NULL))
				break;
			tx_set_data_seg(segment, (uintptr_t)data, length, range->lkey);
			segments++;
		}
		kept[done] = m;
		if (unlikely(!tx_is_simple(m, txq->base.bulk_pool)))
			mixed = !txq->base.fast_free;
		bytes += length;
	}
	if (done == 0)
		return 0;
	tx_write_wqe_header(txq, wqe, txq->base.wqe_head, PINION_OPCODE_EMPW, segments, 0);
	tx_commit(&txq->base, tx_wqebbs_for(segments), done, bytes);
	if (mixed)
		tx_mark_mixed(&txq->base);
	return done;
}
