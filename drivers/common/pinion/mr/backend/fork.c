/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keeps registration from growing slower with every MR.
 *
 * Merely loading in-tree mlx5 turns rdma-core's fork protection on. Each registration then reads
 * /proc/self/smaps, which takes longer with every resident page, and marks its range MADV_DONTFORK,
 * which splits a mapping and so lengthens that file. Since Linux 5.12 a child gets its own copy of
 * pinned pages, so this protects nothing, and rdma-core leaves it off there from release 51 on. We
 * keep it off if we are loaded first, and otherwise the back ends go around it.
 */

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <rte_common.h>
#include <rte_lcore.h>

#include "device/cpu.h"
#include "device/log.h"
#include "mr/backend/fork.h"

/* libibverbs exports these for its providers, whose header is not installed. */
int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);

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

static bool protection_is_waste;

/*
 * No call tells whether it is on, so this has one of two pages protected. That splits their
 * mapping, and mremap() cannot grow a range that lies in two.
 */
static void
examine_protection(void)
{
	const size_t page = pinion_base_page_size();
	char *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return;
	if (kernel_copies_on_fork() && ibv_dontfork_range(pages, page) == 0) {
		/* The third page is in the way, so this fails in either case, but differently. */
		protection_is_waste =
			mremap(pages, 2 * page, 3 * page, 0) == MAP_FAILED && errno == EFAULT;
		ibv_dofork_range(pages, page);
	}
	munmap(pages, 3 * page);
}

bool
pinion_fork_protection_is_waste(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, examine_protection);
	return protection_is_waste;
}

int
pinion_fork_protect(uintptr_t start, size_t length)
{
	if (pinion_fork_protection_is_waste() || ibv_dontfork_range((void *)start, length) == 0)
		return 0;
	return pinion_errno();
}

void
pinion_fork_release(uintptr_t start, size_t length)
{
	if (!pinion_fork_protection_is_waste())
		ibv_dofork_range((void *)start, length);
}

void
pinion_fork_unmark(uintptr_t start, size_t length)
{
	size_t page_size = pinion_base_page_size();
	uintptr_t first = RTE_ALIGN_FLOOR(start, page_size);

	/* If madvise() fails, as it does inside a hugepage, the mapping merely stays split. */
	if (pinion_fork_protection_is_waste())
		madvise((void *)first, RTE_ALIGN_CEIL(start + length, page_size) - first,
			MADV_DOFORK);
}
