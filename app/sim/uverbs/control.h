/* SPDX-License-Identifier: BSD-3-Clause */

/* The control interface of sim_control.h, which tests look up by this symbol's name. */
#ifndef SIM_UVERBS_CONTROL_H
#define SIM_UVERBS_CONTROL_H

#include "sim_control.h"

extern const struct sim_control pinion_sim_control;

#endif /* SIM_UVERBS_CONTROL_H */
