/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The file descriptors on which a user gets events: the async one, and the completion channels of
 * verbs and of DevX.
 */
#ifndef SIM_UVERBS_CORE_EVENTS_H
#define SIM_UVERBS_CORE_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/cq.h"
#include "uverbs/core/call.h"

enum event_class {
	EVENTS_COMPLETION,
	EVENTS_FAILURE,
};

/* How many of an object's events its user has read. */
struct events_read {
	uint32_t completions;
	uint32_t failures;
};

/* Sends an asynchronous event to every context of the card. */
void events_broadcast(struct card *card, enum ibv_event_type type, uint64_t element);
int alloc_async_event(struct call *call);
/* Frees the channels that their user has closed, or all of them if the context is closing. */
void events_free_channels(struct context *context);
/* Makes a completion channel, and returns the user's descriptor or a negative errno. */
int events_open_channel(struct context *context, bool devx);
int create_completion_channel(struct call *call);
/* Sends an object's events of one class to the channel whose descriptor is in the attribute. */
int events_subscribe(struct object *object, enum event_class class, const struct ib_uverbs_attr *fd,
		     uint64_t cookie);
/* Sends the reply to an asynchronous command to such a channel. */
int events_post_reply(struct context *context, const struct ib_uverbs_attr *fd, const void *reply,
		      size_t length);
/* Ties a new CQ to the completion channel that the command names, if it names one. */
int events_bind(struct call *call, struct cq *cq);
/* Lets a new CQ, WQ or QP of verbs report its failure. The ids are the command's attributes. */
void events_watch(struct call *call, uint16_t handle_id, uint16_t user_handle_id, uint16_t fd_id);
/* Reports the failure of a CQ, SQ or RQ to its owner, if that listens. */
void events_raise_failure(const struct object *object);
/* Takes back the unread events of an object that is about to go, and returns how many were read. */
struct events_read events_withdraw(const struct object *object);
/* Posts one completion event to the channel of a CQ that has one. */
void events_raise_completion(struct cq *cq);

#endif /* SIM_UVERBS_CORE_EVENTS_H */
