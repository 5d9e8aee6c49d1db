/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <unistd.h>

#include <ethdev_driver.h>
#include <rte_cycles.h>
#include <rte_malloc.h>

#include "device/log.h"
#include "device/trace/points.h"
#include "mr/epoch.h"
#include "queue/rxq.h"
#include "queue/tx_control.h"
#include "queue/tx_free.h"
#include "queue/tx_tunnel.h"

/* These are twice what the longest packet may need, as a copy does not wrap. */
#define BOUNCE_SIZE (128u * 1024)
#define TSO_BOUNCE_SIZE (256u * 1024)

/* A patient queue holds up to three signals' worth of mbufs, and the application needs some too. */
#define PATIENT_MBUFS (4 * PINION_TX_SIGNAL_PACKETS)

_Static_assert(offsetof(struct pinion_txq, counters.total[PINION_BYTES + 1]) <= 3 * 64,
	       "what every burst needs must be in three cache lines");

/* These may have fast free as a queue's offload, which their port's configuration does not show. */
static int fast_free_queues;

static void
set_fast_free(struct pinion_txq *txq, bool on)
{
	__atomic_fetch_add(&fast_free_queues, on - txq->fast_free, __ATOMIC_RELAXED);
	txq->fast_free = on;
}

/* The application may be configuring another port, which the next call then sees. */
__attribute__((no_sanitize("thread"))) bool
pinion_tx_any_fast_free(void)
{
	for (uint16_t port = 0; port < RTE_MAX_ETHPORTS; port++) {
		const struct rte_eth_dev_data *data = rte_eth_devices[port].data;

		if (data != NULL &&
		    (data->dev_conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE))
			return true;
	}
	return __atomic_load_n(&fast_free_queues, __ATOMIC_RELAXED) > 0;
}

static void
destroy_bounce_ring(struct pinion_txq *txq)
{
	if (txq->bounce != NULL)
		pinion_mr_remove_buffer(txq->config->cache, txq->bounce_region);
	rte_free(txq->bounce);
	txq->bounce = NULL;
	txq->bounce_size = 0;
}

/* Sizes the bounce ring for the port's offloads, which may change without a new queue set-up. */
static int
fit_bounce_ring(struct pinion_txq *txq)
{
	const struct pinion_config *config = txq->config;
	uint32_t size = config->tx_offloads & PINION_TX_TSO ? TSO_BOUNCE_SIZE : BOUNCE_SIZE;
	char name[RTE_MEMPOOL_NAMESIZE], *ring;
	int ret;

	if (config->devargs->mr_miss != PINION_MISS_COPY || txq->bounce_size == size)
		return 0;
	destroy_bounce_ring(txq);
	ring = pinion_queue_alloc(config->device, size, txq->socket);
	if (ring == NULL)
		return -ENOMEM;
	snprintf(name, sizeof(name), "tx%u", txq->index);
	ret = pinion_mr_add_buffer(config->cache, name, ring, size, &txq->bounce_region,
				   &txq->bounce_lkey);
	if (ret < 0) {
		rte_free(ring);
		return ret;
	}
	txq->bounce = ring;
	txq->bounce_size = size;
	return 0;
}

/*
 * For a thread that does not own the queue: gets a CQE for its unsignalled WQEs. The first call
 * leaves a request, which the next burst serves. If the request still stands at the next call, the
 * queue is idle, and this thread posts the NOP itself. A burst waits only while it is written.
 */
static void
request_signal(struct pinion_txq *txq)
{
	uint8_t seen = PINION_TX_NO_REQUEST;

	if (__atomic_compare_exchange_n(&txq->request, &seen, PINION_TX_REQUESTED, false,
					__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) ||
	    seen != PINION_TX_REQUESTED)
		return;
	pinion_epoch_fence();
	if (!pinion_epoch_wait(&txq->epoch) ||
	    !__atomic_compare_exchange_n(&txq->request, &seen, PINION_TX_POSTING, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		return;
	if (__atomic_load_n(&txq->state, __ATOMIC_SEQ_CST) == PINION_QUEUE_RUNNING &&
	    tx_has_unsignalled(txq))
		txq->ops->signal(txq, NULL);
	__atomic_store_n(&txq->request, PINION_TX_NO_REQUEST, __ATOMIC_RELEASE);
}

/* After the queue has stopped running, waits for a requester that saw it run. */
static void
wait_for_requester(struct pinion_txq *txq)
{
	while (__atomic_fetch_add(&txq->request, 0, __ATOMIC_SEQ_CST) == PINION_TX_POSTING)
		usleep(1);
}

PINION_BESIDE_BURSTS static bool
holds_lkey(const struct pinion_mr_reader *reader, rte_be32_t lkey)
{
	struct pinion_txq *txq = container_of(reader, struct pinion_txq, reader);
	bool held = txq->ops->holds_lkey(reader, lkey);

	if (held && txq->ops->signal != NULL && txq->wqe_head != txq->signalled_wqe_head)
		request_signal(txq);
	return held;
}

int
pinion_txq_create(const struct pinion_config *config, const struct pinion_txq_ops *ops,
		  uint16_t index, uint16_t descriptors, int socket,
		  const struct rte_eth_txconf *conf, struct pinion_txq **created)
{
	uint32_t size = RTE_MAX(rte_align32pow2(descriptors), (uint32_t)PINION_TX_MIN_RING);
	struct pinion_txq *txq;
	int ret;

	txq = pinion_queue_alloc(config->device, ops->size + 2 * size * sizeof(txq->mbufs[0]),
				 socket);
	if (txq == NULL)
		return -ENOMEM;
	txq->mbufs = RTE_PTR_ADD(txq, ops->size);
	txq->config = config;
	txq->ops = ops;
	txq->index = index;
	txq->socket = socket;
	txq->deferred = conf->tx_deferred_start;
	txq->size = size;
	txq->mbuf_mask = 2 * size - 1;
	txq->mr_table = pinion_mr_cache_table(config->cache);
	txq->reader.epoch = &txq->epoch;
	txq->reader.holds = holds_lkey;
	ret = fit_bounce_ring(txq);
	if (ret < 0) {
		rte_free(txq);
		return ret;
	}
	*created = txq;
	return 0;
}

void
pinion_txq_destroy(struct pinion_txq *txq)
{
	destroy_bounce_ring(txq);
	rte_free(txq);
}

void
pinion_txq_update_max_frame(struct pinion_txq *txq)
{
	__atomic_store_n(&txq->length_span, txq->config->max_tx_frame - txq->min_length,
			 __ATOMIC_RELAXED);
}

static void
destroy_rings(struct pinion_txq *txq)
{
	if (txq->qp != NULL)
		ibv_destroy_qp(txq->qp);
	if (txq->cq_object != NULL)
		ibv_destroy_cq(txq->cq_object);
	if (txq->ops->destroy != NULL)
		txq->ops->destroy(txq);
	rte_free(txq->marks);
	txq->qp = NULL;
	txq->cq_object = NULL;
	txq->marks = NULL;
}

uint64_t
pinion_tx_offload_flags(const struct pinion_config *config)
{
	const uint64_t offloads = config->tx_offloads;
	uint64_t flags = offloads & PINION_TX_TSO ? RTE_MBUF_F_TX_TCP_SEG : 0;

	if (offloads & (PINION_TX_TSO | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM))
		flags |= RTE_MBUF_F_TX_IP_CKSUM;
	/* A request for UDP's checksum has this bit too. */
	if (offloads &
	    (PINION_TX_TSO | RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM))
		flags |= RTE_MBUF_F_TX_TCP_CKSUM;
	if (offloads & (PINION_TX_TUNNEL_TSO | RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM))
		flags |= RTE_MBUF_F_TX_OUTER_IP_CKSUM;
	if (flags != 0 && config->limits.tunnels != 0)
		flags |= PINION_TX_TUNNEL_FLAGS;
	return flags | config->metadata_flag |
	       (offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT ? RTE_MBUF_F_TX_VLAN : 0);
}

static void
choose_offloads(struct pinion_txq *txq)
{
	const struct pinion_config *config = txq->config;

	set_fast_free(txq, config->tx_offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE);
	txq->max_tso = RTE_MIN(config->device->caps.max_tso, PINION_TSO_MAX_PACKET);
	txq->offload_flags = pinion_tx_offload_flags(config);
}

static int
create_rings(struct pinion_txq *txq)
{
	const struct pinion_config *config = txq->config;
	int ret;

	txq->marks = pinion_queue_alloc(config->device, (txq->wqe_mask + 1) * sizeof(txq->marks[0]),
					txq->socket);
	if (txq->marks == NULL)
		return -ENOMEM;
	ret = txq->ops->create(txq);
	if (ret == 0)
		ret = pinion_qp_activate(txq->qp, config->verbs_port, IBV_QPS_RTS);
	if (ret < 0) {
		destroy_rings(txq);
		return ret;
	}
	txq->cq_broken = false;
	pinion_mr_add_reader(config->cache, &txq->reader);
	return 0;
}

int
pinion_txq_start(struct pinion_txq *txq)
{
	const struct pinion_config *config = txq->config;
	int ret = fit_bounce_ring(txq);

	if (ret < 0)
		return ret;
	choose_offloads(txq);
	/* Any pool may be one that the port's Rx rings fill themselves from. */
	txq->large_pool_size = config->nb_tx_queues * PATIENT_MBUFS;
	for (uint16_t i = 0; i < config->nb_rx_queues; i++)
		txq->large_pool_size += config->rx_queues[i]->mbufs_asked;
	if (txq->size <= PATIENT_MBUFS)
		txq->large_pool_size = UINT32_MAX;
	/* A new pool may stand where the last one did. */
	txq->bulk_pool = NULL;
	tx_hurry(txq);
	txq->wqe_mask = txq->ops->plan(txq) - 1;
	pinion_txq_update_max_frame(txq);
	ret = create_rings(txq);
	return ret < 0 ? pinion_log_create_failure(config->device, "a Tx queue", ret) : 0;
}

/* Once the QP is in RESET, counts the packets that the card did not send, and empties the rings. */
static void
count_lost_and_rewind(struct pinion_txq *txq)
{
	struct pinion_tx_amount lost = txq->ops->count_from(txq, txq->ops->progress(txq).first);

	pinion_count_loss(&txq->counters, txq->config, PINION_TX, txq->index, PINION_LOST_PACKETS,
			  lost.packets);
	txq->counters.total[PINION_LOST_BYTES] += lost.bytes;
	txq->ops->rewind(txq);
	txq->done = txq->signalled_head = txq->head;
	txq->bounce_done = txq->bounce_head;
	txq->wqe_head = txq->wqe_done = txq->signalled_wqe_head = 0;
}

/* The mbufs stay in the queue, as done. */
static void
take_down_rings(struct pinion_txq *txq)
{
	if (txq->qp == NULL)
		return;
	/*
	 * A card that refuses the reset is gone, or lets go of the mbufs when the QP is destroyed.
	 */
	pinion_qp_reset(txq->qp);
	count_lost_and_rewind(txq);
	pinion_mr_remove_reader(txq->config->cache, &txq->reader);
	destroy_rings(txq);
}

void
pinion_txq_stop(struct pinion_txq *txq, uint64_t deadline)
{
	struct pinion_tx_progress progress;

	wait_for_requester(txq);
	if (txq->qp != NULL && txq->ops->signal != NULL && tx_has_unsignalled(txq))
		txq->ops->signal(txq, NULL);
	while (txq->qp != NULL && !txq->cq_broken &&
	       (progress = txq->ops->progress(txq)).unfinished > 0 && !progress.failed &&
	       rte_get_timer_cycles() < deadline)
		usleep(100);
	take_down_rings(txq);
	pinion_tx_free_any(txq, txq->head - txq->freed);
	set_fast_free(txq, false);
}

/* The next burst frees the mbufs: pools and callbacks may expect its thread. */
static int
restart(struct pinion_txq *txq)
{
	int ret;

	if (txq->cq_broken) {
		take_down_rings(txq);
		return create_rings(txq);
	}
	ret = pinion_qp_reset(txq->qp);
	if (ret < 0)
		return ret;
	count_lost_and_rewind(txq);
	return pinion_qp_activate(txq->qp, txq->config->verbs_port, IBV_QPS_RTS);
}

void
pinion_txq_recover(struct pinion_txq *txq)
{
	struct pinion_tx_progress progress;
	int ret;

	if (pinion_queue_is(&txq->state, PINION_QUEUE_HALTED))
		return;
	progress = txq->cq_broken ? (struct pinion_tx_progress){0} : txq->ops->progress(txq);
	if (progress.failed && pinion_queue_fail(&txq->state))
		PINION_LOG(WARNING, txq->config->name,
			   "Tx queue %u restarts after %s (%#x, vendor code %#x)", txq->index,
			   txq->ops->error_text(progress.syndrome), progress.syndrome,
			   progress.vendor_syndrome);
	if (!pinion_queue_is(&txq->state, PINION_QUEUE_FAILED))
		return;

	/* If a step fails, the next call begins again. */
	pinion_epoch_fence();
	if (!pinion_epoch_wait(&txq->epoch))
		return;
	wait_for_requester(txq);
	if (txq->post_error != 0 && !txq->post_error_logged) {
		PINION_LOG(ERR, txq->config->name, "Tx queue %u cannot post: %s", txq->index,
			   strerror(txq->post_error));
		txq->post_error_logged = true;
	}
	ret = restart(txq);
	if (ret < 0 && !txq->restart_refused)
		pinion_log_restart_failure(txq->config->device, "Tx", txq->index, ret);
	txq->restart_refused = ret < 0;
	if (ret < 0)
		return;
	txq->counters.total[PINION_RECOVERIES]++;
	pinion_trace_queue_restart(txq->config->port_id, "Tx", txq->index);
	pinion_queue_change_state(&txq->state, PINION_QUEUE_FAILED, PINION_QUEUE_RUNNING);
}

void
pinion_txq_reclaim(struct pinion_txq *txq)
{
	pinion_queue_fail(&txq->state);
	tx_mark_mixed(txq);
	txq->freeing = false;
	pinion_epoch_enter(&txq->epoch);
	pinion_epoch_leave(&txq->epoch);
}
