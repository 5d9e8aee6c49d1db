/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The part of a Tx queue that every data path has: its state, the mbufs that the card still holds,
 * and the accounts of its SQ. The SQ is counted in slots, which are WQEBBs on the direct paths and
 * SGEs on the verbs path.
 *
 * A burst that asks for a CQE is called signalled, and mbufs stay in the queue until such a CQE has
 * come. A CQE costs a PCIe write, and reading one that the card has just written costs a cache
 * miss. So a queue is patient while the application can spare its mbufs: it signals only every 32
 * packets, and reads each CQE one signal late. Otherwise it signals each burst, and takes every CQE
 * that has come. Whoever needs to know about unsignalled WQEs has a NOP posted behind them.
 */
#ifndef PINION_QUEUE_TXQ_H
#define PINION_QUEUE_TXQ_H

#include <infiniband/mlx5dv.h>

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include "queue/queue.h"

#define PINION_TX_MIN_RING 64
/* A card that needs inline bytes wants at least these: an Ethernet header with a VLAN tag. */
#define PINION_INLINE_HEADER 18u

/* With a VLAN tag, such headers leave room in a WQE for the longest chain. */
#define PINION_TSO_MAX_HEADERS 256u
#define PINION_TSO_MAX_PACKET (128u * 1024)

#define PINION_TX_CHECKSUMS                                                                        \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM |                            \
	 RTE_ETH_TX_OFFLOAD_UDP_CKSUM)
#define PINION_TX_TSO (RTE_ETH_TX_OFFLOAD_TCP_TSO | PINION_TX_TUNNEL_TSO)
#define PINION_TX_TUNNEL_TSO                                                                       \
	(RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO | RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO |                       \
	 RTE_ETH_TX_OFFLOAD_GENEVE_TNL_TSO | RTE_ETH_TX_OFFLOAD_IPIP_TNL_TSO |                     \
	 RTE_ETH_TX_OFFLOAD_IP_TNL_TSO | RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO)

#define PINION_MISSES 32u

/* A patient queue lets at most so many packets go unsignalled. */
#define PINION_TX_SIGNAL_PACKETS 32u
/* A queue is not patient for so many packets after its start, or after a call for its mbufs. */
#define PINION_TX_HURRY_PACKETS 1024u

/* The queue's heads at a signalled WQE. Its CQE moves each `done` there. */
struct pinion_tx_mark {
	uint32_t wqe_head;
	uint32_t head;
	uint32_t bounce_head;
	uint32_t unused; /* makes the size a power of two */
};

/* How another thread gets a NOP into the SQ of an idle queue; see request_signal(). */
enum pinion_tx_request {
	PINION_TX_NO_REQUEST,
	PINION_TX_REQUESTED, /* the next burst will signal, unless the requester comes first */
	PINION_TX_POSTING,   /* the requester is writing the NOP, so a burst must keep out */
};

/*
 * Each data path's own queue type begins with this. Indices do not wrap with their rings, and each
 * `done` trails its `head` by what the card holds.
 */
struct pinion_txq {
	/* Every burst uses these, up to the first two counters. */
	uint32_t epoch;
	uint32_t state;
	uint32_t head; /* packets whose mbufs the card is to read */
	uint32_t done;
	uint32_t freed;
	uint32_t mbuf_mask;
	uint32_t wqe_head; /* slots */
	uint32_t wqe_done;
	uint32_t wqe_last; /* where the latest WQE begins */
	uint32_t wqe_mask;
	/* So many of the oldest packets are freed one by one. The rest go to bulk_pool unread. */
	uint32_t mixed;
	uint32_t size; /* the most packets that the card may hold */
	struct rte_mempool *bulk_pool;
	/* This ring has twice the size, as a burst posts first and frees afterwards. */
	struct rte_mbuf **mbufs;

	struct pinion_tx_mark *marks; /* a ring as long as the SQ, in the order of the CQEs */
	const struct pinion_mr_table *mr_table;
	uint32_t min_length;
	uint32_t length_span; /* up to the longest frame; one field, as the MTU may change */
	uint32_t bounce_head; /* bytes */
	uint32_t bounce_done;
	uint32_t signals; /* CQEs asked for */
	uint32_t signalled_head;
	uint32_t signalled_wqe_head;
	uint8_t request; /* enum pinion_tx_request */
	bool freeing;	 /* a free callback is running, and must not get into the queue */
	bool fast_free;
	bool large_pool;	/* bulk_pool can spare the mbufs that a patient queue holds */
	uint64_t patient_from;	/* the count of packets from which the queue may be patient */
	uint64_t offload_flags; /* the mbuf flags that matter to the offloads which are on */
	struct pinion_counters counters;

	uint32_t large_pool_size;
	uint32_t max_tso;
	uint8_t max_chain;
	uint8_t padded_length; /* the general way of sending pads shorter frames to this */

	/* Data that has no lkey is copied into the bounce ring, which has one. */
	uint32_t bounce_size;
	char *bounce; /* NULL if such packets are dropped */
	rte_be32_t bounce_lkey;
	uint32_t misses_reported;
	struct pinion_mr_miss misses[PINION_MISSES];

	/* Only the control path writes these. */
	uint32_t misses_served __rte_cache_aligned;
	struct pinion_mr_reader reader;
	const struct pinion_config *config;
	const struct pinion_txq_ops *ops; /* valid only in the primary */
	uint64_t uar_offset; /* of the doorbell in the uverbs file, for other processes to map */
	struct pinion_mr_region *bounce_region;
	struct ibv_cq *cq_object;
	struct ibv_qp *qp;
	uint16_t index;
	bool deferred; /* not started with the port */
	bool restart_refused;
	bool cq_broken; /* the CQ and the QP are to be created anew */
	bool post_error_logged;
	int post_error; /* the errno of a refused ibv_post_send(), which leaves no CQE */
	int socket;
};

struct pinion_tx_progress {
	uint32_t unfinished; /* slots that the card has not reported as sent */
	uint32_t first;	     /* the first of them */
	bool failed;	     /* whether that WQE ended in an error */
	uint8_t syndrome;
	uint8_t vendor_syndrome;
};

struct pinion_tx_amount {
	uint32_t packets;
	uint32_t bytes;
};

/* What a data path does for a Tx queue. */
struct pinion_txq_ops {
	size_t size; /* of the path's queue type */
	/* Settles the form of the WQEs, and returns how many slots the SQ is to have. */
	uint32_t (*plan)(struct pinion_txq *txq);
	/* Creates the CQ and the QP, in RESET. Returns 0 or a negative errno. */
	int (*create)(struct pinion_txq *txq);
	/* Frees what is the data path's own, also after a creation that failed. May be NULL. */
	void (*destroy)(struct pinion_txq *txq);
	/* After a reset of the QP, discards the CQEs that are left and goes back to slot 0. */
	void (*rewind)(struct pinion_txq *txq);
	/* For the queue's owner, outside a burst: takes the CQEs that have come. */
	void (*poll)(struct pinion_txq *txq);
	/*
	 * Posts a NOP that asks for a CQE, through this UAR or, with NULL, through the primary's.
	 * The operation is NULL if the path signals every burst.
	 */
	void (*signal)(struct pinion_txq *txq, volatile uint64_t *uar);
	/* Returns what the statistics have counted for the WQEs from this slot to the head. */
	struct pinion_tx_amount (*count_from)(const struct pinion_txq *txq, uint32_t slot);
	/* Any thread may call these two, beside a burst. */
	struct pinion_tx_progress (*progress)(struct pinion_txq *txq);
	bool (*holds_lkey)(const struct pinion_mr_reader *reader, rte_be32_t lkey);
	const char *(*error_text)(unsigned int syndrome);
	/* Words the queue's mode, where that takes more than its burst's name. May be NULL. */
	void (*name_mode)(const struct pinion_txq *txq, const char *burst,
			  struct rte_eth_burst_mode *mode);
};

static __rte_always_inline struct rte_mbuf **
tx_mbufs_at(const struct pinion_txq *txq, uint32_t index)
{
	return &txq->mbufs[index & txq->mbuf_mask];
}

static __rte_always_inline uint32_t
tx_mbufs_before_wrap(const struct pinion_txq *txq, uint32_t index)
{
	return (~index & txq->mbuf_mask) + 1;
}

static __rte_always_inline struct pinion_tx_mark *
tx_mark_at(const struct pinion_txq *txq, uint32_t signal)
{
	return &txq->marks[signal & txq->wqe_mask];
}

static __rte_always_inline uint32_t
tx_slots_before_wrap(const struct pinion_txq *txq)
{
	return (~txq->wqe_head & txq->wqe_mask) + 1;
}

static __rte_always_inline uint32_t
tx_mbuf_room(const struct pinion_txq *txq)
{
	return txq->size - (txq->head - txq->done);
}

static __rte_always_inline uint32_t
tx_sq_room(const struct pinion_txq *txq)
{
	return txq->wqe_mask + 1 - (txq->wqe_head - txq->wqe_done);
}

static __rte_always_inline bool
tx_length_fits(const struct pinion_txq *txq, uint32_t length)
{
	return length - txq->min_length <= txq->length_span;
}

/*
 * Finds the range, and so the lkey, of a buffer. The previous packet's is mostly right, and spares
 * the lookup in the MR table.
 */
static __rte_always_inline const struct pinion_mr_range *
tx_lookup_range(const struct pinion_txq *txq, const struct pinion_mr_range *recent,
		uintptr_t address, size_t length, enum pinion_mr_reach reach)
{
	if (likely(address >= recent->start && address + length <= recent->end))
		return recent;
	return pinion_mr_table_find(txq->mr_table, address, length, reach);
}

static __rte_always_inline void
tx_set_data_seg(struct mlx5_wqe_data_seg *segment, uintptr_t address, uint32_t length,
		rte_be32_t lkey)
{
	/* DPDK's byte swaps are assembly, and so never become MOVBE. */
	segment->byte_count = htobe32(length);
	segment->lkey = lkey;
	segment->addr = htobe64(address);
}

/* Accounts for the WQEs just written, of which the last has so many slots. */
static __rte_always_inline void
tx_commit(struct pinion_txq *txq, uint32_t slots, uint32_t last_slots, uint32_t packets,
	  uint32_t bytes)
{
	txq->counters.total[PINION_PACKETS] += packets;
	txq->counters.total[PINION_BYTES] += bytes;
	txq->wqe_head += slots;
	txq->wqe_last = txq->wqe_head - last_slots;
}

static __rte_always_inline bool
tx_is_patient(const struct pinion_txq *txq)
{
	return txq->large_pool & (txq->counters.total[PINION_PACKETS] >= txq->patient_from);
}

/* Ends the queue's patience for a while, as someone may be waiting for mbufs. */
static __rte_always_inline void
tx_hurry(struct pinion_txq *txq)
{
	txq->patient_from = txq->counters.total[PINION_PACKETS] + PINION_TX_HURRY_PACKETS;
}

static __rte_always_inline bool
tx_has_unsignalled(const struct pinion_txq *txq)
{
	return txq->wqe_head != txq->signalled_wqe_head;
}

/* Notes that the latest WQE asks for a CQE. */
static __rte_always_inline void
tx_note_signal(struct pinion_txq *txq)
{
	struct pinion_tx_mark *mark = tx_mark_at(txq, txq->signals++);

	mark->wqe_head = txq->signalled_wqe_head = txq->wqe_head;
	mark->head = txq->signalled_head = txq->head;
	mark->bounce_head = txq->bounce_head;
}

static __rte_always_inline void
tx_complete(struct pinion_txq *txq, const struct pinion_tx_mark *mark)
{
	txq->wqe_done = mark->wqe_head;
	txq->done = mark->head;
	txq->bounce_done = mark->bounce_head;
}

/* Has every packet so far freed one by one, and not put into bulk_pool unread. */
static __rte_always_inline void
tx_mark_mixed(struct pinion_txq *txq)
{
	txq->mixed = txq->head - txq->freed;
}

/*
 * Has the burst free a packet that the card need not read, because it was inlined or dropped. It
 * goes in front of those that are done, where the ring always has room.
 */
static __rte_always_inline void
tx_free_soon(struct pinion_txq *txq, struct rte_mbuf *m)
{
	*tx_mbufs_at(txq, txq->freed - 1) = m;
	txq->mixed++;
	/* A process that is killed here must not leave a stale pointer to be freed. */
	rte_compiler_barrier();
	txq->freed--;
}

#endif /* PINION_QUEUE_TXQ_H */
