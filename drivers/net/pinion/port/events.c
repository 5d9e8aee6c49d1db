/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <string.h>

#include <rte_interrupts.h>

#include "device/devx_rq.h"
#include "device/log.h"
#include "port/control.h"
#include "port/events.h"

int
pinion_events_listen(int fd, rte_intr_callback_fn handler, void *argument,
		     struct rte_intr_handle **handle)
{
	int ret;

	*handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	if (*handle == NULL)
		return -ENOMEM;
	rte_intr_fd_set(*handle, fd);
	rte_intr_type_set(*handle, RTE_INTR_HANDLE_EXT);
	ret = fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ?
		      pinion_errno() :
		      rte_intr_callback_register(*handle, handler, argument);
	if (ret < 0) {
		rte_intr_instance_free(*handle);
		*handle = NULL;
	}
	return ret;
}

void
pinion_events_unlisten(struct rte_intr_handle *handle, rte_intr_callback_fn handler, void *argument)
{
	/* Waiting for the handler from inside it would never end. */
	if (!rte_thread_is_intr())
		rte_intr_callback_unregister_sync(handle, handler, argument);
	else if (rte_intr_callback_unregister(handle, handler, argument) == -EAGAIN)
		rte_intr_callback_unregister_pending(handle, handler, argument, NULL);
	rte_intr_instance_free(handle);
}

/* Returns the CQ of the queue that the event has stopped, or NULL. Each queue has its own CQ. */
static const struct ibv_cq *
stopped_cq(const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		return event->element.cq;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		return event->element.qp->recv_cq;
	case IBV_EVENT_WQ_FATAL:
		return event->element.wq->cq;
	default:
		return NULL;
	}
}

static void
report_to_ports(struct pinion_adapter *adapter, const struct ibv_cq *cq, enum ibv_event_type type)
{
	pthread_mutex_lock(&adapter->ports_mutex);
	for (size_t i = 0; i < RTE_DIM(adapter->ports); i++)
		if (adapter->ports[i] != NULL)
			pinion_control_report_event(adapter->ports[i], cq, type);
	pthread_mutex_unlock(&adapter->ports_mutex);
}

/* The queues that DevX has made report their failures on a channel of their own. */
static void
on_devx_event(void *argument)
{
	struct pinion_adapter *adapter = argument;
	struct mlx5dv_devx_async_event_hdr event;

	while (mlx5dv_devx_get_event(adapter->device.devx_events, &event, sizeof(event)) > 0)
		report_to_ports(
			adapter,
			(void *)(uintptr_t)(event.cookie & ~(uint64_t)PINION_COOKIE_CQ_ERROR),
			event.cookie & PINION_COOKIE_CQ_ERROR ? IBV_EVENT_CQ_ERR :
								IBV_EVENT_WQ_FATAL);
	if (errno == EIO)
		rte_intr_callback_unregister_pending(adapter->devx_events, on_devx_event, adapter,
						     NULL);
}

static int
open_devx_events(struct pinion_adapter *adapter)
{
	struct pinion_device *device = &adapter->device;

	device->devx_events = mlx5dv_devx_create_event_channel(
		device->context, MLX5DV_DEVX_CREATE_EVENT_CHANNEL_FLAGS_OMIT_EV_DATA);
	if (device->devx_events == NULL)
		return pinion_errno();
	return pinion_events_listen(device->devx_events->fd, on_devx_event, adapter,
				    &adapter->devx_events);
}

/* Empties the card's event queue. Returns whether the card is gone. */
static bool
read_events(struct pinion_adapter *adapter)
{
	struct ibv_async_event event;
	bool fatal = false;

	while (ibv_get_async_event(adapter->device.context, &event) == 0) {
		const struct ibv_cq *cq = stopped_cq(&event);

		fatal |= event.event_type == IBV_EVENT_DEVICE_FATAL;
		/* This comes before any lock, as destroying the event's object waits for it. */
		ibv_ack_async_event(&event);
		if (cq != NULL)
			report_to_ports(adapter, cq, event.event_type);
	}
	return fatal || errno == EIO;
}

static void
on_card_event(void *argument)
{
	struct pinion_adapter *adapter = argument;
	struct rte_eth_dev *listeners[PINION_MAX_PORTS];
	size_t count = 0;

	if (!read_events(adapter))
		return;
	/* The descriptor stays readable from now on, so EAL would call us without end. */
	rte_intr_callback_unregister_pending(adapter->events, on_card_event, adapter, NULL);
	pthread_mutex_lock(&adapter->ports_mutex);
	for (size_t i = 0; i < RTE_DIM(adapter->ports); i++) {
		struct pinion_port *port = adapter->ports[i];

		if (port == NULL)
			continue;
		pinion_control_halt_removed(port);
		PINION_LOG(ERR, port->data->name, "the card was removed or reset. Close the port");
		if (port->data->dev_conf.intr_conf.rmv)
			listeners[count++] = pinion_port_dev(port);
	}
	pthread_mutex_unlock(&adapter->ports_mutex);

	/* The application may close ports in its callback, so the adapter is not touched again. */
	for (size_t i = 0; i < count; i++)
		if (listeners[i]->state != RTE_ETH_DEV_UNUSED)
			rte_eth_dev_callback_process(listeners[i], RTE_ETH_EVENT_INTR_RMV, NULL);
}

int
pinion_events_open(struct pinion_adapter *adapter)
{
	int ret = pinion_events_listen(adapter->device.context->async_fd, on_card_event, adapter,
				       &adapter->events);

	if (ret == 0 && adapter->device.caps.devx &&
	    pinion_devargs_want_devx_rqs(&adapter->devargs))
		ret = open_devx_events(adapter);
	if (ret < 0)
		PINION_LOG(ERR, adapter->device.name, "cannot listen for the card's events: %s",
			   strerror(-ret));
	return ret;
}

void
pinion_events_close(struct pinion_adapter *adapter)
{
	pinion_events_unlisten(adapter->events, on_card_event, adapter);
	if (adapter->devx_events != NULL)
		pinion_events_unlisten(adapter->devx_events, on_devx_event, adapter);
	if (adapter->device.devx_events != NULL)
		mlx5dv_devx_destroy_event_channel(adapter->device.devx_events);
}
