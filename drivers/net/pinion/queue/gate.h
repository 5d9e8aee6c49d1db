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
 * namespace.
 */
#ifndef PINION_QUEUE_GATE_H
#define PINION_QUEUE_GATE_H

#include <fcntl.h>

#include "base/config.h"

/* dpdk-proc-info queries the queues that others are using, and its death must not restart them. */
enum pinion_role {
	PINION_ROLE_BURST,
	PINION_ROLE_QUERY,
	PINION_ROLES,
};

struct pinion_gate {
	void *queue;
	uint32_t tickets[PINION_ROLES];
	uint64_t uar_offset; /* of a Tx queue's doorbell, in the uverbs file */
} __rte_cache_aligned;

struct pinion_gates {
	struct pinion_gate at[PINION_DIRECTIONS][PINION_MAX_QUEUES];
	uint32_t tickets; /* handed out so far */
	bool closed;	  /* the port is gone, and the gates are only left for slow secondaries */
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
