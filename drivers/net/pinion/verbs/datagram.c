/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_random.h>

#include "base/rss.h"
#include "device/log.h"
#include "verbs/datagram.h"

#define MULTICAST_QP 0xffffff
#define IPV4_OFFSET 12
#define MAX_GIDS 32

static bool
is_ipv4(const union ibv_gid *gid)
{
	return gid->global.subnet_prefix == 0 &&
	       rte_be_to_cpu_64(gid->global.interface_id) >> 32 == 0xffff;
}

/* A frame must fit one datagram. */
static int
limit_mtu(struct pinion_config *config)
{
	struct ibv_port_attr attr;
	int ret = -ibv_query_port(config->device->context, config->verbs_port, &attr);

	if (ret < 0) {
		PINION_LOG(ERR, config->name, "cannot query the card: %s", strerror(-ret));
		return ret;
	}
	config->limits.mtu = (128u << attr.active_mtu) - PINION_FRAME_LENGTH(0);
	config->limits.rx_queues = PINION_RSS_TABLE_SIZE;
	if (config->limits.mtu < RTE_ETHER_MTU)
		PINION_LOG(WARNING, config->name,
			   "datagrams allow an MTU of only %u. For the usual 1500, give the "
			   "interface an MTU of 9000",
			   config->limits.mtu);
	return 0;
}

int
pinion_datagram_open(struct pinion_config *config)
{
	struct pinion_datagram_source *datagram = &config->datagram;
	bool found = false;

	/* Every interface has a link-local IPv6 address, so an IPv4 one shows intent. */
	for (uint8_t i = 0; i < MAX_GIDS && !(found && is_ipv4(&datagram->gid)); i++) {
		union ibv_gid gid;

		if (ibv_query_gid(config->device->context, config->verbs_port, i, &gid) != 0 ||
		    gid.global.interface_id == 0 || (found && !is_ipv4(&gid)))
			continue;
		*datagram = (struct pinion_datagram_source){gid, i, (rte_be32_t)rte_rand()};
		found = true;
	}
	if (found)
		return limit_mtu(config);
	PINION_LOG(ERR, config->name,
		   "the device has no address. Give its interface one, and set it up");
	return -ENODEV;
}

/* The groups are 239.255.112.0 and up, or ff12::7069:0 and up. */
static union ibv_gid
group_of(const struct pinion_config *config, uint16_t queue)
{
	union ibv_gid ipv4 = {.raw = {[10] = 0xff, 0xff, 239, 255, 112 + (queue >> 8), queue}};
	union ibv_gid ipv6 = {.raw = {0xff, 0x12, [12] = 0x70, 0x69, queue >> 8, queue}};

	return is_ipv4(&config->datagram.gid) ? ipv4 : ipv6;
}

/* Soft-RoCE gets a group's packets only if some socket has joined it too. */
static int
join_with_socket(const struct pinion_config *config, const union ibv_gid *group)
{
	struct ip_mreqn ipv4 = {.imr_ifindex = (int)config->ifindex};
	struct ipv6_mreq ipv6 = {.ipv6mr_interface = config->ifindex};
	int fd = socket(is_ipv4(group) ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0), ret;

	if (fd < 0)
		return pinion_errno();
	memcpy(&ipv4.imr_multiaddr, &group->raw[IPV4_OFFSET], sizeof(ipv4.imr_multiaddr));
	memcpy(&ipv6.ipv6mr_multiaddr, group, sizeof(ipv6.ipv6mr_multiaddr));
	ret = is_ipv4(group) ?
		      setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &ipv4, sizeof(ipv4)) :
		      setsockopt(fd, IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP, &ipv6, sizeof(ipv6));
	if (ret == 0)
		return fd;
	ret = pinion_errno();
	close(fd);
	return ret;
}

static int
join(struct pinion_datagram_rx *datagram, const struct pinion_rxq *rxq)
{
	union ibv_gid group = group_of(rxq->config, rxq->index);
	int ret;

	datagram->membership = join_with_socket(rxq->config, &group);
	if (datagram->membership < 0)
		return datagram->membership;
	ret = -ibv_attach_mcast(datagram->qp, &group, 0);
	datagram->joined = ret == 0;
	if (ret < 0)
		close(datagram->membership);
	return ret;
}

int
pinion_datagram_rx_open(struct pinion_datagram_rx *datagram, const struct pinion_rxq *rxq,
			struct ibv_pd *pd)
{
	const struct pinion_config *config = rxq->config;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_UD,
		.send_cq = rxq->cq_object,
		.recv_cq = rxq->cq_object,
		.cap = {.max_send_wr = 1,
			.max_send_sge = 1,
			.max_recv_wr = rxq->size,
			.max_recv_sge = rxq->segment_count},
	};

	if (RTE_PKTMBUF_HEADROOM < sizeof(struct ibv_grh)) {
		PINION_LOG(ERR, config->name,
			   "datagrams need a DPDK whose RTE_PKTMBUF_HEADROOM is at least 40");
		return -ENOTSUP;
	}
	datagram->header = sizeof(struct ibv_grh);
	datagram->sender = config->datagram.sender;
	datagram->qp = ibv_create_qp(pd, &attr);
	if (datagram->qp == NULL)
		return pinion_errno();
	return config->loopback ? 0 : join(datagram, rxq);
}

void
pinion_datagram_rx_close(struct pinion_datagram_rx *datagram, const struct pinion_rxq *rxq)
{
	if (datagram->joined) {
		union ibv_gid group = group_of(rxq->config, rxq->index);

		ibv_detach_mcast(datagram->qp, &group, 0);
		close(datagram->membership);
	}
	if (datagram->qp != NULL)
		ibv_destroy_qp(datagram->qp);
	*datagram = (struct pinion_datagram_rx){0};
}

int
pinion_datagram_address(const struct pinion_txq *txq, const struct ibv_qp *rx_qp,
			struct ibv_send_wr *request, struct ibv_ah **destination)
{
	const struct pinion_config *config = txq->config;
	struct ibv_ah_attr attr = {
		.is_global = 1,
		.port_num = config->verbs_port,
		.grh = {.dgid = group_of(config, pinion_datagram_rx_index(txq)),
			.sgid_index = config->datagram.gid_index,
			.hop_limit = 1},
	};

	request->wr.ud.remote_qkey = PINION_QKEY;
	if (rx_qp != NULL) {
		attr.grh.dgid = config->datagram.gid;
		request->wr.ud.remote_qpn = rx_qp->qp_num;
	} else {
		request->opcode = IBV_WR_SEND_WITH_IMM;
		request->imm_data = config->datagram.sender;
		request->wr.ud.remote_qpn = MULTICAST_QP;
	}
	*destination = request->wr.ud.ah = ibv_create_ah(config->device->pd.verbs, &attr);
	return *destination == NULL ? pinion_errno() : 0;
}
