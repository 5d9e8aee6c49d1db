/* SPDX-License-Identifier: BSD-3-Clause */

/* One uverbs ioctl: reading its attributes, and writing its replies. */
#ifndef SIM_UVERBS_CORE_CALL_H
#define SIM_UVERBS_CORE_CALL_H

#include <stddef.h>
#include <stdint.h>

#include <rdma/rdma_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/file.h"

/*
 * One command. An attribute that is missing or wrong sets `error` and reads as
 * zero or NULL, so a handler can fetch them all and then test once.
 */
struct call {
	struct uverbs_file *file;
	const struct uverbs_driver *driver;
	struct context *context;
	struct card *card;
	struct ib_uverbs_ioctl_hdr *header;
	int error;
};

struct ib_uverbs_attr *call_find(const struct call *call, uint16_t id);
const void *call_bytes(struct call *call, uint16_t id, size_t least, size_t *length);
/* Copies a structure that may have been shorter in the past, or longer if the rest is zero. */
void call_struct(struct call *call, uint16_t id, void *to, size_t size, size_t least);
uint64_t call_number(struct call *call, uint16_t id);
uint64_t call_optional_number(struct call *call, uint16_t id);
void *call_any_object(struct call *call, uint16_t id);
/* Returns the object of this kind that verbs made, and that an attribute names. */
void *call_object(struct call *call, uint16_t id, enum kind kind);
/* As call_object(), for a handle that lies inside a request's structure. */
void *call_handle(struct call *call, uint32_t handle, enum kind kind);
size_t call_size(const struct call *call, uint16_t id);
/* Fills an output with what fits, and then zeros. One that was not asked for is skipped. */
void call_reply(struct call *call, uint16_t id, const void *from, size_t size);
void call_reply_u32(struct call *call, uint16_t id, uint32_t value);
/* Returns a new handle or file descriptor to the caller. */
void call_reply_id(struct call *call, uint16_t id, uint64_t value);
/* Publishes the object, and returns its handle to the caller. */
void call_reply_object(struct call *call, uint16_t id, struct object *object);

#endif /* SIM_UVERBS_CORE_CALL_H */
