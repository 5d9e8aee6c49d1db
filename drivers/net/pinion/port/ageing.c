/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>
#include <time.h>

#include <rte_alarm.h>

#include "device/log.h"
#include "flow/engine/counters.h"
#include "port/ageing.h"

#define PERIOD_US (US_PER_S / PINION_AGEING_TURNS)

static void
check(void *argument)
{
	struct pinion_port *port = argument;
	struct rte_eth_dev *dev = pinion_port_dev(port);
	struct timespec deadline;
	bool due;

	/*
	 * The holder may be inside libmlx5, waiting for a card that is gone. It gives up only once
	 * this very thread has read the card's event.
	 */
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	if (pthread_mutex_timedlock(&port->steering_mutex, &deadline) != 0) {
		rte_eal_alarm_set(PERIOD_US, check, port);
		return;
	}
	due = pinion_ages_check(&port->steering.engine);
	port->ageing = false;
	pinion_ageing_follow_rules(port);
	pthread_mutex_unlock(&port->steering_mutex);
	/* The application may destroy rules in its callback, or even close the port. */
	if (due)
		rte_eth_dev_callback_process(dev, RTE_ETH_EVENT_FLOW_AGED, NULL);
}

void
pinion_ageing_follow_rules(struct pinion_port *port)
{
	int ret;

	if (port->ageing || port->steering.engine.counters.ageing_count == 0)
		return;
	ret = rte_eal_alarm_set(PERIOD_US, check, port);
	port->ageing = ret == 0;
	if (ret < 0)
		PINION_LOG(ERR, port->data->name, "flow rules do not age, as EAL sets no alarm: %s",
			   strerror(-ret));
}

void
pinion_ageing_close(struct pinion_port *port)
{
	rte_eal_alarm_cancel(check, port);
}
