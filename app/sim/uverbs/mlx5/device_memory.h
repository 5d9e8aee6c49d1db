/* SPDX-License-Identifier: BSD-3-Clause */

/* Device memory and its MRs. The card has only the two types that software steering writes. */
#ifndef SIM_UVERBS_MLX5_DEVICE_MEMORY_H
#define SIM_UVERBS_MLX5_DEVICE_MEMORY_H

#include "uverbs/core/call.h"

int mlx5_alloc_dm(struct call *call);
int mlx5_register_dm_mr(struct call *call);

#endif /* SIM_UVERBS_MLX5_DEVICE_MEMORY_H */
