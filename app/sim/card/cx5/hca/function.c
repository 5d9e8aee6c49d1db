/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "card/cx5/hca/function.h"

void
hca_create(struct card *card)
{
	const uint8_t address[ETH_ALEN] = {0x02, 0x70, 0x69, 0x6e, 0x00, card->index};
	struct hca *hca = allocate(1, sizeof(*hca));

	hca->context.card = card;
	hca->context.clock = &hca->clock;
	hca->uar_pages = allocate(1, HCA_BAR_BYTES);
	LIST_INSERT_HEAD(&card->contexts, &hca->context, link);
	memcpy(card->netdev.address, address, sizeof(address));
	card->netdev.mtu = ETHERMTU;
	card->netdev.link = true;
}

/* Each pass frees the objects that those of the pass before held. */
static unsigned int
destroy_unused(struct card *card, bool all, uint16_t uid)
{
	struct context *context = &hca_of(card)->context;
	unsigned int count = 0, before;

	context->closing = true;
	do {
		before = count;
		for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
			for (uint32_t i = 0; i < card->numbers[kind].size; i++) {
				struct object *object = card->numbers[kind].slots[i];

				if (object != NULL && object->users == 0 &&
				    (all || object->uid == uid)) {
					object_destroy(object);
					count++;
				}
			}
		}
	} while (count != before);
	context->closing = false;
	return count;
}

unsigned int
hca_destroy_objects(struct card *card, uint16_t uid)
{
	return destroy_unused(card, false, uid);
}

void
hca_reset(struct card *card)
{
	destroy_unused(card, true, 0);
	card->loopback_qps = 0;
	card->netdev.listed = 0;
}
