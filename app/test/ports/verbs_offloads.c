/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Offloads on ports that have only some: the verbs path, and any driver on a ConnectX-3.
 * Each that a port advertises must work, and it must claim nothing of the others.
 */

#include "frames.h"

#define JUMBO_MTU 9000
#define ROUNDS 200

/* What arrived for a frame. Its bytes have been checked. */
struct result {
	uint16_t queue;
	uint16_t segments;
	uint16_t first_length;
	uint32_t type;
	uint32_t hash;
	uint64_t flags;
};

static struct result
take(const struct port *port, const struct frame *frame)
{
	static uint8_t expected[FRAME_ROOM] __rte_aligned(2), gathered[FRAME_ROOM];
	uint32_t length = frame_bytes(frame, expected);
	struct result result = {0};
	unsigned int copies = 0;

	sim->step();
	for (uint16_t queue = 0; queue < port->options.queues; queue++) {
		struct rte_mbuf *packets[8];
		uint16_t count = rte_eth_rx_burst(port->id, queue, packets, RTE_DIM(packets));

		for (uint16_t i = 0; i < count; i++, copies++) {
			const struct rte_mbuf *m = packets[i];

			rte_mbuf_sanity_check(m, true);
			CHECK_EQUAL(m->pkt_len, length);
			CHECK(memcmp(rte_pktmbuf_read(m, 0, length, gathered), expected, length) ==
			      0);
			result = (struct result){queue,		 m->nb_segs,  m->data_len,
						 m->packet_type, m->hash.rss, m->ol_flags};
		}
		rte_pktmbuf_free_bulk(packets, count);
	}
	CHECK_EQUAL(copies, 1);
	return result;
}

static struct result
pass_in(const struct port *port, const struct frame *frame)
{
	inject_frame(frame);
	return take(port, frame);
}

/* TCP and UDP over both versions of IP in turn. */
static struct frame
frame_for_round(unsigned int round)
{
	struct frame frame = frame_of(round % 2 ? 6 : 4, round / 2 % 2 ? IPPROTO_TCP : IPPROTO_UDP);

	randomize_flow(&frame);
	resize_frame(&frame, 100 + random_below(LONGEST_FRAME - 99));
	return frame;
}

/* The argument is the number of queues, a power of two. */
SCENARIO(hash_picks_the_queue, .needs = "verbs", .tags = "mlx4", .arguments = {"4"})
{
	/* In-tree mlx4 always hashes with this one. */
	static const uint8_t usual_key[RSS_KEY_BYTES] =
		"\x2c\xc6\x81\xd1\x5b\xdb\xf4\xf7\xfc\xa2\x83\x19\xdb\x1a\x3e\x94\x6b\x9e\x38\xd9"
		"\x2c\x9c\x03\xd1\xad\x99\x44\xa7\xd9\x56\x3d\x59\x06\x3c\x25\xf3\xfc\x1f\xdc\x2a";
	struct port port = port_open_paused((struct port_options){.queues = atoi(argument)});
	const uint8_t *key = is_pinion ? rss_key : usual_key;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct frame frame = frame_for_round(round);

		if (round % 5 == 0)
			frame.protocol = IPPROTO_IGMP;
		CHECK_EQUAL(pass_in(&port, &frame).queue,
			    frame_hash(&frame, key, true) % port.options.queues);
	}
	port_close(&port);
}

static void
check_rx_checksums(uint64_t offloads)
{
	struct port port = port_open_paused((struct port_options){.rx_offloads = offloads});

	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct frame frame = frame_for_round(round);
		uint64_t flags, l3, l4;

		frame.bad_l3 = frame.ip_version == 4 && random_below(4) == 0;
		frame.bad_l4 = random_below(4) == 0;
		flags = pass_in(&port, &frame).flags;
		l3 = flags & RTE_MBUF_F_RX_IP_CKSUM_MASK;
		l4 = flags & RTE_MBUF_F_RX_L4_CKSUM_MASK;
		CHECK(l3 !=
		      (frame.bad_l3 ? RTE_MBUF_F_RX_IP_CKSUM_GOOD : RTE_MBUF_F_RX_IP_CKSUM_BAD));
		CHECK(l4 !=
		      (frame.bad_l4 ? RTE_MBUF_F_RX_L4_CKSUM_GOOD : RTE_MBUF_F_RX_L4_CKSUM_BAD));
		/* Verbs has one flag, for IPv4 with both checksums right. */
		if (frame.ip_version == 4 && !frame.bad_l3 && !frame.bad_l4)
			CHECK(l3 == RTE_MBUF_F_RX_IP_CKSUM_GOOD &&
			      l4 == RTE_MBUF_F_RX_L4_CKSUM_GOOD);
	}
	port_close(&port);
}

static void
check_scatter(uint64_t offloads)
{
	struct port port =
		port_open_paused((struct port_options){.rx_offloads = offloads, .mtu = JUMBO_MTU});

	CHECK_OK(rte_eth_dev_set_mtu(port.id, JUMBO_MTU));
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct frame frame = frame_for_round(round);
		/* At and around the ends of the mbufs too. */
		uint16_t length = round % 2 ? 100 + random_below(JUMBO_MTU - 85) :
					      (1 + random_below(4)) * RTE_MBUF_DEFAULT_DATAROOM -
						      1 + round % 3;

		resize_frame(&frame, length);
		CHECK_EQUAL(pass_in(&port, &frame).segments > 1,
			    length > RTE_MBUF_DEFAULT_DATAROOM);
	}
	CHECK_OK(rte_eth_dev_set_mtu(port.id, RTE_ETHER_MTU));
	port_close(&port);
}

/* Spread over so many mbufs. */
static struct rte_mbuf *
packet_of(const struct port *port, const struct frame *frame, uint32_t segments)
{
	uint8_t bytes[FRAME_ROOM] __rte_aligned(2);
	uint32_t length = frame_bytes(frame, bytes), done = 0;
	struct rte_mbuf *head = NULL;

	for (; segments > 0; segments--) {
		struct rte_mbuf *m = segment(port->pool, (length - done) / segments);

		memcpy(rte_pktmbuf_mtod(m, void *), bytes + done, m->data_len);
		done += m->data_len;
		head = head == NULL ? m : chain(head, m);
	}
	head->l2_len = l2_length(frame);
	head->l3_len = l3_length(frame);
	head->l4_len = l4_length(frame);
	head->ol_flags = frame->ip_version == 4 ? RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_IPV6;
	return head;
}

/* Checksums start out wrong, and must stay so in the packets that do not ask for them. */
static void
check_sending(uint64_t offloads)
{
	struct port port = port_open_paused((struct port_options){.tx_offloads = offloads});

	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct frame frame = frame_for_round(round);
		struct rte_mbuf *m;

		frame.bad_l3 = frame.bad_l4 = true;
		m = packet_of(&port, &frame,
			      offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS ? 1 + round % 3 : 1);
		if ((offloads & TX_CHECKSUMS) && random_below(3) != 0) {
			m->ol_flags |= (frame.ip_version == 4 ? RTE_MBUF_F_TX_IP_CKSUM : 0) |
				       (frame.protocol == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM :
									RTE_MBUF_F_TX_UDP_CKSUM);
			frame.bad_l3 = frame.bad_l4 = false;
		}
		CHECK_EQUAL(rte_eth_tx_prepare(port.id, 0, &m, 1), 1);
		WAIT_FOR(rte_eth_tx_burst(port.id, 0, &m, 1) == 1);
		take(&port, &frame);
	}
	port_close(&port);
}

/* Whatever is not on must be refused by tx_prepare. */
static void
check_other_requests(uint64_t offloads)
{
	static const struct {
		uint64_t offload;
		uint64_t flag;
	} requests[] = {
		{RTE_ETH_TX_OFFLOAD_TCP_TSO, RTE_MBUF_F_TX_TCP_SEG},
		{RTE_ETH_TX_OFFLOAD_VLAN_INSERT, RTE_MBUF_F_TX_VLAN},
		{RTE_ETH_TX_OFFLOAD_SCTP_CKSUM, RTE_MBUF_F_TX_SCTP_CKSUM},
		{RTE_ETH_TX_OFFLOAD_IPV4_CKSUM, RTE_MBUF_F_TX_IP_CKSUM},
	};
	struct port port = port_open_paused((struct port_options){.tx_offloads = offloads});
	const struct frame frame = frame_of(4, IPPROTO_TCP);

	for (size_t i = 0; i < RTE_DIM(requests); i++) {
		struct rte_mbuf *m = packet_of(&port, &frame, 1);

		m->ol_flags |= requests[i].flag;
		m->tso_segsz = 100;
		CHECK_EQUAL(rte_eth_tx_prepare(port.id, 0, &m, 1),
			    (offloads & requests[i].offload) != 0);
		rte_pktmbuf_free(m);
	}
	port_close(&port);
}

/* With all of them on, a packet has a hash and a type just if the port says that it will. */
static void
check_descriptions(uint64_t offloads)
{
	struct port port =
		port_open_paused((struct port_options){.queues = 2, .rx_offloads = offloads});
	bool typed = rte_eth_dev_get_supported_ptypes(port.id, RTE_PTYPE_ALL_MASK, NULL, 0) > 0;
	uint64_t possible = (offloads & RTE_ETH_RX_OFFLOAD_RSS_HASH ? RTE_MBUF_F_RX_RSS_HASH : 0) |
			    (offloads & RX_CHECKSUMS ?
				     RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK :
				     0);

	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct frame frame = frame_for_round(round);
		struct result result = pass_in(&port, &frame);

		CHECK_EQUAL(result.flags & ~possible, 0);
		CHECK_EQUAL(result.type != RTE_PTYPE_UNKNOWN, typed);
		if (offloads & RTE_ETH_RX_OFFLOAD_RSS_HASH) {
			CHECK(result.flags & RTE_MBUF_F_RX_RSS_HASH);
			CHECK_EQUAL(result.hash, frame_hash(&frame, rss_key, true));
		}
	}
	port_close(&port);
}

static void
check_split(void)
{
	struct rte_mempool *heads = pool_new(256, 256, 0), *bodies = POOL(256);
	union rte_eth_rxseg parts[] = {{.split = {.mp = heads, .length = 64}},
				       {.split.mp = bodies}};
	struct rte_eth_rxconf conf = {.rx_seg = parts, .rx_nseg = RTE_DIM(parts)};
	struct port port;

	pause_card(true);
	CHECK_OK(port_probe(&port,
			    (struct port_options){.descriptors = 64,
						  .rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER |
								 RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT}));
	CHECK_OK(port_configure(&port) || port_set_up(&port));
	CHECK_OK(rte_eth_rx_queue_setup(port.id, 0, 64, SOCKET_ID_ANY, &conf, NULL));
	CHECK_OK(port_start(&port));
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct frame frame = frame_for_round(round);
		struct result result = pass_in(&port, &frame);

		CHECK(result.segments == 2 && result.first_length == 64);
	}
	port_close(&port);
	pool_free(heads);
	pool_free(bodies);
}

static void
check_vlan_filter(void)
{
	struct port port = port_open_paused(
		(struct port_options){.rx_offloads = RTE_ETH_RX_OFFLOAD_VLAN_FILTER});
	struct frame frame = frame_with_tag(frame_of(4, IPPROTO_UDP), 8);

	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	CHECK_OK(rte_eth_macaddr_get(port.id, &frame.destination_mac));
	CHECK_OK(rte_eth_dev_vlan_filter(port.id, 7, true));
	/* Only the second of these may arrive. */
	inject_frame(&frame);
	frame.tci = 7;
	pass_in(&port, &frame);
	port_close(&port);
}

static void
check_kept_crc(void)
{
	struct port port =
		port_open_paused((struct port_options){.rx_offloads = RTE_ETH_RX_OFFLOAD_KEEP_CRC});
	uint8_t bytes[FRAME_ROOM] __rte_aligned(2);
	struct frame frame = frame_of(4, IPPROTO_UDP);
	uint32_t length = frame_bytes(&frame, bytes), crc;
	struct rte_mbuf *m;

	inject_frame(&frame);
	sim->step();
	CHECK_EQUAL(rte_eth_rx_burst(port.id, 0, &m, 1), 1);
	CHECK_EQUAL(m->pkt_len, length);
	memcpy(&crc, rte_pktmbuf_mtod_offset(m, void *, length), sizeof(crc));
	CHECK_EQUAL(rte_le_to_cpu_32(crc), ethernet_crc(bytes, length));
	rte_pktmbuf_free(m);
	port_close(&port);
}

static struct rte_eth_dev_info
advertised(void)
{
	struct rte_eth_dev_info info;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){0}));
	info = port_info(&port);
	port_close(&port);
	report_offloads("offloads advertised", info.rx_offload_capa, info.tx_offload_capa);
	return info;
}

/* The test checks that the scenario has used each one that is advertised. */
SCENARIO(only_offloads_that_work, .needs = "verbs")
{
	const struct rte_eth_dev_info info = advertised();
	const uint64_t rx = info.rx_offload_capa, tx = info.tx_offload_capa;

	check_descriptions(rx & (RX_CHECKSUMS | RTE_ETH_RX_OFFLOAD_RSS_HASH));
	if (rx & RX_CHECKSUMS)
		check_rx_checksums(rx & RX_CHECKSUMS);
	if (rx & RTE_ETH_RX_OFFLOAD_SCATTER)
		check_scatter(RTE_ETH_RX_OFFLOAD_SCATTER | (rx & RX_CHECKSUMS));
	if (rx & RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT)
		check_split();
	if (rx & RTE_ETH_RX_OFFLOAD_VLAN_FILTER)
		check_vlan_filter();
	if (rx & RTE_ETH_RX_OFFLOAD_KEEP_CRC)
		check_kept_crc();
	check_sending(tx & (TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_MULTI_SEGS));
	check_sending(tx & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE);
	check_other_requests(tx & TX_CHECKSUMS);
}

/* In-tree mlx4 vouches for these checks, and for the card's Rx checksums. */
SCENARIO(checksums_and_scatter, .needs = "mlx4", .tags = "once")
{
	check_rx_checksums(RX_CHECKSUMS);
	check_sending(TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_MULTI_SEGS);
	check_scatter(RTE_ETH_RX_OFFLOAD_SCATTER);
}
