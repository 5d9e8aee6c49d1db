/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef PINION_FORK_H
#define PINION_FORK_H

#include <stddef.h>
#include <stdint.h>

/* To be called for each range that rdma-core has just registered. */
void pinion_fork_unmark(uintptr_t start, size_t length);

#endif /* PINION_FORK_H */
