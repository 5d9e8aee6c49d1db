/* SPDX-License-Identifier: BSD-3-Clause */

/* A port, and the files that work on it as a whole. Functions return 0 or a negative errno. */
#ifndef PINION_PORT_H
#define PINION_PORT_H

#include <pthread.h>

#include <ethdev_driver.h>

#include "base/devargs.h"
#include "flow/steering.h"
#include "mr/mr.h"
#include "pinion_compat.h"
#include "port/netdev.h"
#include "queue/gate.h"
#include "queue/queue.h"
#include "verbs/datagram.h"

/* The longest frame that a port passes: with one VLAN tag, and without its checksum. */
#define PINION_FRAME_LENGTH(mtu) ((mtu) + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

#define PINION_MAX_PORTS 2

struct pinion_stats {
	pthread_mutex_t mutex; /* shared between processes, which may die with it */
	/* What queues had counted when they were released. */
	uint64_t released[PINION_DIRECTIONS][PINION_COUNTERS];
	uint64_t missed;
	uint32_t missed_reading;
};

/* A PCI function or a virtual device. It lasts as long as any of its ports. */
struct pinion_adapter {
	struct pinion_device device;
	struct pinion_devargs devargs;
	struct pinion_mr_cache *cache;
	struct pinion_mr_stats mr_stats;
	struct rte_intr_handle *events;
	pthread_mutex_t ports_mutex;
	struct pinion_port *ports[PINION_MAX_PORTS];
};

/* What the card and the data path allow. */
struct pinion_limits {
	uint64_t rx_offloads;
	uint64_t tx_offloads;
	uint32_t rx_queues;
	uint32_t rx_ring;
	uint32_t tx_ring;
	uint32_t rx_segments;
	uint32_t tx_chain;
	uint16_t mtu;
};

/* All of it is in DPDK's heap, but a secondary process can follow only the first three pointers. */
struct pinion_port {
	struct rte_eth_dev_data *data;
	struct pinion_adapter *adapter;
	struct pinion_device *device;
	const struct pinion_devargs *devargs;
	struct pinion_mr_cache *cache;
	uint8_t verbs_port;
	struct pinion_netdev netdev;
	struct pinion_datagram datagram;
	struct pinion_steering steering;
	struct pinion_stats stats;
	uint16_t max_frame;
	bool sends; /* it is started, and has Tx queues */

	bool direct; /* the bursts handle a ConnectX-4's descriptors themselves */
	bool vector_rx;
	bool vector_tx;
	struct pinion_limits limits;
	const struct pinion_rx_ring_ops *rx_ring;
	const struct pinion_tx_ring_ops *tx_ring;

	pthread_mutex_t link_mutex;
	struct rte_intr_handle *link_events;
	struct rte_eth_link announced_link;
	uint32_t speeds;

	pthread_t control_thread;
	bool control_wanted;
	/* Held while the control thread works on the rings, and to change which queues run. */
	pthread_mutex_t queues_mutex;
	struct pinion_gates *gates;
	bool removed;
};

/* pinion_adapter.c */
/* For either bus. Describe() sets what the bus knows of each new ethdev, and may be NULL. */
int pinion_adapter_probe(struct rte_device *bus_device, const struct pinion_devargs *devargs,
			 void (*describe)(struct rte_eth_dev *dev));
int pinion_adapter_remove(struct rte_device *bus_device);
/* For a bus's dma_map and dma_unmap. The card translates virtual addresses, so it needs no IOVA. */
int pinion_adapter_map(const struct rte_device *bus_device, void *start, size_t length, bool map);
/* Takes a closed port off its adapter, which ends with the last one. */
void pinion_adapter_leave(struct pinion_port *port);

/* pinion_port.c */
int pinion_port_open(struct rte_eth_dev *dev, struct pinion_adapter *adapter, uint8_t verbs_port);
int pinion_port_start(struct rte_eth_dev *dev);
int pinion_port_stop(struct rte_eth_dev *dev);
int pinion_port_close(struct rte_eth_dev *dev);
int pinion_port_start_rxq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_start_txq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_stop_rxq(struct rte_eth_dev *dev, uint16_t index);
int pinion_port_stop_txq(struct rte_eth_dev *dev, uint16_t index);
void pinion_port_release_rxq(struct rte_eth_dev *dev, uint16_t index);
void pinion_port_release_txq(struct rte_eth_dev *dev, uint16_t index);

/* pinion_datapath.c */
/* Chooses between the direct and the verbs path, and sets the port's limits. */
int pinion_datapath_select(struct pinion_port *port);
/* Whether this process may run the vector bursts. */
bool pinion_datapath_has_vectors(void);
void pinion_datapath_choose_bursts(struct rte_eth_dev *dev);
int pinion_datapath_rx_mode(struct rte_eth_dev *dev, uint16_t index,
			    struct rte_eth_burst_mode *mode);
int pinion_datapath_tx_mode(struct rte_eth_dev *dev, uint16_t index,
			    struct rte_eth_burst_mode *mode);

/* pinion_ethdev.c */
extern const struct eth_dev_ops pinion_dev_ops;
extern const struct eth_dev_ops pinion_secondary_ops;

/* pinion_link.c */
int pinion_link_open(struct pinion_port *port);
void pinion_link_close(struct pinion_port *port);
/* Asks the kernel, which may block. Returns whether the link is up. */
bool pinion_link_refresh(struct pinion_port *port);
int pinion_link_update(struct rte_eth_dev *dev, int wait);
int pinion_link_set_up(struct rte_eth_dev *dev);
int pinion_link_set_down(struct rte_eth_dev *dev);
int pinion_link_get_pause(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf);
int pinion_link_set_pause(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf);

/* pinion_events.c */
/* Has EAL's interrupt thread call the handler whenever the descriptor is readable. */
int pinion_events_listen(int fd, rte_intr_callback_fn handler, void *argument,
			 struct rte_intr_handle **handle);
/* May be called from inside the handler. */
void pinion_events_unlisten(struct rte_intr_handle *handle, rte_intr_callback_fn handler,
			    void *argument);
int pinion_events_open(struct pinion_adapter *adapter);
void pinion_events_close(struct pinion_adapter *adapter);

/* pinion_control.c */
/* Hands a started queue to its bursts and to the control thread, and takes it back. */
void pinion_control_release(struct pinion_port *port, enum pinion_direction direction,
			    uint16_t index);
void pinion_control_halt(struct pinion_port *port, enum pinion_direction direction, uint16_t index);
void pinion_control_halt_for_good(struct pinion_port *port);
/* The control thread runs while the port is started. */
int pinion_control_start(struct pinion_port *port);
void pinion_control_stop(struct pinion_port *port);

/* pinion_stats.c */
void pinion_stats_init(struct pinion_port *port);
/* Keeps a queue's counts in the port's, and clears its place in the port. */
void pinion_stats_release_queue(struct pinion_port *port, enum pinion_direction direction,
				uint16_t index);
uint64_t pinion_stats_key_misses(struct pinion_port *port);
struct pinion_mr_stats pinion_stats_of_cache(const struct pinion_port *port);
int pinion_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats,
		     pinion_queue_stats_t *queues);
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
