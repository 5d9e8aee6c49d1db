/* SPDX-License-Identifier: BSD-3-Clause */

#include <linux/ethtool.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "card/core/device.h"
#include "card/cx3/limits.h"
#include "card/cx3/model.h"
#include "sim_control.h"
#include "uverbs/core/driver.h"
#include "uverbs/mlx4/device.h"
#include "uverbs/mlx4/driver.h"
#include "uverbs/mlx4/flow.h"
#include "uverbs/mlx4/mr.h"
#include "uverbs/mlx4/qp.h"

const struct uverbs_driver mlx4_driver = {
	.model = &cx3_model,
	.id = RDMA_DRIVER_MLX4,
	.wq_kind = KIND_WQ,
	.log_max_rqt = CX3_LOG_MAX_RQT,
	.dbrec_alignment = sizeof(__be32), /* an RQ's doorbell record is one word */
	.flow_features = SIM_FEATURE_FLOW_STEERING,
	.optical_link_mode = ETHTOOL_LINK_MODE_1000baseX_Full_BIT,
	.get_context = mlx4_get_context,
	.query_device_ex = mlx4_query_device_ex,
	.create_cq = mlx4_create_cq,
	.create_wq = mlx4_create_wq,
	.modify_wq = mlx4_modify_wq,
	.create_qp = mlx4_create_qp,
	.describe_device = mlx4_describe_device,
	.pin_mr = mlx4_pin_mr,
	.create_mkey = mlx4_create_mkey,
	.reregister_mr = mlx4_reregister_mr,
	.create_rqt = mlx4_create_rqt,
	.modify_qp = mlx4_modify_qp,
	.query_qp = mlx4_query_qp,
	.make_flow_rules = mlx4_make_flow_rules,
	.command_failed = mlx4_abandon_reregistration,
};
