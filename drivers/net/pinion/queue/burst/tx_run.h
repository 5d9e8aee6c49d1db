/* SPDX-License-Identifier: BSD-3-Clause */

/* Writes the data segments for a run of ordinary packets. mlx4 and mlx5 have the same format. */
#ifndef PINION_QUEUE_BURST_TX_RUN_H
#define PINION_QUEUE_BURST_TX_RUN_H

#include "queue/burst/simd.h"
#include "queue/tx_free.h"

/* Writes a data segment for each packet, for as long as they have one mbuf and a good length. */
static __rte_always_inline void
tx_write_data_segs(const struct pinion_txq *txq, struct tx_run *run, struct tx_shape shape)
{
	const struct pinion_mr_range *range = run->range;

	for (; run->done < run->count; run->done++) {
		struct rte_mbuf *m = run->packets[run->done];
		uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
		uint32_t length = m->data_len;

		if (unlikely(m->nb_segs != 1 || !tx_length_fits(txq, length) ||
			     (shape.skip > 0 && length <= shape.skip)))
			break;
		if (unlikely(address < range->start || address + length > range->end))
			run->outside = true;
		if (unlikely(!shape.fast_free && !tx_is_simple(m, txq->bulk_pool)))
			run->mixed = true;
		tx_set_data_seg(&run->segments[run->done * shape.stride], address + shape.skip,
				length - shape.skip, range->lkey);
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
		struct mlx5_wqe_data_seg *segments, size_t count, size_t stride,
		enum pinion_mr_reach reach)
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
		pinion_mr_table_prefetch(table, cell_bits,
					 rte_be_to_cpu_64(segments[i * stride].addr));
	for (; segment < segments + count * stride; segment += stride) {
		uintptr_t start = rte_be_to_cpu_64(segment->addr);
		uintptr_t end = start + rte_be_to_cpu_32(segment->byte_count);
		const struct pinion_mr_range *range =
			pinion_mr_table_search(table, cell_bits, start, end);

		if (unlikely(range == NULL)) {
			range = pinion_mr_table_find(table, start, end - start, reach);
			if (range == NULL)
				break;
		}
		segment->lkey = range->lkey;
	}
	return (segment - segments) / stride;
}

/*
 * Writes data segments for up to `count` packets, which must fit the mbuf ring before it wraps, and
 * keeps their mbufs. The caller adds the rest of the WQEs, and commits `done` packets.
 */
static __rte_always_inline struct tx_run
tx_write_run(struct pinion_txq *txq, struct rte_mbuf **packets, size_t count,
	     struct mlx5_wqe_data_seg *segments, struct tx_shape shape)
{
	struct tx_run run = {
		.packets = packets,
		.kept = tx_mbufs_at(txq, txq->head),
		.segments = segments,
		/* Most bursts come from one pool, so the first packet's range may hold them all. */
		.range = pinion_mr_table_find(
			txq->mr_table, rte_pktmbuf_mtod(packets[0], uintptr_t), 1, shape.reach),
		.count = count,
	};

	if (unlikely(run.range == NULL))
		return run;
	tx_expect_pool(txq, packets[0]->pool);
	/* The vectors read refcnt itself. */
	if (PINION_REFCNT_IS_PLAIN)
		tx_write_data_segs_vector(txq, &run, shape);
	tx_write_data_segs(txq, &run, shape);
	if (unlikely(run.outside)) {
		size_t with_lkey = tx_lookup_lkeys(txq->mr_table, run.range, run.segments, run.done,
						   shape.stride, shape.reach);

		while (unlikely(run.done > with_lkey))
			run.bytes -= packets[--run.done]->data_len;
	}
	txq->head += run.done;
	if (unlikely(run.mixed))
		tx_mark_unusual(txq);
	return run;
}

/* The rings were last touched a lap ago, and the doorbell waits for the stores to them. */
static __rte_always_inline void
tx_prefetch_rings(const struct pinion_txq *txq, const void *wqe)
{
	const char *kept = (const char *)tx_mbufs_at(txq, txq->head);

	for (size_t line = 0; line < 4; line++) {
		__builtin_prefetch((const char *)wqe + line * RTE_CACHE_LINE_MIN_SIZE);
		__builtin_prefetch(kept + line * RTE_CACHE_LINE_MIN_SIZE);
	}
}

#endif /* PINION_QUEUE_BURST_TX_RUN_H */
