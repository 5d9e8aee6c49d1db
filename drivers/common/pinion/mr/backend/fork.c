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
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

struct mapping {
	uintptr_t start;
	uintptr_t end;
};

/* Lists the mappings with MADV_DONTFORK in order, up to one that ends at 0. NULL if it cannot. */
static struct mapping *
marked_mappings(void)
{
	FILE *smaps = fopen("/proc/self/smaps", "re"), *list;
	char *line = NULL, *mappings = NULL, *rest;
	struct mapping mapping = {0};
	size_t line_size, size;
	bool whole;

	if (smaps == NULL)
		return NULL;
	list = open_memstream(&mappings, &size);
	while (list != NULL && getline(&line, &line_size, smaps) > 0) {
		uintptr_t start = strtoul(line, &rest, 16);

		if (rest[0] == '-')
			mapping = (struct mapping){start, strtoul(rest + 1, NULL, 16)};
		else if (strstr(line, "VmFlags:") == line && strstr(line, " dc") != NULL)
			fwrite(&mapping, sizeof(mapping), 1, list);
	}
	whole = feof(smaps) && !ferror(list) &&
		fwrite(&(struct mapping){0}, sizeof(mapping), 1, list) == 1;
	if (list != NULL)
		fclose(list);
	fclose(smaps);
	free(line);
	if (whole)
		return (struct mapping *)mappings;
	free(mappings);
	return NULL;
}

/* Older marks may be the application's. The kernel joins a new one with any that it touches. */
static void
unmark_all_but(const struct mapping *marked, const struct mapping *older)
{
	for (; marked->end != 0; marked++) {
		uintptr_t start = marked->start;

		while (start < marked->end) {
			uintptr_t end;

			while (older->end != 0 && older->end <= start)
				older++;
			end = older->end == 0 ? marked->end : RTE_MIN(older->start, marked->end);
			if (start < end)
				pinion_fork_unmark(start, end - start);
			start = older->end == 0 ? marked->end : older->end;
		}
	}
}

void *
pinion_fork_call_unmarked(void *(*function)(void *), void *argument)
{
	struct mapping *before = pinion_fork_protection_is_waste() ? marked_mappings() : NULL;
	void *result = function(argument);
	const int error = errno;
	struct mapping *after = before == NULL ? NULL : marked_mappings();

	if (after != NULL)
		unmark_all_but(after, before);
	free(after);
	free(before);
	errno = error;
	return result;
}
