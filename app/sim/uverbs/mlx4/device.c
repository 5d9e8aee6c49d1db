/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <infiniband/mlx4dv.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx4-abi.h>

#include "card/core/device.h"
#include "card/core/shared.h"
#include "card/core/util.h"
#include "card/cx3/limits.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/device.h"
#include "uverbs/core/file.h"
#include "uverbs/mlx4/device.h"
#include "uverbs/mlx4/qp.h"

int
mlx4_get_context(struct call *call)
{
	const bool large = card_has(call->card, SIM_FEATURE_LARGE_CQE);
	const struct mlx4_ib_alloc_ucontext_resp response = {
		.dev_caps = large ? MLX4_USER_DEV_CAP_LARGE_CQE : 0,
		.qp_tab_size = CX3_QP_NUMBERS,
		.bf_reg_size = CX3_BLUEFLAME_BYTES,
		.bf_regs_per_page = PAGE_BYTES / CX3_BLUEFLAME_BYTES,
		.cqe_size = large ? CX3_CQE_BYTES : sizeof(struct mlx4_cqe),
	};
	struct uverbs_file *file = call->file;

	if (file->ready)
		return -EINVAL;
	if (call_size(call, UVERBS_ATTR_UHW_OUT) < sizeof(response))
		return -EFAULT;
	/* The context's one UAR and its BlueFlame page are at the start of the device file. */
	if (mmap(file->uar_pages, CX3_BLUEFLAME_AT + PAGE_BYTES, PROT_READ | PROT_WRITE,
		 MAP_SHARED | MAP_FIXED, file->descriptors.fds[0], 0) == MAP_FAILED)
		return -ENOMEM;
	file->context.uar_page = file->uar_pages;
	finish_get_context(call, &response, sizeof(response));
	return 0;
}

struct ib_uverbs_query_device_resp
mlx4_describe_device(const struct card *card)
{
	struct ib_uverbs_query_device_resp device = describe_any_device(card);

	device.fw_ver = CX3_FIRMWARE;
	device.vendor_part_id = sim.shared->pci_device;
	device.max_qp = CX3_QP_NUMBERS;
	device.max_qp_wr = CX3_MAX_WORK_REQUESTS;
	device.max_sge = CX3_MAX_SEGMENTS;
	device.max_cqe = CX3_MAX_CQES;
	return device;
}

int
mlx4_query_device_ex(struct call *call)
{
	struct ib_uverbs_ex_query_device_resp core = {
		.base = mlx4_describe_device(call->card),
		.response_length = MIN(sizeof(core), call_size(call, UVERBS_ATTR_CORE_OUT)),
		.rss_caps.supported_qpts = 1 << IBV_QPT_RAW_PACKET,
		.rss_caps.max_rwq_indirection_tables = CX3_QP_NUMBERS,
		.rss_caps.max_rwq_indirection_table_size = 1 << CX3_LOG_MAX_RQT,
		.max_wq_type_rq = CX3_QP_NUMBERS,
		.raw_packet_caps = IB_UVERBS_RAW_PACKET_CAP_SCATTER_FCS,
	};
	struct mlx4_uverbs_ex_query_device_resp driver = {
		.response_length = MIN(sizeof(driver), call_size(call, UVERBS_ATTR_UHW_OUT)),
		.rss_caps.rx_hash_fields_mask = MLX4_RSS_FIELDS,
		.rss_caps.rx_hash_function = MLX4_IB_RX_HASH_FUNC_TOEPLITZ,
	};

	if (card_has_tso(call->card)) {
		driver.tso_caps.max_tso = CX3_MAX_TSO;
		driver.tso_caps.supported_qpts = 1 << IBV_QPT_RAW_PACKET;
	}
	core.device_cap_flags_ex = core.base.device_cap_flags;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &core, sizeof(core));
	call_reply(call, UVERBS_ATTR_UHW_OUT, &driver, sizeof(driver));
	return 0;
}
