/* SPDX-License-Identifier: BSD-3-Clause */

/* Which frames reach which of the port's queues. Functions return 0 or a negative errno. */
#ifndef PINION_STEERING_H
#define PINION_STEERING_H

#include <rte_flow_driver.h>

#include "flow/rule.h"

#define PINION_MAX_MACS 128
#define PINION_MAX_GROUPS 128

/* Filters below PINION_MAX_MACS are the port's addresses, by index. */
enum {
	/* Room for two multicast lists, as the new one comes before the old one goes. */
	PINION_FILTER_GROUPS = PINION_MAX_MACS,
	PINION_FILTER_BROADCAST = PINION_FILTER_GROUPS + 2 * PINION_MAX_GROUPS,
	PINION_FILTER_IPV6_MULTICAST,
	PINION_FILTER_ALL_MULTICAST,
	PINION_FILTER_PROMISCUOUS,
	PINION_FILTERS,
};

struct pinion_filter {
	struct rte_ether_addr address;
	bool wanted;
	struct pinion_rule *rule; /* while it is in effect */
};

struct pinion_steering {
	struct pinion_rss rss;
	uint16_t queues; /* that the table was made for */
	bool started;	 /* with Rx queues to steer to */
	bool isolated;
	uint16_t filter_level;
	struct pinion_filter filters[PINION_FILTERS];
	uint64_t vlans[(RTE_ETHER_MAX_VLAN_ID + 1) / 64];
	struct pinion_rule **vlan_rules;
	LIST_HEAD(, pinion_spread) spreads;
	TAILQ_HEAD(, rte_flow) flows;
	void *flow_parts; /* a search tree, for tsearch() */
};

/* pinion_steering.c */
void pinion_steering_init(struct pinion_port *port);
int pinion_steering_configure(struct pinion_port *port);
/* The Rx queues must be open. Stopping also undoes a start that failed. */
int pinion_steering_start(struct pinion_port *port);
void pinion_steering_stop(struct pinion_port *port);
int pinion_steering_isolate(struct pinion_port *port, bool isolated);
int pinion_rss_get_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int pinion_rss_update_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int pinion_rss_get_table(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *groups,
			 uint16_t size);
int pinion_rss_update_table(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *groups,
			    uint16_t size);

/* pinion_filters.c: the frames that a port takes unless it is isolated. */
/* Installs and removes filters to follow the port's state. */
int pinion_filters_apply(struct pinion_port *port);
/* Moves them to another RSS setting without losing a frame. A failure changes nothing. */
int pinion_filters_respread(struct pinion_port *port, const struct pinion_rss *rss);
int pinion_promiscuous_enable(struct rte_eth_dev *dev);
int pinion_promiscuous_disable(struct rte_eth_dev *dev);
int pinion_all_multicast_enable(struct rte_eth_dev *dev);
int pinion_all_multicast_disable(struct rte_eth_dev *dev);
int pinion_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *address);
int pinion_mac_add(struct rte_eth_dev *dev, struct rte_ether_addr *address, uint32_t index,
		   uint32_t pool);
void pinion_mac_remove(struct rte_eth_dev *dev, uint32_t index);
int pinion_multicast_set(struct rte_eth_dev *dev, struct rte_ether_addr *groups, uint32_t count);

/* pinion_vlan.c */
/* Installs and removes rules to follow the port's state and its list of VLANs. */
int pinion_vlan_filter_apply(struct pinion_port *port);
int pinion_vlan_filter_set(struct rte_eth_dev *dev, uint16_t id, int on);
int pinion_vlan_offload_set(struct rte_eth_dev *dev, int changed);
void pinion_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t index, int on);

/* pinion_flow.c */
int pinion_flow_get_ops(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);
int pinion_flows_start(struct pinion_port *port);
void pinion_flows_stop(struct pinion_port *port);
void pinion_flows_clear(struct pinion_port *port);

/* pinion_flow_parse.c. On success the caller must put the spread. */
int pinion_flow_parse(struct pinion_port *port, const struct rte_flow_attr *attr,
		      const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		      struct pinion_rule_params *params, struct rte_flow_error *error);

#endif /* PINION_STEERING_H */
