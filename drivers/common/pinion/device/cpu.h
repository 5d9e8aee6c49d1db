/* SPDX-License-Identifier: BSD-3-Clause */

/* What the driver needs to know about the processor. */
#ifndef PINION_CPU_H
#define PINION_CPU_H

#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

/* Takes what an Intel processor returns in EAX for CPUID leaf 1. */
bool pinion_cpu_is_haswell_or_broadwell(uint32_t signature);
/* Relaxed PCIe ordering speeds DMA up, except on those two, where it slows it down. */
bool pinion_cpu_wants_relaxed_ordering(void);
/* Whether this process may run the AVX2 bursts, by the processor and by EAL's SIMD limit. */
bool pinion_cpu_has_vectors(void);

static inline size_t
pinion_base_page_size(void)
{
	return (size_t)getpagesize();
}

#endif /* PINION_CPU_H */
