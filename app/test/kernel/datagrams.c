/* SPDX-License-Identifier: BSD-3-Clause */

/* What only ports on a datagram device do. Two ports share a link, or one loops back. */

#include <poll.h>

#include "../ports/rig.h"

#define LARGEST_DATAGRAM 4096
#define VLAN_HEADER (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

static uint16_t
largest_mtu(const struct port *port)
{
	struct rte_eth_dev_info info;

	CHECK_OK(rte_eth_dev_info_get(port->id, &info));
	return info.max_mtu;
}

static struct port
open_with_largest_mtu(unsigned int card, struct rte_mempool *pool, uint16_t queues)
{
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.card = card, .pool = pool}));
	port.options.queues = queues;
	port.options.descriptors = 64;
	port.options.mtu = largest_mtu(&port);
	CHECK_OK(port_configure(&port) || port_set_up(&port) || port_start(&port));
	return port;
}

static struct rte_mempool *
pool_for_any_datagram(void)
{
	return pool_new(1024, RTE_PKTMBUF_HEADROOM + LARGEST_DATAGRAM, 0);
}

static void
check_silence(const struct port *port, uint16_t queue)
{
	struct rte_mbuf *packets[32];

	CHECK_EQUAL(rte_eth_rx_burst(port->id, queue, packets, RTE_DIM(packets)), 0);
}

/* The sender polls too, as its own frames pass through its Rx ring. */
static void
cross(const struct port *from, const struct port *to, uint16_t queue, uint16_t length)
{
	struct stream *stream = &from->stream[queue];

	stream->rx_port = to->id;
	for (int round = 0; round < 10; round++) {
		transmit_from(stream, from->pool, 10, length);
		collect(stream);
		check_silence(from, queue);
	}
}

SCENARIO(hub, .needs = "soft-roce", .wire = "pair")
{
	struct rte_mempool *pool = pool_for_any_datagram();
	struct port a = open_with_largest_mtu(0, pool, 2), b = open_with_largest_mtu(1, pool, 2);
	const uint16_t longest = largest_mtu(&a) + VLAN_HEADER;

	printf("longest frame: %u\n", longest);
	for (uint16_t queue = 0; queue < 2; queue++) {
		cross(&a, &b, queue, 60);
		cross(&b, &a, queue, longest);
		/* The ports leave their groups, and join them again. */
		CHECK_OK(rte_eth_dev_stop(b.id) || rte_eth_dev_start(b.id));
	}
	CHECK(port_stats(&a).ipackets == 200 && port_stats(&b).ipackets == 200);
	CHECK_EQUAL(port_stats(&a).ibytes, 200 * longest);

	/* The kernel would call a longer one sent, and lose it. */
	CHECK_EQUAL(rte_eth_dev_set_mtu(a.id, largest_mtu(&a) + 1), -EINVAL);
	transmit_one(a.stream, segment(pool, longest + 1));
	CHECK_XSTAT(&a, "tx_invalid_packets", 1);
	CHECK_EQUAL(rte_eth_promiscuous_disable(a.id), -ENOTSUP);
	port_close(&a);
	port_close(&b);
	pool_free(pool);
}

/* Sends one frame, and says whether any has arrived. Both ports get to see their errors. */
static bool
gets_through(const struct port *from, const struct port *to)
{
	struct rte_mbuf *packets[32];
	uint16_t count;

	packets[0] = packet(from->stream, from->pool, 100);
	if (rte_eth_tx_burst(from->id, 0, packets, 1) == 0)
		rte_pktmbuf_free(packets[0]);
	usleep(1000);
	check_silence(from, 0);
	count = rte_eth_rx_burst(to->id, 0, packets, RTE_DIM(packets));
	rte_pktmbuf_free_bulk(packets, count);
	write_off(from->stream);
	return count > 0;
}

/* Frames cross again, once those that tried too early are out of the way. */
static void
check_recovery(const struct port *from, const struct port *to)
{
	struct rte_mbuf *m;

	WAIT_FOR(gets_through(from, to));
	transmit_one(from->stream, packet(from->stream, from->pool, 101));
	for (uint32_t length = 0; length != 101; rte_pktmbuf_free(m)) {
		WAIT_FOR(rte_eth_rx_burst(to->id, 0, &m, 1) == 1);
		length = m->pkt_len;
	}
	write_off(from->stream);
	cross(from, to, 0, LONG_FRAME);
}

/* Linux 6.1 puts the receiver's queue pair into the error state. */
SCENARIO(neighbour_sends_too_long_a_frame, .needs = "soft-roce", .wire = "pair")
{
	struct rte_mempool *pool = pool_for_any_datagram();
	struct port a = open_with_largest_mtu(0, pool, 1);
	struct port b = port_open((struct port_options){.card = 1, .descriptors = 64});

	for (int round = 0; round < 2; round++) {
		transmit_from(a.stream, pool, 1, 3000);
		check_recovery(&a, &b);
	}
	port_close(&a);
	port_close(&b);
	pool_free(pool);
}

static bool
link_is(const struct port *port, bool up)
{
	struct rte_eth_link link;

	CHECK_OK(rte_eth_link_get_nowait(port->id, &link));
	return link.link_status == up;
}

/* A datagram with no route fails its queue pair. */
SCENARIO(link_goes_down, .needs = "soft-roce", .wire = "pair")
{
	struct port a = port_open((struct port_options){.card = 0, .descriptors = 64});
	struct port b = port_open((struct port_options){.card = 1, .descriptors = 64});

	cross(&a, &b, 0, LONG_FRAME);
	CHECK_OK(rte_eth_dev_set_link_down(a.id));
	WAIT_FOR(link_is(&a, false) && link_is(&b, false));
	WAIT_FOR(!gets_through(&a, &b) && port_stats(&a).oerrors > 0);
	CHECK_OK(rte_eth_dev_set_link_up(a.id));
	WAIT_FOR(link_is(&a, true) && link_is(&b, true));
	check_recovery(&a, &b);
	check_recovery(&b, &a);
	port_close(&a);
	port_close(&b);
}

SCENARIO(woken_by_a_frame, .needs = "soft-roce", .wire = "pair")
{
	struct port a = port_open((struct port_options){.card = 0, .descriptors = 64});
	struct port b = port_open(
		(struct port_options){.card = 1, .descriptors = 64, .rx_interrupts = true});
	struct pollfd wake = {.fd = rte_eth_dev_rx_intr_ctl_q_get_fd(b.id, 0), .events = POLLIN};

	a.stream->rx_port = b.id;
	for (int round = 0; round < 3; round++) {
		CHECK_OK(rte_eth_dev_rx_intr_enable(b.id, 0));
		CHECK_EQUAL(poll(&wake, 1, 0), 0);
		transmit_from(a.stream, a.pool, 1, LONG_FRAME);
		WAIT_FOR(poll(&wake, 1, 10) == 1);
		CHECK_OK(rte_eth_dev_rx_intr_disable(b.id, 0));
		collect(a.stream);
	}
	port_close(&a);
	port_close(&b);
}

/* The datagram's header goes ahead of the first segment only. */
SCENARIO(scattered_datagrams, .needs = "soft-roce")
{
	struct rte_mempool *small = pool_new(1024, RTE_PKTMBUF_HEADROOM + 1024, 0);
	struct rte_mempool *large = pool_for_any_datagram();
	struct port port =
		port_open((struct port_options){.pool = small,
						.descriptors = 256,
						.mtu = LARGEST_DATAGRAM - VLAN_HEADER,
						.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER});

	for (uint16_t length = 64; length <= LARGEST_DATAGRAM; length += 32) {
		struct rte_mbuf *m, *whole = segment(large, length);
		void *bytes = rte_pktmbuf_mtod(whole, void *);

		transmit_from(port.stream, large, 1, length);
		WAIT_FOR(rte_eth_rx_burst(port.id, 0, &m, 1) == 1);
		CHECK(m->pkt_len == length && (m->nb_segs > 1) == (length > 1024));
		memmove(bytes, rte_pktmbuf_read(m, 0, length, bytes), length);
		whole->port = m->port;
		check_packet(port.stream, whole);
		rte_pktmbuf_free(whole);
		rte_pktmbuf_free(m);
	}
	port_close(&port);
	pool_free(small);
	pool_free(large);
}

/* Soft-RoCE sends with write(), which uverbs allows only with the credentials of the open(). */
SCENARIO(credentials_change, .needs = "soft-roce")
{
	struct port port = port_open((struct port_options){0});

	transmit_from(port.stream, port.pool, 1, LONG_FRAME);
	drain(port.stream);
	CHECK_OK(setgid(1));
	for (uint64_t lost = 1; lost <= 3; lost++) {
		transmit_from(port.stream, port.pool, 1, LONG_FRAME);
		WAIT_FOR(port_stats(&port).oerrors == lost);
	}
	port_close(&port);
}
