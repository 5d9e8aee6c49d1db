/* SPDX-License-Identifier: BSD-3-Clause */

/* Undoes the cost of rdma-core's fork protection, on kernels that do not need it. */
#ifndef PINION_MR_BACKEND_FORK_H
#define PINION_MR_BACKEND_FORK_H

#include <stddef.h>
#include <stdint.h>

/* Removes the MADV_DONTFORK mark from a range that rdma-core has just registered. */
void pinion_fork_unmark(uintptr_t start, size_t length);

#endif /* PINION_MR_BACKEND_FORK_H */
