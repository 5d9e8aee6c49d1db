/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_eal.h>

#include "device/mempool_cache.h"
#include "unit.h"

#define OBJECTS 255

/* Frees every object of a real pool, far past what its cache holds, and takes them all again. */
static void
check_round_trip(unsigned int cache_size, size_t lcore)
{
	struct rte_mempool *pool = rte_mempool_create("pool", OBJECTS, 64, cache_size, 0, NULL,
						      NULL, NULL, NULL, SOCKET_ID_ANY, 0);
	void *objects[OBJECTS];

	assert_non_null(pool);
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < OBJECTS; i++) {
			assert_int_equal(rte_mempool_get(pool, &objects[i]), 0);
			for (size_t earlier = 0; earlier < i; earlier++)
				assert_ptr_not_equal(objects[i], objects[earlier]);
		}
		for (size_t i = 0; i < OBJECTS; i++) {
			pinion_mempool_put(pool, objects[i], lcore);
			assert_int_equal(rte_mempool_avail_count(pool), i + 1);
		}
	}
	rte_mempool_free(pool);
}

TEST(the_public_call_serves_until_the_check_has_passed)
{
	assert_false(pinion_mempool_cache_usable(rte_lcore_id()));
	check_round_trip(32, rte_lcore_id());
}

TEST(a_known_release_passes_the_check)
{
	assert_true(pinion_mempool_cache_check());
	assert_int_equal(pinion_mempool_cache_usable(rte_lcore_id()),
			 PINION_MEMPOOL_CACHE_IS_PLAIN);
	assert_false(pinion_mempool_cache_usable(LCORE_ID_ANY));
}

TEST(no_object_is_lost_or_doubled)
{
	check_round_trip(0, rte_lcore_id());
	check_round_trip(32, rte_lcore_id());
	check_round_trip(32, LCORE_ID_ANY);
}

int
main(void)
{
	char eal[] = "unit --no-huge -m 32 --no-pci --no-shconf --no-telemetry", *words[8];
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_public_call_serves_until_the_check_has_passed),
		cmocka_unit_test(a_known_release_passes_the_check),
		cmocka_unit_test(no_object_is_lost_or_doubled),
	};
	int count = 0;

	for (char *word = strtok(eal, " "); word != NULL; word = strtok(NULL, " "))
		words[count++] = word;
	if (rte_eal_init(count, words) < 0)
		return EXIT_FAILURE;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
