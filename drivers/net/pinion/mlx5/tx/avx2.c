/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/tx/avx2.h"
#include "mlx5/shuffle.h"
#include "mlx5/tx/wqe.h"

_Static_assert(offsetof(struct rte_mbuf, buf_addr) == 0 &&
		       offsetof(struct rte_mbuf, data_off) == 16 &&
		       offsetof(struct rte_mbuf, refcnt) == 18 &&
		       offsetof(struct rte_mbuf, nb_segs) == 20 &&
		       offsetof(struct rte_mbuf, ol_flags) == 24 &&
		       offsetof(struct rte_mbuf, data_len) == 40 &&
		       offsetof(struct rte_mbuf, pool) == 56,
	       "the vector burst reads mbufs by position");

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

static __rte_always_inline struct four_mbufs
load_four(struct rte_mbuf *const *m)
{
	__m256i m0 = load_half(m[0], 0), m1 = load_half(m[1], 0);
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
tx_write_data_segs_vector(const struct pinion_mlx5_txq *txq, struct tx_run *run, bool fast_free)
{
	const __m256i swap_address = PINION_SHUFFLE(PINION_SWAP_64);
	const __m256i swap_length = PINION_SHUFFLE(Z, Z, 1, 0, Z, Z, Z, Z, Z, Z, 9, 8, Z, Z, Z, Z);
	/* These are refcnt and nb_segs in the rearm word, which are 1 in an ordinary mbuf. */
	const __m256i ones = all_lanes(0x000100010000);
	const __m256i zero = _mm256_setzero_si256();
	__m256i min, span, start, end, lkey, pool;
	__m256i bytes = zero, outside = zero, other_pool = zero, counts = zero, flags = zero;

	if (run->count < 4)
		return;
	min = all_lanes(txq->base.min_length);
	span = all_lanes(txq->base.length_span);
	start = all_lanes(run->range->start);
	end = all_lanes(run->range->end);
	lkey = _mm256_blend_epi32(zero, _mm256_set1_epi32((int)run->range->lkey), 0xaa);
	pool = all_lanes((uintptr_t)txq->base.bulk_pool);
	do {
		struct rte_mbuf *const *packets = &run->packets[run->done];
		__m256i *segments = (void *)&run->segments[run->done];
		struct four_mbufs m = load_four(packets);
		__m256i address = m.buffer + _mm256_blend_epi16(zero, m.rearm, 0x11);
		__m256i length = _mm256_blend_epi16(zero, m.length, 0x11);
		__m256i head = _mm256_shuffle_epi8(length, swap_length) | lkey;
		/* This is not zero where a length is out of range, or where nb_segs is not 1. */
		__m256i unfit =
			_mm256_blend_epi16(_mm256_subs_epu16(_mm256_sub_epi16(length, min), span),
					   m.rearm ^ ones, 0x44);

		if (unlikely(!_mm256_testz_si256(unfit, unfit)))
			break;
		/* Addresses have fewer than 63 bits, so a difference that is wrong is negative. */
		outside |= (address - start) | (end - address - length);
		counts |= m.rearm ^ ones;
		other_pool |= m.pool ^ pool;
		flags |= m.flags;

		address = _mm256_shuffle_epi8(address, swap_address);
		_mm256_storeu_si256(&segments[0], _mm256_unpacklo_epi64(head, address));
		_mm256_storeu_si256(&segments[1], _mm256_unpackhi_epi64(head, address));
		_mm256_storeu_si256((void *)&run->kept[run->done],
				    _mm256_loadu_si256((const void *)packets));
		bytes += length;
		run->done += 4;
	} while (run->done < (run->count & ~(size_t)3));

	bytes += _mm256_permute2x128_si256(bytes, bytes, 1);
	run->bytes = _mm256_extract_epi32(bytes + _mm256_unpackhi_epi64(bytes, bytes), 0);
	run->outside = _mm256_movemask_pd(_mm256_castsi256_pd(outside)) != 0;
	if (!fast_free) {
		const __m256i attached =
			_mm256_setr_epi64x(0, 0, 0, RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL);
		__m256i odd =
			other_pool | _mm256_blend_epi16(zero, counts, 0x22) | (flags & attached);

		run->mixed = !_mm256_testz_si256(odd, odd);
	}
}

#include "mlx5/tx/burst.h"

uint16_t
pinion_tx_burst_avx2(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst(queue, packets, count, TX_PLAIN, NULL);
}

uint16_t
pinion_tx_burst_avx2_fast_free(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst(queue, packets, count, TX_FAST_FREE, NULL);
}

__rte_noinline uint16_t
pinion_tx_burst_avx2_with_uar(struct pinion_txq *txq, struct rte_mbuf **packets, uint16_t count,
			      volatile uint64_t *uar)
{
	return tx_burst(pinion_mlx5_txq(txq), packets, count, TX_OFFLOADS, uar);
}

uint16_t
pinion_tx_burst_avx2_offloads(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return pinion_tx_burst_avx2_with_uar(queue, packets, count, NULL);
}
