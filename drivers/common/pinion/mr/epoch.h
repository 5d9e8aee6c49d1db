/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Grace periods: the control path waits until every burst that may have seen old state has ended.
 *
 * An epoch is a queue's counter. It is odd while the queue is inside a burst, so an idle or
 * abandoned queue never delays a grace period. The burst pays two plain stores, and the waiting
 * side pays for the memory barrier.
 *
 * Invariant: no callback of the application runs while an epoch is odd. The callback might start
 * a grace period, which would then wait for its own thread.
 */
#ifndef PINION_EPOCH_H
#define PINION_EPOCH_H

#include <stdbool.h>
#include <stdint.h>

static inline void
pinion_epoch_enter(uint32_t *epoch)
{
	/* The epoch is odd already if a process was killed in its burst. */
	__atomic_store_n(epoch, *epoch | 1, __ATOMIC_RELEASE);
	/* Pairs with pinion_epoch_fence(): the burst's loads stay behind this store. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void
pinion_epoch_leave(uint32_t *epoch)
{
	__atomic_store_n(epoch, *epoch + 1, __ATOMIC_RELEASE);
}

/* After this barrier, each burst either sees the caller's earlier stores or has an odd epoch. */
void pinion_epoch_fence(void);
/*
 * Extends grace periods to the bursts of a secondary. The secondary calls this with true, and the
 * primary then calls it with the secondary's result: whether membarrier(2) can reach that process.
 */
bool pinion_epoch_share(bool reachable);
/* Waits for the burst under way, if any. Returns false if its thread seems stopped inside it. */
bool pinion_epoch_wait(const uint32_t *epoch);

#endif /* PINION_EPOCH_H */
