/* SPDX-License-Identifier: BSD-3-Clause */

/* A set of addresses, kept as disjoint ranges that each have a time stamp. It has no lock. */
#ifndef PINION_RANGE_SET_H
#define PINION_RANGE_SET_H

#include <stdint.h>

struct pinion_range_set {
	void *tree; /* for tsearch(); NULL while the set is empty */
};

/* Ranges that touch are joined, and take the new stamp. Returns 0 or -ENOMEM. */
int pinion_range_set_add(struct pinion_range_set *set, uintptr_t start, uintptr_t end,
			 uint64_t stamp);
/* Without memory to split a range, this leaves it whole. */
void pinion_range_set_remove(struct pinion_range_set *set, uintptr_t start, uintptr_t end);
/* Returns the latest stamp of these addresses, or 0 if none of them is in the set. */
uint64_t pinion_range_set_latest(const struct pinion_range_set *set, uintptr_t start,
				 uintptr_t end);

#endif /* PINION_RANGE_SET_H */
