/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ConnectX-3 Pro. It has its own send WQEs, CQEs and hash, and shares mkeys, steering and the
 * receive path with the ConnectX-5.
 */
#ifndef SIM_CARD_CX3_MODEL_H
#define SIM_CARD_CX3_MODEL_H

#include "card/core/model.h"

extern const struct card_model cx3_model;

#endif /* SIM_CARD_CX3_MODEL_H */
