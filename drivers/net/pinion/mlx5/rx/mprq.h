/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Multi-packet Rx. A WQE names one large buffer of strides, which spares the card a read for each
 * frame. The ordinary burst fills in an empty mbuf from each CQE, and mprq_pass.h then copies the
 * frame into it, or attaches it to the frame.
 */
#ifndef PINION_MLX5_RX_MPRQ_H
#define PINION_MLX5_RX_MPRQ_H

#include "mlx5/rx/rxq.h"
#include "mlx5/rx/stride_buffers.h"

/* Beside the length, a byte count then has the strides used, and a bit for a filler. */
#define PINION_MPRQ_ONE_STRIDE (1u << 16)
/* A filler has no frame. It uses up the rest of a buffer, which the next frame would not fit. */
#define PINION_MPRQ_FILLER (1u << 31)
/* With LRO, the CQE's stride index waits for the second pass in a field that Rx does not use. */
#define PINION_MPRQ_FIRST_STRIDE(m) ((m)->vlan_tci_outer)
/* Short frames are copied in pieces of this size, which is also that of the least stride. */
#define PINION_MPRQ_PIECE 64u

/* Gets the buffers if the queue is to be an MPRQ. A notice says why one that was asked for is not.
 */
void pinion_mprq_open(struct pinion_mlx5_rxq *rxq);
void pinion_mprq_close(struct pinion_mlx5_rxq *rxq);
/* Starts from the first stride, also after a reset, and writes every WQE. */
void pinion_mprq_rewind(struct pinion_mlx5_rxq *rxq);
/* Gives the WQE of the last stride taken its next buffer. */
void pinion_mprq_finish_wqe(struct pinion_mlx5_rxq *rxq);
/* Does the second pass for any one CQE. Returns false if that has no frame for the application. */
bool pinion_mprq_take_any(struct pinion_mlx5_rxq *rxq, struct rte_mbuf *m);

static __rte_always_inline struct pinion_stride_buffer **
mprq_buffer_at(const struct pinion_mprq *mprq, uint32_t stride)
{
	return &mprq->buffers->items[stride >> mprq->log_strides & (mprq->wqes - 1)];
}

static __rte_always_inline uint32_t
mprq_strides_left(const struct pinion_mprq *mprq)
{
	return (~mprq->taken & (RTE_BIT32(mprq->log_strides) - 1)) + 1;
}

/* Returns where the next stride begins in its buffer. */
static __rte_always_inline size_t
mprq_offset(const struct pinion_mprq *mprq)
{
	return (mprq->taken & (RTE_BIT32(mprq->log_strides) - 1)) << mprq->log_stride_size;
}

/* The mbuf's buffer ends where the next frame's headroom begins. */
static __rte_always_inline void
mprq_attach(struct rte_mbuf *m, struct pinion_stride_buffer *buffer, size_t offset, uint16_t size)
{
	m->buf_addr = buffer->strides + offset - RTE_PKTMBUF_HEADROOM;
	rte_mbuf_iova_set(m, buffer->iova + offset - RTE_PKTMBUF_HEADROOM);
	m->buf_len = size;
	m->ol_flags |= RTE_MBUF_F_EXTERNAL;
	m->shinfo = &buffer->shinfo;
}

#endif /* PINION_MLX5_RX_MPRQ_H */
