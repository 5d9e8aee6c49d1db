/* SPDX-License-Identifier: BSD-3-Clause */

/* --wire kernel: the thread that carries frames between the wires and their taps. */
#ifndef SIM_LAUNCHER_KERNEL_WIRES_H
#define SIM_LAUNCHER_KERNEL_WIRES_H

#include "card/core/shared.h"

/* Joins each port to a Linux interface. Frames move only between start and stop. */
void kernel_wires_make(struct shared *shared, int (*make_interface)(unsigned int index));
void kernel_wires_start(void);
void kernel_wires_stop(void);

#endif /* SIM_LAUNCHER_KERNEL_WIRES_H */
