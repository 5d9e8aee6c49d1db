/* SPDX-License-Identifier: BSD-3-Clause */

/* The Tx bursts for any processor. */

#include "mlx5/tx/wqe.h"

static __rte_always_inline void
tx_describe_vectors(const struct pinion_txq *txq __rte_unused, struct tx_run *run __rte_unused,
		    bool fast_free __rte_unused)
{
}

#include "mlx5/tx/burst.h"

uint16_t
pinion_tx_burst_scalar(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst(queue, packets, count, TX_PLAIN, NULL);
}

uint16_t
pinion_tx_burst_scalar_fast_free(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst(queue, packets, count, TX_FAST_FREE, NULL);
}

uint16_t
pinion_tx_burst_scalar_offloads(struct pinion_txq *txq, struct rte_mbuf **packets, uint16_t count,
				volatile uint64_t *doorbell)
{
	return tx_burst(txq, packets, count, TX_OFFLOADS, doorbell);
}
