/* SPDX-License-Identifier: BSD-3-Clause */

/* Defaults, and the settings of a port and its queues that are not about steering. */

#include "frames.h"

/* No configuration at all, as with Open vSwitch, and not even a ring size. */
SCENARIO(default_settings, .tags = "port mlx5")
{
	struct rte_mempool *pool = POOL(4096);
	const struct rte_eth_conf nothing = {0};
	struct rte_eth_dev_info info;
	struct rte_eth_rxq_info rx;
	struct rte_eth_txq_info tx;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.pool = pool, .descriptors = 128}));
	CHECK_OK(rte_eth_dev_configure(port.id, 1, 1, &nothing));
	CHECK_OK(rte_eth_rx_queue_setup(port.id, 0, 0, SOCKET_ID_ANY, NULL, pool));
	CHECK_OK(rte_eth_tx_queue_setup(port.id, 0, 0, SOCKET_ID_ANY, NULL));
	CHECK_OK(port_start(&port));
	CHECK_OK(rte_eth_rx_queue_info_get(port.id, 0, &rx));
	CHECK_OK(rte_eth_tx_queue_info_get(port.id, 0, &tx));
	CHECK(rx.nb_desc >= 256 && tx.nb_desc >= 256);
	transmit_from(port.stream, pool, 3000, LONGEST_FRAME);
	collect(port.stream);

	/* VPP takes this difference for the overhead of a frame. */
	info = port_info(&port);
	CHECK(!is_pinion || (info.max_rx_pktlen - info.max_mtu >= RTE_ETHER_HDR_LEN &&
			     info.max_rx_pktlen - info.max_mtu <= 32));
	port_close(&port);
	pool_free(pool);
}

static bool
takes_length(const struct port *port, uint16_t length)
{
	struct frame frame = frame_of(4, IPPROTO_UDP);

	resize_frame(&frame, length);
	return queue_of(port, frame) != LOST;
}

SCENARIO(mtu_update, .tags = "port mlx5")
{
	static const uint16_t mtus[] = {9000, 1000, 4000, RTE_ETHER_MTU};
	struct rte_mempool *pool = pool_new(1024, 10 * KIB, 0);
	struct port port = port_open_paused((struct port_options){.pool = pool});

	for (size_t i = 0; i < RTE_DIM(mtus); i++) {
		uint16_t mtu;

		CHECK_OK(rte_eth_dev_set_mtu(port.id, mtus[i]));
		CHECK(rte_eth_dev_get_mtu(port.id, &mtu) == 0 && mtu == mtus[i]);
		CHECK(takes_length(&port, mtu + RTE_ETHER_HDR_LEN));
		CHECK(!takes_length(&port, mtu + 100));
		transmit_from(port.stream, pool, 4, mtu + RTE_ETHER_HDR_LEN);
		collect(port.stream);
	}
	port_close(&port);
	pool_free(pool);
}

/* A running queue has a fixed number of buffers for each frame. */
SCENARIO(mtu_update_with_scatter, .tags = "port")
{
	struct port port =
		port_open_paused((struct port_options){.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER});

	CHECK_EQUAL(rte_eth_dev_set_mtu(port.id, 9000), -EBUSY);
	CHECK(takes_length(&port, LONGEST_FRAME) && !takes_length(&port, 9000));
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_OK(rte_eth_dev_set_mtu(port.id, 9000));
	CHECK_OK(rte_eth_dev_start(port.id));
	CHECK(takes_length(&port, 9000));
	CHECK_OK(rte_eth_dev_set_mtu(port.id, RTE_ETHER_MTU));
	CHECK(takes_length(&port, LONGEST_FRAME) && !takes_length(&port, 9000));
	port_close(&port);
}

static bool
is_sent_in_place(const struct port *port, struct rte_mempool *pool)
{
	uint64_t copied = xstat(port, "tx_copied_packets");

	send_whole_pool(port->stream, pool, LONG_FRAME);
	return xstat(port, "tx_copied_packets") == copied;
}

/*
 * A pinned pool that cannot get a key is copied from. A new one at its address may be unreadable,
 * so it must not inherit that.
 */
SCENARIO(refused_pool_gets_another_chance, .tags = "port")
{
	const size_t buffers = 64, size = buffers * 2 * KIB;
	struct port port = port_open((struct port_options){.devargs = "mr_mempool_reg_en=0"});
	char *area = area_mappable(size);

	for (int replaced = 0; replaced < 2; replaced++) {
		struct rte_mempool *pool = pool_pinned(area, buffers, 2 * KIB), *refused = pool;

		sim->set_lock_limit(account(0).pinned_bytes);
		CHECK(!is_sent_in_place(&port, pool));
		sim->set_lock_limit(UINT64_MAX);
		if (replaced) {
			pool_free(pool);
			pool = pool_pinned(area, buffers, 2 * KIB);
			CHECK(pool == refused && is_sent_in_place(&port, pool));
		}
		WAIT_FOR(is_sent_in_place(&port, pool));
		pool_free(pool);
	}
	port_close(&port);
	area_free(area, size);
}

SCENARIO(refused_pool_spares_the_others, .tags = "port")
{
	const size_t stride = 2 * KIB, size = 1024 * stride;
	struct port port = port_open((struct port_options){.devargs = "mr_mempool_reg_en=0"});
	char *area = area_mappable(size);
	struct rte_mempool *large = pool_pinned(area, 512, stride);
	struct rte_mempool *small = pool_pinned(area + 768 * stride, 16, stride);

	sim->set_lock_limit(account(0).pinned_bytes + 64 * stride);
	CHECK(!is_sent_in_place(&port, large));
	CHECK(is_sent_in_place(&port, small));
	sim->set_lock_limit(UINT64_MAX);
	port_close(&port);
	pool_free(large);
	pool_free(small);
	area_free(area, size);
}

static void
check_states(const struct port *port, uint16_t queue, uint8_t rx_state, uint8_t tx_state)
{
	struct rte_eth_rxq_info rx;
	struct rte_eth_txq_info tx;

	CHECK_OK(rte_eth_rx_queue_info_get(port->id, queue, &rx));
	CHECK_OK(rte_eth_tx_queue_info_get(port->id, queue, &tx));
	CHECK_EQUAL(rx.queue_state, rx_state);
	CHECK_EQUAL(tx.queue_state, tx_state);
}

static void
check_queue_works(struct port *port, uint16_t queue)
{
	check_states(port, queue, RTE_ETH_QUEUE_STATE_STARTED, RTE_ETH_QUEUE_STATE_STARTED);
	transmit_from(&port->stream[queue], port->pool, 300, LONG_FRAME);
	collect(&port->stream[queue]);
}

SCENARIO(queue_start_and_stop, .tags = "port mlx5", .mlx5_devargs = "rx_vec_en=0")
{
	struct port port = port_open_paused((struct port_options){.queues = 2});

	for (unsigned int round = 0; round < 4; round++) {
		const uint16_t queue = round % 2;
		struct stream *stream = &port.stream[queue];

		check_queue_works(&port, queue);
		CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, queue));
		check_states(&port, queue, RTE_ETH_QUEUE_STATE_STOPPED,
			     RTE_ETH_QUEUE_STATE_STARTED);
		CHECK_OK(rte_eth_dev_tx_queue_stop(port.id, queue));
		check_states(&port, queue, RTE_ETH_QUEUE_STATE_STOPPED,
			     RTE_ETH_QUEUE_STATE_STOPPED);
		/* These frames are lost: they reach neither the other queue, nor this one later. */
		for (int i = 0; i < 10; i++)
			inject(stream, LONG_FRAME);
		sim->step();
		write_off(stream);
		check_queue_works(&port, !queue);
		CHECK_OK(rte_eth_dev_rx_queue_start(port.id, queue));
		CHECK_OK(rte_eth_dev_tx_queue_start(port.id, queue));
		check_queue_works(&port, queue);
	}
	port_close(&port);
}
