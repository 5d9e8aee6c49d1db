/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-5's RSS hash, and what its CQE says about a received frame. */
#ifndef SIM_CARD_CX5_RECEIVE_H
#define SIM_CARD_CX5_RECEIVE_H

#include <stdint.h>

#include "card/receive.h"
#include "card/rss.h"

/* Computes the RSS hash and its type. Fields that the frame lacks are left out. */
void cx5_hash(struct delivery *delivery, const struct tir *tir);
void cx5_write_rx_cqe(const struct delivery *delivery, uint16_t index);

#endif /* SIM_CARD_CX5_RECEIVE_H */
