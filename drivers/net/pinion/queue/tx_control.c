/* SPDX-License-Identifier: BSD-3-Clause */

/* Sets up, starts, stops and recovers the send queues of either data path. */

#include <stdio.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_malloc.h>

#include "device/log.h"
#include "mlx5/tx/wqe.h"
#include "mr/epoch.h"
#include "port/port.h"

static void
destroy_bounce_ring(struct pinion_txq *txq)
{
	if (txq->bounce != NULL)
		pinion_mr_remove_buffer(txq->port->cache, txq->bounce_region);
	rte_free(txq->bounce);
	txq->bounce = NULL;
	txq->bounce_size = 0;
}

/* Makes the ring suit the port's offloads, which may change without a new queue set-up. */
static int
fit_bounce_ring(struct pinion_txq *txq)
{
	struct pinion_port *port = txq->port;
	uint32_t size = port->data->dev_conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO ?
				PINION_TSO_BOUNCE_SIZE :
				PINION_BOUNCE_SIZE;
	char name[RTE_MEMPOOL_NAMESIZE], *ring;
	int ret;

	if (port->devargs->mr_miss != PINION_MISS_COPY || txq->bounce_size == size)
		return 0;
	destroy_bounce_ring(txq);
	ring = pinion_queue_alloc(port->device, size, txq->socket);
	if (ring == NULL)
		return -ENOMEM;
	snprintf(name, sizeof(name), "tx%u", txq->index);
	ret = pinion_mr_add_buffer(port->cache, name, ring, size, &txq->bounce_region,
				   &txq->bounce_key);
	if (ret < 0) {
		rte_free(ring);
		return ret;
	}
	txq->bounce = ring;
	txq->bounce_size = size;
	return 0;
}

int
pinion_txq_create(struct pinion_port *port, uint16_t index, uint16_t descriptors, int socket,
		  struct pinion_txq **created)
{
	uint32_t size = RTE_MAX(rte_align32pow2(descriptors), (uint32_t)PINION_TX_MIN_RING);
	struct pinion_txq *txq;
	int ret;

	txq = pinion_queue_alloc(port->device, sizeof(*txq) + 2 * size * sizeof(txq->mbufs[0]),
				 socket);
	if (txq == NULL)
		return -ENOMEM;
	txq->mbufs = (struct rte_mbuf **)(txq + 1);
	txq->port = port;
	txq->index = index;
	txq->socket = socket;
	txq->size = size;
	txq->mbuf_mask = 2 * size - 1;
	txq->keys = pinion_mr_cache_table(port->cache);
	txq->reader.epoch = &txq->epoch;
	txq->ring = port->tx_ring;
	txq->reader.holds = txq->ring->holds_key;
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
pinion_txq_set_max_frame(struct pinion_txq *txq, uint16_t length)
{
	__atomic_store_n(&txq->length_span, length - txq->min_length, __ATOMIC_RELAXED);
}

static void
destroy_rings(struct pinion_txq *txq)
{
	if (txq->qp != NULL)
		ibv_destroy_qp(txq->qp);
	if (txq->cq_object != NULL)
		ibv_destroy_cq(txq->cq_object);
	if (txq->ring->destroy != NULL)
		txq->ring->destroy(txq);
	rte_free(txq->marks);
	txq->qp = NULL;
	txq->cq_object = NULL;
	txq->marks = NULL;
}

static void
choose_offloads(struct pinion_txq *txq)
{
	const struct pinion_port *port = txq->port;
	uint64_t offloads = port->data->dev_conf.txmode.offloads;
	bool tso = offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO;

	txq->fast_free = offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	txq->max_tso = RTE_MIN(port->device->caps.max_tso, PINION_TSO_MAX_PACKET);
	txq->checksums = 0;
	txq->requests = (tso ? RTE_MBUF_F_TX_TCP_SEG : 0) |
			(offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT ? RTE_MBUF_F_TX_VLAN : 0);
	if (tso || (offloads & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM))
		txq->requests |= RTE_MBUF_F_TX_IP_CKSUM;
	/* A request for UDP's checksum has this bit too. */
	if (tso || (offloads & (RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM)))
		txq->requests |= RTE_MBUF_F_TX_TCP_CKSUM;
}

/* A new pool may stand where a refused one did, and what was lacking may be there now. */
static void
forget_refusals(struct pinion_txq *txq)
{
	for (size_t i = 0; i < RTE_DIM(txq->refused_pools); i++)
		__atomic_store_n(&txq->refused_pools[i], NULL, __ATOMIC_RELAXED);
}

int
pinion_txq_start(struct pinion_txq *txq)
{
	struct pinion_port *port = txq->port;
	int ret = fit_bounce_ring(txq);

	if (ret < 0)
		return ret;
	choose_offloads(txq);
	forget_refusals(txq);
	txq->wqe_mask = txq->ring->plan(txq) - 1;
	pinion_txq_set_max_frame(txq, port->max_frame);
	txq->marks = pinion_queue_alloc(port->device, (txq->wqe_mask + 1) * sizeof(txq->marks[0]),
					txq->socket);
	if (txq->marks == NULL)
		return -ENOMEM;
	ret = txq->ring->create(txq);
	if (ret == 0)
		ret = pinion_qp_activate(txq->qp, port->verbs_port, IBV_QPS_RTS);
	if (ret < 0) {
		destroy_rings(txq);
		return pinion_queue_refused(port->device, "a Tx queue", ret);
	}
	pinion_mr_add_reader(port->cache, &txq->reader);
	return 0;
}

/* Once the card has let go of the queue, counts what it did not send, and empties the rings. */
static void
write_off(struct pinion_txq *txq)
{
	struct pinion_tx_progress progress = txq->ring->progress(txq);
	const struct pinion_tx_mark *mark = tx_mark_at(txq, progress.first);
	uint64_t *total = txq->counters.total;

	if (progress.unfinished > 0) {
		total[PINION_LOST_PACKETS] += (uint32_t)total[PINION_PACKETS] - mark->packets;
		total[PINION_LOST_BYTES] += (uint32_t)total[PINION_BYTES] - mark->bytes;
	}
	txq->ring->rewind(txq);
	txq->done = txq->head;
	txq->bounce_done = txq->bounce_head;
	txq->wqe_head = txq->wqe_done = 0;
}

void
pinion_txq_stop(struct pinion_txq *txq, uint64_t deadline)
{
	struct pinion_tx_progress progress;

	if (txq->qp == NULL)
		return;
	while ((progress = txq->ring->progress(txq)).unfinished > 0 && !progress.failed &&
	       rte_get_timer_cycles() < deadline)
		usleep(100);
	/* A card that refuses this is gone, or lets go when the queue is destroyed. */
	pinion_qp_reset(txq->qp);
	write_off(txq);
	pinion_mr_remove_reader(txq->port->cache, &txq->reader);
	destroy_rings(txq);
	pinion_tx_free_any(txq, txq->head - txq->freed);
}

void
pinion_txq_recover(struct pinion_txq *txq)
{
	struct pinion_tx_progress progress;
	int ret;

	if (pinion_queue_is(&txq->state, PINION_QUEUE_HALTED))
		return;
	progress = txq->ring->progress(txq);
	if (progress.failed &&
	    pinion_queue_move(&txq->state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILED))
		PINION_LOG(WARNING, txq->port->data->name,
			   "Tx queue %u restarts after %s (%#x, vendor code %#x)", txq->index,
			   txq->ring->error_text(progress.syndrome), progress.syndrome,
			   progress.vendor_syndrome);
	if (!pinion_queue_is(&txq->state, PINION_QUEUE_FAILED))
		return;

	/* If a step fails, the next call begins again. */
	pinion_epoch_fence();
	if (!pinion_epoch_wait(&txq->epoch))
		return;
	if (txq->post_error != 0 && !txq->post_error_logged) {
		PINION_LOG(ERR, txq->port->data->name, "Tx queue %u cannot post: %s", txq->index,
			   strerror(txq->post_error));
		txq->post_error_logged = true;
	}
	ret = pinion_qp_reset(txq->qp);
	if (ret == 0) {
		/* The next burst frees the mbufs: pools and callbacks may expect its thread. */
		write_off(txq);
		ret = pinion_qp_activate(txq->qp, txq->port->verbs_port, IBV_QPS_RTS);
	}
	if (ret < 0 && !txq->restart_refused)
		pinion_queue_restart_refused(txq->port->device, "Tx", txq->index, ret);
	txq->restart_refused = ret < 0;
	if (ret < 0)
		return;
	txq->counters.total[PINION_RECOVERIES]++;
	pinion_queue_move(&txq->state, PINION_QUEUE_FAILED, PINION_QUEUE_RUNNING);
}

void
pinion_txq_reclaim(struct pinion_txq *txq)
{
	pinion_queue_move(&txq->state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILED);
	tx_mark_mixed(txq);
	txq->freeing = false;
	pinion_epoch_enter(&txq->epoch);
	pinion_epoch_leave(&txq->epoch);
}

static bool
serve(struct pinion_txq *txq, const struct pinion_tx_miss *miss)
{
	/* Outside EAL's memory, another process's address means nothing here. */
	if (miss->foreign && rte_mem_virt2memseg_list((const void *)miss->address) == NULL)
		return false;
	return pinion_mr_serve_miss(txq->port->cache, miss->address, miss->pool);
}

void
pinion_txq_serve_misses(struct pinion_txq *txq)
{
	uint64_t pools_freed =
		__atomic_load_n(&txq->port->adapter->mr_stats.pools_freed, __ATOMIC_ACQUIRE);
	uint32_t reported = __atomic_load_n(&txq->misses_reported, __ATOMIC_ACQUIRE);
	/* If not, a miss may name a pool that is gone. One that is not will miss again. */
	bool same_pools = pools_freed == txq->pools_freed;

	if (!same_pools)
		forget_refusals(txq);
	__atomic_store_n(&txq->pools_freed, pools_freed, __ATOMIC_RELEASE);
	for (uint32_t next = txq->misses_served; next != reported; next++) {
		const struct pinion_tx_miss *miss = &txq->misses[next % PINION_MISSES];

		if (!serve(txq, miss) && miss->pool != NULL && same_pools &&
		    !tx_pool_was_refused(txq, miss->pool))
			__atomic_store_n(
				&txq->refused_pools[txq->refusals++ % PINION_REFUSED_POOLS],
				miss->pool, __ATOMIC_RELAXED);
		__atomic_store_n(&txq->misses_served, next + 1, __ATOMIC_RELEASE);
	}
}
