/* SPDX-License-Identifier: BSD-3-Clause */

/* Ports that must make do: without the kernel's counters, or with the card's few UAR pages. */

#include <infiniband/mlx5dv.h>

#include "frames.h"

#define RING 64

/* Offers 1,000 frames to a full ring, and empties it again. */
static void
overrun(struct port *port)
{
	for (int i = 0; i < 1000; i++) {
		inject(port->stream, LONG_FRAME);
		sim->step();
	}
	while (receive(port->stream) > 0)
		continue;
	write_off(port->stream);
}

SCENARIO(missed_frames_without_sysfs, .needs = "cx5", .tags = "port mlx5", .without = "hw-counters",
	 .mlx5_devargs = "rx_vec_en=0")
{
	struct port port = port_open_paused((struct port_options){.descriptors = RING});

	/* The count goes on after each way in which an RQ leaves the ready state. */
	for (uint64_t round = 1; round <= 3; round++) {
		overrun(&port);
		CHECK_EQUAL(port_stats(&port).imissed,
			    sim->has(0, SIM_FEATURE_DEVX | SIM_FEATURE_QUEUE_COUNTERS) ?
				    round * (1000 - RING) :
				    0);
		if (!is_pinion)
			break;
		if (round == 1) {
			CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 0));
			CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0));
		} else {
			port_restart(&port);
		}
	}
	CHECK_OK(rte_eth_stats_reset(port.id));
	CHECK_EQUAL(port_stats(&port).imissed, 0);
	port_close(&port);
}

SCENARIO(missed_frames_after_a_recovery, .needs = "cx5", .tags = "port", .without = "hw-counters")
{
	struct port port = port_open_paused((struct port_options){.descriptors = RING});
	uint64_t before;

	sim->fail_descriptor(0, SIM_RX, 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	inject(port.stream, LONG_FRAME);
	write_off(port.stream);
	WAIT_FOR(receive(port.stream) == 0 && xstat(&port, "rx_queue_recoveries") == 1);
	before = account(0).rx_no_buffer;
	overrun(&port);
	CHECK(account(0).rx_no_buffer > before);
	CHECK_EQUAL(port_stats(&port).imissed,
		    sim->has(0, SIM_FEATURE_DEVX) ? account(0).rx_no_buffer : 0);
	port_close(&port);
}

SCENARIO(all_advertised_queues_start, .tags = "port")
{
	struct rte_mempool *pool = POOL(12 * 1024);
	struct rte_eth_dev_info info;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 16, .pool = pool}));
	info = port_info(&port);
	CHECK(info.max_tx_queues == 512 && (is_connectx3 || info.max_rx_queues == 512));
	CHECK_OK(rte_eth_dev_configure(port.id, info.max_rx_queues, info.max_tx_queues,
				       &(struct rte_eth_conf){0}));
	for (uint16_t i = 0; i < info.max_rx_queues; i++)
		CHECK_OK(rte_eth_rx_queue_setup(port.id, i, 16, SOCKET_ID_ANY, NULL, pool));
	for (uint16_t i = 0; i < info.max_tx_queues; i++)
		CHECK_OK(rte_eth_tx_queue_setup(port.id, i, 16, SOCKET_ID_ANY, NULL));
	CHECK_OK(port_start(&port));
	pause_card(true);
	/* Without RSS, all frames come back through queue 0. */
	for (uint16_t i = 0; i < info.max_tx_queues; i += 7) {
		struct rte_mbuf *m = packet(port.stream, pool, LONG_FRAME);

		CHECK_EQUAL(rte_eth_tx_burst(port.id, i, &m, 1), 1);
		WAIT_FOR(receive(port.stream) == 1);
	}
	port_close(&port);
	pool_free(pool);
}

/* Another program takes the card's UAR pages. test_probing.py reads the message. */
SCENARIO(start_without_a_uar_page, .needs = "direct cx5", .tags = "once")
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	static struct ibv_td *domains[1024];
	struct ibv_context *other = NULL;
	unsigned int count = 0;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){0}));
	CHECK_OK(port_configure(&port));
	CHECK_OK(port_set_up(&port));
	for (size_t i = 0; list[i] != NULL; i++)
		if (strcmp(ibv_get_device_name(list[i]), "mlx5_0") == 0)
			other = ibv_open_device(list[i]);
	CHECK(other != NULL);
	while ((domains[count] = ibv_alloc_td(other, &(struct ibv_td_init_attr){0})) != NULL)
		CHECK(++count < RTE_DIM(domains));
	CHECK(rte_eth_dev_start(port.id) < 0);
	while (count > 0)
		CHECK_OK(ibv_dealloc_td(domains[--count]));
	CHECK_OK(ibv_close_device(other));
	ibv_free_device_list(list);

	CHECK_OK(port_start(&port));
	transmit_from(port.stream, port.pool, 50, LONG_FRAME);
	drain(port.stream);
	port_close(&port);
}
