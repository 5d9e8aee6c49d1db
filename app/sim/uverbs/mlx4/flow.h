/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-3's device-managed steering: the flows that mlx4_ib and the firmware accept. */
#ifndef SIM_UVERBS_MLX4_FLOW_H
#define SIM_UVERBS_MLX4_FLOW_H

#include "uverbs/core/flow.h"

int mlx4_make_flow_rules(const struct flow_request *request, struct rule *rules);

#endif /* SIM_UVERBS_MLX4_FLOW_H */
