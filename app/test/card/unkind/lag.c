/* SPDX-License-Identifier: BSD-3-Clause */

/* A card that falls behind, ends sessions early, or runs between any two instructions. */

#include <stdlib.h>
#include <unistd.h>

#include "../frames.h"

static void
post_frames(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
}

SCENARIO(sq_lags_until_its_driver_rests)
{
	rig_up();
	card->set_quirks(0, &(struct sim_quirks){.tx_lag = 3});
	post_frames(5);
	CHECK_EQUAL(count_completions(rig.send_cq), 2);
	post_frames(1);
	CHECK_EQUAL(count_completions(rig.send_cq), 1);
	CHECK_EQUAL(account().tx_frames, 3);
	CHECK_EQUAL(count_completions(rig.send_cq), 3);
}

SCENARIO(cqes_lag_until_the_card_rests)
{
	rig_up();
	card->set_quirks(0, &(struct sim_quirks){.cqe_lag = 3});
	post_frames(5);
	CHECK_EQUAL(count_completions(rig.send_cq), 2);
	CHECK_EQUAL(account().tx_frames, 5);
	CHECK_EQUAL(count_completions(rig.send_cq), 3);
}

SCENARIO(lagging_thread_catches_up)
{
	struct ibv_wc wc;

	rig_up();
	card->set_quirks(0, &(struct sim_quirks){.tx_lag = 8, .cqe_lag = 8});
	card->pause(false);
	post_frames(1);
	while (ibv_poll_cq(rig.send_cq, 1, &wc) == 0)
		usleep(1000);
	CHECK_EQUAL(wc.status, IBV_WC_SUCCESS);
}

SCENARIO(sessions_can_end_early)
{
	unsigned int sessions = 0;
	struct lane lane;

	rig_up();
	card->set_quirks(0, &(struct sim_quirks){.session_seed = 1});
	lane = make_lane(true, 0);
	steer_to(&lane, 0, 0);
	for (int i = 0; i < 32; i++)
		CHECK(card->inject(0, rig.out->addr, FRAME));
	card->step();
	for (; lane.next < 32; sessions++) {
		struct mlx5_cqe64 *cqe = cqe_at(&lane, lane.next);

		CHECK_EQUAL(mlx5dv_get_cqe_opcode(cqe), MLX5_CQE_RESP_SEND);
		lane.next += mlx5dv_get_cqe_format(cqe) != 0 ? be32toh(cqe->byte_cnt) : 1;
	}
	CHECK(lane.next == 32 && sessions > 1);
}

SCENARIO(libmlx5_rings_an_uncached_uar_if_told)
{
	struct mlx5dv_qp details = {0};

	setenv("MLX5_SHUT_UP_BF", "1", 1);
	rig_up();
	CHECK_EQUAL(mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {rig.qp, &details}}, MLX5DV_OBJ_QP),
		    0);
	CHECK(details.bf.size == 0 && account().uncached_sqs == 1);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
}

/* Each rule matches one destination address. The oldest and the newest must both work. */
SCENARIO(twenty_thousand_rules)
{
	struct ibv_flow_spec_eth spec = {
		.type = IBV_FLOW_SPEC_ETH, .size = sizeof(spec), .val.dst_mac = {2}};
	static struct ibv_flow *flows[20000];
	uint8_t *frame;

	rig_up();
	frame = rig.out->addr;
	CHECK_EQUAL(ibv_destroy_flow(rig.flow), 0);
	memset(spec.mask.dst_mac, 0xff, sizeof(spec.mask.dst_mac));
	for (unsigned int i = 0; i < ARRAY_SIZE(flows); i++) {
		put16(spec.val.dst_mac + 4, i);
		flows[i] = make_flow(rig.qp, IBV_FLOW_ATTR_NORMAL, 0, &spec, sizeof(spec));
		CHECK(flows[i] != NULL);
	}
	memcpy(frame, spec.val.dst_mac, sizeof(spec.val.dst_mac));
	check_round_trip(frame, frame, FRAME, rig.out->lkey);
	put16(frame + 4, 0);
	check_round_trip(frame, frame, FRAME, rig.out->lkey);
	for (unsigned int i = 0; i < ARRAY_SIZE(flows) - 1; i++)
		CHECK_EQUAL(ibv_destroy_flow(flows[i]), 0);
	CHECK_EQUAL(send_status(frame, FRAME, rig.out->lkey), IBV_WC_SUCCESS);
	CHECK_EQUAL(account().rx_no_rule, 1);
}

/* Only a timing could show the eviction, so this checks that it loses nothing. */
SCENARIO(evicted_frames_arrive_whole, .without = "ddio")
{
	rig_up();
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
}
