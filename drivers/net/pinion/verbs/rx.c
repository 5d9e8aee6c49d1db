/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Receives through verbs: from a work queue on a ConnectX, and from a queue pair on a datagram
 * device. A verbs completion of a work queue has a length, and no hash, type or checksum.
 */

#include <rte_malloc.h>

#include "device/log.h"
#include "port/port.h"
#include "queue/rx_buffers.h"
#include "verbs/datagram.h"
#include "verbs/provider.h"

struct pinion_verbs_rx {
	struct pinion_thread_domain domain;
	struct pinion_datagram_rx datagram;
	/* Linked once, and with the lengths filled in. A burst writes addresses and keys. */
	struct ibv_recv_wr requests[PINION_VERBS_BATCH];
	struct ibv_sge pieces[];
};

static void
prepare_requests(struct pinion_rxq *rxq)
{
	struct pinion_verbs_rx *verbs = rxq->verbs;
	struct ibv_sge *piece = verbs->pieces;

	for (size_t i = 0; i < PINION_VERBS_BATCH; i++) {
		verbs->requests[i] = (struct ibv_recv_wr){
			.next = &verbs->requests[i + 1],
			.sg_list = piece,
			.num_sge = rxq->segment_count,
		};
		for (size_t segment = 0; segment < rxq->segment_count; segment++)
			piece++->length = rxq->segments[segment].room;
		verbs->requests[i].sg_list->length += verbs->datagram.header;
	}
}

static int
create(struct pinion_rxq *rxq)
{
	struct pinion_device *device = rxq->port->device;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ, .max_wr = rxq->size, .max_sge = rxq->segment_stride};
	size_t pieces = (size_t)PINION_VERBS_BATCH * rxq->segment_count;
	int ret = 0;

	rxq->verbs = rte_zmalloc("pinion_queue",
				 sizeof(*rxq->verbs) + pieces * sizeof(rxq->verbs->pieces[0]), 0);
	if (rxq->verbs == NULL)
		return -ENOMEM;
	rxq->cq_object = ibv_create_cq(device->context, (int)rxq->size, NULL, rxq->channel, 0);
	if (rxq->cq_object == NULL)
		return pinion_errno();
	pinion_thread_domain_open(&rxq->verbs->domain, device);
	attr.pd = rxq->verbs->domain.pd;
	attr.cq = rxq->cq_object;
	if (device->caps.kind == PINION_DEVICE_DATAGRAM)
		ret = pinion_datagram_rx_open(&rxq->verbs->datagram, rxq, attr.pd);
	else if ((rxq->wq = ibv_create_wq(device->context, &attr)) == NULL)
		ret = pinion_errno();
	prepare_requests(rxq);
	return ret;
}

static void
destroy(struct pinion_rxq *rxq)
{
	if (rxq->verbs == NULL)
		return;
	pinion_datagram_rx_close(&rxq->verbs->datagram, rxq);
	if (rxq->wq != NULL)
		ibv_destroy_wq(rxq->wq);
	if (rxq->cq_object != NULL)
		ibv_destroy_cq(rxq->cq_object);
	pinion_thread_domain_close(&rxq->verbs->domain);
	rte_free(rxq->verbs);
	rxq->verbs = NULL;
}

uint32_t
pinion_rx_verbs_qp_number(const struct pinion_rxq *rxq)
{
	return rxq->verbs->datagram.qp->qp_num;
}

/* Posts descriptors that have their mbufs, and do not wrap. Returns 0 or a negative errno. */
static __rte_always_inline int
post(struct pinion_rxq *rxq, uint32_t first, uint32_t count, size_t segments)
{
	struct pinion_verbs_rx *verbs = rxq->verbs;
	struct ibv_recv_wr *requests = verbs->requests, *refused;
	const uint32_t header = verbs->datagram.header;
	struct rte_mbuf **mbufs = rx_mbufs_of(rxq, first);
	struct ibv_sge *pieces = verbs->pieces;
	int ret;

	for (size_t place = 0; place < segments; place++) {
		/* A copy, as the compiler must fear that each store changes the original. */
		const struct pinion_rx_segment segment = rxq->segments[place];

		for (size_t i = place; i < count * segments; i += segments) {
			uintptr_t address = rx_address(&segment, mbufs[i]);

			pieces[i].addr = address - (place == 0 ? header : 0);
			pieces[i].lkey = rte_be_to_cpu_32(rx_key(&segment, address));
		}
	}
	requests[count - 1].next = NULL;
	ret = header ? ibv_post_recv(verbs->datagram.qp, requests, &refused) :
		       ibv_post_wq_recv(rxq->wq, requests, &refused);
	requests[count - 1].next = &requests[count];
	return -abs(ret);
}

static int
run(struct pinion_rxq *rxq)
{
	struct ibv_qp *qp = rxq->verbs->datagram.qp;
	int ret = qp != NULL ? pinion_qp_activate(qp, rxq->port->verbs_port, IBV_QPS_RTR) :
			       pinion_rxq_set_wq_state(rxq, IBV_WQS_RDY);

	for (uint32_t first = 0; first < rxq->posted && ret == 0; first += PINION_VERBS_BATCH)
		ret = post(rxq, first, RTE_MIN(rxq->posted - first, PINION_VERBS_BATCH),
			   rxq->segment_count);
	return ret;
}

static int
reset(struct pinion_rxq *rxq)
{
	struct ibv_qp *qp = rxq->verbs->datagram.qp;
	int ret = qp != NULL ? pinion_qp_reset(qp) : pinion_rxq_reset_wq(rxq);

	if (ret == 0)
		pinion_verbs_drain(rxq->cq_object);
	return ret;
}

static int
arm(struct pinion_rxq *rxq)
{
	return -ibv_req_notify_cq(rxq->cq_object, 0);
}

const struct pinion_rx_ring_ops pinion_rx_verbs_ring = {
	.create = create,
	.destroy = destroy,
	.run = run,
	.reset = reset,
	.arm = arm,
	.error_text = pinion_verbs_error_text,
};

/* Gives up to a batch of descriptors their mbufs, and returns how many. */
static __rte_always_inline uint32_t
restock(struct pinion_rxq *rxq, size_t segments)
{
	/* Batches end on multiples of their size, so that none wraps. */
	uint32_t wanted = rxq->batch - (rxq->posted & (rxq->batch - 1)), count = 0;

	if (segments == 1) {
		if (likely(rte_mempool_get_bulk(rxq->mp, (void **)rx_mbufs_of(rxq, rxq->posted),
						wanted) == 0))
			count = wanted;
		rxq->posted += count;
	} else {
		for (; count < wanted && rx_restock_chain(rxq); count++)
			rxq->posted++;
	}
	rxq->counters.total[PINION_NO_MBUF] += wanted - count;
	return count;
}

/* Returns false if the queue has failed. */
static __rte_always_inline bool
refill(struct pinion_rxq *rxq, size_t segments)
{
	while (rxq->size - (rxq->posted - rxq->taken) >= rxq->batch) {
		uint32_t first = rxq->posted, count = restock(rxq, segments);

		if (unlikely(count == 0))
			break;
		if (unlikely(post(rxq, first, count, segments) < 0))
			return false;
	}
	return true;
}

/* Deals with a completion that has no good packet. Returns whether the burst may go on. */
static bool
take_error(struct pinion_rxq *rxq, enum ibv_wc_status status)
{
	rxq->counters.total[PINION_BAD_PACKETS]++;
	/* The card goes on after an overlong frame. If it does not, the next one is flushed. */
	if (status != IBV_WC_LOC_LEN_ERR) {
		rxq->syndrome = status;
		return false;
	}
	__atomic_store_n(&rxq->frame_syndrome, status, __ATOMIC_RELAXED);
	rx_skip(rxq);
	return true;
}

static __rte_always_inline struct rte_mbuf *
take(struct pinion_rxq *rxq, uint32_t length, size_t segments)
{
	struct rte_mbuf *m;

	if (segments > 1)
		return rx_take_chain(rxq, rxq->fields, length);
	m = rxq->mbufs[rxq->taken++ & (rxq->size - 1)];
	rx_set_fields(m, rxq->fields, length);
	return m;
}

static __rte_always_inline uint16_t
receive(struct pinion_rxq *rxq, struct rte_mbuf **packets, uint16_t count, size_t segments)
{
	const struct pinion_datagram_rx *datagram = &rxq->verbs->datagram;
	const uint32_t header = datagram->header;
	struct ibv_wc completions[PINION_VERBS_BATCH];
	uint32_t received = 0, bytes = 0;
	bool healthy = true, more = true;

	while (received < count && healthy && more) {
		int wanted = (int)RTE_MIN(count - received, PINION_VERBS_BATCH);
		int got = ibv_poll_cq(rxq->cq_object, wanted, completions);

		more = got == wanted;
		healthy = got >= 0;
		for (const struct ibv_wc *wc = completions; healthy && wc < completions + got;
		     wc++) {
			if (unlikely(wc->status != IBV_WC_SUCCESS)) {
				healthy = take_error(rxq, wc->status);
			} else if (header != 0 && pinion_datagram_is_echo(datagram, wc)) {
				rx_skip(rxq);
			} else {
				packets[received++] = take(rxq, wc->byte_len - header, segments);
				bytes += wc->byte_len - header;
			}
		}
	}
	rxq->counters.total[PINION_PACKETS] += received;
	rxq->counters.total[PINION_BYTES] += bytes;
	if (unlikely(!healthy || !refill(rxq, segments)))
		pinion_queue_move(&rxq->state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILED);
	return received;
}

uint16_t
pinion_rx_burst_verbs(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_rxq *rxq = queue;

	if (unlikely(!pinion_queue_is(&rxq->state, PINION_QUEUE_RUNNING)))
		return 0;
	/* A constant takes the inner loops out. */
	return rxq->segment_count == 1 ? receive(rxq, packets, count, 1) :
					 receive(rxq, packets, count, rxq->segment_count);
}
