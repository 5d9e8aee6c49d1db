/* SPDX-License-Identifier: BSD-3-Clause */

/* An Rx ring that is short of mbufs, or that gets errors in a form that is rare. */

#include <infiniband/mlx5dv.h>

#include "rig.h"

SCENARIO(a_pool_as_large_as_the_ring_is_enough, .tags = "rings each-burst")
{
	struct rte_mempool *pool = POOL(256);
	struct port port = port_open((struct port_options){.descriptors = 256, .pool = pool});
	struct rte_mbuf *held[256];
	unsigned int count = 0;

	pause_card(true);
	/* Holding a few mbufs makes refills fail, but the card always has WQEs. */
	inject(port.stream, 64);
	WAIT_FOR((count += rte_eth_rx_burst(port.id, 0, held, 8)) == 1);
	check_packet(port.stream, held[0]);
	for (int i = 0; i < 600; i++) {
		inject(port.stream, 64);
		collect(port.stream);
		CHECK_EQUAL(receive(port.stream), 0);
	}
	CHECK_EQUAL(port_stats(&port).rx_nombuf, 0);

	/* Now they are all held, and the failure matters. It counts once, and not for each poll. */
	while (count < 256) {
		inject(port.stream, 64);
		WAIT_FOR(rte_eth_rx_burst(port.id, 0, &held[count], 1) == 1);
		check_packet(port.stream, held[count++]);
	}
	for (int i = 0; i < 1000; i++)
		CHECK_EQUAL(receive(port.stream), 0);
	CHECK_EQUAL(port_stats(&port).rx_nombuf, 32);

	/* One mbuf is enough to go on. */
	rte_pktmbuf_free(held[--count]);
	CHECK_EQUAL(receive(port.stream), 0);
	inject(port.stream, 64);
	collect(port.stream);
	CHECK_EQUAL(port_stats(&port).imissed, 0);
	rte_pktmbuf_free_bulk(held, count);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(errors_in_a_compression_session, .needs = "direct cx5", .tags = "rings rx each-burst")
{
	struct rte_mempool *pool = pool_new(512, RTE_PKTMBUF_HEADROOM + 1100, 0);
	struct port port =
		port_open((struct port_options){.descriptors = 128, .mtu = 1000, .pool = pool});
	unsigned int too_long = 0;

	sim->set_quirks(0, &(struct sim_quirks){.compress_errors = true});
	sim->shape_compression(0, 32, true);
	pause_card(true);
	for (unsigned int round = 0; round < 60; round++) {
		for (unsigned int i = 0; i < round % 5; i++)
			inject(port.stream, 1100);
		for (unsigned int i = 0; i < round; i++, too_long++) {
			inject(port.stream, 1400);
			port.stream->made--;
		}
		inject(port.stream, 1100);
		collect(port.stream);
	}
	CHECK_EQUAL(port_stats(&port).ierrors, too_long);
	CHECK_EQUAL(port_stats(&port).ipackets, port.stream->made);
	CHECK_XSTAT(&port, "rx_queue_recoveries", 0);
	port_close(&port);
	pool_free(pool);
}
