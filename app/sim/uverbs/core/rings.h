/* SPDX-License-Identifier: BSD-3-Clause */

/* Pinning the ring and the doorbell record of a queue that verbs makes. */
#ifndef SIM_UVERBS_CORE_RINGS_H
#define SIM_UVERBS_CORE_RINGS_H

#include <stddef.h>
#include <stdint.h>

#include "card/core/object.h"
#include "card/ring.h"

/*
 * Pins a ring and its doorbell record. After a failure, destroying the owner undoes what was
 * done.
 */
int ring_pin(struct ring *ring, struct object *owner, uint64_t entries, size_t bytes,
	     uint64_t dbrec);

#endif /* SIM_UVERBS_CORE_RINGS_H */
