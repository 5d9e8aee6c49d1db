/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "device/log.h"
#include "ethdev/rss.h"
#include "flow/filters.h"
#include "flow/steering.h"
#include "port/port.h"
#include "queue/rxq.h"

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
pinion_rss_configure(struct pinion_port *port)
{
	const struct rte_eth_conf *conf = &port->data->dev_conf;
	const struct rte_eth_rss_conf *rss = &conf->rx_adv_conf.rss_conf;
	int ret = check_key(port, rss);

	if (ret < 0)
		return ret;
	port->config.rss_types = conf->rxmode.mq_mode & RTE_ETH_MQ_RX_RSS_FLAG ? rss->rss_hf : 0;
	pinion_steering_configure(&port->steering, rss->rss_key, port->config.rss_types);
	return 0;
}

static int
update(struct pinion_port *port, const struct pinion_rss *rss)
{
	PINION_HOLD_STEERING(port);
	int ret;

	if (!port->config.device->caps.tirs) {
		PINION_LOG(ERR, port->data->name,
			   "this device takes its RSS setting only from rte_eth_dev_configure()");
		return -ENOTSUP;
	}
	ret = pinion_filters_move_to_rss(&port->steering, rss);
	if (ret < 0)
		return ret;
	port->steering.rss = *rss;
	port->config.rss_types = rss->types;
	for (uint16_t i = 0; port->steering.started && i < port->data->nb_rx_queues; i++)
		port->config.rx_queues[i]->ops->prepare_fields(port->config.rx_queues[i]);
	return 0;
}

int
pinion_rss_get_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	const struct pinion_port *port = pinion_port(dev);

	if (conf->rss_key != NULL && conf->rss_key_len >= PINION_RSS_KEY_LENGTH)
		memcpy(conf->rss_key, port->steering.rss.key, PINION_RSS_KEY_LENGTH);
	conf->rss_key_len = PINION_RSS_KEY_LENGTH;
	conf->rss_hf = port->steering.rss.types;
	return 0;
}

int
pinion_rss_update_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	struct pinion_port *port = pinion_port(dev);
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
	const struct pinion_port *port = pinion_port(dev);
	const struct pinion_rss *rss = &port->steering.rss;

	if (dev->data->nb_rx_queues == 0 || size > port->config.limits.rx_queues)
		return -EINVAL;
	/* The card takes the hash modulo the size, so a short table is a long one that repeats. */
	for (uint16_t i = 0; i < size; i++)
		if (selected_entry(groups, i) != NULL)
			*selected_entry(groups, i) = rss->table[i % rss->size];
	return 0;
}

int
pinion_rss_update_table(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *groups,
			uint16_t size)
{
	struct pinion_port *port = pinion_port(dev);
	const struct pinion_rss *old = &port->steering.rss;
	struct pinion_rss rss = *old;

	if (!rte_is_power_of_2(size) || size > port->config.limits.rx_queues) {
		PINION_LOG(ERR, port->data->name,
			   "the RSS table has %u entries, and must have a power of two up to %u",
			   size, port->config.limits.rx_queues);
		return -EINVAL;
	}
	/* As with in-tree mlx5, the table takes the size that it is given. */
	rss.size = size;
	for (uint16_t i = 0; i < size; i++)
		rss.table[i] = selected_entry(groups, i) != NULL ? *selected_entry(groups, i) :
								   old->table[i % old->size];
	return update(port, &rss);
}
