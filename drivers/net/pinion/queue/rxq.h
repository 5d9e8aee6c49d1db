/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The part of an Rx queue that every data path has: its state, its pools, and the mbufs of its
 * ring. A packet takes one WQE and one CQE.
 *
 * The ring has a row of mbufs for each segment of a WQE. In the first row, only the WQEs from
 * `taken` to `posted` have theirs. Further rows exist where frames are scattered or split. There a
 * packet takes the mbufs that it fills and leaves NULL, and the others stay for the next lap.
 */
#ifndef PINION_QUEUE_RXQ_H
#define PINION_QUEUE_RXQ_H

#include <sys/queue.h>

#include <infiniband/mlx5dv.h>

#include <rte_ethdev.h>
#include <rte_geneve.h>
#include <rte_gtp.h>
#include <rte_mbuf.h>
#include <rte_vxlan.h>

#include "device/devx_rq.h"
#include "pinion_compat.h"
#include "queue/queue.h"

#define PINION_RX_MIN_RING 16
/* WQEs are refilled in batches of this many, or of a quarter of a small ring. */
#define PINION_RX_REFILL 32
/* How many packets ahead a burst prefetches. */
#define PINION_RX_AHEAD 4

#define PINION_RX_MAX_SEGMENTS 16

#define PINION_MPLS_UDP_PORT 6635
/* This is a queue's tunnel_type while no TIR reports tunnels to it. */
#define PINION_NO_TUNNELS UINT32_MAX

/* A rule's flow tag is its mark plus one, or this if it only flags the packet. */
#define PINION_TAG_FLAG 0xffffffu

/* The 32 bytes of an mbuf that reception sets, with lengths and hash left at zero. */
struct pinion_rx_fields {
	uint64_t rearm_data;
	uint64_t ol_flags;
	uint32_t packet_type;
	uint32_t pkt_len;
	uint16_t data_len;
	uint16_t vlan_tci;
	uint32_t rss;
};

/* What only some queues need from a CQE. It costs a second pass over the packets. */
enum pinion_rx_extra {
	PINION_RX_VLAN = 1 << 0,
	PINION_RX_FLOW = 1 << 1, /* TIRs may mark packets, report tunnels, or hash other types */
	PINION_RX_TIMESTAMP = 1 << 2,
	PINION_RX_SCATTER = 1 << 3, /* a frame may go on in further mbufs */
	PINION_RX_STRIDES = 1 << 4, /* the card writes frames to buffers of its own, not to mbufs */
	PINION_RX_MINI_CQES =
		1 << 5,		    /* they have a flow tag or header types in place of the hash */
	PINION_RX_TUNNELS = 1 << 6, /* only its headers tell the kind of a packet's tunnel */
	PINION_RX_METADATA = 1 << 7,
	PINION_RX_CRC = 1 << 8,
	PINION_RX_LRO = 1 << 9,
};

/* One of a WQE's buffers, and the pool that it comes from. */
struct pinion_rx_segment {
	struct rte_mempool *mp;
	struct pinion_mr_range *ranges; /* the pool's, sorted, with their lkeys */
	uint32_t range_count;
	/* If not 0, each buffer is this far from its mbuf, and all have one lkey. */
	uint32_t data_offset;
	uint32_t missing; /* NULLs in its row, if that is not the first */
	uint16_t offset;
	uint16_t room;
	uint64_t ol_flags; /* of an mbuf fresh from the pool */
	/* NULL if this segment only repeats the last one that the application gave. */
	struct pinion_mr_pool *pool;
};

/* Each data path's own queue type begins with this. */
struct pinion_rxq {
	/* Every burst uses these, up to the first two counters. */
	uint32_t state;
	uint32_t taken;	 /* WQEs whose mbuf has left the ring */
	uint32_t posted; /* WQEs given to the card */
	uint32_t size;	 /* in WQEs */
	uint16_t batch;	 /* a power of two */
	uint16_t extras; /* enum pinion_rx_extra; while the queue runs, only added to */
	uint16_t segment_count;
	uint16_t segment_stride; /* a WQE has room for a power of two */
	uint32_t data_offset;	 /* of the first segment, if that is the only one */
	struct rte_mbuf **mbufs;
	struct rte_mempool *mp; /* of the first segment */
	struct pinion_counters counters;

	uint64_t timestamp_flag;
	uint64_t metadata_flag;
	int timestamp_offset;
	int metadata_offset;
	struct pinion_rx_segment segments[PINION_RX_MAX_SEGMENTS];

	/* Only the control path uses these. */
	const struct pinion_config *config;
	const struct pinion_rxq_ops *ops; /* valid only in the primary */
	struct ibv_comp_channel *channel; /* for interrupts */
	struct ibv_cq *cq_object;
	struct ibv_wq *wq;
	struct pinion_devx_rq devx; /* if this has the rings, the two above only stand in */
	SLIST_ENTRY(pinion_rxq) next_replaced;
	uint64_t offloads;	  /* beside the port's */
	struct rte_mbuf *keyless; /* a list of mbufs with no lkey, kept until the stop */
	uint64_t offloads_off;	  /* of the port's, turned off for this queue */
	uint32_t mbufs_asked;	  /* ethdev's number of descriptors */
	uint32_t tunnel_type;	  /* of all tunnelled packets, or 0 if they may differ */
	uint32_t lro_frame;	  /* the longest that LRO may make for this queue; 0 without LRO */
	uint32_t interrupts;	  /* taken so far */
	uint16_t segments_given;
	uint16_t index;
	uint8_t tir_offloads;	/* of the latest TIR that leads here; see rss_context.c */
	uint8_t syndrome;	/* that stopped the queue */
	uint8_t frame_syndrome; /* that cost just one frame */
	bool frame_error_logged;
	bool cq_broken; /* the CQ and the RQ are to be created anew */
	bool strips;	/* whether the RQ has been told to strip VLAN tags */
	bool has_run;	/* since its rings were made */
	bool idles;	/* it is stopped, and its RQ is ready but empty */
	unsigned int recovery_attempts;
	bool deferred; /* not started with the port */
};

/* What a data path does for an Rx queue. Those that can fail return a negative errno. */
struct pinion_rxq_ops {
	size_t size; /* of the path's queue type */
	int (*create)(struct pinion_rxq *rxq);
	/* Also undoes a creation that failed. */
	void (*destroy)(struct pinion_rxq *rxq);
	/*
	 * Prepares the mbuf fields for the offloads and the RSS types, also while the queue runs.
	 */
	void (*prepare_fields)(struct pinion_rxq *rxq);
	/* Gives the card the WQEs up to `posted`, after creation or a reset. */
	int (*run)(struct pinion_rxq *rxq);
	/* Makes the card let go of the buffers, and discards the CQEs that are left. */
	int (*reset)(struct pinion_rxq *rxq);
	/* Only discards them. Each frame counts as lost, also that of a CQE that stopped the queue.
	 */
	void (*discard)(struct pinion_rxq *rxq);
	/* Arms the CQ, for an interrupt at the next packet. */
	int (*arm)(struct pinion_rxq *rxq);
	const char *(*error_text)(unsigned int syndrome);
	/* These two are ethdev's, and NULL if the path cannot look at CQEs without taking them. */
	pinion_rx_count_t (*queue_count)(void *queue);
	int (*descriptor_status)(void *queue, uint16_t offset);
};

static inline void
pinion_rxq_lose(struct pinion_rxq *rxq, enum pinion_counter cause, uint32_t frames)
{
	pinion_count_loss(&rxq->counters, rxq->config, PINION_RX, rxq->index, cause, frames);
}

/* Does that for an error CQE, which mlx4 and mlx5 number alike. A flushed WQE had no frame. */
static inline void
pinion_rxq_lose_to(struct pinion_rxq *rxq, uint8_t syndrome, uint32_t frames)
{
	if (syndrome == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR)
		pinion_rxq_lose(rxq, PINION_LONG_FRAMES, frames);
	else if (syndrome != MLX5_CQE_SYNDROME_WR_FLUSH_ERR)
		pinion_rxq_lose(rxq, PINION_FAILED_FRAMES, frames);
}

static inline uint64_t
pinion_rxq_offloads(const struct pinion_rxq *rxq)
{
	return (rxq->offloads | rxq->config->rx_offloads) & ~rxq->offloads_off;
}

static inline bool
pinion_rxq_keeps_crc(const struct pinion_rxq *rxq)
{
	return pinion_rxq_offloads(rxq) & RTE_ETH_RX_OFFLOAD_KEEP_CRC;
}

/* Returns the kind of tunnel that a card finds at a UDP port. Only VXLAN can have further ones. */
static __rte_always_inline uint32_t
pinion_tunnel_at_port(rte_be16_t port)
{
	if (likely(port == RTE_BE16(RTE_VXLAN_DEFAULT_PORT)))
		return RTE_PTYPE_TUNNEL_VXLAN;
	switch (rte_be_to_cpu_16(port)) {
	case RTE_GENEVE_DEFAULT_PORT:
		return RTE_PTYPE_TUNNEL_GENEVE;
	case RTE_VXLAN_GPE_DEFAULT_PORT:
		return RTE_PTYPE_TUNNEL_VXLAN_GPE;
	case RTE_GTPU_UDP_PORT:
		return RTE_PTYPE_TUNNEL_GTPU;
	case PINION_MPLS_UDP_PORT:
		return RTE_PTYPE_TUNNEL_MPLS_IN_UDP;
	default:
		return RTE_PTYPE_TUNNEL_VXLAN;
	}
}

static inline void
pinion_rxq_want_extras(struct pinion_rxq *rxq, enum pinion_rx_extra extras)
{
	__atomic_fetch_or(&rxq->extras, extras, __ATOMIC_SEQ_CST);
}

/*
 * What a burst returns from a queue that is not running. Rx has no epoch, so this is how the
 * control thread learns that no burst is inside.
 */
static __rte_noinline __rte_cold __rte_unused uint16_t
rx_decline(struct pinion_rxq *rxq)
{
	if (pinion_queue_is(&rxq->state, PINION_QUEUE_FAILING))
		pinion_queue_change_state(&rxq->state, PINION_QUEUE_FAILING, PINION_QUEUE_FAILED);
	return 0;
}

static __rte_always_inline struct rte_mbuf **
rx_mbuf_at(const struct pinion_rxq *rxq, uint32_t wqe, size_t segment)
{
	return &rxq->mbufs[segment * rxq->size + (wqe & (rxq->size - 1))];
}

static __rte_always_inline uintptr_t
rx_address(const struct pinion_rx_segment *segment, const struct rte_mbuf *m)
{
	return (uintptr_t)m->buf_addr + segment->offset;
}

/*
 * Finds the lkey of an Rx buffer, by binary search in its pool's own ranges, which cannot change
 * while the queue runs. A buffer in none of them gets an lkey that does not cover it, so the card
 * reports an error.
 */
static __rte_always_inline rte_be32_t
rx_lookup_lkey(const struct pinion_rx_segment *segment, uintptr_t address)
{
	const struct pinion_mr_range *range = segment->ranges;

	for (uint32_t count = segment->range_count; count > 1; count -= count / 2)
		if (range[count / 2].start <= address)
			range += count / 2;
	return range->lkey;
}

static __rte_always_inline void
rx_set_fields(struct rte_mbuf *m, const struct pinion_rx_fields *fields, uint32_t length)
{
	memcpy(RTE_PTR_ADD(m, offsetof(struct rte_mbuf, data_off)), fields, sizeof(*fields));
	m->pkt_len = length;
	m->data_len = length;
}

/* Links to a WQE's first mbuf the further ones that its frame has filled. */
static __rte_always_inline void
rx_link_chain(struct pinion_rxq *rxq, uint32_t wqe, struct rte_mbuf *head)
{
	struct pinion_rx_segment *segment = rxq->segments;
	struct rte_mbuf **place = rx_mbuf_at(rxq, wqe, 0), *last = head;
	const size_t row = rxq->size, most = rxq->segment_count;
	uint32_t length = head->pkt_len;
	size_t count = 1;

	for (; length > segment->room && count < most; count++) {
		last->data_len = segment->room;
		length -= segment++->room;
		place += row;
		last = last->next = *place;
		*place = NULL;
		segment->missing++;
		last->data_off = segment->offset;
		last->ol_flags = segment->ol_flags;
	}
	last->data_len = length;
	head->nb_segs = count;
}

/* Skips the oldest WQE, whose frame is of no use. */
static __rte_always_inline void
rx_skip(struct pinion_rxq *rxq)
{
	rte_mbuf_raw_free(*rx_mbuf_at(rxq, rxq->taken++, 0));
}

#endif /* PINION_QUEUE_RXQ_H */
