/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/queue.h"
#include "uverbs/core/call.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/file.h"
#include "uverbs/core/qp.h"

enum {
	/* No driver's log_max_rqt may exceed this. */
	LOG_LARGEST_RQT = 11
};

int
create_indirection_table(struct call *call)
{
	struct ib_uverbs_ex_create_rwq_ind_table_resp response = {
		.response_length = sizeof(response),
	};
	struct ib_uverbs_ex_create_rwq_ind_table request;
	struct object *wqs[1 << LOG_LARGEST_RQT], *rqt;
	size_t length;
	const uint8_t *bytes = call_bytes(call, UVERBS_ATTR_CORE_IN, sizeof(request), &length);
	uint32_t size, handle;

	if (bytes == NULL)
		return call->error;
	memcpy(&request, bytes, sizeof(request));
	if (request.comp_mask != 0)
		return -EOPNOTSUPP;
	if (request.log_ind_tbl_size > call->driver->log_max_rqt)
		return -EINVAL;
	size = 1U << request.log_ind_tbl_size;
	if (length < sizeof(request) + size * sizeof(handle))
		return -ENOSPC;
	for (uint32_t i = 0; i < size; i++) {
		memcpy(&handle, bytes + sizeof(request) + i * sizeof(handle), sizeof(handle));
		wqs[i] = call_handle(call, handle, call->driver->wq_kind);
	}
	if (call->error != 0)
		return call->error;
	rqt = call->driver->create_rqt(call->context, wqs, size, &response.ind_tbl_num);
	if (rqt == NULL)
		return -EINVAL;
	handle_assign(rqt);
	response.ind_tbl_handle = rqt->handle;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}

bool
qp_change_is_legal(enum ibv_qp_state from, enum ibv_qp_state to, uint32_t attributes)
{
	if (from == IBV_QPS_RESET && to == IBV_QPS_INIT)
		return attributes == IBV_QP_PORT;
	if (attributes != 0)
		return false;
	switch (to) {
	case IBV_QPS_RESET:
		return true;
	case IBV_QPS_INIT:
	case IBV_QPS_RTR:
		return from == IBV_QPS_INIT;
	case IBV_QPS_RTS:
		return from == IBV_QPS_RTR || from == IBV_QPS_RTS;
	case IBV_QPS_ERR:
		return from != IBV_QPS_RESET;
	default:
		return false;
	}
}

enum ibv_qp_state
qp_true_state(const struct verbs_qp *qp)
{
	if (qp->rq == NULL)
		return qp->state;
	if (qp->rq->state == QUEUE_ERROR)
		return IBV_QPS_ERR;
	return qp->sq != NULL && qp->sq->state == QUEUE_ERROR ? IBV_QPS_SQE : qp->state;
}

enum queue_state
qp_queue_state(enum ibv_qp_state state, enum ibv_qp_state runs_from)
{
	if (state == IBV_QPS_ERR)
		return QUEUE_ERROR;
	return state >= runs_from ? QUEUE_READY : QUEUE_RESET;
}

int
modify_qp(struct call *call)
{
	struct ib_uverbs_modify_qp request;
	struct qp_change change;
	struct verbs_qp *qp;
	int error;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	qp = call_handle(call, request.qp_handle, KIND_QP);
	if (call->error != 0)
		return call->error;
	change.state = request.attr_mask & IBV_QP_STATE ? request.qp_state : qp->state;
	change.port = request.attr_mask & IBV_QP_PORT ? request.port_num : qp->port;
	change.attributes = request.attr_mask & ~IBV_QP_STATE;
	error = call->driver->modify_qp(qp, &change);
	if (error != 0)
		return error;
	qp->state = change.state;
	qp->port = change.port;
	return 0;
}

int
query_qp(struct call *call)
{
	struct ib_uverbs_query_qp_resp response = {0};
	struct ib_uverbs_query_qp request;
	struct verbs_qp *qp;
	int error;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	qp = call_handle(call, request.qp_handle, KIND_QP);
	error = call->error != 0 ? call->error : call->driver->query_qp(qp, &response);
	if (error != 0)
		return error;
	qp->state = qp_true_state(qp);
	response.qp_state = response.cur_qp_state = qp->state;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}
