/* SPDX-License-Identifier: BSD-3-Clause */

/* A registration may take minutes. Nothing else waits for it, and its memory may go meanwhile. */

#include "mr_hold.h"
#include "rte_pmd_pinion.h"

struct job {
	pthread_t thread;
	const struct port *port;
	const char *kind;
	char *area;
	size_t size;
	struct rte_mempool *pool;
	int result;
};

static void *
run_job(void *self)
{
	struct job *job = self;

	if (strcmp(job->kind, "map") == 0)
		job->result = dma_map(job->port, job->area, job->size);
	else if (strcmp(job->kind, "pool") == 0)
		job->pool = pool_on(job->area, 64);
	else
		job->result = rte_eth_dev_start(job->port->id);
	return NULL;
}

static void
begin_job(struct job *job)
{
	hold_registration_of(job->area);
	CHECK_OK(pthread_create(&job->thread, NULL, run_job, job));
	WAIT_FOR(registration_is_held());
}

static int
end_job(struct job *job)
{
	let_registration_go();
	CHECK_OK(pthread_join(job->thread, NULL));
	return job->result;
}

/* The argument says what is being registered. */
SCENARIO(nothing_waits_for_a_registration, .needs = "verbs-mr", .tags = "mr", .memory = "huge",
	 .arguments = {"pool", "map", "start", "heap"})
{
	struct port port = port_open((struct port_options){0}), other;
	struct job job = {.port = &port, .kind = argument, .area = area_mappable(MIB), .size = MIB};
	char *area = area_mappable(PAGE), *block = NULL;

	if (strcmp(argument, "start") == 0) {
		CHECK_OK(rte_eth_dev_stop(port.id));
		job.pool = pool_on(job.area, 64);
	}
	if (strcmp(argument, "heap") == 0)
		block = hold_control_thread(&port);
	else
		begin_job(&job);

	rte_free(rte_malloc(NULL, 16 * MIB, 0));
	pool_free(POOL(64));
	CHECK_OK(dma_map(&port, area, PAGE) || dma_unmap(&port, area, PAGE));
	CHECK(rte_pmd_pinion_mr_list(port.id, NULL, 0) > 0);
	other = port_open((struct port_options){.card = 1, .devargs = "mr_mempool_reg_en=0"});
	port_close(&other);

	if (block != NULL)
		let_registration_go();
	else
		CHECK_OK(end_job(&job));
	WAIT_FOR(keys_touching(block != NULL ? block + 4 * MIB : job.area, 1) == 1);
	port_close(&port);
	if (job.pool != NULL)
		pool_free(job.pool);
	rte_free(block);
	area_free(job.area, MIB);
	area_free(area, PAGE);
}

static void *
stop_or_close(void *self)
{
	const struct job *job = self;

	CHECK_OK(rte_eth_dev_stop(job->port->id));
	if (strcmp(job->kind, "heap") != 0)
		CHECK_OK(rte_eth_dev_close(job->port->id));
	return NULL;
}

/* A port that ends must wait for its own registration, but holds nothing up meanwhile. */
SCENARIO(nothing_waits_for_a_port_that_waits, .needs = "verbs-mr", .tags = "once", .memory = "huge",
	 .arguments = {"heap", "map", "pool"})
{
	struct port port = port_open((struct port_options){0}), other;
	struct job job = {.port = &port, .kind = argument, .area = area_mappable(MIB), .size = MIB};
	char *block = strcmp(argument, "heap") == 0 ? hold_control_thread(&port) : NULL;
	pthread_t closer;

	if (block == NULL)
		begin_job(&job);
	CHECK_OK(pthread_create(&closer, NULL, stop_or_close, &job));
	/* It cannot be seen to wait. If it is late, this test merely shows less. */
	usleep(100000);
	other = port_open((struct port_options){.card = 1, .devargs = "mr_mempool_reg_en=0"});
	CHECK(rte_pmd_pinion_mr_list(other.id, NULL, 0) > 0);
	port_close(&other);

	if (block == NULL)
		CHECK_OK(end_job(&job));
	let_registration_go();
	CHECK_OK(pthread_join(closer, NULL));
	port_close(&port);
	if (job.pool != NULL)
		pool_free(job.pool);
	rte_free(block);
	area_free(job.area, MIB);
}

static void *
set_up_tx_queue(void *self)
{
	struct job *job = self;

	CHECK_OK(rte_eth_tx_queue_setup(job->port->id, 0, 1024, SOCKET_ID_ANY, NULL));
	__atomic_store_n(&job->result, 1, __ATOMIC_SEQ_CST);
	return NULL;
}

/* A new set-up frees the old queue, in which the control thread still has a miss to tick off. */
SCENARIO(a_tx_queue_outlasts_its_miss, .needs = "verbs-mr", .tags = "once", .memory = "huge")
{
	struct port port = port_open((struct port_options){0});
	struct job job = {.port = &port};
	char *block = hold_control_thread(&port);

	CHECK_OK(rte_eth_dev_tx_queue_stop(port.id, 0));
	CHECK_OK(pthread_create(&job.thread, NULL, set_up_tx_queue, &job));
	/* If the thread is late, this test merely shows less. */
	usleep(100000);
	CHECK_EQUAL(__atomic_load_n(&job.result, __ATOMIC_SEQ_CST), 0);
	CHECK_EQUAL(end_job(&job), 1);
	CHECK_OK(rte_eth_dev_tx_queue_start(port.id, 0));
	send_at(port.stream, block + 4 * MIB, LONG_FRAME);
	port_close(&port);
	rte_free(block);
}

SCENARIO(a_sibling_port_does_not_wait, .needs = "two-ports verbs-mr", .tags = "once",
	 .memory = "huge")
{
	struct port port = port_open((struct port_options){0}), sibling = port;
	char *block = hold_control_thread(&port);

	sibling.id = rte_eth_find_next_sibling(port.id + 1, port.id);
	CHECK_OK(port_configure(&sibling) || port_set_up(&sibling));
	CHECK_OK(rte_eth_dev_start(sibling.id) || rte_eth_dev_stop(sibling.id));
	let_registration_go();
	port_close(&port);
	rte_free(block);
}

/* The addresses get new pages before the registration goes on, so it succeeds, too late. */
SCENARIO(freed_during_its_registration, .needs = "verbs-mr", .tags = "mr", .memory = "huge",
	 .arguments = {"heap", "map", "pinned"})
{
	struct port port = port_open((struct port_options){0});
	struct job job = {.port = &port, .kind = "map", .size = PAGE};
	uint64_t registrations;
	uint32_t key;
	char *block;

	block = strcmp(argument, "heap") == 0 ? hold_control_thread(&port) :
						rte_malloc(NULL, 8 * MIB, 0);
	job.area = block + 4 * MIB;
	if (strcmp(argument, "map") == 0) {
		begin_job(&job);
	} else if (strcmp(argument, "pinned") == 0) {
		hold_registration_of(job.area);
		job.pool = pool_pinned(job.area, 16, PAGE);
		WAIT_FOR(registration_is_held());
		pool_free(job.pool);
	}
	rte_free(block);
	block = rte_malloc(NULL, 8 * MIB, 0);
	CHECK((size_t)(job.area - block) < 8 * MIB);
	registrations = account(0).verbs_registrations;
	if (strcmp(argument, "map") == 0)
		CHECK_EQUAL(end_job(&job), -EFAULT);
	let_registration_go();
	WAIT_FOR(account(0).verbs_registrations > registrations);
	WAIT_FOR(keys_touching(job.area, 1) == 0);
	CHECK_EQUAL(rte_pmd_pinion_mr_lookup(port.id, job.area, 1, &key), -ENOENT);
	port_close(&port);
	rte_free(block);
}

SCENARIO(long_registration_logs_progress, .needs = "verbs-mr", .tags = "once", .slow = true)
{
	struct port port = port_open((struct port_options){0});
	struct job job = {
		.port = &port, .kind = "map", .area = area_mappable(32 * MIB), .size = 32 * MIB};

	capture_log();
	begin_job(&job);
	WAIT_FOR(log_has("s so far, for 0 of 33554432 bytes (map)"));
	CHECK_OK(end_job(&job));
	release_log();
	port_close(&port);
	area_free(job.area, job.size);
}

static unsigned int mapped_by_event, unmapped_by_event;

static void
follow_heap(enum rte_mem_event event, const void *start, size_t length, void *port)
{
	if (event == RTE_MEM_EVENT_ALLOC) {
		CHECK_OK(dma_map(port, (void *)(uintptr_t)start, length));
		mapped_by_event++;
	} else {
		CHECK_OK(dma_unmap(port, (void *)(uintptr_t)start, length));
		unmapped_by_event++;
	}
}

SCENARIO(maps_follow_memory_events, .tags = "mr", .memory = "match-allocations")
{
	struct port port = port_open((struct port_options){0});

	CHECK_OK(rte_mem_event_callback_register("follower", follow_heap, &port));
	for (unsigned int round = 1; round <= 3; round++) {
		char *block = rte_malloc(NULL, 8 * MIB, 0);

		send_at(port.stream, block + 4 * MIB, LONG_FRAME);
		rte_free(block);
		CHECK(mapped_by_event == round && unmapped_by_event == round);
		CHECK_EQUAL(keys_touching(block, 8 * MIB), 0);
	}
	CHECK_OK(rte_mem_event_callback_unregister("follower", &port));
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
}

SCENARIO(one_map_for_each_port, .needs = "two-ports")
{
	struct port port = port_open((struct port_options){0});
	char *area = area_mappable(2 * PAGE);

	CHECK_OK(dma_map(&port, area, 2 * PAGE));
	CHECK_EQUAL(dma_map(&port, area, PAGE), -EEXIST);
	CHECK_OK(dma_map(&port, area, 2 * PAGE));
	CHECK_EQUAL(dma_map(&port, area, 2 * PAGE), -EEXIST);
	for (int left = 2; left > 0; left--) {
		CHECK_EQUAL(keys_touching(area, 2 * PAGE), 1);
		CHECK_OK(dma_unmap(&port, area, 2 * PAGE));
	}
	CHECK_EQUAL(keys_touching(area, 2 * PAGE), 0);
	port_close(&port);
	area_free(area, 2 * PAGE);
}
