/* SPDX-License-Identifier: BSD-3-Clause */

/* Injected frames of every kind arrive with the right bytes, flags and segments. */

#include <infiniband/mlx5dv.h>
#include <rte_mbuf_dyn.h>

#include "frames.h"

#define MOST_AT_ONCE 48
#define JUMBO_MTU 9000
#define HEADER_PART 128

struct rx_traffic {
	struct port *port;
	unsigned int rounds;
	uint16_t at_once;
	/* Further checks of each packet. */
	void (*inspect)(const struct port *port, const struct rte_mbuf *m);
};

static uint64_t
card_clock(const struct port *port)
{
	uint64_t clock;

	CHECK_OK(rte_eth_read_clock(port->id, &clock));
	return clock;
}

/* Returns 0 if the packet has none. */
static uint64_t
timestamp_of(const struct rte_mbuf *m)
{
	uint64_t flag;
	int offset;

	CHECK_OK(rte_mbuf_dyn_rx_timestamp_register(&offset, &flag));
	return m->ol_flags & flag ? *RTE_MBUF_DYNFIELD(m, offset, const rte_mbuf_timestamp_t *) : 0;
}

/* Runs of like frames get compressed completions, and in some rounds each frame differs. */
static void
inject_round(const struct port *port, struct frame *frames, uint16_t count)
{
	uint16_t mtu = port->options.mtu == 0 ? RTE_ETHER_MTU : port->options.mtu;
	unsigned int run = random_below(2) ? 20 : 1;

	sim->shape_compression(0, 2 + random_below(63), is_pinion);
	for (uint16_t i = 0; i < count; i++) {
		struct frame *frame = &frames[i];

		*frame = i == 0 || random_below(run) == 0 ? random_frame() : frames[i - 1];
		if (random_below(run) == 0) {
			frame->bad_l3 = random_below(5) == 0;
			frame->bad_l4 = random_below(3) == 0;
		}
		if (random_below(run) == 0)
			frame->tci = random_below(65536);
		randomize_flow(frame);
		resize_frame(frame, random_below(mtu + l2_length(frame) + 1));
		/* The largest frame, and those that end at or near the end of a segment. */
		if (random_below(16) == 0)
			resize_frame(frame, mtu + l2_length(frame));
		else if (random_below(4) == 0)
			resize_frame(frame, (1 + random_below(mtu / 128 - 1)) * 128 - 1 + i % 3);
		inject_frame(frame);
	}
	sim->step();
}

static void
run_rx_traffic(struct rx_traffic traffic)
{
	const struct port *port = traffic.port;
	const uint64_t offloads = port->options.rx_offloads;
	const bool stamped = offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP;
	uint64_t packets_seen = 0, bytes_seen = 0;

	CHECK_OK(rte_eth_stats_reset(port->id));
	for (unsigned int round = 0; round < repeats(traffic.rounds, 30 * traffic.rounds);
	     round++) {
		uint16_t count = 1 + random_below(traffic.at_once ?: MOST_AT_ONCE), done = 0;
		uint64_t earliest = stamped ? card_clock(port) : 0, latest;
		struct frame frames[MOST_AT_ONCE];

		inject_round(port, frames, count);
		latest = stamped ? card_clock(port) : 0;
		for (unsigned int polls = 0; done < count; polls++) {
			struct rte_mbuf *packets[40];
			uint16_t taken = rte_eth_rx_burst(port->id, 0, packets,
							  1 + random_below(RTE_DIM(packets)));

			CHECK(done + taken <= count && polls < 1000);
			for (uint16_t i = 0; i < taken; i++) {
				struct rte_mbuf *m = packets[i];

				check_frame(m, &frames[done++], offloads);
				CHECK(m->port == port->id && !(m->ol_flags & RTE_MBUF_F_RX_FDIR));
				CHECK(timestamp_of(m) >= earliest && timestamp_of(m) <= latest);
				earliest = timestamp_of(m);
				if (traffic.inspect != NULL)
					traffic.inspect(port, m);
				bytes_seen += m->pkt_len;
				/* Nothing that the application leaves in an mbuf may come back. */
				for (; m != NULL; m = m->next)
					m->ol_flags |= RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_TX_IPV4;
			}
			rte_pktmbuf_free_bulk(packets, taken);
		}
		packets_seen += count;
	}
	CHECK_EQUAL(port_stats(port).ipackets, packets_seen);
	CHECK_EQUAL(port_stats(port).ibytes, bytes_seen);
	CHECK_EQUAL(port_stats(port).ierrors, 0);
}

static void
receive_with(uint64_t offloads, unsigned int rounds)
{
	struct port port = port_open_paused((struct port_options){.rx_offloads = offloads});

	run_rx_traffic((struct rx_traffic){.port = &port, .rounds = rounds});
	port_close(&port);
}

static bool
is_listed(uint32_t type, const uint32_t *list, int count)
{
	while (type != 0 && count-- > 0)
		if (list[count] == type)
			return true;
	return type == 0;
}

static void
check_type_is_listed(const struct port *port, const struct rte_mbuf *m)
{
	uint32_t list[32];
	int count = rte_eth_dev_get_supported_ptypes(port->id, RTE_PTYPE_ALL_MASK, list, 32);

	CHECK(count > 0 && count <= 32);
	CHECK(is_listed(m->packet_type & RTE_PTYPE_L2_MASK, list, count));
	CHECK(is_listed(m->packet_type & RTE_PTYPE_L3_MASK, list, count));
	CHECK(is_listed(m->packet_type & RTE_PTYPE_L4_MASK, list, count));
}

SCENARIO(packet_types, .needs = "direct", .tags = "rx mlx5")
{
	struct port port = port_open_paused((struct port_options){0});

	run_rx_traffic(
		(struct rx_traffic){.port = &port, .rounds = 60, .inspect = check_type_is_listed});
	port_close(&port);
}

SCENARIO(rx_checksums, .needs = "direct checksum", .tags = "rx mlx5")
{
	uint64_t compressed = account(0).rx_compressed_frames;

	receive_with(RX_CHECKSUMS, 150);
	printf("compressed: %s\n", account(0).rx_compressed_frames > compressed ? "some" : "none");
	receive_with(RTE_ETH_RX_OFFLOAD_IPV4_CKSUM, 20);
	receive_with(RTE_ETH_RX_OFFLOAD_TCP_CKSUM, 20);
	receive_with(RTE_ETH_RX_OFFLOAD_UDP_CKSUM, 20);
}

SCENARIO(vlan_strip, .needs = "direct vlan-strip", .tags = "rx mlx5 sample")
{
	receive_with(RTE_ETH_RX_OFFLOAD_VLAN_STRIP, 100);
}

SCENARIO(rx_timestamps, .needs = "direct clock", .tags = "rx mlx5")
{
	struct port port = port_open_paused(
		(struct port_options){.rx_offloads = RTE_ETH_RX_OFFLOAD_TIMESTAMP});
	const struct frame frame = frame_of(4, IPPROTO_UDP);
	uint64_t compressed = account(0).rx_compressed_frames, first = card_clock(&port);
	struct rte_mbuf *packets[8];

	run_rx_traffic((struct rx_traffic){.port = &port, .rounds = 60});
	/* A compressed block has one time for all of its frames. */
	CHECK_EQUAL(account(0).rx_compressed_frames, compressed);

	/* It is the time of arrival, and not that of the burst. */
	for (int i = 0; i < 2; i++) {
		uint64_t before = card_clock(&port);

		WAIT_FOR(card_clock(&port) > before);
		inject_frame(&frame);
		sim->step();
	}
	CHECK_EQUAL(rte_eth_rx_burst(port.id, 0, packets, RTE_DIM(packets)), 2);
	CHECK(first < timestamp_of(packets[0]));
	CHECK(timestamp_of(packets[0]) < timestamp_of(packets[1]));
	rte_pktmbuf_free_bulk(packets, 2);
	port_close(&port);
}

static void
check_segments_are_full(const struct port *port, const struct rte_mbuf *m)
{
	CHECK_EQUAL(m->data_off, RTE_PKTMBUF_HEADROOM);
	for (; m != NULL; m = m->next) {
		CHECK(m->pool == port->pool);
		CHECK(m->next == NULL || m->data_len >= m->buf_len - RTE_PKTMBUF_HEADROOM);
	}
}

static struct port
open_scattering(uint16_t mtu, struct rte_mempool *pool, uint64_t offloads)
{
	struct port port = port_open_paused((struct port_options){
		.mtu = mtu,
		.pool = pool,
		.descriptors = 512,
		.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER | offloads,
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	});

	CHECK_OK(rte_eth_dev_set_mtu(port.id, mtu));
	return port;
}

static void
close_scattering(struct port *port)
{
	CHECK_OK(rte_eth_dev_set_mtu(port->id, RTE_MIN(port->options.mtu, RTE_ETHER_MTU)));
	port_close(port);
}

static void
receive_scattered(uint16_t mtu, uint16_t data_room, uint64_t offloads)
{
	struct rte_mempool *pool = pool_new(8192, data_room, 0);
	struct port port = open_scattering(mtu, pool, offloads);
	struct rte_eth_rxq_info info;

	CHECK_OK(rte_eth_rx_queue_info_get(port.id, 0, &info));
	CHECK(!is_pinion || info.scattered_rx || mtu < data_room);
	run_rx_traffic((struct rx_traffic){&port, 40, 24, check_segments_are_full});
	close_scattering(&port);
	pool_free(pool);
}

SCENARIO(scattered_rx, .tags = "rx mlx5")
{
	receive_scattered(JUMBO_MTU, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	receive_scattered(3000, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	receive_scattered(RTE_ETHER_MTU, RTE_PKTMBUF_HEADROOM + 256, 0);
	/* Asked for, but not needed. */
	receive_scattered(RTE_ETHER_MTU, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
}

/* A chain that came in goes out again as it is, and comes back the same. */
SCENARIO(jumbo_forwarding, .tags = "rx mlx5")
{
	struct rte_mempool *pool = POOL(8192);
	struct port port = open_scattering(JUMBO_MTU, pool, 0);

	for (int length = 2040; length <= JUMBO_MTU + RTE_ETHER_HDR_LEN; length += 317) {
		struct frame frame = frame_of(4, IPPROTO_UDP);
		struct rte_mbuf *packets[8];

		resize_frame(&frame, length);
		inject_frame(&frame);
		for (int lap = 0; lap < 3; lap++) {
			if (lap > 0)
				CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, packets, 1), 1);
			sim->step();
			CHECK_EQUAL(rte_eth_rx_burst(port.id, 0, packets, RTE_DIM(packets)), 1);
			check_frame(packets[0], &frame, 0);
		}
		rte_pktmbuf_free(packets[0]);
	}
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	close_scattering(&port);
	pool_free(pool);
}

/* With too few mbufs for a whole chain, a frame may be lost or late, but never partial. */
SCENARIO(scatter_with_an_empty_pool, .tags = "rx mlx5")
{
	static struct rte_mbuf *held[8192 + 1];
	/* The last place takes the NULL of an empty pool. */
	struct rte_mempool *pool = POOL(RTE_DIM(held) - 1);
	struct port port = open_scattering(JUMBO_MTU, pool, 0);
	struct frame frame = frame_of(6, IPPROTO_TCP);
	unsigned int count = rte_mempool_avail_count(pool), taken;

	resize_frame(&frame, JUMBO_MTU);
	CHECK_OK(rte_pktmbuf_alloc_bulk(pool, held, count));
	for (unsigned int round = 0; round < 300; round++) {
		struct rte_mbuf *packets[8];
		unsigned int lent = round % 12;

		/* Each time the driver finds a different number of mbufs. */
		count -= lent;
		rte_pktmbuf_free_bulk(&held[count], lent);
		for (int i = 0; i < 3; i++)
			inject_frame(&frame);
		sim->step();
		taken = rte_eth_rx_burst(port.id, 0, packets, RTE_DIM(packets));
		for (unsigned int i = 0; i < taken; i++)
			check_frame(packets[i], &frame, 0);
		rte_pktmbuf_free_bulk(packets, taken);
		while ((held[count] = rte_pktmbuf_alloc(pool)) != NULL)
			count++;
		if (count < 12)
			break;
	}
	CHECK(port_stats(&port).rx_nombuf > 0);
	rte_pktmbuf_free_bulk(held, count);
	do {
		taken = rte_eth_rx_burst(port.id, 0, held, 32);
		for (unsigned int i = 0; i < taken; i++)
			check_frame(held[i], &frame, 0);
		rte_pktmbuf_free_bulk(held, taken);
	} while (taken > 0);
	run_rx_traffic((struct rx_traffic){&port, 10, 24, check_segments_are_full});
	close_scattering(&port);
	pool_free(pool);
}

static uint16_t
receive_copies_of(const struct port *port, const struct frame *frame)
{
	struct rte_mbuf *packets[32];
	uint16_t count = rte_eth_rx_burst(port->id, 0, packets, RTE_DIM(packets));

	for (uint16_t i = 0; i < count; i++)
		check_frame(packets[i], frame, 0);
	rte_pktmbuf_free_bulk(packets, count);
	return count;
}

/* The ring is rebuilt while some descriptors lack part of their buffers, as the pool is empty. */
SCENARIO(scatter_through_errors, .tags = "rx")
{
	static struct rte_mbuf *held[2048];
	struct rte_mempool *pool = POOL(RTE_DIM(held));
	struct port port = open_scattering(JUMBO_MTU, pool, 0);
	struct frame frame = frame_of(4, IPPROTO_UDP);

	for (unsigned int round = 1; round <= repeats(12, 200); round++) {
		unsigned int good = random_below(30), count = 0, taken;

		resize_frame(&frame, 100 + random_below(JUMBO_MTU - 100));
		sim->fail_descriptor(0, SIM_RX, good + 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		for (unsigned int i = 0; i < good + 3; i++)
			inject_frame(&frame);
		sim->step();
		if (round % 2 == 0) {
			count = rte_mempool_avail_count(pool);
			CHECK_OK(rte_pktmbuf_alloc_bulk(pool, held, count));
		}
		taken = receive_copies_of(&port, &frame);
		WAIT_FOR((taken += receive_copies_of(&port, &frame),
			  xstat(&port, "rx_queue_recoveries") == round));
		CHECK_EQUAL(taken, good);
		rte_pktmbuf_free_bulk(held, count);
		/* The counter goes up just before the queue runs again. */
		WAIT_FOR((inject_frame(&frame), sim->step(), receive_copies_of(&port, &frame) > 0));
		while (receive_copies_of(&port, &frame) > 0)
			continue;
		for (unsigned int i = 64 + random_below(64); i > 0; i--) {
			resize_frame(&frame, 100 + random_below(JUMBO_MTU - 100));
			CHECK_EQUAL(queue_of(&port, frame), 0);
		}
	}
	close_scattering(&port);
	pool_free(pool);
}

static struct rte_eth_rxseg_split split[3];
static uint16_t split_count;

/* Beyond the list, the last pool's buffers are used whole. */
static void
check_split(const struct port *port __rte_unused, const struct rte_mbuf *m)
{
	for (uint16_t i = 0; m != NULL; m = m->next, i++) {
		const struct rte_eth_rxseg_split *part = &split[RTE_MIN(i, split_count - 1)];

		CHECK(m->pool == part->mp);
		CHECK_EQUAL(RTE_MBUF_HAS_EXTBUF(m) != 0, RTE_MBUF_HAS_PINNED_EXTBUF(m) != 0);
		if (i >= split_count)
			continue;
		CHECK_EQUAL(m->data_off, part->offset + (i == 0 ? RTE_PKTMBUF_HEADROOM : 0));
		if (part->length != 0)
			CHECK(m->next == NULL ? m->data_len <= part->length :
						m->data_len == part->length);
	}
}

static struct port
set_up_split(uint16_t count, uint16_t mtu, uint64_t offloads)
{
	union rte_eth_rxseg parts[RTE_DIM(split)];
	struct rte_eth_rxconf conf = {.rx_seg = parts, .rx_nseg = count};
	struct port port;

	split_count = count;
	for (uint16_t i = 0; i < count; i++)
		parts[i].split = split[i];
	CHECK_OK(port_probe(&port, (struct port_options){
					   .mtu = mtu,
					   .pool = split[0].mp,
					   .rx_offloads = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT |
							  RTE_ETH_RX_OFFLOAD_SCATTER | offloads,
					   .tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
				   }));
	CHECK_OK(port_configure(&port));
	CHECK_OK(rte_eth_rx_queue_setup(port.id, 0, 256, SOCKET_ID_ANY, &conf, NULL));
	CHECK_OK(rte_eth_tx_queue_setup(port.id, 0, 256, SOCKET_ID_ANY, NULL));
	return port;
}

static void
receive_split(uint16_t count, uint16_t mtu, uint64_t offloads)
{
	struct port port = set_up_split(count, mtu, offloads);

	CHECK_OK(port_start(&port));
	CHECK_OK(rte_eth_dev_set_mtu(port.id, mtu));
	pause_card(true);
	run_rx_traffic((struct rx_traffic){&port, 40, 24, check_split});
	close_scattering(&port);
}

SCENARIO(buffer_split, .tags = "rx mlx5")
{
	struct rte_mempool *headers = pool_new(2048, RTE_PKTMBUF_HEADROOM + 256, 0);
	struct rte_mempool *middles = pool_new(2048, 512, 0), *payloads = POOL(4096);

	split[0] = (struct rte_eth_rxseg_split){.mp = headers, .length = HEADER_PART};
	split[1] = (struct rte_eth_rxseg_split){.mp = payloads};
	receive_split(2, RTE_ETHER_MTU, 0);
	receive_split(2, JUMBO_MTU, 0);
	split[0] = (struct rte_eth_rxseg_split){.mp = headers, .length = 14, .offset = 2};
	split[1] = (struct rte_eth_rxseg_split){.mp = middles, .length = 242, .offset = 64};
	split[2] = (struct rte_eth_rxseg_split){.mp = payloads, .length = 2048, .offset = 128};
	receive_split(3, RTE_ETHER_MTU, 0);
	pool_free(headers);
	pool_free(middles);
	pool_free(payloads);
}

static bool flooding;

static struct frame
numbered_frame(uint32_t number)
{
	struct frame frame = frame_of(4, IPPROTO_TCP);

	frame.sequence = number;
	resize_frame(&frame, SHORTEST_FRAME + number * 97 % (LONGEST_FRAME - SHORTEST_FRAME));
	return frame;
}

static void *
flood(void *unused)
{
	for (uint32_t number = 0; __atomic_load_n(&flooding, __ATOMIC_RELAXED);) {
		uint8_t bytes[LONGEST_FRAME] __rte_aligned(2);
		struct frame frame = numbered_frame(number);

		if (sim->inject(0, bytes, frame_bytes(&frame, bytes)))
			number++;
		else
			usleep(100);
	}
	return unused;
}

static uint16_t
receive_numbered(const struct port *port)
{
	struct rte_mbuf *packets[32];
	uint16_t count = rte_eth_rx_burst(port->id, 0, packets, RTE_DIM(packets));

	for (uint16_t i = 0; i < count; i++) {
		const struct rte_tcp_hdr *tcp = rte_pktmbuf_mtod_offset(
			packets[i], const void *, RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr));
		struct frame frame = numbered_frame(rte_be_to_cpu_32(tcp->sent_seq));

		check_frame(packets[i], &frame, 0);
		check_split(port, packets[i]);
	}
	rte_pktmbuf_free_bulk(packets, count);
	return count;
}

/* As with a GPU's memory. Frames pour in while the port starts and stops. */
SCENARIO(split_into_a_pinned_pool, .tags = "rx mlx5")
{
	const size_t buffers = 1024, stride = 2 * KIB;
	struct rte_mempool *headers = pool_new(1024, RTE_PKTMBUF_HEADROOM + HEADER_PART, 0);
	char *area = area_mappable(buffers * stride);
	struct rte_mempool *payloads = pool_pinned(area, buffers, stride);
	uint64_t errors = account(0).error_completions;
	pthread_t thread;
	struct port port;

	split[0] = (struct rte_eth_rxseg_split){.mp = headers, .length = HEADER_PART};
	split[1] = (struct rte_eth_rxseg_split){.mp = payloads};
	port = set_up_split(2, RTE_ETHER_MTU, 0);
	CHECK_OK(dma_map(&port, area, buffers * stride));
	flooding = true;
	CHECK_OK(pthread_create(&thread, NULL, flood, NULL));
	for (unsigned int round = 0; round < repeats(4, 100); round++) {
		unsigned int received = 0;

		CHECK_OK(port_start(&port));
		WAIT_FOR((received += receive_numbered(&port)) > 1500);
		CHECK_EQUAL(port_stats(&port).ierrors, 0);
		CHECK_OK(rte_eth_dev_stop(port.id));
	}
	__atomic_store_n(&flooding, false, __ATOMIC_RELAXED);
	CHECK_OK(pthread_join(thread, NULL));
	sim->step();
	CHECK_EQUAL(account(0).error_completions, errors);
	port_close(&port);
	pool_free(headers);
	pool_free(payloads);
	area_free(area, buffers * stride);
}

SCENARIO(rx_offloads_together, .needs = "direct checksum vlan-strip clock", .tags = "rx mlx5")
{
	const uint64_t flags = RX_CHECKSUMS | RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	struct rte_mempool *headers = pool_new(2048, 512, 0), *payloads = POOL(4096);

	receive_with(flags, 60);
	receive_with(flags | RTE_ETH_RX_OFFLOAD_TIMESTAMP, 30);
	receive_scattered(JUMBO_MTU, RTE_MBUF_DEFAULT_BUF_SIZE, flags);
	split[0] = (struct rte_eth_rxseg_split){.mp = headers, .length = HEADER_PART};
	split[1] = (struct rte_eth_rxseg_split){.mp = payloads};
	receive_split(2, RTE_ETHER_MTU, flags | RTE_ETH_RX_OFFLOAD_TIMESTAMP);
	pool_free(headers);
	pool_free(payloads);
}
