/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory of an SQ, RQ or CQ: its ring of WQEs or CQEs, and its doorbell record. */
#ifndef SIM_CARD_RING_H
#define SIM_CARD_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"

enum {
	DBREC_BYTES = 8
};

struct ring {
	struct pin entries;
	struct pin dbrec;
	uint32_t size;	     /* in entries, a power of two */
	uint32_t checked_at; /* the host's memory epoch when `stale` was last worked out */
	bool stale;
};

/* A user access region: the page of registers that holds doorbells and BlueFlame buffers. */
struct uar {
	struct object object;
	uint8_t *page;
	bool uncached;
};

/* Returns the WQE or CQE at this byte offset, which may be used up to a multiple of 64 bytes. */
static inline void *
ring_at(const struct ring *ring, size_t offset)
{
	return sim.host->map(&ring->entries, offset);
}

void ring_release(struct ring *ring);
/* Returns whether the host has replaced pages under the ring or its doorbell record. */
bool ring_is_stale(struct ring *ring);
/* Returns whether the card can use the ring now. A stale ring is a violation. */
bool ring_check(struct ring *ring, const struct object *owner);
/* Reads one of the two 32-bit words of the doorbell record. */
uint32_t ring_read_dbrec(const struct ring *ring, unsigned int word);

#endif /* SIM_CARD_RING_H */
