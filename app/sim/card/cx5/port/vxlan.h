/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that tell a port's parser at which further UDP ports it finds VXLAN. */
#ifndef SIM_CARD_CX5_PORT_VXLAN_H
#define SIM_CARD_CX5_PORT_VXLAN_H

#include "card/cx5/command.h"
#include "card/cx5/layouts.h"

enum firmware_status cmd_add_vxlan_port(struct command *command);
enum firmware_status cmd_delete_vxlan_port(struct command *command);

#endif /* SIM_CARD_CX5_PORT_VXLAN_H */
