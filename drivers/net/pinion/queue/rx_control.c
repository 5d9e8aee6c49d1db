/* SPDX-License-Identifier: BSD-3-Clause */

/* Sets up, starts, stops and recovers the receive queues of either data path. */

#include <fcntl.h>
#include <string.h>

#include <rte_malloc.h>

#include "device/log.h"
#include "port/port.h"
#include "queue/rx_buffers.h"

uint64_t
pinion_rxq_offloads(const struct pinion_rxq *rxq)
{
	return (rxq->offloads | rxq->port->data->dev_conf.rxmode.offloads) & ~rxq->offloads_off;
}

int
pinion_rxq_create(struct pinion_port *port, uint16_t index, uint16_t descriptors, int socket,
		  const struct rte_eth_rxconf *conf, struct rte_mempool *mp,
		  struct pinion_rxq **created)
{
	uint32_t size = rte_align32pow2(descriptors);
	/* Prefetching reads a little past the end of the ring. */
	size_t places = RTE_MAX(size, (uint32_t)PINION_RX_MIN_RING * PINION_RX_MAX_SEGMENTS) +
			PINION_RX_AHEAD;
	struct pinion_rxq *rxq;
	int ret;

	rxq = pinion_queue_alloc(port->device, sizeof(*rxq) + places * sizeof(rxq->mbufs[0]),
				 socket);
	if (rxq == NULL)
		return -ENOMEM;
	rxq->mbufs = (struct rte_mbuf **)(rxq + 1);
	rxq->port = port;
	rxq->ring = port->rx_ring;
	rxq->index = index;
	rxq->mbufs_asked = size;
	rxq->offloads = conf->offloads;
	rxq->deferred = conf->rx_deferred_start;

	ret = pinion_rx_segments_acquire(rxq, conf, mp);
	if (ret == 0)
		ret = pinion_rx_segments_lay_out(rxq);
	if (ret < 0) {
		pinion_rxq_destroy(rxq);
		return ret;
	}
	*created = rxq;
	return 0;
}

void
pinion_rxq_destroy(struct pinion_rxq *rxq)
{
	pinion_rx_segments_release(rxq);
	rte_free(rxq);
}

int
pinion_rxq_set_wq_state(struct pinion_rxq *rxq, enum ibv_wq_state state)
{
	return -ibv_modify_wq(
		rxq->wq, &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state});
}

int
pinion_rxq_reset_wq(struct pinion_rxq *rxq)
{
	struct ibv_wq_attr from_error = {
		.attr_mask = IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE,
		.wq_state = IBV_WQS_RESET,
		.curr_wq_state = IBV_WQS_ERR,
	};
	int ret = pinion_rxq_set_wq_state(rxq, IBV_WQS_RESET);

	/* The kernel tells the firmware the state that it last set, and knows of no error since. */
	return ret < 0 && ibv_modify_wq(rxq->wq, &from_error) != 0 ? ret : 0;
}

static int
create_channel(struct pinion_rxq *rxq)
{
	rxq->interrupts = 0;
	rxq->channel = ibv_create_comp_channel(rxq->port->device->context);
	return rxq->channel == NULL || fcntl(rxq->channel->fd, F_SETFL, O_NONBLOCK) < 0 ?
		       pinion_errno() :
		       0;
}

int
pinion_rxq_open(struct pinion_rxq *rxq)
{
	int ret = pinion_rx_segments_lay_out(rxq);

	if (ret == 0)
		ret = pinion_rx_prepare_extras(rxq);
	if (ret < 0)
		return ret;
	if (rxq->port->data->dev_conf.intr_conf.rxq)
		ret = create_channel(rxq);
	if (ret == 0)
		ret = rxq->ring->create(rxq);
	if (ret == 0)
		return 0;
	pinion_rxq_close(rxq);
	return pinion_queue_refused(rxq->port->device, "an Rx queue", ret);
}

static void
release_buffers(struct pinion_rxq *rxq)
{
	if (rxq->segment_count == 1) {
		while (rxq->taken != rxq->posted)
			rx_skip(rxq);
	} else {
		for (size_t i = 0; i < (size_t)rxq->size * rxq->segment_count; i++) {
			if (rxq->mbufs[i] != NULL)
				rte_mbuf_raw_free(rxq->mbufs[i]);
			rxq->mbufs[i] = NULL;
		}
	}
	pinion_rx_segments_stop(rxq);
	rxq->taken = rxq->posted = rxq->block_left = rxq->block_done = 0;
	rxq->recovery_attempts = 0;
}

/* Refilling need not touch the mbufs if each has its buffer in the usual place. */
static uint32_t
common_data_offset(const struct pinion_rxq *rxq)
{
	const struct pinion_rx_segment *segment = rxq->segments;
	uint32_t offset = sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(rxq->mp);

	if (rxq->segment_count > 1 || segment->window_count > 1 || segment->ol_flags != 0)
		return 0;
	for (uint32_t i = 0; i < rxq->size; i++)
		if (rxq->mbufs[i]->buf_addr != RTE_PTR_ADD(rxq->mbufs[i], offset))
			return 0;
	return offset + segment->offset;
}

static void
restock_chains(struct pinion_rxq *rxq)
{
	while (rxq->posted < rxq->size && rx_restock_chain(rxq))
		rxq->posted++;
}

static int
fill_ring(struct pinion_rxq *rxq)
{
	const struct rte_mempool *scarce = rxq->mp;
	uint32_t needed = 0;

	if (rxq->segment_count > 1)
		restock_chains(rxq);
	else if (rte_mempool_get_bulk(rxq->mp, (void **)rxq->mbufs, rxq->size) == 0)
		rxq->posted = rxq->size;
	if (rxq->posted == rxq->size) {
		rxq->data_offset = common_data_offset(rxq);
		return 0;
	}
	for (size_t i = 0; i < rxq->segment_count; i++)
		if (rx_mbufs_of(rxq, rxq->posted)[i] == NULL)
			scarce = rxq->segments[i].mp;
	for (size_t i = 0; i < rxq->segment_count; i++)
		needed += rxq->segments[i].mp == scarce ? rxq->size : 0;
	release_buffers(rxq);
	PINION_LOG(ERR, rxq->port->data->name,
		   "Rx queue %u needs %u mbufs, and pool %s has %u free. Enlarge the pool, "
		   "or use fewer descriptors",
		   rxq->index, needed, scarce->name, rte_mempool_avail_count(scarce));
	return -ENOMEM;
}

int
pinion_rxq_start(struct pinion_rxq *rxq)
{
	int ret = pinion_rx_segments_check(rxq, rxq->port->data->mtu);

	if (ret == 0)
		ret = pinion_rx_segments_start(rxq);
	if (ret == 0)
		ret = fill_ring(rxq);
	if (ret == 0) {
		pinion_rx_prepare_fields(rxq);
		ret = rxq->ring->run(rxq);
		if (ret < 0) {
			rxq->ring->reset(rxq);
			pinion_queue_refused(rxq->port->device, "an Rx queue", ret);
		}
	}
	if (ret < 0)
		release_buffers(rxq);
	return ret;
}

int
pinion_rxq_stop(struct pinion_rxq *rxq)
{
	int ret = rxq->ring->reset(rxq);

	if (ret == 0)
		release_buffers(rxq);
	else
		PINION_LOG(ERR, rxq->port->data->name, "cannot stop Rx queue %u: %s", rxq->index,
			   strerror(-ret));
	return ret;
}

void
pinion_rxq_close(struct pinion_rxq *rxq)
{
	/* The card must be done with the buffers before anyone else gets them. */
	rxq->ring->destroy(rxq);
	if (rxq->channel != NULL)
		ibv_destroy_comp_channel(rxq->channel);
	rxq->wq = NULL;
	rxq->cq_object = NULL;
	rxq->channel = NULL;
	release_buffers(rxq);
}

static void
reverse(struct rte_mbuf **first, struct rte_mbuf **end)
{
	while (first < --end) {
		struct rte_mbuf *m = *first;

		*first++ = *end;
		*end = m;
	}
}

/* After a reset the card starts at slot 0. The same mbufs serve, as the pool may be empty. */
static void
move_mbufs_to_start(struct pinion_rxq *rxq)
{
	struct rte_mbuf **oldest = rx_mbufs_of(rxq, rxq->taken);
	struct rte_mbuf **end = &rxq->mbufs[(size_t)rxq->size * rxq->segment_count];

	/* Three reversals rotate an array in place. */
	reverse(rxq->mbufs, oldest);
	reverse(oldest, end);
	reverse(rxq->mbufs, end);
	rxq->posted -= rxq->taken;
	rxq->taken = 0;
}

static void
log_first_frame_error(struct pinion_rxq *rxq)
{
	uint8_t syndrome = __atomic_load_n(&rxq->frame_syndrome, __ATOMIC_RELAXED);

	if (syndrome == 0 || rxq->frame_error_logged)
		return;
	PINION_LOG(NOTICE, rxq->port->data->name,
		   "Rx queue %u lost a frame to %s (%#x). From now on these are only counted",
		   rxq->index, rxq->ring->error_text(syndrome), syndrome);
	rxq->frame_error_logged = true;
}

void
pinion_rxq_recover(struct pinion_rxq *rxq)
{
	int ret;

	log_first_frame_error(rxq);
	if (!pinion_queue_is(&rxq->state, PINION_QUEUE_FAILED))
		return;
	if (rxq->recovery_attempts++ == 0 && rxq->syndrome != 0)
		PINION_LOG(WARNING, rxq->port->data->name, "Rx queue %u restarts after %s (%#x)",
			   rxq->index, rxq->ring->error_text(rxq->syndrome), rxq->syndrome);
	ret = rxq->ring->reset(rxq);
	if (ret == 0) {
		move_mbufs_to_start(rxq);
		ret = rxq->ring->run(rxq);
	}
	if (ret < 0) {
		if (rxq->recovery_attempts == 1)
			pinion_queue_restart_refused(rxq->port->device, "Rx", rxq->index, ret);
		return;
	}
	rxq->recovery_attempts = 0;
	rxq->syndrome = 0;
	rxq->counters.total[PINION_RECOVERIES]++;
	pinion_queue_move(&rxq->state, PINION_QUEUE_FAILED, PINION_QUEUE_RUNNING);
}
