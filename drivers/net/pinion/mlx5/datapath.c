/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/datapath.h"
#include "mlx5/rx/burst.h"
#include "mlx5/rx/rq.h"
#include "mlx5/rx/rxq.h"
#include "mlx5/tx/burst.h"
#include "mlx5/tx/sq.h"
#include "mlx5/tx/txq.h"
#include "queue/tx_tunnel.h"

static bool
fits(const struct pinion_caps *caps, const struct pinion_devargs *devargs)
{
	return caps->mlx5_wqes && devargs->datapath != PINION_DATAPATH_VERBS;
}

static void
offer_tunnels(const struct pinion_caps *caps, struct pinion_limits *limits)
{
	const struct {
		uint16_t tunnel;
		uint64_t tso;
		bool parsed;
	} kinds[] = {
		{PINION_TX_TUNNEL(VXLAN), RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO, caps->vxlan},
		{PINION_TX_TUNNEL(GRE), RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO, caps->gre},
		{PINION_TX_TUNNEL(GENEVE), RTE_ETH_TX_OFFLOAD_GENEVE_TNL_TSO, caps->geneve},
		{PINION_TX_TUNNEL(IPIP), RTE_ETH_TX_OFFLOAD_IPIP_TNL_TSO, false},
		{PINION_TX_TUNNEL(IP), RTE_ETH_TX_OFFLOAD_IP_TNL_TSO, false},
		{PINION_TX_TUNNEL(UDP) | PINION_TX_TUNNEL(VXLAN_GPE) | PINION_TX_TUNNEL(MPLSINUDP),
		 RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO, false},
		/* TSO would leave GTP's length wrong, and that of a UDP header which nothing names.
		 */
		{PINION_TX_TUNNEL(GTP) | PINION_TX_UNNAMED_TUNNEL, 0, false},
	};

	for (size_t i = 0; i < RTE_DIM(kinds); i++) {
		if (!kinds[i].parsed && !caps->swp_checksums)
			continue;
		limits->tunnels |= kinds[i].tunnel;
		limits->parsed_tunnels |= kinds[i].parsed ? kinds[i].tunnel : 0;
		limits->tx_offloads |= RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM;
		if (kinds[i].tso != 0 && caps->max_tso != 0 && (kinds[i].parsed || caps->swp_tso)) {
			limits->tso_tunnels |= kinds[i].tunnel;
			limits->tx_offloads |= kinds[i].tso;
		}
	}
	limits->rx_offloads |= limits->rx_tunnels ? PINION_RX_OUTER_CHECKSUMS : 0;
}

static int
set_limits(struct pinion_config *config)
{
	const struct pinion_caps *caps = &config->device->caps;
	struct pinion_limits *limits = &config->limits;

	limits->tx_chain = PINION_TX_MAX_CHAIN;
	limits->rx_metadata = limits->flow_metadata = true;
	limits->rx_tunnels = pinion_caps_parse_tunnels(caps);
	limits->rx_offloads |= RTE_ETH_RX_OFFLOAD_RSS_HASH |
			       (caps->checksums ? RTE_ETH_RX_OFFLOAD_CHECKSUM : 0) |
			       (caps->vlan_strip ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0) |
			       (caps->lro ? RTE_ETH_RX_OFFLOAD_TCP_LRO : 0) |
			       (caps->timestamps ? RTE_ETH_RX_OFFLOAD_TIMESTAMP : 0);
	limits->tx_offloads |= RTE_ETH_TX_OFFLOAD_VLAN_INSERT |
			       (caps->max_tso != 0 ? RTE_ETH_TX_OFFLOAD_TCP_TSO : 0);
	if (caps->checksums)
		offer_tunnels(caps, limits);
	return 0;
}

PINION_BESIDE_BURSTS static void
find_rings(enum pinion_direction direction, void *queue, struct pinion_ring *wqes,
	   struct pinion_ring *cqes)
{
	const struct pinion_mlx5_rxq *rxq = queue;
	const struct pinion_mlx5_txq *txq = queue;
	const struct pinion_cq *cq = direction == PINION_RX ? &rxq->cq : &txq->cq;

	*cqes = pinion_ring_of(cq->cqes, cq->size, sizeof(cq->cqes[0]), cq->index);
	if (direction == PINION_TX)
		*wqes = pinion_ring_of(txq->wqes, txq->base.wqe_mask + 1, MLX5_SEND_WQE_BB,
				       txq->base.wqe_head);
	else if (rxq->mprq.buffers != NULL)
		*wqes = pinion_ring_of(rxq->wqes, rxq->mprq.wqes, sizeof(struct mlx5_mprq_wqe),
				       rxq->mprq.taken >> rxq->mprq.log_strides);
	else
		*wqes = pinion_ring_of(rxq->wqes, rxq->base.size,
				       rxq->base.segment_stride * sizeof(rxq->wqes[0]),
				       rxq->base.taken);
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
	.name = "direct",
	.fits = fits,
	.open = set_limits,
	.shares_queues = true,
	.rx = &pinion_mlx5_rxq_ops,
	.tx = &pinion_mlx5_txq_ops,
	.bursts = bursts,
	.find_rings = find_rings,
};
