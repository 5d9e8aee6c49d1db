/* SPDX-License-Identifier: BSD-3-Clause */

/* mlx4_ib's commands for completion queues, work queues, indirection tables and raw QPs. */

#include <stdlib.h>

#include "card/cx3/qp.h"
#include "uverbs/core/events.h"

enum {
	FIRST_QP_NUMBER = 0x200,
	/* A BlueFlame write puts the number where these bits would ask for a VLAN tag. */
	NOT_FOR_BLUEFLAME = 3 << 6,
	/* What the kernel fills a new CQ with. It has the owner bit set. */
	EMPTY_CQE_BYTE = 0xcc,
};

/* QPs and work queues draw their numbers from the same space. */
static struct qp_numbers {
	bool taken[CX3_QP_NUMBERS];
	uint32_t cursor;
	LIST_HEAD(, number_range) ranges; /* the newest first */
} * qp_numbers[MAX_CARDS];

static struct qp_numbers *
numbers_of(const struct context *context)
{
	struct qp_numbers **numbers = &qp_numbers[context->card->index];

	if (*numbers == NULL)
		*numbers = allocate(1, sizeof(**numbers));
	return *numbers;
}

/* Returns the first of a run that is aligned to its size, or 0. */
static uint32_t
reserve_numbers(const struct context *context, uint32_t size, uint32_t forbidden_bits)
{
	struct qp_numbers *numbers = numbers_of(context);

	for (uint32_t tried = 0; tried < CX3_QP_NUMBERS; tried += size) {
		uint32_t first = roundup(numbers->cursor, size) % CX3_QP_NUMBERS;

		numbers->cursor = first + size;
		if (first >= FIRST_QP_NUMBER && !(first & forbidden_bits) &&
		    all_zero(&numbers->taken[first], size)) {
			memset(&numbers->taken[first], true, size);
			return first;
		}
	}
	return 0;
}

static int
take_wq_number(struct mlx4_queue_pair *wq, uint32_t range_size)
{
	const struct context *context = wq->object.context;
	struct qp_numbers *numbers = numbers_of(context);
	struct number_range *range;

	LIST_FOREACH(range, &numbers->ranges, link) {
		if (range->context == context)
			break;
	}
	if (range == NULL || range->closed || range->users == range->size) {
		uint32_t first = reserve_numbers(context, range_size, 0);

		if (first == 0)
			return -ENOMEM;
		range = allocate(1, sizeof(*range));
		*range = (struct number_range){
			.context = context, .first = first, .size = range_size};
		LIST_INSERT_HEAD(&numbers->ranges, range, link);
	} else if (range_size != 1) {
		/* A context cannot start a range while it has one open. */
		return -EINVAL;
	}
	wq->wq.range = range;
	wq->number = range->first + range->users++;
	return 0;
}

static void
return_number(struct mlx4_queue_pair *qp)
{
	struct qp_numbers *numbers = numbers_of(qp->object.context);
	struct number_range *range = qp->wq.range;

	if (range == NULL) {
		numbers->taken[qp->number] = false;
		return;
	}
	range->closed = true;
	if (--range->users != 0)
		return;
	memset(&numbers->taken[range->first], false, range->size);
	LIST_REMOVE(range, link);
	free(range);
}

static uint32_t
next_power_of_two(uint32_t number)
{
	uint32_t power = 1;

	while (power < number)
		power *= 2;
	return power;
}

static int
abandon(struct object *object, int error)
{
	object_destroy(object);
	return error;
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
	struct completion_queue *cq;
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
	cq = cq_create(call->context, size);
	error = ring_pin(&cq->ring, call->context, request.buf_addr, size * stride,
			 request.db_addr);
	cq->uar_page = call->context->uar_pages;
	if (error == 0)
		error = events_bind(call, cq);
	if (error != 0)
		return abandon(&cq->object, error);
	memset((void *)cq->ring.entries.start, EMPTY_CQE_BYTE, size * stride);
	call_reply_u32(call, UVERBS_ATTR_CREATE_CQ_RESP_CQE, size - 1);
	call_reply_u32(call, UVERBS_ATTR_UHW_OUT, cq->object.number);
	call_reply_object(call, UVERBS_ATTR_CREATE_CQ_HANDLE, &cq->object);
	return 0;
}

/* A table holds its work queues, and lists their receive queues in the same order. */
static struct mlx4_queue_pair *
table_entry(const struct indirection_table *table, uint32_t index)
{
	return (struct mlx4_queue_pair *)table->object.held[index];
}

static void
release_qp(struct object *object)
{
	struct mlx4_queue_pair *qp = (struct mlx4_queue_pair *)object;

	/* A context may be closed under a thread that is between descriptor and doorbell. */
	if (qp->sq != NULL && qp->sq->queue.linked) {
		if (!object->context->closing)
			mlx4_set_send_state(qp->sq, QUEUE_RESET);
		LIST_REMOVE(&qp->sq->queue, link);
	}
	/* The work queues of a hash QP stay as they are, and keep their buffers. */
	if (qp->table != NULL && qp->state != IBV_QPS_RESET) {
		for (uint32_t i = 0; i < qp->table->size; i++)
			table_entry(qp->table, i)->wq.hash_qps--;
	}
	return_number(qp);
	unpin_pages(&qp->buffer);
}

static void
release_send_queue(struct object *object)
{
	free(((struct mlx4_send_queue *)object)->used);
}

/* Both rings lie in one buffer, and the one with the longer stride comes first. */
static int
make_rings(struct mlx4_queue_pair *qp, struct object *pd, struct completion_queue *cq,
	   struct ib_uverbs_qp_cap *cap, const struct mlx4_ib_create_qp *layout)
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
	qp->rq = queue_create(qp->object.context, KIND_RQ, pd, cq, cap->max_recv_wr);
	qp->rq->receive.segments = cap->max_recv_sge;
	object_hold(&qp->object, qp->rq);
	ring = &qp->rq->ring;
	error = ring_pin(ring, qp->object.context, layout->buf_addr, bytes + send_bytes,
			 layout->db_addr);
	if (error != 0)
		return error;
	qp->buffer = ring->entries;
	pin_view(&ring->entries, &qp->buffer, stride > send_stride ? 0 : send_bytes, bytes);
	queue_attach(qp->rq);
	if (qp->sq != NULL) {
		pin_view(&qp->sq->queue.ring.entries, &qp->buffer, stride > send_stride ? bytes : 0,
			 send_bytes);
		qp->sq->queue.ring.record = ring->record;
		qp->sq->queue.ring.size = 1U << layout->log_sq_bb_count;
		qp->sq->stride = send_stride;
		qp->sq->used = allocate(send_bytes / CX3_BLOCK_BYTES, sizeof(*qp->sq->used));
		queue_attach(&qp->sq->queue);
	}
	return 0;
}

int
mlx4_create_wq(struct call *call)
{
	struct object *pd = call_object(call, UVERBS_ATTR_CREATE_WQ_PD_HANDLE, KIND_PD);
	struct completion_queue *cq = call_object(call, UVERBS_ATTR_CREATE_WQ_CQ_HANDLE, KIND_CQ);
	uint64_t type = call_number(call, UVERBS_ATTR_CREATE_WQ_TYPE);
	uint64_t flags = call_optional_number(call, UVERBS_ATTR_CREATE_WQ_FLAGS);
	struct ib_uverbs_qp_cap cap = {
		.max_recv_wr = call_number(call, UVERBS_ATTR_CREATE_WQ_MAX_WR),
		.max_recv_sge = call_number(call, UVERBS_ATTR_CREATE_WQ_MAX_SGE),
	};
	const struct ib_uverbs_qp_cap asked = cap;
	/* Its buffer has a send queue of one block, which is never used. */
	struct mlx4_ib_create_qp layout = {.log_sq_stride = __builtin_ctz(CX3_BLOCK_BYTES)};
	struct mlx4_ib_create_wq request;
	struct mlx4_queue_pair *wq;
	int error;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request), sizeof(request));
	if (call->error != 0)
		return call->error;
	if (type != IB_UVERBS_WQT_RQ || (flags & ~IB_UVERBS_WQ_FLAGS_SCATTER_FCS) ||
	    request.comp_mask != 0 || request.log_range_size > CX3_LOG_MAX_TABLE)
		return -EOPNOTSUPP;
	layout.buf_addr = request.buf_addr;
	layout.db_addr = request.db_addr;
	wq = object_create(call->context, KIND_WQ, sizeof(*wq), release_qp);
	error = make_rings(wq, pd, cq, &cap, &layout);
	if (error == 0)
		error = take_wq_number(wq, 1U << request.log_range_size);
	if (error != 0)
		return abandon(&wq->object, error);
	wq->rq->user_index = wq->number;
	wq->rq->receive.keep_fcs = flags != 0;
	/* Unlike for a QP, the kernel does not say what it rounded these up to. */
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_MAX_WR, asked.max_recv_wr);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_MAX_SGE, asked.max_recv_sge);
	call_reply_u32(call, UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM, wq->number);
	call_reply_object(call, UVERBS_ATTR_CREATE_WQ_HANDLE, &wq->object);
	return 0;
}

static int
apply_wq_state(struct mlx4_queue_pair *wq, enum ibv_wq_state state)
{
	enum ibv_qp_state to = state == IBV_WQS_RESET ? IBV_QPS_RESET :
			       state == IBV_WQS_RDY   ? IBV_QPS_RTR :
							IBV_QPS_ERR;

	if (to == wq->kernel_state)
		return 0;
	/* The kernel takes the way to RTR from the reset state, wherever the card is. */
	if (to == IBV_QPS_RTR && wq->rq->state != QUEUE_RESET)
		return -EINVAL;
	wq->kernel_state = to;
	queue_set_state(wq->rq, to == IBV_QPS_RESET ? QUEUE_RESET :
				to == IBV_QPS_RTR   ? QUEUE_READY :
						      QUEUE_ERROR);
	return 0;
}

int
mlx4_modify_wq(struct call *call)
{
	struct ib_uverbs_ex_modify_wq request;
	struct mlx4_queue_pair *wq;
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
	/* It gets its port from a hash QP. While it has none, the card is not told. */
	error = wq->wq.hash_qps != 0 ? apply_wq_state(wq, to) : 0;
	if (error == 0)
		wq->wq.state = to;
	return error;
}

int
mlx4_create_table(struct call *call)
{
	struct ib_uverbs_ex_create_rwq_ind_table_resp response = {
		.response_length = sizeof(response),
	};
	struct mlx4_queue_pair *wqs[1 << CX3_LOG_MAX_TABLE];
	struct ib_uverbs_ex_create_rwq_ind_table request;
	struct indirection_table *table;
	size_t length;
	const uint8_t *bytes = call_bytes(call, UVERBS_ATTR_CORE_IN, sizeof(request), &length);
	uint32_t size, handle;

	if (bytes == NULL)
		return call->error;
	memcpy(&request, bytes, sizeof(request));
	if (request.comp_mask != 0)
		return -EOPNOTSUPP;
	if (request.log_ind_tbl_size > CX3_LOG_MAX_TABLE)
		return -EINVAL;
	size = 1U << request.log_ind_tbl_size;
	if (length < sizeof(request) + size * sizeof(handle))
		return -ENOSPC;
	/* The card has no table: it adds the hash's low bits to the first number. */
	for (uint32_t i = 0; i < size; i++) {
		memcpy(&handle, bytes + sizeof(request) + i * sizeof(handle), sizeof(handle));
		wqs[i] = call_handle(call, handle, KIND_WQ);
		if (wqs[i] == NULL || wqs[0]->number % size != 0 ||
		    wqs[i]->number != wqs[0]->number + i)
			return -EINVAL;
	}
	table = table_create(call->context, size);
	table->size = size;
	for (uint32_t i = 0; i < size; i++) {
		table->queues[i] = wqs[i]->rq;
		object_hold(&table->object, wqs[i]);
	}
	object_publish(&table->object);
	response.ind_tbl_handle = table->object.handle;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}

/* Source and destination go together, and ports need addresses. */
static bool
hash_fields_are_legal(uint64_t mask)
{
	static const uint64_t pairs[] = {CX3_HASH_IPV4, CX3_HASH_IPV6, CX3_HASH_TCP, CX3_HASH_UDP};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		if ((mask & pairs[i]) != 0 && (mask & pairs[i]) != pairs[i])
			return false;
	}
	return !(mask & ~(uint64_t)CX3_HASH_FIELDS) &&
	       (mask == 0 || (mask & (CX3_HASH_IPV4 | CX3_HASH_IPV6)));
}

static int
set_up_hash(struct call *call, struct mlx4_queue_pair *qp, const struct ib_uverbs_qp_cap *cap)
{
	/* Where the frames of a hash QP go until it is ready to receive. */
	static struct queue never_ready = {.state = QUEUE_RESET};
	struct indirection_table *table =
		call_object(call, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE, KIND_RQT);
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
	qp->table = table;
	object_hold(&qp->object, table);
	qp->tir->queue = &never_ready;
	qp->tir->fields = request.rx_hash_fields_mask;
	toeplitz_init(&qp->tir->toeplitz, request.rx_hash_key);
	return 0;
}

static int
set_up_queues(struct call *call, struct mlx4_queue_pair *qp, struct object *pd,
	      struct ib_uverbs_qp_cap *cap)
{
	struct completion_queue *send_cq =
		call_object(call, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, KIND_CQ);
	struct completion_queue *receive_cq =
		call_object(call, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, KIND_CQ);
	struct mlx4_ib_create_qp request;
	struct queue *sq;
	int error;

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request), sizeof(request));
	if (call->error != 0)
		return call->error;
	/* This card does not offer to put received bytes into a descriptor. */
	if (request.inl_recv_sz != 0 || request.log_sq_bb_count > __builtin_ctz(CX3_MAX_WQES) ||
	    request.log_sq_stride < __builtin_ctz(CX3_BLOCK_BYTES) ||
	    request.log_sq_stride > __builtin_ctz(CX3_MAX_WQE_BYTES))
		return -EINVAL;
	qp->sq = object_create(call->context, KIND_SQ, sizeof(*qp->sq), release_send_queue);
	qp->sq->qp = qp;
	object_hold(&qp->object, qp->sq);
	sq = &qp->sq->queue;
	sq->pd = pd;
	sq->cq = send_cq;
	sq->flush_in_error = true;
	sq->user_index = qp->number;
	object_hold(&sq->object, send_cq);
	error = make_rings(qp, pd, receive_cq, cap, &request);
	if (error != 0)
		return error;
	qp->rq->user_index = qp->number;
	qp->tir->queue = qp->rq;
	return 0;
}

int
mlx4_create_qp(struct call *call)
{
	struct object *pd = call_object(call, UVERBS_ATTR_CREATE_QP_PD_HANDLE, KIND_PD);
	uint64_t type = call_number(call, UVERBS_ATTR_CREATE_QP_TYPE);
	uint64_t flags = call_optional_number(call, UVERBS_ATTR_CREATE_QP_FLAGS);
	bool hashes = call_find(call, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE) != NULL;
	uint64_t allowed = IB_UVERBS_QP_CREATE_SQ_SIG_ALL |
			   (hashes ? 0 : IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK);
	struct ib_uverbs_qp_cap cap;
	struct mlx4_queue_pair *qp;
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
	qp->tir = object_create(call->context, KIND_TIR, sizeof(*qp->tir), NULL);
	object_hold(&qp->object, pd);
	object_hold(&qp->object, qp->tir);
	qp->signals_all = flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
	qp->number = reserve_numbers(call->context, 1, cap.max_send_wr ? NOT_FOR_BLUEFLAME : 0);
	if (qp->number != 0)
		error = hashes ? set_up_hash(call, qp, &cap) : set_up_queues(call, qp, pd, &cap);
	if (error != 0)
		return abandon(&qp->object, error);
	call_reply_u32(call, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, qp->number);
	call_reply(call, UVERBS_ATTR_CREATE_QP_RESP_CAP, &cap, sizeof(cap));
	call_reply_object(call, UVERBS_ATTR_CREATE_QP_HANDLE, &qp->object);
	return 0;
}

/* An error in sending stops only the send queue. One in receiving stops both. */
void
mlx4_notice_errors(struct mlx4_queue_pair *qp)
{
	if (qp->rq->state == QUEUE_ERROR) {
		qp->state = IBV_QPS_ERR;
		qp->sq->queue.state = QUEUE_ERROR;
	} else if (qp->sq->queue.state == QUEUE_ERROR) {
		qp->state = IBV_QPS_SQE;
	}
}

static int
modify_hash_qp(struct mlx4_queue_pair *qp, enum ibv_qp_state to, unsigned int port)
{
	if (qp->state == IBV_QPS_INIT && to == IBV_QPS_RTR) {
		qp->tir->table = qp->table;
		return 0;
	}
	if (qp->state != IBV_QPS_RESET || to != IBV_QPS_INIT)
		return -EOPNOTSUPP;
	for (uint32_t i = 0; i < qp->table->size; i++) {
		struct mlx4_queue_pair *wq = table_entry(qp->table, i);

		if (wq->wq.hash_qps != 0 && wq->port != port)
			return -EINVAL;
		wq->port = port;
		if (wq->wq.hash_qps == 0 && wq->wq.state == IBV_WQS_RDY &&
		    apply_wq_state(wq, IBV_WQS_RDY) != 0)
			return -EINVAL;
	}
	for (uint32_t i = 0; i < qp->table->size; i++)
		table_entry(qp->table, i)->wq.hash_qps++;
	return 0;
}

static int
modify_plain_qp(struct mlx4_queue_pair *qp, enum ibv_qp_state to)
{
	enum queue_state send = to == IBV_QPS_RTS ? QUEUE_READY : QUEUE_RESET;
	enum queue_state receive = to >= IBV_QPS_RTR ? QUEUE_READY : QUEUE_RESET;

	mlx4_notice_errors(qp);
	/* The firmware refuses a step that does not start where the card is. */
	if (qp->state != qp->kernel_state && to != IBV_QPS_RESET && to != IBV_QPS_ERR)
		return -EINVAL;
	if (to == IBV_QPS_ERR)
		send = receive = QUEUE_ERROR;
	mlx4_set_send_state(qp->sq, send);
	queue_set_state(qp->rq, receive);
	return 0;
}

int
mlx4_modify_qp(struct call *call)
{
	struct ib_uverbs_modify_qp request;
	struct mlx4_queue_pair *qp;
	enum ibv_qp_state from, to;
	unsigned int port;
	int error;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	qp = call_handle(call, request.qp_handle, KIND_QP);
	if (call->error != 0)
		return call->error;
	from = qp->kernel_state;
	to = request.attr_mask & IBV_QP_STATE ? request.qp_state : from;
	port = request.attr_mask & IBV_QP_PORT ? request.port_num : qp->port;
	/* From SQE, the same steps are open as from RTS. */
	if (!qp_change_is_legal(from == IBV_QPS_SQE ? IBV_QPS_RTS : from, to,
				request.attr_mask & ~IBV_QP_STATE) ||
	    (to != IBV_QPS_RESET && mlx4_port(call->card, port) == NULL))
		return -EINVAL;
	error = qp->table != NULL ? modify_hash_qp(qp, to, port) : modify_plain_qp(qp, to);
	if (error != 0)
		return error;
	qp->port = port;
	qp->state = qp->kernel_state = to;
	return 0;
}

int
mlx4_query_qp(struct call *call)
{
	struct ib_uverbs_query_qp_resp response = {0};
	struct ib_uverbs_query_qp request;
	struct mlx4_queue_pair *qp;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	qp = call_handle(call, request.qp_handle, KIND_QP);
	if (call->error != 0)
		return call->error;
	if (qp->table != NULL)
		return -EOPNOTSUPP;
	mlx4_notice_errors(qp);
	qp->kernel_state = qp->state;
	response.qp_state = response.cur_qp_state = qp->state;
	response.port_num = qp->state != IBV_QPS_RESET ? qp->port : 0;
	response.max_recv_wr = qp->rq->ring.size;
	response.max_recv_sge = qp->rq->receive.segments;
	response.sq_sig_all = qp->signals_all;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}
