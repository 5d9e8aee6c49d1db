/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * CQs share their arming doorbell, which is plain memory here, so one store can hide another. Any
 * doorbell on a UAR page therefore makes the card read the doorbell record of each CQ on that
 * page.
 */

#include <endian.h>
#include <stdlib.h>

#include "card/core/bus.h"
#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/model.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/cq.h"
#include "card/ring.h"

/* A first request can be all zeros, so the card puts this into the arming word to mean none. */
#define NEVER_ARMED UINT32_MAX

enum {
	ARM_REGISTER = 0x20,
	ARM_WORD = 1,
	SEQUENCE_SHIFT = 28,
	NO_SEQUENCE = 4,
	SOLICITED_ONLY = 1 << 24,
};

static void
release_cq(struct object *object)
{
	struct cq *cq = (struct cq *)object;

	if (cq->events.enabled)
		LIST_REMOVE(cq, events.link);
	cq->broken = true;
	cq_catch_up(cq, true);
	ring_release(&cq->ring);
}

void *
cq_create(struct context *context, size_t size, uint32_t entries)
{
	struct cq *cq = object_create(context, KIND_CQ, size, release_cq);

	cq->ring.size = entries;
	STAILQ_INIT(&cq->late.writes);
	return cq;
}

static void
store_words(const struct cq *cq, size_t offset, const uint64_t *words, size_t count)
{
	volatile uint64_t *to = ring_at(&cq->ring, offset);

	for (size_t i = 0; i < count - 1; i++)
		to[i] = words[i];
	__atomic_store_n(&to[count - 1], words[count - 1], __ATOMIC_RELEASE);
	bus_evict(to, count * sizeof(*to));
}

static void
store_late_writes(struct cq *cq, unsigned int leave)
{
	for (; cq->late.count > leave; cq->late.count--) {
		struct late_write *write = STAILQ_FIRST(&cq->late.writes);

		if (!cq->broken && !ring_is_stale(&cq->ring))
			store_words(cq, write->offset, write->words, write->count);
		STAILQ_REMOVE_HEAD(&cq->late.writes, link);
		free(write);
	}
}

void
cq_store_cqe(struct cq *cq, enum bus_kind kind, size_t offset, const uint64_t *words, size_t count)
{
	struct card *card = cq->object.context->card;
	struct late_write *write;

	if (!cq->uncounted)
		bus_write(card, kind, 0, count * sizeof(*words));
	if (card->quirks.cqe_lag == 0 && cq->late.count == 0) {
		store_words(cq, offset, words, count);
		return;
	}
	write = allocate(1, sizeof(*write));
	write->offset = offset;
	write->count = count;
	raw_copy(write->words, words, count * sizeof(*words));
	STAILQ_INSERT_TAIL(&cq->late.writes, write, link);
	cq->late.count++;
	cq->late.tick = sim.tick;
	store_late_writes(cq, card->quirks.cqe_lag);
}

void
cq_catch_up(struct cq *cq, bool now)
{
	if (now || cq->late.tick != sim.tick)
		store_late_writes(cq, 0);
}

void
cq_read_consumer(struct cq *cq, bool for_sq)
{
	cq->consumer = ring_read_dbrec(&cq->ring, 0);
	if (!cq->uncounted)
		bus_read(cq->object.context->card, for_sq ? BUS_TX_RECORD : BUS_RECORD,
			 sizeof(cq->consumer));
}

void
cq_report_overrun(const struct cq *cq, uint32_t index)
{
	violation(&cq->object,
		  "overrun: completion %u has no room in %u entries; the doorbell record says %u",
		  index, cq->ring.size, cq->consumer);
}

static void
watch_for_events(struct cq *cq)
{
	cq->events.enabled = true;
	cq->events.answered = NO_SEQUENCE;
	LIST_INSERT_HEAD(&cq->object.context->event_cqs, cq, events.link);
}

/* A request that repeats the answered sequence number has had its event. */
static void
take_request(struct cq *cq, uint32_t request)
{
	if ((request >> SEQUENCE_SHIFT & 3) != cq->events.answered) {
		cq->events.request = request;
		cq->events.armed = true;
	}
}

void
cq_arm(struct cq *cq, uint32_t request)
{
	if (!cq->events.enabled)
		watch_for_events(cq);
	if (ring_read_dbrec(&cq->ring, ARM_WORD) != request)
		violation(&cq->object, "armed by a doorbell, but not in its record");
	else
		take_request(cq, request);
}

void
cq_enable_events(struct cq *cq)
{
	const struct pin *dbrec = &cq->ring.dbrec;
	const uint32_t mark = NEVER_ARMED;

	watch_for_events(cq);
	sim.host->dma_write(dbrec, dbrec->start + ARM_WORD * sizeof(mark), &mark, sizeof(mark));
}

static void
read_arm_request(struct cq *cq, bool named)
{
	uint32_t request;

	if (ring_is_stale(&cq->ring))
		return;
	request = ring_read_dbrec(&cq->ring, ARM_WORD);
	if (request == NEVER_ARMED) {
		if (named)
			violation(&cq->object, "armed by a doorbell, but not in its record");
	} else {
		take_request(cq, request);
	}
}

static void
poll_arm_doorbell(struct context *context, uint8_t *page)
{
	__be64 *doorbell = (__be64 *)(page + ARM_REGISTER);
	struct cq *cq;
	uint32_t number;
	uint64_t value;

	if (__atomic_load_n(doorbell, __ATOMIC_RELAXED) == 0)
		return;
	value = be64toh(__atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE));
	bus_doorbell(context->card, sizeof(value));
	number = sim.model->armed_cqn(value);
	LIST_FOREACH(cq, &context->event_cqs, events.link) {
		if (cq->uar_page == page)
			read_arm_request(cq, cq->object.number == number);
	}
}

/* CQEs that were there before the request count too. Only error CQEs count as solicited. */
static bool
event_is_due(const struct cq *cq)
{
	uint32_t ahead;

	if (!(cq->events.request & SOLICITED_ONLY))
		return ((cq->producer - cq->events.request) & CQ_INDEX_MASK) != 0;
	ahead = (cq->after_error - cq->events.request) & CQ_INDEX_MASK;
	return ahead != 0 && ahead <= cq->ring.size;
}

void
cq_raise_events(struct card *card)
{
	struct cq *cq;
	struct context *context;

	LIST_FOREACH(context, &card->contexts, link) {
		clock_update(context);
		LIST_FOREACH(cq, &context->event_cqs, events.link) {
			poll_arm_doorbell(context, cq->uar_page);
			if (!cq->events.armed || !event_is_due(cq))
				continue;
			/* An event never overtakes its CQE. */
			cq_catch_up(cq, true);
			cq->events.armed = false;
			cq->events.answered = cq->events.request >> SEQUENCE_SHIFT & 3;
			sim.host->raise_completion(cq);
		}
	}
}
