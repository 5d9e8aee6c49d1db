/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-5's send doorbells and doorbell records. */
#ifndef SIM_CARD_CX5_DOORBELL_H
#define SIM_CARD_CX5_DOORBELL_H

#include <stdint.h>

#include <linux/types.h>

#include "card/queue.h"

enum {
	FIRST_BLUEFLAME_REGISTER = 0x800,
	BLUEFLAME_STRIDE = 0x100,
	BLUEFLAME_REGISTERS = 8,
};

static inline __be64 *
blueflame_register(const uint8_t *uar_page, unsigned int nth)
{
	return (__be64 *)((uintptr_t)uar_page + FIRST_BLUEFLAME_REGISTER + nth * BLUEFLAME_STRIDE);
}

/* Consumes the doorbells on the SQ's UAR page, for every SQ that shares the page. */
void cx5_poll_doorbells(struct queue *sq);
/*
 * Reports WQEs that were posted without a doorbell. This waits until the SQ stops, because no
 * timer could tell a missing doorbell from a thread that was preempted between its two stores.
 */
void cx5_check_stopping_sq(struct queue *sq);

#endif /* SIM_CARD_CX5_DOORBELL_H */
