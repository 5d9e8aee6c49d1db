/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <net/ethernet.h>
#include <sys/param.h>

#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/core/util.h"
#include "card/cx5/cq.h"
#include "card/cx5/doorbell.h"
#include "card/cx5/flow/loop_qp.h"
#include "card/cx5/limits.h"
#include "card/cx5/transmit.h"
#include "card/queue.h"
#include "card/ring.h"
#include "card/transmit.h"
#include "net/frame.h"
#include "net/wire.h"
#include "sim_control.h"

enum {
	OPCODE_EMPW = 0x29,
	MAX_WQE_SEGMENTS = 63,
	SEGMENTS_PER_WQEBB = MLX5_SEND_WQE_BB / SEGMENT_BYTES,
	/*
	 * A WQE starts with a control segment and an Ethernet segment, which ends in inline bytes.
	 */
	HEADER_SEGMENTS = 2,
	INLINE_HEADER_AT = 30,
	/* This flag replaces the inline header's size, and the VLAN tag follows it. */
	INSERT_VLAN = 1 << 15,
	INSERT_SERVICE_VLAN = 1 << 0,
	/* These are further bits of cs_flags, and those of the software parser's flags. */
	INNER_L3_CHECKSUM = 1 << 4,
	INNER_L4_CHECKSUM = 1 << 5,
	SWP_INNER_IPV6 = 1 << 0,
	SWP_INNER_UDP = 1 << 1,
	SWP_OUTER_IPV6 = 1 << 4,
	SWP_OUTER_UDP = 1 << 5,
	MSS_MASK = (1 << 14) - 1,
	MAX_LOOPED_FRAMES = 1024,
	COMPLETION_MODE_MASK = 3 << 2,
	COMPLETE_FIRST_ERROR_ONLY = 1 << 2,
};

static const struct mlx5_wqe_ctrl_seg *
control_segment(const struct sender *sender)
{
	return (const void *)&sender->wqe.segments[0];
}

static const struct mlx5_wqe_eth_seg *
ethernet_segment(const struct sender *sender)
{
	return (const void *)&sender->wqe.segments[1];
}

static uint8_t
append_segment(struct sender *sender)
{
	const struct mlx5_wqe_data_seg *segment = &sender->wqe.segments[sender->next_segment];
	uint32_t length = be32toh(segment->byte_count);

	if (length & MLX5_INLINE_SEG)
		return sender_append_inline(sender,
					    sender->next_segment * SEGMENT_BYTES + sizeof(length),
					    length & ~MLX5_INLINE_SEG);
	if (length != 0 && sender->length < MIN_INLINE_BYTES &&
	    !card_has(sender->card, SIM_FEATURE_HEADER_BY_POINTER))
		return sender_reject_wqe(sender,
					 "this card needs the first %d bytes inline, and got %u",
					 MIN_INLINE_BYTES, sender->length);
	return sender_append_pointer(sender);
}

static uint8_t
gather(struct sender *sender, uint32_t inline_bytes)
{
	uint8_t syndrome = sender_append_inline(sender, INLINE_HEADER_AT, inline_bytes);

	while (syndrome == 0 && sender->next_segment < sender->segments)
		syndrome = append_segment(sender);
	return syndrome;
}

static uint8_t
send_with_vlan_tag(struct sender *sender, uint16_t command)
{
	uint8_t *frame = sender->bytes;
	uint8_t syndrome;

	if (!card_has(sender->card, SIM_FEATURE_VLAN_INSERT))
		return sender_reject_wqe(sender, "VLAN insertion, which this card does not offer");
	if (command & ~(INSERT_VLAN | INSERT_SERVICE_VLAN))
		return sender_reject_wqe(sender, "VLAN insertion with an inline header");
	sender->bytes += VLAN_TAG_BYTES;
	sender->limit -= VLAN_TAG_BYTES;
	syndrome = gather(sender, 0);
	if (syndrome != 0)
		return syndrome;
	if (sender->length >= ETH_HLEN) {
		for (unsigned int i = 0; i < VLAN_TAG_AT; i++)
			frame[i] = sender->bytes[i];
		store_be16(frame + VLAN_TAG_AT,
			   command & INSERT_SERVICE_VLAN ? ETH_P_8021AD : ETH_P_8021Q);
		store_be16(frame + ETH_HLEN, load_be16(sender->wqe.bytes + INLINE_HEADER_AT));
		sender->bytes = frame;
		sender->length += VLAN_TAG_BYTES;
		sender->card->account.vlan_insertions++;
	}
	return sender_finish_frame(sender);
}

static uint8_t
execute_send(struct sender *sender)
{
	uint16_t inline_bytes = be16toh(ethernet_segment(sender)->inline_hdr_sz);
	uint8_t syndrome;

	sender->card->account.send_wqes++;
	sender_begin_frame(sender);
	if (inline_bytes & INSERT_VLAN)
		return send_with_vlan_tag(sender, inline_bytes);
	syndrome = gather(sender, inline_bytes);
	return syndrome != 0 ? syndrome : sender_finish_frame(sender);
}

/* The WQE's inline bytes are the headers that every TCP segment starts with. */
static uint8_t
execute_tso(struct sender *sender)
{
	uint32_t header = be16toh(ethernet_segment(sender)->inline_hdr_sz);
	uint32_t mss = be16toh(ethernet_segment(sender)->mss) & MSS_MASK;
	uint8_t syndrome = sender_begin_tso(sender, header, mss, 1 << LOG_MAX_TSO);

	if (syndrome == 0)
		syndrome = gather(sender, header);
	return syndrome != 0 ? syndrome : sender_finish_tso(sender, header, mss);
}

/* In an eMPW, each data segment is a frame of its own. */
static uint8_t
execute_empw(struct sender *sender)
{
	uint8_t syndrome = 0;

	if (!sender->sq->send.allow_empw)
		return sender_reject_wqe(sender, "eMPW, which this queue or card does not allow");
	if (ethernet_segment(sender)->inline_hdr_sz != 0)
		return sender_reject_wqe(sender, "eMPW with an inline header");
	if (sender->segments == HEADER_SEGMENTS)
		return sender_reject_wqe(sender, "eMPW without a frame");
	sender->card->account.empw_wqes++;
	sender->next_segment = HEADER_SEGMENTS;
	while (syndrome == 0 && sender->next_segment < sender->segments) {
		sender_begin_frame(sender);
		syndrome = append_segment(sender);
		if (syndrome == 0)
			syndrome = sender_finish_frame(sender);
	}
	return syndrome;
}

static uint8_t
read_offloads(struct sender *sender)
{
	const struct mlx5_wqe_eth_seg *segment = ethernet_segment(sender);
	/* The offsets count pairs of bytes: outer L4, outer L3, inner L4, inner L3. */
	const uint8_t *pairs = (const uint8_t *)&segment->rsvd0, flags = segment->rsvd1;

	if (segment->cs_flags != 0 && !card_has(sender->card, SIM_FEATURE_CHECKSUM))
		return sender_reject_wqe(sender, "checksums, which this card does not offer");
	if (segment->rsvd0 != 0 && !sender->sq->send.allow_swp)
		return sender_reject_wqe(sender,
					 "header offsets, which this queue or card does not allow");
	sender->metadata = segment->rsvd2;
	sender->l3_checksum = segment->cs_flags & MLX5_ETH_WQE_L3_CSUM;
	sender->l4_checksum = segment->cs_flags & MLX5_ETH_WQE_L4_CSUM;
	sender->inner_l3_checksum = segment->cs_flags & INNER_L3_CHECKSUM;
	sender->inner_l4_checksum = segment->cs_flags & INNER_L4_CHECKSUM;
	sender->outer_offsets = (struct header_offsets){
		2 * pairs[1], 2 * pairs[0], flags & SWP_OUTER_IPV6, flags & SWP_OUTER_UDP};
	sender->inner_offsets = (struct header_offsets){
		2 * pairs[3], 2 * pairs[2], flags & SWP_INNER_IPV6, flags & SWP_INNER_UDP};
	return 0;
}

static uint8_t
execute_wqe(struct sender *sender)
{
	struct countdown *failing = &sender->card->failing_wqe[SIM_TX];
	uint32_t first = be32toh(control_segment(sender)->opmod_idx_opcode);
	uint32_t number = be32toh(control_segment(sender)->qpn_ds) >> 8;
	uint8_t opcode = first, modifier = first >> 24, syndrome;
	uint16_t index = first >> 8;

	if (index != sender->sq->consumer)
		return sender_reject_wqe(sender, "it carries the index %u", index);
	if (number != sender->sq->object.number)
		return sender_reject_wqe(sender, "it carries the queue number 0x%x", number);
	if (modifier != 0 ||
	    (opcode != MLX5_OPCODE_NOP && opcode != MLX5_OPCODE_SEND && opcode != OPCODE_EMPW &&
	     (opcode != MLX5_OPCODE_TSO || !card_has_tso(sender->card))))
		return sender_reject_wqe(sender,
					 "opcode 0x%02x with modifier 0x%02x is not offered",
					 opcode, modifier);
	if (sender->sq->send.segmented == 0 && countdown_fires(failing))
		return failing->value;
	if (opcode == MLX5_OPCODE_NOP)
		return 0;
	if (sender->segments < HEADER_SEGMENTS)
		return sender_reject_wqe(sender, "it has no Ethernet segment");
	syndrome = read_offloads(sender);
	if (syndrome != 0)
		return syndrome;
	if (opcode == MLX5_OPCODE_TSO)
		return execute_tso(sender);
	return opcode == OPCODE_EMPW ? execute_empw(sender) : execute_send(sender);
}

static void
fetch_wqebb(struct sender *sender, unsigned int wqebb)
{
	const struct ring *ring = &sender->sq->ring;
	uint32_t slot = (sender->sq->consumer + wqebb) & (ring->size - 1);

	raw_copy(sender->wqe.bytes + wqebb * MLX5_SEND_WQE_BB,
		 ring_at(ring, slot * MLX5_SEND_WQE_BB), MLX5_SEND_WQE_BB);
}

static void
process_wqe(struct sender *sender)
{
	struct queue *sq = sender->sq;
	uint16_t index = sq->consumer, posted = sq->producer - sq->consumer;
	uint8_t syndrome = 0, opcode, mode;
	unsigned int wqebbs;
	bool sized_well;

	fetch_wqebb(sender, 0);
	opcode = be32toh(control_segment(sender)->opmod_idx_opcode);
	mode = control_segment(sender)->fm_ce_se & COMPLETION_MODE_MASK;
	sender->segments = be32toh(control_segment(sender)->qpn_ds) & UINT8_MAX;
	wqebbs = howmany(sender->segments, SEGMENTS_PER_WQEBB);
	sized_well = wqebbs != 0 && wqebbs <= posted && sender->segments <= MAX_WQE_SEGMENTS;
	if (sq->state == QUEUE_ERROR) {
		if (mode != COMPLETE_FIRST_ERROR_ONLY)
			syndrome = MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
	} else if (!sized_well) {
		syndrome = sender_reject_wqe(sender, "it claims %u segments, with %u blocks posted",
					     sender->segments, posted);
	} else {
		for (unsigned int wqebb = 1; wqebb < wqebbs; wqebb++)
			fetch_wqebb(sender, wqebb);
		syndrome = execute_wqe(sender);
		if (syndrome == 0 && sq->send.segmented != 0)
			return;
	}
	sq->consumer += sized_well ? wqebbs : posted;
	if (syndrome != 0) {
		sq->state = QUEUE_ERROR;
		queue_complete_in_error(sq, index, opcode, syndrome);
	} else if (mode & MLX5_WQE_CTRL_CQ_UPDATE) {
		sq->send.reported = sq->consumer;
		cx5_write_tx_cqe(sq, index, opcode);
	}
}

static bool
has_work(struct queue *sq)
{
	return sq->consumer != sq->producer && !queue_lags(sq) &&
	       (sq->state == QUEUE_READY || (sq->state == QUEUE_ERROR && sq->flush_in_error));
}

static bool
has_room(const struct sender *sender)
{
	return wire_has_room(&sender->wire, MAX_WQE_SEGMENTS) &&
	       sender->card->looped_count < MAX_LOOPED_FRAMES;
}

bool
cx5_serve_sq(struct queue *sq)
{
	struct card *own = sq->object.context->card;
	/* In a bond, the kernel's netdevs keep to their own ports. */
	struct card *card =
		own->bond.sends_by != NULL && !sq->pd->physical ? own->bond.sends_by : own;
	uint64_t enough = card->account.tx_frames + ROUND_FRAMES;
	struct sender sender;
	bool moved = false;

	cx5_poll_doorbells(sq);
	if (!has_work(sq) || !sender_open(&sender, card, sq))
		return false;
	while (has_work(sq) && card->account.tx_frames < enough &&
	       (sq->state == QUEUE_ERROR || has_room(&sender))) {
		process_wqe(&sender);
		moved = true;
	}
	sender_close(&sender, moved);
	return moved;
}

bool
cx5_transmit(struct card *card)
{
	/* A rule that was written before a frame was posted applies to it. */
	bool steered = loop_qps_serve(card);

	return transmit_each_sq(card, cx5_serve_sq) || steered;
}
