/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keeps registration from growing slower with every MR.
 *
 * Merely loading in-tree mlx5 turns rdma-core's fork protection on. Each registration then reads
 * /proc/self/smaps, and marks its range MADV_DONTFORK, which splits a mapping and so lengthens
 * that file. Since Linux 5.12 a child gets its own copy of pinned pages, so this protects nothing,
 * and later rdma-core releases leave it off there. We keep it off if we are loaded first, and
 * otherwise remove the marks, so that the mappings join again.
 */

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <rte_common.h>
#include <rte_lcore.h>

#include "device/cpu.h"
#include "mr/backend/fork.h"

/* libibverbs exports this for its providers, whose header is not installed. */
int ibv_dontfork_range(void *base, size_t size);

static bool
kernel_copies_on_fork(void)
{
	struct utsname system;
	unsigned long major;
	char *rest;

	if (uname(&system) < 0)
		return false;
	major = strtoul(system.release, &rest, 10);
	return major > 5 || (major == 5 && rest[0] == '.' && strtoul(rest + 1, NULL, 10) >= 12);
}

/*
 * Once rdma-core has been asked to protect a range, even an empty one, it refuses to turn fork
 * protection on. We ask only when EAL loads us as a plugin, which a count of lcores shows. In a
 * program that links us this runs before main(), and the program may still want the protection.
 */
RTE_INIT(keep_fork_protection_off)
{
	if (rte_lcore_count() > 0 && kernel_copies_on_fork() && getenv("RDMAV_FORK_SAFE") == NULL &&
	    getenv("IBV_FORK_SAFE") == NULL)
		ibv_dontfork_range(NULL, 0);
}

void
pinion_fork_unmark(uintptr_t start, size_t length)
{
	size_t page_size = pinion_base_page_size();
	uintptr_t first = RTE_ALIGN_FLOOR(start, page_size);

	/*
	 * rdma-core reads smaps only if this variable is set. If madvise() fails, as it does inside
	 * a hugepage, later registrations are merely slower.
	 */
	if (getenv("RDMAV_HUGEPAGES_SAFE") != NULL && kernel_copies_on_fork())
		madvise((void *)first, RTE_ALIGN_CEIL(start + length, page_size) - first,
			MADV_DOFORK);
}
