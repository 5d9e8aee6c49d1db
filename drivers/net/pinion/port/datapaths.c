/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>

#include "device/cpu.h"
#include "device/log.h"
#include "mlx4/datapath.h"
#include "mlx5/datapath.h"
#include "port/datapaths.h"
#include "queue/tx_control.h"
#include "queue/tx_free.h"
#include "verbs/datapath.h"

/* The card compares ring indices in 16 bits. */
#define MAX_RING 32768u

/* A port gets the first that fits it. */
static const struct pinion_datapath *const datapaths[] = {
	&pinion_mlx5_datapath,
	&pinion_mlx4_datapath,
	&pinion_verbs_datapath,
};

const struct pinion_datapath *
pinion_datapath(const struct pinion_port *port)
{
	return datapaths[port->datapath];
}

static struct pinion_limits
limits_of_card(const struct pinion_caps *caps)
{
	uint32_t ring = rte_align32prevpow2(RTE_MIN(caps->max_ring_size, MAX_RING));

	return (struct pinion_limits){
		.rx_offloads =
			RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT |
			(caps->flow_tables ? RTE_ETH_RX_OFFLOAD_VLAN_FILTER : 0) |
			(caps->keep_crc && caps->raw_packet_qps ? RTE_ETH_RX_OFFLOAD_KEEP_CRC : 0),
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE |
			       (caps->checksums && caps->raw_packet_qps ? PINION_TX_CHECKSUMS : 0),
		.rx_queues = rte_align32prevpow2(
			RTE_MIN(caps->max_rss_table, (uint32_t)PINION_RSS_TABLE_SIZE)),
		.rx_ring = ring,
		.tx_ring = ring,
		.rx_segments = rte_align32prevpow2(
			RTE_MIN(caps->max_segments, (uint32_t)PINION_RX_MAX_SEGMENTS)),
		.mtu = caps->max_mtu,
	};
}

int
pinion_datapath_select(struct pinion_port *port)
{
	const struct pinion_caps *caps = &port->config.device->caps;

	port->config.limits = limits_of_card(caps);
	for (port->datapath = 0; port->datapath < RTE_DIM(datapaths); port->datapath++)
		if (pinion_datapath(port)->fits(caps, port->config.devargs))
			return 0;
	PINION_LOG(ERR, port->data->name, "datapath=direct needs a ConnectX card. Remove it");
	return -ENOTSUP;
}

const struct pinion_burst *
pinion_datapath_burst(const struct pinion_port *port, enum pinion_direction direction,
		      unsigned int conditions)
{
	if (pinion_cpu_has_vectors() && (direction == PINION_TX || port->config.devargs->rx_vec_en))
		conditions |= PINION_IF_VECTORS;
	return pinion_burst_choose(pinion_datapath(port), direction, conditions);
}

static unsigned int
conditions_of(const struct pinion_config *config)
{
	unsigned int conditions = 0;

	if (pinion_tx_offload_flags(config) != 0)
		conditions |= PINION_IF_OFFLOADS;
	if (config->tx_offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE)
		conditions |= PINION_IF_FAST_FREE;
	return conditions;
}

static const struct pinion_burst *
installed_burst(const struct pinion_port *port, enum pinion_direction direction)
{
	return &pinion_datapath(port)->bursts[port->bursts[direction]];
}

static int
tx_descriptor_status(void *queue, uint16_t offset)
{
	struct pinion_txq *txq = queue;

	return txq == NULL ? -ENODEV : pinion_tx_descriptor_status(txq, txq->ops, NULL, offset);
}

/* From DPDK 25.11 on, ethdev calls these operations without testing them for NULL. */
static pinion_rx_count_t
no_rx_count(void *queue __rte_unused)
{
	return (pinion_rx_count_t)-ENOTSUP;
}

static int
no_rx_status(void *queue __rte_unused, uint16_t offset __rte_unused)
{
	return -ENOTSUP;
}

void
pinion_datapath_install_bursts(struct rte_eth_dev *dev)
{
	struct pinion_port *port = pinion_port(dev);
	const struct pinion_datapath *datapath = pinion_datapath(port);

	for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS; direction++)
		port->bursts[direction] =
			pinion_datapath_burst(port, direction, conditions_of(&port->config)) -
			datapath->bursts;
	dev->rx_pkt_burst = installed_burst(port, PINION_RX)->run;
	dev->tx_pkt_burst = installed_burst(port, PINION_TX)->run;
	dev->rx_queue_count = datapath->rx->queue_count ?: no_rx_count;
	dev->rx_descriptor_status = datapath->rx->descriptor_status ?: no_rx_status;
	dev->tx_descriptor_status = tx_descriptor_status;
}

int
pinion_datapath_rx_mode(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_burst_mode *mode)
{
	const struct pinion_rxq *rxq = dev->data->rx_queues[index];

	if (!dev->data->dev_started || rxq == NULL)
		return -EINVAL;
	snprintf(mode->info, sizeof(mode->info), "%s%s",
		 installed_burst(pinion_port(dev), PINION_RX)->name,
		 rxq->segment_count > 1		 ? ", scattered" :
		 rxq->extras & PINION_RX_STRIDES ? ", MPRQ" :
						   "");
	return 0;
}

int
pinion_datapath_tx_mode(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_burst_mode *mode)
{
	const struct pinion_txq_ops *ops = pinion_datapath(pinion_port(dev))->tx;
	const char *name = installed_burst(pinion_port(dev), PINION_TX)->name;

	if (!dev->data->dev_started)
		return -EINVAL;
	/* A queue settles its WQE format only when it starts. */
	if (ops->name_mode != NULL &&
	    dev->data->tx_queue_state[index] == RTE_ETH_QUEUE_STATE_STARTED)
		ops->name_mode(dev->data->tx_queues[index], name, mode);
	else
		snprintf(mode->info, sizeof(mode->info), "%s", name);
	return 0;
}
