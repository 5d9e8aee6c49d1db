/* SPDX-License-Identifier: BSD-3-Clause */

/* Send descriptors written through mlx4dv, each wrong in one way. */

#include "cx3.h"

#define OWNER_BIT (UINT32_C(1) << 31)

struct wqe {
	struct mlx4_wqe_ctrl_seg control;
	struct mlx4_wqe_data_seg data[7];
};

static struct mlx4dv_qp qp;

static struct wqe *
wqe_at(unsigned int index)
{
	return (void *)((char *)qp.buf.buf + qp.sq.offset +
			(index % qp.sq.wqe_cnt << qp.sq.wqe_shift));
}

static struct wqe *
write_wqe(unsigned int index, unsigned int segments)
{
	struct wqe *wqe = wqe_at(index);

	for (unsigned int i = 0; i < segments; i++)
		wqe->data[i] = (struct mlx4_wqe_data_seg){htobe32(FRAME), htobe32(rig.out->lkey),
							  htobe64((uintptr_t)rig.out->addr)};
	wqe->control.fence_size = 1 + segments;
	wqe->control.srcrb_flags = htobe32(MLX4_WQE_CTRL_SOLICIT | MLX4_WQE_CTRL_CQ_UPDATE);
	wqe->control.owner_opcode =
		htobe32(MLX4_OPCODE_SEND | (index & qp.sq.wqe_cnt ? OWNER_BIT : 0));
	return wqe;
}

static struct wqe *
first_wqe(unsigned int segments)
{
	cx3_up();
	mlx4dv_init_obj(&(struct mlx4dv_obj){.qp = {rig.qp, &qp}}, MLX4DV_OBJ_QP);
	return write_wqe(0, segments);
}

static enum ibv_wc_status
ring_doorbell(void)
{
	*qp.sdb = qp.doorbell_qpn;
	return completion(rig.send_cq).status;
}

static void
check_malformed(void)
{
	CHECK_EQUAL(ring_doorbell(), IBV_WC_LOC_QP_OP_ERR);
	CHECK_EQUAL(account().tx_frames, 0);
}

/* A descriptor of two blocks, and then enough others to bring it within the card's reach. */
static void
go_round(bool stamp)
{
	struct wqe *first = first_wqe(4);

	CHECK_EQUAL(ring_doorbell(), IBV_WC_SUCCESS);
	if (stamp)
		first->data[3].byte_count = UINT32_MAX;
	for (unsigned int i = 1; i < qp.sq.wqe_cnt; i++) {
		write_wqe(i, 1);
		CHECK_EQUAL(ring_doorbell(), IBV_WC_SUCCESS);
	}
	CHECK_EQUAL(account().tx_frames, qp.sq.wqe_cnt);
	rig_down();
}

SCENARIO(stamped_ring)
{
	go_round(true);
}

SCENARIO(violation_not_stamped,
	 .violation = "block 1, which the card may fetch ahead, was not stamped")
{
	go_round(false);
}

SCENARIO(violation_doorbell_never_rung, .violation = "doorbell never rung")
{
	first_wqe(1);
	CHECK_EQUAL(count_completions(rig.send_cq), 0);
	rig_down();
}

SCENARIO(violation_doorbell_for_another_queue, .violation = "a doorbell on its UAR names")
{
	first_wqe(1);
	qp.doorbell_qpn ^= htobe32(1 << 8);
	CHECK_EQUAL(ring_doorbell(), IBV_WC_SUCCESS);
}

SCENARIO(violation_blueflame_before_the_ring,
	 .violation = "BlueFlame doorbell for descriptor 1, which is not posted")
{
	uint64_t *blueflame;

	first_wqe(1);
	blueflame = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, rig.context->cmd_fd, PAGE);
	CHECK(blueflame != MAP_FAILED);
	*blueflame = htobe64((uint64_t)(1 << 8 | MLX4_OPCODE_SEND) << 32 | rig.qp->qp_num << 8 | 2);
	CHECK_EQUAL(count_completions(rig.send_cq), 0);
}

SCENARIO(violation_no_room_to_prefetch, .violation = "ring overrun")
{
	first_wqe(1);
	for (unsigned int i = 1; i < qp.sq.wqe_cnt - 1; i++)
		write_wqe(i, 1);
	*qp.sdb = qp.doorbell_qpn;
	CHECK_EQUAL(count_completions(rig.send_cq), 0);
}

SCENARIO(violation_stamp_in_a_segment, .violation = "segment 4 still has its stamp")
{
	first_wqe(3)->control.fence_size++;
	check_malformed();
}

SCENARIO(violation_unknown_opcode, .violation = "opcode 0x10")
{
	first_wqe(1)->control.owner_opcode = htobe32(MLX4_OPCODE_RDMA_READ);
	check_malformed();
}

SCENARIO(violation_not_solicited, .violation = "without the solicit flag")
{
	first_wqe(1)->control.srcrb_flags = 0;
	check_malformed();
}

SCENARIO(violation_empty_segment, .violation = "length 0")
{
	first_wqe(1)->data[0].byte_count = 0;
	check_malformed();
}

SCENARIO(violation_inline_across_blocks, .violation = "45 inline bytes cross a boundary")
{
	first_wqe(4)->data[0].byte_count = htobe32(MLX4_INLINE_SEG | 45);
	check_malformed();
}

SCENARIO(violation_inline_past_the_end, .violation = "13 inline bytes run past")
{
	first_wqe(1)->data[0].byte_count = htobe32(MLX4_INLINE_SEG | 13);
	check_malformed();
}
