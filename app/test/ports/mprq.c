/* SPDX-License-Identifier: BSD-3-Clause */

/* Multi-packet Rx: what is copied and what is attached, and how long a frame stays whole. */

#include "shared_port.h"

#define MPRQ "mprq_en=1,rxqs_min_mprq=1"
#define RING 256
/* More frames than a queue's buffers have strides, with all spares. */
#define MANY (6 * RING)

static bool
is_multi_packet(const struct port *port)
{
	struct rte_eth_burst_mode mode;

	CHECK_OK(rte_eth_rx_burst_mode_get(port->id, 0, &mode));
	return strstr(mode.info, "MPRQ") != NULL || strstr(mode.info, "Multi-Packet") != NULL;
}

static struct rte_mbuf *
take_one(struct stream *stream, uint16_t length)
{
	/* In-tree mlx5 takes no fewer than four at a time. */
	struct rte_mbuf *packets[4];

	inject(stream, length);
	WAIT_FOR(rte_eth_rx_burst(stream->rx_port, stream->queue, packets, 4) == 1);
	check_packet(stream, packets[0]);
	return packets[0];
}

static bool
comes_attached(struct stream *stream, uint16_t length)
{
	struct rte_mbuf *m = take_one(stream, length);
	bool attached = RTE_MBUF_HAS_EXTBUF(m);

	rte_pktmbuf_free(m);
	return attached;
}

/* An application may use all of an mbuf's headroom and tailroom. */
static void
scribble_around(struct rte_mbuf *m)
{
	CHECK_EQUAL(rte_pktmbuf_headroom(m), RTE_PKTMBUF_HEADROOM);
	memset(m->buf_addr, 0xee, rte_pktmbuf_headroom(m));
	memset(rte_pktmbuf_mtod_offset(m, char *, m->data_len), 0xee, rte_pktmbuf_tailroom(m));
}

/* Checks the last so many frames of the stream once more, and frees them. */
static void
check_again(struct stream *stream, struct rte_mbuf **held, uint32_t first, uint32_t count)
{
	uint32_t received = stream->received;

	stream->received = first;
	for (uint32_t i = 0; i < count; i++)
		check_packet(stream, held[i]);
	stream->received = received;
	rte_pktmbuf_free_bulk(held, count);
}

SCENARIO(mprq_copies_short_frames_and_attaches_long_ones, .needs = "direct cx5",
	 .tags = "once mlx5", .devargs = MPRQ ",mprq_max_memcpy_len=200")
{
	struct port port = port_open((struct port_options){0});

	CHECK(is_multi_packet(&port));
	pause_card(true);
	for (int round = 0; round < 600; round++) {
		CHECK(!comes_attached(port.stream, 60 + round % 141));
		CHECK(comes_attached(port.stream, 201 + round));
	}
	port_close(&port);
}

SCENARIO(mprq_frames_stay_whole_while_they_are_held, .needs = "direct cx5", .tags = "once",
	 .devargs = MPRQ, .arguments = {"11", "8", "6"})
{
	struct rte_mempool *pool = POOL(4096);
	static struct rte_mbuf *held[MANY];
	static struct stream stream;
	unsigned int attached = 0;
	char devargs[32];
	struct port port;
	uint32_t first;

	snprintf(devargs, sizeof(devargs), "mprq_log_stride_size=%s", argument);
	port = port_open(
		(struct port_options){.descriptors = strcmp(argument, "6") == 0 ? 2 * RING : RING,
				      .pool = pool,
				      .devargs = devargs});
	CHECK(is_multi_packet(&port));
	pause_card(true);
	for (int round = 0; round < 3; round++) {
		first = port.stream->made;
		attached = 0;
		for (unsigned int i = 0; i < MANY; i++) {
			held[i] = take_one(port.stream, 60 + random_below(1455));
			attached += RTE_MBUF_HAS_EXTBUF(held[i]) != 0;
			scribble_around(held[i]);
			if (i == 100 && round == 1) {
				CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 0));
				CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0));
			}
		}
		/* Strides of 64 bytes leave no frame its headroom. Otherwise the spares run out. */
		CHECK(strcmp(argument, "6") == 0 ? attached == 0 : attached > 50);
		CHECK(!comes_attached(port.stream, 1100));
		if (round < 2)
			check_again(port.stream, held, first, MANY);
	}
	CHECK_EQUAL(port_stats(&port).ierrors + port_stats(&port).imissed, 0);
	CHECK_EQUAL(account(0).rx_fillers > 0, strcmp(argument, "11") != 0);
	stream = *port.stream;
	port_close(&port);

	/* Whatever the close has freed is used again. */
	port = port_open((struct port_options){.descriptors = RING, .pool = pool});
	transmit_from(port.stream, pool, MANY, LONG_FRAME);
	collect(port.stream);
	check_again(&stream, held, first, MANY);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(mprq_frames_are_sent_without_a_copy, .needs = "direct cx5", .tags = "once",
	 .devargs = MPRQ)
{
	struct rte_mempool *pool = POOL(1024);
	struct port port = port_open((struct port_options){.descriptors = RING, .pool = pool});
	struct port other = port_open((struct port_options){.card = 1});

	for (int i = 0; i < MANY; i++) {
		struct rte_mbuf *m = take_one(port.stream, LONG_FRAME);
		struct stream *out = i % 2 == 0 ? port.stream : other.stream;

		CHECK(RTE_MBUF_HAS_EXTBUF(m));
		CHECK_EQUAL(rte_mbuf_data_iova(m), rte_mem_virt2iova(rte_pktmbuf_mtod(m, void *)));
		make_frame(out, rte_pktmbuf_mtod(m, void *), LONG_FRAME);
		transmit_one(out, m);
		collect(out);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	CHECK_XSTAT(&other, "tx_copied_packets", 0);
	/* The other port still has some in its Tx queue. */
	port_close(&port);
	port_close(&other);
	pool_free(pool);
}

SCENARIO(mprq_copies_once_any_port_has_fast_free, .needs = "direct cx5", .tags = "once",
	 .devargs = MPRQ)
{
	struct port port = port_open((struct port_options){0}), other;

	CHECK(comes_attached(port.stream, LONG_FRAME));
	other = port_open(
		(struct port_options){.card = 1, .tx_offloads = RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE});
	for (uint16_t length = 60; length <= 1514; length++)
		CHECK(!comes_attached(port.stream, length));
	port_close(&other);
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_OK(port_start(&port));
	CHECK(comes_attached(port.stream, LONG_FRAME));
	port_close(&port);
}

static void
check_ordinary(struct port_options options)
{
	struct port port = port_open(options);

	CHECK(!is_multi_packet(&port));
	transmit_from(port.stream, port.pool, 100, 100);
	collect(port.stream);
	port_close(&port);
}

SCENARIO(mprq_falls_back_to_an_ordinary_queue, .needs = "direct cx5", .tags = "once",
	 .devargs = "mprq_en=1")
{
	char *area = area_mappable(4096 * 2 * KIB);
	struct rte_mempool *pinned = pool_pinned(area, 4096, 2 * KIB);

	check_ordinary((struct port_options){.queues = 2});
	check_ordinary((struct port_options){.devargs = "rxqs_min_mprq=1", .pool = pinned});
	check_ordinary((struct port_options){.devargs = "rxqs_min_mprq=1", .descriptors = 64});
	check_ordinary((struct port_options){.devargs = "rxqs_min_mprq=1",
					     .mtu = 9000,
					     .rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER});
	/* The pool fits this budget, and the buffers do not. */
	check_ordinary((struct port_options){
		.devargs = "rxqs_min_mprq=1,mprq_log_stride_size=13,mr_budget=24M"});
	sim->withhold(0, SIM_FEATURE_STRIDING_RQ);
	check_ordinary((struct port_options){.devargs = "rxqs_min_mprq=1"});
	pool_free(pinned);
	area_free(area, 4096 * 2 * KIB);
}

SCENARIO(mprq_under_overload, .needs = "direct cx5", .tags = "once", .devargs = MPRQ,
	 .arguments = {"mprq_log_stride_num=3", "mprq_log_stride_size=9", "mprq_log_stride_num=99"})
{
	struct port port = port_open(
		(struct port_options){.descriptors = strstr(argument, "99") != NULL ? 32768 : 128,
				      .devargs = argument,
				      .pool = POOL(33000)});

	CHECK(is_multi_packet(&port));
	pause_card(true);
	for (unsigned int round = 0; round < repeats(1000, 30000); round++) {
		struct rte_mbuf *packets[40];
		uint16_t count;

		sim->shape_compression(0, random_below(64), true);
		/* A frame that is missed is made again. */
		for (int i = 0; i < 30; i++) {
			uint64_t missed = account(0).rx_no_buffer;
			uint32_t first = port.stream->made;

			inject(port.stream, round % 8 == 0 ? 60 + random_below(1455) : 100);
			if (round % 8 != 0 && i < 29 && first - port.stream->received < 32)
				continue;
			sim->step();
			port.stream->made -= account(0).rx_no_buffer - missed;
		}
		count = rte_eth_rx_burst(port.id, 0, packets, 1 + random_below(RTE_DIM(packets)));
		for (uint16_t i = 0; i < count; i++)
			check_packet(port.stream, packets[i]);
		rte_pktmbuf_free_bulk(packets, count);
	}
	collect(port.stream);
	CHECK_EQUAL(port_stats(&port).imissed, account(0).rx_no_buffer);
	CHECK_EQUAL(port_stats(&port).ierrors, 0);
	port_close(&port);
	pool_free(port.pool);
}

SCENARIO(mprq_frames_wait_for_an_empty_pool, .needs = "direct cx5", .tags = "once", .devargs = MPRQ)
{
	struct rte_mempool *pool = POOL(RING);
	struct port port = port_open((struct port_options){.descriptors = RING, .pool = pool});
	struct rte_mbuf *held[RING];

	pause_card(true);
	for (int i = 0; i < RING; i++)
		held[i] = take_one(port.stream, i % 2 == 0 ? 64 : LONG_FRAME);
	CHECK(port_stats(&port).rx_nombuf > 0);
	for (int i = 0; i < 100; i++)
		inject(port.stream, LONG_FRAME);
	sim->step();
	CHECK_EQUAL(receive(port.stream), 0);
	rte_pktmbuf_free_bulk(held, RING);
	collect(port.stream);
	CHECK_EQUAL(port_stats(&port).imissed, 0);
	port_close(&port);
	pool_free(pool);
}

static void
free_held_mbuf(void)
{
	rte_pktmbuf_free((struct rte_mbuf *)(void *)shared()->area);
}

SCENARIO(mprq_frames_are_freed_by_a_secondary, .needs = "direct cx5", .tags = "once",
	 .memory = "huge", .devargs = MPRQ)
{
	struct rte_mbuf *m;

	begin_with_secondary((struct port_options){0});
	in_secondary(exchange);
	m = take_one(STREAM, LONG_FRAME);
	CHECK(RTE_MBUF_HAS_EXTBUF(m));
	shared()->area = (char *)m;
	CHECK_OK(rte_eth_dev_stop(PORT->id));
	in_secondary(free_held_mbuf);
	end_with_secondary();
}

SCENARIO(frames_are_padded_to_cache_lines, .needs = "direct cx5", .tags = "once mlx5",
	 .devargs = "rxq_pkt_pad_en=1")
{
	struct port port = port_open((struct port_options){0});
	struct rte_mbuf *m = take_one(port.stream, 70);

	/* The card pads with junk, and the pool is fresh. */
	CHECK(*rte_pktmbuf_mtod_offset(m, uint8_t *, 127) != 0);
	CHECK_EQUAL(*rte_pktmbuf_mtod_offset(m, uint8_t *, 128), 0);
	rte_pktmbuf_free(m);
	port_close(&port);
}

SCENARIO(doorbells_are_uncached_on_request, .needs = "direct cx5", .tags = "once mlx5")
{
	for (int mode = 2; mode >= 0; mode--) {
		uint64_t before = account(0).uncached_sqs;
		char devargs[16];
		struct port port;

		snprintf(devargs, sizeof(devargs), "sq_db_nc=%d", mode);
		port = port_open((struct port_options){.devargs = devargs});
		transmit_from(port.stream, port.pool, 200, LONG_FRAME);
		collect(port.stream);
		CHECK_EQUAL(account(0).uncached_sqs > before, mode == 1);
		CHECK(getenv("MLX5_SHUT_UP_BF") == NULL);
		port_close(&port);
	}
}
