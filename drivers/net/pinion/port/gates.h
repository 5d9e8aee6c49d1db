/* SPDX-License-Identifier: BSD-3-Clause */

/* The primary's side of the gates (see queue/gate.h), and the messages between the processes. */
#ifndef PINION_PORT_GATES_H
#define PINION_PORT_GATES_H

#include <rte_eal.h>

#include "port/port.h"
#include "queue/gate.h"

#define PINION_TO_PRIMARY "net_pinion_to_primary"

/* A secondary's request to attach. The reply has the uverbs file. */
struct pinion_message {
	char name[RTE_ETH_NAME_MAX_LEN]; /* of the port to attach to, whose id is in the reply */
	uint16_t port_id;
	bool reachable; /* see pinion_epoch_share() */
};

void pinion_message_pack(struct rte_mp_msg *packed, const struct pinion_message *message);

/* A bell is a futex that any process can ring. This sleeps unless the bell differs from `seen`. */
void pinion_bell_wait(uint32_t *bell, uint32_t seen, const struct timespec *timeout);
void pinion_bell_ring(uint32_t *bell);
/* Whether any of these tickets belongs to another process that is still alive. */
bool pinion_tickets_alive(int fd, uint8_t verbs_port, uint32_t first, uint32_t count);

int pinion_gates_create(struct pinion_port *port);
void pinion_gates_destroy(struct pinion_port *port);
void pinion_gate_open(struct pinion_port *port, enum pinion_direction direction, uint16_t index);
/* For the control thread: tells the secondaries if a rebuilt Tx queue has another UAR. */
void pinion_gate_update_uar(struct pinion_port *port, uint16_t index);
/* Returns once no secondary is in the queue, or the one that is seems stopped. */
void pinion_gate_shut(struct pinion_port *port, enum pinion_direction direction, uint16_t index);
/* Tells the secondaries to look at the gates again. */
void pinion_gates_announce(struct pinion_port *port);
/* For the control thread: has the queues restarted in which a secondary has died. */
void pinion_gates_reclaim(struct pinion_port *port);
/* For the control thread: tells the MR cache of secondaries' pools. Returns whether there was news.
 */
bool pinion_gates_report_pools(struct pinion_port *port);

#endif /* PINION_PORT_GATES_H */
