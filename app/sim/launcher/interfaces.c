/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each card's netdev holds its address, MTU and link state but carries no frame. It is a veth, as
 * one of those reports 10 Gb/s while its peer is up. The far end of a kernel wire is a tap.
 */

#include <errno.h>
#include <fcntl.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/if_tun.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "card/core/shared.h"
#include "launcher/interfaces.h"
#include "launcher/process.h"
#include "uverbs/core/names.h"

#define TAP_NAME "wire%u"

enum {
	LINK_WAIT_MS = 5000,
	/* A tap drops what it cannot queue, so it holds far more than TCP keeps in flight. */
	TAP_QUEUE_FRAMES = INT16_MAX, /* the most that every kernel allows */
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

static int
open_netlink(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0)
		fail("cannot open rtnetlink");
	return fd;
}

/* Sends a request, and returns whether it succeeded. The kernel's answer is left in errno. */
static bool
submit(int netlink, const struct request *request)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} reply;

	if (send(netlink, request, request->header.nlmsg_len, 0) < 0 ||
	    recv(netlink, &reply, sizeof(reply), 0) != sizeof(reply))
		fail("cannot talk to rtnetlink");
	errno = -reply.body.error;
	return errno == 0;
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
	if (!submit(netlink, &request))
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
	int fd = open_netlink();

	bring_up(fd, "lo");
	for (unsigned int card = 0; card < cards; card++) {
		char name[IFNAMSIZ], peer_name[2 * IFNAMSIZ];

		snprintf(name, sizeof(name), NETDEV_NAME, card);
		snprintf(peer_name, sizeof(peer_name), CARRIER_NAME, card % MAX_PORTS);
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

static struct request
begin_link_change(const char *name)
{
	struct request request = {
		.header.nlmsg_len = NLMSG_LENGTH(sizeof(struct ifinfomsg)),
		.header.nlmsg_type = RTM_SETLINK,
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK,
	};

	add_attribute(&request, IFLA_IFNAME, name, strlen(name) + 1);
	return request;
}

/* Without a link-local address, Linux sends nothing of its own accord. */
static void
silence_ipv6(int netlink, const char *name)
{
	const uint8_t mode = IN6_ADDR_GEN_MODE_NONE;
	struct request request = begin_link_change(name);
	struct rtattr *families = add_attribute(&request, IFLA_AF_SPEC, "", 0);
	struct rtattr *ipv6 = add_attribute(&request, AF_INET6, "", 0);

	add_attribute(&request, IFLA_INET6_ADDR_GEN_MODE, &mode, sizeof(mode));
	end_nest(&request, ipv6);
	end_nest(&request, families);
	if (!submit(netlink, &request) && errno != EAFNOSUPPORT)
		fail("cannot configure IPv6 on %s", name);
}

int
make_tap(unsigned int index)
{
	const uint8_t address[ETH_ALEN] = {0x02, 0x70, 0x69, 0x6e, 0xff, index};
	const uint32_t queue_frames = TAP_QUEUE_FRAMES;
	struct ifreq tap = {.ifr_flags = IFF_TAP | IFF_NO_PI};
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC), netlink;
	struct request request;

	if (fd < 0)
		fail("--wire kernel needs to read and write /dev/net/tun");
	snprintf(tap.ifr_name, sizeof(tap.ifr_name), TAP_NAME, index);
	if (ioctl(fd, TUNSETIFF, &tap) != 0)
		fail("cannot make the interface %s", tap.ifr_name);
	request = begin_link_change(tap.ifr_name);
	add_attribute(&request, IFLA_ADDRESS, address, sizeof(address));
	add_attribute(&request, IFLA_TXQLEN, &queue_frames, sizeof(queue_frames));
	netlink = open_netlink();
	if (!submit(netlink, &request))
		fail("cannot configure %s", tap.ifr_name);
	silence_ipv6(netlink, tap.ifr_name);
	bring_up(netlink, tap.ifr_name);
	close(netlink);
	return fd;
}
