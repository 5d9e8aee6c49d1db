/* SPDX-License-Identifier: BSD-3-Clause */

/* Mkeys and umems over physical pages, and the QP on which a kernel changes mkeys by UMR. */
#ifndef SIM_CARD_CX5_HCA_KEYS_H
#define SIM_CARD_CX5_HCA_KEYS_H

#include <stdbool.h>

#include "card/cx5/command.h"
#include "card/queue.h"

enum firmware_status cmd_create_umem(struct command *command);
/* Makes an mkey of any kind. One over a umem is left to cmd_create_mkey(). */
enum firmware_status cmd_create_any_mkey(struct command *command);
/* A QP is a KIND_SQ, as a doorbell does not say which of the two it names. */
enum firmware_status cmd_create_qp(struct command *command);
enum firmware_status cmd_modify_qp(struct command *command);
bool is_umr_qp(const struct queue *sq);
/* Executes all that is posted on such a QP. */
void umr_serve(struct queue *qp);

#endif /* SIM_CARD_CX5_HCA_KEYS_H */
