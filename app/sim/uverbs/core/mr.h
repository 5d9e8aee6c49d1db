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
/* Whether WQEs can use this address for the range's first byte. */
bool mr_may_start_at(uint64_t iova, uint64_t start, uint64_t length);
int register_mr(struct call *call);
int reregister_mr(struct call *call);

#endif /* SIM_UVERBS_CORE_MR_H */
