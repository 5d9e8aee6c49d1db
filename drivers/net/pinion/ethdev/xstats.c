/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_string_fns.h>

#include "ethdev/xstats.h"
#include "port/counters.h"

/* Those whose names end in _dropped are not here, as the bursts trace them under their names. */
static const struct {
	const char *name;
	enum pinion_direction direction;
	enum pinion_counter counter;
} queue_xstats[] = {
	{"rx_queue_recoveries", PINION_RX, PINION_RECOVERIES},
	{"tx_queue_recoveries", PINION_TX, PINION_RECOVERIES},
	{"tx_copied_packets", PINION_TX, PINION_COPIED_PACKETS},
	{"tx_no_key_packets", PINION_TX, PINION_NO_LKEY_PACKETS},
	{"tx_invalid_packets", PINION_TX, PINION_BAD_PACKETS},
	{"tx_failed_packets", PINION_TX, PINION_LOST_PACKETS},
	{"rx_lro_joined_frames", PINION_RX, PINION_JOINED_FRAMES},
	{"mr_misses", PINION_TX, PINION_LKEY_MISSES},
};

static const char *const rule_losses[PINION_RULE_LOSSES] = {
	[PINION_LOSS_VLAN] = "rx_vlan_dropped",
	[PINION_LOSS_RX_RULE] = "rx_rule_dropped",
	[PINION_LOSS_GROUP_MISS] = "rx_group_miss_dropped",
	[PINION_LOSS_TX_RULE] = "tx_rule_dropped",
};

#define OTHER_XSTATS 4
#define MAX_XSTATS                                                                                 \
	(RTE_DIM(queue_xstats) + (size_t)PINION_DIRECTIONS * PINION_COUNTERS + OTHER_XSTATS +      \
	 PINION_RULE_LOSSES + PINION_MAX_CARD_STATISTICS)

struct list {
	unsigned int count;
	const char *names[MAX_XSTATS];
	uint64_t values[MAX_XSTATS];
};

static void
add(struct list *list, const char *name, uint64_t value)
{
	list->names[list->count] = name;
	list->values[list->count++] = value;
}

/* Reading the values takes system calls and firmware commands, so it is done only if asked for. */
static void
make_list(struct pinion_port *port, bool with_values, struct list *list)
{
	const struct pinion_caps *caps = &port->config.device->caps;
	const struct pinion_mr_stats mr = pinion_counters_of_cache(port);
	pinion_counts_t sums[PINION_DIRECTIONS] = {0};

	list->count = 0;
	if (with_values) {
		pinion_counters_ask_primary(port);
		pinion_counters_sum(port, sums);
	}
	for (size_t i = 0; i < RTE_DIM(queue_xstats); i++)
		add(list, queue_xstats[i].name,
		    sums[queue_xstats[i].direction][queue_xstats[i].counter]);
	add(list, "mr_count", mr.regions);
	add(list, "mr_pinned_bytes", mr.pinned_bytes);
	add(list, "mr_failures", mr.failures);
	for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS; direction++)
		for (enum pinion_counter i = 0; i < PINION_COUNTERS; i++)
			if (pinion_loss_name(direction, i) != NULL)
				add(list, pinion_loss_name(direction, i), sums[direction][i]);
	for (enum pinion_rule_loss i = 0; i < PINION_RULE_LOSSES && caps->flow_tables; i++)
		add(list, rule_losses[i], with_values ? pinion_counters_of_rules(port, i) : 0);
	if (caps->queue_counters)
		add(list, "rx_out_of_buffer", with_values ? pinion_counters_missed(port) : 0);
	if (with_values)
		pinion_card_statistics_read(&port->counters.card, &port->netdev,
					    &list->values[list->count]);
	list->count += pinion_card_statistics_name(&port->counters.card, &list->names[list->count]);
}

int
pinion_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	struct list list;

	make_list(pinion_port(dev), xstats != NULL && size > 0, &list);
	for (unsigned int i = 0; xstats != NULL && size >= list.count && i < list.count; i++)
		xstats[i] = (struct rte_eth_xstat){i, list.values[i]};
	return (int)list.count;
}

int
pinion_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			unsigned int size)
{
	struct list list;

	make_list(pinion_port(dev), false, &list);
	for (unsigned int i = 0; names != NULL && size >= list.count && i < list.count; i++)
		rte_strscpy(names[i].name, list.names[i], sizeof(names[i].name));
	return (int)list.count;
}
