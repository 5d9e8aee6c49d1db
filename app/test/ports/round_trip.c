/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>

#include <rte_cycles.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "round_trip.h"

/* A frame that a real card has not brought back by then is lost. */
#define PATIENCE_MS 200

struct packet
packet_of(struct frame frame)
{
	static uint8_t bytes[FRAME_ROOM] __rte_aligned(2);
	struct packet packet = {.length = frame_bytes(&frame, bytes)};

	CHECK(packet.length >= SHORTEST_FRAME && packet.length <= sizeof(packet.bytes));
	memcpy(packet.bytes, bytes, packet.length);
	return packet;
}

uint64_t
get_bits(const struct packet *packet, unsigned int offset, unsigned int width)
{
	uint64_t value = 0;

	for (unsigned int bit = offset; bit < offset + width; bit++)
		value = value << 1 | (packet->bytes[bit / CHAR_BIT] >> (7 - bit % CHAR_BIT) & 1);
	return value;
}

void
put_bits(struct packet *packet, unsigned int offset, unsigned int width, uint64_t value)
{
	for (unsigned int bit = offset + width; bit-- > offset; value >>= 1) {
		packet->bytes[bit / CHAR_BIT] &= ~(0x80 >> bit % CHAR_BIT);
		packet->bytes[bit / CHAR_BIT] |= (value & 1) << (7 - bit % CHAR_BIT);
	}
}

struct packet
with_bits(struct packet packet, unsigned int offset, unsigned int width, uint64_t value)
{
	put_bits(&packet, offset, width, value);
	return packet;
}

struct packet
with_tag(struct packet packet, uint16_t tpid, uint16_t tci)
{
	const unsigned int at = 2 * RTE_ETHER_ADDR_LEN;

	memmove(&packet.bytes[at + RTE_VLAN_HLEN], &packet.bytes[at], packet.length - at);
	packet.length += RTE_VLAN_HLEN;
	return with_bits(packet, at * CHAR_BIT, 32, (uint32_t)tpid << 16 | tci);
}

void
mend_checksums(struct packet *packet, unsigned int ip_at)
{
	struct rte_ipv4_hdr *ipv4 = (void *)&packet->bytes[ip_at];
	struct rte_ipv6_hdr *ipv6 = (void *)ipv4;
	const bool is_ipv4 = packet->bytes[ip_at] >> 4 == 4;
	const uint8_t protocol = is_ipv4 ? ipv4->next_proto_id : ipv6->proto;
	uint8_t *l4 = is_ipv4 ? (uint8_t *)(ipv4 + 1) : (uint8_t *)(ipv6 + 1);
	uint8_t *field = l4 + (protocol == IPPROTO_TCP ? offsetof(struct rte_tcp_hdr, cksum) :
							 offsetof(struct rte_udp_hdr, dgram_cksum));
	uint16_t checksum = 0;

	if (is_ipv4) {
		ipv4->hdr_checksum = 0;
		ipv4->hdr_checksum = rte_ipv4_cksum(ipv4);
	}
	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)
		return;
	memcpy(field, &checksum, sizeof(checksum));
	checksum = is_ipv4 ? rte_ipv4_udptcp_cksum(ipv4, l4) : rte_ipv6_udptcp_cksum(ipv6, l4);
	memcpy(field, &checksum, sizeof(checksum));
}

void
check_same(const char *file, int line, const struct packet *got, const struct packet *wanted)
{
	if (got->length != wanted->length)
		fail_at(file, line, "the frame has %u bytes, not %u", got->length, wanted->length);
	for (uint16_t i = 0; i < got->length; i++)
		if (got->bytes[i] != wanted->bytes[i])
			fail_at(file, line, "byte %u is %#x, not %#x", i, got->bytes[i],
				wanted->bytes[i]);
}

/* A rule may have changed the last byte of an address. */
static bool
is_ours(const struct rte_mbuf *m)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(m, const void *);
	const struct rte_ether_addr *own = &flow_port.stream->source;

	return !self_addressed || (memcmp(&ethernet->src_addr, own, RTE_ETHER_ADDR_LEN - 1) == 0 &&
				   memcmp(&ethernet->dst_addr, own, RTE_ETHER_ADDR_LEN - 1) == 0);
}

static void
poll_queues(struct outcome *outcome)
{
	for (uint16_t queue = 0; queue < flow_port.options.queues; queue++) {
		struct rte_mbuf *packets[32];
		const uint16_t count =
			rte_eth_rx_burst(flow_port.id, queue, packets, RTE_DIM(packets));

		for (uint16_t i = 0; i < count; i++) {
			struct rte_mbuf *m = packets[i];

			if (!is_ours(m))
				continue;
			CHECK(outcome->queue == LOST &&
			      m->data_len <= sizeof(outcome->packet.bytes));
			*outcome = (struct outcome){queue,	    m->ol_flags,
						    m->hash.rss,    m->hash.fdir.hi,
						    m->packet_type, .packet.length = m->data_len};
			memcpy(outcome->packet.bytes, rte_pktmbuf_mtod(m, void *), m->data_len);
			outcome->packet.has_meta = m->ol_flags & RTE_MBUF_DYNFLAG_RX_METADATA;
			if (outcome->packet.has_meta)
				outcome->packet.meta = *RTE_FLOW_DYNF_METADATA(m);
		}
		rte_pktmbuf_free_bulk(packets, count);
	}
}

struct outcome
round_trip(struct packet packet)
{
	struct rte_mbuf *m = segment(flow_port.pool, packet.length);
	struct outcome outcome = {.queue = LOST};

	memcpy(rte_pktmbuf_mtod(m, void *), packet.bytes, packet.length);
	if (packet.has_meta) {
		*RTE_FLOW_DYNF_METADATA(m) = packet.meta;
		m->ol_flags |= RTE_MBUF_DYNFLAG_TX_METADATA;
	}
	/* A real card takes some microseconds to get the last rule into its memory. */
	if (self_addressed)
		rte_delay_us_sleep(1000);
	CHECK_EQUAL(rte_eth_tx_burst(flow_port.id, 0, &m, 1), 1);
	sim->step();
	poll_queues(&outcome);
	for (int ms = 0; self_addressed && outcome.queue == LOST && ms < PATIENCE_MS; ms++) {
		rte_delay_us_sleep(1000);
		poll_queues(&outcome);
	}
	return outcome;
}

void
start_over_in(struct rte_flow_attr attr)
{
	const uint32_t group = attr.group;

	flush();
	if (group == 0)
		return;
	if (attr.ingress)
		RULE(INGRESS(group, 100), EVERYTHING, ACTIONS(QUEUE(0)));
	attr.group = 0;
	RULE(attr, EVERYTHING, ACTIONS(JUMP(group)));
}

void
refused_at(const char *file, int line, int error, const char *words, struct rte_flow_attr attr,
	   const struct rte_flow_item *pattern, const struct rte_flow_action *actions)
{
	struct rte_flow_error validating = {0}, creating = {0};
	int ret = rte_flow_validate(flow_port.id, &attr, pattern, actions, &validating);

	if (ret != -error || validating.message == NULL || !strstr(validating.message, words))
		fail_at(file, line, "validation gives %d: %s", ret, validating.message ?: "");
	if (rte_flow_create(flow_port.id, &attr, pattern, actions, &creating) != NULL ||
	    rte_errno != error || strcmp(validating.message, creating.message) != 0)
		fail_at(file, line, "creation does not fail as validation does");
}
