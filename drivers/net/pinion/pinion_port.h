/* SPDX-License-Identifier: BSD-3-Clause */

/* A port, and the files that work on it as a whole. Functions return 0 or a negative errno. */
#ifndef PINION_PORT_H
#define PINION_PORT_H

#include <pthread.h>

#include <ethdev_driver.h>

#include "pinion_devargs.h"
#include "pinion_mr.h"
#include "pinion_netdev.h"
#include "pinion_queue.h"
#include "pinion_steering.h"

/* The longest frame that a port passes: with one VLAN tag, and without its checksum. */
#define PINION_FRAME_LENGTH(mtu) ((mtu) + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

/* Of mlx5_core: the ports take frames of 10,000 bytes. */
#define PINION_MAX_MTU 9978
/* The card compares ring indices in 16 bits. */
#define PINION_MAX_RING 32768u

enum pinion_direction {
	PINION_RX,
	PINION_TX,
	PINION_DIRECTIONS
};

struct pinion_stats {
	pthread_mutex_t mutex;
	/* What queues had counted when they were released. */
	uint64_t released[PINION_DIRECTIONS][PINION_COUNTERS];
	uint64_t missed;
	uint32_t missed_reading;
};

struct pinion_port {
	struct rte_eth_dev_data *data;
	struct pinion_devargs devargs;
	struct pinion_device device;
	struct pinion_mr_cache *cache;
	struct pinion_netdev netdev;
	struct pinion_steering steering;
	struct pinion_stats stats;
	uint32_t speeds;
	uint16_t max_frame;
	bool vector_rx;
	bool vector_tx;

	pthread_t control_thread;
	bool control_wanted;

	struct rte_intr_handle *events;
	/* Held while the control thread works on the rings, and to change which queues run. */
	pthread_mutex_t queues_mutex;
	bool removed;
};

/* pinion_port.c */
int pinion_port_open(struct rte_eth_dev *dev, const struct pinion_devargs *devargs);
int pinion_port_start(struct rte_eth_dev *dev);
int pinion_port_stop(struct rte_eth_dev *dev);
int pinion_port_close(struct rte_eth_dev *dev);
int pinion_port_start_rxq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_start_txq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_stop_rxq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_stop_txq(struct rte_eth_dev *dev, uint16_t index);
void pinion_port_release_rxq(struct rte_eth_dev *dev, uint16_t index);
void pinion_port_release_txq(struct rte_eth_dev *dev, uint16_t index);
uint32_t pinion_port_max_ring(const struct pinion_port *port);

/* pinion_ethdev.c */
extern const struct eth_dev_ops pinion_dev_ops;

/* pinion_control.c */
/* Hands a started queue to its burst and to the control thread, and takes it back. */
void pinion_control_release(struct pinion_port *port, enum pinion_direction direction,
			    uint16_t index);
void pinion_control_halt(struct pinion_port *port, enum pinion_direction direction, uint16_t index);
/* The control thread runs while the port is started. */
int pinion_control_start(struct pinion_port *port);
void pinion_control_stop(struct pinion_port *port);
int pinion_events_open(struct pinion_port *port);
void pinion_events_close(struct pinion_port *port);

/* pinion_stats.c */
void pinion_stats_init(struct pinion_port *port);
/* Keeps a queue's counts in the port's, and clears its place in the port. */
void pinion_stats_release_queue(struct pinion_port *port, enum pinion_direction direction,
				uint16_t index);
uint64_t pinion_stats_key_misses(struct pinion_port *port);
int pinion_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats);
int pinion_stats_reset(struct rte_eth_dev *dev);
int pinion_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size);
int pinion_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			    unsigned int size);

/* pinion_api.c */
/* Makes the port visible to pinion_port_get(), or waits until no caller has it any more. */
void pinion_port_publish(uint16_t port_id, struct pinion_port *port);
/* Keeps the port from closing until pinion_port_put(). -ENODEV or -ENOTSUP if it is not ours. */
int pinion_port_get(uint16_t port_id, struct pinion_port **port);
void pinion_port_put(void);

#endif /* PINION_PORT_H */
