/* SPDX-License-Identifier: BSD-3-Clause */

/* The waiting side of a grace period, built on membarrier(2). */

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_pause.h>

#include "mr/epoch.h"

#define SPINS 1000
#define NAPS 5000
#define NAP_US 100

static bool
membarrier(int command)
{
	return syscall(SYS_membarrier, command, 0, 0) == 0;
}

/* Whether other processes run bursts, and whether one of them is out of membarrier's reach. */
static bool shared, unreachable;

bool
pinion_epoch_share(bool reachable)
{
	/* Register before setting shared, as a global barrier skips an unregistered process. */
	bool registered = membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);

	if (!reachable || !registered)
		__atomic_store_n(&unreachable, true, __ATOMIC_SEQ_CST);
	__atomic_store_n(&shared, true, __ATOMIC_SEQ_CST);
	return registered;
}

static bool
send_barrier(void)
{
	if (__atomic_load_n(&shared, __ATOMIC_SEQ_CST))
		return membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED) &&
		       !__atomic_load_n(&unreachable, __ATOMIC_SEQ_CST);
	return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
	       (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
		membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

void
pinion_epoch_fence(void)
{
	/* If membarrier is forbidden, sleep far longer than store buffers take to drain. */
	if (!send_barrier())
		usleep(1000);
}

bool
pinion_epoch_wait(const uint32_t *epoch)
{
	uint32_t seen = __atomic_load_n(epoch, __ATOMIC_ACQUIRE);

	if (seen % 2 == 0)
		return true;
	for (unsigned int i = 0; i < SPINS + NAPS; i++) {
		if (__atomic_load_n(epoch, __ATOMIC_ACQUIRE) != seen)
			return true;
		/* The burst's thread may be waiting for this very core. */
		if (i < SPINS)
			rte_pause();
		else
			usleep(NAP_US);
	}
	return false;
}
