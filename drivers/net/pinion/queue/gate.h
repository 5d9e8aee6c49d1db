/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How a secondary process gets at the primary's queues without a lock.
 *
 * Each queue has a gate in shared memory. A secondary leaves its ticket there for the length of a
 * burst, and then looks whether the gate has a queue. To stop a queue, the primary takes it out of
 * the gate, and then waits until there is no ticket. So a burst never waits, and never sees a queue
 * that is being stopped.
 *
 * A ticket is a byte of the uverbs file that its secondary keeps locked. The kernel lifts the lock
 * when the process ends, and so the primary can tell a dead secondary from a slow one, in any PID
 * namespace. Nobody but the primary touches another's ticket, or a successor would hide a death.
 *
 * Either process may be stopped at any instruction, so they share no lock. Their news goes through
 * shared memory too, as EAL's messages block the sender once the receiver's socket is full.
 */
#ifndef PINION_QUEUE_GATE_H
#define PINION_QUEUE_GATE_H

#include <fcntl.h>

#include "base/config.h"

/* dpdk-proc-info queries the queues that others are using, and its death must not restart them. */
enum pinion_role {
	PINION_ROLE_BURST,
	PINION_ROLE_QUERY,
};

/* The first place is the burst's, and a query takes any of the others. */
#define PINION_GATE_PLACES 12
#define PINION_LISTENERS 64
#define PINION_POOL_NEWS 256
/* An entry of pool_news is a pool's address, with this bit if the pool was made and not freed. */
#define PINION_POOL_MADE ((uintptr_t)1)

struct pinion_gate {
	void *queue;
	uint32_t tickets[PINION_GATE_PLACES];
	uint64_t uar_offset; /* of a Tx queue's doorbell, in the uverbs file */
} __rte_cache_aligned;

/* A secondary that the primary waits for, briefly, after a change. */
struct pinion_listener {
	uint32_t ticket;
	uint32_t changes_seen;
};

struct pinion_gates {
	struct pinion_gate at[PINION_DIRECTIONS][PINION_MAX_QUEUES];
	uint32_t tickets; /* handed out so far */
	uint32_t overdue; /* the ticket of a secondary that seems stopped inside a queue */
	uint32_t changes; /* counts the times that there were new UARs, or the port closed */
	uint32_t bell;	  /* the futex on which the secondaries wait for a change */
	bool closed;	  /* the port is gone, and the gates are only left for slow secondaries */
	struct pinion_listener listeners[PINION_LISTENERS];
	uintptr_t pool_news[PINION_POOL_NEWS];
};

/* The ports of a ConnectX-3 share a uverbs file, so each has its own range of tickets. */
static inline struct flock
pinion_ticket_lock(uint8_t verbs_port, uint32_t ticket, uint32_t count)
{
	return (struct flock){.l_type = F_WRLCK,
			      .l_whence = SEEK_SET,
			      .l_start = (off_t)verbs_port << 32 | ticket,
			      .l_len = count};
}

#endif /* PINION_QUEUE_GATE_H */
