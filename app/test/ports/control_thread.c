/* SPDX-License-Identifier: BSD-3-Clause */

/* The control thread: how many there are, how often one wakes, and what it does at a fatal event.
 */

#include <ctype.h>
#include <glob.h>

#include <rte_cycles.h>

#include "frames.h"
#include "shared_port.h"

/* Returns how many control threads there are, and adds up the times that they went to sleep. */
static unsigned int
control_threads(uint64_t *sleeps)
{
	unsigned int count = 0;
	glob_t found;

	*sleeps = 0;
	CHECK_OK(glob("/proc/self/task/*/status", 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "re");
		char line[256], digit;
		bool ours = false;
		uint64_t switches;

		while (file != NULL && fgets(line, sizeof(line), file) != NULL) {
			ours |= sscanf(line, "Name: pinion-%c", &digit) == 1 && isdigit(digit);
			if (ours &&
			    sscanf(line, "voluntary_ctxt_switches: %" SCNu64, &switches) == 1)
				*sleeps += switches;
		}
		count += ours;
		if (file != NULL)
			fclose(file);
	}
	globfree(&found);
	return count;
}

/* A busy machine only makes the thread wake less often. */
SCENARIO(idle_control_thread_backs_off, .arguments = {"32", "500"})
{
	const unsigned int rounds_of_backing_off = 50;
	const uint64_t began = rte_get_timer_cycles();
	uint64_t sleeps, elapsed_ms;
	struct port port;
	char devargs[32];

	snprintf(devargs, sizeof(devargs), "control_period_ms=%s", argument);
	port = port_open((struct port_options){.devargs = atoi(argument) == 32 ? NULL : devargs});
	rte_delay_us_sleep(600000);
	CHECK_EQUAL(control_threads(&sleeps), 1);
	elapsed_ms = (rte_get_timer_cycles() - began) * 1000 / rte_get_timer_hz();
	printf("%" PRIu64 " wake-ups in %" PRIu64 " ms\n", sleeps, elapsed_ms);
	CHECK(sleeps <= rounds_of_backing_off + elapsed_ms / atoi(argument));
	port_close(&port);
}

SCENARIO(ports_share_a_control_thread, .needs = "two-ports", .devargs = "port=0,port=1")
{
	struct port port = port_open((struct port_options){0});
	const uint16_t other = rte_eth_find_next(port.id + 1);
	uint64_t sleeps;

	CHECK_OK(rte_eth_dev_configure(other, 0, 1, &(struct rte_eth_conf){0}));
	CHECK_OK(rte_eth_tx_queue_setup(other, 0, 256, SOCKET_ID_ANY, NULL));
	CHECK_OK(rte_eth_dev_start(other));
	CHECK_EQUAL(control_threads(&sleeps), 1);
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_EQUAL(control_threads(&sleeps), 1);
	CHECK_OK(rte_eth_dev_stop(other));
	WAIT_FOR(control_threads(&sleeps) == 0);
	CHECK_OK(rte_eth_dev_close(other));
	port_close(&port);
}

static enum sim_queue_fault
chosen_fault(void)
{
	return strcmp(argument, "cq") == 0 ? SIM_CQ_ERROR : SIM_QUEUE_FATAL;
}

static void
exchange_on(const struct port *port)
{
	for (uint16_t queue = 0; queue < port->options.queues; queue++) {
		transmit_from(&port->stream[queue], port->pool, 600, LONG_FRAME);
		drain(&port->stream[queue]);
	}
}

/* An Rx queue is rebuilt only after a burst has found it failed. */
static uint64_t
poll_for_recoveries(const struct port *port, const char *counter)
{
	struct rte_mbuf *packets[32];

	for (uint16_t queue = 0; queue < port->options.queues; queue++)
		CHECK_EQUAL(rte_eth_rx_burst(port->id, queue, packets, RTE_DIM(packets)), 0);
	return xstat(port, counter);
}

static void
await_rx_rebuild(const struct port *port, uint64_t recoveries)
{
	WAIT_FOR(poll_for_recoveries(port, "rx_queue_recoveries") == recoveries);
	/* The rules come back after the queue. This call waits for them, and changes nothing. */
	CHECK_OK(rte_eth_dev_set_mc_addr_list(port->id, NULL, 0));
}

SCENARIO(tx_queue_event, .tags = "tx", .arguments = {"cq", "queue"})
{
	struct port port = port_open((struct port_options){.queues = 2, .descriptors = 256});
	struct rte_mbuf *packets[32];

	for (uint64_t round = 1; round <= 3; round++) {
		exchange_on(&port);
		/* The card holds these when it fails. */
		pause_card(true);
		transmit_from(&port.stream[1], port.pool, 10, LONG_FRAME);
		CHECK(sim->fail_queue(0, SIM_TX, 1, chosen_fault()));
		WAIT_FOR(xstat(&port, "tx_queue_recoveries") == round);
		/* With only its CQ broken, the card may have sent some of them. */
		sim->step();
		rte_pktmbuf_free_bulk(packets,
				      rte_eth_rx_burst(port.id, 1, packets, RTE_DIM(packets)));
		pause_card(false);
		CHECK_EQUAL(port_stats(&port).oerrors, 10 * round);
		write_off(&port.stream[1]);
	}
	exchange_on(&port);
	port_close(&port);
}

SCENARIO(rx_queue_event, .tags = "rx", .arguments = {"cq", "queue"})
{
	struct port port = port_open((struct port_options){.queues = 2, .descriptors = 256});
	/* Linux reports no event for a ConnectX-3's WQ, and its RQs can only be replaced together.
	 */
	const enum sim_queue_fault fault = is_connectx3 ? SIM_CQ_ERROR : chosen_fault();
	const uint64_t rebuilt = is_connectx3 ? 2 : 1;

	for (uint64_t round = 1; round <= 3; round++) {
		exchange_on(&port);
		CHECK(sim->fail_queue(0, SIM_RX, 0, fault));
		await_rx_rebuild(&port, round * rebuilt);
	}
	exchange_on(&port);
	port_close(&port);
}

/* Each command of a rebuild fails in turn, until one rebuild has no more commands than that. */
SCENARIO(rebuild_meets_failing_commands, .arguments = {"rx", "tx"}, .slow = true)
{
	struct port port = port_open((struct port_options){.descriptors = 256});
	const bool rx = strcmp(argument, "rx") == 0;
	unsigned int nth = 0;

	do {
		sim->fail_command(0, ++nth, EIO);
		CHECK(sim->fail_queue(0, rx ? SIM_RX : SIM_TX, 0, SIM_CQ_ERROR));
		WAIT_FOR(poll_for_recoveries(&port, rx ? "rx_queue_recoveries" :
							 "tx_queue_recoveries") == nth);
		/* Frames are lost until the rules are back, too. */
		WAIT_FOR((write_off(port.stream), inject(port.stream, LONG_FRAME), usleep(1000),
			  sim->step(), receive(port.stream) > 0));
		CHECK_OK(rte_eth_dev_set_mc_addr_list(port.id, NULL, 0));
		exchange_on(&port);
	} while (!sim->fail_command(0, 0, 0));
	CHECK(nth > 2);
	port_close(&port);
}

SCENARIO(cq_error_under_a_secondary, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	in_secondary(exchange);
	CHECK(sim->fail_queue(0, SIM_TX, 0, SIM_CQ_ERROR));
	CHECK(sim->fail_queue(0, SIM_RX, 1, SIM_CQ_ERROR));
	await_rx_rebuild(PORT, is_connectx3 ? PORT->options.queues : 1);
	WAIT_FOR(xstat(PORT, "tx_queue_recoveries") == 1);
	in_secondary(exchange);
	end_with_secondary();
}
