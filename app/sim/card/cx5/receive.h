/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-5's striding RQs and RSS hash, and what its CQE says about a received frame. */
#ifndef SIM_CARD_CX5_RECEIVE_H
#define SIM_CARD_CX5_RECEIVE_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/queue.h"
#include "card/receive.h"
#include "card/rss.h"

unsigned int cx5_log_min_strides(const struct card *card);
/* Makes a striding RQ of one whose WQE size is known. Returns false if the card has no such RQ. */
bool cx5_set_strides(struct queue *rq, unsigned int log_strides, unsigned int log_bytes);
/* Computes the RSS hash and its type. Fields that the frame lacks are left out. */
void cx5_hash(struct delivery *delivery, const struct tir *tir);
void cx5_write_rx_cqe(const struct delivery *delivery, uint16_t index);

#endif /* SIM_CARD_CX5_RECEIVE_H */
