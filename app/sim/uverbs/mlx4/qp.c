/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include <infiniband/mlx4dv.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cq.h"
#include "card/cx3/hash.h"
#include "card/cx3/limits.h"
#include "card/cx3/sq.h"
#include "card/queue.h"
#include "card/ring.h"
#include "card/rss.h"
#include "net/frame.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/device.h"
#include "uverbs/core/events.h"
#include "uverbs/core/qp.h"
#include "uverbs/core/rings.h"
#include "uverbs/memory/pages.h"
#include "uverbs/mlx4/qp.h"
#include "uverbs/mlx4/qpn.h"

enum {
	/* A BlueFlame write puts the QP number where these bits would ask for a VLAN tag. */
	NOT_FOR_BLUEFLAME = 3 << 6,
	/* The kernel fills a new CQ with this byte, which has the owner bit set. */
	EMPTY_CQE_BYTE = 0xcc,
};

/* To this card, a WQ and an RSS QP are QPs too. A WQ has only an RQ, and an RSS QP only a TIR. */
struct mlx4_qp {
	struct verbs_qp base;
	uint32_t number;
	struct pin buffer; /* both rings */
	struct rqt *rqt;   /* for an RSS QP */
	bool signals_all;
	struct {
		enum ibv_wq_state state;
		unsigned int rss_qps; /* that have left the reset state */
		struct qpn_range *range;
	} wq;
};

static struct cx3_sq *
sq_of(const struct mlx4_qp *qp)
{
	return (struct cx3_sq *)qp->base.sq;
}

int
mlx4_create_cq(struct call *call)
{
	uint64_t entries = call_number(call, UVERBS_ATTR_CREATE_CQ_CQE);
	uint64_t vector = call_number(call, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR);
	uint64_t flags = call_optional_number(call, UVERBS_ATTR_CREATE_CQ_FLAGS);
	size_t stride = card_has(call->card, SIM_FEATURE_LARGE_CQE) ? CX3_CQE_BYTES :
								      sizeof(struct mlx4_cqe);
	struct mlx4_ib_create_cq request;
	struct cq *cq;
	uint32_t size;
	int error;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request), sizeof(request));
	if (call->error != 0)
		return call->error;
	if (entries < 1 || entries > CX3_MAX_CQES || vector >= COMPLETION_VECTORS ||
	    (flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION))
		return -EINVAL;
	if (flags != 0)
		return -EOPNOTSUPP;
	size = next_power_of_two(entries + 1);
	cq = cq_create(call->context, sizeof(*cq), size);
	error = ring_pin(&cq->ring, &cq->object, request.buf_addr, size * stride, request.db_addr);
	cq->uar_page = call->context->uar_page;
	if (error == 0)
		error = events_bind(call, cq);
	if (error != 0)
		return object_abandon(&cq->object, error);
	memset((void *)cq->ring.entries.start, EMPTY_CQE_BYTE, size * stride);
	call_reply_u32(call, UVERBS_ATTR_CREATE_CQ_RESP_CQE, size - 1);
	call_reply_u32(call, UVERBS_ATTR_UHW_OUT, cq->object.number);
	call_reply_object(call, UVERBS_ATTR_CREATE_CQ_HANDLE, &cq->object);
	return 0;
}

/* An RQT holds its WQs in the order in which it lists their RQs. */
static struct mlx4_qp *
wq_in_rqt(const struct rqt *rqt, uint32_t index)
{
	return (struct mlx4_qp *)rqt->object.held[index];
}

static void
release_qp(struct object *object)
{
	struct mlx4_qp *qp = (struct mlx4_qp *)object;

	if (qp->base.sq != NULL)
		cx3_sq_detach(sq_of(qp));
	/* The WQs of an RSS QP stay in their state, and keep their buffers. */
	if (qp->rqt != NULL && qp->base.state != IBV_QPS_RESET) {
		for (uint32_t i = 0; i < qp->rqt->size; i++)
			wq_in_rqt(qp->rqt, i)->wq.rss_qps--;
	}
	qpn_return(object->context, qp->wq.range, qp->number);
	unpin_pages(&qp->buffer);
}

/* Pins a QP's buffer, which holds the SQ and the RQ. The one with the longer stride comes first. */
static int
make_rings(struct mlx4_qp *qp, struct object *pd, struct cq *cq, struct ib_uverbs_qp_cap *cap,
	   const struct mlx4_ib_create_qp *layout)
{
	size_t send_stride = (size_t)1 << layout->log_sq_stride;
	size_t send_bytes = send_stride << layout->log_sq_bb_count;
	size_t stride, bytes;
	struct ring *ring;
	int error;

	if (cap->max_recv_wr == 0 || cap->max_recv_wr > CX3_MAX_WORK_REQUESTS ||
	    cap->max_recv_sge == 0 || cap->max_recv_sge > CX3_MAX_SEGMENTS)
		return -EINVAL;
	cap->max_recv_wr = next_power_of_two(cap->max_recv_wr);
	cap->max_recv_sge = next_power_of_two(cap->max_recv_sge);
	stride = cap->max_recv_sge * SEGMENT_BYTES;
	bytes = cap->max_recv_wr * stride;
	qp->base.rq = queue_create(qp->base.object.context, KIND_RQ, pd, cq, cap->max_recv_wr);
	qp->base.rq->receive.segments = cap->max_recv_sge;
	object_hold(&qp->base.object, qp->base.rq);
	ring = &qp->base.rq->ring;
	error = ring_pin(ring, &qp->base.rq->object, layout->buf_addr, bytes + send_bytes,
			 layout->db_addr);
	if (error != 0)
		return error;
	qp->buffer = ring->entries;
	pin_view(&ring->entries, &qp->buffer, stride > send_stride ? 0 : send_bytes, bytes);
	queue_attach(qp->base.rq);
	if (qp->base.sq != NULL) {
		struct pin entries;

		pin_view(&entries, &qp->buffer, stride > send_stride ? bytes : 0, send_bytes);
		cx3_sq_attach(sq_of(qp), qp->base.rq, &entries, send_stride);
	}
	return 0;
}

int
mlx4_create_wq(struct call *call)
{
	struct object *pd = call_object(call, UVERBS_ATTR_CREATE_WQ_PD_HANDLE, KIND_PD);
	struct cq *cq = call_object(call, UVERBS_ATTR_CREATE_WQ_CQ_HANDLE, KIND_CQ);
	uint64_t type = call_number(call, UVERBS_ATTR_CREATE_WQ_TYPE);
	uint64_t flags = call_optional_number(call, UVERBS_ATTR_CREATE_WQ_FLAGS);
	struct ib_uverbs_qp_cap cap = {
		.max_recv_wr = call_number(call, UVERBS_ATTR_CREATE_WQ_MAX_WR),
		.max_recv_sge = call_number(call, UVERBS_ATTR_CREATE_WQ_MAX_SGE),
	};
	const struct ib_uverbs_qp_cap asked = cap;
	/* A WQ's buffer has room for an SQ of one WQEBB, which is never used. */
	struct mlx4_ib_create_qp layout = {.log_sq_stride = __builtin_ctz(CX3_WQEBB_BYTES)};
	struct mlx4_ib_create_wq request;
	struct mlx4_qp *wq;
	int error;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request), sizeof(request));
	if (call->error != 0)
		return call->error;
	if (type != IB_UVERBS_WQT_RQ || (flags & ~IB_UVERBS_WQ_FLAGS_SCATTER_FCS) ||
	    request.comp_mask != 0 || request.log_range_size > CX3_LOG_MAX_RQT)
		return -EOPNOTSUPP;
	layout.buf_addr = request.buf_addr;
	layout.db_addr = request.db_addr;
	wq = object_create(call->context, KIND_WQ, sizeof(*wq), release_qp);
	error = make_rings(wq, pd, cq, &cap, &layout);
	if (error == 0)
		error = qpn_take_for_wq(call->context, 1U << request.log_range_size, &wq->wq.range,
					&wq->number);
	if (error != 0)
		return object_abandon(&wq->base.object, error);
	wq->base.rq->user_index = wq->base.rq->object.label = wq->number;
	wq->base.rq->receive.keep_fcs = flags != 0;
	/* For a WQ, unlike a QP, the kernel does not report the sizes that it rounded up to. */
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_MAX_WR, asked.max_recv_wr);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_MAX_SGE, asked.max_recv_sge);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM, wq->number);
	call_reply_object(call, UVERBS_ATTR_CREATE_WQ_HANDLE, &wq->base.object);
	return 0;
}

static int
apply_wq_state(struct mlx4_qp *wq, enum ibv_wq_state state)
{
	enum ibv_qp_state to = state == IBV_WQS_RESET ? IBV_QPS_RESET :
			       state == IBV_WQS_RDY   ? IBV_QPS_RTR :
							IBV_QPS_ERR;

	if (to == wq->base.state)
		return 0;
	/* The kernel always commands RESET to RTR, which fails unless the RQ is reset. */
	if (to == IBV_QPS_RTR && wq->base.rq->state != QUEUE_RESET)
		return -EINVAL;
	wq->base.state = to;
	queue_set_state(wq->base.rq, qp_queue_state(to, IBV_QPS_RTR));
	return 0;
}

int
mlx4_modify_wq(struct call *call)
{
	struct ib_uverbs_ex_modify_wq request;
	struct mlx4_qp *wq;
	uint32_t from, to;
	int error;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	wq = call_handle(call, request.wq_handle, KIND_WQ);
	if (call->error != 0 || request.attr_mask == 0 || request.attr_mask >= IBV_WQ_ATTR_RESERVED)
		return -EINVAL;
	from = request.attr_mask & IBV_WQ_ATTR_CURR_STATE ? request.curr_wq_state : wq->wq.state;
	to = request.attr_mask & IBV_WQ_ATTR_STATE ? request.wq_state : from;
	if (from > IBV_WQS_ERR || to > IBV_WQS_ERR)
		return -EINVAL;
	if (request.attr_mask & IBV_WQ_ATTR_FLAGS)
		return -EOPNOTSUPP;
	if ((from == IBV_WQS_ERR && to == IBV_WQS_RDY) ||
	    (from == IBV_WQS_RESET && to == IBV_WQS_ERR))
		return -EINVAL;
	/* A WQ gets its port from an RSS QP, so until it has one the card is not told. */
	error = wq->wq.rss_qps != 0 ? apply_wq_state(wq, to) : 0;
	if (error == 0)
		wq->wq.state = to;
	return error;
}

struct object *
mlx4_create_rqt(struct context *context, struct object *const *wqs, uint32_t size, uint32_t *rqtn)
{
	uint32_t first = ((const struct mlx4_qp *)wqs[0])->number;
	struct rqt *rqt;

	for (uint32_t i = 0; i < size; i++) {
		if (first % size != 0 || ((const struct mlx4_qp *)wqs[i])->number != first + i)
			return NULL;
	}
	rqt = rqt_create(context, size);
	rqt->size = size;
	for (uint32_t i = 0; i < size; i++) {
		rqt->queues[i] = ((const struct verbs_qp *)wqs[i])->rq;
		object_hold(&rqt->object, wqs[i]);
	}
	*rqtn = 0;
	return &rqt->object;
}

/* The card hashes source and destination together, and ports only along with addresses. */
static bool
hash_fields_are_legal(uint64_t mask)
{
	static const uint64_t pairs[] = {MLX4_RSS_IPV4, MLX4_RSS_IPV6, MLX4_RSS_TCP, MLX4_RSS_UDP};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		if ((mask & pairs[i]) != 0 && (mask & pairs[i]) != pairs[i])
			return false;
	}
	return !(mask & ~(uint64_t)MLX4_RSS_FIELDS) &&
	       (mask == 0 || (mask & (MLX4_RSS_IPV4 | MLX4_RSS_IPV6)));
}

static unsigned int
tir_hash_fields(uint64_t mask)
{
	return (mask & MLX4_RSS_IPV4 ? CX3_HASH_IPV4 : 0) |
	       (mask & MLX4_RSS_IPV6 ? CX3_HASH_IPV6 : 0) |
	       (mask & MLX4_RSS_TCP ? CX3_HASH_TCP : 0) | (mask & MLX4_RSS_UDP ? CX3_HASH_UDP : 0);
}

static int
set_up_rss(struct call *call, struct mlx4_qp *qp, const struct ib_uverbs_qp_cap *cap)
{
	/* An RSS QP's frames go to this RQ, and are dropped, until the QP is in RTR. */
	static struct queue never_ready = {.state = QUEUE_RESET};
	struct rqt *rqt = call_object(call, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE, KIND_RQT);
	struct mlx4_ib_create_qp_rss request;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request), sizeof(request));
	if (call->error != 0)
		return call->error;
	if (cap->max_recv_wr != 0 || cap->max_recv_sge != 0 ||
	    call_find(call, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE) != NULL)
		return -EINVAL;
	if (cap->max_send_wr != 0 || request.comp_mask != 0 ||
	    request.rx_hash_function != MLX4_IB_RX_HASH_FUNC_TOEPLITZ ||
	    !hash_fields_are_legal(request.rx_hash_fields_mask))
		return -EOPNOTSUPP;
	qp->rqt = rqt;
	object_hold(&qp->base.object, rqt);
	qp->base.tir->rq = &never_ready;
	qp->base.tir->fields = tir_hash_fields(request.rx_hash_fields_mask);
	toeplitz_init(&qp->base.tir->toeplitz, request.rx_hash_key);
	return 0;
}

static int
set_up_queues(struct call *call, struct mlx4_qp *qp, struct object *pd,
	      struct ib_uverbs_qp_cap *cap)
{
	struct cq *send_cq = call_object(call, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, KIND_CQ);
	struct cq *receive_cq = call_object(call, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, KIND_CQ);
	struct mlx4_ib_create_qp request;
	int error;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request), sizeof(request));
	if (call->error != 0)
		return call->error;
	/* This card does not offer inline receive, which puts a frame's bytes into the WQE. */
	if (request.inl_recv_sz != 0 || request.log_sq_bb_count > __builtin_ctz(CX3_MAX_WQES) ||
	    request.log_sq_stride < __builtin_ctz(CX3_WQEBB_BYTES) ||
	    request.log_sq_stride > __builtin_ctz(CX3_MAX_WQE_BYTES))
		return -EINVAL;
	qp->base.sq = &cx3_sq_create(call->context, pd, send_cq, qp->number)->queue;
	object_hold(&qp->base.object, qp->base.sq);
	error = make_rings(qp, pd, receive_cq, cap, &request);
	if (error != 0)
		return error;
	qp->base.rq->user_index = qp->base.rq->object.label = qp->number;
	qp->base.tir->rq = qp->base.rq;
	return 0;
}

int
mlx4_create_qp(struct call *call)
{
	struct object *pd = call_object(call, UVERBS_ATTR_CREATE_QP_PD_HANDLE, KIND_PD);
	uint64_t type = call_number(call, UVERBS_ATTR_CREATE_QP_TYPE);
	uint64_t flags = call_optional_number(call, UVERBS_ATTR_CREATE_QP_FLAGS);
	bool rss = call_find(call, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE) != NULL;
	uint64_t allowed = IB_UVERBS_QP_CREATE_SQ_SIG_ALL |
			   (rss ? 0 : IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK);
	struct ib_uverbs_qp_cap cap;
	struct mlx4_qp *qp;
	int error = -ENOMEM;

	call_struct(call, UVERBS_ATTR_CREATE_QP_CAP, &cap, sizeof(cap), sizeof(cap));
	if (call->error != 0)
		return call->error;
	if (type != IB_UVERBS_QPT_RAW_PACKET)
		return -EOPNOTSUPP;
	if (!card_has(call->card, SIM_FEATURE_NET_RAW))
		return -EPERM;
	if (flags & ~allowed)
		return -EOPNOTSUPP;
	qp = object_create(call->context, KIND_QP, sizeof(*qp), release_qp);
	qp->base.tir = object_create(call->context, KIND_TIR, sizeof(*qp->base.tir), NULL);
	object_hold(&qp->base.object, pd);
	object_hold(&qp->base.object, qp->base.tir);
	qp->signals_all = flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
	qp->number = qpn_reserve(call->context, 1, cap.max_send_wr ? NOT_FOR_BLUEFLAME : 0);
	if (qp->number != 0)
		error = rss ? set_up_rss(call, qp, &cap) : set_up_queues(call, qp, pd, &cap);
	if (error != 0)
		return object_abandon(&qp->base.object, error);
	call_reply_u32(call, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, qp->number);
	call_reply(call, UVERBS_ATTR_CREATE_QP_RESP_CAP, &cap, sizeof(cap));
	call_reply_object(call, UVERBS_ATTR_CREATE_QP_HANDLE, &qp->base.object);
	return 0;
}

static int
modify_rss_qp(struct mlx4_qp *qp, enum ibv_qp_state to, unsigned int port)
{
	if (qp->base.state == IBV_QPS_INIT && to == IBV_QPS_RTR) {
		qp->base.tir->rqt = qp->rqt;
		return 0;
	}
	if (qp->base.state != IBV_QPS_RESET || to != IBV_QPS_INIT)
		return -EOPNOTSUPP;
	for (uint32_t i = 0; i < qp->rqt->size; i++) {
		struct mlx4_qp *wq = wq_in_rqt(qp->rqt, i);

		if (wq->wq.rss_qps != 0 && wq->base.port != port)
			return -EINVAL;
		wq->base.port = port;
		if (wq->wq.rss_qps == 0 && wq->wq.state == IBV_WQS_RDY &&
		    apply_wq_state(wq, IBV_WQS_RDY) != 0)
			return -EINVAL;
	}
	for (uint32_t i = 0; i < qp->rqt->size; i++)
		wq_in_rqt(qp->rqt, i)->wq.rss_qps++;
	return 0;
}

static int
modify_plain_qp(struct mlx4_qp *qp, const struct qp_change *change)
{
	enum ibv_qp_state to = change->state;

	cx3_sq_follow_rq_error(sq_of(qp));
	/* The firmware refuses a step that does not start from the QP's true state. */
	if (qp_true_state(&qp->base) != qp->base.state && to != IBV_QPS_RESET && to != IBV_QPS_ERR)
		return -EINVAL;
	sq_of(qp)->port = card_port(qp->base.object.context->card, change->port);
	cx3_sq_set_state(sq_of(qp), qp_queue_state(to, IBV_QPS_RTS));
	queue_set_state(qp->base.rq, qp_queue_state(to, IBV_QPS_RTR));
	return 0;
}

int
mlx4_modify_qp(struct verbs_qp *base, const struct qp_change *change)
{
	/* From SQE, the same steps are open as from RTS. */
	enum ibv_qp_state from = base->state == IBV_QPS_SQE ? IBV_QPS_RTS : base->state;
	struct mlx4_qp *qp = (struct mlx4_qp *)base;

	if (!qp_change_is_legal(from, change->state, change->attributes) ||
	    (change->state != IBV_QPS_RESET &&
	     card_port(base->object.context->card, change->port) == NULL))
		return -EINVAL;
	return qp->rqt != NULL ? modify_rss_qp(qp, change->state, change->port) :
				 modify_plain_qp(qp, change);
}

int
mlx4_query_qp(struct verbs_qp *base, struct ib_uverbs_query_qp_resp *response)
{
	const struct mlx4_qp *qp = (const struct mlx4_qp *)base;

	if (qp->rqt != NULL)
		return -EOPNOTSUPP;
	cx3_sq_follow_rq_error(sq_of(qp));
	response->port_num = qp_true_state(base) != IBV_QPS_RESET ? base->port : 0;
	response->max_recv_wr = base->rq->ring.size;
	response->max_recv_sge = base->rq->receive.segments;
	response->sq_sig_all = qp->signals_all;
	return 0;
}
