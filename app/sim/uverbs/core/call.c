/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "uverbs/core/call.h"
#include "uverbs/core/file.h"

static void *
set_error(struct call *call, int error)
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
		return set_error(call, -EINVAL);
	if (attribute->len > sizeof(attribute->data) && attribute->data == 0)
		return set_error(call, -EFAULT);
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
		set_error(call, -EOPNOTSUPP);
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
	set_error(call, -EINVAL);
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
		return set_error(call, -EINVAL);
	object = handle_find(call->file, attribute->data);
	return object != NULL ? object : set_error(call, -ENOENT);
}

static void *
verbs_object(struct call *call, struct object *object, enum kind kind)
{
	if (object == NULL || object->kind != kind || object->devx)
		return set_error(call, -EINVAL);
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
	return verbs_object(call, handle_find(call->file, handle), kind);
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
	handle_assign(object);
	call_reply_id(call, id, object->handle);
}
