/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/steering.h"
#include "device/log.h"
#include "flow/engine/rss_context.h"
#include "flow/engine/rule.h"
#include "flow/filters.h"
#include "flow/flows.h"
#include "flow/indirect.h"
#include "flow/vlan_filter.h"

void
pinion_steering_init(struct pinion_steering *steering, const struct rte_ether_addr *address)
{
	pinion_engine_init(&steering->engine, steering->config);
	TAILQ_INIT(&steering->flows[PINION_RX].rules);
	TAILQ_INIT(&steering->flows[PINION_TX].rules);
	pinion_rss_set_key(&steering->rss, NULL);
	pinion_rss_set_table(&steering->rss, steering->config, NULL, 0);
	steering->filter_priority = PINION_PRIORITY_FILTERS;
	steering->filters[0] = (struct pinion_filter){.address = *address, .wanted = true};
	steering->filters[PINION_FILTER_BROADCAST].wanted = true;
	/* A ConnectX-3 matches only whole addresses. */
	steering->filters[PINION_FILTER_IPV6_MULTICAST].wanted =
		steering->config->device->caps.flow_tables;
}

void
pinion_steering_close(struct pinion_steering *steering)
{
	pinion_flows_clear(steering);
	pinion_indirect_clear(steering);
	pinion_engine_close(&steering->engine);
}

void
pinion_steering_configure(struct pinion_steering *steering, const uint8_t *key, uint64_t types)
{
	const struct pinion_config *config = steering->config;

	pinion_rss_set_key(&steering->rss, key);
	steering->rss.types = types;
	if (config->nb_rx_queues != steering->queues)
		pinion_rss_set_table(&steering->rss, config, NULL, config->nb_rx_queues);
	steering->queues = config->nb_rx_queues;
	if (steering->rss.size < steering->queues && config->device->caps.consecutive_wq_numbers)
		PINION_LOG(WARNING, config->name,
			   "a ConnectX-3 spreads frames over a power of two of queues, so only the "
			   "first %u get any",
			   steering->rss.size);
}

static int
apply_filters(struct pinion_steering *steering)
{
	int ret = pinion_vlan_filter_apply(steering);

	return ret < 0 ? ret : pinion_filters_apply(steering);
}

int
pinion_steering_start(struct pinion_steering *steering)
{
	int ret;

	if (steering->config->nb_rx_queues == 0 || !steering->config->device->caps.raw_packet_qps)
		return 0;
	steering->started = true;
	/* The application's rules come first, or a filter would take their frames meanwhile. */
	ret = pinion_flows_start(steering, PINION_RX);
	return ret < 0 ? ret : apply_filters(steering);
}

void
pinion_steering_stop(struct pinion_steering *steering)
{
	struct pinion_rss_context *rss_context;

	steering->started = false;
	pinion_filters_apply(steering);
	pinion_vlan_filter_apply(steering);
	pinion_flows_stop(steering, PINION_RX);
	LIST_FOREACH(rss_context, &steering->engine.rss_contexts, next)
		pinion_rss_context_stop(rss_context);
}

int
pinion_steering_isolate(struct pinion_steering *steering, bool isolated)
{
	bool before = steering->isolated;
	int ret;

	steering->isolated = isolated;
	ret = apply_filters(steering);
	if (ret < 0) {
		steering->isolated = before;
		apply_filters(steering);
	}
	return ret;
}

/* Promiscuous mode also lifts the VLAN filter. */
int
pinion_steering_set_promiscuous(struct pinion_steering *steering, bool on)
{
	int ret = pinion_filter_set(steering, PINION_FILTER_PROMISCUOUS, on, NULL);

	if (ret < 0)
		return ret;
	ret = pinion_vlan_filter_apply(steering);
	if (ret < 0) {
		pinion_filter_set(steering, PINION_FILTER_PROMISCUOUS, !on, NULL);
		pinion_vlan_filter_apply(steering);
	}
	return ret;
}
