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

/* Sends an asynchronous event to every context of the card. */
void events_broadcast(struct card *card, enum ibv_event_type type, uint64_t element);
int alloc_async_event(struct call *call);
/* Frees the channels that their user has closed, or all of them if the context is closing. */
void events_free_channels(struct context *context);
/* Makes a completion channel, and returns the user's descriptor or a negative errno. */
int events_open_channel(struct context *context, bool devx);
int create_completion_channel(struct call *call);
/* Sends a CQ's events to the channel whose descriptor is in the attribute. */
int events_subscribe(struct cq *cq, const struct ib_uverbs_attr *fd, uint64_t cookie);
/* Ties a new CQ to the completion channel that the command names, if it names one. */
int events_bind(struct call *call, struct cq *cq);
/* Takes back the unread events of an object that is about to go, and returns how many were read. */
uint32_t events_withdraw(const struct object *object);
/* Posts one completion event to the channel of a CQ that has one. */
void events_raise_completion(struct cq *cq);

#endif /* SIM_UVERBS_CORE_EVENTS_H */
