/* SPDX-License-Identifier: BSD-3-Clause */

/* What mlx5_ib says about a ConnectX-5, and its UARs. */
#ifndef SIM_UVERBS_MLX5_DEVICE_H
#define SIM_UVERBS_MLX5_DEVICE_H

#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "uverbs/core/call.h"

int mlx5_get_context(struct call *call);
int mlx5_query_context(struct call *call);
struct ib_uverbs_query_device_resp mlx5_describe_device(const struct card *card);
int mlx5_query_device_ex(struct call *call);
int mlx5_query_vport(struct call *call);
int mlx5_alloc_uar(struct call *call);

#endif /* SIM_UVERBS_MLX5_DEVICE_H */
