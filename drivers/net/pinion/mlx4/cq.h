/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-3's CQ, whose CQEs the bursts read themselves. */
#ifndef PINION_MLX4_CQ_H
#define PINION_MLX4_CQ_H

#include <infiniband/mlx4dv.h>

#include <rte_atomic.h>
#include <rte_byteorder.h>

#include "device/device.h"

struct pinion_mlx4_cq {
	volatile struct mlx4_cqe *first; /* where entries have 64 bytes, a CQE is the second half */
	volatile rte_be32_t *db_record;
	uint32_t index; /* the consumer index; it does not wrap with the ring */
	uint32_t size;
	uint32_t stride; /* in bytes */
};

/* Makes a CQ that holds at least so many CQEs. Returns 0 or a negative errno, and logs nothing. */
int pinion_mlx4_cq_create(struct pinion_device *device, uint32_t capacity,
			  struct ibv_comp_channel *channel, struct pinion_mlx4_cq *cq,
			  struct ibv_cq **object);
/* Discards the CQEs that have come. */
void pinion_mlx4_cq_discard(struct pinion_mlx4_cq *cq);

static __rte_always_inline volatile struct mlx4_cqe *
cq_at(const struct pinion_mlx4_cq *cq, uint32_t index)
{
	return RTE_PTR_ADD(cq->first, (size_t)(index & (cq->size - 1)) * cq->stride);
}

/* Returns the CQE at this index if the card has written it: its owner bit flips with each lap. */
static __rte_always_inline const volatile struct mlx4_cqe *
cq_peek(const struct pinion_mlx4_cq *cq, uint32_t index)
{
	const volatile struct mlx4_cqe *cqe = cq_at(cq, index);

	if (!(cqe->owner_sr_opcode & MLX4_CQE_OWNER_MASK) != !(index & cq->size))
		return NULL;
	/* The rest of the CQE, and the packet, must be read after the owner bit. */
	rte_io_rmb();
	return cqe;
}

static __rte_always_inline bool
cqe_is_error(const volatile struct mlx4_cqe *cqe)
{
	return (cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK) == MLX4_CQE_OPCODE_ERROR;
}

/* Writes the consumer index to the CQ's doorbell record, so that the card may reuse those CQEs. */
static __rte_always_inline void
cq_release(struct pinion_mlx4_cq *cq)
{
	/* We must have read them. */
	rte_io_rmb();
	*cq->db_record = rte_cpu_to_be_32(cq->index & 0xffffff);
}

#endif /* PINION_MLX4_CQ_H */
