/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include <rte_common.h>

#include "mr/sets/range_set.h"

struct range {
	uintptr_t start;
	uintptr_t end;
	uint64_t stamp;
};

/* Ranges that overlap compare as equal. */
static int
compare(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct range *
find(const struct pinion_range_set *set, uintptr_t start, uintptr_t end)
{
	struct range wanted = {.start = start, .end = end};
	struct range **found = start < end ? tfind(&wanted, &set->tree, compare) : NULL;

	return found == NULL ? NULL : *found;
}

static void
erase(struct pinion_range_set *set, struct range *range)
{
	tdelete(range, &set->tree, compare);
	free(range);
}

static int
insert(struct pinion_range_set *set, struct range given)
{
	struct range *range = malloc(sizeof(*range));

	if (range == NULL)
		return -ENOMEM;
	*range = given;
	if (tsearch(range, &set->tree, compare) != NULL)
		return 0;
	free(range);
	return -ENOMEM;
}

int
pinion_range_set_add(struct pinion_range_set *set, uintptr_t start, uintptr_t end, uint64_t stamp)
{
	struct range *other;

	if (start >= end)
		return 0;
	while ((other = find(set, start - (start > 0), end + 1)) != NULL) {
		start = RTE_MIN(start, other->start);
		end = RTE_MAX(end, other->end);
		erase(set, other);
	}
	return insert(set, (struct range){start, end, stamp});
}

void
pinion_range_set_remove(struct pinion_range_set *set, uintptr_t start, uintptr_t end)
{
	struct range *range;

	while ((range = find(set, start, end)) != NULL) {
		struct range behind = {end, range->end, range->stamp};

		if (range->start < start) {
			range->end = start;
			if (behind.start < behind.end && insert(set, behind) < 0) {
				range->end = behind.end;
				return;
			}
		} else if (range->end > end) {
			range->start = end;
		} else {
			erase(set, range);
		}
	}
}

/* A search finds the overlapping range nearest to the root, so this recurses by the tree's depth.
 */
uint64_t /* NOLINTNEXTLINE(misc-no-recursion) */
pinion_range_set_latest(const struct pinion_range_set *set, uintptr_t start, uintptr_t end)
{
	const struct range *range = find(set, start, end);
	uint64_t below, above;

	if (range == NULL)
		return 0;
	below = pinion_range_set_latest(set, start, range->start);
	above = pinion_range_set_latest(set, range->end, end);
	below = RTE_MAX(below, above);
	return RTE_MAX(range->stamp, below);
}
