/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Doorbells and send descriptors.
 *
 * A doorbell register is plain memory here, and queues share one, so a store can be
 * overwritten before we look. Any doorbell on a UAR page therefore makes us read the
 * record of each queue on that page. Work with no doorbell after it is never sent.
 */

#include <stdarg.h>
#include <stdio.h>

#include "net/wire.h"
#include "uverbs/core/netdev.h"

enum {
	FIRST_REGISTER = 0x800,
	REGISTER_STRIDE = 0x100,
	REGISTERS = 8,
	OPCODE_EMPW = 0x29,
	MAX_WQE_SEGMENTS = 63,
	SEGMENTS_PER_BLOCK = MLX5_SEND_WQE_BB / SEGMENT_BYTES,
	/* The control segment, and the Ethernet segment up to its last two bytes. */
	HEADER_SEGMENTS = 2,
	INLINE_HEADER_AT = 30,
	/* In place of the inline header's size. The tag follows. */
	INSERT_VLAN = 1 << 15,
	INSERT_SERVICE_VLAN = 1 << 0,
	MSS_MASK = (1 << 14) - 1,
	MAX_LOOPED_FRAMES = 1024,
	COMPLETION_MODE_MASK = 3 << 2,
	COMPLETE_FIRST_ERROR_ONLY = 1 << 2,
	/* Frames that one queue may send before the others have their turn. */
	ROUND_FRAMES = 256,
};

union wqe {
	struct {
		struct mlx5_wqe_ctrl_seg control;
		struct mlx5_wqe_eth_seg ethernet;
	};
	struct mlx5_wqe_data_seg segments[MAX_SEND_WQE_BYTES / SEGMENT_BYTES];
	uint8_t bytes[MAX_SEND_WQE_BYTES];
};

/* The descriptor being executed, and the frame being built from it. */
struct sender {
	struct card *card;
	struct queue *sq;
	struct wire_end wire;
	union wqe wqe;
	unsigned int segments;
	unsigned int next_segment;
	uint8_t *bytes;
	uint32_t length;
	uint32_t limit;
	bool inlined;
	bool link;
};

static __attribute__((format(printf, 2, 3))) uint8_t
malformed(const struct sender *sender, const char *format, ...)
{
	va_list arguments;
	char what[160];

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	violation(&sender->sq->object, "malformed descriptor %u: %s", sender->sq->consumer, what);
	return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
}

/* For a queue whose ring can no longer be trusted. */
static void
halt(struct queue *sq)
{
	sq->state = QUEUE_ERROR;
	sq->flush_in_error = false;
	sq->producer = sq->consumer;
}

static void
read_record(struct queue *sq, bool named, uint16_t named_index)
{
	uint16_t record;

	if (sq->state == QUEUE_RESET || (!named && ring_is_stale(&sq->ring)))
		return;
	if (!ring_check(&sq->ring, &sq->object)) {
		halt(sq);
		return;
	}
	record = ring_record(&sq->ring, MLX5_SND_DBR);
	if (!named && record == sq->send.record_seen)
		return;
	sq->send.record_seen = record;
	if (sq->state == QUEUE_ERROR) {
		if ((uint16_t)(record - sq->consumer) <= sq->ring.size)
			sq->producer = record;
	} else if (named &&
		   (uint16_t)(record - named_index - 1) >= UINT16_MAX - sq->ring.size / 2) {
		violation(&sq->object, "doorbell for descriptor %u rung while the record says %u",
			  named_index, record);
		halt(sq);
	} else if ((uint16_t)(record - sq->send.reported) > sq->ring.size) {
		/* Only a completion tells the driver that the card has finished with a slot. */
		violation(&sq->object,
			  "ring overrun: posted up to block %u, completed up to %u, in %u blocks",
			  record, sq->send.reported, sq->ring.size);
		halt(sq);
	} else {
		sq->producer = record;
	}
}

static void
poll_doorbells(struct queue *sq)
{
	uint8_t *page = sq->send.uar_page;

	for (unsigned int i = 0; i < REGISTERS; i++) {
		__be64 *doorbell = (__be64 *)(page + FIRST_REGISTER + i * REGISTER_STRIDE);
		struct queue *other;
		bool known = false;
		uint64_t value;
		uint32_t number;

		if (__atomic_load_n(doorbell, __ATOMIC_RELAXED) == 0)
			continue;
		/* It is the start of a control segment. */
		value = be64toh(__atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE));
		number = (uint32_t)value >> 8;
		LIST_FOREACH(other, &sq->object.context->card->send_queues, link) {
			if (other->send.uar_page != page)
				continue;
			known |= other->object.number == number;
			read_record(other, other->object.number == number, value >> 40);
		}
		if (!known)
			violation(&sq->object,
				  "a doorbell on its UAR names 0x%x, which is not there", number);
	}
}

/* No timer could tell this from a thread that was preempted between its two stores. */
void
transmit_check_doorbell(struct queue *sq)
{
	uint16_t record;

	poll_doorbells(sq);
	if (sq->state != QUEUE_READY || ring_is_stale(&sq->ring))
		return;
	record = ring_record(&sq->ring, MLX5_SND_DBR);
	if (record != sq->send.record_seen)
		violation(&sq->object, "doorbell never rung for blocks %u to %u", sq->producer,
			  (uint16_t)(record - 1));
}

static uint8_t
append_inline(struct sender *sender, unsigned int offset, uint32_t length)
{
	if (offset + length > sender->segments * SEGMENT_BYTES)
		return malformed(sender, "%u inline bytes run past its %u segments", length,
				 sender->segments);
	if (length > sender->limit - sender->length)
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	raw_copy(sender->bytes + sender->length, sender->wqe.bytes + offset, length);
	sender->length += length;
	sender->inlined |= length != 0;
	sender->next_segment = howmany(offset + length, SEGMENT_BYTES);
	return 0;
}

static uint8_t
append_segment(struct sender *sender)
{
	const struct mlx5_wqe_data_seg *segment = &sender->wqe.segments[sender->next_segment];
	uint8_t *to = sender->bytes + sender->length;
	uint32_t length = be32toh(segment->byte_count);

	if (length & MLX5_INLINE_SEG)
		return append_inline(sender, sender->next_segment * SEGMENT_BYTES + sizeof(length),
				     length & ~MLX5_INLINE_SEG);
	if (length == 0)
		return malformed(sender, "a data segment has length 0, which stands for 2 GB");
	if (sender->length < MIN_INLINE_BYTES &&
	    !card_has(sender->card, SIM_FEATURE_HEADER_BY_POINTER))
		return malformed(sender, "this card needs the first %d bytes inline, and got %u",
				 MIN_INLINE_BYTES, sender->length);
	if (length > sender->limit - sender->length)
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	sender->length += length;
	sender->next_segment++;
	return key_read(sender->sq, segment, to, length);
}

static void
begin_frame(struct sender *sender)
{
	sender->bytes = wire_space(&sender->wire);
	sender->length = 0;
	sender->limit = MAX_FRAME;
	sender->inlined = false;
}

static void
send_out(struct sender *sender, uint32_t length)
{
	struct card *card = sender->card;
	bool wire_returns_it = sender->link && !card->unplugged && card->port->peer == card->index;

	/* A frame that turns round inside goes out as well, unless it is for the port itself. */
	if (!wire_returns_it && receive_looped(sender->sq->object.context, sender->bytes, length) &&
	    memcmp(sender->bytes, card->netdev.address, ETH_ALEN) == 0)
		return;
	if (!sender->link)
		card->account.lost_to_link++;
	else if (!card->unplugged)
		wire_push(&sender->wire, length);
}

static uint8_t
finish_frame(struct sender *sender)
{
	uint8_t checksums = sender->wqe.ethernet.cs_flags;
	struct sim_account *account = &sender->card->account;
	uint32_t length;

	if (sender->length < ETH_HLEN)
		return malformed(sender, "a frame of %u bytes has no Ethernet header",
				 sender->length);
	length = wire_pad(&sender->wire, sender->length);
	if (checksums & (MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM)) {
		struct frame frame;

		frame_parse(&frame, wire_space(&sender->wire), length);
		if (checksums & MLX5_ETH_WQE_L3_CSUM)
			frame_set_l3_checksum(&frame);
		if (checksums & MLX5_ETH_WQE_L4_CSUM)
			frame_set_l4_checksum(&frame);
	}
	account->tx_frames++;
	account->inlined_frames += sender->inlined;
	send_out(sender, length);
	return 0;
}

static uint8_t
gather(struct sender *sender, uint32_t inline_bytes)
{
	uint8_t syndrome = append_inline(sender, INLINE_HEADER_AT, inline_bytes);

	while (syndrome == 0 && sender->next_segment < sender->segments)
		syndrome = append_segment(sender);
	return syndrome;
}

static uint8_t
send_with_tag(struct sender *sender, uint16_t command)
{
	uint8_t *frame = sender->bytes;
	uint8_t syndrome;

	if (!card_has(sender->card, SIM_FEATURE_VLAN_INSERT))
		return malformed(sender, "VLAN insertion, which this card does not offer");
	if (command & ~(INSERT_VLAN | INSERT_SERVICE_VLAN))
		return malformed(sender, "VLAN insertion with an inline header");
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
	return finish_frame(sender);
}

static uint8_t
execute_send(struct sender *sender)
{
	uint16_t inline_bytes = be16toh(sender->wqe.ethernet.inline_hdr_sz);
	uint8_t syndrome;

	sender->card->account.send_wqes++;
	begin_frame(sender);
	if (inline_bytes & INSERT_VLAN)
		return send_with_tag(sender, inline_bytes);
	syndrome = gather(sender, inline_bytes);
	return syndrome != 0 ? syndrome : finish_frame(sender);
}

/* Stops early if the wire fills up, and leaves its place in the queue for the next try. */
static void
send_segments(struct sender *sender, const struct frame *whole, uint32_t header, uint32_t payload,
	      uint32_t mss)
{
	uint32_t done = sender->sq->send.segmented;

	do {
		uint32_t part = MIN(mss, payload - done);

		begin_frame(sender);
		raw_copy(sender->bytes, whole->bytes, header);
		raw_copy(sender->bytes + header, whole->bytes + header + done, part);
		sender->length = header + part;
		sender->inlined = true;
		frame_make_segment(whole, sender->bytes, sender->length, done / mss, done,
				   done + part == payload);
		finish_frame(sender);
		done += part;
	} while (done < payload && wire_has_room(&sender->wire, 1));
	sender->sq->send.segmented = done < payload ? done : 0;
	sender->card->account.tso_wqes += done == payload;
}

/* The inline bytes are what every segment starts with. */
static uint8_t
execute_tso(struct sender *sender)
{
	static uint8_t packet[MAX_SEND_WQE_BYTES + (1 << LOG_MAX_TSO)];
	uint32_t header = be16toh(sender->wqe.ethernet.inline_hdr_sz);
	uint32_t mss = be16toh(sender->wqe.ethernet.mss) & MSS_MASK;
	struct frame whole;
	uint8_t syndrome;

	if (mss == 0)
		return malformed(sender, "TSO with a segment size of 0");
	sender->bytes = packet;
	sender->length = 0;
	sender->limit = MIN(header, MAX_SEND_WQE_BYTES) + (1 << LOG_MAX_TSO);
	syndrome = gather(sender, header);
	if (syndrome != 0)
		return syndrome;
	frame_parse(&whole, packet, MAX(sender->length, ETH_ZLEN));
	if (header == 0 || frame_tcp_payload_at(&whole) != header)
		return malformed(sender, "TSO whose %u inline bytes do not end with a TCP header",
				 header);
	if (header + MIN(mss, sender->length - header) > MAX_FRAME)
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	if (sender->sq->send.segmented > sender->length - header)
		return malformed(sender, "it was changed while the card was sending it");
	send_segments(sender, &whole, header, sender->length - header, mss);
	return 0;
}

/* Each data segment is a frame of its own. */
static uint8_t
execute_empw(struct sender *sender)
{
	uint8_t syndrome = 0;

	if (!sender->sq->send.allow_empw)
		return malformed(sender, "eMPW, which this queue or card does not allow");
	if (sender->wqe.ethernet.inline_hdr_sz != 0)
		return malformed(sender, "eMPW with an inline header");
	if (sender->segments == HEADER_SEGMENTS)
		return malformed(sender, "eMPW without a frame");
	sender->card->account.empw_wqes++;
	sender->next_segment = HEADER_SEGMENTS;
	while (syndrome == 0 && sender->next_segment < sender->segments) {
		begin_frame(sender);
		syndrome = append_segment(sender);
		if (syndrome == 0)
			syndrome = finish_frame(sender);
	}
	return syndrome;
}

static uint8_t
execute(struct sender *sender)
{
	struct countdown *failing = &sender->card->failing_descriptor[SIM_TX];
	uint32_t first = be32toh(sender->wqe.control.opmod_idx_opcode);
	uint32_t number = be32toh(sender->wqe.control.qpn_ds) >> 8;
	uint8_t opcode = first, modifier = first >> 24;
	uint16_t index = first >> 8;

	if (index != sender->sq->consumer)
		return malformed(sender, "it carries the index %u", index);
	if (number != sender->sq->object.number)
		return malformed(sender, "it carries the queue number 0x%x", number);
	if (modifier != 0 ||
	    (opcode != MLX5_OPCODE_NOP && opcode != MLX5_OPCODE_SEND && opcode != OPCODE_EMPW &&
	     (opcode != MLX5_OPCODE_TSO || !card_segments(sender->card))))
		return malformed(sender, "opcode 0x%02x with modifier 0x%02x is not offered",
				 opcode, modifier);
	if (sender->sq->send.segmented == 0 && countdown_fires(failing))
		return failing->value;
	if (opcode == MLX5_OPCODE_NOP)
		return 0;
	if (sender->segments < HEADER_SEGMENTS)
		return malformed(sender, "it has no Ethernet segment");
	if (sender->wqe.ethernet.cs_flags != 0 && !card_has(sender->card, SIM_FEATURE_CHECKSUM))
		return malformed(sender, "checksums, which this card does not offer");
	if (opcode == MLX5_OPCODE_TSO)
		return execute_tso(sender);
	return opcode == OPCODE_EMPW ? execute_empw(sender) : execute_send(sender);
}

static void
fetch_block(struct sender *sender, unsigned int block)
{
	const struct ring *ring = &sender->sq->ring;
	uint32_t slot = (sender->sq->consumer + block) & (ring->size - 1);

	raw_copy(sender->wqe.bytes + block * MLX5_SEND_WQE_BB,
		 (const uint8_t *)ring->entries.start + slot * MLX5_SEND_WQE_BB, MLX5_SEND_WQE_BB);
}

static void
process_descriptor(struct sender *sender)
{
	struct queue *sq = sender->sq;
	uint16_t index = sq->consumer, posted = sq->producer - sq->consumer;
	uint8_t syndrome = 0, opcode, mode;
	unsigned int blocks;
	bool sized_well;

	fetch_block(sender, 0);
	opcode = be32toh(sender->wqe.control.opmod_idx_opcode);
	mode = sender->wqe.control.fm_ce_se & COMPLETION_MODE_MASK;
	sender->segments = be32toh(sender->wqe.control.qpn_ds) & UINT8_MAX;
	blocks = howmany(sender->segments, SEGMENTS_PER_BLOCK);
	sized_well = blocks != 0 && blocks <= posted && sender->segments <= MAX_WQE_SEGMENTS;
	if (sq->state == QUEUE_ERROR) {
		if (mode != COMPLETE_FIRST_ERROR_ONLY)
			syndrome = MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
	} else if (!sized_well) {
		syndrome = malformed(sender, "it claims %u segments, with %u blocks posted",
				     sender->segments, posted);
	} else {
		for (unsigned int block = 1; block < blocks; block++)
			fetch_block(sender, block);
		syndrome = execute(sender);
		if (syndrome == 0 && sq->send.segmented != 0)
			return;
	}
	sq->consumer += sized_well ? blocks : posted;
	if (syndrome != 0) {
		sq->state = QUEUE_ERROR;
		complete_in_error(sq, index, opcode, syndrome);
	} else if (mode & MLX5_WQE_CTRL_CQ_UPDATE) {
		sq->send.reported = sq->consumer;
		complete_send(sq, index, opcode);
	}
}

static bool
has_work(const struct queue *sq)
{
	return sq->consumer != sq->producer &&
	       (sq->state == QUEUE_READY || (sq->state == QUEUE_ERROR && sq->flush_in_error));
}

static bool
has_room(const struct sender *sender)
{
	return wire_has_room(&sender->wire, MAX_WQE_SEGMENTS) &&
	       sender->card->looped_count < MAX_LOOPED_FRAMES;
}

static bool
serve(struct card *card, struct queue *sq)
{
	struct wire *wire = &sim.shared->ports[card->port->peer].inbound;
	uint64_t enough = card->account.tx_frames + ROUND_FRAMES;
	struct sender sender;
	bool moved = false;

	if (!ring_check(&sq->ring, &sq->object)) {
		halt(sq);
		return false;
	}
	if (!wire_begin_writing(&sender.wire, wire))
		return false;
	sender.card = card;
	sender.sq = sq;
	sender.link = netdev_has_link(card);
	while (has_work(sq) && card->account.tx_frames < enough &&
	       (sq->state == QUEUE_ERROR || has_room(&sender))) {
		process_descriptor(&sender);
		moved = true;
	}
	wire_end_writing(&sender.wire);
	if (!moved)
		wire_check_listener(wire);
	return moved;
}

bool
transmit_round(struct card *card)
{
	struct queue *sq, *last = NULL;
	bool moved = false;

	LIST_FOREACH(sq, &card->send_queues, link) {
		poll_doorbells(sq);
		if (has_work(sq))
			moved |= serve(card, sq);
		last = sq;
	}
	/* On a wire that is nearly full, the same queue would always get the room. */
	if (moved && last != LIST_FIRST(&card->send_queues)) {
		LIST_REMOVE(last, link);
		LIST_INSERT_HEAD(&card->send_queues, last, link);
	}
	return moved;
}
