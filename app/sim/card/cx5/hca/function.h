/* SPDX-License-Identifier: BSD-3-Clause */

/* One PCI function, as the kernel that drives it sees it. */
#ifndef SIM_CARD_CX5_HCA_FUNCTION_H
#define SIM_CARD_CX5_HCA_FUNCTION_H

#include <stdbool.h>
#include <stdint.h>

#include <linux/types.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"

enum {
	HCA_BAR_BYTES = 16 << 20,
	HCA_VECTORS = 16,
};

struct hca {
	/* All objects are in this one context. Each has the uid of the user that it is for. */
	struct context context;
	/* Plain memory for the whole BAR, in which a UAR's number is its page. */
	uint8_t *uar_pages;
	__be64 clock;
	uint64_t command_queue;
	uint32_t lowest_sq; /* the numbers that CREATE_SQ has given, or 0 */
	uint32_t highest_sq;
	uint16_t vport_mtu;
	bool failed; /* the firmware has stopped, until the kernel starts it again */
	bool port_disabled;
	bool cable_pulled;
};

/* The user of a DevX context, whose number is the uid in its commands. */
struct user {
	struct object object;
	bool may_send_raw;
};

static inline struct hca *
hca_of(const struct card *card)
{
	return (struct hca *)LIST_FIRST(&card->contexts);
}

static inline bool
hca_is_virtual(const struct card *card)
{
	return !card_has(card, SIM_FEATURE_PROMISCUOUS);
}

/* Returns the other function of a card that has two, or NULL. */
static inline struct card *
hca_sibling(const struct card *card)
{
	return sim.shared->dual_port ? &sim.cards[card->index ^ 1] : NULL;
}

void hca_create(struct card *card);
/* Destroys the objects with this uid, and returns their count. */
unsigned int hca_destroy_objects(struct card *card, uint16_t uid);
/* Destroys all objects, as when the firmware stops. */
void hca_reset(struct card *card);

#endif /* SIM_CARD_CX5_HCA_FUNCTION_H */
