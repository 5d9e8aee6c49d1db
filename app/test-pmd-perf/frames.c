/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_ip.h>
#include <rte_udp.h>

#include "frames.h"
#include "report.h"

enum {
	SIGNATURE = 0x70657266,
	DISCARD_PORT = 9,
};

struct head {
	struct rte_ether_hdr ether;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	uint32_t signature;
	uint32_t number;
} __attribute__((packed, aligned(2)));

/* The simple Internet mix: seven short frames, four medium and one long. */
static const uint16_t imix[] = {64, 64, 64, 64, 64, 64, 64, 576, 576, 576, 576, 1500};

unsigned int
frames_largest(void)
{
	return options.size == SIZE_IMIX ? imix[RTE_DIM(imix) - 1] : options.size;
}

unsigned int
frames_segment_room(void)
{
	unsigned int share = (frames_largest() + options.segments - 1) / options.segments;

	return RTE_MAX(share, sizeof(struct head));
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
			share = RTE_MAX(share, sizeof(struct head));
		mbuf->pkt_len = mbuf->data_len = share;
		left -= share;
		if (first == NULL)
			first = mbuf;
		else
			rte_pktmbuf_chain(first, mbuf);
	}
	return first;
}

void
frame_turn_round(struct rte_mbuf *mbuf, const struct port *from)
{
	struct head *head = rte_pktmbuf_mtod(mbuf, struct head *);

	head->ether.src_addr = from->address;
	head->ether.dst_addr = (from->peer != NULL ? from->peer : from)->address;
	if (options.offloads & OFFLOAD_CHECKSUM) {
		mbuf->ol_flags =
			RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
		mbuf->l2_len = sizeof(head->ether);
		mbuf->l3_len = sizeof(head->ip);
		head->ip.hdr_checksum = 0;
		head->udp.dgram_cksum = rte_ipv4_phdr_cksum(&head->ip, mbuf->ol_flags);
	}
}

void
frame_write(struct rte_mbuf *mbuf, const struct port *from, uint16_t flow, uint32_t number)
{
	struct head *head = rte_pktmbuf_mtod(mbuf, struct head *);
	uint16_t ip_length = mbuf->pkt_len - sizeof(head->ether);

	*head = (struct head){
		.ether.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.ip.version_ihl = RTE_IPV4_VHL_DEF,
		.ip.total_length = rte_cpu_to_be_16(ip_length),
		.ip.time_to_live = IPDEFTTL,
		.ip.next_proto_id = IPPROTO_UDP,
		/* RFC 2544 sets these addresses aside for benchmarks. */
		.ip.src_addr = RTE_BE32(RTE_IPV4(198, 18, 0, 1)),
		.ip.dst_addr = RTE_BE32(RTE_IPV4(198, 18, 0, 2)),
		.udp.src_port = rte_cpu_to_be_16(flow),
		.udp.dst_port = RTE_BE16(DISCARD_PORT),
		.udp.dgram_len = rte_cpu_to_be_16(ip_length - sizeof(head->ip)),
		.signature = SIGNATURE,
		.number = number,
	};
	head->ip.hdr_checksum = rte_ipv4_cksum(&head->ip);
	frame_turn_round(mbuf, from);
}

bool
frame_read_number(const struct rte_mbuf *mbuf, uint32_t *number)
{
	const struct head *head = rte_pktmbuf_mtod(mbuf, const struct head *);

	if (mbuf->data_len < sizeof(*head) || head->signature != SIGNATURE)
		return false;
	*number = head->number;
	return true;
}
