/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ranges that a burst must not read, because the processor might fault there. There is one
 * writer at a time, and the bursts of every process look ranges up without a lock.
 */
#ifndef PINION_NO_COPY_H
#define PINION_NO_COPY_H

#include "mr/sets/extent.h"

#define PINION_NO_COPY_RANGES 256u

enum pinion_no_copy_reason {
	PINION_NO_COPY_UNMAPPED = 1 << 0,   /* it was mapped for the port, and is no longer */
	PINION_NO_COPY_UNREADABLE = 1 << 1, /* the kernel could not read it for us */
	PINION_NO_COPY_CHANGING = 1 << 2,   /* a writer got in the way, so ask again later */
};

struct pinion_no_copy_range {
	uintptr_t start;
	uintptr_t end;
	uint32_t reason;
};

struct pinion_no_copy {
	uint32_t version; /* odd during a change */
	uint32_t count;
	struct pinion_no_copy_range ranges[PINION_NO_COPY_RANGES];
};

/* If the set is full, it takes the whole area that the range lies in, in place of its parts. */
void pinion_no_copy_add(struct pinion_no_copy *set, struct pinion_extent range,
			struct pinion_extent area, enum pinion_no_copy_reason reason);
void pinion_no_copy_remove(struct pinion_no_copy *set, struct pinion_extent range,
			   unsigned int reasons);

/* Returns the reasons not to read these bytes, or 0. */
static inline unsigned int
pinion_no_copy_reasons(const struct pinion_no_copy *set, uintptr_t start, size_t length)
{
	uint32_t version = __atomic_load_n(&set->version, __ATOMIC_ACQUIRE);
	unsigned int reasons = 0;

	for (uint32_t i = __atomic_load_n(&set->count, __ATOMIC_ACQUIRE); i-- > 0;) {
		const struct pinion_no_copy_range *range = &set->ranges[i];

		if (__atomic_load_n(&range->start, __ATOMIC_ACQUIRE) < start + length &&
		    __atomic_load_n(&range->end, __ATOMIC_ACQUIRE) > start)
			reasons |= __atomic_load_n(&range->reason, __ATOMIC_ACQUIRE);
	}
	if (version % 2 != 0 || version != __atomic_load_n(&set->version, __ATOMIC_RELAXED))
		return PINION_NO_COPY_CHANGING;
	return reasons;
}

#endif /* PINION_NO_COPY_H */
