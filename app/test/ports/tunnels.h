/* SPDX-License-Identifier: BSD-3-Clause */

/* Tunnelled frames. Each is an ordinary struct frame, whose payload a struct tunnel describes. */
#ifndef TUNNELS_H
#define TUNNELS_H

#include "frames.h"

#define RX_OUTER_CHECKSUMS                                                                         \
	(RTE_ETH_RX_OFFLOAD_OUTER_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_OUTER_UDP_CKSUM)

enum tunnel_kind {
	TUNNEL_VXLAN,
	TUNNEL_GRE,
	TUNNEL_GENEVE,
	TUNNEL_NVGRE,
	TUNNEL_VXLAN_GPE,
	TUNNEL_IP_IN_IP,
	TUNNEL_GTP_U,
	TUNNEL_MPLS_OVER_UDP,
	TUNNEL_MPLS_OVER_GRE,
	/* No card knows these two. Each has a header of 12 bytes. */
	TUNNEL_OTHER_UDP,
	TUNNEL_OTHER_IP,
	TUNNEL_KINDS,
};

struct tunnel {
	enum tunnel_kind kind;
	uint32_t id;	   /* the VNI, GRE key, VSID, TEID or label. GRE has no key if it is 0 */
	uint8_t options;   /* Geneve's, in bytes, a multiple of 4 */
	bool bare;	   /* no inner Ethernet header, where the kind leaves the choice */
	bool udp_checksum; /* otherwise the outer one is 0 */
	struct frame inner;
};

/* The tunnel must outlive the frame. Call this again if the inner frame's length changes. */
struct frame frame_around(const struct tunnel *tunnel, uint8_t ip_version);
/* The bytes between the outer IP or UDP header and the inner IP header. */
uint16_t tunnel_length(const struct tunnel *tunnel);
/* Writes the outer frame's payload. */
void tunnel_bytes(const struct tunnel *tunnel, uint8_t *bytes);
/* Its RTE_PTYPE_TUNNEL_*, or 0. */
uint32_t tunnel_type(const struct tunnel *tunnel);

#endif /* TUNNELS_H */
