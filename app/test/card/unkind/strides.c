/* SPDX-License-Identifier: BSD-3-Clause */

/* Striding RQs, the mini-CQE formats of verbs, and end padding. */

#include "../frames.h"

#define FILLER (UINT32_C(1) << 31)

enum {
	LOG_STRIDES = 3,
	LOG_STRIDE_BYTES = 7,
	STRIDE = 1 << LOG_STRIDE_BYTES,
	WQES = 4,
};

static struct ibv_wq *
make_striding_wq(struct ibv_cq *cq, uint32_t log_strides)
{
	struct ibv_wq_init_attr attr = {.max_wr = WQES, .max_sge = 1, .pd = rig.pd, .cq = cq};
	struct mlx5dv_wq_init_attr strides = {
		.comp_mask = MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ,
		.striding_rq_attrs = {LOG_STRIDE_BYTES, log_strides, 0},
	};

	return mlx5dv_create_wq(rig.context, &attr, &strides);
}

/* WQE i has slot i as its buffer. A format of 0 stands for no compression. */
static struct lane
striding_rig(uint8_t format)
{
	struct mlx5dv_cq_init_attr compression = {
		.comp_mask = format != 0 ? MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE : 0,
		.cqe_comp_res_format = format,
	};
	struct mlx5dv_rwq ring = {0};
	struct lane lane = {0};
	struct ibv_cq *cq;

	rig_up();
	cq = ibv_cq_ex_to_cq(mlx5dv_create_cq(
		rig.context, &(struct ibv_cq_init_attr_ex){.cqe = DEPTH - 1}, &compression));
	CHECK(cq != NULL);
	lane.wq = make_striding_wq(cq, LOG_STRIDES);
	CHECK(lane.wq != NULL && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	CHECK_EQUAL(
		mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {cq, &lane.cq}, .rwq = {lane.wq, &ring}},
				MLX5DV_OBJ_CQ | MLX5DV_OBJ_RWQ),
		0);
	for (unsigned int i = 0; i < WQES; i++)
		mlx5dv_set_data_seg(&((struct mlx5_mprq_wqe *)ring.buf)[i].dseg,
				    STRIDE << LOG_STRIDES, rig.in->lkey, (uintptr_t)slot(i));
	*ring.dbrec = htobe32(WQES);
	steer_to(&lane, 0, 0);
	return lane;
}

static void
inject_frames(unsigned int count, uint32_t length)
{
	for (unsigned int i = 0; i < count; i++)
		CHECK(card->inject(0, rig.out->addr, length));
}

static void
check_cqe(struct lane *lane, uint16_t wqe, uint16_t stride, uint32_t byte_count)
{
	const struct mlx5_cqe64 *cqe = cqe_at(lane, lane->next++);

	CHECK_EQUAL(cqe->op_own, MLX5_CQE_RESP_SEND << 4);
	CHECK_EQUAL(be16toh(cqe->wqe_id), wqe);
	CHECK_EQUAL(be16toh(cqe->wqe_counter), stride);
	CHECK_EQUAL(be32toh(cqe->byte_cnt), byte_count);
	CHECK(memcmp(slot(wqe) + stride * STRIDE, rig.out->addr, (uint16_t)byte_count) == 0);
}

SCENARIO(frames_take_strides_and_a_filler_the_rest)
{
	struct lane lane = striding_rig(0);

	inject_frames(3, 300);
	inject_frames(1, 5 * STRIDE);
	inject_frames(1, 8 * STRIDE + 1);
	inject_frames(2, 8 * STRIDE);
	card->step();
	check_cqe(&lane, 0, 0, 3 << 16 | 300);
	check_cqe(&lane, 0, 3, 3 << 16 | 300);
	check_cqe(&lane, 0, 6, FILLER | 2 << 16);
	check_cqe(&lane, 1, 0, 3 << 16 | 300);
	check_cqe(&lane, 1, 3, 5 << 16 | 5 * STRIDE);
	CHECK_EQUAL(mlx5dv_get_cqe_opcode(cqe_at(&lane, lane.next++)), MLX5_CQE_RESP_ERR);
	check_cqe(&lane, 3, 0, 8 << 16 | 8 * STRIDE);
	CHECK(account().rx_fillers == 1 && account().rx_no_buffer == 1);
	card->withhold(0, SIM_FEATURE_FEW_STRIDES);
	CHECK_REFUSED(make_striding_wq(lane.wq->cq, LOG_STRIDES), EINVAL);
}

SCENARIO(without_a_stride_index_only_short_frames_compress)
{
	struct lane lane = striding_rig(MLX5DV_CQE_RES_FORMAT_HASH);

	inject_frames(2, STRIDE + 1);
	inject_frames(6, STRIDE);
	card->step();
	check_cqe(&lane, 0, 0, 2 << 16 | (STRIDE + 1));
	check_cqe(&lane, 0, 2, 2 << 16 | (STRIDE + 1));
	/* A session ends with its WQE. */
	CHECK_EQUAL(be32toh(cqe_at(&lane, 2)->byte_cnt), 4);
	CHECK_EQUAL(be32toh(cqe_at(&lane, 6)->byte_cnt), 2);
}

SCENARIO(mini_cqes_name_strides_and_may_end_in_a_filler, .tags = "linux")
{
	struct lane lane = striding_rig(MLX5DV_CQE_RES_FORMAT_CSUM_STRIDX);
	uint32_t sum = sum16((uint8_t *)rig.out->addr + IP_AT, 300 - IP_AT, 0);

	card->set_quirks(0, &(struct sim_quirks){.compress_fillers = true});
	inject_frames(3, 300);
	card->step();
	sum = (sum & 0xffff) + (sum >> 16);
	CHECK_EQUAL(be32toh(cqe_at(&lane, 0)->byte_cnt), 3);
	CHECK_EQUAL(word_at(cqe_at(&lane, 1), 8), sum << 16 | 3);
	CHECK_EQUAL(word_at(cqe_at(&lane, 1), 12), 3 << 16 | 300);
	CHECK_EQUAL(word_at(cqe_at(&lane, 1), 20), FILLER | 2 << 16);
}

SCENARIO(padding_ends_with_the_cache_line)
{
	/* The lane's second buffer starts at byte 100 and gets all but 50 bytes. */
	const unsigned int end = 100 + FRAME - 50, line_end = 256;
	struct lane lane;

	rig_up();
	lane = make_lane(false, IBV_WQ_FLAGS_PCI_WRITE_END_PADDING);
	steer_to(&lane, 0, 0);
	memset(slot(0), 0, SLOT);
	CHECK_EQUAL(be32toh(receive(&lane, rig.out->addr)->byte_cnt), FRAME);
	CHECK(slot(0)[50] == 0 && slot(0)[line_end] == 0);
	CHECK(slot(0)[end] != 0 && slot(0)[line_end - 1] != 0);
}
