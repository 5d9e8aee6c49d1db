/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Whatever the card joins, each packet must be the TCP segment that a sender with a larger MSS
 * would have made: the same stream, with true lengths and checksums.
 */

#include <rte_tcp.h>

#include "rules.h"

#define LRO (RTE_ETH_RX_OFFLOAD_TCP_LRO | RX_CHECKSUMS)
#define MOST_AT_ONCE 48
#define LARGE_ROOM 20000
#define FROM_MPRQ "mprq_en=1,rxqs_min_mprq=1,mprq_log_stride_num=5,mprq_log_stride_size=11"

static struct {
	struct port port;
	struct rte_mempool *pool;
	struct rte_mempool *sent_pool;
	uint32_t longest; /* that has come */
	uint64_t joined;
} rx;

static int
set_up(struct port_options options, uint16_t room, uint32_t limit)
{
	options.pool = rx.pool = pool_new(1536, RTE_PKTMBUF_HEADROOM + room, 0);
	rx.sent_pool = POOL(2048);
	options.descriptors = 1024;
	options.max_lro_frame = limit;
	rx.longest = rx.joined = 0;
	pause_card(true);
	CHECK_OK(port_probe(&rx.port, options));
	CHECK_OK(port_configure(&rx.port));
	return port_set_up(&rx.port);
}

static void
open_lro(struct port_options options, uint16_t room, uint32_t limit)
{
	CHECK_OK(set_up(options, room, limit));
	CHECK_OK(port_start(&rx.port));
	address_frames_to(&rx.port);
}

static void
close_lro(void)
{
	CHECK_XSTAT(&rx.port, "rx_lro_joined_frames", rx.joined);
	port_close(&rx.port);
	pool_free(rx.pool);
	pool_free(rx.sent_pool);
}

/* Checks a packet against the frames that it starts with, and returns how many it holds. */
static uint16_t
check_joined(const struct rte_mbuf *m, const struct frame *frames, uint16_t count)
{
	const uint64_t offloads = rx.port.options.rx_offloads;
	const uint32_t cut =
		frames->tagged && (offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP) ? RTE_VLAN_HLEN : 0;
	struct frame whole = frames[0];
	uint16_t held = 1;

	for (; header_length(&whole) + whole.payload - cut < m->pkt_len &&
	       (m->ol_flags & RTE_MBUF_F_RX_LRO);
	     held++) {
		CHECK(held < count && !frames[held].bad_l4);
		whole.payload += frames[held].payload;
		whole.tcp_flags |= frames[held].tcp_flags;
		whole.acknowledgement = frames[held].acknowledgement;
		whole.ttl_drop = RTE_MAX(whole.ttl_drop, frames[held].ttl_drop);
	}
	check_frame(m, &whole, offloads);
	CHECK_EQUAL((m->ol_flags & RTE_MBUF_F_RX_LRO) != 0, held > 1);
	/* In-tree mlx5 divides the headers up too. */
	if (held > 1)
		CHECK_EQUAL(m->tso_segsz,
			    is_pinion ? (whole.payload + held - 1u) / held : m->pkt_len / held);
	rx.longest = RTE_MAX(rx.longest, m->pkt_len);
	rx.joined += held - 1;
	return held;
}

/* Through the port's own Tx queue, so that a real card can play it. */
static void
pass_frames(const struct frame *frames, uint16_t count)
{
	struct rte_mbuf *packets[MOST_AT_ONCE];
	uint16_t done = 0;

	for (uint16_t i = 0; i < count; i++) {
		packets[i] = segment(rx.sent_pool, header_length(&frames[i]) + frames[i].payload);
		frame_bytes(&frames[i], rte_pktmbuf_mtod(packets[i], uint8_t *));
	}
	WAIT_FOR((done += rte_eth_tx_burst(rx.port.id, 0, &packets[done], count - done)) == count);
	for (done = 0; done < count;) {
		uint16_t taken;

		WAIT_FOR((taken = rte_eth_rx_burst(rx.port.id, 0, packets, 1 + random_below(32))) >
			 0);
		for (uint16_t i = 0; i < taken; i++)
			if (!is_from_stranger(rx.port.stream, packets[i]))
				done += check_joined(packets[i], &frames[done], count - done);
		rte_pktmbuf_free_bulk(packets, taken);
	}
}

static struct frame
first_segment(void)
{
	struct frame frame = frame_of(random_below(2) ? 4 : 6, IPPROTO_TCP);

	randomize_flow(&frame);
	frame.tagged = random_below(4) == 0;
	frame.tcp_options = 12 * random_below(2);
	frame.payload = 200 + random_below(1200);
	return frame;
}

static struct frame
next_segment(struct frame frame, unsigned int odds)
{
	frame.sequence += frame.payload;
	frame.ip_id++;
	frame.acknowledgement += random_below(2);
	frame.ttl_drop = random_below(3);
	frame.tcp_flags = RTE_TCP_ACK_FLAG | (random_below(odds) == 0 ? RTE_TCP_PSH_FLAG : 0);
	frame.bad_l4 = random_below(odds) == 0;
	if (random_below(odds) == 0)
		frame.payload = 1 + random_below(1400);
	/* A gap, and another flow. */
	if (random_below(odds) == 0)
		frame.sequence += 100;
	return random_below(odds) == 0 ? first_segment() : frame;
}

static void
run_streams(unsigned int rounds)
{
	for (unsigned int round = 0; round < repeats(rounds, 30 * rounds); round++) {
		uint16_t count = round == 0 ? MOST_AT_ONCE : 1 + random_below(MOST_AT_ONCE);
		struct frame frames[MOST_AT_ONCE] = {first_segment()};

		if (round == 0)
			frames[0].payload = 1400;
		for (uint16_t i = 1; i < count; i++)
			frames[i] = next_segment(frames[i - 1], round == 0 ? UINT32_MAX :
								round % 2  ? 8 :
									     60);
		if (round % 3 == 1)
			frames[random_below(count)] = frame_of(4, IPPROTO_UDP);
		pass_frames(frames, count);
	}
}

static void
try_limit(struct port_options options, uint16_t room, uint32_t limit, uint32_t reached)
{
	open_lro(options, room, limit);
	run_streams(30);
	CHECK(rx.longest <= RTE_MAX(limit, (uint32_t)LONGEST_FRAME + RTE_VLAN_HLEN));
	/* A real card joins what happens to arrive in time. */
	CHECK(sim == &real_card || rx.longest > reached);
	close_lro();
}

SCENARIO(lro, .needs = "cx5 direct checksum devx", .tags = "rx mlx5 real-card linux",
	 .offloads = "rx:TCP_LRO")
{
	const uint64_t scatter = LRO | RTE_ETH_RX_OFFLOAD_SCATTER;

	try_limit((struct port_options){.rx_offloads = LRO}, LARGE_ROOM, 16384, 14000);
	try_limit((struct port_options){.rx_offloads = scatter | RTE_ETH_RX_OFFLOAD_VLAN_STRIP},
		  2048, 9000, 7000);
	try_limit((struct port_options){.rx_offloads = scatter}, 8192, 65280, 60000);
}

SCENARIO(lro_with_multi_packet_rx, .needs = "cx5 direct checksum devx",
	 .tags = "once mlx5 real-card", .offloads = "rx:TCP_LRO")
{
	const struct port_options options = {.rx_offloads = LRO, .devargs = FROM_MPRQ};
	struct rte_eth_burst_mode mode;

	open_lro(options, LARGE_ROOM, 16384);
	CHECK_OK(rte_eth_rx_burst_mode_get(rx.port.id, 0, &mode));
	CHECK(strstr(mode.info, "MPRQ") != NULL || strstr(mode.info, "Multi-Packet") != NULL);
	close_lro();
	try_limit(options, LARGE_ROOM, 16384, 14000);
}

/* max_lro_pkt_size is only an upper limit. In-tree mlx5 refuses these. */
SCENARIO(lro_keeps_within_the_buffers, .needs = "cx5 direct checksum devx", .tags = "rx")
{
	open_lro((struct port_options){.rx_offloads = LRO}, 4000, 65280);
	run_streams(10);
	CHECK(rx.longest > 2000 && port_stats(&rx.port).ierrors == 0);
	close_lro();
	open_lro((struct port_options){.rx_offloads = LRO | RTE_ETH_RX_OFFLOAD_SCATTER}, 1024,
		 65280);
	run_streams(10);
	CHECK(rx.longest > 15000 && port_stats(&rx.port).ierrors == 0);
	close_lro();
}

SCENARIO(lro_for_one_queue, .needs = "cx5 direct checksum devx", .tags = "once")
{
	const struct rte_eth_rxconf conf = {.offloads = RTE_ETH_RX_OFFLOAD_TCP_LRO};

	for (uint16_t queues = 1; queues <= 2; queues++) {
		struct frame frames[2] = {first_segment()};
		struct rte_mbuf *packets[4];
		uint16_t taken = 0;

		CHECK_OK(set_up((struct port_options){.queues = queues}, LARGE_ROOM, 16384));
		for (uint16_t queue = 0; queue < queues; queue++)
			CHECK_OK(rte_eth_rx_queue_setup(rx.port.id, queue, 256, SOCKET_ID_ANY,
							queue == 0 ? &conf : NULL, rx.pool));
		CHECK_OK(port_start(&rx.port));
		frames[1] = next_segment(frames[0], UINT32_MAX);
		inject_frame(&frames[0]);
		inject_frame(&frames[1]);
		sim->step();
		for (uint16_t queue = 0; queue < queues; queue++)
			taken += rte_eth_rx_burst(rx.port.id, queue, &packets[taken], 4 - taken);
		/* A TIR joins segments only if all of its queues can take that. */
		CHECK_EQUAL(taken, queues);
		rx.joined = 2 - taken;
		rte_pktmbuf_free_bulk(packets, taken);
		close_lro();
	}
}

/* Injects two segments that belong together, and are so long as one frame. */
static void
inject_pair(struct frame frames[2], uint16_t length)
{
	frames[0] = WITH(frame_of(4, IPPROTO_TCP), payload, 1000);
	frames[1] = next_segment(frames[0], UINT32_MAX);
	frames[1].payload = length - header_length(&frames[0]) - frames[0].payload;
	inject_frame(&frames[0]);
	inject_frame(&frames[1]);
}

static void
check_pair_is_joined(void)
{
	struct frame frames[2];
	struct rte_mbuf *m;

	inject_pair(frames, 2000);
	WAIT_FOR(rte_eth_rx_burst(rx.port.id, 0, &m, 1) == 1);
	CHECK_EQUAL(check_joined(m, frames, 2), 2);
	rte_pktmbuf_free(m);
}

/* The port's filter for broadcasts has TIRs without LRO, and so has a rule that drops. */
SCENARIO(lro_outlasts_other_tirs, .needs = "cx5 direct checksum devx", .tags = "once")
{
	sim->set_quirks(0, &(struct sim_quirks){.last_tir_wins = true});
	open_lro((struct port_options){.rx_offloads = LRO}, 4000, 4000);
	check_pair_is_joined();
	flow_port = rx.port;
	add_rule(0, TO_UDP_PORT(53), ACTIONS(DO(DROP)));
	check_pair_is_joined();
	CHECK_OK(rte_eth_dev_rx_queue_stop(rx.port.id, 0));
	CHECK_OK(rte_eth_rx_queue_setup(rx.port.id, 0, 256, SOCKET_ID_ANY, NULL, rx.pool));
	CHECK_OK(rte_eth_dev_rx_queue_start(rx.port.id, 0));
	check_pair_is_joined();
	close_lro();
}

static int
set_up_again(struct rte_mempool *pool, uint64_t offloads)
{
	return rte_eth_rx_queue_setup(rx.port.id, 0, 256, SOCKET_ID_ANY,
				      &(struct rte_eth_rxconf){.offloads = offloads}, pool);
}

/* The TIRs were made at the start. A port without LRO may have left max_lro_pkt_size at 0. */
SCENARIO(lro_cannot_change_while_running, .needs = "cx5 direct checksum devx", .tags = "once")
{
	struct rte_mempool *small = pool_new(512, RTE_PKTMBUF_HEADROOM + 3000, 0);

	for (uint32_t limit = 0; limit <= 4000; limit += 4000) {
		open_lro((struct port_options){0}, 4000, limit);
		CHECK_OK(rte_eth_dev_rx_queue_stop(rx.port.id, 0));
		CHECK_EQUAL(set_up_again(rx.pool, RTE_ETH_RX_OFFLOAD_TCP_LRO), -EINVAL);
		CHECK_OK(set_up_again(rx.pool, 0));
		close_lro();
	}
	CHECK_OK(set_up((struct port_options){.rx_offloads = RX_CHECKSUMS}, 4000, 4000));
	CHECK_OK(set_up_again(rx.pool, RTE_ETH_RX_OFFLOAD_TCP_LRO) || port_start(&rx.port));
	address_frames_to(&rx.port);
	CHECK_OK(rte_eth_dev_rx_queue_stop(rx.port.id, 0));
	CHECK_EQUAL(set_up_again(rx.pool, 0), -EINVAL);
	CHECK_EQUAL(set_up_again(small, RTE_ETH_RX_OFFLOAD_TCP_LRO), -EINVAL);
	CHECK_OK(set_up_again(rx.pool, RTE_ETH_RX_OFFLOAD_TCP_LRO));
	CHECK_OK(rte_eth_dev_rx_queue_start(rx.port.id, 0));
	check_pair_is_joined();
	close_lro();
	pool_free(small);
}

/* The headroom of an attached frame is the end of the stride before it. */
SCENARIO(headroom_is_not_in_an_open_lro_session, .needs = "cx5 direct checksum devx",
	 .tags = "once")
{
	const struct frame other = WITH(frame_of(4, IPPROTO_UDP), payload, 1000);
	struct rte_mbuf *packets[2];
	struct frame frames[2];

	sim->set_quirks(0, &(struct sim_quirks){.late_lro = true});
	open_lro((struct port_options){.rx_offloads = LRO, .devargs = FROM_MPRQ}, 4000, 4000);
	inject_pair(frames, 2048);
	inject_frame(&other);
	WAIT_FOR(rte_eth_rx_burst(rx.port.id, 0, packets, 1) == 1);
	check_frame(packets[0], &other, LRO);
	memset(rte_pktmbuf_prepend(packets[0], RTE_PKTMBUF_HEADROOM), 0, RTE_PKTMBUF_HEADROOM);
	rte_pktmbuf_free(packets[0]);

	inject_frame(&other);
	WAIT_FOR(rte_eth_rx_burst(rx.port.id, 0, packets, 2) == 2);
	CHECK_EQUAL(check_joined(packets[0], frames, 2), 2);
	check_frame(packets[1], &other, LRO);
	CHECK(RTE_MBUF_HAS_EXTBUF(packets[1]));
	rte_pktmbuf_free_bulk(packets, 2);
	close_lro();
}

SCENARIO(lro_timeout, .needs = "cx5 direct checksum devx", .tags = "once")
{
	static const struct {
		const char *devargs;
		uint64_t timeout;
	} cases[] = {{NULL, 8},
		     {"lro_timeout_usec=3", 8},
		     {"lro_timeout_usec=32", 32},
		     {"lro_timeout_usec=1000", 32},
		     {"lro_timeout_usec=70000", 1024}};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		open_lro((struct port_options){.rx_offloads = LRO, .devargs = cases[i].devargs},
			 4000, 4000);
		CHECK_EQUAL(account(0).lro_timeout_us, cases[i].timeout);
		close_lro();
	}
}

SCENARIO(lro_refusals, .needs = "cx5 direct checksum devx", .tags = "once")
{
	CHECK_EQUAL(set_up((struct port_options){.rx_offloads = LRO | RTE_ETH_RX_OFFLOAD_KEEP_CRC},
			   4000, 4000),
		    -EINVAL);
	close_lro();
	CHECK_EQUAL(set_up((struct port_options){.rx_offloads = LRO | RTE_ETH_RX_OFFLOAD_SCATTER},
			   120, 1900),
		    -EINVAL);
	close_lro();
}
