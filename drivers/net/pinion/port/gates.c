/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_alarm.h>
#include <rte_malloc.h>
#include <rte_string_fns.h>

#include "device/log.h"
#include "mr/epoch.h"
#include "port/datapaths.h"
#include "port/gates.h"
#include "queue/tx_control.h"

#define NAP_US 100
#define NAPS (PINION_REPLY_SECONDS * 1000000 / NAP_US)

_Static_assert(sizeof(struct pinion_message) <= RTE_MP_MAX_PARAM_LEN, "a message must fit EAL's");

void
pinion_message_pack(struct rte_mp_msg *packed, const char *name,
		    const struct pinion_message *message)
{
	memset(packed, 0, sizeof(*packed));
	rte_strscpy(packed->name, name, sizeof(packed->name));
	packed->len_param = sizeof(*message);
	memcpy(packed->param, message, sizeof(*message));
}

static void
report_pool(void *argument)
{
	struct pinion_message *message = argument;
	struct pinion_port *port;

	if (pinion_port_get(message->port_id, &port) == 0) {
		pinion_mr_report_pool(port->config.cache, message->pool,
				      message->kind == PINION_POOL_MADE);
		pinion_port_put();
	}
	free(message);
}

/* A secondary may hold EAL's locks while it waits for this thread, so another one has to take them.
 */
static int
defer_report(const struct pinion_message *message)
{
	struct pinion_message *copy = malloc(sizeof(*copy));
	int ret = -ENOMEM;

	if (copy != NULL) {
		*copy = *message;
		ret = rte_eal_alarm_set(1, report_pool, copy);
	}
	if (ret < 0)
		free(copy);
	return ret;
}

static int
on_message(const struct rte_mp_msg *packed, const void *peer)
{
	struct pinion_message message;
	struct pinion_port *port;
	struct rte_mp_msg reply;
	bool found;
	int ret;

	memcpy(&message, packed->param, sizeof(message));
	if (message.kind != PINION_ATTACH)
		return defer_report(&message);
	found = rte_eth_dev_get_port_by_name(message.name, &message.port_id) == 0 &&
		pinion_port_get(message.port_id, &port) == 0;
	pinion_message_pack(&reply, PINION_TO_PRIMARY, &message);
	if (found) {
		pinion_epoch_share(message.reachable);
		reply.fds[reply.num_fds++] = port->config.device->context->cmd_fd;
	}
	ret = rte_mp_reply(&reply, peer);
	if (found)
		pinion_port_put();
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

static bool
is_any_alive(const struct pinion_port *port, uint32_t first_ticket, uint32_t count)
{
	struct flock lock = pinion_ticket_lock(port->config.verbs_port, first_ticket, count);

	return count > 0 && (fcntl(port->config.device->context->cmd_fd, F_GETLK, &lock) < 0 ||
			     lock.l_type != F_UNLCK);
}

static uint32_t
tickets(const struct pinion_port *port)
{
	return __atomic_load_n(&port->config.gates->tickets, __ATOMIC_SEQ_CST);
}

void
pinion_gates_announce(struct pinion_port *port)
{
	const struct timespec patience = {.tv_sec = 1};
	struct rte_mp_reply replies = {0};
	struct rte_mp_msg packed;

	if (!is_any_alive(port, 1, tickets(port)))
		return;
	pinion_message_pack(
		&packed, PINION_TO_SECONDARIES,
		&(struct pinion_message){.kind = PINION_CHANGED, .port_id = port->data->port_id});
	/* A secondary that is late only has empty bursts for longer. */
	rte_mp_request_sync(&packed, &replies, &patience);
	free(replies.msgs);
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

enum holder {
	NOBODY,
	ALIVE,
	DEAD, /* and the ticket has been taken away */
};

static enum holder
check_ticket(const struct pinion_port *port, uint32_t *place)
{
	uint32_t ticket = __atomic_load_n(place, __ATOMIC_ACQUIRE);

	/* The secondary may have finished its burst and exited since the ticket was read. */
	if (ticket != 0 && !is_any_alive(port, ticket, 1) &&
	    __atomic_compare_exchange_n(place, &ticket, 0, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return DEAD;
	return ticket == 0 ? NOBODY : ALIVE;
}

static void
reclaim(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	PINION_LOG(WARNING, port->data->name,
		   "a secondary process died in a burst, so %s queue %u restarts",
		   direction == PINION_RX ? "Rx" : "Tx", index);
	if (direction == PINION_RX)
		pinion_queue_fail(&port->config.rx_queues[index]->state);
	else
		pinion_txq_reclaim(port->data->tx_queues[index]);
}

/* Returns whether a living secondary is in the queue. The caller holds queues_mutex. */
static bool
is_occupied(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	uint32_t *places = port->config.gates->at[direction][index].tickets;
	enum holder burst = check_ticket(port, &places[PINION_ROLE_BURST]);

	if (burst == DEAD)
		reclaim(port, direction, index);
	return check_ticket(port, &places[PINION_ROLE_QUERY]) == ALIVE || burst == ALIVE;
}

void
pinion_gate_shut(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	bool occupied = __atomic_exchange_n(&port->config.gates->at[direction][index].queue, NULL,
					    __ATOMIC_SEQ_CST) != NULL &&
			tickets(port) > 0;

	if (occupied)
		pinion_epoch_fence();
	for (unsigned int naps = 0; occupied && naps < NAPS; naps++) {
		if (naps > 0)
			usleep(NAP_US);
		pthread_mutex_lock(&port->queues_mutex);
		occupied = is_occupied(port, direction, index);
		pthread_mutex_unlock(&port->queues_mutex);
	}
	if (occupied)
		PINION_LOG(
			ERR, port->data->name,
			"a secondary process hangs in a burst on a queue that now stops. Kill it");
}

void
pinion_gates_reclaim(struct pinion_port *port)
{
	if (tickets(port) == 0)
		return;
	for (uint16_t i = 0; i < port->data->nb_rx_queues; i++)
		is_occupied(port, PINION_RX, i);
	for (uint16_t i = 0; i < port->data->nb_tx_queues; i++)
		is_occupied(port, PINION_TX, i);
}
