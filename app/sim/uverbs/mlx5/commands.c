/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include "card/cx5/command.h"
#include "card/cx5/firmware.h"
#include "card/cx5/layouts.h"
#include "card/mkey.h"
#include "uverbs/core/rings.h"
#include "uverbs/mlx5/commands.h"

int
mlx5_command(struct context *context, unsigned int opcode, void *in, size_t length,
	     struct object **object)
{
	struct command command = {context, context->card, in, length, *object, .trusted = true};
	enum firmware_status status;

	DEVX_SET(mbox_in, in, opcode, opcode);
	status = firmware_execute(&command);
	*object = command.object;
	return status == STATUS_OK ? 0 : -EINVAL;
}

static struct umem *
make_hidden_umem(struct context *context)
{
	struct umem *umem = umem_create(context, &(struct pin){0});

	umem->writable = true;
	umem->object.users++;
	return umem;
}

int
mlx5_create_with_ring(struct context *context, unsigned int opcode, void *in, size_t length,
		      struct user_ring ring, struct object **object)
{
	struct umem *entries = make_hidden_umem(context), *dbrec = make_hidden_umem(context);
	struct ring pinned = {0};
	int error = ring_pin(&pinned, &dbrec->object, ring.entries, ring.bytes, ring.dbrec);

	entries->pin = pinned.entries;
	dbrec->pin = pinned.dbrec;
	if (opcode == OP_CREATE_CQ) {
		DEVX_SET(create_cq_in, in, cq_umem_id, entries->object.number);
		DEVX_SET(create_cq_in, in, cqc.dbr_umem_id, dbrec->object.number);
	} else {
		DEVX_SET(queue_in, in, ctx.wq.wq_umem_id, entries->object.number);
		DEVX_SET(queue_in, in, ctx.wq.dbr_umem_id, dbrec->object.number);
	}
	*object = NULL;
	if (error == 0)
		error = mlx5_command(context, opcode, in, length, object);
	object_put(entries);
	object_put(dbrec);
	return error;
}

struct mkey *
mlx5_create_with_pages(struct context *context, void *in, size_t length, const struct pin *pin)
{
	struct umem *pages = make_hidden_umem(context);
	struct object *mkey = NULL;

	pages->pin = *pin;
	DEVX_SET(create_mkey_in, in, mkey_umem_id, pages->object.number);
	if (mlx5_command(context, OP_CREATE_MKEY, in, length, &mkey) != 0)
		abort();
	/* A re-registration replaces an MR's pages, so they must be the mkey's own. */
	((struct mkey *)mkey)->pin = *pin;
	pages->pin = (struct pin){0};
	object_drop(mkey, pages);
	object_put(pages);
	return (struct mkey *)mkey;
}
