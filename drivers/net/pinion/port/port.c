/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_flow.h>

#include "port/port.h"

/*
 * Telemetry runs on a thread that the application cannot keep away from a closing port. A caller
 * may register memory for minutes, so it holds a count on its own port, and no lock.
 */
static pthread_mutex_t ports_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t caller_left = PTHREAD_COND_INITIALIZER;
static struct pinion_port *ports[RTE_MAX_ETHPORTS];
static unsigned int callers[RTE_MAX_ETHPORTS];

/* A port has one Tx burst, so it may skip the checks only if every queue allows that. */
static bool
all_free_fast(const struct pinion_port *port)
{
	for (uint16_t i = 0; i < port->data->nb_tx_queues; i++)
		if (port->data->tx_queues[i] == NULL || !port->fast_free[i])
			return false;
	return port->data->nb_tx_queues > 0;
}

void
pinion_port_update_config(struct pinion_port *port)
{
	const struct rte_eth_dev_data *data = port->data;
	struct pinion_config *config = &port->config;
	/* The callback for aged rules may be making a rule by it. */
	PINION_HOLD_STEERING(port);

	config->rx_offloads = data->dev_conf.rxmode.offloads;
	config->tx_offloads = data->dev_conf.txmode.offloads |
			      (all_free_fast(port) ? RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE : 0);
	config->rx_queues = (struct pinion_rxq **)data->rx_queues;
	config->nb_rx_queues = data->nb_rx_queues;
	config->nb_tx_queues = data->nb_tx_queues;
	config->metadata_flag = config->limits.flow_metadata ? rte_flow_dynf_metadata_mask : 0;
	config->metadata_offset = rte_flow_dynf_metadata_offs;
	config->max_lro_frame = data->dev_conf.rxmode.max_lro_pkt_size;
	config->mtu = data->mtu;
	config->rx_interrupts = data->dev_conf.intr_conf.rxq;
	config->loopback = data->dev_conf.lpbk_mode != 0;
}

void
pinion_port_publish(uint16_t port_id, struct pinion_port *port)
{
	pthread_mutex_lock(&ports_mutex);
	ports[port_id] = port;
	while (port == NULL && callers[port_id] > 0)
		pthread_cond_wait(&caller_left, &ports_mutex);
	pthread_mutex_unlock(&ports_mutex);
}

int
pinion_port_get(uint16_t port_id, struct pinion_port **port)
{
	pthread_mutex_lock(&ports_mutex);
	*port = port_id < RTE_MAX_ETHPORTS ? ports[port_id] : NULL;
	if (*port != NULL)
		callers[port_id]++;
	pthread_mutex_unlock(&ports_mutex);
	if (*port != NULL)
		return 0;
	return rte_eth_dev_is_valid_port(port_id) ? -ENOTSUP : -ENODEV;
}

void
pinion_port_put(const struct pinion_port *port)
{
	pthread_mutex_lock(&ports_mutex);
	callers[port->config.port_id]--;
	pthread_cond_broadcast(&caller_left);
	pthread_mutex_unlock(&ports_mutex);
}
