/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ConnectX-3 Pro, as mlx4_ib presents it. It has its own commands, send descriptors
 * and completions. Keys, steering and the way from the wire into a buffer are shared.
 */
#ifndef SIM_MLX4_H
#define SIM_MLX4_H

#include <infiniband/mlx4dv.h>
#include <rdma/mlx4-abi.h>

#include "uverbs/core/call.h"

enum {
	CX3_QP_NUMBERS = 1 << 17,
	CX3_MAX_WQES = 1 << 14,
	/* The card may fetch this far past the descriptor that it is executing. */
	CX3_PREFETCH_BYTES = 2048,
	CX3_BLOCK_BYTES = 64,
	CX3_MAX_WORK_REQUESTS = CX3_MAX_WQES - (CX3_PREFETCH_BYTES / CX3_BLOCK_BYTES + 1),
	CX3_MAX_SEGMENTS = 32,
	CX3_MAX_WQE_BYTES = 1024,
	CX3_MAX_CQES = (1 << 22) - 1,
	CX3_LOG_MAX_TABLE = 6,
	CX3_CQE_BYTES = 64,
	/* The register is two buffers, which the library uses in turn. */
	CX3_BLUEFLAME_BYTES = 512,
	CX3_BLUEFLAME_AT = PAGE_BYTES,
	CX3_HASH_IPV4 = MLX4_IB_RX_HASH_SRC_IPV4 | MLX4_IB_RX_HASH_DST_IPV4,
	CX3_HASH_IPV6 = MLX4_IB_RX_HASH_SRC_IPV6 | MLX4_IB_RX_HASH_DST_IPV6,
	CX3_HASH_TCP = MLX4_IB_RX_HASH_SRC_PORT_TCP | MLX4_IB_RX_HASH_DST_PORT_TCP,
	CX3_HASH_UDP = MLX4_IB_RX_HASH_SRC_PORT_UDP | MLX4_IB_RX_HASH_DST_PORT_UDP,
	CX3_HASH_FIELDS = CX3_HASH_IPV4 | CX3_HASH_IPV6 | CX3_HASH_TCP | CX3_HASH_UDP,
};

/*
 * The queue's user_index is the QP's number, as it is for a receive queue. Its size and
 * indexes count strides, and a descriptor takes as many of those as it needs.
 */
struct mlx4_send_queue {
	struct queue queue;
	struct mlx4_queue_pair *qp;
	unsigned int stride;
	bool *used; /* for each block: whether it has been part of a descriptor */
};

/* Consecutive QP numbers, reserved for the work queues of one context. */
struct number_range {
	LIST_ENTRY(number_range) link;
	const struct context *context;
	uint32_t first;
	uint32_t size;
	uint32_t users;
	bool closed;
};

/* To this card, a work queue and a hash QP are QPs too. */
struct mlx4_queue_pair {
	struct object object;
	uint32_t number;
	unsigned int port;
	enum ibv_qp_state state;	 /* the card's */
	enum ibv_qp_state kernel_state;	 /* as last commanded or queried */
	struct pin buffer;		 /* both rings */
	struct mlx4_send_queue *sq;	 /* NULL for a work queue or a hash QP */
	struct queue *rq;		 /* NULL for a hash QP */
	struct tir *tir;		 /* NULL for a work queue */
	struct indirection_table *table; /* for a hash QP */
	bool signals_all;
	struct {
		enum ibv_wq_state state;
		unsigned int hash_qps; /* that have left the reset state */
		struct number_range *range;
	} wq;
};

/* Ports are numbered from 1. NULL if there is no such port. */
static inline struct card *
mlx4_port(const struct card *card, uint64_t port)
{
	if (port < 1 || port > CX3_PORTS)
		return NULL;
	return &sim.cards[card->index + (port - 1) * (sim.card_count / CX3_PORTS)];
}

/* mlx4_device.c */
handler mlx4_get_context, mlx4_query_device, mlx4_query_device_ex, mlx4_query_port;

/* mlx4_queues.c */
handler mlx4_create_cq, mlx4_create_wq, mlx4_modify_wq, mlx4_create_table, mlx4_create_qp,
	mlx4_modify_qp, mlx4_query_qp;
/* Brings the QP's state up to date with the errors that its queues have met. */
void mlx4_notice_errors(struct mlx4_queue_pair *qp);

/* mlx4_flows.c */
handler mlx4_create_flow;

/* mlx4_transmit.c */
void mlx4_set_send_state(struct mlx4_send_queue *sq, enum queue_state state);

/* mlx4_completion.c */
void mlx4_complete_send(struct queue *sq, uint16_t index, uint8_t opcode);

#endif /* SIM_MLX4_H */
