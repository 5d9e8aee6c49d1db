/* SPDX-License-Identifier: BSD-3-Clause */

/* The verbs back end, which every card has. */
#ifndef PINION_MR_BACKEND_VERBS_H
#define PINION_MR_BACKEND_VERBS_H

#include "mr/backend/reg.h"

extern const struct pinion_reg_backend pinion_reg_verbs;

#endif /* PINION_MR_BACKEND_VERBS_H */
