/* SPDX-License-Identifier: BSD-3-Clause */

/* Secondary processes that are killed inside a burst, and a primary that is killed under one. */

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <rte_cycles.h>

#include "shared_port.h"

static void
die(int signal __rte_unused)
{
	raise(SIGKILL);
}

/* A burst that goes past this many entries is killed there and then. */
static struct rte_mbuf **
array_before_a_cliff(unsigned int entries)
{
	char *pages = area_new(2 * PAGE);

	CHECK_OK(mprotect(pages + PAGE, PAGE, PROT_NONE));
	CHECK(signal(SIGSEGV, die) != SIG_ERR);
	return (struct rte_mbuf **)(void *)(pages + PAGE) - entries;
}

static void
die_sending(void)
{
	struct rte_mbuf **packets = array_before_a_cliff(20);

	exchange();
	for (int i = 0; i < 20; i++)
		packets[i] = packet(STREAM, shared()->pool, LONG_FRAME);
	rte_eth_tx_burst(PORT->id, 0, packets, 32);
}

static void
die_receiving(void)
{
	exchange();
	transmit_from(STREAM, shared()->pool, 64, LONG_FRAME);
	WAIT_FOR(rte_eth_rx_descriptor_status(PORT->id, 0, 32) == RTE_ETH_RX_DESC_DONE);
	rte_eth_rx_burst(PORT->id, 0, array_before_a_cliff(20), 32);
}

static void
await_own_restart(const char *counter)
{
	struct rte_mbuf *packets[64];

	WAIT_FOR(xstat(PORT, counter) == 1);
	/* Some of what the dead one sent may have got through. */
	sim->step();
	rte_pktmbuf_free_bulk(packets, rte_eth_rx_burst(PORT->id, 0, packets, RTE_DIM(packets)));
	write_off(STREAM);
	exchange();
}

static void
die_looking(void)
{
	rte_eth_tx_prepare(PORT->id, 0, array_before_a_cliff(0), 1);
}

/* As dpdk-proc-info may be, while the primary uses the queue. */
SCENARIO(secondary_killed_while_looking, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	secondary_dies_in(die_looking);
	/* Many rounds of the control thread. */
	rte_delay_us_sleep(100000);
	exchange();
	CHECK_XSTAT(PORT, "tx_queue_recoveries", 0);
	port_close(PORT);
	shared_free();
	forgive_heap_leaks();
}

SCENARIO(secondary_killed, .needs = "direct", .tags = "secondary mlx5 linux", .memory = "huge")
{
	void (*const deaths[])(void) = {die_sending, die_receiving};
	char *area = area_mappable(PAGE);

	shared_create();
	open_shared_port((struct port_options){0});
	for (size_t i = 0; i < RTE_DIM(deaths); i++) {
		CHECK_OK(dma_map(PORT, area, PAGE));
		send_at(STREAM, area, LONG_FRAME);
		secondary_start(true);
		secondary_dies_in(deaths[i]);
		/* The other queue carries on. This one comes back by itself or with the port. */
		transmit_from(&shared()->streams[1], shared()->pool, 600, LONG_FRAME);
		collect(&shared()->streams[1]);
		CHECK_OK(dma_unmap(PORT, area, PAGE));
		CHECK(!is_pinion || keys_touching(area, PAGE) == 0);
		if (is_pinion)
			await_own_restart(i == 0 ? "tx_queue_recoveries" : "rx_queue_recoveries");
		CHECK_OK(rte_eth_dev_stop(PORT->id));
		sim->step();
		write_off(STREAM);
		CHECK_OK(rte_eth_dev_start(PORT->id));
		exchange();
	}
	secondary_start(true);
	secondary_dies_in(die_sending);
	port_close(PORT);
	area_free(area, PAGE);
	/* The mbufs that the dead had in hand are lost. */
	CHECK(rte_mempool_in_use_count(shared()->pool) <= 3 * 64);
	rte_mempool_free(shared()->pool);
	CHECK_OK(rte_memzone_free(rte_memzone_lookup(SHARED_ZONE)));
	forgive_heap_leaks();
}

static void
take_over(void)
{
	struct rte_mbuf *m = segment(shared()->pool, LONG_FRAME);

	shared()->result = rte_eth_tx_burst(PORT->id, 0, &m, 1);
	rte_pktmbuf_free_bulk(&m, 1 - shared()->result);
}

static void
await_tx_restart(void)
{
	WAIT_FOR(xstat(PORT, "tx_queue_recoveries") == 1);
}

SCENARIO(secondary_killed_beside_a_standby, .needs = "direct", .tags = "secondary",
	 .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	secondary_swap();
	secondary_start(true);
	/* The standby gets to the queue before the control thread does. */
	CHECK(sim->freeze(true));
	secondary_dies_in(die_sending);
	secondary_swap();
	in_secondary(take_over);
	CHECK(sim->freeze(false));
	in_secondary(await_tx_restart);
	CHECK_EQUAL(shared()->result, 0);
	await_own_restart("tx_queue_recoveries");
	in_secondary(exchange);
	secondary_exit();
	port_close(PORT);
	rte_mempool_free(shared()->pool);
	CHECK_OK(rte_memzone_free(rte_memzone_lookup(SHARED_ZONE)));
	forgive_heap_leaks();
}

/* The software card dies with the primary, so no frame comes back. Every call must still return. */
static void
outlive_the_primary(void)
{
	const pid_t primary = getppid();
	struct rte_mbuf *packets[32];
	uint64_t sent;

	exchange();
	sent = port_stats(PORT).opackets;
	STORE(shared()->stop, true);
	WAIT_FOR((receive(STREAM), getppid() != primary));
	for (int i = 0; i < 1000; i++) {
		take_over();
		sent += shared()->result;
		CHECK_EQUAL(rte_eth_rx_burst(PORT->id, 0, packets, RTE_DIM(packets)), 0);
	}
	CHECK(rte_eth_tx_done_cleanup(PORT->id, 0, 0) >= 0);
	CHECK_EQUAL(port_stats(PORT).opackets, sent);
	CHECK_OK(rte_eth_stats_reset(PORT->id));
	CHECK_EQUAL(port_stats(PORT).opackets, 0);
	pool_free(POOL(8));
	if (shared()->polls)
		CHECK_OK(rte_eth_dev_close(PORT->id));
	CHECK_OK(rte_eal_cleanup());
	exit(0);
}

static void
die_under_a_secondary(bool it_closes_the_port)
{
	begin_with_secondary((struct port_options){0});
	shared()->polls = it_closes_the_port;
	secondary_begin(outlive_the_primary);
	WAIT_FOR(LOAD(shared()->stop));
	raise(SIGKILL);
}

SCENARIO(die_before_a_close, .unlisted = true)
{
	die_under_a_secondary(true);
}

SCENARIO(die_before_an_exit, .unlisted = true)
{
	die_under_a_secondary(false);
}

/* The second primary also shows that the first one's death left the card usable. */
SCENARIO(primary_killed, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	const char *const deaths[] = {"die_before_a_close", "die_before_an_exit"};

	CHECK_OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	for (size_t i = 0; i < RTE_DIM(deaths); i++) {
		pid_t primary = primary_start(deaths[i]);
		int status;

		CHECK_EQUAL(waitpid(primary, &status, 0), primary);
		CHECK_EQUAL(status, SIGKILL);
		WAIT_FOR((usleep(1000), waitpid(-1, &status, WNOHANG) > 0));
		CHECK_EQUAL(status, 0);
	}
}
