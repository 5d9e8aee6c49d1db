/* SPDX-License-Identifier: BSD-3-Clause */

/* What one burst call costs. An empty measurement is taken just before it, and subtracted. */
#ifndef METER_H
#define METER_H

#include <rte_cycles.h>
#include <rte_ethdev.h>

#include "instructions.h"

enum unit {
	UNIT_NONE,
	UNIT_CYCLES,
	UNIT_INSTRUCTIONS,
};

typedef uint16_t burst_call(uint16_t port, uint16_t queue, struct rte_mbuf **mbufs, uint16_t count);

/* Reads the clock after all earlier instructions, and before any later one. */
static __rte_always_inline uint64_t
fenced_clock(void)
{
#ifdef RTE_ARCH_X86
	uint64_t now;

	rte_rmb();
	now = rte_rdtsc();
	rte_rmb();
	return now;
#else
	return rte_rdtsc_precise();
#endif
}

/* Adds to *cost. A call that moves nothing is only waiting for the card, and is left out. */
static __rte_always_inline uint16_t
meter_burst(enum unit unit, int64_t *cost, burst_call *burst, uint16_t port, uint16_t queue,
	    struct rte_mbuf **mbufs, uint16_t count)
{
	uint64_t empty, full;
	uint16_t moved;

	if (unit == UNIT_NONE)
		return burst(port, queue, mbufs, count);
	if (unit == UNIT_CYCLES) {
		uint64_t first, second;

		/* Lets the stores of whatever ran before drain. */
		rte_mb();
		first = fenced_clock();
		second = fenced_clock();
		moved = burst(port, queue, mbufs, count);
		full = fenced_clock() - second;
		empty = second - first;
	} else {
		instructions_begin();
		empty = instructions_end();
		instructions_begin();
		moved = burst(port, queue, mbufs, count);
		full = instructions_end();
	}
	if (moved > 0)
		*cost += (int64_t)(full - empty);
	return moved;
}

#endif /* METER_H */
