/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "net/frame.h"
#include "net/lro.h"

static struct tcphdr
tcp_header(const struct frame *frame)
{
	struct tcphdr tcp;

	memcpy(&tcp, frame->l4, sizeof(tcp));
	return tcp;
}

/* Returns the length of a frame's TCP payload, or 0 if the card would not join it to another. */
static uint32_t
joinable_payload(const struct frame *frame)
{
	uint32_t start = frame_tcp_payload_at(frame), end;

	if (start == 0 || frame->ip_options || (frame->l4[TCP_FLAGS_AT] & ~TH_PUSH) != TH_ACK ||
	    !frame_l3_checksum_ok(frame) || !frame_l4_checksum_ok(frame))
		return 0;
	end = frame->l4 - frame->bytes + frame->l4_length;
	return end - MIN(start, end);
}

static void
note_segment(struct lro_session *session, const struct frame *frame, uint32_t payload)
{
	const struct tcphdr tcp = tcp_header(frame);
	uint8_t ttl = frame->ip[frame->ip_version == 4 ? offsetof(struct ip, ip_ttl) :
							 offsetof(struct ip6_hdr, ip6_hlim)];

	session->segments++;
	session->room -= payload;
	session->next_sequence = be32toh(tcp.seq) + payload;
	session->acknowledgement = tcp.ack_seq;
	session->window = tcp.window;
	session->least_ttl = MIN(session->least_ttl, ttl);
	session->pushed = tcp.psh;
}

bool
lro_begin(struct lro_session *session, const struct frame *frame, uint32_t limit)
{
	uint32_t payload = joinable_payload(frame);

	if (payload < LRO_MIN_PAYLOAD || frame->l4_length > limit ||
	    frame_tcp_payload_at(frame) + payload != frame->length)
		return false;
	memcpy(session->bytes, frame->bytes, frame->length);
	frame_parse(&session->frame, session->bytes, frame->length);
	session->segments = 0;
	session->room = limit - (frame->l4_length - payload);
	session->least_ttl = UINT8_MAX;
	note_segment(session, frame, payload);
	return true;
}

/* Whether all is the same that the CQE could not tell of a later segment. */
static bool
has_same_headers(const struct frame *first, const struct frame *next)
{
	const uint32_t headers = frame_tcp_payload_at(first), ip_at = first->ip - first->bytes;
	const uint32_t options_at = first->l4 - first->bytes + sizeof(struct tcphdr);
	/* These hold the version and the traffic class, and IPv6's flow label. */
	const uint32_t ip_start = first->ip_version == 4 ? 2 : 4;

	return frame_tcp_payload_at(next) == headers && headers >= options_at &&
	       memcmp(first->bytes, next->bytes, ip_at + ip_start) == 0 &&
	       memcmp(first->addresses, next->addresses, 2UL * first->address_bytes) == 0 &&
	       memcmp(first->l4, next->l4, offsetof(struct tcphdr, seq)) == 0 &&
	       memcmp(first->bytes + options_at, next->bytes + options_at, headers - options_at) ==
		       0;
}

bool
lro_append(struct lro_session *session, const struct frame *frame)
{
	uint32_t payload = joinable_payload(frame);

	if (payload == 0 || payload > session->room || session->pushed ||
	    session->segments == UINT8_MAX || !has_same_headers(&session->frame, frame) ||
	    be32toh(tcp_header(frame).seq) != session->next_sequence)
		return false;
	memcpy(session->bytes + session->frame.length, frame->bytes + frame_tcp_payload_at(frame),
	       payload);
	session->frame.length += payload;
	note_segment(session, frame, payload);
	return true;
}

uint16_t
lro_payload_sum(const struct lro_session *session)
{
	return frame_sum_from(&session->frame, frame_tcp_payload_at(&session->frame));
}
