/* SPDX-License-Identifier: BSD-3-Clause */

/* Basic and extended statistics. Any thread may read or reset them while the queues run. */

#include <string.h>

#include <rte_string_fns.h>

#include "port/port.h"
#include "queue/rxq.h"
#include "queue/txq.h"

typedef uint64_t counts_t[PINION_COUNTERS];

static const struct {
	const char *name;
	enum pinion_direction direction;
	enum pinion_counter counter;
} queue_xstats[] = {
	{"rx_queue_recoveries", PINION_RX, PINION_RECOVERIES},
	{"tx_queue_recoveries", PINION_TX, PINION_RECOVERIES},
	{"tx_copied_packets", PINION_TX, PINION_COPIED_PACKETS},
	{"tx_no_key_packets", PINION_TX, PINION_NO_KEY_PACKETS},
	{"tx_invalid_packets", PINION_TX, PINION_BAD_PACKETS},
	{"tx_failed_packets", PINION_TX, PINION_LOST_PACKETS},
	{"mr_misses", PINION_TX, PINION_KEY_MISSES},
};

static const char *const mr_xstats[] = {"mr_count", "mr_pinned_bytes", "mr_failures"};

#define XSTATS (RTE_DIM(queue_xstats) + RTE_DIM(mr_xstats))

/* A process that dies with the mutex can only have been halfway through a reset. */
static void
lock(struct pinion_port *port)
{
	if (pthread_mutex_lock(&port->stats.mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&port->stats.mutex);
}

static uint16_t
queue_count(const struct pinion_port *port, enum pinion_direction direction)
{
	return direction == PINION_RX ? port->data->nb_rx_queues : port->data->nb_tx_queues;
}

static void **
queue_place(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	return &(direction == PINION_RX ? port->data->rx_queues : port->data->tx_queues)[index];
}

static struct pinion_counters *
queue_counters(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	void *queue = *queue_place(port, direction, index);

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
add_queue(const struct pinion_counters *counters, counts_t sums)
{
	for (unsigned int i = 0; counters != NULL && i < PINION_COUNTERS; i++)
		sums[i] += read_total(counters, i) - counters->baseline[i];
}

static void
sum_port(const struct pinion_port *port, enum pinion_direction direction, counts_t sums)
{
	memcpy(sums, port->stats.released[direction], sizeof(counts_t));
	for (uint16_t i = 0; i < queue_count(port, direction); i++)
		add_queue(queue_counters(port, direction, i), sums);
}

/* What was posted before a reset can be lost after it. */
static uint64_t
delivered(const counts_t counts, enum pinion_counter posted, enum pinion_counter lost)
{
	return counts[posted] - RTE_MIN(counts[posted], counts[lost]);
}

static void
update_missed(struct pinion_port *port)
{
	uint32_t reading;

	if (pinion_netdev_read_missed(&port->netdev, &reading) < 0)
		return;
	port->stats.missed += (uint32_t)(reading - port->stats.missed_reading);
	port->stats.missed_reading = reading;
}

void
pinion_stats_init(struct pinion_port *port)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&port->stats.mutex, &attr);
	pthread_mutexattr_destroy(&attr);
	pinion_netdev_read_missed(&port->netdev, &port->stats.missed_reading);
}

void
pinion_stats_release_queue(struct pinion_port *port, enum pinion_direction direction,
			   uint16_t index)
{
	lock(port);
	add_queue(queue_counters(port, direction, index), port->stats.released[direction]);
	*queue_place(port, direction, index) = NULL;
	pthread_mutex_unlock(&port->stats.mutex);
}

uint64_t
pinion_stats_key_misses(struct pinion_port *port)
{
	counts_t tx;

	lock(port);
	sum_port(port, PINION_TX, tx);
	pthread_mutex_unlock(&port->stats.mutex);
	return tx[PINION_KEY_MISSES];
}

struct pinion_mr_stats
pinion_stats_of_cache(const struct pinion_port *port)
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
	counts_t rx = {0}, tx = {0};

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
pinion_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats, pinion_queue_stats_t *queues)
{
	struct pinion_port *port = dev->data->dev_private;
	counts_t rx, tx;

	lock(port);
	sum_port(port, PINION_RX, rx);
	sum_port(port, PINION_TX, tx);
	for (uint16_t i = 0; queues != NULL && i < RTE_ETHDEV_QUEUE_STAT_CNTRS; i++)
		get_queue_stats(port, i, queues);
	update_missed(port);
	stats->imissed = port->stats.missed;
	pthread_mutex_unlock(&port->stats.mutex);

	stats->ipackets = rx[PINION_PACKETS];
	stats->ibytes = rx[PINION_BYTES];
	stats->ierrors = rx[PINION_BAD_PACKETS];
	stats->rx_nombuf = rx[PINION_NO_MBUF];
	stats->opackets = delivered(tx, PINION_PACKETS, PINION_LOST_PACKETS);
	stats->obytes = delivered(tx, PINION_BYTES, PINION_LOST_BYTES);
	stats->oerrors =
		tx[PINION_BAD_PACKETS] + tx[PINION_NO_KEY_PACKETS] + tx[PINION_LOST_PACKETS];
	return 0;
}

static void
reset_queues(struct pinion_port *port, enum pinion_direction direction)
{
	memset(port->stats.released[direction], 0, sizeof(counts_t));
	for (uint16_t index = 0; index < queue_count(port, direction); index++) {
		struct pinion_counters *counters = queue_counters(port, direction, index);

		for (unsigned int i = 0; counters != NULL && i < PINION_COUNTERS; i++)
			counters->baseline[i] = read_total(counters, i);
	}
}

int
pinion_stats_reset(struct rte_eth_dev *dev)
{
	struct pinion_port *port = dev->data->dev_private;

	__atomic_store_n(&port->adapter->mr_stats.failures, 0, __ATOMIC_RELAXED);
	lock(port);
	reset_queues(port, PINION_RX);
	reset_queues(port, PINION_TX);
	update_missed(port);
	port->stats.missed = 0;
	pthread_mutex_unlock(&port->stats.mutex);
	return 0;
}

int
pinion_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	struct pinion_port *port = dev->data->dev_private;
	counts_t sums[PINION_DIRECTIONS];
	struct pinion_mr_stats mr = pinion_stats_of_cache(port);
	unsigned int id;

	if (xstats == NULL || size < XSTATS)
		return XSTATS;
	lock(port);
	sum_port(port, PINION_RX, sums[PINION_RX]);
	sum_port(port, PINION_TX, sums[PINION_TX]);
	pthread_mutex_unlock(&port->stats.mutex);

	for (id = 0; id < RTE_DIM(queue_xstats); id++)
		xstats[id] = (struct rte_eth_xstat){
			id, sums[queue_xstats[id].direction][queue_xstats[id].counter]};
	xstats[id] = (struct rte_eth_xstat){id, mr.regions};
	xstats[id + 1] = (struct rte_eth_xstat){id + 1, mr.pinned_bytes};
	xstats[id + 2] = (struct rte_eth_xstat){id + 2, mr.failures};
	return XSTATS;
}

int
pinion_xstats_get_names(struct rte_eth_dev *dev __rte_unused, struct rte_eth_xstat_name *names,
			unsigned int size)
{
	if (names == NULL || size < XSTATS)
		return XSTATS;
	for (size_t i = 0; i < RTE_DIM(queue_xstats); i++, names++)
		rte_strscpy(names->name, queue_xstats[i].name, sizeof(names->name));
	for (size_t i = 0; i < RTE_DIM(mr_xstats); i++, names++)
		rte_strscpy(names->name, mr_xstats[i], sizeof(names->name));
	return XSTATS;
}
