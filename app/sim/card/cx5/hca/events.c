/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>

#include "card/core/violation.h"
#include "card/cx5/hca/events.h"
#include "card/cx5/hca/function.h"
#include "card/cx5/hca/layouts.h"

enum {
	MAX_EQS = 64,
	LOG_MAX_EQ = 22,
	EVENT_COMPLETION = 0,
	EVENT_CQ_ERROR = 4,
	EVENT_QUEUE_FATAL = 5,
	EVENT_PORT = 9,
	EVENT_COMMAND = 0xa,
	PORT_DOWN = 1,
	PORT_ACTIVE = 4,
	FAILED_RQ = 1,
	FAILED_SQ = 2,
	/* These are indexes into an event's data. */
	PORT_WORD = 2,
	QUEUE_TYPE_WORD = 5,
	NUMBER_WORD = 6,
};

struct eq {
	struct object object;
	struct pin entries;
	uint64_t types;
	uint32_t size;
	uint32_t producer;
	uint32_t consumer;
	uint32_t vector;
	bool armed;
};

union eqe {
	struct {
		uint8_t before_type;
		uint8_t type;
		uint8_t before_subtype;
		uint8_t subtype;
		uint8_t before_data[28];
		__be32 data[7];
		uint8_t before_owner[3];
		uint8_t owner;
	};
	uint64_t words[8];
};

static void
release_eq(struct object *object)
{
	sim.host->unpin(&((struct eq *)object)->entries);
}

enum firmware_status
cmd_create_eq(struct command *command)
{
	uint32_t log_size = DEVX_GET(create_eq_in, command->in, log_eq_size);
	struct eq *eq;

	if (command->card->numbers[KIND_EQ].used >= MAX_EQS)
		return STATUS_OVER_LIMIT;
	if (log_size > LOG_MAX_EQ || DEVX_GET(create_eq_in, command->in, intr) >= HCA_VECTORS)
		return STATUS_BAD_PARAMETER;
	eq = object_create(command->context, KIND_EQ, sizeof(*eq), release_eq);
	command->object = &eq->object;
	eq->size = 1U << log_size;
	eq->vector = DEVX_GET(create_eq_in, command->in, intr);
	eq->types = DEVX_GET64(create_eq_in, command->in, event_bitmask);
	return command_pin_ring(command, &eq->entries, DEVX_ST_SZ_BYTES(create_eq_in),
				DEVX_GET(create_eq_in, command->in, log_page_size), 0,
				eq->size * sizeof(union eqe)) ?
		       STATUS_OK :
		       STATUS_BAD_PARAMETER;
}

static void
interrupt_if_due(struct eq *eq)
{
	if (!eq->armed || ((eq->producer - eq->consumer) & CQ_INDEX_MASK) == 0)
		return;
	eq->armed = false;
	sim.host->interrupt(eq->object.context->card, eq->vector);
}

static void
publish(struct eq *eq, union eqe event)
{
	volatile uint64_t *to =
		sim.host->map(&eq->entries, (eq->producer & (eq->size - 1)) * sizeof(event));
	const size_t last = ARRAY_SIZE(event.words) - 1;

	event.owner = (eq->producer++ & eq->size) != 0;
	for (size_t i = 0; i < last; i++)
		to[i] = event.words[i];
	__atomic_store_n(&to[last], event.words[last], __ATOMIC_RELEASE);
	interrupt_if_due(eq);
}

static void
broadcast(const struct card *card, union eqe event)
{
	const struct id_table *table = &card->numbers[KIND_EQ];

	for (uint32_t i = 0; i < table->size; i++) {
		struct eq *eq = (struct eq *)table->slots[i];

		if (eq != NULL && (eq->types >> event.type & 1))
			publish(eq, event);
	}
}

void
eq_ring(struct card *card, uint32_t doorbell, bool arm)
{
	struct eq *eq = object_by_number(&hca_of(card)->context, KIND_EQ, doorbell >> 24);

	if (eq == NULL)
		return;
	eq->consumer = doorbell & CQ_INDEX_MASK;
	eq->armed |= arm;
	interrupt_if_due(eq);
}

void
eq_arm_cq(struct card *card, uint64_t doorbell)
{
	struct cq *cq = object_by_number(&hca_of(card)->context, KIND_CQ, doorbell & CQ_INDEX_MASK);

	if (cq == NULL)
		return;
	cq_arm(cq, doorbell >> 32);
	cq_raise_events(card);
}

void
eq_raise_completion(struct cq *cq)
{
	struct eq *eq = object_by_number(cq->object.context, KIND_EQ, cq->events.eq_number);

	if (eq != NULL)
		publish(eq, (union eqe){.type = EVENT_COMPLETION,
					.data[NUMBER_WORD] = htobe32(cq->object.number)});
}

void
eq_raise_command_done(struct card *card, unsigned int entry)
{
	broadcast(card, (union eqe){.type = EVENT_COMMAND, .data[0] = htobe32(1U << entry)});
}

void
eq_raise_link(struct card *card)
{
	broadcast(card, (union eqe){.type = EVENT_PORT,
				    .subtype = card->netdev.link ? PORT_ACTIVE : PORT_DOWN,
				    .data[PORT_WORD] = htobe32(card->port_number << 28)});
}

void
eq_raise_failure(const struct object *object)
{
	union eqe event = {.type = EVENT_QUEUE_FATAL};

	if (object->kind == KIND_CQ) {
		event.type = EVENT_CQ_ERROR;
		event.data[0] = htobe32(object->number);
	} else {
		event.data[QUEUE_TYPE_WORD] =
			htobe32((object->kind == KIND_SQ ? FAILED_SQ : FAILED_RQ) << 24);
		event.data[NUMBER_WORD] = htobe32(object->number);
	}
	broadcast(object->context->card, event);
}
