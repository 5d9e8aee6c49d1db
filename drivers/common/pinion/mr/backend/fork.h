/* SPDX-License-Identifier: BSD-3-Clause */

/* Avoids the cost of rdma-core's fork protection, on kernels that do not need it. */
#ifndef PINION_MR_BACKEND_FORK_H
#define PINION_MR_BACKEND_FORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the protection is on although the kernel does not need it. That holds for good. */
bool pinion_fork_protection_is_waste(void);
/* These two protect a range and undo that, as rdma-core would, but only where it is needed. */
int pinion_fork_protect(uintptr_t start, size_t length);
void pinion_fork_release(uintptr_t start, size_t length);
/* Removes the MADV_DONTFORK mark from a range that rdma-core has just registered. */
void pinion_fork_unmark(uintptr_t start, size_t length);
/* Calls a function that has rdma-core register memory of its own, and removes those marks too. */
void *pinion_fork_call_unmarked(void *(*function)(void *), void *argument);

#endif /* PINION_MR_BACKEND_FORK_H */
