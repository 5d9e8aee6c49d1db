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

#include <rte_ether.h>

#include "base/devargs.h"
#include "device/device.h"
#include "device/queue_counter.h"
#include "mr/mr.h"

#define PINION_MAX_QUEUES 512

/* The longest frame that a port passes: with one VLAN tag, and without its checksum. */
#define PINION_FRAME_LENGTH(mtu) ((mtu) + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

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
	uint16_t mtu;
	bool rx_metadata; /* a received mbuf has its packet type and its flow mark */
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
	struct pinion_rxq **rx_queues;
	uint16_t nb_rx_queues;
	uint16_t nb_tx_queues;
	uint16_t mtu;
	uint16_t max_tx_frame; /* the netdev's MTU may be larger than the port's */
	bool rx_interrupts;
	bool loopback;
};

#endif /* PINION_BASE_CONFIG_H */
