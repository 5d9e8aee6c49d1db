/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "port/counters.h"
#include "queue/rxq.h"
#include "queue/txq.h"

/* A process that dies with the mutex can only have been halfway through a reset. */
static void
lock(struct pinion_port *port)
{
	if (pthread_mutex_lock(&port->counters.mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&port->counters.mutex);
}

static uint16_t
queue_count(const struct pinion_port *port, enum pinion_direction direction)
{
	return direction == PINION_RX ? port->data->nb_rx_queues : port->data->nb_tx_queues;
}

static struct pinion_counters *
queue_counters(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	void *queue = pinion_port_queues(port, direction)[index];

	if (queue == NULL)
		return NULL;
	return direction == PINION_RX ? &((struct pinion_rxq *)queue)->counters :
					&((struct pinion_txq *)queue)->counters;
}

/* A burst adds to its counters with plain aligned stores, which cannot be seen torn. */
__attribute__((no_sanitize("thread"))) static uint64_t
read_total(const struct pinion_counters *counters, unsigned int counter)
{
	return *(const volatile uint64_t *)&counters->total[counter];
}

static void
add_queue(const struct pinion_counters *counters, pinion_counts_t sums)
{
	for (unsigned int i = 0; counters != NULL && i < PINION_COUNTERS; i++)
		sums[i] += read_total(counters, i) - counters->baseline[i];
}

static void
sum_port(const struct pinion_port *port, enum pinion_direction direction, pinion_counts_t sums)
{
	memcpy(sums, port->counters.released[direction], sizeof(pinion_counts_t));
	for (uint16_t i = 0; i < queue_count(port, direction); i++)
		add_queue(queue_counters(port, direction, i), sums);
}

/* What was posted before a reset can be lost after it. */
static uint64_t
delivered(const pinion_counts_t counts, enum pinion_counter posted, enum pinion_counter lost)
{
	return counts[posted] - RTE_MIN(counts[posted], counts[lost]);
}

static void
update_missed(struct pinion_port *port)
{
	uint32_t reading;

	if (pinion_netdev_read_missed(&port->netdev, &reading) < 0)
		return;
	port->counters.missed += (uint32_t)(reading - port->counters.missed_reading);
	port->counters.missed_reading = reading;
}

void
pinion_counters_init(struct pinion_port *port)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&port->counters.mutex, &attr);
	pthread_mutexattr_destroy(&attr);
	pinion_netdev_read_missed(&port->netdev, &port->counters.missed_reading);
}

void
pinion_counters_release_queue(struct pinion_port *port, enum pinion_direction direction,
			      uint16_t index)
{
	lock(port);
	add_queue(queue_counters(port, direction, index), port->counters.released[direction]);
	pinion_port_queues(port, direction)[index] = NULL;
	pthread_mutex_unlock(&port->counters.mutex);
}

void
pinion_counters_sum(struct pinion_port *port, pinion_counts_t sums[PINION_DIRECTIONS])
{
	lock(port);
	sum_port(port, PINION_RX, sums[PINION_RX]);
	sum_port(port, PINION_TX, sums[PINION_TX]);
	pthread_mutex_unlock(&port->counters.mutex);
}

struct pinion_mr_stats
pinion_counters_of_cache(const struct pinion_port *port)
{
	const struct pinion_mr_stats *stats = &port->adapter->mr_stats;

	return (struct pinion_mr_stats){
		.regions = __atomic_load_n(&stats->regions, __ATOMIC_RELAXED),
		.pinned_bytes = __atomic_load_n(&stats->pinned_bytes, __ATOMIC_RELAXED),
		.failures = __atomic_load_n(&stats->failures, __ATOMIC_RELAXED),
	};
}

static void
get_queue_stats(const struct pinion_port *port, uint16_t index, pinion_queue_stats_t *stats)
{
	pinion_counts_t rx = {0}, tx = {0};

	if (index < queue_count(port, PINION_RX))
		add_queue(queue_counters(port, PINION_RX, index), rx);
	if (index < queue_count(port, PINION_TX))
		add_queue(queue_counters(port, PINION_TX, index), tx);
	stats->q_ipackets[index] = rx[PINION_PACKETS];
	stats->q_ibytes[index] = rx[PINION_BYTES];
	stats->q_errors[index] = rx[PINION_BAD_PACKETS];
	stats->q_opackets[index] = delivered(tx, PINION_PACKETS, PINION_LOST_PACKETS);
	stats->q_obytes[index] = delivered(tx, PINION_BYTES, PINION_LOST_BYTES);
}

int
pinion_counters_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats,
		    pinion_queue_stats_t *queues)
{
	struct pinion_port *port = pinion_port(dev);
	pinion_counts_t rx, tx;

	lock(port);
	sum_port(port, PINION_RX, rx);
	sum_port(port, PINION_TX, tx);
	for (uint16_t i = 0; queues != NULL && i < RTE_ETHDEV_QUEUE_STAT_CNTRS; i++)
		get_queue_stats(port, i, queues);
	update_missed(port);
	stats->imissed = port->counters.missed;
	pthread_mutex_unlock(&port->counters.mutex);

	stats->ipackets = rx[PINION_PACKETS];
	stats->ibytes = rx[PINION_BYTES];
	stats->ierrors = rx[PINION_BAD_PACKETS];
	stats->rx_nombuf = rx[PINION_NO_MBUF];
	stats->opackets = delivered(tx, PINION_PACKETS, PINION_LOST_PACKETS);
	stats->obytes = delivered(tx, PINION_BYTES, PINION_LOST_BYTES);
	stats->oerrors =
		tx[PINION_BAD_PACKETS] + tx[PINION_NO_LKEY_PACKETS] + tx[PINION_LOST_PACKETS];
	return 0;
}

static void
reset_queues(struct pinion_port *port, enum pinion_direction direction)
{
	memset(port->counters.released[direction], 0, sizeof(pinion_counts_t));
	for (uint16_t index = 0; index < queue_count(port, direction); index++) {
		struct pinion_counters *counters = queue_counters(port, direction, index);

		for (unsigned int i = 0; counters != NULL && i < PINION_COUNTERS; i++)
			counters->baseline[i] = read_total(counters, i);
	}
}

int
pinion_counters_reset(struct rte_eth_dev *dev)
{
	struct pinion_port *port = pinion_port(dev);

	__atomic_store_n(&port->adapter->mr_stats.failures, 0, __ATOMIC_RELAXED);
	lock(port);
	reset_queues(port, PINION_RX);
	reset_queues(port, PINION_TX);
	update_missed(port);
	port->counters.missed = 0;
	pthread_mutex_unlock(&port->counters.mutex);
	return 0;
}
