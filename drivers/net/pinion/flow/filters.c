/* SPDX-License-Identifier: BSD-3-Clause */

/* The address filters of a port. Each is a rule that leads to the port's RSS setting. */

#include <linux/if_packet.h>
#include <string.h>

#include "device/log.h"
#include "port/port.h"

#define NO_MEMBERSHIP (-1)

struct destination {
	struct rte_ether_addr address;
	struct rte_ether_addr mask;
	/* A virtual function gets only the frames that its kernel interface has asked for. */
	int membership;
	enum ibv_flow_attr_type mlx4_type;
};

static struct destination
destination_of(unsigned int index, const struct pinion_filter *filter)
{
	const struct rte_ether_addr all = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

	switch (index) {
	case PINION_FILTER_BROADCAST:
		return (struct destination){all, all, NO_MEMBERSHIP, IBV_FLOW_ATTR_NORMAL};
	case PINION_FILTER_IPV6_MULTICAST:
		return (struct destination){
			{{0x33, 0x33}}, {{0xff, 0xff}}, NO_MEMBERSHIP, IBV_FLOW_ATTR_NORMAL};
	case PINION_FILTER_ALL_MULTICAST:
		return (struct destination){
			{{0x01}}, {{0x01}}, PACKET_MR_ALLMULTI, IBV_FLOW_ATTR_MC_DEFAULT};
	case PINION_FILTER_PROMISCUOUS:
		return (struct destination){
			{{0}}, {{0}}, PACKET_MR_PROMISC, IBV_FLOW_ATTR_ALL_DEFAULT};
	default:
		return (struct destination){filter->address, all,
					    rte_is_multicast_ether_addr(&filter->address) ?
						    PACKET_MR_MULTICAST :
						    PACKET_MR_UNICAST,
					    IBV_FLOW_ATTR_NORMAL};
	}
}

static int
add_rule(struct pinion_port *port, const struct destination *destination,
	 const struct pinion_rss *rss, uint16_t level, struct pinion_rule **rule)
{
	struct pinion_rule_params params = {
		.match = {.value.destination = destination->address,
			  .mask.destination = destination->mask},
		.level = level,
		.spread = pinion_spread_get(port, rss),
	};
	int ret;

	if (params.spread == NULL)
		return -ENOMEM;
	if (port->device->caps.kind == PINION_DEVICE_MLX4)
		params.type = destination->mlx4_type;
	ret = pinion_rule_add(&params, rule);
	pinion_spread_put(params.spread);
	return ret;
}

static int
listen_to(struct pinion_port *port, const struct destination *destination, bool on)
{
	/* A ConnectX-3's rules reach the whole port, and mlx4_en would add rival ones. */
	if (destination->membership == NO_MEMBERSHIP || !port->devargs->vf_nl_en ||
	    port->device->caps.kind == PINION_DEVICE_MLX4)
		return 0;
	return pinion_netdev_listen(&port->netdev, destination->membership, &destination->address,
				    on);
}

static int
apply(struct pinion_port *port, unsigned int index, struct pinion_filter *filter)
{
	const struct pinion_steering *steering = &port->steering;
	struct destination destination = destination_of(index, filter);
	bool needed = filter->wanted && steering->started && !steering->isolated;
	int ret = 0;

	if (needed == (filter->rule != NULL))
		return 0;
	if (needed) {
		ret = listen_to(port, &destination, true);
		if (ret < 0)
			return pinion_queue_refused(port->device, "a steering rule", ret);
		ret = add_rule(port, &destination, &steering->rss, steering->filter_level,
			       &filter->rule);
		if (ret == 0)
			return 0;
	}
	pinion_rule_destroy(filter->rule);
	filter->rule = NULL;
	listen_to(port, &destination, false);
	return ret;
}

int
pinion_filters_apply(struct pinion_port *port)
{
	int ret = 0;

	for (unsigned int i = 0; i < PINION_FILTERS && ret == 0; i++)
		ret = apply(port, i, &port->steering.filters[i]);
	return ret;
}

int
pinion_filters_respread(struct pinion_port *port, const struct pinion_rss *rss)
{
	struct pinion_steering *steering = &port->steering;
	/* Two rules with one match on one level would each get a copy of a frame. */
	uint16_t level = PINION_LEVEL_FILTERS + (steering->filter_level == PINION_LEVEL_FILTERS);
	struct pinion_rule *rules[PINION_FILTERS] = {NULL};
	int ret = 0;

	for (unsigned int i = 0; i < PINION_FILTERS && ret == 0; i++) {
		struct destination destination = destination_of(i, &steering->filters[i]);

		if (steering->filters[i].rule != NULL)
			ret = add_rule(port, &destination, rss, level, &rules[i]);
	}
	for (unsigned int i = 0; i < PINION_FILTERS; i++) {
		if (ret == 0)
			RTE_SWAP(rules[i], steering->filters[i].rule);
		pinion_rule_destroy(rules[i]);
	}
	if (ret == 0)
		steering->filter_level = level;
	return ret;
}

/* Changes a filter without disturbing the others. Only some have an address. */
static int
set_filter(struct rte_eth_dev *dev, unsigned int index, bool wanted,
	   const struct rte_ether_addr *address)
{
	struct pinion_port *port = dev->data->dev_private;
	struct pinion_filter *old = &port->steering.filters[index];
	struct pinion_filter new = {.wanted = wanted};
	int ret;

	/* Datagrams pass no filter, so the port is promiscuous for good. */
	if (port->device->caps.kind == PINION_DEVICE_DATAGRAM && !wanted &&
	    index >= PINION_FILTER_ALL_MULTICAST)
		return -ENOTSUP;
	if (address != NULL)
		new.address = *address;
	/* ethdev repeats every setting after each start. */
	if (wanted == old->wanted && rte_is_same_ether_addr(&new.address, &old->address))
		return 0;
	ret = apply(port, index, &new);
	if (ret < 0)
		return ret;
	old->wanted = false;
	apply(port, index, old);
	*old = new;
	return 0;
}

/* Promiscuous mode lifts the VLAN filter. */
static int
set_promiscuous(struct rte_eth_dev *dev, bool on)
{
	struct pinion_port *port = dev->data->dev_private;
	int ret = set_filter(dev, PINION_FILTER_PROMISCUOUS, on, NULL);

	if (ret < 0)
		return ret;
	ret = pinion_vlan_filter_apply(port);
	if (ret < 0) {
		set_filter(dev, PINION_FILTER_PROMISCUOUS, !on, NULL);
		pinion_vlan_filter_apply(port);
	}
	return ret;
}

int
pinion_promiscuous_enable(struct rte_eth_dev *dev)
{
	return set_promiscuous(dev, true);
}

int
pinion_promiscuous_disable(struct rte_eth_dev *dev)
{
	return set_promiscuous(dev, false);
}

int
pinion_all_multicast_enable(struct rte_eth_dev *dev)
{
	return set_filter(dev, PINION_FILTER_ALL_MULTICAST, true, NULL);
}

int
pinion_all_multicast_disable(struct rte_eth_dev *dev)
{
	return set_filter(dev, PINION_FILTER_ALL_MULTICAST, false, NULL);
}

int
pinion_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *address)
{
	return set_filter(dev, 0, true, address);
}

int
pinion_mac_add(struct rte_eth_dev *dev, struct rte_ether_addr *address, uint32_t index,
	       uint32_t pool __rte_unused)
{
	return set_filter(dev, index, true, address);
}

void
pinion_mac_remove(struct rte_eth_dev *dev, uint32_t index)
{
	set_filter(dev, index, false, NULL);
}

/* Returns the filter that has the group, or else a free one. */
static unsigned int
place_of_group(const struct pinion_filter *filters, const struct rte_ether_addr *group)
{
	unsigned int vacant = 0;

	for (unsigned int i = PINION_FILTER_GROUPS; i < PINION_FILTER_BROADCAST; i++) {
		if (!filters[i].wanted)
			vacant = i;
		else if (rte_is_same_ether_addr(&filters[i].address, group))
			return i;
	}
	return vacant;
}

static int
check_groups(const struct pinion_port *port, const struct rte_ether_addr *groups, uint32_t count)
{
	if (count > PINION_MAX_GROUPS) {
		PINION_LOG(ERR, port->data->name,
			   "the multicast list has %u addresses, and may have %u. Use "
			   "all-multicast mode",
			   count, PINION_MAX_GROUPS);
		return -ENOSPC;
	}
	for (uint32_t i = 0; i < count; i++) {
		if (groups == NULL || !rte_is_multicast_ether_addr(&groups[i])) {
			PINION_LOG(ERR, port->data->name,
				   "entry %u of the multicast list is not a multicast address", i);
			return -EINVAL;
		}
	}
	return 0;
}

int
pinion_multicast_set(struct rte_eth_dev *dev, struct rte_ether_addr *groups, uint32_t count)
{
	struct pinion_port *port = dev->data->dev_private;
	const struct pinion_filter *filters = port->steering.filters;
	bool in_old[PINION_FILTERS], in_new[PINION_FILTERS] = {false};
	int ret = check_groups(port, groups, count);

	for (unsigned int i = 0; i < PINION_FILTERS; i++)
		in_old[i] = filters[i].wanted;
	for (uint32_t i = 0; i < count && ret == 0; i++) {
		unsigned int place = place_of_group(filters, &groups[i]);

		in_new[place] = true;
		ret = set_filter(dev, place, true, &groups[i]);
	}
	for (unsigned int i = PINION_FILTER_GROUPS; i < PINION_FILTER_BROADCAST; i++)
		if (!(ret == 0 ? in_new : in_old)[i])
			set_filter(dev, i, false, NULL);
	return ret;
}
