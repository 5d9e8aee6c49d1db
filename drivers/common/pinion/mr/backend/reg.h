/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Registers memory with the card, by verbs or by DevX. A back end runs under the MR cache's
 * mutex, so it must not touch DPDK's heap. Functions return 0 or a negative errno.
 */
#ifndef PINION_REG_H
#define PINION_REG_H

#include "device/device.h"

#define PINION_ACCESS_RIGHTS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

struct pinion_reg_params {
	uintptr_t start;
	size_t length;
	size_t page_size; /* of the memory, as far as it is known */
	uint32_t access;  /* of PINION_ACCESS_RIGHTS; relaxed ordering is the back end's choice */
	struct pinion_pd pd;
};

struct pinion_reg {
	struct pinion_reg_params params;
	uint32_t lkey;
	uint32_t rkey;
	/* Keys with the same value here hold their pages through one pin. NULL if unshared. */
	struct pinion_umem *umem;
	union {
		struct ibv_mr *mr;
		struct mlx5dv_devx_obj *mkey;
	};
};

struct pinion_reg_backend {
	int (*alloc_pd)(struct pinion_device *device, struct pinion_pd *pd);
	int (*free_pd)(const struct pinion_pd *pd);
	/* Whether create() can make a key with these parameters without pinning anything more. */
	bool (*can_share)(const struct pinion_reg *donor, const struct pinion_reg_params *params);
	/* Makes a key for reg->params. The donor is NULL, or one that can_share() accepted. */
	int (*create)(struct pinion_device *device, struct pinion_reg *reg,
		      const struct pinion_reg *donor);
	/*
	 * Changes a key that nothing uses, in place; NULL if the back end cannot. After a failure
	 * that sets *broken, the key is good only for destroy().
	 */
	int (*modify)(struct pinion_device *device, struct pinion_reg *reg,
		      const struct pinion_reg_params *params, bool *broken);
	int (*destroy)(struct pinion_reg *reg);
};

extern const struct pinion_reg_backend pinion_reg_verbs;
extern const struct pinion_reg_backend pinion_reg_devx;

#endif /* PINION_REG_H */
