/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "rig.h"

struct rig rig;
const struct sim_control *card;

void
check_failed(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, condition, errno);
	_exit(1);
}

void
check_equal(const char *file, int line, const char *what, long long got, long long wanted)
{
	if (got == wanted)
		return;
	fprintf(stderr, "%s:%d: failed: %s is %lld, not %lld\n", file, line, what, got, wanted);
	_exit(1);
}

struct ibv_context *
open_card(bool devx)
{
	struct mlx5dv_context_attr attr = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
	struct ibv_device **devices = ibv_get_device_list(NULL), **device = devices;
	struct ibv_context *context;

	CHECK(devices != NULL);
	while (*device != NULL && strcmp(ibv_get_device_name(*device), "mlx5_0") != 0)
		device++;
	CHECK(*device != NULL);
	context = devx ? mlx5dv_open_device(*device, &attr) : ibv_open_device(*device);
	ibv_free_device_list(devices);
	return context;
}

struct ibv_qp *
make_qp(struct ibv_cq *send_cq, struct ibv_cq *receive_cq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = send_cq,
		.recv_cq = receive_cq,
		.cap = {DEPTH, DEPTH, .max_send_sge = 2, .max_recv_sge = 2, .max_inline_data = 256},
		.qp_type = IBV_QPT_RAW_PACKET,
	};

	return ibv_create_qp(rig.pd, &attr);
}

int
move_qp_on(struct ibv_qp *qp, enum ibv_qp_state state, uint8_t port)
{
	struct ibv_qp_attr attr = {.qp_state = state, .port_num = port};

	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0));
}

int
move_qp(struct ibv_qp *qp, enum ibv_qp_state state)
{
	return move_qp_on(qp, state, 1);
}

void
start_qp(struct ibv_qp *qp)
{
	CHECK(qp != NULL);
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= IBV_QPS_RTS; state++)
		CHECK_EQUAL(move_qp(qp, state), 0);
}

struct ibv_flow *
make_flow(struct ibv_qp *qp, enum ibv_flow_attr_type type, uint16_t priority, const void *specs,
	  size_t size)
{
	struct {
		struct ibv_flow_attr attr;
		uint8_t specs[256];
	} flow = {.attr = {.type = type, .priority = priority, .port = 1}};

	if (size != 0)
		memcpy(flow.specs, specs, size);
	for (size_t at = 0; at < size; at += ((struct ibv_flow_spec *)(flow.specs + at))->hdr.size)
		flow.attr.num_of_specs++;
	return ibv_create_flow(qp, &flow.attr);
}

void
rig_up_on(struct ibv_context *context, enum ibv_flow_attr_type type, uint16_t priority)
{
	rig.context = context;
	CHECK(rig.context != NULL);
	rig.pd = ibv_alloc_pd(rig.context);
	rig.send_cq = ibv_create_cq(rig.context, 4 * DEPTH, NULL, NULL, 0);
	rig.receive_cq = ibv_create_cq(rig.context, DEPTH, NULL, NULL, 0);
	CHECK(rig.pd != NULL && rig.send_cq != NULL && rig.receive_cq != NULL);
	rig.qp = make_qp(rig.send_cq, rig.receive_cq);
	start_qp(rig.qp);
	rig.flow = make_flow(rig.qp, type, priority, NULL, 0);
	CHECK(rig.flow != NULL);
	rig.out = register_pages(PAGE, 0);
	rig.in = register_pages(DEPTH * SLOT, IBV_ACCESS_LOCAL_WRITE);
}

void
rig_up(void)
{
	card->pause(true);
	rig_up_on(open_card(false), IBV_FLOW_ATTR_NORMAL, 7);
}

void
rig_down(void)
{
	CHECK(ibv_destroy_flow(rig.flow) == 0 && ibv_destroy_qp(rig.qp) == 0);
	CHECK(ibv_destroy_cq(rig.send_cq) == 0 && ibv_destroy_cq(rig.receive_cq) == 0);
	CHECK(ibv_dereg_mr(rig.out) == 0 && ibv_dereg_mr(rig.in) == 0);
	CHECK(ibv_dealloc_pd(rig.pd) == 0 && ibv_close_device(rig.context) == 0);
}

struct sim_account
account(void)
{
	struct sim_account now;

	card->account(0, &now);
	return now;
}

uint32_t
pd_number(struct ibv_pd *pd)
{
	struct mlx5dv_pd details = {0};
	struct mlx5dv_obj object = {.pd = {pd, &details}};

	CHECK_EQUAL(mlx5dv_init_obj(&object, MLX5DV_OBJ_PD), 0);
	return details.pdn;
}

uint8_t *
map_pages(size_t bytes)
{
	uint8_t *pages =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static uint32_t state = 1;

	CHECK(pages != MAP_FAILED);
	for (size_t i = 0; i < bytes; i++) {
		state = state * 1664525 + 1013904223;
		pages[i] = state >> 24;
	}
	return pages;
}

struct ibv_mr *
register_pages(size_t bytes, unsigned int access)
{
	struct ibv_mr *mr = ibv_reg_mr(rig.pd, map_pages(bytes), bytes, access);

	CHECK(mr != NULL);
	return mr;
}

uint8_t *
slot(unsigned int index)
{
	return (uint8_t *)rig.in->addr + index % DEPTH * SLOT;
}

void
post_receive(struct ibv_qp *qp, void *buffer, uint32_t length, uint32_t key)
{
	struct ibv_sge segment = {(uintptr_t)buffer, length, key};
	struct ibv_recv_wr request = {.sg_list = &segment, .num_sge = 1}, *bad;

	CHECK_EQUAL(ibv_post_recv(qp, &request, &bad), 0);
}

void
post_slots(struct ibv_qp *qp, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		post_receive(qp, slot(i), SLOT, rig.in->lkey);
}

void
post_send(const void *frame, uint32_t length, uint32_t key, unsigned int flags)
{
	struct ibv_sge segment = {(uintptr_t)frame, length, key};
	struct ibv_send_wr request =
				   {
					   .sg_list = &segment,
					   .num_sge = 1,
					   .opcode = IBV_WR_SEND,
					   .send_flags = flags,
				   },
			   *bad;

	CHECK_EQUAL(ibv_post_send(rig.qp, &request, &bad), 0);
}

struct ibv_wc
completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	card->step();
	CHECK_EQUAL(ibv_poll_cq(cq, 1, &wc), 1);
	return wc;
}

unsigned int
count_completions(struct ibv_cq *cq)
{
	unsigned int count = 0;
	struct ibv_wc wc;

	card->step();
	while (ibv_poll_cq(cq, 1, &wc) == 1)
		count++;
	return count;
}

enum ibv_wc_status
send_status(const void *frame, uint32_t length, uint32_t key)
{
	post_send(frame, length, key, IBV_SEND_SIGNALED);
	return completion(rig.send_cq).status;
}

void
check_round_trip(const void *address, const void *bytes, uint32_t length, uint32_t key)
{
	struct ibv_wc wc;

	post_slots(rig.qp, 1);
	CHECK_EQUAL(send_status(address, length, key), IBV_WC_SUCCESS);
	wc = completion(rig.receive_cq);
	CHECK_EQUAL(wc.status, IBV_WC_SUCCESS);
	CHECK_EQUAL(wc.byte_len, length);
	CHECK(memcmp(slot(0), bytes, length) == 0);
}

int
main(int argc, char **argv)
{
	const struct scenario *scenario;

	scenario_list_if_asked(argc, argv);
	card = sim_control_find();
	CHECK(card != NULL && argc == 2);
	scenario = scenario_find(argv[1]);
	if (scenario == NULL) {
		fprintf(stderr, "no scenario is called %s\n", argv[1]);
		return 1;
	}
	scenario->run();
	puts("scenario complete");
	return 0;
}
