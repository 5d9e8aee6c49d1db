/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware commands for steering memory, and the mkeys that have no pages of their own. */
#ifndef SIM_CARD_CX5_FLOW_MEMORY_H
#define SIM_CARD_CX5_FLOW_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#include "card/cx5/command.h"
#include "card/steering/icm.h"

/* Adds the new TIR's or table's address to the reply, if there is software steering to use it. */
void reply_with_icm_address(struct command *command, enum icm_range range);
/* Lets the firmware write to its user's memory, through an mkey that DevX has made. */
enum firmware_status command_write_memory(const struct command *command, uint32_t lkey,
					  uint64_t address, const void *bytes, size_t length);
/* Returns whether a CREATE_MKEY is for steering memory, or for a window on another mkey. */
bool mkey_is_pageless(const struct command *command);

enum firmware_status cmd_create_pageless_mkey(struct command *command);
enum firmware_status cmd_create_general_object(struct command *command);
enum firmware_status cmd_sync_steering(struct command *command);

#endif /* SIM_CARD_CX5_FLOW_MEMORY_H */
