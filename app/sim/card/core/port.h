/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's link, and the destination addresses that it accepts. */
#ifndef SIM_CARD_CORE_PORT_H
#define SIM_CARD_CORE_PORT_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"

/* Returns whether the link is up. It asks the host again before it says no. */
bool port_has_link(struct card *card);
/* Returns whether the switch in front of a virtual function passes it frames for this address. */
bool port_accepts_address(const struct card *card, const uint8_t *address);
/* Returns whether the netdev's own flow tables take frames for this destination address. */
bool port_netdev_claims(const struct netdev *netdev, const uint8_t *address);

#endif /* SIM_CARD_CORE_PORT_H */
