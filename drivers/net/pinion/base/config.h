/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port's settings, as its queues and its steering see them. The port keeps them up to date, so
 * that no layer below it has to know the port.
 *
 * They are in DPDK's heap, and so is all that they point to. A secondary process may follow those
 * pointers, but not the ones into rdma-core or the MR cache.
 */
#ifndef PINION_BASE_CONFIG_H
#define PINION_BASE_CONFIG_H

#include <rte_ethdev.h>
#include <rte_ether.h>

#include "base/devargs.h"
#include "device/device.h"
#include "device/queue_counter.h"
#include "mr/mr.h"

#define PINION_MAX_QUEUES 512

/* The longest frame that a port passes: with one VLAN tag, and without its checksum. */
#define PINION_FRAME_LENGTH(mtu) ((mtu) + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

#define PINION_RX_OUTER_CHECKSUMS                                                                  \
	(RTE_ETH_RX_OFFLOAD_OUTER_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_OUTER_UDP_CKSUM)

enum pinion_direction {
	PINION_RX,
	PINION_TX,
	PINION_DIRECTIONS
};

/* What the card and the data path allow. */
struct pinion_limits {
	uint64_t rx_offloads;
	uint64_t tx_offloads;
	uint32_t rx_queues;
	uint32_t rx_ring;
	uint32_t tx_ring;
	uint32_t rx_segments;
	uint32_t tx_chain;
	/* Sets of tunnels, as in queue/tx_tunnel.h, in which the card makes checksums and segments.
	 */
	uint16_t tunnels;
	uint16_t tso_tunnels;
	uint16_t parsed_tunnels; /* those whose inner headers it finds by itself */
	uint16_t mtu;
	bool rx_metadata;   /* a received mbuf has its packet type and its flow mark */
	bool rx_tunnels;    /* TIRs can report what is inside a tunnel */
	bool flow_metadata; /* CQEs and WQEs have room for rte_flow's metadata */
};

/* The source address of a port whose frames travel as UD datagrams. */
struct pinion_datagram_source {
	union ibv_gid gid;
	uint8_t gid_index;
	rte_be32_t sender; /* random; lets the port know its own multicast datagrams */
};

struct pinion_config {
	/* These are fixed when the port opens. */
	const char *name;
	uint16_t port_id;
	uint8_t verbs_port;
	unsigned int ifindex;
	struct pinion_device *device;
	struct pinion_mr_cache *cache;
	const struct pinion_devargs *devargs;
	struct pinion_gates *gates;
	struct pinion_limits limits;
	struct pinion_datagram_source datagram;
	struct pinion_queue_counter missed;

	/* These follow what the application has asked of ethdev. */
	uint64_t rx_offloads;
	uint64_t tx_offloads;
	uint64_t rss_types;
	/* For Tx, where mbufs have rte_flow's metadata. The flag is 0 if they had none at the
	 * start. */
	uint64_t metadata_flag;
	int metadata_offset;
	uint32_t max_lro_frame;
	struct pinion_rxq **rx_queues;
	uint16_t nb_rx_queues;
	uint16_t nb_tx_queues;
	uint16_t mtu;
	uint16_t max_tx_frame; /* the netdev's MTU may be larger than the port's */
	bool rx_interrupts;
	bool loopback;
};

/*
 * Whether all of the port's TIRs are to report what is inside a tunnel. That hides the outer L4
 * type and changes what the checksum flags refer to, so otherwise only a rule for a tunnel asks for
 * it.
 */
static inline bool
pinion_config_reports_tunnels(const struct pinion_config *config)
{
	return config->rx_offloads & PINION_RX_OUTER_CHECKSUMS;
}

#endif /* PINION_BASE_CONFIG_H */
