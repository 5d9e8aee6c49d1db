/* SPDX-License-Identifier: BSD-3-Clause */

/* mlx5_ib's commands for CQs, WQs, indirection tables and raw-packet QPs. */
#ifndef SIM_UVERBS_MLX5_QP_H
#define SIM_UVERBS_MLX5_QP_H

#include <stdint.h>

#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "uverbs/core/call.h"
#include "uverbs/core/qp.h"

int mlx5_create_cq(struct call *call);
int mlx5_create_wq(struct call *call);
int mlx5_modify_wq(struct call *call);
struct object *mlx5_create_rqt(struct context *context, struct object *const *wqs, uint32_t size,
			       uint32_t *rqtn);
int mlx5_create_qp(struct call *call);
int mlx5_modify_qp(struct verbs_qp *qp, const struct qp_change *change);
int mlx5_query_qp(struct verbs_qp *qp, struct ib_uverbs_query_qp_resp *response);

#endif /* SIM_UVERBS_MLX5_QP_H */
