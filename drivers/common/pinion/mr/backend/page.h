/* SPDX-License-Identifier: BSD-3-Clause */

/* The size of the kernel's base pages, in which it pins and counts registered memory. */
#ifndef PINION_MR_BACKEND_PAGE_H
#define PINION_MR_BACKEND_PAGE_H

#include <stddef.h>
#include <unistd.h>

static inline size_t
pinion_base_page_size(void)
{
	return (size_t)getpagesize();
}

#endif /* PINION_MR_BACKEND_PAGE_H */
