/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware commands that report what the card can do. */
#ifndef SIM_CARD_CX5_CMD_CAPS_H
#define SIM_CARD_CX5_CMD_CAPS_H

#include "card/cx5/command.h"
#include "card/cx5/layouts.h"

/* Capability groups that are left at zero say that the card has none of their features. */
enum firmware_status cmd_query_hca_cap(struct command *command);
enum firmware_status cmd_query_nic_vport_context(struct command *command);

#endif /* SIM_CARD_CX5_CMD_CAPS_H */
