/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/mkey.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/file.h"
#include "uverbs/core/mr.h"

int
mr_check_access(uint32_t access)
{
	if ((access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) &&
	    !(access & IBV_ACCESS_LOCAL_WRITE))
		return -EINVAL;
	if (access & ~((2 * IBV_ACCESS_HUGETLB - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE))
		return -EINVAL;
	/* This card does not offer paging on demand. */
	return access & IBV_ACCESS_ON_DEMAND ? -EINVAL : 0;
}

bool
mr_may_start_at(uint64_t iova, uint64_t start, uint64_t length)
{
	return (start ^ iova) % PAGE_BYTES == 0 && iova + length >= iova;
}

void
mr_set_access(struct mkey *mkey, uint32_t access)
{
	const struct card *card = mkey->object.context->card;
	bool relaxed = (access & IBV_ACCESS_RELAXED_ORDERING) &&
		       file_of(mkey->object.context)->driver->has_relaxed_ordering;

	mkey->access = access;
	mkey->relaxed_read = relaxed && card_has(card, SIM_FEATURE_RELAXED_READ);
	mkey->relaxed_write = relaxed && card_has(card, SIM_FEATURE_RELAXED_WRITE);
}

void
mr_move_to_pd(struct mkey *mkey, struct object *pd)
{
	object_drop(&mkey->object, mkey->pd);
	object_hold(&mkey->object, pd);
	mkey->pd = pd;
}

int
register_mr(struct call *call)
{
	struct ib_uverbs_reg_mr_resp response;
	struct ib_uverbs_reg_mr request;
	struct object *pd;
	struct mkey *mkey;
	struct pin pin;
	int error;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	pd = call_handle(call, request.pd_handle, KIND_PD);
	if (call->error != 0)
		return call->error;
	if (!mr_may_start_at(request.hca_va, request.start, request.length))
		return -EINVAL;
	error = mr_check_access(request.access_flags);
	if (error == 0)
		error = call->driver->pin_mr(call->card, &pin, request.start, request.length,
					     request.access_flags);
	if (error != 0)
		return error;
	mkey = call->driver->create_mkey(pd, &pin, request.hca_va, request.access_flags);
	handle_assign(&mkey->object);
	call->card->account.verbs_registrations++;
	response = (struct ib_uverbs_reg_mr_resp){mkey->object.handle, mkey->lkey, mkey->lkey};
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}

int
reregister_mr(struct call *call)
{
	struct ib_uverbs_rereg_mr_resp response;
	struct ib_uverbs_rereg_mr request;
	struct object *pd;
	struct mkey *mkey;
	uint32_t access;
	int error;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	mkey = call_handle(call, request.mr_handle, KIND_MKEY);
	if (call->error != 0 || request.flags == 0)
		return -EINVAL;
	if (request.flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
		return -EOPNOTSUPP;
	access = request.flags & IBV_REREG_MR_CHANGE_ACCESS ? request.access_flags : mkey->access;
	pd = request.flags & IBV_REREG_MR_CHANGE_PD ?
		     call_handle(call, request.pd_handle, KIND_PD) :
		     mkey->pd;
	error = call->error != 0 ? call->error : mr_check_access(access);
	if (error == 0)
		error = call->driver->reregister_mr(&mkey, &request, pd, access);
	if (error != 0)
		return error;
	response = (struct ib_uverbs_rereg_mr_resp){mkey->lkey, mkey->lkey};
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}
