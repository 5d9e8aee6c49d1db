/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware's command interface, through which any host runs a command. */
#ifndef SIM_CARD_CX5_FIRMWARE_H
#define SIM_CARD_CX5_FIRMWARE_H

#include <stdbool.h>

#include "card/cx5/command.h"
#include "card/cx5/layouts.h"

struct operation {
	unsigned int opcode;
	size_t in_length;
	enum firmware_status (*run)(struct command *command);
};

/* Returns NULL unless every host can send this command. */
const struct operation *firmware_find(unsigned int opcode);
/* As firmware_execute(), for a command that the caller has looked up. NULL is an unknown one. */
enum firmware_status firmware_run(const struct operation *operation, struct command *command);
/* Returns whether the firmware knows the command, and the mailbox holds all of its layout. */
bool firmware_command_is_whole(const struct command *command);
/*
 * Runs a command of at least a header's length, and writes its reply. A new object is left in
 * command->object for the host to publish, and a failed command leaves none behind.
 */
enum firmware_status firmware_execute(struct command *command);

#endif /* SIM_CARD_CX5_FIRMWARE_H */
