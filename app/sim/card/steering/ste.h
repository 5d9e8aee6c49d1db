/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Software steering: the card follows steering table entries (STEs) of version 0, which its user
 * has written into ICM. An STE compares one tag of the frame. On a hit it acts, and hashes the next
 * tag into the table that it names. On a miss it names the next STE to try.
 */
#ifndef SIM_CARD_STEERING_STE_H
#define SIM_CARD_STEERING_STE_H

#include <stdint.h>

#include "card/steering/flow_table.h"
#include "card/steering/packet.h"
#include "card/steering/verdict.h"

/* Follows the STEs from this address on. Returns the firmware's table that they lead to, or NULL.
 */
const struct flow_table *ste_follow(struct packet *packet, uint64_t address,
				    struct verdict *verdict);

#endif /* SIM_CARD_STEERING_STE_H */
