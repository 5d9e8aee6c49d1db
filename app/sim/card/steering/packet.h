/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A frame on its way through steering, and the actions that add or remove headers. The frame that
 * came in is never changed, as it may be steered again: the first edit makes a copy.
 */
#ifndef SIM_CARD_STEERING_PACKET_H
#define SIM_CARD_STEERING_PACKET_H

#include <stdbool.h>
#include <stdint.h>

#include <linux/types.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/steering/match.h"
#include "net/frame.h"

enum {
	MAX_DESTINATIONS = 32,
	MAX_REFORMAT_BYTES = 128,
	/* The C registers come first. A is a send WQE's metadata, and B goes into the CQE. */
	REGISTER_A = C_REGISTERS,
	REGISTER_B,
	REGISTERS,
};

/* The values are the firmware's. Removing a tunnel around Ethernet needs no object. */
enum reformat_type {
	REFORMAT_L2_TO_L2_TUNNEL = 2,
	REFORMAT_L3_TUNNEL_TO_L2 = 3,
	REFORMAT_L2_TO_L3_TUNNEL = 4,
};

/* The headers that an action puts in front of a packet. */
struct reformat {
	struct object object;
	enum reformat_type type;
	uint32_t length;
	uint8_t bytes[MAX_REFORMAT_BYTES];
};

struct packet {
	const struct card *card; /* whose tables steer it */
	const struct frame *frame;
	struct copy *copy; /* which `frame` lies in, or NULL if that must not change */
	bool egress;
	bool needs_go_back; /* it has a new VLAN tag that the card's parser has not seen */
	uint32_t sqn;
	uint32_t tag;
	__be32 registers[REGISTERS];
	/* These two hold only while `described` is set. */
	bool described;
	struct frame inner;
	union match headers;
};

/* Starts on a parsed frame. The edited copies of the one before are lost. */
void packet_init(struct packet *packet, const struct card *card, const struct frame *frame,
		 bool egress);
/* Returns what rules match on. It also brings packet->inner up to date. */
const union match *packet_headers(struct packet *packet);
/*
 * The next function lets the frame's bytes be changed in place, and the one after it ends that. It
 * and all the actions return false if the frame is to be dropped.
 */
bool packet_begin_edit(struct packet *packet);
void packet_end_edit(struct packet *packet);
/* `tag` has the tag's type in its high half. */
bool packet_push_vlan(struct packet *packet, uint32_t tag);
bool packet_pop_vlan(struct packet *packet);
/* Leaves only the Ethernet frame inside the tunnel. */
bool packet_decap_l2(struct packet *packet);
/* Leaves the IP packet inside the tunnel, behind this Ethernet header. */
bool packet_decap_l3(struct packet *packet, const uint8_t *header, uint32_t length);
bool packet_reformat(struct packet *packet, const struct reformat *reformat);

#endif /* SIM_CARD_STEERING_PACKET_H */
