/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_cycles.h>
#include <rte_malloc.h>

#include "device/log.h"
#include "device/trace/points.h"
#include "flow/engine/rss_context.h"
#include "flow/flows.h"
#include "flow/steering.h"
#include "mlx5/rx/stride_buffers.h"
#include "port/adapter.h"
#include "port/ageing.h"
#include "port/card/summary.h"
#include "port/card/vxlan.h"
#include "port/control.h"
#include "port/counters.h"
#include "port/datapaths.h"
#include "port/gates.h"
#include "port/life_cycle.h"
#include "port/link.h"
#include "queue/rx_control.h"
#include "queue/rx_interrupts.h"
#include "queue/rx_segments.h"
#include "queue/tx_control.h"
#include "queue/tx_miss.h"
#include "queue/tx_packet.h"

/* How long a stop waits for the card to send what it was given. */
#define DRAIN_MS 500

static int
read_interface(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	int ret;

	/* ethdev frees this. */
	data->mac_addrs = pinion_queue_alloc(
		port->config.device, PINION_MAX_MACS * sizeof(data->mac_addrs[0]), SOCKET_ID_ANY);
	if (data->mac_addrs == NULL)
		return -ENOMEM;
	/* The interface only carries such a port's datagrams, and may carry those of several. */
	if (!port->config.device->caps.raw_packet_qps) {
		rte_eth_random_addr(data->mac_addrs[0].addr_bytes);
		data->mtu = RTE_MIN(port->config.limits.mtu, RTE_ETHER_MTU);
		data->promiscuous = data->all_multicast = 1;
		return 0;
	}
	ret = pinion_netdev_get_mac(&port->netdev, &data->mac_addrs[0]);
	return ret < 0 ? ret : pinion_netdev_get_mtu(&port->netdev, &data->mtu);
}

static int
listen_on_netdev(struct pinion_steering *steering, int type, const struct rte_ether_addr *address,
		 bool on)
{
	return pinion_netdev_listen(&container_of(steering, struct pinion_port, steering)->netdev,
				    type, address, on);
}

int
pinion_port_open(struct rte_eth_dev *dev, struct pinion_adapter *adapter, uint8_t verbs_port)
{
	struct pinion_port *port = pinion_port(dev);
	int ret;

	port->data = dev->data;
	port->adapter = adapter;
	port->config = (struct pinion_config){.name = dev->data->name,
					      .port_id = dev->data->port_id,
					      .verbs_port = verbs_port,
					      .device = &adapter->device,
					      .cache = adapter->cache,
					      .devargs = &adapter->devargs};
	pthread_mutex_init(&port->queues_mutex, NULL);
	pthread_mutex_init(&port->steering_mutex, NULL);
	ret = pinion_datapath_select(port);
	if (ret == 0)
		ret = pinion_netdev_open(&port->netdev, port->config.device, verbs_port);
	if (ret < 0)
		return ret;
	port->config.ifindex = port->netdev.index;
	ret = pinion_datapath(port)->open(&port->config);
	if (ret == 0)
		ret = read_interface(port);
	if (ret == 0)
		ret = pinion_gates_create(port);
	if (ret < 0)
		goto close_netdev;
	ret = pinion_link_open(port);
	if (ret < 0)
		goto destroy_gates;

	pinion_port_update_config(port);
	port->steering.config = &port->config;
	port->steering.listen = listen_on_netdev;
	pinion_steering_init(&port->steering, &dev->data->mac_addrs[0]);
	pinion_counters_init(port);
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
	int ret = !port->config.device->caps.raw_packet_qps ?
			  0 :
			  pinion_netdev_get_mtu(&port->netdev, &mtu);

	if (ret == 0 && mtu < port->data->mtu) {
		mtu = port->data->mtu;
		ret = pinion_netdev_set_mtu(&port->netdev, mtu);
	}
	port->config.max_tx_frame = PINION_FRAME_LENGTH(RTE_MIN(mtu, port->config.limits.mtu));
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

	if (ret < 0)
		return ret;
	pinion_stride_buffers_review();
	pinion_control_run_queue(port, direction, index);
	return 0;
}

static int
open_rx_queues(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	int ret = pinion_control_lock_wq_numbers(port);

	for (uint16_t i = 0; i < data->nb_rx_queues; i++)
		port->open_rx_queues[i] = data->rx_queues[i];
	port->config.rx_queues = port->open_rx_queues;
	for (uint16_t i = 0; i < data->nb_rx_queues && ret == 0; i++)
		ret = data->rx_queues[i] == NULL ? not_set_up(port, "Rx", i) :
						   pinion_rxq_open(data->rx_queues[i]);
	pinion_control_unlock_wq_numbers(port);
	return ret;
}

/* The callback for aged rules may be changing rules at any time, also during a start or a stop. */
static int
install_rules(struct pinion_port *port)
{
	PINION_HOLD_STEERING(port);
	int ret = pinion_flows_start(&port->steering, PINION_TX);

	return ret < 0 ? ret : pinion_steering_start(&port->steering);
}

static void
remove_rules(struct pinion_port *port)
{
	PINION_HOLD_STEERING(port);

	pinion_flows_stop(&port->steering, PINION_TX);
	pinion_steering_stop(&port->steering);
}

static int
start_queues(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	int ret = open_rx_queues(port);

	for (uint16_t i = 0; i < data->nb_rx_queues && ret == 0; i++) {
		struct pinion_rxq *rxq = data->rx_queues[i];

		if (rxq->deferred)
			pinion_rxq_idle(rxq);
		else
			ret = start_queue(port, PINION_RX, i);
	}
	for (uint16_t i = 0; i < data->nb_tx_queues && ret == 0; i++) {
		const struct pinion_txq *txq = data->tx_queues[i];

		if (txq == NULL)
			return not_set_up(port, "Tx", i);
		if (!txq->deferred)
			ret = start_queue(port, PINION_TX, i);
	}
	return ret < 0 ? ret : install_rules(port);
}

/* Once no port of the adapter sends, the MRs that only Tx uses are destroyed. New Rx pools may need
 * their room under RLIMIT_MEMLOCK and the budget. */
static void
release_idle_mrs(struct pinion_port *port)
{
	if (port->sends)
		pinion_mr_remove_sender(port->config.cache);
	port->sends = false;
}

/* Verbs keeps a WQ for as long as an RQT that was made with it, whatever DevX has put there. */
static void
destroy_replaced_rx_queues(struct pinion_port *port, bool rqts_are_gone)
{
	struct pinion_rxq **link = &SLIST_FIRST(&port->replaced_rx_queues), *rxq;

	while ((rxq = *link) != NULL) {
		if (rxq->wq != NULL && ibv_destroy_wq(rxq->wq) != 0 && !rqts_are_gone) {
			link = &SLIST_NEXT(rxq, next_replaced);
			continue;
		}
		*link = SLIST_NEXT(rxq, next_replaced);
		rxq->wq = NULL;
		pinion_rxq_close(rxq);
		pinion_rxq_destroy(rxq);
	}
}

static void
close_rx_queues(struct pinion_port *port)
{
	destroy_replaced_rx_queues(port, true);
	for (uint16_t i = 0; i < port->data->nb_rx_queues; i++) {
		struct pinion_rxq *rxq = port->open_rx_queues[i];

		if (rxq == NULL)
			continue;
		pinion_control_halt_queue(port, PINION_RX, i);
		pinion_rxq_close(rxq);
		if (port->data->rx_queues[i] == NULL)
			pinion_rxq_destroy(rxq);
	}
	port->config.rx_queues = (struct pinion_rxq **)port->data->rx_queues;
}

static void
stop_queues(struct pinion_port *port)
{
	struct rte_eth_dev_data *data = port->data;
	uint64_t deadline = drain_deadline(port);

	for (uint16_t i = 0; i < data->nb_tx_queues; i++) {
		if (data->tx_queues[i] == NULL)
			continue;
		pinion_control_halt_queue(port, PINION_TX, i);
		pinion_txq_stop(data->tx_queues[i], deadline);
	}
	remove_rules(port);
	pinion_rx_interrupts_close(pinion_port_dev(port));
	close_rx_queues(port);
	release_idle_mrs(port);
}

int
pinion_port_start_rxq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = pinion_port(dev);
	PINION_HOLD_STEERING(port);

	if (dev->data->rx_queues[index] == NULL)
		return not_set_up(port, "Rx", index);
	/* The card has refused a new RQ in place of a broken one, so far. */
	if (port->config.rx_queues[index]->cq_object == NULL)
		return -EAGAIN;
	return start_queue(port, PINION_RX, index);
}

int
pinion_port_start_txq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = pinion_port(dev);
	int ret = dev->data->tx_queues[index] == NULL ? not_set_up(port, "Tx", index) :
							start_queue(port, PINION_TX, index);

	if (ret == 0)
		pinion_gates_announce(port);
	return ret;
}

int
pinion_port_stop_rxq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = pinion_port(dev);
	int ret;
	PINION_HOLD_STEERING(port);

	pinion_control_halt_queue(port, PINION_RX, index);
	ret = pinion_rxq_stop(dev->data->rx_queues[index]);
	if (ret < 0)
		pinion_control_run_queue(port, PINION_RX, index);
	else
		pinion_rxq_idle(dev->data->rx_queues[index]);
	return ret;
}

int
pinion_port_stop_txq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = pinion_port(dev);

	pinion_control_halt_queue(port, PINION_TX, index);
	pinion_txq_stop(dev->data->tx_queues[index], drain_deadline(port));
	return 0;
}

int
pinion_port_start(struct rte_eth_dev *dev)
{
	struct pinion_port *port = pinion_port(dev);
	int ret = apply_mtu(port);

	if (ret < 0)
		return ret;
	pinion_port_update_config(port);
	pinion_netdev_bring_up(&port->netdev);
	ret = start_queues(port);
	if (ret == 0)
		ret = pinion_rx_interrupts_open(dev);
	if (ret == 0)
		ret = pinion_control_start(port);
	pinion_trace_port_start(dev->data->port_id, ret);
	if (ret < 0) {
		stop_queues(port);
		return ret;
	}
	/* Pools are registered ahead only now, so that an idle one cannot take the rings' room
	 * under RLIMIT_MEMLOCK. */
	port->sends = dev->data->nb_tx_queues > 0;
	if (port->sends) {
		pinion_mr_add_sender(port->config.cache, port->config.devargs->mr_mempool_reg_en);
		pinion_tx_warn_of_starvation(dev->data->name, port->adapter->control.thread);
	}
	pinion_datapath_install_bursts(dev);
	PINION_LOG(INFO, dev->data->name, "started on %s", pinion_summarise(port, true).text);
	pinion_link_refresh(port);
	pinion_gates_announce(port);
	return 0;
}

int
pinion_port_stop(struct rte_eth_dev *dev)
{
	struct pinion_port *port = pinion_port(dev);

	pinion_trace_port_stop(dev->data->port_id);
	pinion_control_stop(port);
	stop_queues(port);
	pinion_counters_answer(port, true);
	dev->data->dev_started = 0;
	return 0;
}

/* No rule is touched, so the other queues lose no frame. */
static int
replace_open_rxq(struct pinion_port *port, struct pinion_rxq *rxq)
{
	struct pinion_rxq **place = &port->open_rx_queues[rxq->index], *old = *place;
	int ret = port->steering_lost ? -EAGAIN : pinion_rxq_open_like(rxq, old);

	if (ret == 0) {
		pinion_rxq_idle(rxq);
		*place = rxq;
		ret = pinion_rss_contexts_follow_queues(&port->steering.engine);
		if (ret < 0) {
			*place = old;
			pinion_rss_contexts_follow_queues(&port->steering.engine);
			pinion_log_create_failure(port->config.device, "an Rx queue", ret);
		}
	}
	old = ret == 0 ? old : rxq;
	old->channel = NULL;
	SLIST_INSERT_HEAD(&port->replaced_rx_queues, old, next_replaced);
	pinion_rx_segments_release(old);
	destroy_replaced_rx_queues(port, false);
	return ret;
}

int
pinion_port_adopt_rxq(struct pinion_port *port, struct pinion_rxq *rxq)
{
	int ret;

	pinion_control_lock_queues(port);
	ret = port->served ? replace_open_rxq(port, rxq) : 0;
	if (ret == 0)
		__atomic_store_n(&port->data->rx_queues[rxq->index], rxq, __ATOMIC_RELEASE);
	pinion_control_unlock_queues(port);
	return ret;
}

void
pinion_port_adopt_txq(struct pinion_port *port, struct pinion_txq *txq)
{
	pinion_control_lock_queues(port);
	__atomic_store_n(&port->data->tx_queues[txq->index], txq, __ATOMIC_RELEASE);
	pinion_control_unlock_queues(port);
}

void
pinion_port_release_rxq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = pinion_port(dev);
	struct pinion_rxq *rxq = dev->data->rx_queues[index];

	if (rxq == NULL)
		return;
	pinion_control_lock_queues(port);
	pinion_counters_release_queue(port, PINION_RX, index);
	if (port->served)
		pinion_rx_segments_release(rxq);
	else
		pinion_rxq_destroy(rxq);
	pinion_control_unlock_queues(port);
}

void
pinion_port_release_txq(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_port *port = pinion_port(dev);
	struct pinion_txq *txq = dev->data->tx_queues[index];

	if (txq == NULL)
		return;
	pinion_control_lock_queues(port);
	pinion_counters_release_queue(port, PINION_TX, index);
	pinion_control_unlock_queues(port);
	pinion_control_wait_for_visit(port);
	pinion_txq_destroy(txq);
}

int
pinion_port_close(struct rte_eth_dev *dev)
{
	struct pinion_port *port = pinion_port(dev);

	/* A device can be removed from under a started port. */
	if (dev->data->dev_started)
		pinion_port_stop(dev);
	pinion_port_publish(dev->data->port_id, NULL);
	pinion_gates_destroy(port);
	pinion_link_close(port);
	pinion_ageing_close(port);
	pinion_steering_close(&port->steering);
	pinion_tunnel_ports_clear(port);
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		pinion_port_release_rxq(dev, i);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		pinion_port_release_txq(dev, i);
	pinion_stride_buffers_review();
	pinion_queue_counter_close(&port->config.missed);
	pinion_netdev_close(&port->netdev);
	pinion_adapter_remove_port(port);
	return 0;
}
