/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port, and what a primary and its secondary tell each other about it, in DPDK's memory.
 * The card runs in the primary, so only that process upsets it or reads it.
 */
#ifndef SHARED_PORT_H
#define SHARED_PORT_H

#include "secondary.h"

#define SHARED_ZONE "scenario"
#define QUEUES 2
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

struct shared {
	struct port port; /* its device and streams are the primary's */
	struct stream streams[QUEUES];
	struct rte_mempool *pool;
	struct rte_mempool *second_pool;
	struct rte_eth_stats stats;
	char *area;
	bool stop;
	uint64_t polls;
	uint64_t accepted[QUEUES];
	int result;
};

struct shared *shared(void);
#define PORT (&shared()->port)
#define STREAM (&shared()->streams[0])

/* Makes the shared state and its pool, which has no caches so that either process can count it. */
void shared_create(void);
void shared_free(void);
void open_shared_port(struct port_options options);
/* Points a stream at each queue that the port has now. */
void aim_streams(void);
/* Makes the shared state, opens the port and starts a secondary. */
void begin_with_secondary(struct port_options options);
void end_with_secondary(void);
/* Sends 600 frames through each queue, and waits for them. */
void exchange(void);

#endif /* SHARED_PORT_H */
