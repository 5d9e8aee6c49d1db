/* SPDX-License-Identifier: BSD-3-Clause */

/* Scenarios that only a real kernel can judge. Nothing else may use hugepages meanwhile. */

#include <infiniband/verbs.h>

#include "../ports/rig.h"
#include "rte_pmd_pinion.h"

#define HUGEPAGE (2 * MIB)
#define BLOCK (4 * HUGEPAGE)

static unsigned int refusals;

int
ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access)
{
	typeof(ibv_rereg_mr) *real = dlvsym(RTLD_NEXT, "ibv_rereg_mr", "IBVERBS_1.1");
	int result = real(mr, flags, pd, addr, length, access);

	refusals += result == IBV_REREG_MR_ERR_CMD && errno == EOPNOTSUPP;
	return result;
}

static unsigned long
free_hugepages(void)
{
	FILE *file = fopen("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages", "r");
	char text[32];

	CHECK(file != NULL && fgets(text, sizeof(text), file) != NULL);
	fclose(file);
	return strtoul(text, NULL, 10);
}

static char *
new_block(void)
{
	char *block = rte_malloc(NULL, BLOCK, HUGEPAGE);

	CHECK(block != NULL);
	return block;
}

SCENARIO(hugepages_come_back, .needs = "soft-roce", .memory = "huge in-memory")
{
	const unsigned long before_probe = free_hugepages();
	struct port port = port_open((struct port_options){0});
	const unsigned long at_rest = free_hugepages();
	const uint64_t pinned = account(0).pinned_bytes;
	struct rte_mempool *pool = POOL(8192);
	struct rte_pmd_pinion_pd pd;
	struct ibv_mr *forgotten;
	char *block;

	transmit_from(port.stream, pool, 64, LONG_FRAME);
	drain(port.stream);
	CHECK(account(0).pinned_bytes > pinned + 16 * MIB);
	pool_free(pool);
	WAIT_FOR(free_hugepages() == at_rest);

	block = new_block();
	send_at(port.stream, block + HUGEPAGE, LONG_FRAME);
	WAIT_FOR(account(0).pinned_bytes == pinned + HUGEPAGE);
	rte_free(block);
	WAIT_FOR(free_hugepages() == at_rest);

	block = new_block();
	CHECK_OK(dma_map(&port, block, BLOCK));
	CHECK_EQUAL(account(0).pinned_bytes, pinned + BLOCK);
	rte_free(block);
	WAIT_FOR(free_hugepages() == at_rest);

	/* This is what a key that outlived its pages would look like. */
	CHECK_OK(rte_pmd_pinion_pd_alloc(port.id, &pd));
	block = new_block();
	forgotten = ibv_reg_mr_iova2(pd.verbs, block + HUGEPAGE, 1, (uintptr_t)block + HUGEPAGE, 0);
	CHECK(forgotten != NULL);
	rte_free(block);
	CHECK_EQUAL(free_hugepages(), at_rest - 1);
	CHECK_OK(ibv_dereg_mr(forgotten));

	port_close(&port);
	WAIT_FOR(free_hugepages() >= before_probe);
}

static int
resize(const struct port *port, char *area, size_t length, struct rte_pmd_pinion_mr *region)
{
	const struct rte_pmd_pinion_mr_change change = {
		.flags = RTE_PMD_PINION_MR_CHANGE_RANGE, .addr = area, .length = length};

	return rte_pmd_pinion_mr_reregister(port->id, area, &change, region, NULL);
}

/* Soft-RoCE refuses ibv_rereg_mr(), so the driver must get there another way. */
SCENARIO(reregistration_refused, .needs = "soft-roce")
{
	struct port port = port_open((struct port_options){0});
	struct background traffic = {.stream = port.stream, .area_size = 32 * PAGE};
	char *area = traffic.area = area_mappable(MIB);
	struct rte_pmd_pinion_mr region;
	uint64_t pinned;

	CHECK_OK(rte_eth_dev_stop(port.id));
	pinned = account(0).pinned_bytes;
	CHECK_OK(dma_map(&port, area, 4 * PAGE));
	CHECK_OK(resize(&port, area, 64 * PAGE, &region));
	CHECK_EQUAL(refusals, 1);
	CHECK_EQUAL(account(0).pinned_bytes, pinned + 64 * PAGE);

	/* With no room for the new range either, the old one comes back. */
	sim->set_lock_limit(pinned + 64 * PAGE);
	CHECK_EQUAL(resize(&port, area, MIB, &region), -ENOMEM);
	sim->set_lock_limit(UINT64_MAX);
	CHECK_EQUAL(refusals, 2);
	CHECK_EQUAL(region.length, 64 * PAGE);
	CHECK_XSTAT(&port, "mr_pinned_bytes", account(0).pinned_bytes);
	CHECK_OK(rte_eth_dev_start(port.id));
	send_at(port.stream, area + 64 * PAGE - LONG_FRAME, LONG_FRAME);

	/* A running port makes the new key first, and never asks. */
	pinned = account(0).pinned_bytes - region.length;
	background_start(&traffic);
	for (unsigned int round = 0; round < repeats(50, 1000); round++)
		CHECK_OK(resize(&port, area, (32 + random_below(200)) * PAGE, &region));
	background_stop(&traffic);
	WAIT_FOR(account(0).pinned_bytes == pinned + region.length);
	CHECK_EQUAL(refusals, 2);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, MIB);
}
