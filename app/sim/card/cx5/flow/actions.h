/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware commands for what rules act with: counters, header changes and tunnel headers. */
#ifndef SIM_CARD_CX5_FLOW_ACTIONS_H
#define SIM_CARD_CX5_FLOW_ACTIONS_H

#include "card/cx5/command.h"

enum {
	LOG_MAX_QUERIED_COUNTERS = 15
};

enum firmware_status cmd_alloc_modify_header(struct command *command);
enum firmware_status cmd_alloc_reformat(struct command *command);
enum firmware_status cmd_alloc_flow_counter(struct command *command);
enum firmware_status cmd_dealloc_flow_counter(struct command *command);
enum firmware_status cmd_query_flow_counter(struct command *command);

#endif /* SIM_CARD_CX5_FLOW_ACTIONS_H */
