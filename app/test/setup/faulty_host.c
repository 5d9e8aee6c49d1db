/* SPDX-License-Identifier: BSD-3-Clause */

/* Preloaded, this gives a host the fault that $FAULT names, where no setting can. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include <infiniband/mlx5dv.h>

#include "sim_control.h"

#define NEXT(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))

static bool
has_fault(const char *name)
{
	return strcmp(getenv("FAULT") ?: "", name) == 0;
}

static __attribute__((constructor)) void
limit_pinning(void)
{
	if (has_fault("pinning"))
		sim_control_find()->set_lock_limit(1);
}

int
socket(int domain, int type, int protocol)
{
	if (domain != AF_NETLINK || !has_fault("netlink"))
		return NEXT(socket)(domain, type, protocol);
	errno = EAFNOSUPPORT;
	return -1;
}

struct ibv_context *
mlx5dv_open_device(struct ibv_device *device, struct mlx5dv_context_attr *attr)
{
	if (!has_fault("firmware"))
		return NEXT(mlx5dv_open_device)(device, attr);
	errno = EIO;
	return NULL;
}

/* Linux before 5.14 does not know this query. */
int /* NOLINTNEXTLINE(bugprone-reserved-identifier) */
_mlx5dv_query_port(struct ibv_context *context, uint32_t port, struct mlx5dv_port *info,
		   size_t size)
{
	return has_fault("vports") ? EPROTONOSUPPORT :
				     NEXT(_mlx5dv_query_port)(context, port, info, size);
}
