/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>
#include <net/if.h>
#include <string.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/port.h"

bool
port_has_link(struct card *card)
{
	if (!card->netdev.link)
		sim.host->read_port(card, true);
	return card->netdev.link;
}

bool
port_accepts_address(const struct card *card, const uint8_t *address)
{
	const struct netdev *netdev = &card->netdev;

	if (memcmp(address, netdev->address, ETH_ALEN) == 0 ||
	    memcmp(address, "\xff\xff\xff\xff\xff\xff", ETH_ALEN) == 0)
		return true;
	for (unsigned int i = 0; i < netdev->listed; i++) {
		if (memcmp(address, netdev->list[i], ETH_ALEN) == 0)
			return true;
	}
	return false;
}

bool
port_netdev_claims(const struct netdev *netdev, const uint8_t *address)
{
	static const uint8_t broadcast[ETH_ALEN] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

	if (!(netdev->flags & IFF_UP))
		return false;
	return (netdev->flags & IFF_PROMISC) ||
	       ((netdev->flags & IFF_ALLMULTI) && (address[0] & 1)) ||
	       memcmp(address, netdev->address, ETH_ALEN) == 0 ||
	       memcmp(address, broadcast, ETH_ALEN) == 0;
}
