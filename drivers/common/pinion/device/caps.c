/* SPDX-License-Identifier: BSD-3-Clause */

/* Asks a card what it can do. Nothing is decided by its PCI id. */

#include <string.h>

#include <infiniband/mlx5dv.h>

#include <rte_ether.h>
#include <rte_string_fns.h>

#include "device/caps.h"
#include "device/log.h"
#include "device/prm.h"

/* An Ethernet header with one VLAN tag. */
#define INLINE_L2 18
/* Enough for the deeper modes, which go as far as the ports inside a tunnel. */
#define INLINE_ALL_HEADERS 178

enum {
	CARD_INLINES_L2,
	CARD_ASKS_VPORT,
	CARD_INLINES_NOTHING
};
enum {
	VPORT_INLINES_NOTHING,
	VPORT_INLINES_L2
};

/* The MTUs are the limits of mlx5_core and mlx4_en. */
/* clang-format off */
static const struct pinion_caps caps_of_provider[] = {
	[PINION_PROVIDER_MLX5] = {.raw_packet_qps = true, .mlx5_wqes = true, .flow_tables = true,
		.vport_filter = true, .tirs = true, .queue_counters = true, .loopback = true,
		.max_mtu = 9978},
	[PINION_PROVIDER_MLX4] = {.raw_packet_qps = true, .mlx4_wqes = true, .default_flows = true,
		.one_qp_hashes_all = true, .consecutive_wq_numbers = true, .qp_needs_rq = true,
		.ports_share_function = true, .needs_steering_option = true,
		.rereg_range_unsafe = true, .contiguous_header = RTE_ETHER_ADDR_LEN,
		.min_frame = PINION_MLX4_MIN_FRAME, .max_mtu = 9900},
	[PINION_PROVIDER_OTHER] = {.loopback = true, .qp_needs_rq = true},
};
/* clang-format on */

/* Each answer has a safe default, so a refusal is only worth a warning. */
static bool
query_firmware(const char *name, struct ibv_context *context, enum pinion_cmd_opcode opcode,
	       uint16_t op_mod, uint32_t out[DEVX_ST_SZ_DW(query_out)])
{
	uint32_t in[DEVX_ST_SZ_DW(mbox_in)] = {0};
	int error;

	DEVX_SET(mbox_in, in, opcode, opcode);
	DEVX_SET(mbox_in, in, op_mod, op_mod);
	error = mlx5dv_devx_general_cmd(context, in, sizeof(in), out, DEVX_ST_SZ_BYTES(query_out));
	if (error != 0)
		PINION_LOG(WARNING, name,
			   "the firmware does not answer query %#x: %s. Pinion uses defaults",
			   opcode, strerror(error));
	return error == 0;
}

static void
read_lro(const void *offloads, struct pinion_caps *caps)
{
	const rte_be32_t *timeouts = (const void *)DEVX_ADDR_OF(
		per_protocol_networking_offload_caps, offloads, lro_timer_supported_periods);

	caps->lro = DEVX_GET(per_protocol_networking_offload_caps, offloads, lro_cap);
	caps->lro_in_tunnels = DEVX_GET(per_protocol_networking_offload_caps, offloads, tunnel_lro);
	caps->lro_size_from_l4 =
		DEVX_GET(per_protocol_networking_offload_caps, offloads, lro_max_msg_sz_mode) == 0;
	for (size_t i = 0; i < RTE_DIM(caps->lro_timeouts); i++)
		caps->lro_timeouts[i] = rte_be_to_cpu_32(timeouts[i]);
}

static void
read_steering(const void *general, struct pinion_caps *caps)
{
	const uint32_t bulk_sizes = DEVX_GET(cmd_hca_cap, general, flow_counter_bulk_alloc);

	caps->parsers = DEVX_GET(cmd_hca_cap, general, flex_parser_protocols);
	if (DEVX_GET(cmd_hca_cap, general, steering_format_version) >=
	    PINION_STEERING_FORMAT_CONNECTX_6DX) {
		caps->parsers |= PINION_PARSER_GENEVE | PINION_PARSER_VXLAN_GPE |
				 PINION_PARSER_ICMP | PINION_PARSER_ICMPV6;
		caps->vlan_actions_both_ways = true;
	}
	/* The largest of 128, 256 and 512. In-tree mlx5 uses the last, and so any firmware knows
	 * it. */
	caps->flow_counter_bulk =
		RTE_MAX(PINION_COUNTER_BULK_UNIT * rte_align32prevpow2(bulk_sizes & 7), 1u);
	caps->max_flow_counters = DEVX_GET(cmd_hca_cap, general, max_flow_counter_31_16) << 16 |
				  DEVX_GET(cmd_hca_cap, general, max_flow_counter_15_0);
}

static void
query_devx(const char *name, struct ibv_context *context, struct pinion_caps *caps)
{
	uint32_t out[DEVX_ST_SZ_DW(query_out)] = {0};
	uint32_t mode;

	if (query_firmware(name, context, PINION_CMD_QUERY_HCA_CAP, PINION_HCA_CAP_GENERAL, out)) {
		caps->relaxed_read = DEVX_GET(query_out, out, hca_cap.relaxed_ordering_read);
		caps->relaxed_write = DEVX_GET(query_out, out, hca_cap.relaxed_ordering_write);
		caps->mini_cqe_flow_tag = DEVX_GET(query_out, out, hca_cap.mini_cqe_resp_flow_tag);
		caps->mini_cqe_header_types =
			DEVX_GET(query_out, out, hca_cap.mini_cqe_resp_l3_l4_tag);
		caps->crc_excludes_decap =
			DEVX_GET(query_out, out, hca_cap.scatter_fcs_w_decap_disable);
		read_steering(DEVX_ADDR_OF(query_out, out, hca_cap), caps);
		if (!DEVX_GET(query_out, out, hca_cap.eth_net_offloads))
			return;
	}

	/* This is also what mlx5_core assumes if the vport does not tell. */
	caps->min_inline = INLINE_L2;
	if (!query_firmware(name, context, PINION_CMD_QUERY_HCA_CAP, PINION_HCA_CAP_ETHERNET, out))
		return;
	read_lro(DEVX_ADDR_OF(query_out, out, ethernet_cap), caps);
	mode = DEVX_GET(query_out, out, ethernet_cap.wqe_inline_mode);
	if (mode == CARD_INLINES_NOTHING)
		caps->min_inline = 0;
	if (mode != CARD_ASKS_VPORT ||
	    !query_firmware(name, context, PINION_CMD_QUERY_NIC_VPORT_CONTEXT, 0, out))
		return;
	mode = DEVX_GET(query_out, out, vport_context.min_wqe_inline_mode);
	if (mode != VPORT_INLINES_L2)
		caps->min_inline = mode == VPORT_INLINES_NOTHING ? 0 : INLINE_ALL_HEADERS;
}

/* In switchdev mode each vport is a port of verbs. The others belong to representors. */
static int
find_uplink(const char *name, struct ibv_context *context, struct pinion_caps *caps)
{
	for (unsigned int port = 1; port <= caps->ports; port++) {
		struct mlx5dv_port info = {0};

		if (mlx5dv_query_port(context, port, &info) != 0 ||
		    !(info.flags & MLX5DV_QUERY_PORT_VPORT) || info.vport != PINION_UPLINK_VPORT)
			continue;
		caps->switchdev = true;
		caps->first_port = port;
		if (info.flags & MLX5DV_QUERY_PORT_VPORT_REG_C0)
			caps->uplink_mark = info.reg_c0;
		return 0;
	}
	PINION_LOG(ERR, name,
		   "the card is in switchdev mode, and none of its first %u verbs ports is the "
		   "uplink. Use Linux 5.14 or later, and at most 250 VFs and subfunctions in all",
		   caps->ports);
	return -ENOTSUP;
}

static int
query_mlx5(const char *name, struct ibv_context *context, struct pinion_caps *caps)
{
	const uint64_t empw = MLX5DV_CONTEXT_FLAGS_MPW_ALLOWED | MLX5DV_CONTEXT_FLAGS_ENHANCED_MPW;
	struct mlx5dv_context direct = {
		.comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION | MLX5DV_CONTEXT_MASK_STRIDING_RQ |
			     MLX5DV_CONTEXT_MASK_SWP | MLX5DV_CONTEXT_MASK_TUNNEL_OFFLOADS};
	int ret = -mlx5dv_query_device(context, &direct);

	/* Dual-port RoCE mode has several ports too, but no WQs. */
	if (ret == 0 && caps->ports > 1 && caps->wqs)
		ret = find_uplink(name, context, caps);
	if (ret < 0)
		return ret;
	caps->ports = 1;
	caps->empw = (direct.flags & empw) == empw;
	caps->cqe_compression = direct.cqe_comp_caps.supported_format & MLX5DV_CQE_RES_FORMAT_HASH;
	caps->strides = direct.striding_rq_caps;
	caps->vxlan = direct.tunnel_offloads_caps & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_VXLAN;
	caps->gre = direct.tunnel_offloads_caps & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GRE;
	caps->geneve = direct.tunnel_offloads_caps & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GENEVE;
	caps->swp_checksums = direct.sw_parsing_caps.sw_parsing_offloads & MLX5DV_SW_PARSING_CSUM;
	caps->swp_tso = direct.sw_parsing_caps.sw_parsing_offloads & MLX5DV_SW_PARSING_LSO;
	/*
	 * Only DevX can tell the inline mode. Cards from before eMPW may need the L2 header inline,
	 * and all accept it.
	 */
	caps->min_inline = caps->empw ? 0 : INLINE_L2;
	if (caps->devx)
		query_devx(name, context, caps);
	return 0;
}

static int
query_verbs(struct ibv_context *context, struct pinion_caps *caps)
{
	struct ibv_device_attr_ex attr;
	int ret = -ibv_query_device_ex(context, NULL, &attr);

	if (ret < 0)
		return ret;
	caps->first_port = 1;
	caps->ports = attr.orig_attr.phys_port_cnt;
	caps->max_ring_size = RTE_MIN(attr.orig_attr.max_qp_wr, attr.orig_attr.max_cqe);
	caps->wqs = attr.max_wq_type_rq != 0;
	caps->max_segments = attr.orig_attr.max_sge;
	caps->max_rss_table = RTE_MAX(attr.rss_caps.max_rwq_indirection_table_size, 1u);
	caps->needs_steering_option &=
		!(attr.device_cap_flags_ex & IBV_DEVICE_MANAGED_FLOW_STEERING);
	caps->checksums = attr.device_cap_flags_ex & IBV_DEVICE_RAW_IP_CSUM;
	caps->end_padding = attr.device_cap_flags_ex & IBV_DEVICE_PCI_WRITE_END_PADDING;
	caps->vlan_strip = attr.raw_packet_caps & IBV_RAW_PACKET_CAP_CVLAN_STRIPPING;
	caps->keep_crc = attr.raw_packet_caps & IBV_RAW_PACKET_CAP_SCATTER_FCS;
	caps->timestamps = attr.completion_timestamp_mask != 0 && attr.hca_core_clock != 0;
	if (ibv_is_qpt_supported(attr.tso_caps.supported_qpts, IBV_QPT_RAW_PACKET))
		caps->max_tso = attr.tso_caps.max_tso;
	caps->part = attr.orig_attr.vendor_part_id;
	rte_strscpy(caps->firmware, attr.orig_attr.fw_ver, sizeof(caps->firmware));
	return 0;
}

int
pinion_caps_query(const char *name, struct ibv_context *context, enum pinion_provider provider,
		  bool devx, struct pinion_caps *caps)
{
	int ret;

	*caps = caps_of_provider[provider];
	caps->devx = devx;
	ret = query_verbs(context, caps);
	return ret == 0 && provider == PINION_PROVIDER_MLX5 ? query_mlx5(name, context, caps) : ret;
}
