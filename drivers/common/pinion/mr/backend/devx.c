/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes an MR with DevX: a umem pins the pages, and an mkey over it gives them an lkey in a PD. */

#include <stdlib.h>

#include <infiniband/mlx5dv.h>

#include <rte_bitops.h>

#include "device/cpu.h"
#include "device/log.h"
#include "device/prm.h"
#include "mr/backend/devx.h"
#include "mr/backend/umem.h"

static int
create_object(struct pinion_device *device, const void *in, size_t size,
	      struct mlx5dv_devx_obj **object, uint32_t *number)
{
	uint32_t out[DEVX_ST_SZ_DW(create_out)] = {0};
	int ret;

	*object = mlx5dv_devx_obj_create(device->context, in, size, out, sizeof(out));
	if (*object != NULL) {
		*number = DEVX_GET(create_out, out, number);
		return 0;
	}
	ret = pinion_errno();
	if (ret == -EREMOTEIO)
		PINION_LOG(ERR, device->name,
			   "firmware refuses command %#x: status %#x, syndrome %#x",
			   DEVX_GET(mbox_in, in, opcode), DEVX_GET(create_out, out, status),
			   DEVX_GET(create_out, out, syndrome));
	return ret;
}

static int
devx_alloc_pd(struct pinion_device *device, struct pinion_pd *pd)
{
	uint32_t in[DEVX_ST_SZ_DW(mbox_in)] = {0};

	DEVX_SET(mbox_in, in, opcode, PINION_CMD_ALLOC_PD);
	pd->verbs = NULL;
	return create_object(device, in, sizeof(in), &pd->devx, &pd->number);
}

static int
devx_free_pd(const struct pinion_pd *pd)
{
	return -mlx5dv_devx_obj_destroy(pd->devx);
}

static int
create_umem(struct pinion_device *device, struct pinion_reg *reg)
{
	const struct pinion_reg_params *params = &reg->params;
	struct pinion_umem *umem = calloc(1, sizeof(*umem));
	int ret;

	if (umem == NULL)
		return -ENOMEM;
	/* We offer the kernel one page size, since the mkey must name the size that it picked. */
	umem->page_size = params->page_size;
	/* For a range that is not whole pages, the kernel would pick smaller ones and not say. */
	if ((params->start | params->length) % umem->page_size != 0)
		umem->page_size = pinion_base_page_size();
	ret = pinion_umem_register(device, params, umem);
	/* External memory need not have the page size that the application declared. */
	if (ret == -EINVAL && umem->page_size != pinion_base_page_size()) {
		umem->page_size = pinion_base_page_size();
		ret = pinion_umem_register(device, params, umem);
	}
	if (ret < 0)
		free(umem);
	else
		reg->umem = umem;
	return ret;
}

static int
release_umem(struct pinion_umem *umem)
{
	int ret;

	if (__atomic_sub_fetch(&umem->mkeys, 1, __ATOMIC_ACQ_REL) > 0)
		return 0;
	ret = pinion_umem_deregister(umem);
	free(umem);
	return ret;
}

static int
create_mkey(struct pinion_device *device, struct pinion_reg *reg)
{
	/* The low byte of an lkey tells it from earlier lkeys that had the same mkey index. */
	static uint8_t next_tag;
	const struct pinion_reg_params *params = &reg->params;
	size_t page_size = reg->umem->page_size;
	size_t pages = (params->start % page_size + params->length + page_size - 1) / page_size;
	/* The MTT is measured in octwords of 16 bytes, and each holds two page addresses. */
	uint32_t octwords = (pages + 1) / 2, index = 0;
	uint8_t tag = __atomic_fetch_add(&next_tag, 1, __ATOMIC_RELAXED);
	/* DEVX_SET64 stores aligned 64-bit words. */
	uint64_t in[DEVX_ST_SZ_QW(create_mkey_in)] = {0};
	void *mkc = DEVX_ADDR_OF(create_mkey_in, in, mkc);
	int ret;

	DEVX_SET(mbox_in, in, opcode, PINION_CMD_CREATE_MKEY);
	DEVX_SET(mkc, mkc, mkey_7_0, tag);
	DEVX_SET(mkc, mkc, pd, params->pd.number);
	DEVX_SET(mkc, mkc, qpn, PINION_MKC_ANY_QPN);

	DEVX_SET64(mkc, mkc, start_addr, params->start);
	DEVX_SET64(mkc, mkc, len, params->length);
	DEVX_SET(mkc, mkc, access_mode_1_0, PINION_MKC_ACCESS_MODE_MTT);
	DEVX_SET(create_mkey_in, in, mkey_umem_id, reg->umem->id);
	DEVX_SET(mkc, mkc, log_page_size, rte_log2_u64(page_size));
	DEVX_SET(mkc, mkc, translations_octword_size, octwords);
	DEVX_SET(create_mkey_in, in, translations_octword_actual_size, octwords);

	DEVX_SET(mkc, mkc, lr, 1);
	DEVX_SET(mkc, mkc, lw, !!(params->access & IBV_ACCESS_LOCAL_WRITE));
	DEVX_SET(mkc, mkc, rr, !!(params->access & IBV_ACCESS_REMOTE_READ));
	DEVX_SET(mkc, mkc, rw, !!(params->access & IBV_ACCESS_REMOTE_WRITE));
	if (device->relaxed_ordering) {
		DEVX_SET(mkc, mkc, relaxed_ordering_read, device->caps.relaxed_read);
		DEVX_SET(mkc, mkc, relaxed_ordering_write, device->caps.relaxed_write);
	}

	ret = create_object(device, in, sizeof(in), &reg->mkey, &index);
	reg->lkey = index << 8 | tag;
	reg->rkey = reg->lkey;
	return ret;
}

static bool
devx_can_share(const struct pinion_reg *donor, const struct pinion_reg_params *params)
{
	/* A smaller range could share too, but would keep the rest of the pages pinned. */
	return params->start == donor->params.start && params->length == donor->params.length &&
	       (params->access & ~donor->umem->access) == 0;
}

static int
devx_create(struct pinion_device *device, struct pinion_reg *reg, const struct pinion_reg *donor)
{
	int ret;

	if (donor != NULL) {
		reg->umem = donor->umem;
	} else {
		ret = create_umem(device, reg);
		if (ret < 0)
			return ret;
	}
	__atomic_fetch_add(&reg->umem->mkeys, 1, __ATOMIC_RELAXED);
	ret = create_mkey(device, reg);
	if (ret < 0)
		release_umem(reg->umem);
	return ret;
}

static int
devx_destroy(struct pinion_reg *reg)
{
	int mkey_ret = -mlx5dv_devx_obj_destroy(reg->mkey);
	int umem_ret = release_umem(reg->umem);

	return mkey_ret < 0 ? mkey_ret : umem_ret;
}

const struct pinion_reg_backend pinion_reg_devx = {
	.alloc_pd = devx_alloc_pd,
	.free_pd = devx_free_pd,
	.can_share = devx_can_share,
	.create = devx_create,
	.destroy = devx_destroy,
};
