/* SPDX-License-Identifier: BSD-3-Clause */

/* The offloads that work on headers, with the payload in memory that the processor cannot read. */

#include <rte_tcp.h>
#include <rte_udp.h>
#include <rte_vxlan.h>

#include "device_memory.h"

#define BUFFER (2 * KIB)
#define BUFFERS 1024
#define PAYLOAD_AT (BUFFERS * BUFFER)
#define SEGMENT_SIZE 500
#define PAYLOAD (8 * SEGMENT_SIZE)
#define FIRST_BUFFER 128
#define RX_OFFLOADS                                                                                \
	(RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER |                            \
	 RTE_ETH_RX_OFFLOAD_TCP_LRO | RTE_ETH_RX_OFFLOAD_CHECKSUM)
#define TX_OFFLOADS                                                                                \
	(RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_TCP_TSO |                              \
	 RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |                        \
	 RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM)

#define L2 sizeof(struct rte_ether_hdr)
#define L3 sizeof(struct rte_ipv4_hdr)
#define L4 sizeof(struct rte_tcp_hdr)
#define TUNNEL (sizeof(struct rte_udp_hdr) + sizeof(struct rte_vxlan_hdr))

static void
append(struct rte_mbuf *m, const void *header, uint16_t length)
{
	memcpy(rte_pktmbuf_append(m, length), header, length);
}

static void
append_ip(struct rte_mbuf *m, uint8_t protocol, uint16_t payload)
{
	append(m,
	       &(struct rte_ether_hdr){
		       {{2, 0, 0, 0, 0, 1}}, {{2, 0, 0, 0, 0, 2}}, RTE_BE16(RTE_ETHER_TYPE_IPV4)},
	       L2);
	append(m,
	       &(struct rte_ipv4_hdr){.version_ihl = RTE_IPV4_VHL_DEF,
				      .total_length = rte_cpu_to_be_16(L3 + payload),
				      .time_to_live = 64,
				      .next_proto_id = protocol,
				      .src_addr = RTE_BE32(1),
				      .dst_addr = RTE_BE32(2)},
	       L3);
}

/* So many of the headers' last bytes are left out of host memory. */
static struct rte_mbuf *
tso_packet(const struct port *port, const struct device_memory *memory, bool tunnelled,
	   uint16_t cut)
{
	const uint16_t inner = L2 + L3 + L4 + PAYLOAD;
	struct rte_mbuf *m = segment(port->pool, 0);

	m->ol_flags = RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;
	m->tx_offload = rte_mbuf_tx_offload(L2, L3, L4, SEGMENT_SIZE, 0, 0, 0);
	if (tunnelled) {
		append_ip(m, IPPROTO_UDP, TUNNEL + inner);
		append(m,
		       &(struct rte_udp_hdr){RTE_BE16(1), RTE_BE16(RTE_VXLAN_DEFAULT_PORT),
					     RTE_BE16(TUNNEL + inner), 0},
		       sizeof(struct rte_udp_hdr));
		append(m, (const uint8_t[8]){8}, sizeof(struct rte_vxlan_hdr));
		m->ol_flags |= RTE_MBUF_F_TX_TUNNEL_VXLAN | RTE_MBUF_F_TX_OUTER_IPV4 |
			       RTE_MBUF_F_TX_OUTER_IP_CKSUM;
		m->tx_offload = rte_mbuf_tx_offload(TUNNEL + L2, L3, L4, SEGMENT_SIZE, L3, L2, 0);
	}
	append_ip(m, IPPROTO_TCP, L4 + PAYLOAD);
	append(m,
	       &(struct rte_tcp_hdr){.src_port = RTE_BE16(1),
				     .dst_port = RTE_BE16(2),
				     .data_off = L4 / 4 << 4,
				     .tcp_flags = RTE_TCP_ACK_FLAG},
	       L4);
	CHECK_OK(rte_pktmbuf_trim(m, cut));
	return chain(m,
		     segment_at(port->pool, memory->area + PAYLOAD_AT - cut, PAYLOAD + cut, NULL));
}

/* Checks the payloads of all that comes of one packet, and returns how many packets that is. */
static unsigned int
receive_payload(const struct port *port, const struct device_memory *memory, size_t headers)
{
	unsigned int packets = 0;

	for (size_t done = 0; done < PAYLOAD; packets++) {
		char frame[2 * PAYLOAD];
		struct rte_mbuf *m;

		WAIT_FOR(rte_eth_rx_burst(port->id, 0, &m, 1) == 1);
		CHECK(m->nb_segs > 1 && m->pkt_len - headers <= PAYLOAD - done);
		read_through(memory, m, frame);
		CHECK_OK(memcmp(frame + headers, memory->view + PAYLOAD_AT + done,
				m->pkt_len - headers));
		done += m->pkt_len - headers;
		rte_pktmbuf_free(m);
	}
	return packets;
}

SCENARIO(tso_from_and_lro_into_a_dmabuf, .needs = "cx5 direct checksum tso devx",
	 .tags = "once mr linux")
{
	union rte_eth_rxseg segments[2] = {0};
	struct device_memory memory;
	struct rte_mempool *payloads;
	struct rte_mbuf *m;
	struct port port;

	pause_card(true);
	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 256,
							 .rx_offloads = RX_OFFLOADS,
							 .tx_offloads = TX_OFFLOADS,
							 .max_lro_frame = 2 * PAYLOAD}));
	memory = device_memory_for(&port, PAYLOAD_AT + 2 * PAGE);
	for (size_t i = 0; i < PAYLOAD; i++)
		memory.view[PAYLOAD_AT + i] = (char)random_below(256);
	payloads = pool_pinned(memory.area, BUFFERS, BUFFER);
	CHECK_OK(port_configure(&port) || port_set_up(&port));
	CHECK_EQUAL(rte_eth_rx_queue_setup(port.id, 0, 256, SOCKET_ID_ANY, NULL, payloads),
		    -EINVAL);
	segments[0].split = (struct rte_eth_rxseg_split){.mp = port.pool, .length = FIRST_BUFFER};
	segments[1].split = (struct rte_eth_rxseg_split){.mp = payloads};
	CHECK_OK(rte_eth_rx_queue_setup(
		port.id, 0, 256, SOCKET_ID_ANY,
		&(struct rte_eth_rxconf){.rx_seg = segments, .rx_nseg = 2, .offloads = RX_OFFLOADS},
		NULL));
	CHECK_OK(port_start(&port));

	for (int tunnelled = 0; tunnelled < 2; tunnelled++) {
		unsigned int packets;

		for (int cut = 1; cut >= 0; cut--) {
			m = tso_packet(&port, &memory, tunnelled, cut);
			CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, &m, 1), 1);
		}
		CHECK_XSTAT(&port, "tx_unreadable_dropped", 1 + tunnelled);
		packets = receive_payload(&port, &memory,
					  L2 + L3 + L4 + tunnelled * (L2 + L3 + TUNNEL));
		CHECK(tunnelled || packets < PAYLOAD / SEGMENT_SIZE);
	}
	port_close(&port);
	pool_free(payloads);
	device_memory_free(&memory);
}
