/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a CQE leaves open about a tunnelled packet: the kind of tunnel, and whether a checksum that
 * the card does not vouch for is the outer one. Only the packet itself can tell.
 */
#ifndef PINION_MLX5_RX_TUNNELS_H
#define PINION_MLX5_RX_TUNNELS_H

#include "queue/rxq.h"

/* Completes the type and the outer checksum flags of those packets that are tunnelled. */
void pinion_rx_inspect_tunnels(const struct pinion_rxq *rxq, struct rte_mbuf **packets,
			       uint32_t count);

#endif /* PINION_MLX5_RX_TUNNELS_H */
