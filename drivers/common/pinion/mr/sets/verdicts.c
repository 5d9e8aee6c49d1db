/* SPDX-License-Identifier: BSD-3-Clause */

#include <stddef.h>

#include "mr/sets/verdicts.h"

void
pinion_verdict_set(struct pinion_verdicts *verdicts, const void *pool, enum pinion_verdict verdict)
{
	/* If every slot is taken, another pool loses its verdict until its next miss. */
	uintptr_t *vacant = &verdicts->slots[pinion_verdict_slot(pool, 0)], *own = NULL;

	for (uint32_t probe = PINION_VERDICT_PROBES; probe-- > 0;) {
		uintptr_t *slot = &verdicts->slots[pinion_verdict_slot(pool, probe)];

		if (*slot == 0)
			vacant = slot;
		else if ((*slot ^ (uintptr_t)pool) < PINION_VERDICT_MASK)
			own = slot;
	}
	if (verdict != PINION_VERDICT_WAIT)
		__atomic_store_n(own != NULL ? own : vacant, (uintptr_t)pool | verdict,
				 __ATOMIC_RELAXED);
	else if (own != NULL)
		__atomic_store_n(own, 0, __ATOMIC_RELAXED);
}

void
pinion_verdicts_clear(struct pinion_verdicts *verdicts)
{
	for (uint32_t i = 0; i < PINION_VERDICT_SLOTS; i++)
		__atomic_store_n(&verdicts->slots[i], 0, __ATOMIC_RELAXED);
}
