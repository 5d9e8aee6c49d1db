/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef PINION_CPU_H
#define PINION_CPU_H

#include <stdbool.h>
#include <stdint.h>

/* Takes what an Intel processor returns in EAX for CPUID leaf 1. */
bool pinion_cpu_is_haswell_or_broadwell(uint32_t signature);
/* Relaxed PCIe ordering speeds DMA up, except on those two, where it slows it down. */
bool pinion_cpu_wants_relaxed_ordering(void);

#endif /* PINION_CPU_H */
