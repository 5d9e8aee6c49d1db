/* SPDX-License-Identifier: BSD-3-Clause */

/* Holds the running DPDK against what Pinion assumes of it. */
#ifndef PINION_RELEASE_H
#define PINION_RELEASE_H

/* Each process calls this when it probes a device. What does not hold gets a warning. */
void pinion_release_check(const char *device);

#endif /* PINION_RELEASE_H */
