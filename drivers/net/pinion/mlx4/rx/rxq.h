/* SPDX-License-Identifier: BSD-3-Clause */

/* An Rx queue of the mlx4 path: a cyclic RQ and its CQ, with a CQE for each frame. */
#ifndef PINION_MLX4_RX_RXQ_H
#define PINION_MLX4_RX_RXQ_H

#include "mlx4/cq.h"
#include "queue/rxq.h"

/* These bits of a CQE's status, which rdma-core does not name, are as in Linux's mlx4_en. */
#define PINION_STATUS_IPV6_FRAGMENT (1u << 12)
#define PINION_STATUS_FRAGMENT (1u << 23)
#define PINION_STATUS_IPV6 (1u << 24)
#define PINION_STATUS_IPV4_OPTIONS (1u << 25)
#define PINION_STATUS_TCP (1u << 26)
#define PINION_STATUS_UDP (1u << 27)

/* Nine bits of the status give a packet's kind. */
#define PINION_STATUS_KIND                                                                         \
	(MLX4_CQE_STATUS_IPV4_CSUM_OK | PINION_STATUS_IPV6_FRAGMENT | PINION_STATUS_FRAGMENT |     \
	 PINION_STATUS_IPV6 | PINION_STATUS_IPV4_OPTIONS | PINION_STATUS_TCP | PINION_STATUS_UDP)
#define PINION_MLX4_KIND_BITS 9

struct pinion_mlx4_rxq {
	struct pinion_rxq base;

	struct pinion_mlx4_cq cq __rte_cache_aligned;
	struct mlx5_wqe_data_seg *wqes;
	volatile rte_be32_t *db_record;

	/* The mbuf fields for each kind of packet, so that types and checksums cost one copy. */
	struct pinion_rx_fields fields[1 << PINION_MLX4_KIND_BITS] __rte_cache_aligned;
};

static __rte_always_inline struct pinion_mlx4_rxq *
pinion_mlx4_rxq(struct pinion_rxq *base)
{
	return container_of(base, struct pinion_mlx4_rxq, base);
}

/*
 * Numbers the kinds. The product has bits 22 to 28 at its top, with bits 12 and 2 just below them.
 * Their other copies fall off the top or stay lower, and none meets another.
 */
static __rte_always_inline uint32_t
rx_kind_of(uint32_t status)
{
	return (status & PINION_STATUS_KIND) * (1u << 3 | 1u << 12 | 1u << 21) >>
	       (32 - PINION_MLX4_KIND_BITS);
}

static __rte_always_inline void
rx_ring_doorbell(struct pinion_mlx4_rxq *rxq)
{
	cq_release(&rxq->cq);
	/* The card must find the WQEs, and room for their CQEs, once the record names them. */
	rte_io_wmb();
	*rxq->db_record = rte_cpu_to_be_32(rxq->base.posted & UINT16_MAX);
}

#endif /* PINION_MLX4_RX_RXQ_H */
