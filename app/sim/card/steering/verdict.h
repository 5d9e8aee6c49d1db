/* SPDX-License-Identifier: BSD-3-Clause */

/* All that steering has decided about one frame. It holds until the next frame is steered. */
#ifndef SIM_CARD_STEERING_VERDICT_H
#define SIM_CARD_STEERING_VERDICT_H

#include <net/ethernet.h>
#include <stdint.h>

#include <linux/types.h>

#include "card/rss.h"
#include "card/steering/counters.h"
#include "card/steering/packet.h"
#include "net/frame.h"

enum {
	MAX_COUNTS = 256
};

struct destination {
	const struct tir *tir;	   /* NULL for the wire */
	const struct frame *frame; /* as the rules have left it */
	uint32_t tag;
	__be32 metadata;
};

struct verdict {
	unsigned int count;
	struct destination to[MAX_DESTINATIONS];
	bool missed; /* it has run off the end of the firmware's tables */
	unsigned int counted;
	struct {
		struct flow_counter *counter;
		uint32_t bytes;
	} counts[MAX_COUNTS];
};

/* No TIR is named twice. */
static inline void
verdict_deliver(struct verdict *verdict, const struct packet *packet, const struct tir *tir)
{
	for (unsigned int i = 0; i < verdict->count; i++) {
		if (verdict->to[i].tir == tir)
			return;
	}
	if (verdict->count < MAX_DESTINATIONS)
		verdict->to[verdict->count++] = (struct destination){
			tir, packet->frame, packet->tag, packet->registers[REGISTER_B]};
}

static inline void
verdict_count(struct verdict *verdict, const struct packet *packet, struct flow_counter *counter)
{
	if (verdict->counted < MAX_COUNTS) {
		verdict->counts[verdict->counted].counter = counter;
		verdict->counts[verdict->counted++].bytes = packet->frame->length + ETH_FCS_LEN;
	}
}

#endif /* SIM_CARD_STEERING_VERDICT_H */
