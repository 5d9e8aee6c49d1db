/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands and registers by which a kernel reads a port's counters and its cable. */
#ifndef SIM_CARD_CX5_PORT_READINGS_H
#define SIM_CARD_CX5_PORT_READINGS_H

#include "card/cx5/command.h"

enum firmware_status cmd_query_vport_counter(struct command *command);
enum firmware_status cmd_query_vnic_env(struct command *command);
/* Each takes the register as it was sent, and fills in the one of the reply. */
void read_ppcnt(const struct card *card, const void *in, void *out);
void read_mcia(const struct card *card, const void *in, void *out);

#endif /* SIM_CARD_CX5_PORT_READINGS_H */
