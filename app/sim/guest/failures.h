/* SPDX-License-Identifier: BSD-3-Clause */

/* Fails a chosen uverbs command of this process, before the kernel sees it. */
#ifndef SIM_GUEST_FAILURES_H
#define SIM_GUEST_FAILURES_H

#include <stdbool.h>

/* As fail_command() of sim_control.h, for a node of /dev/infiniband. One can be armed at a time. */
bool failures_arm(const char *node, unsigned int nth, int error);

#endif /* SIM_GUEST_FAILURES_H */
