/* SPDX-License-Identifier: BSD-3-Clause */

/* The numbers of a card's objects, and the references between objects. */
#ifndef SIM_CARD_CORE_OBJECT_H
#define SIM_CARD_CORE_OBJECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "card/core/device.h"

/* The first member of every object. */
struct object {
	struct context *context;
	enum kind kind;
	uint32_t number; /* the firmware's name for it */
	uint32_t label;	 /* its name in a violation: the number, an lkey or a QP number */
	uint32_t handle; /* the host's name for it, once it is published */
	uint16_t uid;	 /* under a real kernel, the user that it is for, or 0 */
	bool physical;	 /* a PD of a real kernel's own, which has an mkey for all memory */
	bool published;	 /* the host owns it; if not, it goes with the last object that holds it */
	bool devx;	 /* an application made it with a firmware command of its own */
	unsigned int users;
	unsigned int held_count;
	struct object **held;
	void (*release)(struct object *object);
};

/* Makes a zeroed object of `size` bytes. `release`, if not NULL, runs when it is destroyed. */
void *object_create(struct context *context, enum kind kind, size_t size,
		    void (*release)(struct object *object));
/* Gives an object a number that one of its kind had before. Returns false if that is taken. */
bool object_renumber(struct object *object, uint32_t number);
/* Keeps `held` from being destroyed before `holder`. */
void object_hold(struct object *holder, void *held);
void object_drop(struct object *holder, void *held);
/* Destroys an object, and the unpublished objects that only it held. */
void object_destroy(struct object *object);
/* Ends a use that was counted in `users` by hand. The last one destroys the object. */
void object_put(void *used);
/* Destroys an object that a command could not finish, and returns the command's error. */
int object_abandon(struct object *object, int error);
/* Returns NULL unless the object exists and belongs to this context. */
void *object_by_number(const struct context *context, enum kind kind, uint32_t number);
/* Does that for an object of any context. */
void *object_on_card(const struct card *card, enum kind kind, uint32_t number);

#endif /* SIM_CARD_CORE_OBJECT_H */
