/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>
#include <sched.h>

#include "mr/epoch.h"
#include "mr/table.h"
#include "unit.h"

#define BASE ((uintptr_t)0x7f1200000000)
#define NO_LKEY 0

static struct pinion_mr_table table;

static int
fresh_table(void **state __rte_unused)
{
	memset(&table, 0, sizeof(table));
	pinion_mr_table_init(&table);
	return 0;
}

static uint32_t
lkey_of(uintptr_t start, size_t length)
{
	const struct pinion_mr_range *range = pinion_mr_table_lookup(&table, start, length);

	return range == NULL ? NO_LKEY : range->lkey;
}

static struct pinion_mr_range
insert(uintptr_t start, size_t length, uint32_t lkey)
{
	struct pinion_mr_range range = {start, start + length, lkey, 0};

	assert_int_equal(pinion_mr_table_insert(&table, &range, PINION_MR_READABLE, 0), 0);
	return range;
}

TEST(an_lkey_covers_exactly_its_bytes)
{
	/* On both sides of each size at which a range changes cells. The last is not tiled. */
	static const size_t lengths[] = {1,	  4096,	   32767,	    32768,
					 1048575, 1048576, (size_t)5 << 30, (size_t)4 << 40};
	static const uintptr_t starts[] = {1, BASE, BASE + 4095, BASE - 1, (uintptr_t)1 << 56};

	for (size_t i = 0; i < RTE_DIM(lengths) * RTE_DIM(starts); i++) {
		size_t length = lengths[i % RTE_DIM(lengths)];
		uintptr_t start = starts[i / RTE_DIM(lengths)];
		struct pinion_mr_range range = insert(start, length, 7);

		assert_int_equal(lkey_of(start, length), 7);
		assert_int_equal(lkey_of(start + length / 2, 1), 7);
		assert_int_equal(lkey_of(start + length - 1, 1), 7);
		assert_int_equal(lkey_of(start + length - 1, 2), NO_LKEY);
		assert_int_equal(lkey_of(start + length, 1), NO_LKEY);
		assert_int_equal(lkey_of(start - 1, 2), NO_LKEY);
		pinion_mr_table_remove(&table, &range);
		assert_int_equal(lkey_of(start, 1), NO_LKEY);
		assert_int_equal(lkey_of(start + length - 1, 1), NO_LKEY);
	}
}

/* With all of the table promised to others, no range is tiled. */
static void
check_random_ranges(size_t promised)
{
	enum {
		RANGES = 300,
		SPAN = 1 << 28
	};
	struct pinion_mr_range ranges[RANGES] = {0};
	unsigned int seed = 1, hits = 0;

	for (int step = 0; step < 200000; step++) {
		uintptr_t start = BASE + rand_r(&seed) % SPAN;
		size_t length = 1 + rand_r(&seed) % 9000, slot = rand_r(&seed) % RANGES;
		bool covered = false;
		uint32_t lkey;

		if (step % 8 == 0 && ranges[slot].lkey != NO_LKEY) {
			pinion_mr_table_remove(&table, &ranges[slot]);
			pinion_mr_table_recycle(&table);
			ranges[slot] = (struct pinion_mr_range){0};
		} else if (step % 8 == 0) {
			ranges[slot] = (struct pinion_mr_range){
				start, start + 1 + rand_r(&seed) % (64 << rand_r(&seed) % 19),
				slot + 1, 0};
			assert_int_equal(pinion_mr_table_insert(&table, &ranges[slot],
								PINION_MR_READABLE, promised),
					 0);
		}
		if (step % 2 == 0 && ranges[slot].lkey != NO_LKEY)
			start = ranges[slot].end - rand_r(&seed) % 12000;
		for (size_t i = 0; i < RANGES; i++)
			covered |= start >= ranges[i].start && start + length <= ranges[i].end;
		lkey = lkey_of(start, length);
		assert_int_equal(lkey != NO_LKEY, covered);
		assert_true(lkey == NO_LKEY || (start >= ranges[lkey - 1].start &&
						start + length <= ranges[lkey - 1].end));
		hits += covered;
	}
	assert_in_range(hits, 20000, 180000);
}

TEST(random_ranges_agree_with_a_linear_search)
{
	check_random_ranges(0);
	fresh_table(NULL);
	check_random_ranges(PINION_MR_TABLE_ENTRIES);
	assert_int_equal(table.tiles, 0);
}

/* Leaves so many entries free. */
static void
fill_up(size_t left)
{
	for (uintptr_t start = (uintptr_t)1 << 50; pinion_mr_table_room(&table) > left;
	     start += 4096)
		insert(start, 1, 9);
}

TEST(a_full_table_refuses_and_recovers_only_by_recycling)
{
	const size_t cell = (size_t)1 << PINION_MR_CELL_LARGE;
	struct pinion_mr_range large = insert(BASE, 100 * cell, 1),
			       two_cells = {cell, 3 * cell, 2, 0};

	fill_up(0);
	assert_int_equal(pinion_mr_table_insert(&table, &two_cells, PINION_MR_READABLE, 0),
			 -ENOSPC);
	assert_int_equal(lkey_of(cell, 1), NO_LKEY);
	pinion_mr_table_remove(&table, &large);
	assert_int_equal(pinion_mr_table_insert(&table, &two_cells, PINION_MR_READABLE, 0),
			 -ENOSPC);
	pinion_mr_table_recycle(&table);
	insert(cell, 2 * cell, 2);
	assert_non_null(pinion_mr_table_find(&table, 2 * cell, 1, PINION_MR_TILED));
	/* The last entry holds a range of any length. */
	fill_up(1);
	insert(BASE, 100 * cell, 3);
	assert_int_equal(lkey_of(BASE + 99 * cell, cell), 3);
}

/* The lengths go from 4 KiB to 128 MiB, and the ranges come in no order. */
TEST(terabytes_fit_in_a_hundred_thousand_ranges)
{
	const size_t count = 100000, stride = (128 << 20) + 12345;
	uint64_t total = 0;

	for (size_t i = 0, at = 0; i < count; i++, at = (at + 7919) % count) {
		insert(BASE + at * stride, (size_t)4096 << at % 16, at + 1);
		total += (size_t)4096 << at % 16;
	}
	assert_true(total > (uint64_t)1 << 40);
	for (size_t at = 0; at < count; at++) {
		struct pinion_mr_range range = {BASE + at * stride,
						BASE + at * stride + ((size_t)4096 << at % 16),
						at + 1, 0};

		assert_int_equal(lkey_of(range.start, 64), at + 1);
		assert_int_equal(lkey_of(range.end - 64, 64), at + 1);
		assert_int_equal(lkey_of(range.end - 63, 64), NO_LKEY);
		pinion_mr_table_remove(&table, &range);
	}
	assert_int_equal(pinion_mr_table_room(&table), PINION_MR_TABLE_ENTRIES - 1);
	assert_true(table.tiles == 0 && table.singles[PINION_MR_READABLE].cell_sizes == 0);
}

TEST(only_who_asks_finds_an_unreadable_range)
{
	static const size_t lengths[] = {1, 100, 4096, 4097, 65536, (size_t)80 << 30};

	for (size_t i = 0; i < RTE_DIM(lengths); i++) {
		struct pinion_mr_range range = {BASE + 4000, BASE + 4000 + lengths[i], 5, 0};

		assert_int_equal(pinion_mr_table_insert(&table, &range, PINION_MR_UNREADABLE, 0),
				 0);
		assert_int_equal(lkey_of(range.start, 1), NO_LKEY);
		assert_non_null(
			pinion_mr_table_find(&table, range.end - 1, 1, PINION_MR_UNREADABLE));
		assert_false(pinion_mr_table_has_unreadable(&table, range.start - 9000, 9000));
		assert_true(pinion_mr_table_has_unreadable(&table, range.start - 9000, 9001));
		assert_true(pinion_mr_table_has_unreadable(&table, range.start - 20000, 60000));
		assert_true(pinion_mr_table_has_unreadable(&table, range.end - 1, 9000));
		assert_false(pinion_mr_table_has_unreadable(&table, range.end, 9000));
		pinion_mr_table_remove(&table, &range);
		assert_false(pinion_mr_table_has_unreadable(&table, range.start, 1));
	}
}

static struct {
	uint32_t epoch;
	bool stop;
	unsigned long lookups;
	unsigned long wrong;
} reader;

static void *
look_up_until_stopped(void *unused __rte_unused)
{
	while (!__atomic_load_n(&reader.stop, __ATOMIC_RELAXED)) {
		uint32_t passing;

		pinion_epoch_enter(&reader.epoch);
		passing = lkey_of(BASE + 2000, 100);
		reader.wrong += lkey_of(BASE, 1000) != 1 || (passing != NO_LKEY && passing != 2);
		pinion_epoch_leave(&reader.epoch);
		if (__atomic_add_fetch(&reader.lookups, 1, __ATOMIC_RELAXED) % 64 == 0)
			sched_yield();
	}
	return NULL;
}

/* Few entries are spare, so that each is soon used again for another range in the same chain. */
TEST(lookups_race_with_the_writer)
{
	pthread_t thread;

	fill_up(3);
	insert(BASE, 1000, 1);
	assert_int_equal(pthread_create(&thread, NULL, look_up_until_stopped, NULL), 0);
	for (int i = 0; i < 20000 || __atomic_load_n(&reader.lookups, __ATOMIC_RELAXED) < 20000;
	     i++) {
		struct pinion_mr_range range = insert(BASE + 2000 + i % 2 * 1000, 500, 2 + i % 2);

		pinion_mr_table_remove(&table, &range);
		pinion_epoch_fence();
		while (!pinion_epoch_wait(&reader.epoch))
			;
		pinion_mr_table_recycle(&table);
	}
	__atomic_store_n(&reader.stop, true, __ATOMIC_RELAXED);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_int_equal(reader.wrong, 0);
}

/* Counts the groups of so many chains that 4,096 evenly spaced cells lead to. */
static unsigned int
groups_touched(uintptr_t stride, size_t chains)
{
	bool touched[RTE_DIM(table.chains)] = {false};
	unsigned int count = 0;

	for (uintptr_t i = 0; i < 4096; i++) {
		bool *group = &touched[pinion_mr_table_hash((BASE >> 12) + i * stride) / chains];

		count += !*group;
		*group = true;
	}
	return count;
}

TEST(cells_get_chains_of_their_own_in_few_cache_lines)
{
	for (uintptr_t stride = 1; stride <= 1100; stride++)
		assert_true(groups_touched(stride, 1) >= 3500);
	for (uintptr_t stride = 2048; stride <= 1 << 18; stride *= 2)
		assert_true(groups_touched(stride, 1) >= 3500);
	assert_in_range(groups_touched(1, 64 / sizeof(table.chains[0])), 256, 258);
}

TEST(only_a_burst_under_way_is_waited_for)
{
	uint32_t epoch = UINT32_MAX - 1;

	assert_true(pinion_epoch_wait(&epoch));
	pinion_epoch_enter(&epoch);
	assert_false(pinion_epoch_wait(&epoch));
	pinion_epoch_leave(&epoch);
	assert_true(pinion_epoch_wait(&epoch));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(an_lkey_covers_exactly_its_bytes, fresh_table),
		cmocka_unit_test_setup(random_ranges_agree_with_a_linear_search, fresh_table),
		cmocka_unit_test_setup(a_full_table_refuses_and_recovers_only_by_recycling,
				       fresh_table),
		cmocka_unit_test_setup(terabytes_fit_in_a_hundred_thousand_ranges, fresh_table),
		cmocka_unit_test_setup(only_who_asks_finds_an_unreadable_range, fresh_table),
		cmocka_unit_test_setup(lookups_race_with_the_writer, fresh_table),
		cmocka_unit_test(cells_get_chains_of_their_own_in_few_cache_lines),
		cmocka_unit_test(only_a_burst_under_way_is_waited_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
