/* SPDX-License-Identifier: BSD-3-Clause */

/* With RTE_ETH_RX_OFFLOAD_KEEP_CRC, the CRC lies behind a packet's data, and in no length. */

#include "rules.h"

#define SMALL_ROOM 256

/* Reads on behind each mbuf's data, up to the end of its buffer. */
static void
check_with_crc(const struct rte_mbuf *head, const uint8_t *bytes, uint32_t length)
{
	uint32_t compared = 0, counted = 0, segments = 0;

	CHECK_EQUAL(head->pkt_len, length);
	for (const struct rte_mbuf *m = head; m != NULL; m = m->next, segments++) {
		uint32_t part = RTE_MIN(length + RTE_ETHER_CRC_LEN - compared,
					(uint32_t)m->buf_len - m->data_off);

		CHECK(part > 0);
		CHECK_EQUAL(memcmp(rte_pktmbuf_mtod(m, const void *), bytes + compared, part), 0);
		compared += part;
		counted += m->data_len;
	}
	CHECK_EQUAL(counted, length);
	CHECK_EQUAL(head->nb_segs, segments);
	/* The in-tree drivers lose what does not fit the last mbuf that has data. */
	CHECK(!is_pinion || compared == length + RTE_ETHER_CRC_LEN);
}

/* Sends like frames, so that their CQEs are compressed, and returns their bytes. */
static uint32_t
send_round(const struct port *port, struct rte_mempool *pool, uint16_t length, uint16_t count)
{
	struct frame frame = frame_of(4, IPPROTO_UDP);
	uint8_t bytes[LONGEST_FRAME + RTE_ETHER_CRC_LEN] __rte_aligned(2);
	uint32_t crc;

	resize_frame(&frame, length);
	frame.sequence = length;
	crc = rte_cpu_to_le_32(ethernet_crc(bytes, frame_bytes(&frame, bytes)));
	memcpy(bytes + length, &crc, sizeof(crc));
	for (uint16_t i = 0; i < count; i++) {
		struct rte_mbuf *m = segment(pool, length);

		memcpy(rte_pktmbuf_mtod(m, void *), bytes, length);
		WAIT_FOR(rte_eth_tx_burst(port->id, 0, &m, 1) == 1);
	}
	for (uint16_t done = 0, taken; done < count;) {
		struct rte_mbuf *packets[32];

		WAIT_FOR((taken = rte_eth_rx_burst(port->id, 0, packets, RTE_DIM(packets))) > 0);
		for (uint16_t i = 0; i < taken; i++) {
			if (is_from_stranger(port->stream, packets[i]))
				continue;
			check_with_crc(packets[i], bytes, length);
			done++;
		}
		rte_pktmbuf_free_bulk(packets, taken);
	}
	return (uint32_t)length * count;
}

static void
try_lengths(struct rte_mempool *rx_pool, uint64_t offloads)
{
	struct rte_mempool *pool = POOL(1024);
	struct port port = port_open_paused(
		(struct port_options){.pool = rx_pool,
				      .descriptors = 512,
				      .rx_offloads = RTE_ETH_RX_OFFLOAD_KEEP_CRC | offloads});
	const uint64_t strangers_bytes = strangers.bytes;
	uint64_t bytes = send_round(&port, pool, LONGEST_FRAME, 3);

	/* The CRC ends before a buffer's end, at it, across it, and wholly behind it. */
	for (uint16_t length = SMALL_ROOM - 6; length <= SMALL_ROOM + 2; length++)
		bytes += send_round(&port, pool, length, 1 + random_below(10));
	for (uint16_t length = SHORTEST_FRAME; length < 135; length += 1 + length / 70)
		bytes += send_round(&port, pool, length, 1 + random_below(3));
	CHECK_EQUAL(port_stats(&port).ibytes, bytes + strangers.bytes - strangers_bytes);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(keep_crc, .needs = "keep-fcs", .tags = "rx mlx5 mlx4 sample real-card linux",
	 .mlx5_devargs = "rx_vec_en=0", .offloads = "rx:KEEP_CRC")
{
	struct rte_mempool *small = pool_new(4096, RTE_PKTMBUF_HEADROOM + SMALL_ROOM, 0);

	try_lengths(NULL, 0);
	try_lengths(small, RTE_ETH_RX_OFFLOAD_SCATTER);
	pool_free(small);
}

SCENARIO(keep_crc_needs_room_for_it, .needs = "keep-fcs", .tags = "once")
{
	struct rte_mempool *pool =
		pool_new(1024, RTE_PKTMBUF_HEADROOM + LONGEST_FRAME + RTE_VLAN_HLEN, 0);
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.pool = pool, .descriptors = 64}));
	CHECK_OK(port_configure(&port));
	CHECK_OK(port_set_up(&port));
	port.options.rx_offloads = RTE_ETH_RX_OFFLOAD_KEEP_CRC;
	CHECK_OK(port_configure(&port));
	CHECK_EQUAL(port_set_up(&port), -EINVAL);
	port_close(&port);
	pool_free(pool);
}

/* The burst would take the last four bytes of such a card's decapsulated packets for their CRC. */
SCENARIO(keep_crc_excludes_decap, .needs = "cx5 direct devx keep-fcs", .tags = "once")
{
	const struct rte_eth_rxconf keeps = {.offloads = RTE_ETH_RX_OFFLOAD_KEEP_CRC};
	const struct rte_flow_item *vxlan = PATTERN(ANY(ETH), ANY(IPV4), ANY(UDP), ANY(VXLAN));
	const struct rte_flow_action *decap = ACTIONS(DO(VXLAN_DECAP), QUEUE(0));
	struct rte_flow_error error;

	sim->withhold(0, SIM_FEATURE_FCS_WITH_DECAP);
	open_flow_port(0);
	add_rule(0, vxlan, decap);
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	CHECK_EQUAL(
		rte_eth_rx_queue_setup(flow_port.id, 0, 256, SOCKET_ID_ANY, &keeps, flow_port.pool),
		-EINVAL);
	flow_port.options.rx_offloads = keeps.offloads;
	CHECK_EQUAL(port_configure(&flow_port), -ENOTSUP);
	flush();
	CHECK_OK(port_configure(&flow_port));
	CHECK_EQUAL(rte_flow_validate(flow_port.id, &(struct rte_flow_attr){.ingress = 1}, vxlan,
				      decap, &error),
		    -ENOTSUP);
	port_close(&flow_port);
}
