/* SPDX-License-Identifier: BSD-3-Clause */

/* Checksums and hashes here are DPDK's own, so they are a second opinion on the card's. */

#include <arpa/inet.h>

#include <rte_tcp.h>
#include <rte_thash.h>
#include <rte_udp.h>

#include "frames.h"
#include "tunnels.h"

#define IPV6_EXTENSION_UNIT 8
#define OPTION_NOP 1

const uint8_t symmetric_key[RSS_KEY_BYTES] __rte_aligned(4) = "mZmZmZmZmZmZmZmZmZmZ"
							      "mZmZmZmZmZmZmZmZmZmZ";

/* Of the port that was opened last. */
static struct rte_ether_addr own_address;

struct frame
frame_between(struct frame frame, const char *source, const char *destination)
{
	int family = frame.ip_version == 6 ? AF_INET6 : AF_INET;

	CHECK_EQUAL(inet_pton(family, source, frame.source), 1);
	CHECK_EQUAL(inet_pton(family, destination, frame.destination), 1);
	return frame;
}

struct frame
frame_of(uint8_t ip_version, uint8_t protocol)
{
	struct frame frame = {
		.destination_mac = {{2, 0, 0, 0, 0, 0xb}},
		.source_mac = {{2, 0, 0, 0, 0, 0xa}},
		.ether_type = RTE_ETHER_TYPE_ARP,
		.ip_version = ip_version,
		.protocol = protocol,
		.source_port = 1000,
		.destination_port = 2000,
		.tcp_flags = RTE_TCP_ACK_FLAG,
	};

	if (self_addressed)
		frame.destination_mac = frame.source_mac = own_address;
	resize_frame(&frame, 200);
	return ip_version == 6 ? frame_between(frame, "2001:db8::1", "2001:db8::2") :
				 frame_between(frame, "198.18.0.1", "198.18.0.2");
}

struct frame
frame_with_tag(struct frame frame, uint16_t tci)
{
	frame.tagged = true;
	frame.tci = tci;
	return frame;
}

void
randomize_flow(struct frame *frame)
{
	/* The first byte stays, so that no address becomes a multicast one. */
	for (size_t i = 1; i < sizeof(frame->source); i++) {
		frame->source[i] = random_below(256);
		frame->destination[i] = random_below(256);
	}
	frame->source_port = random_below(65536);
	/* Above the ports by which a card knows a tunnel. */
	frame->destination_port = 10000 + random_below(50000);
	frame->sequence = random_below(UINT32_MAX);
	frame->ip_id = random_below(65536);
}

struct frame
random_frame(void)
{
	static const uint8_t versions[] = {0, 4, 4, 4, 4, 6, 6, 6};
	static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_UDP,
					    IPPROTO_IGMP};
	uint8_t version = versions[random_below(RTE_DIM(versions))];
	struct frame frame = frame_of(version, protocols[random_below(RTE_DIM(protocols))]);

	frame.tagged = random_below(3) == 0;
	frame.tci = random_below(65536);
	frame.fragment = version != 0 && random_below(10) == 0;
	frame.ip_options = random_below(5) == 0 ? 8 * (1 + random_below(5)) : 0;
	frame.tcp_options = random_below(2) * 4 * random_below(11);
	frame.tcp_flags = random_below(4) == 0 ? RTE_TCP_SYN_FLAG : RTE_TCP_ACK_FLAG;
	randomize_flow(&frame);
	/* Some cards must have 18 bytes in the descriptor. */
	resize_frame(&frame, 20 + random_below(LONGEST_FRAME - 19));
	return frame;
}

bool
has_l4(const struct frame *frame)
{
	return frame->ip_version != 0 && !frame->fragment &&
	       (frame->protocol == IPPROTO_TCP || frame->protocol == IPPROTO_UDP);
}

uint16_t
l2_length(const struct frame *frame)
{
	return RTE_ETHER_HDR_LEN + frame->tagged * RTE_VLAN_HLEN;
}

uint16_t
l3_length(const struct frame *frame)
{
	if (frame->ip_version == 6)
		return sizeof(struct rte_ipv6_hdr) + frame->ip_options +
		       frame->fragment * IPV6_EXTENSION_UNIT;
	return frame->ip_version == 4 ? sizeof(struct rte_ipv4_hdr) + frame->ip_options : 0;
}

uint16_t
l4_length(const struct frame *frame)
{
	if (!has_l4(frame))
		return 0;
	return frame->protocol == IPPROTO_TCP ? sizeof(struct rte_tcp_hdr) + frame->tcp_options :
						sizeof(struct rte_udp_hdr);
}

uint16_t
header_length(const struct frame *frame)
{
	return l2_length(frame) + l3_length(frame) + l4_length(frame);
}

void
resize_frame(struct frame *frame, uint16_t length)
{
	frame->payload = RTE_MAX(length - header_length(frame), 0);
}

static uint8_t *
put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
	return at + 2;
}

/* Neither 0 nor 0xffff, which mean the same, and "no checksum" for UDP. */
static uint16_t
spoil(uint16_t checksum)
{
	return checksum == 0x1234 ? 0x4321 : 0x1234;
}

static void
write_ipv4(const struct frame *frame, uint8_t *at)
{
	struct rte_ipv4_hdr *ip = (void *)at;

	*ip = (struct rte_ipv4_hdr){
		.version_ihl = 0x40 | l3_length(frame) / 4,
		.type_of_service = frame->traffic_class,
		.total_length = htons(l3_length(frame) + l4_length(frame) + frame->payload),
		.packet_id = htons(frame->ip_id),
		.fragment_offset = htons(frame->fragment ? RTE_IPV4_HDR_MF_FLAG | 100 : 0),
		.time_to_live = 64 - frame->ttl_drop,
		.next_proto_id = frame->protocol,
	};
	memcpy(&ip->src_addr, frame->source, sizeof(ip->src_addr));
	memcpy(&ip->dst_addr, frame->destination, sizeof(ip->dst_addr));
	memset(ip + 1, OPTION_NOP, frame->ip_options);
	ip->hdr_checksum = rte_ipv4_cksum(ip);
	if (frame->bad_l3)
		ip->hdr_checksum = spoil(ip->hdr_checksum);
}

static void
write_ipv6(const struct frame *frame, uint8_t *at)
{
	struct rte_ipv6_hdr *ip = (void *)at;
	uint8_t *next = &ip->proto;

	memset(at, 0, l3_length(frame));
	ip->vtc_flow = htonl(6u << 28 | frame->traffic_class << RTE_IPV6_HDR_TC_SHIFT);
	ip->payload_len = htons(l3_length(frame) - sizeof(*ip) + l4_length(frame) + frame->payload);
	ip->hop_limits = 64 - frame->ttl_drop;
	memcpy(&ip->src_addr, frame->source, sizeof(ip->src_addr));
	memcpy(&ip->dst_addr, frame->destination, sizeof(ip->dst_addr));
	at += sizeof(*ip);
	if (frame->ip_options > 0) {
		*next = IPPROTO_DSTOPTS;
		next = at;
		at[1] = frame->ip_options / IPV6_EXTENSION_UNIT - 1;
		at += frame->ip_options;
	}
	if (frame->fragment) {
		*next = IPPROTO_FRAGMENT;
		next = at;
		put16(at + 2, RTE_IPV6_SET_FRAG_DATA(800, 1));
	}
	*next = frame->protocol;
}

static uint16_t
l4_checksum(const struct frame *frame, const uint8_t *l4)
{
	uint16_t length = l4_length(frame) + frame->payload, size = frame->ip_version == 6 ? 16 : 4;
	uint32_t sum = htons(frame->protocol) + htons(length) + rte_raw_cksum(l4, length) +
		       rte_raw_cksum(frame->source, size) + rte_raw_cksum(frame->destination, size);
	uint16_t checksum = ~rte_raw_cksum(&sum, sizeof(sum));

	if (frame->bad_l4)
		return spoil(checksum);
	return checksum == 0 && frame->protocol == IPPROTO_UDP ? UINT16_MAX : checksum;
}

/* After the payload, which the checksum covers. */
static void
write_l4(const struct frame *frame, uint8_t *at)
{
	struct rte_tcp_hdr *tcp = (void *)at;
	struct rte_udp_hdr *udp = (void *)at;

	memset(at, 0, l4_length(frame));
	put16(put16(at, frame->source_port), frame->destination_port);
	if (frame->protocol == IPPROTO_UDP) {
		udp->dgram_len = htons(sizeof(*udp) + frame->payload);
		if (frame->tunnel == NULL || frame->tunnel->udp_checksum)
			udp->dgram_cksum = l4_checksum(frame, at);
		return;
	}
	tcp->sent_seq = htonl(frame->sequence);
	tcp->recv_ack = htonl(frame->acknowledgement);
	tcp->data_off = l4_length(frame) / 4 << 4;
	tcp->tcp_flags = frame->tcp_flags;
	tcp->rx_win = htons(512 + frame->acknowledgement);
	memset(tcp + 1, OPTION_NOP, frame->tcp_options);
	tcp->cksum = l4_checksum(frame, at);
}

uint32_t
frame_bytes(const struct frame *frame, uint8_t *bytes)
{
	uint8_t *at = bytes + 2 * RTE_ETHER_ADDR_LEN, *payload = bytes + header_length(frame);

	memcpy(bytes, &frame->destination_mac, RTE_ETHER_ADDR_LEN);
	memcpy(bytes + RTE_ETHER_ADDR_LEN, &frame->source_mac, RTE_ETHER_ADDR_LEN);
	if (frame->tagged)
		at = put16(put16(at, RTE_ETHER_TYPE_VLAN), frame->tci);
	for (uint32_t i = 0, end = frame->payload, first = frame->sequence; i < end; i++)
		payload[i] = (first + i) * 2654435761u >> 24;
	if (frame->tunnel != NULL)
		tunnel_bytes(frame->tunnel, payload);
	if (frame->ip_version == 4)
		write_ipv4(frame, put16(at, RTE_ETHER_TYPE_IPV4));
	else if (frame->ip_version == 6)
		write_ipv6(frame, put16(at, RTE_ETHER_TYPE_IPV6));
	else
		put16(at, frame->ether_type);
	if (has_l4(frame))
		write_l4(frame, payload - l4_length(frame));
	return header_length(frame) + frame->payload;
}

uint32_t
frame_hash(const struct frame *frame, const uint8_t *key, bool with_ports)
{
	unsigned int words = frame->ip_version == 6 ? 4 : 1;
	uint32_t tuple[9];

	memcpy(tuple, frame->source, 4 * words);
	memcpy(tuple + words, frame->destination, 4 * words);
	for (unsigned int i = 0; i < 2 * words; i++)
		tuple[i] = ntohl(tuple[i]);
	tuple[2 * words] = (uint32_t)frame->source_port << 16 | frame->destination_port;
	return rte_softrss(tuple, 2 * words + (with_ports && has_l4(frame)), key);
}

/* As on a wire, where short frames are padded. */
static uint32_t
padded_bytes(const struct frame *frame, uint8_t *bytes)
{
	uint32_t length = frame_bytes(frame, bytes);

	while (length < SHORTEST_FRAME)
		bytes[length++] = 0;
	return length;
}

/* This is the slow way, bit by bit, as DPDK's own function differs between releases. */
uint32_t
ethernet_crc(const uint8_t *bytes, uint32_t length)
{
	uint32_t crc = UINT32_MAX;

	for (uint32_t bit = 0; bit < 8 * length; bit++)
		crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
	return ~crc;
}

void
inject_frame(const struct frame *frame)
{
	uint8_t bytes[FRAME_ROOM] __rte_aligned(2);
	uint32_t length = padded_bytes(frame, bytes);

	CHECK(sim->inject(0, bytes, length));
}

static uint32_t
type_of(const struct frame *frame)
{
	uint32_t l4 = frame->protocol == IPPROTO_TCP ? RTE_PTYPE_L4_TCP : RTE_PTYPE_L4_UDP;

	if (frame->ip_version == 0)
		return RTE_PTYPE_L2_ETHER;
	if (!has_l4(frame))
		l4 = frame->fragment ? RTE_PTYPE_L4_FRAG : RTE_PTYPE_L4_NONFRAG;
	return RTE_PTYPE_L2_ETHER | l4 |
	       (frame->ip_version == 4 ? RTE_PTYPE_L3_IPV4_EXT_UNKNOWN :
					 RTE_PTYPE_L3_IPV6_EXT_UNKNOWN);
}

/* "Unknown" is always true, but a checksum that was asked for and is right must be called good. */
static void
check_checksum_flags(uint64_t flags, const struct frame *frame, uint64_t offloads)
{
	uint64_t l3 = flags & RTE_MBUF_F_RX_IP_CKSUM_MASK, l4 = flags & RTE_MBUF_F_RX_L4_CKSUM_MASK;
	uint64_t l4_offload = frame->protocol == IPPROTO_TCP ? RTE_ETH_RX_OFFLOAD_TCP_CKSUM :
							       RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
	bool l3_wrong = frame->ip_version == 4 && frame->bad_l3;
	bool l4_wrong = has_l4(frame) && frame->bad_l4;

	/* Over IPv6, a card need not accept a tunnel's UDP header without a checksum. */
	if (frame->tunnel != NULL && !frame->tunnel->udp_checksum) {
		l4_wrong = false;
		l4_offload = frame->ip_version == 4 ? l4_offload : 0;
	}
	if (l3 != RTE_MBUF_F_RX_IP_CKSUM_UNKNOWN) {
		CHECK(frame->ip_version != 0);
		CHECK_EQUAL(l3,
			    l3_wrong ? RTE_MBUF_F_RX_IP_CKSUM_BAD : RTE_MBUF_F_RX_IP_CKSUM_GOOD);
	} else if (offloads & RTE_ETH_RX_OFFLOAD_IPV4_CKSUM) {
		CHECK(frame->ip_version != 4 || l3_wrong);
	}
	if (l4 != RTE_MBUF_F_RX_L4_CKSUM_UNKNOWN) {
		CHECK(has_l4(frame));
		CHECK_EQUAL(l4,
			    l4_wrong ? RTE_MBUF_F_RX_L4_CKSUM_BAD : RTE_MBUF_F_RX_L4_CKSUM_GOOD);
	} else if (offloads & l4_offload) {
		CHECK(!has_l4(frame) || l4_wrong || l3_wrong);
	}
}

bool
is_seen_as_tunnel(const struct rte_mbuf *m)
{
	return RTE_ETH_IS_TUNNEL_PKT(m->packet_type) ||
	       ((m->packet_type & RTE_PTYPE_L3_MASK) && !(m->packet_type & RTE_PTYPE_L4_MASK));
}

/* The kind of tunnel and the outer L4 type may be missing. NVGRE and MPLS in GRE are GRE too. */
static void
check_tunnel(const struct rte_mbuf *m, const struct frame *frame, uint64_t offloads)
{
	const struct frame *inner = &frame->tunnel->inner;
	const uint32_t kind = m->packet_type & RTE_PTYPE_TUNNEL_MASK;
	const uint32_t l4 = m->packet_type & RTE_PTYPE_L4_MASK;
	uint32_t expected = (type_of(frame) & ~RTE_PTYPE_L4_MASK) | kind | l4;
	struct frame both = *inner;

	CHECK(kind == 0 || kind == tunnel_type(frame->tunnel) ||
	      (kind == RTE_PTYPE_TUNNEL_GRE && frame->protocol == IPPROTO_GRE));
	CHECK(l4 == 0 || (l4 == RTE_PTYPE_L4_UDP && frame->protocol == IPPROTO_UDP));
	if (inner->ip_version != 0)
		expected |= (type_of(inner) & RTE_PTYPE_L4_MASK) << 16 |
			    (inner->ip_version == 4 ? RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN :
						      RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN);
	CHECK_EQUAL(m->packet_type, expected);
	/* A card vouches for the inner checksum only if the outer one is good too. */
	both.bad_l4 |= has_l4(frame) && frame->tunnel->udp_checksum && frame->bad_l4;
	if (frame->ip_version == 4 && frame->bad_l3)
		offloads &= ~RTE_ETH_RX_OFFLOAD_IPV4_CKSUM;
	check_checksum_flags(m->ol_flags, &both, offloads);
}

static void
check_bytes(const struct rte_mbuf *head, const uint8_t *bytes, uint32_t length)
{
	uint32_t done = 0, segments = 0;

	CHECK_EQUAL(head->pkt_len, length);
	for (const struct rte_mbuf *m = head; m != NULL; m = m->next, segments++) {
		const uint8_t *data = rte_pktmbuf_mtod(m, const uint8_t *);
		uint32_t at = 0;

		CHECK(m->data_len > 0 && done + m->data_len <= length);
		CHECK(m->data_off + m->data_len <= m->buf_len && rte_mbuf_refcnt_read(m) == 1);
		if (memcmp(data, bytes + done, m->data_len) != 0) {
			while (data[at] == bytes[done + at])
				at++;
			FAIL("byte %u of %u is %#x, not %#x", done + at, length, data[at],
			     bytes[done + at]);
		}
		done += m->data_len;
	}
	CHECK_EQUAL(done, length);
	CHECK_EQUAL(head->nb_segs, segments);
}

void
check_frame(const struct rte_mbuf *m, const struct frame *frame, uint64_t offloads)
{
	const uint64_t vlan_flags = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	bool stripped = frame->tagged && (offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP);
	uint8_t bytes[FRAME_ROOM] __rte_aligned(2);
	uint32_t length = padded_bytes(frame, bytes), cut = stripped * RTE_VLAN_HLEN;

	memmove(bytes + cut, bytes, 2 * RTE_ETHER_ADDR_LEN);
	check_bytes(m, bytes + cut, length - cut);
	if (frame->tunnel != NULL && is_seen_as_tunnel(m)) {
		check_tunnel(m, frame, offloads);
	} else {
		if (m->packet_type != type_of(frame)) {
			CHECK_OK(rte_eth_dev_get_supported_ptypes(m->port, RTE_PTYPE_ALL_MASK, NULL,
								  0));
			CHECK_EQUAL(m->packet_type, RTE_PTYPE_UNKNOWN);
		}
		check_checksum_flags(m->ol_flags, frame, offloads);
	}
	CHECK_EQUAL(m->ol_flags & vlan_flags, stripped ? vlan_flags : 0);
	if (stripped)
		CHECK_EQUAL(m->vlan_tci, frame->tci);
	CHECK_EQUAL(m->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK, 0);
}

struct arrival
offer_stripping(const struct port *port, struct frame frame, uint32_t queues)
{
	uint64_t offloads = port->options.rx_offloads & ~RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	struct arrival last = {0};

	inject_frame(&frame);
	sim->step();
	for (uint16_t queue = 0; queue < port->options.queues; queue++) {
		struct rte_mbuf *packets[32];
		uint16_t count = rte_eth_rx_burst(port->id, queue, packets, RTE_DIM(packets));

		for (uint16_t i = 0; i < count; i++) {
			const struct rte_mbuf *m = packets[i];

			check_frame(m, &frame,
				    offloads |
					    (queues >> queue & 1) * RTE_ETH_RX_OFFLOAD_VLAN_STRIP);
			last = (struct arrival){last.copies + 1, queue, m->ol_flags, m->hash.rss,
						m->hash.fdir.hi};
		}
		rte_pktmbuf_free_bulk(packets, count);
	}
	return last;
}

struct arrival
offer(const struct port *port, struct frame frame)
{
	return offer_stripping(port, frame,
			       port->options.rx_offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP ? ~0u : 0);
}

int
queue_of(const struct port *port, struct frame frame)
{
	struct arrival arrival = offer(port, frame);

	CHECK(arrival.copies <= 1);
	return arrival.copies == 0 ? LOST : arrival.queue;
}

void
check_hash(const struct port *port, struct arrival arrival, uint32_t hash)
{
	CHECK_EQUAL(arrival.copies, 1);
	CHECK_EQUAL((arrival.flags & RTE_MBUF_F_RX_RSS_HASH) != 0, has_metadata(port));
	if (has_metadata(port))
		CHECK_EQUAL(arrival.hash, hash);
}

void
address_frames_to(const struct port *port)
{
	own_address = port->stream->source;
}

struct port
port_open_paused(struct port_options options)
{
	struct port port;

	options.descriptors = options.descriptors == 0 ? 256 : options.descriptors;
	pause_card(true);
	CHECK_OK(port_probe(&port, options));
	if (!has_metadata(&port))
		port.options.rx_offloads &= ~RTE_ETH_RX_OFFLOAD_RSS_HASH;
	CHECK_OK(port_configure(&port));
	CHECK_OK(port_set_up(&port));
	CHECK_OK(port_start(&port));
	address_frames_to(&port);
	return port;
}

void
port_restart(const struct port *port)
{
	CHECK_OK(rte_eth_dev_stop(port->id));
	CHECK_OK(rte_eth_dev_start(port->id));
}

struct rte_eth_dev_info
port_info(const struct port *port)
{
	struct rte_eth_dev_info info;

	CHECK_OK(rte_eth_dev_info_get(port->id, &info));
	return info;
}

bool
has_metadata(const struct port *port)
{
	return port_info(port).rx_offload_capa & RTE_ETH_RX_OFFLOAD_RSS_HASH;
}
