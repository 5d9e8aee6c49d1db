/* SPDX-License-Identifier: BSD-3-Clause */

#include <linux/ethtool.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "card/core/device.h"
#include "card/cx5/limits.h"
#include "card/cx5/model.h"
#include "card/ring.h"
#include "uverbs/core/driver.h"
#include "uverbs/mlx5/device.h"
#include "uverbs/mlx5/driver.h"
#include "uverbs/mlx5/flow.h"
#include "uverbs/mlx5/mr.h"
#include "uverbs/mlx5/qp.h"

const struct uverbs_driver mlx5_driver = {
	.model = &cx5_model,
	.id = RDMA_DRIVER_MLX5,
	.has_own_methods = true,
	.has_relaxed_ordering = true,
	.wq_kind = KIND_RQ,
	.log_max_rqt = LOG_MAX_RQT,
	.dbrec_alignment = DBREC_BYTES,
	.optical_link_mode = ETHTOOL_LINK_MODE_25000baseSR_Full_BIT,
	.get_context = mlx5_get_context,
	.query_device_ex = mlx5_query_device_ex,
	.create_cq = mlx5_create_cq,
	.create_wq = mlx5_create_wq,
	.modify_wq = mlx5_modify_wq,
	.create_qp = mlx5_create_qp,
	.describe_device = mlx5_describe_device,
	.pin_mr = mlx5_pin_mr,
	.create_mkey = mlx5_create_mkey,
	.reregister_mr = mlx5_reregister_mr,
	.create_rqt = mlx5_create_rqt,
	.modify_qp = mlx5_modify_qp,
	.query_qp = mlx5_query_qp,
	.make_flow_rules = mlx5_make_flow_rules,
};
