/* SPDX-License-Identifier: BSD-3-Clause */

/* What the CQs of both models share: indexes, arming and completion events. */
#ifndef SIM_CARD_CQ_H
#define SIM_CARD_CQ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "card/core/bus.h"
#include "card/core/device.h"
#include "card/core/object.h"
#include "card/ring.h"

enum {
	CQ_INDEX_MASK = (1 << 24) - 1,
	MAX_CQE_WORDS = 8,
};

/* A CQE or an array of mini-CQEs that is on its way to memory. */
struct late_write {
	STAILQ_ENTRY(late_write) link;
	size_t offset;
	size_t count;
	uint64_t words[MAX_CQE_WORDS];
};

struct cq {
	struct object object;
	struct ring ring;
	uint32_t producer;
	uint32_t pending;     /* the CQEs of an open compression session, which follow `producer` */
	uint32_t consumer;    /* as last read from the doorbell record */
	uint32_t after_error; /* the producer index behind the last error CQE */
	uint8_t *uar_page;
	bool uncounted; /* the model of the bus leaves it out, as it serves no frames */
	bool broken;	/* after an error, an overrun or a stale ring, it gets no more CQEs */
	struct {
		STAILQ_HEAD(, late_write) writes;
		unsigned int count;
		uint64_t tick; /* of the newest */
	} late;
	struct {
		LIST_ENTRY(cq) link;
		uint32_t request;  /* the arming word of the doorbell record */
		uint32_t answered; /* the sequence number of the request behind the last event */
		uint32_t eq_number;
		bool enabled;
		bool armed;
	} events;
};

/* Makes a CQ of `entries` CQEs. `size` is that of the model's structure, which starts with it. */
void *cq_create(struct context *context, size_t size, uint32_t entries);
/* Copies a CQE into its ring. The last word holds the owner bit, so it is stored last. */
void cq_store_cqe(struct cq *cq, enum bus_kind kind, size_t offset, const uint64_t *words,
		  size_t count);
/* Lets the CQEs that lag reach memory. Unless `now` is set, that is only if none is recent. */
void cq_catch_up(struct cq *cq, bool now);
/* Reads the consumer index from the doorbell record. */
void cq_read_consumer(struct cq *cq, bool for_sq);
/* Reports that the CQE with this index found the ring full. */
void cq_report_overrun(const struct cq *cq, uint32_t index);
/*
 * Lets the CQ be armed from now on. The host calls this once, when it has somewhere to send
 * events.
 */
void cq_enable_events(struct cq *cq);
/* Takes an arming request that a doorbell has carried, for a host that sees each doorbell. */
void cq_arm(struct cq *cq, uint32_t request);
/* Reads the arming doorbells, raises the events that are due, and advances the clock. */
void cq_raise_events(struct card *card);

#endif /* SIM_CARD_CQ_H */
