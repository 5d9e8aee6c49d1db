/* SPDX-License-Identifier: BSD-3-Clause */

/* What a card learns from its kernel interface, and what it adds to it. */
#ifndef SIM_NETDEV_H
#define SIM_NETDEV_H

#include <net/if.h>

#include "card/device.h"

/* As card_read_netdev(), unless that was done a moment ago. */
void netdev_refresh(struct card *card);
/* Whether the link is up. An answer of no is never an old one. */
bool netdev_has_link(struct card *card);
/* Whether the switch in front of a virtual function passes frames for this address to it. */
bool netdev_listens_to(const struct card *card, const uint8_t *address);
void netdev_set_cable(struct card *card, bool plugged);
/* Follows an ioctl that the kernel has answered with `result`, and returns the final answer. */
int netdev_after_ioctl(unsigned long request, struct ifreq *interface, int result);

#endif /* SIM_NETDEV_H */
