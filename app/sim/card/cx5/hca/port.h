/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for a function's port: its registers, its vport, and a bond of two ports. */
#ifndef SIM_CARD_CX5_HCA_PORT_H
#define SIM_CARD_CX5_HCA_PORT_H

#include <stdbool.h>

#include "card/cx5/command.h"

enum firmware_status cmd_access_register(struct command *command);
enum firmware_status cmd_query_vport_state(struct command *command);
enum firmware_status cmd_query_vport(struct command *command);
enum firmware_status cmd_modify_vport(struct command *command);
enum firmware_status cmd_change_bond(struct command *command);
enum firmware_status cmd_query_bond(struct command *command);
/* Pulls or plugs the cable at this port's end, and tells the kernel. */
void hca_set_cable(struct card *card, bool plugged);

#endif /* SIM_CARD_CX5_HCA_PORT_H */
