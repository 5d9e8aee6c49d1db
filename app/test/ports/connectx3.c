/* SPDX-License-Identifier: BSD-3-Clause */

/* What a ConnectX-3 asks of a driver that writes its Tx WQEs itself. */

#include <infiniband/mlx4dv.h>

#include "frames.h"

#define SHORTEST_FOR_THE_CARD 17

struct burst {
	const struct port *port;
	struct rte_mbuf *packets[12];
	uint16_t count;
	uint16_t sent;
};

static void
send_burst(void *context)
{
	struct burst *burst = context;

	burst->sent = rte_eth_tx_burst(burst->port->id, 0, burst->packets, burst->count);
}

/* One in so many is a chain of up to four WQEBBs, at places that differ from lap to lap. */
static struct rte_mbuf *
mixed_packet(const struct port *port, uint32_t one_in)
{
	struct rte_mbuf *head = segment(port->pool, 100);

	for (uint32_t more = random_below(one_in) == 0 ? random_below(15) : 0; more > 0; more--)
		chain(head, segment(port->pool, 20));
	return fill(port->stream, head);
}

/* The card fetches ahead and runs what it finds, after each instruction of the burst. */
SCENARIO(an_eager_card_sees_only_whole_wqes, .needs = "cx3 direct", .tags = "once")
{
	struct port port = port_open_paused((struct port_options){
		.descriptors = 64, .tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct burst burst = {.port = &port};

	sim->set_quirks(0, &(struct sim_quirks){.eager_fetch = true});
	for (unsigned int round = 0; round < repeats(400, 4000); round++) {
		burst.count = 1 + random_below(RTE_DIM(burst.packets));
		/* Some stretches have hardly a chain. */
		for (uint16_t i = 0; i < burst.count; i++)
			burst.packets[i] = mixed_packet(&port, round / 25 % 2 ? 200 : 3);
		/* Stepping is slow, and the first laps only leave their traces in the SQ. */
		if (round < 40 || round % 16 != 0 || !sim->interleave(send_burst, &burst))
			send_burst(&burst);
		CHECK_EQUAL(burst.sent, burst.count);
		collect(port.stream);
	}
	drain(port.stream);
	CHECK_EQUAL(account(0).error_completions, 0);
	port_close(&port);
}

/* A queue that has run for a while takes a shorter way with single packets. */
SCENARIO(an_eager_card_and_single_packets, .needs = "cx3 direct", .tags = "once")
{
	struct rte_mempool *pool = POOL(4096);
	struct port port = port_open_paused(
		(struct port_options){.pool = pool, .tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct burst burst = {.port = &port, .count = 1};

	sim->set_quirks(0, &(struct sim_quirks){.eager_fetch = true});
	for (unsigned int round = 0; round < repeats(4000, 40000); round++) {
		burst.packets[0] = mixed_packet(&port, 50);
		if (round % 100 != 0 || !sim->interleave(send_burst, &burst))
			send_burst(&burst);
		CHECK_EQUAL(burst.sent, 1);
		collect(port.stream);
	}
	drain(port.stream);
	CHECK_EQUAL(account(0).error_completions, 0);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(a_full_sq_leaves_room_to_fetch_ahead, .needs = "cx3 direct", .tags = "rings sample")
{
	struct port port = port_open_paused((struct port_options){
		.descriptors = 64, .tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});

	sim->set_quirks(0, &(struct sim_quirks){.eager_fetch = true});
	for (unsigned int round = 0; round < repeats(100, 5000); round++) {
		struct rte_mbuf *m;

		do
			m = mixed_packet(&port, 1);
		while (rte_eth_tx_burst(port.id, 0, &m, 1) == 1);
		port.stream->made--;
		rte_pktmbuf_free(m);
		collect(port.stream);
	}
	drain(port.stream);
	CHECK_EQUAL(port_stats(&port).oerrors, 0);
	port_close(&port);
}

static struct rte_mbuf *
runt(const struct port *port, uint16_t length)
{
	struct rte_mbuf *m = segment(port->pool, length);

	memset(rte_pktmbuf_mtod(m, void *), 0xff, RTE_ETHER_MIN_LEN);
	return m;
}

/* The direct path pads what is too short for the card. On the verbs path it counts as bad. */
SCENARIO(runts_never_reach_the_card, .needs = "cx3 pinion", .tags = "tx sample")
{
	struct port port = port_open_paused((struct port_options){0});
	uint64_t sent = 0, bytes = 0;

	for (uint16_t length = RTE_ETHER_HDR_LEN - 1; length <= 20; length++) {
		bool goes =
			length >= (has_metadata(&port) ? RTE_ETHER_HDR_LEN : SHORTEST_FOR_THE_CARD);
		struct rte_mbuf *m = runt(&port, length);

		CHECK_EQUAL(rte_eth_tx_prepare(port.id, 0, &m, 1), goes);
		CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, &m, 1), 1);
		if (!goes)
			continue;
		WAIT_FOR(rte_eth_rx_burst(port.id, 0, &m, 1) == 1);
		for (uint16_t i = 0; i < m->data_len; i++)
			CHECK_EQUAL(rte_pktmbuf_mtod(m, uint8_t *)[i], i < length ? 0xff : 0);
		rte_pktmbuf_free(m);
		sent++;
		bytes += length;
	}
	CHECK_EQUAL(port_stats(&port).opackets, sent);
	CHECK_EQUAL(port_stats(&port).obytes, bytes);
	CHECK_EQUAL(port_stats(&port).oerrors, 8 - sent);
	port_close(&port);
}

static struct rte_mbuf *
three_tcp_segments(const struct port *port)
{
	struct frame frame = frame_of(4, IPPROTO_TCP);
	struct rte_mbuf *m;

	frame.payload = 1200;
	m = segment(port->pool, header_length(&frame) + frame.payload);
	frame_bytes(&frame, rte_pktmbuf_mtod(m, uint8_t *));
	m->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_SEG;
	m->tx_offload = rte_mbuf_tx_offload(l2_length(&frame), l3_length(&frame), l4_length(&frame),
					    500, 0, 0, 0);
	return m;
}

SCENARIO(each_kind_of_lost_wqe_is_counted_exactly, .needs = "cx3 direct tso", .tags = "recovery")
{
	struct port port = port_open_paused((struct port_options){
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_TCP_TSO});
	struct rte_mbuf *packets[] = {runt(&port, 70), three_tcp_segments(&port), runt(&port, 15),
				      runt(&port, 80), three_tcp_segments(&port)};

	for (int i = 0; i < 9; i++)
		chain(packets[3], runt(&port, 30));
	sim->fail_descriptor(0, SIM_TX, 2, MLX4_CQE_SYNDROME_LOCAL_PROT_ERR);
	CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, packets, RTE_DIM(packets)), RTE_DIM(packets));
	WAIT_FOR(xstat(&port, "tx_queue_recoveries") == 1);
	CHECK_EQUAL(port_stats(&port).oerrors, 3 + 1 + 1 + 3);
	CHECK_EQUAL(port_stats(&port).opackets, 1);
	CHECK_EQUAL(port_stats(&port).obytes, 70);
	port_close(&port);
}
