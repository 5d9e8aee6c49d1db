/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Stands in for the kernel's vgem, which exports ordinary memory as dma-bufs. Its node and each
 * dma-buf are memfds with telling names, so they can be copied and closed like any descriptor.
 */
#ifndef SIM_UVERBS_MEMORY_DMABUF_H
#define SIM_UVERBS_MEMORY_DMABUF_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/host.h"

/* This is udev's name for vgem's node, so no real graphics card is hidden. */
#define EXPORTER_NODE "/dev/dri/by-path/platform-vgem-card"

/* These three need no lock. The first two return a negative errno on failure. */
int exporter_open(int flags);
/* Returns -ENOTTY unless the request is for the exporter or for a dma-buf. */
int dmabuf_ioctl(int fd, uint32_t request, void *argument);
bool is_dmabuf(int fd);

/* Pins a range by the kernel's rules. The pin outlives the descriptor, and is charged to nobody. */
int dmabuf_pin(struct pin *pin, int fd, uint64_t offset, uint64_t length, bool writable);
/* Ends any pin, be it of a dma-buf or of the process's own pages. */
void unpin_any(struct pin *pin);

#endif /* SIM_UVERBS_MEMORY_DMABUF_H */
