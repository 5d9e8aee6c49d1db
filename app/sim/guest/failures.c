/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "guest/failures.h"

static atomic_uint remaining;
static dev_t failing_node;
static int failing_error;

bool
failures_arm(const char *node, unsigned int nth, int error)
{
	bool was_waiting = atomic_exchange(&remaining, 0) != 0;
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", node);
	failing_node = stat(path, &status) == 0 ? status.st_rdev : 0;
	failing_error = error;
	remaining = nth;
	return was_waiting;
}

static bool
destroys(const struct ib_uverbs_ioctl_hdr *header)
{
	static const struct {
		unsigned int object;
		unsigned int method;
	} destructors[] = {
		{UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY},
		{UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY},
		{UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY},
		{UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_DESTROY},
		{UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY},
		{UVERBS_OBJECT_RWQ_IND_TBL, UVERBS_METHOD_RWQ_IND_TBL_DESTROY},
		{UVERBS_OBJECT_FLOW, UVERBS_METHOD_FLOW_DESTROY},
		{UVERBS_OBJECT_FLOW, MLX5_IB_METHOD_DESTROY_FLOW},
		{MLX5_IB_OBJECT_FLOW_MATCHER, MLX5_IB_METHOD_FLOW_MATCHER_DESTROY},
		{MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY},
		{MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG},
		{MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY},
	};

	for (size_t i = 0; i < sizeof(destructors) / sizeof(destructors[0]); i++) {
		if (destructors[i].object == header->object_id &&
		    destructors[i].method == header->method_id)
			return true;
	}
	return false;
}

static bool
is_to_fail(int fd, const struct ib_uverbs_ioctl_hdr *header)
{
	unsigned int count = remaining;
	struct stat status;

	if (count == 0 || fstat(fd, &status) != 0 || status.st_rdev != failing_node ||
	    destroys(header))
		return false;
	while (count != 0 && !atomic_compare_exchange_weak(&remaining, &count, count - 1))
		continue;
	return count == 1;
}

__attribute__((visibility("default"))) int
ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (request == RDMA_VERBS_IOCTL && is_to_fail(fd, argument)) {
		errno = failing_error;
		return -1;
	}
	return (int)syscall(SYS_ioctl, fd, request, argument);
}
