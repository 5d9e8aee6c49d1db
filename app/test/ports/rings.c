/* SPDX-License-Identifier: BSD-3-Clause */

/* Errors on the rings, and the rings at their limits. */

#include <infiniband/mlx5dv.h>

#include "rig.h"

/* In-tree mlx5 recovers inside its bursts, and has no counter to wait for. */
static void
await_recovery(const struct port *port, const char *counter, uint64_t count)
{
	for (int i = 0; i < 100 && !is_pinion; i++)
		receive(port->stream);
	WAIT_FOR(!is_pinion || xstat(port, counter) == count);
}

SCENARIO(rx_frames_too_long, .tags = "rings each-burst")
{
	struct rte_mempool *pool = pool_new(512, RTE_PKTMBUF_HEADROOM + 1100, 0);
	struct port port =
		port_open((struct port_options){.descriptors = 128, .mtu = 1000, .pool = pool});
	unsigned int too_long = 0;

	pause_card(true);
	for (unsigned int round = 0; round < repeats(200, 5000); round++) {
		for (unsigned int i = random_below(64); i > 0; i--) {
			if (random_below(8) != 0) {
				inject(port.stream, 1000 + random_below(101));
				continue;
			}
			inject(port.stream, 1101 + random_below(400));
			port.stream->made--;
			too_long++;
		}
		inject(port.stream, 1100);
		collect(port.stream);
	}
	CHECK_EQUAL(port_stats(&port).ierrors, too_long);
	CHECK_XSTAT(&port, "rx_queue_recoveries", 0);
	/* For the message, which the control thread writes. */
	usleep(200000);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(rx_fatal_error, .tags = "rings recovery each-burst races linux")
{
	struct rte_mempool *pool = POOL(256), *tx_pool = POOL(1024);
	struct port port = port_open((struct port_options){.descriptors = 128, .pool = pool});

	pause_card(true);
	for (unsigned int round = 1; round <= repeats(20, 300); round++) {
		unsigned int good = random_below(70), count = 0;
		struct rte_mbuf *held[256];

		/* Sometimes the card also refuses a step of the recovery. */
		sim->fail_command(0, is_pinion ? random_below(3) : 0, ENOMEM);
		sim->fail_descriptor(0, SIM_RX, good + 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		for (unsigned int i = 0; i < good + 5; i++)
			inject(port.stream, LONG_FRAME);
		sim->step();
		/* Every other time the pool is empty throughout. */
		if (round % 2 == 0) {
			count = rte_mempool_avail_count(pool);
			CHECK_OK(rte_pktmbuf_alloc_bulk(pool, held, count));
		}
		for (unsigned int i = 0, first = count; i < 5; i++) {
			count += rte_eth_rx_burst(port.id, 0, &held[count], 32);
			for (; first < count; first++)
				check_packet(port.stream, held[first]);
		}
		CHECK_EQUAL(port.stream->made - port.stream->received, 5);
		write_off(port.stream);
		await_recovery(&port, "rx_queue_recoveries", round);
		CHECK(!is_pinion || port_stats(&port).ierrors == round);
		rte_pktmbuf_free_bulk(held, count);

		await_recovery(&port, "rx_queue_recoveries", round);
		CHECK_EQUAL(receive(port.stream), 0);
		transmit_from(port.stream, tx_pool, 200 + random_below(100), LONG_FRAME);
		collect(port.stream);
	}
	port_close(&port);
	pool_free(pool);
	pool_free(tx_pool);
}

SCENARIO(tx_error_in_a_full_ring, .tags = "rings recovery each-burst linux")
{
	struct rte_mempool *pool = POOL(1024);
	struct port port = port_open((struct port_options){.descriptors = 256});
	uint64_t accepted = 0;

	pause_card(true);
	for (unsigned int round = 1; round <= repeats(10, 200); round++) {
		unsigned int failing = 1 + random_below(20), burst = 2 + random_below(7), taken;
		uint32_t arrived = port.stream->received;

		sim->fail_descriptor(0, SIM_TX, failing, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		do {
			struct rte_mbuf *packets[8];

			for (unsigned int i = 0; i < burst; i++)
				packets[i] = packet(port.stream, pool, LONG_FRAME);
			taken = rte_eth_tx_burst(port.id, 0, packets, burst);
			rte_pktmbuf_free_bulk(&packets[taken], burst - taken);
			accepted += taken;
		} while (taken > 0);
		sim->step();
		while (receive(port.stream) > 0)
			;
		CHECK(failing == 1 || port.stream->received > arrived);
		write_off(port.stream);

		/* In-tree mlx5 needs to be offered packets. Pinion needs no further call. */
		for (int i = 0; i < 20 && !is_pinion; i++) {
			struct rte_mbuf *m = packet(port.stream, pool, LONG_FRAME);

			taken = rte_eth_tx_burst(port.id, 0, &m, 1);
			rte_pktmbuf_free_bulk(&m, 1 - taken);
			accepted += taken;
			sim->step();
			receive(port.stream);
			write_off(port.stream);
		}
		await_recovery(&port, "tx_queue_recoveries", round);
		CHECK_EQUAL(port_stats(&port).oerrors, accepted - account(0).tx_frames);
		CHECK_EQUAL(port_stats(&port).opackets, account(0).tx_frames);
		CHECK_EQUAL(port_stats(&port).obytes, account(0).tx_frames * LONG_FRAME);
		/* Half of the errors come straight after the one before. */
		if (round % 2 == 0) {
			transmit_from(port.stream, pool, 300, LONG_FRAME);
			accepted += 300;
			drain(port.stream);
			CHECK(rte_mempool_full(pool));
		}
	}
	port_close(&port);
	pool_free(pool);
}

/* The same with the card and the application running freely, and the card slow to recover. */
SCENARIO(tx_errors_under_traffic, .tags = "rings races")
{
	struct port port = port_open((struct port_options){.no_rx = true});
	uint64_t accepted = 0;

	sim->unplug(0, true);
	for (unsigned int round = 1; round <= repeats(20, 500); round++) {
		sim->fail_descriptor(0, SIM_TX, 1 + random_below(50),
				     MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
		sim->fail_command(0, random_below(5), ENOMEM);
		for (uint64_t patience = watchdog(); xstat(&port, "tx_queue_recoveries") < round;) {
			struct rte_mbuf *m = segment(port.pool, LONG_FRAME);
			uint16_t taken = rte_eth_tx_burst(port.id, 0, &m, 1);

			rte_pktmbuf_free_bulk(&m, 1 - taken);
			accepted += taken;
			tick(patience, __FILE__, __LINE__, "the queue to recover");
		}
	}
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_EQUAL(port_stats(&port).opackets, account(0).tx_frames);
	CHECK_EQUAL(port_stats(&port).oerrors, accepted - account(0).tx_frames);
	port_close(&port);
}

static struct rte_mbuf *
even_chain(struct rte_mempool *pool, unsigned int segments, uint16_t each)
{
	struct rte_mbuf *head = segment(pool, each);

	while (--segments > 0)
		chain(head, segment(pool, each));
	return head;
}

/* It must be refused by tx_prepare, and then be dropped and counted between two good ones. */
static void
check_rejected(struct port *port, struct rte_mbuf *bad)
{
	struct rte_mbuf *packets[] = {packet(port->stream, port->pool, LONG_FRAME), bad,
				      packet(port->stream, port->pool, LONG_FRAME)};
	uint64_t errors = port_stats(port).oerrors;

	CHECK_EQUAL(rte_eth_tx_prepare(port->id, 0, packets, 3), 1);
	CHECK_EQUAL(rte_errno, EINVAL);
	transmit(port->stream, packets, 3);
	drain(port->stream);
	CHECK_EQUAL(port_stats(port).oerrors, errors + 1);
}

SCENARIO(awkward_packets, .tags = "rings sample each-burst")
{
	struct rte_mempool *pool = POOL(4096);
	struct port port = port_open((struct port_options){
		.descriptors = 64, .tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct stream *stream = port.stream;
	struct rte_eth_dev_info info;
	struct rte_mbuf *m;
	unsigned int most;

	CHECK_OK(rte_eth_dev_info_get(port.id, &info));
	most = info.tx_desc_lim.nb_mtu_seg_max;
	/* Descriptors of every size, at every place in a small ring. */
	for (uint16_t length = 60; length <= 1514; length++) {
		m = chain(segment(pool, 1 + length % 17), segment(pool, 0));
		transmit_one(stream, fill(stream, chain(m, segment(pool, length - m->pkt_len))));
		transmit_one(stream, fill(stream, chain(segment(pool, 0), segment(pool, length))));
		transmit_one(stream, fill(stream, chain(segment(pool, length), segment(pool, 0))));
		transmit_one(stream, fill(stream, even_chain(pool, 1 + length % most, 30)));
		transmit_from(stream, pool, 1 + length % 3, length);
	}
	for (uint16_t length = 18; length < 60; length++)
		transmit_from(stream, pool, 5, length);
	transmit_from(stream, pool, 5, RTE_ETHER_MTU + 18);
	drain(stream);
	CHECK_EQUAL(port_stats(&port).oerrors, 0);

	check_rejected(&port, even_chain(pool, most + 1, 30));
	check_rejected(&port, even_chain(pool, 300, 4));
	check_rejected(&port, segment(pool, RTE_ETHER_MTU + 19));
	check_rejected(&port, even_chain(pool, 2, 1000));
	check_rejected(&port, segment(pool, 0));
	check_rejected(&port, segment(pool, 13));
	check_rejected(&port, even_chain(pool, 3, 0));
	m = segment(pool, LONG_FRAME);
	m->ol_flags = RTE_MBUF_F_TX_IPV4;
	CHECK_EQUAL(rte_eth_tx_prepare(port.id, 0, &m, 1), 1);
	m->ol_flags |= RTE_MBUF_F_TX_IP_CKSUM;
	CHECK(rte_eth_tx_prepare(port.id, 0, &m, 1) == 0 && rte_errno == ENOTSUP);
	rte_pktmbuf_free(m);
	/* In the middle of a vector, and on an idle queue. */
	for (unsigned int place = 0; place < 16; place++) {
		struct rte_mbuf *packets[8];

		for (unsigned int i = 0; i < 8; i++)
			packets[i] = i == place % 8 ? segment(pool, place < 8 ? 0 : 1519) :
						      packet(stream, pool, LONG_FRAME);
		transmit(stream, packets, 8);
		drain(stream);
	}
	transmit_one(stream, segment(pool, 0));
	drain(stream);
	CHECK(rte_mempool_full(pool));
	CHECK_XSTAT(&port, "tx_invalid_packets", 7 + 16 + 1);
	CHECK_EQUAL(account(0).error_completions, 0);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(cleanup_when_idle, .tags = "rings")
{
	struct port port = port_open((struct port_options){0});

	for (unsigned int size = 1; size <= 71; size += 7) {
		struct rte_mempool *pool = POOL(size + 3);

		transmit_from(port.stream, pool, size + 3, LONG_FRAME);
		collect(port.stream);
		sim->step();
		CHECK(rte_eth_tx_done_cleanup(port.id, 0, 0) > 0);
		CHECK(rte_mempool_full(pool));
		pool_free(pool);
	}

	/* It keeps to a limit, and to what the card has finished. */
	pause_card(true);
	transmit_from(port.stream, port.pool, 10, LONG_FRAME);
	CHECK_EQUAL(rte_eth_tx_done_cleanup(port.id, 0, 0), 0);
	collect(port.stream);
	CHECK_EQUAL(rte_eth_tx_done_cleanup(port.id, 0, 3), 3);
	CHECK_EQUAL(rte_eth_tx_done_cleanup(port.id, 0, 0), 7);
	port_close(&port);
}

static void
check_ring_size(uint16_t descriptors)
{
	struct port port = port_open((struct port_options){.descriptors = descriptors});

	transmit_from(port.stream, port.pool, 2 * descriptors + 1000, LONG_FRAME);
	collect(port.stream);
	port_close(&port);
}

static void
check_mtu(uint16_t mtu)
{
	struct rte_mempool *pool = pool_new(1024, RTE_PKTMBUF_HEADROOM + mtu + 32, 0);
	struct port port =
		port_open((struct port_options){.descriptors = 64, .mtu = mtu, .pool = pool});

	CHECK_OK(rte_eth_dev_set_mtu(port.id, mtu));
	transmit_from(port.stream, pool, 200, mtu + RTE_ETHER_HDR_LEN);
	collect(port.stream);
	CHECK_OK(rte_eth_dev_set_mtu(port.id, RTE_MIN(mtu, RTE_ETHER_MTU)));
	port_close(&port);
	pool_free(pool);
}

SCENARIO(advertised_limits, .tags = "rings")
{
	struct rte_mbuf *packets[512];
	struct rte_eth_dev_info info;
	struct port port = port_open((struct port_options){.descriptors = 2048});
	uint16_t count = 0;

	CHECK_OK(rte_eth_dev_info_get(port.id, &info));
	pause_card(true);
	for (size_t i = 0; i < RTE_DIM(packets); i++)
		packets[i] = packet(port.stream, port.pool, LONG_FRAME);
	CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, packets, 512), 512);
	WAIT_FOR((count += rte_eth_rx_burst(port.id, 0, &packets[count], 512 - count)) == 512);
	for (size_t i = 0; i < RTE_DIM(packets); i++)
		check_packet(port.stream, packets[i]);
	rte_pktmbuf_free_bulk(packets, 512);
	pause_card(false);

	/* Jumbo frames do not fit these mbufs. */
	CHECK_EQUAL(rte_eth_dev_set_mtu(port.id, 9000), -EINVAL);
	CHECK_OK(rte_eth_dev_stop(port.id));
	port.options.mtu = 9000;
	CHECK_OK(port_configure(&port));
	CHECK_EQUAL(port_set_up(&port), -EINVAL);
	port_close(&port);

	port = port_open((struct port_options){.no_rx = true});
	transmit_from(port.stream, port.pool, 100, LONG_FRAME);
	WAIT_FOR(account(0).tx_frames == 612);
	sim->step();
	port_close(&port);

	check_ring_size(RTE_MAX(info.rx_desc_lim.nb_min, info.tx_desc_lim.nb_min));
	check_ring_size(100);
	check_ring_size(RTE_MIN(info.rx_desc_lim.nb_max, info.tx_desc_lim.nb_max));
	check_mtu(info.max_mtu);
	check_mtu(info.min_mtu);
}

/* The argument is how many packets to pass, as a power of two. */
SCENARIO(index_wrap, .tags = "rings", .arguments = {"17"})
{
	struct port port = port_open((struct port_options){0});

	pause_card(true);
	transmit_from(port.stream, port.pool, (1u << atoi(argument)) + 5000, 64);
	/* One to a burst, so that the Tx completions wrap their 16 bits as well. */
	for (int i = 0; i < 70000; i++)
		transmit_from(port.stream, port.pool, 1, 64);
	transmit_from(port.stream, port.pool, 5000, LONG_FRAME);
	collect(port.stream);
	port_close(&port);
}

static uint16_t reentered_port;

static void
reenter(void *data __rte_unused)
{
	CHECK_EQUAL(rte_eth_tx_done_cleanup(reentered_port, 0, 0), 0);
	CHECK_EQUAL(rte_eth_tx_burst(reentered_port, 0, NULL, 0), 0);
}

SCENARIO(free_callback_reenters_the_queue, .tags = "rings")
{
	struct port port = port_open((struct port_options){0});
	char *area = area_new(32 * PAGE);

	reentered_port = port.id;
	pause_card(true);
	for (size_t i = 0; i < 32; i++) {
		transmit_from(port.stream, port.pool, 4, LONG_FRAME);
		transmit_one(port.stream, fill(port.stream, segment_at(port.pool, area + i * PAGE,
								       LONG_FRAME, reenter)));
		if (i % 5 == 0)
			collect(port.stream);
	}
	drain(port.stream);
	port_close(&port);
	area_free(area, 32 * PAGE);
}
