/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks an ioctl as the kernel's uverbs layer does, and finds its handler. */

#include "card/cx3/qp.h"
#include "uverbs/core/events.h"

#define EXTENDED(command) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##command)
/* Sets of attributes. The core's are numbered from 0, and the driver's from 0x1000. */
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

static const struct method methods[] = {
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, invoke_write,
	 CORE_UP_TO(UVERBS_ATTR_WRITE_CMD) | UHW, 0},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, get_context,
	 CORE_UP_TO(UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT) | UHW, 0},
	{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT, query_port,
	 CORE_UP_TO(UVERBS_ATTR_QUERY_PORT_RESP), BIT_OF(UVERBS_ATTR_QUERY_PORT_RESP)},
	{UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, alloc_async_event,
	 BIT_OF(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE),
	 BIT_OF(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE)},
	{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, create_cq,
	 CORE_UP_TO(UVERBS_ATTR_CREATE_CQ_EVENT_FD) | UHW, BIT_OF(UVERBS_ATTR_CREATE_CQ_HANDLE)},
	{UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_CREATE, create_wq,
	 CORE_UP_TO(UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM) | UHW, BIT_OF(UVERBS_ATTR_CREATE_WQ_HANDLE)},
	{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE, create_qp,
	 CORE_UP_TO(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM) | UHW, BIT_OF(UVERBS_ATTR_CREATE_QP_HANDLE)},
	{UVERBS_OBJECT_FLOW, MLX5_IB_METHOD_CREATE_FLOW, create_matcher_flow,
	 DRIVER_UP_TO(MLX5_IB_ATTR_CREATE_FLOW_FLAGS), BIT_OF(MLX5_IB_ATTR_CREATE_FLOW_HANDLE)},
	{MLX5_IB_OBJECT_FLOW_MATCHER, MLX5_IB_METHOD_FLOW_MATCHER_CREATE, create_matcher,
	 DRIVER_UP_TO(MLX5_IB_ATTR_FLOW_MATCHER_FT_TYPE),
	 BIT_OF(MLX5_IB_ATTR_FLOW_MATCHER_CREATE_HANDLE)},
	{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, alloc_uar,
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
	{MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG, register_umem,
	 DRIVER_UP_TO(MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP),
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
	{UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY, KIND_KEY,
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

/* The same commands, as mlx4_ib serves them. */
static const struct {
	handler *mlx5;
	handler *mlx4;
} mlx4_handlers[] = {
	{get_context, mlx4_get_context},
	{query_device, mlx4_query_device},
	{query_device_ex, mlx4_query_device_ex},
	{query_port, mlx4_query_port},
	{create_cq, mlx4_create_cq},
	{create_wq, mlx4_create_wq},
	{modify_wq, mlx4_modify_wq},
	{create_indirection_table, mlx4_create_table},
	{create_qp, mlx4_create_qp},
	{modify_qp, mlx4_modify_qp},
	{query_qp, mlx4_query_qp},
	{create_verbs_flow, mlx4_create_flow},
};

static handler *
for_this_model(handler *handle)
{
	for (size_t i = 0; i < ARRAY_SIZE(mlx4_handlers) && sim.connectx3; i++) {
		if (mlx4_handlers[i].mlx5 == handle)
			return mlx4_handlers[i].mlx4;
	}
	return handle;
}

bool
all_zero(const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (((const uint8_t *)bytes)[i] != 0)
			return false;
	}
	return true;
}

static void *
refuse(struct call *call, int error)
{
	if (call->error == 0)
		call->error = error;
	return NULL;
}

struct ib_uverbs_attr *
call_find(const struct call *call, uint16_t id)
{
	for (unsigned int i = 0; i < call->header->num_attrs; i++) {
		if (call->header->attrs[i].attr_id == id)
			return &call->header->attrs[i];
	}
	return NULL;
}

const void *
call_bytes(struct call *call, uint16_t id, size_t least, size_t *length)
{
	const struct ib_uverbs_attr *attribute = call_find(call, id);

	*length = 0;
	if (attribute == NULL || attribute->len < least)
		return refuse(call, -EINVAL);
	if (attribute->len > sizeof(attribute->data) && attribute->data == 0)
		return refuse(call, -EFAULT);
	*length = attribute->len;
	return *length <= sizeof(attribute->data) ? (const void *)&attribute->data :
						    (const void *)(uintptr_t)attribute->data;
}

void
call_struct(struct call *call, uint16_t id, void *to, size_t size, size_t least)
{
	size_t length;
	const uint8_t *from = call_bytes(call, id, least, &length);

	memset(to, 0, size);
	if (from == NULL)
		return;
	memcpy(to, from, MIN(length, size));
	if (length > size && !all_zero(from + size, length - size))
		refuse(call, -EOPNOTSUPP);
}

uint64_t
call_number(struct call *call, uint16_t id)
{
	uint64_t wide;
	uint32_t narrow;
	size_t length;
	const void *from = call_bytes(call, id, sizeof(narrow), &length);

	if (length == sizeof(wide)) {
		memcpy(&wide, from, sizeof(wide));
		return wide;
	}
	if (length == sizeof(narrow)) {
		memcpy(&narrow, from, sizeof(narrow));
		return narrow;
	}
	refuse(call, -EINVAL);
	return 0;
}

uint64_t
call_optional_number(struct call *call, uint16_t id)
{
	return call_find(call, id) != NULL ? call_number(call, id) : 0;
}

void *
call_any_object(struct call *call, uint16_t id)
{
	const struct ib_uverbs_attr *attribute = call_find(call, id);
	struct object *object;

	if (attribute == NULL || attribute->len != 0)
		return refuse(call, -EINVAL);
	object = object_by_handle(call->context, attribute->data);
	return object != NULL ? object : refuse(call, -ENOENT);
}

static void *
verbs_object(struct call *call, struct object *object, enum kind kind)
{
	if (object == NULL || object->kind != kind || object->devx)
		return refuse(call, -EINVAL);
	return object;
}

void *
call_object(struct call *call, uint16_t id, enum kind kind)
{
	return verbs_object(call, call_any_object(call, id), kind);
}

void *
call_handle(struct call *call, uint32_t handle, enum kind kind)
{
	return verbs_object(call, object_by_handle(call->context, handle), kind);
}

size_t
call_size(const struct call *call, uint16_t id)
{
	const struct ib_uverbs_attr *attribute = call_find(call, id);

	return attribute != NULL ? attribute->len : 0;
}

void
call_reply(struct call *call, uint16_t id, const void *from, size_t size)
{
	struct ib_uverbs_attr *attribute = call_find(call, id);
	void *to;

	if (attribute == NULL || attribute->len == 0)
		return;
	to = (void *)(uintptr_t)attribute->data;
	memset(to, 0, attribute->len);
	memcpy(to, from, MIN(size, attribute->len));
	attribute->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
}

void
call_reply_u32(struct call *call, uint16_t id, uint32_t value)
{
	call_reply(call, id, &value, sizeof(value));
}

void
call_reply_id(struct call *call, uint16_t id, uint64_t value)
{
	struct ib_uverbs_attr *attribute = call_find(call, id);

	if (attribute != NULL)
		attribute->data = value;
}

void
call_reply_object(struct call *call, uint16_t id, struct object *object)
{
	object_publish(object);
	call_reply_id(call, id, object->handle);
}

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
		return call->context->ready ? for_this_model(command->handle)(call) : -EINVAL;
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
destroy(struct call *call, const struct destructor *destructor)
{
	uint16_t id = (uint32_t)destructor->attributes != 0 ? 0 : UVERBS_ATTR_UHW_IN;
	int error = check_attributes(call->header, destructor->attributes, destructor->attributes);
	enum kind kind = sim.connectx3 && destructor->kind == KIND_RQ ? KIND_WQ : destructor->kind;
	struct object *object =
		kind == KIND_COUNT ? call_any_object(call, id) : call_object(call, id, kind);

	if (error != 0 || object == NULL)
		return error != 0 ? error : call->error;
	if (destructor->kind == KIND_COUNT && !object->devx)
		return -EINVAL;
	if (object->users != 0)
		return -EBUSY;
	/* A queue's second attribute counts its events that were read. */
	call_reply_u32(call, id + 1, events_withdraw(object));
	object_destroy(object);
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
	if (!call->context->ready && method->handle != get_context &&
	    method->handle != invoke_write)
		return -EINVAL;
	/* Any context may ask for the card's capabilities. */
	if (is_devx(method->object) && !call->context->devx && method->handle != devx_general)
		return -EINVAL;
	return for_this_model(method->handle)(call);
}

int
uverbs_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct card *card = context->card;
	struct call call = {context, card, header, 0};

	if (header == NULL)
		return -EFAULT;
	if (header->length != sizeof(*header) + header->num_attrs * sizeof(header->attrs[0]))
		return -EINVAL;
	if (header->reserved1 != 0 || header->reserved2 != 0)
		return -EPROTONOSUPPORT;
	if (card->removed)
		return -EIO;
	if (header->driver_id != (sim.connectx3 ? RDMA_DRIVER_MLX4 : RDMA_DRIVER_MLX5))
		return -EINVAL;
	card->account.commands++;
	/* mlx4_ib has no objects or methods of its own. */
	if (sim.connectx3 && ((header->object_id | header->method_id) & UVERBS_ID_NS_MASK))
		return -EPROTONOSUPPORT;
	if (is_devx(header->object_id) && !card_has(card, SIM_FEATURE_DEVX))
		return -EPROTONOSUPPORT;
	for (size_t i = 0; i < ARRAY_SIZE(destructors); i++) {
		if (destructors[i].object == header->object_id &&
		    destructors[i].method == header->method_id)
			return destroy(&call, &destructors[i]);
	}
	if (countdown_fires(&card->failing_command)) {
		abandon_reregistration(&call);
		return -card->failing_command.value;
	}
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (methods[i].object == header->object_id &&
		    methods[i].method == header->method_id)
			return run_method(&call, &methods[i]);
	}
	return -EPROTONOSUPPORT;
}
