/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx4/datapath.h"
#include "mlx4/rx/burst.h"
#include "mlx4/rx/rq.h"
#include "mlx4/rx/rxq.h"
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

PINION_BESIDE_BURSTS static void
find_rings(enum pinion_direction direction, void *queue, struct pinion_ring *wqes,
	   struct pinion_ring *cqes)
{
	const struct pinion_mlx4_rxq *rxq = queue;
	const struct pinion_mlx4_txq *txq = queue;
	const struct pinion_mlx4_cq *cq = direction == PINION_RX ? &rxq->cq : &txq->cq;

	*cqes = pinion_ring_of(cq->first, cq->size, sizeof(*cq->first), cq->index);
	cqes->stride = cq->stride;
	if (direction == PINION_TX)
		*wqes = pinion_ring_of(txq->wqebbs, txq->base.wqe_mask + 1, sizeof(txq->wqebbs[0]),
				       txq->base.wqe_head);
	else
		*wqes = pinion_ring_of(rxq->wqes, rxq->base.size,
				       rxq->base.segment_stride * sizeof(rxq->wqes[0]),
				       rxq->base.taken);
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
	.name = "direct",
	.fits = fits,
	.open = set_limits,
	.shares_queues = true,
	.rx = &pinion_mlx4_rxq_ops,
	.tx = &pinion_mlx4_txq_ops,
	.bursts = bursts,
	.find_rings = find_rings,
};
