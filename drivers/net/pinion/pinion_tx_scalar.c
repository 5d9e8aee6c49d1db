/* SPDX-License-Identifier: BSD-3-Clause */

/* The Tx bursts for any processor. */

#include "pinion_tx_ring.h"

static __rte_always_inline void
tx_describe_vectors(const struct pinion_txq *txq __rte_unused, struct tx_run *run __rte_unused,
		    bool fast_free __rte_unused)
{
}

#include "pinion_tx_burst.h"

uint16_t
pinion_tx_burst_scalar(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst(queue, packets, count, false);
}

uint16_t
pinion_tx_burst_scalar_fast_free(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	return tx_burst(queue, packets, count, true);
}
