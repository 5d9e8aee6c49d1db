/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that only a kernel sends, in the manner of card/cx5/layouts.h. */
#ifndef SIM_CARD_CX5_HCA_LAYOUTS_H
#define SIM_CARD_CX5_HCA_LAYOUTS_H

#include <stdint.h>

enum kernel_opcode {
	OP_QUERY_ADAPTER = 0x101,
	OP_INIT_HCA = 0x102,
	OP_TEARDOWN_HCA = 0x103,
	OP_ENABLE_HCA = 0x104,
	OP_DISABLE_HCA = 0x105,
	OP_QUERY_PAGES = 0x107,
	OP_MANAGE_PAGES = 0x108,
	OP_SET_HCA_CAP = 0x109,
	OP_QUERY_ISSI = 0x10a,
	OP_SET_ISSI = 0x10b,
	OP_DESTROY_MKEY = 0x202,
	OP_CREATE_EQ = 0x301,
	OP_DESTROY_EQ = 0x302,
	OP_DESTROY_CQ = 0x401,
	OP_MODIFY_CQ = 0x403,
	OP_DESTROY_QP = 0x501,
	OP_2ERR_QP = 0x507,
	OP_2RST_QP = 0x50a,
	OP_MAD_IFC = 0x50d,
	OP_CREATE_XRC_SRQ = 0x705,
	OP_DESTROY_XRC_SRQ = 0x706,
	OP_QUERY_ESW_FUNCTIONS = 0x740,
	OP_QUERY_VPORT_STATE = 0x750,
	OP_MODIFY_VPORT_STATE = 0x751,
	OP_QUERY_ESW_VPORT_CONTEXT = 0x752,
	OP_MODIFY_ESW_VPORT_CONTEXT = 0x753,
	OP_MODIFY_NIC_VPORT_CONTEXT = 0x755,
	OP_QUERY_HCA_VPORT_PKEY = 0x765,
	OP_QUERY_VNIC_ENV = 0x76f,
	OP_QUERY_VPORT_COUNTER = 0x770,
	OP_DEALLOC_Q_COUNTER = 0x772,
	OP_DEALLOC_PD = 0x801,
	OP_ALLOC_UAR = 0x802,
	OP_DEALLOC_UAR = 0x803,
	OP_ACCESS_REG = 0x805,
	OP_NOP = 0x80d,
	OP_ALLOC_XRCD = 0x80e,
	OP_DEALLOC_XRCD = 0x80f,
	OP_DEALLOC_TRANSPORT_DOMAIN = 0x817,
	OP_SET_L2_TABLE_ENTRY = 0x829,
	OP_DELETE_L2_TABLE_ENTRY = 0x82b,
	OP_CREATE_LAG = 0x840,
	OP_MODIFY_LAG = 0x841,
	OP_QUERY_LAG = 0x842,
	OP_DESTROY_LAG = 0x843,
	OP_CREATE_VPORT_LAG = 0x844,
	OP_DESTROY_VPORT_LAG = 0x845,
	OP_MODIFY_TIR = 0x901,
	OP_DESTROY_TIR = 0x902,
	OP_DESTROY_SQ = 0x906,
	OP_QUERY_SQ = 0x907,
	OP_DESTROY_RQ = 0x90a,
	OP_CREATE_RMP = 0x90c,
	OP_DESTROY_RMP = 0x90e,
	OP_MODIFY_TIS = 0x913,
	OP_DESTROY_TIS = 0x914,
	OP_DESTROY_RQT = 0x918,
	OP_CREATE_UCTX = 0xa04,
	OP_DESTROY_UCTX = 0xa06,
	OP_CREATE_UMEM = 0xa08,
	OP_DESTROY_UMEM = 0xa0a,
};

/* The general capabilities that matter only to a kernel. */
struct mlx5_ifc_kernel_hca_cap_bits {
	uint8_t unused_at_0[0x30];
	uint8_t vhca_id[0x10];
	uint8_t unused_at_40[0x40];
	uint8_t log_max_srq_sz[0x8];
	uint8_t unused_at_88[0x58];
	uint8_t log_max_eq_sz[0x8];
	uint8_t unused_at_e8[0x14];
	uint8_t log_max_eq[0x4];
	uint8_t unused_at_100[0x18];
	uint8_t umr_extended_translation_offset[0x1];
	uint8_t unused_at_119[0x1];
	uint8_t log_max_klm_list_size[0x6];
	uint8_t unused_at_120[0x12];
	uint8_t eth_wqe_too_small[0x1];
	uint8_t unused_at_133[0x6d];
	uint8_t vport_group_manager[0x1];
	uint8_t unused_at_1a1[0x6];
	uint8_t eswitch_manager[0x1];
	uint8_t unused_at_1a8[0x1b];
	uint8_t log_max_msg[0x5];
	uint8_t unused_at_1c8[0x5a];
	uint8_t cq_moderation[0x1];
	uint8_t unused_at_223[0x19];
	uint8_t xrc[0x1];
	uint8_t unused_at_23d[0xd];
	uint8_t uar_sz[0x6];
	uint8_t unused_at_250[0x10];
	uint8_t bf[0x1];
	uint8_t unused_at_261[0xa];
	uint8_t log_bf_reg_size[0x5];
	uint8_t unused_at_270[0xb];
	uint8_t lag_master[0x1];
	uint8_t num_lag_ports[0x4];
	uint8_t unused_at_280[0x10];
	uint8_t max_wqe_sz_sq[0x10];
	uint8_t unused_at_2a0[0x10];
	uint8_t max_wqe_sz_rq[0x10];
	uint8_t unused_at_2c0[0x63];
	uint8_t log_max_transport_domain[0x5];
	uint8_t unused_at_328[0x18];
	uint8_t nic_receive_steering_discard[0x1];
	uint8_t unused_at_341[0x22];
	uint8_t log_max_rq[0x5];
	uint8_t unused_at_368[0x3];
	uint8_t log_max_sq[0x5];
	uint8_t unused_at_370[0x3];
	uint8_t log_max_tir[0x5];
	uint8_t unused_at_378[0x3];
	uint8_t log_max_tis[0x5];
	uint8_t unused_at_380[0xb];
	uint8_t log_max_rqt[0x5];
	uint8_t unused_at_390[0x51];
	uint8_t disable_local_lb_uc[0x1];
	uint8_t disable_local_lb_mc[0x1];
	uint8_t unused_at_3e3[0x8];
	uint8_t log_max_vlan_list[0x5];
	uint8_t unused_at_3f0[0x3];
	uint8_t log_max_current_mc_list[0x5];
	uint8_t unused_at_3f8[0x3];
	uint8_t log_max_current_uc_list[0x5];
	uint8_t unused_at_400[0x63];
	uint8_t log_max_uctx[0x5];
	uint8_t unused_at_468[0x3];
	uint8_t log_max_umem[0x5];
	uint8_t unused_at_470[0x13];
	uint8_t log_max_l2_table[0x5];
	uint8_t unused_at_488[0x218];
	uint8_t uctx_cap[0x20];
};

struct mlx5_ifc_kernel_eth_cap_bits {
	uint8_t unused_at_0[0x8];
	uint8_t self_lb_en_modifiable[0x1];
	uint8_t unused_at_9[0x7];
	uint8_t multi_pkt_send_wqe[0x2];
	uint8_t unused_at_12[0xe];
};

struct mlx5_ifc_switch_cap_bits {
	uint8_t unused_at_0[0x8];
	uint8_t esw_uplink_ingress_acl[0x1];
	uint8_t unused_at_9[0x17];
};

struct mlx5_ifc_switch_flow_cap_bits {
	uint8_t fdb_to_vport_reg_c_id[0x8];
	uint8_t unused_at_8[0xf];
	uint8_t flow_source[0x1];
	uint8_t unused_at_18[0x1e8];
	uint8_t fdb[0x200];
	uint8_t ingress[0x200];
	uint8_t egress[0x200];
};

struct mlx5_ifc_query_adapter_out_bits {
	uint8_t unused_at_0[0x148];
	uint8_t ieee_vendor_id[0x18];
};

struct mlx5_ifc_query_issi_out_bits {
	uint8_t unused_at_0[0x360];
	uint8_t supported_issi_dw0[0x20];
};

/* The addresses of the ring's pages follow. */
struct mlx5_ifc_create_eq_in_bits {
	uint8_t unused_at_0[0xe3];
	uint8_t log_eq_size[0x5];
	uint8_t unused_at_e8[0x4c];
	uint8_t intr[0xc];
	uint8_t unused_at_140[0x3];
	uint8_t log_page_size[0x5];
	uint8_t unused_at_148[0x178];
	uint8_t event_bitmask[0x40];
	uint8_t unused_at_300[0x580];
};

/* CREATE_QP, which the addresses of its pages follow, and the changes of state. */
struct mlx5_ifc_qp_in_bits {
	uint8_t unused_at_0[0xc8];
	uint8_t st[0x8];
	uint8_t unused_at_d0[0x18];
	uint8_t pd[0x18];
	uint8_t unused_at_100[0x11];
	uint8_t log_sq_size[0x4];
	uint8_t unused_at_115[0x13];
	uint8_t uar_page[0x18];
	uint8_t unused_at_140[0x8];
	uint8_t user_index[0x18];
	uint8_t unused_at_160[0x3];
	uint8_t log_page_size[0x5];
	uint8_t unused_at_168[0x340];
	uint8_t cqn_snd[0x18];
	uint8_t unused_at_4c0[0x94];
	uint8_t page_offset[0x6];
	uint8_t unused_at_55a[0x66];
	uint8_t dbr_addr[0x40];
	uint8_t unused_at_600[0x280];
};

/* The addresses of the pages follow. */
struct mlx5_ifc_create_umem_in_bits {
	uint8_t unused_at_0[0x11b];
	uint8_t log_page_size[0x5];
	uint8_t page_offset[0x20];
	uint8_t num_of_mtt[0x40];
};

struct mlx5_ifc_create_uctx_in_bits {
	uint8_t unused_at_0[0x80];
	uint8_t cap[0x20];
};

/* The fields of an mkey's context that only a kernel may set. */
struct mlx5_ifc_kernel_mkc_bits {
	uint8_t unused_at_0[0x10];
	uint8_t umr_en[0x1];
	uint8_t unused_at_11[0xf];
};

struct mlx5_ifc_kernel_mkey_in_bits {
	uint8_t unused_at_0[0x61];
	uint8_t mkey_umem_valid[0x1];
	uint8_t unused_at_62[0x1e];
};

struct mlx5_ifc_modify_tir_in_bits {
	uint8_t unused_at_0[0xbb];
	uint8_t change_self_lb[0x1];
	uint8_t unused_at_bc[0x1];
	uint8_t change_hash[0x1];
	uint8_t unused_at_be[0x1];
	uint8_t change_lro[0x1];
	uint8_t unused_at_c0[0x40];
	uint8_t tirc[0x780];
};

struct mlx5_ifc_query_vport_state_out_bits {
	uint8_t unused_at_0[0x78];
	uint8_t admin_state[0x4];
	uint8_t state[0x4];
};

/* A list of addresses follows, each at the end of eight bytes. */
struct mlx5_ifc_vport_context_bits {
	uint8_t unused_at_0[0x1d];
	uint8_t disable_mc_local_lb[0x1];
	uint8_t disable_uc_local_lb[0x1];
	uint8_t unused_at_1f[0x111];
	uint8_t mtu[0x10];
	uint8_t system_image_guid[0x40];
	uint8_t port_guid[0x40];
	uint8_t node_guid[0x40];
	uint8_t unused_at_200[0x585];
	uint8_t allowed_list_type[0x3];
	uint8_t unused_at_788[0xc];
	uint8_t allowed_list_size[0xc];
	uint8_t address_padding[0x10];
	uint8_t permanent_address[0x30];
	uint8_t unused_at_7e0[0x20];
};

/* The vport's context follows. */
struct mlx5_ifc_modify_vport_in_bits {
	uint8_t unused_at_0[0x74];
	uint8_t change_local_lb[0x1];
	uint8_t unused_at_75[0x4];
	uint8_t change_mtu[0x1];
	uint8_t unused_at_7a[0x3];
	uint8_t change_list[0x1];
	uint8_t unused_at_7e[0x782];
};

/* CREATE_LAG and the reply to QUERY_LAG have it at byte 8, and MODIFY_LAG at byte 16. */
struct mlx5_ifc_lagc_bits {
	uint8_t unused_at_0[0x1d];
	uint8_t lag_state[0x3];
	uint8_t unused_at_20[0x14];
	uint8_t tx_remap_affinity_2[0x4];
	uint8_t unused_at_38[0x4];
	uint8_t tx_remap_affinity_1[0x4];
};

/* The register follows, here and in the reply. */
struct mlx5_ifc_access_register_in_bits {
	uint8_t unused_at_0[0x50];
	uint8_t register_id[0x10];
	uint8_t unused_at_60[0x20];
};

struct mlx5_ifc_pmtu_bits {
	uint8_t unused_at_0[0x20];
	uint8_t max_mtu[0x10];
	uint8_t unused_at_30[0x10];
	uint8_t admin_mtu[0x10];
	uint8_t unused_at_50[0x10];
	uint8_t oper_mtu[0x10];
	uint8_t unused_at_70[0x10];
};

struct mlx5_ifc_ptys_bits {
	uint8_t unused_at_0[0x60];
	uint8_t eth_proto_capability[0x20];
	uint8_t unused_at_80[0x40];
	uint8_t eth_proto_admin[0x20];
	uint8_t unused_at_e0[0x40];
	uint8_t eth_proto_oper[0x20];
};

struct mlx5_ifc_paos_bits {
	uint8_t unused_at_0[0x14];
	uint8_t admin_status[0x4];
	uint8_t unused_at_18[0x4];
	uint8_t oper_status[0x4];
};

struct mlx5_ifc_pfcc_bits {
	uint8_t unused_at_0[0x40];
	uint8_t pptx[0x1];
	uint8_t unused_at_41[0x1f];
	uint8_t pprx[0x1];
	uint8_t unused_at_61[0x1f];
};

#endif /* SIM_CARD_CX5_HCA_LAYOUTS_H */
