/* SPDX-License-Identifier: BSD-3-Clause */

#include "tunnels.h"

#define EXPERIMENTAL_PROTOCOL 253
#define GRE_HAS_KEY 0x2000u
#define MPLS_BOTTOM_AND_TTL 0x140u

static const struct {
	uint8_t protocol;
	uint16_t port;
	uint8_t header;
	uint32_t type;
} kinds[TUNNEL_KINDS] = {
	[TUNNEL_VXLAN] = {IPPROTO_UDP, 4789, 8, RTE_PTYPE_TUNNEL_VXLAN},
	[TUNNEL_GRE] = {IPPROTO_GRE, 0, 4, RTE_PTYPE_TUNNEL_GRE},
	[TUNNEL_GENEVE] = {IPPROTO_UDP, 6081, 8, RTE_PTYPE_TUNNEL_GENEVE},
	[TUNNEL_NVGRE] = {IPPROTO_GRE, 0, 8, RTE_PTYPE_TUNNEL_NVGRE},
	[TUNNEL_VXLAN_GPE] = {IPPROTO_UDP, 4790, 8, RTE_PTYPE_TUNNEL_VXLAN_GPE},
	[TUNNEL_IP_IN_IP] = {IPPROTO_IPIP, 0, 0, RTE_PTYPE_TUNNEL_IP},
	[TUNNEL_GTP_U] = {IPPROTO_UDP, 2152, 8, RTE_PTYPE_TUNNEL_GTPU},
	[TUNNEL_MPLS_OVER_UDP] = {IPPROTO_UDP, 6635, 4, RTE_PTYPE_TUNNEL_MPLS_IN_UDP},
	[TUNNEL_MPLS_OVER_GRE] = {IPPROTO_GRE, 0, 8, RTE_PTYPE_TUNNEL_MPLS_IN_GRE},
	[TUNNEL_OTHER_UDP] = {IPPROTO_UDP, 7777, 12, 0},
	[TUNNEL_OTHER_IP] = {EXPERIMENTAL_PROTOCOL, 0, 12, 0},
};

static bool
is_bare(const struct tunnel *tunnel)
{
	switch (tunnel->kind) {
	case TUNNEL_VXLAN:
	case TUNNEL_NVGRE:
		return false;
	case TUNNEL_IP_IN_IP:
	case TUNNEL_GTP_U:
	case TUNNEL_MPLS_OVER_UDP:
	case TUNNEL_MPLS_OVER_GRE:
		return true;
	default:
		return tunnel->bare;
	}
}

static uint16_t
own_header_length(const struct tunnel *tunnel)
{
	return kinds[tunnel->kind].header + (tunnel->kind == TUNNEL_GENEVE ? tunnel->options : 0) +
	       (tunnel->kind == TUNNEL_GRE && tunnel->id != 0 ? sizeof(uint32_t) : 0);
}

uint16_t
tunnel_length(const struct tunnel *tunnel)
{
	return own_header_length(tunnel) + (is_bare(tunnel) ? 0 : l2_length(&tunnel->inner));
}

static uint16_t
ip_packet_length(const struct frame *frame)
{
	return l3_length(frame) + l4_length(frame) + frame->payload;
}

uint32_t
tunnel_type(const struct tunnel *tunnel)
{
	/* GRE with a key around Ethernet is NVGRE. */
	if (tunnel->kind == TUNNEL_GRE && tunnel->id != 0 && !is_bare(tunnel))
		return RTE_PTYPE_TUNNEL_NVGRE;
	return kinds[tunnel->kind].type;
}

struct frame
frame_around(const struct tunnel *tunnel, uint8_t ip_version)
{
	struct frame frame = frame_of(ip_version, kinds[tunnel->kind].protocol);

	CHECK(tunnel->inner.ip_version != 0 || !is_bare(tunnel));
	if (tunnel->kind == TUNNEL_IP_IN_IP && tunnel->inner.ip_version == 6)
		frame.protocol = IPPROTO_IPV6;
	frame.destination_port = kinds[tunnel->kind].port;
	frame.tunnel = tunnel;
	frame.payload = tunnel_length(tunnel) + ip_packet_length(&tunnel->inner);
	return ip_version == 6 ? frame_between(frame, "2001:db8:1::1", "2001:db8:1::2") :
				 frame_between(frame, "198.19.0.1", "198.19.0.2");
}

static uint64_t
words(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 32 | second;
}

/* Returns the header's first eight bytes. */
static uint64_t
header_start(const struct tunnel *tunnel)
{
	const bool bare = is_bare(tunnel), ipv6 = tunnel->inner.ip_version == 6;
	const uint16_t type = !bare ? RTE_ETHER_TYPE_TEB :
			      ipv6  ? RTE_ETHER_TYPE_IPV6 :
				      RTE_ETHER_TYPE_IPV4;
	const uint32_t id = tunnel->id, label = id << 12 | MPLS_BOTTOM_AND_TTL;

	switch (tunnel->kind) {
	case TUNNEL_VXLAN:
		return words(0x08000000, id << 8);
	case TUNNEL_VXLAN_GPE:
		return words(0x0c000000 | (!bare ? 3 : 1 + ipv6), id << 8);
	case TUNNEL_GENEVE:
		return words(tunnel->options / 4 << 24 | type, id << 8);
	case TUNNEL_GRE:
		return words((id != 0 ? GRE_HAS_KEY << 16 : 0) | type, id);
	case TUNNEL_NVGRE:
		return words(GRE_HAS_KEY << 16 | type, id << 8);
	case TUNNEL_GTP_U:
		return words(0x30ff0000 | ip_packet_length(&tunnel->inner), id);
	case TUNNEL_MPLS_OVER_UDP:
		return words(label, 0);
	case TUNNEL_MPLS_OVER_GRE:
		return words(RTE_ETHER_TYPE_MPLS, label);
	default:
		return words(id, id);
	}
}

void
tunnel_bytes(const struct tunnel *tunnel, uint8_t *bytes)
{
	const rte_be64_t start = rte_cpu_to_be_64(header_start(tunnel));
	const uint16_t header = own_header_length(tunnel);
	const uint16_t skipped = is_bare(tunnel) ? l2_length(&tunnel->inner) : 0;
	uint8_t inner[FRAME_ROOM] __rte_aligned(2);
	uint32_t length = frame_bytes(&tunnel->inner, inner);

	memset(bytes, 0, header);
	memcpy(bytes, &start, RTE_MIN(header, sizeof(start)));
	memcpy(bytes + header, inner + skipped, length - skipped);
}
