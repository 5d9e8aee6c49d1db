/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/rx/scalar.h"
#include "mlx5/rx/rxq.h"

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
rx_fill_mini(struct rte_mbuf *m, const struct pinion_mini_cqe *mini,
	     const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	uint32_t length = rte_be_to_cpu_32(mini->length);
	uint32_t hash = rte_be_to_cpu_32(mini->hash);

	rx_set_fields(m, fields, length);
	m->hash.rss = hash;
	*sum += length;
}

static __rte_always_inline void
rx_fill_plain(struct rte_mbuf *m, const struct mlx5_cqe64 *cqe,
	      const struct pinion_rx_fields *fields, rx_sum_t *sum)
{
	struct pinion_mini_cqe mini = {.length = cqe->byte_cnt};

	memcpy(&mini.hash, RTE_PTR_ADD(cqe, PINION_CQE_HASH_OFFSET), sizeof(mini.hash));
	rx_fill_mini(m, &mini, fields, sum);
}

static __rte_always_inline void
rx_write_batch(struct pinion_mlx5_rxq *rxq, uint32_t slot)
{
	struct mlx5_wqe_data_seg *wqes = &rxq->wqes[slot];
	struct rte_mbuf *const *mbufs = &rxq->base.mbufs[slot];
	uintptr_t offset = rxq->base.data_offset;

	/* A WQE's length and lkey are the same on every lap. */
#pragma GCC unroll 8
	for (size_t i = 0; i < PINION_RX_REFILL; i++)
		wqes[i].addr = rte_cpu_to_be_64((uintptr_t)mbufs[i] + offset);
}

#include "mlx5/rx/burst.h"

uint16_t
pinion_rx_burst_scalar(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return rx_burst(queue, packets, count);
}
