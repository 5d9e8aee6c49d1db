/* SPDX-License-Identifier: BSD-3-Clause */

/* The writer's side of the lkey table. The lookup is inline, in table.h. */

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

int
pinion_mr_table_insert(struct pinion_mr_table *table, const struct pinion_mr_range *range)
{
	uintptr_t first, last;

	find_cells(range, &first, &last);
	if (last - first >= table->reusable - table->taken)
		return -ENOSPC;
	for (uintptr_t cell = first; cell <= last; cell++) {
		uint32_t *chain = &table->chains[pinion_mr_table_hash(cell)];
		uint32_t link = table->spare[table->taken++ % PINION_MR_TABLE_ENTRIES];
		struct pinion_mr_range *entry = entry_at(table, link);

		*entry = *range;
		entry->link = *chain;
		__atomic_store_n(chain, link, __ATOMIC_RELEASE);
	}
	return 0;
}

void
pinion_mr_table_remove(struct pinion_mr_table *table, const struct pinion_mr_range *range)
{
	uintptr_t first, last;

	find_cells(range, &first, &last);
	for (uintptr_t cell = first; cell <= last; cell++) {
		uint32_t *link = &table->chains[pinion_mr_table_hash(cell)];

		while (!same_range(entry_at(table, *link), range))
			link = &entry_at(table, *link)->link;
		table->spare[table->removed++ % PINION_MR_TABLE_ENTRIES] = *link;
		__atomic_store_n(link, entry_at(table, *link)->link, __ATOMIC_RELEASE);
	}
}

void
pinion_mr_table_recycle(struct pinion_mr_table *table)
{
	table->reusable = table->removed;
}

size_t
pinion_mr_table_cost(const struct pinion_mr_range *range)
{
	uintptr_t first, last;

	find_cells(range, &first, &last);
	return last - first + 1;
}

size_t
pinion_mr_table_room(const struct pinion_mr_table *table)
{
	return table->removed - table->taken;
}
