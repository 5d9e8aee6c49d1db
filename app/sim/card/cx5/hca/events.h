/* SPDX-License-Identifier: BSD-3-Clause */

/* Event queues, through which the card tells a kernel of CQEs, finished commands and the link. */
#ifndef SIM_CARD_CX5_HCA_EVENTS_H
#define SIM_CARD_CX5_HCA_EVENTS_H

#include <stdint.h>

#include "card/core/device.h"
#include "card/cq.h"
#include "card/cx5/command.h"

enum firmware_status cmd_create_eq(struct command *command);
/* Takes an EQ's doorbell, which has its number and the kernel's index. */
void eq_ring(struct card *card, uint32_t doorbell, bool arm);
/* Takes a CQ's arming doorbell. */
void eq_arm_cq(struct card *card, uint64_t doorbell);
void eq_raise_completion(struct cq *cq);
void eq_raise_command_done(struct card *card, unsigned int entry);
void eq_raise_link(struct card *card);
/* Tells of a CQ, SQ or RQ that has failed in a way that no CQE reports. */
void eq_raise_failure(const struct object *object);

#endif /* SIM_CARD_CX5_HCA_EVENTS_H */
