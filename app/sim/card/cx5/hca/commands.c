/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <sys/param.h>

#include "card/core/violation.h"
#include "card/cx5/cmd_objects.h"
#include "card/cx5/firmware.h"
#include "card/cx5/flow/actions.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/hca/caps.h"
#include "card/cx5/hca/commands.h"
#include "card/cx5/hca/events.h"
#include "card/cx5/hca/function.h"
#include "card/cx5/hca/keys.h"
#include "card/cx5/hca/layouts.h"
#include "card/cx5/hca/port.h"
#include "card/cx5/port/readings.h"
#include "card/cx5/port/vxlan.h"
#include "card/receive.h"
#include "card/rss.h"

#define BYTES(layout) DEVX_ST_SZ_BYTES(layout)
#define HEADER BYTES(mbox_in)
#define NO_OBJECT KIND_COUNT

enum {
	ISSI_1 = 1 << 1,
	IEEE_VENDOR = 0x02c9,
	MAX_UARS = 512,
	USER_MAY_SEND_RAW = 1,
};

/* For a command that changes nothing that the card models, and whose reply may be all zeros. */
static enum firmware_status
accept(struct command *command __attribute__((unused)))
{
	return STATUS_OK;
}

static enum firmware_status
destroy(struct command *command)
{
	return command_destroy(command->object);
}

static enum firmware_status
reset(struct command *command)
{
	hca_reset(command->card);
	return STATUS_OK;
}

static enum firmware_status
query_issi(struct command *command)
{
	DEVX_SET(query_issi_out, command->out, supported_issi_dw0, ISSI_1);
	return STATUS_OK;
}

static enum firmware_status
query_adapter(struct command *command)
{
	DEVX_SET(query_adapter_out, command->out, ieee_vendor_id, IEEE_VENDOR);
	return STATUS_OK;
}

static enum firmware_status
create_unused(struct command *command)
{
	command->object = object_create(command->context, KIND_UNUSED, sizeof(struct object), NULL);
	return STATUS_OK;
}

static enum firmware_status
alloc_uar(struct command *command)
{
	struct uar *uar;

	if (command->card->numbers[KIND_UAR].used >= MAX_UARS)
		return STATUS_OVER_LIMIT;
	uar = object_create(command->context, KIND_UAR, sizeof(*uar), NULL);
	uar->page = hca_of(command->card)->uar_pages + (size_t)uar->object.number * PAGE_BYTES;
	command->object = &uar->object;
	return STATUS_OK;
}

static enum firmware_status
create_user(struct command *command)
{
	struct user *user = object_create(command->context, KIND_USER, sizeof(*user), NULL);

	user->may_send_raw = DEVX_GET(create_uctx_in, command->in, cap) & USER_MAY_SEND_RAW;
	command->object = &user->object;
	return STATUS_OK;
}

static enum firmware_status
destroy_user(struct command *command)
{
	command->card->account.reclaimed_objects +=
		hca_destroy_objects(command->card, command->object->number);
	return destroy(command);
}

static enum firmware_status
create_sq(struct command *command)
{
	const struct user *user = command_find(command, KIND_USER, command->uid);
	struct hca *hca = hca_of(command->card);
	enum firmware_status status =
		user != NULL && !user->may_send_raw ? STATUS_BAD_PARAMETER : cmd_create_sq(command);

	if (status == STATUS_OK) {
		hca->lowest_sq = MIN(hca->lowest_sq ?: UINT32_MAX, command->object->number);
		hca->highest_sq = MAX(hca->highest_sq, command->object->number);
	}
	return status;
}

static enum firmware_status
query_sq(struct command *command)
{
	DEVX_SET(queue_in, command->out, ctx.state, ((struct queue *)command->object)->state);
	return STATUS_OK;
}

static enum firmware_status
modify_tir(struct command *command)
{
	const void *tirc = DEVX_ADDR_OF(modify_tir_in, command->in, tirc);
	struct tir *tir = (struct tir *)command->object;

	if (DEVX_GET(modify_tir_in, command->in, change_lro) && !tirc_read_lro(command, tir, tirc))
		return STATUS_BAD_PARAMETER;
	if (DEVX_GET(modify_tir_in, command->in, change_hash) &&
	    !tirc_read_hash(command, tir, tirc))
		return STATUS_BAD_PARAMETER;
	if (DEVX_GET(modify_tir_in, command->in, change_self_lb))
		tir->self_loopback = DEVX_GET(tirc, tirc, self_lb_en);
	return STATUS_OK;
}

/* `kind` is that of the object which the command names. Without `run`, the shared one serves. */
static const struct kernel_operation {
	struct operation operation;
	enum kind kind;
} operations[] = {
	{{OP_ENABLE_HCA, HEADER, accept}, NO_OBJECT},
	{{OP_DISABLE_HCA, HEADER, reset}, NO_OBJECT},
	{{OP_INIT_HCA, HEADER, accept}, NO_OBJECT},
	{{OP_TEARDOWN_HCA, HEADER, accept}, NO_OBJECT},
	{{OP_QUERY_ISSI, HEADER, query_issi}, NO_OBJECT},
	{{OP_SET_ISSI, HEADER, accept}, NO_OBJECT},
	{{OP_QUERY_PAGES, HEADER, accept}, NO_OBJECT},
	{{OP_MANAGE_PAGES, HEADER, accept}, NO_OBJECT},
	{{OP_QUERY_HCA_CAP, HEADER, cmd_query_all_caps}, NO_OBJECT},
	{{OP_SET_HCA_CAP, HEADER, accept}, NO_OBJECT},
	{{OP_QUERY_ADAPTER, HEADER, query_adapter}, NO_OBJECT},
	{{OP_NOP, HEADER, accept}, NO_OBJECT},

	{{OP_CREATE_UCTX, BYTES(create_uctx_in), create_user}, NO_OBJECT},
	{{OP_DESTROY_UCTX, HEADER, destroy_user}, KIND_USER},
	{{OP_ALLOC_UAR, HEADER, alloc_uar}, NO_OBJECT},
	{{OP_DEALLOC_UAR, HEADER, destroy}, KIND_UAR},
	{{OP_CREATE_EQ, BYTES(create_eq_in), cmd_create_eq}, NO_OBJECT},
	{{OP_DESTROY_EQ, HEADER, destroy}, KIND_EQ},
	{{OP_DEALLOC_PD, HEADER, destroy}, KIND_PD},
	{{OP_DEALLOC_TRANSPORT_DOMAIN, HEADER, destroy}, KIND_TRANSPORT_DOMAIN},

	{{OP_CREATE_MKEY, BYTES(create_mkey_in), cmd_create_any_mkey}, NO_OBJECT},
	{{OP_DESTROY_MKEY, HEADER, destroy}, KIND_MKEY},
	{{OP_CREATE_UMEM, BYTES(create_umem_in), cmd_create_umem}, NO_OBJECT},
	{{OP_DESTROY_UMEM, HEADER, destroy}, KIND_UMEM},
	{{OP_CREATE_QP, BYTES(qp_in), cmd_create_qp}, NO_OBJECT},
	{{OP_RST2INIT_QP, BYTES(qp_in), cmd_modify_qp}, KIND_SQ},
	{{OP_INIT2RTR_QP, HEADER, cmd_modify_qp}, KIND_SQ},
	{{OP_RTR2RTS_QP, HEADER, cmd_modify_qp}, KIND_SQ},
	{{OP_2ERR_QP, HEADER, cmd_modify_qp}, KIND_SQ},
	{{OP_2RST_QP, HEADER, cmd_modify_qp}, KIND_SQ},
	{{OP_DESTROY_QP, HEADER, destroy}, KIND_SQ},

	{{OP_MODIFY_CQ, HEADER, accept}, KIND_CQ},
	{{OP_DESTROY_CQ, HEADER, destroy}, KIND_CQ},
	{{OP_CREATE_SQ, BYTES(queue_in), create_sq}, NO_OBJECT},
	{{OP_MODIFY_SQ, 0, NULL}, KIND_SQ},
	{{OP_QUERY_SQ, HEADER, query_sq}, KIND_SQ},
	{{OP_DESTROY_SQ, HEADER, destroy}, KIND_SQ},
	{{OP_MODIFY_RQ, 0, NULL}, KIND_RQ},
	{{OP_QUERY_RQ, 0, NULL}, KIND_RQ},
	{{OP_DESTROY_RQ, HEADER, destroy}, KIND_RQ},
	{{OP_MODIFY_RQT, 0, NULL}, KIND_RQT},
	{{OP_DESTROY_RQT, HEADER, destroy}, KIND_RQT},
	{{OP_MODIFY_TIR, BYTES(modify_tir_in), modify_tir}, KIND_TIR},
	{{OP_DESTROY_TIR, HEADER, destroy}, KIND_TIR},
	{{OP_MODIFY_TIS, HEADER, accept}, KIND_TIS},
	{{OP_QUERY_TIS, 0, NULL}, KIND_TIS},
	{{OP_DESTROY_TIS, HEADER, destroy}, KIND_TIS},
	{{OP_QUERY_Q_COUNTER, 0, NULL}, KIND_COUNTER},
	{{OP_DEALLOC_Q_COUNTER, HEADER, destroy}, KIND_COUNTER},
	{{OP_DEALLOC_FLOW_COUNTER, HEADER, cmd_dealloc_flow_counter}, NO_OBJECT},
	{{OP_DEALLOC_MODIFY_HEADER_CONTEXT, HEADER, destroy}, KIND_MODIFY_HEADER},
	{{OP_DEALLOC_PACKET_REFORMAT_CONTEXT, HEADER, destroy}, KIND_REFORMAT},
	{{OP_DESTROY_GENERAL_OBJECT, HEADER, destroy}, KIND_STEERING_MEMORY},

	{{OP_ACCESS_REG, HEADER, cmd_access_register}, NO_OBJECT},
	{{OP_QUERY_VPORT_STATE, HEADER, cmd_query_vport_state}, NO_OBJECT},
	{{OP_MODIFY_VPORT_STATE, HEADER, accept}, NO_OBJECT},
	{{OP_QUERY_NIC_VPORT_CONTEXT, HEADER, cmd_query_vport}, NO_OBJECT},
	{{OP_MODIFY_NIC_VPORT_CONTEXT, BYTES(modify_vport_in) + BYTES(vport_context),
	  cmd_modify_vport},
	 NO_OBJECT},
	{{OP_QUERY_VPORT_COUNTER, HEADER, cmd_query_vport_counter}, NO_OBJECT},
	{{OP_QUERY_VNIC_ENV, HEADER, cmd_query_vnic_env}, NO_OBJECT},
	{{OP_QUERY_ESW_FUNCTIONS, HEADER, accept}, NO_OBJECT},
	{{OP_QUERY_ESW_VPORT_CONTEXT, HEADER, accept}, NO_OBJECT},
	{{OP_MODIFY_ESW_VPORT_CONTEXT, HEADER, accept}, NO_OBJECT},
	{{OP_DELETE_VXLAN_UDP_DPORT, HEADER, cmd_delete_vxlan_port}, NO_OBJECT},
	{{OP_SET_L2_TABLE_ENTRY, HEADER, accept}, NO_OBJECT},
	{{OP_DELETE_L2_TABLE_ENTRY, HEADER, accept}, NO_OBJECT},
	{{OP_CREATE_LAG, HEADER, cmd_change_bond}, NO_OBJECT},
	{{OP_MODIFY_LAG, HEADER + BYTES(lagc), cmd_change_bond}, NO_OBJECT},
	{{OP_DESTROY_LAG, HEADER, cmd_change_bond}, NO_OBJECT},
	{{OP_CREATE_VPORT_LAG, HEADER, cmd_change_bond}, NO_OBJECT},
	{{OP_DESTROY_VPORT_LAG, HEADER, cmd_change_bond}, NO_OBJECT},
	{{OP_QUERY_LAG, HEADER, cmd_query_bond}, NO_OBJECT},

	/* mlx5_ib needs these to start, but only RDMA transports would use them. */
	{{OP_MAD_IFC, HEADER, accept}, NO_OBJECT},
	{{OP_QUERY_HCA_VPORT_PKEY, HEADER, accept}, NO_OBJECT},
	{{OP_ALLOC_XRCD, HEADER, create_unused}, NO_OBJECT},
	{{OP_DEALLOC_XRCD, HEADER, destroy}, KIND_UNUSED},
	{{OP_CREATE_XRC_SRQ, HEADER, create_unused}, NO_OBJECT},
	{{OP_DESTROY_XRC_SRQ, HEADER, destroy}, KIND_UNUSED},
	{{OP_CREATE_RMP, HEADER, create_unused}, NO_OBJECT},
	{{OP_DESTROY_RMP, HEADER, destroy}, KIND_UNUSED},
};

static uint32_t
named_number(const struct command *command, uint32_t opcode)
{
	if (opcode == OP_QUERY_Q_COUNTER && command->in_length >= BYTES(query_q_counter_in))
		return DEVX_GET(query_q_counter_in, command->in, counter_set_id);
	return DEVX_GET(mbox_in, command->in, object_number);
}

static void
adopt(struct object *object, uint16_t uid)
{
	object->published = true;
	object->uid = uid;
	for (unsigned int i = 0; i < object->held_count; i++)
		object->devx |= object->held[i]->kind == KIND_UMEM;
}

void
hca_execute(struct command *command)
{
	uint32_t opcode = DEVX_GET(mbox_in, command->in, opcode);
	const struct operation *operation = firmware_find(opcode);
	/* A user's QP is a looped one, which the shared commands serve. */
	bool is_users_qp = opcode >= OP_CREATE_QP && opcode <= OP_RTR2RTS_QP &&
			   DEVX_GET(mbox_in, command->in, uid) != 0;
	enum kind kind = NO_OBJECT;

	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		if (operations[i].operation.opcode != opcode)
			continue;
		kind = operations[i].kind;
		if (operations[i].operation.run != NULL && !(is_users_qp && operation != NULL))
			operation = &operations[i].operation;
	}
	if (is_users_qp && kind == KIND_SQ)
		kind = KIND_LOOP_QP;
	if (operation == NULL)
		card_violation(command->card, "firmware: command 0x%x is unknown", opcode);
	command->uid = DEVX_GET(mbox_in, command->in, uid);
	command->trusted = command->uid == 0;
	command->card->account.commands++;
	if (kind != NO_OBJECT) {
		command->object = command_find(command, kind, named_number(command, opcode));
		if (command->object == NULL) {
			DEVX_SET(mbox_out, command->out, status, STATUS_BAD_RESOURCE);
			return;
		}
	}
	/* Frames that arrived before a rule are not for it. */
	if (opcode == OP_SET_FLOW_TABLE_ENTRY && !sim.paused)
		receive_round(command->card, UINT_MAX, true);
	firmware_run(operation, command);
	if (kind == NO_OBJECT && command->object != NULL)
		adopt(command->object, command->uid);
}
