/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-3's CQEs. */
#ifndef SIM_CARD_CX3_CQ_H
#define SIM_CARD_CX3_CQ_H

#include <stdint.h>

#include "card/queue.h"
#include "card/receive.h"

void cx3_write_tx_cqe(struct queue *sq, uint16_t index, uint8_t opcode);
/* Unlike a ConnectX-5's, this error CQE does not repeat the WQE's opcode. */
void cx3_write_error_cqe(struct queue *queue, uint16_t index,
			 uint8_t opcode __attribute__((unused)), uint8_t syndrome);
void cx3_write_rx_cqe(const struct delivery *delivery, uint16_t index);

#endif /* SIM_CARD_CX3_CQ_H */
