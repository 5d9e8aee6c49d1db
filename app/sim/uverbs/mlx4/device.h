/* SPDX-License-Identifier: BSD-3-Clause */

/* What mlx4_ib says about a ConnectX-3. */
#ifndef SIM_UVERBS_MLX4_DEVICE_H
#define SIM_UVERBS_MLX4_DEVICE_H

#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "uverbs/core/call.h"

int mlx4_get_context(struct call *call);
struct ib_uverbs_query_device_resp mlx4_describe_device(const struct card *card);
/* As in the kernel, checksums show in the device's flags but not in raw_packet_caps. */
int mlx4_query_device_ex(struct call *call);

#endif /* SIM_UVERBS_MLX4_DEVICE_H */
