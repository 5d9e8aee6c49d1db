/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Checksums and TSO inside tunnels: the wire is compared with the same work in software. The frames
 * come back with every Rx checksum on, so on a real card they try the Rx side too.
 */

#include <rte_tcp.h>

#include "tunnels.h"

#define RING 1024
#define MOST_AT_ONCE 32
#define CHECKSUMS                                                                                  \
	(TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_MULTI_SEGS)
#define TUNNEL_TSO                                                                                 \
	(RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO | RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO |                       \
	 RTE_ETH_TX_OFFLOAD_GENEVE_TNL_TSO | RTE_ETH_TX_OFFLOAD_IPIP_TNL_TSO |                     \
	 RTE_ETH_TX_OFFLOAD_IP_TNL_TSO | RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO)

#define KIND(name) (1u << TUNNEL_##name)
#define PARSED_KINDS (KIND(VXLAN) | KIND(GRE) | KIND(NVGRE) | KIND(GENEVE))
#define GENERIC_KINDS (KIND(OTHER_UDP) | KIND(OTHER_IP))
#define ALL_KINDS ((1u << TUNNEL_KINDS) - 1)

static const uint64_t tunnel_flags[TUNNEL_KINDS] = {
	[TUNNEL_VXLAN] = RTE_MBUF_F_TX_TUNNEL_VXLAN,
	[TUNNEL_GRE] = RTE_MBUF_F_TX_TUNNEL_GRE,
	[TUNNEL_GENEVE] = RTE_MBUF_F_TX_TUNNEL_GENEVE,
	[TUNNEL_NVGRE] = RTE_MBUF_F_TX_TUNNEL_GRE,
	[TUNNEL_VXLAN_GPE] = RTE_MBUF_F_TX_TUNNEL_VXLAN_GPE,
	[TUNNEL_IP_IN_IP] = RTE_MBUF_F_TX_TUNNEL_IPIP,
	[TUNNEL_GTP_U] = RTE_MBUF_F_TX_TUNNEL_GTP,
	[TUNNEL_MPLS_OVER_UDP] = RTE_MBUF_F_TX_TUNNEL_MPLSINUDP,
	[TUNNEL_MPLS_OVER_GRE] = RTE_MBUF_F_TX_TUNNEL_IP,
	[TUNNEL_OTHER_UDP] = RTE_MBUF_F_TX_TUNNEL_UDP,
	[TUNNEL_OTHER_IP] = RTE_MBUF_F_TX_TUNNEL_IP,
};

/* A packet to send, or a frame to expect. The outer frame's payload and tunnel are set on use. */
struct request {
	struct frame outer;
	struct tunnel tunnel;
	uint64_t flags;
	uint16_t segment_size;
	uint16_t first_mbuf;
};

static struct {
	struct port port;
	struct rte_mempool *pool;
	struct request expected[RING];
	uint32_t made, received;
} tx;

/* Leaves out the offloads that the port lacks. */
static void
open_tx(uint64_t offloads)
{
	struct port_options options = {.descriptors = RING};

	CHECK_OK(port_probe(&tx.port, options));
	options.tx_offloads = port_info(&tx.port).tx_offload_capa & offloads;
	options.rx_offloads =
		port_info(&tx.port).rx_offload_capa & (RX_CHECKSUMS | RX_OUTER_CHECKSUMS);
	port_close(&tx.port);
	tx.port = port_open_paused(options);
	tx.pool = POOL(4096);
	tx.made = tx.received = 0;
}

static void
close_tx(void)
{
	CHECK_EQUAL(port_stats(&tx.port).opackets, tx.made);
	port_close(&tx.port);
	pool_free(tx.pool);
}

static struct frame
whole_frame(const struct request *request)
{
	struct frame frame = request->outer;

	frame.tunnel = &request->tunnel;
	frame.payload = frame_around(&request->tunnel, frame.ip_version).payload;
	return frame;
}

static void
expect(struct request request)
{
	struct frame *inner = &request.tunnel.inner;
	uint32_t left = inner->payload;

	request.outer.bad_l3 &= !(request.flags & RTE_MBUF_F_TX_OUTER_IP_CKSUM);
	inner->bad_l3 &= !(request.flags & RTE_MBUF_F_TX_IP_CKSUM);
	inner->bad_l4 &= !(request.flags & (RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG));
	request.outer.tagged |= (request.flags & RTE_MBUF_F_TX_VLAN) != 0;
	do {
		struct request *part = &tx.expected[tx.made++ % RING];

		CHECK(tx.made - tx.received <= RING);
		inner->payload = RTE_MIN(left, (uint32_t)request.segment_size ?: left);
		left -= inner->payload;
		*part = request;
		if (left > 0)
			part->tunnel.inner.tcp_flags &= ~RTE_TCP_PSH_FLAG;
		inner->sequence += inner->payload;
		inner->ip_id++;
		request.outer.ip_id++;
	} while (left > 0);
}

static struct rte_mbuf *
build(const struct request *request)
{
	const struct frame outer = whole_frame(request), *inner = &request->tunnel.inner;
	uint8_t bytes[FRAME_ROOM] __rte_aligned(2);
	uint32_t length = frame_bytes(&outer, bytes);
	struct rte_mbuf *head = NULL;

	for (uint32_t done = 0, part; done < length; done += part) {
		struct rte_mbuf *m;

		part = done == 0 && request->first_mbuf != 0 ? request->first_mbuf :
							       RTE_MBUF_DEFAULT_DATAROOM;
		part = RTE_MIN(part, length - done);
		m = segment(tx.pool, part);
		memcpy(rte_pktmbuf_mtod(m, void *), bytes + done, part);
		head = head == NULL ? m : chain(head, m);
	}
	CHECK(head != NULL);
	head->ol_flags = request->flags;
	head->vlan_tci = outer.tci;
	head->tx_offload = rte_mbuf_tx_offload(
		l4_length(&outer) + tunnel_length(&request->tunnel), l3_length(inner),
		l4_length(inner), request->segment_size, l3_length(&outer), l2_length(&outer), 0);
	return head;
}

static bool
all_are_back(void)
{
	sim->step();
	for (struct rte_mbuf *packets[32]; tx.received != tx.made;) {
		uint16_t count = rte_eth_rx_burst(tx.port.id, 0, packets, RTE_DIM(packets));

		if (count == 0)
			return false;
		for (uint16_t i = 0; i < count; i++) {
			struct frame frame = whole_frame(&tx.expected[tx.received % RING]);

			if (is_from_stranger(tx.port.stream, packets[i]))
				continue;
			CHECK(tx.received++ != tx.made);
			check_frame(packets[i], &frame, tx.port.options.rx_offloads);
		}
		rte_pktmbuf_free_bulk(packets, count);
	}
	return true;
}

static void
send_and_check(struct rte_mbuf **packets, uint16_t count)
{
	uint16_t done = 0;

	WAIT_FOR((done += rte_eth_tx_burst(tx.port.id, 0, &packets[done], count - done)) == count);
	WAIT_FOR(all_are_back());
}

/* Every checksum starts out wrong and is asked for. */
static struct request
request_of(enum tunnel_kind kind, uint8_t outer_version, struct frame inner)
{
	struct request request = {.tunnel = {.kind = kind, .id = 77, .inner = inner}};

	request.tunnel.inner.bad_l3 = request.tunnel.inner.bad_l4 = true;
	request.outer = frame_around(&request.tunnel, outer_version);
	request.outer.bad_l3 = true;
	request.flags =
		tunnel_flags[kind] |
		(outer_version == 4 ? RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IP_CKSUM :
				      RTE_MBUF_F_TX_OUTER_IPV6) |
		(inner.ip_version == 4 ? RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM :
					 RTE_MBUF_F_TX_IPV6);
	if (has_l4(&inner))
		request.flags |= inner.protocol == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM :
								 RTE_MBUF_F_TX_UDP_CKSUM;
	return request;
}

static struct request
tso_request(enum tunnel_kind kind, uint8_t outer_version, uint8_t inner_version, uint16_t payload)
{
	struct request request =
		request_of(kind, outer_version, frame_of(inner_version, IPPROTO_TCP));

	request.tunnel.inner.payload = payload;
	request.tunnel.inner.tcp_flags |= RTE_TCP_PSH_FLAG;
	request.flags |= RTE_MBUF_F_TX_TCP_SEG;
	request.segment_size = 1200;
	return request;
}

static struct request
random_request(unsigned int kinds)
{
	const uint64_t offloads = tx.port.options.tx_offloads;
	const uint8_t outer_version = random_below(2) ? 4 : 6;
	enum tunnel_kind kind;
	struct request request;
	struct frame inner;

	do {
		kind = random_below(TUNNEL_KINDS);
		inner = random_frame();
	} while (!(kinds >> kind & 1) || inner.ip_version == 0);
	inner.payload %= 1000;
	if ((offloads & TUNNEL_TSO) && kind != TUNNEL_GTP_U && random_below(2)) {
		request =
			tso_request(kind, outer_version, inner.ip_version, 1 + random_below(9000));
		request.tunnel.inner.tcp_options = 4 * random_below(4);
		request.segment_size = 500 + random_below(700);
	} else {
		request = request_of(kind, outer_version, inner);
		/* A checksum that is not asked for must stay wrong. */
		request.flags &= ~((random_below(4) == 0 ? RTE_MBUF_F_TX_OUTER_IP_CKSUM : 0) |
				   (random_below(4) == 0 ? RTE_MBUF_F_TX_IP_CKSUM : 0) |
				   (random_below(4) == 0 ? RTE_MBUF_F_TX_L4_MASK : 0));
		/* DPDK's guide to mbufs names no tunnel in its examples. */
		if (is_pinion && kinds == ALL_KINDS && random_below(8) == 0)
			request.flags &= ~RTE_MBUF_F_TX_TUNNEL_MASK;
	}
	request.tunnel.id = random_below(2) * random_below(1 << 20);
	request.tunnel.options = 4 * random_below(3);
	request.tunnel.bare = random_below(2);
	request.outer.ip_options = random_below(6) == 0 ? 8 : 0;
	request.outer.ip_id = random_below(65536);
	request.outer.tci = random_below(65536);
	request.outer.tagged = random_below(5) == 0;
	/* In-tree mlx5 leaves the tag out of the offsets of a packet that starts an inline eMPW. */
	if (!request.outer.tagged && (offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT) &&
	    (is_pinion || (PARSED_KINDS >> kind & 1)) && random_below(3) == 0)
		request.flags |= RTE_MBUF_F_TX_VLAN;
	request.first_mbuf = random_below(4) == 0 ? 20 + random_below(200) : 0;
	return request;
}

/* Packets with the same flags follow each other, and yet may differ in their headers' lengths. */
static void
send_random_traffic(unsigned int kinds, unsigned int rounds)
{
	for (unsigned int round = 0; round < repeats(rounds, 30 * rounds); round++) {
		uint16_t count = 1 + random_below(round % 4 ? MOST_AT_ONCE : 3);
		struct rte_mbuf *packets[MOST_AT_ONCE];
		struct request request = random_request(kinds);

		for (uint16_t i = 0; i < count; i++) {
			if (random_below(round % 2 ? 12 : 2) == 0)
				request = random_request(kinds);
			else if (random_below(4) == 0)
				request.tunnel.inner.ip_options = 8 * random_below(2);
			randomize_flow(&request.tunnel.inner);
			packets[i] = build(&request);
			expect(request);
		}
		CHECK_EQUAL(rte_eth_tx_prepare(tx.port.id, 0, packets, count), count);
		send_and_check(packets, count);
	}
	CHECK_EQUAL(port_stats(&tx.port).oerrors, 0);
}

/* In-tree mlx5 gives the card offsets only for the generic tunnels. */
static unsigned int
kinds_on_offer(void)
{
	if (!(port_info(&tx.port).tx_offload_capa & RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO))
		return PARSED_KINDS;
	return is_pinion ? ALL_KINDS : PARSED_KINDS | GENERIC_KINDS;
}

SCENARIO(tunnel_tx_checksums, .needs = "cx5 direct checksum", .tags = "tx mlx5 sample real-card",
	 .mlx5_devargs = "txqs_min_inline=0", .offloads = "tx:OUTER_IPV4_CKSUM")
{
	open_tx(CHECKSUMS);
	send_random_traffic(kinds_on_offer(), 100);
	close_tx();
	open_tx(CHECKSUMS | RTE_ETH_TX_OFFLOAD_VLAN_INSERT);
	send_random_traffic(kinds_on_offer(), 30);
	close_tx();
}

SCENARIO(tunnel_tso, .needs = "cx5 direct tso", .tags = "tx mlx5 real-card linux",
	 .mlx5_devargs = "txqs_min_inline=0", .offloads = "tx:VXLAN_TNL_TSO")
{
	open_tx(CHECKSUMS | TUNNEL_TSO | RTE_ETH_TX_OFFLOAD_VLAN_INSERT);
	for (enum tunnel_kind kind = 0; kind < TUNNEL_KINDS; kind++) {
		struct request request =
			tso_request(kind, kind % 2 ? 4 : 6, kind % 3 ? 4 : 6, 60000);
		struct rte_mbuf *m;

		if (!(kinds_on_offer() & ~KIND(GTP_U) & 1u << kind))
			continue;
		m = build(&request);
		expect(request);
		send_and_check(&m, 1);
	}
	send_random_traffic(kinds_on_offer(), 30);
	close_tx();
}

/* tx_prepare gives the reason, and the burst drops and counts the packet between two good ones. */
static void
check_refused(struct rte_mbuf *bad, int error)
{
	const struct request good = request_of(TUNNEL_VXLAN, 4, frame_of(4, IPPROTO_UDP));
	struct rte_mbuf *packets[] = {build(&good), bad, build(&good)};
	uint64_t errors = port_stats(&tx.port).oerrors;

	expect(good);
	expect(good);
	CHECK_EQUAL(rte_eth_tx_prepare(tx.port.id, 0, packets, 3), 1);
	CHECK_EQUAL(rte_errno, error);
	send_and_check(packets, 3);
	CHECK_EQUAL(port_stats(&tx.port).oerrors, errors + 1);
}

#define SPOILT(request, change)                                                                    \
	__extension__({                                                                            \
		struct rte_mbuf *m = build(request);                                               \
		m->change;                                                                         \
		m;                                                                                 \
	})

SCENARIO(tunnel_tx_refusals, .needs = "cx5 direct tso", .tags = "tx")
{
	const struct request generic = request_of(TUNNEL_OTHER_UDP, 4, frame_of(4, IPPROTO_TCP));
	const struct request large = tso_request(TUNNEL_VXLAN, 4, 4, 5000);
	const struct request gtp = tso_request(TUNNEL_GTP_U, 4, 4, 5000);
	struct rte_mbuf *outer_udp;

	open_tx(CHECKSUMS | TUNNEL_TSO);
	check_refused(SPOILT(&generic, l2_len++), EINVAL);
	check_refused(SPOILT(&generic, outer_l2_len = 0), EINVAL);
	check_refused(SPOILT(&generic, outer_l3_len = 0), EINVAL);
	check_refused(SPOILT(&generic, outer_l3_len = 480), EINVAL);
	check_refused(SPOILT(&generic, l3_len = 0), EINVAL);
	check_refused(
		SPOILT(&generic, ol_flags ^= RTE_MBUF_F_TX_TUNNEL_UDP ^ RTE_MBUF_F_TX_TUNNEL_ESP),
		ENOTSUP);
	check_refused(SPOILT(&large, outer_l3_len = 200), EINVAL);
	/* Only with the outer headers is each segment too long. */
	check_refused(SPOILT(&large, tso_segsz = 1450), EINVAL);
	check_refused(SPOILT(&large, ol_flags &= ~RTE_MBUF_F_TX_TUNNEL_MASK), ENOTSUP);
	check_refused(build(&gtp), ENOTSUP);
	outer_udp = SPOILT(&generic, ol_flags |= RTE_MBUF_F_TX_OUTER_UDP_CKSUM);
	CHECK_EQUAL(rte_eth_tx_prepare(tx.port.id, 0, &outer_udp, 1), 0);
	CHECK_EQUAL(rte_errno, ENOTSUP);
	rte_pktmbuf_free(outer_udp);
	close_tx();
}

/* testpmd does so unless an outer offload is on. */
SCENARIO(tunnel_with_outer_headers_in_l2_len, .needs = "cx5 direct checksum", .tags = "tx mlx5")
{
	open_tx(TX_CHECKSUMS);
	for (enum tunnel_kind kind = 0; kind <= TUNNEL_IP_IN_IP; kind++) {
		struct request request = request_of(kind, 6, frame_of(4, IPPROTO_UDP));
		struct rte_mbuf *m = build(&request);

		m->l2_len += m->outer_l2_len + m->outer_l3_len;
		m->outer_l2_len = m->outer_l3_len = 0;
		expect(request);
		send_and_check(&m, 1);
	}
	close_tx();
}

SCENARIO(tunnels_without_the_software_parser, .needs = "cx5 direct tso", .tags = "once mlx5",
	 .without = "software-parser")
{
	const struct request generic = request_of(TUNNEL_OTHER_UDP, 4, frame_of(4, IPPROTO_TCP));

	open_tx(CHECKSUMS | TUNNEL_TSO);
	CHECK_EQUAL(kinds_on_offer(), PARSED_KINDS);
	send_random_traffic(PARSED_KINDS, 20);
	if (is_pinion)
		check_refused(build(&generic), ENOTSUP);
	close_tx();
}

SCENARIO(tunnels_by_the_software_parser_alone, .needs = "cx5 direct tso", .tags = "once",
	 .without = "tunnels")
{
	open_tx(CHECKSUMS | TUNNEL_TSO);
	CHECK_EQUAL(tx.port.options.rx_offloads, RX_CHECKSUMS);
	CHECK_EQUAL(tx.port.options.tx_offloads, CHECKSUMS | TUNNEL_TSO);
	send_random_traffic(ALL_KINDS, 20);
	close_tx();
}

static int
change_port(int (*change)(uint16_t, struct rte_eth_udp_tunnel *), uint8_t type, uint16_t number)
{
	return change(tx.port.id, &(struct rte_eth_udp_tunnel){number, type});
}

#define ADD_PORT(type, number)                                                                     \
	change_port(rte_eth_dev_udp_tunnel_port_add, RTE_ETH_TUNNEL_TYPE_##type, number)
#define DELETE_PORT(type, number)                                                                  \
	change_port(rte_eth_dev_udp_tunnel_port_delete, RTE_ETH_TUNNEL_TYPE_##type, number)

/* Returns the kind of tunnel that the port reports for a VXLAN frame to this UDP port. */
static uint32_t
tunnel_seen_at(uint16_t number)
{
	struct request request = request_of(TUNNEL_VXLAN, 4, frame_of(4, IPPROTO_UDP));
	struct rte_mbuf *m;
	uint32_t type;

	request.outer.destination_port = number;
	request.outer.bad_l3 = false;
	request.flags = 0;
	m = build(&request);
	CHECK_EQUAL(rte_eth_tx_burst(tx.port.id, 0, &m, 1), 1);
	tx.received = ++tx.made;
	for (m = NULL; m == NULL || is_from_stranger(tx.port.stream, m);) {
		rte_pktmbuf_free(m);
		WAIT_FOR(rte_eth_rx_burst(tx.port.id, 0, &m, 1) == 1);
	}
	type = m->packet_type & RTE_PTYPE_TUNNEL_MASK;
	rte_pktmbuf_free(m);
	return type;
}

SCENARIO(further_vxlan_port, .needs = "cx5 direct checksum devx promiscuous",
	 .tags = "tx real-card linux", .offloads = "rx:OUTER_IPV4_CKSUM")
{
	struct request request;
	struct rte_mbuf *m;

	open_tx(CHECKSUMS);
	request = request_of(TUNNEL_VXLAN, 4, frame_of(6, IPPROTO_TCP));
	CHECK_EQUAL(tunnel_seen_at(8472), 0);
	CHECK_OK(ADD_PORT(VXLAN, 8472));
	CHECK_OK(ADD_PORT(VXLAN, 8472));
	port_restart(&tx.port);
	wait_for_plug(&tx.port);
	CHECK_EQUAL(tunnel_seen_at(8472), RTE_PTYPE_TUNNEL_VXLAN);
	CHECK_EQUAL(tunnel_seen_at(4789), RTE_PTYPE_TUNNEL_VXLAN);
	request.outer.destination_port = 8472;
	m = build(&request);
	expect(request);
	send_and_check(&m, 1);
	CHECK_OK(DELETE_PORT(VXLAN, 8472));
	CHECK_EQUAL(tunnel_seen_at(8472), 0);
	/* A port that is left is taken back at the close. */
	CHECK_OK(ADD_PORT(VXLAN, 8473));
	close_tx();
	open_tx(CHECKSUMS);
	CHECK_EQUAL(tunnel_seen_at(8473), 0);
	close_tx();
}

SCENARIO(tunnel_port_refusals, .needs = "cx5 devx promiscuous", .tags = "port")
{
	open_tx(0);
	CHECK_OK(ADD_PORT(VXLAN, 4789));
	CHECK_OK(ADD_PORT(VXLAN_GPE, 4790));
	CHECK_OK(ADD_PORT(GENEVE, 6081));
	CHECK_EQUAL(ADD_PORT(GENEVE, 6082), -ENOTSUP);
	CHECK_EQUAL(ADD_PORT(VXLAN, 6081), -ENOTSUP);
	CHECK_EQUAL(ADD_PORT(VXLAN, 0), -ENOTSUP);
	CHECK_EQUAL(DELETE_PORT(VXLAN, 8000), -ENOENT);
	for (uint16_t number = 8000; number < 8003; number++)
		CHECK_OK(ADD_PORT(VXLAN, number));
	CHECK_EQUAL(ADD_PORT(VXLAN, 8003), -ENOSPC);
	CHECK_OK(DELETE_PORT(VXLAN, 8001));
	CHECK_OK(ADD_PORT(VXLAN, 8003));
	close_tx();
}
