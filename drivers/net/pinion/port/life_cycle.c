/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a port. The card's queues exist only between start and stop. */

#include <infiniband/mlx4dv.h>

#include <rte_cycles.h>
#include <rte_malloc.h>

#include "device/log.h"
#include "port/port.h"

/* How long a stop waits for the card to send what it was given. */
#define DRAIN_MS 500

static int
read_interface(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	int ret;

	/* ethdev frees this. */
	data->mac_addrs = pinion_queue_alloc(
		port->device, PINION_MAX_MACS * sizeof(data->mac_addrs[0]), SOCKET_ID_ANY);
	if (data->mac_addrs == NULL)
		return -ENOMEM;
	/* The interface only carries such a port's datagrams, and may carry those of several. */
	if (port->device->caps.kind == PINION_DEVICE_DATAGRAM) {
		rte_eth_random_addr(data->mac_addrs[0].addr_bytes);
		data->mtu = RTE_MIN(port->limits.mtu, RTE_ETHER_MTU);
		data->promiscuous = data->all_multicast = 1;
		return pinion_datagram_open(port);
	}
	ret = pinion_netdev_get_mac(&port->netdev, &data->mac_addrs[0]);
	return ret < 0 ? ret : pinion_netdev_get_mtu(&port->netdev, &data->mtu);
}

int
pinion_port_open(struct rte_eth_dev *dev, struct pinion_adapter *adapter, uint8_t verbs_port)
{
	struct pinion_port *port = dev->data->dev_private;
	int ret;

	port->data = dev->data;
	port->adapter = adapter;
	port->device = &adapter->device;
	port->devargs = &adapter->devargs;
	port->cache = adapter->cache;
	port->verbs_port = verbs_port;
	pthread_mutex_init(&port->queues_mutex, NULL);
	ret = pinion_datapath_select(port);
	if (ret == 0)
		ret = pinion_netdev_open(&port->netdev, port->device, verbs_port);
	if (ret < 0)
		return ret;
	ret = read_interface(port);
	if (ret == 0)
		ret = pinion_gates_create(port);
	if (ret < 0)
		goto close_netdev;
	ret = pinion_link_open(port);
	if (ret < 0)
		goto destroy_gates;

	pinion_steering_init(port);
	pinion_stats_init(port);
	dev->dev_ops = &pinion_dev_ops;
	dev->intr_handle = NULL;
	dev->rx_pkt_burst = rte_eth_pkt_burst_dummy;
	dev->tx_pkt_burst = rte_eth_pkt_burst_dummy;
	dev->tx_pkt_prepare = pinion_tx_prepare;
	dev->data->dev_flags |=
		RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS | RTE_ETH_DEV_INTR_LSC | RTE_ETH_DEV_INTR_RMV;
	pinion_port_publish(dev->data->port_id, port);
	return 0;

destroy_gates:
	pinion_gates_destroy(port);
close_netdev:
	pinion_netdev_close(&port->netdev);
	return ret;
}

/* Raises the interface's MTU to the port's. A larger one is the administrator's, and stays. */
static int
apply_mtu(struct pinion_port *port)
{
	uint16_t mtu = port->data->mtu;
	int ret = port->device->caps.kind == PINION_DEVICE_DATAGRAM ?
			  0 :
			  pinion_netdev_get_mtu(&port->netdev, &mtu);

	if (ret == 0 && mtu < port->data->mtu) {
		mtu = port->data->mtu;
		ret = pinion_netdev_set_mtu(&port->netdev, mtu);
	}
	port->max_frame = PINION_FRAME_LENGTH(RTE_MIN(mtu, port->limits.mtu));
	return ret;
}

static int
not_set_up(const struct pinion_port *port, const char *direction, uint16_t index)
{
	PINION_LOG(ERR, port->data->name, "%s queue %u is configured but not set up", direction,
		   index);
	return -EINVAL;
}

static uint64_t
drain_deadline(const struct pinion_port *port)
{
	if (__atomic_load_n(&port->removed, __ATOMIC_RELAXED))
		return 0;
	return rte_get_timer_cycles() + rte_get_timer_hz() * DRAIN_MS / 1000;
}

static int
start_queue(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	struct rte_eth_dev_data *data = port->data;
	int ret = direction == PINION_RX ? pinion_rxq_start(data->rx_queues[index]) :
					   pinion_txq_start(data->tx_queues[index]);

	if (ret == 0)
		pinion_control_release(port, direction, index);
	return ret;
}

/* The work queues of a ConnectX-3's RSS table must have consecutive numbers. */
static int
reserve_queue_numbers(const struct pinion_port *port)
{
	uint8_t log_count = rte_log2_u32(port->steering.rss.size);

	if (port->device->caps.kind != PINION_DEVICE_MLX4)
		return 0;
	return -mlx4dv_set_context_attr(port->device->context, MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ,
					&log_count);
}

static int
open_rx_queues(struct pinion_port *port)
{
	/* A card's other port may be starting too, and would take numbers out of the middle. */
	static pthread_mutex_t numbers_mutex = PTHREAD_MUTEX_INITIALIZER;
	struct rte_eth_dev_data *data = port->data;
	int ret;

	pthread_mutex_lock(&numbers_mutex);
	ret = reserve_queue_numbers(port);
	for (uint16_t i = 0; i < data->nb_rx_queues && ret == 0; i++)
		ret = data->rx_queues[i] == NULL ? not_set_up(port, "Rx", i) :
						   pinion_rxq_open(data->rx_queues[i]);
	pthread_mutex_unlock(&numbers_mutex);
	return ret;
}

static int
start_queues(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	int ret = open_rx_queues(port);

	for (uint16_t i = 0; i < data->nb_rx_queues && ret == 0; i++) {
		const struct pinion_rxq *rxq = data->rx_queues[i];

		if (!rxq->deferred)
			ret = start_queue(port, PINION_RX, i);
	}
	for (uint16_t i = 0; i < data->nb_tx_queues && ret == 0; i++) {
		const struct pinion_txq *txq = data->tx_queues[i];

		if (txq == NULL)
			return not_set_up(port, "Tx", i);
		if (!txq->deferred)
			ret = start_queue(port, PINION_TX, i);
	}
	return ret < 0 ? ret : pinion_steering_start(port);
}

/* Their room under the lock limit and the budget may be needed for new Rx pools. */
static void
release_idle_keys(struct pinion_port *port)
{
	struct pinion_adapter *adapter = port->adapter;
	bool wanted = false;

	pthread_mutex_lock(&adapter->ports_mutex);
	port->sends = false;
	for (size_t i = 0; i < RTE_DIM(adapter->ports); i++)
		wanted |= adapter->ports[i] != NULL && adapter->ports[i]->sends;
	pthread_mutex_unlock(&adapter->ports_mutex);
	if (wanted)
		return;
	pinion_mr_register_ahead(port->cache, false);
	pinion_mr_release_heap(port->cache);
}

static void
stop_queues(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	uint64_t deadline = drain_deadline(port);

	for (uint16_t i = 0; i < data->nb_tx_queues; i++) {
		if (data->tx_queues[i] == NULL)
			continue;
		pinion_control_halt(port, PINION_TX, i);
		pinion_txq_stop(data->tx_queues[i], deadline);
	}
	pinion_steering_stop(port);
	pinion_rx_interrupts_close(&rte_eth_devices[data->port_id]);
	for (uint16_t i = 0; i < data->nb_rx_queues; i++) {
		if (data->rx_queues[i] == NULL)
			continue;
		pinion_control_halt(port, PINION_RX, i);
		pinion_rxq_close(data->rx_queues[i]);
	}
	release_idle_keys(port);
}

int
pinion_port_start_rxq(struct rte_eth_dev *dev, uint16_t index)
{
	return start_queue(dev->data->dev_private, PINION_RX, index);
}

int
pinion_port_start_txq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = dev->data->dev_private;
	int ret = start_queue(port, PINION_TX, index);

	if (ret == 0)
		pinion_gates_announce(port);
	return ret;
}

int
pinion_port_stop_rxq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = dev->data->dev_private;
	int ret;

	pinion_control_halt(port, PINION_RX, index);
	ret = pinion_rxq_stop(dev->data->rx_queues[index]);
	if (ret < 0)
		pinion_control_release(port, PINION_RX, index);
	return ret;
}

int
pinion_port_stop_txq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = dev->data->dev_private;

	pinion_control_halt(port, PINION_TX, index);
	pinion_txq_stop(dev->data->tx_queues[index], drain_deadline(port));
	return 0;
}

int
pinion_port_start(struct rte_eth_dev *dev)
{
	struct pinion_port *port = dev->data->dev_private;
	int ret = apply_mtu(port);

	if (ret < 0)
		return ret;
	pinion_netdev_bring_up(&port->netdev);
	ret = start_queues(port);
	if (ret == 0)
		ret = pinion_rx_interrupts_open(dev);
	if (ret == 0)
		ret = pinion_control_start(port);
	if (ret < 0) {
		stop_queues(port);
		return ret;
	}
	/* After the rings, which must not lose their room under the lock limit to an idle pool. */
	port->sends = dev->data->nb_tx_queues > 0;
	if (port->sends && port->devargs->mr_mempool_reg_en)
		pinion_mr_register_ahead(port->cache, true);
	pinion_datapath_choose_bursts(dev);
	pinion_link_refresh(port);
	pinion_gates_announce(port);
	return 0;
}

int
pinion_port_stop(struct rte_eth_dev *dev)
{
	struct pinion_port *port = dev->data->dev_private;

	pinion_control_stop(port);
	stop_queues(port);
	dev->data->dev_started = 0;
	return 0;
}

void
pinion_port_release_rxq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_rxq *rxq = dev->data->rx_queues[index];

	if (rxq == NULL)
		return;
	pinion_stats_release_queue(dev->data->dev_private, PINION_RX, index);
	pinion_rxq_destroy(rxq);
}

void
pinion_port_release_txq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_txq *txq = dev->data->tx_queues[index];

	if (txq == NULL)
		return;
	pinion_stats_release_queue(dev->data->dev_private, PINION_TX, index);
	pinion_txq_destroy(txq);
}

int
pinion_port_close(struct rte_eth_dev *dev)
{
	struct pinion_port *port = dev->data->dev_private;

	/* A device can be removed from under a started port. */
	if (dev->data->dev_started)
		pinion_port_stop(dev);
	pinion_port_publish(dev->data->port_id, NULL);
	pinion_gates_destroy(port);
	pinion_link_close(port);
	pinion_flows_clear(port);
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		pinion_port_release_rxq(dev, i);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		pinion_port_release_txq(dev, i);
	pinion_netdev_close(&port->netdev);
	pinion_adapter_leave(port);
	return 0;
}
