/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the Rx and Tx queues of every data path have in common: a state, counters, and a QP's life.
 */
#ifndef PINION_QUEUE_QUEUE_H
#define PINION_QUEUE_QUEUE_H

#include <rte_atomic.h>
#include <rte_byteorder.h>

#include "base/config.h"

/* A UD QP accepts only the datagrams that come with this Q_Key. */
#define PINION_QKEY 0x70696e6fu

/* What a burst or the card is writing may come out torn, which a dump or an estimate can bear. */
#define PINION_BESIDE_BURSTS __attribute__((no_sanitize("thread")))

/* Only a running queue's rings belong to its burst. */
enum pinion_queue_state {
	PINION_QUEUE_HALTED,
	PINION_QUEUE_RUNNING,
	PINION_QUEUE_FAILED,  /* the control thread is to recover it */
	PINION_QUEUE_FAILING, /* Rx: a burst may still be inside, and the next one makes it FAILED
			       */
};

enum pinion_counter {
	PINION_PACKETS,
	PINION_BYTES,
	PINION_BAD_PACKETS, /* Rx: ended in an error CQE. Tx: no card can send them */
	PINION_NO_MBUF,
	PINION_LKEY_MISSES,
	PINION_COPIED_PACKETS,
	PINION_NO_LKEY_PACKETS,
	PINION_UNREADABLE_PACKETS, /* would have to be inlined or copied from a dma-buf */
	PINION_LOST_PACKETS,	   /* counted as sent, and then not completed */
	PINION_LOST_BYTES,
	PINION_RECOVERIES,
	PINION_JOINED_FRAMES, /* that LRO has added to another */
	/* Rx: the causes of error CQEs, and the good frames that a stop or a restart has discarded.
	 */
	PINION_LONG_FRAMES,
	PINION_FAILED_FRAMES,
	PINION_UNREAD_FRAMES,
	PINION_COUNTERS,
};

/* Only the queue's owner writes a total, so a reset of the statistics leaves it alone. */
struct pinion_counters {
	uint64_t total[PINION_COUNTERS];
};

/* Returns the extended statistic for a counter of lost packets, and NULL for any other. */
const char *pinion_loss_name(enum pinion_direction direction, enum pinion_counter counter);
/* Counts and traces packets that a queue has lost. Only its owner may call it. */
void pinion_count_loss(struct pinion_counters *counters, const struct pinion_config *config,
		       enum pinion_direction direction, uint16_t index, enum pinion_counter cause,
		       uint32_t packets);
/* Takes a QP from RESET to the goal, which is RTR or RTS. */
int pinion_qp_activate(struct ibv_qp *qp, uint8_t verbs_port, enum ibv_qp_state goal);
int pinion_qp_reset(struct ibv_qp *qp);
/* Logs that the card refused an object, with the remedy if there is one. Returns error. */
int pinion_log_create_failure(const struct pinion_device *device, const char *what, int error);
void pinion_log_restart_failure(const struct pinion_device *device, const char *direction,
				uint16_t index, int error);
/* Returns words for the syndrome of an error CQE, which mlx4 and mlx5 number alike. */
const char *pinion_cqe_error_text(unsigned int syndrome);
/* Allocates zeroed memory in DPDK's heap, on the socket asked for. Logs a failure. */
void *pinion_queue_alloc(const struct pinion_device *device, size_t size, int socket);

static inline bool
pinion_queue_is(const uint32_t *state, enum pinion_queue_state expected)
{
	return __atomic_load_n(state, __ATOMIC_ACQUIRE) == expected;
}

/* Fails if the state has changed, as it does when the card is removed. */
static inline bool
pinion_queue_change_state(uint32_t *state, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(state, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_RELAXED);
}

/* Hands a running queue to the control thread, for a restart. Returns false if it was not running.
 */
static inline bool
pinion_queue_fail(uint32_t *state)
{
	return pinion_queue_change_state(state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILED);
}

#endif /* PINION_QUEUE_QUEUE_H */
