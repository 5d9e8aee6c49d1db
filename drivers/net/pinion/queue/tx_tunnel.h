/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Whether the card can do what a tunnelled packet asks for, and how it is to find the inner
 * headers. A set of tunnels has a bit for each value of RTE_MBUF_F_TX_TUNNEL_*. Bit 0 is for a
 * packet that has outer headers, but names no tunnel.
 */
#ifndef PINION_QUEUE_TX_TUNNEL_H
#define PINION_QUEUE_TX_TUNNEL_H

#include <rte_ip.h>
#include <rte_mbuf.h>

#include "base/config.h"

#define PINION_TX_TUNNEL_FLAGS                                                                     \
	(RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IPV6 | RTE_MBUF_F_TX_TUNNEL_MASK)
#define PINION_TX_INNER_REQUESTS                                                                   \
	(RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG)

#define PINION_TX_TUNNEL(kind) tx_tunnel_of(RTE_MBUF_F_TX_TUNNEL_##kind)
#define PINION_TX_UNNAMED_TUNNEL 1u
#define PINION_TX_GENERIC_TUNNELS                                                                  \
	(PINION_TX_TUNNEL(IP) | PINION_TX_TUNNEL(UDP) | PINION_TX_UNNAMED_TUNNEL)
#define PINION_TX_UDP_TUNNELS                                                                      \
	(PINION_TX_TUNNEL(VXLAN) | PINION_TX_TUNNEL(VXLAN_GPE) | PINION_TX_TUNNEL(GENEVE) |        \
	 PINION_TX_TUNNEL(MPLSINUDP) | PINION_TX_TUNNEL(GTP) | PINION_TX_TUNNEL(UDP))

/* A WQE counts an offset in pairs of bytes, in eight bits. */
#define PINION_TX_MAX_OFFSET (2u * UINT8_MAX)

enum pinion_tx_parser {
	PINION_TX_BY_CARD,
	PINION_TX_BY_OFFSETS, /* the WQE has them, for the card's software parser */
	PINION_TX_UNFIT,      /* the packet's lengths make no such offsets */
	PINION_TX_UNSUPPORTED,
};

static __rte_always_inline uint16_t
tx_tunnel_of(uint64_t flags)
{
	return 1u << (flags & RTE_MBUF_F_TX_TUNNEL_MASK) / RTE_MBUF_F_TX_TUNNEL_VXLAN;
}

static __rte_always_inline enum pinion_tx_parser
tx_tunnel_parser(const struct pinion_limits *limits, const struct rte_mbuf *m, uint64_t requests)
{
	const uint16_t tunnel = tx_tunnel_of(requests);
	uint32_t l3_len;

	if (!(requests & PINION_TX_INNER_REQUESTS))
		return PINION_TX_BY_CARD;
	if (!(tunnel & (requests & RTE_MBUF_F_TX_TCP_SEG ? limits->tso_tunnels : limits->tunnels)))
		return PINION_TX_UNSUPPORTED;
	if (tunnel & limits->parsed_tunnels)
		return PINION_TX_BY_CARD;
	/* Unless it has an outer offload on, testpmd counts the outer headers into l2_len. */
	if (m->outer_l3_len == 0 && !(tunnel & PINION_TX_GENERIC_TUNNELS))
		return PINION_TX_BY_CARD;
	l3_len = requests & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG) ?
			 m->l3_len :
			 sizeof(struct rte_ipv4_hdr);
	if (m->outer_l2_len < RTE_ETHER_HDR_LEN || m->outer_l3_len < sizeof(struct rte_ipv4_hdr) ||
	    l3_len < sizeof(struct rte_ipv4_hdr) ||
	    (m->outer_l2_len | m->outer_l3_len | m->l2_len | l3_len) % 2 != 0 ||
	    RTE_VLAN_HLEN + m->outer_l2_len + m->outer_l3_len + m->l2_len + l3_len >
		    PINION_TX_MAX_OFFSET)
		return PINION_TX_UNFIT;
	return PINION_TX_BY_OFFSETS;
}

#endif /* PINION_QUEUE_TX_TUNNEL_H */
