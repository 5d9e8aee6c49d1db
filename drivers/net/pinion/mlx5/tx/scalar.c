/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/tx/scalar.h"
#include "mlx5/tx/wqe.h"

static __rte_always_inline void
tx_write_data_segs_vector(const struct pinion_mlx5_txq *txq __rte_unused,
			  struct tx_run *run __rte_unused, bool fast_free __rte_unused)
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

__rte_noinline uint16_t
pinion_tx_burst_scalar_with_uar(struct pinion_txq *txq, struct rte_mbuf **packets, uint16_t count,
				volatile uint64_t *uar)
{
	return tx_burst(pinion_mlx5_txq(txq), packets, count, TX_OFFLOADS, uar);
}

uint16_t
pinion_tx_burst_scalar_offloads(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return pinion_tx_burst_scalar_with_uar(queue, packets, count, NULL);
}
