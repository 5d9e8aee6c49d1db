/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The cards of one process, and the objects on them.
 *
 * One lock guards all of it. Commands, the control interface, changes to pinned
 * memory and each round of the cards' thread take it. A burst touches only rings
 * and doorbells, so it never does. Functions that can fail return a negative errno.
 */
#ifndef SIM_CARD_H
#define SIM_CARD_H

#include <endian.h>
#include <net/ethernet.h>
#include <sys/param.h>
#include <sys/queue.h>

#include <infiniband/mlx5dv.h>

#include "card/shared.h"
#include "net/frame.h"
#include "sim_control.h"
#include "uverbs/memory/pages.h"

#define EXPORT __attribute__((visibility("default")))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* A ConnectX-5's limits. */
enum {
	LOG_MAX_QUEUE = 15,
	LOG_MAX_CQ = 22,
	LOG_MAX_RQT = 11,
	LOG_MAX_TSO = 18,
	MAX_LISTED_ADDRESSES = 256,
	MAX_SEND_WQE_BYTES = 1024,
	MAX_RECEIVE_WQE_BYTES = 512,
	MAX_COMPRESSED_FRAMES = 64,
	MIN_INLINE_BYTES = 18,
	SEGMENT_BYTES = 16,
	RECORD_BYTES = 8,
	COMPLETION_VECTORS = 8,
	UARS_PER_CONTEXT = 256,
	/* As the kernel numbers them. DPDK reads the mapping's type from this offset. */
	FIRST_UAR_PAGE = 9 << 8,
};

enum kind {
	KIND_PD,
	KIND_KEY,
	KIND_UMEM,
	KIND_UAR,
	KIND_CQ,
	KIND_SQ,
	KIND_RQ,
	KIND_RQT,
	KIND_TIR,
	KIND_TIS,
	KIND_TRANSPORT_DOMAIN,
	KIND_COUNTER,
	KIND_QP,
	KIND_MATCHER,
	KIND_FLOW,
	KIND_WQ, /* a ConnectX-3's */
	KIND_COUNT,
};

/* Gives objects small numbers, and is slow to use one again so that old ones stay wrong. */
struct id_table {
	struct object **slots;
	uint32_t size;
	uint32_t used;
	uint32_t cursor;
};

/* The first member of every object. */
struct object {
	struct context *context;
	enum kind kind;
	uint32_t number; /* the firmware's name for it */
	uint32_t handle; /* the kernel's, once published */
	bool published;	 /* if not, it is part of another object and goes with it */
	bool devx;
	unsigned int users;
	unsigned int held_count;
	struct object **held;
	void (*release)(struct object *object);
};

/* An open device file. */
struct context {
	LIST_ENTRY(context) link;
	struct card *card;
	int fd;
	int event_fd; /* our end of the async event descriptor, or -1 */
	bool ready;   /* GET_CONTEXT has succeeded */
	bool devx;
	bool closing;
	struct id_table handles;
	uint8_t *uar_pages;
	bool uar_in_use[UARS_PER_CONTEXT];
	LIST_HEAD(, record_page) record_pages;
	LIST_HEAD(, channel) channels;
	LIST_HEAD(, subscription) subscriptions;
	__be64 *clock;
};

struct uar {
	struct object object;
	uint8_t *page;
};

struct umem {
	struct object object;
	struct pin pin;
	uint64_t page_sizes; /* those that the caller allowed */
	bool writable;
};

struct key {
	struct object object;
	struct object *pd;
	struct pin pin;
	uint64_t start; /* the address that descriptors use for the first byte */
	uint32_t value;
	uint32_t access; /* IBV_ACCESS_* */
	bool unreadable;
	bool dead; /* after a failed re-registration on a ConnectX-3 */
	bool relaxed_read;
	bool relaxed_write;
	uint64_t capacity; /* translations that it can hold, or 0 until that is needed */
};

struct counter {
	struct object object;
	uint32_t out_of_buffer;
};

/* A queue's entries and its doorbell record. */
struct ring {
	struct pin entries;
	struct pin record;
	struct record_page *record_page;
	uint32_t size; /* in entries, a power of two */
	uint32_t checked_at;
	bool stale;
};

struct mini_cqe {
	__be32 hash;
	__be32 length;
};

/* A completion, with the fields that <infiniband/mlx5dv.h> leaves unnamed. */
union cqe {
	struct mlx5_cqe64 plain;
	struct mlx5_err_cqe error;
	struct {
		uint8_t before_hash[12];
		__be32 hash;
		uint8_t hash_type;
	} rss;
	struct mini_cqe minis[8];
	uint64_t words[8];
};

struct completion_queue {
	struct object object;
	struct ring ring;
	uint32_t producer;    /* without the pending frames */
	uint32_t consumer;    /* as last read */
	uint32_t after_error; /* the producer behind the last error completion */
	uint8_t *uar_page;
	bool wide; /* entries have 128 bytes, and the completion is in the second half */
	bool compress;
	bool ignore_overrun;
	bool broken;
	/* Received frames that may yet share a compressed block. */
	unsigned int pending;
	const struct queue *pending_queue;
	union cqe title;
	struct mini_cqe minis[MAX_COMPRESSED_FRAMES];
};

/* In the firmware's numbering. */
enum queue_state {
	QUEUE_RESET = 0,
	QUEUE_READY = 1,
	QUEUE_ERROR = 3,
};

/* A send or receive queue. */
struct queue {
	struct object object;
	LIST_ENTRY(queue) link;
	bool linked;
	struct ring ring;
	struct object *pd;
	struct completion_queue *cq;
	enum queue_state state;
	enum queue_state commanded_state; /* the kernel does not see the card's own errors */
	bool flush_in_error;
	uint32_t user_index;
	uint16_t consumer;
	uint16_t producer;
	struct {
		uint8_t *uar_page;
		uint16_t record_seen;
		uint16_t reported;  /* the end of the last descriptor that has a completion */
		uint32_t segmented; /* payload sent so far, while a TSO descriptor waits */
		bool allow_empw;
	} send;
	struct {
		uint32_t segments; /* in each descriptor */
		uint32_t counter;  /* a DevX counter's number, or 0 */
		bool starved;	   /* no longer worth waiting for */
		bool strip_vlan;
		bool keep_fcs;
		uint64_t waiting_since;
	} receive;
};

struct indirection_table {
	struct object object;
	uint32_t size;
	uint32_t capacity;
	struct queue **queues;
};

enum hash_field {
	HASH_SOURCE_IP = 1 << 0,
	HASH_DESTINATION_IP = 1 << 1,
	HASH_SOURCE_PORT = 1 << 2,
	HASH_DESTINATION_PORT = 1 << 3,
	HASH_IP = HASH_SOURCE_IP | HASH_DESTINATION_IP,
	HASH_PORTS = HASH_SOURCE_PORT | HASH_DESTINATION_PORT,
};

/* Frames from its own context that a TIR takes. In the firmware's numbering. */
enum self_loopback {
	LOOPBACK_UNICAST = 1 << 0,
	LOOPBACK_MULTICAST = 1 << 1,
};

/* Where steering sends a frame: one queue, or a table and the hash that indexes it. */
struct tir {
	struct object object;
	struct queue *queue;
	struct indirection_table *table;
	unsigned int fields;
	uint8_t ip_version;
	uint8_t protocol;
	uint8_t self_loopback;
	struct toeplitz toeplitz;
};

struct queue_pair {
	struct object object;
	struct queue *sq;
	struct queue *rq;
	struct tir *tir;
	bool rss;
	enum ibv_qp_state state;
	struct ib_uverbs_qp_cap cap;
};

struct countdown {
	unsigned int remaining;
	int value;
};

/* The netdev's settings, as last read. */
struct netdev {
	uint64_t read_at;
	uint32_t mtu;
	unsigned int flags;
	bool link;
	uint8_t address[ETH_ALEN];
	/* Further addresses, read only for a virtual function. */
	unsigned int listed;
	uint8_t list[MAX_LISTED_ADDRESSES][ETH_ALEN];
};

/* A port. With two to a card, the second ones follow all the first, and have no objects. */
struct card {
	unsigned int index;
	struct card *function; /* the first port of the same card */
	uint8_t port_number;   /* from 1 */
	struct shared_port *port;
	struct sim_account account;
	struct id_table numbers[KIND_COUNT];
	LIST_HEAD(, context) contexts;
	LIST_HEAD(, queue) send_queues;
	LIST_HEAD(, queue) receive_queues;
	LIST_HEAD(, rule) rules; /* in the order in which they are tried */
	struct netdev netdev;
	/* Frames on their way back inside the card. */
	STAILQ_HEAD(, looped_frame) looped;
	unsigned int looped_count;
	unsigned int loopback_qps;
	uint8_t key_variant;
	bool out_of_buffer_changed;
	/* Set through the control interface. */
	unsigned int withheld;
	unsigned int max_compressed;
	bool compression_wraps;
	bool unplugged;
	bool removed;
	struct countdown failing_command;
	struct countdown failing_descriptor[2];
};

struct sim {
	struct shared *shared; /* NULL outside pinion-sim */
	char *root;
	bool paused;
	bool connectx3;
	unsigned int card_count;
	struct card cards[MAX_PORTS];
};

extern struct sim sim;

static inline bool
card_has(const struct card *card, enum sim_feature feature)
{
	return !((card->function->withheld | sim.shared->withheld) & feature);
}

static inline bool
card_segments(const struct card *card)
{
	return card_has(card, SIM_FEATURE_TSO | SIM_FEATURE_CHECKSUM);
}

static inline bool
card_compresses(const struct card *card, bool wide)
{
	return card_has(card,
			SIM_FEATURE_CQE_COMPRESSION | (wide ? SIM_FEATURE_CQE_128_COMPRESSION : 0));
}

/* Whether this is the event that was to fail. */
static inline bool
countdown_fires(struct countdown *countdown)
{
	return countdown->remaining != 0 && --countdown->remaining == 0;
}

/* engine.c */
void sim_init(void);
/* The lock may be taken again by the thread that holds it. */
void sim_lock(void);
void sim_unlock(void);
int engine_start(void);
void engine_wake(void);
void engine_step(void);
uint64_t nanoseconds(void);
void violation(const struct object *where, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* objects.c */
void *object_create(struct context *context, enum kind kind, size_t size,
		    void (*release)(struct object *object));
/* Keeps `held` from being destroyed before `holder`. */
void object_hold(struct object *holder, void *held);
void object_drop(struct object *holder, void *held);
void object_publish(struct object *object);
void object_destroy(struct object *object);
void *object_by_handle(const struct context *context, uint64_t handle);
void *object_by_number(const struct context *context, enum kind kind, uint32_t number);
/* Returns how many there were, without the UARs. */
unsigned int objects_destroy_all(struct context *context);
void *allocate(size_t count, size_t size);

/* device.c */
int context_open(struct card *card, int flags);
void context_close(struct context *context);
struct context *context_by_fd(int fd);
/* Needs no lock, and is never wrong about a descriptor that is ours. */
bool context_may_own(int fd);
void card_remove(struct card *card);

/* netdev.c */
void card_read_netdev(struct card *card);

/* freeze.c */
bool freeze_threads(bool freeze);

/* keys.c */
struct key *key_create(struct context *context, struct object *pd, uint8_t variant);
/* Both return 0 or a completion's syndrome. */
uint8_t key_read(struct queue *queue, const struct mlx5_wqe_data_seg *from, void *to,
		 uint32_t length);
uint8_t key_write(struct queue *queue, const struct mlx5_wqe_data_seg *to, const void *from,
		  uint32_t length);

/* queues.c */
int ring_pin(struct ring *ring, struct context *context, uint64_t entries, size_t bytes,
	     uint64_t record);
bool ring_is_stale(struct ring *ring);
/* As above, for a ring that the card now has to use: a stale one is a violation. */
bool ring_check(struct ring *ring, const struct object *owner);
uint32_t ring_record(const struct ring *ring, unsigned int word);
struct completion_queue *cq_create(struct context *context, uint32_t size);
struct queue *queue_create(struct context *context, enum kind kind, struct object *pd,
			   struct completion_queue *cq, uint32_t size);
/* To be called once its ring is known. */
void queue_attach(struct queue *queue);
bool queue_change_is_legal(enum queue_state from, enum queue_state to);
void queue_set_state(struct queue *queue, enum queue_state state);
struct indirection_table *table_create(struct context *context, uint32_t capacity);
void table_fill(struct indirection_table *table, struct queue *const *queues, uint32_t size);

/* completion.c */
void complete_send(struct queue *sq, uint16_t index, uint8_t opcode);
void complete_receive(struct queue *rq, const union cqe *cqe);
void complete_in_error(struct queue *queue, uint16_t index, uint8_t opcode, uint8_t syndrome);
void complete_pending(struct completion_queue *cq);

/* transmit.c and receive.c. Both rounds return whether anything moved. */
bool transmit_round(struct card *card);
/* For a ready queue that its owner is taking out of use. */
void transmit_check_doorbell(struct queue *sq);
/* If patient, a frame may wait a while on the wire for a buffer. */
bool receive_round(struct card *card, unsigned int budget, bool patient);
/* Keeps a copy of a sent frame if a rule of the same card is to get it, and says whether it did. */
bool receive_looped(const struct context *sender, uint8_t *bytes, uint32_t length);

/* Where a ConnectX-3 departs from the above: mlx4_transmit.c and mlx4_completion.c. */
bool mlx4_transmit_round(struct card *card);
uint32_t mlx4_hash(const struct tir *tir, const struct frame *frame);
/* Uses up the queue's next descriptor. */
void mlx4_complete_receive(struct queue *rq, const struct frame *frame, uint32_t length,
			   uint32_t hash);
void mlx4_complete_in_error(struct queue *queue, uint16_t index, uint8_t syndrome);

#endif /* SIM_CARD_H */
