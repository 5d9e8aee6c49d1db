/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-5's send WQEs: SEND, eMPW, TSO and NOP. */
#ifndef SIM_CARD_CX5_TRANSMIT_H
#define SIM_CARD_CX5_TRANSMIT_H

#include <stdbool.h>

#include "card/core/device.h"
#include "card/queue.h"

/* Gives each SQ one turn, and returns whether any WQE was executed. */
bool cx5_transmit(struct card *card);
/* Gives one SQ its turn. */
bool cx5_serve_sq(struct queue *sq);

#endif /* SIM_CARD_CX5_TRANSMIT_H */
