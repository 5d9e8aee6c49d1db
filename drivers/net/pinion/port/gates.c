/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_malloc.h>
#include <rte_string_fns.h>

#include "device/log.h"
#include "mr/epoch.h"
#include "port/datapaths.h"
#include "port/gates.h"
#include "queue/tx_control.h"

#define NAP_US 100
/* A secondary that is late for a change only has empty bursts for longer. */
#define LISTENER_PATIENCE_MS 1000
/* One that is late leaving a queue may use freed memory, so it is given longer. */
#define BURST_PATIENCE_MS 2000

_Static_assert(sizeof(struct pinion_message) <= RTE_MP_MAX_PARAM_LEN, "a message must fit EAL's");

void
pinion_message_pack(struct rte_mp_msg *packed, const struct pinion_message *message)
{
	memset(packed, 0, sizeof(*packed));
	rte_strscpy(packed->name, PINION_TO_PRIMARY, sizeof(packed->name));
	packed->len_param = sizeof(*message);
	memcpy(packed->param, message, sizeof(*message));
}

void
pinion_bell_wait(uint32_t *bell, uint32_t seen, const struct timespec *timeout)
{
	syscall(SYS_futex, bell, FUTEX_WAIT, seen, timeout, NULL, 0);
}

void
pinion_bell_ring(uint32_t *bell)
{
	__atomic_fetch_add(bell, 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static int
on_message(const struct rte_mp_msg *packed, const void *peer)
{
	struct pinion_message message;
	struct pinion_port *port;
	struct rte_mp_msg reply;
	int fd = -1, ret;

	memcpy(&message, packed->param, sizeof(message));
	/* The reply may block, so it carries a copy of the descriptor, and the port is free to
	 * close. */
	if (rte_eth_dev_get_port_by_name(message.name, &message.port_id) == 0 &&
	    pinion_port_get(message.port_id, &port) == 0) {
		pinion_epoch_share(message.reachable);
		fd = fcntl(port->config.device->context->cmd_fd, F_DUPFD_CLOEXEC, 0);
		pinion_port_put(port);
	}
	pinion_message_pack(&reply, &message);
	if (fd >= 0)
		reply.fds[reply.num_fds++] = fd;
	ret = rte_mp_reply(&reply, peer);
	if (fd >= 0)
		close(fd);
	return ret;
}

int
pinion_gates_create(struct pinion_port *port)
{
	/* This fails for every port but the first, and where EAL allows no secondary process. */
	rte_mp_action_register(PINION_TO_PRIMARY, on_message);
	port->config.gates =
		pinion_queue_alloc(port->config.device, sizeof(*port->config.gates), SOCKET_ID_ANY);
	return port->config.gates == NULL ? -ENOMEM : 0;
}

bool
pinion_tickets_alive(int fd, uint8_t verbs_port, uint32_t first, uint32_t count)
{
	struct flock lock = pinion_ticket_lock(verbs_port, first, count);

	return first > 0 && count > 0 && (fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK);
}

static bool
is_any_alive(const struct pinion_port *port, uint32_t first_ticket, uint32_t count)
{
	return pinion_tickets_alive(port->config.device->context->cmd_fd, port->config.verbs_port,
				    first_ticket, count);
}

static uint64_t
deadline_in(unsigned int milliseconds)
{
	return rte_get_timer_cycles() + rte_get_timer_hz() * milliseconds / 1000;
}

static uint32_t
tickets(const struct pinion_port *port)
{
	return __atomic_load_n(&port->config.gates->tickets, __ATOMIC_SEQ_CST);
}

static uint32_t
overdue(const struct pinion_port *port)
{
	return __atomic_load_n(&port->config.gates->overdue, __ATOMIC_RELAXED);
}

void
pinion_gates_announce(struct pinion_port *port)
{
	struct pinion_gates *gates = port->config.gates;
	uint32_t before = __atomic_fetch_add(&gates->changes, 1, __ATOMIC_SEQ_CST);
	uint64_t deadline = deadline_in(LISTENER_PATIENCE_MS);

	if (tickets(port) == 0)
		return;
	pinion_bell_ring(&gates->bell);
	/* A listener that has not seen the previous change either is not waited for again. */
	for (size_t i = 0; i < PINION_LISTENERS; i++) {
		const struct pinion_listener *listener = &gates->listeners[i];

		while (__atomic_load_n(&listener->changes_seen, __ATOMIC_ACQUIRE) == before &&
		       is_any_alive(port, __atomic_load_n(&listener->ticket, __ATOMIC_RELAXED),
				    1) &&
		       rte_get_timer_cycles() < deadline)
			usleep(NAP_US);
	}
}

void
pinion_gates_destroy(struct pinion_port *port)
{
	__atomic_store_n(&port->config.gates->closed, true, __ATOMIC_SEQ_CST);
	pinion_gates_announce(port);
	if (!is_any_alive(port, 1, tickets(port)))
		rte_free(port->config.gates);
}

void
pinion_gate_open(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	struct pinion_gate *gate = &port->config.gates->at[direction][index];
	void *queue = pinion_port_queues(port, direction)[index];

	if (!pinion_datapath(port)->shares_queues)
		return;
	if (direction == PINION_TX)
		__atomic_store_n(&gate->uar_offset, ((struct pinion_txq *)queue)->uar_offset,
				 __ATOMIC_RELAXED);
	__atomic_store_n(&gate->queue, queue, __ATOMIC_RELEASE);
}

void
pinion_gate_update_uar(struct pinion_port *port, uint16_t index)
{
	uint64_t offset = ((struct pinion_txq *)port->data->tx_queues[index])->uar_offset;

	if (__atomic_exchange_n(&port->config.gates->at[PINION_TX][index].uar_offset, offset,
				__ATOMIC_RELAXED) != offset)
		pinion_gates_announce(port);
}

static void
reclaim(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	PINION_LOG(WARNING, port->data->name,
		   "a secondary process died in a burst, so %s queue %u restarts",
		   direction == PINION_RX ? "Rx" : "Tx", index);
	if (direction == PINION_RX)
		pinion_queue_fail(&port->config.rx_queues[index]->state);
	else if (port->data->tx_queues[index] != NULL)
		pinion_txq_reclaim(port->data->tx_queues[index]);
}

/*
 * Takes the tickets of dead secondaries out of a gate. Returns that of a living one, or 0. The
 * caller holds queues_mutex.
 */
static uint32_t
find_occupant(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	uint32_t *places = port->config.gates->at[direction][index].tickets;
	uint32_t occupant = 0;

	for (size_t i = 0; i < PINION_GATE_PLACES; i++) {
		uint32_t ticket = __atomic_load_n(&places[i], __ATOMIC_ACQUIRE);

		if (ticket == 0)
			continue;
		if (is_any_alive(port, ticket, 1)) {
			if (occupant == 0 || occupant == overdue(port))
				occupant = ticket;
			continue;
		}
		/* The secondary may have finished its call and exited since the ticket was read. */
		if (__atomic_load_n(&places[i], __ATOMIC_ACQUIRE) != ticket)
			continue;
		/* The queue fails first, as the ticket is what keeps a successor out of it. */
		if (i == PINION_ROLE_BURST)
			reclaim(port, direction, index);
		__atomic_store_n(&places[i], 0, __ATOMIC_RELEASE);
	}
	return occupant;
}

/* An overdue secondary is waited for only once, however many queues it is in. */
static bool
is_worth_waiting(struct pinion_port *port, enum pinion_direction direction, uint16_t index,
		 uint64_t deadline)
{
	uint32_t occupant;
	bool waits;

	pthread_mutex_lock(&port->queues_mutex);
	occupant = find_occupant(port, direction, index);
	waits = occupant != 0 && occupant != overdue(port);
	if (waits && rte_get_timer_cycles() > deadline) {
		PINION_LOG(
			ERR, port->data->name,
			"a secondary process hangs in a burst on a queue that now stops. Kill it");
		__atomic_store_n(&port->config.gates->overdue, occupant, __ATOMIC_RELAXED);
		waits = false;
	}
	pthread_mutex_unlock(&port->queues_mutex);
	return waits;
}

void
pinion_gate_shut(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	struct pinion_gate *gate = &port->config.gates->at[direction][index];
	uint64_t deadline = deadline_in(BURST_PATIENCE_MS);

	if (__atomic_exchange_n(&gate->queue, NULL, __ATOMIC_SEQ_CST) == NULL || tickets(port) == 0)
		return;
	pinion_epoch_fence();
	while (is_worth_waiting(port, direction, index, deadline))
		usleep(NAP_US);
}

void
pinion_gates_reclaim(struct pinion_port *port)
{
	if (tickets(port) == 0)
		return;
	for (uint16_t i = 0; i < port->data->nb_rx_queues; i++)
		find_occupant(port, PINION_RX, i);
	for (uint16_t i = 0; i < port->data->nb_tx_queues; i++)
		find_occupant(port, PINION_TX, i);
}

bool
pinion_gates_report_pools(struct pinion_port *port)
{
	uintptr_t *news = port->config.gates->pool_news;
	bool any = false;

	if (tickets(port) == 0)
		return false;
	/* Freed pools come first, as a new one may stand at the same address. */
	for (uintptr_t made = 0; made <= PINION_POOL_MADE; made++) {
		for (size_t i = 0; i < PINION_POOL_NEWS; i++) {
			uintptr_t entry = __atomic_load_n(&news[i], __ATOMIC_ACQUIRE);

			if (entry == 0 || (entry & PINION_POOL_MADE) != made)
				continue;
			__atomic_store_n(&news[i], 0, __ATOMIC_SEQ_CST);
			pinion_mr_report_pool(port->config.cache, (const void *)(entry - made),
					      made);
			any = true;
		}
	}
	return any;
}
