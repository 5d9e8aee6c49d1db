/* SPDX-License-Identifier: BSD-3-Clause */

/* Stopped queues are set up anew while their port runs, and its other queues lose nothing. */

#include <poll.h>

#include "rules.h"

/* ThreadSanitizer cannot see a pool's ring, so the two queues do not share one. */
static struct port
open_for_two_threads(void)
{
	return port_open((struct port_options){.queues = 2, .second_pool = POOL(6144)});
}

static void
check_stream_works(struct stream *stream)
{
	transmit_from(stream, stream->pool, 300, LONG_FRAME);
	drain(stream);
}

static int
set_up_rx(const struct port *port, uint16_t queue, uint16_t descriptors, struct rte_mempool *pool,
	  uint64_t offloads)
{
	return rte_eth_rx_queue_setup(port->id, queue, descriptors, SOCKET_ID_ANY,
				      &(struct rte_eth_rxconf){.offloads = offloads}, pool);
}

SCENARIO(tx_queue_set_up_while_running, .tags = "port races sample real-card linux")
{
	struct port port = open_for_two_threads();
	struct background other = {.stream = &port.stream[0]};
	struct rte_eth_txq_info info;

	background_start(&other);
	for (uint16_t size = 2048; size >= 64; size /= 2) {
		CHECK_EQUAL(rte_eth_tx_queue_setup(port.id, 1, size, SOCKET_ID_ANY, NULL), -EBUSY);
		CHECK_OK(rte_eth_dev_tx_queue_stop(port.id, 1));
		CHECK_OK(rte_eth_tx_queue_setup(port.id, 1, size, SOCKET_ID_ANY, NULL));
		CHECK_OK(rte_eth_dev_tx_queue_start(port.id, 1));
		CHECK_OK(rte_eth_tx_queue_info_get(port.id, 1, &info));
		CHECK_EQUAL(info.nb_desc, size);
		check_stream_works(&port.stream[1]);
	}
	background_stop(&other);
	CHECK_EQUAL(port_stats(&port).opackets, port.stream[0].sent + port.stream[1].sent);
	port_close(&port);
	pool_free(port.options.second_pool);
}

/* Only DevX can put a new RQ into the RQTs that rules lead to. LRO is a sign of that. */
SCENARIO(rx_queue_set_up_while_running, .needs = "cx5 devx",
	 .tags = "port rx races real-card linux", .offloads = "rx:TCP_LRO")
{
	struct port port = open_for_two_threads();
	struct background other = {.stream = &port.stream[0]};
	struct rte_mempool *pool = NULL;
	uint64_t objects = 0;

	CHECK(port_info(&port).dev_capa & RTE_ETH_DEV_CAPA_RUNTIME_RX_QUEUE_SETUP);
	background_start(&other);
	for (unsigned int round = 0; round < 6; round++) {
		struct rte_mempool *old = pool;
		struct rte_eth_rxq_info info;

		pool = POOL(4096);
		CHECK_EQUAL(set_up_rx(&port, 1, 1024, pool, 0), -EBUSY);
		CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 1));
		CHECK_OK(set_up_rx(&port, 1, 1024 << round % 2, pool, 0));
		if (old != NULL)
			pool_free(old);
		CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 1));
		CHECK_OK(rte_eth_rx_queue_info_get(port.id, 1, &info));
		CHECK(info.mp == pool && info.nb_desc == 1024 << round % 2);
		check_stream_works(&port.stream[1]);
		CHECK(rte_mempool_in_use_count(pool) > 0);
		/* Replaced queues do not pile up. */
		objects = round == 1 ? account(0).objects : objects;
		CHECK(round <= 1 || account(0).objects <= objects + 2);
	}
	background_stop(&other);
	port_restart(&port);
	wait_for_plug(&port);
	check_stream_works(&port.stream[1]);
	port_close(&port);
	pool_free(pool);
	pool_free(port.options.second_pool);
}

SCENARIO(rules_follow_a_new_rx_queue, .needs = "cx5 direct devx vlan-strip", .tags = "flow")
{
	struct arrival arrival;

	open_flow_port(0);
	add_rule(0, TO_UDP_PORT(53), ACTIONS(MARK(5), QUEUE(2)));
	CHECK_OK(rte_eth_dev_rx_queue_stop(flow_port.id, 2));
	CHECK_OK(set_up_rx(&flow_port, 2, 64, flow_port.pool, RTE_ETH_RX_OFFLOAD_VLAN_STRIP));
	CHECK_OK(rte_eth_dev_rx_queue_start(flow_port.id, 2));
	arrival = offer_stripping(&flow_port, frame_with_tag(udp_to(53), 9), 1 << 2);
	CHECK(arrival.copies == 1 && arrival.queue == 2 && (arrival.flags & RTE_MBUF_F_RX_FDIR_ID));
	CHECK_EQUAL(arrival.mark, 5);
	port_close(&flow_port);
}

/* ethdev releases the old queue first, so a failure leaves a gap that every call must bear. */
SCENARIO(failed_set_up_while_running, .needs = "cx5 devx", .tags = "port")
{
	struct rte_mempool *tiny = pool_new(64, RTE_PKTMBUF_HEADROOM + 64, 0);
	struct port port = port_open((struct port_options){.queues = 2, .rx_interrupts = true});
	struct rte_eth_rss_conf rss = {.rss_hf =
					       RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP};
	struct rte_eth_burst_mode mode;
	int fd = rte_eth_dev_rx_intr_ctl_q_get_fd(port.id, 1), ret;
	unsigned int nth = 0;
	void *hoard;

	CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 1));
	CHECK_OK(rte_eth_dev_tx_queue_stop(port.id, 1));
	CHECK_EQUAL(set_up_rx(&port, 1, 1024, tiny, 0), -EINVAL);
	hoard = exhaust_heap();
	CHECK_EQUAL(rte_eth_tx_queue_setup(port.id, 1, 4096, SOCKET_ID_ANY, NULL), -ENOMEM);
	free_hoard(hoard);
	CHECK_EQUAL(rte_eth_dev_rx_queue_start(port.id, 1), -EINVAL);
	CHECK_EQUAL(rte_eth_dev_tx_queue_start(port.id, 1), -EINVAL);
	CHECK_EQUAL(rte_eth_rx_burst_mode_get(port.id, 1, &mode), -EINVAL);
	CHECK_OK(rte_eth_dev_set_mtu(port.id, 1600));
	CHECK_OK(rte_eth_dev_set_mtu(port.id, RTE_ETHER_MTU));
	CHECK_OK(rte_eth_dev_rss_hash_update(port.id, &rss));
	check_stream_works(&port.stream[0]);
	do {
		sim->fail_command(0, ++nth, ENOMEM);
		ret = set_up_rx(&port, 1, 1024, port.pool, 0);
		sim->fail_command(0, 0, 0);
		check_stream_works(&port.stream[0]);
	} while (ret < 0);
	CHECK(nth > 2);
	CHECK_OK(rte_eth_tx_queue_setup(port.id, 1, 1024, SOCKET_ID_ANY, NULL));
	CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 1));
	CHECK_OK(rte_eth_dev_tx_queue_start(port.id, 1));
	CHECK_OK(rte_eth_dev_rx_intr_enable(port.id, 1));
	check_stream_works(&port.stream[1]);
	CHECK_EQUAL(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 10000), 1);
	/* A port may also stop and close with such a gap. */
	CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 1));
	CHECK_EQUAL(set_up_rx(&port, 1, 1024, tiny, 0), -EINVAL);
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_EQUAL(rte_eth_dev_start(port.id), -EINVAL);
	port_close(&port);
	pool_free(tiny);
}

/* The port's burst was chosen for it at the start. */
SCENARIO(fast_free_cannot_end_while_running, .tags = "once")
{
	const struct rte_eth_txconf fast = {.offloads = RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE};
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){0}));
	CHECK_OK(port_configure(&port));
	CHECK_OK(port_set_up(&port));
	CHECK_OK(rte_eth_tx_queue_setup(port.id, 0, 1024, SOCKET_ID_ANY, &fast));
	CHECK_OK(port_start(&port));
	CHECK_OK(rte_eth_dev_tx_queue_stop(port.id, 0));
	CHECK_EQUAL(rte_eth_tx_queue_setup(port.id, 0, 1024, SOCKET_ID_ANY, NULL), -EINVAL);
	CHECK_OK(rte_eth_tx_queue_setup(port.id, 0, 512, SOCKET_ID_ANY, &fast));
	CHECK_OK(rte_eth_dev_tx_queue_start(port.id, 0));
	check_stream_works(port.stream);
	port_close(&port);
}
