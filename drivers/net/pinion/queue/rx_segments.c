/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include <rte_malloc.h>

#include "device/log.h"
#include "mr/mempool.h"
#include "queue/rx_segments.h"

/* Ethernet with two tags, and the longest TCP header behind IPv6's. */
#define LRO_HEADERS 122

static int
add_segment(struct pinion_rxq *rxq, const struct rte_eth_rxseg_split *given)
{
	struct pinion_rx_segment *segment = &rxq->segments[rxq->segments_given];
	uint16_t data_room = rte_pktmbuf_data_room_size(given->mp);
	uint32_t offset = given->offset + (rxq->segments_given == 0 ? RTE_PKTMBUF_HEADROOM : 0);
	int ret;

	if (offset >= data_room || given->proto_hdr != 0) {
		PINION_LOG(ERR, rxq->config->name,
			   "segment %u of Rx queue %u needs a length, and room behind its offset",
			   rxq->segments_given, rxq->index);
		return -EINVAL;
	}
	*segment = (struct pinion_rx_segment){
		.mp = given->mp,
		.offset = offset,
		.room = given->length != 0 ? given->length : data_room - offset,
		.ol_flags = pinion_mempool_is_pinned(given->mp) ? RTE_MBUF_F_EXTERNAL : 0,
	};
	ret = pinion_mr_pool_acquire(rxq->config->cache, given->mp, &segment->pool);
	if (ret == 0)
		rxq->segments_given++;
	return ret;
}

int
pinion_rx_segments_acquire(struct pinion_rxq *rxq, const struct rte_eth_rxconf *conf,
			   struct rte_mempool *mp)
{
	const struct pinion_rx_segment *last;
	int ret = 0;

	if (mp != NULL)
		ret = add_segment(rxq, &(struct rte_eth_rxseg_split){.mp = mp});
	for (uint16_t i = 0; mp == NULL && i < conf->rx_nseg && ret == 0; i++)
		ret = add_segment(rxq, &conf->rx_seg[i].split);
	if (ret < 0)
		return ret;
	rxq->mp = rxq->segments[0].mp;

	/* A longer frame goes on in the last pool. Only its first buffer has headroom. */
	last = &rxq->segments[rxq->segments_given - 1];
	for (size_t i = rxq->segments_given; i < PINION_RX_MAX_SEGMENTS; i++) {
		rxq->segments[i] = *last;
		rxq->segments[i].pool = NULL;
		if (mp != NULL) {
			rxq->segments[i].room += last->offset;
			rxq->segments[i].offset = 0;
		}
	}
	ret = pinion_rx_segments_check_offloads(rxq);
	return ret < 0 ? ret : pinion_rx_segments_check(rxq, rxq->config->mtu);
}

bool
pinion_rx_segments_are_readable(const struct pinion_rxq *rxq)
{
	for (size_t i = 0; i < rxq->segments_given; i++)
		if (rxq->segments[i].ol_flags & RTE_MBUF_F_EXTERNAL)
			return false;
	return true;
}

int
pinion_rx_segments_check_offloads(const struct pinion_rxq *rxq)
{
	const bool lro = pinion_rxq_offloads(rxq) & RTE_ETH_RX_OFFLOAD_TCP_LRO;
	const char *obstacle = NULL;

	if (lro && pinion_rxq_keeps_crc(rxq))
		obstacle = "joined frames have no CRC to keep";
	else if (lro && rxq->segments[0].room < LRO_HEADERS)
		obstacle = "LRO needs 122 bytes in a frame's first buffer";
	else if (lro && (rxq->segments[0].ol_flags & RTE_MBUF_F_EXTERNAL))
		obstacle = "LRO writes to the headers, which are in a pinned pool";
	else if (pinion_config_reports_tunnels(rxq->config) &&
		 !pinion_rx_segments_are_readable(rxq))
		obstacle = "the outer checksums need to read frames, which are in a pinned pool";
	if (obstacle == NULL)
		return 0;
	PINION_LOG(ERR, rxq->config->name, "Rx queue %u cannot have its offloads: %s", rxq->index,
		   obstacle);
	return -EINVAL;
}

void
pinion_rx_segments_release(struct pinion_rxq *rxq)
{
	for (size_t i = 0; i < rxq->segments_given; i++)
		pinion_mr_pool_release(rxq->config->cache, rxq->segments[i].pool);
	rxq->segments_given = 0;
	rxq->mp = NULL;
}

static bool
scatters(const struct pinion_rxq *rxq)
{
	return pinion_rxq_offloads(rxq) & RTE_ETH_RX_OFFLOAD_SCATTER;
}

static uint32_t
frame_length(const struct pinion_rxq *rxq, uint16_t mtu)
{
	return PINION_FRAME_LENGTH(mtu) + (pinion_rxq_keeps_crc(rxq) ? RTE_ETHER_CRC_LEN : 0);
}

/* Returns how many segments a frame of that length needs, or else all that it may have. */
static uint32_t
count_segments(const struct pinion_rxq *rxq, uint32_t length, uint32_t *room)
{
	uint32_t most = scatters(rxq) ? rxq->config->limits.rx_segments : rxq->segments_given;
	uint32_t count = 0;

	*room = 0;
	while (count < most && *room < length)
		*room += rxq->segments[count++].room;
	return count;
}

int
pinion_rx_segments_check(const struct pinion_rxq *rxq, uint16_t mtu)
{
	uint32_t room, count = count_segments(rxq, frame_length(rxq, mtu), &room);

	if (room < frame_length(rxq, mtu)) {
		PINION_LOG(ERR, rxq->config->name,
			   "an MTU of %u needs %u bytes after the headroom of each mbuf, and those "
			   "of Rx queue %u have %u. Use larger mbufs%s",
			   mtu, frame_length(rxq, mtu), rxq->index, room,
			   scatters(rxq) ? "" : ", or the scatter offload");
		return -EINVAL;
	}
	if (rxq->cq_object == NULL || count <= rxq->segment_count)
		return 0;
	PINION_LOG(ERR, rxq->config->name,
		   "an MTU of %u needs more buffers for each frame than Rx queue %u was started "
		   "with. Stop the port first",
		   mtu, rxq->index);
	return -EBUSY;
}

void
pinion_rx_segments_lay_out(struct pinion_rxq *rxq)
{
	const uint16_t mtu = rxq->config->mtu;
	const uint32_t joined = pinion_rxq_offloads(rxq) & RTE_ETH_RX_OFFLOAD_TCP_LRO ?
					rxq->config->max_lro_frame :
					0;
	uint32_t room, count = count_segments(rxq, RTE_MAX(frame_length(rxq, mtu), joined), &room);

	/* The MTU was raised after the queue's set-up, as programs for in-tree mlx5 may do. */
	if (room < frame_length(rxq, mtu))
		PINION_LOG(
			WARNING, rxq->config->name,
			"an MTU of %u is too large for Rx queue %u, which counts frames of over %u "
			"bytes as errors. Use larger mbufs%s",
			mtu, rxq->index, room, scatters(rxq) ? "" : ", or the scatter offload");
	rxq->lro_frame = RTE_MIN(joined, room);
	rxq->segment_count = count;
	rxq->segment_stride = rte_align32pow2(count);
	/*
	 * Applications size their pools by the number of descriptors, so each segment counts as
	 * one.
	 */
	rxq->size = RTE_MAX(rxq->mbufs_asked >> rte_log2_u32(count), (uint32_t)PINION_RX_MIN_RING);
	rxq->batch = RTE_MIN(rxq->size / 4, (uint32_t)PINION_RX_REFILL);
	memset(rxq->mbufs, 0, (size_t)rxq->size * count * sizeof(rxq->mbufs[0]));
}

static int
start_pool(struct pinion_rxq *rxq, struct pinion_rx_segment *segment)
{
	const struct pinion_config *config = rxq->config;
	struct pinion_mr_range *ranges;
	int count = pinion_mr_pool_start(config->cache, segment->pool, &ranges);

	if (count < 0)
		return count;
	/* The copy is in DPDK's heap, where the bursts of a secondary process can read it. */
	segment->ranges =
		pinion_queue_alloc(config->device, count * sizeof(*ranges), SOCKET_ID_ANY);
	segment->range_count = count;
	if (segment->ranges != NULL)
		memcpy(segment->ranges, ranges, count * sizeof(*ranges));
	else
		pinion_mr_pool_stop(config->cache, segment->pool);
	free(ranges);
	return segment->ranges == NULL ? -ENOMEM : 0;
}

static void
stop_pool(struct pinion_rxq *rxq, struct pinion_rx_segment *segment)
{
	if (segment->ranges != NULL)
		pinion_mr_pool_stop(rxq->config->cache, segment->pool);
	rte_free(segment->ranges);
	segment->ranges = NULL;
}

static void
repeat_last_ranges(struct pinion_rxq *rxq)
{
	for (size_t i = rxq->segments_given; i < rxq->segment_count; i++) {
		rxq->segments[i].ranges = rxq->segments[i - 1].ranges;
		rxq->segments[i].range_count = rxq->segments[i - 1].range_count;
	}
}

int
pinion_rx_segments_start(struct pinion_rxq *rxq)
{
	int ret = 0;

	for (size_t i = 0; i < rxq->segments_given && ret == 0; i++)
		ret = start_pool(rxq, &rxq->segments[i]);
	repeat_last_ranges(rxq);
	return ret;
}

void
pinion_rx_segments_stop(struct pinion_rxq *rxq)
{
	for (size_t i = 0; i < rxq->segments_given; i++)
		stop_pool(rxq, &rxq->segments[i]);
	while (rxq->keyless != NULL) {
		struct rte_mbuf *m = rxq->keyless;

		rxq->keyless = m->next;
		m->next = NULL;
		rte_mbuf_raw_free(m);
	}
}

static int
compare_with_range(const void *address, const void *item)
{
	const struct pinion_mr_range *range = item;

	return (*(const uintptr_t *)address >= range->end) -
	       (*(const uintptr_t *)address < range->start);
}

static bool
has_lkey(const struct pinion_rx_segment *segment, const struct rte_mbuf *m)
{
	uintptr_t address = rx_address(segment, m);
	const struct pinion_mr_range *range =
		bsearch(&address, segment->ranges, segment->range_count, sizeof(*range),
			compare_with_range);

	return range != NULL && address + segment->room <= range->end;
}

static bool
wqe_has_lkeys(const struct pinion_rxq *rxq, uint32_t wqe)
{
	for (size_t row = 0; row < rxq->segment_count; row++)
		if (!has_lkey(&rxq->segments[row], *rx_mbuf_at(rxq, wqe, row)))
			return false;
	return true;
}

/* The last WQE takes this one's place. */
static void
withdraw_wqe(struct pinion_rxq *rxq, uint32_t wqe)
{
	rxq->posted--;
	for (size_t row = 0; row < rxq->segment_count; row++) {
		struct rte_mbuf *m = *rx_mbuf_at(rxq, wqe, row);

		*rx_mbuf_at(rxq, wqe, row) = *rx_mbuf_at(rxq, rxq->posted, row);
		*rx_mbuf_at(rxq, rxq->posted, row) = NULL;
		rxq->segments[row].missing++;
		if (has_lkey(&rxq->segments[row], m)) {
			rte_mbuf_raw_free(m);
		} else {
			/* It would come straight back from the pool, so the queue keeps it. */
			m->next = rxq->keyless;
			rxq->keyless = m;
		}
	}
}

bool
pinion_rx_segments_lack_lkeys(const struct pinion_rxq *rxq)
{
	for (uint32_t wqe = rxq->taken; wqe != rxq->posted; wqe++)
		if (!wqe_has_lkeys(rxq, wqe))
			return true;
	return false;
}

void
pinion_rx_segments_renew(struct pinion_rxq *rxq)
{
	if (!pinion_rx_segments_lack_lkeys(rxq))
		return;
	/* The quickest refill relies on one lkey, which every WQE has from the start. */
	rxq->data_offset = 0;
	for (size_t row = 0; row < rxq->segment_count; row++)
		rxq->segments[row].data_offset = 0;
	for (size_t i = 0; i < rxq->segments_given; i++) {
		struct pinion_rx_segment renewed = rxq->segments[i];

		if (pinion_mr_pool_look_again(rxq->config->cache, renewed.pool) < 0 ||
		    start_pool(rxq, &renewed) < 0)
			continue;
		stop_pool(rxq, &rxq->segments[i]);
		rxq->segments[i] = renewed;
	}
	repeat_last_ranges(rxq);
	for (uint32_t wqe = rxq->posted; wqe-- != rxq->taken;)
		if (!wqe_has_lkeys(rxq, wqe))
			withdraw_wqe(rxq, wqe);
}
