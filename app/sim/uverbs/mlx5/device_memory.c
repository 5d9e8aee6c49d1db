/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <sys/param.h>

#include <infiniband/mlx5dv.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "card/cx5/flow/layouts.h"
#include "card/cx5/layouts.h"
#include "card/mkey.h"
#include "card/steering/icm.h"
#include "uverbs/core/mr.h"
#include "uverbs/mlx5/commands.h"
#include "uverbs/mlx5/device_memory.h"

enum {
	DM_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
		    IBV_ACCESS_ZERO_BASED,
};

/* Returns the lowest address at which a piece fits, or 0. */
static uint64_t
find_room(const struct card *card, bool for_entries, unsigned int log_size,
	  unsigned int log_alignment)
{
	uint64_t first = ICM_ADDRESS(for_entries ? ICM_ENTRIES : ICM_ACTIONS, 0);
	uint64_t end = first + (UINT64_C(1) << (for_entries ? LOG_ICM_ENTRIES : LOG_ICM_ACTIONS));
	uint64_t step = UINT64_C(1) << MIN(MAX(log_alignment, LOG_ICM_BLOCK), LOG_ICM_ENTRIES);

	for (uint64_t start = first; start < end; start += step) {
		if (icm_is_free(card, start, UINT64_C(1) << log_size))
			return start;
	}
	return 0;
}

int
mlx5_alloc_dm(struct call *call)
{
	uint64_t length = call_number(call, UVERBS_ATTR_ALLOC_DM_LENGTH);
	uint64_t log_alignment = call_number(call, UVERBS_ATTR_ALLOC_DM_ALIGNMENT);
	uint64_t type = call_optional_number(call, MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE);
	bool for_entries = type == MLX5_IB_UAPI_DM_TYPE_STEERING_SW_ICM;
	__be32 in[DEVX_ST_SZ_DW(create_sw_icm_in)] = {0};
	unsigned int log_size = LOG_ICM_BLOCK;
	struct object *memory = NULL;
	uint64_t start;

	if (call->error != 0)
		return call->error;
	if (!card_has(call->card, SIM_FEATURE_SOFTWARE_STEERING) ||
	    (!for_entries && type != MLX5_IB_UAPI_DM_TYPE_HEADER_MODIFY_SW_ICM))
		return -EOPNOTSUPP;
	if (!card_has(call->card, SIM_FEATURE_NET_RAW | SIM_FEATURE_SYS_RAWIO))
		return -EPERM;
	if (length == 0)
		return -EINVAL;
	while (log_size <= LOG_ICM_ENTRIES && UINT64_C(1) << log_size < length)
		log_size++;
	start = find_room(call->card, for_entries, log_size, log_alignment);
	DEVX_SET(mbox_in, in, op_mod, OBJECT_STEERING_MEMORY);
	DEVX_SET(create_sw_icm_in, in, log_sw_icm_size, log_size);
	DEVX_SET64(create_sw_icm_in, in, sw_icm_start_addr, start);
	if (start == 0 ||
	    mlx5_command(call->context, OP_CREATE_GENERAL_OBJECT, in, sizeof(in), &memory) != 0)
		return -ENOMEM;
	call_reply(call, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, &start, sizeof(start));
	call_reply_object(call, UVERBS_ATTR_ALLOC_DM_HANDLE, memory);
	return 0;
}

int
mlx5_register_dm_mr(struct call *call)
{
	struct steering_memory *memory =
		call_object(call, UVERBS_ATTR_REG_DM_MR_DM_HANDLE, KIND_STEERING_MEMORY);
	struct object *pd = call_object(call, UVERBS_ATTR_REG_DM_MR_PD_HANDLE, KIND_PD);
	uint64_t offset = call_number(call, UVERBS_ATTR_REG_DM_MR_OFFSET);
	uint64_t length = call_number(call, UVERBS_ATTR_REG_DM_MR_LENGTH);
	uint64_t access = call_number(call, UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS);
	__be32 in[DEVX_ST_SZ_DW(create_mkey_in)] = {0};
	void *mkc = DEVX_ADDR_OF(create_mkey_in, in, mkc);
	struct object *mkey = NULL;

	if (call->error != 0)
		return call->error;
	if ((access & ~DM_ACCESS) || !(access & IBV_ACCESS_ZERO_BASED) ||
	    mr_check_access(access) != 0 || offset > memory->length ||
	    length > memory->length - offset)
		return -EINVAL;
	DEVX_SET(mkc, mkc, access_mode_4_2, MKEY_MODE_STEERING_MEMORY >> 2);
	DEVX_SET(mkc, mkc, lw, !!(access & IBV_ACCESS_LOCAL_WRITE));
	DEVX_SET(mkc, mkc, rw, !!(access & IBV_ACCESS_REMOTE_WRITE));
	DEVX_SET(mkc, mkc, rr, !!(access & IBV_ACCESS_REMOTE_READ));
	DEVX_SET(mkc, mkc, qpn, MKEY_ANY_QP);
	DEVX_SET(mkc, mkc, mkey_7_0, ++call->card->mkey_variant);
	DEVX_SET(mkc, mkc, pd, pd->number);
	DEVX_SET64(mkc, mkc, start_addr, memory->start + offset);
	DEVX_SET64(mkc, mkc, len, length);
	if (mlx5_command(call->context, OP_CREATE_MKEY, in, sizeof(in), &mkey) != 0)
		return -EINVAL;
	object_hold(mkey, memory);
	call_reply_u32(call, UVERBS_ATTR_REG_DM_MR_RESP_LKEY, ((struct mkey *)mkey)->lkey);
	call_reply_u32(call, UVERBS_ATTR_REG_DM_MR_RESP_RKEY, ((struct mkey *)mkey)->lkey);
	call_reply_object(call, UVERBS_ATTR_REG_DM_MR_HANDLE, mkey);
	return 0;
}
