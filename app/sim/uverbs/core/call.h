/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's command interface: one ioctl, its attributes, and the handlers behind it. */
#ifndef SIM_UVERBS_H
#define SIM_UVERBS_H

#include <errno.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "card/device.h"

/*
 * One command. An attribute that is missing or wrong sets `error` and reads as
 * zero or NULL, so a handler can fetch them all and then test once.
 */
struct call {
	struct context *context;
	struct card *card;
	struct ib_uverbs_ioctl_hdr *header;
	int error;
};

int uverbs_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *header);

struct ib_uverbs_attr *call_find(const struct call *call, uint16_t id);
const void *call_bytes(struct call *call, uint16_t id, size_t least, size_t *length);
/* Copies a structure that may have been shorter in the past, or longer if the rest is zero. */
void call_struct(struct call *call, uint16_t id, void *to, size_t size, size_t least);
uint64_t call_number(struct call *call, uint16_t id);
uint64_t call_optional_number(struct call *call, uint16_t id);
void *call_any_object(struct call *call, uint16_t id);
/* These two find objects of one kind that verbs made. */
void *call_object(struct call *call, uint16_t id, enum kind kind);
void *call_handle(struct call *call, uint32_t handle, enum kind kind);

/* Fills an output with what fits, and zeros. One that was not asked for is skipped. */
void call_reply(struct call *call, uint16_t id, const void *from, size_t size);
void call_reply_u32(struct call *call, uint16_t id, uint32_t value);
size_t call_size(const struct call *call, uint16_t id);
/* For a new handle or descriptor. */
void call_reply_id(struct call *call, uint16_t id, uint64_t value);
/* Publishes the object and returns its handle to the caller. */
void call_reply_object(struct call *call, uint16_t id, struct object *object);

bool all_zero(const void *bytes, size_t length);

typedef int handler(struct call *call);

/* device.c */
handler get_context, query_device, query_device_ex, query_port, alloc_async_event, alloc_pd,
	alloc_uar;
struct ib_uverbs_query_device_resp describe_device(const struct card *card);
int describe_port(struct call *call, struct card *port);
/* keys.c */
handler register_mr, reregister_mr, register_umem;
/* Leaves behind what a ConnectX-3 does when this command, if it is a re-registration, fails. */
void abandon_reregistration(struct call *call);
/* verbs_queues.c */
handler create_cq, create_wq, modify_wq, create_indirection_table, create_qp, modify_qp, query_qp;
bool qp_change_is_legal(enum ibv_qp_state from, enum ibv_qp_state to, uint32_t attributes);
/* events.c */
handler create_completion_channel, devx_alloc_event_channel, devx_subscribe;
/* flows.c */
handler create_verbs_flow, create_matcher, create_matcher_flow;
/* devx.c */
handler devx_general, devx_create, devx_modify, devx_query, devx_query_eqn, devx_alloc_async_fd;

#endif /* SIM_UVERBS_H */
