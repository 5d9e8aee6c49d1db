/* SPDX-License-Identifier: BSD-3-Clause */

/* With DevX, a umem pins the pages, and an mkey over it gives them a key in some PD. */

#include <stdlib.h>

#include <infiniband/mlx5dv.h>

#include <rte_bitops.h>

#include "device/devx_cmd.h"
#include "device/log.h"
#include "mr/extent.h"
#include "mr/reg.h"

struct pinion_umem {
	struct mlx5dv_devx_umem *object;
	size_t page_size;
	uint32_t access;
	unsigned int keys;
};

static int
create_object(struct pinion_device *device, const rte_be32_t *command, size_t size,
	      struct mlx5dv_devx_obj **object, uint32_t *number)
{
	rte_be32_t reply[PINION_CMD_HEADER_WORDS] = {0};
	int ret;

	*object = mlx5dv_devx_obj_create(device->context, command, size, reply, sizeof(reply));
	if (*object != NULL) {
		*number = pinion_cmd_get(reply, PINION_REPLY_NUMBER);
		return 0;
	}
	ret = pinion_errno();
	if (ret == -EREMOTEIO)
		PINION_LOG(ERR, device->name,
			   "firmware refuses command %#x: status %#x, syndrome %#x",
			   pinion_cmd_get(command, PINION_CMD_OPCODE),
			   pinion_cmd_get(reply, PINION_REPLY_STATUS),
			   pinion_cmd_get(reply, PINION_REPLY_SYNDROME));
	return ret;
}

static int
devx_alloc_pd(struct pinion_device *device, struct pinion_pd *pd)
{
	rte_be32_t command[PINION_CMD_HEADER_WORDS] = {0};

	pinion_cmd_set(command, PINION_CMD_OPCODE, PINION_CMD_ALLOC_PD);
	pd->verbs = NULL;
	return create_object(device, command, sizeof(command), &pd->devx, &pd->number);
}

static int
devx_free_pd(const struct pinion_pd *pd)
{
	return -mlx5dv_devx_obj_destroy(pd->devx);
}

static int
pin_pages(struct pinion_device *device, struct pinion_reg *reg)
{
	struct pinion_umem *umem = malloc(sizeof(*umem));
	/* One page size only: the mkey must name the one that the kernel picked. */
	struct mlx5dv_devx_umem_in request = {
		.addr = (void *)reg->params.start,
		.size = reg->params.length,
		.access = reg->params.access,
		.pgsz_bitmap = reg->params.page_size,
	};

	if (umem == NULL)
		return -ENOMEM;
	/* For a range that is not whole pages, the kernel would pick smaller ones and not say. */
	if ((reg->params.start | reg->params.length) % request.pgsz_bitmap != 0)
		request.pgsz_bitmap = pinion_base_page_size();
	umem->object = mlx5dv_devx_umem_reg_ex(device->context, &request);
	/* External memory need not have the page size that the application declared. */
	if (umem->object == NULL && errno == EINVAL &&
	    request.pgsz_bitmap != pinion_base_page_size()) {
		request.pgsz_bitmap = pinion_base_page_size();
		umem->object = mlx5dv_devx_umem_reg_ex(device->context, &request);
	}
	if (umem->object == NULL) {
		int ret = pinion_errno();

		free(umem);
		return ret;
	}
	umem->page_size = request.pgsz_bitmap;
	umem->access = request.access;
	umem->keys = 0;
	reg->umem = umem;
	return 0;
}

static int
release_pages(struct pinion_umem *umem)
{
	int ret;

	if (--umem->keys > 0)
		return 0;
	ret = -mlx5dv_devx_umem_dereg(umem->object);
	free(umem);
	return ret;
}

static int
create_mkey(struct pinion_device *device, struct pinion_reg *reg)
{
	/* Tells a key from earlier ones that had its index. */
	static uint8_t next_tag;
	const struct pinion_reg_params *params = &reg->params;
	size_t page_size = reg->umem->page_size;
	size_t pages = (params->start % page_size + params->length + page_size - 1) / page_size;
	/* Two page addresses fill 16 bytes. */
	uint32_t octwords = (pages + 1) / 2, index = 0;
	uint8_t tag = __atomic_fetch_add(&next_tag, 1, __ATOMIC_RELAXED);
	rte_be32_t command[PINION_CMD_MKEY_WORDS] = {0};
	int ret;

	pinion_cmd_set(command, PINION_CMD_OPCODE, PINION_CMD_CREATE_MKEY);
	pinion_cmd_set(command, PINION_MKEY_TAG, tag);
	pinion_cmd_set(command, PINION_MKEY_PD_NUMBER, params->pd.number);
	pinion_cmd_set(command, PINION_MKEY_QP_NUMBER, PINION_MKEY_ANY_QP);

	pinion_cmd_set64(command, PINION_MKEY_START, params->start);
	pinion_cmd_set64(command, PINION_MKEY_LENGTH, params->length);
	pinion_cmd_set(command, PINION_MKEY_ACCESS_MODE, PINION_MKEY_MODE_PAGE_LIST);
	pinion_cmd_set(command, PINION_MKEY_UMEM_ID, reg->umem->object->umem_id);
	pinion_cmd_set(command, PINION_MKEY_LOG_PAGE_SIZE, rte_log2_u64(page_size));
	pinion_cmd_set(command, PINION_MKEY_OCTWORDS, octwords);
	pinion_cmd_set(command, PINION_MKEY_ACTUAL_OCTWORDS, octwords);

	pinion_cmd_set(command, PINION_MKEY_LOCAL_READ, 1);
	pinion_cmd_set(command, PINION_MKEY_LOCAL_WRITE,
		       !!(params->access & IBV_ACCESS_LOCAL_WRITE));
	pinion_cmd_set(command, PINION_MKEY_REMOTE_READ,
		       !!(params->access & IBV_ACCESS_REMOTE_READ));
	pinion_cmd_set(command, PINION_MKEY_REMOTE_WRITE,
		       !!(params->access & IBV_ACCESS_REMOTE_WRITE));
	if (device->relaxed_ordering) {
		pinion_cmd_set(command, PINION_MKEY_RELAXED_READ, device->caps.relaxed_read);
		pinion_cmd_set(command, PINION_MKEY_RELAXED_WRITE, device->caps.relaxed_write);
	}

	ret = create_object(device, command, sizeof(command), &reg->mkey, &index);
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
		ret = pin_pages(device, reg);
		if (ret < 0)
			return ret;
	}
	reg->umem->keys++;
	ret = create_mkey(device, reg);
	if (ret < 0)
		release_pages(reg->umem);
	return ret;
}

static int
devx_destroy(struct pinion_reg *reg)
{
	int key_ret = -mlx5dv_devx_obj_destroy(reg->mkey);
	int pages_ret = release_pages(reg->umem);

	return key_ret < 0 ? key_ret : pages_ret;
}

const struct pinion_reg_backend pinion_reg_devx = {
	.alloc_pd = devx_alloc_pd,
	.free_pd = devx_free_pd,
	.can_share = devx_can_share,
	.create = devx_create,
	.destroy = devx_destroy,
};
