/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <string.h>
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
#include "net/frame.h"
#include "net/wire.h"
#include "sim_control.h"

enum {
	OPCODE_MASK = 0x1f,
	/* A BlueFlame write puts the WQE's index into these bits of the opcode's word. */
	BLUEFLAME_INDEX_MASK = UINT16_MAX << 8,
	/* BlueFlame puts the QP's number in this word, so that number must lack bits 6 and 7. */
	INSERT_VLAN = 3 << 14,
	FORCE_LOOPBACK = 1 << 0,
	/* This bit of the opcode's word makes the card read a long TSO header again. */
	REREAD = 1 << 6,
	/* A TSO WQE has a word with the segment size and the header's length, and then the header.
	 */
	TSO_SIZES_AT = 16,
	TSO_HEADER_AT = 20,
	/* Linux's mlx4_en pads to this, as the hardware accepts no less. */
	MIN_FRAME = 17,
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

/*
 * With SR-IOV, a frame is switched by the address in its control segment. A driver that knows of no
 * other function may leave that out of all its WQEs.
 */
static uint8_t
check_destination(struct sender *sender)
{
	const struct mlx4_wqe_ctrl_seg *control = (const void *)&sender->wqe;
	struct cx3_sq *sq = (struct cx3_sq *)sender->sq;

	sq->names_destinations |= control->srcrb_flags16[0] != 0 || control->imm != 0;
	if (!sq->names_destinations ||
	    (memcmp(sender->bytes, control->srcrb_flags16, sizeof(__be16)) == 0 &&
	     memcmp(sender->bytes + sizeof(__be16), &control->imm, sizeof(control->imm)) == 0))
		return 0;
	return sender_reject_wqe(sender, "it names another destination than its frame");
}

static uint8_t
gather(struct sender *sender)
{
	uint8_t syndrome = 0;

	while (syndrome == 0 && sender->next_segment < sender->segments)
		syndrome = append_segment(sender);
	if (syndrome == 0 && sender->length < MIN_FRAME)
		return sender_reject_wqe(sender, "a frame of %u bytes is too short for this card",
					 sender->length);
	return syndrome != 0 ? syndrome : check_destination(sender);
}

static uint8_t
execute_send(struct sender *sender)
{
	uint8_t syndrome;

	sender->card->account.send_wqes++;
	sender_begin_frame(sender);
	sender->next_segment = 1;
	syndrome = gather(sender);
	return syndrome != 0 ? syndrome : sender_finish_frame(sender);
}

static uint8_t
execute_tso(struct sender *sender, bool reread)
{
	uint32_t mss = load_be16(sender->wqe.bytes + TSO_SIZES_AT);
	uint32_t header = load_be16(sender->wqe.bytes + TSO_SIZES_AT + sizeof(__be16));
	uint8_t syndrome;

	if (!reread && TSO_HEADER_AT - TSO_SIZES_AT + header > CX3_WQEBB_BYTES)
		return sender_reject_wqe(
			sender, "a TSO header of %u bytes needs bit 6 of the opcode's word",
			header);
	syndrome = sender_begin_tso(sender, header, mss, CX3_MAX_TSO);
	if (syndrome == 0)
		syndrome = sender_append_inline(sender, TSO_HEADER_AT, header);
	if (syndrome == 0)
		syndrome = gather(sender);
	return syndrome != 0 ? syndrome : sender_finish_tso(sender, header, mss);
}

static uint8_t
execute_wqe(struct sender *sender)
{
	const struct mlx4_wqe_ctrl_seg *control = (const void *)&sender->wqe;
	struct countdown *failing = &sender->card->failing_wqe[SIM_TX];
	uint32_t opcode = be32toh(control->owner_opcode) & ~(CX3_OWNER_BIT | BLUEFLAME_INDEX_MASK);
	uint32_t flags = be32toh(control->srcrb_flags);
	bool tso = (opcode & ~REREAD) == MLX4_OPCODE_LSO && card_has_tso(sender->card);

	if (opcode != MLX4_OPCODE_NOP && opcode != MLX4_OPCODE_SEND && !tso)
		return sender_reject_wqe(sender, "opcode 0x%02x with flags 0x%x is not offered",
					 opcode & OPCODE_MASK, opcode & ~OPCODE_MASK);
	if (sender->segments == 0)
		return sender_reject_wqe(sender, "it claims 0 segments");
	if ((be32toh(control->bf_qpn) & INSERT_VLAN) || (flags & FORCE_LOOPBACK))
		return sender_reject_wqe(sender,
					 "VLAN insertion and forced loopback are not offered");
	if (sender->sq->send.segmented == 0 && countdown_fires(failing))
		return failing->value;
	if (opcode == MLX4_OPCODE_NOP)
		return 0;
	if (!(flags & MLX4_WQE_CTRL_SOLICIT))
		return sender_reject_wqe(sender,
					 "without the solicit flag, the frame would get an ICRC");
	sender->l3_checksum = flags & MLX4_WQE_CTRL_IP_HDR_CSUM;
	sender->l4_checksum = flags & MLX4_WQE_CTRL_TCP_UDP_CSUM;
	return tso ? execute_tso(sender, opcode & REREAD) : execute_send(sender);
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
	bool as_fetched = true;

	cx3_fetch_wqebb(sq, 0, sender->wqe.bytes);
	sender->segments = control->fence_size & CX3_SIZE_MASK;
	strides = cx3_wqe_strides(sq, control);
	for (unsigned int i = 1; i * CX3_WQEBB_BYTES < sender->segments * SEGMENT_BYTES; i++)
		as_fetched &= cx3_fetch_wqebb(sq, i, sender->wqe.bytes);
	if (queue->state == QUEUE_READY && (strides > posted || !cx3_wqe_is_posted(sq, index)))
		syndrome = sender_reject_wqe(sender, "it was changed after it was posted");
	else if (queue->state == QUEUE_READY && !as_fetched)
		syndrome = sender_reject_wqe(
			sender,
			"a block was changed while it had no stamp, after the card had fetched it");
	else if (queue->state == QUEUE_READY)
		syndrome = execute_wqe(sender);
	if (syndrome == 0 && queue->send.segmented != 0)
		return;
	queue->send.segmented = 0;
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
	cx3_sq_fetch_ahead(sq);
	if (queue->consumer == queue->producer || queue_lags(queue) ||
	    !sender_open(&sender, sq->port, queue))
		return false;
	for (; queue->consumer != queue->producer && !queue_lags(queue) && done < ROUND_FRAMES &&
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
