/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An RC QP that is connected to itself, through which libmlx5 writes steering memory. It serves
 * RDMA writes and reads of one data segment, and is all that the card has of RDMA transports.
 */
#ifndef SIM_CARD_CX5_FLOW_LOOP_QP_H
#define SIM_CARD_CX5_FLOW_LOOP_QP_H

#include <stdbool.h>
#include <stdint.h>

#include "card/cx5/command.h"
#include "card/ring.h"

/* Returns whether a number is such a QP's, or has been. */
static inline bool
is_loop_qp_number(uint32_t number)
{
	return number - FIRST_LOOP_QP < FIRST_LOOP_QP;
}

enum firmware_status cmd_create_loop_qp(struct command *command);
enum firmware_status cmd_modify_loop_qp(struct command *command);
struct uar *loop_qp_uar(const struct object *qp);
/* Executes what the doorbell records of a card's QPs announce. Returns whether there was any. */
bool loop_qps_serve(struct card *card);

#endif /* SIM_CARD_CX5_FLOW_LOOP_QP_H */
