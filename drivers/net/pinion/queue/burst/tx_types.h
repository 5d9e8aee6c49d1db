/* SPDX-License-Identifier: BSD-3-Clause */

/* What the scalar and the vector code share of a run of Tx packets. */
#ifndef PINION_QUEUE_BURST_TX_TYPES_H
#define PINION_QUEUE_BURST_TX_TYPES_H

#include "queue/txq.h"

/* Packets of one mbuf each, for which data segments are being written. */
struct tx_run {
	struct rte_mbuf *const *packets;
	struct rte_mbuf **kept;
	struct mlx5_wqe_data_seg *segments;
	const struct pinion_mr_range *range; /* whose lkey the segments are given at first */
	size_t count;
	size_t done;
	uint32_t bytes;
	bool outside; /* some packet is not in the range */
	bool mixed;   /* some packet cannot be freed in bulk */
};

/* How a run is laid out. Every member is a constant, so that each shape gets its own loop. */
struct tx_shape {
	size_t stride; /* in segments: 1 inside an eMPW WQE, and 4 for a WQE to each packet */
	uint32_t skip; /* leading bytes that are inline, and so not in the data segment */
	bool fast_free;
	enum pinion_mr_reach reach; /* "unreadable" only if no byte of a packet is read */
};

#endif /* PINION_QUEUE_BURST_TX_TYPES_H */
