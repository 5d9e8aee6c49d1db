/* SPDX-License-Identifier: BSD-3-Clause */

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "card/cx5/hca/events.h"
#include "card/cx5/hca/function.h"
#include "card/cx5/hca/port.h"
#include "card/cx5/hca/registers.h"
#include "card/cx5/limits.h"
#include "card/engine.h"
#include "card/mkey.h"
#include "channel/control.h"
#include "pci/control.h"

struct reply {
	uint64_t value;
	union {
		struct sim_account account;
		struct sim_key keys[1];
	};
};

static bool
is_users_mkey(const struct mkey *mkey)
{
	return mkey != NULL && !mkey->dead && !mkey->pd->physical;
}

/* The kernel's own objects are left out, and so are those of a context without DevX. */
static void
read_account(const struct card *card, struct sim_account *account)
{
	*account = card->account;
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		for (uint32_t i = 0; i < card->numbers[kind].size; i++) {
			const struct object *object = card->numbers[kind].slots[i];

			if (kind == KIND_MKEY && is_users_mkey((const struct mkey *)object)) {
				++*(object->devx ? &account->devx_mkeys : &account->verbs_mrs);
				account->objects++;
			} else if (object != NULL && object->uid != 0 &&
				   object->uid != SHARED_UID) {
				account->objects++;
			}
		}
	}
}

static size_t
list_keys(const struct card *card, struct sim_key *keys)
{
	const struct id_table *table = &card->numbers[KIND_MKEY];
	size_t count = 0;

	for (uint32_t i = 0; i < table->size; i++) {
		if (is_users_mkey((const struct mkey *)table->slots[i]))
			keys[count++] = mkey_describe((const struct mkey *)table->slots[i]);
	}
	return count;
}

static bool
inject(const struct card *card, const void *frame, size_t length)
{
	struct wire_end end;
	bool fits;

	while (!wire_begin_writing(&end, &card->port->inbound))
		sched_yield();
	fits = length <= MAX_FRAME && wire_has_room(&end, 1);
	if (fits) {
		memcpy(wire_space(&end), frame, length);
		wire_push(&end, wire_pad(&end, length));
	}
	wire_end_writing(&end);
	return fits;
}

static void
set_cable(struct card *card, bool plugged)
{
	hca_set_cable(card, plugged);
	if (card->port->peer < sim.card_count)
		hca_set_cable(&sim.cards[card->port->peer], plugged);
}

static bool
fail_queue(const struct card *card, enum sim_direction direction, unsigned int nth,
	   enum sim_queue_fault fault)
{
	struct queue *queue =
		queue_find_working(card, direction == SIM_TX ? KIND_SQ : KIND_RQ, nth);

	if (queue == NULL)
		return false;
	if (fault == SIM_CQ_ERROR) {
		queue->cq->broken = true;
		eq_raise_failure(&queue->cq->object);
	} else {
		queue->state = QUEUE_ERROR;
		queue->fatal = true;
		eq_raise_failure(&queue->object);
	}
	return true;
}

static void
set_paused(bool paused)
{
	sim.paused = paused;
	engine_wake();
}

/* The cards outlive a test's process, so what it has done to them is undone for the next. */
static void
reset_cards(void)
{
	engine_step();
	set_paused(false);
	for (struct card *card = sim.cards; card < sim.cards + sim.card_count; card++) {
		card->account = (struct sim_account){0};
		card->max_mini_cqes = DEFAULT_MINI_CQES;
		card->compression_wraps = card->unplugged = false;
		card_withhold(card, 0);
		card->quirks = (struct sim_quirks){0};
		memset(card->failing_wqe, 0, sizeof(card->failing_wqe));
		hca_set_cable(card, true);
	}
}

/* Returns the length of what follows the reply's value. */
static size_t
answer(struct card *card, const struct control_request *request, size_t length, struct reply *reply)
{
	const uint32_t *arguments = request->arguments;

	switch ((enum control_call)request->call) {
	case CONTROL_ACCOUNT:
		read_account(card, &reply->account);
		return sizeof(reply->account);
	case CONTROL_KEYS:
		reply->value = list_keys(card, reply->keys);
		return MIN(reply->value, arguments[0]) * sizeof(reply->keys[0]);
	case CONTROL_PAUSE:
		set_paused(arguments[0]);
		break;
	case CONTROL_STEP:
		engine_step();
		break;
	case CONTROL_INJECT:
		reply->value = inject(card, request + 1, length);
		break;
	case CONTROL_UNPLUG:
		card->unplugged = arguments[0];
		break;
	case CONTROL_SHAPE_COMPRESSION:
		card->max_mini_cqes = MIN(arguments[0], MAX_MINI_CQES);
		card->compression_wraps = arguments[1];
		break;
	case CONTROL_WITHHOLD:
		card_withhold(card, arguments[0]);
		break;
	case CONTROL_HAS:
		reply->value = card_has(card, (uint64_t)arguments[1] << 32 | arguments[0]);
		break;
	case CONTROL_FAIL_DESCRIPTOR:
		card->failing_wqe[arguments[0] == SIM_TX] =
			(struct countdown){arguments[1], (int)arguments[2]};
		break;
	case CONTROL_SET_CABLE:
		set_cable(card, arguments[0]);
		break;
	case CONTROL_FAIL_QUEUE:
		reply->value = fail_queue(card, arguments[0], arguments[1], arguments[2]);
		break;
	case CONTROL_SET_QUIRKS:
		memcpy(&card->quirks, request + 1, MIN(length, sizeof(card->quirks)));
		card->session_state = card->quirks.session_seed;
		break;
	case CONTROL_FAIL_FIRMWARE:
		hca_fail(card);
		break;
	case CONTROL_RESET:
		reset_cards();
		break;
	}
	return 0;
}

void
control_serve(int socket)
{
	struct control_request *request;
	uint32_t length;

	while ((request = packet_receive(socket, &length)) != NULL) {
		bool is_valid = length >= sizeof(*request) && request->card < sim.card_count;
		struct card *card = &sim.cards[is_valid ? request->card : 0];
		struct reply *reply;

		sim_lock();
		reply = allocate(1, sizeof(*reply) +
					    card->numbers[KIND_MKEY].used * sizeof(reply->keys[0]));
		reply->value = is_valid ? 0 : CONTROL_NO_CARD;
		length = is_valid ? answer(card, request, length - sizeof(*request), reply) : 0;
		sim_unlock();
		packet_send(socket, reply, sizeof(reply->value) + length);
		free(reply);
		free(request);
	}
}
