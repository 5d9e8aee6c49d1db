/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Gives a pool's buffers remote rights. The pool's ordinary MRs cover whole pages, which hold other
 * things too, and are shared with other pools. So a grant has MRs of its own, exact to the byte.
 */
#ifndef PINION_MR_GRANT_H
#define PINION_MR_GRANT_H

#include "mr/types.h"

/* Replaces the pool's grant. Rights without a remote one end it. A failure leaves the old one. */
int pinion_mr_grant(struct pinion_mr_cache *cache, struct rte_mempool *mp, uint32_t access);

/* Internal to mr/. The caller holds the cache's mutex. */

/* These end the grants of a pool that is being freed, and those on memory that is going. */
void pinion_mr_revoke_pool(struct pinion_mr_cache *cache, const struct rte_mempool *mp);
void pinion_mr_revoke_range(struct pinion_mr_cache *cache, uintptr_t start, size_t length);

#endif /* PINION_MR_GRANT_H */
