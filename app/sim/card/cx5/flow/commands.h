/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware commands for flow tables, and their groups and entries. */
#ifndef SIM_CARD_CX5_FLOW_COMMANDS_H
#define SIM_CARD_CX5_FLOW_COMMANDS_H

#include "card/cx5/command.h"

enum firmware_status cmd_create_flow_table(struct command *command);
enum firmware_status cmd_modify_flow_table(struct command *command);
enum firmware_status cmd_query_flow_table(struct command *command);
enum firmware_status cmd_destroy_flow_table(struct command *command);
enum firmware_status cmd_set_flow_table_root(struct command *command);
enum firmware_status cmd_create_flow_group(struct command *command);
enum firmware_status cmd_destroy_flow_group(struct command *command);
enum firmware_status cmd_set_flow_entry(struct command *command);
enum firmware_status cmd_delete_flow_entry(struct command *command);

#endif /* SIM_CARD_CX5_FLOW_COMMANDS_H */
