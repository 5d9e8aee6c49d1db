/* SPDX-License-Identifier: BSD-3-Clause */

/* Send descriptors written through mlx4dv, each wrong in one way. */

#include <netinet/in.h>

#include "cx3.h"

#define OWNER_BIT (UINT32_C(1) << 31)

enum {
	TCP_AT = 34,
	REREAD = 1 << 6,
};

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
	__atomic_thread_fence(__ATOMIC_RELEASE);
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

static void
write_first_word_last(void *unused __attribute__((unused)))
{
	write_wqe(1, 1);
}

static void
write_first_word_first(void *unused __attribute__((unused)))
{
	*(volatile __be32 *)&wqe_at(1)->control.owner_opcode = htobe32(MLX4_OPCODE_SEND);
	write_wqe(1, 1);
}

static void
race_with_an_eager_card(void (*write)(void *))
{
	first_wqe(1);
	card->set_quirks(0, &(struct sim_quirks){.eager_fetch = true});
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_SUCCESS);
	CHECK(card->interleave(write, NULL));
}

SCENARIO(eager_card_needs_no_doorbell)
{
	race_with_an_eager_card(write_first_word_last);
	CHECK_EQUAL(account().tx_frames, 2);
}

SCENARIO(violation_first_word_too_early, .violation = "malformed descriptor 1")
{
	race_with_an_eager_card(write_first_word_first);
}

SCENARIO(violation_fetched_before_it_was_written, .violation = "changed while it had no stamp")
{
	first_wqe(4);
	card->set_quirks(0, &(struct sim_quirks){.eager_fetch = true});
	for (unsigned int i = 1; i <= qp.sq.wqe_cnt; i++) {
		CHECK_EQUAL(ring_doorbell(), IBV_WC_SUCCESS);
		write_wqe(i, i < qp.sq.wqe_cnt ? 1 : 5);
	}
	CHECK_EQUAL(ring_doorbell(), IBV_WC_LOC_QP_OP_ERR);
}

/* A TCP packet of FRAME bytes, with its header inline and the rest behind a pointer. */
static void
write_tso(uint16_t header, uint16_t mss, uint32_t flags)
{
	struct wqe *wqe = first_wqe(0);
	unsigned int pointer = (sizeof(__be32) + header + 15) / 16;
	uint8_t *frame = rig.out->addr;

	make_ipv4(frame, IPPROTO_TCP);
	frame[TCP_AT + 12] = (header - TCP_AT) / 4 << 4;
	wqe->data[0].byte_count = htobe32(mss << 16 | header);
	memcpy((uint8_t *)wqe->data + sizeof(__be32), frame, header);
	wqe->data[pointer] =
		(struct mlx4_wqe_data_seg){htobe32(FRAME - header), htobe32(rig.out->lkey),
					   htobe64((uintptr_t)frame + header)};
	wqe->control.fence_size = 2 + pointer;
	wqe->control.owner_opcode = htobe32(MLX4_OPCODE_LSO | flags);
}

SCENARIO(tso_cuts_a_packet)
{
	write_tso(66, 100, REREAD);
	post_slots(rig.qp, 2);
	CHECK_EQUAL(ring_doorbell(), IBV_WC_SUCCESS);
	CHECK_EQUAL(completion(rig.receive_cq).byte_len, 166);
	CHECK_EQUAL(completion(rig.receive_cq).byte_len, 100);
	CHECK(memcmp(slot(1) + 66, (uint8_t *)rig.out->addr + 166, 34) == 0);
}

SCENARIO(violation_long_tso_header, .violation = "needs bit 6")
{
	write_tso(66, 100, 0);
	check_malformed();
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

SCENARIO(violation_runt, .violation = "a frame of 16 bytes is too short")
{
	first_wqe(1)->data[0].byte_count = htobe32(16);
	check_malformed();
}

SCENARIO(violation_wrong_destination, .violation = "names another destination")
{
	first_wqe(1)->control.imm = 0x12345678;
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
