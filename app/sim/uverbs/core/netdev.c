/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

#include "card/core/device.h"
#include "card/core/util.h"
#include "sim_control.h"
#include "uverbs/core/events.h"
#include "uverbs/core/names.h"
#include "uverbs/core/netdev.h"

enum {
	REREAD_NS = 10 * 1000 * 1000,
	CARRIER_WAIT_MS = 5000,
};

/* Calls the kernel directly, as the interposed ioctl() would come back into this file. */
static bool
raw_ioctl(int fd, unsigned long request, struct ifreq *interface)
{
	return syscall(SYS_ioctl, fd, request, interface) == 0;
}

static void
note_address(struct netdev *netdev, const struct nlmsghdr *message, int index)
{
	const struct ndmsg *entry = NLMSG_DATA(message);
	const struct rtattr *attribute = (const struct rtattr *)(entry + 1);
	int left = NLMSG_PAYLOAD(message, sizeof(*entry));

	if (entry->ndm_ifindex != index)
		return;
	for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
		if (attribute->rta_type == NDA_LLADDR && netdev->listed < ARRAY_SIZE(netdev->list))
			memcpy(netdev->list[netdev->listed++], RTA_DATA(attribute), ETH_ALEN);
	}
}

/* Reads the netdev's unicast and multicast lists, as `bridge fdb` shows them. */
static void
read_address_list(struct netdev *netdev, int index)
{
	const struct {
		struct nlmsghdr header;
		struct ndmsg body;
	} request = {
		.header.nlmsg_len = sizeof(request),
		.header.nlmsg_type = RTM_GETNEIGH,
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP,
		.body.ndm_family = AF_BRIDGE,
	};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	bool more = send(fd, &request, sizeof(request), 0) > 0;
	struct nlmsghdr reply[512];

	if (more)
		netdev->listed = 0;
	while (more) {
		const struct nlmsghdr *message = reply;
		ssize_t left = recv(fd, reply, sizeof(reply), 0);

		for (more = left > 0; more && NLMSG_OK(message, left);
		     message = NLMSG_NEXT(message, left)) {
			more = message->nlmsg_type == RTM_NEWNEIGH;
			if (more)
				note_address(netdev, message, index);
		}
	}
	if (fd >= 0)
		close(fd);
}

/* Asks ethtool for the carrier, because IFF_RUNNING lags behind it. */
static bool
has_carrier(int fd, struct ifreq *request)
{
	struct ethtool_value link = {.cmd = ETHTOOL_GLINK};

	request->ifr_data = (void *)&link;
	return raw_ioctl(fd, SIOCETHTOOL, request) && link.data != 0;
}

void
netdev_read(struct card *card)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct netdev *netdev = &card->netdev;
	unsigned int old_flags = netdev->flags;
	struct ifreq request = {0};

	/* If the netdev cannot be read, the port keeps the settings that it had. */
	if (netdev->mtu == 0) {
		netdev->mtu = ETHERMTU;
		netdev->link = true;
	}
	netdev->read_at = nanoseconds();
	if (fd < 0)
		return;
	snprintf(request.ifr_name, sizeof(request.ifr_name), NETDEV_NAME, card->index);
	if (raw_ioctl(fd, SIOCGIFMTU, &request))
		netdev->mtu = request.ifr_mtu;
	if (raw_ioctl(fd, SIOCGIFFLAGS, &request)) {
		netdev->flags = (unsigned short)request.ifr_flags;
		netdev->link = (netdev->flags & IFF_RUNNING) ||
			       ((netdev->flags & IFF_UP) && has_carrier(fd, &request));
	}
	if (raw_ioctl(fd, SIOCGIFHWADDR, &request))
		memcpy(netdev->address, request.ifr_hwaddr.sa_data, ETH_ALEN);
	if (!card_has(card, SIM_FEATURE_PROMISCUOUS) && raw_ioctl(fd, SIOCGIFINDEX, &request))
		read_address_list(netdev, request.ifr_ifindex);
	close(fd);
	if (((netdev->flags ^ old_flags) & IFF_RUNNING) && !card->function->removed)
		events_broadcast(card->function,
				 old_flags & IFF_RUNNING ? IBV_EVENT_PORT_ERR :
							   IBV_EVENT_PORT_ACTIVE,
				 card->port_number);
}

void
netdev_refresh(struct card *card)
{
	struct context *context;

	if (nanoseconds() - card->netdev.read_at <= REREAD_NS)
		return;
	netdev_read(card);
	LIST_FOREACH(context, &card->contexts, link)
		events_free_channels(context);
}

/* A veth has a carrier while its peer is up. */
static void
set_carrier(struct card *card, bool on)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {0};
	bool done;

	snprintf(request.ifr_name, sizeof(request.ifr_name), CARRIER_NAME, card->index);
	done = raw_ioctl(fd, SIOCGIFFLAGS, &request);
	request.ifr_flags = (request.ifr_flags & ~IFF_UP) | (on ? IFF_UP : 0);
	if (!done || !raw_ioctl(fd, SIOCSIFFLAGS, &request))
		dprintf(STDERR_FILENO, "pinion-sim: cannot set %s: %m\n", request.ifr_name);
	close(fd);
	/* The kernel notices the change of carrier in the background. */
	for (int waited = 0; waited < CARRIER_WAIT_MS; waited++) {
		netdev_read(card);
		if (!(card->netdev.flags & IFF_UP) || !!(card->netdev.flags & IFF_RUNNING) == on)
			break;
		usleep(1000);
	}
}

void
netdev_set_cable(struct card *card, bool plugged)
{
	set_carrier(card, plugged);
	if (card->port->peer != card->index && card->port->peer < sim.card_count)
		set_carrier(&sim.cards[card->port->peer], plugged);
}
