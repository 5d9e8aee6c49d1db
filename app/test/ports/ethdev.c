/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port says about itself, which frames it takes, and where it puts them. */

#include <net/if.h>

#include <rte_tcp.h>
#include <rte_thash.h>

#include "rig.h"

static void
run_ip_link(const struct port *port, const char *setting)
{
	struct rte_eth_dev_info info;
	char name[IF_NAMESIZE], command[64];

	CHECK_OK(rte_eth_dev_info_get(port->id, &info));
	CHECK(if_indextoname(info.if_index, name) != NULL);
	snprintf(command, sizeof(command), "LD_PRELOAD= ip link set %s %s", name, setting);
	CHECK_OK(system(command));
}

SCENARIO(link_state, .tags = "ethdev mlx5 mlx4 port1")
{
	struct port port = port_open((struct port_options){0});

	WAIT_FOR(link_of(port.id).link_status == RTE_ETH_LINK_UP);
	CHECK_EQUAL(link_of(port.id).link_speed, RTE_ETH_SPEED_NUM_10G);
	CHECK_EQUAL(link_of(port.id).link_duplex, RTE_ETH_LINK_FULL_DUPLEX);
	run_ip_link(&port, "down");
	WAIT_FOR(link_of(port.id).link_status == RTE_ETH_LINK_DOWN);
	port_close(&port);

	/* A new port takes the interface's address, and brings it up. */
	CHECK_OK(port_probe(&port, (struct port_options){0}));
	run_ip_link(&port, "address 02:11:22:33:44:55");
	port_close(&port);
	port = port_open((struct port_options){0});
	WAIT_FOR(link_of(port.id).link_status == RTE_ETH_LINK_UP);
	{
		struct rte_ether_addr mac;

		CHECK_OK(rte_eth_macaddr_get(port.id, &mac));
		CHECK(memcmp(&mac, "\x02\x11\x22\x33\x44\x55", sizeof(mac)) == 0);
	}
	port_close(&port);
}

/* Returns how many copies of the frame arrive, and the last of them, with its queue. */
static unsigned int
deliveries(const struct port *port, const void *frame, uint16_t length, struct rte_mbuf *last,
	   uint16_t *last_queue)
{
	unsigned int count = 0;

	CHECK(sim->inject(0, frame, length));
	sim->step();
	for (uint16_t queue = 0; queue < port->options.queues; queue++) {
		struct rte_mbuf *packets[32];
		uint16_t taken = rte_eth_rx_burst(port->id, queue, packets, RTE_DIM(packets));

		for (uint16_t i = 0; i < taken; i++, count++) {
			CHECK_EQUAL(packets[i]->pkt_len, length);
			CHECK(memcmp(rte_pktmbuf_mtod(packets[i], void *), frame, length) == 0);
			*last = *packets[i];
			*last_queue = queue;
		}
		rte_pktmbuf_free_bulk(packets, taken);
	}
	return count;
}

static unsigned int
copies_for(const struct port *port, const struct rte_ether_addr *destination)
{
	uint8_t frame[LONG_FRAME];
	struct rte_mbuf last;
	uint16_t queue;

	make_frame(port->stream, frame, sizeof(frame));
	memcpy(frame, destination, sizeof(*destination));
	return deliveries(port, frame, sizeof(frame), &last, &queue);
}

SCENARIO(filters, .tags = "ethdev mlx5 linux")
{
	struct rte_ether_addr own, other = {{2, 0, 0, 0, 0, 7}}, extra = {{2, 0, 0, 0, 0, 8}};
	const struct rte_ether_addr broadcast = {{255, 255, 255, 255, 255, 255}};
	const struct rte_ether_addr multicast = {{1, 0, 0x5e, 0, 0, 9}};
	const struct rte_ether_addr neighbour_discovery = {{0x33, 0x33, 0xff, 0, 0, 1}};
	struct port port = port_open((struct port_options){.queues = 2});

	pause_card(true);
	CHECK_OK(rte_eth_macaddr_get(port.id, &own));
	CHECK_EQUAL(copies_for(&port, &own), 1);
	CHECK_EQUAL(copies_for(&port, &other), 1);
	CHECK_EQUAL(copies_for(&port, &broadcast), 1);
	CHECK_EQUAL(copies_for(&port, &multicast), 1);

	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	CHECK_EQUAL(copies_for(&port, &own), 1);
	CHECK_EQUAL(copies_for(&port, &other), 0);
	CHECK_EQUAL(copies_for(&port, &broadcast), 1);
	/* A ConnectX-3 matches only whole addresses. */
	CHECK_EQUAL(copies_for(&port, &neighbour_discovery), !is_connectx3);
	CHECK_EQUAL(copies_for(&port, &multicast), 0);

	CHECK_OK(rte_eth_allmulticast_enable(port.id));
	CHECK_EQUAL(copies_for(&port, &multicast), 1);
	CHECK_EQUAL(copies_for(&port, &broadcast), 1);
	CHECK_EQUAL(copies_for(&port, &other), 0);
	CHECK_OK(rte_eth_allmulticast_disable(port.id));

	CHECK_OK(rte_eth_dev_default_mac_addr_set(port.id, &other));
	CHECK_OK(rte_eth_dev_mac_addr_add(port.id, &extra, 0));
	for (int restarts = 0; restarts < 2; restarts++) {
		CHECK_EQUAL(copies_for(&port, &own), 0);
		CHECK_EQUAL(copies_for(&port, &other), 1);
		CHECK_EQUAL(copies_for(&port, &extra), 1);
		CHECK_EQUAL(copies_for(&port, &multicast), 0);
		CHECK_OK(rte_eth_dev_stop(port.id));
		CHECK_OK(rte_eth_dev_start(port.id));
	}
	CHECK_OK(rte_eth_dev_mac_addr_remove(port.id, &extra));
	CHECK_EQUAL(copies_for(&port, &extra), 0);
	port_close(&port);
}

/* Builds a frame with random addresses and ports, and returns the hash that it should get. */
static uint32_t
random_flow(uint8_t *frame, bool ipv6, uint8_t protocol, bool fragment)
{
	struct rte_ether_hdr *ethernet = (void *)frame;
	struct rte_ipv4_hdr *v4 = (void *)(ethernet + 1);
	struct rte_ipv6_hdr *v6 = (void *)(ethernet + 1);
	uint8_t *addresses = ipv6 ? (uint8_t *)&v6->src_addr : (uint8_t *)&v4->src_addr;
	bool has_ports = protocol != IPPROTO_ICMP && !fragment;
	unsigned int words = (ipv6 ? 8 : 2) + has_ports;
	uint32_t tuple[9];

	memset(frame, 0, LONG_FRAME);
	ethernet->dst_addr.addr_bytes[0] = 2;
	if (ipv6) {
		ethernet->ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV6);
		v6->vtc_flow = RTE_BE32(6u << 28);
		v6->payload_len = RTE_BE16(LONG_FRAME - 54);
		v6->proto = protocol;
	} else {
		ethernet->ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4);
		v4->version_ihl = RTE_IPV4_VHL_DEF;
		v4->total_length = RTE_BE16(LONG_FRAME - 14);
		v4->next_proto_id = protocol;
		v4->fragment_offset = fragment ? RTE_BE16(RTE_IPV4_HDR_MF_FLAG) : 0;
	}
	/* In both versions the ports follow the addresses directly. */
	for (unsigned int i = 0; i < words; i++) {
		rte_be32_t word;

		tuple[i] = random_below(UINT32_MAX);
		word = rte_cpu_to_be_32(tuple[i]);
		memcpy(addresses + 4 * i, &word, 4);
	}
	if (protocol == IPPROTO_TCP) {
		struct rte_tcp_hdr *tcp = ipv6 ? (void *)(v6 + 1) : (void *)(v4 + 1);

		tcp->data_off = 5 << 4;
		tcp->tcp_flags = random_below(2) ? RTE_TCP_ACK_FLAG : RTE_TCP_SYN_FLAG;
	}
	return rte_softrss(tuple, words, rss_key);
}

/* The argument is the number of queues. */
SCENARIO(rss, .needs = "direct", .tags = "ethdev mlx5", .arguments = {"3", "4"})
{
	static const struct {
		uint8_t protocol;
		bool fragment;
		uint32_t type;
	} kinds[] = {
		{IPPROTO_TCP, false, RTE_PTYPE_L4_TCP},
		{IPPROTO_UDP, false, RTE_PTYPE_L4_UDP},
		{IPPROTO_ICMP, false, RTE_PTYPE_L4_NONFRAG},
		{IPPROTO_UDP, true, RTE_PTYPE_L4_FRAG},
	};
	struct port port = port_open((struct port_options){.queues = atoi(argument)});
	struct rte_eth_rss_reta_entry64 reta[RTE_ETH_RSS_RETA_SIZE_512 / 64];
	uint8_t frame[LONG_FRAME] __rte_aligned(2), key[sizeof(rss_key)];
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = sizeof(key)};
	struct rte_eth_dev_info info;
	struct rte_mbuf m;
	uint16_t queue;

	pause_card(true);
	CHECK_OK(rte_eth_dev_rss_hash_conf_get(port.id, &conf));
	CHECK(memcmp(key, rss_key, sizeof(key)) == 0 &&
	      (conf.rss_hf & RTE_ETH_RSS_NONFRAG_IPV4_TCP));
	CHECK_OK(rte_eth_dev_info_get(port.id, &info));
	memset(reta, 0xff, sizeof(reta));
	if (is_connectx3) {
		/* Its table is fixed, and has a power of two of the queues. */
		port.options.queues = info.reta_size = rte_align32prevpow2(port.options.queues);
		for (queue = 0; queue < info.reta_size; queue++)
			reta[0].reta[queue] = queue;
	} else {
		CHECK_OK(rte_eth_dev_rss_reta_query(port.id, reta, info.reta_size));
	}

	for (int i = 0; i < 800; i++) {
		unsigned int kind = i % RTE_DIM(kinds);
		bool ipv6 = !kinds[kind].fragment && random_below(2);
		uint32_t hash =
			random_flow(frame, ipv6, kinds[kind].protocol, kinds[kind].fragment);
		uint32_t entry = hash % info.reta_size;

		CHECK_EQUAL(deliveries(&port, frame, sizeof(frame), &m, &queue), 1);
		CHECK(m.ol_flags & RTE_MBUF_F_RX_RSS_HASH);
		CHECK_EQUAL(m.hash.rss, hash);
		CHECK_EQUAL(queue, reta[entry / 64].reta[entry % 64]);
		CHECK_EQUAL(m.packet_type, RTE_PTYPE_L2_ETHER | kinds[kind].type |
						   (ipv6 ? RTE_PTYPE_L3_IPV6_EXT_UNKNOWN :
							   RTE_PTYPE_L3_IPV4_EXT_UNKNOWN));
	}
	for (queue = 0; queue < port.options.queues; queue++) {
		char name[RTE_ETH_XSTATS_NAME_SIZE];

		snprintf(name, sizeof(name), "rx_q%u_packets", queue);
		CHECK(xstat(&port, name) > 400u / port.options.queues);
	}

	((struct rte_ether_hdr *)frame)->ether_type = RTE_BE16(RTE_ETHER_TYPE_ARP);
	CHECK_EQUAL(deliveries(&port, frame, sizeof(frame), &m, &queue), 1);
	CHECK(queue == 0 && m.packet_type == RTE_PTYPE_L2_ETHER);
	/* In-tree mlx5's vector burst sets the flag on every packet. */
	CHECK(!is_pinion || !(m.ol_flags & RTE_MBUF_F_RX_RSS_HASH));
	port_close(&port);
}

SCENARIO(statistics, .tags = "ethdev mlx5")
{
	struct rte_mempool *pool = POOL(512), *tx_pool = POOL(1024);
	struct port port =
		port_open((struct port_options){.queues = 2, .descriptors = 128, .pool = pool});
	struct rte_mbuf *held[512];
	unsigned int count;

	transmit_from(&port.stream[0], tx_pool, 100, 1000);
	transmit_from(&port.stream[1], tx_pool, 50, 500);
	collect(&port.stream[0]);
	collect(&port.stream[1]);
	CHECK(xstat(&port, "rx_q0_packets") == 100 && xstat(&port, "rx_q1_bytes") == 25000);
	CHECK(xstat(&port, "tx_q1_packets") == 50 && xstat(&port, "tx_q0_bytes") == 100000);
	CHECK(port_stats(&port).ipackets == 150 && port_stats(&port).obytes == 125000);

	/* With the pool empty, the ring runs dry, and frames are missed. */
	pause_card(true);
	count = rte_mempool_avail_count(pool);
	CHECK_OK(rte_pktmbuf_alloc_bulk(pool, held, count));
	for (int i = 0; i < 200; i++)
		inject(port.stream, LONG_FRAME);
	sim->step();
	for (int i = 0; i < 8; i++)
		count += rte_eth_rx_burst(port.id, 0, &held[count], 32);
	CHECK(port_stats(&port).rx_nombuf > 0 && account(0).rx_no_buffer > 0);
	/* A ConnectX-3 has no such counter. */
	CHECK_EQUAL(port_stats(&port).imissed, is_connectx3 ? 0 : account(0).rx_no_buffer);
	rte_pktmbuf_free_bulk(held, count);
	write_off(port.stream);
	CHECK_EQUAL(receive(port.stream), 0);

	CHECK_OK(rte_eth_stats_reset(port.id));
	transmit_from(port.stream, tx_pool, 10, LONG_FRAME);
	collect(port.stream);
	CHECK(port_stats(&port).ipackets == 10 && port_stats(&port).opackets == 10);
	CHECK(port_stats(&port).imissed == 0 && port_stats(&port).rx_nombuf == 0);
	port_close(&port);
	pool_free(pool);
	pool_free(tx_pool);
}
