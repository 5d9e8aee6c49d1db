/* SPDX-License-Identifier: BSD-3-Clause */

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "card/core/device.h"
#include "card/core/id_table.h"
#include "card/core/util.h"
#include "card/cx5/limits.h"
#include "card/engine.h"
#include "card/mkey.h"
#include "card/queue.h"
#include "net/wire.h"
#include "sim_control.h"
#include "uverbs/context.h"
#include "uverbs/control.h"
#include "uverbs/core/events.h"
#include "uverbs/core/netdev.h"
#include "uverbs/freeze.h"
#include "uverbs/host.h"
#include "uverbs/interleave.h"
#include "uverbs/memory/pages.h"

static void
lock_cards(void)
{
	host_init();
	sim_lock();
}

static struct card *
lock_card(unsigned int index)
{
	lock_cards();
	if (index >= sim.card_count) {
		fprintf(stderr, "pinion-sim: there is no card %u to control\n", index);
		abort();
	}
	return &sim.cards[index];
}

static void
read_account(unsigned int card, struct sim_account *account)
{
	*account = lock_card(card)->account;
	sim_unlock();
}

static size_t
list_keys(unsigned int card, struct sim_key *keys, size_t max)
{
	const struct id_table *table = &lock_card(card)->numbers[KIND_MKEY];
	size_t count = 0, live = table->used;

	for (uint32_t i = 0; i < table->size && count < max; i++) {
		const struct mkey *mkey = (const struct mkey *)table->slots[i];

		if (mkey == NULL)
			continue;
		keys[count++] = mkey_describe(mkey);
	}
	sim_unlock();
	return live;
}

static void
set_paused(bool paused)
{
	lock_cards();
	sim.paused = paused;
	engine_wake();
	sim_unlock();
}

static void
step(void)
{
	lock_cards();
	engine_step();
	sim_unlock();
}

static bool
inject(unsigned int card, const void *frame, size_t length)
{
	struct wire *wire = &lock_card(card)->port->inbound;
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
	lock_card(card)->unplugged = unplugged;
	sim_unlock();
}

static void
shape_compression(unsigned int index, unsigned int max_frames, bool wrap)
{
	struct card *card = lock_card(index);

	card->max_mini_cqes = MIN(max_frames, MAX_MINI_CQES);
	card->compression_wraps = wrap;
	sim_unlock();
}

static void
withhold(unsigned int card, uint64_t features)
{
	card_withhold(lock_card(card), features);
	sim_unlock();
}

static bool
has(unsigned int card, uint64_t features)
{
	bool present = card_has(lock_card(card), features);

	sim_unlock();
	return present;
}

static void
set_lock_limit(uint64_t bytes)
{
	lock_cards();
	pages_lock_limit = bytes;
	sim_unlock();
}

static bool
fail_command(unsigned int card, unsigned int nth, int error)
{
	struct countdown *failing = &lock_card(card)->failing_command;
	bool was_waiting = failing->remaining != 0;

	*failing = (struct countdown){nth, error};
	sim_unlock();
	return was_waiting;
}

static void
fail_descriptor(unsigned int card, enum sim_direction direction, unsigned int nth, uint8_t syndrome)
{
	lock_card(card)->failing_wqe[direction] = (struct countdown){nth, syndrome};
	sim_unlock();
}

static void
remove_card(unsigned int card)
{
	card_remove(lock_card(card)->function);
	sim_unlock();
}

static void
set_cable(unsigned int card, bool plugged)
{
	netdev_set_cable(lock_card(card), plugged);
	sim_unlock();
}

static bool
freeze(bool frozen)
{
	bool obeyed;

	lock_cards();
	obeyed = freeze_threads(frozen);
	sim_unlock();
	return obeyed;
}

static bool
fail_queue(unsigned int card, enum sim_direction direction, unsigned int nth,
	   enum sim_queue_fault fault)
{
	struct queue *queue = queue_find_working(lock_card(card)->function,
						 direction == SIM_TX ? KIND_SQ : KIND_RQ, nth);

	if (queue != NULL && fault == SIM_CQ_ERROR) {
		queue->cq->broken = true;
		events_raise_failure(&queue->cq->object);
	} else if (queue != NULL) {
		queue->state = QUEUE_ERROR;
		queue->fatal = true;
		events_raise_failure(&queue->object);
	}
	sim_unlock();
	return queue != NULL;
}

static void
set_quirks(unsigned int card, const struct sim_quirks *quirks)
{
	struct card *function = lock_card(card)->function;

	function->quirks = *quirks;
	function->session_state = quirks->session_seed;
	sim_unlock();
}

__attribute__((visibility("default"))) const struct sim_control pinion_sim_control = {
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
	.fail_queue = fail_queue,
	.set_quirks = set_quirks,
	.interleave = interleave_with_cards,
};
