/* SPDX-License-Identifier: BSD-3-Clause */

/* The writer's side of the lkey table, and the lookup of single entries. The rest is in table.h. */

#include <errno.h>
#include <stdbool.h>

#include "mr/table.h"

static struct pinion_mr_range *
entry_at(struct pinion_mr_table *table, uint32_t link)
{
	return &table->entries[link / sizeof(table->entries[0])];
}

static void
find_cells(const struct pinion_mr_range *range, uintptr_t *first, uintptr_t *last)
{
	unsigned int bits = pinion_mr_cell_bits(range);

	*first = range->start >> bits;
	*last = (range->end - 1) >> bits;
}

static bool
same_range(const struct pinion_mr_range *a, const struct pinion_mr_range *b)
{
	return a->start == b->start && a->end == b->end && a->lkey == b->lkey;
}

void
pinion_mr_table_init(struct pinion_mr_table *table)
{
	for (uint32_t i = 1; i < PINION_MR_TABLE_ENTRIES; i++)
		table->spare[table->removed++] = i * sizeof(table->entries[0]);
	pinion_mr_table_recycle(table);
}

/* Every second power of two is a cell size, so a lookup tries few, and few ranges share a cell. */
static unsigned int
single_cell_bits(const struct pinion_mr_range *range)
{
	unsigned int bits = PINION_MR_CELL_SMALL;

	while (bits < 62 && (range->end - range->start - 1) >> bits != 0)
		bits += 2;
	return bits;
}

static uint32_t *
single_chain(struct pinion_mr_singles *singles, const struct pinion_mr_range *range)
{
	return &singles->chains[pinion_mr_table_hash(range->start >> single_cell_bits(range))];
}

static void
count_single(struct pinion_mr_singles *singles, const struct pinion_mr_range *range, int change)
{
	unsigned int bits = single_cell_bits(range);
	uint64_t others = singles->cell_sizes & ~(UINT64_C(1) << bits);

	singles->counts[bits] += change;
	__atomic_store_n(&singles->cell_sizes,
			 others | (uint64_t)(singles->counts[bits] > 0) << bits, __ATOMIC_RELEASE);
}

static void
link_entry(struct pinion_mr_table *table, uint32_t *chain, const struct pinion_mr_range *range)
{
	uint32_t link = table->spare[table->taken++ % PINION_MR_TABLE_ENTRIES];
	struct pinion_mr_range *entry = entry_at(table, link);

	*entry = *range;
	entry->link = *chain;
	__atomic_store_n(chain, link, __ATOMIC_RELEASE);
}

/* Returns whether the chain had the range. */
static bool
unlink_entry(struct pinion_mr_table *table, uint32_t *link, const struct pinion_mr_range *range)
{
	while (*link != 0 && !same_range(entry_at(table, *link), range))
		link = &entry_at(table, *link)->link;
	if (*link == 0)
		return false;
	table->spare[table->removed++ % PINION_MR_TABLE_ENTRIES] = *link;
	__atomic_store_n(link, entry_at(table, *link)->link, __ATOMIC_RELEASE);
	return true;
}

int
pinion_mr_table_insert(struct pinion_mr_table *table, const struct pinion_mr_range *range,
		       enum pinion_mr_reach reach, size_t promised)
{
	uintptr_t first, last;

	if (table->reusable == table->taken)
		return -ENOSPC;
	find_cells(range, &first, &last);
	if (reach != PINION_MR_READABLE || last - first > PINION_MR_TABLE_TILES - table->tiles ||
	    last - first + promised >= pinion_mr_table_room(table)) {
		link_entry(table, single_chain(&table->singles[reach], range), range);
		count_single(&table->singles[reach], range, 1);
		return 0;
	}
	if (last - first >= table->reusable - table->taken)
		return -ENOSPC;
	table->tiles += last - first;
	for (uintptr_t cell = first; cell <= last; cell++)
		link_entry(table, &table->chains[pinion_mr_table_hash(cell)], range);
	return 0;
}

void
pinion_mr_table_remove(struct pinion_mr_table *table, const struct pinion_mr_range *range)
{
	uintptr_t first, last;

	for (size_t reach = 0; reach < PINION_MR_REACHES; reach++) {
		if (unlink_entry(table, single_chain(&table->singles[reach], range), range)) {
			count_single(&table->singles[reach], range, -1);
			return;
		}
	}
	find_cells(range, &first, &last);
	table->tiles -= last - first;
	for (uintptr_t cell = first; cell <= last; cell++)
		unlink_entry(table, &table->chains[pinion_mr_table_hash(cell)], range);
}

static inline uint32_t
first_link(const struct pinion_mr_singles *singles, uintptr_t cell)
{
	return __atomic_load_n(&singles->chains[pinion_mr_table_hash(cell)], __ATOMIC_ACQUIRE);
}

const struct pinion_mr_range *
pinion_mr_table_search_singles(const struct pinion_mr_table *table, uintptr_t start, uintptr_t end,
			       enum pinion_mr_reach reach)
{
	for (const struct pinion_mr_singles *singles = table->singles;
	     singles <= &table->singles[reach]; singles++) {
		uint64_t sizes = __atomic_load_n(&singles->cell_sizes, __ATOMIC_ACQUIRE);

		for (; sizes != 0; sizes &= sizes - 1) {
			uintptr_t cell = start >> __builtin_ctzll(sizes);
			const struct pinion_mr_range *range = pinion_mr_table_follow(
				table, first_link(singles, cell), start, end);

			if (range == NULL)
				range = pinion_mr_table_follow(table, first_link(singles, cell - 1),
							       start, end);
			if (range != NULL)
				return range;
		}
	}
	return NULL;
}

bool
pinion_mr_table_has_unreadable(const struct pinion_mr_table *table, uintptr_t start, size_t length)
{
	const struct pinion_mr_singles *singles = &table->singles[PINION_MR_UNREADABLE];
	const uintptr_t end = start + length;

	for (uint64_t sizes = __atomic_load_n(&singles->cell_sizes, __ATOMIC_ACQUIRE); sizes != 0;
	     sizes &= sizes - 1) {
		unsigned int bits = __builtin_ctzll(sizes);

		/* With the two bounds exchanged, the test for holding becomes one for touching. */
		for (uintptr_t cell = (start >> bits) - 1; cell != ((end - 1) >> bits) + 1; cell++)
			if (pinion_mr_table_follow(table, first_link(singles, cell), end - 1,
						   start + 1) != NULL)
				return true;
	}
	return false;
}

void
pinion_mr_table_recycle(struct pinion_mr_table *table)
{
	table->reusable = table->removed;
}

size_t
pinion_mr_table_room(const struct pinion_mr_table *table)
{
	return table->removed - table->taken;
}
