/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ways to write WQEs for a run of packets, which burst.c compiles for each instruction set.
 * Each takes packets for as long as they suit it, up to the SQ's end, and returns how many. The
 * mbuf ring has room for `count` of them before it wraps.
 */
#ifndef PINION_MLX5_TX_RUNS_H
#define PINION_MLX5_TX_RUNS_H

#include <rte_memcpy.h>

#include "mlx5/tx/wqe.h"
#include "queue/burst/tx_run.h"

static const struct pinion_mr_range no_range;

static __rte_always_inline enum pinion_mr_reach
reach_for(uint32_t inlined)
{
	return inlined == 0 ? PINION_MR_UNREADABLE : PINION_MR_READABLE;
}

/* Writes one eMPW WQE, with a data segment for each packet. */
static __rte_always_inline uint32_t
tx_post_empw(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count, bool fast_free,
	     enum pinion_mr_reach reach)
{
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->base.wqe_head);
	uint32_t room = tx_segments_before_wrap(txq), wqebbs;
	struct tx_run run;

	if (unlikely(room == 0))
		return 0;
	count = RTE_MIN(RTE_MIN(count, PINION_EMPW_PACKETS), room - PINION_HEADER_SEGMENTS);
	run = tx_write_run(&txq->base, packets, count, wqe + PINION_HEADER_SEGMENTS,
			   (struct tx_shape){1, 0, fast_free, reach});
	if (unlikely(run.done == 0))
		return 0;
	/* For one packet the two opcodes have the same layout, and SEND costs the card less. */
	tx_write_wqe_header(txq, wqe, txq->base.wqe_head,
			    run.done == 1 ? MLX5_OPCODE_SEND : PINION_OPCODE_EMPW,
			    PINION_HEADER_SEGMENTS + run.done, 0);
	wqebbs = tx_wqebbs_for(PINION_HEADER_SEGMENTS + run.done);
	tx_commit(&txq->base, wqebbs, wqebbs, run.done, run.bytes);
	return run.done;
}

/* Writes a SEND of one WQEBB for each packet: so many bytes inline, and a data segment. */
static __rte_always_inline uint32_t
post_plain_sends(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count,
		 uint32_t inlined)
{
	const uint32_t segments = tx_segments_for(PINION_INLINE_OFFSET + inlined) + 1;
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, txq->base.wqe_head);
	uint8_t header[PINION_HEADER_SEGMENTS * PINION_SEGMENT] = {0};
	struct tx_run run;
	uint32_t first_word;

	count = RTE_MIN(count, tx_segments_before_wrap(txq) / PINION_WQEBB_SEGMENTS);
	run = tx_write_run(
		&txq->base, packets, count, wqe + segments - 1,
		(struct tx_shape){PINION_WQEBB_SEGMENTS, inlined, false, reach_for(inlined)});
	if (unlikely(run.done == 0))
		return 0;
	/* The WQEs differ only in their index, which cannot wrap before the SQ does. */
	tx_write_wqe_header(txq, header, 0, MLX5_OPCODE_SEND, segments, inlined);
	first_word = (uint16_t)txq->base.wqe_head << 8 | MLX5_OPCODE_SEND;
#pragma GCC unroll 4
	for (size_t i = 0; i < run.done; i++, wqe += PINION_WQEBB_SEGMENTS, first_word += 1 << 8) {
		rte_mov32((uint8_t *)wqe, header);
		*(rte_be32_t *)wqe = htobe32(first_word);
		memcpy(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET),
		       rte_pktmbuf_mtod(packets[i], const void *), inlined);
	}
	tx_commit(&txq->base, run.done, 1, run.done, run.bytes);
	return run.done;
}

static __rte_noinline uint32_t
tx_post_sends(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	return txq->style == PINION_TX_SEND ?
		       post_plain_sends(txq, packets, count, 0) :
		       post_plain_sends(txq, packets, count, PINION_INLINE_HEADER);
}

/* The processor may be unable to read an external buffer, such as one on a GPU. */
static __rte_always_inline bool
may_inline(const struct rte_mbuf *m, uint16_t least, uint16_t most)
{
	return m->data_len >= least && m->data_len <= most && !RTE_MBUF_HAS_EXTBUF(m);
}

/* Copies at least 32 bytes. The last piece overlaps, so nothing is touched beyond either end. */
static __rte_always_inline void
copy_packet(uint8_t *to, const uint8_t *from, size_t length)
{
	rte_mov32(to, from);
	for (size_t done = 32; unlikely(done + 32 < length); done += 32) {
		rte_mov32(to + done, from + done);
		/* Otherwise gcc turns the loop into a call of memcpy(). */
		rte_compiler_barrier();
	}
	rte_mov32(to + length - 32, from + length - 32);
}

/*
 * Writes eMPW WQEs with short packets inline, which saves the card a PCIe read for each. Their
 * mbufs go in front of the ring, as in tx_free_soon(), and are freed while they are in the cache.
 */
static __rte_noinline uint32_t
tx_post_inline_empw(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	struct pinion_txq *base = &txq->base;
	const struct rte_mempool *pool = packets[0]->pool;
	const struct pinion_mr_range *range = &no_range;
	const uint32_t span =
		RTE_MIN((uint32_t)txq->empw_inline, base->min_length + base->length_span) -
		PINION_EMPW_MIN_INLINE;
	struct rte_mbuf **const ring = base->mbufs, **next = packets,
				**const last = packets + count;
	const uint32_t mask = base->mbuf_mask;
	uint32_t freed = base->freed;
	bool mixed = false;

	tx_expect_pool(base, packets[0]->pool);
	while (next < last) {
		struct mlx5_wqe_data_seg *const wqe = tx_wqe_at(txq, base->wqe_head);
		struct mlx5_wqe_data_seg *const end =
			wqe + RTE_MIN(tx_segments_before_wrap(txq), PINION_WQE_SEGMENTS);
		struct mlx5_wqe_data_seg *segment = wqe + PINION_HEADER_SEGMENTS, *after;
		struct rte_mbuf **const first = next;
		uint32_t bytes = 0, wqebbs;

		do {
			struct rte_mbuf *m = *next;
			const uint8_t *data = rte_pktmbuf_mtod(m, const uint8_t *);
			size_t length = m->data_len;

			if (unlikely(!tx_is_whole_and_simple(m, pool) ||
				     length - PINION_EMPW_MIN_INLINE > span)) {
				if (m->nb_segs != 1 || !tx_length_fits(base, length) ||
				    segment >= end)
					break;
				mixed |= !base->fast_free && !tx_is_simple(m, pool);
				if (!may_inline(m, PINION_EMPW_MIN_INLINE, txq->empw_inline)) {
					const struct pinion_mr_range *found =
						tx_lookup_range(base, range, (uintptr_t)data,
								length, PINION_MR_TILED);

					if (unlikely(found == NULL))
						break;
					range = found;
					tx_set_data_seg(segment++, (uintptr_t)data, length,
							range->lkey);
					ring[base->head++ & mask] = m;
					bytes += length;
					continue;
				}
			}
			after = RTE_PTR_ADD(segment, RTE_ALIGN_CEIL(sizeof(rte_be32_t) + length,
								    PINION_SEGMENT));
			if (after > end)
				break;
			__builtin_prefetch(segment + 8 * PINION_WQEBB_SEGMENTS, 1);
			segment->byte_count = htobe32(MLX5_INLINE_SEG | length);
			copy_packet(RTE_PTR_ADD(segment, sizeof(rte_be32_t)), data, length);
			ring[--freed & mask] = m;
			bytes += length;
			segment = after;
		} while (++next < last);
		if (next == first)
			break;
		tx_write_wqe_header(txq, wqe, base->wqe_head, PINION_OPCODE_EMPW, segment - wqe, 0);
		wqebbs = tx_wqebbs_for(segment - wqe);
		tx_commit(base, wqebbs, wqebbs, next - first, bytes);
	}
	if (base->mixed > 0)
		base->mixed += base->freed - freed;
	rte_compiler_barrier();
	base->freed = freed;
	if (unlikely(mixed))
		tx_mark_unusual(base);
	return next - packets;
}

/* Writes a SEND for each packet: all of it inline, or a data segment behind the bytes that must be.
 */
static __rte_noinline uint32_t
tx_post_inline_sends(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	struct pinion_txq *base = &txq->base;
	const struct pinion_mr_range *range = &no_range;
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, base->wqe_head);
	const struct mlx5_wqe_data_seg *end = wqe + tx_segments_before_wrap(txq);
	uint32_t wqebb = base->wqe_head, wqebbs = 0, freed = base->freed, bytes = 0, done;
	bool mixed = false;

	tx_expect_pool(base, packets[0]->pool);
	for (done = 0; done < count; done++) {
		struct rte_mbuf *m = packets[done];
		const uint8_t *data = rte_pktmbuf_mtod(m, const uint8_t *);
		uint32_t length = m->data_len;
		bool whole = length <= txq->min_inline ||
			     may_inline(m, PINION_INLINE_HEADER, txq->send_inline);
		uint32_t inlined = whole ? length : txq->min_inline;
		uint32_t segments = tx_segments_for(PINION_INLINE_OFFSET + inlined) + !whole;

		if (unlikely(m->nb_segs != 1 || !tx_length_fits(base, length) ||
			     wqe + segments > end))
			break;
		/* Only its range tells whether the processor can read an external buffer. */
		if (!whole || unlikely(RTE_MBUF_HAS_EXTBUF(m))) {
			range = tx_lookup_range(base, range, (uintptr_t)data, length,
						reach_for(txq->min_inline));
			if (unlikely(range == NULL))
				break;
		}
		if (whole) {
			*tx_mbufs_at(base, --freed) = m;
		} else {
			tx_set_data_seg(&wqe[segments - 1], (uintptr_t)data + inlined,
					length - inlined, range->lkey);
			*tx_mbufs_at(base, base->head++) = m;
		}
		if (inlined >= PINION_EMPW_MIN_INLINE)
			copy_packet(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET), data, inlined);
		else if (inlined > 0)
			rte_memcpy(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET), data, inlined);
		tx_write_wqe_header(txq, wqe, wqebb, MLX5_OPCODE_SEND, segments, inlined);
		if (unlikely(!tx_is_simple(m, base->bulk_pool)))
			mixed = !base->fast_free;
		wqebbs = tx_wqebbs_for(segments);
		wqe += (size_t)wqebbs * PINION_WQEBB_SEGMENTS;
		wqebb += wqebbs;
		bytes += length;
	}
	if (unlikely(done == 0))
		return 0;
	tx_commit(base, wqebb - base->wqe_head, wqebbs, done, bytes);
	if (base->mixed > 0)
		base->mixed += base->freed - freed;
	rte_compiler_barrier();
	base->freed = freed;
	if (unlikely(mixed))
		tx_mark_unusual(base);
	return done;
}

/* This is out of line, to leave the loop over a chain its registers. */
static __rte_noinline __rte_cold const struct pinion_mr_range *
look_up_tiled(const struct pinion_txq *txq, uintptr_t address, size_t length)
{
	return pinion_mr_table_find(txq->mr_table, address, length, PINION_MR_TILED);
}

static __rte_always_inline const struct pinion_mr_range *
look_up_part(const struct pinion_txq *txq, uintptr_t address, size_t length,
	     enum pinion_mr_reach reach)
{
	return reach == PINION_MR_TILED ?
		       look_up_tiled(txq, address, length) :
		       pinion_mr_table_find(txq->mr_table, address, length, reach);
}

/* Writes a SEND for each chain, for as long as every mbuf has bytes and an lkey. */
static __rte_always_inline uint32_t
post_chains(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count,
	    uint32_t inlined, enum pinion_mr_reach reach)
{
	struct pinion_txq *base = &txq->base;
	const uint32_t header = tx_segments_for(PINION_INLINE_OFFSET + inlined);
	const struct pinion_mr_range *range = &no_range;
	struct mlx5_wqe_data_seg *wqe = tx_wqe_at(txq, base->wqe_head);
	const struct mlx5_wqe_data_seg *end = wqe + tx_segments_before_wrap(txq);
	uint32_t wqebb = base->wqe_head, last = wqebb, bytes = 0;
	struct rte_mbuf **next = packets, **const stop = packets + count;
	uint64_t flags = 0;

	tx_expect_pool(base, packets[0]->pool);
	do {
		const struct rte_mbuf *m = *next;
		size_t segments = header + m->nb_segs, skip = inlined, length = 0;
		struct mlx5_wqe_data_seg *segment = wqe + header, *const after = wqe + segments;

		/* Short chains are better inlined whole, which the general path does. */
		if (segments - header - 2 > PINION_TX_MAX_CHAIN - 2 ||
		    m->pkt_len <= txq->send_inline || after > end)
			break;
		do {
			uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
			size_t part = m->data_len;

			if (unlikely(part <= skip))
				goto done;
			if (unlikely(address < range->start || address + part > range->end) &&
			    (range = look_up_part(base, address, part, reach)) == NULL)
				goto done;
			tx_set_data_seg(segment++, address + skip, part - skip, range->lkey);
			flags |= m->ol_flags;
			length += part;
			skip = 0;
		} while (segment < after && likely((m = m->next) != NULL));
		if (unlikely(m == NULL || !tx_length_fits(base, length)))
			break;
		if (inlined > 0)
			rte_memcpy(RTE_PTR_ADD(wqe, PINION_INLINE_OFFSET),
				   rte_pktmbuf_mtod(*next, const void *), inlined);
		tx_write_wqe_header(txq, wqe, wqebb, MLX5_OPCODE_SEND, segments, inlined);
		last = wqebb;
		wqebb += tx_wqebbs_for(segments);
		wqe += RTE_ALIGN_CEIL(segments, PINION_WQEBB_SEGMENTS);
		bytes += length;
	} while (++next < stop);
done:
	count = next - packets;
	if (unlikely(count == 0))
		return 0;
	memcpy(tx_mbufs_at(base, base->head), packets, count * sizeof(packets[0]));
	tx_commit(base, wqebb - base->wqe_head, wqebb - last, count, bytes);
	base->head += count;
	tx_mark_mixed(base);
	if ((flags & (RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL)) ||
	    rte_mbuf_refcnt_read(packets[0]) != 1)
		tx_hurry(base);
	return count;
}

static __rte_noinline uint32_t
tx_post_chains(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	/* A constant takes the inlining out of the loop. */
	return txq->min_inline == 0 ?
		       post_chains(txq, packets, count, 0, PINION_MR_TILED) :
		       post_chains(txq, packets, count, txq->min_inline, PINION_MR_TILED);
}

/* The loops for chains and for inlining find only tiled ranges. This takes over where they stop. */
static __rte_noinline uint32_t
tx_post_untiled(struct pinion_mlx5_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	if (packets[0]->nb_segs != 1)
		return post_chains(txq, packets, count, txq->min_inline,
				   reach_for(txq->min_inline));
	if (txq->style != PINION_TX_EMPW_INLINE)
		return 0;
	return tx_post_empw(txq, packets, count, false, PINION_MR_UNREADABLE);
}

#endif /* PINION_MLX5_TX_RUNS_H */
