/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "queue/burst/rx_ring.h"

static __rte_always_inline void
point_at(struct mlx5_wqe_data_seg *data_seg, const struct pinion_rx_segment *segment,
	 const struct rte_mbuf *m)
{
	data_seg->lkey = rx_lookup_lkey(segment, rx_address(segment, m));
	data_seg->addr = rte_cpu_to_be_64(rx_address(segment, m));
}

void
pinion_rx_write_ring(const struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *wqes)
{
	for (uint32_t wqe = 0; wqe < rxq->size; wqe++) {
		for (size_t i = 0; i < rxq->segment_stride; i++, wqes++) {
			const struct pinion_rx_segment *segment = &rxq->segments[i];

			/* This lkey ends a list of data segments that is shorter than the WQE. */
			*wqes = (struct mlx5_wqe_data_seg){.lkey = RTE_BE32(MLX5_INVALID_LKEY)};
			if (i >= rxq->segment_count)
				continue;
			wqes->byte_count = rte_cpu_to_be_32(segment->room);
			wqes->lkey = segment->ranges[0].lkey;
			if (i == 0 ? wqe < rxq->posted : *rx_mbuf_at(rxq, wqe, i) != NULL)
				point_at(wqes, segment, *rx_mbuf_at(rxq, wqe, i));
		}
	}
}

/* Replaces the mbufs that packets took from a further row, for the next WQEs to post. */
static bool
restock_row(struct pinion_rxq *rxq, size_t row, size_t count)
{
	struct pinion_rx_segment *segment = &rxq->segments[row];
	struct rte_mbuf **mbufs = rx_mbuf_at(rxq, rxq->posted, row), *fresh[PINION_RX_REFILL];
	size_t gaps = 0;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		gaps += mbufs[i] == NULL;
	if (gaps == 0)
		return true;
	/* A failure may write to the array. */
	if (rte_mempool_get_bulk(segment->mp, (void **)fresh, gaps) < 0)
		return false;
	segment->missing -= gaps;
	if (gaps == count)
		memcpy(mbufs, fresh, count * sizeof(fresh[0]));
	else
		for (; gaps > 0; mbufs++)
			if (*mbufs == NULL)
				*mbufs = fresh[--gaps];
	return true;
}

/* Points one data segment of each of the next WQEs at its mbuf. */
static void
write_row(const struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *ring, size_t row, size_t count)
{
	const struct pinion_rx_segment segment = rxq->segments[row];
	const size_t stride = rxq->segment_stride;
	struct mlx5_wqe_data_seg *data_seg = &ring[(rxq->posted & (rxq->size - 1)) * stride + row];
	struct rte_mbuf **mbufs = rx_mbuf_at(rxq, rxq->posted, row);

	if (segment.data_offset == 0) {
		for (size_t i = 0; i < count; i++, data_seg += stride)
			point_at(data_seg, &segment, mbufs[i]);
		return;
	}
	/* The mbufs are not even read, and the lkey is the same on every lap. */
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++, data_seg += stride)
		data_seg->addr = rte_cpu_to_be_64((uintptr_t)mbufs[i] + segment.data_offset);
}

/* Gives the next WQEs their mbufs, and posts all or none of them. They must not wrap. */
static bool
restock(struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *wqes, size_t count)
{
	for (size_t row = 1; row < rxq->segment_count; row++) {
		if (rxq->segments[row].missing == 0)
			continue;
		if (!restock_row(rxq, row, count))
			return false;
		if (wqes != NULL)
			write_row(rxq, wqes, row, count);
	}
	if (rte_mempool_get_bulk(rxq->mp, (void **)rx_mbuf_at(rxq, rxq->posted, 0), count) < 0)
		return false;
	if (wqes != NULL)
		write_row(rxq, wqes, 0, count);
	rxq->posted += count;
	return true;
}

void
pinion_rx_refill(struct pinion_rxq *rxq, struct mlx5_wqe_data_seg *wqes, uint32_t vacant,
		 bool received)
{
	const uint32_t end = rxq->posted + vacant;
	const bool ran_dry = rxq->posted == rxq->taken;

	/* Batches end on multiples of their size, so that none wraps. */
	while (end - rxq->posted >= rxq->batch &&
	       restock(rxq, wqes, rxq->batch - (rxq->posted & (rxq->batch - 1))))
		continue;
	if (end - rxq->posted < rxq->batch)
		return;
	/*
	 * The pool is short of a batch. That does no harm while the card has WQEs left, so a pool
	 * as large as the ring is enough. Only a ring that is nearly empty takes single mbufs, and
	 * only one that a burst has emptied counts as a failure.
	 */
	while (rxq->posted - rxq->taken < rxq->batch && restock(rxq, wqes, 1))
		continue;
	if (ran_dry && received && rxq->posted - rxq->taken < rxq->batch)
		rxq->counters.total[PINION_NO_MBUF] += rxq->batch - (rxq->posted - rxq->taken);
}

void
pinion_rx_link_chains(struct pinion_rxq *rxq, struct rte_mbuf **packets, uint32_t count)
{
	const uint32_t first = rxq->taken - count, room = rxq->segments[0].room;

	for (uint32_t i = 0; i < count; i++)
		if (packets[i]->pkt_len > room)
			rx_link_chain(rxq, first + i, packets[i]);
}

uint32_t
pinion_rx_hide_crc(struct rte_mbuf **packets, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct rte_mbuf *m = packets[i];
		uint32_t left = m->pkt_len -= RTE_ETHER_CRC_LEN;

		for (size_t segments = m->nb_segs; segments > 0; segments--, m = m->next) {
			m->data_len = RTE_MIN(left, (uint32_t)m->data_len);
			left -= m->data_len;
		}
	}
	return count * RTE_ETHER_CRC_LEN;
}
