/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/datapath.h"
#include "mlx5/rx/avx2.h"
#include "mlx5/rx/rq.h"
#include "mlx5/rx/scalar.h"
#include "mlx5/rx/scatter.h"
#include "mlx5/tx/avx2.h"
#include "mlx5/tx/scalar.h"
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
	{PINION_RX, PINION_IF_SCATTER, "Scalar", pinion_rx_burst_scatter, NULL},
#ifdef RTE_ARCH_X86_64
	{PINION_RX, PINION_IF_AVX2, "Vector AVX2", pinion_rx_burst_avx2, NULL},
	{PINION_TX, PINION_IF_AVX2 | PINION_IF_OFFLOADS, "Vector AVX2",
	 pinion_tx_burst_avx2_offloads, pinion_tx_burst_avx2_with_uar},
	{PINION_TX, PINION_IF_AVX2 | PINION_IF_FAST_FREE, "Vector AVX2",
	 pinion_tx_burst_avx2_fast_free, NULL},
	{PINION_TX, PINION_IF_AVX2, "Vector AVX2", pinion_tx_burst_avx2, NULL},
#endif
	{PINION_RX, 0, "Scalar", pinion_rx_burst_scalar, NULL},
	{PINION_TX, PINION_IF_OFFLOADS, "Scalar", pinion_tx_burst_scalar_offloads,
	 pinion_tx_burst_scalar_with_uar},
	{PINION_TX, PINION_IF_FAST_FREE, "Scalar", pinion_tx_burst_scalar_fast_free, NULL},
	{PINION_TX, 0, "Scalar", pinion_tx_burst_scalar, NULL},
};

const struct pinion_datapath pinion_mlx5_datapath = {
	.fits = fits,
	.open = set_limits,
	.shares_queues = true,
	.rx = &pinion_mlx5_rxq_ops,
	.tx = &pinion_mlx5_txq_ops,
	.bursts = bursts,
};
