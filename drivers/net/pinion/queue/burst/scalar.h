/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps of a burst for any processor; see simd.h. */
#ifndef PINION_QUEUE_BURST_SCALAR_H
#define PINION_QUEUE_BURST_SCALAR_H

#include "queue/burst/tx_types.h"
#include "queue/rxq.h"

typedef uint32_t rx_sum_t;

static __rte_always_inline rx_sum_t
rx_sum_zero(void)
{
	return 0;
}

static __rte_always_inline uint32_t
rx_sum_bytes(rx_sum_t sum)
{
	return sum;
}

static __rte_always_inline void
rx_fill_apart(struct rte_mbuf *m, const rte_be32_t *hash, const rte_be32_t *length,
	      const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	uint32_t bytes = rte_be_to_cpu_32(*length), rss = rte_be_to_cpu_32(*hash);

	rx_set_fields(m, fields, bytes);
	m->hash.rss = rss;
	*sum += bytes;
}

static __rte_always_inline void
rx_fill_adjacent(struct rte_mbuf *m, const void *hash_and_length,
		 const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	rx_fill_apart(m, hash_and_length, (const rte_be32_t *)hash_and_length + 1, fields, sum);
}

static __rte_always_inline void
rx_write_batch(const struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *ring, uint32_t slot)
{
	struct mlx5_wqe_data_seg *wqes = &ring[slot];
	struct rte_mbuf *const *mbufs = &rxq->mbufs[slot];
	uintptr_t offset = rxq->data_offset;

	/* A WQE's length and lkey are the same on every lap. */
#pragma GCC unroll 8
	for (size_t i = 0; i < PINION_RX_REFILL; i++)
		wqes[i].addr = rte_cpu_to_be_64((uintptr_t)mbufs[i] + offset);
}

static __rte_always_inline void
tx_write_data_segs_vector(const struct pinion_txq *txq __rte_unused,
			  struct tx_run *run __rte_unused, struct tx_shape shape __rte_unused)
{
}

#endif /* PINION_QUEUE_BURST_SCALAR_H */
