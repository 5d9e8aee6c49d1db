/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <sys/param.h>
#include <sys/queue.h>

#include <infiniband/mlx4dv.h>
#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/cx3/cq.h"
#include "card/cx3/limits.h"
#include "card/cx3/sq.h"
#include "card/cx3/transmit.h"
#include "card/queue.h"
#include "card/transmit.h"
#include "net/wire.h"
#include "sim_control.h"

enum {
	OPCODE_MASK = 0x1f,
	/* A BlueFlame write puts the WQE's index into these bits of the opcode's word. */
	BLUEFLAME_INDEX_MASK = UINT16_MAX << 8,
	/* BlueFlame puts the QP's number in this word, so that number must lack bits 6 and 7. */
	INSERT_VLAN = 3 << 14,
	FORCE_LOOPBACK = 1 << 0,
};

_Static_assert(sizeof(struct mlx4_wqe_data_seg) == sizeof(struct mlx5_wqe_data_seg),
	       "both generations have the same data segment");
_Static_assert((int)CX3_MAX_WQE_BYTES <= (int)MAX_SEND_WQE_BYTES, "a sender can hold any WQE");

static uint8_t
append_inline(struct sender *sender, uint32_t length)
{
	unsigned int offset = sender->next_segment * SEGMENT_BYTES + sizeof(__be32);
	bool inside_wqe = offset + length <= sender->segments * SEGMENT_BYTES;

	if (inside_wqe && offset % MLX4_INLINE_ALIGN + length > MLX4_INLINE_ALIGN)
		return sender_reject_wqe(sender, "%u inline bytes cross a boundary of 64 bytes",
					 length);
	return sender_append_inline(sender, offset, length);
}

static uint8_t
append_segment(struct sender *sender)
{
	const struct mlx5_wqe_data_seg *segment = &sender->wqe.segments[sender->next_segment];
	uint32_t length = be32toh(segment->byte_count);

	if ((length & CX3_STAMP) == CX3_STAMP)
		return sender_reject_wqe(sender, "segment %u still has its stamp",
					 sender->next_segment);
	if (length & MLX4_INLINE_SEG)
		return append_inline(sender, length & ~MLX4_INLINE_SEG);
	return sender_append_pointer(sender);
}

static uint8_t
send_frame(struct sender *sender, uint32_t flags)
{
	uint8_t syndrome = 0;

	sender->card->account.send_wqes++;
	sender_begin_frame(sender);
	for (sender->next_segment = 1; syndrome == 0 && sender->next_segment < sender->segments;)
		syndrome = append_segment(sender);
	if (syndrome != 0)
		return syndrome;
	return sender_finish_frame(sender, flags & MLX4_WQE_CTRL_IP_HDR_CSUM,
				   flags & MLX4_WQE_CTRL_TCP_UDP_CSUM);
}

static uint8_t
execute_wqe(struct sender *sender)
{
	const struct mlx4_wqe_ctrl_seg *control = (const void *)&sender->wqe;
	struct countdown *failing = &sender->card->failing_wqe[SIM_TX];
	uint32_t opcode = be32toh(control->owner_opcode) & ~(CX3_OWNER_BIT | BLUEFLAME_INDEX_MASK);
	uint32_t flags = be32toh(control->srcrb_flags);

	if (opcode != MLX4_OPCODE_NOP && opcode != MLX4_OPCODE_SEND)
		return sender_reject_wqe(sender, "opcode 0x%02x with flags 0x%x is not offered",
					 opcode & OPCODE_MASK, opcode & ~OPCODE_MASK);
	if (sender->segments == 0)
		return sender_reject_wqe(sender, "it claims 0 segments");
	if ((be32toh(control->bf_qpn) & INSERT_VLAN) || (flags & FORCE_LOOPBACK))
		return sender_reject_wqe(sender,
					 "VLAN insertion and forced loopback are not offered");
	if (countdown_fires(failing))
		return failing->value;
	if (opcode == MLX4_OPCODE_NOP)
		return 0;
	if (!(flags & MLX4_WQE_CTRL_SOLICIT))
		return sender_reject_wqe(sender,
					 "without the solicit flag, the frame would get an ICRC");
	return send_frame(sender, flags);
}

static void
process_wqe(struct sender *sender)
{
	const struct mlx4_wqe_ctrl_seg *control = (const void *)&sender->wqe;
	struct queue *queue = sender->sq;
	struct cx3_sq *sq = (struct cx3_sq *)queue;
	uint16_t index = queue->consumer, posted = queue->producer - index;
	uint8_t syndrome = MLX4_CQE_SYNDROME_WR_FLUSH_ERR;
	unsigned int strides;

	cx3_fetch_wqebb(sq, 0, sender->wqe.bytes);
	sender->segments = control->fence_size & CX3_SIZE_MASK;
	strides = cx3_wqe_strides(sq, control);
	for (unsigned int i = 1; i * CX3_WQEBB_BYTES < sender->segments * SEGMENT_BYTES; i++)
		cx3_fetch_wqebb(sq, i, sender->wqe.bytes);
	if (queue->state == QUEUE_READY && (strides > posted || !cx3_wqe_is_posted(sq, index)))
		syndrome = sender_reject_wqe(sender, "it was changed after it was posted");
	else if (queue->state == QUEUE_READY)
		syndrome = execute_wqe(sender);
	queue->consumer += MIN(strides, posted);
	if (syndrome != 0) {
		queue->state = QUEUE_ERROR;
		queue->send.reported = queue->consumer;
		queue_complete_in_error(queue, index, 0, syndrome);
	} else if (be32toh(control->srcrb_flags) & MLX4_WQE_CTRL_CQ_UPDATE) {
		queue->send.reported = queue->consumer;
		cx3_write_tx_cqe(queue, index, be32toh(control->owner_opcode) & OPCODE_MASK);
	}
}

static bool
serve_sq(struct queue *queue)
{
	struct cx3_sq *sq = (struct cx3_sq *)queue;
	unsigned int done = 0;
	struct sender sender;

	cx3_sq_follow_rq_error(sq);
	if (queue->consumer == queue->producer || !sender_open(&sender, sq->port, queue))
		return false;
	for (; queue->consumer != queue->producer && done < ROUND_FRAMES &&
	       (queue->state == QUEUE_ERROR || wire_has_room(&sender.wire, 1));
	     done++)
		process_wqe(&sender);
	sender_close(&sender, done != 0);
	return done != 0;
}

bool
cx3_transmit(struct card *card)
{
	struct context *context;

	LIST_FOREACH(context, &card->contexts, link) {
		if (context->uar_page != NULL)
			cx3_poll_doorbells(context);
	}
	return transmit_each_sq(card, serve_sq);
}
