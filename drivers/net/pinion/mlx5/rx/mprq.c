/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_memcpy.h>

#include "device/log.h"
#include "mlx5/rx/mprq.h"

/* A buffer holds the longest frame of any MTU, and its strides fit a 16-bit reference count. */
#define LOG_LEAST_BUFFER 14u
#define LOG_MOST_STRIDES 14u
#define LOG_DEFAULT_STRIDES 6u
/* Each WQE has three spares, for while the application or a Tx queue holds its frames. */
#define BUFFERS_PER_WQE 4

/* Returns the value of a devarg, or the nearest that is possible. 0 stands for the default. */
static uint8_t
nearest(const struct pinion_rxq *rxq, const char *key, uint32_t asked, uint32_t usual,
	uint32_t least, uint32_t most)
{
	uint32_t value = RTE_MIN(RTE_MAX(asked != 0 ? asked : usual, least), most);

	if (asked != 0 && asked != value && rxq->index == 0)
		PINION_LOG(WARNING, rxq->config->name, "devarg %s can be %u to %u here, and is %u",
			   key, least, most, value);
	return value;
}

/* Returns NULL, or why the queue cannot be an MPRQ. */
static const char *
plan(struct pinion_mlx5_rxq *rxq)
{
	const struct pinion_rxq *base = &rxq->base;
	const struct pinion_devargs *devargs = base->config->devargs;
	const struct mlx5dv_striding_rq_caps *caps = &base->config->device->caps.strides;
	const struct pinion_rx_segment *segment = &base->segments[0];
	struct pinion_mprq *mprq = &rxq->mprq;

	if (!ibv_is_qpt_supported(caps->supported_qpts, IBV_QPT_RAW_PACKET))
		return "the card lacks it";
	if (base->config->nb_rx_queues < devargs->rxqs_min_mprq)
		return "the port has fewer queues than rxqs_min_mprq";
	if (segment->ol_flags & RTE_MBUF_F_EXTERNAL)
		return "its pool has pinned buffers";
	if (base->segment_count > 1 || segment->offset != RTE_PKTMBUF_HEADROOM)
		return "its frames are scattered or split";
	mprq->log_stride_size = nearest(
		base, "mprq_log_stride_size", devargs->mprq_log_stride_size,
		rte_log2_u32(PINION_FRAME_LENGTH(base->config->mtu) + RTE_PKTMBUF_HEADROOM +
			     (pinion_rxq_keeps_crc(base) ? RTE_ETHER_CRC_LEN : 0)),
		caps->min_single_stride_log_num_of_bytes, caps->max_single_stride_log_num_of_bytes);
	mprq->log_strides = nearest(
		base, "mprq_log_stride_num", devargs->mprq_log_stride_num, LOG_DEFAULT_STRIDES,
		RTE_MAX(caps->min_single_wqe_log_num_of_strides,
			LOG_LEAST_BUFFER - RTE_MIN(mprq->log_stride_size, LOG_LEAST_BUFFER)),
		RTE_MIN(caps->max_single_wqe_log_num_of_strides, LOG_MOST_STRIDES));
	/* Each stride counts as a descriptor. */
	mprq->wqes = base->size >> mprq->log_strides;
	if (mprq->wqes < 2)
		return "it has fewer descriptors than two buffers have strides";
	mprq->buffers =
		pinion_stride_buffers_create(base, mprq->wqes * BUFFERS_PER_WQE,
					     RTE_BIT32(mprq->log_strides + mprq->log_stride_size));
	return mprq->buffers == NULL ? "its buffers cannot be allocated or registered" : NULL;
}

void
pinion_mprq_open(struct pinion_mlx5_rxq *rxq)
{
	struct pinion_rxq *base = &rxq->base;
	const struct pinion_devargs *devargs = base->config->devargs;
	struct pinion_mprq *mprq = &rxq->mprq;
	const char *obstacle;
	uint32_t room, stride;

	*mprq = (struct pinion_mprq){0};
	/* A queue that has been released has no pool. */
	if (!devargs->mprq_en || base->mp == NULL)
		return;
	obstacle = plan(rxq);
	if (obstacle != NULL) {
		PINION_LOG(NOTICE, base->config->name, "Rx queue %u is not multi-packet: %s",
			   base->index, obstacle);
		return;
	}
	room = base->segments[0].room;
	stride = RTE_BIT32(mprq->log_stride_size);
	mprq->spare = mprq->wqes;
	mprq->longest_copied = RTE_MIN(devargs->mprq_max_memcpy_len, room);
	mprq->keeps_crc = pinion_rxq_keeps_crc(base);
	pinion_rxq_want_extras(base, PINION_RX_STRIDES);
	/* With LRO the next two stay 0, so that every frame is left to pinion_mprq_take_any(). */
	base->lro_frame = RTE_MIN(base->lro_frame, stride << mprq->log_strides);
	if (base->lro_frame != 0)
		return;
	if (stride > RTE_PKTMBUF_HEADROOM)
		mprq->longest_attached = RTE_MIN(stride - RTE_PKTMBUF_HEADROOM, room);
	mprq->longest_in_pieces = RTE_MIN(RTE_ALIGN_FLOOR(room, PINION_MPRQ_PIECE), stride);
}

static void
write_wqe(struct pinion_mlx5_rxq *rxq, uint32_t index)
{
	const struct pinion_mprq *mprq = &rxq->mprq;
	const struct pinion_stride_buffer *buffer = mprq->buffers->items[index];

	((struct mlx5_mprq_wqe *)rxq->wqes)[index] = (struct mlx5_mprq_wqe){
		.dseg = {rte_cpu_to_be_32(RTE_BIT32(mprq->log_strides + mprq->log_stride_size)),
			 buffer->lkey, rte_cpu_to_be_64((uintptr_t)buffer->strides)},
	};
}

/*
 * Before the first attaching to a buffer, finds the spare that will take its place. One store then
 * counts a reference for every stride, which spares each frame an atomic addition.
 */
static bool
lend_buffer(struct pinion_mprq *mprq, struct pinion_stride_buffer *buffer)
{
	if (mprq->lent)
		return true;
	if (!pinion_stride_buffer_is_free(mprq->buffers->items[mprq->spare])) {
		if (++mprq->spare == mprq->buffers->count)
			mprq->spare = mprq->wqes;
		return false;
	}
	rte_mbuf_ext_refcnt_set(&buffer->shinfo, 1 + RTE_BIT32(mprq->log_strides));
	mprq->attached = 0;
	mprq->lent = true;
	return true;
}

/* If the current buffer is lent, takes back the references that went unused, and replaces it. */
static bool
replace_lent_buffer(struct pinion_mprq *mprq, uint32_t stride)
{
	struct pinion_stride_buffer **place = mprq_buffer_at(mprq, stride), *buffer = *place;

	if (!mprq->lent)
		return false;
	mprq->lent = false;
	*place = mprq->buffers->items[mprq->spare];
	mprq->buffers->items[mprq->spare] = buffer;
	rte_mbuf_ext_refcnt_update(&buffer->shinfo,
				   (int16_t)(mprq->attached - RTE_BIT32(mprq->log_strides)));
	if (++mprq->spare == mprq->buffers->count)
		mprq->spare = mprq->wqes;
	return true;
}

void
pinion_mprq_finish_wqe(struct pinion_mlx5_rxq *rxq)
{
	struct pinion_mprq *mprq = &rxq->mprq;

	if (replace_lent_buffer(mprq, mprq->taken - 1))
		write_wqe(rxq, mprq_buffer_at(mprq, mprq->taken - 1) - mprq->buffers->items);
}

void
pinion_mprq_rewind(struct pinion_mlx5_rxq *rxq)
{
	replace_lent_buffer(&rxq->mprq, rxq->mprq.taken);
	rxq->mprq.taken = rxq->mprq.reached = 0;
	for (uint32_t i = 0; i < rxq->mprq.wqes; i++)
		write_wqe(rxq, i);
}

void
pinion_mprq_close(struct pinion_mlx5_rxq *rxq)
{
	if (rxq->mprq.buffers == NULL)
		return;
	replace_lent_buffer(&rxq->mprq, rxq->mprq.taken);
	pinion_stride_buffers_release(rxq->mprq.buffers);
	rxq->mprq.buffers = NULL;
	__atomic_fetch_and(&rxq->base.extras, ~PINION_RX_STRIDES, __ATOMIC_SEQ_CST);
}

/* Notes where a frame lies. Returns whether all strides before it have been taken. */
static bool
follows_taken_strides(struct pinion_mprq *mprq, uint32_t first_in_wqe, uint32_t strides)
{
	const uint32_t first =
		(mprq->taken >> mprq->log_strides << mprq->log_strides) + first_in_wqe;
	const bool follows = first == mprq->taken && mprq->reached == mprq->taken;

	if ((int32_t)(first + strides - mprq->reached) > 0)
		mprq->reached = first + strides;
	return follows;
}

bool
pinion_mprq_take_any(struct pinion_mlx5_rxq *rxq, struct rte_mbuf *m)
{
	struct pinion_mprq *mprq = &rxq->mprq;
	struct pinion_stride_buffer *buffer = *mprq_buffer_at(mprq, mprq->taken);
	const uint32_t length = m->pkt_len & PINION_MPRQ_FILLER ? 0 : m->data_len;
	uint32_t size = RTE_ALIGN_CEIL(length, RTE_BIT32(mprq->log_stride_size));
	size_t offset = mprq_offset(mprq);
	bool has_headroom = true;

	/* An LRO session may take more strides than it fills, and end after a later frame. */
	if (rxq->base.lro_frame != 0) {
		offset = (size_t)PINION_MPRQ_FIRST_STRIDE(m) << mprq->log_stride_size;
		size = (m->pkt_len & ~PINION_MPRQ_FILLER) / PINION_MPRQ_ONE_STRIDE
		       << mprq->log_stride_size;
		/* The later frame's headroom is then the end of that session. */
		has_headroom = follows_taken_strides(mprq, PINION_MPRQ_FIRST_STRIDE(m),
						     size >> mprq->log_stride_size);
	} else if (length == 0) {
		size = mprq_strides_left(mprq) << mprq->log_stride_size;
	}
	mprq->taken += size >> mprq->log_stride_size;
	if (length == 0)
		return false;
	size = RTE_MIN(size, (uint32_t)UINT16_MAX);
	/* Such a frame could not be copied when no spare is free, so it is never delivered. */
	if (length > rxq->base.segments[0].room) {
		rxq->base.counters.total[PINION_BAD_PACKETS]++;
		pinion_rxq_lose(&rxq->base, PINION_LONG_FRAMES, 1);
		return false;
	}
	m->pkt_len = length;
	if (has_headroom && length > mprq->longest_copied &&
	    length + RTE_PKTMBUF_HEADROOM <= size &&
	    __atomic_load_n(&mprq->buffers->may_attach, __ATOMIC_RELAXED) &&
	    lend_buffer(mprq, buffer)) {
		mprq_attach(m, buffer, offset, size);
		mprq->attached++;
	} else {
		rte_memcpy(rte_pktmbuf_mtod(m, void *), buffer->strides + offset, length);
	}
	return true;
}
