/* SPDX-License-Identifier: BSD-3-Clause */

/* Failures that only an event reports, compressed errors, and counters and UARs that run out. */

#include <poll.h>

#include "../frames.h"

enum {
	COMPRESSED = 3,
	EVENT_WAIT_MS = 60000,
	/* These are words of the firmware's mailboxes. */
	MAILBOX_WORDS = 68,
	OBJECT_NUMBER = 2,
	RQ_CHANGES = 5,
	RQ_STATE = 8,
	RQ_COUNTER = 11,
	COUNTER_NUMBER = 7,
	OUT_OF_BUFFER = 12,
};

static bool
is_readable(int fd)
{
	return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1;
}

static void
check_event(enum ibv_event_type type, const void *object)
{
	struct ibv_async_event event;

	/* A real kernel takes an interrupt first. */
	CHECK_EQUAL(poll(&(struct pollfd){rig.context->async_fd, POLLIN, 0}, 1, EVENT_WAIT_MS), 1);
	CHECK_EQUAL(ibv_get_async_event(rig.context, &event), 0);
	CHECK_EQUAL(event.event_type, type);
	CHECK((void *)event.element.cq == object);
	ibv_ack_async_event(&event);
}

SCENARIO(failed_cq_stays_dead_after_a_reset, .tags = "linux")
{
	rig_up();
	CHECK(!card->fail_queue(0, SIM_TX, 1, SIM_CQ_ERROR));
	CHECK(card->fail_queue(0, SIM_TX, 0, SIM_CQ_ERROR));
	check_event(IBV_EVENT_CQ_ERR, rig.send_cq);
	for (unsigned int round = 1; round <= 2; round++) {
		post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
		post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
		CHECK_EQUAL(count_completions(rig.send_cq), 0);
		CHECK_EQUAL(account().tx_frames, round);
		start_qp(rig.qp);
	}
	rig_down();
}

SCENARIO(fatal_queues_are_silent_until_reset, .tags = "linux")
{
	struct lane lane;

	rig_up();
	CHECK(card->fail_queue(0, SIM_TX, 0, SIM_QUEUE_FATAL));
	check_event(IBV_EVENT_QP_FATAL, rig.qp);
	post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
	CHECK_EQUAL(count_completions(rig.send_cq) + account().tx_frames, 0);
	start_qp(rig.qp);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
	lane = make_lane(false, 0);
	steer_to(&lane, 0, 0);
	CHECK(card->fail_queue(0, SIM_RX, 1, SIM_QUEUE_FATAL));
	check_event(IBV_EVENT_WQ_FATAL, lane.wq);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	card->step();
	CHECK_EQUAL(mlx5dv_get_cqe_opcode(cqe_at(&lane, 0)), MLX5_CQE_INVALID);
	CHECK(move_wq(lane.wq, IBV_WQS_RESET) == 0 && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	fill_lane(&lane, 1);
	receive(&lane, rig.out->addr);
}

SCENARIO(unread_failures_go_with_their_object)
{
	rig_up();
	CHECK(card->fail_queue(0, SIM_TX, 0, SIM_CQ_ERROR));
	CHECK(card->fail_queue(0, SIM_TX, 0, SIM_QUEUE_FATAL));
	CHECK(ibv_destroy_flow(rig.flow) == 0 && ibv_destroy_qp(rig.qp) == 0);
	check_event(IBV_EVENT_CQ_ERR, rig.send_cq);
	CHECK(!is_readable(rig.context->async_fd));
}

SCENARIO(errors_can_share_a_session)
{
	struct mlx5_cqe64 *title;
	struct lane lane;

	rig_up();
	card->set_quirks(0, &(struct sim_quirks){.compress_errors = true});
	lane = make_lane(true, 0);
	steer_to(&lane, 0, 0);
	CHECK(move_wq(lane.wq, IBV_WQS_RESET) == 0 && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	for (unsigned int i = 0; i < 3; i++) {
		struct ibv_sge segment = {(uintptr_t)slot(i), FRAME - 1, rig.in->lkey};
		struct ibv_recv_wr request = {.sg_list = &segment, .num_sge = 1}, *bad;

		CHECK_EQUAL(ibv_post_wq_recv(lane.wq, &request, &bad), 0);
		CHECK(card->inject(0, rig.out->addr, FRAME + i));
	}
	card->step();
	title = cqe_at(&lane, 0);
	CHECK_EQUAL(mlx5dv_get_cqe_opcode(title), MLX5_CQE_RESP_ERR);
	CHECK_EQUAL(mlx5dv_get_cqe_format(title), COMPRESSED);
	CHECK_EQUAL(((struct mlx5_err_cqe *)title)->syndrome, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
	CHECK_EQUAL(be32toh(title->byte_cnt), 3);
	CHECK_EQUAL(word_at(cqe_at(&lane, 1), 2 * 8 + 4), FRAME + 2);
}

SCENARIO(devx_counter_counts_for_a_verbs_wq, .tags = "linux")
{
	__be32 in[MAILBOX_WORDS] = {htobe32(0x771 << 16)}, out[MAILBOX_WORDS];
	struct mlx5dv_devx_obj *counter;
	struct lane lane;
	__be32 number;

	rig_up();
	lane = make_lane(false, 0);
	steer_to(&lane, 0, 0);
	CHECK(move_wq(lane.wq, IBV_WQS_RESET) == 0 && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	counter = mlx5dv_devx_obj_create(rig.context, in, sizeof(in), out, sizeof(out));
	CHECK(counter != NULL);
	number = out[OBJECT_NUMBER];
	in[0] = htobe32(0x909 << 16);
	in[OBJECT_NUMBER] = htobe32(1 << 28 | lane.wq->wq_num);
	in[RQ_CHANGES] = htobe32(1 << 3);
	in[RQ_STATE] = htobe32(1 << 20);
	in[RQ_COUNTER] = htobe32(be32toh(number) << 24);
	CHECK_EQUAL(mlx5dv_devx_wq_modify(lane.wq, in, sizeof(in), out, sizeof(out)), 0);
	/* A reset leaves the doorbell record at 0, so the RQ has no WQE. */
	CHECK(card->inject(0, rig.out->addr, FRAME) && card->inject(0, rig.out->addr, FRAME));
	card->step();
	memset(in, 0, sizeof(in));
	in[0] = htobe32(0x773 << 16);
	in[COUNTER_NUMBER] = number;
	CHECK_EQUAL(mlx5dv_devx_obj_query(counter, in, sizeof(in), out, sizeof(out)), 0);
	CHECK_EQUAL(be32toh(out[OUT_OF_BUFFER]), 2);
}

SCENARIO(vport_query_can_be_refused)
{
	__be32 in[4] = {htobe32(0x754 << 16)}, out[MAILBOX_WORDS];

	rig_up();
	CHECK_EQUAL(mlx5dv_devx_general_cmd(rig.context, in, sizeof(in), out, sizeof(out)), 0);
	card->withhold(0, SIM_FEATURE_VPORT_QUERY);
	CHECK_EQUAL(mlx5dv_devx_general_cmd(rig.context, in, sizeof(in), out, sizeof(out)),
		    EREMOTEIO);
}

SCENARIO(contexts_share_the_uars)
{
	struct ibv_context *first = open_card(true), *second = open_card(true);
	unsigned int count = 0;

	while (mlx5dv_devx_alloc_uar(first, MLX5DV_UAR_ALLOC_TYPE_BF) != NULL)
		count++;
	CHECK_EQUAL(errno, ENOMEM);
	CHECK(count >= 256);
	CHECK(mlx5dv_devx_alloc_uar(second, MLX5DV_UAR_ALLOC_TYPE_BF) == NULL);
	CHECK_EQUAL(ibv_close_device(first), 0);
	CHECK(mlx5dv_devx_alloc_uar(second, MLX5DV_UAR_ALLOC_TYPE_BF) != NULL);
}
