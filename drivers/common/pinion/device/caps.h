/* SPDX-License-Identifier: BSD-3-Clause */

/* What a card can do. Code asks for a capability by its name, and never for the kind of card. */
#ifndef PINION_CAPS_H
#define PINION_CAPS_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>

/* A ConnectX-3 takes no shorter frame, though it pads the others itself. */
#define PINION_MLX4_MIN_FRAME 17u
/* The number of the wire among the vports of the card's switch. */
#define PINION_UPLINK_VPORT 0xffff
#define PINION_LRO_TIMEOUTS 4

/* Headers that steering sees only if the firmware parses them. The bits are the card's. */
enum pinion_header_parser {
	PINION_PARSER_GENEVE = 1 << 3,
	PINION_PARSER_MPLS_OVER_GRE = 1 << 4,
	PINION_PARSER_MPLS_OVER_UDP = 1 << 5,
	PINION_PARSER_VXLAN_GPE = 1 << 7,
	PINION_PARSER_ICMP = 1 << 8,
	PINION_PARSER_ICMPV6 = 1 << 9,
	PINION_PARSER_GTP = 1 << 11,
};

/* The provider in rdma-core that serves a device. */
enum pinion_provider {
	PINION_PROVIDER_MLX5,  /* ConnectX-4 and later */
	PINION_PROVIDER_MLX4,  /* ConnectX-3 */
	PINION_PROVIDER_OTHER, /* such as Soft-RoCE */
};

struct pinion_caps {
	/* No query tells these, so they follow from the provider. */
	bool raw_packet_qps; /* without them, frames travel as UD datagrams */
	bool mlx5_wqes;	     /* mlx5dv_init_obj() gives out the rings */
	bool mlx4_wqes;	     /* mlx4dv_init_obj() does */
	bool flow_tables;    /* rules have masks and priorities */
	bool default_flows;  /* promiscuous and all-multicast are flow types, not matches */
	bool vport_filter;   /* a VF gets only the frames that its netdev has asked for */
	bool tirs;	     /* any list of RQs makes an RQT, which may be replaced under traffic */
	bool one_qp_hashes_all;	     /* a hash QP picks the fields for each packet by itself */
	bool consecutive_wq_numbers; /* the WQs of an RSS table must have these */
	bool ports_share_function;   /* a PCI function has several Ethernet ports */
	bool queue_counters;	     /* RQs count the frames that find no WQE */
	bool loopback;
	bool qp_needs_rq;
	bool needs_steering_option; /* flow steering is off in the kernel module */
	bool rereg_range_unsafe;    /* ibv_rereg_mr() must not be asked to change a range */
	uint8_t contiguous_header;  /* bytes that the provider reads at a packet's first SGE */
	uint8_t min_frame;	    /* if the card needs more than an Ethernet header */
	uint16_t max_mtu;

	uint8_t ports;	    /* the card's own, which share the context */
	uint8_t first_port; /* its number in verbs, which the others follow */
	/* The card's switch also delivers other functions' frames, so rules must name the wire. */
	bool switchdev;
	/* What a frame from the wire has in register C0 then. Without a mask, its vport tells. */
	struct mlx5dv_reg uplink_mark;
	bool devx;
	bool wqs; /* receive work queues, which every raw Rx queue is */
	bool checksums;
	bool vlan_strip;
	bool keep_crc;
	bool crc_excludes_decap; /* an RQ that keeps the CRC cannot take decapsulated frames */
	/* The tunnels whose inner headers the card finds by itself. With any, a TIR can report
	 * them. */
	bool vxlan;
	bool gre;
	bool geneve;
	/* The software parser takes the offsets of the headers from the WQE, for any tunnel. */
	bool swp_checksums;
	bool swp_tso;
	bool lro;
	bool lro_in_tunnels;
	bool lro_size_from_l4; /* a TIR's limit leaves out the Ethernet and IP headers */
	uint32_t lro_timeouts[PINION_LRO_TIMEOUTS]; /* in microseconds, rising */
	bool timestamps;
	bool empw;
	bool cqe_compression;
	bool mini_cqe_flow_tag;
	bool mini_cqe_header_types;
	bool end_padding; /* of a received frame, to a whole cache line */
	/* The relaxed ordering that a DevX mkey may ask for. With verbs the kernel decides. */
	bool relaxed_read;
	bool relaxed_write;
	uint16_t min_inline; /* bytes of each frame that must be in its WQE */
	uint32_t max_ring_size;
	uint32_t max_rss_table;
	uint32_t max_segments; /* of a verbs work request */
	uint32_t max_tso;      /* 0 without TSO */
	struct mlx5dv_striding_rq_caps strides;
	uint32_t parsers;	     /* PINION_PARSER_* */
	bool vlan_actions_both_ways; /* rules may also push on ingress, and pop on egress */
	uint32_t flow_counter_bulk;  /* how many one command allocates or reads */
	uint32_t max_flow_counters;
	uint32_t part; /* the PCI device id */
	char firmware[sizeof(((struct ibv_device_attr *)NULL)->fw_ver)];
};

static inline bool
pinion_caps_parse_tunnels(const struct pinion_caps *caps)
{
	return caps->vxlan || caps->gre || caps->geneve;
}

/* Devx says whether the context was opened with DevX. Returns 0 or a negative errno. */
int pinion_caps_query(const char *name, struct ibv_context *context, enum pinion_provider provider,
		      bool devx, struct pinion_caps *caps);

#endif /* PINION_CAPS_H */
