/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps of a burst with AVX2; see simd.h. */
#ifndef PINION_QUEUE_BURST_AVX2_H
#define PINION_QUEUE_BURST_AVX2_H

#include <immintrin.h>

#include "queue/burst/tx_types.h"
#include "queue/rxq.h"

/* Does the same to both halves of a vector. */
#define PINION_SHUFFLE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)
#define PINION_SWAP_64 7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8
/* In a shuffle, this gives a zero byte. */
#define Z (-1)

/* This sums whole blocks of mbuf fields, of which only the packet length is read. */
typedef __m256i rx_sum_t;

static __rte_always_inline rx_sum_t
rx_sum_zero(void)
{
	return _mm256_setzero_si256();
}

static __rte_always_inline uint32_t
rx_sum_bytes(rx_sum_t sum)
{
	return _mm256_extract_epi32(sum, offsetof(struct pinion_rx_fields, pkt_len) / 4);
}

/* The upper half of the source has a big-endian hash in bytes 0-3, and a length in 12-15. */
static __rte_always_inline void
rx_fill(struct rte_mbuf *m, __m256i source, const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	const __m256i to_fields =
		_mm256_setr_m128i(_mm_set1_epi8(Z), _mm_setr_epi8(Z, Z, Z, Z, 15, 14, 13, 12, 15,
								  14, Z, Z, 3, 2, 1, 0));
	__m256i varying = _mm256_shuffle_epi8(source, to_fields);

	*sum = _mm256_add_epi32(*sum, varying);
	_mm256_storeu_si256(RTE_PTR_ADD(m, offsetof(struct rte_mbuf, data_off)),
			    _mm256_or_si256(varying, _mm256_loadu_si256((const void *)fields)));
}

static __rte_always_inline void
rx_fill_adjacent(struct rte_mbuf *m, const void *hash_and_length,
		 const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	long long both;

	memcpy(&both, hash_and_length, sizeof(both));
	rx_fill(m, _mm256_set1_epi64x(both), fields, sum);
}

static __rte_always_inline void
rx_fill_apart(struct rte_mbuf *m, const rte_be32_t *hash, const rte_be32_t *length,
	      const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	rx_fill(m,
		_mm256_blend_epi32(_mm256_set1_epi32((int)*length), _mm256_set1_epi32((int)*hash),
				   1 << 4),
		fields, sum);
}

static __rte_always_inline void
rx_write_batch(const struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *ring, uint32_t slot)
{
	const __m256i swap = PINION_SHUFFLE(PINION_SWAP_64);
	const __m256i offset = _mm256_set1_epi64x(rxq->data_offset);
	/* Length and lkey are the same in every WQE. */
	const __m256i head = _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)ring));
	const __m256i *mbufs = (const void *)&rxq->mbufs[slot];
	__m256i *wqes = (void *)&ring[slot];

#pragma GCC unroll 8
	for (size_t i = 0; i < PINION_RX_REFILL / 4; i++) {
		/* Unpacking works within each half, so the order must be 0, 2, 1, 3. */
		__m256i four = _mm256_permute4x64_epi64(_mm256_loadu_si256(&mbufs[i]), 0xd8);
		__m256i addresses = _mm256_shuffle_epi8(_mm256_add_epi64(four, offset), swap);

		_mm256_storeu_si256(&wqes[2 * i], _mm256_unpacklo_epi64(head, addresses));
		_mm256_storeu_si256(&wqes[2 * i + 1], _mm256_unpackhi_epi64(head, addresses));
	}
}

/* Fields of four mbufs in 64-bit lanes, in the order 0, 2, 1, 3 that unpacking undoes. */
struct four_mbufs {
	__m256i buffer;
	__m256i rearm;	/* data_off, refcnt, nb_segs and port */
	__m256i length; /* data_len, with other fields above it */
	__m256i pool;
	__m256i flags; /* the last lane has the ol_flags of all four together */
};

static __rte_always_inline __m256i
load_half(const struct rte_mbuf *m, size_t half)
{
	return _mm256_loadu_si256((const __m256i *)m + half);
}

/* Otherwise gcc loads a half again for each use. */
static __rte_always_inline __m256i
in_register(__m256i value)
{
	asm("" : "+x"(value));
	return value;
}

static __rte_always_inline struct four_mbufs
load_four(struct rte_mbuf *const *m)
{
	__m256i m0 = in_register(load_half(m[0], 0)), m1 = in_register(load_half(m[1], 0));
	__m256i m2 = load_half(m[2], 0), m3 = load_half(m[3], 0);
	__m256i front_02 = _mm256_unpacklo_epi64(m0, m2), front_13 = _mm256_unpacklo_epi64(m1, m3);
	__m256i back_02 = _mm256_unpackhi_epi64(load_half(m[0], 1), load_half(m[2], 1));
	__m256i back_13 = _mm256_unpackhi_epi64(load_half(m[1], 1), load_half(m[3], 1));

	return (struct four_mbufs){
		.buffer = _mm256_permute2x128_si256(front_02, front_13, 0x20),
		.rearm = _mm256_permute2x128_si256(front_02, front_13, 0x31),
		.length = _mm256_permute2x128_si256(back_02, back_13, 0x20),
		.pool = _mm256_permute2x128_si256(back_02, back_13, 0x31),
		.flags = m0 | m1 | m2 | m3,
	};
}

static __rte_always_inline __m256i
all_lanes(uint64_t value)
{
	return _mm256_set1_epi64x((long long)value);
}

static __rte_always_inline void
store_two(__m128i *segment, size_t stride, __m256i two)
{
	if (stride == 1)
		_mm256_storeu_si256((void *)segment, two);
	else
		_mm256_storeu2_m128i(segment + stride, segment, two);
}

static __rte_always_inline void
tx_write_data_segs_vector(const struct pinion_txq *txq, struct tx_run *run, struct tx_shape shape)
{
	const __m256i swap_address = PINION_SHUFFLE(PINION_SWAP_64);
	const __m256i swap_length = PINION_SHUFFLE(Z, Z, 1, 0, Z, Z, Z, Z, Z, Z, 9, 8, Z, Z, Z, Z);
	const __m256i zero = _mm256_setzero_si256();
	const size_t count = run->count & ~(size_t)3;
	/* A data segment must not be empty, so a packet must be longer than its inline bytes. */
	const uint32_t longer = shape.skip > 0;
	/* The MTU may change, and the two uses of this must agree. */
	const uint32_t length_span = __atomic_load_n(&txq->length_span, __ATOMIC_RELAXED);
	__m256i least, span, start, end, lkey, pool;
	__m256i bytes = zero, outside = zero, other_pool = zero, excess_seen = zero, flags = zero;
	size_t done = 0;

	if (count == 0)
		return;
	/* These two are for the words data_len, refcnt, nb_segs and port. */
	least = all_lanes(0x000100010000 | (txq->min_length + longer));
	span = all_lanes(0xffff0000ffff0000 | (length_span - longer));
	start = all_lanes(run->range->start);
	/* That spares the loop each packet's length. A buffer nearer to the end is looked up. */
	end = all_lanes(run->range->end - txq->min_length - length_span);
	lkey = _mm256_blend_epi32(zero, _mm256_set1_epi32((int)run->range->lkey), 0xaa);
	pool = all_lanes((uintptr_t)txq->bulk_pool);
	for (; done < count; done += 4) {
		struct rte_mbuf *const *packets = &run->packets[done];
		__m128i *segments = (void *)&run->segments[done * shape.stride];
		struct four_mbufs m = load_four(packets);
		__m256i address = m.buffer + _mm256_blend_epi16(zero, m.rearm, 0x11);
		__m256i length = _mm256_blend_epi16(zero, m.length, 0x11);
		__m256i head =
			_mm256_shuffle_epi8(length - all_lanes(shape.skip), swap_length) | lkey;
		__m256i excess =
			_mm256_sub_epi16(_mm256_blend_epi16(m.rearm, m.length, 0x11), least);
		/* This is not zero where a length is out of range, or where nb_segs is not 1. */
		__m256i unfit = _mm256_subs_epu16(excess, span);

		if (unlikely(!_mm256_testz_si256(unfit, unfit)))
			break;
		/* Addresses have fewer than 63 bits, so a difference that is wrong is negative. */
		outside |= (address - start) | (end - address);
		excess_seen |= excess;
		other_pool |= m.pool ^ pool;
		flags |= m.flags;

		address = _mm256_shuffle_epi8(address + all_lanes(shape.skip), swap_address);
		store_two(segments, shape.stride, _mm256_unpacklo_epi64(head, address));
		store_two(segments + 2 * shape.stride, shape.stride,
			  _mm256_unpackhi_epi64(head, address));
		_mm256_storeu_si256((void *)&run->kept[done],
				    _mm256_loadu_si256((const void *)packets));
		bytes += length;
	}

	run->done = done;
	bytes += _mm256_permute2x128_si256(bytes, bytes, 1);
	run->bytes = _mm256_extract_epi32(bytes + _mm256_unpackhi_epi64(bytes, bytes), 0);
	run->outside = _mm256_movemask_pd(_mm256_castsi256_pd(outside)) != 0;
	if (!shape.fast_free) {
		const __m256i attached =
			_mm256_setr_epi64x(0, 0, 0, RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL);
		__m256i odd = other_pool | _mm256_blend_epi16(zero, excess_seen, 0x22) |
			      (flags & attached);

		run->mixed = !_mm256_testz_si256(odd, odd);
	}
}

#endif /* PINION_QUEUE_BURST_AVX2_H */
