/* SPDX-License-Identifier: BSD-3-Clause */

/* Secondary processes that poll without pause, while another thread or the primary acts. */

#include <sched.h>

#include "shared_port.h"

static void *
keep_looking(void *stop)
{
	struct shared *state = shared();

	while (!LOAD(*(bool *)stop))
		CHECK(rte_eth_rx_queue_count(state->port.id, 0) >= 0);
	return NULL;
}

static void
exchange_while_watched(void)
{
	struct rte_mbuf *packets[32];
	bool stop = false;
	pthread_t thread;

	CHECK_OK(pthread_create(&thread, NULL, keep_looking, &stop));
	for (unsigned int i = 0; i < 3000000; i++)
		CHECK_EQUAL(rte_eth_rx_burst(PORT->id, 0, packets, RTE_DIM(packets)), 0);
	STORE(stop, true);
	CHECK_OK(pthread_join(thread, NULL));
	exchange();
}

/* As testpmd's prompt does, beside its forwarding cores. */
SCENARIO(secondary_looks_from_another_thread, .needs = "direct", .tags = "secondary",
	 .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	in_secondary(exchange_while_watched);
	end_with_secondary();
}

/* It knows nothing of what the primary does, so it polls queues that are stopped or gone. */
static void
poll_blindly(void)
{
	struct shared *state = shared();
	const uint16_t port_id = state->port.id;

	while (!LOAD(state->stop)) {
		for (uint16_t queue = 0; queue < QUEUES; queue++) {
			struct rte_mbuf *m = segment(state->pool, LONG_FRAME);
			uint16_t taken = rte_eth_tx_burst(port_id, queue, &m, 1);

			rte_pktmbuf_free_bulk(&m, 1 - taken);
			STORE(state->accepted[queue], state->accepted[queue] + taken);
			receive(&state->streams[queue]);
		}
		STORE(state->polls, state->polls + 1);
		sched_yield();
	}
}

static void
await_polls(void)
{
	uint64_t polls = LOAD(shared()->polls);

	WAIT_FOR(LOAD(shared()->polls) > polls + 2);
}

/* The secondary works this many queues, and the others take nothing from it. */
static void
check_polling(uint16_t queues)
{
	await_polls();
	for (uint16_t queue = 0; queue < QUEUES; queue++) {
		struct stream *stream = &shared()->streams[queue];
		uint64_t accepted = LOAD(shared()->accepted[queue]);
		uint64_t sent = account(0).tx_frames;

		if (queue >= queues) {
			await_polls();
			CHECK_EQUAL(LOAD(shared()->accepted[queue]), accepted);
			continue;
		}
		for (int i = 0; i < 50; i++)
			inject(stream, LONG_FRAME);
		WAIT_FOR(LOAD(stream->received) == stream->made);
		WAIT_FOR(LOAD(shared()->accepted[queue]) > accepted && account(0).tx_frames > sent);
	}
}

static void
begin_polling(void)
{
	begin_with_secondary((struct port_options){0});
	sim->unplug(0, true);
	secondary_begin(poll_blindly);
	check_polling(QUEUES);
}

static void
end_polling(void)
{
	STORE(shared()->stop, true);
	secondary_finish();
	sim->unplug(0, false);
}

SCENARIO(secondary_polls_through_changes, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_polling();
	for (unsigned int round = 0; round < repeats(2, 50); round++) {
		for (uint16_t queues = 1; queues <= QUEUES; queues++) {
			CHECK_OK(rte_eth_dev_stop(PORT->id));
			check_polling(0);
			PORT->options.queues = queues;
			CHECK_OK(port_configure(PORT) || port_set_up(PORT));
			check_polling(0);
			CHECK_OK(port_start(PORT));
			aim_streams();
			check_polling(queues);
		}
		port_close(PORT);
		check_polling(0);
		open_shared_port((struct port_options){0});
		check_polling(QUEUES);
	}
	end_polling();
	end_with_secondary();
}

/* The card never comes back, so this must be the last scenario of its process. */
SCENARIO(secondary_polls_through_removal, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_polling();
	sim->remove(0);
	WAIT_FOR(rte_eth_dev_is_removed(PORT->id));
	for (uint64_t accepted = UINT64_MAX; accepted != LOAD(shared()->accepted[0]);) {
		accepted = LOAD(shared()->accepted[0]);
		await_polls();
	}
	port_close(PORT);
	check_polling(0);
	end_polling();
	secondary_exit();
	shared_free();
}
