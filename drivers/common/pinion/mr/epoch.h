/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lets the control path wait until a burst that may have seen old state has ended.
 *
 * An epoch is odd while its queue is inside a burst, so an idle or abandoned queue never holds
 * anyone up. The burst pays two plain stores; the waiting side pays for the memory barrier.
 * No callback of the application may run between enter and leave, as it might be the waiter.
 */
#ifndef PINION_EPOCH_H
#define PINION_EPOCH_H

#include <stdbool.h>
#include <stdint.h>

static inline void
pinion_epoch_enter(uint32_t *epoch)
{
	/* It is odd already if a process was killed in its burst. */
	__atomic_store_n(epoch, *epoch | 1, __ATOMIC_RELEASE);
	/* Pairs with pinion_epoch_fence(): the burst's loads stay behind this store. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void
pinion_epoch_leave(uint32_t *epoch)
{
	__atomic_store_n(epoch, *epoch + 1, __ATOMIC_RELEASE);
}

/* Afterwards each burst either sees the caller's earlier stores, or shows in its epoch. */
void pinion_epoch_fence(void);
/*
 * Both a process whose bursts another one waits for, and that one, call this first. The waiter
 * passes on what the other's call returned, and the other passes true.
 */
bool pinion_epoch_share(bool reachable);
/* Waits for the burst under way, if any. False if its thread seems to be stopped inside it. */
bool pinion_epoch_wait(const uint32_t *epoch);

#endif /* PINION_EPOCH_H */
