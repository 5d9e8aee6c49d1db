/* SPDX-License-Identifier: BSD-3-Clause */

/* Registering an MR, and the part of re-registering one that both drivers share. */
#ifndef SIM_UVERBS_CORE_MR_H
#define SIM_UVERBS_CORE_MR_H

#include <stdint.h>

#include <infiniband/verbs.h>

#include "card/core/host.h"
#include "card/core/object.h"
#include "card/mkey.h"
#include "uverbs/core/call.h"

enum {
	WRITING_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND,
};

int mr_check_access(uint32_t access);
void mr_set_access(struct mkey *mkey, uint32_t access);
void mr_move_to_pd(struct mkey *mkey, struct object *pd);
/* Makes the mkey of an MR, which takes the pin over. */
struct mkey *mr_create_mkey(struct object *pd, const struct pin *pin, uint64_t start,
			    uint32_t access);
int register_mr(struct call *call);
int reregister_mr(struct call *call);

#endif /* SIM_UVERBS_CORE_MR_H */
