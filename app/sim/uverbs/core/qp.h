/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for QPs and indirection tables, as far as both drivers serve them alike. */
#ifndef SIM_UVERBS_CORE_QP_H
#define SIM_UVERBS_CORE_QP_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#include "card/core/object.h"
#include "card/queue.h"
#include "card/rss.h"
#include "uverbs/core/call.h"

/* The first member of each driver's QP. */
struct verbs_qp {
	struct object object;
	struct queue *sq;
	struct queue *rq;
	struct tir *tir;
	enum ibv_qp_state state; /* the kernel's view: as last commanded or queried */
	unsigned int port;
};

/* What a MODIFY_QP asks for. The state and port are the present ones if it does not name them. */
struct qp_change {
	enum ibv_qp_state state;
	unsigned int port;
	uint32_t attributes; /* IBV_QP_*, without IBV_QP_STATE */
};

int create_indirection_table(struct call *call);
/* A raw QP takes no attribute but its port, and that only on leaving the reset state. */
bool qp_change_is_legal(enum ibv_qp_state from, enum ibv_qp_state to, uint32_t attributes);
/*
 * Returns the QP's true state, as its queues enter the error state without the kernel's
 * knowledge. A QP that only sends does not show its failure.
 */
enum ibv_qp_state qp_true_state(const struct verbs_qp *qp);
/* Returns the state of an SQ or RQ in a QP state, given the first QP state in which it runs. */
enum queue_state qp_queue_state(enum ibv_qp_state state, enum ibv_qp_state runs_from);
int modify_qp(struct call *call);
int query_qp(struct call *call);

#endif /* SIM_UVERBS_CORE_QP_H */
