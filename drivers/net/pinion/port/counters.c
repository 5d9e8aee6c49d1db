/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A process may be stopped while it reads or resets the statistics, so processes share no lock.
 * Totals only grow, and a reset copies them into the port's baselines. A secondary that has read a
 * queue while the primary released it sees that `releases` has moved, and reads again.
 */

#include <string.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "flow/engine/losses/counters.h"
#include "port/counters.h"
#include "port/gates.h"
#include "queue/rxq.h"
#include "queue/txq.h"

#define READ_ATTEMPTS 100
#define READ_NAP_US 100
#define ANSWER_PATIENCE_MS 1000

/* Orders the threads of one process. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

struct totals {
	pinion_counts_t port[PINION_DIRECTIONS];
	pinion_counts_t queues[RTE_ETHDEV_QUEUE_STAT_CNTRS][PINION_DIRECTIONS];
};

static uint16_t
queue_count(const struct pinion_port *port, enum pinion_direction direction)
{
	return direction == PINION_RX ? port->data->nb_rx_queues : port->data->nb_tx_queues;
}

static const struct pinion_counters *
queue_counters(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	void **queues = pinion_port_queues(port, direction);
	void *queue = queues == NULL ? NULL : __atomic_load_n(&queues[index], __ATOMIC_ACQUIRE);

	if (queue == NULL)
		return NULL;
	return direction == PINION_RX ? &((struct pinion_rxq *)queue)->counters :
					&((struct pinion_txq *)queue)->counters;
}

/* A burst adds to its counters with plain aligned stores, which cannot be seen torn. */
PINION_BESIDE_BURSTS static uint64_t
read_total(const struct pinion_counters *counters, unsigned int counter)
{
	return *(const volatile uint64_t *)&counters->total[counter];
}

static void
add_queue(const struct pinion_counters *counters, pinion_counts_t sums)
{
	for (unsigned int i = 0; counters != NULL && i < PINION_COUNTERS; i++)
		sums[i] += read_total(counters, i);
}

/* A primary that is stopped in a release leaves that one queue's counts in doubt, and no more. */
static void
read_totals(const struct pinion_port *port, struct totals *totals)
{
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		uint32_t releases = __atomic_load_n(&port->counters.releases, __ATOMIC_ACQUIRE);

		memset(totals, 0, sizeof(*totals));
		memcpy(totals->port, port->counters.released, sizeof(totals->port));
		for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS;
		     direction++) {
			for (uint16_t i = 0; i < queue_count(port, direction); i++) {
				const struct pinion_counters *queue =
					queue_counters(port, direction, i);

				add_queue(queue, totals->port[direction]);
				if (i < RTE_DIM(totals->queues))
					add_queue(queue, totals->queues[i][direction]);
			}
		}
		rte_smp_rmb();
		if (releases % 2 == 0 &&
		    releases == __atomic_load_n(&port->counters.releases, __ATOMIC_RELAXED))
			return;
		usleep(READ_NAP_US);
	}
}

/* Another process may have reset the statistics since the total was read. */
static uint64_t
since(uint64_t total, uint64_t baseline)
{
	return total - RTE_MIN(total, baseline);
}

static void
read_since_reset(const struct pinion_port *port, struct totals *totals)
{
	const struct pinion_port_counters *counters = &port->counters;

	pthread_mutex_lock(&mutex);
	read_totals(port, totals);
	for (size_t direction = 0; direction < PINION_DIRECTIONS; direction++) {
		for (size_t i = 0; i < PINION_COUNTERS; i++) {
			totals->port[direction][i] =
				since(totals->port[direction][i], counters->baseline[direction][i]);
			for (size_t queue = 0; queue < RTE_DIM(totals->queues); queue++)
				totals->queues[queue][direction][i] =
					since(totals->queues[queue][direction][i],
					      counters->queue_baseline[queue][direction][i]);
		}
	}
	pthread_mutex_unlock(&mutex);
}

/* What was posted before a reset can be lost after it. */
static uint64_t
delivered(const pinion_counts_t counts, enum pinion_counter posted, enum pinion_counter lost)
{
	return counts[posted] - RTE_MIN(counts[posted], counts[lost]);
}

static int
read_missed(const struct pinion_port *port, uint32_t *reading)
{
	if (port->config.missed.object != NULL)
		return pinion_queue_counter_read(&port->config.missed, reading);
	return pinion_netdev_read_missed(&port->netdev, reading);
}

/* Widens the card's counter of 32 bits. */
static uint64_t
update_missed(struct pinion_port *port)
{
	uint64_t known = __atomic_load_n(&port->counters.missed, __ATOMIC_ACQUIRE), total;
	uint32_t reading;

	do {
		if (read_missed(port, &reading) < 0)
			return known;
		total = known + (uint32_t)(reading - known);
	} while (!__atomic_compare_exchange_n(&port->counters.missed, &known, total, false,
					      __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
	return total;
}

void
pinion_counters_answer(struct pinion_port *port, bool unasked)
{
	uint64_t request = __atomic_load_n(&port->counters.last_request, __ATOMIC_SEQ_CST);

	if (!unasked && request == port->counters.last_answered)
		return;
	if (port->config.missed.object != NULL)
		update_missed(port);
	for (enum pinion_rule_loss cause = 0; cause < PINION_RULE_LOSSES; cause++)
		pinion_losses_read(&port->steering.engine, cause);
	__atomic_store_n(&port->counters.last_answered, request, __ATOMIC_RELEASE);
}

static bool
is_answered(const struct pinion_port *port, uint64_t request)
{
	return __atomic_load_n(&port->counters.last_answered, __ATOMIC_ACQUIRE) >= request;
}

void
pinion_counters_ask_primary(struct pinion_port *port)
{
	struct pinion_port_counters *counters = &port->counters;
	uint64_t deadline, request;

	if (rte_eal_process_type() == RTE_PROC_PRIMARY ||
	    (port->config.missed.object == NULL && !pinion_losses_in_use(&port->steering.engine)))
		return;
	/* A primary that is stopped or dead is waited for only once. */
	if (!is_answered(port, __atomic_load_n(&counters->last_given_up, __ATOMIC_RELAXED)))
		return;
	request = __atomic_add_fetch(&counters->last_request, 1, __ATOMIC_SEQ_CST);
	deadline = rte_get_timer_cycles() + rte_get_timer_hz() * ANSWER_PATIENCE_MS / 1000;
	pinion_bell_ring(&port->adapter->control.bell);
	while (!is_answered(port, request) && __atomic_load_n(&port->served, __ATOMIC_RELAXED)) {
		if (rte_get_timer_cycles() > deadline) {
			__atomic_store_n(&counters->last_given_up, request, __ATOMIC_RELAXED);
			return;
		}
		usleep(READ_NAP_US);
	}
}

void
pinion_counters_init(struct pinion_port *port)
{
	if (port->config.device->caps.queue_counters && read_missed(port, &(uint32_t){0}) < 0)
		pinion_queue_counter_open(&port->config.missed, port->config.device);
	__atomic_store_n(&port->counters.missed_baseline, update_missed(port), __ATOMIC_RELAXED);
	pinion_card_statistics_init(&port->counters.card, &port->netdev);
}

uint64_t
pinion_counters_missed(struct pinion_port *port)
{
	return since(update_missed(port),
		     __atomic_load_n(&port->counters.missed_baseline, __ATOMIC_RELAXED));
}

uint64_t
pinion_counters_of_rules(struct pinion_port *port, enum pinion_rule_loss cause)
{
	return since(pinion_losses_read(&port->steering.engine, cause),
		     __atomic_load_n(&port->counters.rule_baseline[cause], __ATOMIC_RELAXED));
}

static void
wait_for_readers(enum rte_mem_event event __rte_unused, const void *address __rte_unused,
		 size_t length __rte_unused, void *argument __rte_unused)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

void
pinion_counters_guard_pages(void)
{
	/* This fails harmlessly for every port but the first, and where EAL never unmaps a page. */
	rte_mem_event_callback_register("net_pinion_counters", wait_for_readers, NULL);
}

void
pinion_counters_release_queue(struct pinion_port *port, enum pinion_direction direction,
			      uint16_t index)
{
	struct pinion_port_counters *counters = &port->counters;

	pthread_mutex_lock(&mutex);
	__atomic_fetch_add(&counters->releases, 1, __ATOMIC_RELAXED);
	rte_smp_wmb();
	add_queue(queue_counters(port, direction, index), counters->released[direction]);
	__atomic_store_n(&pinion_port_queues(port, direction)[index], NULL, __ATOMIC_RELAXED);
	if (index < RTE_DIM(counters->queue_baseline))
		memset(counters->queue_baseline[index][direction], 0, sizeof(pinion_counts_t));
	__atomic_fetch_add(&counters->releases, 1, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&mutex);
}

void
pinion_counters_sum(struct pinion_port *port, pinion_counts_t sums[PINION_DIRECTIONS])
{
	struct totals totals;

	read_since_reset(port, &totals);
	memcpy(sums, totals.port, sizeof(totals.port));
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
get_queue_stats(const struct totals *totals, uint16_t index, pinion_queue_stats_t *stats)
{
	const uint64_t *rx = totals->queues[index][PINION_RX],
		       *tx = totals->queues[index][PINION_TX];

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
	struct totals totals;
	const uint64_t *rx = totals.port[PINION_RX], *tx = totals.port[PINION_TX];

	read_since_reset(port, &totals);
	for (uint16_t i = 0; queues != NULL && i < RTE_DIM(totals.queues); i++)
		get_queue_stats(&totals, i, queues);
	if (port->config.missed.object != NULL)
		pinion_counters_ask_primary(port);
	stats->imissed = pinion_counters_missed(port);
	stats->ipackets = rx[PINION_PACKETS];
	stats->ibytes = rx[PINION_BYTES];
	stats->ierrors = rx[PINION_BAD_PACKETS];
	stats->rx_nombuf = rx[PINION_NO_MBUF];
	stats->opackets = delivered(tx, PINION_PACKETS, PINION_LOST_PACKETS);
	stats->obytes = delivered(tx, PINION_BYTES, PINION_LOST_BYTES);
	stats->oerrors = tx[PINION_BAD_PACKETS] + tx[PINION_NO_LKEY_PACKETS] +
			 tx[PINION_UNREADABLE_PACKETS] + tx[PINION_LOST_PACKETS];
	return 0;
}

int
pinion_counters_reset(struct rte_eth_dev *dev)
{
	struct pinion_port *port = pinion_port(dev);
	struct totals totals;

	pinion_counters_ask_primary(port);
	__atomic_store_n(&port->adapter->mr_stats.failures, 0, __ATOMIC_RELAXED);
	pthread_mutex_lock(&mutex);
	read_totals(port, &totals);
	memcpy(port->counters.baseline, totals.port, sizeof(totals.port));
	memcpy(port->counters.queue_baseline, totals.queues, sizeof(totals.queues));
	pthread_mutex_unlock(&mutex);
	__atomic_store_n(&port->counters.missed_baseline, update_missed(port), __ATOMIC_RELAXED);
	for (enum pinion_rule_loss cause = 0; cause < PINION_RULE_LOSSES; cause++)
		__atomic_store_n(&port->counters.rule_baseline[cause],
				 pinion_losses_read(&port->steering.engine, cause),
				 __ATOMIC_RELAXED);
	pinion_card_statistics_reset(&port->counters.card, &port->netdev);
	return 0;
}
