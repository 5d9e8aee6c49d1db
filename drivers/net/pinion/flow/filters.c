/* SPDX-License-Identifier: BSD-3-Clause */

#include <linux/if_packet.h>
#include <string.h>

#include "device/log.h"
#include "flow/engine/rule.h"
#include "flow/filters.h"
#include "queue/queue.h"

#define NO_MEMBERSHIP (-1)

struct destination {
	struct rte_ether_addr address;
	struct rte_ether_addr mask;
	/* A virtual function gets only the frames that its kernel interface has asked for. */
	int membership;
	/* The flow type to use on a card that cannot match the mask. */
	enum ibv_flow_attr_type default_flow;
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
add_rule(struct pinion_steering *steering, const struct destination *destination,
	 const struct pinion_rss *rss, uint16_t priority, struct pinion_rule **rule)
{
	struct pinion_rule_spec spec = {
		.priority = priority, .fate = PINION_FATE_RECEIVE, .rss = *rss};

	pinion_match_from_header(&spec.match, PINION_DMAC, PINION_OUTER, &destination->address,
				 &destination->mask, 0);
	if (steering->config->device->caps.default_flows)
		spec.flow_type = destination->default_flow;
	return pinion_rule_add(&steering->engine, &spec, rule);
}

static int
listen_to(struct pinion_steering *steering, const struct destination *destination, bool on)
{
	/* A ConnectX-3's rules reach the whole port, and mlx4_en would add rival ones. */
	if (destination->membership == NO_MEMBERSHIP || !steering->config->devargs->vf_nl_en ||
	    !steering->config->device->caps.vport_filter)
		return 0;
	return steering->listen(steering, destination->membership, &destination->address, on);
}

static int
apply(struct pinion_steering *steering, unsigned int index, struct pinion_filter *filter)
{
	struct destination destination = destination_of(index, filter);
	bool needed = filter->wanted && steering->started && !steering->isolated;
	int ret = 0;

	if (needed == (filter->rule != NULL))
		return 0;
	if (needed) {
		ret = listen_to(steering, &destination, true);
		if (ret < 0)
			return pinion_log_create_failure(steering->config->device,
							 "a steering rule", ret);
		ret = add_rule(steering, &destination, &steering->rss, steering->filter_priority,
			       &filter->rule);
		if (ret == 0)
			return 0;
	}
	pinion_rule_destroy(filter->rule);
	filter->rule = NULL;
	listen_to(steering, &destination, false);
	return ret;
}

int
pinion_filters_apply(struct pinion_steering *steering)
{
	int ret = 0;

	for (unsigned int i = 0; i < PINION_FILTERS && ret == 0; i++)
		ret = apply(steering, i, &steering->filters[i]);
	return ret;
}

int
pinion_filters_move_to_rss(struct pinion_steering *steering, const struct pinion_rss *rss)
{
	/* Two rules with one match and one priority would each get a copy of a frame. */
	uint16_t priority =
		PINION_PRIORITY_FILTERS + (steering->filter_priority == PINION_PRIORITY_FILTERS);
	struct pinion_rule *rules[PINION_FILTERS] = {NULL};
	int ret = 0;

	for (unsigned int i = 0; i < PINION_FILTERS && ret == 0; i++) {
		struct destination destination = destination_of(i, &steering->filters[i]);

		if (steering->filters[i].rule != NULL)
			ret = add_rule(steering, &destination, rss, priority, &rules[i]);
	}
	for (unsigned int i = 0; i < PINION_FILTERS; i++) {
		if (ret == 0)
			RTE_SWAP(rules[i], steering->filters[i].rule);
		pinion_rule_destroy(rules[i]);
	}
	if (ret == 0)
		steering->filter_priority = priority;
	return ret;
}

int
pinion_filter_set(struct pinion_steering *steering, unsigned int index, bool wanted,
		  const struct rte_ether_addr *address)
{
	struct pinion_filter *old = &steering->filters[index];
	struct pinion_filter new = {.wanted = wanted};
	int ret;

	/* Datagrams pass no filter, so the port is promiscuous for good. */
	if (!steering->config->device->caps.raw_packet_qps && !wanted &&
	    index >= PINION_FILTER_ALL_MULTICAST)
		return -ENOTSUP;
	if (address != NULL)
		new.address = *address;
	/* ethdev repeats every setting after each start. */
	if (wanted == old->wanted && rte_is_same_ether_addr(&new.address, &old->address))
		return 0;
	ret = apply(steering, index, &new);
	if (ret < 0)
		return ret;
	old->wanted = false;
	apply(steering, index, old);
	*old = new;
	return 0;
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
check_groups(const struct pinion_steering *steering, const struct rte_ether_addr *groups,
	     uint32_t count)
{
	if (count > PINION_MAX_GROUPS) {
		PINION_LOG(ERR, steering->config->name,
			   "the multicast list has %u addresses, and may have %u. Use "
			   "all-multicast mode",
			   count, PINION_MAX_GROUPS);
		return -ENOSPC;
	}
	for (uint32_t i = 0; i < count; i++) {
		if (groups == NULL || !rte_is_multicast_ether_addr(&groups[i])) {
			PINION_LOG(ERR, steering->config->name,
				   "entry %u of the multicast list is not a multicast address", i);
			return -EINVAL;
		}
	}
	return 0;
}

int
pinion_filters_set_groups(struct pinion_steering *steering, const struct rte_ether_addr *groups,
			  uint32_t count)
{
	const struct pinion_filter *filters = steering->filters;
	bool in_old[PINION_FILTERS], in_new[PINION_FILTERS] = {false};
	int ret = check_groups(steering, groups, count);

	for (unsigned int i = 0; i < PINION_FILTERS; i++)
		in_old[i] = filters[i].wanted;
	for (uint32_t i = 0; i < count && ret == 0; i++) {
		unsigned int place = place_of_group(filters, &groups[i]);

		in_new[place] = true;
		ret = pinion_filter_set(steering, place, true, &groups[i]);
	}
	for (unsigned int i = PINION_FILTER_GROUPS; i < PINION_FILTER_BROADCAST; i++)
		if (!(ret == 0 ? in_new : in_old)[i])
			pinion_filter_set(steering, i, false, NULL);
	return ret;
}
