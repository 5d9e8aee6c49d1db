/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The lkey table, in which a burst finds the lkey for an address without a lock; see
 * pinion_mr_table_lookup(). It depends on neither EAL nor verbs.
 *
 * The address space is cut into cells of three sizes. A range (an MR's addresses and its lkey)
 * picks one size by its own length, and leaves an entry in the hash chain of each cell that it
 * touches. Every entry holds the whole range, so cells, collisions and overlaps only affect speed.
 *
 * Invariant: there is one writer at a time. An entry never changes while a reader can reach it,
 * except for its link, and a removed entry keeps that link. Removed entries are used again only
 * after pinion_mr_table_recycle(), which the writer calls after a grace period.
 */
#ifndef PINION_MR_TABLE_H
#define PINION_MR_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include <linux/types.h>

#define PINION_MR_TABLE_ENTRIES (1u << 17)
#define PINION_MR_TABLE_CHAIN_BITS 16
/* The cell sizes, as powers of two. */
#define PINION_MR_CELL_LARGE 21
#define PINION_MR_CELL_MEDIUM 16
#define PINION_MR_CELL_SMALL 12

struct pinion_mr_range {
	uintptr_t start;
	uintptr_t end;
	__be32 lkey;
	uint32_t link; /* the next entry of the chain, or 0; only the table uses it */
};

/* A link is a byte offset into entries[]. Entry 0 is an empty range, which matches no lookup. */
struct pinion_mr_table {
	uint32_t chains[1u << PINION_MR_TABLE_CHAIN_BITS];
	struct pinion_mr_range entries[PINION_MR_TABLE_ENTRIES];
	/* A queue of links: [taken, reusable) are free, [reusable, removed) may have readers. */
	uint32_t spare[PINION_MR_TABLE_ENTRIES];
	uint32_t taken;
	uint32_t reusable;
	uint32_t removed;
};

/* Makes an empty table, in memory that the caller has zeroed. */
void pinion_mr_table_init(struct pinion_mr_table *table);
/* Adds a range. Returns 0, or -ENOSPC and changes nothing. */
int pinion_mr_table_insert(struct pinion_mr_table *table, const struct pinion_mr_range *range);
/* Removes a range, which must have been inserted. */
void pinion_mr_table_remove(struct pinion_mr_table *table, const struct pinion_mr_range *range);
void pinion_mr_table_recycle(struct pinion_mr_table *table);
/* Returns how many entries a range takes, and how many are free after the next recycling. */
size_t pinion_mr_table_cost(const struct pinion_mr_range *range);
size_t pinion_mr_table_room(const struct pinion_mr_table *table);

/* Picks the largest cell size that the range fills at least half of, so few ranges share a cell. */
static inline unsigned int
pinion_mr_cell_bits(const struct pinion_mr_range *range)
{
	uintptr_t length = range->end - range->start;

	if (length >> (PINION_MR_CELL_LARGE - 1) != 0)
		return PINION_MR_CELL_LARGE;
	return length >> (PINION_MR_CELL_MEDIUM - 1) != 0 ? PINION_MR_CELL_MEDIUM :
							    PINION_MR_CELL_SMALL;
}

static inline uint32_t
pinion_mr_table_hash(uintptr_t cell)
{
	/* Fibonacci hashing spreads the evenly spaced addresses that allocators hand out. */
	return ((uint32_t)cell * 0x9e3779b1u) >> (32 - PINION_MR_TABLE_CHAIN_BITS);
}

static inline __attribute__((always_inline)) uint32_t
pinion_mr_table_chain(const struct pinion_mr_table *table, unsigned int cell_bits, uintptr_t start)
{
	return __atomic_load_n(&table->chains[pinion_mr_table_hash(start >> cell_bits)],
			       __ATOMIC_ACQUIRE);
}

static inline __attribute__((always_inline)) void
pinion_mr_table_prefetch(const struct pinion_mr_table *table, unsigned int cell_bits,
			 uintptr_t start)
{
	__builtin_prefetch((const char *)table->entries +
			   pinion_mr_table_chain(table, cell_bits, start));
}

/* Looks only among the ranges that have cells of this size. */
static inline __attribute__((always_inline)) const struct pinion_mr_range *
pinion_mr_table_search(const struct pinion_mr_table *table, unsigned int cell_bits, uintptr_t start,
		       uintptr_t end)
{
	uint32_t link = pinion_mr_table_chain(table, cell_bits, start);

	do {
		const struct pinion_mr_range *range =
			(const void *)((const char *)table->entries + link);

		if (__builtin_expect(end <= range->end && start >= range->start, 1))
			return range;
		link = __atomic_load_n(&range->link, __ATOMIC_ACQUIRE);
	} while (link != 0);
	return NULL;
}

/* The lkey lookup. Returns a range that holds all these bytes, or NULL. The length is never 0. */
static inline __attribute__((always_inline)) const struct pinion_mr_range *
pinion_mr_table_lookup(const struct pinion_mr_table *table, uintptr_t start, size_t length)
{
	const struct pinion_mr_range *range;

	range = pinion_mr_table_search(table, PINION_MR_CELL_LARGE, start, start + length);
	if (__builtin_expect(range != NULL, 1))
		return range;
	range = pinion_mr_table_search(table, PINION_MR_CELL_MEDIUM, start, start + length);
	if (range != NULL)
		return range;
	return pinion_mr_table_search(table, PINION_MR_CELL_SMALL, start, start + length);
}

#endif /* PINION_MR_TABLE_H */
