/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The filter drops the VLANs that are not listed, so that its rules do not multiply with the
 * port's addresses. Think of the ids as the leaves of a binary tree, with node n above 2n and
 * 2n + 1. Each largest subtree with no listed id has one rule, which matches its prefix.
 */

#include <stdlib.h>

#include "flow/engine/rule.h"
#include "flow/vlan_filter.h"

#define ID_BITS 12
#define IDS (1u << ID_BITS)
#define NODES PINION_VLAN_RULES

/* Returns whether the filter is in effect. */
static bool
mark_passing(const struct pinion_steering *steering, bool passes[NODES])
{
	bool listed = false;

	for (unsigned int id = 0; id < IDS; id++) {
		passes[IDS + id] = steering->vlans[id / 64] & RTE_BIT64(id % 64);
		listed |= passes[IDS + id];
	}
	/* A tag with id 0 carries only a priority. */
	passes[IDS] = true;
	for (size_t node = IDS - 1; node > 0; node--)
		passes[node] = passes[2 * node] || passes[2 * node + 1];
	/* As with in-tree mlx5, an empty list filters nothing. */
	return listed && steering->started && !steering->isolated &&
	       !steering->filters[PINION_FILTER_PROMISCUOUS].wanted &&
	       (steering->config->rx_offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER);
}

static int
drop_subtree(struct pinion_steering *steering, unsigned int node)
{
	unsigned int open_bits = ID_BITS + 1 - rte_fls_u32(node);
	struct pinion_rule_spec spec = {.priority = PINION_PRIORITY_VLAN_FILTER,
					.fate = PINION_FATE_DROP,
					.filters_vlan = true};

	pinion_match_exactly(&spec.match, PINION_FIRST_CVLAN, PINION_OUTER, 1);
	pinion_match_masked(&spec.match, PINION_FIRST_TCI, PINION_OUTER, (node << open_bits) - IDS,
			    IDS - (1u << open_bits));
	return pinion_rule_add(&steering->engine, &spec, &steering->vlan_rules[node]);
}

int
pinion_vlan_filter_apply(struct pinion_steering *steering)
{
	bool passes[NODES], on = mark_passing(steering, passes);
	int ret = 0;

	if (on && steering->vlan_rules == NULL)
		steering->vlan_rules = calloc(NODES, sizeof(steering->vlan_rules[0]));
	if (steering->vlan_rules == NULL)
		return on ? -ENOMEM : 0;
	/* New rules come before old ones go, so that no other VLAN is let in meanwhile. */
	for (unsigned int node = 2; on && node < NODES && ret == 0; node++)
		if (!passes[node] && passes[node / 2] && steering->vlan_rules[node] == NULL)
			ret = drop_subtree(steering, node);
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
pinion_vlan_filter_set(struct pinion_steering *steering, uint16_t id, bool on)
{
	uint64_t *word = &steering->vlans[id / 64], before = *word;
	int ret;

	*word = on ? before | RTE_BIT64(id % 64) : before & ~RTE_BIT64(id % 64);
	ret = pinion_vlan_filter_apply(steering);
	if (ret < 0) {
		*word = before;
		pinion_vlan_filter_apply(steering);
	}
	return ret;
}
