/* SPDX-License-Identifier: BSD-3-Clause */

/* Sets up, starts, stops and recovers send queues. */

#include <stdio.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_malloc.h>

#include "pinion_epoch.h"
#include "pinion_log.h"
#include "pinion_port.h"
#include "pinion_tx_ring.h"

/* The most inline bytes that fit a descriptor: alone, and before the longest chain. */
#define MAX_SEND_INLINE (PINION_WQE_SEGMENTS * PINION_SEGMENT - PINION_INLINE_OFFSET)
#define MAX_HEADER_INLINE (MAX_SEND_INLINE - PINION_TX_MAX_CHAIN * PINION_SEGMENT)
#define MAX_EMPW_INLINE (MAX_SEND_INLINE - 2 - sizeof(rte_be32_t))

_Static_assert(offsetof(struct pinion_txq, mbufs) + sizeof(void *) <= 64,
	       "the indices must be in one cache line");
_Static_assert(sizeof(struct mlx5_wqe_ctrl_seg) +
			       offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start) ==
		       PINION_INLINE_OFFSET,
	       "inline bytes must start where rdma-core has them");

static int
create_bounce_ring(struct pinion_txq *txq, int socket)
{
	struct pinion_port *port = txq->port;
	char name[RTE_MEMPOOL_NAMESIZE];
	int ret;

	txq->bounce = pinion_queue_alloc(&port->device, PINION_BOUNCE_SIZE, socket);
	if (txq->bounce == NULL)
		return -ENOMEM;
	snprintf(name, sizeof(name), "tx%u", txq->index);
	ret = pinion_mr_add_buffer(port->cache, name, txq->bounce, PINION_BOUNCE_SIZE,
				   &txq->bounce_region, &txq->bounce_key);
	if (ret < 0)
		rte_free(txq->bounce);
	return ret;
}

int
pinion_txq_create(struct pinion_port *port, uint16_t index, uint16_t descriptors, int socket,
		  struct pinion_txq **created)
{
	uint32_t size = RTE_MAX(rte_align32pow2(descriptors), (uint32_t)PINION_TX_MIN_RING);
	struct pinion_txq *txq;
	int ret = 0;

	txq = pinion_queue_alloc(&port->device, sizeof(*txq) + 2 * size * sizeof(txq->mbufs[0]),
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
	txq->reader.holds = pinion_tx_holds_key;
	if (port->devargs.mr_miss == PINION_MISS_COPY)
		ret = create_bounce_ring(txq, socket);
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
	if (txq->bounce != NULL)
		pinion_mr_remove_buffer(txq->port->cache, txq->bounce_region);
	rte_free(txq->bounce);
	rte_free(txq);
}

void
pinion_txq_set_max_frame(struct pinion_txq *txq, uint16_t length)
{
	__atomic_store_n(&txq->length_span, length - txq->min_length, __ATOMIC_RELAXED);
}

/* Inlining spends the processor's time to save the bus's, which pays only with many queues. */
static void
choose_descriptors(struct pinion_txq *txq)
{
	const struct pinion_port *port = txq->port;
	const struct pinion_devargs *devargs = &port->devargs;
	bool inlines =
		port->data->nb_tx_queues >= devargs->txqs_min_inline && devargs->txq_inline_max > 0;
	uint64_t header = RTE_MAX(devargs->txq_inline_min, (uint64_t)port->device.caps.min_inline);

	txq->min_inline =
		header == 0 ? 0 : RTE_MIN(RTE_MAX(header, PINION_INLINE_HEADER), MAX_HEADER_INLINE);
	txq->min_length = header == 0 ? RTE_ETHER_HDR_LEN : PINION_INLINE_HEADER;
	pinion_txq_set_max_frame(txq, port->max_frame);
	txq->send_inline = inlines ? RTE_MIN(devargs->txq_inline_max, MAX_SEND_INLINE) : 0;
	txq->empw_inline = inlines ? RTE_MIN(devargs->txq_inline_mpw, MAX_EMPW_INLINE) : 0;
	txq->fast_free = port->data->dev_conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;

	/* eMPW cannot inline a part of a packet. */
	if (!port->device.caps.empw || !devargs->txq_mpw_en || txq->min_inline > 0)
		txq->style =
			inlines || txq->min_inline > 0 ? PINION_TX_SEND_INLINE : PINION_TX_SEND;
	else
		txq->style = txq->empw_inline > 0 ? PINION_TX_EMPW_INLINE : PINION_TX_EMPW;
}

/* About enough for the queue's packets, if each has one mbuf and a descriptor of its own. */
static uint32_t
blocks_wanted(const struct pinion_txq *txq)
{
	uint32_t inlined = RTE_MAX(RTE_MAX(txq->send_inline, txq->empw_inline), txq->min_inline);
	uint32_t segments = tx_segments_for(PINION_INLINE_OFFSET + inlined) + 1;
	uint32_t blocks = txq->size * tx_blocks_for(segments);

	/* Rounded down, as few packets are of the longest kind, and a large ring is slow. */
	return RTE_MIN(rte_align32prevpow2(blocks), pinion_port_max_ring(txq->port));
}

static int
set_qp_state(struct pinion_txq *txq, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {.qp_state = state, .port_num = PINION_VERBS_PORT};

	return -ibv_modify_qp(txq->qp, &attr,
			      IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0));
}

static int
reset_qp(struct pinion_txq *txq)
{
	struct ibv_qp_init_attr created;
	struct ibv_qp_attr attr;
	int ret = set_qp_state(txq, IBV_QPS_RESET);

	if (ret == 0)
		return 0;
	/* The kernel tells the firmware the state that it last saw, and a query refreshes that. */
	ibv_query_qp(txq->qp, &attr, IBV_QP_STATE, &created);
	return set_qp_state(txq, IBV_QPS_RESET);
}

static int
make_ready(struct pinion_txq *txq)
{
	int ret = set_qp_state(txq, IBV_QPS_INIT);

	if (ret == 0)
		ret = set_qp_state(txq, IBV_QPS_RTR);
	return ret == 0 ? set_qp_state(txq, IBV_QPS_RTS) : ret;
}

static int
create_rings(struct pinion_txq *txq)
{
	struct pinion_device *device = &txq->port->device;
	/* With one segment and no inline data, libmlx5 sets one block aside for each request. */
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.cap = {.max_send_wr = txq->wqe_mask + 1, .max_send_sge = 1},
	};
	struct mlx5dv_qp ring = {0};
	int ret;

	/* Each descriptor has a packet, so even if all of them complete this cannot overrun. */
	ret = pinion_cq_create(device, txq->size, false, &txq->cq, &txq->cq_object);
	if (ret < 0)
		return ret;
	attr.send_cq = attr.recv_cq = txq->cq_object;
	txq->qp = ibv_create_qp(device->pd.verbs, &attr);
	if (txq->qp == NULL)
		return pinion_errno();
	ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {txq->qp, &ring}}, MLX5DV_OBJ_QP);
	if (ret < 0)
		return ret;
	if (ring.sq.wqe_cnt != txq->wqe_mask + 1)
		return -ERANGE;
	txq->wqes = ring.sq.buf;
	txq->record = &ring.dbrec[MLX5_SND_DBR];
	txq->doorbell = ring.bf.reg;
	txq->number = rte_cpu_to_be_64(txq->qp->qp_num << 8);
	return make_ready(txq);
}

static void
destroy_rings(struct pinion_txq *txq)
{
	if (txq->qp != NULL)
		ibv_destroy_qp(txq->qp);
	if (txq->cq_object != NULL)
		ibv_destroy_cq(txq->cq_object);
	rte_free(txq->marks);
	txq->qp = NULL;
	txq->cq_object = NULL;
	txq->marks = NULL;
}

int
pinion_txq_start(struct pinion_txq *txq)
{
	struct pinion_port *port = txq->port;
	int ret;

	choose_descriptors(txq);
	txq->wqe_mask = blocks_wanted(txq) - 1;
	txq->marks = pinion_queue_alloc(&port->device, (txq->wqe_mask + 1) * sizeof(txq->marks[0]),
					txq->socket);
	if (txq->marks == NULL)
		return -ENOMEM;
	ret = create_rings(txq);
	if (ret < 0) {
		destroy_rings(txq);
		return pinion_queue_refused(&port->device, "a Tx queue", ret);
	}
	pinion_mr_add_reader(port->cache, &txq->reader);
	return 0;
}

/* Once the card has let go of the queue, counts what it did not send, and empties the rings. */
static void
write_off(struct pinion_txq *txq)
{
	struct pinion_tx_progress progress = pinion_tx_progress(txq);
	const struct pinion_tx_mark *mark = tx_mark_at(txq, progress.first);
	uint64_t *total = txq->counters.total;

	if (progress.unfinished > 0) {
		total[PINION_LOST_PACKETS] += (uint32_t)total[PINION_PACKETS] - mark->packets;
		total[PINION_LOST_BYTES] += (uint32_t)total[PINION_BYTES] - mark->bytes;
	}
	pinion_cq_discard(&txq->cq, 0);
	txq->done = txq->head;
	txq->bounce_done = txq->bounce_head;
	txq->wqe_head = txq->wqe_done = 0;
	*txq->record = 0;
	rte_io_wmb();
}

void
pinion_txq_stop(struct pinion_txq *txq, uint64_t deadline)
{
	struct pinion_tx_progress progress;

	if (txq->qp == NULL)
		return;
	while ((progress = pinion_tx_progress(txq)).unfinished > 0 && !progress.failed &&
	       rte_get_timer_cycles() < deadline)
		usleep(100);
	/* A card that refuses this is gone, or lets go when the queue is destroyed. */
	reset_qp(txq);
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
	progress = pinion_tx_progress(txq);
	if (progress.failed &&
	    pinion_queue_move(&txq->state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILED))
		PINION_LOG(WARNING, txq->port->device.name,
			   "Tx queue %u restarts after %s (%#x, vendor code %#x)", txq->index,
			   pinion_cqe_error_text(progress.syndrome), progress.syndrome,
			   progress.vendor_syndrome);
	if (!pinion_queue_is(&txq->state, PINION_QUEUE_FAILED))
		return;

	/* If a step fails, the next call begins again. */
	pinion_epoch_fence();
	if (!pinion_epoch_wait(&txq->epoch))
		return;
	ret = reset_qp(txq);
	if (ret == 0) {
		/* The mbufs are left to the next burst: pools and callbacks may expect its thread.
		 */
		write_off(txq);
		ret = make_ready(txq);
	}
	if (ret < 0 && !txq->restart_refused)
		pinion_queue_restart_refused(&txq->port->device, "Tx", txq->index, ret);
	txq->restart_refused = ret < 0;
	if (ret < 0)
		return;
	txq->counters.total[PINION_RECOVERIES]++;
	pinion_queue_move(&txq->state, PINION_QUEUE_FAILED, PINION_QUEUE_RUNNING);
}

void
pinion_txq_serve_misses(struct pinion_txq *txq)
{
	uint32_t reported = __atomic_load_n(&txq->misses_reported, __ATOMIC_ACQUIRE);

	for (uint32_t next = txq->misses_served; next != reported; next++) {
		const struct pinion_tx_miss *miss = &txq->misses[next % PINION_MISSES];

		if (!pinion_mr_serve_miss(txq->port->cache, miss->address, miss->pool) &&
		    miss->pool != NULL && !tx_pool_was_refused(txq, miss->pool))
			__atomic_store_n(
				&txq->refused_pools[txq->refusals++ % PINION_REFUSED_POOLS],
				miss->pool, __ATOMIC_RELAXED);
		__atomic_store_n(&txq->misses_served, next + 1, __ATOMIC_RELEASE);
	}
}
