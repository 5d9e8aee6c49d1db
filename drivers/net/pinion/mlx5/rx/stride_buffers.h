/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The buffers of a multi-packet RQ (MPRQ), which the card fills with one frame after another, each
 * from the start of a stride. The application gets a long frame as an mbuf attached to its buffer.
 *
 * The driver keeps one reference to every buffer, and knows a free one by its count of 1. So there
 * is no free callback: any process may free such an mbuf, also after its port has closed.
 */
#ifndef PINION_MLX5_RX_STRIDE_BUFFERS_H
#define PINION_MLX5_RX_STRIDE_BUFFERS_H

#include <sys/queue.h>

#include "queue/rxq.h"

struct pinion_stride_buffer {
	struct rte_mbuf_ext_shared_info shinfo;
	rte_iova_t iova; /* of the first stride */
	rte_be32_t lkey;
	/* A later frame has the end of the stride before it as its headroom. */
	uint8_t headroom[RTE_PKTMBUF_HEADROOM] __rte_cache_aligned;
	uint8_t strides[] __rte_cache_aligned;
};

struct pinion_stride_buffers {
	LIST_ENTRY(pinion_stride_buffers) next;
	const struct pinion_rxq *rxq; /* NULL once that is done with them */
	struct rte_mempool *mp;
	struct pinion_mr_pool *pool;
	bool may_attach;
	uint32_t count;
	struct pinion_stride_buffer *items[];
};

/* Allocates and registers so many buffers, with so many bytes of strides. NULL if that fails. */
struct pinion_stride_buffers *pinion_stride_buffers_create(const struct pinion_rxq *rxq,
							   uint32_t count, uint32_t bytes);
/* The card must be done with them. Their memory stays for as long as an mbuf is attached. */
void pinion_stride_buffers_release(struct pinion_stride_buffers *buffers);
/*
 * For all queues of the process: frees the released buffers whose last mbuf has gone, and ends the
 * attaching if any port has fast free, which would put an mbuf into its pool still attached.
 */
void pinion_stride_buffers_review(void);

static inline bool
pinion_stride_buffer_is_free(const struct pinion_stride_buffer *buffer)
{
	/* Whoever freed the last mbuf must be done with its bytes before the card writes there. */
	return __atomic_load_n((const uint16_t *)&buffer->shinfo.refcnt, __ATOMIC_ACQUIRE) == 1;
}

#endif /* PINION_MLX5_RX_STRIDE_BUFFERS_H */
