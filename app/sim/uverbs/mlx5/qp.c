/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <netinet/in.h>
#include <stddef.h>
#include <sys/param.h>

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5-abi.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cq.h"
#include "card/cx5/cq.h"
#include "card/cx5/limits.h"
#include "card/cx5/receive.h"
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
#include "uverbs/mlx5/qp.h"

enum {
	LOG_SEGMENT_BYTES = 4,
	MAX_USER_INDEX = (1 << 24) - 1,
	SELF_LOOPBACK_FLAGS = MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC,
	RAW_QP_FLAGS = SELF_LOOPBACK_FLAGS | MLX5_QP_FLAG_SCATTER_CQE |
		       MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_UAR_PAGE_INDEX,
	RSS_IPV4 = MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV4,
	RSS_IPV6 = MLX5_RX_HASH_SRC_IPV6 | MLX5_RX_HASH_DST_IPV6,
	RSS_TCP = MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_DST_PORT_TCP,
	RSS_UDP = MLX5_RX_HASH_SRC_PORT_UDP | MLX5_RX_HASH_DST_PORT_UDP,
};

struct mlx5_qp {
	struct verbs_qp base;
	bool rss; /* it has only a TIR, and no state */
	struct ib_uverbs_qp_cap cap;
};

static struct mlx5_qp *
mlx5_qp_of(struct verbs_qp *qp)
{
	return (struct mlx5_qp *)qp;
}

/* Returns the firmware's name for a mini-CQE format of verbs, or -1 if verbs has none such. */
static int
mini_format_of(uint8_t format)
{
	if (format == MLX5_IB_CQE_RES_FORMAT_HASH)
		return MINI_HASH;
	if (format == MLX5_IB_CQE_RES_FORMAT_CSUM)
		return MINI_CHECKSUM;
	return format == MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX ? MINI_CHECKSUM_STRIDE : -1;
}

int
mlx5_create_cq(struct call *call)
{
	uint64_t entries = call_number(call, UVERBS_ATTR_CREATE_CQ_CQE);
	uint64_t vector = call_number(call, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR);
	uint64_t flags = call_optional_number(call, UVERBS_ATTR_CREATE_CQ_FLAGS);
	struct mlx5_ib_create_cq request;
	struct cx5_cq *cq;
	const struct uar *uar;
	uint32_t size;
	bool wide;
	int error;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request),
		    offsetof(struct mlx5_ib_create_cq, cqe_comp_en));
	if (call->error != 0)
		return call->error;
	uar = object_by_number(call->context, KIND_UAR, request.uar_page_index);
	wide = request.cqe_size == 2 * sizeof(union cqe);
	if (entries >= 1 << LOG_MAX_CQ || vector >= COMPLETION_VECTORS || uar == NULL ||
	    (request.flags & ~MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD) !=
		    MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX ||
	    request.cqe_comp_en > 1 || (!wide && request.cqe_size != sizeof(union cqe)))
		return -EINVAL;
	if ((flags &
	     ~(IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN | IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)) ||
	    (request.flags & MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD))
		return -EOPNOTSUPP;
	if (request.cqe_comp_en &&
	    (!card_compresses_cqes(call->card, wide) ||
	     !cx5_offers_format(call->card, mini_format_of(request.cqe_comp_res_format))))
		return -EOPNOTSUPP;
	size = next_power_of_two(entries + 1);
	cq = cx5_cq_create(call->context, size, wide);
	cq->compress = request.cqe_comp_en;
	if (cq->compress)
		cq->format = mini_format_of(request.cqe_comp_res_format);
	cq->ignore_overrun = flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	cq->base.uar_page = uar->page;
	error = ring_pin(&cq->base.ring, &cq->base.object, request.buf_addr,
			 (size_t)size * request.cqe_size, request.db_addr);
	if (error == 0)
		error = events_bind(call, &cq->base);
	if (error != 0)
		return object_abandon(&cq->base.object, error);
	call_reply_u32(call, UVERBS_ATTR_CREATE_CQ_RESP_CQE, size - 1);
	call_reply_u32(call, UVERBS_ATTR_UHW_OUT, cq->base.object.number);
	call_reply_object(call, UVERBS_ATTR_CREATE_CQ_HANDLE, &cq->base.object);
	return 0;
}

static int
pin_queue(struct queue *queue, uint64_t entries, uint32_t log_stride, uint64_t dbrec,
	  uint32_t user_index)
{
	uint32_t size = queue->ring.size;
	int error;

	if (size == 0 || !powerof2(size) || size > 1 << LOG_MAX_QUEUE ||
	    log_stride < LOG_SEGMENT_BYTES || log_stride > __builtin_ctz(MAX_RECEIVE_WQE_BYTES) ||
	    user_index > MAX_USER_INDEX)
		return -EINVAL;
	error = ring_pin(&queue->ring, &queue->object, entries, (size_t)size << log_stride, dbrec);
	if (error != 0)
		return error;
	queue->user_index = user_index;
	queue->receive.segments = 1 << (log_stride - LOG_SEGMENT_BYTES);
	queue_attach(queue);
	return 0;
}

static uint32_t
offered_wq_flags(const struct card *card)
{
	return (card_has(card, SIM_FEATURE_VLAN_STRIP) ? IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING : 0) |
	       (card_has(card, SIM_FEATURE_KEEP_FCS) ? IB_UVERBS_WQ_FLAGS_SCATTER_FCS : 0) |
	       (card_has(card, SIM_FEATURE_END_PADDING) ? IB_UVERBS_WQ_FLAGS_PCI_WRITE_END_PADDING :
							  0);
}

int
mlx5_create_wq(struct call *call)
{
	struct object *pd = call_object(call, UVERBS_ATTR_CREATE_WQ_PD_HANDLE, KIND_PD);
	struct cq *cq = call_object(call, UVERBS_ATTR_CREATE_WQ_CQ_HANDLE, KIND_CQ);
	uint64_t type = call_number(call, UVERBS_ATTR_CREATE_WQ_TYPE);
	uint32_t max_wr = call_number(call, UVERBS_ATTR_CREATE_WQ_MAX_WR);
	uint32_t max_sge = call_number(call, UVERBS_ATTR_CREATE_WQ_MAX_SGE);
	uint64_t flags = call_optional_number(call, UVERBS_ATTR_CREATE_WQ_FLAGS);
	struct mlx5_ib_create_wq request;
	struct queue *rq;
	int error;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request),
		    offsetof(struct mlx5_ib_create_wq, single_stride_log_num_of_bytes));
	if (call->error != 0)
		return call->error;
	if (!card_has(call->card, SIM_FEATURE_WQS))
		return -EOPNOTSUPP;
	if (type != IB_UVERBS_WQT_RQ || max_wr > 1 << LOG_MAX_QUEUE)
		return -EINVAL;
	/* Each of these flags asks for something that this card does not offer. */
	if ((flags & ~offered_wq_flags(call->card)) || request.flags != 0 ||
	    (request.comp_mask & ~MLX5_IB_CREATE_WQ_STRIDING_RQ) || request.two_byte_shift_en ||
	    (request.comp_mask != 0 && !card_has(call->card, SIM_FEATURE_STRIDING_RQ)))
		return -EOPNOTSUPP;
	rq = queue_create(call->context, KIND_RQ, pd, cq, request.rq_wqe_count);
	rq->receive.strip_vlan = flags & IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING;
	rq->receive.keep_fcs = flags & IB_UVERBS_WQ_FLAGS_SCATTER_FCS;
	rq->receive.pad_end = flags & IB_UVERBS_WQ_FLAGS_PCI_WRITE_END_PADDING;
	error = pin_queue(rq, request.buf_addr, request.rq_wqe_shift, request.db_addr,
			  request.user_index);
	if (error == 0 && request.comp_mask != 0 &&
	    !cx5_set_strides(rq, request.single_wqe_log_num_of_strides,
			     request.single_stride_log_num_of_bytes))
		error = -EINVAL;
	if (error != 0)
		return object_abandon(&rq->object, error);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_MAX_WR, max_wr);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_MAX_SGE, max_sge);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM, rq->object.number);
	call_reply_object(call, UVERBS_ATTR_CREATE_WQ_HANDLE, &rq->object);
	return 0;
}

/*
 * Returns whether the firmware takes a change that starts from the state that the kernel names.
 * That may be out of date, as a queue enters the error state by itself.
 */
static bool
firmware_accepts(const struct queue *queue, enum queue_state named)
{
	return named == queue->state ||
	       (named == queue->commanded_state &&
		card_has(queue->object.context->card, SIM_FEATURE_LENIENT_RESET));
}

int
mlx5_modify_wq(struct call *call)
{
	static const enum queue_state states[] = {
		[IBV_WQS_RESET] = QUEUE_RESET,
		[IBV_WQS_RDY] = QUEUE_READY,
		[IBV_WQS_ERR] = QUEUE_ERROR,
	};
	struct ib_uverbs_ex_modify_wq request;
	enum queue_state from, to;
	struct queue *rq;
	uint32_t changes;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	rq = call_handle(call, request.wq_handle, KIND_RQ);
	if (call->error != 0 || request.attr_mask == 0 || request.attr_mask >= IBV_WQ_ATTR_RESERVED)
		return -EINVAL;
	/* The kernel silently ignores the other flags. */
	changes = request.attr_mask & IBV_WQ_ATTR_FLAGS ? request.flags_mask : 0;
	changes &= IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING | IB_UVERBS_WQ_FLAGS_PCI_WRITE_END_PADDING;
	if ((changes & ~offered_wq_flags(call->card)) ||
	    (changes & IB_UVERBS_WQ_FLAGS_PCI_WRITE_END_PADDING))
		return -EOPNOTSUPP;
	from = rq->commanded_state;
	if (request.attr_mask & IBV_WQ_ATTR_CURR_STATE) {
		if (request.curr_wq_state > IBV_WQS_ERR)
			return -EINVAL;
		from = states[request.curr_wq_state];
	}
	to = from;
	if (request.attr_mask & IBV_WQ_ATTR_STATE) {
		if (request.wq_state > IBV_WQS_ERR)
			return -EINVAL;
		to = states[request.wq_state];
	}
	if (!firmware_accepts(rq, from) || !queue_change_is_legal(from, to) ||
	    (rq->state == QUEUE_ERROR && to == QUEUE_READY))
		return -EINVAL;
	/* Each start ties the RQ to the kernel's counter again, whatever DevX has set. */
	if (from == QUEUE_RESET && to == QUEUE_READY)
		rq->receive.counter = PORT_COUNTER;
	if (changes != 0)
		rq->receive.strip_vlan = request.flags & IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING;
	queue_set_state(rq, to);
	return 0;
}

struct object *
mlx5_create_rqt(struct context *context, struct object *const *wqs, uint32_t size, uint32_t *rqtn)
{
	struct rqt *rqt = rqt_create(context, size);
	struct queue *rqs[1 << LOG_MAX_RQT];

	for (uint32_t i = 0; i < size; i++)
		rqs[i] = (struct queue *)wqs[i];
	rqt_fill(rqt, rqs, size);
	*rqtn = rqt->object.number;
	return &rqt->object;
}

static void
release_tir(struct object *object)
{
	object->context->card->loopback_qps -= ((struct tir *)object)->self_loopback != 0;
}

static void
add_tir(struct verbs_qp *qp, uint32_t flags)
{
	qp->tir = object_create(qp->object.context, KIND_TIR, sizeof(*qp->tir), release_tir);
	if (flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC)
		qp->tir->self_loopback |= LOOPBACK_UNICAST;
	if (flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC)
		qp->tir->self_loopback |= LOOPBACK_MULTICAST;
	qp->object.context->card->loopback_qps += qp->tir->self_loopback != 0;
	object_hold(&qp->object, qp->tir);
}

static int
set_up_rss(struct call *call, struct verbs_qp *qp)
{
	struct rqt *rqt = call_object(call, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE, KIND_RQT);
	struct mlx5_ib_create_qp_rss request;
	uint64_t mask;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request), sizeof(request));
	if (call->error != 0)
		return call->error;
	mask = request.rx_hash_fields_mask;
	if (request.comp_mask != 0 || (request.flags & ~SELF_LOOPBACK_FLAGS) ||
	    request.rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ ||
	    (mask & ~(uint64_t)(RSS_IPV4 | RSS_IPV6 | RSS_TCP | RSS_UDP)))
		return -EOPNOTSUPP;
	if (mlx5_qp_of(qp)->cap.max_send_wr != 0 || request.rx_key_len != RSS_KEY_BYTES ||
	    (mask == 0 && rqt->size != 1) || ((mask & RSS_IPV4) && (mask & RSS_IPV6)) ||
	    ((mask & RSS_TCP) && (mask & RSS_UDP)))
		return -EINVAL;
	add_tir(qp, request.flags);
	mlx5_qp_of(qp)->rss = true;
	qp->tir->rqt = rqt;
	object_hold(&qp->tir->object, rqt);
	qp->tir->ip_version = mask & RSS_IPV6 ? 6 : 4;
	qp->tir->protocol = mask & RSS_UDP ? IPPROTO_UDP : IPPROTO_TCP;
	if (mask & (MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_SRC_IPV6))
		qp->tir->fields |= HASH_SOURCE_IP;
	if (mask & (MLX5_RX_HASH_DST_IPV4 | MLX5_RX_HASH_DST_IPV6))
		qp->tir->fields |= HASH_DESTINATION_IP;
	if (mask & (MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_SRC_PORT_UDP))
		qp->tir->fields |= HASH_SOURCE_PORT;
	if (mask & (MLX5_RX_HASH_DST_PORT_TCP | MLX5_RX_HASH_DST_PORT_UDP))
		qp->tir->fields |= HASH_DESTINATION_PORT;
	toeplitz_init(&qp->tir->toeplitz, request.rx_hash_key);
	return 0;
}

static int
set_up_queues(struct call *call, struct verbs_qp *qp, struct object *pd, uint32_t flags)
{
	struct cq *send_cq = call_object(call, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, KIND_CQ);
	struct cq *receive_cq = call_object(call, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, KIND_CQ);
	struct mlx5_ib_create_qp request;
	const struct uar *uar;
	int error = 0;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request),
		    offsetof(struct mlx5_ib_create_qp, ece_options));
	if (call->error != 0)
		return call->error;
	uar = object_by_number(call->context, KIND_UAR, request.bfreg_index);
	if ((request.flags & ~RAW_QP_FLAGS) || !(request.flags & MLX5_QP_FLAG_UAR_PAGE_INDEX) ||
	    uar == NULL || (request.sq_wqe_count == 0 && request.rq_wqe_count == 0))
		return -EINVAL;
	object_hold(&qp->object, send_cq);
	object_hold(&qp->object, receive_cq);
	if (request.sq_wqe_count != 0) {
		qp->sq = queue_create(call->context, KIND_SQ, pd, send_cq, request.sq_wqe_count);
		object_hold(&qp->object, qp->sq);
		qp->sq->send.uar_page = uar->page;
		call->card->account.uncached_sqs += uar->uncached;
		qp->sq->send.allow_empw = card_has(call->card, SIM_FEATURE_EMPW);
		error = pin_queue(qp->sq, request.sq_buf_addr, MLX5_SEND_WQE_SHIFT, request.db_addr,
				  request.uidx);
	}
	if (request.rq_wqe_count != 0 && error == 0) {
		qp->rq = queue_create(call->context, KIND_RQ, pd, receive_cq, request.rq_wqe_count);
		object_hold(&qp->object, qp->rq);
		qp->rq->receive.strip_vlan = flags & IB_UVERBS_QP_CREATE_CVLAN_STRIPPING;
		qp->rq->receive.keep_fcs = flags & IB_UVERBS_QP_CREATE_SCATTER_FCS;
		qp->rq->receive.pad_end = flags & IB_UVERBS_QP_CREATE_PCI_WRITE_END_PADDING;
		add_tir(qp, request.flags);
		qp->tir->rq = qp->rq;
		error = pin_queue(qp->rq, request.buf_addr, request.rq_wqe_shift, request.db_addr,
				  request.uidx);
	}
	return error;
}

/* A DevX context learns the numbers of the firmware's objects inside a QP. */
static void
reply_with_object_numbers(struct call *call, const struct verbs_qp *qp)
{
	struct mlx5_ib_create_qp_resp response = {0};

	if (call->file->devx && qp->sq != NULL) {
		response.comp_mask |=
			MLX5_IB_CREATE_QP_RESP_MASK_SQN | MLX5_IB_CREATE_QP_RESP_MASK_TISN;
		response.sqn = qp->sq->object.number;
		response.tisn = qp->object.number;
	}
	if (call->file->devx && qp->rq != NULL) {
		response.comp_mask |= MLX5_IB_CREATE_QP_RESP_MASK_RQN;
		response.rqn = qp->rq->object.number;
	}
	if (call->file->devx && qp->tir != NULL) {
		response.comp_mask |= MLX5_IB_CREATE_QP_RESP_MASK_TIRN;
		response.tirn = qp->tir->object.number;
	}
	call_reply(call, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
}

int
mlx5_create_qp(struct call *call)
{
	struct object *pd = call_object(call, UVERBS_ATTR_CREATE_QP_PD_HANDLE, KIND_PD);
	uint64_t type = call_number(call, UVERBS_ATTR_CREATE_QP_TYPE);
	uint64_t flags = call_optional_number(call, UVERBS_ATTR_CREATE_QP_FLAGS);
	bool rss = call_find(call, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE) != NULL;
	uint64_t offered = 0;
	struct ib_uverbs_qp_cap cap;
	const struct queue *named;
	struct verbs_qp *qp;
	int error;

	call_struct(call, UVERBS_ATTR_CREATE_QP_CAP, &cap, sizeof(cap), sizeof(cap));
	if (call->error != 0)
		return call->error;
	if (type != IB_UVERBS_QPT_RAW_PACKET)
		return -EOPNOTSUPP;
	if (!card_has(call->card, SIM_FEATURE_NET_RAW))
		return -EPERM;
	flags &= ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
	if (rss && flags != 0)
		return -EINVAL;
	if (card_has(call->card, SIM_FEATURE_VLAN_STRIP))
		offered |= IB_UVERBS_QP_CREATE_CVLAN_STRIPPING;
	if (card_has(call->card, SIM_FEATURE_KEEP_FCS))
		offered |= IB_UVERBS_QP_CREATE_SCATTER_FCS;
	if (card_has(call->card, SIM_FEATURE_END_PADDING))
		offered |= IB_UVERBS_QP_CREATE_PCI_WRITE_END_PADDING;
	if (flags & ~offered)
		return -EOPNOTSUPP;
	qp = object_create(call->context, KIND_QP, sizeof(struct mlx5_qp), NULL);
	mlx5_qp_of(qp)->cap = cap;
	object_hold(&qp->object, pd);
	error = rss ? set_up_rss(call, qp) : set_up_queues(call, qp, pd, flags);
	if (error != 0)
		return object_abandon(&qp->object, error);
	named = qp->sq != NULL ? qp->sq : qp->rq;
	call_reply_u32(call, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM,
		       named != NULL ? named->object.number : 0);
	call_reply(call, UVERBS_ATTR_CREATE_QP_RESP_CAP, &cap, sizeof(cap));
	reply_with_object_numbers(call, qp);
	call_reply_object(call, UVERBS_ATTR_CREATE_QP_HANDLE, &qp->object);
	return 0;
}

static bool
modify_queue(struct queue *queue, enum queue_state state)
{
	if (queue == NULL)
		return true;
	if (!firmware_accepts(queue, queue->commanded_state))
		return false;
	queue_set_state(queue, state);
	return true;
}

int
mlx5_modify_qp(struct verbs_qp *qp, const struct qp_change *change)
{
	if (mlx5_qp_of(qp)->rss)
		return -ENOSYS;
	if (!qp_change_is_legal(qp->state, change->state, change->attributes) ||
	    ((change->attributes & IBV_QP_PORT) && change->port != 1))
		return -EINVAL;
	if (!modify_queue(qp->rq, qp_queue_state(change->state, IBV_QPS_INIT)) ||
	    !modify_queue(qp->sq, qp_queue_state(change->state, IBV_QPS_RTS)))
		return -EINVAL;
	return 0;
}

int
mlx5_query_qp(struct verbs_qp *qp, struct ib_uverbs_query_qp_resp *response)
{
	const struct ib_uverbs_qp_cap *cap = &mlx5_qp_of(qp)->cap;

	if (mlx5_qp_of(qp)->rss)
		return -ENOSYS;
	/* A query is how the kernel learns the true states of the SQ and the RQ. */
	if (qp->sq != NULL)
		qp->sq->commanded_state = qp->sq->state;
	if (qp->rq != NULL)
		qp->rq->commanded_state = qp->rq->state;
	response->port_num = 1;
	response->max_send_wr = cap->max_send_wr;
	response->max_recv_wr = cap->max_recv_wr;
	response->max_send_sge = cap->max_send_sge;
	response->max_recv_sge = cap->max_recv_sge;
	response->max_inline_data = cap->max_inline_data;
	return 0;
}
