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

/* This ties an object to the channel that gets one class of its events. */
struct subscription {
	LIST_ENTRY(subscription) link;
	const struct object *object;
	enum event_class class;
	struct channel *channel;
	uint64_t cookie;
	uint32_t raised;
};

/* This ties a CQ, WQ or QP of verbs to the async descriptor that hears of its failure. */
struct watch {
	LIST_ENTRY(watch) link;
	const struct object *object;
	uint64_t user_handle;
	int user_fd;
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
close_abandoned(struct uverbs_file *file)
{
	struct descriptors *ends = &file->event_ends;

	for (unsigned int i = ends->count; i-- > 0;) {
		if (poll(&(struct pollfd){.fd = ends->fds[i]}, 1, 0) == 1) {
			close(ends->fds[i]);
			ends->fds[i] = ends->fds[--ends->count];
			file->event_user_fds[i] = file->event_user_fds[ends->count];
		}
	}
}

int
alloc_async_event(struct call *call)
{
	struct descriptors *ours = &call->file->event_ends;
	int ends[2];

	close_abandoned(call->file);
	if (ours->count == MAX_DESCRIPTORS)
		return -EMFILE;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -errno;
	call->file->event_user_fds[ours->count] = ends[1];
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
subscription_of(const struct object *object, enum event_class class)
{
	struct subscription *subscription;

	LIST_FOREACH(subscription, &file_of(object->context)->subscriptions, link) {
		if (subscription->object == object && subscription->class == class)
			break;
	}
	return subscription;
}

static struct channel *
find_channel(const struct context *context, const struct ib_uverbs_attr *fd)
{
	struct channel *channel;

	LIST_FOREACH(channel, &file_of(context)->channels, link) {
		if ((uint64_t)channel->user_fd == fd->data && !is_closed(channel))
			break;
	}
	return channel;
}

int
events_post_reply(struct context *context, const struct ib_uverbs_attr *fd, const void *reply,
		  size_t length)
{
	const struct channel *channel = find_channel(context, fd);

	if (channel == NULL || !channel->devx)
		return -EBADF;
	return send(channel->our_fd, reply, length, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 ? 0 : -EAGAIN;
}

int
events_subscribe(struct object *object, enum event_class class, const struct ib_uverbs_attr *fd,
		 uint64_t cookie)
{
	struct context *context = object->context;
	struct channel *channel = find_channel(context, fd);
	struct subscription *subscription;

	if (channel == NULL || channel->devx != object->devx)
		return -EBADF;
	if (subscription_of(object, class) != NULL)
		return -EOPNOTSUPP;
	subscription = allocate(1, sizeof(*subscription));
	*subscription = (struct subscription){
		.object = object, .class = class, .channel = channel, .cookie = cookie};
	channel->users++;
	LIST_INSERT_HEAD(&file_of(context)->subscriptions, subscription, link);
	if (class == EVENTS_COMPLETION)
		cq_enable_events((struct cq *)object);
	return 0;
}

int
events_bind(struct call *call, struct cq *cq)
{
	const struct ib_uverbs_attr *fd = call_find(call, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL);

	if (fd == NULL)
		return 0;
	return events_subscribe(&cq->object, EVENTS_COMPLETION, fd,
				call_optional_number(call, UVERBS_ATTR_CREATE_CQ_USER_HANDLE));
}

void
events_watch(struct call *call, uint16_t handle_id, uint16_t user_handle_id, uint16_t fd_id)
{
	const struct ib_uverbs_attr *fd = call_find(call, fd_id);
	const struct object *object = call_any_object(call, handle_id);
	struct watch *watch;

	/* mlx4_ib has no events for a WQ. */
	if (object->kind == KIND_WQ)
		return;
	watch = allocate(1, sizeof(*watch));
	watch->object = object;
	watch->user_handle = call_optional_number(call, user_handle_id);
	watch->user_fd = fd != NULL ? (int)fd->data : call->file->event_user_fds[0];
	LIST_INSERT_HEAD(&call->file->watches, watch, link);
}

/* Returns our end of a watch's descriptor, or -1 if the user has closed the other. */
static int
our_end(const struct watch *watch)
{
	struct uverbs_file *file = file_of(watch->object->context);

	close_abandoned(file);
	for (unsigned int i = 0; i < file->event_ends.count; i++) {
		if (file->event_user_fds[i] == watch->user_fd)
			return file->event_ends.fds[i];
	}
	return -1;
}

/* Takes the events that start with a cookie out of a descriptor. The others keep their order. */
static uint32_t
remove_unread(int user_fd, int our_fd, uint64_t cookie, size_t size)
{
	struct ib_uverbs_async_event_desc event, *kept = NULL;
	uint32_t removed = 0, count = 0;

	while (recv(user_fd, &event, size, MSG_DONTWAIT) > 0) {
		if (event.element == cookie) {
			removed++;
			continue;
		}
		kept = reallocarray(kept, count + 1, sizeof(*kept));
		if (kept == NULL)
			abort();
		kept[count++] = event;
	}
	for (uint32_t i = 0; i < count; i++)
		send(our_fd, &kept[i], size, MSG_NOSIGNAL | MSG_DONTWAIT);
	free(kept);
	return removed;
}

static uint32_t
unsubscribe(const struct object *object, enum event_class class)
{
	struct subscription *subscription = subscription_of(object, class);
	struct channel *channel;
	uint32_t read;

	if (subscription == NULL)
		return 0;
	channel = subscription->channel;
	read = subscription->raised;
	if (read != 0 && !object->context->closing && !is_closed(channel))
		read -= remove_unread(channel->user_fd, channel->our_fd, subscription->cookie,
				      sizeof(subscription->cookie));
	channel->users--;
	LIST_REMOVE(subscription, link);
	free(subscription);
	return read;
}

static uint32_t
unwatch(const struct object *object)
{
	struct watch *watch;
	uint32_t read;

	if (object->kind != KIND_CQ && object->kind != KIND_RQ && object->kind != KIND_QP)
		return 0;
	LIST_FOREACH(watch, &file_of(object->context)->watches, link) {
		if (watch->object == object)
			break;
	}
	if (watch == NULL)
		return 0;
	read = watch->raised;
	if (read != 0 && our_end(watch) >= 0)
		read -= remove_unread(watch->user_fd, our_end(watch), watch->user_handle,
				      sizeof(struct ib_uverbs_async_event_desc));
	LIST_REMOVE(watch, link);
	free(watch);
	return read;
}

struct events_read
events_withdraw(const struct object *object)
{
	unsubscribe(object, EVENTS_FAILURE);
	return (struct events_read){unsubscribe(object, EVENTS_COMPLETION), unwatch(object)};
}

/* A QP answers for the SQ and the RQ inside it. */
static bool
answers_for(const struct object *owner, const struct object *object)
{
	if (owner->kind != KIND_QP || object->kind == KIND_CQ)
		return owner == object;
	for (unsigned int i = 0; i < owner->held_count; i++) {
		if (owner->held[i] == object)
			return true;
	}
	return false;
}

void
events_raise_failure(const struct object *object)
{
	struct subscription *subscription = subscription_of(object, EVENTS_FAILURE);
	struct watch *watch;

	if (subscription != NULL)
		subscription->raised += post_event(subscription->channel, subscription->cookie);
	LIST_FOREACH(watch, &file_of(object->context)->watches, link) {
		struct ib_uverbs_async_event_desc event = {.element = watch->user_handle,
							   .event_type = IBV_EVENT_CQ_ERR};

		if (!answers_for(watch->object, object))
			continue;
		if (object->kind != KIND_CQ)
			event.event_type = watch->object->kind == KIND_QP ? IBV_EVENT_QP_FATAL :
									    IBV_EVENT_WQ_FATAL;
		watch->raised += send(our_end(watch), &event, sizeof(event),
				      MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
	}
}

void
events_raise_completion(struct cq *cq)
{
	struct subscription *subscription = subscription_of(&cq->object, EVENTS_COMPLETION);

	subscription->raised += post_event(subscription->channel, subscription->cookie);
}
