/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sends through verbs. A block is one piece of a request here. The pieces stay in a ring, where
 * other threads can look for a key, and a request's id is the index of its first. Only the last
 * request of each post asks for a completion.
 */

#include <sched.h>

#include <rte_malloc.h>

#include "device/log.h"
#include "mlx5/tx/wqe.h"
#include "mr/epoch.h"
#include "port/port.h"
#include "verbs/datagram.h"
#include "verbs/provider.h"

/* Without chains, a buffer may still span keys. Three make no descriptor longer than two do. */
#define MIN_PIECES 3u

struct pinion_verbs_tx {
	/*
	 * An idle queue's completions are polled by whoever needs to know. This flag guards the
	 * completion queue and the next five fields. A burst that finds it taken does not wait.
	 */
	bool polling;
	bool failed;
	uint8_t status;
	uint8_t vendor_status;
	uint32_t completed; /* the id of the latest good completion */
	uint32_t first;	    /* the first block that is not known to be sent */

	uint32_t front; /* bytes that the provider reads at the first piece, whatever its length */
	uint32_t pending; /* requests that are filled in, and not yet posted */
	struct pinion_thread_domain domain;
	struct ibv_ah *destination; /* of datagrams */
	struct ibv_send_wr requests[PINION_VERBS_BATCH];
	/* A request may run past the end, and then has a copy of those pieces at the start. */
	struct ibv_sge pieces[];
};

static uint32_t
plan(struct pinion_txq *txq)
{
	const struct pinion_port *port = txq->port;
	bool chains = port->data->dev_conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;

	/* The provider sizes every descriptor for the longest chain. */
	txq->max_chain =
		chains ? port->limits.tx_chain : RTE_MIN(MIN_PIECES, port->limits.tx_chain);
	txq->min_length =
		port->device->caps.min_inline == 0 ? RTE_ETHER_HDR_LEN : PINION_INLINE_HEADER;
	return 2 * txq->size;
}

static int
create(struct pinion_txq *txq)
{
	struct pinion_device *device = txq->port->device;
	bool datagrams = device->caps.kind == PINION_DEVICE_DATAGRAM;
	struct ibv_qp_init_attr attr = {
		.qp_type = datagrams ? IBV_QPT_UD : IBV_QPT_RAW_PACKET,
		.cap = {.max_send_wr = txq->size, .max_send_sge = txq->max_chain},
	};
	struct ibv_send_wr model = {.opcode = IBV_WR_SEND};
	size_t pieces = txq->wqe_mask + txq->max_chain;
	struct pinion_verbs_tx *verbs;
	int ret = 0;

	verbs = txq->verbs = pinion_queue_alloc(
		device, sizeof(*verbs) + pieces * sizeof(verbs->pieces[0]), txq->socket);
	if (verbs == NULL)
		return -ENOMEM;
	/* After an error, every request completes. */
	txq->cq_object = attr.send_cq = attr.recv_cq =
		ibv_create_cq(device->context, (int)txq->size, NULL, NULL, 0);
	if (txq->cq_object == NULL)
		return pinion_errno();
	verbs->front = device->caps.kind == PINION_DEVICE_MLX4 ? RTE_ETHER_ADDR_LEN : 0;
	/* These will not have a queue pair without a receive side. */
	if (device->caps.kind != PINION_DEVICE_MLX5)
		attr.cap.max_recv_wr = attr.cap.max_recv_sge = 1;
	pinion_thread_domain_open(&verbs->domain, device);
	txq->qp = ibv_create_qp(verbs->domain.pd, &attr);
	if (txq->qp == NULL)
		return pinion_errno();
	if (datagrams)
		ret = pinion_datagram_address(txq, &model, &verbs->destination);
	for (size_t i = 0; i < PINION_VERBS_BATCH; i++) {
		verbs->requests[i] = model;
		verbs->requests[i].next = &verbs->requests[i + 1];
	}
	return ret;
}

static void
destroy(struct pinion_txq *txq)
{
	if (txq->verbs == NULL)
		return;
	if (txq->verbs->destination != NULL)
		ibv_destroy_ah(txq->verbs->destination);
	pinion_thread_domain_close(&txq->verbs->domain);
	rte_free(txq->verbs);
	txq->verbs = NULL;
}

static __rte_always_inline bool
try_to_own_completions(struct pinion_verbs_tx *verbs)
{
	return !__atomic_test_and_set(&verbs->polling, __ATOMIC_ACQUIRE);
}

static void
own_completions(struct pinion_verbs_tx *verbs)
{
	while (!try_to_own_completions(verbs))
		sched_yield();
}

static __rte_always_inline void
disown_completions(struct pinion_verbs_tx *verbs)
{
	__atomic_clear(&verbs->polling, __ATOMIC_RELEASE);
}

static void
note_failure(struct pinion_verbs_tx *verbs, uint32_t block, uint8_t status, uint8_t vendor_status)
{
	if (verbs->failed)
		return;
	verbs->first = block;
	verbs->status = status;
	verbs->vendor_status = vendor_status;
	verbs->failed = true;
}

/* The owner wrote each mark before it posted the request, but TSan does not see the card. */
__attribute__((no_sanitize("thread"))) static void
read_completions(const struct pinion_txq *txq)
{
	struct pinion_verbs_tx *verbs = txq->verbs;
	struct ibv_wc completions[PINION_VERBS_BATCH / 4];
	int count = RTE_DIM(completions);

	while (count == RTE_DIM(completions) && !verbs->failed) {
		count = ibv_poll_cq(txq->cq_object, RTE_DIM(completions), completions);
		if (unlikely(count < 0))
			note_failure(verbs, verbs->first, IBV_WC_GENERAL_ERR, 0);
		for (const struct ibv_wc *wc = completions;
		     !verbs->failed && wc < completions + count; wc++) {
			if (unlikely(wc->status != IBV_WC_SUCCESS)) {
				note_failure(verbs, wc->wr_id, wc->status, wc->vendor_err);
			} else {
				verbs->completed = wc->wr_id;
				verbs->first = tx_mark_at(txq, wc->wr_id)->wqe_head;
			}
		}
	}
}

/* For the queue's owner, once it owns the completions too. False after an error. */
static __rte_always_inline bool
take_completions(struct pinion_txq *txq)
{
	struct pinion_verbs_tx *verbs = txq->verbs;
	bool healthy;

	read_completions(txq);
	healthy = !verbs->failed;
	if (likely(healthy) && verbs->first != txq->wqe_done)
		tx_complete(txq, tx_mark_at(txq, verbs->completed));
	disown_completions(verbs);
	return healthy;
}

void
pinion_tx_verbs_poll(struct pinion_txq *txq)
{
	own_completions(txq->verbs);
	take_completions(txq);
}

static __rte_always_inline bool
poll_without_waiting(struct pinion_txq *txq)
{
	return txq->wqe_done == txq->wqe_head || !try_to_own_completions(txq->verbs) ||
	       take_completions(txq);
}

__attribute__((no_sanitize("thread"))) static struct pinion_tx_progress
progress(const struct pinion_txq *txq)
{
	struct pinion_verbs_tx *verbs = txq->verbs;
	struct pinion_tx_progress progress;

	own_completions(verbs);
	read_completions(txq);
	progress = (struct pinion_tx_progress){
		.unfinished = *(const volatile uint32_t *)&txq->wqe_head - verbs->first,
		.first = verbs->first,
		.failed = verbs->failed,
		.syndrome = verbs->status,
		.vendor_syndrome = verbs->vendor_status,
	};
	disown_completions(verbs);
	return progress;
}

/* What the owner writes over meanwhile has been completed, so this can only err towards yes. */
__attribute__((no_sanitize("thread"))) static bool
holds_key(const struct pinion_mr_reader *reader, rte_be32_t key)
{
	const struct pinion_txq *txq = container_of(reader, const struct pinion_txq, reader);
	const volatile struct ibv_sge *pieces = txq->verbs->pieces;
	struct pinion_tx_progress now = progress(txq);

	for (uint32_t i = 0; i < RTE_MIN(now.unfinished, txq->wqe_mask + 1); i++)
		if (pieces[(now.first + i) & txq->wqe_mask].lkey == rte_be_to_cpu_32(key))
			return true;
	return false;
}

static void
rewind_ring(struct pinion_txq *txq)
{
	struct pinion_verbs_tx *verbs = txq->verbs;

	own_completions(verbs);
	pinion_verbs_drain(txq->cq_object);
	verbs->failed = false;
	verbs->first = 0;
	disown_completions(verbs);
}

const struct pinion_tx_ring_ops pinion_tx_verbs_ring = {
	.plan = plan,
	.create = create,
	.destroy = destroy,
	.rewind = rewind_ring,
	.progress = progress,
	.holds_key = holds_key,
	.error_text = pinion_verbs_error_text,
};

/* Fills in the next request, for the pieces at the ring's head. */
static __rte_always_inline void
add_request(struct pinion_txq *txq, const struct rte_mbuf *head, uint32_t pieces)
{
	struct pinion_verbs_tx *verbs = txq->verbs;
	struct ibv_send_wr *request = &verbs->requests[verbs->pending++];

	request->wr_id = txq->wqe_head;
	request->sg_list = &verbs->pieces[txq->wqe_head & txq->wqe_mask];
	request->num_sge = (int)pieces;
	/* Verbs has one flag for both checksums. */
	request->send_flags = head->ol_flags & txq->requests ? IBV_SEND_IP_CSUM : 0;
}

/* Returns false if the packet has to wait. */
static __rte_noinline bool
add_any(struct pinion_txq *txq, struct rte_mbuf *head)
{
	struct ibv_sge *ring = txq->verbs->pieces, *pieces = &ring[txq->wqe_head & txq->wqe_mask];
	struct mlx5_wqe_data_seg pointers[PINION_VERBS_MAX_CHAIN];
	struct pinion_tx_packet packet;
	enum pinion_tx_outcome outcome = pinion_tx_measure(txq, head, &packet);

	if (outcome == PINION_TX_DROPPED)
		return true;
	if (tx_free_blocks(txq) < txq->max_chain)
		return false;
	packet.segments = pointers;
	packet.max_count = txq->max_chain;
	outcome = pinion_tx_gather_with_front(txq, &packet, txq->verbs->front);
	if (outcome != PINION_TX_READY)
		return outcome == PINION_TX_DROPPED;
	for (uint32_t i = 0; i < packet.count; i++) {
		pieces[i] = (struct ibv_sge){
			.addr = rte_be_to_cpu_64(pointers[i].addr),
			.length = rte_be_to_cpu_32(pointers[i].byte_count),
			.lkey = rte_be_to_cpu_32(pointers[i].lkey),
		};
		ring[(txq->wqe_head + i) & txq->wqe_mask] = pieces[i];
	}
	add_request(txq, head, packet.count);
	pinion_tx_keep(txq, &packet, packet.count);
	return true;
}

/* Returns false if the packet is not one buffer with a key. */
static __rte_always_inline bool
add_ordinary(struct pinion_txq *txq, struct rte_mbuf *m, const struct pinion_mr_range **recent)
{
	uintptr_t address = rte_pktmbuf_mtod(m, uintptr_t);
	const struct pinion_mr_range *window;
	uint32_t length = m->data_len;

	if (unlikely(m->nb_segs != 1 || !tx_length_fits(txq, length) || tx_free_blocks(txq) == 0))
		return false;
	window = tx_find_window(txq, *recent, address, length);
	if (unlikely(window == NULL))
		return false;
	*recent = window;
	txq->verbs->pieces[txq->wqe_head & txq->wqe_mask] =
		(struct ibv_sge){address, length, rte_be_to_cpu_32(window->lkey)};
	add_request(txq, m, 1);
	tx_expect_pool(txq, m->pool);
	*tx_mbufs_at(txq, txq->head) = m;
	tx_commit(txq, 1, 1, length);
	if (unlikely(!tx_is_simple(m, m->pool)))
		tx_mark_mixed(txq);
	return true;
}

/* Returns false if the provider refuses a request, which fails the queue. */
static __rte_always_inline bool
post(struct pinion_txq *txq)
{
	struct pinion_verbs_tx *verbs = txq->verbs;
	struct ibv_send_wr *last = &verbs->requests[verbs->pending - 1], *refused = verbs->requests;
	int ret;

	last->next = NULL;
	ret = ibv_post_send(txq->qp, verbs->requests, &refused);
	last->next = last + 1;
	verbs->pending = 0;
	if (unlikely(ret != 0)) {
		txq->post_error = abs(ret);
		pinion_queue_move(&txq->state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILED);
	}
	return ret == 0;
}

static __rte_always_inline uint32_t
send_packets(struct pinion_txq *txq, struct rte_mbuf **packets, uint32_t count)
{
	static const struct pinion_mr_range no_window;
	const struct pinion_mr_range *window = &no_window;
	struct pinion_verbs_tx *verbs = txq->verbs;
	uint32_t accepted = 0;
	bool more = true;

	while (more) {
		uint32_t end = RTE_MIN(count, accepted + PINION_VERBS_BATCH);

		while (accepted < end && (add_ordinary(txq, packets[accepted], &window) ||
					  add_any(txq, packets[accepted])))
			accepted++;
		more = accepted == end && end < count;
		tx_end_burst(txq);
		if (verbs->pending > 0) {
			verbs->requests[verbs->pending - 1].send_flags |= IBV_SEND_SIGNALED;
			more &= post(txq);
		}
	}
	return accepted;
}

uint16_t
pinion_tx_burst_verbs(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_txq *txq = queue;
	uint32_t accepted = 0, finished = 0;

	pinion_epoch_enter(&txq->epoch);
	if (likely(pinion_queue_is(&txq->state, PINION_QUEUE_RUNNING) && !txq->freeing)) {
		if (likely(poll_without_waiting(txq)))
			accepted = send_packets(
				txq, packets,
				RTE_MIN((uint32_t)count, txq->size - (txq->head - txq->done)));
		finished = txq->done - txq->freed;
	}
	pinion_epoch_leave(&txq->epoch);
	if (finished > 0)
		tx_free(txq, finished);
	return accepted;
}
