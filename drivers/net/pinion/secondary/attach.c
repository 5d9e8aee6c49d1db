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
#include "port/counters.h"
#include "port/datapaths.h"
#include "port/gates.h"
#include "secondary/attach.h"
#include "secondary/bursts.h"

#define REPLY_SECONDS 5
#define QUERY_NAP_US 100
#define QUERY_NAPS 5000

static struct attachment {
	const struct rte_device *bus_device; /* NULL if there is none */
	struct pinion_gates *gates;
	struct flock ticket;
	int fd;
	int inherited_fd;		  /* of another port on the device, or -1 */
	struct pinion_listener *listener; /* NULL if the gates have no room for another */
} attachments[RTE_MAX_ETHPORTS];
/* Each attached port has a thread that follows the primary's changes. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct watcher {
	const struct rte_device *bus_device; /* NULL unless there is a thread to join */
	pthread_t thread;
	bool wanted;
} watchers[RTE_MAX_ETHPORTS];
/* Held to start or join such a thread, and taken before `mutex`. */
static pthread_mutex_t watchers_mutex = PTHREAD_MUTEX_INITIALIZER;
static __thread bool is_watcher;

/* Returns false if a thread seems stopped inside a call, which may then still use what it has. */
static bool
wait_for_calls(const struct pinion_handle *handle)
{
	for (int naps = 0; __atomic_load_n(&handle->queries, __ATOMIC_ACQUIRE) != 0; naps++) {
		if (naps == QUERY_NAPS)
			return false;
		usleep(QUERY_NAP_US);
	}
	return pinion_epoch_wait(&handle->epoch);
}

static void
unmap_uar(struct pinion_handle *handle)
{
	size_t page = pinion_base_page_size();

	if (handle->uar_offset == 0)
		return;
	__atomic_store_n(&handle->uar_offset, 0, __ATOMIC_RELAXED);
	pinion_epoch_fence();
	if (pinion_epoch_wait(&handle->epoch))
		munmap((void *)RTE_ALIGN_FLOOR((uintptr_t)handle->uar, page), page);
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
	bool idle = true;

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
			idle = idle && wait_for_calls(&handles[i]);
			unmap_uar(&handles[i]);
		}
	}
	/* The ticket keeps the gates there for a thread that is still inside one. */
	if (idle)
		return_ticket(attachment);
	else if (attachment->listener != NULL)
		__atomic_store_n(&attachment->listener->ticket, 0, __ATOMIC_RELEASE);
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

/* Maps new UARs as the primary starts queues, until either process closes the port. */
static void *
watch_primary(void *argument)
{
	struct watcher *watcher = argument;
	uint16_t port_id = watcher - watchers;
	const struct attachment *attachment = &attachments[port_id];
	struct pinion_gates *gates = attachment->gates;

	is_watcher = true;
	for (;;) {
		uint32_t bell = __atomic_load_n(&gates->bell, __ATOMIC_SEQ_CST);
		uint32_t changes = __atomic_load_n(&gates->changes, __ATOMIC_SEQ_CST);
		uint32_t ticket = (uint32_t)attachment->ticket.l_start;

		if (!__atomic_load_n(&watcher->wanted, __ATOMIC_SEQ_CST))
			return NULL;
		if (__atomic_load_n(&gates->closed, __ATOMIC_ACQUIRE))
			break;
		/* A process that cannot send may still want the statistics. */
		map_uars(port_id);
		/* This process runs again, so the primary should wait for its bursts again. */
		__atomic_compare_exchange_n(&gates->overdue, &ticket, 0, false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED);
		if (attachment->listener != NULL)
			__atomic_store_n(&attachment->listener->changes_seen, changes,
					 __ATOMIC_RELEASE);
		pinion_bell_wait(&gates->bell, bell, NULL);
	}
	/* The primary goes on once the ticket is back, and the port must be gone by then. */
	release_ethdev(port_id);
	pthread_mutex_lock(&mutex);
	detach(port_id);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

/* Ends the port's thread, and detaches unless that has. */
static void
leave(uint16_t port_id)
{
	struct watcher *watcher = &watchers[port_id];

	/* The application calls back from the event of the port's end, and its thread will detach.
	 */
	if (is_watcher && pthread_equal(watcher->thread, pthread_self()))
		return;
	pthread_mutex_lock(&watchers_mutex);
	__atomic_store_n(&watcher->wanted, false, __ATOMIC_SEQ_CST);
	pthread_mutex_lock(&mutex);
	if (attachments[port_id].bus_device != NULL)
		pinion_bell_ring(&attachments[port_id].gates->bell);
	pthread_mutex_unlock(&mutex);
	if (watcher->bus_device != NULL)
		pthread_join(watcher->thread, NULL);
	__atomic_store_n(&watcher->bus_device, NULL, __ATOMIC_RELAXED);
	pthread_mutex_lock(&mutex);
	detach(port_id);
	pthread_mutex_unlock(&mutex);
	pthread_mutex_unlock(&watchers_mutex);
}

/*
 * News that finds no room is dropped. A new pool is then registered at its first miss, and a freed
 * one's MRs go with its pages.
 */
static void
post_news(struct pinion_gates *gates, uintptr_t entry)
{
	for (size_t i = 0; i < PINION_POOL_NEWS; i++) {
		uintptr_t found = 0;

		if (__atomic_compare_exchange_n(&gates->pool_news[i], &found, entry, false,
						__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) ||
		    found == entry)
			return;
	}
}

/* DPDK tells of a pool only in the process that makes or frees it. */
static void
on_pool_event(enum rte_mempool_event event, struct rte_mempool *mp, void *argument __rte_unused)
{
	uintptr_t entry = (uintptr_t)mp | (event == RTE_MEMPOOL_EVENT_READY ? PINION_POOL_MADE : 0);

	pthread_mutex_lock(&mutex);
	for (size_t i = 0; i < RTE_DIM(attachments); i++)
		if (attachments[i].bus_device != NULL)
			post_news(attachments[i].gates, entry);
	pthread_mutex_unlock(&mutex);
}

/* Returns the primary's uverbs file, or a negative errno. */
static int
ask_for_file(const char *name, uint16_t *port_id)
{
	const struct timespec patience = {.tv_sec = REPLY_SECONDS};
	struct pinion_message message = {.reachable = pinion_epoch_share(true)};
	struct rte_mp_reply replies = {0};
	struct rte_mp_msg packed;
	int fd = -ENOENT;

	rte_strscpy(message.name, name, sizeof(message.name));
	pinion_message_pack(&packed, &message);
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

/* Takes a place that is new, or whose secondary has gone. */
static struct pinion_listener *
take_listener(const struct pinion_port *port, int fd, uint32_t ticket)
{
	for (size_t i = 0; i < PINION_LISTENERS; i++) {
		struct pinion_listener *listener = &port->config.gates->listeners[i];
		uint32_t former = __atomic_load_n(&listener->ticket, __ATOMIC_ACQUIRE);

		if (!pinion_tickets_alive(fd, port->config.verbs_port, former, 1) &&
		    __atomic_compare_exchange_n(&listener->ticket, &former, ticket, false,
						__ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
			__atomic_store_n(
				&listener->changes_seen,
				__atomic_load_n(&port->config.gates->changes, __ATOMIC_SEQ_CST),
				__ATOMIC_RELEASE);
			return listener;
		}
	}
	return NULL;
}

static int
start_watcher(const struct rte_device *bus_device, uint16_t port_id)
{
	struct watcher *watcher = &watchers[port_id];
	char name[RTE_MAX_THREAD_NAME_LEN];
	int ret;

	snprintf(name, sizeof(name), "pinion-%u", port_id);
	pthread_mutex_lock(&watchers_mutex);
	watcher->wanted = true;
	ret = pinion_thread_create(&watcher->thread, name, watch_primary, watcher);
	if (ret == 0)
		__atomic_store_n(&watcher->bus_device, bus_device, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&watchers_mutex);
	return ret;
}

static int
attach(const struct rte_device *bus_device, uint16_t port_id, const struct pinion_port *port,
       int fd)
{
	uint32_t ticket;
	int ret;

	pthread_mutex_lock(&mutex);
	ticket = take_ticket(port, fd);
	if (ticket == 0) {
		ret = pinion_errno();
		pthread_mutex_unlock(&mutex);
		close(fd);
		return ret;
	}
	attachments[port_id] =
		(struct attachment){bus_device,
				    port->config.gates,
				    pinion_ticket_lock(port->config.verbs_port, ticket, 1),
				    fd,
				    -1,
				    take_listener(port, fd, ticket)};
	for (size_t direction = 0; direction < PINION_DIRECTIONS; direction++) {
		const struct pinion_burst *burst =
			pinion_datapath_burst(port, direction, PINION_IF_OFFLOADS);

		for (size_t i = 0; i < PINION_MAX_QUEUES; i++) {
			struct pinion_handle *handle = &pinion_handles[port_id][direction][i];

			handle->ticket = ticket;
			handle->datapath = pinion_datapath(port);
			handle->burst = burst;
			__atomic_store_n(&handle->gate, &port->config.gates->at[direction][i],
					 __ATOMIC_RELEASE);
		}
	}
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
	/* This comes first, as closing an old descriptor of the file would lift the new lock. */
	leave(port_id);
	dev = rte_eth_dev_attach_secondary(name);
	if (dev == NULL) {
		close(ret);
		return -ENOENT;
	}
	port = pinion_port(dev);
	ret = attach(bus_device, port_id, port, ret);
	if (ret < 0) {
		PINION_LOG(ERR, name, "cannot lock the device's file: %s", strerror(-ret));
		return ret;
	}
	/* This fails harmlessly if the callback is there already. */
	rte_mempool_event_callback_register(on_pool_event, NULL);
	pinion_counters_guard_pages();
	if (!pinion_datapath(port)->shares_queues)
		PINION_LOG(NOTICE, name,
			   "on the verbs path a secondary process can read statistics, but not "
			   "receive or send");
	dev->device = bus_device;
	dev->dev_ops = ops;
	pinion_secondary_install_bursts(dev, port_id);
	rte_eth_dev_callback_process(dev, RTE_ETH_EVENT_NEW, NULL);
	dev->state = RTE_ETH_DEV_ATTACHED;
	ret = start_watcher(bus_device, port_id);
	if (ret < 0) {
		PINION_LOG(ERR, name, "cannot start the control thread: %s", strerror(-ret));
		leave(port_id);
		release_ethdev(port_id);
	}
	return ret;
}

int
pinion_secondary_close(struct rte_eth_dev *dev)
{
	leave(dev - rte_eth_devices);
	return 0;
}

void
pinion_secondary_remove(const struct rte_device *bus_device)
{
	for (uint16_t port_id = 0; port_id < RTE_MAX_ETHPORTS; port_id++) {
		if (__atomic_load_n(&watchers[port_id].bus_device, __ATOMIC_RELAXED) != bus_device)
			continue;
		leave(port_id);
		/* If the primary has closed the port, its id may be another device's by now. */
		if (rte_eth_devices[port_id].device == bus_device)
			release_ethdev(port_id);
	}
}
