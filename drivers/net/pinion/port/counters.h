/* SPDX-License-Identifier: BSD-3-Clause */

/* The port's counters, summed over its queues. Any thread may read or reset them under traffic. */
#ifndef PINION_PORT_COUNTERS_H
#define PINION_PORT_COUNTERS_H

#include "port/port.h"

typedef uint64_t pinion_counts_t[PINION_COUNTERS];

void pinion_counters_init(struct pinion_port *port);
/* Adds a queue's counts to the port's, and takes the queue out of ethdev's array. */
void pinion_counters_release_queue(struct pinion_port *port, enum pinion_direction direction,
				   uint16_t index);
/* For a secondary: keeps EAL from unmapping a released queue while its counts are being read. */
void pinion_counters_guard_pages(void);
void pinion_counters_sum(struct pinion_port *port, pinion_counts_t sums[PINION_DIRECTIONS]);
struct pinion_mr_stats pinion_counters_of_cache(const struct pinion_port *port);
/*
 * Only the primary can read a counter of DevX or verbs. In a secondary this has the control thread
 * do so, and in the primary it does nothing.
 */
void pinion_counters_ask_primary(struct pinion_port *port);
/* For the control thread, and `unasked` for a port's stop, after which nobody answers. */
void pinion_counters_answer(struct pinion_port *port, bool unasked);
uint64_t pinion_counters_missed(struct pinion_port *port);
uint64_t pinion_counters_of_rules(struct pinion_port *port, enum pinion_rule_loss cause);
/* These two are ethdev's basic statistics. */
int pinion_counters_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats,
			pinion_queue_stats_t *queues);
int pinion_counters_reset(struct rte_eth_dev *dev);

#endif /* PINION_PORT_COUNTERS_H */
