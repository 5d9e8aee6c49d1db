/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The VLAN filter, and the switches for stripping.
 *
 * The filter drops the VLANs that are not listed, so that its rules do not multiply with the
 * port's addresses. Think of the ids as the leaves of a binary tree, with node n above 2n and
 * 2n + 1. Each largest subtree with no listed id has one rule, which matches its prefix.
 */

#include <stdlib.h>

#include "device/log.h"
#include "port/port.h"
#include "queue/rxq.h"

#define ID_BITS 12
#define IDS (1u << ID_BITS)
#define NODES (2 * IDS)

/* Returns whether the filter is in effect. */
static bool
mark_passing(const struct pinion_port *port, bool passes[NODES])
{
	const struct pinion_steering *steering = &port->steering;
	bool listed = false;

	for (unsigned int id = 0; id < IDS; id++) {
		passes[IDS + id] = steering->vlans[id / 64] & RTE_BIT64(id % 64);
		listed |= passes[IDS + id];
	}
	/* Such a tag carries only a priority. */
	passes[IDS] = true;
	for (size_t node = IDS - 1; node > 0; node--)
		passes[node] = passes[2 * node] || passes[2 * node + 1];
	/* As with in-tree mlx5, an empty list filters nothing. */
	return listed && steering->started && !steering->isolated &&
	       !steering->filters[PINION_FILTER_PROMISCUOUS].wanted &&
	       (port->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER);
}

static int
drop_subtree(struct pinion_port *port, unsigned int node)
{
	unsigned int open_bits = ID_BITS + 1 - rte_fls_u32(node);
	struct pinion_rule_params params = {
		.match.value = {.tci = rte_cpu_to_be_16((node << open_bits) - IDS),
				.flags = PINION_MATCH_CVLAN},
		.match.mask = {.tci = rte_cpu_to_be_16(IDS - (1u << open_bits)),
			       .flags = PINION_MATCH_CVLAN},
		.level = PINION_LEVEL_VLAN_FILTER,
		.drop = true,
		.spread = pinion_spread_get_queue(port, 0),
	};
	int ret = params.spread == NULL ?
			  -ENOMEM :
			  pinion_rule_add(&params, &port->steering.vlan_rules[node]);

	pinion_spread_put(params.spread);
	return ret;
}

int
pinion_vlan_filter_apply(struct pinion_port *port)
{
	struct pinion_steering *steering = &port->steering;
	bool passes[NODES], on = mark_passing(port, passes);
	int ret = 0;

	if (on && steering->vlan_rules == NULL)
		steering->vlan_rules = calloc(NODES, sizeof(steering->vlan_rules[0]));
	if (steering->vlan_rules == NULL)
		return on ? -ENOMEM : 0;
	/* New rules come before old ones go, so that no other VLAN is let in meanwhile. */
	for (unsigned int node = 2; on && node < NODES && ret == 0; node++)
		if (!passes[node] && passes[node / 2] && steering->vlan_rules[node] == NULL)
			ret = drop_subtree(port, node);
	for (unsigned int node = 2; node < NODES && ret == 0; node++) {
		if (on && !passes[node] && passes[node / 2])
			continue;
		pinion_rule_destroy(steering->vlan_rules[node]);
		steering->vlan_rules[node] = NULL;
	}
	if (!on) {
		free(steering->vlan_rules);
		steering->vlan_rules = NULL;
	}
	return ret;
}

int
pinion_vlan_filter_set(struct rte_eth_dev *dev, uint16_t id, int on)
{
	struct pinion_port *port = dev->data->dev_private;
	uint64_t *word = &port->steering.vlans[id / 64], before = *word;
	int ret;

	*word = on ? before | RTE_BIT64(id % 64) : before & ~RTE_BIT64(id % 64);
	ret = pinion_vlan_filter_apply(port);
	if (ret < 0) {
		*word = before;
		pinion_vlan_filter_apply(port);
	}
	return ret;
}

static int
strip(struct pinion_rxq *rxq, bool on_for_queue, bool off_for_queue)
{
	const uint64_t flag = RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	int ret;

	if (rxq == NULL)
		return 0;
	/* The control thread may be restarting the queue. */
	pthread_mutex_lock(&rxq->port->queues_mutex);
	rxq->offloads = (rxq->offloads & ~flag) | (on_for_queue ? flag : 0);
	rxq->offloads_off = off_for_queue ? flag : 0;
	ret = pinion_rx_update_vlan_strip(rxq);
	pthread_mutex_unlock(&rxq->port->queues_mutex);
	return ret;
}

static int
follow_offloads(struct pinion_port *port, int changed)
{
	int ret = changed & RTE_ETH_VLAN_FILTER_MASK ? pinion_vlan_filter_apply(port) : 0;

	for (uint16_t i = 0;
	     (changed & RTE_ETH_VLAN_STRIP_MASK) && i < port->data->nb_rx_queues && ret == 0; i++)
		ret = strip(port->data->rx_queues[i], false, false);
	return ret;
}

int
pinion_vlan_offload_set(struct rte_eth_dev *dev, int changed)
{
	int ret = follow_offloads(dev->data->dev_private, changed);

	/* ethdev has already changed the offloads, and takes that back only after we return. */
	if (ret < 0) {
		dev->data->dev_conf.rxmode.offloads ^=
			(changed & RTE_ETH_VLAN_FILTER_MASK ? RTE_ETH_RX_OFFLOAD_VLAN_FILTER : 0) |
			(changed & RTE_ETH_VLAN_STRIP_MASK ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0);
		follow_offloads(dev->data->dev_private, changed);
	}
	return ret;
}

void
pinion_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t index, int on)
{
	const struct pinion_port *port = dev->data->dev_private;

	if (port->limits.rx_offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP)
		strip(dev->data->rx_queues[index], on, !on);
	else
		PINION_LOG(ERR, port->data->name, "VLAN stripping is not supported");
}
