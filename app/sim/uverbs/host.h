/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * This process as the cards' host: their memory is its own, and their events are its descriptors.
 */
#ifndef SIM_UVERBS_HOST_H
#define SIM_UVERBS_HOST_H

#include "uverbs/core/driver.h"

/* Sets the cards up on first use, as most processes of a run are tools that never want one. */
void host_init(void);
/* Returns the kernel driver of this run's cards, once host_init() has found any. */
const struct uverbs_driver *host_driver(void);

#endif /* SIM_UVERBS_HOST_H */
