/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the black-box scenarios are written with. They are ordinary DPDK applications: they know
 * ethdev and the software card's control interface, and nothing of either driver's inside.
 */
#ifndef RIG_H
#define RIG_H

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "scenario.h"
#include "sim_control.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define PAGE (4 * KIB)
/* Too long for either driver to copy into a descriptor, so it is read through its key. */
#define LONG_FRAME 1200

/* main.c */

extern const struct sim_control *sim;
extern const char *common_devargs;
extern const char *argument;
/* What to probe as cards 0 and 1: a device's name, perhaps with devargs. */
extern const char *devices[2];
/* Whether every port is configured with lpbk_mode. */
extern bool all_loop_back;
/*
 * Whether frames go from and to the port's own address, which a real card needs to loop them back.
 * Any others are then strangers' frames, which receive() passes over and counts.
 */
extern bool self_addressed;
extern struct strangers {
	uint64_t packets;
	uint64_t bytes;
} strangers;
extern bool is_pinion;
extern bool is_connectx3;

__rte_noreturn __rte_format_printf(3, 4) void fail_at(const char *file, int line,
						      const char *format, ...);
#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))
#define CHECK_EQUAL(a, b) check_equal(__FILE__, __LINE__, #a, (int64_t)(a), (int64_t)(b))
#define CHECK_OK(call) CHECK_EQUAL(call, 0)
static inline void
check_equal(const char *file, int line, const char *text, int64_t value, int64_t expected)
{
	if (value != expected)
		fail_at(file, line, "%s is %" PRId64 ", not %" PRId64, text, value, expected);
}

/* Gives up after many seconds: this is a watchdog, and no measure of speed. */
#define WAIT_FOR(condition)                                                                        \
	for (uint64_t patience = watchdog(); !(condition);)                                        \
	tick(patience, __FILE__, __LINE__, #condition)
uint64_t watchdog(void);
void tick(uint64_t patience, const char *file, int line, const char *text);
/* While the card is paused it moves only in sim->step(), which waiting calls. */
void pause_card(bool paused);

unsigned int repeats(unsigned int few, unsigned int all);
uint32_t random_below(uint32_t limit);
struct sim_account account(unsigned int card);
void check_card_is_clean(void);
/* Nothing is left on the card, and the heap, descriptors and threads are as they were. */
void check_nothing_left(void);
/* What a killed process had allocated stays in the heap. */
void forgive_heap_leaks(void);
void report_offloads(const char *title, uint64_t rx, uint64_t tx);

/* real_card.c */

/* What `sim` is under --device. It has account, keys and set_lock_limit, and no faults. */
extern const struct sim_control real_card;
/* If set, each ibv_reg_mr() calls this first, on any card. */
extern void (*before_registration)(void *start, size_t length);

/* ports.c */

/* Zero stands for a default: card 0, one queue each way, 1,024 descriptors, a pool of its own. */
struct port_options {
	unsigned int card;
	const char *devargs;
	uint16_t queues;
	bool no_rx;
	uint16_t descriptors;
	uint16_t mtu;
	uint32_t max_lro_frame;
	uint64_t rx_offloads;
	uint64_t tx_offloads;
	bool link_events;
	bool rx_interrupts;
	bool loopback;
	struct rte_mempool *pool;
	struct rte_mempool *second_pool; /* for queue 1 */
	bool deferred;
};

/* A flow of numbered frames out of one queue and, through the wire, into one queue. */
struct stream {
	uint16_t port;
	uint16_t rx_port;
	uint16_t queue;
	uint16_t udp_port; /* which RSS steers to the queue */
	uint32_t window;   /* frames that may be under way without overrunning the Rx ring */
	uint32_t made;
	uint32_t sent;
	uint32_t received;
	struct rte_ether_addr source;
	struct rte_ether_addr destination;
	uint16_t lengths[UINT16_MAX + 1];
	struct rte_mempool *pool;
};

struct port {
	uint16_t id;
	struct rte_device *device;
	struct port_options options;
	struct rte_mempool *pool;
	struct stream *stream; /* one for each queue */
};

extern uint8_t rss_key[40];
/* All that the scenario has configured so far. */
extern uint64_t rx_offloads_used, tx_offloads_used;

struct rte_mempool *queue_pool(const struct port *port, uint16_t queue);
/* These four return what DPDK returns. */
int port_probe(struct port *port, struct port_options options);
int port_configure(struct port *port);
int port_set_up(struct port *port);
int port_start(struct port *port);
struct rte_eth_link link_of(uint16_t port_id);
/* A plug needs the link, which a change of the MTU may take down for a while. */
void wait_for_plug(const struct port *port);
struct port port_open(struct port_options options);
/* Stops, closes and removes the port, whichever of these is still to do, and frees its pool. */
void port_close(struct port *port);
struct rte_eth_stats port_stats(const struct port *port);
uint64_t xstat(const struct port *port, const char *name);
/* For a statistic that only Pinion has. */
#define CHECK_XSTAT(port, name, value) (is_pinion ? CHECK_EQUAL(xstat(port, name), value) : (void)0)
/* Returns 0 or a negative errno. */
int dma_map(const struct port *port, void *start, size_t length);
int dma_unmap(const struct port *port, void *start, size_t length);
/* How many of the card's keys cover the range, and how many touch it. */
unsigned int keys_covering(const void *start, size_t length);
unsigned int keys_touching(const void *start, size_t length);

/* traffic.c */

void stream_init(struct stream *stream, const struct port *port, uint16_t queue);
/* Writes the stream's next frame, which is then expected back. */
void make_frame(struct stream *stream, void *data, uint16_t length);
/* Spreads the next frame over a chain whose segment lengths are set. */
struct rte_mbuf *fill(struct stream *stream, struct rte_mbuf *chain);
struct rte_mbuf *segment(struct rte_mempool *pool, uint16_t length);
/* A segment whose data is elsewhere. The callback, if any, gets its address when it is free. */
struct rte_mbuf *segment_at(struct rte_mempool *pool, void *data, uint16_t length,
			    void (*release)(void *data));
struct rte_mbuf *chain(struct rte_mbuf *head, struct rte_mbuf *tail);
struct rte_mbuf *packet(struct stream *stream, struct rte_mempool *pool, uint16_t length);
struct rte_mbuf *packet_at(struct stream *stream, void *data, uint16_t length);

/* Sends all of them, receiving meanwhile. */
void transmit(struct stream *stream, struct rte_mbuf **packets, uint16_t count);
void transmit_one(struct stream *stream, struct rte_mbuf *packet);
void transmit_from(struct stream *stream, struct rte_mempool *pool, uint32_t count,
		   uint16_t length);
/* Puts the next frame on the wire, past the driver. */
void inject(struct stream *stream, uint16_t length);
/* Checks that the packet is the next one, byte for byte. */
void check_packet(struct stream *stream, const struct rte_mbuf *m);
bool is_from_stranger(const struct stream *stream, const struct rte_mbuf *m);
/* One Rx burst, checked and freed. */
uint16_t receive(struct stream *stream);
/* Waits until every frame is back. */
void collect(struct stream *stream);
/* Also gets the sent mbufs out of the Tx queue. */
void drain(struct stream *stream);
/* Expects none of the frames that are still out. */
void write_off(struct stream *stream);
/* Sends one frame from this address, and drains. */
void send_at(struct stream *stream, void *data, uint16_t length);
/* Sends every mbuf of the pool once, and drains. */
void send_whole_pool(struct stream *stream, struct rte_mempool *pool, uint16_t length);

/* Traffic on a thread of its own, from the stream's pool or else from an area. */
struct background {
	pthread_t thread;
	struct stream *stream;
	char *area;
	size_t area_size;
	bool has_sent;
	bool stop;
};

void background_start(struct background *background);
/* Checks that some was sent, and that all of it came back. */
void background_stop(struct background *background);

/* memory.c */

char *area_new(size_t size);
/* One that is registered with EAL, which rte_dev_dma_map() insists on. */
char *area_mappable(size_t size);
/* Puts fresh pages at the same addresses. */
void area_replace(void *start, size_t size);
void area_free(void *start, size_t size);
/* Takes all that DPDK's heap has left, until free_hoard(). */
void *exhaust_heap(void);
void free_hoard(void **list);
struct rte_mempool *pool_new(unsigned int count, uint16_t data_room, unsigned int cache);
#define POOL(count) pool_new(count, RTE_MBUF_DEFAULT_BUF_SIZE, 0)
/* For filling by hand, in three steps. */
struct rte_mempool *pool_begin(unsigned int count, unsigned int flags);
void pool_add_chunk(struct rte_mempool *pool, void *start, size_t length);
struct rte_mempool *pool_finish(struct rte_mempool *pool);
/* The memory that so many mbufs of such a pool take. */
size_t pool_size(unsigned int count);
struct rte_mempool *pool_on(void *start, unsigned int count);
struct rte_mempool *pool_pinned(void *start, unsigned int count, uint16_t stride);
/* Checks first that every mbuf is back, once. */
void pool_free(struct rte_mempool *pool);

#endif /* RIG_H */
