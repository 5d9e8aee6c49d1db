/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_gre.h>
#include <rte_ip.h>
#include <rte_net.h>
#include <rte_udp.h>

#include "mlx5/rx/tunnels.h"

static __rte_always_inline uint32_t
udp_tunnel_type(const struct rte_udp_hdr *udp)
{
	return RTE_PTYPE_L4_UDP | pinion_tunnel_at_port(udp->dst_port);
}

/* The card knows only GRE and IP-in-IP directly behind an IP header. */
static uint32_t
ip_tunnel_type(const struct rte_mbuf *m, uint32_t offset)
{
	const uint8_t *header = rte_pktmbuf_mtod_offset(m, const uint8_t *, offset);
	const struct rte_gre_hdr *gre = (const void *)header;

	if (offset + sizeof(*gre) > m->data_len)
		return 0;
	/* GRE starts with these only if it has the routing field, which no tunnel uses. */
	if (header[0] >> 4 == 4 || header[0] >> 4 == 6)
		return RTE_PTYPE_TUNNEL_IP;
	if (gre->proto == RTE_BE16(RTE_ETHER_TYPE_MPLS))
		return RTE_PTYPE_TUNNEL_MPLS_IN_GRE;
	return gre->proto == RTE_BE16(RTE_ETHER_TYPE_TEB) && gre->k && !gre->c && !gre->s ?
		       RTE_PTYPE_TUNNEL_NVGRE :
		       RTE_PTYPE_TUNNEL_GRE;
}

/* Returns the flag for an outer UDP checksum that the card has not vouched for. */
static uint64_t
check_udp(const struct rte_mbuf *m, const struct rte_net_hdr_lens *lengths,
	  const struct rte_udp_hdr *udp)
{
	const void *ip = rte_pktmbuf_mtod_offset(m, const void *, lengths->l2_len);
	const bool ipv4 = RTE_ETH_IS_IPV4_HDR(m->packet_type);
	const uint32_t length = rte_be_to_cpu_16(udp->dgram_len);
	uint16_t sums[2];

	if (udp->dgram_cksum == 0)
		return RTE_MBUF_F_RX_OUTER_L4_CKSUM_GOOD;
	/* DPDK's pseudo-header allows for no extension headers. */
	if (!ipv4 && lengths->l3_len != sizeof(struct rte_ipv6_hdr))
		return RTE_MBUF_F_RX_OUTER_L4_CKSUM_UNKNOWN;
	if (length < sizeof(*udp) ||
	    rte_raw_cksum_mbuf(m, lengths->l2_len + lengths->l3_len, length, &sums[0]) != 0)
		return RTE_MBUF_F_RX_OUTER_L4_CKSUM_BAD;
	sums[1] = ipv4 ? rte_ipv4_phdr_cksum(ip, 0) : rte_ipv6_phdr_cksum(ip, 0);
	return rte_raw_cksum(sums, sizeof(sums)) == UINT16_MAX ? RTE_MBUF_F_RX_OUTER_L4_CKSUM_GOOD :
								 RTE_MBUF_F_RX_OUTER_L4_CKSUM_BAD;
}

static __rte_noinline void
inspect_any(struct rte_mbuf *m, uint64_t offloads)
{
	struct rte_net_hdr_lens lengths = {0};
	const uint32_t outer = rte_net_get_ptype(
		m, &lengths, RTE_PTYPE_L2_MASK | RTE_PTYPE_L3_MASK | RTE_PTYPE_L4_MASK);
	const uint8_t *ip = rte_pktmbuf_mtod_offset(m, const uint8_t *, lengths.l2_len);
	const struct rte_udp_hdr *udp = (const void *)(ip + lengths.l3_len);

	if (lengths.l3_len == 0 || lengths.l2_len + lengths.l3_len + lengths.l4_len > m->data_len)
		return;
	if ((offloads & RTE_ETH_RX_OFFLOAD_OUTER_IPV4_CKSUM) && RTE_ETH_IS_IPV4_HDR(outer) &&
	    !(m->ol_flags & RTE_MBUF_F_RX_IP_CKSUM_GOOD) &&
	    rte_raw_cksum(ip, lengths.l3_len) != UINT16_MAX)
		m->ol_flags |= RTE_MBUF_F_RX_OUTER_IP_CKSUM_BAD;
	if ((outer & RTE_PTYPE_L4_MASK) != RTE_PTYPE_L4_UDP) {
		m->packet_type |= ip_tunnel_type(m, lengths.l2_len + lengths.l3_len);
		return;
	}
	m->packet_type |= udp_tunnel_type(udp);
	if (offloads & RTE_ETH_RX_OFFLOAD_OUTER_UDP_CKSUM)
		m->ol_flags |= m->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_GOOD ?
				       RTE_MBUF_F_RX_OUTER_L4_CKSUM_GOOD :
				       check_udp(m, &lengths, udp);
}

void
pinion_rx_inspect_tunnels(const struct pinion_rxq *rxq, struct rte_mbuf **packets, uint32_t count)
{
	const uint64_t offloads = rxq->config->rx_offloads & PINION_RX_OUTER_CHECKSUMS;
	/* The usual packet is UDP over plain IPv4, and the card has vouched for what is asked. */
	const uint64_t vouched =
		(offloads & RTE_ETH_RX_OFFLOAD_OUTER_IPV4_CKSUM ? RTE_MBUF_F_RX_IP_CKSUM_GOOD : 0) |
		(offloads & RTE_ETH_RX_OFFLOAD_OUTER_UDP_CKSUM ? RTE_MBUF_F_RX_L4_CKSUM_GOOD : 0);
	const uint64_t good = offloads & RTE_ETH_RX_OFFLOAD_OUTER_UDP_CKSUM ?
				      RTE_MBUF_F_RX_OUTER_L4_CKSUM_GOOD :
				      0;

	for (size_t i = 0; i < count; i++) {
		struct rte_mbuf *m = packets[i];
		const struct rte_ether_hdr *ether = rte_pktmbuf_mtod(m, const void *);
		const struct rte_ipv4_hdr *ip = (const void *)(ether + 1);
		const struct rte_udp_hdr *udp = (const void *)(ip + 1);

		/* Any other IP packet has an L4 type. */
		if ((m->packet_type & (RTE_PTYPE_L4_MASK | RTE_PTYPE_TUNNEL_MASK)) ||
		    !(m->packet_type & RTE_PTYPE_L3_MASK))
			continue;
		if (likely(m->data_len >= sizeof(*ether) + sizeof(*ip) + sizeof(*udp) &&
			   ether->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4) &&
			   ip->version_ihl == RTE_IPV4_VHL_DEF &&
			   ip->next_proto_id == IPPROTO_UDP &&
			   (m->ol_flags & vouched) == vouched)) {
			m->packet_type |= udp_tunnel_type(udp);
			m->ol_flags |= good;
		} else {
			inspect_any(m, offloads);
		}
	}
}
