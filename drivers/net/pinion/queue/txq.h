/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Send queues. A descriptor (WQE) is a run of 16-byte segments, rounded up to 64-byte blocks: a
 * control segment, an Ethernet segment, and data. Under SEND the data is one packet; under eMPW
 * each data segment is a packet of its own.
 *
 * The last descriptor of each burst asks for a completion, so the completion queue alone tells
 * any thread what an idle queue has sent. Every packet stays in the queue until then.
 */
#ifndef PINION_TX_H
#define PINION_TX_H

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "mr/mr.h"
#include "queue/queue.h"

#define PINION_TX_MIN_RING 64
#define PINION_TX_MAX_CHAIN 40

#define PINION_SEGMENT sizeof(struct mlx5_wqe_data_seg)
#define PINION_BLOCK_SEGMENTS 4u
#define PINION_HEADER_SEGMENTS 2u
#define PINION_WQE_SEGMENTS 60u
/* A SEND's inline bytes begin in the last two of its Ethernet segment. */
#define PINION_INLINE_OFFSET (PINION_HEADER_SEGMENTS * PINION_SEGMENT - 2)
/* The card wants at least this many, if any: an Ethernet header with a VLAN tag. */
#define PINION_INLINE_HEADER 18u
/* Fits a descriptor, and is a whole number of vectors. */
#define PINION_EMPW_PACKETS 56u

#define PINION_OPCODE_EMPW 0x29
/* Completion mode: none, unless this is the first descriptor to fail. */
#define PINION_CQE_ON_FIRST_ERROR (1 << 2)

/* With a VLAN tag, they leave room in a descriptor for the longest chain. */
#define PINION_TSO_MAX_HEADERS 256u
#define PINION_TSO_MAX_PACKET (128u * 1024)

/* Twice what the longest packet may need, as a copy does not wrap. */
#define PINION_BOUNCE_SIZE (128u * 1024)
#define PINION_TSO_BOUNCE_SIZE (256u * 1024)
#define PINION_MISSES 32u
#define PINION_REFUSED_POOLS 16u

/* How runs of ordinary packets are posted. Those that inline come last. */
enum pinion_tx_style {
	PINION_TX_EMPW,
	PINION_TX_SEND,
	PINION_TX_EMPW_INLINE,
	PINION_TX_SEND_INLINE,
};

/* What the queue remembers of a descriptor, at the index of its first block. */
struct pinion_tx_mark {
	/* The low halves of the counters before it. */
	uint32_t packets;
	uint32_t bytes;
	/* Only for the last of a burst: the heads after it. */
	uint32_t wqe_head;
	uint32_t head;
	uint32_t bounce_head;
};

struct pinion_tx_miss {
	uintptr_t address;
	const struct rte_mempool *pool; /* that owns the buffer, if any */
	bool foreign;			/* the address is a secondary process's */
};

/* Indices never wrap with their rings. Each "done" trails its "head" by what the card holds. */
struct pinion_txq {
	/* Every burst. */
	uint32_t epoch;
	uint32_t state;
	uint32_t head; /* packets */
	uint32_t done;
	uint32_t freed;
	uint32_t mbuf_mask;
	uint32_t wqe_head; /* blocks */
	uint32_t wqe_done;
	uint32_t wqe_last;
	uint32_t wqe_mask;
	/* The oldest so many packets need a closer look. Later ones go back to bulk_pool as they
	 * are. */
	uint32_t mixed;
	uint32_t size; /* the most packets that the card may hold */
	struct rte_mempool *bulk_pool;
	/* Twice the size: a burst posts first, and then frees. */
	struct rte_mbuf **mbufs;

	struct pinion_cq cq __rte_cache_aligned;
	struct mlx5_wqe_data_seg *wqes;
	struct pinion_tx_mark *marks;
	const struct pinion_mr_table *keys;
	volatile rte_be32_t *record;
	volatile uint64_t *doorbell;

	rte_be64_t number __rte_cache_aligned; /* of the queue, placed for a control segment */
	uint64_t
		checksums; /* the start of the Ethernet segment, for the packets now being posted */
	uint32_t min_length;
	uint32_t length_span; /* up to the longest frame; one field, as the MTU may change */
	uint8_t style;	      /* enum pinion_tx_style */
	uint8_t max_chain;
	uint16_t min_inline;  /* the leading bytes that every descriptor must hold */
	uint16_t send_inline; /* packets up to this length are copied into a SEND */
	uint16_t empw_inline;
	bool fast_free;
	bool freeing;	      /* a free callback is running, and must not get into the queue */
	uint32_t bounce_head; /* bytes */
	uint32_t bounce_done;
	struct pinion_counters counters;

	uint64_t requests; /* the mbuf flags that ask for an offload which is on */
	uint32_t max_tso;
	struct pinion_verbs_tx *verbs; /* NULL on the direct path */

	/* Buffers that have no key. */
	uint32_t bounce_size;
	char *bounce; /* NULL if they are dropped */
	rte_be32_t bounce_key;
	uint32_t misses_reported;
	struct pinion_tx_miss misses[PINION_MISSES];

	/* The control path. */
	uint32_t misses_served __rte_cache_aligned;
	/* The latest pools that could get no key, and are not worth waiting for. */
	const struct rte_mempool *refused_pools[PINION_REFUSED_POOLS];
	uint32_t refusals;
	uint64_t pools_freed; /* when the refusals were last forgotten */
	struct pinion_mr_reader reader;
	struct pinion_port *port;
	const struct pinion_tx_ring_ops *ring;
	uint64_t doorbell_place; /* its offset in the device's file, for other processes to map */
	struct pinion_mr_region *bounce_region;
	struct ibv_cq *cq_object;
	struct ibv_qp *qp;
	uint16_t index;
	bool deferred; /* not started with the port */
	bool restart_refused;
	bool post_error_logged;
	int post_error; /* the errno of a refused ibv_post_send(), which leaves no completion */
	int socket;
};

struct pinion_tx_progress {
	uint32_t unfinished; /* blocks that the card has not reported as sent */
	uint32_t first;	     /* the first of them */
	bool failed;	     /* whether that one ended in an error */
	uint8_t syndrome;
	uint8_t vendor_syndrome;
};

/* What a data path does for the control path. */
struct pinion_tx_ring_ops {
	/* Settles the form of the descriptors, and returns how many blocks the ring is to have. */
	uint32_t (*plan)(struct pinion_txq *txq);
	/* Makes the queue pair, in the reset state. Returns 0 or a negative errno. */
	int (*create)(struct pinion_txq *txq);
	/* Frees what belongs to the data path alone, also after a creation that failed. May be
	 * NULL. */
	void (*destroy)(struct pinion_txq *txq);
	/* After a reset: passes over the completions that are left, and goes back to block 0. */
	void (*rewind)(struct pinion_txq *txq);
	/* These two may run beside a burst. */
	struct pinion_tx_progress (*progress)(const struct pinion_txq *txq);
	bool (*holds_key)(const struct pinion_mr_reader *reader, rte_be32_t key);
	const char *(*error_text)(uint8_t syndrome);
};

extern const struct pinion_tx_ring_ops pinion_tx_direct_ring;

/* pinion_txq.c */
int pinion_txq_create(struct pinion_port *port, uint16_t index, uint16_t descriptors, int socket,
		      struct pinion_txq **created);
void pinion_txq_destroy(struct pinion_txq *txq);
void pinion_txq_set_max_frame(struct pinion_txq *txq, uint16_t length);
/* Leaves nothing behind if it fails. */
int pinion_txq_start(struct pinion_txq *txq);
/* Harmless on a queue that is not started. Waits for the card until the deadline, in cycles. */
void pinion_txq_stop(struct pinion_txq *txq, uint64_t deadline);
/* For the control thread: restarts the queue if it has failed. */
void pinion_txq_recover(struct pinion_txq *txq);
/* Takes the queue back from a process that died in a burst, and has it restarted. */
void pinion_txq_reclaim(struct pinion_txq *txq);
/* For the control thread: registers the memory that the bursts found no key for. */
void pinion_txq_serve_misses(struct pinion_txq *txq);

/* pinion_tx_watch.c: these read a direct queue's progress from any thread, and change nothing. */
struct pinion_tx_progress pinion_tx_progress(const struct pinion_txq *txq);
bool pinion_tx_holds_key(const struct pinion_mr_reader *reader, rte_be32_t key);

/* pinion_tx_packet.c: what either data path does with a packet that is out of the ordinary. */
struct pinion_tx_packet {
	struct rte_mbuf *head;
	uint32_t length;
	uint16_t tag_length;  /* of a VLAN tag to insert */
	uint16_t tso_headers; /* 0 unless the card is to segment it */
	bool external;	      /* the processor may be unable to read some of it */
	/* The pointers so far. The queue changes only when they are complete. */
	struct mlx5_wqe_data_seg *segments;
	uint32_t count;
	uint32_t max_count;
	uint32_t bounce_head;
	bool copied;
	bool missed;
};

enum pinion_tx_outcome {
	PINION_TX_READY,
	PINION_TX_MUST_WAIT,
	PINION_TX_DROPPED, /* counted, and kept to be freed */
};

/* Fills in the first part. Drops the packet if no card can send it. */
enum pinion_tx_outcome pinion_tx_measure(struct pinion_txq *txq, struct rte_mbuf *head,
					 struct pinion_tx_packet *packet);
/* Adds pointers to the data behind an offset, or to a copy of what has no key. */
enum pinion_tx_outcome pinion_tx_gather(struct pinion_txq *txq, struct pinion_tx_packet *packet,
					uint32_t offset);
/* As that for the whole packet, but so many bytes lie in a row at the first pointer. */
enum pinion_tx_outcome pinion_tx_gather_with_front(struct pinion_txq *txq,
						   struct pinion_tx_packet *packet, uint32_t front);
/* Accounts for the packet, once its descriptor of so many blocks is in the ring. */
void pinion_tx_keep(struct pinion_txq *txq, const struct pinion_tx_packet *packet, uint32_t blocks);
uint16_t pinion_tx_prepare(void *queue, struct rte_mbuf **packets, uint16_t count);

/* pinion_tx_send.c: posts or drops any one packet. Returns 0 if it has to wait. */
uint32_t pinion_tx_post_any(struct pinion_txq *txq, struct rte_mbuf *head);

/* pinion_tx_runs.c: each posts packets for as long as they suit it, and returns how many. */
uint32_t pinion_tx_post_sends(struct pinion_txq *txq, struct rte_mbuf **packets, uint32_t count);
uint32_t pinion_tx_post_inline_sends(struct pinion_txq *txq, struct rte_mbuf **packets,
				     uint32_t count);
uint32_t pinion_tx_post_chains(struct pinion_txq *txq, struct rte_mbuf **packets, uint32_t count);
uint32_t pinion_tx_post_inline_empw(struct pinion_txq *txq, struct rte_mbuf **packets,
				    uint32_t count);

/* pinion_tx_free.c */
/* Frees the oldest packets, in any mix of pools and kinds. */
void pinion_tx_free_any(struct pinion_txq *txq, uint32_t count);
int pinion_tx_done_cleanup(void *queue, uint32_t limit);
int pinion_tx_descriptor_status(void *queue, uint16_t offset);

uint16_t pinion_tx_burst_scalar(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_scalar_fast_free(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_avx2(void *queue, struct rte_mbuf **packets, uint16_t count);
uint16_t pinion_tx_burst_avx2_fast_free(void *queue, struct rte_mbuf **packets, uint16_t count);
/* These follow each packet's flags, and take a secondary process's doorbell, or NULL. */
uint16_t pinion_tx_burst_scalar_offloads(struct pinion_txq *txq, struct rte_mbuf **packets,
					 uint16_t count, volatile uint64_t *doorbell);
uint16_t pinion_tx_burst_avx2_offloads(struct pinion_txq *txq, struct rte_mbuf **packets,
				       uint16_t count, volatile uint64_t *doorbell);

#endif /* PINION_TX_H */
