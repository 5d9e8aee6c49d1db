/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes frames through the flow tables, and carries their actions out. */
#ifndef SIM_CARD_STEERING_STEER_H
#define SIM_CARD_STEERING_STEER_H

#include <stdint.h>

#include <linux/types.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/steering/verdict.h"
#include "net/frame.h"

/* Steers a frame that came in by this port. It changes neither the frame nor any counter. */
void steer_received(const struct card *port, const struct frame *frame, struct verdict *verdict);
/* Counts the frame. Call it once, as a frame that waits for a WQE is steered again. */
void steer_count(const struct verdict *verdict);
/*
 * Steers and counts a frame that an SQ sends with this metadata, and edits it in its place, which
 * has room for any frame. Returns its new length, or 0 if a rule drops it.
 */
uint32_t steer_sent(const struct object *sq, __be32 metadata, uint8_t *bytes, uint32_t length);

#endif /* SIM_CARD_STEERING_STEER_H */
