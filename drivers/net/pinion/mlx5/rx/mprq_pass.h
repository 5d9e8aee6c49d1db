/* SPDX-License-Identifier: BSD-3-Clause */

/* The second pass of a multi-packet Rx burst, which burst.c compiles for each instruction set. */
#ifndef PINION_MLX5_RX_MPRQ_PASS_H
#define PINION_MLX5_RX_MPRQ_PASS_H

#include <rte_memcpy.h>

#include "mlx5/rx/mprq.h"
#include "queue/burst/rx_ring.h"

/* Returns the length of a frame of one stride. For any other CQE it is 0, or far too long. */
static __rte_always_inline uint32_t
mprq_length(const struct rte_mbuf *m)
{
	return m->pkt_len - PINION_MPRQ_ONE_STRIDE;
}

/* Copies frames from the next strides, for as long as they are short. Returns how many. */
static __rte_always_inline size_t
mprq_copy_run(const struct pinion_mprq *mprq, struct rte_mbuf **packets, size_t count,
	      uint32_t longest, uint64_t *bytes)
{
	const uint8_t *frame = (*mprq_buffer_at(mprq, mprq->taken))->strides + mprq_offset(mprq);
	const size_t stride = RTE_BIT32(mprq->log_stride_size);
	size_t done = 0;

	do {
		struct rte_mbuf *m = packets[done];
		uint8_t *to = RTE_PTR_ADD(m->buf_addr, RTE_PKTMBUF_HEADROOM);
		uint32_t length = mprq_length(m);

		if (unlikely(length - 1 >= longest))
			break;
		rte_mov64(to, frame);
		for (size_t at = PINION_MPRQ_PIECE; unlikely(at < length);
		     at += PINION_MPRQ_PIECE) {
			rte_mov64(to + at, frame + at);
			/* Otherwise gcc turns the loop into a call of memcpy(). */
			rte_compiler_barrier();
		}
		m->pkt_len = length;
		*bytes += length;
		frame += stride;
	} while (++done < count);
	return done;
}

/* Attaches mbufs to the next strides of a buffer that is lent, for as long as the frames suit. */
static __rte_always_inline size_t
mprq_attach_run(struct pinion_mprq *mprq, struct rte_mbuf **packets, size_t count, uint64_t *bytes)
{
	struct pinion_stride_buffer *buffer = *mprq_buffer_at(mprq, mprq->taken);
	const size_t stride = RTE_BIT32(mprq->log_stride_size);
	const uint32_t least = mprq->longest_copied + 1, most = mprq->longest_attached;
	size_t offset = mprq_offset(mprq), done = 0;

	do {
		struct rte_mbuf *m = packets[done];
		uint32_t length = mprq_length(m);

		if (unlikely(length < least || length > most))
			break;
		mprq_attach(m, buffer, offset, stride);
		m->pkt_len = length;
		*bytes += length;
		offset += stride;
	} while (++done < count);
	mprq->attached += done;
	return done;
}

/* Takes usual frames of one kind, and one stride each, from the current buffer. */
static __rte_always_inline size_t
mprq_take_run(struct pinion_mprq *mprq, struct rte_mbuf **packets, size_t count, uint64_t *bytes)
{
	uint32_t longest = mprq->longest_in_pieces;

	count = RTE_MIN(count, mprq_strides_left(mprq));
	if (likely(__atomic_load_n(&mprq->buffers->may_attach, __ATOMIC_RELAXED))) {
		if (mprq_length(packets[0]) > mprq->longest_copied)
			return mprq->lent ? mprq_attach_run(mprq, packets, count, bytes) : 0;
		longest = RTE_MIN(longest, mprq->longest_copied);
	}
	return mprq_copy_run(mprq, packets, count, longest, bytes);
}

/* Gives the mbufs their frames, and frees those that get none. Returns how many are left. */
static __rte_noinline uint32_t
mprq_take_frames(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint32_t count)
{
	uint64_t bytes = 0;
	uint32_t kept = 0;

	while (kept < count) {
		size_t done = mprq_take_run(&rxq->mprq, &packets[kept], count - kept, &bytes);

		if (likely(done > 0)) {
			rxq->mprq.taken += done;
			kept += done;
		} else if (pinion_mprq_take_any(rxq, packets[kept])) {
			bytes += packets[kept++]->pkt_len;
		} else {
			rte_mbuf_raw_free(packets[kept]);
			memmove(&packets[kept], &packets[kept + 1],
				(--count - kept) * sizeof(packets[0]));
		}
		if (mprq_offset(&rxq->mprq) == 0)
			pinion_mprq_finish_wqe(rxq);
	}
	if (unlikely(rxq->mprq.keeps_crc))
		bytes -= pinion_rx_hide_crc(packets, count);
	rxq->base.counters.total[PINION_BYTES] += bytes;
	return count;
}

#endif /* PINION_MLX5_RX_MPRQ_PASS_H */
