/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_common.h>

#include "mr/sets/no_copy.h"

/* Every store releases, so a reader that sees one of them also sees the odd version before it. */
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

static void
put(struct pinion_no_copy *set, uint32_t index, struct pinion_no_copy_range range)
{
	STORE(set->ranges[index].start, range.start);
	STORE(set->ranges[index].end, range.end);
	STORE(set->ranges[index].reason, range.reason);
	if (index == set->count)
		STORE(set->count, index + 1);
}

static void
erase(struct pinion_no_copy *set, uint32_t index)
{
	put(set, index, set->ranges[set->count - 1]);
	STORE(set->count, set->count - 1);
}

/* Takes out the ranges of the same reason that touch this one, and widens it to cover them. */
static void
absorb(struct pinion_no_copy *set, struct pinion_no_copy_range *range)
{
	for (uint32_t i = set->count; i-- > 0;) {
		const struct pinion_no_copy_range *other = &set->ranges[i];

		if (other->reason != range->reason || other->start > range->end ||
		    other->end < range->start)
			continue;
		range->start = RTE_MIN(range->start, other->start);
		range->end = RTE_MAX(range->end, other->end);
		erase(set, i);
	}
}

void
pinion_no_copy_add(struct pinion_no_copy *set, struct pinion_extent range,
		   struct pinion_extent area, enum pinion_no_copy_reason reason)
{
	struct pinion_no_copy_range added = {range.start, range.end, reason};

	STORE(set->version, set->version + 1);
	absorb(set, &added);
	if (set->count == PINION_NO_COPY_RANGES) {
		added.start = RTE_MIN(added.start, area.start);
		added.end = RTE_MAX(added.end, area.end);
		absorb(set, &added);
	}
	/* If that made no room either, the new range takes the place of any other. */
	put(set, set->count < PINION_NO_COPY_RANGES ? set->count : set->version / 2 % set->count,
	    added);
	STORE(set->version, set->version + 1);
}

void
pinion_no_copy_remove(struct pinion_no_copy *set, struct pinion_extent range, unsigned int reasons)
{
	for (uint32_t i = set->count; i-- > 0;) {
		struct pinion_no_copy_range below = set->ranges[i], above = below;

		if (!(below.reason & reasons) || below.start >= range.end ||
		    below.end <= range.start)
			continue;
		below.end = range.start;
		above.start = range.end;
		/* A range that there is no room to split stays whole. */
		if (below.start < below.end && above.start < above.end &&
		    set->count == PINION_NO_COPY_RANGES)
			continue;
		STORE(set->version, set->version + 1);
		erase(set, i);
		if (below.start < below.end)
			put(set, set->count, below);
		if (above.start < above.end)
			put(set, set->count, above);
		STORE(set->version, set->version + 1);
	}
}
