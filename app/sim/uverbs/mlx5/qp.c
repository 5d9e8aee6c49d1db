/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stddef.h>
#include <string.h>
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
#include "card/cx5/layouts.h"
#include "card/cx5/limits.h"
#include "card/cx5/receive.h"
#include "card/queue.h"
#include "card/ring.h"
#include "card/rss.h"
#include "card/steering/icm.h"
#include "net/frame.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/device.h"
#include "uverbs/core/events.h"
#include "uverbs/core/qp.h"
#include "uverbs/mlx5/commands.h"
#include "uverbs/mlx5/qp.h"

enum {
	MAX_USER_INDEX = (1 << 24) - 1,
	SELF_LOOPBACK_FLAGS = MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC,
	TIR_FLAGS = SELF_LOOPBACK_FLAGS | MLX5_QP_FLAG_TUNNEL_OFFLOADS,
	RAW_QP_FLAGS = TIR_FLAGS | MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE |
		       MLX5_QP_FLAG_UAR_PAGE_INDEX,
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
	__be32 in[DEVX_ST_SZ_DW(create_cq_in)] = {0};
	void *cqc = DEVX_ADDR_OF(create_cq_in, in, cqc);
	const struct uar *uar;
	struct object *cq;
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
	    (request.cqe_comp_en && mini_format_of(request.cqe_comp_res_format) < 0) ||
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
	DEVX_SET(cqc, cqc, log_cq_size, __builtin_ctz(size));
	DEVX_SET(cqc, cqc, cqe_sz, wide);
	DEVX_SET(cqc, cqc, oi, !!(flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN));
	DEVX_SET(cqc, cqc, uar_page, uar->object.number);
	DEVX_SET(cqc, cqc, cqe_comp_en, request.cqe_comp_en);
	if (request.cqe_comp_en)
		DEVX_SET(cqc, cqc, mini_cqe_res_format,
			 mini_format_of(request.cqe_comp_res_format));
	error = mlx5_create_with_ring(call->context, OP_CREATE_CQ, in, sizeof(in),
				      (struct user_ring){request.buf_addr,
							 (size_t)size * request.cqe_size,
							 request.db_addr},
				      &cq);
	if (error != 0)
		return error;
	error = events_bind(call, (struct cq *)cq);
	if (error != 0)
		return object_abandon(cq, error);
	call_reply_u32(call, UVERBS_ATTR_CREATE_CQ_RESP_CQE, size - 1);
	call_reply_u32(call, UVERBS_ATTR_UHW_OUT, cq->number);
	call_reply_object(call, UVERBS_ATTR_CREATE_CQ_HANDLE, cq);
	return 0;
}

/* A CREATE_SQ or CREATE_RQ, and what is still to go into it. */
struct queue_request {
	__be32 in[DEVX_ST_SZ_DW(queue_in)];
	const struct cq *cq;
	uint64_t entries;
	uint64_t dbrec;
	uint32_t size;
	uint32_t log_stride;
	uint32_t user_index;
};

static int
create_queue(struct queue_request *request, unsigned int opcode, const struct object *pd,
	     struct queue **queue)
{
	void *ctx = DEVX_ADDR_OF(queue_in, request->in, ctx);
	struct object *object;
	int error;

	if (request->size == 0 || !powerof2(request->size) || request->size > 1 << LOG_MAX_QUEUE ||
	    request->log_stride > __builtin_ctz(MAX_RECEIVE_WQE_BYTES) ||
	    request->user_index > MAX_USER_INDEX)
		return -EINVAL;
	DEVX_SET(queue_context, ctx, user_index, request->user_index);
	DEVX_SET(queue_context, ctx, cqn, request->cq->object.number);
	DEVX_SET(queue_context, ctx, wq.pd, pd->number);
	DEVX_SET(queue_context, ctx, wq.log_wq_sz, __builtin_ctz(request->size));
	DEVX_SET(queue_context, ctx, wq.log_wq_stride, request->log_stride);
	if (DEVX_GET(queue_context, ctx, wq.wq_type) == 0)
		DEVX_SET(queue_context, ctx, wq.wq_type, WQ_CYCLIC);
	error = mlx5_create_with_ring(
		pd->context, opcode, request->in, sizeof(request->in),
		(struct user_ring){request->entries, (size_t)request->size << request->log_stride,
				   request->dbrec},
		&object);
	*queue = (struct queue *)object;
	return error;
}

static int
create_rq(struct queue_request *request, const struct object *pd, bool strip_vlan, bool keep_fcs,
	  bool pad_end, struct queue **rq)
{
	void *ctx = DEVX_ADDR_OF(queue_in, request->in, ctx);

	DEVX_SET(rqc, ctx, flush_in_error_en, 1);
	DEVX_SET(rqc, ctx, counter_set_id, PORT_COUNTER);
	DEVX_SET(rqc, ctx, vsd, !strip_vlan);
	DEVX_SET(rqc, ctx, scatter_fcs, keep_fcs);
	DEVX_SET(queue_context, ctx, wq.end_padding_mode, pad_end);
	return create_queue(request, OP_CREATE_RQ, pd, rq);
}

static int
create_sq(struct queue_request *request, const struct object *pd, const struct uar *uar,
	  struct queue **sq)
{
	void *ctx = DEVX_ADDR_OF(queue_in, request->in, ctx);

	DEVX_SET(sqc, ctx, flush_in_error_en, 1);
	DEVX_SET(sqc, ctx, allow_multi_pkt_send_wqe, 1);
	DEVX_SET(sqc, ctx, allow_swp, card_has(pd->context->card, SIM_FEATURE_SOFTWARE_PARSER));
	DEVX_SET(queue_context, ctx, wq.uar_page, uar->object.number);
	return create_queue(request, OP_CREATE_SQ, pd, sq);
}

/* Returns false if the firmware's fields cannot hold the strides. It checks the rest itself. */
static bool
ask_for_strides(struct queue_request *request, uint32_t log_count, uint32_t log_bytes)
{
	void *wq = DEVX_ADDR_OF(queue_in, request->in, ctx.wq);

	DEVX_SET(wq, wq, wq_type, WQ_CYCLIC_STRIDING);
	DEVX_SET(wq, wq, log_wqe_num_of_strides, log_count - LOG_MIN_STRIDES_IF_OLD);
	DEVX_SET(wq, wq, log_wqe_stride_size, log_bytes - LOG_MIN_STRIDE_BYTES);
	return log_count - 1 < 16 && log_bytes - LOG_MIN_STRIDE_BYTES < 8;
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
	struct queue_request ring;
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
	ring = (struct queue_request){{0},
				      cq,
				      request.buf_addr,
				      request.db_addr,
				      request.rq_wqe_count,
				      request.rq_wqe_shift,
				      request.user_index};
	if (request.comp_mask != 0 && !ask_for_strides(&ring, request.single_wqe_log_num_of_strides,
						       request.single_stride_log_num_of_bytes))
		return -EINVAL;
	error = create_rq(&ring, pd, flags & IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING,
			  flags & IB_UVERBS_WQ_FLAGS_SCATTER_FCS,
			  flags & IB_UVERBS_WQ_FLAGS_PCI_WRITE_END_PADDING, &rq);
	if (error != 0)
		return error;
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_MAX_WR, max_wr);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_MAX_SGE, max_sge);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM, rq->object.number);
	call_reply_object(call, UVERBS_ATTR_CREATE_WQ_HANDLE, &rq->object);
	return 0;
}

/* `from` may be out of date, as a queue enters the error state by itself. */
static int
change_queue(struct queue *queue, enum queue_state from, enum queue_state to, uint64_t changes,
	     bool strip_vlan)
{
	__be32 in[DEVX_ST_SZ_DW(queue_in)] = {0};
	struct object *object = &queue->object;

	DEVX_SET(queue_in, in, current_state, from);
	DEVX_SET(queue_in, in, ctx.state, to);
	DEVX_SET64(queue_in, in, modify_bitmask, changes);
	if (changes & RQ_CHANGE_VLAN)
		DEVX_SET(rqc, DEVX_ADDR_OF(queue_in, in, ctx), vsd, !strip_vlan);
	return mlx5_command(object->context, object->kind == KIND_SQ ? OP_MODIFY_SQ : OP_MODIFY_RQ,
			    in, sizeof(in), &object);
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
	return change_queue(rq, from, to, changes != 0 ? RQ_CHANGE_VLAN : 0,
			    request.flags & IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING);
}

struct object *
mlx5_create_rqt(struct context *context, struct object *const *wqs, uint32_t size, uint32_t *rqtn)
{
	__be32 in[DEVX_ST_SZ_DW(rqt_in) + (1 << LOG_MAX_RQT)] = {0};
	struct object *rqt = NULL;

	DEVX_SET(rqt_in, in, rqtc.rqt_max_size, size);
	DEVX_SET(rqt_in, in, rqtc.rqt_actual_size, size);
	for (uint32_t i = 0; i < size; i++)
		DEVX_SET(rqt_entry, &in[DEVX_ST_SZ_DW(rqt_in) + i], rq_num, wqs[i]->number);
	if (mlx5_command(context, OP_CREATE_RQT, in, sizeof(in), &rqt) == 0)
		*rqtn = rqt->number;
	return rqt;
}

static void
release_tir(struct object *object)
{
	object->context->card->loopback_qps -= ((struct tir *)object)->self_loopback != 0;
}

/* Completes a CREATE_TIR with the QP's flags, and runs it. */
static int
add_tir(struct verbs_qp *qp, void *in, uint32_t flags)
{
	unsigned int loopback =
		(flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC ? LOOPBACK_UNICAST : 0) |
		(flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC ? LOOPBACK_MULTICAST : 0);
	struct object *tir = NULL;
	int error;

	DEVX_SET(create_tir_in, in, tirc.self_lb_en, loopback);
	DEVX_SET(create_tir_in, in, tirc.tunneled_offload_en,
		 !!(flags & MLX5_QP_FLAG_TUNNEL_OFFLOADS));
	error = mlx5_command(qp->object.context, OP_CREATE_TIR, in, DEVX_ST_SZ_BYTES(create_tir_in),
			     &tir);
	if (error != 0)
		return error;
	tir->release = release_tir;
	tir->context->card->loopback_qps += loopback != 0;
	qp->tir = (struct tir *)tir;
	object_hold(&qp->object, tir);
	return 0;
}

static int
set_up_rss(struct call *call, struct verbs_qp *qp)
{
	struct rqt *rqt = call_object(call, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE, KIND_RQT);
	__be32 in[DEVX_ST_SZ_DW(create_tir_in)] = {0};
	void *tirc = DEVX_ADDR_OF(create_tir_in, in, tirc);
	struct mlx5_ib_create_qp_rss request;
	unsigned int fields = 0;
	void *selector;
	uint64_t mask;
	bool inner;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request), sizeof(request));
	if (call->error != 0)
		return call->error;
	mask = request.rx_hash_fields_mask;
	inner = mask & MLX5_RX_HASH_INNER;
	/* The kernel ignores fields that it does not know. */
	if (request.comp_mask != 0 || (request.flags & ~TIR_FLAGS) ||
	    request.rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ ||
	    (inner && !(request.flags & MLX5_QP_FLAG_TUNNEL_OFFLOADS)))
		return -EOPNOTSUPP;
	if (mlx5_qp_of(qp)->cap.max_send_wr != 0 || request.rx_key_len != RSS_KEY_BYTES ||
	    (mask == 0 && rqt->size != 1) || ((mask & RSS_IPV4) && (mask & RSS_IPV6)) ||
	    !!(mask & RSS_TCP) + !!(mask & RSS_UDP) + !!(mask & MLX5_RX_HASH_IPSEC_SPI) > 1)
		return -EINVAL;
	if (mask & (MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_SRC_IPV6))
		fields |= HASH_SOURCE_IP;
	if (mask & (MLX5_RX_HASH_DST_IPV4 | MLX5_RX_HASH_DST_IPV6))
		fields |= HASH_DESTINATION_IP;
	if (mask & (MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_SRC_PORT_UDP))
		fields |= HASH_SOURCE_PORT;
	if (mask & (MLX5_RX_HASH_DST_PORT_TCP | MLX5_RX_HASH_DST_PORT_UDP))
		fields |= HASH_DESTINATION_PORT;
	if (mask & MLX5_RX_HASH_IPSEC_SPI)
		fields |= HASH_SPI;
	selector = inner ? DEVX_ADDR_OF(tirc, tirc, inner_selector) :
			   DEVX_ADDR_OF(tirc, tirc, outer_selector);
	DEVX_SET(tirc, tirc, disp_type, 1);
	DEVX_SET(tirc, tirc, indirect_table, rqt->object.number);
	DEVX_SET(tirc, tirc, rx_hash_fn, HASH_TOEPLITZ);
	DEVX_SET(hash_selector, selector, l3_prot_type, !!(mask & RSS_IPV6));
	DEVX_SET(hash_selector, selector, l4_prot_type, !!(mask & RSS_UDP));
	DEVX_SET(hash_selector, selector, selected_fields, fields);
	memcpy(DEVX_ADDR_OF(tirc, tirc, rx_hash_toeplitz_key), request.rx_hash_key, RSS_KEY_BYTES);
	mlx5_qp_of(qp)->rss = true;
	return add_tir(qp, in, request.flags);
}

static int
set_up_queues(struct call *call, struct verbs_qp *qp, struct object *pd, uint32_t flags)
{
	struct cq *send_cq = call_object(call, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, KIND_CQ);
	struct cq *receive_cq = call_object(call, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, KIND_CQ);
	struct mlx5_ib_create_qp request;
	__be32 tir_in[DEVX_ST_SZ_DW(create_tir_in)] = {0};
	struct queue_request ring;
	const struct uar *uar;
	int error;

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
		ring = (struct queue_request){{0},
					      send_cq,
					      request.sq_buf_addr,
					      request.db_addr,
					      request.sq_wqe_count,
					      MLX5_SEND_WQE_SHIFT,
					      request.uidx};
		error = create_sq(&ring, pd, uar, &qp->sq);
		if (error != 0)
			return error;
		object_hold(&qp->object, qp->sq);
	}
	if (request.rq_wqe_count == 0)
		return 0;
	ring = (struct queue_request){{0},
				      receive_cq,
				      request.buf_addr,
				      request.db_addr,
				      request.rq_wqe_count,
				      request.rq_wqe_shift,
				      request.uidx};
	error = create_rq(&ring, pd, flags & IB_UVERBS_QP_CREATE_CVLAN_STRIPPING,
			  flags & IB_UVERBS_QP_CREATE_SCATTER_FCS,
			  flags & IB_UVERBS_QP_CREATE_PCI_WRITE_END_PADDING, &qp->rq);
	if (error != 0)
		return error;
	object_hold(&qp->object, qp->rq);
	DEVX_SET(create_tir_in, tir_in, tirc.inline_rqn, qp->rq->object.number);
	return add_tir(qp, tir_in, request.flags);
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
		if (card_has(call->card, SIM_FEATURE_SOFTWARE_STEERING)) {
			response.comp_mask |= MLX5_IB_CREATE_QP_RESP_MASK_TIR_ICM_ADDR;
			response.tir_icm_addr = ICM_ADDRESS(ICM_TIRS, response.tirn);
		}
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
	if (queue == NULL || (state == queue->commanded_state && state == QUEUE_READY))
		return true;
	return change_queue(queue, queue->commanded_state, state, 0, false) == 0;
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
