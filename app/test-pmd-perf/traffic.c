/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * All cores go through each burst in step: send, let the card work, receive. The software card
 * is paused, and works only while every core waits between two calls. So its time and its
 * instructions are in no figure, and the metered calls of different cores run at the same moment.
 */

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <rte_launch.h>
#include <rte_pause.h>

#include "frames.h"
#include "regions.h"
#include "report.h"
#include "sim_control.h"
#include "traffic.h"

enum {
	/* Vector drivers round a request down, and would never deliver the last few packets. */
	RX_REQUEST_MULTIPLE = 8,
	PATIENCE_SECONDS = 1,
	/* A software card that runs by itself may have to wait for a core. */
	UNSTEPPED_PATIENCE_SECONDS = 10,
	/* Time for a burst to cross a real card and its cable, at 10 Gb/s or more. */
	FLIGHT_US = 20,
	FLIGHT_BYTES_PER_US = 1250,
	SPINS_BEFORE_YIELD = 2000,
	FIRST_FLOW = 1024,
	FLOWS_TO_TRY = 4096,
};

/* One queue's part in a run. */
struct lane {
	uint16_t queue;
	uint16_t held;
	uint32_t first_number; /* of the burst under way */
	int64_t burst_cost;
	int64_t cost;
	uint64_t packets;
	uint64_t sent;
	struct rte_mbuf *mbufs[MAX_BURST + RX_REQUEST_MULTIPLE];
} __rte_cache_aligned;

static const struct sim_control *sim;
static struct lane lanes[MAX_QUEUES];
static struct regions regions;
static char *other_memory;

static void
meet(void)
{
	static atomic_uint arrived __rte_cache_aligned, meetings __rte_cache_aligned;
	unsigned int meeting = meetings;

	if (++arrived == options.cores) {
		arrived = 0;
		meetings++;
	}
	for (unsigned int spins = 0; meetings == meeting; spins++) {
		if (spins < SPINS_BEFORE_YIELD)
			rte_pause();
		else
			sched_yield();
	}
}

static void
let_card_work(unsigned int core, unsigned int burst)
{
	meet();
	if (core == 0 && sim != NULL)
		sim->step();
	else if (core == 0)
		rte_delay_us_block(FLIGHT_US +
				   options.queues * burst * frames_largest() / FLIGHT_BYTES_PER_US);
	meet();
}

static void
cool_cache(enum unit unit)
{
	const volatile char *memory = other_memory;
	size_t bytes = unit == UNIT_CYCLES ? (size_t)options.cold_megabytes << 20 : 0;

	for (size_t offset = 0; offset < bytes; offset += RTE_CACHE_LINE_SIZE)
		(void)memory[offset];
}

/* Call it after each call that moved nothing, with *deadline at 0 the first time. */
static bool
keep_waiting(uint64_t *deadline)
{
	uint64_t seconds =
		options.wire == WIRE_INTERNAL ? UNSTEPPED_PATIENCE_SECONDS : PATIENCE_SECONDS;
	bool in_time = *deadline == 0 || rte_get_timer_cycles() < *deadline;

	if (sim != NULL)
		sim->step();
	else
		sched_yield();
	if (*deadline == 0)
		*deadline = rte_get_timer_cycles() + seconds * rte_get_timer_hz();
	return in_time;
}

static unsigned int
choose_source(const struct traffic *traffic, uint32_t number)
{
	if (options.order == ORDER_RANDOM)
		return scramble(number) % traffic->sources;
	return (options.order == ORDER_RUNS ? number / traffic->burst : number) % traffic->sources;
}

/* Not as an attached buffer, whose reference count would cost more than the lookup. */
static void
move_to_region(struct rte_mbuf *mbuf, unsigned int region, unsigned int slot)
{
	mbuf->buf_addr = region_start(&regions, region) + slot * regions_slot_bytes();
	rte_mbuf_iova_set(mbuf, (uintptr_t)mbuf->buf_addr);
	mbuf->data_off = 0;
}

static void
make_burst(const struct traffic *traffic, struct lane *lane)
{
	const struct port *from = options.mode == MODE_RX ? traffic->port->peer : traffic->port;

	for (lane->held = 0; lane->held < traffic->burst; lane->held++) {
		uint32_t number = lane->first_number + lane->held;
		unsigned int source = choose_source(traffic, number);
		struct rte_mbuf *mbuf = frame_allocate(
			from->tx_pools[options.mode == MODE_TX ? source : 0], number);

		if (options.mode == MODE_LOOKUP)
			move_to_region(mbuf, source, lane->queue * traffic->burst + lane->held);
		frame_write(mbuf, from, from->flows[lane->queue], number);
		lane->mbufs[lane->held] = mbuf;
	}
}

static void
send_held(struct port *port, struct lane *lane, enum unit unit)
{
	uint64_t deadline = 0;

	for (uint16_t done = 0, sent; done < lane->held; done += sent) {
		sent = meter_burst(unit, &lane->burst_cost, rte_eth_tx_burst, port->id, lane->queue,
				   lane->mbufs + done, lane->held - done);
		if (sent == 0 && !keep_waiting(&deadline))
			fail("port %s queue %u: the driver takes no more packets", port->name,
			     lane->queue);
	}
	lane->sent += lane->held;
	lane->held = 0;
}

/* Keeps the next of our frames, and frees those of strangers. */
static void
check_and_hold(const struct port *port, struct lane *lane, struct rte_mbuf *mbuf)
{
	uint32_t expected = lane->first_number + lane->held, number;

	if (port->peer != NULL) {
		if (!frame_read_number(mbuf, &number)) {
			rte_pktmbuf_free(mbuf);
			return;
		}
		if (number != expected)
			fail("port %s queue %u: packet %u was lost or overtaken: %u came in its "
			     "place",
			     port->name, lane->queue, expected, number);
		if (frame_lacks(mbuf) != NULL)
			fail("port %s, queue %u: packet %u lacks %s", port->name, lane->queue,
			     number, frame_lacks(mbuf));
		if (mbuf->pkt_len != frame_length(number))
			fail("port %s queue %u: packet %u has %u bytes, but was sent with %u",
			     port->name, lane->queue, number, mbuf->pkt_len, frame_length(number));
	}
	lane->mbufs[lane->held++] = mbuf;
}

static void
receive_burst(const struct port *port, struct lane *lane, unsigned int burst, enum unit unit)
{
	uint64_t deadline = 0;

	while (lane->held < burst) {
		uint16_t had = lane->held;
		uint16_t count = meter_burst(unit, &lane->burst_cost, rte_eth_rx_burst, port->id,
					     lane->queue, lane->mbufs + had,
					     RTE_ALIGN_CEIL(burst - had, RX_REQUEST_MULTIPLE));

		for (uint16_t i = 0; i < count; i++)
			check_and_hold(port, lane, lane->mbufs[had + i]);
		if (lane->held == had && !keep_waiting(&deadline))
			fail("port %s queue %u: %u packets of a burst of %u %s", port->name,
			     lane->queue, burst - had, burst,
			     port->peer != NULL ? "were lost" : "did not come from outside");
	}
}

static void
free_held(struct lane *lane)
{
	rte_pktmbuf_free_bulk(lane->mbufs, lane->held);
	lane->held = 0;
}

static void
turn_held_round(const struct port *port, struct lane *lane)
{
	for (uint16_t i = 0; i < lane->held && port->peer != NULL; i++)
		frame_turn_round(lane->mbufs[i], port);
}

#define FOR_EACH_LANE(lane, core)                                                                  \
	for (struct lane * (lane) = &lanes[core]; (lane) < &lanes[options.queues];                 \
	     (lane) += options.cores)

static void
transmit_once(const struct traffic *traffic, unsigned int core, enum unit unit)
{
	struct port *port = traffic->port;

	FOR_EACH_LANE(lane, core)
	make_burst(traffic, lane);
	cool_cache(unit);
	meet();
	FOR_EACH_LANE(lane, core)
	send_held(port, lane, unit);
	let_card_work(core, traffic->burst);
	FOR_EACH_LANE(lane, core)
	{
		if (port->peer != NULL)
			receive_burst(port->peer, lane, traffic->burst, UNIT_NONE);
		free_held(lane);
		lane->first_number += traffic->burst;
		lane->packets += traffic->burst;
	}
}

static void
receive_once(const struct traffic *traffic, unsigned int core, enum unit unit)
{
	struct port *port = traffic->port;

	FOR_EACH_LANE(lane, core)
	{
		if (port->peer == NULL)
			break;
		make_burst(traffic, lane);
		send_held(port->peer, lane, UNIT_NONE);
	}
	let_card_work(core, traffic->burst);
	cool_cache(unit);
	meet();
	FOR_EACH_LANE(lane, core)
	{
		receive_burst(port, lane, traffic->burst, unit);
		lane->first_number += lane->held;
		lane->packets += lane->held;
		free_held(lane);
	}
}

/* One burst goes round and round, so that the Tx queue carries nothing but forwarded packets. */
static void
forward_once(const struct traffic *traffic, unsigned int core, enum unit unit)
{
	struct port *port = traffic->port, *peer = port->peer;

	FOR_EACH_LANE(lane, core)
	{
		if (lane->held == 0 && peer != NULL)
			make_burst(traffic, lane);
	}
	meet();
	FOR_EACH_LANE(lane, core)
	send_held(port, lane, unit);
	let_card_work(core, traffic->burst);
	if (options.wire == WIRE_PAIR) {
		FOR_EACH_LANE(lane, core)
		{
			receive_burst(peer, lane, traffic->burst, UNIT_NONE);
			turn_held_round(peer, lane);
			send_held(peer, lane, UNIT_NONE);
		}
		let_card_work(core, traffic->burst);
	}
	cool_cache(unit);
	meet();
	FOR_EACH_LANE(lane, core)
	{
		receive_burst(port, lane, traffic->burst, unit);
		turn_held_round(port, lane);
		lane->packets += lane->held;
	}
}

static void
move_burst(const struct traffic *traffic, unsigned int core, enum unit unit)
{
	if (options.mode == MODE_RX)
		receive_once(traffic, core, unit);
	else if (options.mode == MODE_FORWARD)
		forward_once(traffic, core, unit);
	else
		transmit_once(traffic, core, unit);
}

struct job {
	const struct traffic *traffic;
	unsigned int core;
};

static int
run_core(void *argument)
{
	const struct traffic *traffic = ((const struct job *)argument)->traffic;
	unsigned int core = ((const struct job *)argument)->core;

	for (unsigned int i = 0; i < traffic->warm_up_bursts; i++)
		move_burst(traffic, core, UNIT_NONE);
	FOR_EACH_LANE(lane, core)
	lane->cost = lane->packets = 0;
	for (unsigned int i = 0; i < traffic->metered_bursts; i++) {
		move_burst(traffic, core, traffic->unit);
		FOR_EACH_LANE(lane, core)
		{
			if (traffic->burst_costs != NULL)
				traffic->burst_costs[lane->queue * traffic->metered_bursts + i] =
					(float)lane->burst_cost;
			lane->cost += lane->burst_cost;
			lane->burst_cost = 0;
		}
	}
	FOR_EACH_LANE(lane, core)
	{
		lane->first_number += lane->held;
		free_held(lane);
	}
	return 0;
}

double
traffic_run(const struct traffic *traffic)
{
	struct job jobs[MAX_QUEUES] = {{traffic, 0}};
	unsigned int lcore, started = 1;
	uint64_t packets = 0;
	int64_t cost = 0;

	RTE_LCORE_FOREACH_WORKER(lcore) {
		if (started == options.cores)
			break;
		jobs[started] = (struct job){traffic, started};
		rte_eal_remote_launch(run_core, &jobs[started++], lcore);
	}
	run_core(&jobs[0]);
	rte_eal_mp_wait_lcore();
	for (struct lane *lane = lanes; lane < &lanes[options.queues]; lane++) {
		cost += lane->cost;
		packets += lane->packets;
		traffic->port->sent += lane->sent;
		lane->sent = 0;
	}
	return (double)cost / (double)packets;
}

/* Whether a frame of this flow arrives at the peer's queue of the number that it left by. */
static bool
flow_keeps_queue(struct port *port, struct lane *lane, uint16_t flow)
{
	uint64_t deadline = 0;
	uint32_t number;

	lane->mbufs[lane->held++] = frame_allocate(port->tx_pools[0], flow);
	frame_write(lane->mbufs[0], port, flow, flow);
	send_held(port, lane, UNIT_NONE);
	while (keep_waiting(&deadline)) {
		for (unsigned int queue = 0; queue < options.queues; queue++) {
			bool arrived = false;

			lane->held = rte_eth_rx_burst(port->peer->id, queue, lane->mbufs,
						      RX_REQUEST_MULTIPLE);
			for (uint16_t i = 0; i < lane->held; i++)
				arrived |= frame_read_number(lane->mbufs[i], &number);
			free_held(lane);
			if (arrived)
				return queue == lane->queue;
		}
	}
	fail("a packet from port %s did not arrive at port %s. Does --wire match the cabling?",
	     port->name, port->peer->name);
}

static void
find_flow(struct port *port, struct lane *lane)
{
	for (unsigned int flow = FIRST_FLOW; flow < FIRST_FLOW + FLOWS_TO_TRY; flow++) {
		if (flow_keeps_queue(port, lane, flow) &&
		    flow_keeps_queue(port->peer, lane, flow)) {
			port->flows[lane->queue] = flow;
			return;
		}
	}
	fail("port %s: no flow leads to queue %u. Has it RSS?", port->peer->name, lane->queue);
}

static void
shape_compression(const struct port *port)
{
	if (sim != NULL && port_software_card(port) >= 0)
		sim->shape_compression(port_software_card(port), options.compression, false);
}

void
traffic_start(void)
{
	if (options.cores > rte_lcore_count())
		fail("--cores %u needs as many lcores, but EAL has %u. Give it more with -l",
		     options.cores, rte_lcore_count());
	/* That wire is for real cards, so the software card too is left to run by itself. */
	sim = options.wire == WIRE_INTERNAL ? NULL : sim_control_find();
	if (sim != NULL)
		sim->pause(true);
	if (options.cold_megabytes != 0) {
		other_memory = allocate(options.cold_megabytes, 1 << 20);
		/* Pages that were never written would all be the one page of zeros. */
		memset(other_memory, 1, (size_t)options.cold_megabytes << 20);
	}
	if (options.mode == MODE_LOOKUP)
		regions = regions_create(options.regions.largest, regions_lookup_bytes());
	for (struct port *port = ports; port < ports + port_count; port++) {
		shape_compression(port);
		port_configure(port);
		port_set_up_rx(port, port->rx_pool);
		/*
		 * From 24.11.4 on, in-tree mlx5 of DPDK 24.11 makes no rule for a physical
		 * function's own address. A port that refuses this mode is left to its filters.
		 */
		if (options.wire == WIRE_LOOP || options.wire == WIRE_PAIR)
			rte_eth_promiscuous_enable(port->id);
		port_start(port);
		regions_map(&regions, port);
	}
	for (struct port *port = ports; port < ports + port_count; port++)
		if (options.wire != WIRE_INTERNAL)
			port_wait_for_link(port);
	for (unsigned int queue = 0; queue < options.queues; queue++) {
		lanes[queue].queue = queue;
		for (struct port *port = ports; port < ports + port_count; port++)
			if (port->peer != NULL)
				find_flow(port, &lanes[queue]);
	}
}

/* With nothing to receive the packets, the port's own word has to do. */
static void
check_sent(const struct port *port)
{
	struct rte_eth_stats stats;
	uint64_t deadline = 0;

	do {
		port_check(port, rte_eth_stats_get(port->id, &stats), "read its statistics");
		if (stats.oerrors == 0 && stats.opackets >= port->sent)
			return;
	} while (keep_waiting(&deadline));
	fail("port %s: packets were lost: of %" PRIu64 " it counts %" PRIu64 " as sent and %" PRIu64
	     " as errors",
	     port->name, port->sent, stats.opackets, stats.oerrors);
}

void
traffic_stop(void)
{
	if (sim != NULL)
		sim->pause(false);
	for (struct port *port = ports; port < ports + port_count; port++) {
		if (port->peer == NULL)
			check_sent(port);
		port_stop(port);
		regions_unmap(&regions, port);
	}
	if (regions.count != 0)
		regions_destroy(&regions);
	free(other_memory);
}
