/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a port. The card's queues exist only between start and stop. */

#include <rte_cpuflags.h>
#include <rte_cycles.h>
#include <rte_malloc.h>
#include <rte_vect.h>

#include "pinion_log.h"
#include "pinion_port.h"
#include "pinion_rx.h"
#include "pinion_tx.h"

/* How long a stop waits for the card to send what it was given. */
#define DRAIN_MS 500

uint32_t
pinion_port_max_ring(const struct pinion_port *port)
{
	return rte_align32prevpow2(RTE_MIN(port->device.caps.max_ring_size, PINION_MAX_RING));
}

static int
create_cache(struct pinion_port *port)
{
	bool devx = port->devargs.mr_backend == PINION_BACKEND_DEVX;
	struct pinion_mr_config config = {
		.backend = devx ? &pinion_reg_devx : &pinion_reg_verbs,
		.budget = port->devargs.mr_budget,
	};

	if (devx && !port->device.caps.devx) {
		PINION_LOG(ERR, port->device.name,
			   "mr_backend=devx needs DevX, which this card or its firmware lacks. Use "
			   "mr_backend=verbs, or set UCTX_EN=1 with mstconfig");
		return -ENOTSUP;
	}
	return pinion_mr_cache_create(&port->device, &config, &port->cache);
}

static int
read_interface(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	struct rte_eth_link link;
	int ret;

	/* ethdev frees this. */
	data->mac_addrs = pinion_queue_alloc(
		&port->device, PINION_MAX_MACS * sizeof(data->mac_addrs[0]), SOCKET_ID_ANY);
	if (data->mac_addrs == NULL)
		return -ENOMEM;
	ret = pinion_netdev_get_mac(&port->netdev, &data->mac_addrs[0]);
	if (ret == 0)
		ret = pinion_netdev_get_mtu(&port->netdev, &data->mtu);
	pinion_netdev_get_link(&port->netdev, &link, &port->speeds);
	return ret;
}

int
pinion_port_open(struct rte_eth_dev *dev, const struct pinion_devargs *devargs)
{
	struct pinion_port *port = dev->data->dev_private;
	int ret;

	port->data = dev->data;
	port->devargs = *devargs;
	pthread_mutex_init(&port->queues_mutex, NULL);
	ret = pinion_device_open(&port->device, dev->device->name, dev->device->numa_node);
	if (ret < 0)
		return ret;
	ret = pinion_netdev_open(&port->netdev, &port->device);
	if (ret < 0)
		goto close_device;
	ret = read_interface(port);
	if (ret == 0)
		ret = create_cache(port);
	if (ret < 0)
		goto close_netdev;
	ret = pinion_events_open(port);
	if (ret < 0)
		goto destroy_cache;

	pinion_steering_init(&port->steering, &port->device, &port->netdev, dev->data->mac_addrs);
	pinion_stats_init(port);
	dev->dev_ops = &pinion_dev_ops;
	dev->rx_pkt_burst = rte_eth_pkt_burst_dummy;
	dev->tx_pkt_burst = rte_eth_pkt_burst_dummy;
	dev->tx_pkt_prepare = pinion_tx_prepare;
	dev->data->dev_flags |= RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	pinion_port_publish(dev->data->port_id, port);
	return 0;

destroy_cache:
	pinion_mr_cache_destroy(port->cache);
close_netdev:
	pinion_netdev_close(&port->netdev);
close_device:
	pinion_device_close(&port->device);
	return ret;
}

static void
choose_bursts(struct rte_eth_dev *dev)
{
	struct pinion_port *port = dev->data->dev_private;
	bool fast_free = dev->data->dev_conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;

	dev->rx_pkt_burst = pinion_rx_burst_scalar;
	dev->tx_pkt_burst = fast_free ? pinion_tx_burst_scalar_fast_free : pinion_tx_burst_scalar;
#ifdef RTE_ARCH_X86_64
	/* The vector files are built for Haswell, which has these three. */
	port->vector_tx = rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_256 &&
			  rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) == 1 &&
			  rte_cpu_get_flag_enabled(RTE_CPUFLAG_BMI2) == 1 &&
			  rte_cpu_get_flag_enabled(RTE_CPUFLAG_MOVBE) == 1;
	port->vector_rx = port->vector_tx && port->devargs.rx_vec_en;
	if (port->vector_rx)
		dev->rx_pkt_burst = pinion_rx_burst_avx2;
	if (port->vector_tx)
		dev->tx_pkt_burst =
			fast_free ? pinion_tx_burst_avx2_fast_free : pinion_tx_burst_avx2;
#else
	RTE_SET_USED(port);
#endif
}

/* Raises the interface's MTU to the port's. A larger one is the administrator's, and stays. */
static int
apply_mtu(struct pinion_port *port)
{
	uint16_t mtu;
	int ret = pinion_netdev_get_mtu(&port->netdev, &mtu);

	if (ret == 0 && mtu < port->data->mtu) {
		mtu = port->data->mtu;
		ret = pinion_netdev_set_mtu(&port->netdev, mtu);
	}
	port->max_frame = PINION_FRAME_LENGTH(RTE_MIN(mtu, PINION_MAX_MTU));
	return ret;
}

static int
not_set_up(const struct pinion_port *port, const char *direction, uint16_t index)
{
	PINION_LOG(ERR, port->device.name, "%s queue %u is configured but not set up", direction,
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

static int
start_queues(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	struct ibv_wq *wqs[PINION_RSS_TABLE_SIZE];
	int ret = 0;

	for (uint16_t i = 0; i < data->nb_rx_queues && ret == 0; i++) {
		struct pinion_rxq *rxq = data->rx_queues[i];

		if (rxq == NULL)
			return not_set_up(port, "Rx", i);
		ret = pinion_rxq_open(rxq);
		if (ret == 0 && !rxq->deferred)
			ret = start_queue(port, PINION_RX, i);
		wqs[i] = rxq->wq;
	}
	for (uint16_t i = 0; i < data->nb_tx_queues && ret == 0; i++) {
		const struct pinion_txq *txq = data->tx_queues[i];

		if (txq == NULL)
			return not_set_up(port, "Tx", i);
		if (!txq->deferred)
			ret = start_queue(port, PINION_TX, i);
	}
	return ret < 0 ? ret : pinion_steering_start(&port->steering, wqs, data->nb_rx_queues);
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
	pinion_steering_stop(&port->steering);
	for (uint16_t i = 0; i < data->nb_rx_queues; i++) {
		if (data->rx_queues[i] == NULL)
			continue;
		pinion_control_halt(port, PINION_RX, i);
		pinion_rxq_close(data->rx_queues[i]);
	}
	/* Their room under the lock limit and the budget may be needed for new Rx pools. */
	pinion_mr_register_ahead(port->cache, false);
	pinion_mr_release_heap(port->cache);
}

int
pinion_port_start_rxq(struct rte_eth_dev *dev, uint16_t index)
{
	return start_queue(dev->data->dev_private, PINION_RX, index);
}

int
pinion_port_start_txq(struct rte_eth_dev *dev, uint16_t index)
{
	return start_queue(dev->data->dev_private, PINION_TX, index);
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
		ret = pinion_control_start(port);
	if (ret < 0) {
		stop_queues(port);
		return ret;
	}
	/* After the rings, which must not lose their room under the lock limit to an idle pool. */
	if (port->devargs.mr_mempool_reg_en && dev->data->nb_tx_queues > 0)
		pinion_mr_register_ahead(port->cache, true);
	choose_bursts(dev);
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
	pinion_events_close(port);
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		pinion_port_release_rxq(dev, i);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		pinion_port_release_txq(dev, i);
	pinion_mr_cache_destroy(port->cache);
	pinion_netdev_close(&port->netdev);
	pinion_device_close(&port->device);
	return 0;
}
