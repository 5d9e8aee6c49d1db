/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_mbuf_dyn.h>

#include "mlx5/tx/offloads.h"
#include "queue/tx_tunnel.h"

/* The inner checksums are asked for by the outer ones' flags, two bits lower. */
#define INNER_SHIFT 2

#define SWP_INNER_IPV6 0x01
#define SWP_INNER_UDP 0x02
#define SWP_OUTER_IPV6 0x10
#define SWP_OUTER_UDP 0x20

/* The software parser's offsets depend on these too. */
#define SWP_MBUF_FLAGS (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_IPV6)

static void
set_offsets(struct pinion_tx_ethernet *ethernet, const struct rte_mbuf *m, uint64_t requests)
{
	const uint32_t outer_l3 =
		m->outer_l2_len + (requests & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0);
	const uint32_t outer_l4 = outer_l3 + m->outer_l3_len, inner_l3 = outer_l4 + m->l2_len;

	ethernet->swp_outer_l3 = outer_l3 / 2;
	ethernet->swp_inner_l3 = inner_l3 / 2;
	ethernet->swp_flags = (requests & RTE_MBUF_F_TX_OUTER_IPV6 ? SWP_OUTER_IPV6 : 0) |
			      (m->ol_flags & RTE_MBUF_F_TX_IPV6 ? SWP_INNER_IPV6 : 0);
	if (tx_tunnel_of(requests) & PINION_TX_UDP_TUNNELS) {
		ethernet->swp_outer_l4 = outer_l4 / 2;
		ethernet->swp_flags |= SWP_OUTER_UDP;
	}
	if (!(requests & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG)))
		return;
	ethernet->swp_inner_l4 = (inner_l3 + m->l3_len) / 2;
	if ((m->ol_flags & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG)) ==
	    RTE_MBUF_F_TX_UDP_CKSUM)
		ethernet->swp_flags |= SWP_INNER_UDP;
}

static uint32_t
metadata_of(const struct pinion_config *config, const struct rte_mbuf *m)
{
	return *RTE_MBUF_DYNFIELD(m, config->metadata_offset, const uint32_t *);
}

/* As tx_count_alike(), and also by these bits of their lengths and perhaps their metadata. */
static __rte_always_inline uint32_t
count_alike(const struct pinion_config *config, struct rte_mbuf *const *packets, size_t count,
	    uint64_t flags, uint64_t lengths, bool metadata)
{
	const struct rte_mbuf *first = packets[0];
	const uint64_t first_flags = first->ol_flags & flags;
	size_t alike = 1;

#pragma GCC unroll 4
	for (; alike < count; alike++) {
		const struct rte_mbuf *m = packets[alike];

		if ((m->ol_flags & flags) != first_flags ||
		    ((m->tx_offload ^ first->tx_offload) & lengths) ||
		    (metadata && metadata_of(config, m) != metadata_of(config, first)))
			break;
	}
	return alike;
}

uint32_t
pinion_tx_begin_run(struct pinion_mlx5_txq *txq, struct rte_mbuf *const *packets, uint32_t count)
{
	const struct pinion_config *config = txq->base.config;
	const struct rte_mbuf *m = packets[0];
	const uint64_t mask = txq->base.offload_flags, requests = m->ol_flags & mask;
	const bool metadata = requests & config->metadata_flag;
	struct pinion_tx_ethernet *ethernet = &txq->ethernet;
	uint64_t lengths = 0;

	*ethernet = (struct pinion_tx_ethernet){
		.checksums = tx_checksums_for(requests),
		.metadata = metadata ? rte_cpu_to_be_32(metadata_of(config, m)) : 0,
	};
	txq->short_flags = UINT64_MAX;
	if (requests & PINION_TX_TUNNEL_FLAGS) {
		enum pinion_tx_parser parser = tx_tunnel_parser(&config->limits, m, requests);

		if (parser == PINION_TX_UNFIT || parser == PINION_TX_UNSUPPORTED)
			return 0;
		ethernet->checksums >>= INNER_SHIFT;
		if (requests & (RTE_MBUF_F_TX_OUTER_IP_CKSUM | RTE_MBUF_F_TX_TCP_SEG))
			ethernet->checksums |= MLX5_ETH_WQE_L3_CSUM;
		if (parser == PINION_TX_BY_OFFSETS)
			set_offsets(ethernet, m, requests);
		/* Unless the card knows the tunnel, a packet's lengths decide how it is parsed. */
		if (!(tx_tunnel_of(requests) & config->limits.parsed_tunnels))
			lengths = ~rte_mbuf_tx_offload(
				0, 0, RTE_LEN2MASK(RTE_MBUF_L4_LEN_BITS, uint64_t),
				RTE_LEN2MASK(RTE_MBUF_TSO_SEGSZ_BITS, uint64_t), 0, 0, UINT8_MAX);
	}
	if (requests & (RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_VLAN))
		return 0;
	/* Constants take the tests that a run does not need out of its loop. */
	if (metadata)
		return count_alike(config, packets, count, mask | (lengths ? SWP_MBUF_FLAGS : 0),
				   lengths, true);
	if (lengths != 0)
		return count_alike(config, packets, count, mask | SWP_MBUF_FLAGS, lengths, false);
	txq->short_flags = requests;
	return tx_count_alike(packets, count, mask);
}
