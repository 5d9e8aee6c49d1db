/* SPDX-License-Identifier: BSD-3-Clause */

/* Gets a dma-buf where there is no GPU. With CUDA, cuMemGetHandleForAddressRange() does that. */
#ifndef EXPORTER_H
#define EXPORTER_H

#include <stddef.h>

/* The kernel's vgem module exports ordinary memory. pinion-sim stands in for it, by this name. */
#define VGEM "/dev/dri/by-path/platform-vgem-card"

/* Returns the descriptor of a new dma-buf of a DRM device, or -1. The size is a multiple of 4096.
 */
int export_dmabuf(const char *node, size_t size);

#endif /* EXPORTER_H */
