/* SPDX-License-Identifier: BSD-3-Clause */

/* Puts regions, and the reasons why one cannot be had, into words. */
#ifndef PINION_MR_MESSAGES_H
#define PINION_MR_MESSAGES_H

#include "mr/types.h"

/* Returns the word for a region in messages and telemetry. */
const char *pinion_mr_owner_name(enum pinion_mr_owner owner, enum pinion_mr_source source);

/* Internal to mr/. */

/* Returns 0, or -EINVAL after a message. */
int pinion_mr_check_access(const struct pinion_mr_cache *cache, uint32_t access);
/* Counts and logs a failure to register, under the cache's mutex. Returns the errno to pass on. */
int pinion_mr_report_failure(struct pinion_mr_cache *cache, const struct pinion_mr_region *region,
			     int error);

#endif /* PINION_MR_MESSAGES_H */
