/* SPDX-License-Identifier: BSD-3-Clause */

/* What the card puts on the wire is compared, frame by frame, with the same work in software. */

#include <rte_tcp.h>
#include <rte_udp.h>

#include "frames.h"

#define RING 1024
#define CHAINS RTE_ETH_TX_OFFLOAD_MULTI_SEGS
#define INSERT (is_connectx3 ? 0 : RTE_ETH_TX_OFFLOAD_VLAN_INSERT)
#define TSO (RTE_ETH_TX_OFFLOAD_TCP_TSO | TX_CHECKSUMS | CHAINS)
#define LAST_ONLY_FLAGS (RTE_TCP_FIN_FLAG | RTE_TCP_PSH_FLAG)

/* A packet to send. With a tag to insert, the frame is the one before insertion. */
struct request {
	struct frame frame;
	bool l3_checksum;
	bool l4_checksum;
	bool insert;
	uint16_t tci;
	uint16_t segment_size;
	uint16_t first_mbuf; /* bytes in it; 0 fills it */
	uint16_t later_mbufs;
};

static struct {
	struct port port;
	struct rte_mempool *pool;
	struct frame expected[RING];
	uint32_t made, received;
	uint64_t bytes;
} tx;

static void
open_tx(uint64_t offloads)
{
	struct port_options options = {.descriptors = RING, .tx_offloads = offloads};

	/* Nothing can be injected into a real card, so these frames try its Rx offloads too. */
	if (self_addressed) {
		CHECK_OK(port_probe(&tx.port, options));
		options.rx_offloads = port_info(&tx.port).rx_offload_capa &
				      (RX_CHECKSUMS | RTE_ETH_RX_OFFLOAD_VLAN_STRIP);
		port_close(&tx.port);
	}
	tx.port = port_open_paused(options);
	tx.pool = POOL(8192);
	tx.made = tx.received = tx.bytes = 0;
}

static void
close_tx(void)
{
	CHECK_EQUAL(port_stats(&tx.port).opackets, tx.made);
	CHECK(!is_pinion || port_stats(&tx.port).obytes == tx.bytes);
	port_close(&tx.port);
	pool_free(tx.pool);
}

static void
expect(struct frame frame)
{
	CHECK(tx.made - tx.received < RING);
	tx.expected[tx.made++ % RING] = frame;
	tx.bytes += header_length(&frame) + frame.payload;
}

static void
expect_result(const struct request *request)
{
	struct frame frame = request->frame;
	uint32_t left = frame.payload;

	frame.bad_l3 &= !request->l3_checksum;
	frame.bad_l4 &= !request->l4_checksum;
	if (request->insert)
		frame = frame_with_tag(frame, request->tci);
	for (; request->segment_size != 0 && left > request->segment_size; frame.ip_id++) {
		struct frame part = frame;

		part.payload = request->segment_size;
		part.tcp_flags &= ~LAST_ONLY_FLAGS;
		expect(part);
		frame.sequence += part.payload;
		left -= part.payload;
	}
	frame.payload = left;
	expect(frame);
}

static struct rte_mbuf *
build(const struct request *request)
{
	const struct frame *frame = &request->frame;
	uint8_t bytes[FRAME_ROOM] __rte_aligned(2);
	uint32_t length = frame_bytes(frame, bytes);
	struct rte_mbuf *head = NULL;

	for (uint32_t done = 0, part; done < length; done += part) {
		uint32_t limit = head == NULL ? request->first_mbuf : request->later_mbufs;
		struct rte_mbuf *m;

		part = RTE_MIN(length - done, limit == 0 ? RTE_MBUF_DEFAULT_DATAROOM : limit);
		m = segment(tx.pool, part);
		memcpy(rte_pktmbuf_mtod(m, void *), bytes + done, part);
		head = head == NULL ? m : chain(head, m);
	}
	CHECK(head != NULL);
	/* Fields that no flag refers to hold rubbish. */
	head->tso_segsz = request->segment_size ?: 700;
	head->vlan_tci = request->tci;
	head->l2_len = l2_length(frame);
	head->l3_len = l3_length(frame);
	head->l4_len = l4_length(frame);
	if (frame->ip_version != 0)
		head->ol_flags = frame->ip_version == 4 ? RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_IPV6;
	if (request->l3_checksum)
		head->ol_flags |= RTE_MBUF_F_TX_IP_CKSUM;
	if (request->segment_size != 0)
		head->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
	/* Segmentation implies the checksum, so its flag may be missing. */
	if (request->l4_checksum && (request->segment_size == 0 || frame->ip_id % 2 == 0))
		head->ol_flags |= frame->protocol == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM :
								   RTE_MBUF_F_TX_UDP_CKSUM;
	if (request->insert)
		head->ol_flags |= RTE_MBUF_F_TX_VLAN;
	return head;
}

static bool
all_are_back(void)
{
	struct rte_mbuf *packets[32];
	uint16_t count;

	sim->step();
	while ((count = rte_eth_rx_burst(tx.port.id, 0, packets, RTE_DIM(packets))) > 0) {
		for (uint16_t i = 0; i < count; i++) {
			if (is_from_stranger(tx.port.stream, packets[i]))
				continue;
			CHECK(tx.received != tx.made);
			check_frame(packets[i], &tx.expected[tx.received++ % RING],
				    tx.port.options.rx_offloads);
		}
		rte_pktmbuf_free_bulk(packets, count);
	}
	return tx.received == tx.made;
}

static void
send_and_check(struct rte_mbuf **packets, uint16_t count)
{
	uint16_t done = 0;

	WAIT_FOR((done += rte_eth_tx_burst(tx.port.id, 0, &packets[done], count - done)) == count);
	WAIT_FOR(all_are_back());
}

static void
send_requests(const struct request *requests, uint16_t count)
{
	struct rte_mbuf *packets[64];

	for (uint16_t i = 0; i < count; i++) {
		packets[i] = build(&requests[i]);
		expect_result(&requests[i]);
	}
	CHECK_EQUAL(rte_eth_tx_prepare(tx.port.id, 0, packets, count), count);
	send_and_check(packets, count);
	CHECK_EQUAL(port_stats(&tx.port).oerrors, 0);
}

static struct request
tso_request(uint8_t ip_version, uint16_t payload, uint16_t segment_size)
{
	struct request request = {
		.frame = frame_of(ip_version, IPPROTO_TCP),
		.l3_checksum = ip_version == 4,
		.l4_checksum = true,
		.segment_size = segment_size,
	};

	randomize_flow(&request.frame);
	request.frame.payload = payload;
	request.frame.bad_l3 = request.frame.bad_l4 = true;
	request.frame.tcp_flags |= LAST_ONLY_FLAGS;
	return request;
}

static struct request
random_tso_request(void)
{
	struct request request = tso_request(random_below(2) ? 4 : 6, 1 + random_below(6000),
					     500 + random_below(850));

	request.frame.tagged = random_below(4) == 0;
	request.frame.tcp_options = 4 * random_below(11);
	request.frame.ip_options = random_below(4) == 0 ? 8 : 0;
	if (random_below(2))
		request.first_mbuf = header_length(&request.frame) + random_below(3) * 50;
	request.later_mbufs = random_below(2) ? 0 : 300 + random_below(1000);
	return request;
}

/* Both checksums start out wrong, so one that is filled in unasked shows too. */
static struct request
random_request(uint64_t offloads)
{
	struct request request = {.frame = random_frame()};
	const struct frame *frame = &request.frame;

	request.frame.bad_l3 = request.frame.bad_l4 = true;
	if ((offloads & TX_CHECKSUMS) && random_below(4) != 0) {
		request.l4_checksum = has_l4(frame) && random_below(4) != 0;
		request.l3_checksum = frame->ip_version == 4 && random_below(4) != 0;
		/* In-tree mlx5 fills in both if asked for one, and verbs has one flag for both. */
		if ((!is_pinion || !has_metadata(&tx.port)) &&
		    (request.l3_checksum || request.l4_checksum)) {
			request.frame.bad_l3 = request.l3_checksum;
			request.frame.bad_l4 = request.l4_checksum;
		}
	}
	if ((offloads & CHAINS) && random_below(3) == 0) {
		request.first_mbuf = 20 + random_below(100);
		request.later_mbufs = 200 + random_below(500);
	}
	if ((offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO) && random_below(3) == 0)
		request = random_tso_request();
	request.tci = random_below(65536);
	request.insert = (offloads & INSERT) && !frame->tagged && random_below(2);
	return request;
}

/* In some bursts the packets are alike for long stretches, and in others each one differs. */
static void
send_random_traffic(uint64_t offloads, unsigned int rounds)
{
	open_tx(offloads);
	for (unsigned int round = 0; round < repeats(rounds, 30 * rounds); round++) {
		struct request requests[48];
		uint16_t count = 1 + random_below(RTE_DIM(requests)), run = round % 2 ? 12 : 1;

		for (uint16_t i = 0; i < count; i++) {
			requests[i] = i == 0 || random_below(run) == 0 ? random_request(offloads) :
									 requests[i - 1];
			requests[i].tci += random_below(2);
			randomize_flow(&requests[i].frame);
		}
		send_requests(requests, count);
	}
	CHECK_XSTAT(&tx.port, "tx_copied_packets", 0);
	close_tx();
}

SCENARIO(tx_checksums, .needs = "checksum", .tags = "tx mlx5 sample real-card",
	 .offloads = "tx:TCP_CKSUM")
{
	send_random_traffic(TX_CHECKSUMS, 120);
	send_random_traffic(TX_CHECKSUMS | CHAINS, 40);
}

SCENARIO(tx_checksums_with_fast_free, .needs = "checksum", .tags = "tx mlx5")
{
	send_random_traffic(TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE, 60);
}

SCENARIO(vlan_insert, .needs = "cx5 direct", .tags = "tx mlx5 sample real-card",
	 .offloads = "tx:VLAN_INSERT")
{
	send_random_traffic(INSERT, 80);
	send_random_traffic(INSERT | CHAINS, 40);
}

SCENARIO(tx_offloads_together, .needs = "cx5 direct tso", .tags = "tx mlx5 real-card",
	 .mlx5_devargs = "txqs_min_inline=0", .offloads = "tx:TCP_TSO tx:VLAN_INSERT")
{
	send_random_traffic(TSO | INSERT, 120);
}

SCENARIO(tso, .needs = "direct tso", .tags = "tx mlx5 real-card linux", .offloads = "tx:TCP_TSO")
{
	static const uint16_t payloads[] = {1, 1399, 1400, 1401, 2800, 2801, 20000, 65000};
	uint32_t most;

	open_tx(TSO);
	most = (port_info(&tx.port).tx_desc_lim.nb_seg_max - 1) * RTE_MBUF_DEFAULT_DATAROOM;
	for (uint8_t version = 4; version <= 6; version += 2) {
		for (size_t i = 0; i < 3 * RTE_DIM(payloads); i++) {
			struct request request = tso_request(
				version, RTE_MIN((uint32_t)payloads[i / 3], most), 1400);

			/* The headers share an mbuf with much payload, none, or a byte. */
			if (i % 3 != 0)
				request.first_mbuf = header_length(&request.frame) + i % 3 - 1;
			/* Both counters wrap on the way. */
			request.frame.sequence = UINT32_MAX - 2000;
			request.frame.ip_id = UINT16_MAX - 3;
			send_requests(&request, 1);
		}
	}
	for (uint16_t size = 64; size <= 1440; size += 172) {
		struct request request = tso_request(6, 9000, size);

		send_requests(&request, 1);
	}
	/* Too large for the card's field, and yet the packet fits one frame. */
	if (is_pinion) {
		struct request request = tso_request(4, 100, 16384);

		send_requests(&request, 1);
	}
	close_tx();
	send_random_traffic(TSO, 60);
}

/* The longest chain that is advertised, and headers that are spread over several mbufs. */
SCENARIO(tso_awkward_chains, .needs = "direct tso", .tags = "tx mlx5 sample real-card",
	 .mlx5_devargs = "txqs_min_inline=0", .offloads = "tx:TCP_TSO")
{
	struct request request;
	uint16_t most;

	open_tx(TSO | INSERT);
	request = tso_request(4, 0, 1000);
	most = RTE_MIN(port_info(&tx.port).tx_desc_lim.nb_seg_max, 200);
	for (unsigned int i = 0; i < 40; i++) {
		request.frame.tcp_options = i % 11 * 4;
		request.frame.payload = (most - 1) * 100;
		request.first_mbuf = header_length(&request.frame);
		request.later_mbufs = 100;
		request.insert = INSERT && i % 2;
		send_requests(&request, 1);
	}
	for (uint16_t first = 20; first < 100; first++) {
		request = tso_request(first % 2 ? 4 : 6, 500, 200);
		request.first_mbuf = first;
		request.later_mbufs = 30;
		request.insert = INSERT && first % 3 == 0;
		send_requests(&request, 1);
	}
	close_tx();
}

static void
keep_data(void *data __rte_unused)
{
}

/* Open vSwitch attaches one large buffer, which may have no key yet. */
SCENARIO(tso_from_unknown_memory, .needs = "direct tso", .tags = "tx real-card",
	 .offloads = "tx:TCP_TSO")
{
	uint8_t *area = (uint8_t *)area_new(FRAME_ROOM);

	open_tx(TSO | INSERT);
	for (unsigned int i = 0; i < 24; i++) {
		struct request request = tso_request(i % 2 ? 4 : 6, 65000 >> i % 4, 1400);
		struct rte_mbuf *model, *m;

		request.insert = INSERT && i % 3 == 0;
		request.tci = i;
		model = build(&request);
		m = segment_at(tx.pool, area, frame_bytes(&request.frame, area), keep_data);
		m->ol_flags |= model->ol_flags;
		m->tx_offload = model->tx_offload;
		m->vlan_tci = model->vlan_tci;
		rte_pktmbuf_free(model);
		expect_result(&request);
		send_and_check(&m, 1);
	}
	CHECK_XSTAT(&tx.port, "tx_copied_packets", 24);
	close_tx();
	area_free(area, FRAME_ROOM);
}

/* tx_prepare names the packet, and the burst drops and counts it between two good ones. */
static void
check_refused(struct rte_mbuf *bad)
{
	struct request good = tso_request(4, 3000, 1400);
	struct rte_mbuf *packets[] = {build(&good), bad, build(&good)};
	uint64_t errors = port_stats(&tx.port).oerrors;

	expect_result(&good);
	expect_result(&good);
	CHECK_EQUAL(rte_eth_tx_prepare(tx.port.id, 0, packets, 3), 1);
	CHECK_EQUAL(rte_errno, EINVAL);
	send_and_check(packets, 3);
	CHECK_EQUAL(port_stats(&tx.port).oerrors, errors + 1);
}

static void
check_unsupported(uint64_t flags)
{
	struct rte_mbuf *m = build(&(struct request){.frame = frame_of(4, IPPROTO_TCP)});

	m->ol_flags |= flags;
	CHECK_EQUAL(rte_eth_tx_prepare(tx.port.id, 0, &m, 1), 0);
	CHECK_EQUAL(rte_errno, ENOTSUP);
	rte_pktmbuf_free(m);
}

SCENARIO(tx_offload_refusals, .needs = "direct tso", .tags = "tx")
{
	uint64_t errors = account(0).error_completions;
	struct request request = tso_request(4, 5000, 1400);
	struct rte_mbuf *m;

	open_tx(TSO);
	/* Nothing to segment is no error, and the checksums are still due. */
	for (uint16_t id = 0; id < 2; id++) {
		struct request empty = tso_request(4, 0, 1400);

		empty.frame.ip_id = id;
		send_requests(&empty, 1);
	}
	m = build(&request);
	m->tso_segsz = 0;
	check_refused(m);
	m = build(&request);
	m->l4_len = 0;
	check_refused(m);
	m = build(&request);
	m->l3_len = 500;
	check_refused(m);
	/* Each segment would be longer than the MTU allows. */
	m = build(&request);
	m->tso_segsz = 1500;
	check_refused(m);
	/* The headers would end beyond the packet. */
	request.frame.payload = 10;
	m = build(&request);
	m->l4_len = 60;
	check_refused(m);
	request.first_mbuf = header_length(&request.frame);
	request.later_mbufs = 50;
	request.frame.payload = 50 * port_info(&tx.port).tx_desc_lim.nb_seg_max;
	check_refused(build(&request));

	check_unsupported(RTE_MBUF_F_TX_VLAN);
	check_unsupported(RTE_MBUF_F_TX_QINQ);
	check_unsupported(RTE_MBUF_F_TX_SCTP_CKSUM);
	check_unsupported(RTE_MBUF_F_TX_UDP_SEG);
	check_unsupported(RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IP_CKSUM);
	close_tx();
	open_tx(TX_CHECKSUMS);
	check_unsupported(RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_IP_CKSUM);
	close_tx();
	CHECK_EQUAL(account(0).error_completions, errors);
}
