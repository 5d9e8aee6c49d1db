/* SPDX-License-Identifier: BSD-3-Clause */

/* The receive path: from the wire, through steering and RSS, into the buffers of an RQ's WQE. */
#ifndef SIM_CARD_RECEIVE_H
#define SIM_CARD_RECEIVE_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/queue.h"
#include "net/frame.h"
#include "net/lro.h"

/* One frame on its way into one RQ, with all that its CQE reports. */
struct delivery {
	const struct frame *frame; /* NULL for a filler, which only uses strides up */
	const struct tir *tir;
	const struct lro_session *joined; /* if LRO has made the frame of several */
	struct queue *rq;
	uint32_t tag;
	__be32 metadata;
	uint32_t hash;
	uint32_t length; /* of the bytes that the buffers get */
	/* On a striding RQ, the frame lies in these strides. */
	uint32_t first_stride;
	uint32_t strides;
	uint8_t hash_type;
	bool vlan_stripped;
};

/* Keeps a copy of a sent frame if a rule of the same card takes it, and returns whether it did. */
bool receive_looped(const struct queue *sq, uint8_t *bytes, uint32_t length);
/*
 * Receives up to `budget` frames, and returns whether anything moved. With `may_wait`, a frame
 * whose RQ has no WQE stays on the wire for a while before it is dropped.
 */
bool receive_round(struct card *card, unsigned int budget, bool may_wait);

#endif /* SIM_CARD_RECEIVE_H */
