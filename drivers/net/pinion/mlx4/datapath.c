/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx4/datapath.h"
#include "mlx4/rx/burst.h"
#include "mlx4/rx/rq.h"
#include "mlx4/tx/burst.h"
#include "mlx4/tx/sq.h"
#include "mlx4/tx/txq.h"

static bool
fits(const struct pinion_caps *caps, const struct pinion_devargs *devargs)
{
	return caps->mlx4_wqes && devargs->datapath != PINION_DATAPATH_VERBS;
}

static int
set_limits(struct pinion_config *config)
{
	const struct pinion_caps *caps = &config->device->caps;
	struct pinion_limits *limits = &config->limits;

	limits->tx_chain = RTE_MIN(caps->max_segments, PINION_MLX4_MAX_DATA_SEGS);
	limits->rx_metadata = true;
	limits->rx_offloads |=
		RTE_ETH_RX_OFFLOAD_RSS_HASH | (caps->checksums ? RTE_ETH_RX_OFFLOAD_CHECKSUM : 0);
	limits->tx_offloads |= caps->max_tso != 0 ? RTE_ETH_TX_OFFLOAD_TCP_TSO : 0;
	return 0;
}

static const struct pinion_burst bursts[] = {
#ifdef PINION_VECTOR_NAME
	{PINION_RX, PINION_IF_VECTORS, PINION_VECTOR_NAME, pinion_mlx4_rx_vector, NULL},
	{PINION_TX, PINION_IF_VECTORS, PINION_VECTOR_NAME, pinion_mlx4_tx_vector,
	 pinion_mlx4_tx_with_uar_vector},
#endif
	{PINION_RX, 0, "Scalar", pinion_mlx4_rx_scalar, NULL},
	{PINION_TX, 0, "Scalar", pinion_mlx4_tx_scalar, pinion_mlx4_tx_with_uar_scalar},
};

const struct pinion_datapath pinion_mlx4_datapath = {
	.fits = fits,
	.open = set_limits,
	.shares_queues = true,
	.rx = &pinion_mlx4_rxq_ops,
	.tx = &pinion_mlx4_txq_ops,
	.bursts = bursts,
};
