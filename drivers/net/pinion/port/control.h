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
/* Has the queue with this CQ restarted, if the port has it. The CQ may be gone, and is not read. */
void pinion_control_report_event(struct pinion_port *port, const struct ibv_cq *cq,
				 enum ibv_event_type type);
/* A port's RQs are created between these two calls, which pair even if the first one fails. */
int pinion_control_lock_wq_numbers(const struct pinion_port *port);
void pinion_control_unlock_wq_numbers(const struct pinion_port *port);
/* Between these two, other threads of the primary only serve the misses of the port's queues. */
void pinion_control_lock_queues(struct pinion_port *port);
void pinion_control_unlock_queues(struct pinion_port *port);
/* Afterwards the control thread has no Tx queue that had left ethdev's array before. */
void pinion_control_wait_for_visit(const struct pinion_port *port);
/* The adapter's control thread serves a port between these two calls. */
int pinion_control_start(struct pinion_port *port);
void pinion_control_stop(struct pinion_port *port);

#endif /* PINION_PORT_CONTROL_H */
