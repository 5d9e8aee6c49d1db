/* SPDX-License-Identifier: BSD-3-Clause */

/* How mlx4_ib pins and re-registers an MR. */
#ifndef SIM_UVERBS_MLX4_MR_H
#define SIM_UVERBS_MLX4_MR_H

#include <stdint.h>

#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/mkey.h"
#include "uverbs/core/call.h"

/* mlx4_ib pins for writing whatever it is asked, unless one read-only mapping holds it all. */
int mlx4_pin_mr(struct card *card, struct pin *pin, uint64_t start, uint64_t length,
		uint32_t access);
/* mlx4_ib disables the mkey first, and enables it again only if every step succeeds. */
int mlx4_reregister_mr(struct mkey **mr, const struct ib_uverbs_rereg_mr *request,
		       struct object *pd, uint32_t access);
/* If the command that a test has made fail is a re-registration, its mkey is left dead. */
void mlx4_abandon_reregistration(struct call *call, int error);
struct mkey *mlx4_create_mkey(struct object *pd, const struct pin *pin, uint64_t start,
			      uint32_t access);

#endif /* SIM_UVERBS_MLX4_MR_H */
