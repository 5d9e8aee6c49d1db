/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Completion events, for the channels of verbs and of DevX.
 *
 * CQs share their arming doorbell, which is plain memory. As with send queues, any
 * doorbell on a UAR page therefore makes us read the record of each CQ on that page.
 */

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "uverbs/core/events.h"

/* A first request can be all zeros, so we put this into the record to tell it from none. */
#define NEVER_ARMED UINT32_MAX

enum {
	ARM_REGISTER = 0x20,
	ARM_WORD = 1,
	SEQUENCE_SHIFT = 28,
	NO_SEQUENCE = 4,
	SOLICITED_ONLY = 1 << 24,
	INDEX_MASK = (1 << 24) - 1,
	EVENT_COMPLETION = 0,
};

/* A socket pair. Each message is the cookie of one event. */
struct channel {
	LIST_ENTRY(channel) link;
	int our_fd;
	int user_fd;
	bool devx;
	unsigned int users;
};

struct subscription {
	LIST_ENTRY(subscription) link;
	struct completion_queue *cq;
	struct channel *channel;
	uint64_t cookie;
	uint32_t raised;
	uint32_t request;
	uint32_t answered; /* the sequence number of the request behind the last event */
	bool armed;
};

void
events_broadcast(struct card *card, enum ibv_event_type type, uint64_t element)
{
	const struct ib_uverbs_async_event_desc event = {.element = element, .event_type = type};
	const struct context *context;

	LIST_FOREACH(context, &card->contexts, link) {
		if (context->event_fd >= 0)
			send(context->event_fd, &event, sizeof(event), MSG_NOSIGNAL | MSG_DONTWAIT);
	}
}

static bool
is_closed(const struct channel *channel)
{
	struct pollfd end = {.fd = channel->our_fd};

	return poll(&end, 1, 0) == 1;
}

static bool
post(const struct channel *channel, uint64_t cookie)
{
	return send(channel->our_fd, &cookie, sizeof(cookie), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void
events_free_channels(struct context *context)
{
	struct channel *channel, *next;

	for (channel = LIST_FIRST(&context->channels); channel != NULL; channel = next) {
		next = LIST_NEXT(channel, link);
		if (channel->users != 0 || !(context->closing || is_closed(channel)))
			continue;
		LIST_REMOVE(channel, link);
		close(channel->our_fd);
		free(channel);
	}
}

/* Returns the user's descriptor. */
static int
open_channel(struct context *context, bool devx)
{
	struct channel *channel;
	int ends[2];

	events_free_channels(context);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -errno;
	channel = allocate(1, sizeof(*channel));
	*channel = (struct channel){.our_fd = ends[0], .user_fd = ends[1], .devx = devx};
	LIST_INSERT_HEAD(&context->channels, channel, link);
	return ends[1];
}

int
create_completion_channel(struct call *call)
{
	int fd = open_channel(call->context, false);

	if (fd < 0)
		return fd;
	call_reply_u32(call, UVERBS_ATTR_CORE_OUT, fd);
	return 0;
}

int
devx_alloc_event_channel(struct call *call)
{
	uint64_t flags = call_number(call, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_FLAGS);
	int fd;

	if (call->error != 0)
		return call->error;
	/* Without this flag, each event would carry the firmware's own entry. */
	if (flags != MLX5_IB_UAPI_DEVX_CR_EV_CH_FLAGS_OMIT_DATA)
		return flags == 0 ? -EOPNOTSUPP : -EINVAL;
	fd = open_channel(call->context, true);
	if (fd < 0)
		return fd;
	call_reply_id(call, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE, fd);
	return 0;
}

static struct subscription *
subscription_of(const struct object *object)
{
	struct subscription *subscription;

	LIST_FOREACH(subscription, &object->context->subscriptions, link) {
		if (&subscription->cq->object == object)
			break;
	}
	return subscription;
}

static int
subscribe(struct completion_queue *cq, const struct ib_uverbs_attr *fd, uint64_t cookie)
{
	struct context *context = cq->object.context;
	const struct pin *record = &cq->ring.record;
	const uint32_t mark = NEVER_ARMED;
	struct subscription *subscription;
	struct channel *channel;

	LIST_FOREACH(channel, &context->channels, link) {
		if ((uint64_t)channel->user_fd == fd->data && !is_closed(channel))
			break;
	}
	if (channel == NULL || channel->devx != cq->object.devx)
		return -EBADF;
	if (subscription_of(&cq->object) != NULL)
		return -EOPNOTSUPP;
	subscription = allocate(1, sizeof(*subscription));
	*subscription = (struct subscription){
		.cq = cq, .channel = channel, .cookie = cookie, .answered = NO_SEQUENCE};
	channel->users++;
	LIST_INSERT_HEAD(&context->subscriptions, subscription, link);
	dma_write(record, record->start + ARM_WORD * sizeof(mark), &mark, sizeof(mark));
	return 0;
}

int
events_bind(struct call *call, struct completion_queue *cq)
{
	const struct ib_uverbs_attr *fd = call_find(call, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL);

	if (fd == NULL)
		return 0;
	return subscribe(cq, fd, call_optional_number(call, UVERBS_ATTR_CREATE_CQ_USER_HANDLE));
}

int
devx_subscribe(struct call *call)
{
	const struct ib_uverbs_attr *fd =
		call_find(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_HANDLE);
	uint64_t cookie = call_optional_number(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE);
	struct object *object;
	uint16_t type;

	if (call_find(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE) == NULL ||
	    call_find(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_NUM) != NULL)
		return -EOPNOTSUPP;
	object = call_any_object(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE);
	call_struct(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST, &type, sizeof(type),
		    sizeof(type));
	if (call->error != 0)
		return call->error;
	if (fd == NULL || !object->devx)
		return -EINVAL;
	if (object->kind != KIND_CQ || type != EVENT_COMPLETION)
		return -EOPNOTSUPP;
	return subscribe((struct completion_queue *)object, fd, cookie);
}

/* The events of other CQs go round the socket once, and so keep their order. */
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
		post(channel, kept[i]);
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

static void
read_request(struct subscription *subscription, bool named)
{
	struct completion_queue *cq = subscription->cq;
	uint32_t request;

	if (ring_is_stale(&cq->ring))
		return;
	request = ring_record(&cq->ring, ARM_WORD);
	if (request == NEVER_ARMED) {
		if (named)
			violation(&cq->object, "armed by a doorbell, but not in its record");
	} else if ((request >> SEQUENCE_SHIFT & 3) != subscription->answered) {
		/* Until the user has seen the event, the number stays and this is a repeat. */
		subscription->request = request;
		subscription->armed = true;
	}
}

static void
poll_doorbell(struct context *context, uint8_t *page)
{
	__be64 *doorbell = (__be64 *)(page + ARM_REGISTER);
	struct subscription *subscription;
	uint32_t number;
	uint64_t value;

	if (__atomic_load_n(doorbell, __ATOMIC_RELAXED) == 0)
		return;
	value = be64toh(__atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE));
	number = sim.connectx3 ? value >> 32 & INDEX_MASK : (uint32_t)value;
	LIST_FOREACH(subscription, &context->subscriptions, link) {
		if (subscription->cq->uar_page == page)
			read_request(subscription, subscription->cq->object.number == number);
	}
}

/* Completions that were there before the request count too. No frame is solicited; errors are. */
static bool
is_due(const struct subscription *subscription)
{
	const struct completion_queue *cq = subscription->cq;
	uint32_t ahead;

	if (!(subscription->request & SOLICITED_ONLY))
		return ((cq->producer - subscription->request) & INDEX_MASK) != 0;
	ahead = (cq->after_error - subscription->request) & INDEX_MASK;
	return ahead != 0 && ahead <= cq->ring.size;
}

void
events_round(struct card *card)
{
	struct subscription *subscription;
	struct context *context;

	LIST_FOREACH(context, &card->contexts, link) {
		clock_tick(context);
		LIST_FOREACH(subscription, &context->subscriptions, link) {
			poll_doorbell(context, subscription->cq->uar_page);
			if (!subscription->armed || !is_due(subscription))
				continue;
			subscription->armed = false;
			subscription->answered = subscription->request >> SEQUENCE_SHIFT & 3;
			subscription->raised += post(subscription->channel, subscription->cookie);
		}
	}
}

uint64_t
clock_tick(struct context *context)
{
	uint64_t cycles = (unsigned __int128)nanoseconds() * CLOCK_KHZ / 1000000;

	__atomic_store_n(context->clock, htobe64(cycles), __ATOMIC_RELAXED);
	return cycles;
}
