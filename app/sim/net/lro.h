/* SPDX-License-Identifier: BSD-3-Clause */

/* Large receive offload: which TCP segments a card joins, and what it makes of them. */
#ifndef SIM_NET_LRO_H
#define SIM_NET_LRO_H

#include <stdbool.h>
#include <stdint.h>

#include <linux/types.h>

#include "net/frame.h"

enum {
	LRO_MIN_PAYLOAD = 64, /* of a segment that starts a session */
	LRO_SIZE_UNIT = 256,
	MAX_LRO_FRAME = (UINT8_MAX + 1) * LRO_SIZE_UNIT,
};

/* The first segment's headers stay as they came. The CQE has what a driver needs to mend them. */
struct lro_session {
	struct frame frame; /* all that has been joined */
	unsigned int segments;
	uint32_t room; /* for further payload */
	uint32_t next_sequence;
	__be32 acknowledgement;
	__be16 window;
	uint8_t least_ttl;
	bool pushed; /* which ends the session */
	uint8_t bytes[MAX_LRO_FRAME];
};

/* Starts a session with this frame if it suits. `limit` counts from the TCP header on. */
bool lro_begin(struct lro_session *session, const struct frame *frame, uint32_t limit);
/* Adds the frame's payload if it is the session's next segment, and there is room. */
bool lro_append(struct lro_session *session, const struct frame *frame);
/* Returns the one's complement sum of the session's payload, in network order. */
uint16_t lro_payload_sum(const struct lro_session *session);

#endif /* SIM_NET_LRO_H */
