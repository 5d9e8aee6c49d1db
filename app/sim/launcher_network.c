/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each card's netdev, which holds its address, MTU and link state but carries no
 * frame. It is a veth, as one of those reports 10 Gb/s while its peer is up.
 */

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "launcher.h"

#define PEER_NAME "carrier%u"

enum {
	LINK_WAIT_MS = 5000
};

struct request {
	struct nlmsghdr header;
	struct ifinfomsg link;
	char attributes[256];
};

static struct rtattr *
add_attribute(struct request *request, unsigned short type, const void *data, size_t size)
{
	struct rtattr *attribute = (struct rtattr *)((char *)request + request->header.nlmsg_len);

	attribute->rta_type = type;
	attribute->rta_len = RTA_LENGTH(size);
	memcpy(RTA_DATA(attribute), data, size);
	request->header.nlmsg_len += RTA_SPACE(size);
	return attribute;
}

static void
end_nest(struct request *request, struct rtattr *nest)
{
	nest->rta_len = (char *)request + request->header.nlmsg_len - (char *)nest;
}

static void
make_veth(int netlink, const char *name, const char *peer_name, unsigned int card)
{
	const uint8_t address[ETH_ALEN] = {0x02, 0x70, 0x69, 0x6e, 0x00, card};
	const struct ifinfomsg peer_link = {0};
	struct request request = {
		.header.nlmsg_len = NLMSG_LENGTH(sizeof(struct ifinfomsg)),
		.header.nlmsg_type = RTM_NEWLINK,
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL,
	};
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} reply;
	struct rtattr *info, *data, *peer;

	add_attribute(&request, IFLA_IFNAME, name, strlen(name) + 1);
	add_attribute(&request, IFLA_ADDRESS, address, sizeof(address));
	info = add_attribute(&request, IFLA_LINKINFO, "", 0);
	add_attribute(&request, IFLA_INFO_KIND, "veth", sizeof("veth"));
	data = add_attribute(&request, IFLA_INFO_DATA, "", 0);
	peer = add_attribute(&request, VETH_INFO_PEER, &peer_link, sizeof(peer_link));
	add_attribute(&request, IFLA_IFNAME, peer_name, strlen(peer_name) + 1);
	end_nest(&request, peer);
	end_nest(&request, data);
	end_nest(&request, info);
	if (send(netlink, &request, request.header.nlmsg_len, 0) < 0 ||
	    recv(netlink, &reply, sizeof(reply), 0) != sizeof(reply))
		fail("cannot talk to rtnetlink");
	errno = -reply.body.error;
	if (errno != 0)
		fail("cannot make the interface %s (is the veth module available?)", name);
}

static struct ifreq
read_flags(int fd, const char *name)
{
	struct ifreq request = {0};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (ioctl(fd, SIOCGIFFLAGS, &request) != 0)
		fail("cannot read the state of %s", name);
	return request;
}

static void
bring_up(int fd, const char *name)
{
	struct ifreq request = read_flags(fd, name);

	request.ifr_flags |= IFF_UP;
	if (ioctl(fd, SIOCSIFFLAGS, &request) != 0)
		fail("cannot bring %s up", name);
}

void
make_netdevs(unsigned int cards)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0)
		fail("cannot open rtnetlink");
	bring_up(fd, "lo");
	for (unsigned int card = 0; card < cards; card++) {
		char name[IFNAMSIZ], peer_name[2 * IFNAMSIZ];

		snprintf(name, sizeof(name), NETDEV_NAME, card);
		snprintf(peer_name, sizeof(peer_name), PEER_NAME, card % MAX_CARDS);
		make_veth(fd, name, peer_name, card);
		bring_up(fd, peer_name);
		bring_up(fd, name);
		/* The kernel notices the carrier in the background. */
		for (int waited = 0; waited < LINK_WAIT_MS; waited++) {
			if (read_flags(fd, name).ifr_flags & IFF_RUNNING)
				break;
			usleep(1000);
		}
	}
	close(fd);
}
