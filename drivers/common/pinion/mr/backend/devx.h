/* SPDX-License-Identifier: BSD-3-Clause */

/* The DevX back end, for ConnectX-4 and later. */
#ifndef PINION_MR_BACKEND_DEVX_H
#define PINION_MR_BACKEND_DEVX_H

#include "mr/backend/reg.h"

extern const struct pinion_reg_backend pinion_reg_devx;

#endif /* PINION_MR_BACKEND_DEVX_H */
