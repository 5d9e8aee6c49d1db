/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <infiniband/mlx5dv.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/cq.h"
#include "card/cx5/command.h"
#include "card/cx5/firmware.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/flow/loop_qp.h"
#include "card/cx5/layouts.h"
#include "card/steering/counters.h"
#include "uverbs/core/call.h"
#include "uverbs/core/device.h"
#include "uverbs/core/events.h"
#include "uverbs/mlx5/devx.h"
#include "uverbs/mlx5/qp_watch.h"

enum {
	FIRST_EVENT_QUEUE = 0x10,
	EVENT_COMPLETION = 0,
	EVENT_CQ_ERROR = 4,
	EVENT_QUEUE_FATAL = 5,
	MAX_EVENT_TYPES = 16,
};

/* A command that a DevX method lets through. Every list of them ends with an empty entry. */
struct permit {
	unsigned int opcode;
	enum kind kind; /* of the object behind the handle, or KIND_COUNT if there is none */
};

static const struct permit general_commands[] = {
	{OP_QUERY_HCA_CAP, KIND_COUNT},
	{OP_QUERY_NIC_VPORT_CONTEXT, KIND_COUNT},
	{OP_SYNC_STEERING, KIND_COUNT},
	{0},
};

/* A context that was opened without DevX may send these. */
static const struct permit public_commands[] = {
	{OP_QUERY_HCA_CAP, KIND_COUNT},
	{0},
};

static const struct permit create_commands[] = {
	{OP_ALLOC_PD, KIND_COUNT},
	{OP_ALLOC_TRANSPORT_DOMAIN, KIND_COUNT},
	{OP_ALLOC_Q_COUNTER, KIND_COUNT},
	{OP_CREATE_TIS, KIND_COUNT},
	{OP_CREATE_MKEY, KIND_COUNT},
	{OP_CREATE_CQ, KIND_COUNT},
	{OP_CREATE_SQ, KIND_COUNT},
	{OP_CREATE_RQ, KIND_COUNT},
	{OP_CREATE_RQT, KIND_COUNT},
	{OP_CREATE_TIR, KIND_COUNT},
	{OP_ADD_VXLAN_UDP_DPORT, KIND_COUNT},
	{OP_CREATE_FLOW_TABLE, KIND_COUNT},
	{OP_CREATE_FLOW_GROUP, KIND_COUNT},
	{OP_SET_FLOW_TABLE_ENTRY, KIND_COUNT},
	{OP_ALLOC_FLOW_COUNTER, KIND_COUNT},
	{OP_ALLOC_MODIFY_HEADER_CONTEXT, KIND_COUNT},
	{OP_ALLOC_PACKET_REFORMAT_CONTEXT, KIND_COUNT},
	{OP_CREATE_QP, KIND_COUNT},
	{0},
};

static const struct permit modify_commands[] = {
	{OP_MODIFY_SQ, KIND_SQ},
	{OP_MODIFY_RQ, KIND_RQ},
	{OP_MODIFY_RQT, KIND_RQT},
	{OP_RST2INIT_QP, KIND_LOOP_QP},
	{OP_INIT2RTR_QP, KIND_LOOP_QP},
	{OP_RTR2RTS_QP, KIND_LOOP_QP},
	{0},
};

static const struct permit query_commands[] = {
	{OP_QUERY_TIS, KIND_TIS},
	{OP_QUERY_TIS, KIND_QP},
	{OP_QUERY_RQ, KIND_RQ},
	{OP_QUERY_Q_COUNTER, KIND_COUNTER},
	{OP_QUERY_FLOW_TABLE, KIND_FLOW_TABLE},
	{OP_QUERY_FLOW_COUNTER, KIND_FLOW_COUNTER},
	{0},
};

static bool
is_permitted(const struct command *command, const struct permit *permit)
{
	enum kind kind = command->object != NULL ? command->object->kind : KIND_COUNT;

	/* To change an entry is not to make one. */
	if (DEVX_GET(mbox_in, command->in, opcode) == OP_SET_FLOW_TABLE_ENTRY &&
	    DEVX_GET(mbox_in, command->in, op_mod) != 0)
		return false;
	for (; permit->opcode != 0; permit++) {
		if (permit->opcode == DEVX_GET(mbox_in, command->in, opcode) &&
		    permit->kind == kind)
			return true;
	}
	return false;
}

/* The kernel makes sure that the mailbox names the object behind the handle. */
static bool
names_its_object(const struct command *command)
{
	const struct object *object = command->object;

	if (object == NULL)
		return true;
	if (object->kind == KIND_COUNTER)
		return DEVX_GET(query_q_counter_in, command->in, counter_set_id) == object->number;
	if (object->kind == KIND_FLOW_TABLE)
		return DEVX_GET(flow_table_in, command->in, table_id) == object->number;
	if (object->kind == KIND_FLOW_COUNTER)
		return flow_counters_find(command->card, DEVX_GET(query_flow_counter_in,
								  command->in, flow_counter_id)) ==
		       (const void *)object;
	return DEVX_GET(mbox_in, command->in, object_number) == object->number;
}

/* Checks and runs the command in attribute `in_id`. -EREMOTEIO says that its reply is a refusal. */
static int
run_checked(struct call *call, uint16_t in_id, const struct permit *permits,
	    struct command *command)
{
	command->in = call_bytes(call, in_id, DEVX_ST_SZ_BYTES(mbox_in), &command->in_length);
	if (call->error != 0)
		return call->error;
	if (command->out_length < DEVX_ST_SZ_BYTES(mbox_out) ||
	    DEVX_GET(mbox_in, command->in, vhca_tunnel_id) != 0 || !is_permitted(command, permits))
		return -EINVAL;
	if (firmware_command_is_whole(command) && !names_its_object(command))
		return -EINVAL;
	return firmware_execute(command) == STATUS_OK ? 0 : -EREMOTEIO;
}

/* The same, with the reply in the next attribute. */
static int
pass_to_firmware(struct call *call, uint16_t in_id, const struct permit *permits,
		 struct object **object)
{
	struct command command = {call->context, call->card, .object = *object,
				  .out_length = call_size(call, in_id + 1)};
	int error = run_checked(call, in_id, permits, &command);

	if (command.long_out != NULL)
		call_reply(call, in_id + 1, command.long_out, command.out_length);
	else if (error == 0 || error == -EREMOTEIO)
		call_reply(call, in_id + 1, command.out, sizeof(command.out));
	free(command.long_out);
	*object = command.object;
	return error;
}

int
devx_general(struct call *call)
{
	struct object *none = NULL;

	return pass_to_firmware(call, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN,
				call->file->devx ? general_commands : public_commands, &none);
}

int
devx_create(struct call *call)
{
	struct object *object = NULL;
	int error = pass_to_firmware(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN, create_commands,
				     &object);

	if (object == NULL)
		return error;
	object->devx = true;
	if (object->kind == KIND_LOOP_QP)
		qp_watch_add(loop_qp_uar(object));
	call_reply_object(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, object);
	return 0;
}

int
devx_modify(struct call *call)
{
	struct object *object = call_any_object(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE);

	return pass_to_firmware(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN, modify_commands,
				&object);
}

int
devx_query(struct call *call)
{
	struct object *object = call_any_object(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE);

	return pass_to_firmware(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN, query_commands, &object);
}

/* The command runs at once, so its reply is there before the call returns. */
int
devx_query_async(struct call *call)
{
	const struct ib_uverbs_attr *fd = call_find(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_FD);
	uint64_t id = call_number(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_WR_ID);
	struct command command = {
		call->context, call->card,
		.object = call_any_object(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_HANDLE),
		.out_length =
			(uint16_t)call_number(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_OUT_LEN)};
	int error = run_checked(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_CMD_IN, query_commands,
				&command);
	struct mlx5_ib_uapi_devx_async_cmd_hdr *reply;

	if (error != 0 && error != -EREMOTEIO)
		return error;
	reply = allocate(1, sizeof(*reply) + command.out_length);
	reply->wr_id = id;
	if (command.long_out != NULL)
		memcpy(reply->out_data, command.long_out, command.out_length);
	else
		memcpy(reply->out_data, command.out, MIN(command.out_length, sizeof(command.out)));
	error = events_post_reply(call->context, fd, reply, sizeof(*reply) + command.out_length);
	free(command.long_out);
	free(reply);
	return error;
}

int
devx_query_eqn(struct call *call)
{
	uint64_t vector = call_number(call, MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC);

	if (call->error != 0)
		return call->error;
	if (vector >= COMPLETION_VECTORS)
		return -ENOENT;
	call_reply_u32(call, MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, FIRST_EVENT_QUEUE + vector);
	return 0;
}

int
devx_alloc_async_fd(struct call *call)
{
	int fd = events_open_channel(call->context, true);

	if (fd < 0)
		return fd;
	call_reply_id(call, MLX5_IB_ATTR_DEVX_ASYNC_CMD_FD_ALLOC_HANDLE, fd);
	return 0;
}

int
devx_alloc_event_channel(struct call *call)
{
	uint64_t flags = call_number(call, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_FLAGS);
	int fd;

	if (call->error != 0)
		return call->error;
	/* Without this flag, each event would carry the firmware's EQE, which is not modelled. */
	if (flags != MLX5_IB_UAPI_DEVX_CR_EV_CH_FLAGS_OMIT_DATA)
		return flags == 0 ? -EOPNOTSUPP : -EINVAL;
	fd = events_open_channel(call->context, true);
	if (fd < 0)
		return fd;
	call_reply_id(call, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE, fd);
	return 0;
}

int
devx_subscribe(struct call *call)
{
	const struct ib_uverbs_attr *fd =
		call_find(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_HANDLE);
	uint64_t cookie = call_optional_number(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE);
	struct object *object;
	const uint16_t *types;
	size_t length;
	int error = 0;

	if (call_find(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE) == NULL ||
	    call_find(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_NUM) != NULL)
		return -EOPNOTSUPP;
	object = call_any_object(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE);
	types = call_bytes(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST, sizeof(*types),
			   &length);
	if (call->error != 0)
		return call->error;
	if (fd == NULL || !object->devx || length > MAX_EVENT_TYPES * sizeof(*types))
		return -EINVAL;
	for (size_t i = 0; i < length / sizeof(*types) && error == 0; i++) {
		bool is_cq = object->kind == KIND_CQ;
		bool is_queue = object->kind == KIND_SQ || object->kind == KIND_RQ;

		if (is_cq && types[i] == EVENT_COMPLETION)
			error = events_subscribe(object, EVENTS_COMPLETION, fd, cookie);
		else if ((is_cq && types[i] == EVENT_CQ_ERROR) ||
			 (is_queue && types[i] == EVENT_QUEUE_FATAL))
			error = events_subscribe(object, EVENTS_FAILURE, fd, cookie);
		else
			error = -EOPNOTSUPP;
	}
	return error;
}
