/* SPDX-License-Identifier: BSD-3-Clause */

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_errno.h>
#include <rte_string_fns.h>

#include "device/cpu.h"
#include "device/log.h"
#include "mr/epoch.h"
#include "port/datapaths.h"
#include "port/gates.h"
#include "secondary/attach.h"
#include "secondary/bursts.h"

static struct attachment {
	const struct rte_device *bus_device; /* NULL if there is none */
	struct pinion_gates *gates;
	struct flock ticket;
	int fd;
	int inherited_fd; /* of another port on the device, or -1 */
} attachments[RTE_MAX_ETHPORTS];
/* Messages come on a thread of EAL's. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void
wait_for_calls(const struct pinion_handle *handle)
{
	while (!pinion_epoch_wait(&handle->epoch) ||
	       __atomic_load_n(&handle->queries, __ATOMIC_ACQUIRE) != 0)
		sched_yield();
}

static void
unmap_uar(struct pinion_handle *handle)
{
	size_t page = pinion_base_page_size();

	if (handle->uar == NULL)
		return;
	__atomic_store_n(&handle->uar_offset, 0, __ATOMIC_RELAXED);
	pinion_epoch_fence();
	wait_for_calls(handle);
	munmap((void *)RTE_ALIGN_FLOOR((uintptr_t)handle->uar, page), page);
	handle->uar = NULL;
}

static int
map_uars(uint16_t port_id)
{
	const struct attachment *attachment = &attachments[port_id];
	size_t page = pinion_base_page_size();

	for (size_t i = 0; i < PINION_MAX_QUEUES; i++) {
		struct pinion_handle *handle = &pinion_handles[port_id][PINION_TX][i];
		uint64_t offset = __atomic_load_n(&attachment->gates->at[PINION_TX][i].uar_offset,
						  __ATOMIC_RELAXED);
		void *mapped;

		if (offset == handle->uar_offset)
			continue;
		unmap_uar(handle);
		mapped = mmap(NULL, page, PROT_WRITE, MAP_SHARED, attachment->fd,
			      (off_t)RTE_ALIGN_FLOOR(offset, page));
		if (mapped == MAP_FAILED) {
			int ret = pinion_errno();

			PINION_LOG(ERR, attachment->bus_device->name,
				   "cannot map the doorbell of Tx queue %zu, so this process "
				   "cannot send on it: %s",
				   i, strerror(-ret));
			return ret;
		}
		handle->uar = RTE_PTR_ADD(mapped, offset % page);
		__atomic_store_n(&handle->uar_offset, offset, __ATOMIC_RELEASE);
	}
	return 0;
}

static bool
is_same_device(int a, int b)
{
	struct stat of_a, of_b;

	return fstat(a, &of_a) == 0 && fstat(b, &of_b) == 0 && of_a.st_rdev == of_b.st_rdev;
}

/* After this the primary may free the gates. */
static void
return_ticket(struct attachment *attachment)
{
	attachment->ticket.l_type = F_UNLCK;
	fcntl(attachment->fd, F_SETLK, &attachment->ticket);
	/* Closing any descriptor of the file would lift the other port's lock too. */
	for (struct attachment *other = attachments; other < attachments + RTE_DIM(attachments);
	     other++) {
		if (other != attachment && other->bus_device != NULL &&
		    is_same_device(other->fd, attachment->fd) && other->inherited_fd < 0) {
			other->inherited_fd = attachment->fd;
			attachment->fd = -1;
			break;
		}
	}
	if (attachment->fd >= 0)
		close(attachment->fd);
	if (attachment->inherited_fd >= 0)
		close(attachment->inherited_fd);
}

static void
detach(uint16_t port_id)
{
	struct attachment *attachment = &attachments[port_id];

	if (attachment->bus_device == NULL)
		return;
	for (size_t direction = 0; direction < PINION_DIRECTIONS; direction++)
		for (size_t i = 0; i < PINION_MAX_QUEUES; i++)
			__atomic_store_n(&pinion_handles[port_id][direction][i].gate, NULL,
					 __ATOMIC_RELAXED);
	pinion_epoch_fence();
	for (size_t direction = 0; direction < PINION_DIRECTIONS; direction++) {
		struct pinion_handle *handles = pinion_handles[port_id][direction];

		for (size_t i = 0; i < PINION_MAX_QUEUES; i++) {
			wait_for_calls(&handles[i]);
			unmap_uar(&handles[i]);
		}
	}
	return_ticket(attachment);
	__atomic_store_n(&attachment->bus_device, NULL, __ATOMIC_RELAXED);
}

/*
 * rte_eth_dev_release_port() would zero the fast path's table for a moment, and other threads may
 * be polling. So this does the rest of its work, and our bursts stay, returning 0.
 */
static void
release_ethdev(uint16_t port_id)
{
	struct rte_eth_dev *dev = &rte_eth_devices[port_id];
	static struct rte_eth_dev_data stand_ins[RTE_MAX_ETHPORTS];

	/* The callbacks get the port's id from its data, which the primary may have wiped. */
	stand_ins[port_id].port_id = port_id;
	dev->data = &stand_ins[port_id];
	if (dev->state != RTE_ETH_DEV_UNUSED)
		rte_eth_dev_callback_process(dev, RTE_ETH_EVENT_DESTROY, NULL);
	dev->state = RTE_ETH_DEV_UNUSED;
	dev->device = NULL;
	dev->dev_ops = NULL;
}

static int
on_message(const struct rte_mp_msg *packed, const void *peer)
{
	struct pinion_message message;
	struct rte_mp_msg reply;
	bool closed = false;

	memcpy(&message, packed->param, sizeof(message));
	pthread_mutex_lock(&mutex);
	if (attachments[message.port_id].bus_device != NULL) {
		closed = __atomic_load_n(&attachments[message.port_id].gates->closed,
					 __ATOMIC_ACQUIRE);
		if (closed)
			detach(message.port_id);
		else
			map_uars(message.port_id);
	}
	pthread_mutex_unlock(&mutex);
	if (closed)
		release_ethdev(message.port_id);
	pinion_message_pack(&reply, PINION_TO_SECONDARIES, &message);
	return rte_mp_reply(&reply, peer);
}

/* DPDK tells of a pool only in the process that makes or frees it. No answer is awaited. */
static void
on_pool_event(enum rte_mempool_event event, struct rte_mempool *mp, void *argument __rte_unused)
{
	struct pinion_message message = {
		.kind = event == RTE_MEMPOOL_EVENT_READY ? PINION_POOL_MADE : PINION_POOL_FREED,
		.pool = mp};
	struct rte_mp_msg packed;

	for (message.port_id = 0; message.port_id < RTE_MAX_ETHPORTS; message.port_id++) {
		if (__atomic_load_n(&attachments[message.port_id].bus_device, __ATOMIC_RELAXED) ==
		    NULL)
			continue;
		pinion_message_pack(&packed, PINION_TO_PRIMARY, &message);
		rte_mp_sendmsg(&packed);
	}
}

/* Returns the primary's uverbs file, or a negative errno. */
static int
ask_for_file(const char *name, uint16_t *port_id)
{
	const struct timespec patience = {.tv_sec = PINION_REPLY_SECONDS};
	struct pinion_message message = {.kind = PINION_ATTACH,
					 .reachable = pinion_epoch_share(true)};
	struct rte_mp_reply replies = {0};
	struct rte_mp_msg packed;
	int fd = -ENOENT;

	rte_strscpy(message.name, name, sizeof(message.name));
	pinion_message_pack(&packed, PINION_TO_PRIMARY, &message);
	if (rte_mp_request_sync(&packed, &replies, &patience) < 0) {
		fd = -rte_errno;
	} else if (replies.nb_received == 1 && replies.msgs[0].num_fds == 1) {
		memcpy(&message, replies.msgs[0].param, sizeof(message));
		*port_id = message.port_id;
		fd = replies.msgs[0].fds[0];
	}
	free(replies.msgs);
	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

/* Returns 0 if the file cannot be locked. */
static uint32_t
take_ticket(const struct pinion_port *port, int fd)
{
	for (;;) {
		uint32_t ticket =
			__atomic_add_fetch(&port->config.gates->tickets, 1, __ATOMIC_SEQ_CST);
		struct flock lock = pinion_ticket_lock(port->config.verbs_port, ticket, 1);

		if (fcntl(fd, F_SETLK, &lock) == 0)
			return ticket;
		/* A secondary of another primary on this card has it. */
		if (errno != EAGAIN && errno != EACCES)
			return 0;
	}
}

static int
attach(const struct rte_device *bus_device, uint16_t port_id, const struct pinion_port *port,
       int fd)
{
	uint32_t ticket;
	int ret;

	pthread_mutex_lock(&mutex);
	/* This comes first, as closing an old descriptor of the file would lift the new lock. */
	detach(port_id);
	ticket = take_ticket(port, fd);
	if (ticket == 0) {
		ret = pinion_errno();
		pthread_mutex_unlock(&mutex);
		close(fd);
		return ret;
	}
	attachments[port_id] =
		(struct attachment){bus_device, port->config.gates,
				    pinion_ticket_lock(port->config.verbs_port, ticket, 1), fd, -1};
	for (size_t direction = 0; direction < PINION_DIRECTIONS; direction++) {
		const struct pinion_burst *burst =
			pinion_datapath_burst(port, direction, PINION_IF_OFFLOADS);
		const struct pinion_burst *scatter_burst =
			pinion_datapath_burst(port, direction, PINION_IF_SCATTER);

		for (size_t i = 0; i < PINION_MAX_QUEUES; i++) {
			struct pinion_handle *handle = &pinion_handles[port_id][direction][i];

			handle->ticket = ticket;
			handle->datapath = pinion_datapath(port);
			handle->burst = burst;
			handle->scatter_burst = scatter_burst;
			__atomic_store_n(&handle->gate, &port->config.gates->at[direction][i],
					 __ATOMIC_RELEASE);
		}
	}
	/* A process that cannot send may still want the statistics. */
	map_uars(port_id);
	pthread_mutex_unlock(&mutex);
	return 0;
}

int
pinion_secondary_attach(struct rte_device *bus_device, const char *name,
			const struct eth_dev_ops *ops)
{
	struct rte_eth_dev *dev;
	const struct pinion_port *port;
	uint16_t port_id = 0;
	int ret;

	/* This fails harmlessly for every port but the first. */
	rte_mp_action_register(PINION_TO_SECONDARIES, on_message);
	ret = ask_for_file(name, &port_id);
	if (ret == -ENOENT)
		return ret;
	if (ret < 0) {
		PINION_LOG(ERR, name,
			   "the primary process does not answer: %s. It must be running, and have "
			   "Pinion loaded",
			   strerror(-ret));
		return ret;
	}
	dev = rte_eth_dev_attach_secondary(name);
	if (dev == NULL) {
		close(ret);
		return -ENOENT;
	}
	port = dev->data->dev_private;
	ret = attach(bus_device, port_id, port, ret);
	if (ret < 0) {
		PINION_LOG(ERR, name, "cannot lock the device's file: %s", strerror(-ret));
		return ret;
	}
	/* This fails harmlessly if the callback is there already. */
	rte_mempool_event_callback_register(on_pool_event, NULL);
	if (!pinion_datapath(port)->shares_queues)
		PINION_LOG(NOTICE, name,
			   "on the verbs path a secondary process can read statistics, but not "
			   "receive or send");
	dev->device = bus_device;
	dev->dev_ops = ops;
	pinion_secondary_install_bursts(dev, port_id);
	rte_eth_dev_callback_process(dev, RTE_ETH_EVENT_NEW, NULL);
	dev->state = RTE_ETH_DEV_ATTACHED;
	return 0;
}

int
pinion_secondary_close(struct rte_eth_dev *dev)
{
	pthread_mutex_lock(&mutex);
	detach(dev - rte_eth_devices);
	pthread_mutex_unlock(&mutex);
	return 0;
}

void
pinion_secondary_remove(const struct rte_device *bus_device)
{
	for (uint16_t port_id = 0; port_id < RTE_MAX_ETHPORTS; port_id++) {
		bool ours;

		pthread_mutex_lock(&mutex);
		ours = attachments[port_id].bus_device == bus_device;
		if (ours)
			detach(port_id);
		pthread_mutex_unlock(&mutex);
		if (ours)
			release_ethdev(port_id);
	}
}
