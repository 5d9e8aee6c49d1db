/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A ConnectX-3's doorbells and send descriptors.
 *
 * There is no doorbell record. A doorbell makes the card take every descriptor whose
 * owner bit is that of the current lap. All the QPs of a context share one register,
 * which is plain memory here, so any doorbell counts for them all. A BlueFlame write
 * counts as a doorbell, and its descriptor is read from the ring, as hardware may do.
 */

#include <stdarg.h>
#include <stdio.h>

#include "card/cx3/qp.h"
#include "net/wire.h"
#include "uverbs/core/netdev.h"

#define OWNER_BIT (UINT32_C(1) << 31)
#define STAMP (OWNER_BIT - 1)

enum {
	OPCODE_MASK = 0x1f,
	/* What a BlueFlame write adds to the word with the opcode. */
	BLUEFLAME_INDEX_MASK = UINT16_MAX << 8,
	SIZE_MASK = 0x3f,
	/* In the word with the size. This is why a QP's number cannot have bits 6 and 7. */
	INSERT_VLAN = 3 << 14,
	FORCE_LOOPBACK = 1 << 0,
	/* Frames that one queue may send before the others have their turn. */
	ROUND_FRAMES = 256,
};

/* The descriptor being executed, and the frame being built from it. */
struct sender {
	struct card *port;
	struct mlx4_send_queue *sq;
	struct wire_end wire;
	union {
		struct mlx4_wqe_ctrl_seg control;
		struct mlx5_wqe_data_seg segments[CX3_MAX_WQE_BYTES / SEGMENT_BYTES];
		uint8_t bytes[CX3_MAX_WQE_BYTES];
	} wqe;
	unsigned int segments;
	unsigned int next_segment;
	uint32_t length;
	bool inlined;
	bool link;
};

_Static_assert(sizeof(struct mlx4_wqe_data_seg) == sizeof(struct mlx5_wqe_data_seg),
	       "both generations have the same data segment");

/* The ring's blocks, counted from the start of a stride. */
static uint32_t
block_number(const struct mlx4_send_queue *sq, uint16_t index, unsigned int block)
{
	uint32_t per_stride = sq->stride / CX3_BLOCK_BYTES;

	return (index * per_stride + block) & (sq->queue.ring.size * per_stride - 1);
}

static const struct mlx4_wqe_ctrl_seg *
block_at(const struct mlx4_send_queue *sq, uint32_t number)
{
	return (const void *)(sq->queue.ring.entries.start + number * CX3_BLOCK_BYTES);
}

static uint32_t
first_word(const struct mlx4_wqe_ctrl_seg *block)
{
	return be32toh(__atomic_load_n(&block->owner_opcode, __ATOMIC_ACQUIRE));
}

static bool
is_posted(const struct mlx4_send_queue *sq, uint16_t index)
{
	bool owner = first_word(block_at(sq, block_number(sq, index, 0))) & OWNER_BIT;

	return owner == ((index & sq->queue.ring.size) != 0);
}

static unsigned int
strides_of(const struct mlx4_send_queue *sq, const volatile struct mlx4_wqe_ctrl_seg *control)
{
	return MAX(howmany((control->fence_size & SIZE_MASK) * SEGMENT_BYTES, sq->stride), 1);
}

/* For a queue whose ring can no longer be trusted. */
static void
halt(struct queue *queue)
{
	queue->state = QUEUE_ERROR;
	queue->flush_in_error = false;
	queue->producer = queue->consumer;
}

static void
take_posted(struct mlx4_send_queue *sq, bool named)
{
	struct queue *queue = &sq->queue;
	uint32_t room = queue->ring.size - MIN(CX3_PREFETCH_BYTES / sq->stride, queue->ring.size);

	if (queue->state == QUEUE_RESET || !queue->flush_in_error ||
	    (!named && ring_is_stale(&queue->ring)))
		return;
	if (!ring_check(&queue->ring, &queue->object)) {
		halt(queue);
		return;
	}
	while (is_posted(sq, queue->producer)) {
		queue->producer +=
			strides_of(sq, block_at(sq, block_number(sq, queue->producer, 0)));
		/* Only a completion tells the driver that the card has finished with a slot. */
		if ((uint16_t)(queue->producer - queue->send.reported) <= room)
			continue;
		violation(&queue->object,
			  "ring overrun: posted up to %u, completed up to %u, in %u entries of "
			  "which %u must stay free",
			  queue->producer, queue->send.reported, queue->ring.size,
			  queue->ring.size - room);
		halt(queue);
		return;
	}
}

/* Takes the QP's number, and for BlueFlame the index of a descriptor, else -1. */
static void
ring_doorbell(struct context *context, uint32_t number, int index)
{
	struct queue *queue, *named = NULL, *any = NULL;

	LIST_FOREACH(queue, &context->card->send_queues, link) {
		if (queue->object.context != context)
			continue;
		any = queue;
		if (queue->user_index == number)
			named = queue;
		take_posted((struct mlx4_send_queue *)queue, queue == named);
	}
	if (named == NULL && any != NULL)
		violation(&any->object, "a doorbell on its UAR names 0x%x, which is not there",
			  number);
	if (named != NULL && named->state == QUEUE_READY && index >= 0 &&
	    (int16_t)(named->producer - index) <= 0) {
		violation(&named->object,
			  "BlueFlame doorbell for descriptor %d, which is not posted", index);
		halt(named);
	}
}

static void
poll_doorbells(struct context *context)
{
	__be32 *doorbell = (__be32 *)(context->uar_pages + MLX4_SEND_DOORBELL);

	if (__atomic_load_n(doorbell, __ATOMIC_RELAXED) != 0)
		ring_doorbell(context,
			      be32toh(__atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE)) >> 8, -1);
	for (size_t at = 0; at < CX3_BLUEFLAME_BYTES; at += CX3_BLUEFLAME_BYTES / 2) {
		__be64 *buffer = (__be64 *)(context->uar_pages + CX3_BLUEFLAME_AT + at);
		uint64_t start;

		if (__atomic_load_n(buffer, __ATOMIC_RELAXED) == 0)
			continue;
		start = be64toh(__atomic_exchange_n(buffer, 0, __ATOMIC_ACQUIRE));
		ring_doorbell(context, (uint32_t)start >> 8, (uint16_t)(start >> 40));
	}
}

/*
 * What the card may have fetched ahead must not pass for new. A block that starts a
 * stride is safe if its owner bit is the last lap's; any other needs a stamp.
 */
static void
check_stamps(const struct mlx4_send_queue *sq)
{
	unsigned int per_stride = sq->stride / CX3_BLOCK_BYTES;

	for (unsigned int block = 0; block < CX3_PREFETCH_BYTES / CX3_BLOCK_BYTES; block++) {
		uint32_t number = block_number(sq, sq->queue.producer, block);

		if (!sq->used[number] || (first_word(block_at(sq, number)) & STAMP) == STAMP ||
		    (block % per_stride == 0 &&
		     !is_posted(sq, sq->queue.producer + block / per_stride)))
			continue;
		violation(&sq->queue.object,
			  "block %u, which the card may fetch ahead, was not stamped", number);
		return;
	}
}

/* Only now is it sure that the owner is not half way through a descriptor. */
static void
check_idle_ring(struct mlx4_send_queue *sq)
{
	struct queue *queue = &sq->queue;

	if (queue->state != QUEUE_READY || ring_is_stale(&queue->ring))
		return;
	if (is_posted(sq, queue->producer))
		violation(&queue->object, "doorbell never rung for descriptor %u", queue->producer);
	else
		check_stamps(sq);
}

void
mlx4_set_send_state(struct mlx4_send_queue *sq, enum queue_state state)
{
	struct queue *queue = &sq->queue;

	poll_doorbells(queue->object.context);
	if (state != QUEUE_READY)
		check_idle_ring(sq);
	if (state == QUEUE_RESET) {
		queue->consumer = queue->producer = queue->send.reported = 0;
		queue->flush_in_error = true;
		memset(sq->used, 0, queue->ring.entries.length / CX3_BLOCK_BYTES);
	}
	queue->state = state;
}

static __attribute__((format(printf, 2, 3))) uint8_t
malformed(const struct sender *sender, const char *format, ...)
{
	const struct queue *queue = &sender->sq->queue;
	va_list arguments;
	char what[160];

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	violation(&queue->object, "malformed descriptor %u: %s", queue->consumer, what);
	return MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR;
}

static uint8_t
append_inline(struct sender *sender, uint32_t length)
{
	unsigned int offset = sender->next_segment * SEGMENT_BYTES + sizeof(__be32);

	if (length > sender->segments * SEGMENT_BYTES - offset)
		return malformed(sender, "%u inline bytes run past its %u segments", length,
				 sender->segments);
	if (offset % MLX4_INLINE_ALIGN + length > MLX4_INLINE_ALIGN)
		return malformed(sender, "%u inline bytes cross a boundary of 64 bytes", length);
	if (length > MAX_FRAME - sender->length)
		return MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	raw_copy(wire_space(&sender->wire) + sender->length, sender->wqe.bytes + offset, length);
	sender->length += length;
	sender->inlined |= length != 0;
	sender->next_segment = howmany(offset + length, SEGMENT_BYTES);
	return 0;
}

static uint8_t
append_segment(struct sender *sender)
{
	const struct mlx5_wqe_data_seg *segment = &sender->wqe.segments[sender->next_segment];
	uint8_t *to = wire_space(&sender->wire) + sender->length;
	uint32_t length = be32toh(segment->byte_count);

	if ((length & STAMP) == STAMP)
		return malformed(sender, "segment %u still has its stamp", sender->next_segment);
	if (length & MLX4_INLINE_SEG)
		return append_inline(sender, length & ~MLX4_INLINE_SEG);
	if (length == 0)
		return malformed(sender, "a data segment has length 0, which stands for 2 GB");
	if (length > MAX_FRAME - sender->length)
		return MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	sender->length += length;
	sender->next_segment++;
	return key_read(&sender->sq->queue, segment, to, length);
}

static uint8_t
send_frame(struct sender *sender, uint32_t flags)
{
	struct sim_account *account = &sender->port->account;
	uint8_t syndrome = 0;
	uint32_t length;

	account->send_wqes++;
	sender->length = 0;
	sender->inlined = false;
	for (sender->next_segment = 1; syndrome == 0 && sender->next_segment < sender->segments;)
		syndrome = append_segment(sender);
	if (syndrome != 0)
		return syndrome;
	if (sender->length < ETH_HLEN)
		return malformed(sender, "a frame of %u bytes has no Ethernet header",
				 sender->length);
	length = wire_pad(&sender->wire, sender->length);
	if (flags & (MLX4_WQE_CTRL_IP_HDR_CSUM | MLX4_WQE_CTRL_TCP_UDP_CSUM)) {
		struct frame frame;

		frame_parse(&frame, wire_space(&sender->wire), length);
		if (flags & MLX4_WQE_CTRL_IP_HDR_CSUM)
			frame_set_l3_checksum(&frame);
		if (flags & MLX4_WQE_CTRL_TCP_UDP_CSUM)
			frame_set_l4_checksum(&frame);
	}
	account->tx_frames++;
	account->inlined_frames += sender->inlined;
	if (!sender->link)
		account->lost_to_link++;
	else if (!sender->port->unplugged)
		wire_push(&sender->wire, length);
	return 0;
}

static uint8_t
execute(struct sender *sender)
{
	const struct mlx4_wqe_ctrl_seg *control = &sender->wqe.control;
	struct countdown *failing = &sender->port->failing_descriptor[SIM_TX];
	uint32_t opcode = be32toh(control->owner_opcode) & ~(OWNER_BIT | BLUEFLAME_INDEX_MASK);
	uint32_t flags = be32toh(control->srcrb_flags);

	if (opcode != MLX4_OPCODE_NOP && opcode != MLX4_OPCODE_SEND)
		return malformed(sender, "opcode 0x%02x with flags 0x%x is not offered",
				 opcode & OPCODE_MASK, opcode & ~OPCODE_MASK);
	if (sender->segments == 0)
		return malformed(sender, "it claims 0 segments");
	if ((be32toh(control->bf_qpn) & INSERT_VLAN) || (flags & FORCE_LOOPBACK))
		return malformed(sender, "VLAN insertion and forced loopback are not offered");
	if (countdown_fires(failing))
		return failing->value;
	if (opcode == MLX4_OPCODE_NOP)
		return 0;
	if (!(flags & MLX4_WQE_CTRL_SOLICIT))
		return malformed(sender, "without the solicit flag, the frame would get an ICRC");
	return send_frame(sender, flags);
}

static void
fetch_block(struct sender *sender, unsigned int block)
{
	struct mlx4_send_queue *sq = sender->sq;
	uint32_t number = block_number(sq, sq->queue.consumer, block);

	raw_copy(sender->wqe.bytes + block * CX3_BLOCK_BYTES, block_at(sq, number),
		 CX3_BLOCK_BYTES);
	sq->used[number] = true;
}

static void
process_descriptor(struct sender *sender)
{
	const struct mlx4_wqe_ctrl_seg *control = &sender->wqe.control;
	struct queue *queue = &sender->sq->queue;
	uint16_t index = queue->consumer, posted = queue->producer - index;
	uint8_t syndrome = MLX4_CQE_SYNDROME_WR_FLUSH_ERR;
	unsigned int strides;

	fetch_block(sender, 0);
	sender->segments = control->fence_size & SIZE_MASK;
	strides = strides_of(sender->sq, control);
	for (unsigned int i = 1; i * CX3_BLOCK_BYTES < sender->segments * SEGMENT_BYTES; i++)
		fetch_block(sender, i);
	if (queue->state == QUEUE_READY && (strides > posted || !is_posted(sender->sq, index)))
		syndrome = malformed(sender, "it was changed after it was posted");
	else if (queue->state == QUEUE_READY)
		syndrome = execute(sender);
	queue->consumer += MIN(strides, posted);
	if (syndrome != 0) {
		queue->state = QUEUE_ERROR;
		queue->send.reported = queue->consumer;
		complete_in_error(queue, index, 0, syndrome);
	} else if (be32toh(control->srcrb_flags) & MLX4_WQE_CTRL_CQ_UPDATE) {
		queue->send.reported = queue->consumer;
		mlx4_complete_send(queue, index, be32toh(control->owner_opcode) & OPCODE_MASK);
	}
}

static bool
serve(struct mlx4_send_queue *sq)
{
	struct queue *queue = &sq->queue;
	struct card *port = mlx4_port(queue->object.context->card, sq->qp->port);
	struct wire *wire = &sim.shared->ports[port->port->peer].inbound;
	unsigned int done = 0;
	struct sender sender;

	if (!ring_check(&queue->ring, &queue->object)) {
		halt(queue);
		return false;
	}
	if (!wire_begin_writing(&sender.wire, wire))
		return false;
	sender.port = port;
	sender.sq = sq;
	sender.link = netdev_has_link(port);
	for (; queue->consumer != queue->producer && done < ROUND_FRAMES &&
	       (queue->state == QUEUE_ERROR || wire_has_room(&sender.wire, 1));
	     done++)
		process_descriptor(&sender);
	wire_end_writing(&sender.wire);
	if (done == 0)
		wire_check_listener(wire);
	return done != 0;
}

bool
mlx4_transmit_round(struct card *card)
{
	struct queue *queue, *last = NULL;
	struct context *context;
	bool moved = false;

	LIST_FOREACH(context, &card->contexts, link) {
		if (context->ready)
			poll_doorbells(context);
	}
	LIST_FOREACH(queue, &card->send_queues, link) {
		struct mlx4_send_queue *sq = (struct mlx4_send_queue *)queue;

		mlx4_notice_errors(sq->qp);
		if (queue->consumer != queue->producer)
			moved |= serve(sq);
		last = queue;
	}
	/* On a wire that is nearly full, the same queue would always get the room. */
	if (moved && last != LIST_FIRST(&card->send_queues)) {
		LIST_REMOVE(last, link);
		LIST_INSERT_HEAD(&card->send_queues, last, link);
	}
	return moved;
}
