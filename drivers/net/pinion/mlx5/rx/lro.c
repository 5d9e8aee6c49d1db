/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_ip.h>
#include <rte_tcp.h>

#include "mlx5/rx/lro.h"
#include "mlx5/rx/mprq.h"

#define LRO_PUSH 0x40

/* The start of a CQE, with the fields that rdma-core's structure does not name. */
struct lro_cqe {
	uint8_t before_flags[4];
	uint8_t flags;
	uint8_t least_ttl;
	rte_be16_t window;
	rte_be32_t acknowledgement;
	uint8_t before_payload_sum[8];
	uint16_t payload_sum;
	uint8_t before_segments[10];
	uint8_t segments;
};

_Static_assert(offsetof(struct lro_cqe, segments) == offsetof(struct mlx5_cqe64, srqn_uidx),
	       "the number of segments stands above the user index");

/* Returns the TCP header, and adds the pseudo-header to the sum. */
static struct rte_tcp_hdr *
mend_ip(uint8_t *frame, uint32_t length, uint8_t ttl, uint32_t *sum)
{
	rte_be16_t type = ((const struct rte_ether_hdr *)frame)->ether_type;
	uint32_t at = RTE_ETHER_HDR_LEN;
	struct rte_ipv4_hdr *ipv4;
	struct rte_ipv6_hdr *ipv6;

	for (; type == RTE_BE16(RTE_ETHER_TYPE_VLAN) || type == RTE_BE16(RTE_ETHER_TYPE_QINQ);
	     at += RTE_VLAN_HLEN)
		type = ((const struct rte_vlan_hdr *)(frame + at))->eth_proto;
	if (type == RTE_BE16(RTE_ETHER_TYPE_IPV4)) {
		ipv4 = (void *)(frame + at);
		ipv4->time_to_live = ttl;
		ipv4->total_length = rte_cpu_to_be_16(length - at);
		ipv4->hdr_checksum = 0;
		ipv4->hdr_checksum = rte_ipv4_cksum(ipv4);
		*sum += rte_ipv4_phdr_cksum(ipv4, 0);
		return RTE_PTR_ADD(ipv4, rte_ipv4_hdr_len(ipv4));
	}
	if (type != RTE_BE16(RTE_ETHER_TYPE_IPV6))
		return NULL;
	ipv6 = (void *)(frame + at);
	ipv6->hop_limits = ttl;
	ipv6->payload_len = rte_cpu_to_be_16(length - at - sizeof(*ipv6));
	*sum += rte_ipv6_phdr_cksum(ipv6, 0);
	return (void *)(ipv6 + 1);
}

static void
mend_headers(struct rte_mbuf *m, uint8_t *frame, const struct mlx5_cqe64 *cqe)
{
	const struct lro_cqe *lro = (const void *)cqe;
	const unsigned int l4_type = cqe->l4_hdr_type_etc >> 4 & 7;
	/* On a multi-packet RQ, pkt_len still has the count of strides. */
	const uint32_t length = m->data_len;
	uint32_t sum = lro->payload_sum, tcp_length, payload;
	struct rte_tcp_hdr *tcp = mend_ip(frame, length, lro->least_ttl, &sum);

	m->ol_flags |= RTE_MBUF_F_RX_LRO;
	/* The card may also join segments behind headers that we cannot follow, such as MPLS. */
	if (unlikely(tcp == NULL)) {
		m->ol_flags &= ~(RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK);
		m->tso_segsz = length / lro->segments;
		return;
	}
	if (l4_type == PINION_CQE_L4_TCP_EMPTY_ACK || l4_type == PINION_CQE_L4_TCP_ACK) {
		tcp->tcp_flags |= RTE_TCP_ACK_FLAG;
		tcp->recv_ack = lro->acknowledgement;
		tcp->rx_win = lro->window;
	}
	if (lro->flags & LRO_PUSH)
		tcp->tcp_flags |= RTE_TCP_PSH_FLAG;
	tcp_length = (tcp->data_off >> 4) * 4;
	tcp->cksum = 0;
	sum += rte_raw_cksum(tcp, tcp_length);
	tcp->cksum = ~rte_raw_cksum(&sum, sizeof(sum));
	payload = length - RTE_PTR_DIFF(tcp, frame) - tcp_length;
	m->tso_segsz = (payload + lro->segments - 1) / lro->segments;
}

void
pinion_rx_finish_lro(struct pinion_mlx5_rxq *rxq, struct rte_mbuf **packets, uint32_t count,
		     const struct mlx5_cqe64 *cqes)
{
	const struct pinion_mprq *mprq = &rxq->mprq;

	for (size_t i = 0; i < count; i++) {
		const struct mlx5_cqe64 *cqe = &cqes[i];
		const uint8_t segments = ((const struct lro_cqe *)cqe)->segments;
		struct rte_mbuf *m = packets[i];
		uint8_t *frame = rte_pktmbuf_mtod(m, uint8_t *);

		if (mprq->buffers != NULL) {
			PINION_MPRQ_FIRST_STRIDE(m) = rte_be_to_cpu_16(cqe->wqe_counter);
			frame = mprq->buffers
					->items[rte_be_to_cpu_16(cqe->wqe_id) & (mprq->wqes - 1)]
					->strides +
				((size_t)PINION_MPRQ_FIRST_STRIDE(m) << mprq->log_stride_size);
		}
		if (segments <= 1 || (m->pkt_len & PINION_MPRQ_FILLER))
			continue;
		mend_headers(m, frame, cqe);
		rxq->base.counters.total[PINION_JOINED_FRAMES] += segments - 1;
	}
}
