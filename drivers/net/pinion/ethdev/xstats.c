/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_string_fns.h>

#include "ethdev/xstats.h"
#include "port/counters.h"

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
	{"tx_unreadable_dropped", PINION_TX, PINION_UNREADABLE_PACKETS},
};

static const char *const mr_xstats[] = {"mr_count", "mr_pinned_bytes", "mr_failures"};

#define XSTATS (RTE_DIM(queue_xstats) + RTE_DIM(mr_xstats))

int
pinion_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	struct pinion_port *port = pinion_port(dev);
	pinion_counts_t sums[PINION_DIRECTIONS];
	struct pinion_mr_stats mr = pinion_counters_of_cache(port);
	unsigned int id;

	if (xstats == NULL || size < XSTATS)
		return XSTATS;
	pinion_counters_sum(port, sums);
	for (id = 0; id < RTE_DIM(queue_xstats); id++)
		xstats[id] = (struct rte_eth_xstat){
			id, sums[queue_xstats[id].direction][queue_xstats[id].counter]};
	xstats[id] = (struct rte_eth_xstat){id, mr.regions};
	xstats[id + 1] = (struct rte_eth_xstat){id + 1, mr.pinned_bytes};
	xstats[id + 2] = (struct rte_eth_xstat){id + 2, mr.failures};
	return XSTATS;
}

int
pinion_xstats_get_names(struct rte_eth_dev *dev __rte_unused, struct rte_eth_xstat_name *names,
			unsigned int size)
{
	if (names == NULL || size < XSTATS)
		return XSTATS;
	for (size_t i = 0; i < RTE_DIM(queue_xstats); i++, names++)
		rte_strscpy(names->name, queue_xstats[i].name, sizeof(names->name));
	for (size_t i = 0; i < RTE_DIM(mr_xstats); i++, names++)
		rte_strscpy(names->name, mr_xstats[i], sizeof(names->name));
	return XSTATS;
}
