/* SPDX-License-Identifier: BSD-3-Clause */

/* The card stops a queue or its CQ, and says so only with an asynchronous event. */

#include "frames.h"
#include "shared_port.h"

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
	await_rx_rebuild(PORT, 1);
	WAIT_FOR(xstat(PORT, "tx_queue_recoveries") == 1);
	in_secondary(exchange);
	end_with_secondary();
}
