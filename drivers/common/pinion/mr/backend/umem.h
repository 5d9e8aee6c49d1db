/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Makes a DevX umem, which pins pages. libmlx5's call for that always applies fork protection, even
 * to an offset in a dma-buf, where it fails. So these go to the kernel directly.
 */
#ifndef PINION_MR_BACKEND_UMEM_H
#define PINION_MR_BACKEND_UMEM_H

#include "mr/backend/reg.h"

struct pinion_umem {
	int cmd_fd;
	uint32_t handle;
	uint32_t id;
	size_t page_size;
	uint32_t access;
	uintptr_t protected_start;
	size_t protected_length;
	unsigned int mkeys; /* how many mkeys share this umem */
};

/* Pins the range in pages of umem->page_size, which the caller has set. */
int pinion_umem_register(const struct pinion_device *device, const struct pinion_reg_params *params,
			 struct pinion_umem *umem);
int pinion_umem_deregister(const struct pinion_umem *umem);

#endif /* PINION_MR_BACKEND_UMEM_H */
