/* SPDX-License-Identifier: BSD-3-Clause */

#include <unistd.h>

#include <rte_malloc.h>

#include "device/log.h"
#include "mr/epoch.h"
#include "queue/tx_free.h"
#include "queue/tx_packet.h"
#include "verbs/datagram.h"
#include "verbs/provider.h"
#include "verbs/rx.h"
#include "verbs/tx.h"

/* Without chains, a buffer may still span MRs. Three SGEs make no WQE longer than two do. */
#define MIN_SGES 3u

struct pinion_verbs_txq {
	struct pinion_txq base;
	/*
	 * An idle queue's CQ is polled by whoever needs to know. This flag guards the CQ and the
	 * next five fields. A burst that finds it taken does not wait.
	 */
	bool polling;
	bool failed;
	uint8_t status;
	uint8_t vendor_status;
	uint32_t completed; /* good completions so far */
	uint32_t first;	    /* the first SGE that is not known to be sent */

	uint32_t front;	  /* bytes that the provider reads at the first SGE, whatever its length */
	uint32_t pending; /* work requests that are filled in, and not yet posted */
	/* A request may run past the end, and then has a copy of those SGEs at the start. */
	struct ibv_sge *sges;
	/* For each request, at its first SGE: the low halves of the counters before it. */
	struct pinion_tx_amount *before;
	struct pinion_thread_domain domain;
	struct ibv_ah *destination; /* of datagrams */
	struct ibv_send_wr requests[PINION_VERBS_BATCH];
};

static __rte_always_inline struct pinion_verbs_txq *
verbs_txq(struct pinion_txq *base)
{
	return container_of(base, struct pinion_verbs_txq, base);
}

static uint32_t
plan(struct pinion_txq *base)
{
	const struct pinion_config *config = base->config;
	bool chains = config->tx_offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;

	/* The provider sizes every WQE for the longest chain. */
	base->max_chain =
		chains ? config->limits.tx_chain : RTE_MIN(MIN_SGES, config->limits.tx_chain);
	base->min_length =
		config->device->caps.min_inline == 0 ? RTE_ETHER_HDR_LEN : PINION_INLINE_HEADER;
	base->min_length = RTE_MAX(base->min_length, (uint32_t)config->device->caps.min_frame);
	return 2 * base->size;
}

static int
create(struct pinion_txq *base)
{
	struct pinion_verbs_txq *txq = verbs_txq(base);
	const struct pinion_config *config = base->config;
	struct pinion_device *device = config->device;
	struct ibv_qp_init_attr attr = {
		.qp_type = device->caps.raw_packet_qps ? IBV_QPT_RAW_PACKET : IBV_QPT_UD,
		.cap = {.max_send_wr = base->size, .max_send_sge = base->max_chain},
	};
	struct ibv_send_wr model = {.opcode = IBV_WR_SEND};
	const struct ibv_qp *rx_qp = NULL;
	int ret = 0;

	txq->sges = pinion_queue_alloc(
		device, (base->wqe_mask + base->max_chain) * sizeof(txq->sges[0]), base->socket);
	txq->before = pinion_queue_alloc(device, (base->wqe_mask + 1) * sizeof(txq->before[0]),
					 base->socket);
	txq->completed = base->signals;
	if (txq->sges == NULL || txq->before == NULL)
		return -ENOMEM;
	/* After an error, every request completes, so the CQ has room for all. */
	base->cq_object = attr.send_cq = attr.recv_cq =
		ibv_create_cq(device->context, (int)base->size, NULL, NULL, 0);
	if (base->cq_object == NULL)
		return pinion_errno();
	txq->front = device->caps.contiguous_header;
	attr.cap.max_recv_wr = attr.cap.max_recv_sge = device->caps.qp_needs_rq;
	pinion_thread_domain_open(&txq->domain, device, base->index);
	base->qp = ibv_create_qp(txq->domain.pd, &attr);
	if (base->qp == NULL)
		return pinion_errno();
	if (config->loopback && config->nb_rx_queues > 0)
		rx_qp = pinion_verbs_rx_qp(config->rx_queues[pinion_datagram_rx_index(base)]);
	if (!device->caps.raw_packet_qps)
		ret = pinion_datagram_address(base, rx_qp, &model, &txq->destination);
	for (size_t i = 0; i < PINION_VERBS_BATCH; i++) {
		txq->requests[i] = model;
		txq->requests[i].next = &txq->requests[i + 1];
	}
	return ret;
}

static void
destroy(struct pinion_txq *base)
{
	struct pinion_verbs_txq *txq = verbs_txq(base);

	if (txq->destination != NULL)
		ibv_destroy_ah(txq->destination);
	pinion_thread_domain_close(&txq->domain);
	rte_free(txq->sges);
	rte_free(txq->before);
	memset(base + 1, 0, sizeof(*txq) - sizeof(*base));
}

static __rte_always_inline bool
try_to_lock_cq(struct pinion_verbs_txq *txq)
{
	return !__atomic_test_and_set(&txq->polling, __ATOMIC_ACQUIRE);
}

/*
 * Returns false if the holder seems stopped. This sleeps, as sched_yield() under SCHED_FIFO would
 * never give the core to a holder of lower priority.
 */
static bool
lock_cq(struct pinion_verbs_txq *txq)
{
	enum {
		NAPS = 1000,
		NAP_US = 50
	};

	for (int naps = 0; naps < NAPS; naps++) {
		if (try_to_lock_cq(txq))
			return true;
		usleep(NAP_US);
	}
	return false;
}

/* Forced inline into a function that TSan does not watch, it would hide this release from TSan. */
static inline void
unlock_cq(struct pinion_verbs_txq *txq)
{
	__atomic_clear(&txq->polling, __ATOMIC_RELEASE);
}

static void
note_failure(struct pinion_verbs_txq *txq, uint32_t slot, uint8_t status, uint8_t vendor_status)
{
	if (txq->failed)
		return;
	txq->first = slot;
	txq->status = status;
	txq->vendor_status = vendor_status;
	txq->failed = true;
}

/* The owner wrote each mark before it posted the request, but TSan does not see the card. */
__attribute__((no_sanitize("thread"))) static void
read_completions(struct pinion_verbs_txq *txq)
{
	struct ibv_wc completions[PINION_VERBS_BATCH / 4];
	int count = RTE_DIM(completions);

	while (count == RTE_DIM(completions) && !txq->failed) {
		count = ibv_poll_cq(txq->base.cq_object, RTE_DIM(completions), completions);
		if (unlikely(count < 0))
			note_failure(txq, txq->first, IBV_WC_GENERAL_ERR, 0);
		for (const struct ibv_wc *wc = completions;
		     !txq->failed && wc < completions + count; wc++) {
			if (unlikely(wc->status != IBV_WC_SUCCESS)) {
				note_failure(txq, wc->wr_id, wc->status, wc->vendor_err);
			} else {
				txq->first = tx_mark_at(&txq->base, txq->completed++)->wqe_head;
			}
		}
	}
}

/*
 * For the queue's owner, once it has locked the CQ, which this unlocks. Returns false after an
 * error.
 */
static __rte_always_inline bool
take_completions(struct pinion_verbs_txq *txq)
{
	bool healthy;

	read_completions(txq);
	healthy = !txq->failed;
	if (likely(healthy) && txq->first != txq->base.wqe_done)
		tx_complete(&txq->base, tx_mark_at(&txq->base, txq->completed - 1));
	unlock_cq(txq);
	return healthy;
}

/* Unlike a burst, this may wait for a thread that is polling. */
static void
poll_cq(struct pinion_txq *base)
{
	if (lock_cq(verbs_txq(base)))
		take_completions(verbs_txq(base));
}

static __rte_always_inline bool
poll_without_waiting(struct pinion_verbs_txq *txq)
{
	return txq->base.wqe_done == txq->base.wqe_head || !try_to_lock_cq(txq) ||
	       take_completions(txq);
}

PINION_BESIDE_BURSTS static struct pinion_tx_progress
progress(struct pinion_txq *base)
{
	struct pinion_verbs_txq *txq = verbs_txq(base);
	struct pinion_tx_progress progress;
	bool locked = lock_cq(txq);

	/* Without the lock, the last known progress errs only towards unfinished. */
	if (locked)
		read_completions(txq);
	progress = (struct pinion_tx_progress){
		.unfinished = *(const volatile uint32_t *)&txq->base.wqe_head - txq->first,
		.first = txq->first,
		.failed = txq->failed,
		.syndrome = txq->status,
		.vendor_syndrome = txq->vendor_status,
	};
	if (locked)
		unlock_cq(txq);
	return progress;
}

/* What the owner writes over meanwhile has been completed, so this can only err towards yes. */
PINION_BESIDE_BURSTS static bool
holds_lkey(const struct pinion_mr_reader *reader, rte_be32_t lkey)
{
	struct pinion_verbs_txq *txq = container_of(reader, struct pinion_verbs_txq, base.reader);
	const volatile struct ibv_sge *sges = txq->sges;
	struct pinion_tx_progress now = progress(&txq->base);

	for (uint32_t i = 0; i < RTE_MIN(now.unfinished, txq->base.wqe_mask + 1); i++)
		if (sges[(now.first + i) & txq->base.wqe_mask].lkey == rte_be_to_cpu_32(lkey))
			return true;
	return false;
}

static struct pinion_tx_amount
count_from(const struct pinion_txq *base, uint32_t slot)
{
	const struct pinion_tx_amount *before =
		&container_of(base, const struct pinion_verbs_txq, base)
			 ->before[slot & base->wqe_mask];
	const uint64_t *total = base->counters.total;

	if (slot == base->wqe_head)
		return (struct pinion_tx_amount){0};
	return (struct pinion_tx_amount){total[PINION_PACKETS] - before->packets,
					 total[PINION_BYTES] - before->bytes};
}

static void
rewind_ring(struct pinion_txq *base)
{
	struct pinion_verbs_txq *txq = verbs_txq(base);

	/* No burst runs now, so the holder is a thread of this process in one ibv_poll_cq(). */
	while (!lock_cq(txq))
		continue;
	pinion_verbs_drain(txq->base.cq_object);
	txq->failed = false;
	txq->first = 0;
	txq->completed = base->signals;
	unlock_cq(txq);
}

const struct pinion_txq_ops pinion_verbs_txq_ops = {
	.size = sizeof(struct pinion_verbs_txq),
	.plan = plan,
	.create = create,
	.destroy = destroy,
	.rewind = rewind_ring,
	.poll = poll_cq,
	.count_from = count_from,
	.progress = progress,
	.holds_lkey = holds_lkey,
	.error_text = ibv_wc_status_str,
};

/* Fills in the next work request, for the SGEs at the ring's head. */
static __rte_always_inline void
add_request(struct pinion_verbs_txq *txq, const struct rte_mbuf *head, uint32_t sges)
{
	struct ibv_send_wr *request = &txq->requests[txq->pending++];

	txq->before[txq->base.wqe_head & txq->base.wqe_mask] = (struct pinion_tx_amount){
		txq->base.counters.total[PINION_PACKETS], txq->base.counters.total[PINION_BYTES]};
	request->wr_id = txq->base.wqe_head;
	request->sg_list = &txq->sges[txq->base.wqe_head & txq->base.wqe_mask];
	request->num_sge = (int)sges;
	/* Verbs has one flag for both checksums. */
	request->send_flags = head->ol_flags & txq->base.offload_flags ? IBV_SEND_IP_CSUM : 0;
}

/* Returns false if the packet has to wait. */
static __rte_noinline bool
add_any(struct pinion_verbs_txq *txq, struct rte_mbuf *head)
{
	struct ibv_sge *ring = txq->sges, *sges = &ring[txq->base.wqe_head & txq->base.wqe_mask];
	struct mlx5_wqe_data_seg data_segs[PINION_VERBS_MAX_CHAIN];
	struct pinion_tx_packet packet;
	enum pinion_tx_outcome outcome = pinion_tx_check_packet(&txq->base, head, &packet);

	if (outcome == PINION_TX_DROPPED)
		return true;
	if (tx_sq_room(&txq->base) < txq->base.max_chain)
		return false;
	packet.segments = data_segs;
	packet.max_count = txq->base.max_chain;
	outcome = pinion_tx_gather_with_front(&txq->base, &packet, txq->front);
	if (outcome != PINION_TX_READY)
		return outcome == PINION_TX_DROPPED;
	for (uint32_t i = 0; i < packet.count; i++) {
		sges[i] = (struct ibv_sge){
			.addr = rte_be_to_cpu_64(data_segs[i].addr),
			.length = rte_be_to_cpu_32(data_segs[i].byte_count),
			.lkey = rte_be_to_cpu_32(data_segs[i].lkey),
		};
		ring[(txq->base.wqe_head + i) & txq->base.wqe_mask] = sges[i];
	}
	add_request(txq, head, packet.count);
	pinion_tx_commit_packet(&txq->base, &packet, packet.count);
	return true;
}

/* Returns false if the packet is not one buffer with an lkey. */
static __rte_always_inline bool
add_ordinary(struct pinion_verbs_txq *txq, struct rte_mbuf *m,
	     const struct pinion_mr_range **recent)
{
	uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
	const struct pinion_mr_range *range;
	uint32_t length = m->data_len;

	if (unlikely(m->nb_segs != 1 || !tx_length_fits(&txq->base, length) ||
		     tx_sq_room(&txq->base) == 0))
		return false;
	range = tx_lookup_range(&txq->base, *recent, address, length, PINION_MR_READABLE);
	if (unlikely(range == NULL))
		return false;
	*recent = range;
	txq->sges[txq->base.wqe_head & txq->base.wqe_mask] =
		(struct ibv_sge){address, length, rte_be_to_cpu_32(range->lkey)};
	add_request(txq, m, 1);
	tx_expect_pool(&txq->base, m->pool);
	*tx_mbufs_at(&txq->base, txq->base.head++) = m;
	tx_commit(&txq->base, 1, 1, 1, length);
	if (unlikely(!tx_is_simple(m, m->pool)))
		tx_mark_mixed(&txq->base);
	return true;
}

/* Returns false if the provider refuses a request, which fails the queue. */
static __rte_always_inline bool
post(struct pinion_verbs_txq *txq)
{
	struct ibv_send_wr *last = &txq->requests[txq->pending - 1], *refused = txq->requests;
	int ret;

	last->next = NULL;
	ret = ibv_post_send(txq->base.qp, txq->requests, &refused);
	last->next = last + 1;
	txq->pending = 0;
	if (unlikely(ret != 0)) {
		txq->base.post_error = abs(ret);
		pinion_queue_fail(&txq->base.state);
	}
	return ret == 0;
}

static __rte_always_inline uint32_t
send_packets(struct pinion_verbs_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	static const struct pinion_mr_range no_range;
	const struct pinion_mr_range *range = &no_range;
	uint32_t accepted = 0;
	bool more = true;

	while (more) {
		uint32_t end = RTE_MIN(count, accepted + PINION_VERBS_BATCH);

		while (accepted < end && (add_ordinary(txq, packets[accepted], &range) ||
					  add_any(txq, packets[accepted])))
			accepted++;
		more = accepted == end && end < count;
		if (txq->pending > 0) {
			tx_note_signal(&txq->base);
			txq->requests[txq->pending - 1].send_flags |= IBV_SEND_SIGNALED;
			more &= post(txq);
		}
	}
	return accepted;
}

uint16_t
pinion_tx_burst_verbs(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_verbs_txq *txq = queue;
	uint32_t accepted = 0;

	if (!tx_enter(&txq->base)) {
		pinion_epoch_leave(&txq->base.epoch);
		return 0;
	}
	if (likely(poll_without_waiting(txq)))
		accepted = send_packets(txq, packets,
					RTE_MIN((uint32_t)count, tx_mbuf_room(&txq->base)));
	tx_leave_and_free(&txq->base);
	return accepted;
}
