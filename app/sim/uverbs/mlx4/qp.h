/* SPDX-License-Identifier: BSD-3-Clause */

/* mlx4_ib's commands for CQs, WQs, indirection tables and raw-packet QPs. */
#ifndef SIM_UVERBS_MLX4_QP_H
#define SIM_UVERBS_MLX4_QP_H

#include <stdint.h>

#include <rdma/ib_user_verbs.h>

#include <rdma/mlx4-abi.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "uverbs/core/call.h"
#include "uverbs/core/qp.h"

/* These are the parts of the RSS mask that the kernel takes. */
enum {
	MLX4_RSS_IPV4 = MLX4_IB_RX_HASH_SRC_IPV4 | MLX4_IB_RX_HASH_DST_IPV4,
	MLX4_RSS_IPV6 = MLX4_IB_RX_HASH_SRC_IPV6 | MLX4_IB_RX_HASH_DST_IPV6,
	MLX4_RSS_TCP = MLX4_IB_RX_HASH_SRC_PORT_TCP | MLX4_IB_RX_HASH_DST_PORT_TCP,
	MLX4_RSS_UDP = MLX4_IB_RX_HASH_SRC_PORT_UDP | MLX4_IB_RX_HASH_DST_PORT_UDP,
	MLX4_RSS_FIELDS = MLX4_RSS_IPV4 | MLX4_RSS_IPV6 | MLX4_RSS_TCP | MLX4_RSS_UDP,
};

int mlx4_create_cq(struct call *call);
int mlx4_create_wq(struct call *call);
int mlx4_modify_wq(struct call *call);
/* The card has no table: it adds the hash's low bits to the first WQ's number. */
struct object *mlx4_create_rqt(struct context *context, struct object *const *wqs, uint32_t size,
			       uint32_t *rqtn);
int mlx4_create_qp(struct call *call);
int mlx4_modify_qp(struct verbs_qp *base, const struct qp_change *change);
int mlx4_query_qp(struct verbs_qp *base, struct ib_uverbs_query_qp_resp *response);

#endif /* SIM_UVERBS_MLX4_QP_H */
