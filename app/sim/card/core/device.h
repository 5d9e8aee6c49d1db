/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The cards of one process, their ports, and the contexts that own objects on them.
 *
 * One lock, sim_lock(), guards all of it. Commands, the control interface, changes to pinned
 * memory and each round of the cards' thread take it. A driver's burst touches only rings and
 * doorbells, so it never does. Functions that can fail return a negative errno.
 */
#ifndef SIM_CARD_CORE_DEVICE_H
#define SIM_CARD_CORE_DEVICE_H

#include <net/ethernet.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <linux/types.h>

#include "card/core/host.h"
#include "card/core/id_table.h"
#include "card/core/model.h"
#include "card/core/shared.h"
#include "net/tunnel.h"
#include "sim_control.h"

enum {
	CLOCK_KHZ = 156250,
	DEFAULT_MINI_CQES = 32,
	MAX_LISTED_ADDRESSES = 256,
	FIRST_LOOP_QP = 0x200000, /* above the numbers of all SQs and RQs */
};

enum kind {
	KIND_PD,
	KIND_MKEY,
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
	KIND_WQ, /* a ConnectX-3's WQ, which is more than an RQ */
	KIND_DBREC_PAGE,
	KIND_FLOW_TABLE,
	KIND_FLOW_GROUP,
	KIND_FLOW_ENTRY,
	KIND_FLOW_COUNTER,
	KIND_MODIFY_HEADER,
	KIND_VXLAN_PORT,
	KIND_EQ,
	KIND_USER,
	KIND_UNUSED, /* what a kernel makes for RDMA transports, which the card lacks */
	KIND_REFORMAT,
	KIND_FLOW_ACTION, /* a modify header, reformat or decap of verbs */
	KIND_STEERING_MEMORY,
	KIND_LOOP_QP,
	KIND_VERBS_COUNTERS,
	KIND_COUNT,
};

/* One user of a card, whose objects no other user can name. The host embeds it in its own. */
struct context {
	LIST_ENTRY(context) link;
	struct card *card;
	LIST_HEAD(, cq) event_cqs; /* the CQs that can be armed */
	uint8_t *uar_page;	   /* a ConnectX-3's one UAR, or NULL before it is mapped */
	__be64 *clock;		   /* the register that shows the card's time */
	bool closing;		   /* its queues are being destroyed under their driver */
};

/* A failure that a test has ordered for the nth command or WQE from now. */
struct countdown {
	unsigned int remaining;
	int value;
};

/* The port's settings, as the host last read them from its network interface. */
struct netdev {
	uint64_t read_at;
	uint32_t mtu;
	unsigned int flags;
	bool link;
	uint8_t address[ETH_ALEN];
	/* The netdev's further addresses are read only for a virtual function. */
	unsigned int listed;
	uint8_t list[MAX_LISTED_ADDRESSES][ETH_ALEN];
};

/*
 * One port of a card. With two ports to a card, the second ports follow all the first ones in
 * sim.cards, and a card's objects belong to its first.
 */
struct card {
	unsigned int index;
	struct card *function; /* the first port of the same card */
	uint8_t port_number;   /* from 1 */
	struct shared_port *port;
	struct sim_account account;
	struct id_table numbers[KIND_COUNT];
	LIST_HEAD(, context) contexts;
	LIST_HEAD(, queue) sqs;
	LIST_HEAD(, queue) rqs;
	LIST_HEAD(, loop_qp) loop_qps;
	struct flow_table *root_table;
	struct flow_table *egress_table;     /* the root for sent frames */
	struct flow_table *uplink_acl;	     /* the switch's first table for frames from the wire */
	struct steering_memory **icm_blocks; /* the owner of each, or NULL before the first */
	struct {
		struct flow_counters **blocks; /* the same for the ids of bulks */
		uint32_t cursor;
	} counters;
	struct netdev netdev;
	struct parser parser;
	/* While two functions are bonded, the first serves the users of both ports. */
	struct {
		struct card *sends_by;	 /* on the first: the port for its users' frames */
		struct card *steered_by; /* on the second: the first */
	} bond;
	/* These frames have looped back inside the card, and wait to be received. */
	STAILQ_HEAD(, looped_frame) looped;
	unsigned int looped_count;
	unsigned int loopback_qps;
	uint8_t mkey_variant;
	bool out_of_buffer_changed;
	/* Tests set the rest through the control interface. */
	uint64_t withheld;
	unsigned int max_mini_cqes;
	bool compression_wraps;
	struct sim_quirks quirks;
	unsigned int session_state; /* of the random numbers that end sessions early */
	bool unplugged;
	bool removed;
	struct countdown failing_command;
	struct countdown failing_wqe[2];
};

struct sim {
	struct shared *shared; /* NULL outside pinion-sim */
	const struct host_ops *host;
	const struct card_model *model;
	bool paused;
	uint64_t tick; /* rises with each step, and every few milliseconds while the thread runs */
	unsigned int card_count;
	struct card cards[MAX_PORTS];
};

extern struct sim sim;

static inline bool
card_has(const struct card *card, uint64_t features)
{
	return !((card->function->withheld | sim.shared->withheld) & features);
}

static inline bool
card_has_tso(const struct card *card)
{
	return card_has(card, SIM_FEATURE_TSO | SIM_FEATURE_CHECKSUM);
}

static inline bool
card_compresses_cqes(const struct card *card, bool wide)
{
	return card_has(card,
			SIM_FEATURE_CQE_COMPRESSION | (wide ? SIM_FEATURE_CQE_128_COMPRESSION : 0));
}

/* Counts one event, and returns whether it is the one that was to fail. */
static inline bool
countdown_fires(struct countdown *countdown)
{
	return countdown->remaining != 0 && --countdown->remaining == 0;
}

/* Sets up the cards that the launcher has described, under the given host. */
void cards_init(struct shared *shared, const struct card_model *model, const struct host_ops *host);
/* Takes a mask of enum sim_feature from a card, in place of the one before. */
void card_withhold(struct card *card, uint64_t features);
/* Returns a card's port by its number, which starts at 1, or NULL if there is no such port. */
struct card *card_port(const struct card *card, uint64_t number);
/* Brings the context's clock register up to date, and returns its value. */
uint64_t clock_update(struct context *context);

#endif /* SIM_CARD_CORE_DEVICE_H */
