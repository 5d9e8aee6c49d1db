/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The layouts of the few firmware commands that Pinion sends, for rdma-core's DEVX_SET, DEVX_GET
 * and DEVX_ST_SZ_*. In these structs one byte stands for one bit of a big-endian mailbox, so they
 * only supply offsets and widths, and are never instantiated. Fields that we do not use are
 * padding, named by their bit offset.
 *
 * Names and positions are those of Linux's include/linux/mlx5/mlx5_ifc.h. The umem ids and the
 * further mini-CQE formats are placed as in DPDK's drivers/common/mlx5/mlx5_prm.h.
 */
#ifndef PINION_PRM_H
#define PINION_PRM_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>

enum pinion_cmd_opcode {
	PINION_CMD_QUERY_HCA_CAP = 0x100,
	PINION_CMD_CREATE_MKEY = 0x200,
	PINION_CMD_CREATE_CQ = 0x400,
	PINION_CMD_QUERY_NIC_VPORT_CONTEXT = 0x754,
	PINION_CMD_ALLOC_Q_COUNTER = 0x771,
	PINION_CMD_QUERY_Q_COUNTER = 0x773,
	PINION_CMD_ALLOC_PD = 0x800,
	PINION_CMD_ADD_VXLAN_UDP_DPORT = 0x827,
	PINION_CMD_CREATE_TIR = 0x900,
	PINION_CMD_CREATE_RQ = 0x908,
	PINION_CMD_MODIFY_RQ = 0x909,
	PINION_CMD_QUERY_RQ = 0x90b,
	PINION_CMD_QUERY_TIS = 0x915,
	PINION_CMD_MODIFY_RQT = 0x917,
	PINION_CMD_ALLOC_FLOW_COUNTER = 0x939,
	PINION_CMD_QUERY_FLOW_COUNTER = 0x93b,
};

#define PINION_STATUS_EXCEED_LIM 0x8

/* The op_mod of QUERY_HCA_CAP: the type of capability, doubled, plus 1 for its current values. */
#define PINION_HCA_CAP_GENERAL 0x1
#define PINION_HCA_CAP_ETHERNET 0x3

/* The mkey translates through an MTT, which is a list of pages. */
#define PINION_MKC_ACCESS_MODE_MTT 1
#define PINION_MKC_ANY_QPN 0xffffff

#define PINION_RQC_STATE_RESET 0
#define PINION_RQC_STATE_READY 1
#define PINION_RQC_STATE_ERROR 3
#define PINION_WQ_TYPE_CYCLIC 1
#define PINION_MODIFY_RQ_VSD (1 << 1)
#define PINION_MODIFY_RQ_COUNTER_SET_ID (1 << 3)
#define PINION_MODIFY_RQT_RQN_LIST 1

#define PINION_TIRC_INDIRECT 1
#define PINION_TIRC_TOEPLITZ 2
#define PINION_TIRC_LOOP_ALL 3 /* unicast and multicast */
/* Bulks have a power of two of so many flow counters. */
#define PINION_COUNTER_BULK_UNIT 128
#define PINION_STEERING_FORMAT_CONNECTX_6DX 1

#define PINION_EVENT_CQ_ERROR 0x04
#define PINION_EVENT_WQ_CATAS_ERROR 0x05

/* The head of every command, and the whole of the allocations and of the capability queries. */
struct mlx5_ifc_mbox_in_bits {
	uint8_t opcode[16];
	uint8_t unused_0x10[32];
	uint8_t op_mod[16];
	uint8_t unused_0x40[64];
};

/* The reply to the allocations, creations and modifications. */
struct mlx5_ifc_create_out_bits {
	uint8_t status[8];
	uint8_t unused_0x8[24];
	uint8_t syndrome[32];
	uint8_t unused_0x40[8];
	uint8_t number[24]; /* the object's number, or the mkey's index */
	uint8_t unused_0x60[32];
};

/* The three layouts that our queries return each end after the last field that we read. */
struct mlx5_ifc_cmd_hca_cap_bits {
	uint8_t unused_0x0[0xbb];
	uint8_t scatter_fcs_w_decap_disable[1];
	uint8_t unused_0xbc[0xe8 - 0xbc];
	uint8_t relaxed_ordering_write[1];
	uint8_t relaxed_ordering_read[1];
	uint8_t unused_0xea[0x21c - 0xea];
	uint8_t eth_net_offloads[1];
	uint8_t unused_0x21d[0x2c0 - 0x21d];
	uint8_t max_flow_counter_31_16[16];
	uint8_t unused_0x2d0[0x310 - 0x2d0];
	uint8_t flow_counter_bulk_alloc[8];
	uint8_t unused_0x318[0x350 - 0x318];
	uint8_t max_flow_counter_15_0[16];
	uint8_t unused_0x360[0x444 - 0x360];
	uint8_t steering_format_version[4];
	uint8_t unused_0x448[0x540 - 0x448];
	uint8_t flex_parser_protocols[32];
	uint8_t unused_0x560[0x5b9 - 0x560];
	uint8_t mini_cqe_resp_l3_l4_tag[1];
	uint8_t mini_cqe_resp_flow_tag[1];
};

struct mlx5_ifc_per_protocol_networking_offload_caps_bits {
	uint8_t unused_0x0[2];
	uint8_t lro_cap[1];
	uint8_t unused_0x3[2];
	uint8_t lro_max_msg_sz_mode[2];
	uint8_t unused_0x7[0x12 - 0x7];
	uint8_t wqe_inline_mode[2];
	uint8_t unused_0x14[0x1c - 0x14];
	uint8_t tunnel_lro[2]; /* for GRE and for VXLAN */
	uint8_t unused_0x1e[0x180 - 0x1e];
	uint8_t lro_timer_supported_periods[4 * 32];
};

struct mlx5_ifc_nic_vport_context_bits {
	uint8_t unused_0x0[5];
	uint8_t min_wqe_inline_mode[3];
};

/* The reply to QUERY_HCA_CAP and to QUERY_NIC_VPORT_CONTEXT. */
struct mlx5_ifc_query_out_bits {
	uint8_t unused_0x0[0x80];
	union {
		struct mlx5_ifc_cmd_hca_cap_bits hca_cap;
		struct mlx5_ifc_per_protocol_networking_offload_caps_bits ethernet_cap;
		struct mlx5_ifc_nic_vport_context_bits vport_context;
		uint8_t largest[0x8000];
	};
};

/* The mkey context. */
struct mlx5_ifc_mkc_bits {
	uint8_t unused_0x0[13];
	uint8_t relaxed_ordering_write[1];
	uint8_t unused_0xe[4];
	uint8_t rw[1]; /* remote write */
	uint8_t rr[1]; /* remote read */
	uint8_t lw[1]; /* local write */
	uint8_t lr[1]; /* local read */
	uint8_t access_mode_1_0[2];
	uint8_t unused_0x18[8];
	uint8_t qpn[24];
	uint8_t mkey_7_0[8]; /* the low byte of the lkey, which the driver chooses */
	uint8_t unused_0x40[40];
	uint8_t pd[24];
	uint8_t start_addr[64];
	uint8_t len[64];
	uint8_t unused_0x100[0x1a0 - 0x100];
	uint8_t translations_octword_size[32];
	uint8_t unused_0x1c0[25];
	uint8_t relaxed_ordering_read[1];
	uint8_t unused_0x1da[1];
	uint8_t log_page_size[5];
	uint8_t unused_0x1e0[32];
};

struct mlx5_ifc_create_mkey_in_bits {
	struct mlx5_ifc_mbox_in_bits head;
	struct mlx5_ifc_mkc_bits mkc;
	uint8_t unused_0x280[0x80];
	uint8_t translations_octword_actual_size[32];
	uint8_t mkey_umem_id[32];
	uint8_t unused_0x340[0x880 - 0x340];
};

struct mlx5_ifc_query_q_counter_in_bits {
	struct mlx5_ifc_mbox_in_bits head;
	uint8_t unused_0x80[0x78];
	uint8_t counter_set_id[8];
};

struct mlx5_ifc_query_q_counter_out_bits {
	uint8_t unused_0x0[0x180];
	uint8_t out_of_buffer[32];
	uint8_t unused_0x1a0[0x800 - 0x1a0];
};

struct mlx5_ifc_add_vxlan_udp_dport_in_bits {
	uint8_t opcode[16];
	uint8_t unused_0x10[0x70 - 0x10];
	uint8_t vxlan_udp_port[16];
};

/* The CQ context. Its CQEs have 64 bytes unless it says otherwise. */
struct mlx5_ifc_cqc_bits {
	uint8_t unused_0x0[6];
	uint8_t dbr_umem_valid[1];
	uint8_t unused_0x7[0x11 - 0x7];
	uint8_t cqe_comp_en[1];
	uint8_t mini_cqe_res_format[2];
	uint8_t unused_0x14[0x20 - 0x14];
	uint8_t dbr_umem_id[32];
	uint8_t unused_0x40[0x5c - 0x40];
	uint8_t mini_cqe_res_format_ext[2]; /* the format's upper bits */
	uint8_t unused_0x5e[5];
	uint8_t log_cq_size[5];
	uint8_t uar_page[24];
	uint8_t unused_0x80[0xb8 - 0x80];
	uint8_t c_eqn[8];
	uint8_t unused_0xc0[3];
	uint8_t log_page_size[5];
	uint8_t unused_0xc8[0x1c0 - 0xc8];
	uint8_t dbr_addr[64]; /* an offset into the umem */
};

struct mlx5_ifc_create_cq_in_bits {
	struct mlx5_ifc_mbox_in_bits head;
	struct mlx5_ifc_cqc_bits cqc;
	uint8_t unused_0x280[64];
	uint8_t cq_umem_id[32];
	uint8_t cq_umem_valid[1];
	uint8_t unused_0x2e1[0x880 - 0x2e1];
};

/* The WQ context, which describes a ring. */
struct mlx5_ifc_wq_bits {
	uint8_t wq_type[4];
	uint8_t unused_0x4[1];
	uint8_t end_padding_mode[2];
	uint8_t unused_0x7[0x48 - 0x7];
	uint8_t pd[24];
	uint8_t unused_0x60[32];
	uint8_t dbr_addr[64];
	uint8_t unused_0xc0[0x10c - 0xc0];
	uint8_t log_wq_stride[4];
	uint8_t unused_0x110[3];
	uint8_t log_wq_pg_sz[5];
	uint8_t unused_0x118[3];
	uint8_t log_wq_sz[5];
	uint8_t dbr_umem_valid[1];
	uint8_t wq_umem_valid[1];
	uint8_t unused_0x122[0x140 - 0x122];
	uint8_t dbr_umem_id[32];
	uint8_t wq_umem_id[32];
	uint8_t unused_0x180[0x600 - 0x180];
};

/* The RQ context. */
struct mlx5_ifc_rqc_bits {
	uint8_t unused_0x0[2];
	uint8_t scatter_fcs[1];
	uint8_t vsd[1]; /* VLAN stripping is disabled */
	uint8_t unused_0x4[4];
	uint8_t state[4];
	uint8_t unused_0xc[1];
	uint8_t flush_in_error_en[1];
	uint8_t unused_0xe[0x48 - 0xe];
	uint8_t cqn[24];
	uint8_t counter_set_id[8];
	uint8_t unused_0x68[0x180 - 0x68];
	struct mlx5_ifc_wq_bits wq;
};

struct mlx5_ifc_create_rq_in_bits {
	struct mlx5_ifc_mbox_in_bits head;
	uint8_t unused_0x80[0x80];
	struct mlx5_ifc_rqc_bits ctx;
};

struct mlx5_ifc_query_rq_in_bits {
	uint8_t opcode[16];
	uint8_t unused_0x10[0x48 - 0x10];
	uint8_t rqn[24];
	uint8_t unused_0x60[32];
};

struct mlx5_ifc_query_rq_out_bits {
	uint8_t unused_0x0[0x100];
	struct mlx5_ifc_rqc_bits ctx;
};

struct mlx5_ifc_modify_rq_in_bits {
	uint8_t opcode[16];
	uint8_t unused_0x10[0x30];
	uint8_t rq_state[4]; /* the present one */
	uint8_t unused_0x44[4];
	uint8_t rqn[24];
	uint8_t unused_0x60[32];
	uint8_t modify_bitmask[64];
	uint8_t unused_0xc0[64];
	struct mlx5_ifc_rqc_bits ctx;
};

/* A 32-bit RQ number follows for each entry. */
struct mlx5_ifc_modify_rqt_in_bits {
	uint8_t opcode[16];
	uint8_t unused_0x10[0x48 - 0x10];
	uint8_t rqtn[24];
	uint8_t unused_0x60[32];
	uint8_t modify_bitmask[64];
	uint8_t unused_0xc0[0x1b0 - 0xc0];
	uint8_t rqt_max_size[16];
	uint8_t unused_0x1c0[16];
	uint8_t rqt_actual_size[16];
	uint8_t unused_0x1e0[0x880 - 0x1e0];
};

struct mlx5_ifc_query_tis_in_bits {
	uint8_t opcode[16];
	uint8_t unused_0x10[0x48 - 0x10];
	uint8_t tisn[24];
	uint8_t unused_0x60[32];
};

struct mlx5_ifc_query_tis_out_bits {
	uint8_t unused_0x0[0x1a8];
	uint8_t transport_domain[24];
	uint8_t unused_0x1c0[0x580 - 0x1c0];
};

struct mlx5_ifc_rx_hash_field_select_bits {
	uint8_t is_ipv6[1];
	uint8_t is_udp[1];
	uint8_t unused_0x2[26];
	uint8_t l4_dport[1];
	uint8_t l4_sport[1];
	uint8_t dst_ip[1];
	uint8_t src_ip[1];
};

/* The TIR context. */
struct mlx5_ifc_tirc_bits {
	uint8_t unused_0x0[32];
	uint8_t disp_type[4];
	uint8_t unused_0x24[0x84 - 0x24];
	uint8_t lro_timeout_period_usecs[16];
	uint8_t lro_enable_mask[4];
	uint8_t lro_max_ip_payload_size[8];
	uint8_t unused_0xa0[0x100 - 0xa0];
	uint8_t rx_hash_symmetric[1];
	uint8_t unused_0x101[1];
	uint8_t tunneled_offload_en[1];
	uint8_t unused_0x103[5];
	uint8_t indirect_table[24];
	uint8_t rx_hash_fn[4];
	uint8_t unused_0x124[2];
	uint8_t self_lb_en[2]; /* Linux calls it self_lb_block, and sets it to allow loopback */
	uint8_t transport_domain[24];
	uint8_t rx_hash_toeplitz_key[320];
	struct mlx5_ifc_rx_hash_field_select_bits outer_fields;
	struct mlx5_ifc_rx_hash_field_select_bits inner_fields;
	uint8_t unused_0x2c0[0x780 - 0x2c0];
};

struct mlx5_ifc_create_tir_in_bits {
	struct mlx5_ifc_mbox_in_bits head;
	uint8_t unused_0x80[0x80];
	struct mlx5_ifc_tirc_bits ctx;
};

struct mlx5_ifc_alloc_flow_counter_in_bits {
	uint8_t opcode[16];
	uint8_t unused_0x10[0x78 - 0x10];
	uint8_t flow_counter_bulk[8]; /* in units, or 0 for a single counter */
};

struct mlx5_ifc_alloc_flow_counter_out_bits {
	uint8_t unused_0x0[0x40];
	uint8_t flow_counter_id[32];
	uint8_t unused_0x60[32];
};

struct mlx5_ifc_query_flow_counter_in_bits {
	struct mlx5_ifc_mbox_in_bits head;
	uint8_t unused_0x80[0xd0 - 0x80];
	uint8_t num_of_counters[16];
	uint8_t flow_counter_id[32];
};

static_assert(DEVX_ST_SZ_BYTES(create_tir_in) == 272, "CREATE_TIR");
static_assert(DEVX_ST_SZ_BYTES(query_flow_counter_in) == 32, "QUERY_FLOW_COUNTER");
static_assert(DEVX_ST_SZ_BYTES(create_cq_in) == 272, "CREATE_CQ without a page list");
static_assert(DEVX_ST_SZ_BYTES(query_q_counter_in) == 32, "QUERY_Q_COUNTER");
static_assert(DEVX_ST_SZ_BYTES(modify_rq_in) == 272, "MODIFY_RQ without a page list");
static_assert(DEVX_ST_SZ_BYTES(mbox_in) == 16, "the head of a command");
static_assert(DEVX_ST_SZ_BYTES(create_out) == 16, "a reply without a body");
static_assert(DEVX_ST_SZ_BYTES(query_out) == 16 + 4096, "a reply with a page of capabilities");
static_assert(DEVX_ST_SZ_BYTES(mkc) == 64, "the mkey context");
static_assert(DEVX_BYTE_OFF(mkc, start_addr) == 16, "the mkey's address");
static_assert(DEVX_ST_SZ_BYTES(create_mkey_in) == 272, "CREATE_MKEY without a page list");
static_assert(DEVX_BYTE_OFF(create_mkey_in, mkey_umem_id) == 100, "the umem id");

#endif /* PINION_PRM_H */
