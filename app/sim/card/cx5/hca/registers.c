/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "card/core/violation.h"
#include "card/cx5/doorbell.h"
#include "card/cx5/flow/loop_qp.h"
#include "card/cx5/hca/commands.h"
#include "card/cx5/hca/events.h"
#include "card/cx5/hca/function.h"
#include "card/cx5/hca/keys.h"
#include "card/cx5/hca/layouts.h"
#include "card/cx5/hca/registers.h"
#include "card/cx5/transmit.h"

enum {
	FIRMWARE_VERSION = 0x0,
	INTERFACE_VERSION = 0x4,
	COMMAND_QUEUE_HIGH = 0x10,
	COMMAND_QUEUE_LOW = 0x14,
	COMMAND_DOORBELL = 0x18,
	CLOCK_HIGH = 0x1000,
	CLOCK_LOW = 0x1004,
	HEALTH_COUNTER = 0x1010,
	/* These lie in a UAR's page. */
	ARM_CQ = 0x20,
	ARM_EQ = 0x40,
	UPDATE_EQ = 0x48,

	INTERFACE_REVISION = 5,
	LOG_COMMAND_ENTRIES = 5,
	LOG_COMMAND_BYTES = 6,
	INTERFACE_DISABLED = 1 << 8,
	MAX_MAILBOX_BYTES = 64 << 20,
	/* A mailbox goes on in a chain of blocks, each with so much data. */
	BLOCK_BYTES = 512,
	NEXT_BLOCK_AT = 0x230,
};

struct command_entry {
	__be32 type;
	__be32 in_length;
	__be64 in_chain;
	uint8_t in[DEVX_ST_SZ_BYTES(mbox_in)];
	uint8_t out[DEVX_ST_SZ_BYTES(mbox_out)];
	__be64 out_chain;
	__be32 out_length;
	uint8_t token[3];
	uint8_t owner;
};

static const struct pin memory = {.length = UINT64_MAX, .writable = true};

uint32_t
hca_read(struct card *card, uint32_t offset)
{
	static uint32_t heartbeats;
	struct hca *hca = hca_of(card);

	switch (offset) {
	case FIRMWARE_VERSION:
		return htobe32((uint32_t)(CX5_FIRMWARE & 0xffff0000) | CX5_FIRMWARE >> 32);
	case INTERFACE_VERSION:
		return htobe32(INTERFACE_REVISION << 16 | (uint16_t)CX5_FIRMWARE);
	case COMMAND_QUEUE_LOW:
		return htobe32((uint32_t)hca->command_queue |
			       (hca->failed ? INTERFACE_DISABLED : 0) | LOG_COMMAND_ENTRIES << 4 |
			       LOG_COMMAND_BYTES);
	case CLOCK_HIGH:
		return htobe32(clock_update(&hca->context) >> 32);
	case CLOCK_LOW:
		return htobe32(clock_update(&hca->context));
	case HEALTH_COUNTER:
		return htobe32(++heartbeats & 0xffffff);
	default:
		return 0;
	}
}

static void
copy_chain(__be64 chain, uint8_t *bytes, size_t length, bool write)
{
	for (size_t at = DEVX_ST_SZ_BYTES(mbox_in); at < length; at += BLOCK_BYTES) {
		uint64_t block = be64toh(chain);

		if (write)
			sim.host->dma_write(&memory, block, bytes + at,
					    MIN(BLOCK_BYTES, length - at));
		else
			sim.host->dma_read(&memory, block, bytes + at,
					   MIN(BLOCK_BYTES, length - at));
		sim.host->dma_read(&memory, block + NEXT_BLOCK_AT, &chain, sizeof(chain));
	}
}

static void
run_command(struct card *card, unsigned int index)
{
	struct hca *hca = hca_of(card);
	struct command_entry *entry =
		sim.host->map(&memory, hca->command_queue + (index << LOG_COMMAND_BYTES));
	size_t in_length = MIN(be32toh(entry->in_length), MAX_MAILBOX_BYTES);
	size_t out_length = MIN(be32toh(entry->out_length), MAX_MAILBOX_BYTES);
	uint8_t *in = allocate(1, MAX(in_length, sizeof(entry->in)));
	uint8_t *out = allocate(1, MAX(out_length, sizeof(entry->out)));
	struct command command = {&hca->context, card, in, .in_length = in_length,
				  .out_length = out_length};
	bool is_polled;

	memcpy(in, entry->in, sizeof(entry->in));
	copy_chain(entry->in_chain, in, in_length, false);
	/* Linux polls for the command that makes the EQ for commands. */
	is_polled = card->numbers[KIND_EQ].used == 0;
	hca_execute(&command);
	memcpy(out, command.out, MIN(out_length, sizeof(command.out)));
	memcpy(entry->out, command.out, sizeof(entry->out));
	copy_chain(entry->out_chain, command.long_out ?: out, out_length, true);
	__atomic_store_n(&entry->owner, 0, __ATOMIC_RELEASE);
	if (!is_polled)
		eq_raise_command_done(card, index);
	free(in);
	free(out);
	free(command.long_out);
}

static struct queue *
named_sq(const struct card *card, uint64_t doorbell)
{
	return object_by_number(&hca_of(card)->context, KIND_SQ, (uint32_t)be64toh(doorbell) >> 8);
}

/*
 * An SQ's record is read at once, so no doorbell hides another. The card's thread sends later.
 * The kernel's own queues must work while a test has paused that thread, so they are left to do.
 */
static bool
ring_sq(struct card *card, uint32_t offset, uint64_t value)
{
	uint8_t *page = hca_of(card)->uar_pages + offset - offset % PAGE_BYTES;
	struct queue *sq = named_sq(card, value);
	uint32_t number = (uint32_t)be64toh(value) >> 8;

	if ((sq != NULL && is_umr_qp(sq)) || is_loop_qp_number(number))
		return true;
	/* At a removal, Linux destroys a program's SQs before it takes its UARs away, or tells it.
	 */
	if (sq == NULL && number >= hca_of(card)->lowest_sq && number <= hca_of(card)->highest_sq)
		return false;
	if (sq == NULL || sq->send.uar_page != page) {
		card_violation(card, "UAR 0x%x: a doorbell on it names 0x%x, which is not there",
			       offset / PAGE_BYTES, number);
		return false;
	}
	memcpy(page + offset % PAGE_BYTES, &value, sizeof(value));
	cx5_poll_doorbells(sq);
	return sq->pd->physical;
}

bool
hca_write(struct card *card, uint32_t offset, uint64_t value, unsigned int bytes)
{
	struct hca *hca = hca_of(card);
	uint32_t word = be32toh(value), in_page = offset % PAGE_BYTES;

	if (offset == COMMAND_QUEUE_HIGH) {
		hca->command_queue = (uint64_t)word << 32;
	} else if (offset == COMMAND_QUEUE_LOW) {
		hca->command_queue = (hca->command_queue >> 32 << 32) | (word & -PAGE_BYTES);
		hca->failed = false;
	} else if (hca->failed || offset < PAGE_BYTES) {
		return !hca->failed && offset == COMMAND_DOORBELL;
	} else if (in_page == ARM_CQ && bytes == sizeof(value)) {
		eq_arm_cq(card, be64toh(value));
	} else if (in_page == ARM_EQ || in_page == UPDATE_EQ) {
		eq_ring(card, word, in_page == ARM_EQ);
	} else if (in_page >= FIRST_BLUEFLAME_REGISTER && in_page % BLUEFLAME_STRIDE == 0 &&
		   bytes == sizeof(value)) {
		return ring_sq(card, offset, value);
	}
	return false;
}

void
hca_finish_write(struct card *card, uint32_t offset, uint64_t value)
{
	struct queue *sq;

	if (offset == COMMAND_DOORBELL) {
		for (uint32_t entries = be32toh(value); entries != 0; entries &= entries - 1)
			run_command(card, __builtin_ctz(entries));
		return;
	}
	sq = named_sq(card, value);
	if (sq == NULL) {
		loop_qps_serve(card);
	} else if (is_umr_qp(sq)) {
		umr_serve(sq);
	} else {
		cx5_serve_sq(sq);
		cq_raise_events(card);
	}
}

void
hca_fail(struct card *card)
{
	hca_reset(card);
	hca_of(card)->failed = true;
}
