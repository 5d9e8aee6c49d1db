/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Modify-header actions. The card sees a frame's outer headers and its registers as words of 64
 * bits, and an action changes some bits of one word. Protocols share words, so an action on a UDP
 * port also changes a TCP one, and one on an IPv4 address changes a part of an IPv6 address.
 */
#ifndef SIM_CARD_STEERING_REWRITE_H
#define SIM_CARD_STEERING_REWRITE_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/steering/packet.h"

enum {
	/* A list that the firmware makes can be so long. One in steering memory can be longer. */
	MAX_FIRMWARE_REWRITES = 16,
};

/* The values are those in steering memory. */
enum rewrite_operation {
	REWRITE_NOTHING,
	REWRITE_COPY,
	REWRITE_SET,
	REWRITE_ADD,
};

struct rewrite_place {
	uint8_t word;
	uint8_t shift;
};

struct rewrite {
	enum rewrite_operation operation;
	struct rewrite_place to;
	struct rewrite_place from;
	uint8_t bits;
	uint32_t data;
};

struct modify_header {
	struct object object;
	uint8_t table_type;
	unsigned int count;
	struct rewrite rewrites[MAX_FIRMWARE_REWRITES];
};

/* What the firmware allows for one of its fields. */
struct rewrite_field {
	struct rewrite_place place;
	uint8_t bits;
	bool adds;
};

/* Finds a field by the firmware's number. Returns false if it has none for this direction. */
bool rewrite_find_field(const struct card *card, unsigned int number, bool egress,
			struct rewrite_field *field);
/* Runs the actions, and updates the checksums. Returns false if the frame is to be dropped. */
bool rewrite_packet(struct packet *packet, const struct rewrite *rewrites, unsigned int count);

#endif /* SIM_CARD_STEERING_REWRITE_H */
