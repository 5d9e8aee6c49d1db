/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stddef.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/device.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/events.h"
#include "uverbs/core/file.h"
#include "uverbs/core/flow.h"
#include "uverbs/core/mr.h"
#include "uverbs/core/qp.h"
#include "uverbs/dispatch.h"
#include "uverbs/mlx5/counters.h"
#include "uverbs/mlx5/device.h"
#include "uverbs/mlx5/device_memory.h"
#include "uverbs/mlx5/devx.h"
#include "uverbs/mlx5/matcher.h"
#include "uverbs/mlx5/mr.h"

#define EXTENDED(command) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##command)
/* These make masks of attributes. The core's count from 0, and the driver's from 0x1000. */
#define BIT_OF(id) (UINT64_C(1) << (((id) >> UVERBS_ID_NS_SHIFT) * 32 + ((id)&31)))
#define CORE_UP_TO(id) (2 * BIT_OF(id) - 1)
#define DRIVER_UP_TO(id) (2 * BIT_OF(id) - BIT_OF(UVERBS_ATTR_UHW_IN))
#define UHW DRIVER_UP_TO(UVERBS_ATTR_UHW_OUT)

struct method {
	uint16_t object;
	uint16_t method;
	handler *handle;
	uint64_t attributes;
	uint64_t required; /* outputs only: the handler asks for its inputs */
};

/* A method that destroys the object in its first attribute. */
struct destructor {
	uint16_t object;
	uint16_t method;
	enum kind kind; /* KIND_COUNT for any that DEVX_OBJ_CREATE made */
	uint64_t attributes;
};

/* A command of the older write() interface, which arrives inside INVOKE_WRITE. */
struct write_command {
	uint32_t command;
	handler *handle;
	size_t request_size;
	size_t response_size;
};

static handler invoke_write;

/* Defines a handler that passes the whole command to the card's driver. */
#define DRIVER_HANDLER(name)                                                                       \
	static int name(struct call *call)                                                         \
	{                                                                                          \
		return call->driver->name(call);                                                   \
	}

/* Defines one for a command that makes an object which can fail later. */
#define WATCHING_HANDLER(name, KIND)                                                               \
	static int name(struct call *call)                                                         \
	{                                                                                          \
		int error = call->driver->name(call);                                              \
                                                                                                   \
		if (error == 0)                                                                    \
			events_watch(call, UVERBS_ATTR_CREATE_##KIND##_HANDLE,                     \
				     UVERBS_ATTR_CREATE_##KIND##_USER_HANDLE,                      \
				     UVERBS_ATTR_CREATE_##KIND##_EVENT_FD);                        \
		return error;                                                                      \
	}

DRIVER_HANDLER(get_context)
DRIVER_HANDLER(query_device_ex)
DRIVER_HANDLER(modify_wq)
WATCHING_HANDLER(create_cq, CQ)
WATCHING_HANDLER(create_wq, WQ)
WATCHING_HANDLER(create_qp, QP)

/* mlx4_ib cannot describe a context a second time, so none of its contexts can be imported. */
static int
query_context(struct call *call)
{
	return call->driver->has_own_methods ? mlx5_query_context(call) : -EOPNOTSUPP;
}

static int
register_dmabuf(struct call *call)
{
	return call->driver->has_own_methods ? mlx5_register_dmabuf(call) : -EOPNOTSUPP;
}

static int
alloc_dm(struct call *call)
{
	return call->driver->has_own_methods ? mlx5_alloc_dm(call) : -EOPNOTSUPP;
}

static const struct method methods[] = {
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, invoke_write,
	 CORE_UP_TO(UVERBS_ATTR_WRITE_CMD) | UHW, 0},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, get_context,
	 CORE_UP_TO(UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT) | UHW, 0},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT, query_context,
	 CORE_UP_TO(UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT) |
		 BIT_OF(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX),
	 0},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT, query_port,
	 CORE_UP_TO(UVERBS_ATTR_QUERY_PORT_RESP), BIT_OF(UVERBS_ATTR_QUERY_PORT_RESP)},
	{UVERBS_OBJECT_DEVICE, MLX5_IB_METHOD_QUERY_PORT, mlx5_query_vport,
	 DRIVER_UP_TO(MLX5_IB_ATTR_QUERY_PORT), BIT_OF(MLX5_IB_ATTR_QUERY_PORT)},
	{UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, alloc_async_event,
	 BIT_OF(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE),
	 BIT_OF(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE)},
	{UVERBS_OBJECT_PD, MLX5_IB_METHOD_PD_QUERY, mlx5_query_pd,
	 DRIVER_UP_TO(MLX5_IB_ATTR_QUERY_PD_RESP_PDN), BIT_OF(MLX5_IB_ATTR_QUERY_PD_RESP_PDN)},
	{UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, register_dmabuf,
	 CORE_UP_TO(UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY), BIT_OF(UVERBS_ATTR_REG_DMABUF_MR_HANDLE)},
	{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, create_cq,
	 CORE_UP_TO(UVERBS_ATTR_CREATE_CQ_EVENT_FD) | UHW, BIT_OF(UVERBS_ATTR_CREATE_CQ_HANDLE)},
	{UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_CREATE, create_wq,
	 CORE_UP_TO(UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM) | UHW, BIT_OF(UVERBS_ATTR_CREATE_WQ_HANDLE)},
	{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE, create_qp,
	 CORE_UP_TO(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM) | UHW, BIT_OF(UVERBS_ATTR_CREATE_QP_HANDLE)},
	{UVERBS_OBJECT_FLOW, MLX5_IB_METHOD_CREATE_FLOW, mlx5_create_matcher_flow,
	 DRIVER_UP_TO(MLX5_IB_ATTR_CREATE_FLOW_FLAGS), BIT_OF(MLX5_IB_ATTR_CREATE_FLOW_HANDLE)},
	{MLX5_IB_OBJECT_FLOW_MATCHER, MLX5_IB_METHOD_FLOW_MATCHER_CREATE, mlx5_create_matcher,
	 DRIVER_UP_TO(MLX5_IB_ATTR_FLOW_MATCHER_FT_TYPE),
	 BIT_OF(MLX5_IB_ATTR_FLOW_MATCHER_CREATE_HANDLE)},
	{UVERBS_OBJECT_FLOW_ACTION, MLX5_IB_METHOD_FLOW_ACTION_CREATE_MODIFY_HEADER,
	 mlx5_create_modify_header, DRIVER_UP_TO(MLX5_IB_ATTR_CREATE_MODIFY_HEADER_FT_TYPE),
	 BIT_OF(MLX5_IB_ATTR_CREATE_MODIFY_HEADER_HANDLE)},
	{UVERBS_OBJECT_FLOW_ACTION, MLX5_IB_METHOD_FLOW_ACTION_CREATE_PACKET_REFORMAT,
	 mlx5_create_reformat, DRIVER_UP_TO(MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_DATA_BUF),
	 BIT_OF(MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_HANDLE)},
	{UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_CREATE, mlx5_create_counters,
	 BIT_OF(UVERBS_ATTR_CREATE_COUNTERS_HANDLE), BIT_OF(UVERBS_ATTR_CREATE_COUNTERS_HANDLE)},
	{UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_READ, mlx5_read_counters,
	 CORE_UP_TO(UVERBS_ATTR_READ_COUNTERS_FLAGS), BIT_OF(UVERBS_ATTR_READ_COUNTERS_BUFF)},
	{UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, alloc_dm,
	 CORE_UP_TO(UVERBS_ATTR_ALLOC_DM_ALIGNMENT) | DRIVER_UP_TO(MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE),
	 BIT_OF(UVERBS_ATTR_ALLOC_DM_HANDLE) | BIT_OF(MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET)},
	{UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG, mlx5_register_dm_mr,
	 CORE_UP_TO(UVERBS_ATTR_REG_DM_MR_RESP_RKEY), BIT_OF(UVERBS_ATTR_REG_DM_MR_HANDLE)},
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, mlx5_alloc_uar,
	 DRIVER_UP_TO(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID),
	 DRIVER_UP_TO(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID)},
	{MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER, devx_general,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT), BIT_OF(MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT)},
	{MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_QUERY_EQN, devx_query_eqn,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN),
	 BIT_OF(MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN)},
	{MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE, devx_create,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT),
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT)},
	{MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY, devx_modify,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT),
	 BIT_OF(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT)},
	{MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY, devx_query,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT),
	 BIT_OF(MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT)},
	{MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_ASYNC_QUERY, devx_query_async,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_OUT_LEN),
	 BIT_OF(MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_FD)},
	{MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG, mlx5_register_umem,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD),
	 BIT_OF(MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE) | BIT_OF(MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID)},
	{MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD, MLX5_IB_METHOD_DEVX_ASYNC_CMD_FD_ALLOC,
	 devx_alloc_async_fd, BIT_OF(MLX5_IB_ATTR_DEVX_ASYNC_CMD_FD_ALLOC_HANDLE),
	 BIT_OF(MLX5_IB_ATTR_DEVX_ASYNC_CMD_FD_ALLOC_HANDLE)},
	{MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD, MLX5_IB_METHOD_DEVX_ASYNC_EVENT_FD_ALLOC,
	 devx_alloc_event_channel, DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_FLAGS),
	 BIT_OF(MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE)},
	{MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT, devx_subscribe,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE), 0},
};

static const struct destructor destructors[] = {
	{UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY, KIND_PD,
	 BIT_OF(UVERBS_ATTR_DESTROY_PD_HANDLE)},
	{UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY, KIND_MKEY,
	 BIT_OF(UVERBS_ATTR_DESTROY_MR_HANDLE)},
	{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY, KIND_CQ,
	 CORE_UP_TO(UVERBS_ATTR_DESTROY_CQ_RESP)},
	{UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_DESTROY, KIND_RQ,
	 CORE_UP_TO(UVERBS_ATTR_DESTROY_WQ_RESP)},
	{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY, KIND_QP,
	 CORE_UP_TO(UVERBS_ATTR_DESTROY_QP_RESP)},
	{UVERBS_OBJECT_RWQ_IND_TBL, UVERBS_METHOD_RWQ_IND_TBL_DESTROY, KIND_RQT,
	 BIT_OF(UVERBS_ATTR_DESTROY_RWQ_IND_TBL_HANDLE)},
	{UVERBS_OBJECT_FLOW, UVERBS_METHOD_FLOW_DESTROY, KIND_FLOW,
	 BIT_OF(UVERBS_ATTR_DESTROY_FLOW_HANDLE)},
	{UVERBS_OBJECT_FLOW, MLX5_IB_METHOD_DESTROY_FLOW, KIND_FLOW,
	 BIT_OF(MLX5_IB_ATTR_DESTROY_FLOW_HANDLE)},
	{MLX5_IB_OBJECT_FLOW_MATCHER, MLX5_IB_METHOD_FLOW_MATCHER_DESTROY, KIND_MATCHER,
	 BIT_OF(MLX5_IB_ATTR_FLOW_MATCHER_DESTROY_HANDLE)},
	{UVERBS_OBJECT_FLOW_ACTION, UVERBS_METHOD_FLOW_ACTION_DESTROY, KIND_FLOW_ACTION,
	 BIT_OF(UVERBS_ATTR_DESTROY_FLOW_ACTION_HANDLE)},
	{UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_DESTROY, KIND_VERBS_COUNTERS,
	 BIT_OF(UVERBS_ATTR_DESTROY_COUNTERS_HANDLE)},
	{UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE, KIND_STEERING_MEMORY,
	 BIT_OF(UVERBS_ATTR_FREE_DM_HANDLE)},
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, KIND_UAR,
	 BIT_OF(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE)},
	{MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG, KIND_UMEM,
	 BIT_OF(MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE)},
	{MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY, KIND_COUNT,
	 BIT_OF(MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE)},
};

static const struct write_command write_commands[] = {
	{IB_USER_VERBS_CMD_QUERY_DEVICE, query_device, sizeof(struct ib_uverbs_query_device),
	 sizeof(struct ib_uverbs_query_device_resp)},
	{EXTENDED(QUERY_DEVICE), query_device_ex, sizeof(struct ib_uverbs_ex_query_device),
	 offsetof(struct ib_uverbs_ex_query_device_resp, odp_caps)},
	{IB_USER_VERBS_CMD_ALLOC_PD, alloc_pd, sizeof(struct ib_uverbs_alloc_pd),
	 sizeof(struct ib_uverbs_alloc_pd_resp)},
	{IB_USER_VERBS_CMD_REG_MR, register_mr, sizeof(struct ib_uverbs_reg_mr),
	 sizeof(struct ib_uverbs_reg_mr_resp)},
	{IB_USER_VERBS_CMD_REREG_MR, reregister_mr, sizeof(struct ib_uverbs_rereg_mr),
	 sizeof(struct ib_uverbs_rereg_mr_resp)},
	{IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, create_completion_channel,
	 sizeof(struct ib_uverbs_create_comp_channel),
	 sizeof(struct ib_uverbs_create_comp_channel_resp)},
	{IB_USER_VERBS_CMD_MODIFY_QP, modify_qp, sizeof(struct ib_uverbs_modify_qp), 0},
	{IB_USER_VERBS_CMD_QUERY_QP, query_qp, sizeof(struct ib_uverbs_query_qp),
	 sizeof(struct ib_uverbs_query_qp_resp)},
	{EXTENDED(MODIFY_WQ), modify_wq, sizeof(struct ib_uverbs_ex_modify_wq), 0},
	{EXTENDED(CREATE_RWQ_IND_TBL), create_indirection_table,
	 sizeof(struct ib_uverbs_ex_create_rwq_ind_table),
	 sizeof(struct ib_uverbs_ex_create_rwq_ind_table_resp)},
	{EXTENDED(CREATE_FLOW), create_verbs_flow, sizeof(struct ib_uverbs_create_flow),
	 sizeof(struct ib_uverbs_create_flow_resp)},
};

static int
invoke_write(struct call *call)
{
	uint64_t number = call_number(call, UVERBS_ATTR_WRITE_CMD);

	if (call->error != 0)
		return call->error;
	for (size_t i = 0; i < ARRAY_SIZE(write_commands); i++) {
		const struct write_command *command = &write_commands[i];

		if (command->command != number)
			continue;
		if (call_size(call, UVERBS_ATTR_CORE_IN) < command->request_size ||
		    call_size(call, UVERBS_ATTR_CORE_OUT) < command->response_size)
			return -ENOSPC;
		return call->file->ready ? command->handle(call) : -EINVAL;
	}
	return -EOPNOTSUPP;
}

static int
check_attributes(const struct ib_uverbs_ioctl_hdr *header, uint64_t known, uint64_t required)
{
	uint64_t seen = 0;

	for (unsigned int i = 0; i < header->num_attrs; i++) {
		const struct ib_uverbs_attr *attribute = &header->attrs[i];
		uint16_t id = attribute->attr_id;

		if ((id & ~(UVERBS_ATTR_UHW_IN | 31)) || !(known & BIT_OF(id))) {
			if (attribute->flags & UVERBS_ATTR_F_MANDATORY)
				return -EPROTONOSUPPORT;
			continue;
		}
		if (seen & BIT_OF(id))
			return -EINVAL;
		seen |= BIT_OF(id);
	}
	return (required & ~seen) != 0 ? -EINVAL : 0;
}

static int
run_destructor(struct call *call, const struct destructor *destructor)
{
	uint16_t id = (uint32_t)destructor->attributes != 0 ? 0 : UVERBS_ATTR_UHW_IN;
	int error = check_attributes(call->header, destructor->attributes, destructor->attributes);
	enum kind kind = destructor->kind == KIND_RQ ? call->driver->wq_kind : destructor->kind;
	struct object *object =
		kind == KIND_COUNT ? call_any_object(call, id) : call_object(call, id, kind);
	struct events_read read;

	if (error != 0 || object == NULL)
		return error != 0 ? error : call->error;
	if (destructor->kind == KIND_COUNT && !object->devx)
		return -EINVAL;
	if (object->users != 0)
		return -EBUSY;
	/* The second attribute of a CQ, WQ or QP gets the count of its events that were read. */
	read = events_withdraw(object);
	if (kind == KIND_CQ)
		call_reply(call, id + 1, &read, sizeof(read));
	else
		call_reply_u32(call, id + 1, read.failures);
	handle_destroy(object);
	return 0;
}

static bool
is_devx(uint16_t object)
{
	return object == MLX5_IB_OBJECT_DEVX || object == MLX5_IB_OBJECT_DEVX_OBJ ||
	       object == MLX5_IB_OBJECT_DEVX_UMEM || object == MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD ||
	       object == MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD;
}

static int
run_method(struct call *call, const struct method *method)
{
	int error = check_attributes(call->header, method->attributes, method->required);

	if (error != 0)
		return error;
	if (!call->file->ready && method->handle != get_context && method->handle != invoke_write)
		return -EINVAL;
	/* Any context may ask for the card's capabilities. */
	if (is_devx(method->object) && !call->file->devx && method->handle != devx_general)
		return -EINVAL;
	return method->handle(call);
}

static const struct destructor *
destructor_of(const struct ib_uverbs_ioctl_hdr *header)
{
	for (size_t i = 0; i < ARRAY_SIZE(destructors); i++)
		if (destructors[i].object == header->object_id &&
		    destructors[i].method == header->method_id)
			return &destructors[i];
	return NULL;
}

/*
 * Linux lets a program destroy what is left of its objects. For a queue it also tells how many
 * events were read, which we no longer know.
 */
static int
answer_after_removal(const struct ib_uverbs_ioctl_hdr *header)
{
	const struct destructor *destructor = destructor_of(header);

	return destructor == NULL || destructor->kind == KIND_CQ || destructor->kind == KIND_RQ ||
			       destructor->kind == KIND_QP ?
		       -EIO :
		       0;
}

int
uverbs_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct card *card = context->card;
	struct uverbs_file *file = file_of(context);
	const struct uverbs_driver *driver = file->driver;
	struct call call = {file, driver, context, card, header, 0};

	if (header == NULL)
		return -EFAULT;
	if (header->length != sizeof(*header) + header->num_attrs * sizeof(header->attrs[0]))
		return -EINVAL;
	if (header->reserved1 != 0 || header->reserved2 != 0)
		return -EPROTONOSUPPORT;
	if (card->removed)
		return answer_after_removal(header);
	if (header->driver_id != driver->id)
		return -EINVAL;
	card->account.commands++;
	if (!driver->has_own_methods &&
	    ((header->object_id | header->method_id) & UVERBS_ID_NS_MASK))
		return -EPROTONOSUPPORT;
	if (is_devx(header->object_id) && !card_has(card, SIM_FEATURE_DEVX))
		return -EPROTONOSUPPORT;
	if (destructor_of(header) != NULL)
		return run_destructor(&call, destructor_of(header));
	if (countdown_fires(&card->failing_command)) {
		if (driver->command_failed != NULL)
			driver->command_failed(&call, card->failing_command.value);
		return -card->failing_command.value;
	}
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (methods[i].object == header->object_id &&
		    methods[i].method == header->method_id)
			return run_method(&call, &methods[i]);
	}
	return -EPROTONOSUPPORT;
}
