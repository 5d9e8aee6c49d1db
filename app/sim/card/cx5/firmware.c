/* SPDX-License-Identifier: BSD-3-Clause */

#include <infiniband/mlx5dv.h>

#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cx5/cmd_caps.h"
#include "card/cx5/cmd_objects.h"
#include "card/cx5/command.h"
#include "card/cx5/firmware.h"
#include "card/cx5/flow/actions.h"
#include "card/cx5/flow/commands.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/flow/loop_qp.h"
#include "card/cx5/flow/memory.h"
#include "card/cx5/layouts.h"
#include "card/cx5/port/vxlan.h"

#define HEADER_BYTES DEVX_ST_SZ_BYTES(mbox_in)

static const struct operation operations[] = {
	{OP_QUERY_HCA_CAP, HEADER_BYTES, cmd_query_hca_cap},
	{OP_QUERY_NIC_VPORT_CONTEXT, HEADER_BYTES, cmd_query_nic_vport_context},
	{OP_ALLOC_PD, HEADER_BYTES, cmd_alloc_pd},
	{OP_ALLOC_TRANSPORT_DOMAIN, HEADER_BYTES, cmd_alloc_transport_domain},
	{OP_ALLOC_Q_COUNTER, HEADER_BYTES, cmd_alloc_q_counter},
	{OP_QUERY_Q_COUNTER, DEVX_ST_SZ_BYTES(query_q_counter_in), cmd_query_q_counter},
	{OP_CREATE_TIS, DEVX_ST_SZ_BYTES(create_tis_in), cmd_create_tis},
	{OP_QUERY_TIS, HEADER_BYTES, cmd_query_tis},
	{OP_CREATE_MKEY, DEVX_ST_SZ_BYTES(create_mkey_in), cmd_create_mkey},
	{OP_CREATE_CQ, DEVX_ST_SZ_BYTES(create_cq_in), cmd_create_cq},
	{OP_CREATE_SQ, DEVX_ST_SZ_BYTES(queue_in), cmd_create_sq},
	{OP_MODIFY_SQ, DEVX_ST_SZ_BYTES(queue_in), cmd_modify_queue},
	{OP_CREATE_RQ, DEVX_ST_SZ_BYTES(queue_in), cmd_create_rq},
	{OP_MODIFY_RQ, DEVX_ST_SZ_BYTES(queue_in), cmd_modify_queue},
	{OP_QUERY_RQ, HEADER_BYTES, cmd_query_rq},
	{OP_CREATE_RQT, DEVX_ST_SZ_BYTES(rqt_in), cmd_create_rqt},
	{OP_MODIFY_RQT, DEVX_ST_SZ_BYTES(rqt_in), cmd_modify_rqt},
	{OP_CREATE_TIR, DEVX_ST_SZ_BYTES(create_tir_in), cmd_create_tir},
	{OP_ADD_VXLAN_UDP_DPORT, HEADER_BYTES, cmd_add_vxlan_port},
	{OP_CREATE_FLOW_TABLE, DEVX_ST_SZ_BYTES(flow_table_in), cmd_create_flow_table},
	{OP_MODIFY_FLOW_TABLE, DEVX_ST_SZ_BYTES(flow_table_in), cmd_modify_flow_table},
	{OP_QUERY_FLOW_TABLE, DEVX_ST_SZ_BYTES(flow_table_in), cmd_query_flow_table},
	{OP_DESTROY_FLOW_TABLE, DEVX_ST_SZ_BYTES(flow_table_in), cmd_destroy_flow_table},
	{OP_SET_FLOW_TABLE_ROOT, DEVX_ST_SZ_BYTES(flow_table_in), cmd_set_flow_table_root},
	{OP_CREATE_FLOW_GROUP, DEVX_ST_SZ_BYTES(create_flow_group_in), cmd_create_flow_group},
	{OP_DESTROY_FLOW_GROUP, DEVX_ST_SZ_BYTES(destroy_flow_group_in), cmd_destroy_flow_group},
	{OP_SET_FLOW_TABLE_ENTRY, DEVX_ST_SZ_BYTES(set_fte_in), cmd_set_flow_entry},
	{OP_DELETE_FLOW_TABLE_ENTRY, DEVX_ST_SZ_BYTES(delete_fte_in), cmd_delete_flow_entry},
	{OP_ALLOC_FLOW_COUNTER, HEADER_BYTES, cmd_alloc_flow_counter},
	{OP_QUERY_FLOW_COUNTER, DEVX_ST_SZ_BYTES(query_flow_counter_in), cmd_query_flow_counter},
	{OP_ALLOC_MODIFY_HEADER_CONTEXT, DEVX_ST_SZ_BYTES(modify_header_in),
	 cmd_alloc_modify_header},
	{OP_ALLOC_PACKET_REFORMAT_CONTEXT, DEVX_ST_SZ_BYTES(reformat_in), cmd_alloc_reformat},
	{OP_CREATE_GENERAL_OBJECT, DEVX_ST_SZ_BYTES(create_sw_icm_in), cmd_create_general_object},
	{OP_SYNC_STEERING, HEADER_BYTES, cmd_sync_steering},
	{OP_CREATE_QP, DEVX_ST_SZ_BYTES(user_qp_in), cmd_create_loop_qp},
	{OP_RST2INIT_QP, DEVX_ST_SZ_BYTES(user_qp_in), cmd_modify_loop_qp},
	{OP_INIT2RTR_QP, DEVX_ST_SZ_BYTES(user_qp_in), cmd_modify_loop_qp},
	{OP_RTR2RTS_QP, DEVX_ST_SZ_BYTES(user_qp_in), cmd_modify_loop_qp},
};

const struct operation *
firmware_find(unsigned int opcode)
{
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		if (operations[i].opcode == opcode)
			return &operations[i];
	}
	return NULL;
}

bool
firmware_command_is_whole(const struct command *command)
{
	const struct operation *operation = firmware_find(DEVX_GET(mbox_in, command->in, opcode));

	return operation != NULL && command->in_length >= operation->in_length;
}

enum firmware_status
firmware_run(const struct operation *operation, struct command *command)
{
	enum firmware_status status = STATUS_BAD_OPCODE;
	bool had_object = command->object != NULL;

	if (operation != NULL)
		status = command->in_length >= operation->in_length ? operation->run(command) :
								      STATUS_BAD_INPUT_LENGTH;
	if (!had_object && command->object != NULL) {
		if (status != STATUS_OK) {
			object_destroy(command->object);
			command->object = NULL;
		} else if (DEVX_GET(mbox_out, command->out, object_number) == 0) {
			DEVX_SET(mbox_out, command->out, object_number, command->object->number);
		}
	}
	DEVX_SET(mbox_out, command->out, status, status);
	return status;
}

enum firmware_status
firmware_execute(struct command *command)
{
	return firmware_run(firmware_find(DEVX_GET(mbox_in, command->in, opcode)), command);
}
