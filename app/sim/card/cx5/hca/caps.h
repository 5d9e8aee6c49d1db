/* SPDX-License-Identifier: BSD-3-Clause */

/* The capabilities that a kernel needs, on top of those that it shows to its users. */
#ifndef SIM_CARD_CX5_HCA_CAPS_H
#define SIM_CARD_CX5_HCA_CAPS_H

#include "card/cx5/command.h"

enum firmware_status cmd_query_all_caps(struct command *command);

#endif /* SIM_CARD_CX5_HCA_CAPS_H */
