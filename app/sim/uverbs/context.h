/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening and closing a card's device file, and removing the card under it. */
#ifndef SIM_UVERBS_CONTEXT_H
#define SIM_UVERBS_CONTEXT_H

#include <stdbool.h>

#include "card/core/device.h"
#include "uverbs/core/driver.h"

/* Returns false for most descriptors that are not a card's, and never for one. It needs no lock. */
bool context_may_own(int fd);
struct context *context_by_fd(int fd);
/* Opens a card. The descriptor is a memfd that holds the UARs, so any holder can map them. */
int context_open(struct card *card, const struct uverbs_driver *driver, int flags);
/* Notes a duplicate of a context's descriptor. Returns it, or a negative errno. */
int context_add_descriptor(struct context *context, int fd);
/* Forgets one of a context's descriptors. The context closes with its last. */
void context_drop_descriptor(struct context *context, int fd);
void context_close(struct context *context);
/* Removes a card as a hot unplug does: every object goes, and the descriptors stay open. */
void card_remove(struct card *card);

#endif /* SIM_UVERBS_CONTEXT_H */
