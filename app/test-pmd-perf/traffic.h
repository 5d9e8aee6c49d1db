/* SPDX-License-Identifier: BSD-3-Clause */

/* Moves bursts through a port on every core, checks that they arrive, and meters the calls. */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include "meter.h"
#include "ports.h"

struct traffic {
	struct port *port;
	unsigned int burst;
	unsigned int sources; /* the pools or regions to send from */
	/* For each queue. */
	unsigned int warm_up_bursts;
	unsigned int metered_bursts;
	enum unit unit;
	/* Unless NULL, takes the cost of each metered burst of each queue. */
	float *burst_costs;
};

/* Starts every port, and finds a flow that leads to each queue. */
void traffic_start(void);
/* Returns the mean cost of a packet. Fails the run if one is lost. */
double traffic_run(const struct traffic *traffic);
void traffic_stop(void);

#endif /* TRAFFIC_H */
