/* SPDX-License-Identifier: BSD-3-Clause */

/* Which data path a port has, what follows from that, and which of its bursts run. */

#include <stdio.h>

#include <rte_cpuflags.h>
#include <rte_vect.h>

#include "device/log.h"
#include "port/port.h"
#include "verbs/provider.h"

/* The card compares ring indices in 16 bits. */
#define MAX_RING 32768u
/* Of mlx5_core and mlx4_en. */
#define MLX5_MAX_MTU 9978
#define MLX4_MAX_MTU 9900

#define TX_CHECKSUMS                                                                               \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM |                            \
	 RTE_ETH_TX_OFFLOAD_UDP_CKSUM)

static void
select_direct(struct pinion_port *port)
{
	const struct pinion_caps *caps = &port->device->caps;
	struct pinion_limits *limits = &port->limits;

	port->direct = true;
	port->rx_ring = &pinion_rx_direct_ring;
	port->tx_ring = &pinion_tx_direct_ring;
	limits->tx_ring = limits->rx_ring;
	limits->tx_chain = PINION_TX_MAX_CHAIN;
	limits->rx_offloads |= RTE_ETH_RX_OFFLOAD_RSS_HASH |
			       (caps->checksums ? RTE_ETH_RX_OFFLOAD_CHECKSUM : 0) |
			       (caps->vlan_strip ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0) |
			       (caps->timestamps ? RTE_ETH_RX_OFFLOAD_TIMESTAMP : 0);
	limits->tx_offloads |= RTE_ETH_TX_OFFLOAD_VLAN_INSERT |
			       (caps->max_tso != 0 ? RTE_ETH_TX_OFFLOAD_TCP_TSO : 0);
}

static void
select_verbs(struct pinion_port *port)
{
	port->rx_ring = &pinion_rx_verbs_ring;
	port->tx_ring = &pinion_tx_verbs_ring;
	port->limits.tx_ring = RTE_MIN(port->limits.rx_ring, PINION_VERBS_MAX_TX_RING);
	port->limits.tx_chain = RTE_MIN(port->device->caps.max_segments, PINION_VERBS_MAX_CHAIN);
}

/* A frame must fit one datagram. */
static int
limit_datagrams(struct pinion_port *port)
{
	struct ibv_port_attr attr;
	int ret = -ibv_query_port(port->device->context, port->verbs_port, &attr);

	if (ret < 0) {
		PINION_LOG(ERR, port->data->name, "cannot query the card: %s", strerror(-ret));
		return ret;
	}
	port->limits.mtu = (128u << attr.active_mtu) - PINION_FRAME_LENGTH(0);
	port->limits.rx_queues = PINION_RSS_TABLE_SIZE;
	if (port->limits.mtu < RTE_ETHER_MTU)
		PINION_LOG(WARNING, port->data->name,
			   "datagrams allow an MTU of only %u. For the usual 1500, give the "
			   "interface an MTU of 9000",
			   port->limits.mtu);
	return 0;
}

int
pinion_datapath_select(struct pinion_port *port)
{
	const struct pinion_caps *caps = &port->device->caps;
	bool mlx5 = caps->kind == PINION_DEVICE_MLX5,
	     datagrams = caps->kind == PINION_DEVICE_DATAGRAM;

	if (port->devargs->datapath == PINION_DATAPATH_DIRECT && !mlx5) {
		PINION_LOG(ERR, port->data->name,
			   "datapath=direct needs a ConnectX-4 or later. Remove it");
		return -ENOTSUP;
	}
	port->limits = (struct pinion_limits){
		.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT |
			       (mlx5 ? RTE_ETH_RX_OFFLOAD_VLAN_FILTER : 0),
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE |
			       (caps->checksums && !datagrams ? TX_CHECKSUMS : 0),
		.rx_queues = rte_align32prevpow2(
			RTE_MIN(caps->max_rss_table, (uint32_t)PINION_RSS_TABLE_SIZE)),
		.rx_ring = rte_align32prevpow2(RTE_MIN(caps->max_ring_size, MAX_RING)),
		.rx_segments = rte_align32prevpow2(
			RTE_MIN(caps->max_segments, (uint32_t)PINION_RX_MAX_SEGMENTS)),
		.mtu = mlx5 ? MLX5_MAX_MTU : MLX4_MAX_MTU,
	};
	if (mlx5 && port->devargs->datapath != PINION_DATAPATH_VERBS)
		select_direct(port);
	else
		select_verbs(port);
	return datagrams ? limit_datagrams(port) : 0;
}

bool
pinion_datapath_has_vectors(void)
{
#ifdef RTE_ARCH_X86_64
	/* The vector files are built for Haswell, which has these three. */
	return rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_256 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_BMI2) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_MOVBE) == 1;
#else
	return false;
#endif
}

static uint16_t
tx_scalar_offloads(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return pinion_tx_burst_scalar_offloads(queue, packets, count, NULL);
}

static uint16_t
tx_vector_offloads(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return PINION_VECTOR(pinion_tx_burst, _offloads)(queue, packets, count, NULL);
}

static eth_tx_burst_t
direct_tx_burst(const struct pinion_port *port)
{
	uint64_t offloads = port->data->dev_conf.txmode.offloads;

	if (offloads & (TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_VLAN_INSERT))
		return port->vector_tx ? tx_vector_offloads : tx_scalar_offloads;
	if (offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE)
		return port->vector_tx ? PINION_VECTOR(pinion_tx_burst, _fast_free) :
					 pinion_tx_burst_scalar_fast_free;
	return port->vector_tx ? PINION_VECTOR(pinion_tx_burst, ) : pinion_tx_burst_scalar;
}

void
pinion_datapath_choose_bursts(struct rte_eth_dev *dev)
{
	struct pinion_port *port = dev->data->dev_private;
	bool chains = false;

	dev->tx_descriptor_status = pinion_tx_descriptor_status;
	if (!port->direct) {
		dev->rx_pkt_burst = pinion_rx_burst_verbs;
		dev->tx_pkt_burst = pinion_tx_burst_verbs;
		return;
	}
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		chains |= ((const struct pinion_rxq *)dev->data->rx_queues[i])->segment_count > 1;
	port->vector_tx = pinion_datapath_has_vectors();
	port->vector_rx = port->vector_tx && port->devargs->rx_vec_en && !chains;
	dev->rx_pkt_burst = chains	    ? pinion_rx_burst_chains :
			    port->vector_rx ? PINION_VECTOR(pinion_rx_burst, ) :
					      pinion_rx_burst_scalar;
	dev->tx_pkt_burst = direct_tx_burst(port);
	dev->rx_queue_count = pinion_rx_count_ready;
	dev->rx_descriptor_status = pinion_rx_descriptor_status;
}

int
pinion_datapath_rx_mode(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_burst_mode *mode)
{
	const struct pinion_port *port = dev->data->dev_private;
	const struct pinion_rxq *rxq = dev->data->rx_queues[index];

	if (!dev->data->dev_started)
		return -EINVAL;
	snprintf(mode->info, sizeof(mode->info), "%s%s",
		 !port->direct	 ? "Verbs" :
		 port->vector_rx ? "Vector AVX2" :
				   "Scalar",
		 rxq->segment_count > 1 ? ", scattered" : "");
	return 0;
}

int
pinion_datapath_tx_mode(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_burst_mode *mode)
{
	static const char *const styles[] = {
		[PINION_TX_EMPW] = "eMPW",
		[PINION_TX_EMPW_INLINE] = "eMPW, inline",
		[PINION_TX_SEND] = "SEND",
		[PINION_TX_SEND_INLINE] = "SEND, inline",
	};
	const struct pinion_port *port = dev->data->dev_private;
	const struct pinion_txq *txq = dev->data->tx_queues[index];

	if (dev->data->tx_queue_state[index] != RTE_ETH_QUEUE_STATE_STARTED)
		return -EINVAL;
	if (port->direct)
		snprintf(mode->info, sizeof(mode->info), "%s %s%s",
			 port->vector_tx && txq->style == PINION_TX_EMPW ? "Vector AVX2" : "Scalar",
			 styles[txq->style],
			 txq->requests != 0 ? ", offloads" :
			 txq->fast_free	    ? ", fast free" :
					      "");
	else
		snprintf(mode->info, sizeof(mode->info), "Verbs");
	return 0;
}
