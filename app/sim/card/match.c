/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stddef.h>
#include <string.h>

#include "card/core/util.h"
#include "card/match.h"

_Static_assert(offsetof(union match, before_source_vport) == MATCH_PART_BYTES,
	       "the outer headers fill the first part");

void
match_extract(union match *headers, const struct frame *frame)
{
	uint16_t flags = frame->ip_version << MATCH_IP_VERSION_SHIFT;

	*headers = (union match){.words = {0}};
	headers->source_vport = htobe16(UPLINK_VPORT);
	headers->ether_type = htobe16(frame->ether_type);
	memcpy(headers->destination_mac, frame->bytes, ETH_ALEN);
	memcpy(headers->source_mac, frame->bytes + ETH_ALEN, ETH_ALEN);
	if (frame->tag_type != 0) {
		flags |= frame->tag_type == ETH_P_8021Q ? MATCH_CUSTOMER_VLAN : MATCH_SERVICE_VLAN;
		headers->vlan = htobe16(load_be16(frame->bytes + ETH_HLEN));
	}
	if (frame_tcp_payload_at(frame) != 0)
		flags |= load_be16(frame->l4 + TCP_FLAGS_AT - 1) &
			 ((1 << MATCH_IP_VERSION_SHIFT) - 1);
	headers->flags = htobe16(flags | (frame->fragment ? MATCH_FRAGMENT : 0));
	headers->protocol = frame->protocol;
	if (frame->ip_version == 4) {
		headers->traffic_class = frame->ip[1];
		headers->ipv4_header_words = frame->ip[0] << 4;
		headers->hop_limit = frame->ip[offsetof(struct ip, ip_ttl)];
		memcpy(headers->source_ip + MATCH_IPV4_AT, frame->addresses, 4);
		memcpy(headers->destination_ip + MATCH_IPV4_AT, frame->addresses + 4, 4);
	} else if (frame->ip_version == 6) {
		headers->traffic_class = load_be16(frame->ip) >> 4;
		headers->hop_limit = frame->ip[offsetof(struct ip6_hdr, ip6_hlim)];
		memcpy(&headers->flow_label, frame->ip, sizeof(headers->flow_label));
		headers->flow_label &= htobe32(MATCH_FLOW_LABEL);
		memcpy(headers->source_ip, frame->addresses, 16);
		memcpy(headers->destination_ip, frame->addresses + 16, 16);
	}
	if (frame->l4 != NULL)
		memcpy(frame->protocol == IPPROTO_TCP ? headers->tcp_ports : headers->udp_ports,
		       frame->l4, sizeof(headers->tcp_ports));
}

bool
match_is_modelled(const union match *mask)
{
	union match rest = *mask;

	memset(&rest, 0, MATCH_PART_BYTES);
	rest.source_vport = 0;
	rest.flow_label = 0;
	rest.register_c0 = 0;
	return mask->not_modelled == 0 && all_zero(&rest, sizeof(rest));
}

bool
match_fits_mask(const union match *value, const union match *mask)
{
	for (size_t i = 0; i < MATCH_WORDS; i++) {
		if (value->words[i] & ~mask->words[i])
			return false;
	}
	return true;
}
