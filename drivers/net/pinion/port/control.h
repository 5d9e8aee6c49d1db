/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The control thread does what a burst may not: it restarts failed queues, and registers the memory
 * for which a burst found no lkey.
 */
#ifndef PINION_PORT_CONTROL_H
#define PINION_PORT_CONTROL_H

#include "port/port.h"

/* These hand a started queue to its bursts and to the control thread, and take it back. */
void pinion_control_run_queue(struct pinion_port *port, enum pinion_direction direction,
			      uint16_t index);
void pinion_control_halt_queue(struct pinion_port *port, enum pinion_direction direction,
			       uint16_t index);
/* Halts every queue for good, as the card is gone. */
void pinion_control_halt_removed(struct pinion_port *port);
/* The adapter's control thread serves a port between these two calls. */
int pinion_control_start(struct pinion_port *port);
void pinion_control_stop(struct pinion_port *port);

#endif /* PINION_PORT_CONTROL_H */
