/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * DevX: the kernel's checks on a firmware command. They end in an errno, while the firmware's own
 * end in EREMOTEIO and a status in the reply.
 */
#ifndef SIM_UVERBS_MLX5_DEVX_H
#define SIM_UVERBS_MLX5_DEVX_H

#include "uverbs/core/call.h"

int devx_general(struct call *call);
int devx_create(struct call *call);
int devx_modify(struct call *call);
int devx_query(struct call *call);
int devx_query_async(struct call *call);
int devx_query_eqn(struct call *call);
/* No asynchronous command is served, so the descriptor never becomes readable. */
int devx_alloc_async_fd(struct call *call);
int devx_alloc_event_channel(struct call *call);
int devx_subscribe(struct call *call);

#endif /* SIM_UVERBS_MLX5_DEVX_H */
