/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware commands that make, change and query objects. */
#ifndef SIM_CARD_CX5_CMD_OBJECTS_H
#define SIM_CARD_CX5_CMD_OBJECTS_H

#include "card/cx5/command.h"
#include "card/cx5/layouts.h"
#include "card/rss.h"

/* Gives a TIR the hash that a context describes. Returns false if the card has no such hash. */
bool tirc_read_hash(const struct command *command, struct tir *tir, const void *tirc);
/* The same for its LRO. */
bool tirc_read_lro(const struct command *command, struct tir *tir, const void *tirc);

enum firmware_status cmd_alloc_pd(struct command *command);
enum firmware_status cmd_alloc_transport_domain(struct command *command);
enum firmware_status cmd_create_tis(struct command *command);
enum firmware_status cmd_query_tis(struct command *command);
enum firmware_status cmd_alloc_q_counter(struct command *command);
enum firmware_status cmd_query_q_counter(struct command *command);
enum firmware_status cmd_create_mkey(struct command *command);
enum firmware_status cmd_create_cq(struct command *command);
enum firmware_status cmd_create_sq(struct command *command);
enum firmware_status cmd_create_rq(struct command *command);
enum firmware_status cmd_modify_queue(struct command *command);
enum firmware_status cmd_query_rq(struct command *command);
enum firmware_status cmd_create_rqt(struct command *command);
enum firmware_status cmd_modify_rqt(struct command *command);
enum firmware_status cmd_create_tir(struct command *command);

#endif /* SIM_CARD_CX5_CMD_OBJECTS_H */
