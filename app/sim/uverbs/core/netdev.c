/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "uverbs/core/netdev.h"

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

#include "uverbs/core/events.h"

enum {
	REREAD_NS = 10 * 1000 * 1000,
	CARRIER_WAIT_MS = 5000,
	NO_RX_PAUSE = 1 << 0,
	NO_TX_PAUSE = 1 << 1,
};

/* Past our own ioctl(), which would come back here. */
static bool
ask(int fd, unsigned long request, struct ifreq *interface)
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

/* The unicast and multicast lists, as `bridge fdb` shows them. */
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

/* IFF_RUNNING lags behind the carrier. */
static bool
has_carrier(int fd, struct ifreq *request)
{
	struct ethtool_value link = {.cmd = ETHTOOL_GLINK};

	request->ifr_data = (void *)&link;
	return ask(fd, SIOCETHTOOL, request) && link.data != 0;
}

void
card_read_netdev(struct card *card)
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
	if (ask(fd, SIOCGIFMTU, &request))
		netdev->mtu = request.ifr_mtu;
	if (ask(fd, SIOCGIFFLAGS, &request)) {
		netdev->flags = (unsigned short)request.ifr_flags;
		netdev->link = (netdev->flags & IFF_RUNNING) ||
			       ((netdev->flags & IFF_UP) && has_carrier(fd, &request));
	}
	if (ask(fd, SIOCGIFHWADDR, &request))
		memcpy(netdev->address, request.ifr_hwaddr.sa_data, ETH_ALEN);
	if (!card_has(card, SIM_FEATURE_PROMISCUOUS) && ask(fd, SIOCGIFINDEX, &request))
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
	card_read_netdev(card);
	LIST_FOREACH(context, &card->contexts, link)
		events_free_channels(context);
}

bool
netdev_has_link(struct card *card)
{
	if (!card->netdev.link)
		card_read_netdev(card);
	return card->netdev.link;
}

bool
netdev_listens_to(const struct card *card, const uint8_t *address)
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

/* A veth has a carrier while its peer is up. */
static void
set_carrier(struct card *card, bool on)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {0};
	bool done;

	snprintf(request.ifr_name, sizeof(request.ifr_name), CARRIER_NAME, card->index);
	done = ask(fd, SIOCGIFFLAGS, &request);
	request.ifr_flags = (request.ifr_flags & ~IFF_UP) | (on ? IFF_UP : 0);
	if (!done || !ask(fd, SIOCSIFFLAGS, &request))
		dprintf(STDERR_FILENO, "pinion-sim: cannot set %s: %m\n", request.ifr_name);
	close(fd);
	/* The kernel notices in the background. */
	for (int waited = 0; waited < CARRIER_WAIT_MS; waited++) {
		card_read_netdev(card);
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

static struct card *
card_named(const char *name)
{
	sim_init();
	for (unsigned int i = 0; i < sim.card_count; i++) {
		char own[IFNAMSIZ];

		snprintf(own, sizeof(own), NETDEV_NAME, i);
		if (strncmp(name, own, IFNAMSIZ) == 0)
			return &sim.cards[i];
	}
	return NULL;
}

/* The kernel has checked the caller's rights before it found that a veth has no such thing. */
static int
serve_pause(const struct card *card, struct ethtool_pauseparam *pause)
{
	uint32_t off = card->port->pause_off;

	if (pause->cmd == ETHTOOL_GPAUSEPARAM) {
		pause->autoneg = 0;
		pause->rx_pause = !(off & NO_RX_PAUSE);
		pause->tx_pause = !(off & NO_TX_PAUSE);
		return 0;
	}
	/* Pause frames belong to the physical port, which a virtual function may not change. */
	if (pause->cmd != ETHTOOL_SPAUSEPARAM || !card_has(card, SIM_FEATURE_PROMISCUOUS))
		return EOPNOTSUPP;
	if (pause->autoneg)
		return EINVAL;
	card->port->pause_off =
		(pause->rx_pause ? 0 : NO_RX_PAUSE) | (pause->tx_pause ? 0 : NO_TX_PAUSE);
	return 0;
}

/* A veth has a speed, but names no mode. The first two masks are: supported, and advertised. */
static void
add_link_modes(struct ethtool_link_settings *settings)
{
	/* The link's own, and two that a port with an optical module has without their kin. */
	const unsigned int modes[] = {
		ETHTOOL_LINK_MODE_10000baseKR_Full_BIT,
		ETHTOOL_LINK_MODE_40000baseSR4_Full_BIT,
		sim.connectx3 ? ETHTOOL_LINK_MODE_1000baseX_Full_BIT :
				ETHTOOL_LINK_MODE_25000baseSR_Full_BIT,
	};

	if (settings->cmd != ETHTOOL_GLINKSETTINGS || settings->link_mode_masks_nwords <= 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		uint32_t *word = &settings->link_mode_masks[modes[i] / 32];

		word[0] |= 1U << modes[i] % 32;
		word[settings->link_mode_masks_nwords] |= 1U << modes[i] % 32;
	}
}

int
netdev_after_ioctl(unsigned long request, struct ifreq *interface, int result)
{
	/* After SIOCGIFFLAGS too: the card must not lag behind what the program knows. */
	bool news = result == 0 && (request == SIOCSIFMTU || request == SIOCSIFFLAGS ||
				    request == SIOCSIFHWADDR || request == SIOCGIFFLAGS);
	int error = errno;
	struct card *card;

	if (!news && !(request == SIOCETHTOOL && (result == 0 || error == EOPNOTSUPP)))
		return result;
	card = card_named(interface->ifr_name);
	if (card != NULL && news) {
		sim_lock();
		if (!LIST_EMPTY(&card->function->contexts))
			card_read_netdev(card);
		sim_unlock();
	} else if (card != NULL && result == 0) {
		add_link_modes((void *)interface->ifr_data);
	} else if (card != NULL) {
		error = serve_pause(card, (void *)interface->ifr_data);
		result = error == 0 ? 0 : -1;
	}
	errno = error;
	return result;
}
