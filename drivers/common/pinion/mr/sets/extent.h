/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns any number of address ranges, in any order, into few sorted ones that never touch. */
#ifndef PINION_EXTENT_H
#define PINION_EXTENT_H

#include <stddef.h>
#include <stdint.h>

#include "device/cpu.h"

struct pinion_extent {
	uintptr_t start;
	uintptr_t end;
};

/* A growing array of extents. The caller zeroes it at first, and frees items at the end. */
struct pinion_extents {
	struct pinion_extent *items;
	size_t count;
	size_t capacity;
};

/* Adds a range, rounded out to pages. Returns 0 or -ENOMEM. */
int pinion_extents_add(struct pinion_extents *extents, uintptr_t start, size_t length,
		       size_t page_size);
/* Sorts the extents, and joins those that touch or overlap. */
void pinion_extents_merge(struct pinion_extents *extents);

#endif /* PINION_EXTENT_H */
