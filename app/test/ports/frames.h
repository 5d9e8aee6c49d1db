/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames of every kind that offloads and flow rules tell apart, and checks of how they arrive. */
#ifndef FRAMES_H
#define FRAMES_H

#include "rig.h"

#define RX_CHECKSUMS RTE_ETH_RX_OFFLOAD_CHECKSUM
#define TX_CHECKSUMS                                                                               \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM |                            \
	 RTE_ETH_TX_OFFLOAD_UDP_CKSUM)
#define SHORTEST_FRAME (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)
#define LONGEST_FRAME (RTE_ETHER_MTU + RTE_ETHER_HDR_LEN)
#define FRAME_ROOM (65 * KIB)
#define RSS_KEY_BYTES 40

/* All of a frame's bytes follow from this. Numbers are in host order. */
struct frame {
	struct rte_ether_addr destination_mac;
	struct rte_ether_addr source_mac;
	bool tagged;
	uint16_t tci;
	uint16_t ether_type; /* only without IP */
	uint8_t ip_version;
	uint8_t ip_options; /* in bytes, a multiple of 8 */
	uint8_t traffic_class;
	uint8_t ttl_drop; /* from 64 */
	uint8_t protocol;
	bool fragment;
	uint16_t ip_id;
	uint8_t source[16];
	uint8_t destination[16];
	uint16_t source_port;
	uint16_t destination_port;
	uint8_t tcp_options; /* in bytes, a multiple of 4 */
	uint8_t tcp_flags;
	uint32_t sequence; /* also picks the payload's bytes, with any protocol */
	uint32_t acknowledgement;
	uint16_t payload;
	bool bad_l3;
	bool bad_l4;
	const struct tunnel *tunnel; /* if that is its payload; see tunnels.h */
};

extern const uint8_t symmetric_key[RSS_KEY_BYTES];

/* A unicast frame of 200 bytes. Version 0 is ARP. */
struct frame frame_of(uint8_t ip_version, uint8_t protocol);
struct frame frame_with_tag(struct frame frame, uint16_t tci);
struct frame frame_between(struct frame frame, const char *source, const char *destination);
/* Any protocols, options and tag, with good checksums. */
struct frame random_frame(void);
/* Changes the addresses, ports and payload. */
void randomize_flow(struct frame *frame);
/* To this length, or that of its headers. */
void resize_frame(struct frame *frame, uint16_t length);

bool has_l4(const struct frame *frame);
uint16_t l2_length(const struct frame *frame);
uint16_t l3_length(const struct frame *frame);
uint16_t l4_length(const struct frame *frame);
uint16_t header_length(const struct frame *frame);
/* Returns the length, without padding. */
uint32_t frame_bytes(const struct frame *frame, uint8_t *bytes);
uint32_t ethernet_crc(const uint8_t *bytes, uint32_t length);
uint32_t frame_hash(const struct frame *frame, const uint8_t *key, bool with_ports);

void inject_frame(const struct frame *frame);
/*
 * Checks the bytes, the chain, the type, and the flags that go with these Rx offloads. A tunnelled
 * frame may be described by its outer headers or as a tunnel, but what is said must be true.
 */
void check_frame(const struct rte_mbuf *m, const struct frame *frame, uint64_t offloads);
/* Whether the packet's type, and so its checksum flags, describe the inside of a tunnel. */
bool is_seen_as_tunnel(const struct rte_mbuf *m);

/* What became of one frame. The other fields describe its last copy. */
struct arrival {
	unsigned int copies;
	uint16_t queue;
	uint64_t flags;
	uint32_t hash;
	uint32_t mark;
};

/* Injects the frame, steps the paused card and polls each queue. */
struct arrival offer(const struct port *port, struct frame frame);
/* The same where the queues strip tags as this mask of queues says. */
struct arrival offer_stripping(const struct port *port, struct frame frame, uint32_t queues);
#define LOST (-1)
/* The queue, or LOST. There may be no second copy. */
int queue_of(const struct port *port, struct frame frame);

/* Checks a frame's hash, if the port gives any. */
void check_hash(const struct port *port, struct arrival arrival, uint32_t hash);

/*
 * With the card paused, and rings of 256 descriptors unless the options say otherwise.
 * RSS_HASH is left out if the port lacks it.
 */
struct port port_open_paused(struct port_options options);
/* On a real card, frames go from and to this port from now on. */
void address_frames_to(const struct port *port);
void port_restart(const struct port *port);
struct rte_eth_dev_info port_info(const struct port *port);
/* Whether packets come with a hash, a type and a mark. On the verbs path they do not. */
bool has_metadata(const struct port *port);

#endif /* FRAMES_H */
