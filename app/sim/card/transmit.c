/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "card/core/bus.h"
#include "card/core/device.h"
#include "card/core/model.h"
#include "card/core/port.h"
#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/cq.h"
#include "card/mkey.h"
#include "card/queue.h"
#include "card/receive.h"
#include "card/ring.h"
#include "card/steering/steer.h"
#include "card/transmit.h"
#include "net/frame.h"
#include "net/tunnel.h"
#include "net/wire.h"
#include "sim_control.h"

bool
sender_open(struct sender *sender, struct card *port, struct queue *sq)
{
	if (!ring_check(&sq->ring, &sq->object)) {
		queue_halt(sq);
		return false;
	}
	if (!wire_begin_writing(&sender->wire, &sim.shared->ports[port->port->peer].inbound))
		return false;
	sender->card = port;
	sender->metadata = 0;
	sender->inner_l3_checksum = sender->inner_l4_checksum = false;
	sender->outer_offsets = sender->inner_offsets = (struct header_offsets){0};
	sender->sq = sq;
	sender->link = port_has_link(port);
	return true;
}

void
sender_close(struct sender *sender, bool moved)
{
	wire_end_writing(&sender->wire);
	if (!moved)
		wire_check_listener(sender->wire.wire);
}

uint8_t
sender_reject_wqe(const struct sender *sender, const char *format, ...)
{
	va_list arguments;
	char what[160];

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	violation(&sender->sq->object, "malformed descriptor %u: %s", sender->sq->consumer, what);
	return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
}

void
sender_begin_frame(struct sender *sender)
{
	sender->bytes = wire_space(&sender->wire);
	sender->length = 0;
	sender->limit = MAX_FRAME;
	sender->inlined = false;
}

uint8_t
sender_append_inline(struct sender *sender, unsigned int offset, uint32_t length)
{
	if (offset + length > sender->segments * SEGMENT_BYTES)
		return sender_reject_wqe(sender, "%u inline bytes run past its %u segments", length,
					 sender->segments);
	if (length > sender->limit - sender->length)
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	raw_copy(sender->bytes + sender->length, sender->wqe.bytes + offset, length);
	sender->length += length;
	sender->inlined |= length != 0;
	sender->next_segment = howmany(offset + length, SEGMENT_BYTES);
	return 0;
}

uint8_t
sender_append_pointer(struct sender *sender)
{
	const struct mlx5_wqe_data_seg *segment = &sender->wqe.segments[sender->next_segment];
	uint8_t *to = sender->bytes + sender->length;
	uint32_t length = be32toh(segment->byte_count);

	if (length == 0)
		return sender_reject_wqe(sender,
					 "a data segment has length 0, which stands for 2 GB");
	if (length > sender->limit - sender->length)
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	sender->length += length;
	sender->next_segment++;
	/* A TSO WQE that waits for the wire is gathered again, which hardware would not do. */
	if (sender->sq->send.segmented == 0)
		bus_read(sender->card, BUS_TX_DATA, length);
	return mkey_read(sender->sq, segment, to, length);
}

static void
put_on_wire(struct sender *sender, uint32_t length)
{
	struct card *card = sender->card;
	struct port_counters *counters = &card->port->counters;
	bool wire_returns_it = sender->link && !card->unplugged && card->port->peer == card->index;

	count_at_vport(counters, SIM_TX, sender->bytes, length);
	/* A frame that loops back goes on the wire too, unless it is for the port's own address. */
	if (sim.model->has_loopback && !wire_returns_it &&
	    receive_looped(sender->sq, sender->bytes, length) &&
	    memcmp(sender->bytes, card->netdev.address, ETH_ALEN) == 0)
		return;
	if (!sender->link) {
		card->account.lost_to_link++;
		counters->sent_without_link++;
	} else if (card->function->quirks.loss == SIM_LOSS_TX_ERROR) {
		counters->lost[SIM_LOSS_TX_ERROR]++;
	} else {
		count_on_wire(counters, SIM_TX, length);
		if (!card->unplugged)
			wire_push(&sender->wire, length);
	}
}

/* Parses the headers at the offsets that the WQE gives. Returns whether they are what it says. */
static bool
parse_at(struct frame *frame, uint8_t *bytes, uint32_t length, struct header_offsets given)
{
	if (given.ip < ETH_HLEN || given.ip >= length)
		return false;
	frame_parse_ip(frame, bytes + given.ip, length - given.ip,
		       given.ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	/* The card knows nothing of a header whose offset it was not told. */
	if (given.l4 == 0)
		frame->l4 = NULL;
	return frame->ip != NULL &&
	       (given.l4 == 0 ||
		(frame->l4 == bytes + given.l4 && given.udp == (frame->protocol == IPPROTO_UDP)));
}

/* Finds the headers that the WQE's offloads work on. `inner` is cleared unless one asks for it. */
static uint8_t
find_headers(struct sender *sender, uint8_t *bytes, uint32_t length, struct frame *outer,
	     struct frame *inner)
{
	*inner = (struct frame){0};
	if (sender->outer_offsets.ip != 0) {
		if (!parse_at(outer, bytes, length, sender->outer_offsets) ||
		    (sender->inner_offsets.ip != 0 &&
		     !parse_at(inner, bytes, length, sender->inner_offsets)))
			return sender_reject_wqe(
				sender, "no such headers lie at its offsets %u, %u, %u and %u",
				sender->outer_offsets.ip, sender->outer_offsets.l4,
				sender->inner_offsets.ip, sender->inner_offsets.l4);
	} else {
		frame_parse(outer, bytes, length);
		if (sender->inner_l3_checksum || sender->inner_l4_checksum) {
			if (card_has(sender->card, SIM_FEATURE_TUNNELS))
				tunnel_find(outer, &sender->card->parser);
			tunnel_parse_inner(outer, inner);
		}
	}
	if (inner->ip == NULL && (sender->inner_l3_checksum || sender->inner_l4_checksum))
		return sender_reject_wqe(sender, "inner checksums, but the card finds no tunnel");
	return 0;
}

static uint8_t
set_checksums(struct sender *sender, uint8_t *bytes, uint32_t length)
{
	struct frame outer, inner;
	uint8_t syndrome;

	if (!sender->l3_checksum && !sender->l4_checksum && !sender->inner_l3_checksum &&
	    !sender->inner_l4_checksum)
		return 0;
	syndrome = find_headers(sender, bytes, length, &outer, &inner);
	if (syndrome != 0)
		return syndrome;
	/* The sums are made side by side, so the outer L4 sum does not cover the new inner ones. */
	frame_set_checksums(&outer, sender->l3_checksum, sender->l4_checksum);
	frame_set_checksums(&inner, sender->inner_l3_checksum, sender->inner_l4_checksum);
	sender->card->account.software_parsed_frames += sender->outer_offsets.ip != 0;
	return 0;
}

uint8_t
sender_finish_frame(struct sender *sender)
{
	struct sim_account *account = &sender->card->account;
	uint32_t length;
	uint8_t syndrome;

	if (sender->length < ETH_HLEN)
		return sender_reject_wqe(sender, "a frame of %u bytes has no Ethernet header",
					 sender->length);
	length = wire_pad(&sender->wire, sender->length);
	syndrome = set_checksums(sender, wire_space(&sender->wire), length);
	if (syndrome != 0)
		return syndrome;
	bus_count_sent(sender->card);
	account->inlined_frames += sender->inlined;
	/* Rules see the frame without its padding. */
	length = steer_sent(&sender->sq->object, sender->metadata, wire_space(&sender->wire),
			    sender->length);
	if (length != 0)
		put_on_wire(sender, wire_pad(&sender->wire, length));
	return 0;
}

uint8_t
sender_begin_tso(struct sender *sender, uint32_t header, uint32_t mss, uint32_t max_payload)
{
	static uint8_t packet[MAX_SEND_WQE_BYTES + MAX_TSO_PAYLOAD];

	if (mss == 0)
		return sender_reject_wqe(sender, "TSO with a segment size of 0");
	sender->bytes = packet;
	sender->length = 0;
	sender->limit = MIN(header, MAX_SEND_WQE_BYTES) + MIN(max_payload, MAX_TSO_PAYLOAD);
	return 0;
}

/* Stops early if the wire fills up, and notes in the SQ where the next try is to go on. */
static void
send_tso_segments(struct sender *sender, const struct frame levels[2], uint32_t header,
		  uint32_t payload, uint32_t mss)
{
	const uint8_t *whole = sender->bytes;
	uint32_t done = sender->sq->send.segmented;

	do {
		uint32_t part = MIN(mss, payload - done);

		sender_begin_frame(sender);
		raw_copy(sender->bytes, whole, header);
		raw_copy(sender->bytes + header, whole + header + done, part);
		sender->length = header + part;
		sender->inlined = true;
		for (const struct frame *level = levels; level < levels + 2 && level->ip != NULL;
		     level++)
			frame_make_segment(level, sender->bytes + (level->bytes - whole),
					   sender->bytes + sender->length, done / mss, done,
					   done + part == payload);
		sender_finish_frame(sender);
		done += part;
	} while (done < payload && wire_has_room(&sender->wire, 1));
	sender->sq->send.segmented = done < payload ? done : 0;
	sender->card->account.tso_wqes += done == payload;
}

uint8_t
sender_finish_tso(struct sender *sender, uint32_t header, uint32_t mss)
{
	struct frame levels[2] = {0};
	const struct frame *tcp = &levels[sender->inner_l4_checksum];
	uint8_t syndrome = find_headers(sender, sender->bytes, MAX(sender->length, ETH_ZLEN),
					&levels[0], &levels[1]);

	if (syndrome != 0)
		return syndrome;
	if (frame_tcp_payload_at(tcp) == 0 ||
	    tcp->bytes + frame_tcp_payload_at(tcp) != sender->bytes + header)
		return sender_reject_wqe(
			sender, "TSO whose %u inline bytes do not end with a TCP header", header);
	if (header + MIN(mss, sender->length - header) > MAX_FRAME)
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	if (sender->sq->send.segmented > sender->length - header)
		return sender_reject_wqe(sender, "it was changed while the card was sending it");
	send_tso_segments(sender, levels, header, sender->length - header, mss);
	return 0;
}

bool
transmit_each_sq(struct card *card, bool (*serve)(struct queue *sq))
{
	struct queue *sq, *last = NULL;
	bool moved = false;

	LIST_FOREACH(sq, &card->sqs, link) {
		moved |= serve(sq);
		cq_catch_up(sq->cq, false);
		/* Inline WQEs look no lkey up, so old postings are dropped here too. */
		queue_posted_before(sq);
		last = sq;
	}
	/* The SQs take turns to be first, or one would get all the room on a full wire. */
	if (moved && last != LIST_FIRST(&card->sqs)) {
		LIST_REMOVE(last, link);
		LIST_INSERT_HEAD(&card->sqs, last, link);
	}
	return moved;
}
