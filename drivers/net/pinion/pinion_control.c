/* SPDX-License-Identifier: BSD-3-Clause */

/* What happens beside the bursts: the work that they may not do, and the card's removal. */

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <rte_interrupts.h>

#include "pinion_compat.h"
#include "pinion_log.h"
#include "pinion_port.h"
#include "pinion_rx.h"
#include "pinion_tx.h"

/* A burst cannot wake the thread without a system call, so it polls. */
#define TICK_US 2000

static void *
run_control_thread(void *argument)
{
	struct pinion_port *port = argument;
	const struct rte_eth_dev_data *data = port->data;

	while (__atomic_load_n(&port->control_wanted, __ATOMIC_RELAXED)) {
		pthread_mutex_lock(&port->queues_mutex);
		for (uint16_t i = 0; i < data->nb_rx_queues; i++)
			pinion_rxq_recover(data->rx_queues[i]);
		for (uint16_t i = 0; i < data->nb_tx_queues; i++)
			pinion_txq_recover(data->tx_queues[i]);
		pthread_mutex_unlock(&port->queues_mutex);
		pinion_mr_cache_poll(port->cache);
		for (uint16_t i = 0; i < data->nb_tx_queues; i++)
			pinion_txq_serve_misses(data->tx_queues[i]);
		usleep(TICK_US);
	}
	return NULL;
}

static uint32_t *
state_of(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	if (direction == PINION_RX)
		return &((struct pinion_rxq *)port->data->rx_queues[index])->state;
	return &((struct pinion_txq *)port->data->tx_queues[index])->state;
}

static uint8_t *
shown_states(const struct pinion_port *port, enum pinion_direction direction)
{
	return direction == PINION_RX ? port->data->rx_queue_state : port->data->tx_queue_state;
}

static void
set_started(struct pinion_port *port, enum pinion_direction direction, uint16_t index, bool started)
{
	pthread_mutex_lock(&port->queues_mutex);
	__atomic_store_n(state_of(port, direction, index),
			 started && !port->removed ? PINION_QUEUE_RUNNING : PINION_QUEUE_HALTED,
			 __ATOMIC_RELEASE);
	shown_states(port, direction)[index] =
		started ? RTE_ETH_QUEUE_STATE_STARTED : RTE_ETH_QUEUE_STATE_STOPPED;
	pthread_mutex_unlock(&port->queues_mutex);
}

void
pinion_control_release(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	set_started(port, direction, index, true);
}

void
pinion_control_halt(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	set_started(port, direction, index, false);
}

/* Only started queues are touched: the application may be setting the others up. */
static void
halt_after_removal(struct pinion_port *port)
{
	pthread_mutex_lock(&port->queues_mutex);
	__atomic_store_n(&port->removed, true, __ATOMIC_RELAXED);
	for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS; direction++)
		for (uint16_t i = 0; i < RTE_MAX_QUEUES_PER_PORT; i++)
			if (shown_states(port, direction)[i] == RTE_ETH_QUEUE_STATE_STARTED)
				__atomic_store_n(state_of(port, direction, i), PINION_QUEUE_HALTED,
						 __ATOMIC_RELEASE);
	pthread_mutex_unlock(&port->queues_mutex);
}

int
pinion_control_start(struct pinion_port *port)
{
	char name[RTE_MAX_THREAD_NAME_LEN];
	int ret;

	snprintf(name, sizeof(name), "pinion-%u", port->data->port_id);
	port->control_wanted = true;
	ret = pinion_thread_create(&port->control_thread, name, run_control_thread, port);
	if (ret < 0)
		PINION_LOG(ERR, port->device.name, "cannot start the control thread: %s",
			   strerror(-ret));
	return ret;
}

void
pinion_control_stop(struct pinion_port *port)
{
	__atomic_store_n(&port->control_wanted, false, __ATOMIC_RELAXED);
	pthread_join(port->control_thread, NULL);
}

/* Empties the card's event queue. Returns whether it is gone. */
static bool
read_events(struct ibv_context *context)
{
	struct ibv_async_event event;
	bool fatal = false;

	while (ibv_get_async_event(context, &event) == 0) {
		fatal |= event.event_type == IBV_EVENT_DEVICE_FATAL;
		ibv_ack_async_event(&event);
	}
	return fatal || errno == EIO;
}

/* True on EAL's interrupt thread while the application is being told of a removal. */
static __thread bool announcing_removal;

static void
on_card_event(void *argument)
{
	struct pinion_port *port = argument;
	struct rte_eth_dev *dev = &rte_eth_devices[port->data->port_id];

	if (!read_events(port->device.context))
		return;
	/* The descriptor stays readable from now on, so EAL would call us without end. */
	rte_intr_callback_unregister_pending(port->events, on_card_event, port, NULL);
	halt_after_removal(port);
	PINION_LOG(ERR, port->device.name, "the card was removed or reset. Close the port");

	/* The application may close the port in its callback, so it is not touched again. */
	announcing_removal = true;
	if (dev->data->dev_conf.intr_conf.rmv)
		rte_eth_dev_callback_process(dev, RTE_ETH_EVENT_INTR_RMV, NULL);
	announcing_removal = false;
}

int
pinion_events_open(struct pinion_port *port)
{
	int fd = port->device.context->async_fd;
	int ret = -ENOMEM;

	port->events = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	if (port->events != NULL) {
		rte_intr_fd_set(port->events, fd);
		rte_intr_type_set(port->events, RTE_INTR_HANDLE_EXT);
		ret = fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ?
			      pinion_errno() :
			      rte_intr_callback_register(port->events, on_card_event, port);
	}
	if (ret < 0) {
		PINION_LOG(ERR, port->device.name, "cannot listen for the card's events: %s",
			   strerror(-ret));
		rte_intr_instance_free(port->events);
	}
	return ret;
}

void
pinion_events_close(struct pinion_port *port)
{
	/* Waiting for the handler from inside it would never end, and it is on its way out. */
	if (!(announcing_removal && port->removed))
		rte_intr_callback_unregister_sync(port->events, on_card_event, port);
	rte_intr_instance_free(port->events);
}
