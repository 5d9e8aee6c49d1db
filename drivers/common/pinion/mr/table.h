/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The lkey table, in which a burst finds the lkey for an address without a lock; see
 * pinion_mr_table_find(). It depends on neither EAL nor verbs.
 *
 * The address space is cut into cells, and a range (an MR's addresses and its lkey) is entered in
 * the hash chains of cells in one of two ways. Every entry holds the whole range, so cells,
 * collisions and overlaps only affect speed.
 *
 * - A tiled range picks one of three cell sizes by its own length, and has an entry for each cell
 *   that it touches. One probe finds it, so ranges are tiled while the table can spare the entries.
 * - Any other range has a single entry, whatever its length, in the cell where it starts. That
 *   cell is at least as long as the range, so a lookup probes an address's cell and the one before.
 *
 * Ranges that the processor must not read, such as a dma-buf's, have single entries in chains of
 * their own. Code that reads a packet after its lookup thus needs no check: it does not find them.
 *
 * Invariant: there is one writer at a time. An entry never changes while a reader can reach it,
 * except for its link, and a removed entry keeps that link. Removed entries are used again only
 * after pinion_mr_table_recycle(), which the writer calls after a grace period.
 */
#ifndef PINION_MR_TABLE_H
#define PINION_MR_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/types.h>

#define PINION_MR_TABLE_ENTRIES (1u << 17)
/* Tiled ranges may take so many entries beyond one each. That tiles 48 GiB of large ranges. */
#define PINION_MR_TABLE_TILES (3u << 13)
#define PINION_MR_TABLE_CHAIN_BITS 16
/* The cell sizes of tiled ranges, as powers of two. */
#define PINION_MR_CELL_LARGE 21
#define PINION_MR_CELL_MEDIUM 16
#define PINION_MR_CELL_SMALL 12

struct pinion_mr_range {
	uintptr_t start;
	uintptr_t end;
	__be32 lkey;
	uint32_t link; /* the next entry of the chain, or 0; only the table uses it */
};

/* A range is of one of the last two kinds. A lookup finds those of its own kind and all before it.
 */
enum pinion_mr_reach {
	/* This lookup makes no call, which would cost the tightest loops their registers. */
	PINION_MR_TILED = -1,
	PINION_MR_READABLE,
	PINION_MR_UNREADABLE, /* only the card may touch it */
};

#define PINION_MR_REACHES 2

/* The ranges of one reach that have single entries. */
struct pinion_mr_singles {
	uint64_t cell_sizes; /* the sum of those that are in use */
	uint32_t chains[1u << PINION_MR_TABLE_CHAIN_BITS];
	uint32_t counts[64]; /* of ranges, by the bits of their cell size */
};

/* A link is a byte offset into entries[]. Entry 0 is an empty range, which matches no lookup. */
struct pinion_mr_table {
	uint32_t chains[1u << PINION_MR_TABLE_CHAIN_BITS];
	struct pinion_mr_range entries[PINION_MR_TABLE_ENTRIES];
	struct pinion_mr_singles singles[PINION_MR_REACHES];
	/* A queue of links: [taken, reusable) are free, [reusable, removed) may have readers. */
	uint32_t spare[PINION_MR_TABLE_ENTRIES];
	uint32_t taken;
	uint32_t reusable;
	uint32_t removed;
	uint32_t tiles; /* in use, of PINION_MR_TABLE_TILES */
};

/* Makes an empty table, in memory that the caller has zeroed. */
void pinion_mr_table_init(struct pinion_mr_table *table);
/* Adds a range, and leaves room for `promised` more. Returns 0, or -ENOSPC and changes nothing. */
int pinion_mr_table_insert(struct pinion_mr_table *table, const struct pinion_mr_range *range,
			   enum pinion_mr_reach reach, size_t promised);
/* Removes a range, which must have been inserted. */
void pinion_mr_table_remove(struct pinion_mr_table *table, const struct pinion_mr_range *range);
void pinion_mr_table_recycle(struct pinion_mr_table *table);
/* Whether any of these bytes is in an unreadable range. It takes a step for each 4 KiB at worst. */
bool pinion_mr_table_has_unreadable(const struct pinion_mr_table *table, uintptr_t start,
				    size_t length);
/* Returns how many more ranges fit after the next recycling. */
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
	/*
	 * The factor is 2^32 over the prime 65,521, so this acts as the remainder by that prime.
	 * It spreads evenly spaced addresses, yet the chains of nearby cells share a cache line.
	 */
	return ((uint32_t)cell * 65551u) >> (32 - PINION_MR_TABLE_CHAIN_BITS);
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

static inline __attribute__((always_inline)) const struct pinion_mr_range *
pinion_mr_table_follow(const struct pinion_mr_table *table, uint32_t link, uintptr_t start,
		       uintptr_t end)
{
	do {
		const struct pinion_mr_range *range =
			(const void *)((const char *)table->entries + link);

		if (__builtin_expect(end <= range->end && start >= range->start, 1))
			return range;
		link = __atomic_load_n(&range->link, __ATOMIC_ACQUIRE);
	} while (link != 0);
	return NULL;
}

/* Looks only among the tiled ranges that have cells of this size. */
static inline __attribute__((always_inline)) const struct pinion_mr_range *
pinion_mr_table_search(const struct pinion_mr_table *table, unsigned int cell_bits, uintptr_t start,
		       uintptr_t end)
{
	return pinion_mr_table_follow(table, pinion_mr_table_chain(table, cell_bits, start), start,
				      end);
}

/* Looks among the ranges with single entries, of every reach up to this one. */
__attribute__((pure)) const struct pinion_mr_range *
pinion_mr_table_search_singles(const struct pinion_mr_table *table, uintptr_t start, uintptr_t end,
			       enum pinion_mr_reach reach);

static inline __attribute__((always_inline)) const struct pinion_mr_range *
pinion_mr_table_search_tiled(const struct pinion_mr_table *table, uintptr_t start, size_t length)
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

/*
 * The lkey lookup. Returns a range that holds all these bytes, or NULL. The length is never 0. Only
 * a caller that leaves the bytes to the card may pass PINION_MR_UNREADABLE.
 */
static inline __attribute__((always_inline)) const struct pinion_mr_range *
pinion_mr_table_find(const struct pinion_mr_table *table, uintptr_t start, size_t length,
		     enum pinion_mr_reach reach)
{
	const struct pinion_mr_range *range = pinion_mr_table_search_tiled(table, start, length);

	if (reach == PINION_MR_TILED || __builtin_expect(range != NULL, 1))
		return range;
	return pinion_mr_table_search_singles(table, start, start + length, reach);
}

/* The lookup for a caller that may go on to read the bytes. */
static inline __attribute__((always_inline)) const struct pinion_mr_range *
pinion_mr_table_lookup(const struct pinion_mr_table *table, uintptr_t start, size_t length)
{
	return pinion_mr_table_find(table, start, length, PINION_MR_READABLE);
}

#endif /* PINION_MR_TABLE_H */
