/* SPDX-License-Identifier: BSD-3-Clause */

#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device/log.h"
#include "port/netdev.h"

static bool
read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool ok = file != NULL && fgets(line, size, file) != NULL;

	if (file != NULL)
		fclose(file);
	return ok;
}

/* In switchdev mode a function also lists representors, with port names such as pf0vf1. */
static bool
is_representor(const char *ibdev_path, const char *name)
{
	char path[PATH_MAX], port_name[IF_NAMESIZE];

	snprintf(path, sizeof(path), "%s/device/net/%s/phys_port_name", ibdev_path, name);
	return read_line(path, port_name, sizeof(port_name)) && strstr(port_name, "pf") != NULL;
}

/* A ConnectX-3 has an interface for each port. */
static bool
is_of_port(const struct pinion_netdev *netdev, const char *name)
{
	char path[PATH_MAX], number[16];

	if (!netdev->device->caps.ports_share_function)
		return !is_representor(netdev->device->ibdev_path, name);
	snprintf(path, sizeof(path), "%s/device/net/%s/dev_port", netdev->device->ibdev_path, name);
	return read_line(path, number, sizeof(number)) &&
	       strtol(number, NULL, 10) == netdev->verbs_port - 1;
}

static unsigned int
find_below_pci(const struct pinion_netdev *netdev)
{
	char path[PATH_MAX];
	const struct dirent *entry;
	unsigned int index = 0;
	DIR *folder;

	snprintf(path, sizeof(path), "%s/device/net", netdev->device->ibdev_path);
	folder = opendir(path);
	if (folder == NULL)
		return 0;
	while (index == 0 && (entry = readdir(folder)) != NULL)
		if (entry->d_name[0] != '.' && is_of_port(netdev, entry->d_name))
			index = if_nametoindex(entry->d_name);
	closedir(folder);
	return index;
}

static unsigned int
find_by_address(const struct pinion_netdev *netdev)
{
	char path[PATH_MAX], name[IF_NAMESIZE + 1];

	snprintf(path, sizeof(path), "%s/ports/%u/gid_attrs/ndevs/0", netdev->device->ibdev_path,
		 netdev->verbs_port);
	if (!read_line(path, name, sizeof(name)))
		return 0;
	name[strcspn(name, "\n")] = '\0';
	return if_nametoindex(name);
}

static int
open_sockets(struct pinion_netdev *netdev)
{
	const struct sockaddr_nl links = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
	bool datagrams = !netdev->device->caps.raw_packet_qps;
	int ret;

	/* With protocol 0 it receives nothing. It needs the same privilege as the queues will. */
	netdev->socket = socket(datagrams ? AF_INET : AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (netdev->socket < 0) {
		ret = pinion_errno();
		PINION_LOG(ERR, netdev->device->name, "cannot open a packet socket: %s%s",
			   strerror(-ret),
			   ret == -EPERM ? ". Run as root, or grant CAP_NET_RAW" : "");
		return ret;
	}
	netdev->changes =
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);
	if (netdev->changes >= 0 &&
	    bind(netdev->changes, (const struct sockaddr *)&links, sizeof(links)) == 0)
		return 0;
	ret = pinion_errno();
	PINION_LOG(ERR, netdev->device->name, "cannot follow the link through netlink: %s",
		   strerror(-ret));
	pinion_netdev_close(netdev);
	return ret;
}

int
pinion_netdev_open(struct pinion_netdev *netdev, const struct pinion_device *device,
		   uint8_t verbs_port)
{
	/* The search has a folder and a file open at once. */
	int ret = pinion_need_descriptors(device->name, 2);

	if (ret < 0)
		return ret;
	netdev->device = device;
	netdev->verbs_port = verbs_port;
	/* A bond has the link, the address and the MTU, whichever of its members is active. */
	if (device->bond[0] != '\0')
		netdev->index = if_nametoindex(device->bond);
	else if (device->caps.raw_packet_qps)
		netdev->index = find_below_pci(netdev);
	else
		netdev->index = find_by_address(netdev);
	if (netdev->index != 0)
		return open_sockets(netdev);
	PINION_LOG(ERR, device->name,
		   "the card has no network interface in this namespace. Move it here with "
		   "'ip link set NAME netns'");
	return -ENODEV;
}

void
pinion_netdev_close(struct pinion_netdev *netdev)
{
	close(netdev->socket);
	if (netdev->changes >= 0)
		close(netdev->changes);
}

static int
request(const struct pinion_netdev *netdev, unsigned long command, struct ifreq *data)
{
	struct ifreq naming = {.ifr_ifindex = (int)netdev->index};

	if (ioctl(netdev->socket, SIOCGIFNAME, &naming) < 0)
		return pinion_errno();
	memcpy(data->ifr_name, naming.ifr_name, sizeof(data->ifr_name));
	return ioctl(netdev->socket, command, data) < 0 ? pinion_errno() : 0;
}

static int
request_or_log(const struct pinion_netdev *netdev, unsigned long command, struct ifreq *data,
	       const char *what)
{
	int ret = request(netdev, command, data);

	if (ret < 0)
		PINION_LOG(ERR, netdev->device->name, "cannot %s of interface %s: %s%s", what,
			   data->ifr_name, strerror(-ret),
			   ret == -EPERM ? ". Use ip or ethtool, or grant CAP_NET_ADMIN" : "");
	return ret;
}

int
pinion_netdev_get_mac(const struct pinion_netdev *netdev, struct rte_ether_addr *mac)
{
	struct ifreq data = {0};
	int ret = request_or_log(netdev, SIOCGIFHWADDR, &data, "read the address");

	memcpy(mac, data.ifr_hwaddr.sa_data, sizeof(*mac));
	return ret;
}

int
pinion_netdev_get_mtu(const struct pinion_netdev *netdev, uint16_t *mtu)
{
	struct ifreq data = {0};
	int ret = request_or_log(netdev, SIOCGIFMTU, &data, "read the MTU");

	*mtu = data.ifr_mtu;
	return ret;
}

int
pinion_netdev_set_mtu(const struct pinion_netdev *netdev, uint16_t mtu)
{
	struct ifreq data = {.ifr_mtu = mtu};
	uint16_t current;

	/* Even a change to the same value needs a privilege. */
	if (pinion_netdev_get_mtu(netdev, &current) == 0 && current == mtu)
		return 0;
	return request_or_log(netdev, SIOCSIFMTU, &data, "set the MTU");
}

void
pinion_netdev_bring_up(const struct pinion_netdev *netdev)
{
	struct ifreq data = {0};

	if (request(netdev, SIOCGIFFLAGS, &data) < 0 || (data.ifr_flags & IFF_UP))
		return;
	data.ifr_flags |= IFF_UP;
	if (request(netdev, SIOCSIFFLAGS, &data) < 0)
		PINION_LOG(WARNING, netdev->device->name,
			   "the interface is down. Run 'ip link set %s up', or grant CAP_NET_ADMIN",
			   data.ifr_name);
}

int
pinion_netdev_set_up(const struct pinion_netdev *netdev, bool up)
{
	struct ifreq data = {0};
	int ret = request_or_log(netdev, SIOCGIFFLAGS, &data, "read the state");

	if (ret < 0 || (data.ifr_flags & IFF_UP) == (up ? IFF_UP : 0))
		return ret;
	data.ifr_flags ^= IFF_UP;
	return request_or_log(netdev, SIOCSIFFLAGS, &data, "set the state");
}

bool
pinion_netdev_has_changed(const struct pinion_netdev *netdev)
{
	/* Each announcement is a datagram of its own, and the rest of it is cut off. */
	struct {
		struct nlmsghdr header;
		struct ifinfomsg interface;
	} start;
	bool changed = false;

	for (;;) {
		ssize_t length = recv(netdev->changes, &start, sizeof(start), 0);

		/* That error stands for announcements that were lost. */
		if (length < 0 && errno != ENOBUFS)
			return changed;
		changed |=
			length != sizeof(start) || start.interface.ifi_index == (int)netdev->index;
	}
}

int
pinion_netdev_pause(const struct pinion_netdev *netdev, struct ethtool_pauseparam *pause)
{
	struct ifreq data = {.ifr_data = (void *)pause};

	/* Open vSwitch asks every port, so having no such setting is not worth a line. */
	if (pause->cmd == ETHTOOL_GPAUSEPARAM)
		return request(netdev, SIOCETHTOOL, &data);
	return request_or_log(netdev, SIOCETHTOOL, &data, "set the pause frames");
}

/* clang-format off */
#define MODE(megabits, medium) {ETHTOOL_LINK_MODE_##megabits##base##medium##_Full_BIT, megabits}
/* clang-format on */

static uint32_t
supported_speeds(const struct ethtool_link_settings *settings)
{
	/* For each protocol of a port, one of the modes that mlx5_core or mlx4_en turns it into. */
	static const struct {
		unsigned int mode;
		uint32_t speed;
	} modes[] = {
		MODE(100, T),
		MODE(1000, T),
		MODE(1000, KX),
		MODE(1000, X),
		MODE(5000, T),
		MODE(10000, T),
		MODE(10000, KX4),
		MODE(10000, KR),
		MODE(10000, CR),
		MODE(10000, SR),
		MODE(20000, KR2),
		MODE(25000, CR),
		MODE(25000, KR),
		MODE(25000, SR),
		MODE(40000, KR4),
		MODE(40000, CR4),
		MODE(40000, SR4),
		MODE(40000, LR4),
		MODE(50000, CR2),
		MODE(50000, KR2),
		MODE(50000, SR2),
		MODE(50000, CR),
		MODE(56000, KR4),
		MODE(56000, CR4),
		MODE(56000, SR4),
		MODE(100000, KR4),
		MODE(100000, CR4),
		MODE(100000, SR4),
		MODE(100000, LR4_ER4),
		MODE(100000, CR2),
		MODE(100000, CR),
		MODE(200000, CR4),
		MODE(200000, CR2),
		MODE(400000, CR8),
		MODE(400000, CR4),
		MODE(2500, T),
		/* Older kernel headers lack 800000baseCR8, and the modes of 200 Gb/s lanes. */
		{93, 800000},
		{103, 200000},
		{109, 400000},
		{115, 800000},
	};
	uint32_t speeds = 0;

	for (size_t i = 0; i < RTE_DIM(modes); i++) {
		int word = (int)modes[i].mode / 32;

		if (word < settings->link_mode_masks_nwords &&
		    (settings->link_mode_masks[word] >> modes[i].mode % 32 & 1))
			speeds |= rte_eth_speed_bitflag(modes[i].speed, RTE_ETH_LINK_FULL_DUPLEX);
	}
	return speeds;
}

int
pinion_netdev_get_link(const struct pinion_netdev *netdev, struct rte_eth_link *link,
		       uint32_t *speeds)
{
	/* Three masks of link modes follow the settings. */
	union {
		struct ethtool_link_settings settings;
		uint32_t room[sizeof(struct ethtool_link_settings) / 4 + 3 * INT8_MAX];
	} reply = {.room = {ETHTOOL_GLINKSETTINGS}};
	struct ethtool_link_settings *settings = &reply.settings;
	struct ifreq data = {0};
	int ret;

	*link = (struct rte_eth_link){.link_duplex = RTE_ETH_LINK_FULL_DUPLEX};
	*speeds = 0;
	ret = request(netdev, SIOCGIFFLAGS, &data);
	if (ret < 0)
		return ret;
	if (data.ifr_flags & IFF_RUNNING) {
		link->link_status = RTE_ETH_LINK_UP;
		link->link_speed = RTE_ETH_SPEED_NUM_UNKNOWN;
	}

	/* The first answer only gives the size of the masks, negated. */
	data.ifr_data = (void *)settings;
	if (request(netdev, SIOCETHTOOL, &data) < 0)
		return 0;
	settings->link_mode_masks_nwords = (int8_t)-settings->link_mode_masks_nwords;
	if (request(netdev, SIOCETHTOOL, &data) < 0)
		return 0;
	link->link_autoneg = settings->autoneg == AUTONEG_ENABLE;
	*speeds = supported_speeds(settings);
	if (link->link_status && settings->speed != (uint32_t)SPEED_UNKNOWN) {
		link->link_speed = settings->speed;
		*speeds |= rte_eth_speed_bitflag(settings->speed, RTE_ETH_LINK_FULL_DUPLEX);
	}
	return 0;
}

int
pinion_netdev_listen(const struct pinion_netdev *netdev, int type,
		     const struct rte_ether_addr *address, bool on)
{
	int option = on ? PACKET_ADD_MEMBERSHIP : PACKET_DROP_MEMBERSHIP;
	struct packet_mreq membership = {
		.mr_ifindex = (int)netdev->index, .mr_type = type, .mr_alen = sizeof(*address)};

	memcpy(membership.mr_address, address, sizeof(*address));
	if (setsockopt(netdev->socket, SOL_PACKET, option, &membership, sizeof(membership)) < 0)
		return pinion_errno();
	return 0;
}

unsigned int
pinion_netdev_of_function(const struct pinion_netdev *netdev)
{
	return netdev->device->bond[0] != '\0' ? find_below_pci(netdev) : netdev->index;
}

unsigned int
pinion_netdev_members(const struct pinion_netdev *netdev, unsigned int *indices, unsigned int room)
{
	char pattern[PATH_MAX];
	unsigned int count = 0;
	glob_t found;

	indices[0] = netdev->index;
	if (netdev->device->bond[0] == '\0')
		return 1;
	snprintf(pattern, sizeof(pattern), "%s/device/net/*/master/lower_*",
		 netdev->device->ibdev_path);
	if (glob(pattern, 0, NULL, &found) != 0)
		return 0;
	for (; count < found.gl_pathc && count < room; count++)
		indices[count] = if_nametoindex(basename(found.gl_pathv[count]) + strlen("lower_"));
	globfree(&found);
	return count;
}

int
pinion_netdev_ethtool(const struct pinion_netdev *netdev, unsigned int index, void *command)
{
	const bool primary = rte_eal_process_type() == RTE_PROC_PRIMARY;
	const struct pinion_netdev interface = {
		.index = index,
		.socket = primary ? netdev->socket : socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0),
	};
	int ret;

	if (interface.socket < 0)
		return pinion_errno();
	ret = request(&interface, SIOCETHTOOL, &(struct ifreq){.ifr_data = command});
	if (!primary)
		close(interface.socket);
	return ret;
}

int
pinion_netdev_read_missed(const struct pinion_netdev *netdev, uint32_t *missed)
{
	char path[PATH_MAX], line[32];

	snprintf(path, sizeof(path), "%s/ports/%d/hw_counters/out_of_buffer",
		 netdev->device->ibdev_path, netdev->verbs_port);
	if (!read_line(path, line, sizeof(line)))
		return -ENOENT;
	*missed = strtoull(line, NULL, 10);
	return 0;
}
