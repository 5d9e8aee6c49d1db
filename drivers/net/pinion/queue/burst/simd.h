/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The steps of a burst that depend on the instruction set. A file with bursts is compiled twice,
 * once with PINION_VECTOR defined, and names its entry points with PINION_BURST(). It gets:
 *
 *   rx_sum_t, rx_sum_zero(), rx_sum_bytes()  a running total of packet lengths
 *   rx_fill_apart(), rx_fill_adjacent()      set an mbuf's fields from a CQE, and add to that total
 *   rx_write_batch()                         writes the WQEs for PINION_RX_REFILL ordinary mbufs
 *   tx_write_data_segs_vector()              may do the start of a run, several packets at a time
 */
#ifndef PINION_QUEUE_BURST_SIMD_H
#define PINION_QUEUE_BURST_SIMD_H

#include <rte_config.h>

#ifndef PINION_VECTOR
#include "queue/burst/scalar.h"
#define PINION_BURST(name) name##_scalar
#else
#ifdef RTE_ARCH_ARM64
#include "queue/burst/neon.h"
#else
#include "queue/burst/avx2.h"
#endif
#define PINION_BURST(name) name##_vector

_Static_assert(offsetof(struct rte_mbuf, buf_addr) == 0 &&
		       offsetof(struct rte_mbuf, data_off) == 16 &&
		       offsetof(struct rte_mbuf, refcnt) == 18 &&
		       offsetof(struct rte_mbuf, nb_segs) == 20 &&
		       offsetof(struct rte_mbuf, ol_flags) == 24 &&
		       offsetof(struct rte_mbuf, data_len) == 40 &&
		       offsetof(struct rte_mbuf, pool) == 56,
	       "the vector burst reads mbufs by position");
#endif

#endif /* PINION_QUEUE_BURST_SIMD_H */
