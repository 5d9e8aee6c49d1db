/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands and capabilities for steering, in the manner of card/cx5/layouts.h. */
#ifndef SIM_CARD_CX5_FLOW_LAYOUTS_H
#define SIM_CARD_CX5_FLOW_LAYOUTS_H

#include <stdint.h>

enum flow_opcode {
	OP_CREATE_QP = 0x500,
	OP_RST2INIT_QP = 0x502,
	OP_INIT2RTR_QP = 0x503,
	OP_RTR2RTS_QP = 0x504,
	OP_SET_FLOW_TABLE_ROOT = 0x92f,
	OP_CREATE_FLOW_TABLE = 0x930,
	OP_DESTROY_FLOW_TABLE = 0x931,
	OP_QUERY_FLOW_TABLE = 0x932,
	OP_CREATE_FLOW_GROUP = 0x933,
	OP_DESTROY_FLOW_GROUP = 0x934,
	OP_SET_FLOW_TABLE_ENTRY = 0x936,
	OP_DELETE_FLOW_TABLE_ENTRY = 0x938,
	OP_ALLOC_FLOW_COUNTER = 0x939,
	OP_DEALLOC_FLOW_COUNTER = 0x93a,
	OP_QUERY_FLOW_COUNTER = 0x93b,
	OP_MODIFY_FLOW_TABLE = 0x93c,
	OP_ALLOC_PACKET_REFORMAT_CONTEXT = 0x93d,
	OP_DEALLOC_PACKET_REFORMAT_CONTEXT = 0x93e,
	OP_ALLOC_MODIFY_HEADER_CONTEXT = 0x940,
	OP_DEALLOC_MODIFY_HEADER_CONTEXT = 0x941,
	OP_CREATE_GENERAL_OBJECT = 0xa00,
	OP_DESTROY_GENERAL_OBJECT = 0xa03,
	OP_SYNC_STEERING = 0xb00,
};

enum {
	TABLE_NIC_RECEIVE = 0,
	TABLE_NIC_TRANSMIT = 1,
	TABLE_INGRESS_ACL = 3,
	ROOT_DISCONNECT = 1,
	ENTRY_MODIFY = 1,
	MISS_TO_TABLE = 1,
	TABLE_CHANGE_MISS = 1 << 0,
	TABLE_CHANGE_BOND_MISS = 1 << 15,
	ACTION_ALLOW = 1 << 0,
	ACTION_DROP = 1 << 1,
	ACTION_FORWARD = 1 << 2,
	ACTION_COUNT = 1 << 3,
	ACTION_REFORMAT = 1 << 4,
	ACTION_DECAP = 1 << 5,
	ACTION_MODIFY_HEADER = 1 << 6,
	MODIFY_SETS = 1,
	MODIFY_ADDS = 2,
	MODIFY_COPIES = 3,
	DESTINATION_TABLE = 1,
	DESTINATION_TIR = 2,
	OBJECT_STEERING_MEMORY = 8,
	MKEY_MODE_INDIRECT = 2,
	MKEY_MODE_STEERING_MEMORY = 4,
};

/* Commands on a whole table. CREATE_FLOW_TABLE leaves its number out. The reply to
 * QUERY_FLOW_TABLE has the same fields from sw_owner on. */
struct mlx5_ifc_flow_table_in_bits {
	uint8_t unused_at_0[0x50];
	uint8_t vport_number[0x10];
	uint8_t unused_at_60[0x10];
	uint8_t modify_field_select[0x10];
	uint8_t table_type[0x8];
	uint8_t unused_at_88[0x20];
	uint8_t table_id[0x18];
	uint8_t unused_at_c0[0x2];
	uint8_t sw_owner[0x1];
	uint8_t unused_at_c3[0x1];
	uint8_t table_miss_action[0x4];
	uint8_t level[0x8];
	uint8_t unused_at_d0[0x8];
	uint8_t log_size[0x8];
	uint8_t unused_at_e0[0x8];
	uint8_t table_miss_id[0x18];
	uint8_t unused_at_100[0x8];
	uint8_t lag_master_next_table_id[0x18];
	uint8_t unused_at_120[0xa0];
	uint8_t icm_root[0x40];
};

/* The replies to CREATE_TIR and CREATE_FLOW_TABLE have the object's address around its number. */
struct mlx5_ifc_icm_address_out_bits {
	uint8_t unused_at_0[0x40];
	uint8_t icm_address_39_32[0x8];
	uint8_t unused_at_48[0x18];
	uint8_t icm_address_31_0[0x20];
};

struct mlx5_ifc_create_flow_group_in_bits {
	uint8_t unused_at_0[0xa8];
	uint8_t table_id[0x18];
	uint8_t unused_at_c0[0x20];
	uint8_t start_flow_index[0x20];
	uint8_t unused_at_100[0x20];
	uint8_t end_flow_index[0x20];
	uint8_t unused_at_140[0xb8];
	uint8_t match_criteria_enable[0x8];
	uint8_t match_criteria[0x1000];
	uint8_t unused_at_1200[0xe00];
};

struct mlx5_ifc_destroy_flow_group_in_bits {
	uint8_t unused_at_0[0xa8];
	uint8_t table_id[0x18];
	uint8_t group_id[0x20];
	uint8_t unused_at_e0[0x120];
};

struct mlx5_ifc_delete_fte_in_bits {
	uint8_t unused_at_0[0xa8];
	uint8_t table_id[0x18];
	uint8_t unused_at_c0[0x40];
	uint8_t flow_index[0x20];
	uint8_t unused_at_120[0xe0];
};

/* A flow_destination follows for each destination, and then for each counter. */
struct mlx5_ifc_set_fte_in_bits {
	uint8_t unused_at_0[0xa8];
	uint8_t table_id[0x18];
	uint8_t unused_at_c0[0x40];
	uint8_t flow_index[0x20];
	uint8_t unused_at_120[0x100];
	uint8_t group_id[0x20];
	uint8_t unused_at_240[0x8];
	uint8_t flow_tag[0x18];
	uint8_t unused_at_260[0x10];
	uint8_t action[0x10];
	uint8_t unused_at_280[0x8];
	uint8_t destination_list_size[0x18];
	uint8_t unused_at_2a0[0x8];
	uint8_t flow_counter_list_size[0x18];
	uint8_t packet_reformat_id[0x20];
	uint8_t modify_header_id[0x20];
	uint8_t unused_at_300[0x100];
	uint8_t match_value[0x1000];
	uint8_t unused_at_1400[0x600];
};

struct mlx5_ifc_flow_destination_bits {
	uint8_t destination_type[0x8];
	uint8_t destination_id[0x18];
	uint8_t unused_at_20[0x20];
};

/* A modify_action follows for each action. */
struct mlx5_ifc_modify_header_in_bits {
	uint8_t unused_at_0[0x60];
	uint8_t table_type[0x8];
	uint8_t unused_at_68[0x10];
	uint8_t num_of_actions[0x8];
};

/* A length of 0 stands for 32 bits. A copy has its source here, and its target as the data. */
struct mlx5_ifc_modify_action_bits {
	uint8_t action_type[0x4];
	uint8_t field[0xc];
	uint8_t unused_at_10[0x3];
	uint8_t offset[0x5];
	uint8_t unused_at_18[0x3];
	uint8_t length[0x5];
	uint8_t data[0x20];
};

/* The header's bytes follow. */
struct mlx5_ifc_reformat_in_bits {
	uint8_t unused_at_0[0xe0];
	uint8_t reformat_type[0x8];
	uint8_t unused_at_e8[0xe];
	uint8_t reformat_data_size[0xa];
	uint8_t unused_at_100[0x10];
};

/* A bulk's size is in blocks of 128. Only later cards take its logarithm. */
struct mlx5_ifc_alloc_flow_counter_in_bits {
	uint8_t unused_at_0[0x73];
	uint8_t flow_counter_bulk_log_size[0x5];
	uint8_t flow_counter_bulk[0x8];
};

struct mlx5_ifc_query_flow_counter_in_bits {
	uint8_t unused_at_0[0x60];
	uint8_t mkey[0x20];
	uint8_t address[0x40];
	uint8_t clear[0x1];
	uint8_t dump_to_memory[0x1];
	uint8_t num_of_counters[0x1e];
	uint8_t flow_counter_id[0x20];
};

/* The reply to QUERY_FLOW_COUNTER has one of these for each counter, behind its header. */
struct mlx5_ifc_traffic_counter_bits {
	uint8_t packets[0x40];
	uint8_t octets[0x40];
};

/* CREATE_GENERAL_OBJECT, whose op_mod is the object's type. */
struct mlx5_ifc_create_sw_icm_in_bits {
	uint8_t unused_at_0[0xd8];
	uint8_t log_sw_icm_size[0x8];
	uint8_t unused_at_e0[0x20];
	uint8_t sw_icm_start_addr[0x40];
	uint8_t unused_at_140[0x140];
};

/* One piece of an indirect mkey, in the list behind CREATE_MKEY. */
struct mlx5_ifc_klm_bits {
	uint8_t byte_count[0x20];
	uint8_t mkey[0x20];
	uint8_t address[0x40];
};

/* A DevX user's CREATE_QP, and its changes of state. fl forces loopback. */
struct mlx5_ifc_user_qp_in_bits {
	uint8_t unused_at_0[0xc8];
	uint8_t st[0x8];
	uint8_t unused_at_d0[0x18];
	uint8_t pd[0x18];
	uint8_t unused_at_100[0x9];
	uint8_t log_rq_size[0x4];
	uint8_t log_rq_stride[0x3];
	uint8_t no_sq[0x1];
	uint8_t log_sq_size[0x4];
	uint8_t unused_at_115[0x13];
	uint8_t uar_page[0x18];
	uint8_t unused_at_140[0x28];
	uint8_t remote_qpn[0x18];
	uint8_t fl[0x1];
	uint8_t unused_at_181[0x327];
	uint8_t cqn_snd[0x18];
	uint8_t unused_at_4c0[0x90];
	uint8_t rre[0x1];
	uint8_t rwe[0x1];
	uint8_t unused_at_552[0x6e];
	uint8_t dbr_addr[0x40];
	uint8_t unused_at_600[0x1e0];
	uint8_t dbr_umem_id[0x20];
	uint8_t wq_umem_offset[0x40];
	uint8_t wq_umem_id[0x20];
	uint8_t unused_at_860[0x20];
};

/* The general capabilities that concern steering. */
struct mlx5_ifc_steering_hca_cap_bits {
	uint8_t unused_at_0[0x1a6];
	uint8_t nic_flow_table[0x1];
	uint8_t unused_at_1a7[0x1];
	uint8_t device_memory[0x1];
	uint8_t unused_at_1a9[0x74];
	uint8_t roce[0x1];
	uint8_t unused_at_21e[0xa2];
	uint8_t max_flow_counter_31_16[0x10];
	uint8_t unused_at_2d0[0x40];
	uint8_t flow_counter_bulk_alloc[0x8];
	uint8_t unused_at_318[0x30];
	uint8_t log_max_flow_counter_bulk[0x8];
	uint8_t unused_at_350[0x11];
	uint8_t flow_counters_dump[0x1];
	uint8_t unused_at_362[0x9e];
	uint8_t general_obj_types[0x40];
	uint8_t unused_at_440[0x100];
	uint8_t flex_parser_protocols[0x20];
	uint8_t unused_at_560[0x168];
	uint8_t flex_parser_id_icmp_dw1[0x4];
	uint8_t flex_parser_id_icmp_dw0[0x4];
	uint8_t flex_parser_id_icmpv6_dw1[0x4];
	uint8_t flex_parser_id_icmpv6_dw0[0x4];
	uint8_t flex_parser_id_mpls_over_gre[0x4];
	uint8_t flex_parser_id_mpls_over_udp[0x4];
	uint8_t unused_at_6e0[0x20];
	uint8_t flex_parser_id_gtpu_dw_2[0x4];
	uint8_t flex_parser_id_gtpu_first_ext_dw_0[0x4];
	uint8_t unused_at_708[0x18];
};

/* The Ethernet capabilities by which clients tell the parser's profiles. */
struct mlx5_ifc_profile_eth_cap_bits {
	uint8_t unused_at_0[0x25];
	uint8_t tunnel_stateless_mpls_over_udp[0x1];
	uint8_t tunnel_stateless_mpls_over_gre[0x1];
	uint8_t tunnel_stateless_vxlan_gpe[0x1];
	uint8_t unused_at_28[0x3];
	uint8_t tunnel_stateless_gtp[0x1];
	uint8_t unused_at_2c[0x14];
};

/* A bit for each field that a table can match or change. Runs that go together are joined. */
struct mlx5_ifc_field_support_bits {
	uint8_t outer_l2_to_second_vid[0xb];
	uint8_t unused_at_b[0x1];
	uint8_t outer_sip_to_vxlan_vni[0xe];
	uint8_t geneve[0x4];
	uint8_t unused_at_1e[0x2];
	uint8_t inner_l2_to_first_vid[0x7];
	uint8_t unused_at_27[0x1];
	uint8_t inner_second_vlan[0x3];
	uint8_t unused_at_2b[0x1];
	uint8_t inner_sip_to_tcp_flags[0xb];
	uint8_t unused_at_37[0xe];
	uint8_t mpls_over_udp_and_gre[0x8];
	uint8_t inner_and_outer_mpls[0x8];
	uint8_t unused_at_55[0x2];
	uint8_t outer_esp_spi[0x1];
	uint8_t unused_at_58[0x20];
	uint8_t metadata_reg_c_7_0[0x8];
};

/* What one type of flow table can do. */
struct mlx5_ifc_flow_table_cap_bits {
	uint8_t ft_support[0x1];
	uint8_t unused_at_1[0x1];
	uint8_t flow_counter[0x1];
	uint8_t flow_modify_en[0x1];
	uint8_t modify_root[0x1];
	uint8_t identified_miss_table_mode[0x1];
	uint8_t flow_table_modify[0x1];
	uint8_t reformat[0x1];
	uint8_t decap[0x1];
	uint8_t unused_at_9[0x8];
	uint8_t sw_owner[0x1];
	uint8_t reformat_l3_tunnel_to_l2[0x1];
	uint8_t reformat_l2_to_l3_tunnel[0x1];
	uint8_t reformat_and_modify_action[0x1];
	uint8_t unused_at_15[0xd];
	uint8_t log_max_ft_size[0x6];
	uint8_t unused_at_28[0x8];
	uint8_t max_modify_header_actions[0x8];
	uint8_t max_ft_level[0x8];
	uint8_t unused_at_40[0x58];
	uint8_t log_max_destination[0x8];
	uint8_t unused_at_a0[0x60];
	uint8_t ft_field_support[0x80];
	uint8_t ft_field_bitmask_support[0x80];
};

struct mlx5_ifc_nic_flow_cap_bits {
	uint8_t nic_rx_multi_path_tirs[0x1];
	uint8_t unused_at_1[0x1f];
	uint8_t encap_general_header[0x1];
	uint8_t unused_at_21[0x15];
	uint8_t max_encap_header_size[0xa];
	uint8_t unused_at_40[0x1c0];
	uint8_t receive[0x200];
	uint8_t unused_at_400[0x400];
	uint8_t transmit[0x200];
	uint8_t unused_at_a00[0x600];
	uint8_t receive_set_support[0x80];
	uint8_t unused_at_1080[0xb80];
	uint8_t transmit_set_support[0x80];
	uint8_t unused_at_1c80[0x380];
	uint8_t rx_drop_icm_address[0x40];
	uint8_t tx_drop_icm_address[0x40];
	uint8_t tx_allow_icm_address[0x40];
};

struct mlx5_ifc_device_memory_cap_bits {
	uint8_t unused_at_0[0xc0];
	uint8_t steering_sw_icm_start_address[0x40];
	uint8_t unused_at_100[0x8];
	uint8_t log_header_modify_sw_icm_size[0x8];
	uint8_t unused_at_110[0x2];
	uint8_t log_sw_icm_alloc_granularity[0x6];
	uint8_t log_steering_sw_icm_size[0x8];
	uint8_t unused_at_120[0x20];
	uint8_t header_modify_sw_icm_start_address[0x40];
};

struct mlx5_ifc_roce_cap_bits {
	uint8_t unused_at_0[0x5];
	uint8_t fl_rc_qp_when_roce_disabled[0x1];
	uint8_t unused_at_6[0x1a];
};

#endif /* SIM_CARD_CX5_FLOW_LAYOUTS_H */
