/* SPDX-License-Identifier: BSD-3-Clause */

/* Send descriptors and doorbells, from libmlx5 and written by hand. */

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

enum {
	OPCODE_EMPW = 0x29
};

struct wqe {
	struct mlx5_wqe_ctrl_seg control;
	uint8_t ethernet[12];
	__be16 inline_length;
	uint8_t inline_start[2];
	struct mlx5_wqe_data_seg data[2];
};

static struct mlx5dv_qp direct;

/* The first descriptor of a new rig: a good one, for the caller to spoil. */
static struct wqe *
first_wqe(uint8_t opcode, uint8_t segments)
{
	struct mlx5dv_obj object = {0};
	struct wqe *wqe;

	rig_up();
	object.qp.in = rig.qp;
	object.qp.out = &direct;
	CHECK_EQUAL(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP), 0);
	wqe = direct.sq.buf;
	mlx5dv_set_ctrl_seg(&wqe->control, 0, opcode, 0, rig.qp->qp_num, MLX5_WQE_CTRL_CQ_UPDATE,
			    segments, 0, 0);
	for (int i = 0; i < 2; i++)
		mlx5dv_set_data_seg(&wqe->data[i], FRAME, rig.out->lkey,
				    (uintptr_t)rig.out->addr + i * FRAME);
	return wqe;
}

static void
ring(const struct wqe *wqe, uint16_t record)
{
	uint64_t start;

	memcpy(&start, wqe, sizeof(start));
	direct.dbrec[MLX5_SND_DBR] = htobe32(record);
	*(volatile uint64_t *)direct.bf.reg = start;
	card->step();
}

static void
check_malformed(const struct wqe *wqe)
{
	ring(wqe, 1);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_LOC_QP_OP_ERR);
	CHECK_EQUAL(account().tx_frames, 0);
}

SCENARIO(every_length_comes_back)
{
	rig_up();
	for (uint32_t length = 60; length <= 1518; length++)
		check_round_trip(rig.out->addr, rig.out->addr, length, rig.out->lkey);
	rig_down();
	CHECK_EQUAL(account().tx_frames, 1459);
	CHECK_EQUAL(account().rx_frames, 1459);
	CHECK_EQUAL(account().objects + account().contexts + account().pinned_bytes, 0);
	CHECK_EQUAL(account().reclaimed_objects, 0);
}

SCENARIO(short_frame_is_padded)
{
	static const uint8_t zeros[18];

	rig_up();
	post_slots(rig.qp, 1);
	post_send(rig.out->addr, 42, rig.out->lkey, 0);
	CHECK_EQUAL(completion(rig.receive_cq).byte_len, 60);
	CHECK(memcmp(slot(0), rig.out->addr, 42) == 0 && memcmp(slot(0) + 42, zeros, 18) == 0);
	CHECK_EQUAL(count_completions(rig.send_cq), 0);
}

SCENARIO(inline_data_wraps_round_the_ring)
{
	rig_up();
	for (uint32_t i = 0; i < 1000; i++) {
		const uint8_t *frame = (uint8_t *)rig.out->addr + i;
		uint32_t length = 60 + i % 197;

		post_slots(rig.qp, 1);
		post_send(frame, length, 0, IBV_SEND_INLINE | IBV_SEND_SIGNALED);
		CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_SUCCESS);
		CHECK_EQUAL(completion(rig.receive_cq).byte_len, length);
		CHECK(memcmp(slot(0), frame, length) == 0);
	}
	CHECK_EQUAL(account().inlined_frames, 1000);
}

SCENARIO(card_runs_by_itself)
{
	struct ibv_wc wc;

	rig_up();
	card->pause(false);
	for (uint32_t i = 0; i < 500; i++) {
		uint8_t *frame = rig.out->addr;

		frame[20] = i;
		post_slots(rig.qp, 1);
		post_send(frame, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
		while (ibv_poll_cq(rig.send_cq, 1, &wc) == 0)
			sched_yield();
		while (ibv_poll_cq(rig.receive_cq, 1, &wc) == 0)
			sched_yield();
		CHECK(memcmp(slot(0), frame, FRAME) == 0);
	}
	rig_down();
}

SCENARIO(child_leaves_the_parents_card_alone)
{
	int status;

	rig_up();
	if (fork() == 0) {
		card->step();
		_exit(account().contexts);
	}
	CHECK(wait(&status) > 0 && status == 0);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
}

SCENARIO(nop_completes)
{
	ring(first_wqe(MLX5_OPCODE_NOP, 1), 1);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_SUCCESS);
	CHECK_EQUAL(account().tx_frames, 0);
}

SCENARIO(empw_sends_a_frame_for_each_segment, .tags = "linux")
{
	struct wqe *wqe = first_wqe(OPCODE_EMPW, 4);

	post_slots(rig.qp, 2);
	ring(wqe, 1);
	CHECK_EQUAL(count_completions(rig.send_cq), 1);
	CHECK_EQUAL(count_completions(rig.receive_cq), 2);
	CHECK(memcmp(slot(1), (uint8_t *)rig.out->addr + FRAME, FRAME) == 0);
	CHECK_EQUAL(account().empw_wqes, 1);
}

SCENARIO(send_gathers_its_segments)
{
	struct wqe *wqe = first_wqe(MLX5_OPCODE_SEND, 4);

	post_slots(rig.qp, 1);
	ring(wqe, 1);
	CHECK_EQUAL(completion(rig.receive_cq).byte_len, 2 * FRAME);
	CHECK(memcmp(slot(0), rig.out->addr, 2 * FRAME) == 0);
	CHECK_EQUAL(account().send_wqes, 1);
}

SCENARIO(libmlx5_inlines_the_header_when_told_to)
{
	card->withhold(0, SIM_FEATURE_HEADER_BY_POINTER);
	rig_up();
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
	CHECK_EQUAL(account().inlined_frames, 1);
}

SCENARIO(full_wire_holds_the_sender_back)
{
	uint64_t injected = 0;

	rig_up();
	while (card->inject(0, rig.out->addr, 1500))
		injected++;
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_SUCCESS);
	CHECK_EQUAL(account().rx_no_buffer, injected + 1);
}

SCENARIO(unplugged_card_loses_frames)
{
	rig_up();
	card->unplug(0, true);
	post_slots(rig.qp, 1);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_SUCCESS);
	CHECK(account().tx_frames == 1 && account().rx_frames == 0);
}

SCENARIO(violation_doorbell_never_rung, .violation = "doorbell never rung")
{
	first_wqe(MLX5_OPCODE_SEND, 3);
	direct.dbrec[MLX5_SND_DBR] = htobe32(1);
	CHECK_EQUAL(count_completions(rig.send_cq), 0);
	rig_down();
}

SCENARIO(violation_doorbell_before_record, .violation = "rung while the record says 0")
{
	ring(first_wqe(MLX5_OPCODE_SEND, 3), 0);
}

SCENARIO(violation_doorbell_for_another_queue, .violation = "a doorbell on its UAR names")
{
	struct wqe *wqe = first_wqe(MLX5_OPCODE_SEND, 3), other = *wqe;

	other.control.qpn_ds ^= htobe32(1 << 20);
	ring(&other, 1);
}

SCENARIO(violation_send_ring_overrun, .violation = "send queue 0x[0-9a-f]+: ring overrun")
{
	struct wqe *wqe = first_wqe(MLX5_OPCODE_SEND, 3);

	ring(wqe, direct.sq.wqe_cnt + 1);
}

SCENARIO(violation_wrong_index, .violation = "carries the index 5")
{
	struct wqe *wqe = first_wqe(MLX5_OPCODE_SEND, 3), rung = *wqe;

	wqe->control.opmod_idx_opcode |= htobe32(5 << 8);
	check_malformed(&rung);
}

SCENARIO(violation_unknown_opcode, .violation = "opcode 0x10")
{
	check_malformed(first_wqe(MLX5_OPCODE_RDMA_READ, 3));
}

SCENARIO(violation_longer_than_posted, .violation = "claims 5 segments")
{
	check_malformed(first_wqe(MLX5_OPCODE_SEND, 5));
}

SCENARIO(violation_empty_segment, .violation = "length 0")
{
	struct wqe *wqe = first_wqe(MLX5_OPCODE_SEND, 3);

	wqe->data[0].byte_count = 0;
	check_malformed(wqe);
}

SCENARIO(violation_inline_past_the_end, .violation = "19 inline bytes run past")
{
	struct wqe *wqe = first_wqe(MLX5_OPCODE_SEND, 3);

	wqe->inline_length = htobe16(19);
	check_malformed(wqe);
}

SCENARIO(violation_header_not_inline, .violation = "first 18 bytes inline")
{
	card->withhold(0, SIM_FEATURE_HEADER_BY_POINTER);
	check_malformed(first_wqe(MLX5_OPCODE_SEND, 3));
}

SCENARIO(violation_empw_withheld, .violation = "eMPW, which this queue or card does not allow")
{
	card->withhold(0, SIM_FEATURE_EMPW);
	check_malformed(first_wqe(OPCODE_EMPW, 4));
}

SCENARIO(violation_vlan_insertion_withheld,
	 .violation = "VLAN insertion, which this card does not offer")
{
	struct wqe *wqe = first_wqe(MLX5_OPCODE_SEND, 3);

	card->withhold(0, SIM_FEATURE_VLAN_INSERT);
	wqe->inline_length = htobe16(0x8000);
	check_malformed(wqe);
}

SCENARIO(violation_empw_with_inline_header, .violation = "eMPW with an inline header")
{
	struct wqe *wqe = first_wqe(OPCODE_EMPW, 4);

	wqe->inline_length = htobe16(2);
	check_malformed(wqe);
}

SCENARIO(violation_cq_overrun, .violation = "completion queue 0x[0-9a-f]+: overrun")
{
	rig_up();
	rig.send_cq = ibv_create_cq(rig.context, 3, NULL, NULL, 0);
	rig.qp = make_qp(rig.send_cq, rig.receive_cq);
	start_qp(rig.qp);
	for (int i = 0; i < 5; i++)
		post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
	CHECK_EQUAL(count_completions(rig.send_cq), 4);
}

SCENARIO(violation_receive_ring_overrun, .violation = "receive queue 0x[0-9a-f]+: ring overrun")
{
	first_wqe(MLX5_OPCODE_SEND, 3);
	direct.dbrec[MLX5_RCV_DBR] = htobe32(direct.rq.wqe_cnt + 1);
	post_send(rig.out->addr, FRAME, rig.out->lkey, 0);
	card->step();
}

SCENARIO(violation_stale_ring, .violation = "stale ring")
{
	struct wqe *wqe = first_wqe(MLX5_OPCODE_SEND, 3), rung = *wqe;

	CHECK_EQUAL(madvise(wqe, PAGE, MADV_DONTNEED), 0);
	ring(&rung, 1);
}

SCENARIO(violation_and_then_killed, .violation = "opcode 0x10")
{
	check_malformed(first_wqe(MLX5_OPCODE_RDMA_READ, 3));
	CHECK(write(STDOUT_FILENO, "scenario complete\n", 18) > 0);
	raise(SIGKILL);
}
