/* SPDX-License-Identifier: BSD-3-Clause */

/* One context and PD for the port and the application, its own MRs, and remote rights. */

#include <fcntl.h>
#include <sys/stat.h>

#include <infiniband/mlx5dv.h>

#include "device_memory.h"
#include "mr_hold.h"

#define BUFFER (2 * KIB)
#define BUFFERS 512
#define SIZE (BUFFERS * BUFFER)
#define READ (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ)
#define WRITE (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

static struct ibv_pd *
open_with_pd(const char *name, bool devx)
{
	struct mlx5dv_context_attr attr = {.flags = devx ? MLX5DV_CONTEXT_FLAGS_DEVX : 0};
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	struct ibv_context *context;

	while (*device != NULL && strcmp((*device)->name, name) != 0)
		device++;
	CHECK(*device != NULL);
	context = is_connectx3 ? ibv_open_device(*device) : mlx5dv_open_device(*device, &attr);
	ibv_free_device_list(list);
	CHECK(context != NULL);
	return ibv_alloc_pd(context);
}

static void
close_with_pd(struct ibv_pd *pd)
{
	struct ibv_context *context = pd->context;

	CHECK_OK(ibv_dealloc_pd(pd) || ibv_close_device(context));
}

static int
probe_with(struct port *port, int fd, uint32_t handle, struct rte_mempool *pool)
{
	char devargs[64];

	snprintf(devargs, sizeof(devargs), "cmd_fd=%d,pd_handle=%u", fd, handle);
	return port_probe(
		port, (struct port_options){.devargs = devargs, .descriptors = 128, .pool = pool});
}

/* EAL's interrupt thread may take the number of a closed descriptor at once. */
static bool
is_device(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode);
}

static struct ibv_mr *
mr_in(struct ibv_pd *pd, void *start, size_t length)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, start, length, READ);

	CHECK(mr != NULL);
	return mr;
}

/* The argument says whether the application's context has DevX. */
SCENARIO(the_port_uses_the_applications_pd, .needs = "cx5 verbs-mr", .tags = "mr linux",
	 .arguments = {"devx", "plain"})
{
	struct ibv_pd *pd = open_with_pd("mlx5_0", strcmp(argument, "devx") == 0 &&
							   sim->has(0, SIM_FEATURE_DEVX));
	char *area = area_new(SIZE);
	struct rte_mempool *pool = pool_pinned(area, BUFFERS, BUFFER);
	struct ibv_mr *mr = mr_in(pd, area, SIZE);
	int fd = dup(pd->context->cmd_fd);
	struct rte_pmd_pinion_pd own;
	struct port port;

	CHECK_OK(probe_with(&port, fd, pd->handle, pool));
	CHECK_OK(rte_pmd_pinion_pd_get(port.id, &own));
	CHECK(own.verbs->handle == pd->handle && own.number == key_on_card(mr->lkey).pd_number);
	CHECK_OK(rte_pmd_pinion_mr_attach(port.id, mr, area, READ));
	CHECK_OK(port_configure(&port) || port_set_up(&port) || port_start(&port));
	transmit_from(port.stream, pool, 1000, LONG_FRAME);
	drain(port.stream);
	CHECK_EQUAL(keys_touching(area, SIZE), 1);

	port_close(&port);
	CHECK(!is_device(fd));
	CHECK_OK(rte_pmd_pinion_mr_detach(port.id, area, SIZE));
	CHECK_OK(ibv_dereg_mr(mr));
	close_with_pd(pd);
	pool_free(pool);
	area_free(area, SIZE);
}

SCENARIO(each_command_of_an_import_fails, .needs = "cx5", .tags = "mr")
{
	struct ibv_pd *pd = open_with_pd("mlx5_0", sim->has(0, SIM_FEATURE_DEVX));
	const uint64_t objects = account(0).objects;
	unsigned int failures = 0;
	bool passed = false;

	for (unsigned int nth = 1; !passed; nth++) {
		int fd = dup(pd->context->cmd_fd), ret;
		struct port port;

		sim->fail_command(0, nth, ENOMEM);
		ret = probe_with(&port, fd, pd->handle, NULL);
		passed = sim->fail_command(0, 0, 0);
		CHECK(ret == 0 || !passed);
		if (passed) {
			CHECK_OK(port_configure(&port) || port_set_up(&port) || port_start(&port));
			transmit_from(port.stream, port.pool, 100, LONG_FRAME);
			drain(port.stream);
		}
		failures += ret < 0;
		/* The descriptor is the port's only after a success. */
		if (ret == 0)
			port_close(&port);
		CHECK_EQUAL(is_device(fd), ret < 0);
		if (ret < 0)
			CHECK_OK(close(fd));
		CHECK_EQUAL(account(0).objects, objects);
	}
	CHECK(failures >= 4);
	close_with_pd(pd);
}

static void
check_probe_refused(int fd, uint32_t handle, const char *words)
{
	struct port port;

	capture_log();
	CHECK(probe_with(&port, fd, handle, NULL) < 0);
	CHECK(log_has(words));
	release_log();
}

SCENARIO(bad_imports, .needs = "cx5 verbs-mr", .tags = "once linux")
{
	struct ibv_pd *pd = open_with_pd("mlx5_0", true), *far = open_with_pd("mlx5_1", true);
	struct ibv_cq *cq = ibv_create_cq(pd->context, 1, NULL, NULL, 0);

	check_probe_refused(STDERR_FILENO, pd->handle, "no descriptor of mlx5_0");
	check_probe_refused(12345, pd->handle, "no descriptor of mlx5_0");
	check_probe_refused(far->context->cmd_fd, far->handle, "no descriptor of mlx5_0");
	check_probe_refused(pd->context->cmd_fd, 999, "cannot import the PD");
	check_probe_refused(pd->context->cmd_fd, cq->handle, "cannot import the PD");
	CHECK(fcntl(STDERR_FILENO, F_GETFD) >= 0 && is_device(far->context->cmd_fd));
	CHECK_OK(ibv_destroy_cq(cq));
	close_with_pd(pd);
	close_with_pd(far);
}

SCENARIO(a_connectx3_imports_no_context, .needs = "cx3")
{
	check_probe_refused(STDERR_FILENO, 0, "needs a ConnectX-4 or later");
}

/* The argument says whether the port has registered the pool by the time that the MR comes. */
SCENARIO(an_attached_mr_is_not_pinned_again, .needs = "verbs-mr", .tags = "mr linux",
	 .arguments = {"before", "after"})
{
	const size_t size = pool_size(BUFFERS);
	char *area = area_new(size);
	struct rte_mempool *pool = pool_on(area, BUFFERS);
	struct rte_pmd_pinion_mr region;
	struct rte_pmd_pinion_pd pd;
	struct ibv_mr *mr;
	struct port port;
	uint64_t pinned;

	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 128, .pool = pool}));
	CHECK_OK(port_configure(&port) || rte_pmd_pinion_pd_get(port.id, &pd));
	if (strcmp(argument, "after") == 0)
		CHECK_OK(port_set_up(&port));
	mr = mr_in(pd.verbs, area, size);
	CHECK_OK(rte_pmd_pinion_mr_attach(port.id, mr, area, READ));
	if (strcmp(argument, "before") == 0)
		CHECK_OK(port_set_up(&port));
	CHECK_OK(port_start(&port));
	transmit_from(port.stream, pool, 1000, LONG_FRAME);
	drain(port.stream);
	CHECK_EQUAL(keys_touching(area, size), 1);
	CHECK_EQUAL(regions_of(&port, RTE_PMD_PINION_MR_APPLICATION, &region), 1);
	CHECK(region.lkey == mr->lkey && region.rkey == mr->rkey && region.access == READ);
	CHECK_EQUAL(rte_pmd_pinion_mr_detach(port.id, area, size), -EBUSY);

	/* Without the MR, the pool gets one of its own. */
	pinned = xstat(&port, "mr_pinned_bytes");
	CHECK(pinned < size);
	CHECK_OK(rte_eth_dev_stop(port.id) || rte_pmd_pinion_mr_detach(port.id, area, size));
	CHECK_OK(ibv_dereg_mr(mr) || rte_eth_dev_start(port.id));
	transmit_from(port.stream, pool, 100, LONG_FRAME);
	drain(port.stream);
	CHECK_XSTAT(&port, "mr_pinned_bytes", pinned + RTE_ALIGN(size, PAGE));
	port_close(&port);
	pool_free(pool);
	area_free(area, size);
}

SCENARIO(detaching_waits_for_queued_packets, .needs = "verbs-mr", .tags = "mr")
{
	const struct rte_pmd_pinion_mr_change change = {.flags = RTE_PMD_PINION_MR_CHANGE_ACCESS};
	struct port port = port_open((struct port_options){0});
	char *area = area_new(2 * PAGE);
	struct rte_pmd_pinion_pd pd, other;
	struct ibv_mr *mr, *stranger;

	CHECK_OK(rte_pmd_pinion_pd_get(port.id, &pd) || rte_pmd_pinion_pd_alloc(port.id, &other));
	mr = mr_in(pd.verbs, area, PAGE);
	stranger = mr_in(other.verbs, area + PAGE, PAGE);
	CHECK_EQUAL(rte_pmd_pinion_mr_attach(port.id, stranger, area + PAGE, READ), -EINVAL);
	CHECK_EQUAL(rte_pmd_pinion_mr_attach(port.id, NULL, area, READ), -EINVAL);
	CHECK_OK(rte_pmd_pinion_mr_attach(port.id, mr, area, READ));
	CHECK_EQUAL(rte_pmd_pinion_mr_attach(port.id, mr, area, READ), -EEXIST);
	CHECK_EQUAL(rte_pmd_pinion_mr_reregister(port.id, area, &change, NULL, NULL), -ENOTSUP);
	CHECK_EQUAL(rte_pmd_pinion_dmabuf_unmap(port.id, area, PAGE), -EINVAL);

	pause_card(true);
	transmit_one(port.stream, packet_at(port.stream, area, LONG_FRAME));
	CHECK_EQUAL(rte_pmd_pinion_mr_detach(port.id, area, PAGE), -EINPROGRESS);
	CHECK_EQUAL(rte_pmd_pinion_mr_detach(port.id, area, PAGE), -EINPROGRESS);
	WAIT_FOR(rte_pmd_pinion_mr_detach(port.id, area, PAGE) == 0);
	CHECK_OK(ibv_dereg_mr(mr) || ibv_dereg_mr(stranger));
	collect(port.stream);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	area_free(area, 2 * PAGE);
}

SCENARIO(an_attached_mr_of_a_dmabuf_is_not_read, .needs = "cx5 direct verbs-mr",
	 .tags = "once linux")
{
	struct port port = port_open((struct port_options){
		.devargs = "txq_inline_min=18", .tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});
	struct device_memory memory = device_memory_new(PAGE);
	struct rte_pmd_pinion_pd pd;
	struct ibv_mr *mr;

	CHECK_OK(rte_pmd_pinion_pd_get(port.id, &pd));
	mr = ibv_reg_dmabuf_mr(pd.verbs, 0, PAGE, (uintptr_t)memory.area, memory.fd, 0);
	CHECK_OK(rte_pmd_pinion_mr_attach(port.id, mr, memory.area, 0));
	transmit_one(port.stream, segment_at(port.pool, memory.area, LONG_FRAME, NULL));
	write_off(port.stream);
	CHECK_XSTAT(&port, "tx_unreadable_dropped", 1);
	transmit_one(port.stream,
		     fill_through(&memory, port.stream,
				  chain(segment(port.pool, 64),
					segment_at(port.pool, memory.area, 900, NULL))));
	drain(port.stream);
	CHECK_OK(rte_pmd_pinion_mr_detach(port.id, memory.area, PAGE) || ibv_dereg_mr(mr));
	port_close(&port);
	device_memory_free(&memory);
}

/* Returns how many bytes the card's keys lay open to others, by its own account. */
static uint64_t
remote_bytes(uint32_t right)
{
	struct sim_key keys[64];
	uint64_t bytes = 0;

	for (size_t i = RTE_MIN(sim->keys(0, keys, RTE_DIM(keys)), RTE_DIM(keys)); i-- > 0;)
		bytes += keys[i].access & right ? keys[i].length : 0;
	return bytes;
}

/* Both pools lie in the same pages, and so share the MRs that the port uses. */
SCENARIO(a_grant_opens_one_pool_alone, .tags = "mr linux")
{
	const size_t size = pool_size(BUFFERS), small = pool_size(1);
	char *area = area_mappable(size + 2 * PAGE), *start = area + small;
	struct rte_mempool *neighbour = pool_on(area, 1), *pool = pool_on(start, BUFFERS);
	struct port port = port_open((struct port_options){.descriptors = 128, .pool = pool});
	struct background traffic = {.stream = port.stream};
	struct rte_pmd_pinion_mr region;
	struct rte_pmd_pinion_pd pd;

	CHECK_OK(dma_map(&port, start + size, 100) || rte_pmd_pinion_pd_get(port.id, &pd));
	CHECK_EQUAL(remote_bytes(~IBV_ACCESS_LOCAL_WRITE), 0);
	CHECK_EQUAL(rte_pmd_pinion_mr_query(port.id, start, 1, IBV_ACCESS_REMOTE_READ, &region),
		    -ENOENT);
	CHECK_OK(rte_pmd_pinion_mr_query(port.id, start, 1, 0, &region));
	CHECK_EQUAL(rte_pmd_pinion_pool_grant(port.id, pool, IBV_ACCESS_REMOTE_WRITE), -EINVAL);
	CHECK_EQUAL(rte_pmd_pinion_pool_grant(port.id, pool, IBV_ACCESS_REMOTE_ATOMIC), -EINVAL);

	background_start(&traffic);
	CHECK_OK(rte_pmd_pinion_pool_grant(port.id, pool, READ));
	CHECK_OK(rte_pmd_pinion_mr_query(port.id, start + 5, 99, IBV_ACCESS_REMOTE_READ, &region));
	CHECK(region.owner == RTE_PMD_PINION_MR_GRANT && strcmp(region.name, pool->name) == 0);
	CHECK(key_on_card(region.rkey).start == (uintptr_t)start && region.pd_number == pd.number);
	CHECK(remote_bytes(IBV_ACCESS_REMOTE_READ) == size &&
	      remote_bytes(IBV_ACCESS_REMOTE_WRITE) == 0);
	CHECK_EQUAL(rte_pmd_pinion_mr_query(port.id, start - 1, 1, IBV_ACCESS_REMOTE_READ, &region),
		    -ENOENT);
	CHECK_OK(rte_pmd_pinion_pool_grant(port.id, pool, WRITE));
	CHECK(remote_bytes(IBV_ACCESS_REMOTE_READ) == 0 &&
	      remote_bytes(IBV_ACCESS_REMOTE_WRITE) == size);
	CHECK_OK(rte_pmd_pinion_pool_grant(port.id, pool, 0));
	CHECK_EQUAL(remote_bytes(~IBV_ACCESS_LOCAL_WRITE), 0);
	background_stop(&traffic);

	CHECK_OK(rte_pmd_pinion_pool_grant(port.id, neighbour, READ) ||
		 rte_pmd_pinion_pool_grant(port.id, pool, WRITE));
	pool_free(neighbour);
	CHECK(remote_bytes(IBV_ACCESS_REMOTE_READ) == 0 &&
	      remote_bytes(IBV_ACCESS_REMOTE_WRITE) == size);
	port_close(&port);
	pool_free(pool);
	area_free(area, size + 2 * PAGE);
}

SCENARIO(a_grant_ends_with_its_pages, .tags = "mr", .memory = "huge")
{
	struct port port = port_open((struct port_options){0});
	char *block = rte_malloc(NULL, 8 * MIB, 0);
	struct rte_mempool *pool = pool_pinned(block + 4 * MIB, 16, PAGE);

	CHECK_OK(rte_pmd_pinion_pool_grant(port.id, pool, READ));
	CHECK_EQUAL(remote_bytes(IBV_ACCESS_REMOTE_READ), 16 * PAGE);
	rte_free(block);
	CHECK_EQUAL(remote_bytes(IBV_ACCESS_REMOTE_READ), 0);
	port_close(&port);
	pool_free(pool);
}
