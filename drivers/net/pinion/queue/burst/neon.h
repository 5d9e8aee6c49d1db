/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps of a burst with NEON; see simd.h. */
#ifndef PINION_QUEUE_BURST_NEON_H
#define PINION_QUEUE_BURST_NEON_H

#include <arm_neon.h>

#include "queue/burst/tx_types.h"
#include "queue/rxq.h"

/* In a table lookup, this gives a zero byte. */
#define Z 0xff

/* This sums the second halves of blocks of mbuf fields, of which only the packet length is read. */
typedef uint32x4_t rx_sum_t;

static __rte_always_inline rx_sum_t
rx_sum_zero(void)
{
	return vdupq_n_u32(0);
}

static __rte_always_inline uint32_t
rx_sum_bytes(rx_sum_t sum)
{
	return vgetq_lane_u32(sum, offsetof(struct pinion_rx_fields, pkt_len) / 4 - 4);
}

/* The source has a big-endian hash in bytes 0-3, and a length in 4-7. */
static __rte_always_inline void
rx_fill(struct rte_mbuf *m, uint8x16_t source, const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	const uint8x16_t to_fields = {Z, Z, Z, Z, 7, 6, 5, 4, 7, 6, Z, Z, 3, 2, 1, 0};
	const uint8_t *from = (const void *)fields;
	uint8_t *to = RTE_PTR_ADD(m, offsetof(struct rte_mbuf, data_off));
	uint8x16_t front = vld1q_u8(from);
	uint8x16_t back = vld1q_u8(from + sizeof(front)) | vqtbl1q_u8(source, to_fields);

	*sum += vreinterpretq_u32_u8(back);
	vst1q_u8(to, front);
	vst1q_u8(to + sizeof(front), back);
}

static __rte_always_inline void
rx_fill_adjacent(struct rte_mbuf *m, const void *hash_and_length,
		 const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	rx_fill(m, vcombine_u8(vld1_u8(hash_and_length), vdup_n_u8(0)), fields, sum);
}

/* A CQE has at least 12 more bytes behind its hash. */
static __rte_always_inline void
rx_fill_apart(struct rte_mbuf *m, const rte_be32_t *hash, const rte_be32_t *length,
	      const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	rx_fill(m, vreinterpretq_u8_u32(vld1q_lane_u32(length, vld1q_u32(hash), 1)), fields, sum);
}

static __rte_always_inline uint64x2_t
swap_64(uint64x2_t two)
{
	return vreinterpretq_u64_u8(vrev64q_u8(vreinterpretq_u8_u64(two)));
}

static __rte_always_inline void
rx_write_batch(const struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *ring, uint32_t slot)
{
	const uint64x2_t offset = vdupq_n_u64(rxq->data_offset);
	/* Length and lkey are the same in every WQE. */
	const uint64x2_t head = vld1q_dup_u64((const void *)ring);
	const uint64_t *mbufs = (const void *)&rxq->mbufs[slot];
	uint64_t *wqes = (void *)&ring[slot];

#pragma GCC unroll 16
	for (size_t i = 0; i < PINION_RX_REFILL; i += 2) {
		uint64x2_t addresses = swap_64(vld1q_u64(&mbufs[i]) + offset);

		vst1q_u64(&wqes[2 * i], vzip1q_u64(head, addresses));
		vst1q_u64(&wqes[2 * i + 2], vzip2q_u64(head, addresses));
	}
}

/* Fields of two mbufs, one in each lane. */
struct two_mbufs {
	uint64x2_t buffer;
	uint64x2_t rearm;  /* data_off, refcnt, nb_segs and port */
	uint64x2_t length; /* data_len, with other fields above it */
	uint64x2_t pool;
	uint64x2_t flags; /* the second lane has the ol_flags of both together */
};

static __rte_always_inline struct two_mbufs
load_two(struct rte_mbuf *const *m)
{
	const uint64x2_t *a = (const void *)m[0], *b = (const void *)m[1];

	return (struct two_mbufs){
		.buffer = vzip1q_u64(a[0], b[0]),
		.rearm = vzip1q_u64(a[1], b[1]),
		.length = vzip2q_u64(a[2], b[2]),
		.pool = vzip2q_u64(a[3], b[3]),
		.flags = a[1] | b[1],
	};
}

static __rte_always_inline bool
any_bit(uint64x2_t two)
{
	uint32x4_t four = vreinterpretq_u32_u64(two);

	return vgetq_lane_u64(vreinterpretq_u64_u32(vpmaxq_u32(four, four)), 0) != 0;
}

static __rte_always_inline void
tx_write_data_segs_vector(const struct pinion_txq *txq, struct tx_run *run, struct tx_shape shape)
{
	const uint64x2_t first_word = vdupq_n_u64(UINT16_MAX), skip = vdupq_n_u64(shape.skip);
	const size_t count = run->count & ~(size_t)1;
	/* A data segment must not be empty, so a packet must be longer than its inline bytes. */
	const uint32_t longer = shape.skip > 0;
	uint64x2_t start, end, lkey, pool;
	uint64x2_t bytes = {0}, outside = {0}, other_pool = {0}, excess_seen = {0}, flags = {0};
	uint16x8_t least, span;
	size_t done = 0;

	if (count == 0)
		return;
	/* These two are for the words data_len, refcnt, nb_segs and port. */
	least = (uint16x8_t)vdupq_n_u64(0x000100010000 | (txq->min_length + longer));
	span = (uint16x8_t)vdupq_n_u64(0xffff0000ffff0000 | (txq->length_span - longer));
	start = vdupq_n_u64(run->range->start);
	end = vdupq_n_u64(run->range->end);
	lkey = vdupq_n_u64((uint64_t)run->range->lkey << 32);
	pool = vdupq_n_u64((uintptr_t)txq->bulk_pool);
#pragma GCC unroll 2
	for (; done < count; done += 2) {
		struct rte_mbuf *const *packets = &run->packets[done];
		uint64_t *segment = (void *)&run->segments[done * shape.stride];
		struct two_mbufs m = load_two(packets);
		uint64x2_t address = m.buffer + (m.rearm & first_word);
		uint64x2_t length = m.length & first_word;
		uint64x2_t head = (uint64x2_t)vrev32q_u8((uint8x16_t)(length - skip)) | lkey;
		uint16x8_t excess = (uint16x8_t)vbslq_u64(first_word, m.length, m.rearm) - least;

		/* This is not zero where a length is out of range, or where nb_segs is not 1. */
		if (unlikely(any_bit((uint64x2_t)vqsubq_u16(excess, span))))
			break;
		/* Addresses have fewer than 63 bits, so a difference that is wrong is negative. */
		outside |= (address - start) | (end - address - length);
		excess_seen |= (uint64x2_t)excess;
		other_pool |= m.pool ^ pool;
		flags |= m.flags;

		address = swap_64(address + skip);
		memcpy(&run->kept[done], packets, 2 * sizeof(packets[0]));
		vst1q_u64(segment, vzip1q_u64(head, address));
		vst1q_u64(segment + 2 * shape.stride, vzip2q_u64(head, address));
		bytes += length;
	}

	run->done = done;
	run->bytes = vaddvq_u64(bytes);
	run->outside = any_bit(outside >> 63);
	if (!shape.fast_free) {
		const uint64x2_t attached = {0, RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL};

		run->mixed =
			any_bit(other_pool | (excess_seen & first_word << 16) | (flags & attached));
	}
}

#endif /* PINION_QUEUE_BURST_NEON_H */
