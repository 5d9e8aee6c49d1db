/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a back end provides: MRs and PDs, by verbs or by DevX. Threads may be in it at once, each
 * with its own MR, and within a memory event, so it must not use DPDK's heap.
 * Its functions return 0 or a negative errno.
 */
#ifndef PINION_REG_H
#define PINION_REG_H

#include "device/device.h"
#include "mr/backend/dmabuf.h"

#define PINION_ACCESS_RIGHTS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

struct pinion_reg_params {
	uintptr_t start;
	size_t length;
	size_t page_size; /* the size of the memory's pages, as far as EAL knows it */
	uint32_t access;  /* bits of PINION_ACCESS_RIGHTS; the back end adds relaxed ordering */
	struct pinion_pd pd;
	/* NULL for the process's own pages. Otherwise `start` is only what WQEs call this offset.
	 */
	struct pinion_dmabuf *dmabuf;
	uint64_t offset;
};

/* One MR, as the back end holds it. */
struct pinion_reg {
	struct pinion_reg_params params;
	uint32_t lkey;
	uint32_t rkey;
	/* The DevX umem that pins the pages, which mkeys may share. It is NULL with verbs. */
	struct pinion_umem *umem;
	union {
		struct ibv_mr *mr;
		struct mlx5dv_devx_obj *mkey;
	};
};

struct pinion_reg_backend {
	int (*alloc_pd)(struct pinion_device *device, struct pinion_pd *pd);
	int (*free_pd)(const struct pinion_pd *pd);
	/* Whether create() can make an MR with these parameters without pinning anything more. NULL
	 * if it never can. */
	bool (*can_share)(const struct pinion_reg *donor, const struct pinion_reg_params *params);
	/* Makes an MR for reg->params. The donor is NULL, or one that can_share() accepted. */
	int (*create)(struct pinion_device *device, struct pinion_reg *reg,
		      const struct pinion_reg *donor);
	/*
	 * Changes an MR that nothing uses, in place; NULL if the back end cannot. After a failure
	 * that sets *broken, the MR is good only for destroy().
	 */
	int (*modify)(struct pinion_device *device, struct pinion_reg *reg,
		      const struct pinion_reg_params *params, bool *broken);
	int (*destroy)(struct pinion_reg *reg);
};

#endif /* PINION_REG_H */
