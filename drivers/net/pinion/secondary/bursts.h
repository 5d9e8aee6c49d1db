/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fast path of a secondary process: the data path's own bursts, behind the gates that
 * queue/gate.h explains.
 */
#ifndef PINION_SECONDARY_BURSTS_H
#define PINION_SECONDARY_BURSTS_H

#include "queue/datapath.h"
#include "queue/gate.h"

/* What ethdev takes for a queue in this process. It outlives the port, and is never freed. */
struct pinion_handle {
	/* These guard the rest. One thread runs a queue's bursts, and any number may query it. */
	uint32_t epoch;
	uint32_t queries;
	uint32_t ticket;
	struct pinion_gate *gate; /* NULL unless the port is attached */
	uint64_t uar_offset;	  /* of the UAR that is mapped, or 0 */
	volatile uint64_t *uar;
	const struct pinion_datapath *datapath;
	/* The primary may set the queue up anew at any time, so this covers any configuration. */
	const struct pinion_burst *burst;
} __rte_cache_aligned;

extern struct pinion_handle pinion_handles[RTE_MAX_ETHPORTS][PINION_DIRECTIONS][PINION_MAX_QUEUES];

/* Leads the calls of ethdev's fast path through the handles. */
void pinion_secondary_install_bursts(struct rte_eth_dev *dev, uint16_t port_id);
int pinion_secondary_tx_done_cleanup(void *queue, uint32_t limit);
/* Returns what the function does for a queue, which cannot stop meanwhile, or else -EINVAL. */
int pinion_secondary_query(uint16_t port_id, enum pinion_direction direction, uint16_t index,
			   int (*function)(void *queue, void *argument), void *argument);

#endif /* PINION_SECONDARY_BURSTS_H */
