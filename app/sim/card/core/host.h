/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * All that the card asks of the machine around it. The card reaches memory and raises events only
 * through struct host_ops, so it runs under any front that fills the table in.
 *
 * Traffic in the other direction needs no table. A front calls the card's functions for commands,
 * and gives it plain memory for its registers: UAR pages and the clock.
 */
#ifndef SIM_CARD_CORE_HOST_H
#define SIM_CARD_CORE_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct card;
struct cq;

/*
 * A range of the host's memory that the card may reach. The host makes it, and the card only
 * narrows it with pin_view(). Its addresses mean something to the host alone.
 */
struct pin {
	uintptr_t start;
	size_t length;
	uintptr_t cookie;  /* the host's own record of the pages, which every view inherits */
	uint64_t *account; /* the count of pinned bytes that pays for it, or NULL for a view */
	bool writable;
};

/* The card calls these with its lock held. */
struct host_ops {
	/* The host is a PCI bus. Its commands list physical pages, which card/pages.h pins. */
	bool physical;

	/* These move packet data. They return false if a page was replaced after it was pinned. */
	bool (*dma_read)(const struct pin *pin, uintptr_t from, void *to, size_t length);
	bool (*dma_write)(const struct pin *pin, uintptr_t to, const void *from, size_t length);
	/*
	 * Returns a pointer to a WQE, CQE or doorbell record, which need ordered loads and stores
	 * and not a copy. The card uses it no further than the next multiple of 64 bytes.
	 */
	void *(*map)(const struct pin *pin, size_t offset);
	/* Ends the card's use of a pin and empties it. The pin may be a view, or empty already. */
	void (*unpin)(struct pin *pin);
	/* Returns the size of the smallest page under a pin. */
	size_t (*page_size)(const struct pin *pin);
	/*
	 * A pin is stale once a page under it has been replaced, which can happen only when the
	 * epoch rises. A host that cannot see this keeps the epoch at 0, and is never asked.
	 */
	uint32_t (*memory_epoch)(void);
	bool (*is_stale)(const struct pin *pin);

	/* Brings card->netdev up to date. Unless `now` is set, a recent reading may stand. */
	void (*read_port)(struct card *card, bool now);
	/* Tells the owner of an armed CQ that it has a new CQE. */
	void (*raise_completion)(struct cq *cq);
	/* Sends an MSI-X interrupt. Only a PCI bus needs it. */
	void (*interrupt)(struct card *card, unsigned int vector);
	/* Announces a new value of the port's out_of_buffer counter. False asks for a retry. */
	bool (*publish_out_of_buffer)(const struct card *card);
	/* Shows the user one line about a violation. */
	void (*report_violation)(const struct card *card, const char *text);
};

/* Narrows a pin. Returns false, and an empty view, if the range does not lie inside the whole. */
static inline bool
pin_view(struct pin *view, const struct pin *whole, uint64_t offset, uint64_t length)
{
	bool inside = offset <= whole->length && length <= whole->length - offset;

	*view = (struct pin){0};
	if (inside)
		*view = (struct pin){whole->start + offset, length, whole->cookie, NULL,
				     whole->writable};
	return inside;
}

#endif /* SIM_CARD_CORE_HOST_H */
