/* SPDX-License-Identifier: BSD-3-Clause */

/* How mlx5_ib turns its two kinds of flow, verbs specifications and matchers, into rules. */
#ifndef SIM_UVERBS_MLX5_FLOW_H
#define SIM_UVERBS_MLX5_FLOW_H

#include "uverbs/core/call.h"
#include "uverbs/core/flow.h"

enum {
	/* mlx5_ib makes its table for each priority no larger. */
	MLX5_TABLE_ENTRIES = 1 << 16
};

static inline bool
is_multicast_mac(const struct rule *rule)
{
	return rule->mask.outer.destination_mac[0] & rule->value.outer.destination_mac[0] & 1;
}

static inline bool
is_multicast_ipv4(const union match *match)
{
	return match->outer.destination_ip[MATCH_IPV4_AT] >> 4 == 0xe;
}

int mlx5_make_flow_rules(const struct flow_request *request, struct rule *rules);

#endif /* SIM_UVERBS_MLX5_FLOW_H */
