/* SPDX-License-Identifier: BSD-3-Clause */

/* Starts and stops a port's steering as a whole, and keeps its RSS setting. */

#include <string.h>

#include "device/log.h"
#include "port/port.h"
#include "queue/rxq.h"

void
pinion_steering_init(struct pinion_port *port)
{
	struct pinion_steering *steering = &port->steering;

	TAILQ_INIT(&steering->flows);
	pinion_rss_set_key(&steering->rss, NULL);
	pinion_rss_set_table(&steering->rss, port, NULL, 0);
	steering->filter_level = PINION_LEVEL_FILTERS;
	steering->filters[0] =
		(struct pinion_filter){.address = port->data->mac_addrs[0], .wanted = true};
	steering->filters[PINION_FILTER_BROADCAST].wanted = true;
	/* A ConnectX-3 matches only whole addresses. */
	steering->filters[PINION_FILTER_IPV6_MULTICAST].wanted =
		port->device->caps.kind == PINION_DEVICE_MLX5;
}

static int
check_key(const struct pinion_port *port, const struct rte_eth_rss_conf *conf)
{
	if (conf->rss_key == NULL || conf->rss_key_len == PINION_RSS_KEY_LENGTH)
		return 0;
	PINION_LOG(ERR, port->data->name, "the RSS key has %u bytes, and must have %u",
		   conf->rss_key_len, PINION_RSS_KEY_LENGTH);
	return -EINVAL;
}

int
pinion_steering_configure(struct pinion_port *port)
{
	const struct rte_eth_conf *conf = &port->data->dev_conf;
	const struct rte_eth_rss_conf *rss = &conf->rx_adv_conf.rss_conf;
	struct pinion_steering *steering = &port->steering;
	uint16_t queues = port->data->nb_rx_queues;
	int ret = check_key(port, rss);

	if (ret < 0)
		return ret;
	pinion_rss_set_key(&steering->rss, rss->rss_key);
	steering->rss.types = conf->rxmode.mq_mode & RTE_ETH_MQ_RX_RSS_FLAG ? rss->rss_hf : 0;
	if (queues != steering->queues)
		pinion_rss_set_table(&steering->rss, port, NULL, queues);
	steering->queues = queues;
	if (steering->rss.size < queues && port->device->caps.kind == PINION_DEVICE_MLX4)
		PINION_LOG(WARNING, port->data->name,
			   "a ConnectX-3 spreads frames over a power of two of queues, so only the "
			   "first %u get any",
			   steering->rss.size);
	return 0;
}

static int
apply_filters(struct pinion_port *port)
{
	int ret = pinion_vlan_filter_apply(port);

	return ret < 0 ? ret : pinion_filters_apply(port);
}

int
pinion_steering_start(struct pinion_port *port)
{
	int ret;

	if (port->data->nb_rx_queues == 0 || port->device->caps.kind == PINION_DEVICE_DATAGRAM)
		return 0;
	port->steering.started = true;
	/* Rules first, so that no frame of theirs gets past them meanwhile. */
	ret = pinion_flows_start(port);
	return ret < 0 ? ret : apply_filters(port);
}

void
pinion_steering_stop(struct pinion_port *port)
{
	struct pinion_spread *spread;

	port->steering.started = false;
	pinion_filters_apply(port);
	pinion_vlan_filter_apply(port);
	pinion_flows_stop(port);
	LIST_FOREACH(spread, &port->steering.spreads, next)
		pinion_spread_stop(spread);
}

int
pinion_steering_isolate(struct pinion_port *port, bool isolated)
{
	bool before = port->steering.isolated;
	int ret;

	port->steering.isolated = isolated;
	ret = apply_filters(port);
	if (ret < 0) {
		port->steering.isolated = before;
		apply_filters(port);
	}
	return ret;
}

static int
update(struct pinion_port *port, const struct pinion_rss *rss)
{
	int ret;

	if (port->device->caps.kind != PINION_DEVICE_MLX5) {
		PINION_LOG(ERR, port->data->name,
			   "this device takes its RSS setting only from rte_eth_dev_configure()");
		return -ENOTSUP;
	}
	ret = pinion_filters_respread(port, rss);
	if (ret < 0)
		return ret;
	port->steering.rss = *rss;
	for (uint16_t i = 0; port->steering.started && i < port->data->nb_rx_queues; i++)
		pinion_rx_prepare_fields(port->data->rx_queues[i]);
	return 0;
}

int
pinion_rss_get_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	const struct pinion_port *port = dev->data->dev_private;

	if (conf->rss_key != NULL && conf->rss_key_len >= PINION_RSS_KEY_LENGTH)
		memcpy(conf->rss_key, port->steering.rss.key, PINION_RSS_KEY_LENGTH);
	conf->rss_key_len = PINION_RSS_KEY_LENGTH;
	conf->rss_hf = port->steering.rss.types;
	return 0;
}

int
pinion_rss_update_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	struct pinion_port *port = dev->data->dev_private;
	struct pinion_rss rss = port->steering.rss;
	int ret = check_key(port, conf);

	if (ret < 0)
		return ret;
	if (conf->rss_key != NULL)
		pinion_rss_set_key(&rss, conf->rss_key);
	rss.types = conf->rss_hf;
	return update(port, &rss);
}

static uint16_t *
selected_entry(struct rte_eth_rss_reta_entry64 *groups, uint16_t index)
{
	struct rte_eth_rss_reta_entry64 *group = &groups[index / RTE_ETH_RETA_GROUP_SIZE];

	index %= RTE_ETH_RETA_GROUP_SIZE;
	return group->mask & RTE_BIT64(index) ? &group->reta[index] : NULL;
}

int
pinion_rss_get_table(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *groups,
		     uint16_t size)
{
	const struct pinion_port *port = dev->data->dev_private;

	if (dev->data->nb_rx_queues == 0 || size > port->steering.rss.size)
		return -EINVAL;
	for (uint16_t i = 0; i < size; i++)
		if (selected_entry(groups, i) != NULL)
			*selected_entry(groups, i) = port->steering.rss.table[i];
	return 0;
}

int
pinion_rss_update_table(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *groups,
			uint16_t size)
{
	struct pinion_port *port = dev->data->dev_private;
	const struct pinion_rss *old = &port->steering.rss;
	struct pinion_rss rss = *old;

	if (!rte_is_power_of_2(size) || size > port->limits.rx_queues) {
		PINION_LOG(ERR, port->data->name,
			   "the RSS table has %u entries, and must have a power of two up to %u",
			   size, port->limits.rx_queues);
		return -EINVAL;
	}
	/* As with in-tree mlx5, the table takes the size that it is given. */
	rss.size = size;
	for (uint16_t i = 0; i < size; i++)
		rss.table[i] = selected_entry(groups, i) != NULL ? *selected_entry(groups, i) :
								   old->table[i % old->size];
	return update(port, &rss);
}
