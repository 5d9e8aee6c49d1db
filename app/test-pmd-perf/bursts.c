/* SPDX-License-Identifier: BSD-3-Clause */

/* The cost of a packet in the modes that move traffic: what is run, and its statistics. */

#include <float.h>

#include "modes.h"
#include "percentile.h"
#include "report.h"
#include "sim_control.h"
#include "traffic.h"

enum {
	/* Brings the pools' caches and the drivers' key caches into their steady state. */
	SETTLING_LAPS = 4,
	COUNTED_LAPS = 1,
	/* Some drivers ask for a CQE less than twice in a lap. */
	BUS_LAPS = 6,
	/* A round first wins the CPU's caches back from the rounds of the other rows. */
	ROUND_WARM_UP_LAPS = 1,
	ROUND_LAPS = 2,
};

/* One row of results. */
struct trial {
	struct port *port;
	unsigned int burst;
	unsigned int sources;
	double instructions;
	double bus_up; /* bytes for a packet */
	double bus_down;
	float *round_cycles; /* for a packet */
	float *burst_cycles;
	double relative;
};

static struct trial *trials;
static unsigned int trial_count;

static unsigned int
bursts_in(const struct trial *trial, unsigned int laps)
{
	return (laps * options.descriptors + trial->burst - 1) / trial->burst;
}

static size_t
bursts_in_round(const struct trial *trial)
{
	return (size_t)options.queues * bursts_in(trial, ROUND_LAPS);
}

/* Rows that differ only in their port are neighbours, so they run closest in time. */
static void
plan_trials(void)
{
	const struct list pools = {.length = 1, .items = {options.pools}};
	const struct list *sources = options.mode == MODE_LOOKUP ? &options.regions : &pools;

	trial_count = options.bursts.length * sources->length * port_count;
	trials = allocate(trial_count, sizeof(*trials));
	for (unsigned int i = 0; i < trial_count; i++) {
		trials[i].port = &ports[i % port_count];
		trials[i].sources = sources->items[i / port_count % sources->length];
		trials[i].burst = options.bursts.items[i / port_count / sources->length];
	}
}

static double
run_trial(const struct trial *trial, unsigned int warm_up_laps, unsigned int laps, enum unit unit,
	  float *burst_costs)
{
	return traffic_run(&(struct traffic){
		.port = trial->port,
		.burst = trial->burst,
		.sources = trial->sources,
		.warm_up_bursts = bursts_in(trial, warm_up_laps),
		.metered_bursts = bursts_in(trial, laps),
		.unit = unit,
		.burst_costs = burst_costs,
	});
}

static void
count_instructions(void)
{
	for (unsigned int i = 0; i < trial_count; i++) {
		trials[i].instructions =
			run_trial(&trials[i], SETTLING_LAPS, COUNTED_LAPS, UNIT_INSTRUCTIONS, NULL);
		report_progress("Counting instructions", i + 1, trial_count);
	}
}

/* Only the mode's own direction counts: the other one merely brings or checks the frames. */
static struct sim_bus_bytes
bus_bytes(const struct port *port)
{
	struct sim_account account;

	if (port_software_card(port) < 0)
		fail("port %s: --measure bus needs a port of the software card", port->name);
	sim_control_find()->account(port_software_card(port), &account);
	if (options.mode == MODE_FORWARD)
		return (struct sim_bus_bytes){account.rx_bus.up + account.tx_bus.up,
					      account.rx_bus.down + account.tx_bus.down};
	return options.mode == MODE_RX ? account.rx_bus : account.tx_bus;
}

static void
count_bus_bytes(void)
{
	for (struct trial *trial = trials; trial < trials + trial_count; trial++) {
		double packets = (double)options.queues * bursts_in(trial, BUS_LAPS) * trial->burst;
		struct sim_bus_bytes before, after;

		run_trial(trial, 0, SETTLING_LAPS, UNIT_NONE, NULL);
		before = bus_bytes(trial->port);
		run_trial(trial, 0, BUS_LAPS, UNIT_NONE, NULL);
		after = bus_bytes(trial->port);
		trial->bus_up = (double)(after.up - before.up) / packets;
		trial->bus_down = (double)(after.down - before.down) / packets;
	}
}

/* Compares round with round, as both of a pair met the same disturbances. */
static double
median_ratio(const float *rounds, const float *base)
{
	float *ratios = allocate(options.rounds, sizeof(*ratios));
	double median;

	for (unsigned int i = 0; i < options.rounds; i++)
		ratios[i] = rounds[i] / RTE_MAX(base[i], FLT_MIN);
	sort_samples(ratios, options.rounds);
	median = percentile(ratios, options.rounds, 50);
	free(ratios);
	return median;
}

static void
time_rounds(void)
{
	for (struct trial *trial = trials; trial < trials + trial_count; trial++) {
		trial->round_cycles = allocate(options.rounds, sizeof(float));
		trial->burst_cycles =
			allocate(options.rounds * bursts_in_round(trial), sizeof(float));
	}
	for (unsigned int round = 0; round < options.rounds; round++) {
		for (struct trial *trial = trials; trial < trials + trial_count; trial++)
			trial->round_cycles[round] = (float)run_trial(
				trial, round == 0 ? SETTLING_LAPS : ROUND_WARM_UP_LAPS, ROUND_LAPS,
				UNIT_CYCLES, trial->burst_cycles + round * bursts_in_round(trial));
		report_progress("Timing rounds", round + 1, options.rounds);
	}
	for (unsigned int i = 0; i < trial_count; i++)
		trials[i].relative = median_ratio(trials[i].round_cycles,
						  trials[i - i % port_count].round_cycles);
}

static void
report_times(struct trial *trial)
{
	size_t rounds = options.rounds, bursts = rounds * bursts_in_round(trial);
	double hertz = (double)rte_get_tsc_hz(), nanoseconds = NS_PER_S / hertz, median;
	float *per_round = trial->round_cycles, *per_burst = trial->burst_cycles;

	sort_samples(per_round, rounds);
	sort_samples(per_burst, bursts);
	median = percentile(per_round, rounds, 50);
	report_number("cycles", "Cycles", 2, median);
	report_number("cycles_p10", "p10", 2, percentile(per_round, rounds, 10));
	report_number("cycles_p90", "p90", 2, percentile(per_round, rounds, 90));
	report_number("relative", "Relative", 3, trial->relative);
	report_number("mpps", "Mpps", 2, options.cores * hertz / median / 1e6);
	report_number("burst_ns_p50", "Burst ns", 0,
		      nanoseconds * percentile(per_burst, bursts, 50));
	report_number("burst_ns_p99", "p99", 0, nanoseconds * percentile(per_burst, bursts, 99));
	report_number("burst_ns_p999", "p99.9", 0,
		      nanoseconds * percentile(per_burst, bursts, 99.9));
	free(per_round);
	free(per_burst);
}

void
measure_bursts(void)
{
	bool timed = options.measure == MEASURE_BOTH || options.measure == MEASURE_TIME;
	bool counted = options.measure == MEASURE_BOTH || options.measure == MEASURE_INSTRUCTIONS;
	const char *counter = counted ? instructions_init() : NULL;

	plan_trials();
	traffic_start();
	report_note("Figures are for one packet, inside the burst calls of mode %s.",
		    options_mode_name());
	/* Counting comes first, so that the rings' state does not depend on --rounds. */
	if (counter != NULL) {
		report_note("Instructions are counted with the %s.", counter);
		count_instructions();
	}
	if (options.measure == MEASURE_BUS) {
		report_note("Bus bytes come from a model of PCIe. Up is towards the host.");
		count_bus_bytes();
	}
	if (timed) {
		report_note("Cycles are the median of %u rounds, at %.2f GHz. Relative is to the "
			    "first port.",
			    options.rounds, (double)rte_get_tsc_hz() / NS_PER_S);
		report_note(
			"Mpps is what the cores could move if they ran nothing but these calls.");
		time_rounds();
	}
	traffic_stop();
	report_note(options.wire == WIRE_NONE ? "Arrival is not checked with --wire none." :
						"Every packet arrived.");
	for (struct trial *trial = trials; trial < trials + trial_count; trial++) {
		port_report(trial->port);
		report_number("burst", "Burst", 0, trial->burst);
		if (options.mode == MODE_LOOKUP)
			report_number("regions", "Regions", 0, trial->sources);
		if (counter != NULL) {
			report_number("instructions", "Instructions", 2, trial->instructions);
			report_text("counter", NULL, counter);
		}
		if (options.measure == MEASURE_BUS) {
			report_number("bus_bytes_up", "Bytes up", 2, trial->bus_up);
			report_number("bus_bytes_down", "Bytes down", 2, trial->bus_down);
		}
		if (timed)
			report_times(trial);
	}
	free(trials);
}
