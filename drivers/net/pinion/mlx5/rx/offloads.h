/* SPDX-License-Identifier: BSD-3-Clause */

/* What a CQE says of its packet, as mbuf fields: type, checksums, hash, VLAN tag, mark and time. */
#ifndef PINION_MLX5_RX_OFFLOADS_H
#define PINION_MLX5_RX_OFFLOADS_H

#include <string.h>

#include "mlx5/rx/rxq.h"

/* Fills in the table of mbuf fields. It may be called again while the queue runs. */
void pinion_rx_prepare_fields(struct pinion_rxq *base);
/* Adds tags, marks and timestamps. The packets' CQEs are `step` apart: 0 for a title CQE, or 1. */
void pinion_rx_add_extras(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint32_t count,
			  const struct mlx5_cqe64 *cqe, size_t step);

static __rte_always_inline uint32_t
rx_flow_tag(const struct mlx5_cqe64 *cqe)
{
	return be32toh(cqe->sop_drop_qpn) & PINION_TAG_FLAG;
}

static __rte_always_inline uint64_t
rx_mark_flags(uint32_t tag)
{
	if (tag - 1 < PINION_TAG_FLAG - 1)
		return RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID;
	return tag != 0 ? RTE_MBUF_F_RX_FDIR : 0;
}

/* Testing both bits at once, and keeping them as an index, saves two instructions. */
static __rte_always_inline void
rx_set_tunnel_type(const struct pinion_mlx5_rxq *rxq, const struct mlx5_cqe64 *cqe, uint32_t *type)
{
	uint64_t bits;

	/* gcc would widen a single byte twice. */
	memcpy(&bits, cqe, sizeof(bits));
	bits = rte_le_to_cpu_64(bits) & PINION_CQE_TUNNEL_BITS;
	if (bits != 0)
		*type = rxq->tunnel_types[cqe->l4_hdr_type_etc * (PINION_CQE_TUNNEL_BITS + 1ul) +
					  bits];
}

/* Otherwise gcc merges the changes of the flags, at twice the instructions. */
static __rte_always_inline void
rx_add_flags(struct rte_mbuf *m, uint64_t flags)
{
	rte_compiler_barrier();
	m->ol_flags |= flags;
	rte_compiler_barrier();
}

static __rte_always_inline void
rx_add_flow(const struct pinion_mlx5_rxq *rxq, struct rte_mbuf *m, const struct mlx5_cqe64 *cqe)
{
	const uint32_t tag = rx_flow_tag(cqe);

	if (tag == 0) {
		rx_add_flags(m, RTE_MBUF_F_RX_RSS_HASH);
	} else if (unlikely(tag == PINION_TAG_FLAG)) {
		rx_add_flags(m, RTE_MBUF_F_RX_RSS_HASH | RTE_MBUF_F_RX_FDIR);
	} else {
		m->hash.fdir.hi = tag - 1;
		rx_add_flags(m,
			     RTE_MBUF_F_RX_RSS_HASH | RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID);
	}
	rx_set_tunnel_type(rxq, cqe, &m->packet_type);
	/* The CQE does not tell which TIR took the packet, but without a hash the field is 0. */
	if (unlikely(m->hash.rss == 0))
		m->ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
}

/* Does the same once for a compression session, as far as its packets are alike. */
static __rte_always_inline void
rx_begin_marked_session(struct pinion_mlx5_rxq *rxq)
{
	const struct mlx5_cqe64 *title = &rxq->title_cqe;
	struct pinion_rx_fields *fields = &rxq->marked_fields;

	*fields = *rxq->session_fields;
	fields->ol_flags |= RTE_MBUF_F_RX_RSS_HASH | rx_mark_flags(rx_flow_tag(title));
	rx_set_tunnel_type(rxq, title, &fields->packet_type);
	rxq->session_fields = fields;
}

static __rte_always_inline void
rx_mark_session(const struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, size_t count)
{
	const uint32_t mark = rx_flow_tag(&rxq->title_cqe) - 1;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		struct rte_mbuf *m = packets[i];

		m->hash.fdir.hi = mark;
		if (m->hash.rss == 0)
			m->ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
	}
}

#endif /* PINION_MLX5_RX_OFFLOADS_H */
