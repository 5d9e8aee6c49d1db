/* SPDX-License-Identifier: BSD-3-Clause */

/* Pins for a host that names its memory by physical addresses, as a kernel does. */
#ifndef SIM_CARD_PAGES_H
#define SIM_CARD_PAGES_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/core/host.h"

/* The cookie of such a pin, whose addresses count from the start of the first page. */
struct page_list {
	unsigned int shift;
	uint64_t count;
	uint64_t pages[];
};

/* Returns a pin without a page list, whose addresses are physical ones. */
static inline struct pin
pin_physical(uint64_t start, uint64_t length)
{
	return (struct pin){.start = start, .length = length, .writable = true};
}

/* Makes an empty pin with room for so many pages. The host's unpin() frees the list. */
void pin_make_list(struct card *card, struct pin *pin, uint64_t count);
/* Copies big-endian addresses into the list, as far as it has room. */
void pin_load_pages(struct pin *pin, uint64_t first, const void *addresses, uint64_t count);
/* Sets the size of the pages, and the range. Returns false if the list is too short for that. */
bool pin_set_range(struct pin *pin, unsigned int shift, uint64_t offset, uint64_t length);

#endif /* SIM_CARD_PAGES_H */
