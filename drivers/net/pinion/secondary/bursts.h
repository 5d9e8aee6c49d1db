/* SPDX-License-Identifier: BSD-3-Clause */

/* A port as a secondary process has it. pinion_gate.h explains how the two processes share it. */
#ifndef PINION_SECONDARY_H
#define PINION_SECONDARY_H

#include <ethdev_driver.h>

#include "queue/gate.h"

/* What ethdev takes for a queue in this process. It outlives the port, and is never freed. */
struct pinion_handle {
	/* These guard the rest. A queue has one user, and any number of threads may look at it. */
	uint32_t epoch;
	uint32_t onlookers;
	uint32_t ticket;
	struct pinion_gate *gate; /* NULL unless the port is attached */
	uint64_t doorbell_place;  /* of the one that is mapped, or 0 */
	volatile uint64_t *doorbell;
	bool vectors;
} __rte_cache_aligned;

extern struct pinion_handle pinion_handles[RTE_MAX_ETHPORTS][PINION_DIRECTIONS][PINION_MAX_QUEUES];

/* pinion_secondary.c */
/* Returns -ENOENT, without a log, if the primary has no port of this name. */
int pinion_secondary_attach(struct rte_device *bus_device, const char *name);
void pinion_secondary_remove(const struct rte_device *bus_device);
int pinion_secondary_close(struct rte_eth_dev *dev);

/* pinion_secondary_bursts.c */
/* Leads the calls of ethdev's fast path through the handles. */
void pinion_secondary_install_bursts(struct rte_eth_dev *dev, uint16_t port_id);
int pinion_secondary_tx_done_cleanup(void *queue, uint32_t limit);

#endif /* PINION_SECONDARY_H */
