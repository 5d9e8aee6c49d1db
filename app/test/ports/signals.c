/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A Tx queue that has run for a while asks for few CQEs. Its last WQEs may then be unsignalled,
 * and whoever needs to know about them must still find out.
 */

#include <infiniband/mlx5dv.h>

#include "rig.h"

#define LARGE_POOL 4096
/* More than the packets after which a queue becomes patient. */
#define WARM_UP 1100

static void
send_singly(struct stream *stream, struct rte_mempool *pool, unsigned int count)
{
	while (count-- > 0) {
		transmit_one(stream, packet(stream, pool, LONG_FRAME));
		collect(stream);
	}
}

/* Leaves the queue idle, with more mbufs in it than one that signals each burst would hold. */
static void
make_patient(struct stream *stream, struct rte_mempool *pool)
{
	transmit_from(stream, pool, WARM_UP, LONG_FRAME);
	send_singly(stream, pool, 64);
	while (rte_mempool_in_use_count(pool) % 32 == 0)
		send_singly(stream, pool, 1);
	CHECK(rte_mempool_in_use_count(pool) > 2 && rte_mempool_in_use_count(pool) <= 3 * 32);
}

SCENARIO(an_idle_patient_queue_returns_its_mbufs, .needs = "direct", .tags = "rings each-burst",
	 .arguments = {"cleanup", "status", "burst", "stop"})
{
	struct rte_mempool *pool = POOL(LARGE_POOL);
	struct port port = port_open((struct port_options){0});

	pause_card(true);
	make_patient(port.stream, pool);
	pause_card(false);
	if (strcmp(argument, "cleanup") == 0)
		WAIT_FOR((rte_eth_tx_done_cleanup(port.id, 0, 0), rte_mempool_full(pool)));
	else if (strcmp(argument, "status") == 0)
		WAIT_FOR((rte_eth_tx_descriptor_status(port.id, 0, 0), rte_mempool_full(pool)));
	else if (strcmp(argument, "burst") == 0)
		WAIT_FOR((rte_eth_tx_burst(port.id, 0, NULL, 0), rte_mempool_full(pool)));
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_EQUAL(port_stats(&port).oerrors, 0);
	CHECK_EQUAL(port_stats(&port).opackets, account(0).tx_frames);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(polling_the_tx_status_refills_the_pool, .tags = "rings mlx5")
{
	struct rte_mempool *pool = POOL(64);
	struct port port = port_open((struct port_options){0});

	for (int round = 0; round < 3; round++) {
		transmit_from(port.stream, pool, 64, LONG_FRAME);
		collect(port.stream);
		WAIT_FOR((rte_eth_tx_descriptor_status(port.id, 0, 0),
			  rte_mempool_avail_count(pool) >= (is_pinion ? 64 : 32)));
		if (!is_pinion)
			break;
	}
	port_close(&port);
	pool_free(pool);
}

/* A burst of the verbs path frees nothing while the control thread polls its CQ. */
SCENARIO(a_small_pool_is_never_kept_waiting, .needs = "direct", .tags = "rings each-burst")
{
	struct rte_mempool *pool = POOL(2);
	struct port port = port_open((struct port_options){0});

	pause_card(true);
	send_singly(port.stream, pool, 2 * WARM_UP);
	port_close(&port);
	pool_free(pool);
}

SCENARIO(patience_costs_no_room, .needs = "direct", .tags = "rings each-burst")
{
	struct rte_mempool *pool = POOL(LARGE_POOL);
	struct port port = port_open((struct port_options){.descriptors = 256});
	struct rte_mbuf *packets[200];
	/* With the longest inline headers, the SQ has room for only 170 packets. */
	const size_t count = strstr(common_devargs, "txq_inline_min") != NULL ? 150 : 200;

	pause_card(true);
	make_patient(port.stream, pool);
	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < count; i++)
			packets[i] = packet(port.stream, pool, LONG_FRAME);
		CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, packets, count), count);
		collect(port.stream);
	}
	port_close(&port);
	pool_free(pool);
}

SCENARIO(an_error_among_unsignalled_wqes_is_counted_exactly, .needs = "direct",
	 .tags = "rings recovery each-burst")
{
	struct rte_mempool *pool = POOL(LARGE_POOL);
	struct port port = port_open((struct port_options){0});

	pause_card(true);
	make_patient(port.stream, pool);
	sim->fail_descriptor(0, SIM_TX, 2, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	for (int i = 0; i < 3; i++)
		transmit_one(port.stream, packet(port.stream, pool, 1000 + i));
	WAIT_FOR(xstat(&port, "tx_queue_recoveries") == 1);
	CHECK_EQUAL(port_stats(&port).oerrors, 2);
	CHECK_EQUAL(port_stats(&port).opackets, account(0).tx_frames);
	CHECK_EQUAL(port_stats(&port).obytes, (account(0).tx_frames - 1) * LONG_FRAME + 1000);
	port_close(&port);
	pool_free(pool);
}

/* The pool is not registered, so its packets carry the lkey of the mapping that it lies in. */
SCENARIO(an_idle_patient_queue_lets_go_of_an_lkey, .needs = "direct", .tags = "rings mr races",
	 .devargs = "mr_mempool_reg_en=0")
{
	size_t size = RTE_ALIGN_CEIL(pool_size(LARGE_POOL), PAGE);
	char *area = area_mappable(size);
	struct rte_mempool *pool = pool_on(area, LARGE_POOL);
	struct port port = port_open((struct port_options){0});

	CHECK_OK(dma_map(&port, area, size));
	pause_card(true);
	make_patient(port.stream, pool);
	/* The card has not been asked to report these two, and has not read them. */
	transmit_one(port.stream, packet(port.stream, pool, LONG_FRAME));
	transmit_one(port.stream, packet(port.stream, pool, LONG_FRAME));
	CHECK_OK(dma_unmap(&port, area, size));
	CHECK_EQUAL(keys_touching(area, size), 1);
	WAIT_FOR(keys_touching(area, size) == 0);
	collect(port.stream);
	CHECK_EQUAL(account(0).error_completions, 0);
	port_close(&port);
	pool_free(pool);
	area_free(area, size);
}

SCENARIO(inlined_mbufs_are_freed_at_once, .needs = "direct", .tags = "once",
	 .devargs = "txqs_min_inline=0")
{
	struct rte_mempool *pool = POOL(64);
	struct port port = port_open((struct port_options){0});
	struct rte_mbuf *packets[32];

	pause_card(true);
	for (size_t i = 0; i < RTE_DIM(packets); i++)
		packets[i] = packet(port.stream, pool, i % 4 == 1 ? LONG_FRAME : 64 + i);
	CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, packets, 32), 32);
	CHECK_EQUAL(rte_mempool_in_use_count(pool), 8);
	drain(port.stream);
	CHECK(rte_mempool_full(pool));
	port_close(&port);
	pool_free(pool);
}
