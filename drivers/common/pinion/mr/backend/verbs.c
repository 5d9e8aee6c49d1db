/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes an MR with ibv_reg_mr() or ibv_reg_dmabuf_mr(), and changes it with ibv_rereg_mr(). */

#include "mr/backend/verbs.h"
#include "device/log.h"
#include "mr/backend/fork.h"

static int
verbs_alloc_pd(struct pinion_device *device, struct pinion_pd *pd)
{
	struct ibv_pd *verbs = ibv_alloc_pd(device->context);
	int ret;

	if (verbs == NULL)
		return pinion_errno();
	ret = pinion_pd_from_verbs(verbs, pd);
	if (ret < 0)
		ibv_dealloc_pd(verbs);
	return ret;
}

static int
verbs_free_pd(const struct pinion_pd *pd)
{
	return -ibv_dealloc_pd(pd->verbs);
}

static unsigned int
access_flags(const struct pinion_device *device, const struct pinion_reg_params *params)
{
	return params->access | (device->relaxed_ordering ? IBV_ACCESS_RELAXED_ORDERING : 0);
}

/*
 * Does what ibv_reg_mr() does, less the fork protection. The member is part of the ABI of verbs,
 * and has held the provider's function in every release that has what Pinion needs.
 */
static struct ibv_mr *
register_unprotected(const struct pinion_reg_params *params, int access)
{
	struct ibv_pd *pd = params->pd.verbs;
	struct ibv_mr *(*reg_mr)(struct ibv_pd * pd, void *start, size_t length, uint64_t iova,
				 int access) = (void *)pd->context->ops._compat_reg_mr;
	struct ibv_mr *mr =
		reg_mr(pd, (void *)params->start, params->length, params->start, access);

	if (mr == NULL)
		return NULL;
	mr->context = pd->context;
	mr->pd = pd;
	mr->length = params->length;
	/* Without an address, ibv_dereg_mr() has no protection to undo. */
	mr->addr = NULL;
	return mr;
}

static int
verbs_create(struct pinion_device *device, struct pinion_reg *reg,
	     const struct pinion_reg *donor __rte_unused)
{
	const struct pinion_reg_params *params = &reg->params;
	unsigned int access = access_flags(device, params);

	if (params->dmabuf != NULL)
		reg->mr = ibv_reg_dmabuf_mr(params->pd.verbs, params->offset, params->length,
					    params->start, params->dmabuf->fd, (int)access);
	else if (pinion_fork_protection_is_waste())
		reg->mr = register_unprotected(params, (int)access);
	else
		reg->mr =
			ibv_reg_mr(params->pd.verbs, (void *)params->start, params->length, access);
	if (reg->mr == NULL)
		return pinion_errno();
	reg->lkey = reg->mr->lkey;
	reg->rkey = reg->mr->rkey;
	return 0;
}

static int
verbs_modify(struct pinion_device *device, struct pinion_reg *reg,
	     const struct pinion_reg_params *params, bool *broken)
{
	int changes = 0, access = 0;

	if (params->start != reg->params.start || params->length != reg->params.length)
		changes |= IBV_REREG_MR_CHANGE_TRANSLATION;
	if (params->pd.verbs != reg->params.pd.verbs)
		changes |= IBV_REREG_MR_CHANGE_PD;
	if (params->access != reg->params.access) {
		changes |= IBV_REREG_MR_CHANGE_ACCESS;
		access = (int)access_flags(device, params);
	}

	/*
	 * If the card has no room for a new range, mlx4_ib releases its pages twice. It also takes
	 * an MTT entry for every base page here, even of hugepages. So the caller makes a new MR.
	 */
	if (device->caps.rereg_range_unsafe && (changes & IBV_REREG_MR_CHANGE_TRANSLATION)) {
		*broken = true;
		return -ENOTSUP;
	}

	switch (ibv_rereg_mr(reg->mr, changes, params->pd.verbs, (void *)params->start,
			     params->length, access)) {
	case 0:
	/* The MR is good. The old range merely stays hidden from child processes. */
	case IBV_REREG_MR_ERR_DO_FORK_OLD:
		if (changes & IBV_REREG_MR_CHANGE_TRANSLATION)
			pinion_fork_unmark(params->start, params->length);
		reg->params = *params;
		reg->lkey = reg->mr->lkey;
		reg->rkey = reg->mr->rkey;
		return 0;
	/* The kernel was never asked, so the old MR stands. */
	case IBV_REREG_MR_ERR_INPUT:
	case IBV_REREG_MR_ERR_DONT_FORK_NEW:
		return pinion_errno();
	/* The kernel does not say whether it had disabled the mkey before it failed. */
	case IBV_REREG_MR_ERR_CMD:
	case IBV_REREG_MR_ERR_CMD_AND_DO_FORK_NEW:
	default:
		*broken = true;
		return pinion_errno();
	}
}

static int
verbs_destroy(struct pinion_reg *reg)
{
	return -ibv_dereg_mr(reg->mr);
}

const struct pinion_reg_backend pinion_reg_verbs = {
	.alloc_pd = verbs_alloc_pd,
	.free_pd = verbs_free_pd,
	.create = verbs_create,
	.modify = verbs_modify,
	.destroy = verbs_destroy,
};
