/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that differ between DPDK releases. No other file may test DPDK's version. */
#ifndef PINION_COMPAT_H
#define PINION_COMPAT_H

#include <pthread.h>

#include <rte_lcore.h>
#include <rte_version.h>

#if RTE_VERSION < RTE_VERSION_NUM(22, 11, 0, 0) || RTE_VERSION >= RTE_VERSION_NUM(23, 0, 0, 0)
#error "Pinion supports DPDK 22.11 only. Point PKG_CONFIG_PATH at that release."
#endif

/* Starts a thread that keeps off the cores of the lcores. Returns 0 or a negative errno. */
static inline int
pinion_thread_create(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	return rte_ctrl_thread_create(thread, name, NULL, run, argument);
}

#endif /* PINION_COMPAT_H */
