/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port and its adapter, and the registry that leads from a port id to them. The functions of this
 * folder return 0 or a negative errno.
 */
#ifndef PINION_PORT_PORT_H
#define PINION_PORT_PORT_H

#include <pthread.h>

#include <ethdev_driver.h>

#include "base/config.h"
#include "flow/types.h"
#include "pinion_compat.h"
#include "port/card/statistics.h"
#include "port/netdev.h"
#include "queue/queue.h"

#define PINION_MAX_PORTS 2
#define PINION_MAX_VXLAN_PORTS 16

/* An adapter's control thread, which runs while any of its ports is started. */
struct pinion_control {
	pthread_t thread;
	pthread_mutex_t thread_mutex; /* held to start and to end the thread */
	pthread_mutex_t mutex;	      /* guards the next three; never held across a registration */
	const struct pinion_port *visited; /* the port that the thread is working on */
	struct pinion_port *ports[PINION_MAX_PORTS];
	unsigned int port_count;
	pthread_cond_t port_left;
	uint32_t bell; /* ends the sleep between rounds */
};

/* A PCI function or a virtual device. It lasts as long as any of its ports. */
struct pinion_adapter {
	struct pinion_device device;
	struct pinion_devargs devargs;
	struct pinion_mr_cache *cache;
	struct pinion_mr_stats mr_stats;
	struct rte_intr_handle *devx_events;
	struct rte_intr_handle *events;
	pthread_mutex_t ports_mutex;
	struct pinion_port *ports[PINION_MAX_PORTS];
	struct pinion_control control;
	bool owns_cmd_fd; /* the devarg's descriptor passes to us once the probe has succeeded */
};

/* Processes share these without a lock; counters.c says how. */
struct pinion_port_counters {
	uint32_t releases; /* odd while a queue's counts move to `released` */
	/* What queues had counted when they were released. */
	uint64_t released[PINION_DIRECTIONS][PINION_COUNTERS];
	uint64_t missed; /* its low half is the card's latest reading */
	/* The totals at the last reset. */
	uint64_t baseline[PINION_DIRECTIONS][PINION_COUNTERS];
	uint64_t queue_baseline[RTE_ETHDEV_QUEUE_STAT_CNTRS][PINION_DIRECTIONS][PINION_COUNTERS];
	uint64_t missed_baseline;
	uint64_t rule_baseline[PINION_RULE_LOSSES];
	struct pinion_card_statistics card;
	/* Secondaries' requests to read the counters that only the primary can, by their numbers.
	 */
	uint64_t last_request, last_answered, last_given_up;
};

struct pinion_vxlan_port {
	uint16_t number;
	struct mlx5dv_devx_obj *object;
};

/* This is in DPDK's heap. A secondary process may follow `data`, `adapter` and `config`. */
struct pinion_port {
	struct rte_eth_dev_data *data;
	struct pinion_adapter *adapter;
	struct pinion_config config;
	struct pinion_netdev netdev;
	struct pinion_steering steering;
	struct pinion_port_counters counters;
	/*
	 * These are the configuration's Rx queues while the port runs. One that ethdev has released
	 * stays here, without its pools, as RQTs name its RQ. Once replaced, it goes to the list.
	 */
	struct pinion_rxq *open_rx_queues[PINION_MAX_QUEUES];
	SLIST_HEAD(, pinion_rxq) replaced_rx_queues;
	struct pinion_vxlan_port vxlan_ports[PINION_MAX_VXLAN_PORTS];
	bool sends;			   /* it is started, and has Tx queues */
	bool fast_free[PINION_MAX_QUEUES]; /* as an offload of the single Tx queue */

	/* These are indices, as each process has the tables at its own addresses. */
	uint8_t datapath;
	uint8_t bursts[PINION_DIRECTIONS];

	pthread_mutex_t link_mutex;
	struct rte_intr_handle *link_events;
	struct rte_eth_link announced_link;
	uint32_t speeds;

	/* Held while the control thread works on the rings, and to change which queues run. */
	pthread_mutex_t queues_mutex;
	bool removed;
	bool served; /* by the control thread */
	/* Taken before queues_mutex. The control thread rebuilds the steering around a new RQ. */
	pthread_mutex_t steering_mutex;
	bool steering_lost; /* a rebuild has failed, and is to be tried again */
	bool ageing;	    /* an alarm is set for the next check of the rules */
};

/*
 * What ethdev's dev_private points to. The functions of rte_pmd_mlx5.h take that of any port for
 * in-tree mlx5's own structure, which has 17 KB in DPDK 26.07, and write through its pointers. Here
 * they find only zeros, so they fail or fault, and change nothing of ours.
 */
struct pinion_dev_private {
	uint8_t zeros[32 * 1024];
	struct pinion_port port;
};

/* Brings the configuration of a stopped port up to date with ethdev's. */
void pinion_port_update_config(struct pinion_port *port);
/* Makes the port visible to pinion_port_get(). With NULL, waits until no caller has it any more. */
void pinion_port_publish(uint16_t port_id, struct pinion_port *port);
/* Keeps the port from closing until pinion_port_put(). Fails with -ENODEV or, for another driver's
 * port, -ENOTSUP. */
int pinion_port_get(uint16_t port_id, struct pinion_port **port);
void pinion_port_put(const struct pinion_port *port);

static inline struct pinion_port *
pinion_port(const struct rte_eth_dev *dev)
{
	return &((struct pinion_dev_private *)dev->data->dev_private)->port;
}

static inline struct rte_eth_dev *
pinion_port_dev(const struct pinion_port *port)
{
	return &rte_eth_devices[port->config.port_id];
}

static inline struct pinion_steering *
pinion_steering(const struct rte_eth_dev *dev)
{
	return &pinion_port(dev)->steering;
}

static inline void
pinion_unlock_steering(struct pinion_port **port)
{
	pthread_mutex_unlock(&(*port)->steering_mutex);
}

/* Keeps the control thread away from the port's steering and RQs, until the end of the block. */
#define PINION_HOLD_STEERING(port)                                                                 \
	struct pinion_port *steering_holder __attribute__((cleanup(pinion_unlock_steering))) =     \
		(port);                                                                            \
	pthread_mutex_lock(&steering_holder->steering_mutex)

/* Returns ethdev's array of queues. */
static inline void **
pinion_port_queues(const struct pinion_port *port, enum pinion_direction direction)
{
	return direction == PINION_RX ? port->data->rx_queues : port->data->tx_queues;
}

#endif /* PINION_PORT_PORT_H */
