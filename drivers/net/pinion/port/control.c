/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>
#include <unistd.h>

#include "device/log.h"
#include "port/control.h"
#include "port/gates.h"
#include "queue/rx_control.h"
#include "queue/tx_control.h"
#include "queue/tx_miss.h"

/* A burst cannot wake the thread without a system call, so it polls. */
#define TICK_US 2000

static void *
run_control_thread(void *argument)
{
	struct pinion_port *port = argument;
	const struct rte_eth_dev_data *data = port->data;

	while (__atomic_load_n(&port->control_wanted, __ATOMIC_RELAXED)) {
		pthread_mutex_lock(&port->queues_mutex);
		pinion_gates_reclaim(port);
		for (uint16_t i = 0; i < data->nb_rx_queues; i++)
			pinion_rxq_recover(data->rx_queues[i]);
		for (uint16_t i = 0; i < data->nb_tx_queues; i++)
			pinion_txq_recover(data->tx_queues[i]);
		pthread_mutex_unlock(&port->queues_mutex);
		pinion_mr_cache_poll(port->config.cache);
		for (uint16_t i = 0; i < data->nb_tx_queues; i++)
			pinion_tx_serve_misses(data->tx_queues[i]);
		usleep(TICK_US);
	}
	return NULL;
}

#define ETHDEV_STATES(port, direction)                                                             \
	((direction) == PINION_RX ? (port)->data->rx_queue_state : (port)->data->tx_queue_state)

static uint32_t *
state_of(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	if (direction == PINION_RX)
		return &port->config.rx_queues[index]->state;
	return &((struct pinion_txq *)port->data->tx_queues[index])->state;
}

static void
set_started(struct pinion_port *port, enum pinion_direction direction, uint16_t index, bool started)
{
	pthread_mutex_lock(&port->queues_mutex);
	__atomic_store_n(state_of(port, direction, index),
			 started && !port->removed ? PINION_QUEUE_RUNNING : PINION_QUEUE_HALTED,
			 __ATOMIC_RELEASE);
	ETHDEV_STATES(port, direction)
	[index] = started ? RTE_ETH_QUEUE_STATE_STARTED : RTE_ETH_QUEUE_STATE_STOPPED;
	pthread_mutex_unlock(&port->queues_mutex);
}

void
pinion_control_run_queue(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	set_started(port, direction, index, true);
	pinion_gate_open(port, direction, index);
}

void
pinion_control_halt_queue(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	pinion_gate_shut(port, direction, index);
	set_started(port, direction, index, false);
}

/* Only started queues are touched: the application may be setting the others up. */
void
pinion_control_halt_removed(struct pinion_port *port)
{
	pthread_mutex_lock(&port->queues_mutex);
	__atomic_store_n(&port->removed, true, __ATOMIC_RELAXED);
	for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS; direction++)
		for (uint16_t i = 0; i < RTE_MAX_QUEUES_PER_PORT; i++)
			if (ETHDEV_STATES(port, direction)[i] == RTE_ETH_QUEUE_STATE_STARTED)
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
		PINION_LOG(ERR, port->data->name, "cannot start the control thread: %s",
			   strerror(-ret));
	return ret;
}

void
pinion_control_stop(struct pinion_port *port)
{
	__atomic_store_n(&port->control_wanted, false, __ATOMIC_RELAXED);
	pthread_join(port->control_thread, NULL);
}
