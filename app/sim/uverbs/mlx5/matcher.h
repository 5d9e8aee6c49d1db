/* SPDX-License-Identifier: BSD-3-Clause */

/* mlx5_ib's own flows, which match in the firmware's format, and the actions that they take. */
#ifndef SIM_UVERBS_MLX5_MATCHER_H
#define SIM_UVERBS_MLX5_MATCHER_H

#include "uverbs/core/call.h"

int mlx5_create_matcher(struct call *call);
int mlx5_create_matcher_flow(struct call *call);
int mlx5_create_modify_header(struct call *call);
int mlx5_create_reformat(struct call *call);

#endif /* SIM_UVERBS_MLX5_MATCHER_H */
