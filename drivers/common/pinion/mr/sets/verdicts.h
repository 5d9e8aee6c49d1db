/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a Tx burst is to do with the buffers of each pinned pool that could not be registered. It is
 * a hash table with one writer at a time, which the bursts of every process read without a lock.
 */
#ifndef PINION_VERDICTS_H
#define PINION_VERDICTS_H

#include <stdint.h>

/* DPDK has 2,560 memzones by default, and a pool takes at least one. */
#define PINION_VERDICT_BITS 13
#define PINION_VERDICT_SLOTS (1u << PINION_VERDICT_BITS)
#define PINION_VERDICT_PROBES 16u

enum pinion_verdict {
	PINION_VERDICT_WAIT, /* nothing has failed, so the lkey is on its way */
	PINION_VERDICT_COPY,
	PINION_VERDICT_DROP, /* the processor cannot read the buffers */
	PINION_VERDICT_MASK,
};

/* A slot is 0, or a pool's address with its verdict in the low bits. */
struct pinion_verdicts {
	uintptr_t slots[PINION_VERDICT_SLOTS];
};

static inline uint32_t
pinion_verdict_slot(const void *pool, uint32_t probe)
{
	uint64_t hash = (uintptr_t)pool * UINT64_C(0x9e3779b97f4a7c15);

	return ((hash >> (64 - PINION_VERDICT_BITS)) + probe) % PINION_VERDICT_SLOTS;
}

static inline enum pinion_verdict
pinion_verdict_get(const struct pinion_verdicts *verdicts, const void *pool)
{
	for (uint32_t probe = 0; probe < PINION_VERDICT_PROBES; probe++) {
		uintptr_t verdict =
			(uintptr_t)pool ^
			__atomic_load_n(&verdicts->slots[pinion_verdict_slot(pool, probe)],
					__ATOMIC_RELAXED);

		if (verdict < PINION_VERDICT_MASK)
			return verdict;
	}
	return PINION_VERDICT_WAIT;
}

void pinion_verdict_set(struct pinion_verdicts *verdicts, const void *pool,
			enum pinion_verdict verdict);
void pinion_verdicts_clear(struct pinion_verdicts *verdicts);

#endif /* PINION_VERDICTS_H */
