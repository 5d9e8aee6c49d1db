/* SPDX-License-Identifier: BSD-3-Clause */

/* An mlx5 CQ whose CQEs the bursts read themselves. */
#ifndef PINION_MLX5_CQ_H
#define PINION_MLX5_CQ_H

#include <infiniband/mlx5dv.h>

#include <rte_atomic.h>
#include <rte_bitops.h>
#include <rte_branch_prediction.h>
#include <rte_byteorder.h>

#include "device/device.h"

struct pinion_cq {
	volatile struct mlx5_cqe64 *cqes;
	volatile rte_be32_t *db_record;
	uint32_t index; /* the consumer index; it does not wrap with the ring */
	uint32_t size;
};

/* A CQE's last byte, op_own, has its opcode, its format, the solicited bit and the owner bit. */
#define PINION_CQE_FORMAT 0x0c
#define PINION_CQE_COMPRESSED 0x0c
#define PINION_CQE_EMPTY (MLX5_CQE_INVALID << 4)
#define PINION_CQE_OPCODE(op_own) ((op_own) >> 4)

/* The size must be a power of two. Returns 0 or a negative errno, and logs nothing. */
int pinion_cq_create(struct pinion_device *device, uint32_t size, bool compressed,
		     struct ibv_comp_channel *channel, struct pinion_cq *cq,
		     struct ibv_cq **object);
/* Discards the slots that are left of a half-read compression session, and every later CQE. */
void pinion_cq_discard(struct pinion_cq *cq, uint32_t session_slots);

static __rte_always_inline volatile struct mlx5_cqe64 *
pinion_cq_at(const struct pinion_cq *cq, uint32_t index)
{
	return &cq->cqes[index & (cq->size - 1)];
}

/* Whether the card has written the CQE at this index: its owner bit flips with each lap. */
static __rte_always_inline bool
pinion_cq_has(const struct pinion_cq *cq, uint32_t index, uint8_t op_own)
{
	uint32_t lap = index >> rte_bsf32(cq->size);

	if ((op_own ^ lap) & MLX5_CQE_OWNER_MASK)
		return false;
	if (unlikely(op_own >= PINION_CQE_EMPTY))
		return false;
	/* The rest of the CQE, and the packet, must be read after op_own. */
	rte_io_rmb();
	return true;
}

/* Writes the consumer index to the CQ's doorbell record, so that the card may reuse those CQEs. */
static __rte_always_inline void
pinion_cq_release(struct pinion_cq *cq)
{
	/* We must have read the CQEs, and have invalidated the slots that a session skipped. */
	rte_io_rmb();
	rte_io_wmb();
	*cq->db_record = htobe32(cq->index & 0xffffff);
}

#endif /* PINION_MLX5_CQ_H */
