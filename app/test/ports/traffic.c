/* SPDX-License-Identifier: BSD-3-Clause */

/* Every byte of a frame follows from its number, so old, foreign or shifted bytes show. */

#include <rte_thash.h>
#include <rte_udp.h>

#include "rig.h"

#define BURST 32
#define LONGEST 10240
#define SOURCE_IP RTE_IPV4(198u, 18, 0, 1)
#define TARGET_IP RTE_IPV4(198u, 18, 0, 2)
#define TARGET_PORT 9

struct headers {
	struct rte_ether_hdr ethernet;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	rte_be32_t number;
} __attribute__((packed, aligned(2)));

struct strangers strangers;
static uint8_t noise[UINT16_MAX + LONGEST];

RTE_INIT(make_noise)
{
	unsigned int state = 1;

	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = rand_r(&state) >> 8;
}

void
stream_init(struct stream *stream, const struct port *port, uint16_t queue)
{
	uint32_t tuple[3] = {SOURCE_IP, TARGET_IP};

	stream->port = stream->rx_port = port->id;
	stream->queue = queue;
	stream->pool = queue_pool(port, queue);
	stream->window = RTE_MIN(port->options.descriptors / 2, 512);
	stream->source = (struct rte_ether_addr){{2, 0, 0, 0, 0, 0xa}};
	stream->destination = (struct rte_ether_addr){{2, 0, 0, 0, 0, 0xb}};
	if (self_addressed) {
		CHECK_OK(rte_eth_macaddr_get(port->id, &stream->source));
		stream->destination = stream->source;
	}
	stream->udp_port = 1024;
	/* Both drivers fill a table of up to 512 entries with the queues in turn. */
	do
		tuple[2] = (uint32_t)++stream->udp_port << 16 | TARGET_PORT;
	while (rte_softrss(tuple, 3, rss_key) % 512 % port->options.queues != queue);
}

static void
write_frame(const struct stream *stream, uint32_t number, void *data, uint16_t length)
{
	const uint16_t ip_length = length - sizeof(struct rte_ether_hdr);
	struct headers headers = {
		.ethernet = {stream->destination, stream->source, RTE_BE16(RTE_ETHER_TYPE_IPV4)},
		.ip = {.version_ihl = RTE_IPV4_VHL_DEF,
		       .total_length = rte_cpu_to_be_16(ip_length),
		       .time_to_live = 64,
		       .next_proto_id = IPPROTO_UDP,
		       .src_addr = RTE_BE32(SOURCE_IP),
		       .dst_addr = RTE_BE32(TARGET_IP)},
		.udp = {rte_cpu_to_be_16(stream->udp_port), RTE_BE16(TARGET_PORT),
			rte_cpu_to_be_16(ip_length - sizeof(struct rte_ipv4_hdr)), 0},
		.number = rte_cpu_to_be_32(number),
	};

	memcpy(data, &noise[(uint16_t)(number * 251)], length);
	memcpy(data, &headers, RTE_MIN(sizeof(headers), length));
}

void
make_frame(struct stream *stream, void *data, uint16_t length)
{
	CHECK(length <= LONGEST && stream->made - stream->received <= UINT16_MAX);
	stream->lengths[(uint16_t)stream->made] = length;
	write_frame(stream, stream->made++, data, length);
}

struct rte_mbuf *
fill(struct stream *stream, struct rte_mbuf *head)
{
	uint8_t frame[LONGEST], *next = frame;

	make_frame(stream, frame, head->pkt_len);
	for (struct rte_mbuf *m = head; m != NULL; next += m->data_len, m = m->next)
		memcpy(rte_pktmbuf_mtod(m, void *), next, m->data_len);
	return head;
}

struct rte_mbuf *
segment(struct rte_mempool *pool, uint16_t length)
{
	struct rte_mbuf *m = rte_pktmbuf_alloc(pool);

	CHECK(m != NULL && length <= m->buf_len);
	/* A length that needs the headroom gets it. */
	m->data_off = RTE_MIN(m->data_off, (uint16_t)(m->buf_len - length));
	m->pkt_len = m->data_len = length;
	return m;
}

static void
on_detach(void *data, void *release)
{
	if (release != NULL)
		((void (*)(void *))release)(data);
}

struct rte_mbuf *
segment_at(struct rte_mempool *pool, void *data, uint16_t length, void (*release)(void *data))
{
	struct rte_mbuf *m = segment(pool, 0);
	/* The mbuf's own buffer is idle meanwhile. */
	struct rte_mbuf_ext_shared_info *shared = RTE_PTR_ALIGN(m->buf_addr, sizeof(void *));

	*shared = (struct rte_mbuf_ext_shared_info){on_detach, (void *)release, 1};
	rte_pktmbuf_attach_extbuf(m, data, (uintptr_t)data, length, shared);
	m->pkt_len = m->data_len = length;
	return m;
}

struct rte_mbuf *
chain(struct rte_mbuf *head, struct rte_mbuf *tail)
{
	CHECK_OK(rte_pktmbuf_chain(head, tail));
	return head;
}

struct rte_mbuf *
packet(struct stream *stream, struct rte_mempool *pool, uint16_t length)
{
	return fill(stream, segment(pool, length));
}

struct rte_mbuf *
packet_at(struct stream *stream, void *data, uint16_t length)
{
	return fill(stream, segment_at(stream->pool, data, length, NULL));
}

void
check_packet(struct stream *stream, const struct rte_mbuf *m)
{
	const struct headers *headers = rte_pktmbuf_mtod(m, const void *);
	uint16_t length = stream->lengths[(uint16_t)stream->received];
	uint8_t expected[LONGEST];

	if (stream->received == stream->made)
		FAIL("a frame arrived that was not sent");
	/* The card pads a short frame. */
	if ((int)m->pkt_len != RTE_MAX(length, RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN))
		FAIL("frame %u has %u bytes, not %u", stream->received, m->pkt_len, length);
	CHECK(m->data_len == m->pkt_len && m->nb_segs == 1 && m->next == NULL);
	CHECK(m->port == stream->rx_port && rte_mbuf_refcnt_read(m) == 1);
	write_frame(stream, stream->received, expected, length);
	if (memcmp(headers, expected, length) != 0)
		FAIL("frame %u has wrong bytes, and the number %u", stream->received,
		     rte_be_to_cpu_32(headers->number));
	stream->received++;
}

bool
is_from_stranger(const struct stream *stream, const struct rte_mbuf *m)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(m, const void *);

	if (!self_addressed || (rte_is_same_ether_addr(&ethernet->src_addr, &stream->source) &&
				rte_is_same_ether_addr(&ethernet->dst_addr, &stream->destination)))
		return false;
	__atomic_fetch_add(&strangers.packets, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&strangers.bytes, m->pkt_len, __ATOMIC_RELAXED);
	return true;
}

uint16_t
receive(struct stream *stream)
{
	struct rte_mbuf *packets[BURST];
	uint16_t count = rte_eth_rx_burst(stream->rx_port, stream->queue, packets, BURST);

	for (uint16_t i = 0; i < count; i++)
		if (!is_from_stranger(stream, packets[i]))
			check_packet(stream, packets[i]);
	rte_pktmbuf_free_bulk(packets, count);
	return count;
}

static bool
has_caught_up(struct stream *stream, uint32_t slack)
{
	while ((int32_t)(stream->sent - stream->received) > (int32_t)slack)
		if (receive(stream) == 0)
			return false;
	return true;
}

static bool
has_taken_all(struct stream *stream, struct rte_mbuf **packets, uint16_t count, uint16_t *done)
{
	while (*done < count) {
		uint16_t burst = RTE_MIN((uint32_t)(count - *done), stream->window), accepted;

		if (!has_caught_up(stream, stream->window - burst))
			return false;
		accepted = rte_eth_tx_burst(stream->port, stream->queue, &packets[*done], burst);
		if (accepted == 0)
			return false;
		*done += accepted;
		stream->sent += accepted;
	}
	return true;
}

void
transmit(struct stream *stream, struct rte_mbuf **packets, uint16_t count)
{
	uint16_t done = 0;

	/* Strangers' frames may have filled the ring while nobody was receiving. */
	if (self_addressed && stream->sent == stream->received)
		WAIT_FOR(receive(stream) == 0);
	WAIT_FOR(has_taken_all(stream, packets, count, &done));
}

void
transmit_one(struct stream *stream, struct rte_mbuf *m)
{
	transmit(stream, &m, 1);
}

void
transmit_from(struct stream *stream, struct rte_mempool *pool, uint32_t count, uint16_t length)
{
	while (count > 0) {
		struct rte_mbuf *packets[BURST];
		uint16_t burst = RTE_MIN(count, (uint32_t)BURST);

		for (uint16_t i = 0; i < burst; i++)
			packets[i] = packet(stream, pool, length);
		transmit(stream, packets, burst);
		count -= burst;
	}
}

void
inject(struct stream *stream, uint16_t length)
{
	uint8_t frame[LONGEST];

	make_frame(stream, frame, length);
	WAIT_FOR(sim->inject(0, frame, length));
	stream->sent++;
}

void
collect(struct stream *stream)
{
	stream->sent = stream->made;
	WAIT_FOR(has_caught_up(stream, 0));
}

static bool
is_all_sent(const struct stream *stream)
{
	struct rte_eth_txq_info queue;

	CHECK_OK(rte_eth_tx_queue_info_get(stream->port, stream->queue, &queue));
	return rte_eth_tx_descriptor_status(stream->port, stream->queue, queue.nb_desc - 1) !=
	       RTE_ETH_TX_DESC_FULL;
}

void
drain(struct stream *stream)
{
	collect(stream);
	sim->step();
	/* A card may deliver a frame before it reports it as sent, or before it is asked to. */
	if (is_pinion)
		WAIT_FOR(is_all_sent(stream));
	if (rte_eth_tx_done_cleanup(stream->port, stream->queue, 0) != -ENOTSUP)
		return;
	/* In-tree mlx5 gives mbufs back only as later packets complete, a few with each burst. */
	for (int i = 0; i < 32; i++) {
		transmit_from(stream, stream->pool, 4, 64);
		collect(stream);
	}
}

void
write_off(struct stream *stream)
{
	stream->sent = stream->received = stream->made;
}

void
send_at(struct stream *stream, void *data, uint16_t length)
{
	transmit_one(stream, packet_at(stream, data, length));
	drain(stream);
}

void
send_whole_pool(struct stream *stream, struct rte_mempool *pool, uint16_t length)
{
	unsigned int count = rte_mempool_avail_count(pool);
	struct rte_mbuf **packets = calloc(count, sizeof(*packets));

	CHECK(packets != NULL && count > 0);
	for (unsigned int i = 0; i < count; i++)
		packets[i] = packet(stream, pool, length);
	transmit(stream, packets, count);
	free(packets);
	drain(stream);
}

static void *
run_background(void *self)
{
	struct background *background = self;
	struct stream *stream = background->stream;
	size_t slots = background->area_size / LONG_FRAME;

	do {
		struct rte_mbuf *packets[8];

		if (slots > 0)
			WAIT_FOR(has_caught_up(stream, slots - RTE_DIM(packets)));
		for (size_t i = 0; i < RTE_DIM(packets); i++)
			packets[i] = slots == 0 ?
					     packet(stream, stream->pool, LONG_FRAME) :
					     packet_at(stream,
						       background->area +
							       stream->made % slots * LONG_FRAME,
						       LONG_FRAME);
		transmit(stream, packets, RTE_DIM(packets));
		__atomic_store_n(&background->has_sent, true, __ATOMIC_RELAXED);
	} while (!__atomic_load_n(&background->stop, __ATOMIC_RELAXED));
	return NULL;
}

void
background_start(struct background *background)
{
	background->has_sent = false;
	CHECK_OK(pthread_create(&background->thread, NULL, run_background, background));
	WAIT_FOR(__atomic_load_n(&background->has_sent, __ATOMIC_RELAXED));
}

void
background_stop(struct background *background)
{
	__atomic_store_n(&background->stop, true, __ATOMIC_RELAXED);
	CHECK_OK(pthread_join(background->thread, NULL));
	drain(background->stream);
	CHECK(background->stream->received > 0);
}
