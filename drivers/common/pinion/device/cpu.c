/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_common.h>
#include <rte_cpuflags.h>
#include <rte_vect.h>

#ifdef RTE_ARCH_X86
#include <cpuid.h>
#endif

#include "device/cpu.h"

bool
pinion_cpu_is_haswell_or_broadwell(uint32_t signature)
{
	static const uint8_t models[] = {0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56};
	unsigned int family = (signature >> 8) & 0xf;
	unsigned int model = ((signature >> 12) & 0xf0) | ((signature >> 4) & 0xf);

	return family == 6 && memchr(models, (int)model, sizeof(models)) != NULL;
}

bool
pinion_cpu_wants_relaxed_ordering(void)
{
#ifdef RTE_ARCH_X86
	unsigned int eax, ebx, ecx, edx;

	if (__get_cpuid(0, &eax, &ebx, &ecx, &edx) && ebx == signature_INTEL_ebx &&
	    __get_cpuid(1, &eax, &ebx, &ecx, &edx))
		return !pinion_cpu_is_haswell_or_broadwell(eax);
#endif
	return true;
}

bool
pinion_cpu_has_vectors(void)
{
#ifdef RTE_ARCH_X86_64
	/* The vector files are built for Haswell, which has these three. */
	return rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_256 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_BMI2) == 1 &&
	       rte_cpu_get_flag_enabled(RTE_CPUFLAG_MOVBE) == 1;
#elif defined(RTE_ARCH_ARM64)
	return rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_128;
#else
	return false;
#endif
}
