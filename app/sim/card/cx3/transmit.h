/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-3's send WQEs: SEND and NOP. */
#ifndef SIM_CARD_CX3_TRANSMIT_H
#define SIM_CARD_CX3_TRANSMIT_H

#include <stdbool.h>

#include "card/core/device.h"

/* Reads the doorbells and gives each SQ one turn. Returns whether any WQE was executed. */
bool cx3_transmit(struct card *card);

#endif /* SIM_CARD_CX3_TRANSMIT_H */
