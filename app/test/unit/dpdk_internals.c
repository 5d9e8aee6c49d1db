/* SPDX-License-Identifier: BSD-3-Clause */

/* What the driver assumes of DPDK's internals, tried on the release that it is built for. */

#include <pthread.h>
#include <unistd.h>

#include <ethdev_driver.h>
#include <rte_eal.h>
#include <rte_malloc.h>
#include <rte_mbuf.h>

#include "device/mempool_cache.h"
#include "mr/mempool.h"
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

static void *
free_pool(void *pool)
{
	rte_mempool_free(pool);
	return NULL;
}

static int joined_in_walk;

/* This asserts nothing, since a failure would jump out with DPDK's lock held. */
static void
free_meanwhile(struct rte_mempool *pool, void *thread)
{
	if (pthread_create(thread, NULL, free_pool, pool) != 0)
		return;
	/* On a busy machine this can miss a fault, but it cannot report one that is not there. */
	usleep(50000);
	joined_in_walk = pthread_tryjoin_np(*(pthread_t *)thread, NULL);
}

TEST(no_pool_is_freed_during_a_walk)
{
	pthread_t thread = 0;

	assert_non_null(rte_pktmbuf_pool_create("walked", OBJECTS, 0, 0, 256, SOCKET_ID_ANY));
	pinion_mempool_walk(free_meanwhile, &thread);
	assert_int_equal(joined_in_walk, EBUSY);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_null(rte_mempool_lookup("walked"));
}

static void
note_last(struct rte_mempool *pool __rte_unused, void *last, void *mbuf,
	  unsigned int index __rte_unused)
{
	*(struct rte_mbuf **)last = mbuf;
}

TEST(the_list_of_objects_leads_to_pinned_buffers)
{
	const size_t length = (size_t)OBJECTS * 256;
	struct rte_pktmbuf_extmem memory = {rte_malloc(NULL, length, 0), RTE_BAD_IOVA, length, 256};
	struct rte_mempool *pool = rte_pktmbuf_pool_create_extbuf("pinned", OBJECTS, 0, 0, 256,
								  SOCKET_ID_ANY, &memory, 1);
	uintptr_t start = (uintptr_t)memory.buf_ptr;
	struct rte_mbuf_ext_shared_info *info;
	struct rte_mbuf *last = NULL;

	assert_non_null(pool);
	assert_true(pinion_mempool_has_buffers(pool));
	assert_true(pinion_mempool_overlaps(pool, start, 1));
	assert_true(pinion_mempool_overlaps(pool, start + length - 1, 1));
	assert_false(pinion_mempool_overlaps(pool, start + length, 1));
	/* DPDK gives the mbufs their buffers through this iterator. */
	rte_mempool_obj_iter(pool, note_last, &last);
	info = last->shinfo;
	last->shinfo = NULL;
	assert_false(pinion_mempool_has_buffers(pool));
	last->shinfo = info;
	rte_mempool_free(pool);
	rte_free(memory.buf_ptr);
}

static uint16_t
read_queue(void *queue, struct rte_mbuf **mbufs __rte_unused, uint16_t count __rte_unused)
{
	return *(uint16_t *)queue;
}

/* A secondary process fills the fast path's table, and ends a port, as this does. */
TEST(bursts_need_only_the_fast_path_table)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocate("port");
	uint16_t port_id = dev->data->port_id, answer = 7;
	struct rte_eth_fp_ops *ops = &rte_eth_fp_ops[port_id];
	void *queues[] = {NULL, &answer};
	struct rte_mbuf *mbufs[8] = {0};

	ops->rxq = (struct rte_ethdev_qdata){queues, (void *)dev->post_rx_burst_cbs};
	ops->txq = (struct rte_ethdev_qdata){queues, (void *)dev->pre_tx_burst_cbs};
	ops->rx_pkt_burst = ops->tx_pkt_burst = read_queue;
	dev->state = RTE_ETH_DEV_ATTACHED;
	assert_true(rte_eth_dev_is_valid_port(port_id));
	dev->state = RTE_ETH_DEV_UNUSED;
	dev->data = NULL;
	assert_false(rte_eth_dev_is_valid_port(port_id));
	assert_int_equal(rte_eth_dev_count_total(), 0);
	assert_int_equal(rte_eth_rx_burst(port_id, 1, mbufs, RTE_DIM(mbufs)), answer);
	assert_int_equal(rte_eth_tx_burst(port_id, 1, mbufs, RTE_DIM(mbufs)), answer);
	ops->rxq.data = ops->txq.data = NULL;
}

int
main(void)
{
	char eal[] = "unit --no-huge -m 32 --no-pci --no-shconf --no-telemetry", *words[8];
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_public_call_serves_until_the_check_has_passed),
		cmocka_unit_test(a_known_release_passes_the_check),
		cmocka_unit_test(no_object_is_lost_or_doubled),
		cmocka_unit_test(no_pool_is_freed_during_a_walk),
		cmocka_unit_test(the_list_of_objects_leads_to_pinned_buffers),
		cmocka_unit_test(bursts_need_only_the_fast_path_table),
	};
	int count = 0;

	for (char *word = strtok(eal, " "); word != NULL; word = strtok(NULL, " "))
		words[count++] = word;
	if (rte_eal_init(count, words) < 0)
		return EXIT_FAILURE;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
