/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_mbuf_dyn.h>

#include "base/rss.h"
#include "mlx5/rx/lro.h"
#include "mlx5/rx/offloads.h"
#include "queue/burst/rx_ring.h"
#include "queue/rx_control.h"

/* This bit is in byte 29 of a CQE. */
#define CQE_VLAN_STRIPPED 0x01

static uint32_t
packet_type(unsigned int kind)
{
	unsigned int l3 = kind & 3, l4 = kind >> 2 & 7, fragment = kind >> 5 & 1;
	uint32_t type = RTE_PTYPE_L2_ETHER;

	if (l3 == MLX5_CQE_L3_HDR_TYPE_IPV4)
		type |= RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	else if (l3 == MLX5_CQE_L3_HDR_TYPE_IPV6)
		type |= RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
	else
		return type;
	if (fragment)
		return type | RTE_PTYPE_L4_FRAG;
	if (l4 == PINION_CQE_L4_TCP || l4 == PINION_CQE_L4_TCP_EMPTY_ACK ||
	    l4 == PINION_CQE_L4_TCP_ACK)
		return type | RTE_PTYPE_L4_TCP;
	return type | (l4 == PINION_CQE_L4_UDP ? RTE_PTYPE_L4_UDP : RTE_PTYPE_L4_NONFRAG);
}

static uint32_t
tunnelled_type(unsigned int kind, bool outer_ipv6, uint32_t tunnel)
{
	/* An inner L4 type is the outer one's value, further up. */
	const uint32_t to_inner_l4 = RTE_PTYPE_INNER_L4_TCP / RTE_PTYPE_L4_TCP;
	const uint32_t inner = packet_type(kind);
	uint32_t type =
		RTE_PTYPE_L2_ETHER | tunnel | (inner & RTE_PTYPE_L4_MASK) * to_inner_l4 |
		(outer_ipv6 ? RTE_PTYPE_L3_IPV6_EXT_UNKNOWN : RTE_PTYPE_L3_IPV4_EXT_UNKNOWN);

	if (RTE_ETH_IS_IPV4_HDR(inner))
		type |= RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN;
	else if (RTE_ETH_IS_IPV6_HDR(inner))
		type |= RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN;
	if (tunnel == RTE_PTYPE_TUNNEL_VXLAN || tunnel == RTE_PTYPE_TUNNEL_VXLAN_GPE ||
	    tunnel == RTE_PTYPE_TUNNEL_GENEVE || tunnel == RTE_PTYPE_TUNNEL_GTPU ||
	    tunnel == RTE_PTYPE_TUNNEL_MPLS_IN_UDP)
		type |= RTE_PTYPE_L4_UDP;
	return type;
}

/* The card only vouches for good checksums. It is also silent on headers that it cannot follow. */
static uint64_t
checksum_flags(unsigned int kind, uint64_t offloads)
{
	uint64_t flags = 0;

	if ((offloads & (RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_OUTER_IPV4_CKSUM)) &&
	    (kind & PINION_RX_KIND_L3_OK))
		flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD;
	if ((offloads & (RTE_ETH_RX_OFFLOAD_TCP_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM |
			 RTE_ETH_RX_OFFLOAD_OUTER_UDP_CKSUM)) &&
	    (kind & PINION_RX_KIND_L4_OK))
		flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	return flags;
}

void
pinion_rx_prepare_fields(struct pinion_rxq *base)
{
	/*
	 * A running burst may be reading. Only the flags can differ from before, and they are one
	 * store.
	 */
	for (unsigned int kind = 0; kind < PINION_RX_KINDS; kind++) {
		struct pinion_rx_fields *fields = &pinion_mlx5_rxq(base)->fields[kind];
		uint64_t flags = base->segments[0].ol_flags |
				 checksum_flags(kind, pinion_rxq_offloads(base));

		fields->packet_type = packet_type(kind);
		fields->rearm_data = pinion_rxq_rearm_data(base);
		if (pinion_rss_hashes(base->config->rss_types, fields->packet_type))
			flags |= RTE_MBUF_F_RX_RSS_HASH;
		__atomic_store_n(&fields->ol_flags, flags, __ATOMIC_RELAXED);
	}
	for (unsigned int i = 0; i < RTE_DIM(pinion_mlx5_rxq(base)->tunnel_types); i++) {
		unsigned int kind = i / (PINION_CQE_TUNNEL_BITS + 1) >> 2;
		bool opened = (i & PINION_CQE_TUNNELLED) && base->tunnel_type != PINION_NO_TUNNELS;

		__atomic_store_n(&pinion_mlx5_rxq(base)->tunnel_types[i],
				 opened ? tunnelled_type(kind, i & PINION_CQE_OUTER_IPV6,
							 base->tunnel_type) :
					  packet_type(kind),
				 __ATOMIC_RELAXED);
	}
}

/*
 * The burst has taken a mini-CQE's first four bytes for a hash, and the rest for a length. This
 * moves what they really hold into the copy of the title CQE, and mends the mbuf.
 */
static __rte_always_inline void
expand_mini_cqe(struct pinion_mlx5_rxq *rxq, struct rte_mbuf *m)
{
	const uint16_t detail = m->hash.rss >> 16;
	const uint32_t above_length = m->pkt_len - m->data_len;
	const struct pinion_rx_fields *fields = rxq->session_fields;

	if (rxq->mini_cqe_format == PINION_MINI_CQE_FLOW_TAG) {
		/* The tag's top byte is that of the byte count. */
		rxq->title_cqe.sop_drop_qpn = rte_cpu_to_be_32(above_length >> 24 << 16 | detail);
	} else {
		rxq->title_cqe.l4_hdr_type_etc = detail;
		fields = pinion_rx_fields_for(rxq, &rxq->title_cqe);
		m->packet_type = fields->packet_type;
	}
	rxq->excess_bytes += above_length;
	m->pkt_len = m->data_len;
	m->ol_flags = fields->ol_flags & ~RTE_MBUF_F_RX_RSS_HASH;
	m->hash.rss = 0;
}

static __rte_always_inline void
add_to_packet(const struct pinion_mlx5_rxq *rxq, struct rte_mbuf *m, const struct mlx5_cqe64 *cqe,
	      unsigned int extras)
{
	uint64_t flags = m->ol_flags;

	if (cqe->l4_hdr_type_etc & CQE_VLAN_STRIPPED) {
		flags |= RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
		m->vlan_tci = rte_be_to_cpu_16(cqe->vlan_info);
	}
	/* rdma-core's name for the field is that of another kind of CQE. */
	if ((extras & PINION_RX_METADATA) && cqe->imm_inval_pkey != 0) {
		*RTE_MBUF_DYNFIELD(m, rxq->base.metadata_offset, uint32_t *) =
			rte_be_to_cpu_32(cqe->imm_inval_pkey);
		flags |= rxq->base.metadata_flag;
	}
	if (extras & PINION_RX_TIMESTAMP) {
		*RTE_MBUF_DYNFIELD(m, rxq->base.timestamp_offset, rte_mbuf_timestamp_t *) =
			rte_be_to_cpu_64(cqe->timestamp);
		flags |= rxq->base.timestamp_flag;
	}
	m->ol_flags = flags;
	if (extras & PINION_RX_FLOW)
		rx_add_flow(rxq, m, cqe);
}

static __rte_noinline void
finish_frames(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint32_t count,
	      const struct mlx5_cqe64 *cqe, unsigned int extras)
{
	if (extras & PINION_RX_LRO)
		pinion_rx_finish_lro(rxq, packets, count, cqe);
	if (extras & PINION_RX_SCATTER)
		pinion_rx_link_chains(&rxq->base, packets, count);
	/* A multi-packet RQ has yet to copy its frames, with their CRCs. */
	if ((extras & (PINION_RX_CRC | PINION_RX_STRIDES)) == PINION_RX_CRC)
		rxq->excess_bytes += pinion_rx_hide_crc(packets, count);
}

void
pinion_rx_add_extras(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint32_t count,
		     const struct mlx5_cqe64 *cqe, size_t step)
{
	unsigned int extras = __atomic_load_n(&rxq->base.extras, __ATOMIC_ACQUIRE);

	if ((extras & PINION_RX_MINI_CQES) && step == 0) {
		for (size_t i = 0; i < count; i++) {
			expand_mini_cqe(rxq, packets[i]);
			add_to_packet(rxq, packets[i], cqe, extras);
		}
	} else if (extras &
		   (PINION_RX_VLAN | PINION_RX_FLOW | PINION_RX_TIMESTAMP | PINION_RX_METADATA)) {
		for (size_t i = 0; i < count; i++)
			add_to_packet(rxq, packets[i], &cqe[i * step], extras);
	}
	if (unlikely(extras & (PINION_RX_LRO | PINION_RX_CRC)))
		finish_frames(rxq, packets, count, cqe, extras);
	else if (extras & PINION_RX_SCATTER)
		pinion_rx_link_chains(&rxq->base, packets, count);
}
