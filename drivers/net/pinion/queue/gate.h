/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How secondary processes, the guests, get at the primary's queues.
 *
 * Each queue has a gate. A guest leaves its ticket there for the length of a burst, and then looks
 * whether the gate has a queue. The primary takes the queue away, and then waits until there is no
 * ticket. So a burst never waits, and never sees a queue that is being stopped.
 *
 * A ticket is a byte of the device's file that its guest keeps locked. The kernel lifts the lock
 * when the process ends, and so the primary can tell a dead guest from a slow one in any namespace.
 */
#ifndef PINION_GATE_H
#define PINION_GATE_H

#include <fcntl.h>

#include <rte_eal.h>
#include <rte_ethdev.h>

#include "queue/queue.h"

#define PINION_TO_PRIMARY "net_pinion_to_primary"
#define PINION_TO_GUESTS "net_pinion_to_guests"
#define PINION_REPLY_SECONDS 5

struct pinion_port;

/* dpdk-proc-info looks at queues that others are using, and its death must not restart them. */
enum pinion_role {
	PINION_USER,
	PINION_ONLOOKER,
	PINION_ROLES,
};

struct pinion_gate {
	void *queue;
	uint32_t tickets[PINION_ROLES];
	uint64_t doorbell_place;
} __rte_cache_aligned;

struct pinion_gates {
	struct pinion_gate at[PINION_DIRECTIONS][PINION_MAX_QUEUES];
	uint32_t tickets; /* handed out so far */
	bool closed;	  /* the port is gone, and the gates are only left for slow guests */
};

enum pinion_message_kind {
	PINION_ATTACH, /* the reply has the device's file */
	PINION_POOL_MADE,
	PINION_POOL_FREED,
	PINION_CHANGED, /* to the guests: there are new doorbells, or the port has closed */
};

struct pinion_message {
	enum pinion_message_kind kind;
	char name[RTE_ETH_NAME_MAX_LEN]; /* of the port to attach to, whose id is in the reply */
	uint16_t port_id;
	bool reachable; /* see pinion_epoch_share() */
	const struct rte_mempool *pool;
};

/* pinion_gate.c: the primary's side. */
int pinion_gates_create(struct pinion_port *port);
void pinion_gates_destroy(struct pinion_port *port);
void pinion_gate_open(struct pinion_port *port, enum pinion_direction direction, uint16_t index);
/* Returns once no guest is in the queue. */
void pinion_gate_shut(struct pinion_port *port, enum pinion_direction direction, uint16_t index);
void pinion_gates_announce(struct pinion_port *port);
/* For the control thread: has the queues restarted in which a guest has died. */
void pinion_gates_reclaim(struct pinion_port *port);
void pinion_message_pack(struct rte_mp_msg *packed, const char *name,
			 const struct pinion_message *message);

/* The ports of a ConnectX-3 share a file. */
static inline struct flock
pinion_ticket_lock(uint8_t verbs_port, uint32_t ticket, uint32_t count)
{
	return (struct flock){.l_type = F_WRLCK,
			      .l_whence = SEEK_SET,
			      .l_start = (off_t)verbs_port << 32 | ticket,
			      .l_len = count};
}

#endif /* PINION_GATE_H */
