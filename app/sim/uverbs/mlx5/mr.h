/* SPDX-License-Identifier: BSD-3-Clause */

/* How mlx5_ib pins and re-registers an MR, and DevX umems. */
#ifndef SIM_UVERBS_MLX5_MR_H
#define SIM_UVERBS_MLX5_MR_H

#include <stdint.h>

#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/mkey.h"
#include "uverbs/core/call.h"

int mlx5_pin_mr(struct card *card, struct pin *pin, uint64_t start, uint64_t length,
		uint32_t access);
/* It gets the lkey that was last freed among those of its size, as Linux's cache of mkeys does. */
struct mkey *mlx5_create_mkey(struct object *pd, const struct pin *pin, uint64_t start,
			      uint32_t access);
/* Keeps the mkey if the kernel could change it in place with a UMR, and else replaces it. */
int mlx5_reregister_mr(struct mkey **mr, const struct ib_uverbs_rereg_mr *request,
		       struct object *pd, uint32_t access);
int mlx5_register_dmabuf(struct call *call);
/* Gives the number of a PD, which is how libmlx5 imports one. */
int mlx5_query_pd(struct call *call);
int mlx5_register_umem(struct call *call);

#endif /* SIM_UVERBS_MLX5_MR_H */
