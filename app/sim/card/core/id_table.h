/* SPDX-License-Identifier: BSD-3-Clause */

/* A table that gives small numbers to objects. It is slow to reuse one, so a stale number fails. */
#ifndef SIM_CARD_CORE_ID_TABLE_H
#define SIM_CARD_CORE_ID_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct object;

struct id_table {
	struct object **slots;
	uint32_t size;
	uint32_t used;
	uint32_t cursor;
};

/* Moves the first `used` entries into a new array of `size`, and frees the old one. */
struct object **grow_object_array(struct object **old, size_t used, size_t size);
uint32_t id_take(struct id_table *table, struct object *object);
void id_return(struct id_table *table, uint32_t id);
/* Returns the object with this number, or NULL. */
struct object *id_find(const struct id_table *table, uint64_t id);

#endif /* SIM_CARD_CORE_ID_TABLE_H */
