/* SPDX-License-Identifier: BSD-3-Clause */

/* All the commands that a kernel may send to a function, for itself or for a user. */
#ifndef SIM_CARD_CX5_HCA_COMMANDS_H
#define SIM_CARD_CX5_HCA_COMMANDS_H

#include "card/cx5/command.h"

/* Runs a command of at least a header's length. One that the card does not know is a violation. */
void hca_execute(struct command *command);

#endif /* SIM_CARD_CX5_HCA_COMMANDS_H */
