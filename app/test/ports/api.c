/* SPDX-License-Identifier: BSD-3-Clause */

/* rte_pmd_pinion.h, from an application that links the plugin. */

#include <infiniband/mlx5dv.h>

#include "device_memory.h"

#define CHANGE_RANGE RTE_PMD_PINION_MR_CHANGE_RANGE
#define CHANGE_ACCESS RTE_PMD_PINION_MR_CHANGE_ACCESS
#define CHANGE_PD RTE_PMD_PINION_MR_CHANGE_PD
#define CHANGE(...) (&(struct rte_pmd_pinion_mr_change){__VA_ARGS__})

static unsigned int rereg_calls;
static int forced_result;

/* Stands in front of libibverbs, as three of the five errors come from inside that library. */
int
ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access)
{
	typeof(ibv_rereg_mr) *real = dlvsym(RTLD_NEXT, "ibv_rereg_mr", "IBVERBS_1.1");
	int forced = forced_result;

	rereg_calls++;
	forced_result = 0;
	if (forced == 0)
		return real(mr, flags, pd, addr, length, access);
	if (forced == IBV_REREG_MR_ERR_DO_FORK_OLD)
		CHECK_OK(real(mr, flags, pd, addr, length, access));
	errno = ENOMEM;
	return forced;
}

static bool
uses_devx(void)
{
	return strstr(common_devargs, "devx") != NULL;
}

static void
check_on_card(const struct rte_pmd_pinion_mr *region)
{
	struct sim_key key = key_on_card(region->lkey);

	CHECK(key.start == (uintptr_t)region->addr && key.length == region->length);
	CHECK_EQUAL(key.access, region->access);
	/* libmlx4 does not tell the card's number for a PD. */
	CHECK(is_connectx3 || key.pd_number == region->pd_number);
	CHECK_EQUAL(key.devx, uses_devx());
}

static struct rte_pmd_pinion_mr
region_at(const struct port *port, const void *address)
{
	struct rte_pmd_pinion_mr regions[64];
	int count = rte_pmd_pinion_mr_list(port->id, regions, RTE_DIM(regions));

	CHECK(count >= 0 && count <= (int)RTE_DIM(regions));
	for (int i = 0; i < count; i++)
		if ((uintptr_t)address - (uintptr_t)regions[i].addr < regions[i].length &&
		    regions[i].owner != RTE_PMD_PINION_MR_RETIRED)
			return regions[i];
	FAIL("no region holds %p", address);
}

/* Makes a change that must succeed, and returns whether the key was kept. */
static bool
change(const struct port *port, void *address, const struct rte_pmd_pinion_mr_change *what)
{
	uint32_t old_key = region_at(port, address).lkey;
	struct rte_pmd_pinion_mr region;
	bool kept;

	CHECK_OK(rte_pmd_pinion_mr_reregister(port->id, address, what, &region, &kept));
	CHECK(!kept || region.lkey == old_key);
	CHECK(!(what->flags & CHANGE_RANGE) ||
	      (region.addr == what->addr && region.length == what->length));
	CHECK(!(what->flags & CHANGE_ACCESS) || region.access == what->access);
	check_on_card(&region);
	return kept;
}

SCENARIO(pools_ahead_of_use, .tags = "mr")
{
	struct port port = port_open((struct port_options){.devargs = "mr_mempool_reg_en=0"});
	char *area = area_mappable(pool_size(64)), *inside = area + 5000;
	struct rte_mempool *pool = pool_on(area, 64);
	struct rte_pmd_pinion_mr region;
	uint32_t key;

	CHECK_EQUAL(rte_pmd_pinion_mr_lookup(port.id, inside, 100, &key), -ENOENT);
	CHECK_EQUAL(rte_pmd_pinion_pool_release(port.id, pool), -ENOENT);
	CHECK_OK(rte_pmd_pinion_pool_register(port.id, pool));
	CHECK_OK(rte_pmd_pinion_pool_register(port.id, pool));
	region = region_at(&port, inside);
	check_on_card(&region);
	CHECK(region.owner == RTE_PMD_PINION_MR_POOL && region.users == 2);
	CHECK(strcmp(region.name, pool->name) == 0);
	CHECK_OK(rte_pmd_pinion_mr_lookup(port.id, region.addr, region.length, &key));
	CHECK_EQUAL(key, region.lkey);
	CHECK_EQUAL(rte_pmd_pinion_mr_lookup(port.id, region.addr, region.length + 1, &key),
		    -ENOENT);
	send_whole_pool(port.stream, pool, LONG_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);

	CHECK_OK(rte_pmd_pinion_pool_release(port.id, pool));
	CHECK_EQUAL(keys_touching(inside, 1), 1);
	CHECK_OK(rte_pmd_pinion_pool_release(port.id, pool));
	CHECK_EQUAL(keys_touching(inside, 1), 0);
	/* The application cannot release a queue's reference. Freeing a pool releases its own. */
	CHECK_EQUAL(rte_pmd_pinion_pool_release(port.id, port.pool), -ENOENT);
	CHECK_OK(rte_pmd_pinion_pool_register(port.id, pool));
	pool_free(pool);
	CHECK_EQUAL(keys_touching(inside, 1), 0);
	CHECK_EQUAL(rte_pmd_pinion_mr_list(port.id, NULL, 0), sim->keys(0, NULL, 0));
	port_close(&port);
	area_free(area, pool_size(64));
}

SCENARIO(bad_api_calls, .tags = "mr")
{
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(4 * PAGE);
	const struct rte_pmd_pinion_mr_change refused[] = {
		{.flags = 1u << 9},
		{.flags = CHANGE_RANGE, .addr = area},
		{.flags = CHANGE_RANGE, .length = PAGE},
		{.flags = CHANGE_RANGE, .addr = &port, .length = 1},
		{.flags = CHANGE_RANGE, .addr = area, .length = SIZE_MAX},
		{.flags = CHANGE_ACCESS, .access = IBV_ACCESS_REMOTE_WRITE},
		{.flags = CHANGE_ACCESS, .access = IBV_ACCESS_REMOTE_ATOMIC},
	};
	struct rte_pmd_pinion_mr region;
	const struct rte_pmd_pinion_pd unknown = {.number = 0xabcdef};
	struct ibv_context *context;
	bool kept;

	CHECK_OK(rte_eal_hotplug_add("vdev", "net_null0", ""));
	CHECK_EQUAL(rte_pmd_pinion_context_get(port.id + 1, &context), -ENOTSUP);
	CHECK_OK(rte_eal_hotplug_remove("vdev", "net_null0"));
	CHECK_EQUAL(rte_pmd_pinion_context_get(7, &context), -ENODEV);
	CHECK_EQUAL(rte_pmd_pinion_context_get(UINT16_MAX, &context), -ENODEV);
	CHECK_EQUAL(rte_pmd_pinion_context_get(port.id, NULL), -EINVAL);
	CHECK_EQUAL(rte_pmd_pinion_pool_register(port.id, NULL), -EINVAL);
	CHECK_EQUAL(rte_pmd_pinion_mr_list(port.id, NULL, 1), -EINVAL);
	CHECK_EQUAL(rte_pmd_pinion_mr_lookup(port.id, area, 0, &region.lkey), -EINVAL);
	CHECK_EQUAL(rte_pmd_pinion_pd_free(port.id, &(struct rte_pmd_pinion_pd){0}), -ENOENT);

	CHECK_OK(dma_map(&port, area, PAGE) || dma_map(&port, area + 2 * PAGE, PAGE));
	for (size_t i = 0; i < RTE_DIM(refused); i++) {
		CHECK_EQUAL(
			rte_pmd_pinion_mr_reregister(port.id, area, &refused[i], &region, &kept),
			-EINVAL);
		CHECK(kept && region.addr == area && region.length == PAGE);
	}
	/* A bare number means nothing to verbs, and this one means nothing to the firmware. */
	CHECK_EQUAL(rte_pmd_pinion_mr_reregister(
			    port.id, area, CHANGE(.flags = CHANGE_PD, .pd = &unknown), NULL, NULL),
		    uses_devx() ? -EREMOTEIO : -EINVAL);
	CHECK_EQUAL(rte_pmd_pinion_mr_reregister(port.id, area + 1, CHANGE(0), &region, NULL),
		    -ENOENT);
	CHECK_EQUAL(region.length, 0);
	CHECK_EQUAL(rte_pmd_pinion_mr_reregister(
			    port.id, area,
			    CHANGE(.flags = CHANGE_RANGE, .addr = area, .length = 2 * PAGE + 1),
			    NULL, NULL),
		    -EEXIST);
	send_at(port.stream, area, LONG_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, 4 * PAGE);
}

SCENARIO(reregister_stopped, .tags = "mr")
{
	const uint32_t all =
		IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(MIB);
	uint64_t pinned;

	CHECK_OK(dma_map(&port, area, 16 * PAGE));
	CHECK_OK(rte_eth_dev_stop(port.id));
	pinned = account(0).pinned_bytes;
	CHECK(change(&port, area, CHANGE(0)));
	CHECK_EQUAL(change(&port, area, CHANGE(.flags = CHANGE_ACCESS, .access = all)),
		    !uses_devx());
	CHECK_EQUAL(rereg_calls, !uses_devx());

	/* Fewer rights need no second pin with either back end, even for a moment. */
	sim->set_lock_limit(pinned);
	CHECK_EQUAL(change(&port, area, CHANGE(.flags = CHANGE_ACCESS, .access = 0)), !uses_devx());
	sim->set_lock_limit(UINT64_MAX);
	CHECK_EQUAL(account(0).pinned_bytes, pinned);
	CHECK_XSTAT(&port, "mr_pinned_bytes", pinned);

	/* Far more pages than the key has room for. */
	CHECK(!change(&port, area,
		      CHANGE(.flags = CHANGE_RANGE | CHANGE_ACCESS, .addr = area + PAGE,
			     .length = MIB - PAGE, .access = IBV_ACCESS_LOCAL_WRITE)));
	CHECK_XSTAT(&port, "mr_pinned_bytes", account(0).pinned_bytes);
	CHECK_OK(rte_eth_dev_start(port.id));
	send_at(port.stream, area + MIB - LONG_FRAME, LONG_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	transmit_one(port.stream, segment_at(port.pool, area, LONG_FRAME, NULL));
	CHECK_XSTAT(&port, "tx_no_key_packets", 1);
	CHECK_EQUAL(dma_unmap(&port, area, 16 * PAGE), -ENOENT);
	CHECK_OK(dma_unmap(&port, area + PAGE, MIB - PAGE));
	port_close(&port);
	area_free(area, MIB);
}

SCENARIO(reregister_under_traffic, .tags = "mr races linux")
{
	struct port port = port_open((struct port_options){.queues = 2});
	char *area = area_mappable(3 * MIB), *start = area + MIB;
	struct background traffic = {.stream = &port.stream[1], .area = start, .area_size = MIB};
	struct rte_pmd_pinion_mr region;
	uint32_t old_key;
	bool kept;

	/* The old key outlives the call for as long as the card has descriptors with it. */
	CHECK_OK(dma_map(&port, start, MIB));
	old_key = region_at(&port, start).lkey;
	pause_card(true);
	transmit_one(port.stream, packet_at(port.stream, start, LONG_FRAME));
	CHECK(!change(&port, start,
		      CHANGE(.flags = CHANGE_RANGE, .addr = start, .length = 2 * MIB)));
	CHECK_EQUAL(key_on_card(old_key).length, MIB);
	collect(port.stream);
	WAIT_FOR(keys_touching(start, 1) == 1);
	pause_card(false);

	/* Growing, shrinking and moving, always around the part that is being sent from. */
	background_start(&traffic);
	for (unsigned int round = 0; round < repeats(100, 3000); round++) {
		char *next = area + random_below(MIB);
		struct rte_pmd_pinion_mr_change what = {
			.flags = CHANGE_RANGE | CHANGE_ACCESS,
			.addr = next,
			.length = area + 2 * MIB + random_below(MIB) - next,
			.access = random_below(2) * IBV_ACCESS_REMOTE_READ,
		};

		if (round % 5 != 0) {
			CHECK_OK(rte_pmd_pinion_mr_reregister(port.id, start, &what, NULL, NULL));
			start = next;
			continue;
		}
		sim->fail_command(0, 1 + (uses_devx() && round % 2), EAGAIN);
		CHECK_EQUAL(rte_pmd_pinion_mr_reregister(port.id, start, &what, &region, &kept),
			    -EAGAIN);
		CHECK(kept && region.addr == start);
	}
	background_stop(&traffic);
	WAIT_FOR(keys_touching(area, 3 * MIB) == 1);
	CHECK_EQUAL(rereg_calls, 0);
	CHECK_EQUAL(account(0).error_completions, 0);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, 3 * MIB);
}

/* A ConnectX-3 whose translation table has no room for the new range. */
SCENARIO(reregister_on_a_full_card, .needs = "cx3", .tags = "mr")
{
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(MIB);
	struct rte_pmd_pinion_mr region;

	CHECK_OK(dma_map(&port, area, 4 * PAGE));
	CHECK_OK(rte_eth_dev_stop(port.id));
	sim->fail_command(0, 1, ENOMEM);
	CHECK_EQUAL(rte_pmd_pinion_mr_reregister(
			    port.id, area,
			    CHANGE(.flags = CHANGE_RANGE, .addr = area, .length = MIB), &region,
			    NULL),
		    -ENOMEM);
	CHECK_EQUAL(region.length, 4 * PAGE);
	check_on_card(&region);
	CHECK_OK(dma_unmap(&port, area, 4 * PAGE));
	port_close(&port);
	area_free(area, MIB);
}

/* Verbs only. After each result, the port must send from what the caller was told is mapped. */
SCENARIO(reregister_errors, .needs = "verbs-mr", .tags = "mr")
{
	static const struct {
		int forced;
		uint64_t room; /* under the lock limit, beside what is pinned without the mapping */
		int result;
		bool kept;
		size_t length;
	} cases[] = {
		{IBV_REREG_MR_ERR_INPUT, MIB, -ENOMEM, true, 4 * PAGE},
		{IBV_REREG_MR_ERR_DONT_FORK_NEW, MIB, -ENOMEM, true, 4 * PAGE},
		{IBV_REREG_MR_ERR_DO_FORK_OLD, MIB, 0, false, 64 * PAGE},
		{IBV_REREG_MR_ERR_CMD, MIB, 0, false, 64 * PAGE},
		{IBV_REREG_MR_ERR_CMD_AND_DO_FORK_NEW, MIB, 0, false, 64 * PAGE},
		/* The kernel's own: no room for both ranges, for the new one, or for either. */
		{0, 64 * PAGE, 0, false, 64 * PAGE},
		{0, 4 * PAGE, -ENOMEM, false, 4 * PAGE},
		{0, 0, -ENOMEM, false, 0},
	};
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(64 * PAGE);

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct rte_pmd_pinion_mr region;
		uint64_t pinned;
		bool kept;

		/* A ConnectX-3 gets its new range without ibv_rereg_mr(). */
		if (is_connectx3 && cases[i].forced != 0)
			continue;
		CHECK_OK(rte_eth_dev_stop(port.id));
		pinned = account(0).pinned_bytes;
		CHECK_OK(dma_map(&port, area, 4 * PAGE));
		forced_result = cases[i].forced;
		sim->set_lock_limit(pinned + cases[i].room);
		CHECK_EQUAL(rte_pmd_pinion_mr_reregister(port.id, area,
							 CHANGE(.flags = CHANGE_RANGE, .addr = area,
								.length = 64 * PAGE),
							 &region, &kept),
			    cases[i].result);
		sim->set_lock_limit(UINT64_MAX);
		CHECK_EQUAL(rereg_calls, is_connectx3 ? 0 : i + 1);
		CHECK_EQUAL(kept, cases[i].kept);
		CHECK_EQUAL(region.length, cases[i].length);
		CHECK_EQUAL(account(0).pinned_bytes, pinned + region.length);
		CHECK_XSTAT(&port, "mr_pinned_bytes", pinned + region.length);
		CHECK_OK(rte_eth_dev_start(port.id));
		if (region.length > 0)
			send_at(port.stream, area + region.length - LONG_FRAME, LONG_FRAME);
		CHECK_EQUAL(dma_unmap(&port, area, RTE_MAX(region.length, PAGE)),
			    region.length > 0 ? 0 : -ENOENT);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, 64 * PAGE);
}

/* Sends the stream's next frame through a queue of the application's own. */
static void
send_with_verbs(struct stream *stream, struct ibv_pd *pd, void *data, uint32_t key)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 4, NULL, NULL, 0);
	struct ibv_qp *qp = ibv_create_qp(
		pd, &(struct ibv_qp_init_attr){.send_cq = cq,
					       .recv_cq = cq,
					       .cap = {4, is_connectx3, 1, is_connectx3, 0},
					       .qp_type = IBV_QPT_RAW_PACKET});
	struct ibv_sge piece = {(uintptr_t)data, LONG_FRAME, key};
	struct ibv_send_wr *bad, request = {.sg_list = &piece,
					    .num_sge = 1,
					    .opcode = IBV_WR_SEND,
					    .send_flags = IBV_SEND_SIGNALED};
	struct ibv_wc completion;

	CHECK(qp != NULL);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		CHECK_OK(ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = state, .port_num = 1},
				       IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0)));
	make_frame(stream, data, LONG_FRAME);
	CHECK_OK(ibv_post_send(qp, &request, &bad));
	WAIT_FOR(ibv_poll_cq(cq, 1, &completion) == 1);
	CHECK_EQUAL(completion.status, IBV_WC_SUCCESS);
	collect(stream);
	CHECK_OK(ibv_destroy_qp(qp) || ibv_destroy_cq(cq));
}

SCENARIO(hand_over_to_another_pd, .tags = "mr")
{
	struct port port = port_open((struct port_options){0});
	struct rte_pmd_pinion_pd allocated, forgotten, brought = {0};
	struct ibv_context *context;
	char *area = area_mappable(8 * PAGE);
	uint32_t key, own_pd;

	CHECK_OK(rte_pmd_pinion_context_get(port.id, &context));
	brought.verbs = ibv_alloc_pd(context);
	CHECK_OK(rte_pmd_pinion_pd_alloc(port.id, &allocated));
	CHECK_OK(rte_pmd_pinion_pd_alloc(port.id, &forgotten));
	CHECK_EQUAL(allocated.verbs == NULL, uses_devx());
	CHECK_OK(dma_map(&port, area, 4 * PAGE));
	own_pd = region_at(&port, area).pd_number;

	CHECK(!change(&port, area, CHANGE(.flags = CHANGE_PD, .pd = &brought)));
	CHECK_EQUAL(rereg_calls, 0);
	send_with_verbs(port.stream, brought.verbs, area, region_at(&port, area).lkey);
	CHECK_EQUAL(rte_pmd_pinion_mr_lookup(port.id, area, 1, &key), -ENOENT);
	transmit_one(port.stream, segment_at(port.pool, area, LONG_FRAME, NULL));
	write_off(port.stream);
	CHECK_XSTAT(&port, "tx_no_key_packets", 1);

	/* No queue of the port has this key, so verbs may keep it. Then all three at once. */
	CHECK_EQUAL(change(&port, area, CHANGE(.flags = CHANGE_PD, .pd = &allocated)),
		    !uses_devx());
	CHECK_EQUAL(region_at(&port, area).pd_number, allocated.number);
	CHECK_EQUAL(rte_pmd_pinion_pd_free(port.id, &allocated), -EBUSY);
	change(&port, area,
	       CHANGE(.flags = CHANGE_PD | CHANGE_RANGE | CHANGE_ACCESS, .addr = area,
		      .length = 8 * PAGE, .access = IBV_ACCESS_REMOTE_READ));
	CHECK_EQUAL(region_at(&port, area).pd_number, own_pd);
	send_at(port.stream, area + 7 * PAGE, LONG_FRAME);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	CHECK_OK(rte_pmd_pinion_pd_free(port.id, &allocated));
	CHECK_OK(ibv_dealloc_pd(brought.verbs));

	/* Closing takes the mapping down before its PD. */
	change(&port, area, CHANGE(.flags = CHANGE_PD, .pd = &forgotten));
	port_close(&port);
	area_free(area, 8 * PAGE);
}
