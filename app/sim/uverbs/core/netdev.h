/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port learns from its Linux interface: its MTU, addresses and link. */
#ifndef SIM_UVERBS_CORE_NETDEV_H
#define SIM_UVERBS_CORE_NETDEV_H

#include <stdbool.h>

#include "card/core/device.h"

/* Reads the netdev's settings into the port, and raises a port event if the link has changed. */
void netdev_read(struct card *card);
/* Reads the netdev unless that was done a moment ago, and then also frees closed channels. */
void netdev_refresh(struct card *card);
/* Pulls or plugs the port's cable, which a paired port notices too. */
void netdev_set_cable(struct card *card, bool plugged);

#endif /* SIM_UVERBS_CORE_NETDEV_H */
