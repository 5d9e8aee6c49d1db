/* SPDX-License-Identifier: BSD-3-Clause */

/* The mbufs of an Rx ring, for the bursts of either data path. */
#ifndef PINION_RX_BUFFERS_H
#define PINION_RX_BUFFERS_H

#include "queue/rxq.h"

static __rte_always_inline struct rte_mbuf **
rx_mbufs_of(const struct pinion_rxq *rxq, uint32_t descriptor)
{
	return &rxq->mbufs[(size_t)(descriptor & (rxq->size - 1)) * rxq->segment_count];
}

static __rte_always_inline uintptr_t
rx_address(const struct pinion_rx_segment *segment, const struct rte_mbuf *m)
{
	return (uintptr_t)m->buf_addr + segment->offset;
}

/*
 * A queue uses only its pool's own windows, which cannot change while it runs. A buffer in none
 * of them gets a key that does not cover it, so the card objects.
 */
static __rte_always_inline rte_be32_t
rx_key(const struct pinion_rx_segment *segment, uintptr_t address)
{
	const struct pinion_mr_range *window = segment->windows;

	for (uint32_t count = segment->window_count; count > 1; count -= count / 2)
		if (window[count / 2].start <= address)
			window += count / 2;
	return window->lkey;
}

static __rte_always_inline void
rx_set_fields(struct rte_mbuf *m, const struct pinion_rx_fields *fields, uint32_t length)
{
	memcpy(RTE_PTR_ADD(m, offsetof(struct rte_mbuf, data_off)), fields, sizeof(*fields));
	m->pkt_len = length;
	m->data_len = length;
}

/* Makes a packet of the oldest descriptor's mbufs, as far as the frame fills them. */
static __rte_always_inline struct rte_mbuf *
rx_take_chain(struct pinion_rxq *rxq, const struct pinion_rx_fields *fields, uint32_t length)
{
	const struct pinion_rx_segment *segment = rxq->segments;
	struct rte_mbuf **place = rx_mbufs_of(rxq, rxq->taken++);
	struct rte_mbuf *head = *place, *last = head;

	*place = NULL;
	rx_set_fields(head, fields, length);
	while (length > segment->room && head->nb_segs < rxq->segment_count) {
		last->data_len = segment->room;
		length -= segment++->room;
		last->next = *++place;
		last = *place;
		*place = NULL;
		last->data_off = segment->offset;
		last->ol_flags = segment->ol_flags;
		last->data_len = length;
		head->nb_segs++;
	}
	return head;
}

/* Replaces what the last packet took from the next descriptor. False if a pool is empty. */
static __rte_always_inline bool
rx_restock_chain(struct pinion_rxq *rxq)
{
	struct rte_mbuf **mbufs = rx_mbufs_of(rxq, rxq->posted);
	size_t gap = 0;

	while (gap < rxq->segment_count && mbufs[gap] == NULL)
		gap++;
	/* From the back, so that what is missing after a failure is still at the front. */
	while (gap-- > 0) {
		if (unlikely(rte_mempool_get(rxq->segments[gap].mp, (void **)&mbufs[gap]) < 0)) {
			mbufs[gap] = NULL;
			return false;
		}
	}
	return true;
}

/* Passes over the oldest descriptor, whose frame is of no use. */
static __rte_always_inline void
rx_skip(struct pinion_rxq *rxq)
{
	struct rte_mbuf **mbufs = rx_mbufs_of(rxq, rxq->taken++);

	if (rxq->segment_count == 1)
		rte_mbuf_raw_free(mbufs[0]);
}

#endif /* PINION_RX_BUFFERS_H */
