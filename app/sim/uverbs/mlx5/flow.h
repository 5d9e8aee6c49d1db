/* SPDX-License-Identifier: BSD-3-Clause */

/* How mlx5_ib turns its two kinds of flow, verbs specifications and matchers, into rules. */
#ifndef SIM_UVERBS_MLX5_FLOW_H
#define SIM_UVERBS_MLX5_FLOW_H

#include "uverbs/core/call.h"
#include "uverbs/core/flow.h"

int mlx5_make_flow_rules(const struct flow_request *request, struct rule *rules);
int mlx5_create_matcher(struct call *call);
int mlx5_create_matcher_flow(struct call *call);

#endif /* SIM_UVERBS_MLX5_FLOW_H */
