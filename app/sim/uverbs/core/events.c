/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cq.h"
#include "uverbs/core/call.h"
#include "uverbs/core/events.h"
#include "uverbs/core/file.h"

/* A completion channel is a socket pair, on which each message is the cookie of one event. */
struct channel {
	LIST_ENTRY(channel) link;
	int our_fd;
	int user_fd;
	bool devx;
	unsigned int users;
};

/* This ties a CQ to the channel that gets its events. */
struct subscription {
	LIST_ENTRY(subscription) link;
	struct cq *cq;
	struct channel *channel;
	uint64_t cookie;
	uint32_t raised;
};

void
events_broadcast(struct card *card, enum ibv_event_type type, uint64_t element)
{
	const struct ib_uverbs_async_event_desc event = {.element = element, .event_type = type};
	const struct context *context;

	LIST_FOREACH(context, &card->contexts, link) {
		const struct descriptors *ends = &file_of(context)->event_ends;

		for (unsigned int i = 0; i < ends->count; i++)
			send(ends->fds[i], &event, sizeof(event), MSG_NOSIGNAL | MSG_DONTWAIT);
	}
}

/* Closes our end of each async event descriptor that its user has closed. */
static void
close_abandoned(struct descriptors *ends)
{
	for (unsigned int i = ends->count; i-- > 0;) {
		if (poll(&(struct pollfd){.fd = ends->fds[i]}, 1, 0) == 1) {
			close(ends->fds[i]);
			ends->fds[i] = ends->fds[--ends->count];
		}
	}
}

int
alloc_async_event(struct call *call)
{
	struct descriptors *ours = &call->file->event_ends;
	int ends[2];

	close_abandoned(ours);
	if (ours->count == MAX_DESCRIPTORS)
		return -EMFILE;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -errno;
	ours->fds[ours->count++] = ends[0];
	call_reply_id(call, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, ends[1]);
	return 0;
}

static bool
is_closed(const struct channel *channel)
{
	struct pollfd end = {.fd = channel->our_fd};

	return poll(&end, 1, 0) == 1;
}

static bool
post_event(const struct channel *channel, uint64_t cookie)
{
	return send(channel->our_fd, &cookie, sizeof(cookie), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void
events_free_channels(struct context *context)
{
	struct channel *channel, *next;

	for (channel = LIST_FIRST(&file_of(context)->channels); channel != NULL; channel = next) {
		next = LIST_NEXT(channel, link);
		if (channel->users != 0 || !(context->closing || is_closed(channel)))
			continue;
		LIST_REMOVE(channel, link);
		close(channel->our_fd);
		free(channel);
	}
}

int
events_open_channel(struct context *context, bool devx)
{
	struct channel *channel;
	int ends[2];

	events_free_channels(context);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -errno;
	channel = allocate(1, sizeof(*channel));
	*channel = (struct channel){.our_fd = ends[0], .user_fd = ends[1], .devx = devx};
	LIST_INSERT_HEAD(&file_of(context)->channels, channel, link);
	return ends[1];
}

int
create_completion_channel(struct call *call)
{
	int fd = events_open_channel(call->context, false);

	if (fd < 0)
		return fd;
	call_reply_u32(call, UVERBS_ATTR_CORE_OUT, fd);
	return 0;
}

static struct subscription *
subscription_of(const struct object *object)
{
	struct subscription *subscription;

	LIST_FOREACH(subscription, &file_of(object->context)->subscriptions, link) {
		if (&subscription->cq->object == object)
			break;
	}
	return subscription;
}

int
events_subscribe(struct cq *cq, const struct ib_uverbs_attr *fd, uint64_t cookie)
{
	struct context *context = cq->object.context;
	struct subscription *subscription;
	struct channel *channel;

	LIST_FOREACH(channel, &file_of(context)->channels, link) {
		if ((uint64_t)channel->user_fd == fd->data && !is_closed(channel))
			break;
	}
	if (channel == NULL || channel->devx != cq->object.devx)
		return -EBADF;
	if (subscription_of(&cq->object) != NULL)
		return -EOPNOTSUPP;
	subscription = allocate(1, sizeof(*subscription));
	*subscription = (struct subscription){.cq = cq, .channel = channel, .cookie = cookie};
	channel->users++;
	LIST_INSERT_HEAD(&file_of(context)->subscriptions, subscription, link);
	cq_enable_events(cq);
	return 0;
}

int
events_bind(struct call *call, struct cq *cq)
{
	const struct ib_uverbs_attr *fd = call_find(call, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL);

	if (fd == NULL)
		return 0;
	return events_subscribe(cq, fd,
				call_optional_number(call, UVERBS_ATTR_CREATE_CQ_USER_HANDLE));
}

/* Takes a CQ's events out of its channel. Those of other CQs are posted again, in their order. */
static uint32_t
remove_unread(const struct subscription *subscription)
{
	const struct channel *channel = subscription->channel;
	uint64_t cookie, *kept = NULL;
	uint32_t removed = 0, count = 0;

	while (recv(channel->user_fd, &cookie, sizeof(cookie), MSG_DONTWAIT) > 0) {
		if (cookie == subscription->cookie) {
			removed++;
			continue;
		}
		kept = reallocarray(kept, count + 1, sizeof(*kept));
		if (kept == NULL)
			abort();
		kept[count++] = cookie;
	}
	for (uint32_t i = 0; i < count; i++)
		post_event(channel, kept[i]);
	free(kept);
	return removed;
}

uint32_t
events_withdraw(const struct object *object)
{
	struct subscription *subscription = subscription_of(object);
	uint32_t read;

	if (subscription == NULL)
		return 0;
	read = subscription->raised;
	if (!object->context->closing && !is_closed(subscription->channel))
		read -= remove_unread(subscription);
	subscription->channel->users--;
	LIST_REMOVE(subscription, link);
	free(subscription);
	return read;
}

void
events_raise_completion(struct cq *cq)
{
	struct subscription *subscription = subscription_of(&cq->object);

	subscription->raised += post_event(subscription->channel, subscription->cookie);
}
