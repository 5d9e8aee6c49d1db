/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks an ioctl as the kernel's uverbs layer does, and finds its handler. */
#ifndef SIM_UVERBS_DISPATCH_H
#define SIM_UVERBS_DISPATCH_H

#include <rdma/rdma_user_ioctl_cmds.h>

#include "card/core/device.h"

int uverbs_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *header);

#endif /* SIM_UVERBS_DISPATCH_H */
