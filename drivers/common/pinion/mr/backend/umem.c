/* SPDX-License-Identifier: BSD-3-Clause */

#include <sys/ioctl.h>

#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "device/log.h"
#include "mr/backend/fork.h"
#include "mr/backend/umem.h"

#define MAX_ATTRIBUTES 7

union request {
	struct ib_uverbs_ioctl_hdr header;
	char room[sizeof(struct ib_uverbs_ioctl_hdr) +
		  MAX_ATTRIBUTES * sizeof(struct ib_uverbs_attr)];
};

/* The data is a value of up to 8 bytes, a pointer to an output, or with length 0 a handle or fd. */
static struct ib_uverbs_attr *
add(union request *request, uint16_t id, uint16_t length, uint64_t data)
{
	struct ib_uverbs_attr *attribute = &request->header.attrs[request->header.num_attrs++];

	/* A kernel that does not know an attribute must refuse it, and not pass it over. */
	*attribute = (struct ib_uverbs_attr){
		.attr_id = id, .len = length, .flags = UVERBS_ATTR_F_MANDATORY, .data = data};
	return attribute;
}

static int
execute(int cmd_fd, union request *request, uint16_t method)
{
	struct ib_uverbs_ioctl_hdr *header = &request->header;

	header->length = sizeof(*header) + header->num_attrs * sizeof(header->attrs[0]);
	header->object_id = MLX5_IB_OBJECT_DEVX_UMEM;
	header->method_id = method;
	header->driver_id = RDMA_DRIVER_MLX5;
	return ioctl(cmd_fd, RDMA_VERBS_IOCTL, header) == 0 ? 0 : pinion_errno();
}

int
pinion_umem_register(const struct pinion_device *device, const struct pinion_reg_params *params,
		     struct pinion_umem *umem)
{
	union request request = {.room = {0}};
	const struct ib_uverbs_attr *handle =
		add(&request, MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, 0, 0);
	int ret;

	umem->cmd_fd = device->context->cmd_fd;
	umem->access = params->access;
	umem->protected_start = params->start;
	umem->protected_length = params->dmabuf == NULL ? params->length : 0;
	add(&request, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR, sizeof(uint64_t),
	    params->dmabuf == NULL ? params->start : params->offset);
	add(&request, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN, sizeof(uint64_t), params->length);
	add(&request, MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS, sizeof(uint64_t), params->access);
	add(&request, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP, sizeof(uint64_t), umem->page_size);
	add(&request, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, sizeof(umem->id), (uintptr_t)&umem->id);
	if (params->dmabuf != NULL)
		add(&request, MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD, 0, params->dmabuf->fd);

	ret = pinion_fork_protect(umem->protected_start, umem->protected_length);
	if (ret < 0)
		return ret;
	ret = execute(umem->cmd_fd, &request, MLX5_IB_METHOD_DEVX_UMEM_REG);
	if (ret < 0)
		pinion_fork_release(umem->protected_start, umem->protected_length);
	umem->handle = handle->data;
	return ret;
}

int
pinion_umem_deregister(const struct pinion_umem *umem)
{
	union request request = {.room = {0}};

	pinion_fork_release(umem->protected_start, umem->protected_length);
	add(&request, MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE, 0, umem->handle);
	return execute(umem->cmd_fd, &request, MLX5_IB_METHOD_DEVX_UMEM_DEREG);
}
