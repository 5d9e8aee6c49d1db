/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_flow.h>
#include <rte_ip.h>
#include <rte_udp.h>
#include <rte_vxlan.h>

#include "frames.h"
#include "report.h"

enum {
	SIGNATURE = 0x70657266,
	DISCARD_PORT = 9,
	/* No card knows a tunnel there, so it must be told where the headers are. */
	OTHER_TUNNEL_PORT = 7777,
};

struct headers {
	struct rte_ether_hdr ether;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
} __attribute__((packed, aligned(2)));

struct head {
	struct headers headers;
	uint32_t signature;
	uint32_t number;
} __attribute__((packed, aligned(2)));

/* With a tunnel, this comes before the head. */
struct tunnel {
	struct headers headers;
	struct rte_vxlan_hdr vxlan;
} __attribute__((packed, aligned(2)));

_Static_assert(sizeof(struct tunnel) + sizeof(struct head) == SHORTEST_TUNNEL_FRAME,
	       "the least size must hold every header");

/* The simple Internet mix: seven short frames, four medium and one long. */
static const uint16_t imix[] = {64, 64, 64, 64, 64, 64, 64, 576, 576, 576, 576, 1500};

static size_t
head_offset(void)
{
	return options.offloads & OFFLOAD_TUNNELS ? sizeof(struct tunnel) : 0;
}

unsigned int
frames_largest(void)
{
	return options.size == SIZE_IMIX ? imix[RTE_DIM(imix) - 1] : options.size;
}

unsigned int
frames_segment_room(void)
{
	unsigned int share = (frames_largest() + options.segments - 1) / options.segments;

	return RTE_MAX(share, head_offset() + sizeof(struct head));
}

unsigned int
frame_length(uint32_t number)
{
	return options.size == SIZE_IMIX ? imix[scramble(~number) % RTE_DIM(imix)] : options.size;
}

struct rte_mbuf *
frame_allocate(struct rte_mempool *pool, uint32_t number)
{
	unsigned int left = frame_length(number);
	struct rte_mbuf *first = NULL;

	for (unsigned int segments = options.segments; segments > 0 && left > 0; segments--) {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);
		unsigned int share = (left + segments - 1) / segments;

		if (mbuf == NULL)
			fail("pool %s is empty: the driver holds more mbufs than its rings have "
			     "room "
			     "for",
			     pool->name);
		if (first == NULL)
			share = RTE_MAX(share, head_offset() + sizeof(struct head));
		mbuf->pkt_len = mbuf->data_len = share;
		left -= share;
		if (first == NULL)
			first = mbuf;
		else
			rte_pktmbuf_chain(first, mbuf);
	}
	return first;
}

static void
ask_for_checksums(struct rte_mbuf *mbuf)
{
	struct headers *outer = rte_pktmbuf_mtod(mbuf, struct headers *);
	struct headers *inner = RTE_PTR_ADD(outer, head_offset());

	mbuf->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	mbuf->l2_len = sizeof(inner->ether);
	mbuf->l3_len = sizeof(inner->ip);
	outer->ip.hdr_checksum = inner->ip.hdr_checksum = 0;
	inner->udp.dgram_cksum = rte_ipv4_phdr_cksum(&inner->ip, mbuf->ol_flags);
	if (inner == outer)
		return;
	mbuf->ol_flags |= RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IP_CKSUM |
			  (options.offloads & OFFLOAD_VXLAN ? RTE_MBUF_F_TX_TUNNEL_VXLAN :
							      RTE_MBUF_F_TX_TUNNEL_UDP);
	mbuf->outer_l2_len = sizeof(outer->ether);
	mbuf->outer_l3_len = sizeof(outer->ip);
	mbuf->l2_len += sizeof(outer->udp) + sizeof(struct rte_vxlan_hdr);
}

void
frame_turn_round(struct rte_mbuf *mbuf, const struct port *from)
{
	struct rte_ether_hdr *ether = rte_pktmbuf_mtod(mbuf, struct rte_ether_hdr *);

	ether->src_addr = from->address;
	ether->dst_addr = (from->peer != NULL ? from->peer : from)->address;
	if (options.offloads & (OFFLOAD_CHECKSUM | OFFLOAD_TUNNELS))
		ask_for_checksums(mbuf);
	if (options.offloads & OFFLOAD_METADATA) {
		mbuf->ol_flags |= RTE_MBUF_DYNFLAG_TX_METADATA;
		rte_flow_dynf_metadata_set(mbuf, SIGNATURE);
	}
}

static void
write_headers(struct headers *headers, uint16_t length, uint16_t flow, uint16_t port)
{
	uint16_t ip_length = length - sizeof(headers->ether);

	*headers = (struct headers){
		.ether.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.ip.version_ihl = RTE_IPV4_VHL_DEF,
		.ip.total_length = rte_cpu_to_be_16(ip_length),
		.ip.time_to_live = IPDEFTTL,
		.ip.next_proto_id = IPPROTO_UDP,
		/* RFC 2544 sets these addresses aside for benchmarks. */
		.ip.src_addr = RTE_BE32(RTE_IPV4(198, 18, 0, 1)),
		.ip.dst_addr = RTE_BE32(RTE_IPV4(198, 18, 0, 2)),
		.udp.src_port = rte_cpu_to_be_16(flow),
		.udp.dst_port = rte_cpu_to_be_16(port),
		.udp.dgram_len = rte_cpu_to_be_16(ip_length - sizeof(headers->ip)),
	};
	headers->ip.hdr_checksum = rte_ipv4_cksum(&headers->ip);
}

void
frame_write(struct rte_mbuf *mbuf, const struct port *from, uint16_t flow, uint32_t number)
{
	struct head *head = rte_pktmbuf_mtod_offset(mbuf, struct head *, head_offset());
	struct tunnel *tunnel = rte_pktmbuf_mtod(mbuf, struct tunnel *);

	if (options.offloads & OFFLOAD_TUNNELS) {
		write_headers(&tunnel->headers, mbuf->pkt_len, flow,
			      options.offloads & OFFLOAD_VXLAN ? RTE_VXLAN_DEFAULT_PORT :
								 OTHER_TUNNEL_PORT);
		tunnel->vxlan = (struct rte_vxlan_hdr){.vx_flags = RTE_BE32(1 << 27)};
	}
	write_headers(&head->headers, mbuf->pkt_len - head_offset(), flow, DISCARD_PORT);
	head->signature = SIGNATURE;
	head->number = number;
	frame_turn_round(mbuf, from);
}

bool
frame_read_number(const struct rte_mbuf *mbuf, uint32_t *number)
{
	const struct head *head = rte_pktmbuf_mtod_offset(mbuf, const struct head *, head_offset());

	if (mbuf->data_len < head_offset() + sizeof(*head) || head->signature != SIGNATURE)
		return false;
	*number = head->number;
	return true;
}

const char *
frame_lacks(const struct rte_mbuf *mbuf)
{
	const uint32_t type = RTE_PTYPE_TUNNEL_VXLAN | RTE_PTYPE_INNER_L4_UDP;

	if ((options.offloads & OFFLOAD_MARK) &&
	    (!(mbuf->ol_flags & RTE_MBUF_F_RX_FDIR_ID) || mbuf->hash.fdir.hi != FRAME_MARK))
		return "its mark";
	if ((options.offloads & OFFLOAD_VXLAN) &&
	    ((mbuf->packet_type & (RTE_PTYPE_TUNNEL_MASK | RTE_PTYPE_INNER_L4_MASK)) != type ||
	     (mbuf->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) != RTE_MBUF_F_RX_L4_CKSUM_GOOD))
		return "its tunnel's type or a good inner checksum";
	return NULL;
}
