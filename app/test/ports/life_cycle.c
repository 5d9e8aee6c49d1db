/* SPDX-License-Identifier: BSD-3-Clause */

/* Probing, reconfiguring, failing, stopping and losing a port. */

#include <time.h>

#include "rig.h"

/* How many of so many queues RSS can reach. */
static uint16_t
reachable_queues(uint16_t queues)
{
	return is_connectx3 ? rte_align32prevpow2(queues) : queues;
}

static void
exercise(struct port *port)
{
	for (uint16_t queue = 0; queue < port->options.queues; queue++) {
		transmit_from(&port->stream[queue], port->pool, 64, LONG_FRAME);
		collect(&port->stream[queue]);
	}
}

SCENARIO(reconfigure, .tags = "ethdev real-card soft-roce", .memory = "huge")
{
	struct rte_mempool *pool = POOL(2048);
	struct port port = port_open((struct port_options){.descriptors = 64, .pool = pool});
	struct rte_eth_dev_info info;
	uint64_t received = 0;

	CHECK_OK(rte_eth_dev_info_get(port.id, &info));
	for (unsigned int round = 0; round < repeats(20, 100); round++) {
		struct rte_mempool *old = pool;
		uint16_t mtu = RTE_MIN(1500 + random_below(3) * 2000, (uint32_t)info.max_mtu);

		/* The old pool goes before the queues are set up again, or after. */
		CHECK_OK(rte_eth_dev_stop(port.id));
		if (round % 2 == 0) {
			pool_free(old);
			CHECK(!is_pinion || rte_eth_dev_start(port.id) == -EINVAL);
		}
		pool = pool_new(2048, mtu + 256, 0);
		port.pool = port.options.pool = pool;
		port.options.queues = reachable_queues(1 + random_below(5));
		port.options.mtu = mtu;
		CHECK_OK(port_configure(&port));
		CHECK_OK(rte_eth_dev_set_mtu(port.id, mtu));
		CHECK_OK(port_set_up(&port) || port_start(&port));
		if (round % 2 == 1)
			pool_free(old);

		exercise(&port);
		transmit_from(port.stream, pool, 1, mtu + RTE_ETHER_HDR_LEN);
		collect(port.stream);
		received += 64 * port.options.queues + 1;
		/* One for each bounce ring, and the rest are the new pool's. */
		if (is_pinion) {
			CHECK(xstat(&port, "mr_pinned_bytes") <
			      (size_t)2048 * 2 * (mtu + 512) + 6 * MIB);
			CHECK(xstat(&port, "mr_count") <= port.options.queues + 2u);
			CHECK_EQUAL(port_stats(&port).ipackets - strangers.packets, received);
		}
	}
	port_close(&port);
	pool_free(pool);
}

SCENARIO(failed_starts, .tags = "ethdev real-card soft-roce fills-heap", .slow = true)
{
	struct rte_mempool *pool = POOL(600);
	struct rte_mbuf *held[200];
	struct port port;
	void *hoard;

	CHECK_OK(port_probe(&port, (struct port_options){0}));
	port_close(&port);

	CHECK_OK(port_probe(&port,
			    (struct port_options){.queues = 2, .descriptors = 256, .pool = pool}));
	CHECK_OK(port_configure(&port));
	CHECK(!is_pinion || rte_eth_dev_start(port.id) == -EINVAL);
	CHECK_OK(port_set_up(&port));

	/* The first ring can be filled, and the second cannot. */
	CHECK_OK(rte_pktmbuf_alloc_bulk(pool, held, RTE_DIM(held)));
	for (int i = 0; i < 3; i++) {
		CHECK_EQUAL(port_start(&port), -ENOMEM);
		CHECK_EQUAL(rte_mempool_in_use_count(pool), RTE_DIM(held));
	}
	rte_pktmbuf_free_bulk(held, RTE_DIM(held));

	hoard = exhaust_heap();
	for (int i = 0; i < 3; i++)
		CHECK_EQUAL(port_start(&port), -ENOMEM);
	free_hoard(hoard);

	CHECK_OK(port_start(&port));
	transmit_from(port.stream, pool, 16, LONG_FRAME);
	collect(port.stream);
	port_close(&port);
	pool_free(pool);
}

/*
 * Fails each command in turn. Either the step says so and can be repeated, or the port works.
 * If DevX is what fails, Pinion can only guess from eMPW whether headers must be inline.
 */
SCENARIO(failing_commands, .needs = "header-by-pointer", .tags = "ethdev")
{
	struct rte_mempool *pool = POOL(1024), *tx_only = POOL(4096);
	const struct port_options options = {.queues = 2, .descriptors = 64, .pool = pool};
	unsigned int nth, refusals = 0;
	bool past_the_last = false;

	for (nth = 1; !past_the_last; nth++) {
		for (int retries = 0; retries < 2; retries++) {
			int (*const steps[])(struct port *) = {port_configure, port_set_up,
							       port_start};
			struct port port;
			int ret;

			sim->fail_command(0, nth, nth % 2 ? ENOMEM : EPERM);
			ret = port_probe(&port, options);
			refusals += ret < 0;
			if (ret < 0) {
				CHECK(!sim->fail_command(0, 0, 0));
				check_card_is_clean();
				continue;
			}
			for (size_t step = 0; step < RTE_DIM(steps) && ret == 0; step++) {
				ret = steps[step](&port);
				refusals += ret < 0;
				if (ret < 0) {
					CHECK_EQUAL(ret, nth % 2 ? -ENOMEM : -EPERM);
					CHECK(rte_mempool_full(pool));
				}
				if (ret < 0 && retries)
					ret = steps[step](&port);
			}
			past_the_last = sim->fail_command(0, 0, 0);
			CHECK(ret == 0 || !retries);
			if (ret == 0) {
				exercise(&port);
				transmit_from(port.stream, tx_only, 8, LONG_FRAME);
				collect(port.stream);
			}
			port_close(&port);
			check_card_is_clean();
		}
	}
	printf("%u commands, %u refusals\n", nth - 2, refusals / 2);
	CHECK(refusals / 2 > (is_connectx3 ? 30 : 40));
	pool_free(pool);
	pool_free(tx_only);
}

SCENARIO(hotplug, .tags = "ethdev soft-roce", .memory = "huge")
{
	for (unsigned int round = 0; round < repeats(10, 100); round++) {
		struct port a = port_open((struct port_options){.card = 0, .descriptors = 64});
		struct port b = port_open((struct port_options){.card = 1, .descriptors = 64});

		exercise(&a);
		/* Removal must also work on a port that is still started. */
		if (round % 2 == 1) {
			CHECK_OK(rte_dev_remove(a.device));
			pool_free(a.pool);
			free(a.stream);
		} else {
			port_close(&a);
		}
		pool_free(POOL(4096));
		exercise(&b);
		port_close(&b);
		pool_free(POOL(4096));
		check_nothing_left();
	}
}

static unsigned int removals;

static int
on_removal(uint16_t port_id, enum rte_eth_event_type event __rte_unused, void *close_here,
	   void *unused __rte_unused)
{
	if (close_here != NULL) {
		CHECK_OK(rte_eth_dev_stop(port_id));
		CHECK_OK(rte_eth_dev_close(port_id));
	}
	__atomic_fetch_add(&removals, 1, __ATOMIC_RELEASE);
	return 0;
}

static double
processor_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

/* The argument is "in-callback" to close the port there, or empty. */
SCENARIO(removal, .tags = "ethdev", .arguments = {"", "in-callback"})
{
	struct port port = port_open((struct port_options){0});
	void *close_here = argument[0] == '\0' ? NULL : &port;
	struct rte_mbuf *packets[32];
	double before;

	CHECK_OK(rte_eth_dev_callback_register(port.id, RTE_ETH_EVENT_INTR_RMV, on_removal,
					       close_here));
	transmit_from(port.stream, port.pool, 2000, LONG_FRAME);
	pause_card(true);
	transmit_from(port.stream, port.pool, 32, LONG_FRAME);
	sim->remove(0);
	WAIT_FOR(__atomic_load_n(&removals, __ATOMIC_ACQUIRE) > 0);

	/* A thread that spins would use all of this time, and a busy machine only hides it. */
	before = processor_seconds();
	usleep(400000);
	CHECK(processor_seconds() - before < 0.2);
	CHECK_EQUAL(removals, 1);
	if (close_here == NULL) {
		CHECK(rte_eth_dev_is_removed(port.id));
		CHECK_EQUAL(rte_eth_rx_burst(port.id, 0, packets, 32), 0);
		packets[0] = segment(port.pool, LONG_FRAME);
		CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, packets, 1), 0);
		rte_pktmbuf_free(packets[0]);
	}
	port_close(&port);
	/* ethdev keeps a callback's record past the port, until another port has that id. */
	CHECK_OK(port_probe(&port, (struct port_options){.card = 1}));
	CHECK_OK(rte_eth_dev_callback_unregister(port.id, RTE_ETH_EVENT_INTR_RMV, on_removal,
						 close_here));
	port_close(&port);
}

/* Leaves the Rx ring full of packets, some half read, and the Tx ring full of unsent ones. */
static uint32_t
fill_rings(struct port *port)
{
	struct rte_mbuf *packets[8];
	uint32_t accepted = 0;

	for (int i = 0; i < port->options.descriptors; i++)
		inject(port->stream, LONG_FRAME);
	sim->step();
	rte_pktmbuf_free_bulk(packets, rte_eth_rx_burst(port->id, 0, packets, 4 + random_below(5)));
	for (;; accepted++) {
		packets[0] = packet(port->stream, port->pool, LONG_FRAME);
		if (rte_eth_tx_burst(port->id, 0, packets, 1) == 0)
			break;
	}
	rte_pktmbuf_free(packets[0]);
	write_off(port->stream);
	return accepted;
}

SCENARIO(stop_with_full_rings, .tags = "ethdev")
{
	struct port port = port_open((struct port_options){.queues = 2, .descriptors = 64});

	pause_card(true);
	for (unsigned int round = 0; round < repeats(4, 40); round++) {
		uint32_t unsent;

		CHECK_OK(rte_eth_stats_reset(port.id));
		unsent = fill_rings(&port);
		if (round % 2 == 0) {
			CHECK_OK(rte_eth_dev_stop(port.id));
			CHECK(!is_pinion || rte_mempool_full(port.pool));
			CHECK_OK(rte_eth_dev_start(port.id));
		} else {
			CHECK_OK(rte_eth_dev_tx_queue_stop(port.id, 0));
			CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 0));
			transmit_from(&port.stream[1], port.pool, 200, LONG_FRAME);
			drain(&port.stream[1]);
			CHECK(!is_pinion || rte_mempool_in_use_count(port.pool) <= 64);
			CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0));
			CHECK_OK(rte_eth_dev_tx_queue_start(port.id, 0));
		}
		CHECK_XSTAT(&port, "tx_failed_packets", unsent);
		/* Nothing from before may show up. */
		sim->step();
		CHECK_EQUAL(receive(port.stream), 0);
		transmit_from(port.stream, port.pool, 300, LONG_FRAME);
		collect(port.stream);
	}
	port_close(&port);
}

SCENARIO(stopped_port_holds_no_mbuf, .tags = "ethdev")
{
	struct port port = port_open((struct port_options){.queues = reachable_queues(3)});

	for (int round = 0; round < 3; round++) {
		exercise(&port);
		transmit_from(port.stream, port.pool, 100, LONG_FRAME);
		CHECK_OK(rte_eth_dev_stop(port.id));
		CHECK_EQUAL(rte_mempool_in_use_count(port.pool), 0);
		/* Stopping waits for the card, so what was accepted has left. */
		CHECK_EQUAL(port_stats(&port).opackets, account(0).tx_frames);
		CHECK_EQUAL(port_stats(&port).oerrors, 0);
		sim->step();
		write_off(port.stream);
		CHECK_OK(rte_eth_dev_start(port.id));
	}
	port_close(&port);
}

SCENARIO(deferred_start, .tags = "ethdev real-card soft-roce")
{
	struct port port = port_open((struct port_options){.queues = 2, .deferred = true});
	struct rte_mbuf *m = segment(port.pool, LONG_FRAME);

	CHECK_EQUAL(rte_mempool_in_use_count(port.pool), 1);
	CHECK_EQUAL(rte_eth_tx_burst(port.id, 1, &m, 1), 0);
	rte_pktmbuf_free(m);
	CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 1));
	CHECK_OK(rte_eth_dev_tx_queue_start(port.id, 1));
	transmit_from(&port.stream[1], port.pool, 2000, LONG_FRAME);
	collect(&port.stream[1]);
	port_close(&port);
}

SCENARIO(reset_statistics_under_traffic, .tags = "ethdev races real-card soft-roce")
{
	struct port port = port_open((struct port_options){0});
	struct background traffic = {.stream = port.stream};

	background_start(&traffic);
	for (unsigned int round = 0; round < repeats(300, 10000); round++) {
		struct rte_eth_stats stats;

		CHECK_OK(rte_eth_stats_reset(port.id));
		stats = port_stats(&port);
		/* A counter that went below zero would be huge. */
		CHECK((stats.ipackets | stats.opackets | stats.ibytes | stats.obytes) >> 48 == 0);
		CHECK_EQUAL(stats.ierrors | stats.oerrors, 0);
	}
	background_stop(&traffic);
	CHECK_OK(rte_eth_stats_reset(port.id));
	strangers = (struct strangers){0};
	transmit_from(port.stream, port.pool, 10, LONG_FRAME);
	collect(port.stream);
	CHECK_EQUAL(port_stats(&port).ipackets - strangers.packets, 10);
	CHECK_EQUAL(port_stats(&port).obytes, 10 * LONG_FRAME);
	port_close(&port);
}

/* The argument names what is missing, and the test reads the message. */
SCENARIO(refused_probe, .tags = "once", .arguments = {"devx", "net-raw"})
{
	struct port port;

	sim->withhold(0, strcmp(argument, "devx") == 0 ? SIM_FEATURE_DEVX : SIM_FEATURE_NET_RAW);
	if (strcmp(argument, "devx") == 0) {
		CHECK(port_probe(&port, (struct port_options){.devargs = "mr_backend=devx"}) < 0);
		return;
	}
	CHECK_OK(port_probe(&port, (struct port_options){0}));
	CHECK_OK(port_configure(&port) || port_set_up(&port));
	CHECK_EQUAL(port_start(&port), -EPERM);
	port_close(&port);
}
