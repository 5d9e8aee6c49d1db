/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_mbuf.h>

#include "mr/mempool.h"
#include "unit.h"

#define PAGE ((size_t)4096)
#define HUGE ((size_t)RTE_PGSIZE_2M)
#define HUGEPAGES_FROM (64 * HUGE)

static size_t
page_size(uintptr_t address)
{
	return address >= HUGEPAGES_FROM ? HUGE : PAGE;
}

/* Checks the extents of a pool with these chunks. A pair of zeros ends each list. */
static void
check_pool(const struct pinion_extent *chunks, const struct pinion_extent *expected)
{
	struct rte_mempool pool = {0};
	struct rte_mempool_memhdr headers[8];
	struct pinion_extents extents = {0};
	size_t count = 0;

	STAILQ_INIT(&pool.mem_list);
	for (size_t i = 0; chunks[i].end != 0; i++) {
		headers[i].addr = (void *)chunks[i].start;
		headers[i].len = chunks[i].end - chunks[i].start;
		STAILQ_INSERT_TAIL(&pool.mem_list, &headers[i], next);
	}
	assert_int_equal(pinion_mempool_extents(&pool, page_size, &extents), 0);
	while (expected[count].end != 0)
		count++;
	assert_int_equal(extents.count, count);
	if (count > 0)
		assert_memory_equal(extents.items, expected, count * sizeof(*expected));
	free(extents.items);
}

#define LIST(...) ((const struct pinion_extent[]){__VA_ARGS__, {0, 0}})

TEST(neighbours_merge_in_any_order)
{
	check_pool(LIST({3 * PAGE, 4 * PAGE}, {9 * PAGE, 10 * PAGE}, {PAGE, 2 * PAGE},
			{2 * PAGE, 3 * PAGE}),
		   LIST({PAGE, 4 * PAGE}, {9 * PAGE, 10 * PAGE}));
}

TEST(a_page_between_chunks_is_left_out)
{
	check_pool(LIST({3 * PAGE + 1, 3 * PAGE + 2}, {PAGE + 5, 2 * PAGE}),
		   LIST({PAGE, 2 * PAGE}, {3 * PAGE, 4 * PAGE}));
}

TEST(a_chunk_inside_another_adds_nothing)
{
	check_pool(LIST({PAGE, 9 * PAGE}, {20 * PAGE, 21 * PAGE}, {2 * PAGE, 3 * PAGE},
			{8 * PAGE, 9 * PAGE + 1}),
		   LIST({PAGE, 10 * PAGE}, {20 * PAGE, 21 * PAGE}));
}

TEST(rounding_follows_the_pages_underneath)
{
	const uintptr_t base = HUGEPAGES_FROM;

	check_pool(LIST({base + HUGE + 9 * PAGE, base + 2 * HUGE}, {base + 100, base + 200},
			{base + 4 * HUGE - 1, base + 4 * HUGE + 1},
			{100 * PAGE + 1, 101 * PAGE + 1}),
		   LIST({100 * PAGE, 102 * PAGE}, {base, base + 2 * HUGE},
			{base + 3 * HUGE, base + 5 * HUGE}));
}

TEST(an_empty_pool_has_no_extent)
{
	check_pool(LIST({0, 0}), LIST({0, 0}));
	check_pool(LIST({PAGE + 1, PAGE + 1}), LIST({0, 0}));
}

TEST(many_shuffled_pages_become_one)
{
	enum {
		PAGES = 100003
	};
	struct pinion_extents extents = {0};

	for (size_t i = 0; i < PAGES; i++)
		assert_int_equal(
			pinion_extents_add(&extents, (1 + i * 7919 % PAGES) * PAGE, 1, PAGE), 0);
	pinion_extents_merge(&extents);
	assert_int_equal(extents.count, 1);
	assert_int_equal(extents.items[0].end - extents.items[0].start, PAGES * PAGE);
	free(extents.items);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(neighbours_merge_in_any_order),
		cmocka_unit_test(a_page_between_chunks_is_left_out),
		cmocka_unit_test(a_chunk_inside_another_adds_nothing),
		cmocka_unit_test(rounding_follows_the_pages_underneath),
		cmocka_unit_test(an_empty_pool_has_no_extent),
		cmocka_unit_test(many_shuffled_pages_become_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
