/* SPDX-License-Identifier: BSD-3-Clause */

/* One process is stopped, as by Ctrl-Z or a debugger, and the others must not wait for it. */

#include <signal.h>
#include <sys/mman.h>

#include "frames.h"
#include "shared_port.h"

/* A hang in the driver never comes back to WAIT_FOR(), so SIGALRM ends it. */
#define WATCHDOG_SECONDS 60

/* EAL itself waits for every process when its heap grows or shrinks, so this keeps pages there. */
static void **
pin_heap(void)
{
	void **pins = NULL, *gaps[16];

	for (size_t i = 0; i < RTE_DIM(gaps); i++) {
		void **pin = rte_malloc(NULL, 64 * KIB, 0);

		gaps[i] = rte_malloc(NULL, 700 * KIB, 0);
		CHECK(pin != NULL && gaps[i] != NULL);
		*pin = pins;
		pins = pin;
	}
	for (size_t i = 0; i < RTE_DIM(gaps); i++)
		rte_free(gaps[i]);
	return pins;
}

static void
keep_reading(void)
{
	while (!LOAD(shared()->stop)) {
		port_stats(PORT);
		STORE(shared()->polls, shared()->polls + 1);
	}
}

SCENARIO(secondary_stopped_reading_statistics, .tags = "secondary", .memory = "huge")
{
	void **pins;

	alarm(WATCHDOG_SECONDS);
	begin_with_secondary((struct port_options){0});
	pins = pin_heap();
	secondary_begin(keep_reading);
	for (int round = 0; round < 10; round++) {
		uint64_t polls = LOAD(shared()->polls);

		WAIT_FOR(LOAD(shared()->polls) > polls + 1);
		secondary_suspend(true);
		CHECK_OK(rte_eth_stats_reset(PORT->id));
		transmit_from(STREAM, shared()->pool, 10, LONG_FRAME);
		collect(STREAM);
		/* This releases the queues that the secondary may be reading. */
		if (round == 0) {
			CHECK_OK(rte_eth_dev_stop(PORT->id));
			CHECK_OK(port_configure(PORT) || port_set_up(PORT) || port_start(PORT));
			aim_streams();
		}
		CHECK_EQUAL(port_stats(PORT).ipackets, 10);
		secondary_suspend(false);
	}
	STORE(shared()->stop, true);
	secondary_finish();
	free_hoard(pins);
	end_with_secondary();
	alarm(0);
}

SCENARIO(secondary_stopped_through_restarts, .needs = "direct", .tags = "secondary",
	 .memory = "huge")
{
	void **pins;

	alarm(WATCHDOG_SECONDS);
	begin_with_secondary((struct port_options){0});
	secondary_swap();
	secondary_start(true);
	pins = pin_heap();
	secondary_suspend(true);
	secondary_swap();
	/* This is more messages than a socket holds. */
	for (int round = 0; round < 600; round++) {
		CHECK_OK(rte_eth_dev_tx_queue_stop(PORT->id, 0));
		CHECK_OK(rte_eth_dev_tx_queue_start(PORT->id, 0));
	}
	port_restart(PORT);
	/* The stopped one keeps no news from the other, and catches up afterwards. */
	in_secondary(exchange);
	secondary_exit();
	secondary_swap();
	secondary_suspend(false);
	in_secondary(exchange);
	free_hoard(pins);
	end_with_secondary();
	alarm(0);
}

static void
make_and_free_pools(void)
{
	for (int i = 0; i < 300; i++)
		pool_free(POOL(1));
	port_stats(PORT);
	CHECK_OK(rte_eth_stats_reset(PORT->id));
	exchange();
	CHECK_OK(rte_eth_dev_close(PORT->id));
}

SCENARIO(primary_stopped_while_pools_change, .needs = "direct", .tags = "secondary",
	 .memory = "huge")
{
	void **pins;

	begin_with_secondary((struct port_options){0});
	pins = pin_heap();
	CHECK(sim->freeze(true));
	in_secondary(make_and_free_pools);
	CHECK(sim->freeze(false));
	exchange();
	free_hoard(pins);
	end_with_secondary();
}

static bool *is_inside;

static void
stay(int signal __rte_unused)
{
	STORE(*is_inside, true);
	for (;;)
		pause();
}

static void
hang_looking(void)
{
	char *page = area_new(PAGE);

	is_inside = &shared()->stop;
	CHECK_OK(mprotect(page, PAGE, PROT_NONE));
	CHECK(signal(SIGSEGV, stay) != SIG_ERR);
	rte_eth_tx_prepare(PORT->id, 0, (void *)page, 1);
}

/* The first stop waits for the secondary. If each of them did, the watchdog would end this. */
SCENARIO(secondary_hangs_in_a_queue, .needs = "direct", .tags = "secondary", .memory = "huge",
	 .slow = true)
{
	void **pins;

	alarm(WATCHDOG_SECONDS);
	begin_with_secondary((struct port_options){0});
	pins = pin_heap();
	secondary_begin(hang_looking);
	WAIT_FOR(LOAD(shared()->stop));
	secondary_suspend(true);
	for (int round = 0; round < WATCHDOG_SECONDS; round++)
		port_restart(PORT);
	exchange();
	secondary_kill();
	free_hoard(pins);
	port_close(PORT);
	shared_free();
	forgive_heap_leaks();
	alarm(0);
}
