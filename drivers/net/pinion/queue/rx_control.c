/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <string.h>

#include <rte_errno.h>
#include <rte_flow.h>
#include <rte_malloc.h>
#include <rte_mbuf_dyn.h>

#include "device/log.h"
#include "device/trace/points.h"
#include "queue/rx_control.h"
#include "queue/rx_segments.h"

#define MBUF_OFFSET(member)                                                                        \
	(offsetof(struct rte_mbuf, member) - offsetof(struct rte_mbuf, data_off))
#define SAME_PLACE(ours, theirs) (offsetof(struct pinion_rx_fields, ours) == MBUF_OFFSET(theirs))

_Static_assert(SAME_PLACE(ol_flags, ol_flags) && SAME_PLACE(packet_type, packet_type) &&
		       SAME_PLACE(pkt_len, pkt_len) && SAME_PLACE(data_len, data_len) &&
		       SAME_PLACE(rss, hash.rss) && sizeof(struct pinion_rx_fields) == 32,
	       "struct pinion_rx_fields must mirror the mbuf");

int
pinion_rxq_create(const struct pinion_config *config, const struct pinion_rxq_ops *ops,
		  uint16_t index, uint16_t descriptors, int socket,
		  const struct rte_eth_rxconf *conf, struct rte_mempool *mp,
		  struct pinion_rxq **created)
{
	uint32_t size = rte_align32pow2(descriptors);
	/* Prefetching reads a little past the end of the ring. */
	size_t places = RTE_MAX(size, (uint32_t)PINION_RX_MIN_RING * PINION_RX_MAX_SEGMENTS) +
			PINION_RX_AHEAD;
	struct pinion_rxq *rxq;
	int ret;

	rxq = pinion_queue_alloc(config->device, ops->size + places * sizeof(rxq->mbufs[0]),
				 socket);
	if (rxq == NULL)
		return -ENOMEM;
	rxq->mbufs = RTE_PTR_ADD(rxq, ops->size);
	rxq->config = config;
	rxq->ops = ops;
	rxq->index = index;
	rxq->mbufs_asked = size;
	rxq->offloads = conf->offloads;
	rxq->deferred = conf->rx_deferred_start;

	ret = pinion_rx_segments_acquire(rxq, conf, mp);
	if (ret < 0) {
		pinion_rxq_destroy(rxq);
		return ret;
	}
	pinion_rx_segments_lay_out(rxq);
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
	int ret = -ibv_modify_wq(
		rxq->wq, &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state});

	if (ret == 0 && state == IBV_WQS_RDY)
		pinion_queue_counter_attach(&rxq->config->missed, rxq->config->device, rxq->wq);
	return ret;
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

	/*
	 * The kernel tells the firmware the RQ state that it last set, and knows of no error since.
	 */
	return ret < 0 && ibv_modify_wq(rxq->wq, &from_error) != 0 ? ret : 0;
}

uint64_t
pinion_rxq_rearm_data(const struct pinion_rxq *rxq)
{
	struct rte_mbuf model = {
		.data_off = rxq->segments[0].offset,
		.refcnt = 1,
		.nb_segs = 1,
		.port = rxq->config->port_id,
	};
	uint64_t rearm_data;

	memcpy(&rearm_data, RTE_PTR_ADD(&model, offsetof(struct rte_mbuf, data_off)),
	       sizeof(rearm_data));
	return rearm_data;
}

void
pinion_rxq_expect_tunnel(struct pinion_rxq *rxq, uint32_t type)
{
	if (!rxq->config->limits.rx_tunnels || rxq->tunnel_type == type || rxq->tunnel_type == 0)
		return;
	/* It never goes back to one kind, as packets of a destroyed rule may still be in the ring.
	 */
	rxq->tunnel_type = rxq->tunnel_type == PINION_NO_TUNNELS ? type : 0;
	if (rxq->tunnel_type == 0 && pinion_rx_segments_are_readable(rxq))
		pinion_rxq_want_extras(rxq, PINION_RX_TUNNELS);
	rxq->ops->prepare_fields(rxq);
	pinion_rxq_want_extras(rxq, PINION_RX_FLOW);
}

void
pinion_rxq_expect_metadata(struct pinion_rxq *rxq)
{
	if (!rxq->config->limits.flow_metadata || !rte_flow_dynf_metadata_avail() ||
	    (rxq->extras & PINION_RX_METADATA))
		return;
	rxq->metadata_flag = rte_flow_dynf_metadata_mask;
	rxq->metadata_offset = rte_flow_dynf_metadata_offs;
	pinion_rxq_want_extras(rxq, PINION_RX_METADATA);
}

static int
prepare_extras(struct pinion_rxq *rxq)
{
	uint64_t offloads = pinion_rxq_offloads(rxq);

	rxq->extras = (offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP ? PINION_RX_VLAN : 0) |
		      (rxq->segment_count > 1 ? PINION_RX_SCATTER : 0) |
		      (pinion_rxq_keeps_crc(rxq) ? PINION_RX_CRC : 0) |
		      (rxq->lro_frame != 0 ? PINION_RX_LRO : 0);
	rxq->tunnel_type = PINION_NO_TUNNELS;
	if (pinion_config_reports_tunnels(rxq->config))
		pinion_rxq_expect_tunnel(rxq, 0);
	pinion_rxq_expect_metadata(rxq);
	if (!(offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP))
		return 0;
	rxq->extras |= PINION_RX_TIMESTAMP;
	if (rte_mbuf_dyn_rx_timestamp_register(&rxq->timestamp_offset, &rxq->timestamp_flag) == 0)
		return 0;
	PINION_LOG(ERR, rxq->config->name, "mbufs have no room for a timestamp: %s",
		   rte_strerror(rte_errno));
	return -rte_errno;
}

int
pinion_rxq_update_vlan_strip(struct pinion_rxq *rxq)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_FLAGS,
				   .flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING};
	const bool devx = rxq->devx.rq.object != NULL;
	int ret;

	if (rxq->wq == NULL)
		return 0;
	if (pinion_rxq_offloads(rxq) & RTE_ETH_RX_OFFLOAD_VLAN_STRIP) {
		pinion_rxq_want_extras(rxq, PINION_RX_VLAN);
		attr.flags = IBV_WQ_FLAGS_CVLAN_STRIPPING;
	}
	/* The firmware modifies no RQ that is in RESET. Such a queue catches up when it starts. */
	if (!(devx ? rxq->devx.ready : rxq->wq->state == IBV_WQS_RDY) ||
	    rxq->strips == (attr.flags != 0))
		return 0;
	ret = devx ? pinion_devx_rq_set_stripping(&rxq->devx, attr.flags != 0) :
		     -ibv_modify_wq(rxq->wq, &attr);
	if (ret == 0)
		rxq->strips = attr.flags != 0;
	else
		PINION_LOG(ERR, rxq->config->name,
			   "cannot change VLAN stripping on Rx queue %u: %s", rxq->index,
			   strerror(-ret));
	return ret;
}

static int
create_channel(struct pinion_rxq *rxq)
{
	rxq->interrupts = 0;
	rxq->channel = ibv_create_comp_channel(rxq->config->device->context);
	return rxq->channel == NULL || fcntl(rxq->channel->fd, F_SETFL, O_NONBLOCK) < 0 ?
		       pinion_errno() :
		       0;
}

static int
prepare(struct pinion_rxq *rxq)
{
	int ret;

	pinion_rx_segments_lay_out(rxq);
	/* The port's offloads may have changed since the queue's set-up. */
	ret = pinion_rx_segments_check_offloads(rxq);
	return ret < 0 ? ret : prepare_extras(rxq);
}

int
pinion_rxq_open_like(struct pinion_rxq *rxq, const struct pinion_rxq *model)
{
	const uint64_t changed = pinion_rxq_offloads(rxq) ^ pinion_rxq_offloads(model);
	struct ibv_cq *cq;
	void *context;
	int ret = prepare(rxq);

	if (ret < 0)
		return ret;
	/* The old CQ's events must not count as the new one's. */
	rxq->channel = model->channel;
	while (rxq->channel != NULL && ibv_get_cq_event(rxq->channel, &cq, &context) == 0)
		ibv_ack_cq_events(cq, 1);
	ret = pinion_rxq_create_rings(rxq);
	if (ret < 0)
		return pinion_log_create_failure(rxq->config->device, "an Rx queue", ret);
	if ((changed & RTE_ETH_RX_OFFLOAD_TCP_LRO) || rxq->lro_frame < model->lro_frame) {
		PINION_LOG(ERR, rxq->config->name,
			   "Rx queue %u cannot turn LRO on or off, or have less room for it, while "
			   "the port runs",
			   rxq->index);
		return -EINVAL;
	}
	pinion_rxq_want_extras(rxq, model->extras & PINION_RX_FLOW);
	if (model->tunnel_type != PINION_NO_TUNNELS)
		pinion_rxq_expect_tunnel(rxq, model->tunnel_type);
	return 0;
}

int
pinion_rxq_open(struct pinion_rxq *rxq)
{
	int ret = prepare(rxq);

	if (ret < 0)
		return ret;
	if (rxq->config->rx_interrupts)
		ret = create_channel(rxq);
	if (ret == 0)
		ret = rxq->ops->create(rxq);
	if (ret == 0)
		return 0;
	pinion_rxq_close(rxq);
	return pinion_log_create_failure(rxq->config->device, "an Rx queue", ret);
}

static void
release_buffers(struct pinion_rxq *rxq)
{
	while (rxq->taken != rxq->posted)
		rx_skip(rxq);
	for (size_t i = rxq->size; i < (size_t)rxq->size * rxq->segment_count; i++) {
		if (rxq->mbufs[i] != NULL)
			rte_mbuf_raw_free(rxq->mbufs[i]);
		rxq->mbufs[i] = NULL;
	}
	pinion_rx_segments_stop(rxq);
	rxq->taken = rxq->posted = 0;
	rxq->recovery_attempts = 0;
}

/* Refilling a full row need not touch the mbufs if each has its buffer in the usual place. */
static uint32_t
common_data_offset(const struct pinion_rxq *rxq, size_t row)
{
	const struct pinion_rx_segment *segment = &rxq->segments[row];
	uint32_t offset = sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(segment->mp);
	struct rte_mbuf **mbufs = rx_mbuf_at(rxq, 0, row);

	if (segment->range_count > 1 || segment->ol_flags != 0)
		return 0;
	for (uint32_t i = 0; i < rxq->size; i++)
		if (mbufs[i]->buf_addr != RTE_PTR_ADD(mbufs[i], offset))
			return 0;
	return offset + segment->offset;
}

static int
fill_ring(struct pinion_rxq *rxq)
{
	const struct rte_mempool *scarce = NULL;
	uint32_t needed = 0;

	for (size_t row = 0; row < rxq->segment_count && scarce == NULL; row++) {
		struct pinion_rx_segment *segment = &rxq->segments[row];
		void **mbufs = (void **)rx_mbuf_at(rxq, 0, row);

		if (rte_mempool_get_bulk(segment->mp, mbufs, rxq->size) < 0) {
			memset(mbufs, 0, rxq->size * sizeof(mbufs[0]));
			scarce = segment->mp;
		} else {
			rxq->posted = rxq->size;
			segment->missing = 0;
			segment->data_offset = common_data_offset(rxq, row);
		}
	}
	if (scarce == NULL) {
		/* The inline refill writes whole batches of WQEs that have one data segment. */
		rxq->data_offset = rxq->segment_count == 1 && rxq->batch == PINION_RX_REFILL ?
					   rxq->segments[0].data_offset :
					   0;
		return 0;
	}
	for (size_t i = 0; i < rxq->segment_count; i++)
		needed += rxq->segments[i].mp == scarce ? rxq->size : 0;
	release_buffers(rxq);
	PINION_LOG(ERR, rxq->config->name,
		   "Rx queue %u needs %u mbufs, and pool %s has %u free. Enlarge the pool, "
		   "or use fewer descriptors",
		   rxq->index, needed, scarce->name, rte_mempool_avail_count(scarce));
	return -ENOMEM;
}

void
pinion_rxq_idle(struct pinion_rxq *rxq)
{
	if (rxq->idles || rxq->cq_object == NULL || !rxq->config->device->caps.queue_counters)
		return;
	rxq->idles = (rxq->devx.rq.object != NULL ? pinion_devx_rq_run(&rxq->devx) :
						    pinion_rxq_set_wq_state(rxq, IBV_WQS_RDY)) == 0;
}

static int
run(struct pinion_rxq *rxq)
{
	int ret = rxq->idles ? rxq->ops->reset(rxq) : 0;

	if (ret < 0)
		return ret;
	rxq->idles = false;
	rxq->has_run = true;
	return rxq->ops->run(rxq);
}

int
pinion_rxq_start(struct pinion_rxq *rxq)
{
	int ret = pinion_rx_segments_start(rxq);

	if (ret == 0)
		ret = fill_ring(rxq);
	if (ret == 0) {
		rxq->ops->prepare_fields(rxq);
		ret = run(rxq);
		if (ret < 0) {
			rxq->idles &= rxq->ops->reset(rxq) < 0;
			pinion_log_create_failure(rxq->config->device, "an Rx queue", ret);
		}
	}
	if (ret < 0)
		release_buffers(rxq);
	return ret;
}

int
pinion_rxq_stop(struct pinion_rxq *rxq)
{
	int ret = rxq->cq_object == NULL ? 0 : rxq->ops->reset(rxq);

	if (ret == 0)
		release_buffers(rxq);
	else
		PINION_LOG(ERR, rxq->config->name, "cannot stop Rx queue %u: %s", rxq->index,
			   strerror(-ret));
	return ret;
}

void
pinion_rxq_destroy_rings(struct pinion_rxq *rxq)
{
	if (rxq->has_run)
		rxq->ops->discard(rxq);
	rxq->ops->destroy(rxq);
	rxq->has_run = rxq->idles = false;
	rxq->wq = NULL;
	rxq->cq_object = NULL;
}

int
pinion_rxq_create_rings(struct pinion_rxq *rxq)
{
	int ret = rxq->ops->create(rxq);

	if (ret < 0)
		pinion_rxq_destroy_rings(rxq);
	return ret;
}

void
pinion_rxq_close(struct pinion_rxq *rxq)
{
	/* The card must be done with the buffers before anyone else gets them. */
	pinion_rxq_destroy_rings(rxq);
	if (rxq->channel != NULL)
		ibv_destroy_comp_channel(rxq->channel);
	rxq->channel = NULL;
	rxq->cq_broken = false;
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

/*
 * After a reset the card starts at WQE 0. The same mbufs are posted again, as the pool may be
 * empty.
 */
static void
move_mbufs_to_start(struct pinion_rxq *rxq)
{
	for (size_t row = 0; row < rxq->segment_count; row++) {
		struct rte_mbuf **first = rx_mbuf_at(rxq, 0, row), **end = first + rxq->size;
		struct rte_mbuf **oldest = rx_mbuf_at(rxq, rxq->taken, row);

		/* Three reversals rotate an array in place. */
		reverse(first, oldest);
		reverse(oldest, end);
		reverse(first, end);
		/* A process that was killed in a burst may have left the count wrong. */
		rxq->segments[row].missing = 0;
		while (first < end)
			rxq->segments[row].missing += *first++ == NULL;
	}
	rxq->posted -= rxq->taken;
	rxq->taken = 0;
}

static void
log_first_frame_error(struct pinion_rxq *rxq)
{
	uint8_t syndrome = __atomic_load_n(&rxq->frame_syndrome, __ATOMIC_RELAXED);

	if (syndrome == 0 || rxq->frame_error_logged)
		return;
	PINION_LOG(NOTICE, rxq->config->name,
		   "Rx queue %u lost a frame to %s (%#x). From now on these are only counted",
		   rxq->index, rxq->ops->error_text(syndrome), syndrome);
	rxq->frame_error_logged = true;
}

static void
restart(struct pinion_rxq *rxq, bool is_reset)
{
	int ret;

	if (!pinion_queue_is(&rxq->state, PINION_QUEUE_FAILED))
		return;
	if (rxq->recovery_attempts++ == 0 && rxq->syndrome != 0)
		PINION_LOG(WARNING, rxq->config->name, "Rx queue %u restarts after %s (%#x)",
			   rxq->index, rxq->ops->error_text(rxq->syndrome), rxq->syndrome);
	ret = is_reset ? 0 : rxq->ops->reset(rxq);
	if (ret == 0) {
		move_mbufs_to_start(rxq);
		pinion_rx_segments_renew(rxq);
		ret = run(rxq);
	}
	if (ret < 0) {
		if (rxq->recovery_attempts == 1)
			pinion_log_restart_failure(rxq->config->device, "Rx", rxq->index, ret);
		return;
	}
	rxq->recovery_attempts = 0;
	rxq->syndrome = 0;
	rxq->counters.total[PINION_RECOVERIES]++;
	pinion_trace_queue_restart(rxq->config->port_id, "Rx", rxq->index);
	pinion_queue_change_state(&rxq->state, PINION_QUEUE_FAILED, PINION_QUEUE_RUNNING);
}

void
pinion_rxq_recover(struct pinion_rxq *rxq)
{
	log_first_frame_error(rxq);
	if (!rxq->cq_broken)
		restart(rxq, false);
}

void
pinion_rxq_resume(struct pinion_rxq *rxq)
{
	__atomic_store_n(&rxq->interrupts, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&rxq->cq_broken, false, __ATOMIC_SEQ_CST);
	restart(rxq, true);
	/* The application may have gone to sleep on the old CQ. */
	if (rxq->channel != NULL)
		rxq->ops->arm(rxq);
}
