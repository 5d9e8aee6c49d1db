/* SPDX-License-Identifier: BSD-3-Clause */

#include "uverbs/core/file.h"
#include "card/core/device.h"
#include "card/core/id_table.h"
#include "card/core/object.h"
#include "sim_control.h"

static void
count_object(const struct object *object, int change)
{
	struct sim_account *account = &object->context->card->account;

	account->objects += change;
	if (object->kind == KIND_MKEY)
		*(object->devx ? &account->devx_mkeys : &account->verbs_mrs) += change;
}

void
handle_assign(struct object *object)
{
	object->handle = id_take(&file_of(object->context)->handles, object);
	object->published = true;
	count_object(object, 1);
}

void *
handle_find(const struct uverbs_file *file, uint64_t handle)
{
	return id_find(&file->handles, handle);
}

void
handle_destroy(struct object *object)
{
	id_return(&file_of(object->context)->handles, object->handle);
	count_object(object, -1);
	object_destroy(object);
}

void
handle_replace(struct object *old, struct object *new)
{
	new->handle = old->handle;
	new->published = true;
	file_of(old->context)->handles.slots[old->handle] = new;
	object_destroy(old);
}
