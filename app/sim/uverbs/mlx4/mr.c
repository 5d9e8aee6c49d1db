/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/mkey.h"
#include "uverbs/core/call.h"
#include "uverbs/core/mr.h"
#include "uverbs/memory/mappings.h"
#include "uverbs/memory/pages.h"
#include "uverbs/mlx4/mr.h"

int
mlx4_pin_mr(struct card *card, struct pin *pin, uint64_t start, uint64_t length, uint32_t access)
{
	uint64_t *account = &card->account.pinned_bytes;
	bool writes = access & WRITING_ACCESS;
	int error = pin_pages(pin, account, start, length, true);

	if (error == -EFAULT && !writes && in_one_read_only_mapping(start, length))
		error = pin_pages(pin, account, start, length, false);
	return error;
}

int
mlx4_reregister_mr(struct mkey **mr, const struct ib_uverbs_rereg_mr *request, struct object *pd,
		   uint32_t access)
{
	struct mkey *mkey = *mr;
	bool moves = request->flags & IBV_REREG_MR_CHANGE_TRANSLATION;

	if (mkey->dead || (moves && (request->start ^ request->hca_va) % PAGE_BYTES != 0))
		return -EINVAL;
	mkey->dead = true;
	if ((access & WRITING_ACCESS) && !mkey->pin.writable)
		return -EPERM;
	if (moves) {
		int error;

		unpin_pages(&mkey->pin);
		error = mlx4_pin_mr(pd->context->card, &mkey->pin, request->start, request->length,
				    access);
		if (error != 0)
			return error;
		mkey->start = request->hca_va;
	}
	mkey->dead = false;
	mr_move_to_pd(mkey, pd);
	mr_set_access(mkey, access);
	return 0;
}

void
mlx4_abandon_reregistration(struct call *call, int error)
{
	struct ib_uverbs_rereg_mr request;
	struct mkey *mkey;

	if (call->header->object_id != UVERBS_OBJECT_DEVICE ||
	    call->header->method_id != UVERBS_METHOD_INVOKE_WRITE ||
	    call_number(call, UVERBS_ATTR_WRITE_CMD) != IB_USER_VERBS_CMD_REREG_MR)
		return;
	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	mkey = call_handle(call, request.mr_handle, KIND_MKEY);
	if (call->error != 0)
		return;
	mkey->dead = true;
	/* mlx4_ib keeps its pointer to the new pages, and deregistration releases them again. */
	if ((request.flags & IBV_REREG_MR_CHANGE_TRANSLATION) && error == ENOMEM)
		violation(&mkey->object, "no room for the new range: its pages are released twice");
}

struct mkey *
mlx4_create_mkey(struct object *pd, const struct pin *pin, uint64_t start, uint32_t access)
{
	struct mkey *mkey = mkey_create(pd->context, pd, ++pd->context->card->mkey_variant);

	mkey->pin = *pin;
	mkey->start = start;
	mr_set_access(mkey, access);
	return mkey;
}
