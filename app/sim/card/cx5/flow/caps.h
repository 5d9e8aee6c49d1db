/* SPDX-License-Identifier: BSD-3-Clause */

/* The capabilities that concern steering. */
#ifndef SIM_CARD_CX5_FLOW_CAPS_H
#define SIM_CARD_CX5_FLOW_CAPS_H

#include "card/cx5/command.h"

/* Adds them to the reply to a QUERY_HCA_CAP. */
void set_steering_caps(struct command *command);
/* Fills in what every type of flow table has. */
void set_table_caps(void *caps);

#endif /* SIM_CARD_CX5_FLOW_CAPS_H */
