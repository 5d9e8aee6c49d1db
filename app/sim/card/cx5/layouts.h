/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The firmware's commands, laid out for DEVX_GET and DEVX_SET: each byte of a structure stands
 * for one bit of the big-endian mailbox. Only the fields that the card uses have names.
 *
 * The driver has layouts of its own, so that a mistake in either shows.
 */
#ifndef SIM_CARD_CX5_LAYOUTS_H
#define SIM_CARD_CX5_LAYOUTS_H

#include <stdint.h>

enum firmware_opcode {
	OP_QUERY_HCA_CAP = 0x100,
	OP_CREATE_MKEY = 0x200,
	OP_CREATE_CQ = 0x400,
	OP_QUERY_NIC_VPORT_CONTEXT = 0x754,
	OP_ALLOC_Q_COUNTER = 0x771,
	OP_QUERY_Q_COUNTER = 0x773,
	OP_ALLOC_PD = 0x800,
	OP_ALLOC_TRANSPORT_DOMAIN = 0x816,
	OP_ADD_VXLAN_UDP_DPORT = 0x827,
	OP_DELETE_VXLAN_UDP_DPORT = 0x828,
	OP_CREATE_TIR = 0x900,
	OP_CREATE_SQ = 0x904,
	OP_MODIFY_SQ = 0x905,
	OP_CREATE_RQ = 0x908,
	OP_MODIFY_RQ = 0x909,
	OP_QUERY_RQ = 0x90b,
	OP_CREATE_TIS = 0x912,
	OP_QUERY_TIS = 0x915,
	OP_CREATE_RQT = 0x916,
	OP_MODIFY_RQT = 0x917,
};

enum firmware_status {
	STATUS_OK = 0,
	STATUS_BAD_OPCODE = 0x2,
	STATUS_BAD_PARAMETER = 0x3,
	STATUS_BAD_RESOURCE = 0x5,
	STATUS_BUSY = 0x6,
	STATUS_OVER_LIMIT = 0x8,
	STATUS_BAD_STATE = 0x9,
	STATUS_BAD_INPUT_LENGTH = 0x50,
	STATUS_BAD_OUTPUT_LENGTH = 0x51,
};

/* These are values of the fields below. */
enum {
	WQ_CYCLIC = 1,
	WQ_CYCLIC_STRIDING = 3,
	RQ_CHANGE_VLAN = 2,
	RQ_CHANGE_FCS = 4,
	RQ_CHANGE_COUNTER = 8,
	HASH_NONE = 0,
	HASH_XOR = 1,
	HASH_TOEPLITZ = 2,
};

/* The start of every command. One that changes or queries an object has its number here. */
struct mlx5_ifc_mbox_in_bits {
	uint8_t opcode[0x10];
	uint8_t uid[0x10];
	uint8_t vhca_tunnel_id[0x10];
	uint8_t op_mod[0x10];
	uint8_t unused_at_40[0x8];
	uint8_t object_number[0x18];
	uint8_t unused_at_60[0x20];
};

/* The start of every reply. That of a command that makes an object has its number here. */
struct mlx5_ifc_mbox_out_bits {
	uint8_t status[0x8];
	uint8_t unused_at_8[0x40];
	uint8_t object_number[0x18];
	uint8_t unused_at_60[0x20];
};

/* The general capabilities. */
struct mlx5_ifc_cmd_hca_cap_bits {
	uint8_t unused_at_0[0x88];
	uint8_t log_max_qp_sz[0x8];
	uint8_t unused_at_90[0xb];
	uint8_t log_max_qp[0x5];
	uint8_t unused_at_a0[0x1b];
	uint8_t scatter_fcs_w_decap_disable[0x1];
	uint8_t unused_at_bc[0xc];
	uint8_t log_max_cq_sz[0x8];
	uint8_t unused_at_d0[0xb];
	uint8_t log_max_cq[0x5];
	uint8_t unused_at_e0[0x8];
	uint8_t relaxed_ordering_write[0x1];
	uint8_t relaxed_ordering_read[0x1];
	uint8_t log_max_mkey[0x6];
	uint8_t unused_at_f0[0x19];
	uint8_t log_max_mrw_sz[0x7];
	uint8_t unused_at_110[0x50];
	uint8_t end_pad[0x1];
	uint8_t unused_at_161[0x23];
	uint8_t modify_rq_counter_set_id[0x1];
	uint8_t unused_at_185[0x1e];
	uint8_t vport_flag[0x1];
	uint8_t unused_at_1a4[0x12];
	uint8_t port_type[0x2];
	uint8_t num_ports[0x8];
	uint8_t unused_at_1c0[0x3c];
	uint8_t cqe_version[0x4];
	uint8_t unused_at_200[0x1];
	uint8_t striding_rq[0x1];
	uint8_t unused_at_202[0x1a];
	uint8_t eth_net_offloads[0x1];
	uint8_t unused_at_21d[0x3b];
	uint8_t log_pg_sz[0x8];
	uint8_t unused_at_260[0xcb];
	uint8_t log_max_pd[0x5];
	uint8_t unused_at_330[0x63];
	uint8_t log_max_rqt_size[0x5];
	uint8_t unused_at_398[0x8];
	uint8_t ext_stride_num_range[0x1];
	uint8_t unused_at_3a1[0x3a];
	uint8_t log_max_wq_sz[0x5];
	uint8_t unused_at_3e0[0xe0];
	uint8_t device_frequency_mhz[0x20];
	uint8_t device_frequency_khz[0x20];
	uint8_t unused_at_500[0xb9];
	uint8_t mini_cqe_resp_l3_l4_tag[0x1];
	uint8_t mini_cqe_resp_flow_tag[0x1];
	uint8_t unused_at_5bb[0x1];
	uint8_t mini_cqe_resp_stride_index[0x1];
	uint8_t unused_at_5bd[0x1];
	uint8_t cqe_compression_128[0x1];
	uint8_t cqe_compression[0x1];
	uint8_t unused_at_5c0[0x10];
	uint8_t cqe_compression_max_num[0x10];
};

/* The Ethernet offload capabilities. */
struct mlx5_ifc_eth_offload_cap_bits {
	uint8_t csum_cap[0x1];
	uint8_t vlan_cap[0x1];
	uint8_t lro_cap[0x1];
	uint8_t unused_at_3[0x4];
	uint8_t wqe_vlan_insert[0x1];
	uint8_t unused_at_8[0x3];
	uint8_t max_lso_cap[0x5];
	uint8_t unused_at_10[0x2];
	uint8_t wqe_inline_mode[0x2];
	uint8_t rss_ind_tbl_cap[0x4];
	uint8_t unused_at_18[0x1];
	uint8_t scatter_fcs[0x1];
	uint8_t enhanced_multi_pkt_send_wqe[0x1];
	uint8_t unused_at_1b[0x3];
	uint8_t tunnel_stateless_gre[0x1];
	uint8_t tunnel_stateless_vxlan[0x1];
	uint8_t swp[0x1];
	uint8_t swp_csum[0x1];
	uint8_t swp_lso[0x1];
	uint8_t unused_at_23[0xd];
	uint8_t max_vxlan_udp_ports[0x8];
	uint8_t unused_at_38[0x7];
	uint8_t tunnel_stateless_geneve_rx[0x1];
	uint8_t unused_at_40[0x10];
	uint8_t lro_min_mss_size[0x10];
	uint8_t unused_at_60[0x120];
	uint8_t lro_timer_supported_periods[4][0x20];
};

struct mlx5_ifc_vxlan_port_in_bits {
	uint8_t unused_at_0[0x70];
	uint8_t vxlan_udp_port[0x10];
};

struct mlx5_ifc_query_hca_cap_out_bits {
	uint8_t unused_at_0[0x80];
	uint8_t capability[0x8000];
};

struct mlx5_ifc_query_nic_vport_context_out_bits {
	uint8_t unused_at_0[0x85];
	uint8_t min_wqe_inline_mode[0x3];
	uint8_t unused_at_88[0x18];
};

/* An mkey's context. Its rights are a (atomic), and remote or local write or read. */
struct mlx5_ifc_mkc_bits {
	uint8_t unused_at_0[0x1];
	uint8_t free[0x1];
	uint8_t unused_at_2[0x1];
	uint8_t access_mode_4_2[0x3];
	uint8_t unused_at_6[0x7];
	uint8_t relaxed_ordering_write[0x1];
	uint8_t unused_at_e[0x3];
	uint8_t a[0x1];
	uint8_t rw[0x1];
	uint8_t rr[0x1];
	uint8_t lw[0x1];
	uint8_t lr[0x1];
	uint8_t access_mode_1_0[0x2];
	uint8_t unused_at_18[0x8];
	uint8_t qpn[0x18];
	uint8_t mkey_7_0[0x8];
	uint8_t unused_at_40[0x20];
	uint8_t length64[0x1];
	uint8_t bsf_en[0x1];
	uint8_t unused_at_62[0x6];
	uint8_t pd[0x18];
	uint8_t start_addr[0x40];
	uint8_t len[0x40];
	uint8_t unused_at_100[0xa0];
	uint8_t translations_octword_size[0x20];
	uint8_t unused_at_1c0[0x19];
	uint8_t relaxed_ordering_read[0x1];
	uint8_t unused_at_1da[0x1];
	uint8_t log_page_size[0x5];
	uint8_t unused_at_1e0[0x20];
};

enum {
	MKEY_MODE_PAGES = 1,
	MKEY_ANY_QP = 0xffffff,
	TRANSLATIONS_PER_OCTWORD = 2,
};

struct mlx5_ifc_create_mkey_in_bits {
	uint8_t unused_at_0[0x80];
	struct mlx5_ifc_mkc_bits mkc;
	uint8_t unused_at_280[0x80];
	uint8_t translations_octword_actual_size[0x20];
	uint8_t mkey_umem_id[0x20];
	uint8_t mkey_umem_offset[0x40];
	uint8_t unused_at_380[0x500];
};

/* A CQ's context. cc asks for a collapsed CQ, and oi for overruns to be ignored. */
struct mlx5_ifc_cqc_bits {
	uint8_t unused_at_0[0x8];
	uint8_t cqe_sz[0x3];
	uint8_t cc[0x1];
	uint8_t unused_at_c[0x2];
	uint8_t oi[0x1];
	uint8_t unused_at_f[0x2];
	uint8_t cqe_comp_en[0x1];
	uint8_t mini_cqe_res_format[0x2];
	uint8_t unused_at_14[0x5];
	uint8_t cqe_comp_layout[0x7];
	uint8_t dbr_umem_id[0x20];
	uint8_t unused_at_40[0x14];
	uint8_t page_offset[0x6];
	uint8_t unused_at_5a[0x2];
	uint8_t mini_cqe_res_format_ext[0x2];
	uint8_t unused_at_5e[0x5];
	uint8_t log_cq_size[0x5];
	uint8_t uar_page[0x18];
	uint8_t unused_at_80[0x20];
	uint8_t c_eqn[0x20];
	uint8_t unused_at_c0[0x3];
	uint8_t log_page_size[0x5];
	uint8_t unused_at_c8[0xf8];
	uint8_t dbr_addr[0x40];
};

struct mlx5_ifc_create_cq_in_bits {
	uint8_t unused_at_0[0x80];
	struct mlx5_ifc_cqc_bits cqc;
	uint8_t cq_umem_offset[0x40];
	uint8_t cq_umem_id[0x20];
	uint8_t cq_umem_valid[0x1];
	uint8_t unused_at_2e1[0x59f];
};

/* The ring of an SQ or RQ. */
struct mlx5_ifc_wq_bits {
	uint8_t wq_type[0x4];
	uint8_t unused_at_4[0x1];
	uint8_t end_padding_mode[0x2];
	uint8_t unused_at_7[0x24];
	uint8_t page_offset[0x5];
	uint8_t unused_at_30[0x18];
	uint8_t pd[0x18];
	uint8_t unused_at_60[0x8];
	uint8_t uar_page[0x18];
	uint8_t dbr_addr[0x40];
	uint8_t unused_at_c0[0x4c];
	uint8_t log_wq_stride[0x4];
	uint8_t unused_at_110[0x3];
	uint8_t log_wq_pg_sz[0x5];
	uint8_t unused_at_118[0x3];
	uint8_t log_wq_sz[0x5];
	uint8_t unused_at_120[0x1];
	uint8_t wq_umem_valid[0x1];
	uint8_t unused_at_122[0x12];
	uint8_t log_wqe_num_of_strides[0x4];
	uint8_t two_byte_shift_en[0x1];
	uint8_t unused_at_139[0x4];
	uint8_t log_wqe_stride_size[0x3];
	uint8_t dbr_umem_id[0x20];
	uint8_t wq_umem_id[0x20];
	uint8_t wq_umem_offset[0x40];
	uint8_t unused_at_1c0[0x440];
};

/* The fields that an SQ's context and an RQ's have in the same places. */
struct mlx5_ifc_queue_context_bits {
	uint8_t unused_at_0[0x8];
	uint8_t state[0x4];
	uint8_t unused_at_c[0x2];
	uint8_t hairpin[0x1];
	uint8_t unused_at_f[0xb];
	uint8_t real_time_ts[0x1];
	uint8_t unused_at_1b[0xd];
	uint8_t user_index[0x18];
	uint8_t unused_at_40[0x8];
	uint8_t cqn[0x18];
	uint8_t unused_at_60[0x120];
	struct mlx5_ifc_wq_bits wq;
};

/* The fields that only an SQ's context has. */
struct mlx5_ifc_sqc_bits {
	uint8_t unused_at_0[0x3];
	uint8_t flush_in_error_en[0x1];
	uint8_t allow_multi_pkt_send_wqe[0x1];
	uint8_t unused_at_5[0x8];
	uint8_t allow_swp[0x1];
	uint8_t unused_at_e[0x15a];
	uint8_t tis_num_0[0x18];
};

/* The fields that only an RQ's context has. vsd disables VLAN stripping. */
struct mlx5_ifc_rqc_bits {
	uint8_t unused_at_0[0x2];
	uint8_t scatter_fcs[0x1];
	uint8_t vsd[0x1];
	uint8_t mem_rq_type[0x4];
	uint8_t unused_at_8[0x5];
	uint8_t flush_in_error_en[0x1];
	uint8_t unused_at_e[0x52];
	uint8_t counter_set_id[0x8];
	uint8_t unused_at_68[0x18];
};

/* CREATE_SQ, CREATE_RQ, MODIFY_SQ and MODIFY_RQ. Only the last two use the first two fields. The
 * reply to QUERY_RQ has its context in the same place. */
struct mlx5_ifc_queue_in_bits {
	uint8_t unused_at_0[0x40];
	uint8_t current_state[0x4];
	uint8_t unused_at_44[0x3c];
	uint8_t modify_bitmask[0x40];
	uint8_t unused_at_c0[0x40];
	struct mlx5_ifc_queue_context_bits ctx;
};

struct mlx5_ifc_rqt_entry_bits {
	uint8_t unused_at_0[0x8];
	uint8_t rq_num[0x18];
};

/* An RQT's context. */
struct mlx5_ifc_rqtc_bits {
	uint8_t unused_at_0[0xb0];
	uint8_t rqt_max_size[0x10];
	uint8_t unused_at_c0[0x10];
	uint8_t rqt_actual_size[0x10];
	uint8_t unused_at_e0[0x6a0];
};

/* CREATE_RQT and MODIFY_RQT. An rqt_entry for each RQ follows. */
struct mlx5_ifc_rqt_in_bits {
	uint8_t unused_at_0[0x80];
	uint8_t modify_bitmask[0x40];
	uint8_t unused_at_c0[0x40];
	struct mlx5_ifc_rqtc_bits rqtc;
};

/* What a TIR hashes of one level. The types are 0 for IPv4 and TCP, and 1 for IPv6 and UDP. */
struct mlx5_ifc_hash_selector_bits {
	uint8_t l3_prot_type[0x1];
	uint8_t l4_prot_type[0x1];
	uint8_t selected_fields[0x1e];
};

/* A TIR's context. */
struct mlx5_ifc_tirc_bits {
	uint8_t unused_at_0[0x20];
	uint8_t disp_type[0x4];
	uint8_t unused_at_24[0x60];
	uint8_t lro_timeout_period_usecs[0x10];
	uint8_t lro_enable_mask[0x4];
	uint8_t lro_max_msg_sz[0x8];
	uint8_t unused_at_a0[0x48];
	uint8_t inline_rqn[0x18];
	uint8_t rx_hash_symmetric[0x1];
	uint8_t unused_at_101[0x1];
	uint8_t tunneled_offload_en[0x1];
	uint8_t unused_at_103[0x5];
	uint8_t indirect_table[0x18];
	uint8_t rx_hash_fn[0x4];
	uint8_t unused_at_124[0x2];
	uint8_t self_lb_en[0x2];
	uint8_t transport_domain[0x18];
	uint8_t rx_hash_toeplitz_key[0x140];
	uint8_t outer_selector[0x20];
	uint8_t inner_selector[0x20];
	uint8_t unused_at_2c0[0x4c0];
};

struct mlx5_ifc_create_tir_in_bits {
	uint8_t unused_at_0[0x100];
	struct mlx5_ifc_tirc_bits tirc;
};

/* A TIS's context. */
struct mlx5_ifc_tisc_bits {
	uint8_t unused_at_0[0x128];
	uint8_t transport_domain[0x18];
	uint8_t unused_at_140[0x3c0];
};

struct mlx5_ifc_create_tis_in_bits {
	uint8_t unused_at_0[0x100];
	struct mlx5_ifc_tisc_bits tisc;
};

struct mlx5_ifc_query_tis_out_bits {
	uint8_t unused_at_0[0x80];
	struct mlx5_ifc_tisc_bits tisc;
};

struct mlx5_ifc_query_q_counter_in_bits {
	uint8_t unused_at_0[0xc0];
	uint8_t clear[0x1];
	uint8_t unused_at_c1[0x37];
	uint8_t counter_set_id[0x8];
};

struct mlx5_ifc_query_q_counter_out_bits {
	uint8_t unused_at_0[0x180];
	uint8_t out_of_buffer[0x20];
};

#endif /* SIM_CARD_CX5_LAYOUTS_H */
