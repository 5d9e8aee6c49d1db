/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets come back as they were sent, whichever descriptors and completions carry them. */

#include <rte_cycles.h>
#include <rte_flow.h>
#include <rte_hash_crc.h>

#include "rig.h"

/* The argument names what the card lacks, or asks for fast free or for no hash. */
static struct port
open_variant(struct port_options options)
{
	unsigned int lacking = 0;

	if (strstr(argument, "cx4") != NULL)
		lacking = SIM_FEATURE_EMPW | SIM_FEATURE_HEADER_BY_POINTER;
	if (strstr(argument, "no-empw") != NULL)
		lacking |= SIM_FEATURE_EMPW;
	if (strstr(argument, "no-devx") != NULL)
		lacking |= SIM_FEATURE_DEVX;
	if (strstr(argument, "no-compression") != NULL)
		lacking |= SIM_FEATURE_CQE_COMPRESSION;
	if (strstr(argument, "fast-free") != NULL)
		options.tx_offloads |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	if (sim != &real_card)
		sim->withhold(0, lacking);
	return port_open(options);
}

static void
report_variant(const struct port *port)
{
	struct rte_eth_burst_mode rx, tx;
	struct sim_account seen = account(0);

	/* In-tree mlx4 has nothing to say. */
	if (!is_pinion && rte_eth_rx_burst_mode_get(port->id, 0, &rx) == -ENOTSUP)
		return;
	CHECK_OK(rte_eth_rx_burst_mode_get(port->id, 0, &rx));
	CHECK_OK(rte_eth_tx_burst_mode_get(port->id, 0, &tx));
	printf("rx: %s\ntx: %s\ncard saw:%s%s%s\n", rx.info, tx.info,
	       seen.empw_wqes > 0 ? " empw" : "", seen.inlined_frames > 0 ? " inline" : "",
	       seen.rx_compressed_frames > 0 ? " compressed" : "");
}

/* Gives up sooner than the others, and says why. A link that is new may lose the first frames. */
SCENARIO(a_frame_comes_back, .tags = "once")
{
	const uint64_t longest = 3 * rte_get_timer_hz();
	struct rte_eth_dev_info info;
	bool came_back = false;
	struct port port;
	uint64_t start;
	int ret;

	CHECK_OK(port_probe(&port, (struct port_options){0}));
	CHECK_OK(rte_eth_dev_info_get(port.id, &info));
	report_offloads("offloads offered", info.rx_offload_capa, info.tx_offload_capa);
	ret = port_configure(&port);
	if (ret == -ENOTSUP && all_loop_back)
		FAIL("no frame came back, as the port refuses lpbk_mode");
	CHECK_OK(ret || port_set_up(&port) || port_start(&port));
	if (rte_flow_validate(port.id, &(struct rte_flow_attr){.ingress = 1, .group = 1},
			      &(struct rte_flow_item){.type = RTE_FLOW_ITEM_TYPE_END},
			      (struct rte_flow_action[]){{.type = RTE_FLOW_ACTION_TYPE_DROP}, {0}},
			      NULL) == 0)
		printf("offloads offered: flow:GROUPS\n");
	start = rte_get_timer_cycles();
	while (!came_back) {
		struct rte_mbuf *packets[32] = {packet(port.stream, port.pool, 60)};
		uint16_t count;

		if (rte_get_timer_cycles() - start > longest)
			FAIL("no frame came back");
		WAIT_FOR(rte_eth_tx_burst(port.id, 0, packets, 1) == 1);
		usleep(50000);
		while ((count = rte_eth_rx_burst(port.id, 0, packets, RTE_DIM(packets))) > 0) {
			for (uint16_t i = 0; i < count; i++)
				came_back |= !is_from_stranger(port.stream, packets[i]);
			rte_pktmbuf_free_bulk(packets, count);
		}
	}
	port_close(&port);
}

SCENARIO(every_length,
	 .tags = "rings smoke sample each-memory mlx5 mlx4 port1 real-card real-devx linux "
		 "real-bursts soft-roce")
{
	struct port port = open_variant((struct port_options){0});
	struct stream *stream = port.stream;
	uint64_t bytes = 0;

	/* First with the card running by itself, then stepped, so that packets arrive together. */
	for (int pass = 0; pass < 4; pass++) {
		pause_card(pass >= 2);
		for (uint16_t length = 60; length <= 1514;) {
			struct rte_mbuf *packets[64];
			uint16_t count = 0, burst = pass % 2 == 0 ? 32 : 1 + random_below(64);

			for (; count < burst && length <= 1514; bytes += length++)
				packets[count++] = packet(stream, port.pool, length);
			transmit(stream, packets, count);
		}
		collect(stream);
	}
	CHECK_EQUAL(stream->received, 4 * 1455);
	CHECK_EQUAL(port_stats(&port).ipackets - strangers.packets, 4 * 1455);
	CHECK_EQUAL(port_stats(&port).opackets, 4 * 1455);
	CHECK_EQUAL(port_stats(&port).ibytes - strangers.bytes, bytes);
	CHECK_EQUAL(port_stats(&port).obytes, bytes);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	report_variant(&port);
	port_close(&port);
}

SCENARIO(two_cards, .tags = "once mlx5 mlx4 port1", .wire = "pair")
{
	struct rte_mempool *pool = POOL(8192);
	struct port a = port_open((struct port_options){.card = 0, .pool = pool});
	struct port b = port_open((struct port_options){.card = 1, .pool = pool});

	a.stream->rx_port = b.id;
	b.stream->rx_port = a.id;
	transmit_from(a.stream, a.pool, 3000, LONG_FRAME);
	collect(a.stream);
	transmit_from(b.stream, a.pool, 2000, LONG_FRAME);
	collect(b.stream);
	CHECK_EQUAL(port_stats(&b).ipackets, 3000);
	CHECK_EQUAL(port_stats(&a).ipackets, 2000);
	port_close(&b);
	port_close(&a);
	pool_free(pool);
}

static struct rte_mbuf *
random_chain(struct rte_mempool *pool, unsigned int segments, uint16_t length)
{
	struct rte_mbuf *head = NULL;

	while (segments-- > 0) {
		/* The first has the Ethernet header, as in-tree mlx5 requires. */
		uint16_t least = head == NULL ? 20 : 1, most = length - segments;
		uint16_t part =
			segments == 0 ? length : least + random_below((most - least) / 2 + 1);

		head = head == NULL ? segment(pool, part) : chain(head, segment(pool, part));
		length -= part;
	}
	return head;
}

SCENARIO(chains, .tags = "rings sample mlx5 mlx4 port1 real-card real-bursts soft-roce linux")
{
	struct rte_mempool *pool = POOL(16384);
	struct port port =
		open_variant((struct port_options){.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS});

	for (unsigned int round = 0; round < repeats(200, 5000); round++) {
		struct rte_mbuf *packets[16];

		for (size_t i = 0; i < RTE_DIM(packets); i++)
			packets[i] = fill(port.stream, random_chain(pool, 1 + random_below(12),
								    60 + random_below(1455)));
		transmit(port.stream, packets, RTE_DIM(packets));
	}
	collect(port.stream);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(pool);
}

/* A frame of any kind that the card tells apart: the headers are changed after the fact. */
static struct rte_mbuf *
any_kind(struct stream *stream, unsigned int kind)
{
	struct rte_mbuf *m = packet(stream, stream->pool, 80 + random_below(1435));
	struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(m, struct rte_ether_hdr *);
	struct rte_ipv4_hdr *ip = (void *)(ethernet + 1);

	ip->src_addr = random_below(UINT32_MAX);
	if (kind == 1)
		ip->next_proto_id = IPPROTO_TCP;
	if (kind == 2)
		ip->fragment_offset = RTE_BE16(RTE_IPV4_HDR_MF_FLAG);
	if (kind == 3)
		ethernet->ether_type = RTE_BE16(RTE_ETHER_TYPE_ARP);
	return m;
}

static uint32_t
digest_mbuf(const struct rte_mbuf *m, uint32_t digest)
{
	/* Multi-packet Rx attaches an mbuf to a stride, which is its one mark on the mbuf. */
	const bool attached = strstr(common_devargs, "mprq_en=1") != NULL && RTE_MBUF_HAS_EXTBUF(m);
	const bool hashless = strstr(argument, "no-hash") != NULL;
	const uint64_t flags = (m->ol_flags ^ (attached ? RTE_MBUF_F_EXTERNAL : 0)) &
			       ~(hashless ? RTE_MBUF_F_RX_RSS_HASH : 0);
	const uint16_t room = attached ? rte_pktmbuf_data_room_size(m->pool) : m->buf_len;
	const uint64_t fields[] = {m->data_off, m->refcnt,
				   m->nb_segs,	m->port,
				   flags,	m->packet_type,
				   m->pkt_len,	m->data_len,
				   m->vlan_tci, hashless ? 0 : m->hash.rss,
				   room,	(uintptr_t)m->next};

	digest = rte_hash_crc(fields, sizeof(fields), digest);
	return rte_hash_crc(rte_pktmbuf_mtod(m, const void *), m->data_len, digest);
}

/* Prints a digest of each queue's mbufs, which must not depend on the variant. */
SCENARIO(seeded_traffic, .tags = "rings", .slow = true)
{
	struct port port = open_variant((struct port_options){.queues = 2, .descriptors = 256});
	uint32_t digests[2] = {0}, sent = 0, received = 0;
	unsigned int kind = 0, rounds = repeats(3000, 100000);

	pause_card(true);
	for (unsigned int round = 0; round < rounds || received < sent; round++) {
		struct rte_mbuf *packets[100];
		uint16_t count = random_below(RTE_DIM(packets));

		CHECK(round < 2 * rounds);
		/* Blocks of any size, across the ring's end too, and read in any pieces. */
		sim->shape_compression(0, random_below(100), random_below(2));
		if (round < rounds && sent - received + count <= 200) {
			for (uint16_t i = 0; i < count; i++) {
				kind = random_below(60) == 0 ? random_below(4) : kind;
				packets[i] = any_kind(port.stream, kind);
			}
			for (uint16_t done = 0; done < count; sim->step())
				done += rte_eth_tx_burst(port.id, 0, &packets[done], count - done);
			write_off(port.stream);
			sent += count;
		}
		for (uint16_t queue = 0; queue < 2; queue++) {
			count = rte_eth_rx_burst(port.id, queue, packets, random_below(60));
			for (uint16_t i = 0; i < count; i++)
				digests[queue] = digest_mbuf(packets[i], digests[queue]);
			rte_pktmbuf_free_bulk(packets, count);
			received += count;
		}
	}
	CHECK_EQUAL(received, sent);
	printf("digest: %u packets, %08x %08x\n", sent, digests[0], digests[1]);
	report_variant(&port);
	port_close(&port);
}

/* The card gets every descriptor that the driver offers, while blocks are left half read. */
SCENARIO(overload, .tags = "rings each-burst")
{
	struct port port = open_variant((struct port_options){.descriptors = 64});

	pause_card(true);
	for (unsigned int round = 0; round < repeats(2000, 50000); round++) {
		struct rte_mbuf *packets[40];
		uint16_t count;

		sim->shape_compression(0, random_below(64), true);
		/* Until one is missed, which is then made again. */
		for (uint64_t missed = account(0).rx_no_buffer;
		     account(0).rx_no_buffer == missed;) {
			uint64_t before = account(0).rx_frames;
			uint32_t first = port.stream->made;

			for (int i = 0; i < 24; i++)
				inject(port.stream, 100);
			sim->step();
			port.stream->made = first + (account(0).rx_frames - before);
		}
		count = rte_eth_rx_burst(port.id, 0, packets, 1 + random_below(RTE_DIM(packets)));
		CHECK(count > 0);
		for (uint16_t i = 0; i < count; i++)
			check_packet(port.stream, packets[i]);
		rte_pktmbuf_free_bulk(packets, count);
	}
	collect(port.stream);
	CHECK_EQUAL(port_stats(&port).imissed, is_connectx3 ? 0 : account(0).rx_no_buffer);
	port_close(&port);
}
