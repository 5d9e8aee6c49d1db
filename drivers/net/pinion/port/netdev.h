/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The kernel's network interface of a card. It stays with its kernel driver, and owns the link, the
 * MTU and the function's address filter. Functions return 0 or a negative errno.
 */
#ifndef PINION_PORT_NETDEV_H
#define PINION_PORT_NETDEV_H

#include <linux/ethtool.h>

#include <rte_ethdev.h>

#include "device/device.h"

struct pinion_netdev {
	const struct pinion_device *device;
	unsigned int index; /* names can change */
	uint8_t verbs_port;
	int socket;
	int changes; /* readable when some interface has changed */
};

int pinion_netdev_open(struct pinion_netdev *netdev, const struct pinion_device *device,
		       uint8_t verbs_port);
void pinion_netdev_close(struct pinion_netdev *netdev);
int pinion_netdev_get_mac(const struct pinion_netdev *netdev, struct rte_ether_addr *mac);
int pinion_netdev_get_mtu(const struct pinion_netdev *netdev, uint16_t *mtu);
int pinion_netdev_set_mtu(const struct pinion_netdev *netdev, uint16_t mtu);
/* Only warns if it may not, as someone else can still do it. */
void pinion_netdev_bring_up(const struct pinion_netdev *netdev);
int pinion_netdev_set_up(const struct pinion_netdev *netdev, bool up);
/* Reads all announcements so far. Returns whether one may have been about this interface. */
bool pinion_netdev_has_changed(const struct pinion_netdev *netdev);
/* Reads or sets, as the command says. */
int pinion_netdev_pause(const struct pinion_netdev *netdev, struct ethtool_pauseparam *pause);
/* Also gives the RTE_ETH_LINK_SPEED_* flags of the speeds that the port supports. */
int pinion_netdev_get_link(const struct pinion_netdev *netdev, struct rte_eth_link *link,
			   uint32_t *speeds);
/* Adds or drops a PACKET_MR_* membership. The kernel drops them all when the process ends. */
int pinion_netdev_listen(const struct pinion_netdev *netdev, int type,
			 const struct rte_ether_addr *address, bool on);
/* These three serve a secondary process too. The first differs from `index` only for a bond. */
unsigned int pinion_netdev_of_function(const struct pinion_netdev *netdev);
/* Lists a bond's members, or else the interface itself, and returns their number. */
unsigned int pinion_netdev_members(const struct pinion_netdev *netdev, unsigned int *indices,
				   unsigned int room);
int pinion_netdev_ethtool(const struct pinion_netdev *netdev, unsigned int index, void *command);
/* Frames that found no WQE in their RQ. The card's counter wraps at 32 bits. */
int pinion_netdev_read_missed(const struct pinion_netdev *netdev, uint32_t *missed);

#endif /* PINION_PORT_NETDEV_H */
