/* SPDX-License-Identifier: BSD-3-Clause */

/* What Rx and Tx queues have in common: a state, counters, and a completion queue. */
#ifndef PINION_QUEUE_H
#define PINION_QUEUE_H

#include <infiniband/mlx5dv.h>

#include <rte_atomic.h>
#include <rte_byteorder.h>

#include "device/device.h"

#define PINION_MAX_QUEUES 512

enum pinion_direction {
	PINION_RX,
	PINION_TX,
	PINION_DIRECTIONS
};

/* Only a running queue's rings belong to its burst. */
enum pinion_queue_state {
	PINION_QUEUE_HALTED,
	PINION_QUEUE_RUNNING,
	PINION_QUEUE_FAILED, /* the control thread is to recover it */
};

enum pinion_counter {
	PINION_PACKETS,
	PINION_BYTES,
	PINION_BAD_PACKETS, /* Rx: ended in an error completion. Tx: no card can send them */
	PINION_NO_MBUF,
	PINION_KEY_MISSES,
	PINION_COPIED_PACKETS,
	PINION_NO_KEY_PACKETS,
	PINION_LOST_PACKETS, /* counted as sent, and then not completed */
	PINION_LOST_BYTES,
	PINION_RECOVERIES,
	PINION_COUNTERS,
};

/* Names a vector burst, or the scalar one where none is built. */
#ifdef RTE_ARCH_X86_64
#define PINION_VECTOR(burst, variant) burst##_avx2##variant
#else
#define PINION_VECTOR(burst, variant) burst##_scalar##variant
#endif

/* Datagram queues accept only what comes with this key. */
#define PINION_QKEY 0x70696e6fu

/* Each has one writer, so a reset moves the baseline instead. */
struct pinion_counters {
	uint64_t total[PINION_COUNTERS];
	uint64_t baseline[PINION_COUNTERS];
};

struct pinion_cq {
	volatile struct mlx5_cqe64 *cqes;
	volatile rte_be32_t *record;
	uint32_t index; /* of the next completion; never wraps with the ring */
	uint32_t size;
};

/* The last byte of a completion: opcode, format, solicited bit, and the parity of the lap. */
#define PINION_CQE_FORMAT 0x0c
#define PINION_CQE_COMPRESSED 0x0c
#define PINION_CQE_EMPTY (MLX5_CQE_INVALID << 4)
#define PINION_CQE_OPCODE(op_own) ((op_own) >> 4)

/* The size must be a power of two. Returns 0 or a negative errno, and logs nothing. */
int pinion_cq_create(struct pinion_device *device, uint32_t size, bool compressed,
		     struct ibv_comp_channel *channel, struct pinion_cq *cq,
		     struct ibv_cq **object);
/* Passes over the rest of a compressed block that is half read, and over all that follows. */
void pinion_cq_discard(struct pinion_cq *cq, uint32_t block_slots);
/* Words for an error completion's syndrome. */
const char *pinion_cqe_error_text(uint8_t syndrome);
/* Takes a queue pair from the reset state to where it receives, or also sends. */
int pinion_qp_activate(struct ibv_qp *qp, uint8_t verbs_port, enum ibv_qp_state goal);
int pinion_qp_reset(struct ibv_qp *qp);
/* Logs that the card refused part of a queue, with the remedy if there is one. Returns error. */
int pinion_queue_refused(const struct pinion_device *device, const char *what, int error);
void pinion_queue_restart_refused(const struct pinion_device *device, const char *direction,
				  uint16_t index, int error);
/* Zeroed memory for a queue, on the socket asked for. Logs a failure. */
void *pinion_queue_alloc(const struct pinion_device *device, size_t size, int socket);

static inline bool
pinion_queue_is(const uint32_t *state, enum pinion_queue_state expected)
{
	return __atomic_load_n(state, __ATOMIC_ACQUIRE) == expected;
}

/* Fails if the state has changed, as it does when the card is removed. */
static inline bool
pinion_queue_move(uint32_t *state, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(state, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_RELAXED);
}

static __rte_always_inline volatile struct mlx5_cqe64 *
pinion_cq_at(const struct pinion_cq *cq, uint32_t index)
{
	return &cq->cqes[index & (cq->size - 1)];
}

/* Whether the card has written the completion at this index, given its last byte. */
static __rte_always_inline bool
pinion_cq_has(const struct pinion_cq *cq, uint32_t index, uint8_t op_own)
{
	uint32_t lap = index >> rte_bsf32(cq->size);

	if (((op_own ^ lap) & MLX5_CQE_OWNER_MASK) != 0 || op_own >= PINION_CQE_EMPTY)
		return false;
	/* The rest of the completion, and the packet, must be read after its last byte. */
	rte_io_rmb();
	return true;
}

/* Lets the card write over the completions before the index. */
static __rte_always_inline void
pinion_cq_release(struct pinion_cq *cq)
{
	/* We must have read them, and have marked those that the card skipped as empty. */
	rte_io_rmb();
	rte_io_wmb();
	*cq->record = rte_cpu_to_be_32(cq->index & 0xffffff);
}

#endif /* PINION_QUEUE_H */
