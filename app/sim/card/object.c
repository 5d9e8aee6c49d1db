/* SPDX-License-Identifier: BSD-3-Clause */

/* Objects' handles, numbers and dependence on each other. */

#include <stdio.h>
#include <stdlib.h>

#include "card/device.h"

enum {
	FIRST_TABLE_SIZE = 64
};

/* Each kind and each card counts from its own base, so that a mix-up finds nothing. */
static uint32_t
first_number(const struct card *card, enum kind kind)
{
	if (kind == KIND_COUNTER) /* named in eight bits */
		return 1;
	if (kind == KIND_KEY)
		return 0x1000 + card->index * 0x10000;
	return 0x100 * (kind + 1) + card->index * 0x10 + (kind == KIND_RQ ? 0x100000 : 0);
}

/* For the card's own small needs. A test can make nothing of a card that runs out. */
void *
allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (memory == NULL) {
		fputs("pinion-sim: out of memory\n", stderr);
		abort();
	}
	return memory;
}

static struct object **
grow(struct object **old, size_t used, size_t size)
{
	struct object **objects = allocate(size, sizeof(*objects));

	for (size_t i = 0; i < used; i++)
		objects[i] = old[i];
	free(old);
	return objects;
}

static uint32_t
id_take(struct id_table *table, struct object *object)
{
	uint32_t id;

	if (table->used >= table->size / 2) {
		uint32_t size = MAX(2 * table->size, FIRST_TABLE_SIZE);

		table->slots = grow(table->slots, table->size, size);
		table->size = size;
	}
	do
		id = table->cursor++ % table->size;
	while (table->slots[id] != NULL);
	table->cursor = id + 1;
	table->slots[id] = object;
	table->used++;
	return id;
}

static void
id_return(struct id_table *table, uint32_t id)
{
	table->slots[id] = NULL;
	table->used--;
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
	return object;
}

void
object_hold(struct object *holder, void *held)
{
	unsigned int count = holder->held_count++;

	if (powerof2(count))
		holder->held = grow(holder->held, count, MAX(2 * count, 1));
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

static void
count(const struct object *object, int change)
{
	struct sim_account *account = &object->context->card->account;

	account->objects += change;
	if (object->kind == KIND_KEY)
		*(object->devx ? &account->devx_mkeys : &account->verbs_mrs) += change;
}

void
object_publish(struct object *object)
{
	object->handle = id_take(&object->context->handles, object);
	object->published = true;
	count(object, 1);
}

void
object_destroy(struct object *object)
{
	struct card *card = object->context->card;

	if (object->release != NULL)
		object->release(object);
	if (object->published) {
		id_return(&object->context->handles, object->handle);
		count(object, -1);
	}
	id_return(&card->numbers[object->kind], object->number - first_number(card, object->kind));
	while (object->held_count != 0) {
		struct object *held = object->held[--object->held_count];

		if (--held->users == 0 && !held->published)
			object_destroy(held);
	}
	free(object->held);
	free(object);
}

void *
object_by_handle(const struct context *context, uint64_t handle)
{
	return handle < context->handles.size ? context->handles.slots[handle] : NULL;
}

void *
object_by_number(const struct context *context, enum kind kind, uint32_t number)
{
	const struct id_table *table = &context->card->numbers[kind];
	uint32_t id = number - first_number(context->card, kind);
	struct object *object = id < table->size ? table->slots[id] : NULL;

	return object != NULL && object->context == context ? object : NULL;
}

unsigned int
objects_destroy_all(struct context *context)
{
	unsigned int destroyed = 0;

	while (context->handles.used != 0) {
		for (uint32_t handle = 0; handle < context->handles.size; handle++) {
			struct object *object = context->handles.slots[handle];

			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): destroying empties it */
			if (object != NULL && object->users == 0) {
				destroyed += object->kind != KIND_UAR;
				object_destroy(object);
			}
		}
	}
	return destroyed;
}
