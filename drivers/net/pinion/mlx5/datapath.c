/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/datapath.h"
#include "mlx5/rx/burst.h"
#include "mlx5/rx/rq.h"
#include "mlx5/tx/burst.h"
#include "mlx5/tx/sq.h"
#include "mlx5/tx/txq.h"

static bool
fits(const struct pinion_caps *caps, const struct pinion_devargs *devargs)
{
	return caps->mlx5_wqes && devargs->datapath != PINION_DATAPATH_VERBS;
}

static int
set_limits(struct pinion_config *config)
{
	const struct pinion_caps *caps = &config->device->caps;
	struct pinion_limits *limits = &config->limits;

	limits->tx_chain = PINION_TX_MAX_CHAIN;
	limits->rx_metadata = true;
	limits->rx_offloads |= RTE_ETH_RX_OFFLOAD_RSS_HASH |
			       (caps->checksums ? RTE_ETH_RX_OFFLOAD_CHECKSUM : 0) |
			       (caps->vlan_strip ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0) |
			       (caps->timestamps ? RTE_ETH_RX_OFFLOAD_TIMESTAMP : 0);
	limits->tx_offloads |= RTE_ETH_TX_OFFLOAD_VLAN_INSERT |
			       (caps->max_tso != 0 ? RTE_ETH_TX_OFFLOAD_TCP_TSO : 0);
	return 0;
}

static const struct pinion_burst bursts[] = {
#ifdef PINION_VECTOR_NAME
	{PINION_RX, PINION_IF_VECTORS, PINION_VECTOR_NAME, pinion_mlx5_rx_vector, NULL},
	{PINION_TX, PINION_IF_VECTORS | PINION_IF_OFFLOADS, PINION_VECTOR_NAME,
	 pinion_mlx5_tx_offloads_vector, pinion_mlx5_tx_with_uar_vector},
	{PINION_TX, PINION_IF_VECTORS | PINION_IF_FAST_FREE, PINION_VECTOR_NAME,
	 pinion_mlx5_tx_fast_free_vector, NULL},
	{PINION_TX, PINION_IF_VECTORS, PINION_VECTOR_NAME, pinion_mlx5_tx_vector, NULL},
#endif
	{PINION_RX, 0, "Scalar", pinion_mlx5_rx_scalar, NULL},
	{PINION_TX, PINION_IF_OFFLOADS, "Scalar", pinion_mlx5_tx_offloads_scalar,
	 pinion_mlx5_tx_with_uar_scalar},
	{PINION_TX, PINION_IF_FAST_FREE, "Scalar", pinion_mlx5_tx_fast_free_scalar, NULL},
	{PINION_TX, 0, "Scalar", pinion_mlx5_tx_scalar, NULL},
};

const struct pinion_datapath pinion_mlx5_datapath = {
	.fits = fits,
	.open = set_limits,
	.shares_queues = true,
	.rx = &pinion_mlx5_rxq_ops,
	.tx = &pinion_mlx5_txq_ops,
	.bursts = bursts,
};
