/* SPDX-License-Identifier: BSD-3-Clause */

/* Collects address ranges, then sorts and merges them. */

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#include <rte_common.h>

#include "mr/sets/extent.h"

static bool
try_join(struct pinion_extent *into, const struct pinion_extent *other)
{
	if (other->start > into->end || other->end < into->start)
		return false;
	into->start = RTE_MIN(into->start, other->start);
	into->end = RTE_MAX(into->end, other->end);
	return true;
}

int
pinion_extents_add(struct pinion_extents *extents, uintptr_t start, size_t length, size_t page_size)
{
	struct pinion_extent extent = {
		.start = RTE_ALIGN_FLOOR(start, page_size),
		.end = RTE_ALIGN_CEIL(start + length, page_size),
	};

	/* Ranges mostly come in order, which then leaves little to store and to sort. */
	if (length == 0 ||
	    (extents->count > 0 && try_join(&extents->items[extents->count - 1], &extent)))
		return 0;
	if (extents->count == extents->capacity) {
		size_t capacity = extents->capacity * 2 + 8;
		struct pinion_extent *items = realloc(extents->items, capacity * sizeof(*items));

		if (items == NULL)
			return -ENOMEM;
		extents->items = items;
		extents->capacity = capacity;
	}
	extents->items[extents->count++] = extent;
	return 0;
}

static int
compare_starts(const void *left, const void *right)
{
	const struct pinion_extent *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void
pinion_extents_merge(struct pinion_extents *extents)
{
	size_t last = 0;

	if (extents->count == 0)
		return;
	qsort(extents->items, extents->count, sizeof(extents->items[0]), compare_starts);
	for (size_t i = 1; i < extents->count; i++)
		if (!try_join(&extents->items[last], &extents->items[i]))
			extents->items[++last] = extents->items[i];
	extents->count = last + 1;
}
