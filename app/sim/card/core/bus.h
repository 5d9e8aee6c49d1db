/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the card's work would cost on PCIe. This is arithmetic on what the card did, with the sizes
 * below. The card's own polling is never counted.
 */
#ifndef SIM_CARD_CORE_BUS_H
#define SIM_CARD_CORE_BUS_H

#include <stddef.h>
#include <stdint.h>

#include "card/core/shared.h"

struct card;

enum {
	/* What a TLP costs besides its payload. */
	BUS_REQUEST_OVERHEAD = 24,
	BUS_COMPLETION_OVERHEAD = 20,
	BUS_MAX_PAYLOAD = 256,
	BUS_MAX_READ_REQUEST = 512,
	BUS_LINE_BYTES = 64,
};

/* The card writes host memory. `end` is the address behind the last byte. */
void bus_write(struct card *card, enum bus_kind kind, uint64_t end, size_t length);
/* The card reads host memory. */
void bus_read(struct card *card, enum bus_kind kind, size_t length);
/* The host writes a doorbell or a BlueFlame buffer. */
void bus_doorbell(struct card *card, size_t length);
/* These count a frame in the port's account too. */
void bus_count_received(struct card *port);
void bus_count_sent(struct card *port);
/* Without DDIO, takes bytes that the card has written out of the processors' caches. */
void bus_evict(const volatile void *start, size_t length);

#endif /* SIM_CARD_CORE_BUS_H */
