/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <sys/param.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/shared.h"
#include "card/core/util.h"
#include "card/cx5/cq.h"
#include "card/cx5/limits.h"
#include "card/cx5/receive.h"
#include "card/ring.h"
#include "card/transmit.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/device.h"
#include "uverbs/core/file.h"
#include "uverbs/mlx5/device.h"
#include "uverbs/mlx5/qp_watch.h"

enum {
	MAX_SEGMENTS = 30
};

static struct mlx5_ib_alloc_ucontext_resp
describe_context(const struct call *call, uint16_t attribute)
{
	struct mlx5_ib_alloc_ucontext_resp response = {
		.qp_tab_size = MAX_OBJECTS,
		.bf_reg_size = 512,
		.cache_line_size = card_has(call->card, SIM_FEATURE_SHORT_CACHE_LINE) ? 64 : 128,
		.max_sq_desc_sz = MAX_SEND_WQE_BYTES,
		.max_rq_desc_sz = MAX_RECEIVE_WQE_BYTES,
		.max_send_wqebb = 1 << LOG_MAX_QUEUE,
		.max_recv_wr = 1 << LOG_MAX_QUEUE,
		.num_ports = 1,
		.response_length = MIN(sizeof(response), call_size(call, attribute)),
		.cqe_version = 1,
		.cmds_supp_uhw =
			MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.eth_min_inline = card_has(call->card, SIM_FEATURE_HEADER_BY_POINTER) ?
					  MLX5_USER_INLINE_MODE_NONE :
					  MLX5_USER_INLINE_MODE_L2,
		.log_uar_size = PAGE_SHIFT,
		.num_uars_per_page = 1,
	};

	if (card_has(call->card, SIM_FEATURE_CLOCK))
		response.comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET;
	return response;
}

int
mlx5_query_context(struct call *call)
{
	const struct mlx5_ib_alloc_ucontext_resp response =
		describe_context(call, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX);

	finish_query_context(call);
	call_reply(call, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, &response, sizeof(response));
	return 0;
}

int
mlx5_get_context(struct call *call)
{
	const struct mlx5_ib_alloc_ucontext_resp response =
		describe_context(call, UVERBS_ATTR_UHW_OUT);
	struct mlx5_ib_alloc_ucontext_req_v2 request;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request),
		    sizeof(struct mlx5_ib_alloc_ucontext_req));
	if (call->error != 0)
		return call->error;
	if (call->file->ready)
		return -EINVAL;
	/* Libraries from before 2020, which want fixed UARs, are not served. */
	if ((request.flags & ~MLX5_IB_ALLOC_UCTX_DEVX) || request.comp_mask != 0 ||
	    !(request.lib_caps & MLX5_LIB_CAP_DYN_UAR))
		return -EOPNOTSUPP;
	if (request.flags != 0 && !card_has(call->card, SIM_FEATURE_DEVX))
		return -EINVAL;
	call->file->devx = request.flags != 0;
	finish_get_context(call, &response, sizeof(response));
	return 0;
}

struct ib_uverbs_query_device_resp
mlx5_describe_device(const struct card *card)
{
	struct ib_uverbs_query_device_resp device = describe_any_device(card);

	device.fw_ver = CX5_FIRMWARE;
	device.vendor_part_id = sim.shared->pci_device;
	/* A test may make a virtual function of the card after the launcher has described it. */
	if (device.vendor_part_id == PCI_DEVICE && !card_has(card, SIM_FEATURE_PROMISCUOUS))
		device.vendor_part_id = PCI_DEVICE_VF;
	device.max_qp = MAX_OBJECTS;
	device.max_qp_wr = 1 << LOG_MAX_QUEUE;
	device.max_sge = MAX_SEGMENTS;
	device.max_cqe = (1 << LOG_MAX_CQ) - 1;
	return device;
}

int
mlx5_query_device_ex(struct call *call)
{
	struct ib_uverbs_ex_query_device_resp core = {
		.base = mlx5_describe_device(call->card),
		.response_length = MIN(sizeof(core), call_size(call, UVERBS_ATTR_CORE_OUT)),
		.rss_caps.supported_qpts = 1 << IBV_QPT_RAW_PACKET,
		.rss_caps.max_rwq_indirection_tables = MAX_OBJECTS,
		.rss_caps.max_rwq_indirection_table_size = 1 << LOG_MAX_RQT,
		.max_wq_type_rq = MAX_OBJECTS,
		.timestamp_mask = INT64_MAX,
		.hca_core_clock = CLOCK_KHZ,
	};
	struct mlx5_ib_query_device_resp driver = {
		.response_length = MIN(sizeof(driver), call_size(call, UVERBS_ATTR_UHW_OUT)),
		.rss_caps.rx_hash_fields_mask =
			(2 * MLX5_RX_HASH_DST_PORT_UDP - 1) | MLX5_RX_HASH_INNER,
		.rss_caps.rx_hash_function = MLX5_RX_HASH_FUNC_TOEPLITZ,
	};

	core.device_cap_flags_ex = core.base.device_cap_flags;
	if (!card_has(call->card, SIM_FEATURE_WQS)) {
		core.rss_caps = (struct ib_uverbs_rss_caps){0};
		core.max_wq_type_rq = 0;
	}
	if (card_has(call->card, SIM_FEATURE_CHECKSUM))
		core.raw_packet_caps |= IB_UVERBS_RAW_PACKET_CAP_IP_CSUM;
	if (card_has(call->card, SIM_FEATURE_VLAN_STRIP))
		core.raw_packet_caps |= IB_UVERBS_RAW_PACKET_CAP_CVLAN_STRIPPING;
	if (card_has(call->card, SIM_FEATURE_KEEP_FCS)) {
		core.raw_packet_caps |= IB_UVERBS_RAW_PACKET_CAP_SCATTER_FCS;
		core.device_cap_flags_ex |= IB_UVERBS_DEVICE_RAW_SCATTER_FCS;
	}
	if (card_has_tso(call->card)) {
		driver.tso_caps.max_tso = 1 << LOG_MAX_TSO;
		driver.tso_caps.supported_qpts = 1 << IBV_QPT_RAW_PACKET;
	}
	if (card_compresses_cqes(call->card, true))
		driver.flags |= MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_COMP;
	if (card_has(call->card, SIM_FEATURE_CQE_COMPRESSION)) {
		driver.cqe_comp_caps.max_num = MAX_MINI_CQES;
		driver.cqe_comp_caps.supported_format =
			MLX5_IB_CQE_RES_FORMAT_HASH | MLX5_IB_CQE_RES_FORMAT_CSUM;
		if (cx5_offers_format(call->card, MINI_CHECKSUM_STRIDE))
			driver.cqe_comp_caps.supported_format |= MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX;
	}
	if (card_has(call->card, SIM_FEATURE_END_PADDING))
		core.device_cap_flags_ex |= IB_UVERBS_DEVICE_PCI_WRITE_END_PADDING;
	if (card_has(call->card, SIM_FEATURE_STRIDING_RQ))
		driver.striding_rq_caps = (struct mlx5_ib_striding_rq_caps){
			.min_single_stride_log_num_of_bytes = LOG_MIN_STRIDE_BYTES,
			.max_single_stride_log_num_of_bytes = LOG_MAX_STRIDE_BYTES,
			.min_single_wqe_log_num_of_strides = cx5_log_min_strides(call->card),
			.max_single_wqe_log_num_of_strides = LOG_MAX_STRIDES,
			.supported_qpts = 1 << IBV_QPT_RAW_PACKET,
		};
	if (card_has(call->card, SIM_FEATURE_TUNNELS))
		driver.tunnel_offloads_caps =
			MLX5_IB_TUNNELED_OFFLOADS_VXLAN | MLX5_IB_TUNNELED_OFFLOADS_GRE;
	if (card_has(call->card, SIM_FEATURE_TUNNELS | SIM_FEATURE_GENEVE))
		driver.tunnel_offloads_caps |= MLX5_IB_TUNNELED_OFFLOADS_GENEVE;
	if (card_has(call->card, SIM_FEATURE_TUNNELS | SIM_FEATURE_MPLS))
		driver.tunnel_offloads_caps |=
			MLX5_IB_TUNNELED_OFFLOADS_MPLS_GRE | MLX5_IB_TUNNELED_OFFLOADS_MPLS_UDP;
	if (card_has(call->card, SIM_FEATURE_SOFTWARE_PARSER))
		driver.sw_parsing_caps = (struct mlx5_ib_sw_parsing_caps){
			MLX5_IB_SW_PARSING |
				(card_has(call->card, SIM_FEATURE_CHECKSUM) ?
					 MLX5_IB_SW_PARSING_CSUM :
					 0) |
				(card_has_tso(call->card) ? MLX5_IB_SW_PARSING_LSO : 0),
			1 << IBV_QPT_RAW_PACKET};
	/* The older form of multi-packet send is not modelled, so it is not offered alone. */
	if (card_has(call->card, SIM_FEATURE_EMPW))
		driver.mlx5_ib_support_multi_pkt_send_wqes =
			MLX5_IB_ALLOW_MPW | MLX5_IB_SUPPORT_EMPW;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &core, sizeof(core));
	call_reply(call, UVERBS_ATTR_UHW_OUT, &driver, sizeof(driver));
	return 0;
}

/* Outside switchdev mode there is nothing to tell. */
int
mlx5_query_vport(struct call *call)
{
	const struct mlx5_ib_uapi_query_port nothing = {0};
	uint32_t port;

	call_struct(call, MLX5_IB_ATTR_QUERY_PORT_PORT_NUM, &port, sizeof(port), sizeof(port));
	if (call->error != 0 || port != 1)
		return -EINVAL;
	call_reply(call, MLX5_IB_ATTR_QUERY_PORT, &nothing, sizeof(nothing));
	return 0;
}

static void
release_uar(struct object *object)
{
	struct uverbs_file *file = file_of(object->context);

	qp_watch_remove((struct uar *)object);
	file->uar_in_use[(((struct uar *)object)->page - file->uar_pages) / PAGE_BYTES] = false;
}

int
mlx5_alloc_uar(struct call *call)
{
	uint64_t type = call_number(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE);
	struct uverbs_file *file = call->file;
	unsigned int index = 0;
	struct uar *uar;
	uint64_t offset;

	if (call->error != 0)
		return call->error;
	if (type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF && type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC)
		return -EOPNOTSUPP;
	if (call->card->numbers[KIND_UAR].used == UARS_PER_CARD)
		return -ENOMEM;
	while (file->uar_in_use[index])
		index++;
	file->uar_in_use[index] = true;
	uar = object_create(call->context, KIND_UAR, sizeof(*uar), release_uar);
	uar->uncached = type == MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC;
	uar->page = file->uar_pages + index * PAGE_BYTES;
	offset = UAR_OFFSET + index * PAGE_BYTES;
	call_reply(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, sizeof(offset));
	call_reply_u32(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, PAGE_BYTES);
	call_reply_u32(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, uar->object.number);
	call_reply_object(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, &uar->object);
	return 0;
}
