/* SPDX-License-Identifier: BSD-3-Clause */

/* The part of sending that both models share: from a WQE's data segments to a frame on the wire. */
#ifndef SIM_CARD_TRANSMIT_H
#define SIM_CARD_TRANSMIT_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/queue.h"
#include "net/wire.h"

enum {
	MAX_SEND_WQE_BYTES = 1024,
	MAX_TSO_PAYLOAD = 1 << 18,
	/* An SQ may send this many frames before the others have their turn. */
	ROUND_FRAMES = 256,
};

/* What a WQE tells the software parser of one level of headers. An offset of 0 is not given. */
struct header_offsets {
	uint16_t ip;
	uint16_t l4;
	bool ipv6;
	bool udp;
};

/*
 * The WQE being executed, and the frame being built from it. Functions that take a sender and
 * return a uint8_t return 0, or the syndrome for an error CQE.
 */
struct sender {
	struct card *card; /* the port that sends */
	struct queue *sq;
	struct wire_end wire;
	/* A copy of the WQE. Both models lay out a data segment as the ConnectX-5 does. */
	union {
		struct mlx5_wqe_data_seg segments[MAX_SEND_WQE_BYTES / SEGMENT_BYTES];
		uint8_t bytes[MAX_SEND_WQE_BYTES];
	} wqe;
	unsigned int segments;
	unsigned int next_segment;
	uint8_t *bytes;
	uint32_t length;
	uint32_t limit;
	__be32 metadata; /* which rules see in register A */
	bool inlined;
	bool link;
	/* The WQE asks for these checksums. */
	bool l3_checksum;
	bool l4_checksum;
	bool inner_l3_checksum;
	bool inner_l4_checksum;
	struct header_offsets outer_offsets;
	struct header_offsets inner_offsets;
};

/* Starts an SQ's turn on a port's wire. Returns false if it cannot send now. */
bool sender_open(struct sender *sender, struct card *port, struct queue *sq);
/* Ends the turn. If nothing moved, the wire may be full because its listener has died. */
void sender_close(struct sender *sender, bool moved);
/* Reports the WQE as a violation, and returns the syndrome for it. */
uint8_t sender_reject_wqe(const struct sender *sender, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void sender_begin_frame(struct sender *sender);
/* Appends bytes that lie in the WQE itself, and moves on to the segment behind them. */
uint8_t sender_append_inline(struct sender *sender, unsigned int offset, uint32_t length);
/* Appends the bytes that the next data segment points to, through its lkey. */
uint8_t sender_append_pointer(struct sender *sender);
/* Pads the frame, fills in the checksums that the WQE asked for, and sends it. */
uint8_t sender_finish_frame(struct sender *sender);
/* Starts gathering a large TCP packet, in place of a frame. */
uint8_t sender_begin_tso(struct sender *sender, uint32_t header, uint32_t mss,
			 uint32_t max_payload);
/*
 * Cuts the gathered packet into frames, which each start with its first `header` bytes. If the wire
 * fills up, the SQ's send.segmented is not 0 afterwards, and the WQE must be executed again.
 */
uint8_t sender_finish_tso(struct sender *sender, uint32_t header, uint32_t mss);
/* Gives each SQ of a card its turn, and returns whether any sent. */
bool transmit_each_sq(struct card *card, bool (*serve)(struct queue *sq));

#endif /* SIM_CARD_TRANSMIT_H */
