/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Receive queues: one descriptor and one completion to a packet.
 *
 * A descriptor has one mbuf, and only those from taken to posted have theirs. Where frames are
 * scattered or split, it has one for each segment: a packet then takes those that it fills and
 * leaves NULL in their place, and the others stay for the next lap.
 */
#ifndef PINION_RX_H
#define PINION_RX_H

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include "mr/mr.h"
#include "pinion_compat.h"
#include "queue/queue.h"

#define PINION_RX_MIN_RING 16
/* Descriptors are refilled in batches of this many, or of a quarter of a small ring. */
#define PINION_RX_REFILL 32
/* How many packets ahead a burst prefetches. */
#define PINION_RX_AHEAD 4

#define PINION_RX_MAX_SEGMENTS 16

/*
 * Bits 2 to 10 of a completion's bytes 28 and 29 give its kind. From the top: good checksums at
 * L4, L3 and L2, fragment, L4 type (3 bits), and L3 type (2).
 */
#define PINION_RX_KINDS 512
#define PINION_RX_KIND_L3_OK (MLX5_CQE_L3_OK << 6)
#define PINION_RX_KIND_L4_OK (MLX5_CQE_L4_OK << 6)
/* A rule's flow tag is its mark plus one, or this if it only flags the packet. */
#define PINION_TAG_FLAG 0xffffffu
/* Where a completion has its RSS hash; rdma-core's structure does not name it. */
#define PINION_CQE_HASH_OFFSET 12

/*
 * A compressed block of n packets takes n completion slots. The first has n as its length, and
 * the fields that they share. Groups of eight of these stand in slots 1, 8, 16 and so on.
 */
struct pinion_mini_cqe {
	rte_be32_t hash;
	rte_be32_t length;
};

#define PINION_RX_GROUP (sizeof(struct mlx5_cqe64) / sizeof(struct pinion_mini_cqe))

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

/* What only some queues need from a completion. It costs a second pass over the packets. */
enum pinion_rx_extra {
	PINION_RX_VLAN = 1 << 0,
	PINION_RX_FLOW = 1 << 1, /* rules may mark packets, and hash other types than the port */
	PINION_RX_TIMESTAMP = 1 << 2,
};

/* One of a descriptor's buffers. */
struct pinion_rx_segment {
	struct rte_mempool *mp;
	struct pinion_mr_range *windows;
	uint32_t window_count;
	uint16_t offset;
	uint16_t room;
	uint64_t ol_flags; /* of an mbuf fresh from the pool */
	struct pinion_mr_pool
		*pool; /* NULL if it only repeats the last that the application gave */
};

struct pinion_rxq {
	/* Every burst. */
	struct pinion_cq cq; /* inside a compressed block, its index is that of the group */
	uint32_t state;
	uint32_t taken;	     /* descriptors whose mbuf has left the ring */
	uint32_t posted;     /* descriptors given to the card */
	uint16_t batch;	     /* a power of two */
	uint16_t extras;     /* enum pinion_rx_extra; while the queue runs, only added to */
	uint32_t block_left; /* packets of the current compressed block */
	uint32_t block_done;
	const struct pinion_rx_fields *block_fields;
	struct rte_mbuf **mbufs;

	/* Every refill. */
	struct mlx5_wqe_data_seg *wqes __rte_cache_aligned;
	volatile rte_be32_t *record;
	/* If not 0, each buffer is this far from its mbuf, and all have one key. */
	uint32_t data_offset;
	uint32_t block_end;	/* the index behind the latest compressed block */
	struct rte_mempool *mp; /* of the first segment */
	struct pinion_counters counters;

	struct pinion_rx_fields fields[PINION_RX_KINDS] __rte_cache_aligned;
	struct mlx5_cqe64 block_title; /* kept for the extras */
	uint64_t timestamp_flag;
	int timestamp_offset;

	uint32_t size; /* in descriptors */
	uint16_t segment_count;
	uint16_t segment_stride; /* the card's descriptors have a power of two */
	struct pinion_rx_segment segments[PINION_RX_MAX_SEGMENTS];

	/* The control path. */
	struct pinion_port *port;
	const struct pinion_rx_ring_ops *ring;
	struct ibv_comp_channel *channel; /* for interrupts */
	struct ibv_cq *cq_object;
	struct ibv_wq *wq;
	struct pinion_verbs_rx *verbs;
	uint64_t offloads;     /* beside the port's */
	uint64_t offloads_off; /* of the port's, turned off for this queue */
	uint32_t mbufs_asked;  /* ethdev's number of descriptors */
	uint32_t interrupts;   /* taken so far */
	uint16_t segments_given;
	uint16_t index;
	uint8_t syndrome;	/* that stopped the queue */
	uint8_t frame_syndrome; /* that cost just one frame */
	bool frame_error_logged;
	bool strips; /* as the card has been told */
	unsigned int recovery_attempts;
	bool deferred; /* not started with the port */
};

/* What a data path does for the control path. Those that can fail return a negative errno. */
struct pinion_rx_ring_ops {
	int (*create)(struct pinion_rxq *rxq);
	/* Also undoes a creation that failed. */
	void (*destroy)(struct pinion_rxq *rxq);
	/* Gives the card the descriptors up to posted, after creation or a reset. */
	int (*run)(struct pinion_rxq *rxq);
	/* Makes the card let go of the buffers, and passes over the completions that are left. */
	int (*reset)(struct pinion_rxq *rxq);
	/* Asks for an interrupt at the next packet. */
	int (*arm)(struct pinion_rxq *rxq);
	const char *(*error_text)(uint8_t syndrome);
};

extern const struct pinion_rx_ring_ops pinion_rx_direct_ring;

/* pinion_rxq.c. Without a pool, the configuration has the segments. */
int pinion_rxq_create(struct pinion_port *port, uint16_t index, uint16_t descriptors, int socket,
		      const struct rte_eth_rxconf *conf, struct rte_mempool *mp,
		      struct pinion_rxq **created);
void pinion_rxq_destroy(struct pinion_rxq *rxq);
uint64_t pinion_rxq_offloads(const struct pinion_rxq *rxq);
/* Creates the card's rings, which the RSS table needs even if the queue is stopped. */
int pinion_rxq_open(struct pinion_rxq *rxq);
/* Also stops the queue. Harmless on one that is not open. */
void pinion_rxq_close(struct pinion_rxq *rxq);
/* Fills the ring of an open queue, and empties it. A failure changes nothing. */
int pinion_rxq_start(struct pinion_rxq *rxq);
int pinion_rxq_stop(struct pinion_rxq *rxq);
/* For the control thread: restarts the queue if it has failed. */
void pinion_rxq_recover(struct pinion_rxq *rxq);
/* For the rings that are work queues. */
int pinion_rxq_set_wq_state(struct pinion_rxq *rxq, enum ibv_wq_state state);
int pinion_rxq_reset_wq(struct pinion_rxq *rxq);

/* pinion_rx_segments.c: the pools of a queue, and how a frame is spread over their buffers. */
int pinion_rx_segments_acquire(struct pinion_rxq *rxq, const struct rte_eth_rxconf *conf,
			       struct rte_mempool *mp);
void pinion_rx_segments_release(struct pinion_rxq *rxq);
/* Fails, with a message, if such frames do not fit the mbufs or an open queue's descriptors. */
int pinion_rx_segments_check(const struct pinion_rxq *rxq, uint16_t mtu);
/* Shapes the ring for the port's MTU. */
int pinion_rx_segments_lay_out(struct pinion_rxq *rxq);
/* Fixes the pools' keys, and lets go of them. Stopping also undoes a start that failed. */
int pinion_rx_segments_start(struct pinion_rxq *rxq);
void pinion_rx_segments_stop(struct pinion_rxq *rxq);

/* pinion_rx_offloads.c: what the mbufs say of their packets. */
/* May be called again while the queue runs. */
void pinion_rx_prepare_fields(struct pinion_rxq *rxq);
int pinion_rx_prepare_extras(struct pinion_rxq *rxq);
void pinion_rx_want_extras(struct pinion_rxq *rxq, enum pinion_rx_extra extras);
/* Makes the card follow the queue's offloads. */
int pinion_rx_update_vlan_strip(struct pinion_rxq *rxq);
/* For packets whose completions are this far apart, from the first one's on. */
void pinion_rx_add_extras(const struct pinion_rxq *rxq, struct rte_mbuf **packets, uint32_t count,
			  const struct mlx5_cqe64 *cqe, size_t step);

/* pinion_rx_interrupts.c. Opening needs the queues open, and closing may come without it. */
int pinion_rx_interrupts_open(struct rte_eth_dev *dev);
void pinion_rx_interrupts_close(struct rte_eth_dev *dev);
int pinion_rx_interrupt_enable(struct rte_eth_dev *dev, uint16_t index);
int pinion_rx_interrupt_disable(struct rte_eth_dev *dev, uint16_t index);

/* pinion_rx_slow.c: the parts of a burst that are not worth inlining. */
void pinion_rx_write_descriptors(struct pinion_rxq *rxq, uint32_t slot, uint32_t count);
/* Takes mbufs from the pool and writes their descriptors. Returns false if it has too few. */
bool pinion_rx_refill_any(struct pinion_rxq *rxq, uint32_t slot, uint32_t count);
/* Deals with a completion that has no good packet. Returns whether the burst may go on. */
bool pinion_rx_take_error(struct pinion_rxq *rxq);
pinion_rx_count_t pinion_rx_count_ready(void *queue);
int pinion_rx_descriptor_status(void *queue, uint16_t offset);

uint16_t pinion_rx_burst_scalar(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_rx_burst_avx2(void *queue, struct rte_mbuf **packets, uint16_t count);
/* pinion_rx_chains.c */
/* Writes a whole ring of descriptors with several segments. */
void pinion_rx_write_chains(struct pinion_rxq *rxq);
/* Hands a queue with one segment on to the scalar burst. */
uint16_t pinion_rx_burst_chains(void *queue, struct rte_mbuf **packets, uint16_t count);

static __rte_always_inline const struct pinion_rx_fields *
pinion_rx_fields_for(const struct pinion_rxq *rxq, const volatile struct mlx5_cqe64 *cqe)
{
	const volatile rte_be32_t *ending_in_29 =
		RTE_PTR_ADD(cqe, offsetof(struct mlx5_cqe64, vlan_info) - 4);
	rte_be32_t bytes;
	size_t times_four;

	/* Masking the kind in place saves two shifts. DPDK's swap is assembly, so never MOVBE. */
	memcpy(&bytes, (const void *)ending_in_29, sizeof(bytes));
	times_four = be32toh(bytes) & (PINION_RX_KINDS - 1) * 4;
	return RTE_PTR_ADD(rxq->fields, times_four * (sizeof(rxq->fields[0]) / 4));
}

static __rte_always_inline void
pinion_rx_ring_doorbell(struct pinion_rxq *rxq)
{
	pinion_cq_release(&rxq->cq);
	/* The card must find the descriptors, and room for their completions. */
	rte_io_wmb();
	*rxq->record = rte_cpu_to_be_32(rxq->posted & UINT16_MAX);
}

#endif /* PINION_RX_H */
