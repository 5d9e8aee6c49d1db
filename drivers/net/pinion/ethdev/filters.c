/* SPDX-License-Identifier: BSD-3-Clause */

#include "ethdev/filters.h"
#include "device/log.h"
#include "flow/filters.h"
#include "flow/steering.h"
#include "flow/vlan_filter.h"
#include "port/port.h"
#include "queue/rx_control.h"

int
pinion_promiscuous_enable(struct rte_eth_dev *dev)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_steering_set_promiscuous(pinion_steering(dev), true);
}

int
pinion_promiscuous_disable(struct rte_eth_dev *dev)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_steering_set_promiscuous(pinion_steering(dev), false);
}

int
pinion_all_multicast_enable(struct rte_eth_dev *dev)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_filter_set(pinion_steering(dev), PINION_FILTER_ALL_MULTICAST, true, NULL);
}

int
pinion_all_multicast_disable(struct rte_eth_dev *dev)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_filter_set(pinion_steering(dev), PINION_FILTER_ALL_MULTICAST, false, NULL);
}

int
pinion_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *address)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_filter_set(pinion_steering(dev), 0, true, address);
}

int
pinion_mac_add(struct rte_eth_dev *dev, struct rte_ether_addr *address, uint32_t index,
	       uint32_t pool __rte_unused)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_filter_set(pinion_steering(dev), index, true, address);
}

void
pinion_mac_remove(struct rte_eth_dev *dev, uint32_t index)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	pinion_filter_set(pinion_steering(dev), index, false, NULL);
}

int
pinion_multicast_set(struct rte_eth_dev *dev, struct rte_ether_addr *groups, uint32_t count)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_filters_set_groups(pinion_steering(dev), groups, count);
}

int
pinion_vlan_set(struct rte_eth_dev *dev, uint16_t id, int on)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	return pinion_vlan_filter_set(pinion_steering(dev), id, on != 0);
}

static int
strip(struct pinion_port *port, uint16_t index, bool on_for_queue, bool off_for_queue)
{
	const uint64_t flag = RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	struct pinion_rxq *rxq = port->data->rx_queues[index];
	int ret;

	if (rxq == NULL)
		return 0;
	/* The control thread may be restarting the queue. */
	pthread_mutex_lock(&port->queues_mutex);
	rxq->offloads = (rxq->offloads & ~flag) | (on_for_queue ? flag : 0);
	rxq->offloads_off = off_for_queue ? flag : 0;
	ret = pinion_rxq_update_vlan_strip(rxq);
	pthread_mutex_unlock(&port->queues_mutex);
	return ret;
}

static int
follow_offloads(struct pinion_port *port, int changed)
{
	int ret;

	port->config.rx_offloads = port->data->dev_conf.rxmode.offloads;
	ret = changed & RTE_ETH_VLAN_FILTER_MASK ? pinion_vlan_filter_apply(&port->steering) : 0;
	for (uint16_t i = 0;
	     (changed & RTE_ETH_VLAN_STRIP_MASK) && i < port->data->nb_rx_queues && ret == 0; i++)
		ret = strip(port, i, false, false);
	return ret;
}

int
pinion_vlan_offload_set(struct rte_eth_dev *dev, int changed)
{
	PINION_HOLD_STEERING(pinion_port(dev));
	int ret = follow_offloads(pinion_port(dev), changed);

	/* ethdev has already changed the offloads, and takes that back only after we return. */
	if (ret < 0) {
		dev->data->dev_conf.rxmode.offloads ^=
			(changed & RTE_ETH_VLAN_FILTER_MASK ? RTE_ETH_RX_OFFLOAD_VLAN_FILTER : 0) |
			(changed & RTE_ETH_VLAN_STRIP_MASK ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0);
		follow_offloads(pinion_port(dev), changed);
	}
	return ret;
}

void
pinion_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t index, int on)
{
	struct pinion_port *port = pinion_port(dev);

	if (port->config.limits.rx_offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP)
		strip(port, index, on, !on);
	else
		PINION_LOG(ERR, port->data->name, "VLAN stripping is not supported");
}
