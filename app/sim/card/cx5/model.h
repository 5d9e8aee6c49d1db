/* SPDX-License-Identifier: BSD-3-Clause */

/* The ConnectX-5. */
#ifndef SIM_CARD_CX5_MODEL_H
#define SIM_CARD_CX5_MODEL_H

#include "card/core/model.h"

extern const struct card_model cx5_model;

#endif /* SIM_CARD_CX5_MODEL_H */
