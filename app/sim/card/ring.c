/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/violation.h"
#include "card/ring.h"

void
ring_release(struct ring *ring)
{
	sim.host->unpin(&ring->entries);
	sim.host->unpin(&ring->dbrec);
}

bool
ring_is_stale(struct ring *ring)
{
	uint32_t epoch = sim.host->memory_epoch();

	if (ring->checked_at != epoch) {
		ring->checked_at = epoch;
		ring->stale =
			sim.host->is_stale(&ring->entries) || sim.host->is_stale(&ring->dbrec);
	}
	return ring->stale;
}

bool
ring_check(struct ring *ring, const struct object *owner)
{
	if (!ring_is_stale(ring))
		return true;
	violation(owner, "stale ring: the pages under its entries or its doorbell record were "
			 "replaced while it was in use");
	return false;
}

uint32_t
ring_read_dbrec(const struct ring *ring, unsigned int word)
{
	const __be32 *dbrec = sim.host->map(&ring->dbrec, word * sizeof(*dbrec));

	return be32toh(__atomic_load_n(dbrec, __ATOMIC_ACQUIRE));
}
