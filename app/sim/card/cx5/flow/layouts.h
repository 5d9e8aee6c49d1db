/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for flow tables, in the manner of card/cx5/layouts.h. */
#ifndef SIM_CARD_CX5_FLOW_LAYOUTS_H
#define SIM_CARD_CX5_FLOW_LAYOUTS_H

#include <stdint.h>

enum flow_opcode {
	OP_SET_FLOW_TABLE_ROOT = 0x92f,
	OP_CREATE_FLOW_TABLE = 0x930,
	OP_DESTROY_FLOW_TABLE = 0x931,
	OP_CREATE_FLOW_GROUP = 0x933,
	OP_DESTROY_FLOW_GROUP = 0x934,
	OP_SET_FLOW_TABLE_ENTRY = 0x936,
	OP_DELETE_FLOW_TABLE_ENTRY = 0x938,
	OP_ALLOC_FLOW_COUNTER = 0x939,
	OP_DEALLOC_FLOW_COUNTER = 0x93a,
	OP_QUERY_FLOW_COUNTER = 0x93b,
	OP_MODIFY_FLOW_TABLE = 0x93c,
	OP_ALLOC_MODIFY_HEADER_CONTEXT = 0x940,
	OP_DEALLOC_MODIFY_HEADER_CONTEXT = 0x941,
};

enum {
	TABLE_NIC_RECEIVE = 0,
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
	ACTION_MODIFY_HEADER = 1 << 6,
	MODIFY_SETS = 1,
	FIELD_REGISTER_C0 = 0x51,
	DESTINATION_TABLE = 1,
	DESTINATION_TIR = 2,
};

/* Commands on a whole table. CREATE_FLOW_TABLE leaves its number out. */
struct mlx5_ifc_flow_table_in_bits {
	uint8_t unused_at_0[0x50];
	uint8_t vport_number[0x10];
	uint8_t unused_at_60[0x10];
	uint8_t modify_field_select[0x10];
	uint8_t table_type[0x8];
	uint8_t unused_at_88[0x20];
	uint8_t table_id[0x18];
	uint8_t unused_at_c0[0x4];
	uint8_t table_miss_action[0x4];
	uint8_t level[0x8];
	uint8_t unused_at_d0[0x8];
	uint8_t log_size[0x8];
	uint8_t unused_at_e0[0x8];
	uint8_t table_miss_id[0x18];
	uint8_t unused_at_100[0x8];
	uint8_t lag_master_next_table_id[0x18];
	uint8_t unused_at_120[0xe0];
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
	uint8_t unused_at_2c0[0x20];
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

/* With its first action. A length of 0 stands for 32 bits. */
struct mlx5_ifc_modify_header_in_bits {
	uint8_t unused_at_0[0x60];
	uint8_t table_type[0x8];
	uint8_t unused_at_68[0x10];
	uint8_t num_of_actions[0x8];
	uint8_t action_type[0x4];
	uint8_t field[0xc];
	uint8_t unused_at_90[0x3];
	uint8_t offset[0x5];
	uint8_t unused_at_98[0x3];
	uint8_t length[0x5];
	uint8_t data[0x20];
};

struct mlx5_ifc_query_flow_counter_in_bits {
	uint8_t unused_at_0[0xc0];
	uint8_t clear[0x1];
	uint8_t unused_at_c1[0xf];
	uint8_t num_of_counters[0x10];
	uint8_t flow_counter_id[0x20];
};

/* The reply to QUERY_FLOW_COUNTER has one of these for each counter, behind its header. */
struct mlx5_ifc_traffic_counter_bits {
	uint8_t packets[0x40];
	uint8_t octets[0x40];
};

#endif /* SIM_CARD_CX5_FLOW_LAYOUTS_H */
