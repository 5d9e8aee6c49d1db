/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <sys/param.h>

#include "card/core/device.h"
#include "card/core/id_table.h"
#include "card/core/object.h"
#include "card/core/util.h"

/* Each kind and each card counts from its own base, so a number of the wrong kind finds nothing. */
static uint32_t
first_number(const struct card *card, enum kind kind)
{
	if (kind == KIND_COUNTER || kind == KIND_EQ) /* These are named in eight bits. */
		return 1;
	if (kind == KIND_LOOP_QP)
		return FIRST_LOOP_QP;
	if (kind == KIND_MKEY)
		return 0x1000 + card->index * 0x10000;
	return 0x100 * (kind + 1) + card->index * 0x10 + (kind == KIND_RQ ? 0x100000 : 0);
}

void *
object_create(struct context *context, enum kind kind, size_t size,
	      void (*release)(struct object *object))
{
	struct object *object = allocate(1, size);
	struct card *card = context->card;

	object->context = context;
	object->kind = kind;
	object->release = release;
	object->number = first_number(card, kind) + id_take(&card->numbers[kind], object);
	object->label = object->number;
	return object;
}

bool
object_renumber(struct object *object, uint32_t number)
{
	struct card *card = object->context->card;
	struct id_table *table = &card->numbers[object->kind];
	uint32_t first = first_number(card, object->kind);

	if (number != object->number && id_find(table, number - first) != NULL)
		return false;
	table->slots[object->number - first] = NULL;
	table->slots[number - first] = object;
	object->number = number;
	return true;
}

void
object_hold(struct object *holder, void *held)
{
	unsigned int count = holder->held_count++;

	if (powerof2(count))
		holder->held = grow_object_array(holder->held, count, MAX(2 * count, 1));
	holder->held[count] = held;
	holder->held[count]->users++;
}

void
object_drop(struct object *holder, void *held)
{
	for (unsigned int i = 0; i < holder->held_count; i++) {
		if (holder->held[i] == held) {
			holder->held[i]->users--;
			holder->held[i] = holder->held[--holder->held_count];
			return;
		}
	}
}

void
object_destroy(struct object *object)
{
	struct card *card = object->context->card;

	if (object->release != NULL)
		object->release(object);
	id_return(&card->numbers[object->kind], object->number - first_number(card, object->kind));
	while (object->held_count != 0) {
		struct object *held = object->held[--object->held_count];

		if (--held->users == 0 && !held->published)
			object_destroy(held);
	}
	free(object->held);
	free(object);
}

void
object_put(void *used)
{
	struct object *object = used;

	if (--object->users == 0)
		object_destroy(object);
}

int
object_abandon(struct object *object, int error)
{
	object_destroy(object);
	return error;
}

void *
object_on_card(const struct card *card, enum kind kind, uint32_t number)
{
	return id_find(&card->numbers[kind], number - first_number(card, kind));
}

void *
object_by_number(const struct context *context, enum kind kind, uint32_t number)
{
	struct object *object = object_on_card(context->card, kind, number);

	return object != NULL && object->context == context ? object : NULL;
}
