/* SPDX-License-Identifier: BSD-3-Clause */

/* Receive queues: one mbuf to a descriptor, and one completion to a packet. */
#ifndef PINION_RX_H
#define PINION_RX_H

#include <rte_mbuf.h>

#include "pinion_mr.h"
#include "pinion_queue.h"

#define PINION_RX_MIN_RING 16
/* Descriptors are refilled in batches of this many, or of a quarter of a small ring. */
#define PINION_RX_REFILL 32
/* How many packets ahead a burst prefetches. */
#define PINION_RX_AHEAD 4

/* Byte 29 of a completion: fragment (1 bit), L4 type (3), L3 type (2), and two others. */
#define PINION_RX_KINDS 64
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

struct pinion_rxq {
	/* Every burst. */
	struct pinion_cq cq; /* inside a compressed block, its index is that of the group */
	uint32_t state;
	uint32_t taken;	     /* descriptors whose mbuf has left the ring */
	uint32_t posted;     /* descriptors given to the card */
	uint32_t batch;	     /* a power of two */
	uint32_t block_left; /* packets of the current compressed block */
	uint32_t block_done;
	const struct pinion_rx_fields *block_fields;
	struct rte_mbuf **mbufs;

	/* Every refill. */
	struct rte_mempool *mp __rte_cache_aligned;
	struct mlx5_wqe_data_seg *wqes;
	volatile rte_be32_t *record;
	/* If not 0, each buffer is this far from its mbuf, and has the key of windows[0]. */
	uint32_t data_offset;
	uint16_t headroom;
	uint16_t room; /* for a frame */
	struct pinion_mr_window *windows;
	uint32_t window_count;
	struct pinion_counters counters;

	struct pinion_rx_fields fields[PINION_RX_KINDS] __rte_cache_aligned;

	/* The control path. */
	struct pinion_port *port;
	struct pinion_mr_pool *pool;
	struct ibv_cq *cq_object;
	struct ibv_wq *wq;
	uint32_t size;
	uint16_t index;
	uint8_t syndrome;	/* that stopped the queue */
	uint8_t frame_syndrome; /* that cost just one frame */
	bool frame_error_logged;
	unsigned int recovery_attempts;
	bool deferred; /* not started with the port */
};

int pinion_rxq_create(struct pinion_port *port, uint16_t index, uint16_t descriptors, int socket,
		      struct rte_mempool *mp, struct pinion_rxq **created);
void pinion_rxq_destroy(struct pinion_rxq *rxq);
/* Returns -EINVAL, with a message, if such frames do not fit the mbufs. */
int pinion_rxq_check_mtu(const struct pinion_rxq *rxq, uint16_t mtu);
/* Creates the card's rings, which the RSS table needs even if the queue is stopped. */
int pinion_rxq_open(struct pinion_rxq *rxq);
/* Also stops the queue. Harmless on one that is not open. */
void pinion_rxq_close(struct pinion_rxq *rxq);
/* Fills the ring of an open queue, and empties it. A failure changes nothing. */
int pinion_rxq_start(struct pinion_rxq *rxq);
int pinion_rxq_stop(struct pinion_rxq *rxq);
/* For the control thread: restarts the queue if it has failed. */
void pinion_rxq_recover(struct pinion_rxq *rxq);

/* The parts of a burst that are not worth inlining. */
void pinion_rx_write_descriptors(struct pinion_rxq *rxq, uint32_t slot, uint32_t count);
/* Takes mbufs from the pool and writes their descriptors. Returns false if it has too few. */
bool pinion_rx_refill_any(struct pinion_rxq *rxq, uint32_t slot, uint32_t count);
/* Deals with a completion that has no good packet. Returns whether the burst may go on. */
bool pinion_rx_take_error(struct pinion_rxq *rxq);

uint16_t pinion_rx_burst_scalar(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_rx_burst_avx2(void *queue, struct rte_mbuf **packets, uint16_t count);

static __rte_always_inline void
pinion_rx_ring_doorbell(struct pinion_rxq *rxq)
{
	pinion_cq_release(&rxq->cq);
	/* The card must find the descriptors, and room for their completions. */
	rte_io_wmb();
	*rxq->record = rte_cpu_to_be_32(rxq->posted & UINT16_MAX);
}

#endif /* PINION_RX_H */
