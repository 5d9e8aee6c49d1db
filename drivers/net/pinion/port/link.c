/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>
#include <unistd.h>

#include "device/log.h"
#include "port/events.h"
#include "port/link.h"

/* Autonegotiation takes seconds. */
#define LINK_POLLS 90
#define LINK_POLL_US 100000

bool
pinion_link_refresh(struct pinion_port *port)
{
	struct rte_eth_link link;
	uint32_t speeds;

	/* An older answer must not be stored over a newer one. */
	pthread_mutex_lock(&port->link_mutex);
	pinion_netdev_get_link(&port->netdev, &link, &speeds);
	__atomic_fetch_or(&port->speeds, speeds, __ATOMIC_RELAXED);
	rte_eth_linkstatus_set(pinion_port_dev(port), &link);
	pthread_mutex_unlock(&port->link_mutex);
	return link.link_status;
}

static void
on_interface_event(void *argument)
{
	struct pinion_port *port = argument;
	struct rte_eth_link link;

	if (!pinion_netdev_has_changed(&port->netdev))
		return;
	pinion_link_refresh(port);
	rte_eth_linkstatus_get(pinion_port_dev(port), &link);
	if (link.link_status == port->announced_link.link_status &&
	    link.link_speed == port->announced_link.link_speed)
		return;
	port->announced_link = link;
	/* This comes last, as the application may close the port in its callback. */
	if (port->data->dev_conf.intr_conf.lsc)
		rte_eth_dev_callback_process(pinion_port_dev(port), RTE_ETH_EVENT_INTR_LSC, NULL);
}

int
pinion_link_open(struct pinion_port *port)
{
	int ret;

	pthread_mutex_init(&port->link_mutex, NULL);
	pinion_link_refresh(port);
	rte_eth_linkstatus_get(pinion_port_dev(port), &port->announced_link);
	ret = pinion_events_listen(port->netdev.changes, on_interface_event, port,
				   &port->link_events);
	if (ret < 0)
		PINION_LOG(ERR, port->data->name, "cannot listen for the card's events: %s",
			   strerror(-ret));
	return ret;
}

void
pinion_link_close(struct pinion_port *port)
{
	pinion_events_unlisten(port->link_events, on_interface_event, port);
}

int
pinion_link_update(struct rte_eth_dev *dev, int wait)
{
	struct pinion_port *port = pinion_port(dev);
	int polls = dev->data->dev_started ? LINK_POLLS : 0;

	if (!wait || rte_eal_process_type() != RTE_PROC_PRIMARY)
		return 0;
	while (!pinion_link_refresh(port) && !__atomic_load_n(&port->removed, __ATOMIC_RELAXED) &&
	       polls-- > 0)
		usleep(LINK_POLL_US);
	return 0;
}

static int
set_link(struct pinion_port *port, bool up)
{
	int ret = pinion_netdev_set_up(&port->netdev, up);

	pinion_link_refresh(port);
	return ret;
}

int
pinion_link_set_up(struct rte_eth_dev *dev)
{
	return set_link(pinion_port(dev), true);
}

int
pinion_link_set_down(struct rte_eth_dev *dev)
{
	return set_link(pinion_port(dev), false);
}

int
pinion_link_get_pause(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf)
{
	struct ethtool_pauseparam pause = {.cmd = ETHTOOL_GPAUSEPARAM};
	int ret = pinion_netdev_pause(&pinion_port(dev)->netdev, &pause);

	conf->autoneg = pause.autoneg;
	if (pause.rx_pause)
		conf->mode = pause.tx_pause ? RTE_ETH_FC_FULL : RTE_ETH_FC_RX_PAUSE;
	else
		conf->mode = pause.tx_pause ? RTE_ETH_FC_TX_PAUSE : RTE_ETH_FC_NONE;
	return ret;
}

int
pinion_link_set_pause(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf)
{
	struct ethtool_pauseparam pause = {
		.cmd = ETHTOOL_SPAUSEPARAM,
		.autoneg = conf->autoneg,
		.rx_pause = conf->mode == RTE_ETH_FC_FULL || conf->mode == RTE_ETH_FC_RX_PAUSE,
		.tx_pause = conf->mode == RTE_ETH_FC_FULL || conf->mode == RTE_ETH_FC_TX_PAUSE,
	};

	return pinion_netdev_pause(&pinion_port(dev)->netdev, &pause);
}
