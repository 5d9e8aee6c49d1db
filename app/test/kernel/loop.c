/* SPDX-License-Identifier: BSD-3-Clause */

#include "loop.h"

#define QKEY 1

static struct ibv_qp *qp;
static struct ibv_ah *self;
static struct ibv_mr *inbox;

static struct ibv_context *
open_by_name(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);

	CHECK(device != NULL);
	while (*device != NULL && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	CHECK(*device != NULL);
	return ibv_open_device(*device);
}

static void
move_qp(enum ibv_qp_state state, int raw_mask, int datagram_mask)
{
	struct ibv_qp_attr attr = {.qp_state = state, .port_num = 1, .qkey = QKEY};

	CHECK_OK(ibv_modify_qp(qp, &attr,
			       IBV_QP_STATE | raw_mask |
				       (qp->qp_type == IBV_QPT_UD ? datagram_mask : 0)));
}

struct ibv_pd *
loop_open(const char *device_name)
{
	static char buffer[PAGE];
	struct ibv_context *context = open_by_name(device_name);
	struct ibv_qp_init_attr attr = {.cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RAW_PACKET};
	struct ibv_ah_attr route = {.is_global = 1, .port_num = 1, .grh.hop_limit = 1};
	struct ibv_pd *pd;

	CHECK(context != NULL);
	pd = ibv_alloc_pd(context);
	attr.send_cq = ibv_create_cq(context, 2, NULL, NULL, 0);
	attr.recv_cq = ibv_create_cq(context, 2, NULL, NULL, 0);
	CHECK(pd != NULL && attr.send_cq != NULL && attr.recv_cq != NULL);
	qp = ibv_create_qp(pd, &attr);
	if (qp == NULL && errno == EOPNOTSUPP) {
		attr.qp_type = IBV_QPT_UD;
		qp = ibv_create_qp(pd, &attr);
	}
	inbox = ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE);
	CHECK(qp != NULL && inbox != NULL);
	move_qp(IBV_QPS_INIT, IBV_QP_PORT, IBV_QP_PKEY_INDEX | IBV_QP_QKEY);
	move_qp(IBV_QPS_RTR, 0, 0);
	move_qp(IBV_QPS_RTS, 0, IBV_QP_SQ_PSN);
	if (qp->qp_type == IBV_QPT_UD) {
		CHECK_OK(ibv_query_gid(context, 1, 0, &route.grh.dgid));
		self = ibv_create_ah(pd, &route);
		CHECK(self != NULL);
	} else {
		CHECK(ibv_create_flow(qp, &(struct ibv_flow_attr){.port = 1}) != NULL);
	}
	return pd;
}

void
loop_receive_into(struct ibv_mr *mr)
{
	inbox = mr;
}

static struct ibv_wc
completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	for (int waited = 0; ibv_poll_cq(cq, 1, &wc) != 1; waited++) {
		CHECK(waited < 20000);
		usleep(1000);
	}
	return wc;
}

static bool
consists_of(const char *frame, char byte)
{
	return frame[0] == byte && memcmp(frame, frame + 1, LOOP_FRAME - 1) == 0;
}

const char *
loop_send(const void *frame, uint32_t key)
{
	struct ibv_sge from = {(uintptr_t)frame, LOOP_FRAME, key};
	struct ibv_sge to = {(uintptr_t)inbox->addr, inbox->length, inbox->lkey};
	struct ibv_recv_wr receive = {.sg_list = &to, .num_sge = 1}, *bad_receive;
	struct ibv_send_wr *bad_send, request = {.sg_list = &from,
						 .num_sge = 1,
						 .opcode = IBV_WR_SEND,
						 .send_flags = IBV_SEND_SIGNALED,
						 .wr.ud = {self, qp->qp_num, QKEY}};
	const char *arrived;
	struct ibv_wc wc;

	CHECK_OK(ibv_post_recv(qp, &receive, &bad_receive));
	CHECK_OK(ibv_post_send(qp, &request, &bad_send));
	wc = completion(qp->send_cq);
	/* A failed receive can flush the send that caused it. */
	if (wc.status != IBV_WC_SUCCESS && wc.status != IBV_WC_WR_FLUSH_ERR)
		return "send error";
	wc = completion(qp->recv_cq);
	if (wc.status != IBV_WC_SUCCESS)
		return wc.status == IBV_WC_WR_FLUSH_ERR ? "send error" : "receive error";
	/* A datagram comes behind a header. */
	arrived = (char *)inbox->addr + wc.byte_len - LOOP_FRAME;
	if (consists_of(arrived, OLD_BYTE))
		return "old bytes";
	return consists_of(arrived, NEW_BYTE) ? "new bytes" : "other bytes";
}
