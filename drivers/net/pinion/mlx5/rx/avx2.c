/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/rx/avx2.h"
#include "mlx5/rx/rxq.h"
#include "mlx5/shuffle.h"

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
		_mm256_setr_m128i(_mm_set1_epi8(Z), _mm_setr_epi8(Z, Z, Z, Z, 15, 14, Z, Z, 15, 14,
								  Z, Z, 3, 2, 1, 0));
	__m256i varying = _mm256_shuffle_epi8(source, to_fields);

	*sum = _mm256_add_epi32(*sum, varying);
	_mm256_storeu_si256(RTE_PTR_ADD(m, offsetof(struct rte_mbuf, data_off)),
			    _mm256_or_si256(varying, _mm256_loadu_si256((const void *)fields)));
}

static __rte_always_inline void
rx_fill_mini(struct rte_mbuf *m, const struct pinion_mini_cqe *mini,
	     const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	long long both;

	memcpy(&both, mini, sizeof(both));
	rx_fill(m, _mm256_set1_epi64x(both), fields, sum);
}

static __rte_always_inline void
rx_fill_plain(struct rte_mbuf *m, const struct mlx5_cqe64 *cqe,
	      const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	/* Bytes 16 to 47 of a CQE end with its byte count. */
	__m256i middle = _mm256_loadu_si256(RTE_PTR_ADD(cqe, 16));
	int hash;

	memcpy(&hash, RTE_PTR_ADD(cqe, PINION_CQE_HASH_OFFSET), sizeof(hash));
	rx_fill(m, _mm256_blend_epi32(middle, _mm256_set1_epi32(hash), 1 << 4), fields, sum);
}

static __rte_always_inline void
rx_write_batch(struct pinion_mlx5_rxq *rxq, uint32_t slot)
{
	const __m256i swap = PINION_SHUFFLE(PINION_SWAP_64);
	const __m256i offset = _mm256_set1_epi64x(rxq->base.data_offset);
	/* Length and lkey are the same in every WQE. */
	const __m256i head = _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)rxq->wqes));
	const __m256i *mbufs = (const void *)&rxq->base.mbufs[slot];
	__m256i *wqes = (void *)&rxq->wqes[slot];

#pragma GCC unroll 8
	for (size_t i = 0; i < PINION_RX_REFILL / 4; i++) {
		/* Unpacking works within each half, so the order must be 0, 2, 1, 3. */
		__m256i four = _mm256_permute4x64_epi64(_mm256_loadu_si256(&mbufs[i]), 0xd8);
		__m256i addresses = _mm256_shuffle_epi8(_mm256_add_epi64(four, offset), swap);

		_mm256_storeu_si256(&wqes[2 * i], _mm256_unpacklo_epi64(head, addresses));
		_mm256_storeu_si256(&wqes[2 * i + 1], _mm256_unpackhi_epi64(head, addresses));
	}
}

#include "mlx5/rx/burst.h"

uint16_t
pinion_rx_burst_avx2(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return rx_burst(queue, packets, count);
}
