/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <sys/param.h>

#include "card/core/id_table.h"
#include "card/core/util.h"

enum {
	FIRST_TABLE_SIZE = 64
};

struct object **
grow_object_array(struct object **old, size_t used, size_t size)
{
	struct object **objects = allocate(size, sizeof(*objects));

	for (size_t i = 0; i < used; i++)
		objects[i] = old[i];
	free(old);
	return objects;
}

uint32_t
id_take(struct id_table *table, struct object *object)
{
	uint32_t id;

	if (table->used >= table->size / 2) {
		uint32_t size = MAX(2 * table->size, FIRST_TABLE_SIZE);

		table->slots = grow_object_array(table->slots, table->size, size);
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

void
id_return(struct id_table *table, uint32_t id)
{
	table->slots[id] = NULL;
	table->used--;
}

struct object *
id_find(const struct id_table *table, uint64_t id)
{
	return id < table->size ? table->slots[id] : NULL;
}
