/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A seeded walk through pools, maps, frees and sends, against a model of who owns what: each slot
 * of an arena is unowned, a pool's, a mapping's or both, and heap blocks come and go beside it.
 */

#include "rig.h"
#include "rte_pmd_pinion.h"

#define SLOTS 12
#define SLOT_SIZE (32 * PAGE)
#define MBUFS 40
#define BLOCKS 4
#define BLOCK_SIZE (4 * MIB)

static struct slot {
	char *start;
	struct rte_mempool *pool;
	char *pool_start;
	bool pinned;
	char *map;
	size_t map_length;
	bool unmapped[SLOT_SIZE]; /* the bytes that were mapped once, and are no longer */
	bool in_flight;
} slots[SLOTS];

static struct {
	char *start;
	struct rte_mempool *pool;
	uint32_t next;
} blocks[BLOCKS];

static struct port port;
/* Heap pages are registered when the driver gets to it, so those sends may go either way. */
static uint64_t least_copied, most_copied, dropped;

static void
settle(void)
{
	drain(port.stream);
	for (size_t i = 0; i < SLOTS; i++)
		slots[i].in_flight = false;
	for (size_t i = 0; i < BLOCKS; i++)
		blocks[i].next = 0;
}

static void
toggle_pool(struct slot *slot)
{
	if (slot->in_flight)
		settle();
	if (slot->pool != NULL) {
		pool_free(slot->pool);
		slot->pool = NULL;
		return;
	}
	slot->pool_start = slot->start + random_below(200) * RTE_CACHE_LINE_SIZE;
	slot->pinned = random_below(3) == 0;
	slot->pool = slot->pinned ? pool_pinned(slot->pool_start, MBUFS, pool_size(1)) :
				    pool_on(slot->pool_start, MBUFS);
	/* Only so that the model knows when it has its key. */
	if (slot->pinned)
		CHECK_OK(rte_pmd_pinion_pool_register(port.id, slot->pool));
}

/* These may happen with packets in flight, whichever key they were posted with. */
static void
change_map(struct slot *slot)
{
	size_t offset = random_below(SLOT_SIZE / 2), length = 1 + random_below(SLOT_SIZE - offset);
	struct rte_pmd_pinion_mr_change move = {.flags = RTE_PMD_PINION_MR_CHANGE_RANGE,
						.addr = slot->start + offset,
						.length = length};

	if (slot->map != NULL)
		memset(&slot->unmapped[slot->map - slot->start], true, slot->map_length);
	if (slot->map != NULL && random_below(2)) {
		CHECK_OK(dma_unmap(&port, slot->map, slot->map_length));
		slot->map = NULL;
		/* That may have taken the keys of pinned buffers along, until their next use. */
		if (slot->pool != NULL && slot->pinned)
			CHECK_OK(rte_pmd_pinion_pool_register(port.id, slot->pool));
		return;
	}
	if (slot->map == NULL)
		CHECK_OK(dma_map(&port, move.addr, length));
	else
		CHECK_OK(rte_pmd_pinion_mr_reregister(port.id, slot->map, &move, NULL, NULL));
	memset(&slot->unmapped[offset], false, length);
	slot->map = move.addr;
	slot->map_length = length;
}

static void
send_from_slot(struct slot *slot)
{
	char *data = slot->start + random_below(SLOT_SIZE - LONG_FRAME);

	if (slot->pool != NULL) {
		if (rte_mempool_avail_count(slot->pool) < 8)
			settle();
		transmit_from(port.stream, slot->pool, 1 + random_below(8), LONG_FRAME);
	} else {
		bool mapped = slot->map != NULL && data >= slot->map &&
			      data + LONG_FRAME <= slot->map + slot->map_length;

		if (slot->in_flight || !mapped)
			settle();
		transmit_one(port.stream, packet_at(port.stream, data, LONG_FRAME));
		if (memchr(&slot->unmapped[data - slot->start], true, LONG_FRAME) != NULL) {
			CHECK_XSTAT(&port, "tx_no_key_packets", ++dropped);
			write_off(port.stream);
			return;
		}
		least_copied += !mapped;
		most_copied += !mapped;
	}
	slot->in_flight = true;
}

static void
use_heap(size_t i)
{
	if (blocks[i].start == NULL) {
		blocks[i].start = rte_malloc(NULL, BLOCK_SIZE, 0);
		blocks[i].pool = POOL(100 + random_below(2000));
		CHECK(blocks[i].start != NULL);
	} else if (random_below(6) == 0 || blocks[i].next == 32) {
		settle();
		rte_free(blocks[i].start);
		pool_free(blocks[i].pool);
		blocks[i].start = NULL;
	} else {
		char *data = blocks[i].start + blocks[i].next++ * (BLOCK_SIZE / 32);

		transmit_one(port.stream, packet_at(port.stream, data, LONG_FRAME));
		transmit_from(port.stream, blocks[i].pool, 1, LONG_FRAME);
		most_copied++;
	}
}

/* The card has exactly the keys that the slot's owners call for, unless descriptors hold more. */
static void
check_slot(const struct slot *slot)
{
	unsigned int owners = (slot->pool != NULL) + (slot->map != NULL);
	uint32_t key;

	if (slot->pool != NULL)
		CHECK_OK(rte_pmd_pinion_mr_lookup(port.id, slot->pool_start, pool_size(MBUFS),
						  &key));
	if (slot->map != NULL)
		CHECK_OK(rte_pmd_pinion_mr_lookup(port.id, slot->map, slot->map_length, &key));
	if (owners == 0)
		CHECK_EQUAL(rte_pmd_pinion_mr_lookup(port.id, slot->start + SLOT_SIZE / 2, 1, &key),
			    -ENOENT);
	if (!slot->in_flight)
		WAIT_FOR(keys_touching(slot->start, SLOT_SIZE) == owners);
}

SCENARIO(random_owners, .tags = "mr soft-roce", .memory = "huge no-huge", .slow = true)
{
	char *arena = area_mappable(SLOTS * SLOT_SIZE);

	port = port_open((struct port_options){0});
	pause_card(true);
	for (size_t i = 0; i < SLOTS; i++)
		slots[i].start = arena + i * SLOT_SIZE;
	for (unsigned int step = 0; step < repeats(1000, 20000); step++) {
		struct slot *slot = &slots[random_below(SLOTS)];
		unsigned int action = random_below(100);

		if (action < 10) {
			toggle_pool(slot);
		} else if (action < 20) {
			change_map(slot);
		} else if (action < 35) {
			if (slot->pool == NULL && slot->map == NULL && !slot->in_flight)
				area_replace(slot->start, SLOT_SIZE);
		} else if (action < 50) {
			use_heap(random_below(BLOCKS));
		} else if (action < 57) {
			settle();
		} else if (action < 58) {
			settle();
			CHECK_OK(rte_eth_dev_stop(port.id) || rte_eth_dev_start(port.id));
		} else {
			send_from_slot(slot);
		}
		check_slot(slot);
	}
	settle();
	CHECK(least_copied > 0 && xstat(&port, "tx_copied_packets") >= least_copied);
	CHECK(xstat(&port, "tx_copied_packets") <= most_copied);
	CHECK_EQUAL(account(0).error_completions, 0);
	port_close(&port);
	for (size_t i = 0; i < SLOTS; i++)
		if (slots[i].pool != NULL)
			pool_free(slots[i].pool);
	for (size_t i = 0; i < BLOCKS; i++) {
		if (blocks[i].start != NULL)
			pool_free(blocks[i].pool);
		rte_free(blocks[i].start);
	}
	area_free(arena, SLOTS * SLOT_SIZE);
}
