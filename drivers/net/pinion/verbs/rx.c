/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/rx.h"
#include "device/log.h"
#include "queue/burst/rx_ring.h"
#include "queue/rx_control.h"
#include "verbs/datagram.h"
#include "verbs/provider.h"

struct pinion_verbs_rxq {
	struct pinion_rxq base;
	struct pinion_rx_fields fields;
	struct pinion_thread_domain domain;
	struct pinion_datagram_rx datagram;
	/* These are linked once, with their lengths. A burst writes only addresses and lkeys. */
	struct ibv_recv_wr requests[PINION_VERBS_BATCH];
	struct ibv_sge sges[PINION_VERBS_BATCH * PINION_RX_MAX_SEGMENTS];
};

static __rte_always_inline struct pinion_verbs_rxq *
verbs_rxq(struct pinion_rxq *base)
{
	return container_of(base, struct pinion_verbs_rxq, base);
}

static void
prepare_requests(struct pinion_verbs_rxq *rxq)
{
	struct ibv_sge *sge = rxq->sges;

	for (size_t i = 0; i < PINION_VERBS_BATCH; i++) {
		rxq->requests[i] = (struct ibv_recv_wr){
			.next = &rxq->requests[i + 1],
			.sg_list = sge,
			.num_sge = rxq->base.segment_count,
		};
		for (size_t segment = 0; segment < rxq->base.segment_count; segment++)
			sge++->length = rxq->base.segments[segment].room;
		rxq->requests[i].sg_list->length += rxq->datagram.header;
	}
}

static int
create(struct pinion_rxq *base)
{
	struct pinion_verbs_rxq *rxq = verbs_rxq(base);
	struct pinion_device *device = base->config->device;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ, .max_wr = base->size, .max_sge = base->segment_stride};
	int ret = 0;

	base->cq_object = ibv_create_cq(device->context, (int)base->size, NULL, base->channel, 0);
	if (base->cq_object == NULL)
		return pinion_errno();
	pinion_thread_domain_open(&rxq->domain, device, base->index);
	attr.pd = rxq->domain.pd;
	attr.cq = base->cq_object;
	if (pinion_rxq_keeps_crc(base)) {
		attr.comp_mask = IBV_WQ_INIT_ATTR_FLAGS;
		attr.create_flags = IBV_WQ_FLAGS_SCATTER_FCS;
	}
	if (!device->caps.raw_packet_qps)
		ret = pinion_datagram_rx_open(&rxq->datagram, base, attr.pd);
	else if ((base->wq = ibv_create_wq(device->context, &attr)) == NULL)
		ret = pinion_errno();
	prepare_requests(rxq);
	return ret;
}

static void
destroy(struct pinion_rxq *base)
{
	pinion_datagram_rx_close(&verbs_rxq(base)->datagram, base);
	if (base->wq != NULL)
		ibv_destroy_wq(base->wq);
	if (base->cq_object != NULL)
		ibv_destroy_cq(base->cq_object);
	pinion_thread_domain_close(&verbs_rxq(base)->domain);
}

static void
prepare_fields(struct pinion_rxq *base)
{
	verbs_rxq(base)->fields.rearm_data = pinion_rxq_rearm_data(base);
	verbs_rxq(base)->fields.ol_flags = base->segments[0].ol_flags;
}

const struct ibv_qp *
pinion_verbs_rx_qp(struct pinion_rxq *base)
{
	return verbs_rxq(base)->datagram.qp;
}

/* Posts WQEs that have their mbufs, and do not wrap. Returns 0 or a negative errno. */
static __rte_always_inline int
post(struct pinion_verbs_rxq *rxq, uint32_t first, uint32_t count, size_t segments)
{
	struct ibv_recv_wr *requests = rxq->requests, *refused;
	const uint32_t header = rxq->datagram.header;
	struct ibv_sge *sges = rxq->sges;
	int ret;

	for (size_t place = 0; place < segments; place++) {
		/*
		 * This is a copy, as the compiler must fear that each store changes the original.
		 */
		const struct pinion_rx_segment segment = rxq->base.segments[place];
		struct rte_mbuf **mbufs = rx_mbuf_at(&rxq->base, first, place);

		for (size_t i = place; i < count * segments; i += segments) {
			uintptr_t address = rx_address(&segment, *mbufs++);

			sges[i].addr = address - (place == 0 ? header : 0);
			sges[i].lkey = rte_be_to_cpu_32(rx_lookup_lkey(&segment, address));
		}
	}
	requests[count - 1].next = NULL;
	ret = header ? ibv_post_recv(rxq->datagram.qp, requests, &refused) :
		       ibv_post_wq_recv(rxq->base.wq, requests, &refused);
	requests[count - 1].next = &requests[count];
	return -abs(ret);
}

static int
run(struct pinion_rxq *base)
{
	struct ibv_qp *qp = verbs_rxq(base)->datagram.qp;
	int ret = qp != NULL ? pinion_qp_activate(qp, base->config->verbs_port, IBV_QPS_RTR) :
			       pinion_rxq_set_wq_state(base, IBV_WQS_RDY);

	for (uint32_t first = 0; first < base->posted && ret == 0; first += PINION_VERBS_BATCH)
		ret = post(verbs_rxq(base), first,
			   RTE_MIN(base->posted - first, PINION_VERBS_BATCH), base->segment_count);
	return ret;
}

static __rte_noinline void
count_lost(struct pinion_verbs_rxq *rxq, const struct ibv_wc *wc, const struct ibv_wc *end)
{
	for (; wc < end; wc++) {
		if (wc->status == IBV_WC_LOC_LEN_ERR)
			pinion_rxq_lose(&rxq->base, PINION_LONG_FRAMES, 1);
		else if (wc->status != IBV_WC_SUCCESS)
			pinion_rxq_lose(&rxq->base, PINION_FAILED_FRAMES,
					wc->status != IBV_WC_WR_FLUSH_ERR);
		else if (rxq->datagram.header == 0 || !pinion_datagram_is_echo(&rxq->datagram, wc))
			pinion_rxq_lose(&rxq->base, PINION_UNREAD_FRAMES, 1);
	}
}

static void
discard(struct pinion_rxq *base)
{
	struct ibv_wc completions[PINION_VERBS_BATCH];
	int got;

	while ((got = ibv_poll_cq(base->cq_object, RTE_DIM(completions), completions)) > 0) {
		count_lost(verbs_rxq(base), completions, completions + got);
		/* If a stop fails, the queue runs on from here. */
		while (got-- > 0 && base->taken != base->posted &&
		       pinion_queue_is(&base->state, PINION_QUEUE_HALTED))
			rx_skip(base);
	}
}

static int
reset(struct pinion_rxq *base)
{
	struct ibv_qp *qp = verbs_rxq(base)->datagram.qp;
	int ret;

	/* A provider's reset takes the completions out of the CQ unseen. */
	discard(base);
	ret = qp != NULL ? pinion_qp_reset(qp) : pinion_rxq_reset_wq(base);
	if (ret == 0)
		discard(base);
	return ret;
}

static int
arm(struct pinion_rxq *base)
{
	return -ibv_req_notify_cq(base->cq_object, 0);
}

const struct pinion_rxq_ops pinion_verbs_rxq_ops = {
	.size = sizeof(struct pinion_verbs_rxq),
	.create = create,
	.destroy = destroy,
	.prepare_fields = prepare_fields,
	.run = run,
	.reset = reset,
	.discard = discard,
	.arm = arm,
	.error_text = ibv_wc_status_str,
};

/* Returns false if the queue has failed. */
static __rte_always_inline bool
refill(struct pinion_verbs_rxq *rxq, size_t segments, bool received)
{
	struct pinion_rxq *base = &rxq->base;
	uint32_t first = base->posted, vacant = base->size - (first - base->taken);

	if (vacant >= base->batch)
		pinion_rx_refill(base, NULL, vacant, received);
	for (uint32_t count; first != base->posted; first += count) {
		count = RTE_MIN(base->posted - first, base->batch - (first & (base->batch - 1)));
		if (unlikely(post(rxq, first, count, segments) < 0))
			return false;
	}
	return true;
}

/* Takes a work completion that has no good packet. Returns whether the burst may go on to `end`. */
static bool
take_error(struct pinion_verbs_rxq *rxq, const struct ibv_wc *wc, const struct ibv_wc *end)
{
	const enum ibv_wc_status status = wc->status;

	count_lost(rxq, wc, status == IBV_WC_LOC_LEN_ERR ? wc + 1 : end);
	rxq->base.counters.total[PINION_BAD_PACKETS]++;
	/* The card goes on after an overlong frame. If it does not, the next one is flushed. */
	if (status != IBV_WC_LOC_LEN_ERR) {
		rxq->base.syndrome = status;
		return false;
	}
	__atomic_store_n(&rxq->base.frame_syndrome, status, __ATOMIC_RELAXED);
	rx_skip(&rxq->base);
	return true;
}

static __rte_always_inline struct rte_mbuf *
take(struct pinion_verbs_rxq *rxq, uint32_t length, size_t segments)
{
	uint32_t wqe = rxq->base.taken++;
	struct rte_mbuf *m = *rx_mbuf_at(&rxq->base, wqe, 0);

	rx_set_fields(m, &rxq->fields, length);
	if (segments > 1)
		rx_link_chain(&rxq->base, wqe, m);
	return m;
}

static __rte_always_inline uint16_t
receive(struct pinion_verbs_rxq *rxq, struct rte_mbuf **packets, uint16_t count, size_t segments)
{
	const struct pinion_datagram_rx *datagram = &rxq->datagram;
	const uint32_t header = datagram->header;
	struct ibv_wc completions[PINION_VERBS_BATCH];
	uint32_t received = 0, bytes = 0;
	bool healthy = true, more = true;

	while (received < count && healthy && more) {
		int wanted = (int)RTE_MIN(count - received, PINION_VERBS_BATCH);
		int got = ibv_poll_cq(rxq->base.cq_object, wanted, completions);

		more = got == wanted;
		healthy = got >= 0;
		for (const struct ibv_wc *wc = completions; healthy && wc < completions + got;
		     wc++) {
			if (unlikely(wc->status != IBV_WC_SUCCESS)) {
				healthy = take_error(rxq, wc, completions + got);
			} else if (header != 0 && pinion_datagram_is_echo(datagram, wc)) {
				rx_skip(&rxq->base);
			} else {
				packets[received++] = take(rxq, wc->byte_len - header, segments);
				bytes += wc->byte_len - header;
			}
		}
	}
	if (unlikely(__atomic_load_n(&rxq->base.extras, __ATOMIC_RELAXED) & PINION_RX_CRC))
		bytes -= pinion_rx_hide_crc(packets, received);
	rxq->base.counters.total[PINION_PACKETS] += received;
	rxq->base.counters.total[PINION_BYTES] += bytes;
	if (unlikely(!healthy || !refill(rxq, segments, received > 0)))
		pinion_queue_fail(&rxq->base.state);
	return received;
}

uint16_t
pinion_rx_burst_verbs(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_verbs_rxq *rxq = queue;

	if (unlikely(!pinion_queue_is(&rxq->base.state, PINION_QUEUE_RUNNING)))
		return rx_decline(&rxq->base);
	/* A constant takes the inner loops out. */
	return rxq->base.segment_count == 1 ? receive(rxq, packets, count, 1) :
					      receive(rxq, packets, count, rxq->base.segment_count);
}
