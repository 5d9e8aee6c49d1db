/* SPDX-License-Identifier: BSD-3-Clause */

/* The control interface of sim_control.h. */

#include <stdio.h>
#include <stdlib.h>

#include "net/wire.h"
#include "uverbs/core/netdev.h"

static void
enter(void)
{
	sim_init();
	sim_lock();
}

static struct card *
enter_card(unsigned int index)
{
	enter();
	if (index >= sim.card_count) {
		fprintf(stderr, "pinion-sim: there is no card %u to control\n", index);
		abort();
	}
	return &sim.cards[index];
}

static void
read_account(unsigned int card, struct sim_account *account)
{
	*account = enter_card(card)->account;
	sim_unlock();
}

static size_t
list_keys(unsigned int card, struct sim_key *keys, size_t max)
{
	const struct id_table *table = &enter_card(card)->numbers[KIND_KEY];
	size_t count = 0, live = table->used;

	for (uint32_t i = 0; i < table->size && count < max; i++) {
		const struct key *key = (const struct key *)table->slots[i];

		if (key == NULL)
			continue;
		keys[count++] = (struct sim_key){
			.start = key->start,
			.length = key->pin.length,
			.key = key->value,
			.pd_number = key->pd->number,
			.access = key->access & ~IBV_ACCESS_RELAXED_ORDERING,
			.relaxed_read = key->relaxed_read,
			.relaxed_write = key->relaxed_write,
			.devx = key->object.devx,
		};
	}
	sim_unlock();
	return live;
}

static void
set_paused(bool paused)
{
	enter();
	sim.paused = paused;
	engine_wake();
	sim_unlock();
}

static void
step(void)
{
	enter();
	engine_step();
	sim_unlock();
}

static bool
inject(unsigned int card, const void *frame, size_t length)
{
	struct wire *wire = &enter_card(card)->port->inbound;
	struct wire_end end;
	bool fits;

	while (!wire_begin_writing(&end, wire))
		sched_yield();
	fits = length <= MAX_FRAME && wire_has_room(&end, 1);
	if (fits) {
		raw_copy(wire_space(&end), frame, length);
		wire_push(&end, wire_pad(&end, length));
	}
	wire_end_writing(&end);
	sim_unlock();
	return fits;
}

static void
unplug(unsigned int card, bool unplugged)
{
	enter_card(card)->unplugged = unplugged;
	sim_unlock();
}

static void
shape_compression(unsigned int index, unsigned int max_frames, bool wrap)
{
	struct card *card = enter_card(index);

	card->max_compressed = MIN(max_frames, MAX_COMPRESSED_FRAMES);
	card->compression_wraps = wrap;
	sim_unlock();
}

static void
withhold(unsigned int card, unsigned int features)
{
	enter_card(card)->withheld = features;
	sim_unlock();
}

static bool
has(unsigned int card, unsigned int features)
{
	bool present = card_has(enter_card(card), features);

	sim_unlock();
	return present;
}

static void
set_lock_limit(uint64_t bytes)
{
	enter();
	pages_lock_limit = bytes;
	sim_unlock();
}

static bool
fail_command(unsigned int card, unsigned int nth, int error)
{
	struct countdown *failing = &enter_card(card)->failing_command;
	bool was_waiting = failing->remaining != 0;

	*failing = (struct countdown){nth, error};
	sim_unlock();
	return was_waiting;
}

static void
fail_descriptor(unsigned int card, enum sim_direction direction, unsigned int nth, uint8_t syndrome)
{
	enter_card(card)->failing_descriptor[direction] = (struct countdown){nth, syndrome};
	sim_unlock();
}

static void
remove_card(unsigned int card)
{
	card_remove(enter_card(card)->function);
	sim_unlock();
}

static void
set_cable(unsigned int card, bool plugged)
{
	netdev_set_cable(enter_card(card), plugged);
	sim_unlock();
}

static bool
freeze(bool frozen)
{
	bool obeyed;

	enter();
	obeyed = freeze_threads(frozen);
	sim_unlock();
	return obeyed;
}

EXPORT const struct sim_control pinion_sim_control = {
	.account = read_account,
	.keys = list_keys,
	.pause = set_paused,
	.step = step,
	.inject = inject,
	.unplug = unplug,
	.shape_compression = shape_compression,
	.withhold = withhold,
	.has = has,
	.set_lock_limit = set_lock_limit,
	.fail_command = fail_command,
	.fail_descriptor = fail_descriptor,
	.remove = remove_card,
	.set_cable = set_cable,
	.freeze = freeze,
};
