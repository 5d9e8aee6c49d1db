/* SPDX-License-Identifier: BSD-3-Clause */

/* The counters of verbs, which count the frames of plain flows. */
#ifndef SIM_UVERBS_MLX5_COUNTERS_H
#define SIM_UVERBS_MLX5_COUNTERS_H

#include "uverbs/core/call.h"

int mlx5_create_counters(struct call *call);
int mlx5_read_counters(struct call *call);
/* Readies counters for the flow that the call creates, and gives the firmware's id for them. */
int mlx5_bind_counters(struct call *call, struct object *object, uint32_t *id);

#endif /* SIM_UVERBS_MLX5_COUNTERS_H */
