/* SPDX-License-Identifier: BSD-3-Clause */

/* The primary's side of the gates (see queue/gate.h), and the messages between the processes. */
#ifndef PINION_PORT_GATES_H
#define PINION_PORT_GATES_H

#include <rte_eal.h>

#include "port/port.h"
#include "queue/gate.h"

#define PINION_TO_PRIMARY "net_pinion_to_primary"
#define PINION_TO_SECONDARIES "net_pinion_to_secondaries"
#define PINION_REPLY_SECONDS 5

enum pinion_message_kind {
	PINION_ATTACH, /* the reply has the uverbs file */
	PINION_POOL_MADE,
	PINION_POOL_FREED,
	PINION_CHANGED, /* to the secondaries: there are new UARs, or the port has closed */
};

struct pinion_message {
	enum pinion_message_kind kind;
	char name[RTE_ETH_NAME_MAX_LEN]; /* of the port to attach to, whose id is in the reply */
	uint16_t port_id;
	bool reachable; /* see pinion_epoch_share() */
	const struct rte_mempool *pool;
};

void pinion_message_pack(struct rte_mp_msg *packed, const char *name,
			 const struct pinion_message *message);

int pinion_gates_create(struct pinion_port *port);
void pinion_gates_destroy(struct pinion_port *port);
void pinion_gate_open(struct pinion_port *port, enum pinion_direction direction, uint16_t index);
/* Returns once no secondary is in the queue. */
void pinion_gate_shut(struct pinion_port *port, enum pinion_direction direction, uint16_t index);
/* Tells the secondaries to look at the gates again. */
void pinion_gates_announce(struct pinion_port *port);
/* For the control thread: has the queues restarted in which a secondary has died. */
void pinion_gates_reclaim(struct pinion_port *port);

#endif /* PINION_PORT_GATES_H */
