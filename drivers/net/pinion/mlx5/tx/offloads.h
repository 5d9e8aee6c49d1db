/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns what packets ask of the card into the Ethernet segment of their WQEs. */
#ifndef PINION_MLX5_TX_OFFLOADS_H
#define PINION_MLX5_TX_OFFLOADS_H

#include "mlx5/tx/txq.h"

/* A packet that asks for no more than these needs only tx_checksums_for(). */
#define PINION_TX_PLAIN_REQUESTS (RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_CKSUM)

static __rte_always_inline uint8_t
tx_checksums_for(uint64_t requests)
{
	return (requests & (RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_SEG) ? MLX5_ETH_WQE_L3_CSUM :
									      0) |
	       (requests & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG) ? MLX5_ETH_WQE_L4_CSUM :
									     0);
}

/* Counts the packets that agree with the first in these flags. */
static __rte_always_inline size_t
tx_count_alike(struct rte_mbuf *const *packets, size_t count, uint64_t flags)
{
	const uint64_t first = packets[0]->ol_flags;
	size_t alike = 1;

#pragma GCC unroll 4
	for (; alike < count; alike++)
		if ((packets[alike]->ol_flags ^ first) & flags)
			break;
	return alike;
}

/*
 * Sets the queue's Ethernet segment for the first packet, and returns how many can share it. That
 * is 0 if the packet must take the general way of send.c, which drops it if its request is bad.
 */
uint32_t pinion_tx_begin_run(struct pinion_mlx5_txq *txq, struct rte_mbuf *const *packets,
			     uint32_t count);

#endif /* PINION_MLX5_TX_OFFLOADS_H */
