/* SPDX-License-Identifier: BSD-3-Clause */

/* SQs and RQs, and their states, however they were made. */
#ifndef SIM_CARD_QUEUE_H
#define SIM_CARD_QUEUE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/cq.h"
#include "card/ring.h"

enum {
	/* WQEs consist of segments of this size. */
	SEGMENT_BYTES = 16,
	/* The number of the kernel's own queue counter, which sysfs shows. */
	PORT_COUNTER = 0xff,
};

/* A queue counter, which counts the frames that RQs drop for lack of a WQE. */
struct counter {
	struct object object;
	uint32_t out_of_buffer;
};

/* The values are those of the state field in the firmware's SQ and RQ contexts. */
enum queue_state {
	QUEUE_RESET = 0,
	QUEUE_READY = 1,
	QUEUE_ERROR = 3,
};

/* The WQEs before this index were in their ring at the card's nth reissue of an lkey. */
struct posting {
	STAILQ_ENTRY(posting) link;
	uint64_t reissue;
	uint16_t producer;
};

/* What a TIR asks of the RQs that it leads to. */
struct tir_offloads {
	bool tunnels; /* the CQE of a tunnelled frame describes the packet inside */
	uint8_t lro_versions;
	uint32_t lro_bytes; /* the most that LRO may join, from the TCP header on */
};

/* An SQ or an RQ. */
struct queue {
	struct object object;
	LIST_ENTRY(queue) link;
	bool linked;
	struct ring ring;
	struct object *pd;
	struct cq *cq;
	enum queue_state state;
	enum queue_state commanded_state; /* the host's view, which misses the card's errors */
	bool flush_in_error;
	bool fatal;	 /* it writes no CQE until it is reset */
	uint64_t serial; /* rises with each queue that the card comes to serve */
	uint32_t user_index;
	uint16_t consumer;
	uint16_t producer;
	STAILQ_HEAD(, posting) postings; /* the oldest first */
	uint16_t last_posting;
	struct {
		uint8_t *uar_page;
		const struct object *domain; /* as for a TIR */
		uint16_t dbrec_seen;
		uint16_t reported;     /* the end of the last WQE that has a CQE */
		uint32_t segmented;    /* payload sent so far, while a TSO WQE waits */
		uint16_t lag_producer; /* the producer index, and the tick at which it last moved */
		uint64_t lag_tick;
		bool allow_empw;
		bool allow_swp; /* the software parser */
	} send;
	struct {
		uint32_t segments;	/* data segments in each WQE */
		uint32_t counter;	/* a queue counter's number, or 0 */
		uint32_t failed_length; /* of the frame that the next error CQE is about */
		bool was_filled;
		bool starved; /* frames no longer wait for it to get a WQE */
		bool strip_vlan;
		bool keep_fcs;
		bool pad_end; /* a frame's last write runs to the end of its cache line */
		/* A striding RQ puts many frames into the one buffer of each WQE. */
		uint32_t strides; /* in each WQE, or 0 for an ordinary RQ */
		uint32_t stride_bytes;
		uint32_t next_stride;
		uint64_t waiting_since;
		struct tir_offloads last_tir;
		/* For the quirk late_lro: a CQE that waits, and how many more it is to wait for. */
		uint64_t late_cqe[8];
		uint8_t late_turns;
	} receive;
};

struct queue *queue_create(struct context *context, enum kind kind, struct object *pd,
			   struct cq *cq, uint32_t size);
/* Makes the card serve the queue. Call it once the queue's ring is known. */
void queue_attach(struct queue *queue);
bool queue_change_is_legal(enum queue_state from, enum queue_state to);
void queue_set_state(struct queue *queue, enum queue_state state);
/* Stops an SQ whose ring can no longer be trusted, without flushing its WQEs. */
void queue_halt(struct queue *sq);
/* Returns whether an SQ is to leave its posted WQEs alone for now, as the card lags. */
bool queue_lags(struct queue *sq);
/* Returns the nth oldest of a card's working SQs or RQs, counting from 0, or NULL. */
struct queue *queue_find_working(const struct card *card, enum kind kind, unsigned int nth);
/* Notes which WQEs are posted now, as the card's nth lkey is reissued. */
void queue_note_reissue(struct queue *queue, uint64_t reissue);
/* Returns the first reissue that found the current WQE posted, or UINT64_MAX if none did. */
uint64_t queue_posted_before(struct queue *queue);
/* Writes an error CQE for the WQE with this index. Both models number syndromes alike. */
void queue_complete_in_error(struct queue *queue, uint16_t index, uint8_t opcode, uint8_t syndrome);

#endif /* SIM_CARD_QUEUE_H */
